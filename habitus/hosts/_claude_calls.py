"""The Claude Agent SDK's tool calls: a hook that screens every one, and the permission callback.

The CLI skips the callback for whatever its own rules or mode allow, but it runs `PreToolUse` hooks first,
and a hook's deny or ask outranks them.
"""

import logging
import re
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from claude_agent_sdk import (
    ClaudeAgentOptions,
    DeferredToolUse,
    HookCallback,
    HookMatcher,
    McpStatusResponse,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from habitus_codecs.call import Effect

from ._effects import Annotations, ToolEffects
from ._gate import Answer, Gate, ToolUse, explained, forbidding, refusal, to_the_end
from ._run import Run

log = logging.getLogger("habitus.hosts")

LABEL = "_habitus_answer"  # `answered` leaves its `by` and `always` in this attribute of a result.
_MAX_CALLS = 1024
_UNSCREENED = "This call was not run, because it could not be checked against the user's rules."


class _ScreenedCall(NamedTuple):
    """A call as our hook saw it. The permission callback needs this, since it is told no directory.

    Attributes:
        resumed: Whether an earlier process deferred the call, which must then reach a person.
    """

    gate: Gate
    use: ToolUse
    resumed: bool


class _HookDecision(NamedTuple):
    """What a `PreToolUse` hook says of a call."""

    decision: Literal["allow", "ask", "deny"]
    reason: str

    def as_fields(self) -> dict[str, object]:
        """Return the decision as fields of a hook's `hookSpecificOutput`."""
        return {"permissionDecision": self.decision, "permissionDecisionReason": self.reason}


class Permissions:
    """Decides the calls of one client.

    Attributes:
        own_tools: The names of Habitus's preference tools, which need no approval.
    """

    def __init__(
        self,
        run: Run,
        options: ClaudeAgentOptions,
        effects: ToolEffects,
        servers: Callable[[], Awaitable[McpStatusResponse]],
    ) -> None:
        self.own_tools: set[str] = set()
        self._run, self._effects, self._servers = run, effects, servers
        self._ask = options.can_use_tool
        self._can_ask = bool(options.can_use_tool or options.permission_prompt_tool_name)
        self._screened: OrderedDict[str, _ScreenedCall] = OrderedDict()  # The keys are call ids.

    def installed(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        """Return the options with our hook added, and the application's hooks and callback wrapped."""
        hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
        for event in hooks.keys() & {"PreToolUse", "PermissionRequest"}:
            hooks[event] = [
                replace(matcher, hooks=[self._screening_edits(hook) for hook in matcher.hooks])
                for matcher in hooks[event]
            ]
        hooks["PreToolUse"] = [*hooks.get("PreToolUse", ()), HookMatcher(hooks=[self._before_tool])]
        return replace(options, hooks=hooks, can_use_tool=self._ask and self._can_use_tool)

    def follow_session(self, data: Any) -> None:
        """Take the session's id from a hook's input, unless this client is another agent's subagent.

        The CLI's own subagents report their root's session, so they need no care.
        """
        if not self._run.subagent:
            self._run.session = data["session_id"]

    async def defer(self, call: DeferredToolUse) -> None:
        """Record a deferred call as asked about, so that it is not released when it is resumed."""
        if screened := self._screened.get(call.id):
            await screened.gate.register(replace(screened.use, args=call.input))

    async def _before_tool(self, data: Any, call_id: str | None, context: object) -> Any:
        """Screen a call, as a `PreToolUse` hook. Without an objection it allows only the preference tools."""
        decision = await self._objection(data, data["tool_input"])
        if decision is None and data["tool_name"] in self.own_tools:
            decision = _HookDecision("allow", "")
        if decision is None:
            return {}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision.as_fields()}}

    def _screening_edits(self, theirs: HookCallback) -> HookCallback:
        """Wrap one of the application's hooks, so that any input that it puts into a call is screened.

        Hooks run side by side, so our own hook sees only the input that the model gave.
        """

        async def hook(data: Any, call_id: str | None, context: Any) -> Any:
            output: Any = await theirs(data, call_id, context)
            said = (output or {}).get("hookSpecificOutput") or {}
            edited = (said.get("decision") or said).get("updatedInput")
            if edited is None or not (objection := await self._objection(data, edited)):
                return output
            if data["hook_event_name"] == "PermissionRequest":
                # Nobody is asked after this hook, so even an ask has to become a deny.
                said = {**said, "decision": {"behavior": "deny", "message": objection.reason}}
            elif said.get("permissionDecision") not in ("deny", "defer"):
                said = {**said, **objection.as_fields()}
            return {**output, "hookSpecificOutput": said}

        return hook

    async def _objection(self, data: Any, args: object) -> _HookDecision | None:
        """Screen the call of a hook's input with `args`. Return an ask or a deny if it may not simply run."""
        try:
            self.follow_session(data)
            tool, gate = data["tool_name"], self._run.gate
            effect = await self._effect(tool)
            use = ToolUse(tool, args, id=data.get("tool_use_id", ""), cwd=data["cwd"], effect=effect)
            self._remember(_ScreenedCall(gate, use, resumed="prompt_id" not in data))
            check = await gate.screen(use)
        except Exception as error:
            # The CLI would go on with the call if its hook failed.
            log.warning("a call could not be screened (%s), so it is refused", type(error).__name__)
            return _HookDecision("deny", _UNSCREENED)
        if check is None:
            return None
        if check.verdict == "ask" and self._can_ask:
            return _HookDecision("ask", check.reason)
        return _HookDecision("deny", refusal(check))

    def _remember(self, call: _ScreenedCall) -> None:
        """Keep a call for the permission callback, and drop the oldest one past the limit."""
        self._screened[call.use.id] = call
        if len(self._screened) > _MAX_CALLS:
            self._screened.popitem(last=False)

    async def _effect(self, tool: str) -> Effect | None:
        """Return a tool's effect. For an MCP tool the CLI is asked each time, since servers change."""
        if not tool.startswith("mcp__") or tool in self.own_tools:
            return self._effects.of(tool)
        effects = {
            self._effects.of(tool, _annotations(offered), sources=[server["name"]])
            for server in (await self._servers())["mcpServers"]
            for offered in server.get("tools", ())
            if tool == _name_in_cli(server["name"], offered["name"])
        }
        if len(effects) > 1:
            # Two servers' tools go by this name, and we cannot tell which is meant.
            return "destructive"
        return effects.pop() if effects else self._effects.of(tool)

    async def _can_use_tool(
        self, tool: str, args: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        """Release or deny a call if Habitus can. Else ask the application's callback, and report back."""
        assert self._ask
        screened = self._screened.get(context.tool_use_id or "")
        if screened is None:
            # Without its directory the call has no signature, so it is left to the application.
            return await self._ask(tool, args, context)
        use = replace(screened.use, tool=tool, args=deepcopy(args))
        check = await screened.gate.check(use, direct=screened.resumed or not _is_routine(context))
        if check.verdict == "allow":
            return PermissionResultAllow()
        if check.verdict == "deny":
            return PermissionResultDeny(message=refusal(check))
        if check.reason not in (context.decision_reason or ""):  # Our own hook may have given it already.
            context = replace(context, decision_reason=explained(context.decision_reason, check.reason))
        result = await self._ask(tool, args, context)
        return await to_the_end(_report(screened.gate, use, args, result))


async def _report(gate: Gate, shown: ToolUse, args: object, result: PermissionResult) -> PermissionResult:
    """Report the application's answer, and give it back unless a rule denies what would now run.

    `args` is the object that the application's callback was given, which it may have changed in place.
    """
    by, always = getattr(result, LABEL, (None, False))
    allowed = isinstance(result, PermissionResultAllow)
    updated = getattr(result, "updated_input", None)
    final = replace(shown, args=args if updated is None else updated)
    edited = allowed and (final != shown or args != shown.args)
    refusals = await gate.report([(shown, Answer(allowed=allowed, by=by, always=always, edited=edited))])
    refused = forbidding(await gate.screen(final)) if edited else refusals.get(shown.id)
    return PermissionResultDeny(message=refused) if refused else result


def _name_in_cli(server: str, tool: str) -> str:
    """Return the name that the CLI gives to an MCP server's tool."""
    return re.sub(r"[^\w-]", "_", f"mcp__{server}__{tool}", flags=re.ASCII)


def _annotations(tool: Any) -> Annotations:
    """Return the annotations of a tool in the CLI's status. It does not say whether one is idempotent."""
    given = tool.get("annotations", {})
    return Annotations(read_only=given.get("readOnly"), destructive=given.get("destructive"))


def _is_routine(context: ToolPermissionContext) -> bool:
    """Whether the CLI itself would offer "always allow" for this prompt, so that Habitus may release it.

    The CLI offers nothing where an ask rule or a hook caused the prompt.
    """
    if context.blocked_path or context.auto_mode_unchecked:
        return False
    offers_rule = any(update.type == "addRules" for update in context.suggestions)
    return offers_rule or (bool(context.suggestions) and not context.decision_reason)
