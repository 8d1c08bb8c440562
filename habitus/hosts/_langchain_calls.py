"""LangChain's tool calls: judged when the model makes them, and screened again just before they run.

The asking is left to the application's `HumanInTheLoopMiddleware`. LangGraph evaluates its predicates again
on resume, so the verdicts are kept in the checkpoint, and the predicates read only those.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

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
from ._effects import Annotations, ToolEffects
from ._gate import Answer, Gate, ToolUse, explained, forbidding, refusal, to_the_end

Asker = HumanInTheLoopMiddleware[Any, Any, Any]
Predicate = Callable[[ToolCallRequest], bool]

# A tool that the application never asks about gets this config, so that Habitus can still force a question.
_ONLY_IF_FORCED = InterruptOnConfig(allowed_decisions=["approve", "reject"], when=lambda request: False)


class Verdicts(TypedDict, total=False):
    """What was decided about the calls of the model's latest message.

    Attributes:
        settled: For the id of each call that needs no person, its refusal, or None if it is allowed.
        reasons: For the id of each call that needs a person, why they are asked.
        effects: The effect of each tool that was called, by the tool's name.
    """

    settled: dict[str, str | None]
    reasons: dict[str, str]
    effects: dict[str, Effect | None]


class _Outcome(NamedTuple):
    """A call as a person was shown it, and what they made of it."""

    call: ToolCall
    allowed: bool
    edited: bool


class Calls:
    """One hook's work on tool calls. Its coroutines need nothing of LangGraph's context, so any loop will do.

    Attributes:
        asker: A copy of the application's middleware, which asks about exactly the calls that need a person.
    """

    def __init__(
        self, gate: Gate, *, cwd: Cwd, effects: ToolEffects, theirs: Asker | None, verdicts: Verdicts
    ) -> None:
        """`theirs` is the application's middleware, and `verdicts` are those in the checkpoint."""
        self._gate, self._cwd, self._effects = gate, cwd, effects
        self._theirs: Asker = theirs or HumanInTheLoopMiddleware({})
        self._can_ask = theirs is not None
        self._settled, self._reasons = verdicts.get("settled", {}), verdicts.get("reasons", {})
        self._known_effects = dict(verdicts.get("effects", {}))
        self._configurable = get_config().get("configurable", {})
        self._asked: list[ToolCall] = []  # The asker has put these calls to a person during this hook.
        self._configs = dict.fromkeys(self._known_effects, _ONLY_IF_FORCED) | self._theirs.interrupt_on
        self.asker = copy(self._theirs)
        self.asker.interrupt_on = {
            name: {**config, "when": self._predicate(config.get("when")), "description": self._describe}
            for name, config in self._configs.items()
        }

    def _predicate(self, theirs: Predicate | None) -> Predicate:
        """Wrap a tool's `when` predicate, so that it follows Habitus's verdicts and notes each ask.

        The application's own predicate decides only the calls that Habitus has neither settled nor wants
        asked.
        """

        def asks(request: ToolCallRequest) -> bool:
            id = request.tool_call["id"]
            if id in self._settled:
                return False
            if id not in self._reasons and theirs and not theirs(request):
                return False
            self._asked.append(request.tool_call)
            return True

        return asks

    def _describe(self, tool_call: ToolCall, state: Any, runtime: Runtime[Any]) -> str:
        """Return a prompt's description: the application's own, followed by why Habitus asks."""
        config = self._configs[tool_call["name"]]
        action, _ = self._theirs._create_action_and_config(tool_call, config, state, runtime)
        reason = self._reasons.get(tool_call["id"] or "")
        return explained(action["description"], reason) if reason else action["description"]

    def gated(
        self, request: ModelRequest[Any], added: Sequence[BaseMessage], calls: Sequence[ToolCall]
    ) -> list[ToolCall]:
        """Return the calls that the application itself would ask about.

        Its predicates see the state as it will be once the model's `added` messages are in it.
        """
        state: Any = {**request.state, "messages": [*request.state["messages"], *added]}
        tools = _tools_of(request)

        def asks(call: ToolCall, config: InterruptOnConfig) -> bool:
            if (when := config.get("when")) and self._theirs.interrupt_mode == "per_call":
                # In this mode LangChain gives the predicate the call's tool, so we do too.
                config = {**config, "when": lambda asked: when(replace(asked, tool=tools.get(call["name"])))}
            return self._theirs._should_interrupt(call, config, state, request.runtime)

        configs = self._theirs.interrupt_on
        return [call for call in calls if call["name"] in configs and asks(call, configs[call["name"]])]

    async def judge(
        self, request: ModelRequest[Any], calls: Sequence[ToolCall], gated: Sequence[ToolCall]
    ) -> Verdicts:
        """Check the `gated` calls, screen the others, and return the verdicts for the checkpoint.

        The others go first, since one of them may move a persistent shell.
        """
        tools = _tools_of(request)
        self._known_effects = {
            call["name"]: self._effect(call["name"], tools.get(call["name"])) for call in calls
        }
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
        """Return the refusal of a call that `judge` denied, or whose release no longer holds.

        A release is checked again, since it may have waited long beside a paused call, or been rewritten.
        """
        if (id := call["id"]) is None or id not in self._settled:
            return None
        return _refused(call, self._settled[id] or await self._gate.recheck_release(self._use(call)))

    async def refuse_approved(self, request: ToolCallRequest) -> ToolMessage | None:
        """Take the last look at a call that is about to run, with any edit, and return its refusal if any.

        If the asker has just had a yes to this call in per-call mode, that answer is reported first.
        """
        call = request.tool_call
        if call["id"] in self._settled:  # `refuse_settled` checked it a moment ago.
            return None
        use = self._use(call)
        if request.tool:
            use = replace(use, effect=self._effect(call["name"], request.tool))
        was_asked = call["id"] in self._reasons or bool(self._asked)
        if self._asked:
            shown = self._asked.pop()
            refusals = await to_the_end(self._report([_Outcome(shown, allowed=True, edited=call != shown)]))
            if use.id and call == shown and use == self._use(shown):
                return _refused(call, refusals.get(use.id))  # The report has put this very call to the rules.
        objection = await self._gate.screen(use)
        if was_asked:
            return _refused(call, forbidding(objection))
        return _refused(call, refusal(objection)) if objection else None

    async def report_batch(self, update: dict[str, Any] | None) -> dict[str, Any] | None:
        """Report the answers to a batched interrupt, and return the state update that the asker made of them.

        The asker gives a `ToolMessage` in place of each call that is not to run.
        """
        if update and self._asked:
            unrun = {each.tool_call_id for each in update["messages"] if isinstance(each, ToolMessage)}
            edits = update[_EDITED_TOOL_CALLS_KEY]
            outcomes = [
                _Outcome(call, allowed=call["id"] not in unrun, edited=call["id"] in edits)
                for call in self._asked
            ]
            await to_the_end(self._report(outcomes))
        return update

    async def report_rejection(self) -> None:
        """Report a no to the call that the asker put to a person in per-call mode, if it never ran."""
        if self._asked:
            await to_the_end(self._report([_Outcome(self._asked.pop(), allowed=False, edited=False)]))

    async def _report(self, outcomes: Sequence[_Outcome]) -> dict[str, str]:
        """Report answers as the resume's config labels them, and return the refusals of any rules, by id."""
        by, always = self._configurable.get("answered_by"), self._configurable.get("always")
        answers = [
            (
                self._use(call),
                Answer(allowed=allowed, by=by, always=_is_for_always(always, id), edited=edited),
            )
            for call, allowed, edited in outcomes
            if (id := call["id"])
        ]
        # Other middleware may have rewritten a call since its check.
        return await self._gate.report(answers, register=True)

    def _use(self, call: ToolCall) -> ToolUse:
        """Describe a call for the gate, with the effect that `judge` found for its tool."""
        effect = self._known_effects.get(call["name"]) or self._effects.of(call["name"])
        return ToolUse(call["name"], call["args"], id=call["id"] or "", cwd=self._cwd, effect=effect)

    def _effect(self, name: str, tool: BaseTool | None) -> Effect | None:
        """Return a tool's effect. Its annotations are trusted by its tags, which the application sets.

        The server's name in the tool's metadata is only the server's own claim.
        """
        if tool is None:
            return self._effects.of(name)
        match tool.metadata or {}:
            case {"mcp": {"tool": {"annotations": Mapping() as given}}}:
                annotations = Annotations.from_mcp(given)
            case metadata:  # The langchain-mcp-adapters package puts them at the top.
                annotations = Annotations.from_mcp(metadata)
        return self._effects.of(name, annotations, sources=tool.tags or ())


def _is_for_always(always: object, id: str) -> bool:
    """Whether the answer to this call is meant to stand.

    The config's `always` is True for every answer of a resume, or lists the ids of the calls that it is meant
    for.
    """
    return always is True or (isinstance(always, Collection) and not isinstance(always, str) and id in always)


def _tools_of(request: ModelRequest[Any]) -> dict[str, BaseTool]:
    """Return the request's tools by name, without those that the provider runs."""
    return {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}


def _refused(call: ToolCall, why: str | None) -> ToolMessage | None:
    """Return the error result that tells the model why a call was refused, or None if it was not."""
    if why is None:
        return None
    return ToolMessage(why, name=call["name"], tool_call_id=call["id"] or "", status="error")
