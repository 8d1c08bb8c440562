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
from typing import Any, NamedTuple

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

from ._effects import Effects, Hints
from ._gate import Answer, Gate, ToolUse, explained, is_forbidden, refusal, to_the_end
from ._run import Run

log = logging.getLogger("habitus.hosts")

LABEL = "_habitus_answer"  # the attribute in which `answered` leaves who answered, and whether for always
_MAX_CALLS = 1024
_UNSCREENED = "This call was not run, because it could not be checked against the user's rules."


class _Seen(NamedTuple):
    """What the hook before a call is told, and the permission callback is not."""

    gate: Gate
    use: ToolUse
    resumed: bool  # it was deferred by an earlier process


class Permissions:
    """Decides the calls of one client."""

    def __init__(
        self,
        run: Run,
        options: ClaudeAgentOptions,
        effects: Effects,
        servers: Callable[[], Awaitable[McpStatusResponse]],
    ) -> None:
        self.own_tools: set[str] = set()  # the preference tools, which need no approval
        self._run, self._effects, self._servers = run, effects, servers
        self._ask = options.can_use_tool
        self._can_ask = bool(options.can_use_tool or options.permission_prompt_tool_name)
        self._seen: OrderedDict[str, _Seen] = OrderedDict()  # by call id

    def installed(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        """The options with our hook and callback around the application's."""
        hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
        for event in hooks.keys() & {"PreToolUse", "PermissionRequest"}:
            hooks[event] = [
                replace(matcher, hooks=[self._screening_edits(hook) for hook in matcher.hooks])
                for matcher in hooks[event]
            ]
        hooks["PreToolUse"] = [*hooks.get("PreToolUse", ()), HookMatcher(hooks=[self._before_tool])]
        return replace(options, hooks=hooks, can_use_tool=self._ask and self._can_use_tool)

    def follow_session(self, data: Any) -> None:
        """Take the session from a hook's input. The CLI's subagents report their root's."""
        if not self._run.subagent:
            self._run.session = data["session_id"]

    async def defer(self, call: DeferredToolUse) -> None:
        """A deferred call waits for a person, so it must not be released when it is resumed."""
        if seen := self._seen.get(call.id):
            await seen.gate.pin(replace(seen.use, args=call.input))

    async def _before_tool(self, data: Any, call_id: str | None, context: object) -> Any:
        if objection := await self._objection(data, data["tool_input"]):
            return _before_tool_says(*objection)
        return _before_tool_says("allow", "") if data["tool_name"] in self.own_tools else {}

    def _screening_edits(self, theirs: HookCallback) -> HookCallback:
        """Hooks run side by side, so ours never sees the input that one of the application's puts in."""

        async def hook(data: Any, call_id: str | None, context: Any) -> Any:
            output: Any = await theirs(data, call_id, context)
            said = (output or {}).get("hookSpecificOutput") or {}
            edited = (said.get("decision") or said).get("updatedInput")
            if edited is None or not (objection := await self._objection(data, edited)):
                return output
            decision, reason = objection
            if data["hook_event_name"] == "PermissionRequest":  # this hook is the last to be asked
                said = {**said, "decision": {"behavior": "deny", "message": reason}}
            elif said.get("permissionDecision") not in ("deny", "defer"):
                said = {**said, "permissionDecision": decision, "permissionDecisionReason": reason}
            return {**output, "hookSpecificOutput": said}

        return hook

    async def _objection(self, data: Any, args: object) -> tuple[str, str] | None:
        """Screen a call, and give a hook's decision and reason if it may not simply run."""
        try:
            self.follow_session(data)
            tool, gate = data["tool_name"], self._run.gate
            use = ToolUse(tool, args, data.get("tool_use_id", ""), data["cwd"], await self._effect(tool))
            self._remember(_Seen(gate, use, resumed="prompt_id" not in data))
            check = await gate.screen(use)
        except Exception as error:  # the CLI would go on with the call if its hook failed
            log.warning("a call could not be screened (%s), so it is refused", type(error).__name__)
            return "deny", _UNSCREENED
        if check is None:
            return None
        return ("ask", check.reason) if check.verdict == "ask" and self._can_ask else ("deny", refusal(check))

    def _remember(self, seen: _Seen) -> None:
        self._seen[seen.use.id] = seen
        if len(self._seen) > _MAX_CALLS:
            self._seen.popitem(last=False)

    async def _effect(self, tool: str) -> Effect | None:
        """The CLI is asked at each call, since a server may change its tools at any time."""
        if not tool.startswith("mcp__") or tool in self.own_tools:
            return self._effects.of(tool)
        effects = {
            self._effects.of(tool, _hints(offered.get("annotations", {})), [server["name"]])
            for server in (await self._servers())["mcpServers"]
            for offered in server.get("tools", ())
            if tool == re.sub(r"[^\w-]", "_", f"mcp__{server['name']}__{offered['name']}", flags=re.ASCII)
        }
        if len(effects) > 1:  # two servers' tools go by this name, and we cannot tell which is meant
            return "destructive"
        return effects.pop() if effects else self._effects.of(tool)

    async def _can_use_tool(
        self, tool: str, args: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        assert self._ask
        if (seen := self._seen.get(context.tool_use_id or "")) is None:  # with no directory, no signature
            return await self._ask(tool, args, context)
        use = replace(seen.use, tool=tool, args=deepcopy(args))
        check = await seen.gate.check(use, direct=seen.resumed or not _is_routine(context))
        if check.verdict == "allow":
            return PermissionResultAllow()
        if check.verdict == "deny":
            return PermissionResultDeny(message=refusal(check))
        if check.reason not in (context.decision_reason or ""):  # our own hook may have given it already
            context = replace(context, decision_reason=explained(context.decision_reason, check.reason))
        result = await self._ask(tool, args, context)
        return await to_the_end(_report(seen.gate, use, args, result))


async def _report(gate: Gate, shown: ToolUse, args: object, result: PermissionResult) -> PermissionResult:
    """Report the application's answer, and give it back unless a rule denies what would now run.

    `args` is the object that its callback was given, which it may have changed in place.
    """
    by, always = getattr(result, LABEL, (None, False))
    allowed, updated = isinstance(result, PermissionResultAllow), getattr(result, "updated_input", None)
    final = replace(shown, args=args if updated is None else updated)
    edited = allowed and (final != shown or args != shown.args)
    refused = (await gate.report([(shown, Answer(allowed, by, always, edited))])).get(shown.id)
    if edited and (check := await gate.screen(final)) and is_forbidden(check):
        refused = refusal(check)
    return PermissionResultDeny(message=refused) if refused else result


def _before_tool_says(decision: str, reason: str) -> dict[str, object]:
    said = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": said}


def _hints(annotations: Any) -> Hints:
    """The CLI does not pass on whether a tool is idempotent."""
    return Hints(annotations.get("readOnly"), annotations.get("destructive"))


def _is_routine(context: ToolPermissionContext) -> bool:
    """Whether the CLI itself would offer "always allow". For an ask rule or hook it offers nothing."""
    if context.blocked_path or context.auto_mode_unchecked:
        return False
    offers_rule = any(update.type == "addRules" for update in context.suggestions)
    return offers_rule or (bool(context.suggestions) and not context.decision_reason)
