"""LangChain's tool calls: judged when the model makes them, and screened again just before they run.

The asking is left to the application's `HumanInTheLoopMiddleware`. LangGraph evaluates its predicates again
on resume, so the verdicts are kept in the checkpoint, and the predicates read only those.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypedDict

from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    InterruptOnConfig,
    ModelRequest,
    ToolCallRequest,
)
from langchain.agents.middleware.human_in_the_loop import _EDITED_TOOL_CALLS_KEY
from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.runtime import Runtime

from habitus_codecs.call import Effect

from .._approvals.calls import Cwd
from ._effects import Effects, Hints
from ._gate import Answer, Gate, ToolUse, explained, is_forbidden, refusal, to_the_end

Asker = HumanInTheLoopMiddleware[Any, Any, Any]
Predicate = Callable[[ToolCallRequest], bool]

_STALE = "This call was not run, because its learned approval no longer holds. Call it again to ask the user."
# For a tool that the application never asks about, when the owner wants to be asked about one of its calls.
_ONLY_IF_FORCED = InterruptOnConfig(allowed_decisions=["approve", "reject"], when=lambda request: False)


class Verdicts(TypedDict, total=False):
    """What was decided about the calls of the model's latest message."""

    settled: dict[str, str | None]  # by id, the calls that need no person: a refusal, or None for an allow
    reasons: dict[str, str]  # by id, why a person is asked
    effects: dict[str, Effect | None]  # by the name of each tool that was called


class Calls:
    """One hook's work on tool calls. Its coroutines need nothing of LangGraph's context, so any loop will do.

    Attributes:
        asker: A copy of the application's middleware, which asks about exactly the calls that need a person.
    """

    def __init__(
        self, gate: Gate, cwd: Cwd, effects: Effects, theirs: Asker | None, verdicts: Verdicts
    ) -> None:
        self._gate, self._cwd, self._effects = gate, cwd, effects
        self._theirs: Asker = theirs or HumanInTheLoopMiddleware({})
        self._can_ask = theirs is not None
        self._settled, self._reasons = verdicts.get("settled", {}), verdicts.get("reasons", {})
        self._known_effects = dict(verdicts.get("effects", {}))
        self._configurable = get_config().get("configurable", {})
        self._asked: list[ToolCall] = []
        self._configs = dict.fromkeys(self._known_effects, _ONLY_IF_FORCED) | self._theirs.interrupt_on
        self.asker = copy(self._theirs)
        self.asker.interrupt_on = {
            name: {**config, "when": self._predicate(config.get("when")), "description": self._describe}
            for name, config in self._configs.items()
        }

    def _predicate(self, theirs: Predicate | None) -> Predicate:
        def asks(request: ToolCallRequest) -> bool:
            id = request.tool_call["id"]
            if id in self._settled or (id not in self._reasons and theirs and not theirs(request)):
                return False
            self._asked.append(request.tool_call)
            return True

        return asks

    def _describe(self, tool_call: ToolCall, state: Any, runtime: Runtime[Any]) -> str:
        config = self._configs[tool_call["name"]]
        theirs = self._theirs._create_action_and_config(tool_call, config, state, runtime)[0]["description"]
        reason = self._reasons.get(tool_call["id"] or "")
        return explained(theirs, reason) if reason else theirs

    def gated(
        self, request: ModelRequest[Any], added: Sequence[BaseMessage], calls: Sequence[ToolCall]
    ) -> list[ToolCall]:
        """The calls that the application would ask about. Its `when` sees the state with `added` in it."""
        state: Any = {**request.state, "messages": [*request.state["messages"], *added]}
        tools = _tools_of(request)

        def asks(call: ToolCall, config: InterruptOnConfig) -> bool:
            if (when := config.get("when")) and self._theirs.interrupt_mode == "per_call":  # it gets the tool
                config = {**config, "when": lambda asked: when(replace(asked, tool=tools.get(call["name"])))}
            return self._theirs._should_interrupt(call, config, state, request.runtime)

        configs = self._theirs.interrupt_on
        return [call for call in calls if call["name"] in configs and asks(call, configs[call["name"]])]

    async def judge(
        self, request: ModelRequest[Any], calls: Sequence[ToolCall], gated: Sequence[ToolCall]
    ) -> Verdicts:
        """Check the gated calls, and screen the others. Those go first, since they may move the shell."""
        tools = _tools_of(request)
        self._known_effects = {c["name"]: self._effect(c["name"], tools.get(c["name"])) for c in calls}
        verdicts = Verdicts(settled={}, reasons={}, effects=self._known_effects)
        for call in sorted(calls, key=lambda call: call in gated):
            if not (id := call["id"]):
                continue
            use = self._use(call)
            check = await (self._gate.check(use) if call in gated else self._gate.screen(use))
            if check and check.verdict == "ask" and self._can_ask:
                verdicts["reasons"][id] = check.reason
            elif check:
                verdicts["settled"][id] = None if check.verdict == "allow" else refusal(check)
        return verdicts

    async def refuse_settled(self, call: ToolCall) -> ToolMessage | None:
        """An allow is checked again: it may have waited long beside a paused call, or been rewritten."""
        if (id := call["id"]) is None or id not in self._settled:
            return None
        if (why := self._settled[id]) is not None:
            return _refused(call, why)
        check = await self._gate.check(self._use(call))
        if check.verdict == "allow":
            return None
        return _refused(call, refusal(check) if check.verdict == "deny" else _STALE)

    async def refuse_approved(self, request: ToolCallRequest) -> ToolMessage | None:
        """The last look at a call that is about to run, with any edit applied."""
        call = request.tool_call
        if call["id"] in self._settled:  # it was released a moment ago
            return None
        was_asked = call["id"] in self._reasons or bool(self._asked)
        await self.report_one(call)
        use = self._use(call)
        if request.tool:
            use = replace(use, effect=self._effect(call["name"], request.tool))
        objection = await self._gate.screen(use)
        if objection and (is_forbidden(objection) or not was_asked):
            return _refused(call, refusal(objection))
        return None

    async def report_batch(self, update: dict[str, Any] | None) -> dict[str, Any] | None:
        """Report the answers to a batched interrupt, given the state update that the asker made of them."""
        if update and self._asked:
            unrun = {m.tool_call_id for m in update["messages"] if isinstance(m, ToolMessage)}
            edits = update[_EDITED_TOOL_CALLS_KEY]
            answers = [(call, call["id"] not in unrun, call["id"] in edits) for call in self._asked]
            await to_the_end(self._report(answers))
        return update

    async def report_one(self, approved: ToolCall | None) -> None:
        """Report the answer to a per-call interrupt. `approved` is what will run, or None if nothing will."""
        if self._asked:
            call = self._asked.pop()
            await to_the_end(self._report([(call, approved is not None, approved not in (None, call))]))

    async def _report(self, outcomes: Sequence[tuple[ToolCall, bool, bool]]) -> None:
        by, always = self._configurable.get("answered_by"), self._configurable.get("always")
        answers = []
        for call, allowed, edited in outcomes:
            if call["id"]:
                use = self._use(call)
                if allowed:
                    await self._gate.pin(use)  # other middleware may have rewritten it since its check
                answers.append((use, Answer(allowed, by, _is_for_always(always, use.id), edited)))
        await self._gate.report(answers)

    def _use(self, call: ToolCall) -> ToolUse:
        effect = self._known_effects.get(call["name"]) or self._effects.of(call["name"])
        return ToolUse(call["name"], call["args"], call["id"] or "", self._cwd, effect)

    def _effect(self, name: str, tool: BaseTool | None) -> Effect | None:
        """Trust goes by a tool's tags. The server's name in its metadata is only the server's own claim."""
        if tool is None:
            return self._effects.of(name)
        match tool.metadata or {}:
            case {"mcp": {"tool": {"annotations": Mapping() as annotations}}}:
                hints = Hints.from_mcp(annotations)
            case metadata:  # where the langchain-mcp-adapters package puts them
                hints = Hints.from_mcp(metadata)
        return self._effects.of(name, hints, tool.tags or ())


def _is_for_always(always: object, id: str) -> bool:
    """`always` is True for every answer of a resume, or holds the ids of the calls that it is meant for."""
    return always is True or (isinstance(always, Collection) and not isinstance(always, str) and id in always)


def _tools_of(request: ModelRequest[Any]) -> dict[str, BaseTool]:
    return {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}


def _refused(call: ToolCall, why: str) -> ToolMessage:
    return ToolMessage(why, name=call["name"], tool_call_id=call["id"] or "", status="error")
