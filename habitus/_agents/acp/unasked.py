"""The calls that an agent makes without a request for permission.

One that it delegates to the editor can be refused, or put to the person. Of one that it runs itself, the
proxy hears too late for that. Habitus is still told, since a habit must know that the tests have run.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from ..._channel import lines
from ..overlay import SENT_BACK
from . import requests, wire
from .actions import Action, Consult, Reply, ToAgent, ToEditor
from .requests import Option, ToolCall
from .session import Session, Sessions

DELEGATED = {"terminal/create": "bash", "fs/read_text_file": "read", "fs/write_text_file": "write"}
_OPTIONS = [
    {"optionId": "allow", "kind": "allow_once", "name": "Allow"},
    {"optionId": "reject", "kind": "reject_once", "name": "Reject"},
]


@dataclass
class _Delegated:
    id: str | int
    line: bytes
    session: Session
    screen: lines.Screen


class Unasked:
    def __init__(self, sessions: Sessions, new_id: Callable[[], str]) -> None:
        self._sessions, self._new_id = sessions, new_id
        self._shown: dict[str | int, _Delegated] = {}  # by the id of our own request to the editor

    def ran(self, session: Session, call: ToolCall) -> list[Action]:
        """Not for the old calls that a loaded session replays."""
        subject = requests.subject(call, ToolCall(call.tool_call_id), session.cwd)
        if not (subject and session.root.is_prompted):
            return []
        screen = lines.Screen(**session.call_scope, tool=subject.tool, args=subject.args, cwd=subject.cwd)
        return [Consult(screen, partial(_report, session))]

    def delegated(self, id: str | int, line: bytes, method: str, params: dict[str, Any]) -> list[Action]:
        if not (session := self._sessions.get_or_guess(params["sessionId"])):
            return [ToEditor(line)]
        args = {"command": _command_line(params)} if method == "terminal/create" else {"path": params["path"]}
        cwd = params.get("cwd") or session.cwd
        session.note_delegation()
        screen = lines.Screen(**session.call_scope, tool=DELEGATED[method], args=args, cwd=cwd)
        return [Consult(screen, partial(self._screened, _Delegated(id, line, session, screen)))]

    def _screened(self, call: _Delegated, objection: Reply) -> list[Action]:
        if not objection or not objection["verdict"]:
            return [ToEditor(call.line)]
        reason, is_rule = objection["reason"], objection["verdict"] == "deny" and not objection["habit"]
        if call.session.asked and not is_rule:  # it is part of a call that has had its question
            return [ToEditor(call.line)]
        if objection["verdict"] == "ask":
            return self._ask(call, reason)
        told = f"This call was denied: {reason}" if is_rule else f"{SENT_BACK} {reason}"
        said = f"Habitus {'denied' if is_rule else 'sent back'} a call: {reason}"
        return [ToEditor(wire.aside(call.session.id, said)), ToAgent(wire.error(call.id, told))]

    def _ask(self, call: _Delegated, reason: str) -> list[Action]:
        self._shown[id := f"habitus-{self._new_id()}"] = call
        [title] = call.screen.args.values()
        shown = {"toolCallId": id, "title": title, "rawInput": call.screen.args}
        params = {"sessionId": call.session.id, "toolCall": shown, "options": _OPTIONS}
        request = wire.request(id, "session/request_permission", params)
        return [ToEditor(wire.aside(call.session.id, f"Habitus: {reason}")), ToEditor(request)]

    def answered(self, id: str | int, result: dict[str, Any]) -> list[Action]:
        """Nothing, unless the editor's response is to a request of ours."""
        if not (call := self._shown.pop(id, None)):
            return []
        allowed = requests.is_allowed(msgspec.convert(_OPTIONS, list[Option]), result.get("outcome") or {})
        if allowed:
            return [ToEditor(call.line)]
        refused = ToAgent(wire.error(call.id, "The user did not allow this call."))
        if allowed is None:
            return [refused]
        return [Consult(lines.Refuse(**lines.call_of(call.screen), id=str(id))), refused]


def _command_line(params: dict[str, Any]) -> str:
    """With no arguments, agents put a whole line in `command`. A shell's script is that line too."""
    match params["command"].rpartition("/")[2], params.get("args") or []:
        case _, []:
            return str(params["command"])
        case "sh" | "bash" | "zsh", ["-c" | "-lc", str(script)]:
            return script
    return shlex.join([params["command"], *params["args"]])


def _report(session: Session, objection: Reply) -> list[Action]:
    if not objection or not objection["verdict"]:
        return []
    said = f"The agent made a call without asking, so Habitus could not stop it: {objection['reason']}"
    return [ToEditor(wire.aside(session.id, said))]
