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
from ._effects import Effects, Hints
from ._gate import Answer, Gate, ToolUse, is_forbidden, refusal
from ._openai_calls import fields, parsed, read_item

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
_CAN_BE_RENAMED = {"shell_call": ShellTool, "apply_patch_call": ApplyPatchTool}

_current: ContextVar["Calls | None"] = ContextVar("habitus.hosts.openai_agents", default=None)


class Calls:
    """Puts the calls of one `Learning` to Habitus."""

    def __init__(self, gate: Gate, cwd: Cwd | Callable[[ToolApprovalItem], Cwd], effects: Effects) -> None:
        self._gate, self._cwd, self._effects = gate, cwd, effects
        self._hints: dict[str | None, Hints | None] = {}  # by call id, so that no server is asked twice

    @contextmanager
    def active(self) -> Iterator[None]:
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
            item = _as_item(agent, raw, tool)
            self._hints[item.call_id] = _hints_of(tool)
            # The check of a call that pauses will follow the shell, once it has judged the call itself.
            checked_later = getattr(tool, "needs_approval", False) is True and _is_open(context, item)
            gate = replace(self._gate, persistent_shell=False) if checked_later else self._gate
            objection = await gate.screen(*self._readings(item))
            if objection and (objection.verdict == "deny" or not await _will_ask(context, item, tool)):
                if fields(raw)["type"] in _CANNOT_BE_REJECTED:
                    raise HabitusError("policy-denied", refusal(objection))
                context.reject_tool(item, rejection_message=refusal(objection))

    async def check(self, state: RunState[Any], item: ToolApprovalItem) -> Check:
        await self._recall(state, item)
        release = read_item(item).release
        is_wide = self._gate.owner._gateway.config.approvals.signatures == "wide"
        direct = release == "never" or (release == "wide" and not is_wide)
        return await self._gate.check(self._use(item), direct=direct)

    async def denial(self, item: ToolApprovalItem) -> Check | None:
        """The rule that denies a paused call, if there is one by now."""
        objection = await self._gate.screen(*self._readings(item))
        return objection if is_forbidden(objection) else None

    async def report(self, state: RunState[Any], item: ToolApprovalItem, answer: Answer) -> str | None:
        """Report an answer. Gives a refusal if it was a yes, and a rule denies the call all the same."""
        try:
            await self._recall(state, item)
        except Exception:
            if answer.allowed:  # a no must be reported even if the tool's server cannot be reached
                raise
        use = self._use(item)
        if answer.allowed:
            await self._gate.pin(use)  # a cancelled run leaves its calls unchecked
        return (await self._gate.report([(use, answer)])).get(use.id)

    async def _recall(self, state: RunState[Any], item: ToolApprovalItem) -> None:
        """Find the annotations of an MCP call that another process paused on."""
        if item.call_id not in self._hints and _server_of(item) and state._context:
            tools = await item.agent.get_all_tools(state._context)
            self._hints[item.call_id] = _hints_of(_tool_of(item.raw_item, tools))

    def _use(self, item: ToolApprovalItem) -> ToolUse:
        call = read_item(item)
        cwd = self._cwd(item) if callable(self._cwd) else self._cwd
        effect = self._effects.of(call.tool, self._hints.get(item.call_id), [_server_of(item)])
        return ToolUse(call.tool, call.args, item.call_id or "", cwd, effect)

    def _readings(self, item: ToolApprovalItem) -> list[ToolUse]:
        use = self._use(item)
        return [use, *(replace(use, tool=tool, args=args) for tool, args in read_item(item).also)]


class _Screening(AgentHooks[Any]):
    """An agent's own hooks, and then the screen."""

    def __init__(self, theirs: AgentHooks[Any] | None) -> None:
        self._theirs = theirs or AgentHooks()
        for name in dir(AgentHooks):
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self._theirs, name))

    def __getattr__(self, name: str) -> Any:
        """The application may still read its own hooks' attributes through `agent.hooks`."""
        return getattr(object.__getattribute__(self, "_theirs"), name)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        await self._theirs.on_llm_end(context, agent, response)
        if calls := _current.get():
            await calls.screen(context, agent, response)


def watch(agent: Agent[Any]) -> None:
    """Have the calls of this agent screened, and those of every agent that it may hand work to."""
    waiting, seen = [agent], set()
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
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else handoff


def _is_pending(call: dict[str, Any], agent: Agent[Any]) -> bool:
    """Whether an item of a response is a tool call that has yet to run. A handoff only looks like one."""
    handoffs = [
        h.tool_name if isinstance(h, Handoff) else Handoff.default_tool_name(h) for h in agent.handoffs
    ]
    is_handoff = (
        call.get("type") == "function_call" and not call.get("namespace") and call["name"] in handoffs
    )
    return call.get("type") in _PENDING and not is_handoff


def _tool_of(raw: object, tools: list[Tool]) -> Tool | None:
    """The tool that a call is for. Of two with one name, the SDK takes the last."""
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
    """The interruption that the SDK would make of a call."""
    call = fields(raw)
    return ToolApprovalItem(
        agent,
        raw,
        tool_name=tool.name if tool else call.get("name") or _PENDING[call["type"]],
        tool_origin=get_function_tool_origin(tool) if isinstance(tool, FunctionTool) else None,
    )


def _server_of(item: ToolApprovalItem) -> str | None:
    return item.tool_origin.mcp_server_name if item.tool_origin else None


def _hints_of(tool: Tool | None) -> Hints | None:
    annotations = tool.mcp_annotations if isinstance(tool, FunctionTool) else None
    return Hints.from_mcp(annotations.model_dump()) if annotations else None


def _is_open(context: Context, item: ToolApprovalItem) -> bool:
    """Whether a call is still undecided. The application's `always_approve` decides later calls too."""
    return context.get_approval_status(item.name or "", item.call_id or "", existing_pending=item) is None


async def _will_ask(context: Context, item: ToolApprovalItem, tool: Tool | None) -> bool:
    """Whether the SDK is sure to put a call to the application. Nothing can make it ask about any other."""
    call = fields(item.raw_item)
    if call["type"] in _CANNOT_BE_REJECTED or not _is_open(context, item):
        return False
    needs: Any = getattr(tool, "needs_approval", call["type"] == "mcp_approval_request")
    if callable(needs) and isinstance(tool, FunctionTool):
        needs = needs(context, parsed(call["arguments"]), item.call_id)
        return bool(await needs if inspect.isawaitable(needs) else needs)
    return needs is True
