"""How the OpenAI Agents adapter sees every call, and not only those that interrupt a run.

The SDK has no hook that can stop any tool. But it looks for a recorded rejection before it runs one, so we
screen each model response and record rejections there. A run's hooks do not reach an agent that is used as
a tool, so the hook goes on the agents themselves. Outside a run of `Learning` it does nothing.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    ApplyPatchTool,
    FunctionTool,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    RunState,
    ShellTool,
    Tool,
    ToolApprovalItem,
)
from agents.tool import get_function_tool_origin

from .. import Check, HabitusError
from .._approvals.calls import Cwd
from ._effects import Annotations, ToolEffects
from ._gate import Answer, Gate, ToolUse, forbidding, refusal
from ._openai_calls import fields, parsed, read_item, server_of

Context = RunContextWrapper[Any]

# The kinds of call that have yet to run when we see them, and the tool's name where the call gives none.
_PENDING = {
    "function_call": None,
    "custom_tool_call": None,
    "mcp_approval_request": None,
    "shell_call": "shell",
    "apply_patch_call": "apply_patch",
    "local_shell_call": "local_shell",
    "computer_call": "computer",
}
_CANNOT_BE_REJECTED = ("local_shell_call", "computer_call")
# These calls do not name their tool, which the application may have renamed, so it is found by its class.
_CAN_BE_RENAMED = {"shell_call": ShellTool, "apply_patch_call": ApplyPatchTool}

_current: ContextVar["Calls | None"] = ContextVar("habitus.hosts.openai_agents", default=None)


class Calls:
    """Puts the calls of one `Learning` to Habitus."""

    def __init__(
        self, gate: Gate, cwd: Cwd | Callable[[ToolApprovalItem], Cwd], effects: ToolEffects
    ) -> None:
        self._gate, self._cwd, self._effects = gate, cwd, effects
        # Annotations are kept by call id, so that no server is asked twice about one call.
        self._annotations: dict[str | None, Annotations | None] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Have the calls of watched agents screened by this object, for runs that start inside the block."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    async def screen(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        """Reject each call of a model's response that is denied, or that needs a person and cannot pause."""
        pending = [raw for raw in response.output if _is_pending(fields(raw), agent)]
        tools = await agent.get_all_tools(context) if pending else []
        for raw in pending:
            tool = _tool_of(raw, tools)
            await self._screen_call(context, _as_item(agent, raw, tool), tool)

    async def _screen_call(self, context: Context, item: ToolApprovalItem, tool: Tool | None) -> None:
        """Reject one call if Habitus objects to it. If the SDK cannot reject its kind, end the run.

        A call that needs approval is screened too, since a callback may approve it without a pause.
        """
        self._annotations[item.call_id] = _annotations_of(tool)
        # If this screen noted that the call moves the shell, the call's own check would find it moved.
        checked_later = getattr(tool, "needs_approval", False) is True and _is_undecided(context, item)
        gate = replace(self._gate, persistent_shell=False) if checked_later else self._gate
        objection = await gate.screen(*self._readings(item))
        if objection is None or (objection.verdict == "ask" and await _will_ask(context, item, tool)):
            return
        if fields(item.raw_item)["type"] in _CANNOT_BE_REJECTED:
            raise HabitusError("policy-denied", refusal(objection))
        context.reject_tool(item, rejection_message=refusal(objection))

    async def check(self, state: RunState[Any], item: ToolApprovalItem) -> Check:
        """Return the verdict on a call that the run paused on. Some kinds of call always go to a person."""
        await self._find_annotations(state, item)
        release = read_item(item).release
        is_wide = self._gate.owner._gateway.config.approvals.signatures == "wide"
        direct = release == "never" or (release == "wide" and not is_wide)
        return await self._gate.check(self._use(item), direct=direct)

    async def denial(self, item: ToolApprovalItem) -> str | None:
        """Return the refusal of a paused call if a rule denies it by now, and otherwise None."""
        return forbidding(await self._gate.screen(*self._readings(item)))

    async def report(self, state: RunState[Any], item: ToolApprovalItem, answer: Answer) -> str | None:
        """Report an answer. Return a refusal if it was a yes, and a rule denies the call all the same."""
        try:
            await self._find_annotations(state, item)
        except Exception:
            if answer.allowed:  # A no must be reported even if the tool's server cannot be reached.
                raise
        use = self._use(item)
        refusals = await self._gate.report([(use, answer)], register=True)  # A cancelled run checks no calls.
        return refusals.get(use.id)

    async def _find_annotations(self, state: RunState[Any], item: ToolApprovalItem) -> None:
        """Find the annotations of an MCP call that another process paused on."""
        if item.call_id not in self._annotations and server_of(item) and state._context:
            tools = await item.agent.get_all_tools(state._context)
            self._annotations[item.call_id] = _annotations_of(_tool_of(item.raw_item, tools))

    def _use(self, item: ToolApprovalItem) -> ToolUse:
        """Describe a call for the gate, with its directory and its tool's effect."""
        call = read_item(item)
        cwd = self._cwd(item) if callable(self._cwd) else self._cwd
        effect = self._effects.of(call.tool, self._annotations.get(item.call_id), sources=[server_of(item)])
        return ToolUse(call.tool, call.args, id=item.call_id or "", cwd=cwd, effect=effect)

    def _readings(self, item: ToolApprovalItem) -> list[ToolUse]:
        """Return the call under each name and arguments by which a deny rule may know it."""
        use = self._use(item)
        return [use, *(replace(use, tool=tool, args=args) for tool, args in read_item(item).also)]


class _Screening(AgentHooks[Any]):
    """Agent hooks that pass every event on to the agent's own, and also screen each model response."""

    def __init__(self, theirs: AgentHooks[Any] | None) -> None:
        self._theirs = theirs or AgentHooks()
        for name in dir(AgentHooks):
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self._theirs, name))

    def __getattr__(self, name: str) -> Any:
        """Let the application still read its own hooks' attributes through `agent.hooks`."""
        return getattr(object.__getattribute__(self, "_theirs"), name)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        """Run the agent's own hook, and then screen the response if a `Learning` is running."""
        await self._theirs.on_llm_end(context, agent, response)
        if calls := _current.get():
            await calls.screen(context, agent, response)


def watch(agent: Agent[Any]) -> None:
    """Have the calls of this agent screened, and those of every agent that it may hand work to."""
    waiting = [agent]
    seen = set()
    while waiting:
        agent = waiting.pop()
        if id(agent) in seen:
            continue
        seen.add(id(agent))
        if not isinstance(agent.hooks, _Screening):
            agent.hooks = _Screening(agent.hooks)
        helpers = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
        targets = [_target_of(handoff) for handoff in agent.handoffs]
        waiting += [other for other in (*helpers, *targets) if isinstance(other, Agent)]


def _target_of(handoff: Any) -> object:
    """Return the agent that a handoff leads to. An entry of `handoffs` may be that agent itself."""
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else handoff


def _is_pending(call: dict[str, Any], agent: Agent[Any]) -> bool:
    """Whether an item of a response is a tool call that has yet to run. A handoff only looks like one."""
    if call.get("type") == "function_call" and not call.get("namespace"):
        return call["name"] not in map(_handoff_name, agent.handoffs)
    return call.get("type") in _PENDING


def _handoff_name(handoff: Agent[Any] | Handoff[Any, Any]) -> str:
    """Return the name of the tool by which the model asks for a handoff."""
    return handoff.tool_name if isinstance(handoff, Handoff) else Handoff.default_tool_name(handoff)


def _tool_of(raw: object, tools: list[Tool]) -> Tool | None:
    """Return the tool that a raw call is for, if any. Of two with one name, the SDK takes the last."""
    call = fields(raw)
    if kind := _CAN_BE_RENAMED.get(call["type"]):
        return next((tool for tool in tools if isinstance(tool, kind)), None)
    if call["type"] not in ("function_call", "custom_tool_call"):
        return None
    name, namespace = call["name"], call.get("namespace")
    wanted = f"{namespace}.{name}" if namespace and namespace != name else name
    return next(
        (tool for tool in reversed(tools) if getattr(tool, "qualified_name", tool.name) == wanted), None
    )


def _as_item(agent: Agent[Any], raw: Any, tool: Tool | None) -> ToolApprovalItem:
    """Build the interruption that the SDK would make of a raw call."""
    call = fields(raw)
    return ToolApprovalItem(
        agent,
        raw,
        tool_name=tool.name if tool else call.get("name") or _PENDING[call["type"]],
        tool_origin=get_function_tool_origin(tool) if isinstance(tool, FunctionTool) else None,
    )


def _annotations_of(tool: Tool | None) -> Annotations | None:
    """Return the annotations of an MCP server's tool. Other tools have none."""
    annotations = tool.mcp_annotations if isinstance(tool, FunctionTool) else None
    return Annotations.from_mcp(annotations.model_dump()) if annotations else None


def _is_undecided(context: Context, item: ToolApprovalItem) -> bool:
    """Whether the SDK has no answer for a call yet. An earlier `always_approve` counts as one."""
    return context.get_approval_status(item.name or "", item.call_id or "", existing_pending=item) is None


async def _will_ask(context: Context, item: ToolApprovalItem, tool: Tool | None) -> bool:
    """Whether the SDK is sure to put a call to the application. Nothing can make it ask about any other."""
    call = fields(item.raw_item)
    if call["type"] in _CANNOT_BE_REJECTED or not _is_undecided(context, item):
        return False
    needs: Any = getattr(tool, "needs_approval", call["type"] == "mcp_approval_request")
    if callable(needs) and isinstance(tool, FunctionTool):
        needs = needs(context, parsed(call["arguments"]), item.call_id)
        return bool(await needs if inspect.isawaitable(needs) else needs)
    return needs is True
