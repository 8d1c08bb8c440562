"""Handles the agent's requests for permission: releases learned calls, and reports the editor's answers."""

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
    """One request for permission, from its arrival until its answer."""

    id: str | int
    line: bytes
    session: Session
    request: PermissionRequest
    is_whole: bool = True  # all of the request could be read
    checked: Subject | None = None  # the call as it was when Habitus checked it
    is_about_habit: bool = False  # the person is asked because the call breaks a habit

    @property
    def call_id(self) -> str:
        return self.request.tool_call.tool_call_id

    @property
    def subject(self) -> Subject | None:
        """The call that is asked about, from the request and the session's updates so far."""
        announced = self.session.announced(self.call_id)
        return requests.subject(announced, self.request.tool_call, self.session.cwd)

    @property
    def is_routine(self) -> bool:
        """Whether this is an ordinary request, which Habitus may learn from and answer."""
        is_read = self.is_whole and not self.session.is_doubted(self.call_id)
        return is_read and requests.is_routine(self.request.options) and self.session.may_release

    @property
    def awaits_update(self) -> bool:
        return requests.awaits_update(self.session.announced(self.call_id), self.request.tool_call)

    @property
    def ids(self) -> dict[str, Any]:
        """The fields that identify the call to Habitus.

        A call's id is unique only in its own session. Subagents share their root's session in Habitus, so the
        id of a subagent's call also names the subagent.
        """
        session = self.session
        id = f"{session.id} {self.call_id}" if session.parent else self.call_id
        return {**session.call_scope, "id": wire.label(id)}

    def about(self, call: Subject) -> dict[str, Any]:
        """Return the fields of a message to Habitus about this call."""
        return {**self.ids, "tool": call.tool, "args": call.args, "cwd": call.cwd}

    def refusals(self) -> Iterator[lines.Refuse]:
        """Yield the messages that report a denial.

        If the call has changed since it was checked, the person may have meant either form, so both are
        refused.
        """
        if self.checked:
            yield lines.Refuse(**self.about(self.checked))
        if (call := self.subject) and call != self.checked:
            yield lines.Refuse(**{**self.about(call), "id": f"{self.ids['id']} as shown"})


class Permissions:
    """Follows each request for permission. With `client_asks`, the editor's answers are a person's."""

    def __init__(self, sessions: Sessions, client_asks: bool) -> None:
        self._sessions, self._client_asks = sessions, client_asks
        self._shown: dict[str | int, _Question] = {}  # by the request's id, until the editor answers
        self._denials = 0  # so far; a change shows that a denial came during a check
        self.held: list[_Question] = []  # until the update that names their directory

    def asked(self, id: str | int, line: bytes, request: PermissionRequest) -> list[Action]:
        """Handle a new request. One that may be released, but does not name its directory yet, is held."""
        if not (session := self._sessions.get_or_guess(request.session_id)):
            return [ToEditor(line)]
        question = _Question(id, line, session, request)
        if self._client_asks and question.is_routine and question.awaits_update:
            self.held.append(question)
            return []
        return self._consult_or_show(question)

    def salvage(self, line: bytes) -> list[Action] | None:
        """Handle a line that could not be decoded, or return None if it is not a request.

        Enough of the request is read to deny its call, but such a call is never released.
        """
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            message = json.loads(line.decode(errors="replace"))
            if message["method"] == "session/request_permission":
                params, call = message["params"], message["params"]["toolCall"]
                params["toolCall"] = {name: call.get(name) for name in ("toolCallId", "kind", "rawInput")}
                request = msgspec.convert(params, PermissionRequest)
                if session := self._sessions.get_or_guess(request.session_id):
                    return self._consult_or_show(
                        _Question(message["id"], line, session, request, is_whole=False)
                    )
        return None

    def stop_holding(self, *, everything: bool) -> list[Action]:
        """Go on with the held requests whose update has come, or with `everything` all of them."""
        ready = [question for question in self.held if everything or not question.awaits_update]
        self.held = [question for question in self.held if question not in ready]
        return [action for question in ready for action in self._consult_or_show(question)]

    def _consult_or_show(self, question: _Question) -> list[Action]:
        """Have Habitus check a call that may be released, and screen any other call that can be read."""
        call = question.subject
        question.session.asked.add(question.call_id)
        if not call or question.session.is_cancelled:
            return self._show(question)
        # Where the editor may answer by itself, a release would go round it, and no denial could undo that.
        if not (self._client_asks and call.known and question.is_routine):
            return [Consult(lines.Screen(**question.about(call)), partial(self._after_screen, question))]
        question.checked = call
        return [
            Consult(lines.Check(**question.about(call)), partial(self._after_check, question, self._denials))
        ]

    def _after_screen(self, question: _Question, objection: Reply) -> list[Action]:
        """Reject a call that Habitus denies, and show any other to the editor."""
        session = question.session
        if not objection or not objection["verdict"] or session.is_cancelled:
            return self._show(question)
        if objection["verdict"] == "ask":
            question.is_about_habit = objection["habit"]
            return self._show(question, objection["reason"])
        session.was_refused = True
        if objection["habit"]:  # an answer has no field for a reason, so a follow-up prompt gives it
            session.root.sent_back.append(objection["reason"])
        said = f"Habitus {'sent back' if objection['habit'] else 'denied'} a call: {objection['reason']}"
        return self._answer(question, requests.refusing_option(question.request.options), said)

    def _after_check(self, question: _Question, denials: int, check: Reply) -> list[Action]:
        """Release a call that Habitus allows. `denials` is their count when the check was sent."""
        if not check or question.session.is_cancelled or check["verdict"] == "deny" or check["forced"]:
            return self._after_screen(question, check)
        # The editor may have denied a call or changed the mode while Habitus was being consulted.
        if check["verdict"] == "allow" and denials == self._denials and question.is_routine:
            said = check["notice"] or f"Habitus allowed a call: {check['reason']}"
            return self._answer(question, requests.only_option(question.request.options, "allow_once"), said)
        if check["counts"] and check["count"] + 1 == check["threshold"]:  # this answer may teach it
            return self._show(question, check["reason"])
        return self._show(question)

    def _answer(self, question: _Question, option: str | None, said: str) -> list[Action]:
        """Answer the agent in the editor's place, and tell the person. With no option, cancel the request."""
        outcome = {"outcome": "cancelled"} if option is None else {"outcome": "selected", "optionId": option}
        answer = wire.result(question.id, {"outcome": outcome})
        return [ToEditor(wire.aside(question.session.id, said)), ToAgent(answer)]

    def _show(self, question: _Question, remark: str = "") -> list[Action]:
        """Pass a request on to the editor, after Habitus's remark if there is one."""
        self._shown[question.id] = question
        remarks = [wire.aside(question.session.id, f"Habitus: {remark}")] if remark else []
        return [ToEditor(line) for line in (*remarks, question.line)]

    def answered(self, id: str | int, result: dict[str, Any]) -> list[Action]:
        """Return the messages that tell Habitus of the editor's answer. They go before the agent is told."""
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
        # The call was not checked in this form. A direct check records it, and cannot release it.
        return [Consult(lines.Check(**question.about(call), direct=True)), confirm]
