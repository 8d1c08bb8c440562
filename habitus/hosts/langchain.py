"""The LangChain adapter: one middleware for `create_agent`. It needs the `langchain` extra."""

import hashlib
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired, TypeVar

from langchain.agents.middleware import (
    AgentMiddleware,
    ExtendedModelResponse,
    HumanInTheLoopMiddleware,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
    hook_config,
)
from langchain.agents.middleware.human_in_the_loop import _HumanInTheLoopState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_core.utils.utils import LC_AUTO_PREFIX, LC_ID_PREFIX
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from habitus_codecs.call import Effect

from .. import HabitusError, ModelTools, Offer, Owner, ToolSpec
from .._approvals.calls import Cwd
from .._background import block
from ._effects import ToolEffects
from ._langchain_calls import Asker, Calls, Verdicts
from ._run import Lookups, Run, call_tool, enclosing, fresh_id, hand_over, only_text, usable_id

__all__ = ["Learning"]

T = TypeVar("T")
Context = Runtime[Any]
Update = dict[str, Any] | None
Outcome = ToolMessage | Command[Any]

_MAX_TOOL_SETS = 1024


class _Saved(Verdicts, total=False):
    """What a run keeps in the checkpoint, so that any process resumes with the same turn and verdicts.

    Attributes:
        run: A random id for the run.
        turn: The id of the run's turn, if one was begun.
        answer: The id of the model's latest message.
    """

    run: str
    turn: str | None
    answer: str | None


class _State(_HumanInTheLoopState[Any]):
    """The agent's state, with a private field for Habitus."""

    habitus: NotRequired[Annotated[_Saved, PrivateStateAttr]]


class Learning(AgentMiddleware[Any, Any, Any]):
    """The middleware that adds both kinds of learning to an agent.

    List it first, and pass your `HumanInTheLoopMiddleware` as `approvals` in place of listing it.

    `owner`, `session`, `cwd`, `from_owner` and `reply_to` are functions of the `Runtime`. `session` defaults
    to the thread's id. A reply's id is its message's, and `reply_to` defaults to the thread's latest.
    A shell is assumed to keep its directory between calls, as LangChain's own does.
    Say who answered when you resume: `configurable={"answered_by": "human"}`. Add `"always": True`, or a
    list of call ids, to make answers their standing word. `effects` states tools' effects by name, and
    `trusted` holds the `tags` of the tools whose annotations are believed.
    """

    state_schema = _State

    def __init__(
        self,
        owner: Callable[[Context], Owner],
        *,
        approvals: Asker | None = None,
        session: Callable[[Context], str] | None = None,
        cwd: Callable[[Context], Cwd] | None = None,
        from_owner: Callable[[Context], bool] | None = None,
        reply_to: Callable[[Context], str | None] | None = None,
        on_offer: Callable[[Context, Offer], object] | None = None,
        persistent_shell: bool = True,
        model_tools: bool = False,
        effects: Mapping[str, Effect] | None = None,
        trusted: Collection[str] = (),
    ) -> None:
        if not isinstance(approvals, HumanInTheLoopMiddleware | None):
            raise HabitusError("invalid-input", "approvals must be a HumanInTheLoopMiddleware")
        self._lookups = Lookups(
            owner=owner, session=session, cwd=cwd, from_owner=from_owner, reply_to=reply_to
        )
        self._approvals, self._effects = approvals, ToolEffects(effects, trusted)
        self._on_offer, self._persistent_shell = on_offer, persistent_shell
        self._tool_sets: OrderedDict[str, ModelTools] = OrderedDict()  # The keys are runs' ids.
        self.tools = [_tool(spec) for spec in ModelTools.specs()] if model_tools else []

    def _step(self, state: Mapping[str, Any], runtime: Context) -> "_Step":
        """Rebuild the run from the checkpoint for one hook. An empty `state` starts a new run."""
        saved: _Saved = state.get("habitus") or _Saved(run=fresh_id())
        thread = runtime.execution_info and runtime.execution_info.thread_id
        run = self._lookups.run(runtime, str(thread or saved["run"]), saved.get("turn"))
        run.persistent_shell = self._persistent_shell
        cwd = self._lookups.cwd(runtime) if self._lookups.cwd else None
        calls = Calls(run.gate, cwd=cwd, effects=self._effects, theirs=self._approvals, verdicts=saved)
        return _Step(run, saved, calls)

    def _tool_step(self, request: ToolCallRequest) -> "_Step":
        """Rebuild the run for a tool call. For a preference tool, also find the run's one set of them."""
        step = self._step(request.state, get_runtime())
        if any(tool.name == request.tool_call["name"] for tool in self.tools):
            # Each node builds its `Run` anew, but the whole agent run may try only one change.
            step.run.model_tools = self._tool_sets.setdefault(step.saved["run"], step.run.tools)
            if len(self._tool_sets) > _MAX_TOOL_SETS:
                self._tool_sets.popitem(last=False)
        return step

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: Any, runtime: Context) -> Update:
        """Begin the turn. If the message is a command, end the run with its reply."""
        step = self._step({}, runtime)
        return step.wait(step.begin(state, self._lookups.replied_to(runtime)))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: Any, runtime: Context) -> Update:
        """Begin the turn, as `before_agent` does. If the run is cancelled later, the turn teaches nothing."""
        return await self._step({}, runtime).begin(state, self._lookups.replied_to(runtime))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        """Call the model with the overlay added, and decide the tool calls that it makes."""
        step = self._step(request.state, request.runtime)
        response = handler(step.wait(step.inject(request)))
        return step.wait(step.judge(request, response, step.gated(request, response)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        """Call the model with the overlay added, and decide its tool calls, as `wrap_model_call` does."""
        step = self._step(request.state, request.runtime)
        response = await handler(await step.inject(request))
        return await step.judge(request, response, step.gated(request, response))

    def after_model(self, state: Any, runtime: Context) -> Update:
        """Ask about the calls that need a person, in one batch, and report the answers."""
        step = self._step(state, runtime)
        update = step.calls.asker.after_model(state, runtime)
        return step.wait(step.calls.report_batch(update))

    async def aafter_model(self, state: Any, runtime: Context) -> Update:
        """Ask about a batch of calls, as `after_model` does. A cancellation waits for the report."""
        calls = self._step(state, runtime).calls
        update = await calls.asker.aafter_model(state, runtime)
        return await calls.report_batch(update)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]
    ) -> Outcome:
        """Run a tool unless Habitus refuses the call. In per-call mode, first ask a person if need be."""
        step = self._tool_step(request)

        def execute(approved: ToolCallRequest) -> Outcome:
            if refused := step.wait(step.calls.refuse_approved(approved)):
                return refused
            with step.run.active():
                return handler(approved)

        if refused := step.wait(step.calls.refuse_settled(request.tool_call)):
            return refused
        outcome = step.calls.asker.wrap_tool_call(request, execute)
        step.wait(step.calls.report_rejection())
        return outcome

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        """Run or refuse a call, as `wrap_tool_call` does. A cancellation waits for an answer's report."""
        step = self._tool_step(request)

        async def execute(approved: ToolCallRequest) -> Outcome:
            if refused := await step.calls.refuse_approved(approved):
                return refused
            with step.run.active():
                return await handler(approved)

        if refused := await step.calls.refuse_settled(request.tool_call):
            return refused
        outcome = await step.calls.asker.awrap_tool_call(request, execute)
        await step.calls.report_rejection()
        return outcome

    def after_agent(self, state: Any, runtime: Context) -> None:
        """Complete the turn, and hand any offer to `on_offer`."""
        step = self._step(state, runtime)
        offer = step.wait(step.finish(state))
        step.wait(hand_over(offer, self._on_offer, runtime))

    async def aafter_agent(self, state: Any, runtime: Context) -> None:
        """Complete the turn, and hand any offer to `on_offer`, as `after_agent` does."""
        offer = await self._step(state, runtime).finish(state)
        await hand_over(offer, self._on_offer, runtime)


@dataclass
class _Step:
    """One hook's work, as coroutines that need nothing of LangGraph's context, so any loop can run them."""

    run: Run
    saved: _Saved
    calls: Calls

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work for a sync hook, on the runtime's thread."""
        return block(self.run.owner._gateway, work)

    async def begin(self, state: Mapping[str, Any], reply_to: str | None) -> Update:
        """Begin the turn, and return the state's update. For a command, that ends the run with its reply."""
        reply = None
        if state["messages"]:
            message = state["messages"][-1]
            # LangChain marks the human messages that it writes itself, such as a summary, with `lc_source`.
            typed = isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs
            # An application's own message ids may be unique only within their thread.
            id = hashlib.sha256(ascii((self.run.session, message.id or fresh_id())).encode()).hexdigest()
            reply_to = reply_to or usable_id(_reply_id(state, state.get("habitus") or _Saved()))
            reply = await self.run.begin(only_text(message.content) if typed else None, id, reply_to)
        update = {"habitus": {**self.saved, "turn": self.run.turn}}
        return update if reply is None else {**update, "messages": [AIMessage(reply)], "jump_to": "end"}

    async def inject(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """Return the request with the overlay at the end of its system message."""
        if not (overlay := await self.run.overlay()):
            return request
        system = request.system_message or SystemMessage("")
        if isinstance(system.content, str):
            content: object = f"{system.content}\n\n{overlay}" if system.content else overlay
        else:
            content = [*system.content, {"type": "text", "text": overlay}]
        return request.override(system_message=system.model_copy(update={"content": content}))

    def gated(self, request: ModelRequest[Any], response: ModelResponse[Any]) -> list[ToolCall]:
        """Return the response's calls that the application itself would ask about.

        This is no coroutine, since the application's predicates need LangGraph's context.
        """
        answer = _first_ai_message(response.result)
        return self.calls.gated(request, response.result, answer.tool_calls if answer else [])

    async def judge(
        self, request: ModelRequest[Any], response: ModelResponse[Any], gated: list[ToolCall]
    ) -> ExtendedModelResponse[Any]:
        """Decide the response's calls, and return it with an update that checkpoints the verdicts."""
        answer = _first_ai_message(response.result)
        verdicts = await self.calls.judge(request, answer.tool_calls if answer else [], gated)
        saved = {**self.saved, **verdicts, "answer": answer and _model_id(answer)}
        return ExtendedModelResponse(response, Command(update={"habitus": saved}))

    async def finish(self, state: Mapping[str, Any]) -> Offer | None:
        """Complete the turn if the model wrote the last reply, and return the turn's offer."""
        id = _reply_id(state, self.saved)
        return await self.run.complete(id) if id else None


def _first_ai_message(messages: Iterable[BaseMessage]) -> AIMessage | None:
    return next((message for message in messages if isinstance(message, AIMessage)), None)


def _reply_id(state: Mapping[str, Any], saved: _Saved) -> str | None:
    """Return the id of the last AI message, if the model wrote it.

    The reply of a command, a limit or an error handler gives None.
    """
    last = _first_ai_message(reversed(state["messages"]))
    return last.id if last and last.id == saved.get("answer") else None


def _model_id(message: AIMessage) -> str | None:
    """Return a message's id, or None if middleware made the message up.

    Only such a message has no id, or LangChain's automatic one.
    """
    if not message.id:
        return None
    # The ids that LangChain gives to a model's replies start with a longer form of the automatic prefix.
    is_automatic = message.id.startswith(LC_AUTO_PREFIX) and not message.id.startswith(LC_ID_PREFIX)
    return None if is_automatic else message.id


def _tool(spec: ToolSpec) -> StructuredTool:
    """Make the LangChain tool that runs one preference tool for the owner of the current run."""

    def current_run() -> Run:
        run = enclosing()
        assert run, "wrap_tool_call surrounds every tool"
        return run

    def call(**arguments: object) -> str:
        run = current_run()
        return block(run.owner._gateway, call_tool(run.tools, spec.name, arguments))

    async def acall(**arguments: object) -> str:
        return await call_tool(current_run().tools, spec.name, arguments)

    return StructuredTool(
        name=spec.name, description=spec.description, args_schema=spec.parameters, func=call, coroutine=acall
    )
