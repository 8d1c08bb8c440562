"""Reads one session log of Codex, into the shapes that `habitus acp` gives the runtime.

Codex logs no prompts, only their causes and their times. Most of its models call their tools from a script,
so there a command is known only from the item that is logged when it ends.
"""

import json
import re
import shlex
from typing import Any
from urllib.parse import unquote

from .records import BY_ITSELF, BY_MODE, FASTEST_ANSWER, TOO_FAST, LogFile, PastCall, Session, Unasked

_SHELLS = ("exec_command", "shell", "shell_command", "local_shell_call")
_REJECTED = re.compile(r".{0,200}rejected by user(?! approval).{0,20}")
_ABORTED = re.compile(r"(Wall time: .*\n)?aborted by user.*")
_RAN_FOR = re.compile(r'Wall time: ([0-9.]+) seconds|"duration_seconds": ?([0-9.]+)')
_PATCH = re.compile(r"apply_patch <<\s*(['\"]?)(\w+)\1\n(?P<patch>.*)\n\2\s*", re.DOTALL)
_PATCHED_FILE = re.compile(r"^\*\*\* \w+ File: (.*)", re.MULTILINE)
_ESCALATES = re.compile(r"require_escalated|with_additional_permissions|with_escalated_permissions\W+true")
_MAX_SCRIPTS = 8


class CodexLog(LogFile):
    """Reads the records of one file of Codex's, in order."""

    def __init__(self, name: str, sessions: dict[str, Session]) -> None:
        super().__init__(name, sessions)
        self._policy: object = None  # when Codex asks, such as "on-request"
        self._asks_a_person = self._is_typed_into = True
        self._is_read_only = False
        self._scripts: list[tuple[int | None, str]] = []  # the latest few, with their times

    def take(self, record: dict[str, Any]) -> bool:
        self._note_time(record)
        payload = record["payload"]
        match record["type"], payload.get("type"):
            case "session_meta", _:
                self._note_place(payload.get("session_id") or payload.get("id"), payload["cwd"])
                self._branch = str((payload.get("git") or {}).get("branch") or "")
                source = payload.get("source", "cli")  # a subagent's is an object
                self._is_typed_into = isinstance(source, str) and source not in ("exec", "mcp")
            case "turn_context", _:
                self._take_context(payload)
            case "response_item", "function_call_output" | "custom_tool_call_output":
                return self._take_output(payload)
            case "response_item", kind:
                return self._take_call(payload.get("name", kind), payload)
            case "event_msg", "item_completed":
                return self._take_item(payload["item"], payload.get("started_at_ms"))
            case "event_msg", "user_message" if self._is_typed_into:
                self._add_message((self._at, len(payload["message"])), payload["message"])
        return False

    def _awaits_result(self, call: PastCall) -> bool:
        return call.unasked is None and call.answer is None

    def _take_context(self, context: dict[str, Any]) -> None:
        """Note a turn's folder, approval policy and sandbox, which decide the calls that are asked about."""
        self._note_place(None, context.get("cwd", self._cwd))
        self._policy = context.get("approval_policy")
        if isinstance(self._policy, dict):  # a granular policy, which may refuse to ask for the sandbox
            asks = any(rules.get("sandbox_approval", True) for rules in self._policy.values())
            self._policy = "on-request" if asks else "never"
        is_reviewed_by_user = context.get("approvals_reviewer") in ("user", None)
        self._asks_a_person = self._policy != "never" and is_reviewed_by_user
        sandbox = json.dumps(context.get("sandbox_policy") or context.get("permission_profile"))
        self._is_read_only = "read" in sandbox and "write" not in sandbox

    def _why_unasked(self, *, escalates: bool, is_patch: bool) -> Unasked | None:
        """Return why nobody is asked about such a call in this turn, or None if a person may be."""
        if not self._asks_a_person:
            return BY_MODE
        stays_inside = not escalates and not (is_patch and self._is_read_only)
        return BY_ITSELF if stays_inside and self._policy in ("on-request", "on-failure") else None

    def _take_call(self, name: str, payload: dict[str, Any]) -> bool:
        """Add a command or a patch, or keep a script for the items that follow. Return whether it was one."""
        if name == "exec":
            self._scripts = [*self._scripts[1 - _MAX_SCRIPTS :], (self._at, payload["input"])]
            return True
        if name != "apply_patch" and name not in _SHELLS:
            return False
        args = json.loads(payload["arguments"]) if "arguments" in payload else payload.get("action", payload)
        command = _command_line(args.get("cmd") or args.get("command"))
        folder = args.get("workdir") or args.get("working_directory") or ""
        escalates = any(
            _ESCALATES.search(f"{key} {value}".lower()) for key, value in args.items() if "permissions" in key
        )
        if as_command := _PATCH.fullmatch(command):  # Codex runs no shell for it, and applies the patch
            return self._add_patch(payload["call_id"], as_command["patch"], folder, escalates)
        if name == "apply_patch":
            return self._add_patch(payload["call_id"], args["input"], folder, escalates)
        return bool(command) and self._add_command(payload["call_id"], command, folder, escalates)

    def _add_command(self, id: str, command: str, folder: str, escalates: bool) -> bool:
        if call := self._add_call(id, "bash", {"command": command}, folder):
            call.unasked, call.escalates = self._why_unasked(escalates=escalates, is_patch=False), escalates
        return call is not None

    def _add_patch(self, id: str, patch: str, folder: str, escalates: bool) -> bool:
        if call := self._add_call(id, "apply_patch", {"input": patch}, folder):
            call.unasked = self._why_unasked(escalates=escalates, is_patch=True)
            call.edits = " ".join(_PATCHED_FILE.findall(patch))
        return call is not None

    def _take_output(self, payload: dict[str, Any]) -> bool:
        """Infer a person's answer from a call's output. Return whether the call is known."""
        call, said = self.calls.get(payload["call_id"]), payload["output"]
        if call is None or call.answer or call.unasked or not isinstance(said, str):
            return call is not None
        if _REJECTED.fullmatch(said):
            _mark_declined(call)
        elif _ABORTED.fullmatch(said):  # Esc, either in the dialog or after a yes
            call.answer = "unclear"
        else:
            ran = _RAN_FOR.search(said[:300]) or _RAN_FOR.search(said[-300:])
            self._note_end(call, call.at, float(ran[1] or ran[2]) if ran else 0)
        return True

    def _take_item(self, item: dict[str, Any], started: int | None) -> bool:
        """Read a finished item: a typed message, a command or an edit. Return whether it told of a call."""
        if item["type"] == "UserMessage" and self._is_typed_into:
            self._add_message(item.get("id"), "\n".join(part.get("text", "") for part in item["content"]))
        if item["type"] not in ("CommandExecution", "FileChange"):
            return False
        call = self.calls.get(item["id"])
        if call is None and self._scripts:
            call = self._add_from_script(item, started)
        if call is None:
            return False
        if item.get("status") == "declined" and self._asks_a_person:
            _mark_declined(call)
        elif call.unasked is None:
            duration = item.get("duration") or {}
            self._note_end(call, started or call.at, duration.get("secs", 0) + duration.get("nanos", 0) / 1e9)
        return True

    def _add_from_script(self, item: dict[str, Any], started: int | None) -> PastCall | None:
        """Add the call that a script made, from the item that was logged when the call ended.

        Only the script says whether the call asked to leave the sandbox. A long command ends after later
        scripts, so its script is the last one before its start.
        """
        earlier = [script for script in self._scripts if started is None or (script[0] or 0) <= started]
        at, script = (earlier or self._scripts)[-1]
        escalates = bool(_ESCALATES.search(script))
        if item["type"] == "FileChange":
            files = "".join(f"*** Update File: {path}\n" for path in item["changes"])
            self._add_patch(item["id"], f"*** Begin Patch\n{files}*** End Patch", "", escalates)
        elif item.get("source") != "user_shell":
            folder = unquote(item.get("cwd", "").removeprefix("file://"))
            self._add_command(item["id"], _command_line(item["command"]), folder, escalates)
        if call := self.calls.get(item["id"]):
            call.at = started or at
        return call

    def _note_end(self, call: PastCall, due: int | None, ran_seconds: float) -> None:
        """Take a call that waited before it ran as approved.

        One that began at once was allowed by a rule, such as an earlier "don't ask again".
        """
        if due is not None and self._at is not None and self._at - due - 1000 * ran_seconds < FASTEST_ANSWER:
            call.unasked, call.answer = TOO_FAST, None
        else:
            call.answer = "yes"


def _mark_declined(call: PastCall) -> None:
    """Record that a person was asked about a call, and said no."""
    call.unasked = call.edits = None
    call.is_certain, call.answer = True, "no"


def _command_line(command: object) -> str:
    """Return a logged command as one shell line, without the `bash -lc` that Codex puts around it."""
    match command:
        case [str(shell), "-c" | "-lc", str(script)] if shell.rpartition("/")[2] in ("bash", "zsh", "sh"):
            return script
        case list():
            return shlex.join(command)
    return command if isinstance(command, str) else ""
