"""Reads one session log of Claude Code.

Its newer versions log who decided each call. For older ones the mode and the clock must do: a call was a
prompt only if it waited long enough, before it began to run, for a person to answer.
"""

import json
import re
from bisect import bisect_right, insort
from typing import Any, Literal

from msgspec import Struct

from .records import (
    BY_ITSELF,
    BY_MODE,
    FASTEST_ANSWER,
    NEVER_RAN,
    TOO_FAST,
    LogFile,
    PastCall,
    Session,
    Unasked,
)

_EDITS = re.compile(r"(Multi|Notebook)?Edit|Write")
_MAY_ASK = re.compile(rf"Bash|{_EDITS.pattern}|Web(Fetch|Search)|mcp__.*")
_MODES_THAT_ASK_NOBODY = ("bypassPermissions", "auto", "dontAsk")
_REJECTED = "The user doesn't want to"
_INTERRUPTED = "[Request interrupted"
# Errors of a call that was stopped before any dialog.
_STOPPED_EARLIER = ("<tool_use_error>", "Permission to use", "Permission for this action", "PreToolUse:")
# The leading words of a command, of which "don't ask again" makes a rule.
_PREFIX = re.compile(r"\s*(?!cd )[^\s|>]+(?: run)?(?: [a-z][\w:-]*)?")
_SILENT_RUN = 3000  # a command may run for this many milliseconds before its progress is logged
_LONG_SILENCE = 60_000  # with no progress for this long, it was more likely waiting than running
# Fields that mark a user's record as written by something else.
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSidechain", "planContent", "sourceToolUseID")


class _Timing(Struct):
    """When a call could first have been asked about, and when its run is known to have begun."""

    due: int | None
    began: int | None = None
    is_measured: bool = False  # otherwise `began` is when it ended, which is only a bound

    @property
    def is_too_fast(self) -> bool:
        """Whether the call began to run sooner than a person could have answered."""
        return self.due is not None and self.began is not None and self.began - self.due < FASTEST_ANSWER


class ClaudeLog(LogFile):
    """Reads the records of one file of Claude Code's, in order."""

    def __init__(self, name: str, sessions: dict[str, Session]) -> None:
        super().__init__(name, sessions)
        self._timings: dict[str, _Timing] = {}  # of the calls that have no result yet
        self._ran_at_once: dict[str, set[str]] = {}  # by call, its commands if it ran with no wait
        self._logs_progress = False
        self._first_mode: str | None = None  # if it was logged before the session was known
        self.began_at_once: set[str] = set()  # commands that ran with no wait in a mode that asks

    def take(self, record: dict[str, Any]) -> bool:
        self._note_time(record)
        if record["type"] == "progress":
            self._logs_progress = True
            return self._take_progress(record, record["data"])
        cwd_before, is_message = self._cwd, record["type"] in ("user", "assistant")
        if is_message:
            self._note_place(record.get("sessionId"), record.get("cwd", cwd_before))
            self._branch = str(record.get("gitBranch") or "")
        if mode := record.get("permissionMode"):
            self._note_mode(str(mode))
        return is_message and self._take_message(record, cwd_before)

    def _note_mode(self, mode: str) -> None:
        if self._session in self._sessions:
            insort(self._sessions[self._session].modes, (self._at or 0, mode), key=lambda change: change[0])
        else:
            self._first_mode = mode

    def pop_settled(self, *, at_end: bool) -> list[PastCall]:
        calls = super().pop_settled(at_end=at_end)
        for call in calls:
            if self._awaits_result(call):
                call.unasked = call.unasked or NEVER_RAN
            self._apply_mode(call)
        return calls

    def _awaits_result(self, call: PastCall) -> bool:
        return call.id in self._timings

    def _apply_mode(self, call: PastCall) -> None:
        """Mark a call as unasked if the permission mode of its time would not have asked about it."""
        mode, ran_at_once = self._mode_at(call), self._ran_at_once.pop(call.id, set())
        if mode in _MODES_THAT_ASK_NOBODY:
            call.unasked = BY_MODE
            if not call.is_certain:
                call.answer = None
            return
        self.began_at_once |= ran_at_once
        if mode == "acceptEdits" and _EDITS.fullmatch(call.tool) and not call.is_certain:
            call.unasked = BY_MODE

    def _mode_at(self, call: PastCall) -> str | None:
        """Return the permission mode in which a call was made. A subagent's call takes its session's."""
        modes = self._sessions[call.session].modes
        place = bisect_right(modes, call.at or 0, key=lambda change: change[0])
        if place:
            return modes[place - 1][1]
        return self._first_mode or (modes[0][1] if modes else None)

    def _take_message(self, record: dict[str, Any], cwd_before: str) -> bool:
        """Read the calls, results and typed text of a message. Return whether it told of a call."""
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        used = False
        for block in blocks:
            if block["type"] == "tool_use" and record["type"] == "assistant":
                used |= self._take_call(block)
            elif block["type"] == "tool_result" and block["tool_use_id"] in self._timings:
                call = self.calls[block["tool_use_id"]]
                call.cwd = cwd_before or call.cwd  # a parallel call before it may have moved the shell
                self._take_result(call, record, block)
                used = True
        if _is_typed(record, blocks):
            texts = [block["text"] for block in blocks if block["type"] == "text"]
            own_words = [text for text in texts if not text.startswith(("<", _INTERRUPTED))]
            self._add_message(record.get("uuid"), "\n".join(own_words))
        return used

    def _take_call(self, block: dict[str, Any]) -> bool:
        """Add a `tool_use` block's call, and start timing it. Return whether the block was sound."""
        is_new = block["id"] not in self.calls
        call = self._add_call(block["id"], block["name"], block["input"])
        if call and is_new:
            call.unasked = None if _MAY_ASK.fullmatch(call.tool) else BY_ITSELF
            self._timings[call.id] = _Timing(self._at)
        return call is not None

    def _take_progress(self, record: dict[str, Any], data: dict[str, Any]) -> bool:
        """Note when a call began to run, or read a subagent's message. Return whether it did either."""
        if data["type"] == "agent_progress":  # a subagent's record, inside its parent's log
            self._note_time(inner := data["message"])
            return self._take_message(
                {**inner, "isSidechain": True, "entrypoint": record.get("entrypoint")}, ""
            )
        timing = self._timings.get(record.get("parentToolUseID", ""))
        if timing is None or self._at is None or timing.began is not None:
            return False
        if data["type"] == "bash_progress":  # its seconds are rounded down
            timing.began, timing.is_measured = self._at - 1000 * (data["elapsedTimeSeconds"] + 1), True
        elif data.get("hookEvent") == "PostToolUse":  # a slow hook would pass for a wait
            timing.began = self._at
        return timing.began is not None

    def _take_result(self, call: PastCall, record: dict[str, Any], result: dict[str, Any]) -> None:
        """Decide from a call's result whether a person was asked about it, and what they answered."""
        timing = self._timings.pop(call.id)
        self._note_end(timing, record.get("toolUseResult"))
        error = json.dumps(result.get("content"))[:200] if result.get("is_error") else ""
        if _EDITS.fullmatch(call.tool) and not error:
            call.edits = str(call.args.get("file_path") or call.args.get("notebook_path"))
        if str(record.get("entrypoint")).startswith("sdk"):  # a script answered, or nobody
            call.unasked = BY_MODE
        elif record.get("permissionDecision") or record.get("toolDenialByPerson"):
            _take_decision(call, record)
        elif record.get("toolDenialKind") or any(words in error for words in _STOPPED_EARLIER):
            call.unasked = NEVER_RAN  # which includes Esc while it ran: no dialog was open
        elif call.unasked is None:
            call.unasked = self._unasked_by_timing(call, timing, is_rejected=_REJECTED in error)
            if call.unasked is None:
                call.answer = _presumed_answer(error, has_run=timing.is_measured)

    def _note_end(self, timing: _Timing, details: object) -> None:
        """Work out when a call that has just ended began to run. The calls behind it are due from now."""
        if self._at is None:
            return
        timing.began = timing.began or self._at
        if isinstance(details, dict) and not timing.is_measured:
            ran_ms = details.get("durationMs") or 1000 * details.get("durationSeconds", 0)
            timing.began -= round(ran_ms)
            timing.is_measured = bool(ran_ms)
        for waiting in self._timings.values():  # calls that ask run one after another
            if waiting.began is None:
                waiting.due = self._at

    def _unasked_by_timing(self, call: PastCall, timing: _Timing, *, is_rejected: bool) -> Unasked | None:
        """Return `TOO_FAST` if the call left no time for a prompt, and otherwise None.

        If the log cannot tell the call's wait from its run, the call keeps its `commands`. `History.calls`
        then looks for signs that a rule allowed them.
        """
        line = str(call.args.get("command", ""))
        commands = {found[0].strip() for part in re.split("&&|;", line) if (found := _PREFIX.match(part))}
        if line and self._logs_progress and not (timing.is_measured or is_rejected) and timing.began:
            timing.began -= _SILENT_RUN
        if timing.is_too_fast:
            if timing.is_measured:
                self._ran_at_once[call.id] = commands
            return TOO_FAST
        was_long_silent = self._logs_progress and (timing.began or 0) - (timing.due or 0) > _LONG_SILENCE
        if not (timing.is_measured or is_rejected or was_long_silent):
            call.commands = frozenset(commands)
        return None


def _presumed_answer(error: str, *, has_run: bool) -> Literal["yes", "no", "unclear"]:
    """Infer a person's answer from a call's error. A rejection after the call began to run was only Esc."""
    if _REJECTED in error and not has_run:
        return "no"
    return "unclear" if _INTERRUPTED in error else "yes"


def _take_decision(call: PastCall, record: dict[str, Any]) -> None:
    """Copy who decided a call from a newer log, which says so itself."""
    decision = record.get("permissionDecision") or {}
    source = decision.get("source")
    if record.get("toolDenialByPerson") or source == "user_reject":
        call.unasked, call.is_certain, call.answer = None, True, "no"
    elif source in ("user_temporary", "user_permanent"):
        call.unasked, call.is_certain = None, True
        call.answer = "yes" if decision.get("decision") == "accept" else None
        call.forced = bool(re.search(r"\b(rule|hook):", decision.get("reasonCode", "")))
    else:
        call.unasked = BY_ITSELF


def _is_typed(record: dict[str, Any], blocks: list[dict[str, Any]]) -> bool:
    """Whether a person typed this message.

    Much that is logged as the user's was written by Claude Code, a skill, a script or another agent.
    """
    if record["type"] != "user" or any(map(record.get, _NOT_TYPED)):
        return False
    origin = (record.get("origin") or {}).get("kind", "human")
    is_script = str(record.get("entrypoint")).startswith("sdk")
    has_result = any(block["type"] == "tool_result" for block in blocks)
    return origin in ("human", "composer") and not is_script and not has_result
