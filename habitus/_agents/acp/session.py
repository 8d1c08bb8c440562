"""Keeps what the proxy knows of each session: its folder, its mode and its running calls."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from . import wire
from .requests import ToolCall

_MAX_CALLS = 256


@dataclass
class Session:
    """A session that the editor opened, or a subagent's. A subagent's calls count as its root session's."""

    id: str
    user: str
    own_cwd: str | None = None  # a subagent with none works where its parent does
    parent: "Session | None" = None
    is_guess: bool = False  # it was never announced, so its parent may be wrong
    has_overlay: bool = False  # the conversation may hold one that was not withdrawn
    is_prompted: bool = False  # what it reports from now on is no replay of its history
    was_cancelled: bool = False
    was_refused: bool = False  # the last thing that happened was a rejection
    sent_back: list[str] = field(default_factory=list)  # the habits that the agent has yet to be told of
    plan_requests: set[str | int] = field(default_factory=set)  # for plan mode, and not yet answered
    _modes: dict[object, object] = field(
        default_factory=dict
    )  # the value of each setting, the mode among them
    _calls: dict[str, ToolCall] = field(default_factory=dict)  # those that are running, by id
    _doubted: set[str] = field(default_factory=set)  # the calls that an unread line may have changed
    asked: set[str] = field(default_factory=set)  # the running calls that permission was requested for
    _delegating: set[str] = field(default_factory=set)  # the calls that ran during the latest delegation

    def lineage(self) -> Iterator["Session"]:
        """Yield this session, its parent, and so on up to the root."""
        session: Session | None = self
        while session:
            yield session
            session = session.parent

    @property
    def root(self) -> "Session":
        return [*self.lineage()][-1]

    @property
    def cwd(self) -> str:
        return next(session.own_cwd for session in self.lineage() if session.own_cwd)

    @property
    def scope(self) -> dict[str, Any]:
        """The fields that every message about this session has."""
        return {"user": self.user, "workspace": self.root.cwd}

    @property
    def call_scope(self) -> dict[str, Any]:
        """The fields that every message about one of this session's calls has."""
        return {**self.scope, "session": wire.label(self.root.id)}

    @property
    def may_release(self) -> bool:
        """Whether calls may be released: not in or under a session that is a guess, or in plan mode."""
        return not any(session.is_guess or session._is_planning for session in self.lineage())

    @property
    def _is_planning(self) -> bool:
        """Whether the session is in plan mode, which counts from the moment that the editor asks for it."""
        return bool(self.plan_requests) or "plan" in self._modes.values()

    @property
    def is_cancelled(self) -> bool:
        return any(session.was_cancelled for session in self.lineage())

    def note_call(self, update: ToolCall, *, is_new: bool) -> ToolCall | None:
        """Merge an update into what is known of its call.

        Return the call if it has now ended without Habitus having seen it, by a request or a delegation.
        """
        id = update.tool_call_id
        before = self._calls.pop(id, None)
        call = before.updated_by(update) if before and not is_new else update
        if call.status not in ("completed", "failed"):
            diffs = [block for block in call.content or () if block.get("type") == "diff"]
            self._calls[id] = replace(call, content=diffs)
        if len(self._calls) > _MAX_CALLS:
            del self._calls[next(iter(self._calls))]
        if is_new:
            self._doubted.discard(id)
        if id in self._calls:
            return None
        was_seen = id in self.asked or id in self._delegating
        self.asked.discard(id)
        return None if was_seen else call

    def note_delegation(self) -> None:
        """Note that the agent has had the editor do something, presumably for one of its running calls."""
        self._delegating = set(self._calls)

    def doubt_calls(self) -> None:
        """Stop trusting what is known of the running calls. It can still serve a denial, but no release."""
        self._doubted = set(self._calls)

    def is_doubted(self, id: str) -> bool:
        return id in self._doubted

    def announced(self, id: str) -> ToolCall:
        """Return what the updates have said of a running call, which may be nothing."""
        return self._calls.get(id) or ToolCall(id)

    def note_modes(self, said: dict[str, Any]) -> None:
        """Take the mode and other settings from a request, a result or an update that names them."""
        if mode := said.get("modeId") or (said.get("modes") or said).get("currentModeId"):
            self._modes["mode"] = mode
        for option in said.get("configOptions") or ():
            name = "mode" if option.get("category") == "mode" else option.get("id")
            self._modes[name] = option.get("currentValue")


class Sessions:
    """All open sessions, by id."""

    def __init__(self, user: str) -> None:
        self._user = user
        self._by_id: dict[str, Session] = {}
        self.latest: Session | None = None  # the one that the editor last opened or prompted

    def __iter__(self) -> Iterator[Session]:
        return iter(self._by_id.values())

    def get(self, id: object) -> Session | None:
        return self._by_id.get(id) if isinstance(id, str) else None

    def get_or_guess(self, id: str) -> Session | None:
        """Return a session. An unknown one is taken for a subagent of the latest session.

        An agent may use a subagent's session without announcing it, and a No must hold there too.
        """
        if id not in self._by_id and self.latest:
            self._by_id[id] = Session(id, self._user, parent=self.latest, is_guess=True)
        return self.get(id)

    def open(self, id: str, cwd: str, *, is_new: bool) -> Session:
        """Note a session of the editor's own. One that is not new may hold an overlay from before."""
        self.latest = self._by_id.setdefault(id, Session(id, self._user, has_overlay=not is_new))
        self.latest.own_cwd, self.latest.parent, self.latest.is_guess = cwd, None, False
        return self.latest

    def note_subagent(self, parent: Session, update: dict[str, Any]) -> None:
        """Add or update a subagent's session. A field that an update leaves out stays as it was."""
        id = update["sessionId"]
        child = self._by_id.setdefault(id, Session(id, self._user, parent=parent))
        if child.parent is None:  # one of the editor's own, whose workspace the agent may not change
            return
        child.was_cancelled = False  # a subagent may be used again
        cwd = update.get("cwd", child.own_cwd)
        if cwd is None or (isinstance(cwd, str) and cwd.startswith("/")):
            child.own_cwd = cwd
        else:
            child.is_guess = True

    def close(self, closed: Session) -> None:
        """Forget a session, and the sessions of its subagents."""
        self._by_id = {
            id: session
            for id, session in self._by_id.items()
            if all(ancestor is not closed for ancestor in session.lineage())
        }
