"""The OpenAI Agents adapter: a runner for one message. It needs the `openai-agents` extra."""

import inspect
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    MessageOutputItem,
    RawResponsesStreamEvent,
    RunConfig,
    RunContextWrapper,
    RunItemStreamEvent,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    Session,
    StreamEvent,
    ToolApprovalItem,
    TResponseInputItem,
)
from agents.run import CallModelData, ModelInputData
from openai.types.responses import (
    ResponseOutputMessage,
    ResponseOutputText,
    ResponseTextDeltaEvent,
)

from habitus_codecs.approvals import By
from habitus_codecs.call import Effect
from habitus_codecs.identity import flag

from .. import HabitusError, ModelTools, Offer, Owner, ToolSpec
from .._approvals.calls import Cwd
from ._effects import ToolEffects
from ._gate import Answer, refusal, to_the_end
from ._openai_calls import parsed
from ._openai_screen import Calls, watch
from ._run import Run, call_tool, enclosing, fresh_id, hand_over, only_text, usable_id

__all__ = ["Learning", "model_tools"]

Input = str | list[TResponseInputItem] | RunState[Any]
Result = RunResult | RunResultStreaming

_NO_ID = "__fake_id__"  # The SDK gives this id to a message that no provider has named.


class Learning:
    """Runs an agent for one message, in place of the SDK's `Runner`, with both kinds of learning.

    Make one for each message. To resume in another process, make one with the same `session` and `id`.

    `cwd` is the tools' working directory, or a function that gives it for a call. `result` is the
    latest run's, and `reply_id` names its reply. `reply_to` defaults to the reply that the history ends with.
    `effects` states tools' effects by name, and `trusted` holds the `name` of each MCP server whose
    annotations are believed.
    """

    def __init__(
        self,
        owner: Owner,
        *,
        session: str,
        id: str | None = None,
        cwd: Cwd | Callable[[ToolApprovalItem], Cwd] = None,
        from_owner: bool = True,
        reply_to: str | None = None,
        on_offer: Callable[[Offer], object] | None = None,
        persistent_shell: bool = False,
        effects: Mapping[str, Effect] | None = None,
        trusted: Collection[str] = (),
    ) -> None:
        self.id = fresh_id() if id is None else id
        self.result: Result | None = None
        self.reply_id: str | None = None
        self._run = Run.of(owner, session, self.id, from_owner=from_owner)
        self._run.persistent_shell = persistent_shell
        self._reply_to = reply_to
        self._calls = Calls(self._run.gate, cwd, ToolEffects(effects, trusted))
        self._on_offer = on_offer
        self._reasons: dict[str | None, str] = {}  # The keys are call ids.

    async def run(self, agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        """Run the agent as `Runner.run` does. The result's `interruptions` are only calls that need a person.

        A cancelled run leaves its turn incomplete, so it teaches nothing.
        """
        if command := await self._begin(agent, input, options):
            return command
        options = self._with_overlay(options)
        asked = await self._resume(input)
        while True:
            with self._active(agent):
                result = await Runner.run(agent, input, **options)
            if (state := await self._settle(result, asked)) is None:
                return result
            input = state

    async def stream(self, agent: Agent[Any], input: Input, **options: Any) -> AsyncIterator[StreamEvent]:
        """Yield the events of a run, as `Runner.run_streamed(...).stream_events()` does.

        Read `result` afterwards. A stream that is cancelled or abandoned stops its run, and teaches nothing.
        """
        if command := await self._begin(agent, input, options):
            yield RawResponsesStreamEvent(_delta(command.final_output))
            yield RunItemStreamEvent("message_output_created", command.new_items[0])
            return
        options = self._with_overlay(options)
        asked = await self._resume(input)
        while True:
            with self._active(agent):  # The run's task copies the context variables as it starts.
                self.result = result = Runner.run_streamed(agent, input, **options)
            try:
                async for event in result.stream_events():
                    yield event
            finally:
                if not result.is_complete:
                    result.cancel()
            if (state := await self._settle(result, asked)) is None:
                return
            input = state

    def reason(self, item: ToolApprovalItem) -> str:
        """Return why a person is asked about an interruption.

        The SDK's item has no place for the reason, so it is empty in another process.
        """
        return self._reasons.get(item.call_id, "")

    async def answer(
        self,
        state: RunState[Any],
        item: ToolApprovalItem,
        *,
        allowed: bool,
        by: By,
        message: str | None = None,
        always: bool = False,
    ) -> None:
        """Approve or reject an interruption in `state`, and say who really did. `message` explains a no.

        With `always`, a human's yes means "always allow this", and their no "always ask about this". A
        cancellation takes effect only after the answer is reported.
        """
        answer = Answer(allowed=flag(allowed, "allowed"), by=by, always=flag(always, "always"))
        if allowed:
            state.approve(item)
        else:
            state.reject(item, rejection_message=message)
        if item.call_id and (refused := await to_the_end(self._calls.report(state, item, answer))):
            state.reject(item, rejection_message=refused)

    @contextmanager
    def _active(self, agent: Agent[Any]) -> Iterator[None]:
        """Have the agent's calls screened, and subagents join this run, for a run started in the block."""
        watch(agent)
        with self._run.active(), self._calls.active():
            yield

    async def _resume(self, input: Input) -> set[str | None]:
        """Reject each paused call that a rule now denies, however it was answered.

        Return the ids of all the paused calls. They must never be released, even if the store lost their
        asks.
        """
        if not isinstance(input, RunState):
            return set()
        waiting = input.get_interruptions()
        for item in waiting:
            if refused := await self._calls.denial(item):
                input.reject(item, rejection_message=refused)
        return {item.call_id for item in waiting}

    async def _begin(self, agent: Agent[Any], input: Input, options: dict[str, Any]) -> RunResult | None:
        """Begin the turn of a new message. If it is a command, return its reply as the result of a run."""
        if isinstance(input, RunState):
            return None
        reply_to = self._reply_to or await _last_reply(input, options.get("session"))
        reply = await self._run.begin(_owners_text(input), self.id, reply_to)
        self.id = self._run.turn or self.id
        if reply is None:
            return None
        self.result = result = _as_result(reply, agent, input, options.get("context"))
        return result

    def _with_overlay(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the run's options, with a filter that adds the overlay to each model request."""
        given = options.get("run_config") or RunConfig()
        config = RunConfig(**given) if isinstance(given, dict) else given

        async def inject(data: CallModelData[Any]) -> ModelInputData:
            watch(data.agent)  # This may be the target of a handoff, which is new to us.
            # There is one slot for a filter, so the application's own runs first.
            their_filter = config.call_model_input_filter
            theirs = their_filter(data) if their_filter else data.model_data
            model_data: ModelInputData = await theirs if inspect.isawaitable(theirs) else theirs
            if not (overlay := await self._run.overlay()):
                return model_data
            instructions = "\n\n".join(filter(None, [model_data.instructions, overlay]))
            return replace(model_data, instructions=instructions)

        return {**options, "run_config": replace(config, call_model_input_filter=inject)}

    async def _settle(self, result: Result, asked: set[str | None]) -> RunState[Any] | None:
        """Decide the calls that a run paused on, or complete the turn if it did not pause.

        Return the state to go on from if any call was allowed or denied, and None if the run is over for now.
        Calls whose ids are in `asked` are left to a person, and each call that is checked is added to them.
        """
        self.result = result
        if not result.interruptions:
            await self._complete(result)
            return None
        state = result.to_state()
        any_settled = False
        for item in result.interruptions:
            if item.call_id in asked or not item.call_id or _cancel_mode(result):
                continue
            asked.add(item.call_id)
            check = await self._calls.check(state, item)
            if check.verdict == "allow":
                state.approve(item)
            elif check.verdict == "deny":
                state.reject(item, rejection_message=refusal(check))
            else:
                self._reasons[item.call_id] = check.reason
            any_settled |= check.verdict != "ask"
        # A cancel may have come during the last check.
        return state if any_settled and not _cancel_mode(result) else None

    async def _complete(self, result: Result) -> None:
        """Complete the turn and hand over its offer, unless a stream was stopped before its end."""
        ended = isinstance(result, RunResult) or result.final_output is not None
        if ended and _cancel_mode(result) != "immediate":
            ids = [item.raw_item.id for item in result.new_items if isinstance(item, MessageOutputItem)]
            self.reply_id = _provider_id(ids[-1] if ids else None) or self.id
            offer = await self._run.complete(self.reply_id)
            await hand_over(offer, self._on_offer)


def model_tools() -> list[FunctionTool]:
    """Return the model's three tools, for `Agent(tools=...)`.

    They act for the owner whose `Learning` is running.
    """
    return [_tool(spec) for spec in ModelTools.specs()]


def _tool(spec: ToolSpec) -> FunctionTool:
    """Make the function tool that runs one preference tool for the owner of the current run."""

    async def call(context: object, arguments: str) -> str:
        if (run := enclosing()) is None:
            raise HabitusError(
                "invalid-input", "the preference tools work only in a run that Learning starts"
            )
        return await call_tool(run.tools, spec.name, parsed(arguments))

    return FunctionTool(spec.name, spec.description, spec.parameters, call)


def _as_result(
    reply: str, agent: Agent[Any], input: str | list[TResponseInputItem], context: object
) -> RunResult:
    """Dress a command's reply as the result of a run that made no model request."""
    text = ResponseOutputText(type="output_text", text=reply, annotations=[])
    message = ResponseOutputMessage(
        id=_NO_ID, type="message", role="assistant", status="completed", content=[text]
    )
    return RunResult(
        input=input,
        new_items=[MessageOutputItem(agent, message)],
        raw_responses=[],
        final_output=reply,
        input_guardrail_results=[],
        output_guardrail_results=[],
        tool_input_guardrail_results=[],
        tool_output_guardrail_results=[],
        context_wrapper=context if isinstance(context, RunContextWrapper) else RunContextWrapper(context),
        _last_agent=agent,
    )


def _owners_text(input: str | list[TResponseInputItem]) -> str | None:
    """Return the text of the input's last item, if that is a user's message."""
    if isinstance(input, str):
        return input
    last: Any = input[-1] if input else None
    return only_text(last.get("content")) if isinstance(last, dict) and last.get("role") == "user" else None


async def _last_reply(input: str | list[TResponseInputItem], session: Session | None) -> str | None:
    """Return the id of the reply just before the new message, from the input or else from the session."""
    earlier: list[Any] = [] if isinstance(input, str) else input[:-1]
    if not earlier and session is not None:
        earlier = await session.get_items(limit=1)
    last = earlier[-1] if earlier else None
    return (
        _provider_id(last.get("id")) if isinstance(last, dict) and last.get("role") == "assistant" else None
    )


def _provider_id(id: object) -> str | None:
    """Return a message's id, unless it is unusable or is the SDK's stand-in for none."""
    return None if id == _NO_ID else usable_id(id)


def _cancel_mode(result: Result) -> str | None:
    """Return the mode with which a stream was cancelled, or None if it was not.

    A `cancel()` leaves no public trace on a run that had already paused or ended.
    """
    mode = result._cancel_mode if isinstance(result, RunResultStreaming) else "none"
    return None if mode == "none" else mode


def _delta(text: str) -> ResponseTextDeltaEvent:
    """Wrap text in the event with which a model streams it."""
    return ResponseTextDeltaEvent(
        type="response.output_text.delta",
        delta=text,
        item_id=_NO_ID,
        content_index=0,
        output_index=0,
        sequence_number=0,
        logprobs=[],
    )
