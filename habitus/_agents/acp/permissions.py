"""Releases what was learned, and reports the editor's answers to the rest."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from ..._channel import lines
from . import requests, wire
from .actions import Action, Consult, Reply, ToAgent, ToEditor
from .requests import Option, Subject, ToolCall
from .session import Session, Sessions


class PermissionRequest(Struct, rename="camel"):
    session_id: str
    tool_call: ToolCall
    options: list[Option]


@dataclass
class _Question:
    id: str | int
    line: bytes
    session: Session
    request: PermissionRequest
    is_whole: bool = True  # all of the request could be read
    checked: Subject | None = None
    is_about_habit: bool = False

    @property
    def call_id(self) -> str:
        return self.request.tool_call.tool_call_id

    @property
    def subject(self) -> Subject | None:
        announced = self.session.announced(self.call_id)
        return requests.subject(announced, self.request.tool_call, self.session.cwd)

    @property
    def is_routine(self) -> bool:
        is_read = self.is_whole and not self.session.is_doubted(self.call_id)
        return is_read and requests.is_routine(self.request.options) and self.session.may_release

    @property
    def awaits_update(self) -> bool:
        return requests.awaits_update(self.session.announced(self.call_id), self.request.tool_call)

    @property
    def ids(self) -> dict[str, Any]:
        """A call's id is unique only in its own session, and subagents share their root's."""
        session = self.session
        id = f"{session.id} {self.call_id}" if session.parent else self.call_id
        return {**session.call_scope, "id": wire.label(id)}

    def about(self, call: Subject) -> dict[str, Any]:
        return {**self.ids, "tool": call.tool, "args": call.args, "cwd": call.cwd}

    def refusals(self) -> Iterator[lines.Refuse]:
        """If the call has changed since it was checked, the person may have meant either form of it."""
        if self.checked:
            yield lines.Refuse(**self.about(self.checked))
        if (call := self.subject) and call != self.checked:
            yield lines.Refuse(**{**self.about(call), "id": f"{self.ids['id']} as shown"})


class Permissions:
    def __init__(self, sessions: Sessions, client_asks: bool) -> None:
        self._sessions, self._client_asks = sessions, client_asks
        self._shown: dict[str | int, _Question] = {}
        self._denials = 0
        self.held: list[_Question] = []  # until the update that names their directory

    def asked(self, id: str | int, line: bytes, request: PermissionRequest) -> list[Action]:
        if not (session := self._sessions.get_or_guess(request.session_id)):
            return [ToEditor(line)]
        question = _Question(id, line, session, request)
        if self._client_asks and question.is_routine and question.awaits_update:
            self.held.append(question)
            return []
        return self._settle(question)

    def salvage(self, line: bytes) -> list[Action] | None:
        """None unless an unreadable line is a request. Enough of it is kept to deny its call."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            m = json.loads(line.decode(errors="replace"))
            if m["method"] == "session/request_permission":
                params, call = m["params"], m["params"]["toolCall"]
                params["toolCall"] = {name: call.get(name) for name in ("toolCallId", "kind", "rawInput")}
                request = msgspec.convert(params, PermissionRequest)
                if session := self._sessions.get_or_guess(request.session_id):
                    return self._settle(_Question(m["id"], line, session, request, is_whole=False))
        return None

    def let_go(self, *, everything: bool) -> list[Action]:
        """Settle the held requests whose update has come, or all of them."""
        ready = [question for question in self.held if everything or not question.awaits_update]
        self.held = [question for question in self.held if question not in ready]
        return [action for question in ready for action in self._settle(question)]

    def _settle(self, question: _Question) -> list[Action]:
        call = question.subject
        question.session.asked.add(question.call_id)
        if not call or question.session.is_cancelled:
            return self._show(question)
        # Where the editor may answer by itself, a release would go round it, and no denial could undo that.
        if not (self._client_asks and call.known and question.is_routine):
            return [Consult(lines.Screen(**question.about(call)), partial(self._screened, question))]
        question.checked = call
        return [Consult(lines.Check(**question.about(call)), partial(self._judged, question, self._denials))]

    def _screened(self, question: _Question, objection: Reply) -> list[Action]:
        session = question.session
        if not objection or not objection["verdict"] or session.is_cancelled:
            return self._show(question)
        if objection["verdict"] == "ask":
            question.is_about_habit = objection["habit"]
            return self._show(question, objection["reason"])
        session.was_refused = True
        if objection["habit"]:  # an answer has no field for a reason
            session.root.sent_back.append(objection["reason"])
        said = f"Habitus {'sent back' if objection['habit'] else 'denied'} a call: {objection['reason']}"
        return self._answer(question, requests.refusal(question.request.options), said)

    def _judged(self, question: _Question, denials: int, check: Reply) -> list[Action]:
        if not check or question.session.is_cancelled or check["verdict"] == "deny" or check["forced"]:
            return self._screened(question, check)
        # The editor may have denied a call or changed the mode while Habitus was being consulted.
        if check["verdict"] == "allow" and denials == self._denials and question.is_routine:
            said = check["notice"] or f"Habitus allowed a call: {check['reason']}"
            return self._answer(question, requests.only(question.request.options, "allow_once"), said)
        if check["counts"] and check["count"] + 1 == check["threshold"]:  # this answer may teach it
            return self._show(question, check["reason"])
        return self._show(question)

    def _answer(self, question: _Question, option: str | None, said: str) -> list[Action]:
        outcome = {"outcome": "cancelled"} if option is None else {"outcome": "selected", "optionId": option}
        answer = wire.result(question.id, {"outcome": outcome})
        return [ToEditor(wire.aside(question.session.id, said)), ToAgent(answer)]

    def _show(self, question: _Question, remark: str = "") -> list[Action]:
        self._shown[question.id] = question
        remarks = [wire.aside(question.session.id, f"Habitus: {remark}")] if remark else []
        return [ToEditor(line) for line in (*remarks, question.line)]

    def answered(self, id: str | int, result: dict[str, Any]) -> list[Action]:
        """What Habitus is to be told of the editor's answer, before the agent is."""
        if not (question := self._shown.pop(id, None)):
            return []
        allowed = requests.is_allowed(question.request.options, result.get("outcome") or {})
        question.session.was_refused = allowed is False  # opencode then ends the turn as if it had answered
        if allowed is False or question.is_about_habit:  # the person has had the last word
            question.session.root.sent_back.clear()
        call = question.subject  # its directory may have come since
        if allowed is None or not self._client_asks:
            return []
        if not allowed:
            self._denials += 1
            return [Consult(refusal) for refusal in question.refusals()]
        if not (call and call.known and question.is_routine):
            return []
        confirm = Consult(lines.Resolve(**question.ids, allowed=True, by="human"))
        if call == question.checked:
            return [confirm]
        return [Consult(lines.Check(**question.about(call), direct=True)), confirm]
