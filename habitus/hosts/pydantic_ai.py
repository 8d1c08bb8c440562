"""The pydantic-ai adapter: one capability. It needs the `pydantic-ai` extra."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, get_args

from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    CallToolsNode,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    RunContext,
    Tool,
    ToolApproved,
    ToolDefinition,
    ToolDenied,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls, WrapRunHandler
from pydantic_ai.exceptions import SkipModelRequest, ToolFailed
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.result import FinalResult
from pydantic_core import to_jsonable_python
from pydantic_graph import End

from habitus_codecs.call import Effect

from .. import HabitusError, ModelTools, Offer, Owner, ToolSpec
from .._approvals.calls import Cwd
from ._effects import Annotations, ToolEffects
from ._gate import Answer, ToolUse, forbidding, refusal, to_the_end
from ._run import Lookups, Run, call_tool, fresh_id, hand_over, only_text, usable_id

__all__ = ["Learning"]

Context = RunContext[Any]


class Learning(AbstractCapability[Any]):
    """The capability that adds both kinds of learning to an `Agent`.

    If you answer approvals inline, pass your `HandleDeferredToolCalls` as `approvals` and do not list it.

    `owner`, `session`, `cwd`, `from_owner` and `reply_to` are functions of the `RunContext`. `session`
    defaults to the conversation's id, and `cwd` to the directory of the run's workspace, or else to the
    owner's. A reply's id is its `run_id`, and `reply_to` defaults to the latest in the history.

    `effects` states tools' effects by name, and `trusted` holds the `id` of each toolset whose annotations
    are believed. With a person's answer, `metadata={call_id: {"always": True}}` makes it their standing word.
    """

    # `for_run` makes a copy for each run, and only those copies have the fields below.
    _run: Run
    # If the run's message is a command, this is its reply, and the model is not called.
    _command_reply: str | None
    # These are the ids of the calls that were screened on the way to their tool's function.
    _screened: set[str]
    # If a step's only call has just passed the rules and runs next, this is that call.
    _just_cleared: ToolUse | None

    def __init__(
        self,
        owner: Callable[[Context], Owner],
        *,
        approvals: HandleDeferredToolCalls[Any] | None = None,
        session: Callable[[Context], str] | None = None,
        cwd: Callable[[Context], Cwd] | None = None,
        from_owner: Callable[[Context], bool] | None = None,
        reply_to: Callable[[Context], str | None] | None = None,
        on_offer: Callable[[Context, Offer], object] | None = None,
        persistent_shell: bool = False,
        model_tools: bool = False,
        effects: Mapping[str, Effect] | None = None,
        trusted: Collection[str] = (),
    ) -> None:
        self._lookups = Lookups(
            owner=owner, session=session, cwd=cwd, from_owner=from_owner, reply_to=reply_to
        )
        self._approvals = approvals
        self._on_offer = on_offer
        self._persistent_shell = persistent_shell
        self._offers_tools = model_tools
        self._effects = ToolEffects(effects, trusted)

    @classmethod
    def get_serialization_name(cls) -> None:
        """Keep this capability out of agent specs, which could not hold its functions."""
        return

    async def for_run(self, ctx: Context) -> "Learning":
        """Return a copy of this capability that holds the state of one run."""
        mine = copy(self)
        mine._run = self._lookups.run(ctx, ctx.conversation_id or fresh_id())
        mine._run.persistent_shell = self._persistent_shell
        mine._command_reply = None
        mine._screened = set()
        mine._just_cleared = None
        return mine

    def get_toolset(self) -> FunctionToolset[Any] | None:
        """Return the preference tools, if `model_tools` asked for them."""
        if not self._offers_tools:
            return None
        return FunctionToolset([self._tool(spec) for spec in ModelTools.specs()])

    def _tool(self, spec: ToolSpec) -> Tool[Any]:
        """Make the pydantic-ai tool that runs one preference tool for this run's owner."""

        async def call(**arguments: object) -> str:
            return await call_tool(self._run.tools, spec.name, arguments)

        return Tool.from_schema(call, spec.name, spec.description, spec.parameters)

    async def wrap_run(self, ctx: Context, *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        """Run the agent, and complete the turn if it gave a reply. A cancelled run teaches nothing."""
        with self._run.active():
            result = await handler()
        if self._finished(result):
            offer = await self._run.complete(result.run_id)
            await hand_over(offer, self._on_offer, ctx)
        return result

    @staticmethod
    def _finished(result: AgentRunResult[Any]) -> bool:
        """Whether the run ended with a response, and did not pause on a tool call."""
        answered = any(isinstance(message, ModelResponse) for message in result.new_messages())
        return answered and not isinstance(result.output, DeferredToolRequests)

    async def before_run(self, ctx: Context) -> None:
        """Begin the turn of a new message. A run that resumes after a pause takes up its earlier turn."""
        id = ctx.run_id or fresh_id()
        reply_to = self._lookups.replied_to(ctx) or _last_reply(ctx.messages)
        if ctx.prompt is not None:
            self._command_reply = await self._run.begin(_text(ctx.prompt), id, reply_to)
        elif opening := _opening(ctx.messages):
            request, prompt = opening
            if request is ctx.messages[-1]:
                # This is how a UI passes a new message, and how a failed run is retried.
                self._command_reply = await self._run.begin(
                    _text(prompt.content), request.run_id or id, reply_to
                )
            elif not self._run.subagent:
                self._run.turn = request.run_id

    async def before_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Skip the model if the message was a command, and answer with the command's reply."""
        if self._command_reply is not None:
            # A stream would parse any text as the structured output, so there it is added later.
            structured = request_context.model_request_parameters.output_object is not None
            raise SkipModelRequest(
                ModelResponse([] if structured else [TextPart(self._command_reply)], model_name="habitus")
            )
        return request_context

    async def prepare_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Add the overlay to the request's instructions.

        What this hook adds stays out of the message history, where a forget could not reach it.
        """
        if not (overlay := await self._run.overlay()):
            return request_context
        parameters = request_context.model_request_parameters
        parts = [*(parameters.instruction_parts or ()), InstructionPart(overlay, dynamic=True)]
        return replace(request_context, model_request_parameters=replace(parameters, instruction_parts=parts))

    async def wrap_node_run(self, ctx: Context, *, node: Any, handler: Any) -> Any:
        """End the run with a command's reply, which need not fit the agent's output type or validators.

        A command may come together with answers to paused calls. The node that runs those calls is left
        alone.
        """
        if self._command_reply is not None and isinstance(node, CallToolsNode) and not node.tool_call_results:
            node.model_response.parts = [TextPart(self._command_reply)]
            return End(FinalResult(self._command_reply))
        return await handler(node)

    async def before_node_run(self, ctx: Context, *, node: Any) -> Any:
        """Report the answers that a resumed run brings, before any of their calls is run."""
        if isinstance(node, CallToolsNode) and node.tool_call_results:
            answers = DeferredToolResults(
                approvals={
                    id: result
                    for id, result in node.tool_call_results.items()
                    if isinstance(result, ToolApproved | ToolDenied)
                },
                metadata=node.tool_call_metadata or {},
                answered_by=node.tool_call_answered_by or {},
            )
            calls = node.model_response.tool_calls
            await to_the_end(self._report(ctx, calls, answers, is_alone=len(node.tool_call_results) == 1))
        return node

    async def before_tool_execute(
        self, ctx: Context, *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """Screen a call just before it runs, whether or not it was asked about.

        Raise `ToolFailed` to refuse the call, or `ApprovalRequired` to have it put to a person.
        """
        self._screened.add(call.tool_call_id)
        just_cleared, self._just_cleared = self._just_cleared, None
        validated = to_jsonable_python(args, serialize_unknown=True, bytes_mode="base64")
        use = await self._use(ctx, call, validated)
        # Another hook may have rewritten a value, and then the rules must see what will really run too.
        readings = [use] if use.args == validated else [use, replace(use, args=validated)]
        if ctx.tool_call_approved and readings == [just_cleared]:
            return args
        objection = await self._run.gate.screen(*readings)
        if objection is None or (ctx.tool_call_approved and not forbidding(objection)):
            return args
        if objection.verdict == "deny" or not self._can_ask(ctx):
            raise ToolFailed(refusal(objection))
        raise ApprovalRequired

    def _can_ask(self, ctx: Context) -> bool:
        """Whether a call can reach a person, through an inline handler or by pausing the run."""
        return self._approvals is not None or (ctx.agent is not None and _can_pause(ctx.agent.output_type))

    async def handle_deferred_tool_calls(
        self, ctx: Context, *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        """Settle the calls that need no person, and put the rest to the application's inline handler."""
        is_alone = len(requests.approvals) + len(requests.calls) == 1
        settled = DeferredToolResults()
        await self._screen_external(ctx, requests, settled)
        released = await self._check_approvals(ctx, requests, settled)
        if is_alone and released:
            self._just_cleared = deepcopy(released[0])
        results = DeferredToolResults()
        if self._approvals and (rest := requests.remaining(settled)):
            if answers := await self._approvals.handle_deferred_tool_calls(ctx, requests=rest):
                await to_the_end(self._report(ctx, rest.approvals, answers, is_alone=is_alone))
                results.update(answers)
            await self._withdraw_lapsed(released, settled)
        results.update(settled)
        return results if results.approvals or results.calls else None

    async def _screen_external(
        self, ctx: Context, requests: DeferredToolRequests, settled: DeferredToolResults
    ) -> None:
        """Fail, in `settled`, each external call that Habitus objects to.

        The application runs these calls itself, so this is the last look at them.
        """
        for call in requests.calls:
            if call.tool_call_id not in self._screened:
                use = await self._use(ctx, call, requests.validated_args.get(call.tool_call_id))
                if objection := await self._run.gate.screen(use):
                    settled.calls[use.id] = ToolFailed(refusal(objection))

    async def _check_approvals(
        self, ctx: Context, requests: DeferredToolRequests, settled: DeferredToolResults
    ) -> list[ToolUse]:
        """Answer, in `settled`, each approval that needs no person, and return the calls that were allowed.

        Each of the others gets the reason why it is asked about, in the metadata of `requests`.
        """
        released = []
        for call in requests.approvals:
            id = call.tool_call_id
            use = await self._use(ctx, call, requests.validated_args.get(id))
            check = await self._run.gate.check(use)
            if check.verdict == "ask":
                # The requests are changed in place, since a paused run ends with this very object.
                requests.metadata[id] = {**requests.metadata.get(id, {}), "habitus_reason": check.reason}
                continue
            settled.approvals[id] = True if check.verdict == "allow" else ToolDenied(refusal(check))
            settled.answered_by[id] = "learned" if check.learned else "policy"
            if check.verdict == "allow":
                released.append(use)
        return released

    async def _withdraw_lapsed(self, released: list[ToolUse], settled: DeferredToolResults) -> None:
        """Deny, in `settled`, each release that the owner took back while a person answered other calls."""
        for use in released:
            if refused := await self._run.gate.recheck_release(use):
                settled.approvals[use.id] = ToolDenied(refused)
                settled.answered_by[use.id] = "policy"

    async def _report(
        self, ctx: Context, calls: Sequence[ToolCallPart], results: DeferredToolResults, *, is_alone: bool
    ) -> None:
        """Report the answers. A call that a rule now denies is stopped later, by `before_tool_execute`.

        `is_alone` says that the step has only one call, so that no other tool can run before it does.
        """
        outcomes = results.to_tool_call_results()
        answers = []
        for call in calls:
            id = call.tool_call_id
            if isinstance(outcome := outcomes.get(id), ToolApproved | ToolDenied):
                answer = Answer(
                    allowed=isinstance(outcome, ToolApproved),
                    by=results.answered_by.get(id),
                    always=results.metadata.get(id, {}).get("always"),
                    edited=isinstance(outcome, ToolApproved) and outcome.override_args is not None,
                )
                # An answer comes without the call's defaults, and before a resumed run knows its tools.
                use = replace(await self._use(ctx, call, None), is_partial=True)
                answers.append((use, answer))
        refusals = await self._run.gate.report(answers)
        if is_alone and answers and not refusals:
            use, answer = answers[0]
            if answer.allowed and not answer.edited:
                self._just_cleared = deepcopy(use)

    async def _use(self, ctx: Context, call: ToolCallPart, validated: dict[str, Any] | None) -> ToolUse:
        """Describe a call for the gate.

        The `validated` arguments add the defaults. The model's own win over them, since validation masks
        secrets and drops excluded fields.
        """
        args = {**(validated or {}), **call.args_as_dict()}
        effect = self._effect(ctx, call.tool_name)
        return ToolUse(call.tool_name, args, id=call.tool_call_id, cwd=await self._cwd(ctx), effect=effect)

    def _effect(self, ctx: Context, name: str) -> Effect | None:
        """Return the effect of one of the run's tools. Its annotations are trusted by its toolset's id."""
        tool = ctx.tools.get(name)
        if tool is None or tool.annotations is None:
            return self._effects.of(name)
        annotations = Annotations(
            read_only=tool.annotations.read_only,
            destructive=tool.annotations.destructive,
            idempotent=tool.annotations.idempotent,
        )
        return self._effects.of(name, annotations, sources=[tool.toolset_id])

    async def _cwd(self, ctx: Context) -> Cwd:
        """Return the directory that a call runs in, or None if it is not known.

        A persistent shell began in the run's workspace, but may have moved since. Habitus follows such a
        shell from the owner's workspace, so the two have to be the same.
        """
        if self._lookups.cwd:
            return self._lookups.cwd(ctx)
        start = await ctx.workspace.working_dir() if ctx.workspace.attached else None
        if start and self._persistent_shell:
            if os.path.realpath(start) != os.path.realpath(self._run.owner.scope.workspace):
                raise HabitusError("invalid-input", "persistent_shell needs cwd, or the owner's workspace")
            return None
        return start


def _can_pause(output_type: object) -> bool:
    """Whether `DeferredToolRequests` is among an agent's output types, which may be a list or a union."""
    members = output_type if isinstance(output_type, list | tuple) else get_args(output_type)
    return output_type is DeferredToolRequests or any(_can_pause(member) for member in members)


def _text(content: str | Sequence[object]) -> str | None:
    """Return what the owner typed in a prompt, or None if that cannot be told."""
    if isinstance(content, str):
        return content
    # A subclass, such as `StructuredContent`, and `metadata` both mark text that the application added.
    return only_text(
        [part.content if type(part) is TextContent and part.metadata is None else part for part in content]
    )


def _last_reply(messages: Sequence[ModelMessage]) -> str | None:
    """Return the id of the history's last response, unless it was cut short or answers a command."""
    last = next((message for message in reversed(messages) if isinstance(message, ModelResponse)), None)
    if last is None or last.state != "complete" or last.model_name == "habitus":
        return None
    return usable_id(last.run_id)


def _opening(messages: Sequence[ModelMessage]) -> tuple[ModelRequest, UserPromptPart] | None:
    """Return the request that began the latest turn, with its prompt.

    A request that holds a tool's return is skipped, since a tool can add a user prompt beside its return.
    """
    for message in reversed(messages):
        if not isinstance(message, ModelRequest):
            continue
        prompts = [part for part in message.parts if isinstance(part, UserPromptPart)]
        if prompts and not any(isinstance(part, ToolReturnPart) for part in message.parts):
            return message, prompts[-1]
    return None
