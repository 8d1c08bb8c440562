"""The core: follows the sessions, and says what is to be done with each line. Most pass as they came."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from . import wire
from .actions import Action, ToAgent, ToEditor
from .permissions import PermissionRequest, Permissions
from .prompts import PromptRequest, Prompts
from .requests import ToolCall
from .session import Session, Sessions
from .unasked import DELEGATED, Unasked

_OPENING = ("session/new", "session/load", "session/resume", "session/fork")
_SETTING = ("session/set_mode", "session/set_config_option")
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
_Result = dict[str, Any] | None  # None for an error


class _Kind(Struct, rename="camel"):
    session_update: str


class _Update(Struct, rename="camel"):
    session_id: str
    update: _Kind


class _CallUpdate(Struct):
    update: ToolCall


_decode = msgspec.json.decode
_object = msgspec.json.Decoder(dict[str, Any]).decode
_update = msgspec.json.Decoder(_Update).decode


class Proxy:
    def __init__(self, user: str, client_asks: bool, new_id: Callable[[], str]) -> None:
        self._sessions = Sessions(user)
        self._permissions = Permissions(self._sessions, client_asks)
        self._prompts = Prompts(new_id)
        self._unasked = Unasked(self._sessions, new_id)
        self._awaited: dict[str | int, Callable[[_Result], None]] = {}  # by the id of the editor's request
        self._is_known_version = True

    def only_relay(self) -> None:
        """There is no runtime, so our commands are no longer listed or answered."""
        self._prompts.only_relays = True

    @property
    def is_holding(self) -> bool:
        """A request is waiting for an update. If none comes soon, call `let_go`."""
        return bool(self._permissions.held)

    def let_go(self) -> list[Action]:
        return self._permissions.let_go(everything=True)

    def from_editor(self, line: bytes) -> list[Action]:
        try:
            m = wire.envelope(line)
            if m.method is None and m.id is not None:
                result = _result(m) or {}
                ours = self._unasked.answered(m.id, result)
                return ours or [*self._permissions.answered(m.id, result), ToAgent(line)]
            if m.method == "session/prompt" and m.id is not None:
                request = _decode(m.params, type=PromptRequest)
                if (session := self._sessions.get(request.session_id)) and not session.parent:
                    self._sessions.latest = session
                    return self._prompts.sent(m.id, line, session, request)
            elif m.method and (m.method == "initialize" or m.method.startswith("session/")):
                self._follow(m.id, m.method, _object(m.params))
        except _UNREADABLE:
            pass
        return [ToAgent(line)]

    def _follow(self, id: str | int | None, method: str, params: dict[str, Any]) -> None:
        session = self._sessions.get(params.get("sessionId"))
        if session and method == "session/cancel":
            session.was_cancelled = True
        elif session and method in ("session/close", "session/delete"):
            self._sessions.close(session)
        elif id is None:
            return
        elif method == "initialize":
            self._awaited[id] = self._initialized
        elif method in _OPENING and self._is_known_version and str(params.get("cwd")).startswith("/"):
            if method in ("session/load", "session/resume") and not session:  # its replay may name the mode
                self._sessions.open(params["sessionId"], params["cwd"], is_new=False)
            self._awaited[id] = partial(self._opened, params, method == "session/new")
        elif session and method in _SETTING:
            if "plan" in (params.get("modeId"), params.get("value")):
                session.wishes.add(id)
            self._awaited[id] = partial(_set, session, id, params)

    def _initialized(self, result: _Result) -> None:
        if result is not None:
            self._is_known_version = result.get("protocolVersion") == 1

    def _opened(self, params: dict[str, Any], is_new: bool, result: _Result) -> None:
        if result is not None:
            id = result.get("sessionId") or params["sessionId"]
            self._sessions.open(id, params["cwd"], is_new=is_new).note_modes(result)

    def from_agent(self, line: bytes) -> list[Action]:
        try:
            m = wire.envelope(line)
            if m.method == "session/update":
                actions = self._updated(line, m.params)
                return actions + self._permissions.let_go(everything=False) if self.is_holding else actions
            if m.method == "session/request_permission" and m.id is not None:
                return self._permissions.asked(m.id, line, _decode(m.params, type=PermissionRequest))
            actions = self._other(m, line)
        except _UNREADABLE:
            return self._permissions.salvage(line) or [*self.unread(), ToEditor(line)]
        return [*self.let_go(), *actions]  # only an update may overtake a request

    def unread(self) -> list[Action]:
        """What comes ahead of a line of the agent's that cannot be read, or is too long to be."""
        for session in self._sessions:
            session.doubt_calls()
        return self.let_go()

    def _other(self, m: wire.Envelope, line: bytes) -> list[Action]:
        if m.id is not None and m.method in DELEGATED:
            return self._unasked.delegated(m.id, line, m.method, _object(m.params))
        if m.id is None or m.method is not None:
            return [ToEditor(line)]
        result = _result(m)
        if note := self._awaited.pop(m.id, None):
            note(result)
        return self._prompts.responded(m.id, line, result)

    def _updated(self, line: bytes, params: msgspec.Raw) -> list[Action]:
        about = _update(params)
        kind, session = about.update.session_update, self._sessions.get_or_guess(about.session_id)
        if kind == "available_commands_update":
            # It may come before the response that opens its session.
            if self._is_known_version and not (session and session.parent and not session.is_guess):
                line = self._prompts.with_commands(line, _object(params)["update"])
        elif not session:
            pass
        elif kind == "agent_message_chunk":
            session.was_refused = False
        elif kind in ("tool_call", "tool_call_update"):
            if ran := session.note_call(_decode(params, type=_CallUpdate).update, is_new=kind == "tool_call"):
                return [ToEditor(line), *self._unasked.ran(session, ran)]
        elif kind in ("current_mode_update", "config_option_update"):
            session.note_modes(_object(params)["update"])
        elif kind == "subagent_update":
            self._sessions.note_subagent(session, _object(params)["update"])
        return [ToEditor(line)]


def _result(response: wire.Envelope) -> _Result:
    return (_decode(response.result, type=dict[str, Any] | None) or {}) if response.result else None


def _set(session: Session, id: str | int, params: dict[str, Any], result: _Result) -> None:
    """The agent has answered a request to change a setting. If it refused, the mode is as it was."""
    if result is not None:
        session.note_modes({**params, **result})
    session.wishes.discard(id)
