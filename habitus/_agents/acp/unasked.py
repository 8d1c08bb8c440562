"""Handles the calls that an agent makes without a request for permission.

A call that the agent delegates to the editor can be refused, or put to the person. Of a call that it runs
itself, the proxy hears too late for that. Habitus is still told, since a habit must know that the tests have
run.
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

# The editor's methods that make a call for the agent, with the tool that each is to Habitus.
DELEGATED = {"terminal/create": "bash", "fs/read_text_file": "read", "fs/write_text_file": "write"}
_OPTIONS = [
    {"optionId": "allow", "kind": "allow_once", "name": "Allow"},
    {"optionId": "reject", "kind": "reject_once", "name": "Reject"},
]


@dataclass
class _Delegated:
    """An agent's request that the editor run a command, or read or write a file."""

    id: str | int
    line: bytes
    session: Session
    screen: lines.Screen


class Unasked:
    """Screens the calls that come with no request for permission."""

    def __init__(self, sessions: Sessions, new_id: Callable[[], str]) -> None:
        self._sessions, self._new_id = sessions, new_id
        self._shown: dict[str | int, _Delegated] = {}  # by the id of our own request to the editor

    def ran(self, session: Session, call: ToolCall) -> list[Action]:
        """Tell Habitus of a call that the agent ran by itself, unless a loaded session is replaying it."""
        subject = requests.subject(call, ToolCall(call.tool_call_id), session.cwd)
        if not (subject and session.root.is_prompted):
            return []
        screen = lines.Screen(**session.call_scope, tool=subject.tool, args=subject.args, cwd=subject.cwd)
        return [Consult(screen, partial(_report_objection, session))]

    def delegated(self, id: str | int, line: bytes, method: str, params: dict[str, Any]) -> list[Action]:
        """Have Habitus screen a delegated call before the editor gets it."""
        if not (session := self._sessions.get_or_guess(params["sessionId"])):
            return [ToEditor(line)]
        args = {"command": _command_line(params)} if method == "terminal/create" else {"path": params["path"]}
        cwd = params.get("cwd") or session.cwd
        session.note_delegation()
        screen = lines.Screen(**session.call_scope, tool=DELEGATED[method], args=args, cwd=cwd)
        return [Consult(screen, partial(self._after_screen, _Delegated(id, line, session, screen)))]

    def _after_screen(self, call: _Delegated, objection: Reply) -> list[Action]:
        """Pass the call on, refuse it with an error, or ask the person about it."""
        if not objection or not objection["verdict"]:
            return [ToEditor(call.line)]
        reason, is_rule = objection["reason"], objection["verdict"] == "deny" and not objection["habit"]
        if call.session.asked and not is_rule:  # it is part of a call that has had its question
            return [ToEditor(call.line)]
        if objection["verdict"] == "ask":
            return self._ask_person(call, reason)
        told = f"This call was denied: {reason}" if is_rule else f"{SENT_BACK} {reason}"
        said = f"Habitus {'denied' if is_rule else 'sent back'} a call: {reason}"
        return [ToEditor(wire.aside(call.session.id, said)), ToAgent(wire.error(call.id, told))]

    def _ask_person(self, call: _Delegated, reason: str) -> list[Action]:
        """Send the editor a request for permission of the proxy's own."""
        self._shown[id := f"habitus-{self._new_id()}"] = call
        [title] = call.screen.args.values()
        shown = {"toolCallId": id, "title": title, "rawInput": call.screen.args}
        params = {"sessionId": call.session.id, "toolCall": shown, "options": _OPTIONS}
        request = wire.request(id, "session/request_permission", params)
        return [ToEditor(wire.aside(call.session.id, f"Habitus: {reason}")), ToEditor(request)]

    def answered(self, id: str | int, result: dict[str, Any]) -> list[Action]:
        """Pass on or refuse the call that the person was asked about.

        The list is empty if the editor's response is not to a request of the proxy's.
        """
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
    """Return a terminal's command as one shell line. With no arguments, `command` is the whole line."""
    match params["command"].rpartition("/")[2], params.get("args") or []:
        case _, []:
            return str(params["command"])
        case "sh" | "bash" | "zsh", ["-c" | "-lc", str(script)]:
            return script
    return shlex.join([params["command"], *params["args"]])


def _report_objection(session: Session, objection: Reply) -> list[Action]:
    """Tell the person if Habitus would have objected to a call that has already run."""
    if not objection or not objection["verdict"]:
        return []
    said = f"The agent made a call without asking, so Habitus could not stop it: {objection['reason']}"
    return [ToEditor(wire.aside(session.id, said))]
