"""The proxy's core: follows the sessions, and says what to do with each line. Most pass as they came."""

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
    """As much of a `session/update` as tells its session and its kind, which is all that most need."""

    session_id: str
    update: _Kind


class _CallUpdate(Struct):
    update: ToolCall


_decode = msgspec.json.decode
_object = msgspec.json.Decoder(dict[str, Any]).decode
_update = msgspec.json.Decoder(_Update).decode


class Proxy:
    """Turns each line from the editor or the agent into a list of actions."""

    def __init__(self, user: str, client_asks: bool, new_id: Callable[[], str]) -> None:
        self._sessions = Sessions(user)
        self._permissions = Permissions(self._sessions, client_asks)
        self._prompts = Prompts(new_id)
        self._unasked = Unasked(self._sessions, new_id)
        # What to do with the agent's response to a request, by the id of the editor's request.
        self._awaited: dict[str | int, Callable[[_Result], None]] = {}
        self._is_known_version = True

    def only_relay(self) -> None:
        """Stop listing and answering our commands, since there is no runtime."""
        self._prompts.only_relays = True

    @property
    def is_holding(self) -> bool:
        """Whether a request is waiting for an update. If none comes soon, call `stop_holding`."""
        return bool(self._permissions.held)

    def stop_holding(self) -> list[Action]:
        """Return the actions for every held request, which then waits no longer."""
        return self._permissions.stop_holding(everything=True)

    def from_editor(self, line: bytes) -> list[Action]:
        """Return the actions for a line of the editor's: an answer, a prompt or another request."""
        try:
            message = wire.envelope(line)
            if message.method is None and message.id is not None:
                result = _result(message) or {}
                ours = self._unasked.answered(message.id, result)
                return ours or [*self._permissions.answered(message.id, result), ToAgent(line)]
            if message.method == "session/prompt" and message.id is not None:
                request = _decode(message.params, type=PromptRequest)
                if (session := self._sessions.get(request.session_id)) and not session.parent:
                    self._sessions.latest = session
                    return self._prompts.sent(message.id, line, session, request)
            elif message.method and (message.method == "initialize" or message.method.startswith("session/")):
                self._follow_request(message.id, message.method, _object(message.params))
        except _UNREADABLE:
            pass
        return [ToAgent(line)]

    def _follow_request(self, id: str | int | None, method: str, params: dict[str, Any]) -> None:
        """Note what an editor's request does to the sessions, now or once the agent has responded."""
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
            if method in ("session/load", "session/resume") and not session:
                # Open it now, since the agent replays it before responding, and the replay may name the mode.
                self._sessions.open(params["sessionId"], params["cwd"], is_new=False)
            self._awaited[id] = partial(self._opened, params, method == "session/new")
        elif session and method in _SETTING:
            if "plan" in (params.get("modeId"), params.get("value")):
                session.plan_requests.add(id)
            self._awaited[id] = partial(_setting_answered, session, id, params)

    def _initialized(self, result: _Result) -> None:
        if result is not None:
            self._is_known_version = result.get("protocolVersion") == 1

    def _opened(self, params: dict[str, Any], is_new: bool, result: _Result) -> None:
        """Note a session that the agent has agreed to open, with its mode."""
        if result is not None:
            id = result.get("sessionId") or params["sessionId"]
            self._sessions.open(id, params["cwd"], is_new=is_new).note_modes(result)

    def from_agent(self, line: bytes) -> list[Action]:
        """Return the actions for a line of the agent's: an update, a request or a response."""
        try:
            message = wire.envelope(line)
            if message.method == "session/update":
                actions = self._take_update(line, message.params)
                if self.is_holding:
                    actions += self._permissions.stop_holding(everything=False)
                return actions
            if message.method == "session/request_permission" and message.id is not None:
                return self._permissions.asked(
                    message.id, line, _decode(message.params, type=PermissionRequest)
                )
            actions = self._delegated_or_response(message, line)
        except _UNREADABLE:
            return self._permissions.salvage(line) or [*self.before_unread_line(), ToEditor(line)]
        return [*self.stop_holding(), *actions]  # only an update may overtake a request

    def before_unread_line(self) -> list[Action]:
        """Return the actions that go ahead of an agent's line that cannot be read, or is too long.

        Such a line may have changed any running call, so none of those calls is released any more.
        """
        for session in self._sessions:
            session.doubt_calls()
        return self.stop_holding()

    def _delegated_or_response(self, message: wire.Envelope, line: bytes) -> list[Action]:
        """Handle a call that the agent delegates to the editor, or a response. Anything else passes."""
        if message.id is not None and message.method in DELEGATED:
            return self._unasked.delegated(message.id, line, message.method, _object(message.params))
        if message.id is None or message.method is not None:
            return [ToEditor(line)]
        result = _result(message)
        if note := self._awaited.pop(message.id, None):
            note(result)
        return self._prompts.responded(message.id, line, result)

    def _take_update(self, line: bytes, params: msgspec.Raw) -> list[Action]:
        """Note what a `session/update` says of calls, modes and subagents, and pass it on."""
        about = _update(params)
        kind, session = about.update.session_update, self._sessions.get_or_guess(about.session_id)
        if kind == "available_commands_update":
            # It may come before the response that opens its session.
            is_subagent = session and session.parent and not session.is_guess
            if self._is_known_version and not is_subagent:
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
    """Return a response's result, or None if the response is an error."""
    if not response.result:
        return None
    return _decode(response.result, type=dict[str, Any] | None) or {}


def _setting_answered(session: Session, id: str | int, params: dict[str, Any], result: _Result) -> None:
    """Note the agent's response to a request to change a setting. If it refused, the mode is as it was."""
    if result is not None:
        session.note_modes({**params, **result})
    session.plan_requests.discard(id)
