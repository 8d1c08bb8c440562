"""What is kept of an agent's history, and what the readers of both formats share."""

import hashlib
import os
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

# Nobody reads and answers a dialog faster, in milliseconds.
FASTEST_ANSWER = 1000
_MAX_COMMAND, _MAX_VALUE, _MAX_MESSAGE = 16_384, 512, 4000

# Why no person was asked about a call, in words that complete "12 calls ...".
Unasked = Literal[
    "in a mode that asks nobody",
    "that the agent allowed by itself",
    "that ended too fast for a person to answer",
    "that never got as far as a prompt",
]
BY_MODE: Unasked = "in a mode that asks nobody"
BY_ITSELF: Unasked = "that the agent allowed by itself"
TOO_FAST: Unasked = "that ended too fast for a person to answer"
NEVER_RAN: Unasked = "that never got as far as a prompt"


class PastCall(Struct):
    """One tool call.

    Attributes:
        unasked: Why nobody was asked, or None if a person was, or may have been.
        is_certain: The log itself shows the prompt. Otherwise it only shows time enough for one.
        answer: A person's answer. `unclear` is an interruption that may have been a No.
        forced: A rule or a hook made the prompt, so Habitus would leave it.
        escalates: It asked to leave the sandbox, which is a prompt even for a read.
        commands: The leading words of its commands, if the log does not tell its wait from its run.
        edits: The file that it changed, if it is an edit that went through.
    """

    file: str
    line: int
    at: int | None
    session: str
    id: str
    tool: str
    args: dict[str, Any]
    cwd: str
    branch: str = ""
    unasked: Unasked | None = None
    is_certain: bool = False
    answer: Literal["yes", "no", "unclear"] | None = None
    forced: bool = False
    escalates: bool = False
    commands: frozenset[str] = frozenset()
    edits: str | None = None


class PastMessage(Struct, frozen=True):
    """Something that a person typed."""

    session: str
    id: str
    text: str


class Session(Struct):
    """What several files may say of one session: it may be resumed, and its subagents have their own."""

    started_at: int
    workspace: str
    modes: list[tuple[int, str]] = []  # Claude Code's permission mode, from each moment on


class LogFile:
    """One file, and what its records have said so far. `take` returns whether a record was of any use."""

    def __init__(self, name: str, sessions: dict[str, Session]) -> None:
        self.line = 0
        self.calls: dict[str, PastCall] = {}
        self.messages: list[PastMessage] = []
        self._name, self._sessions = name, sessions
        self._session, self._cwd, self._branch = name, "", ""
        self._at: int | None = None

    def take(self, record: dict[str, Any]) -> bool:
        raise NotImplementedError

    def finish(self) -> None:
        """Decide what could only be known at the end of the file."""

    def _tick(self, record: dict[str, Any]) -> None:
        if stamp := record.get("timestamp"):
            self._at = max(0, round(datetime.fromisoformat(stamp).timestamp() * 1000))

    def _move(self, session: object, cwd: object) -> None:
        """A session's workspace is the folder that it began in. One that is no POSIX path is left unread."""
        self._session = str(session or self._session)[:100]
        self._cwd = str(cwd) if _is_path(cwd) else ""
        if self._cwd:
            known = self._sessions.setdefault(self._session, Session(self._at or 0, self._cwd))
            if (self._at or 0) < known.started_at:
                known.started_at, known.workspace = self._at or 0, self._cwd

    def _add(self, id: object, tool: object, args: object, folder: str = "") -> PastCall | None:
        cwd = os.path.join(self._cwd, folder) if folder else self._cwd
        is_sound = isinstance(id, str) and isinstance(tool, str) and isinstance(args, dict)
        if not (is_sound and self._cwd and _is_path(cwd)):
            return None
        assert isinstance(args, dict)
        short = {name: _shortened(name, value) for name, value in args.items()}
        where = self._name, self.line, self._at, self._session
        return self.calls.setdefault(str(id), PastCall(*where, str(id), str(tool), short, cwd, self._branch))

    def _typed(self, id: object, text: str) -> None:
        if self._cwd and text.strip():
            self.messages.append(
                PastMessage(self._session, str(id or (self._name, self.line)), text[:_MAX_MESSAGE])
            )


def _is_path(path: object) -> bool:
    return isinstance(path, str) and path.startswith("/") and path.isprintable() and len(path) < 1000


def _shortened(name: str, value: object) -> object:
    """Most of a history is the bodies of files, and a digest tells two of those apart as well."""
    limit = _MAX_COMMAND if name in ("command", "input", "url") else _MAX_VALUE
    if not isinstance(value, str) or len(value) <= limit:
        return value
    # A command that is cut short must not pass for a harmless one, so it ends in an open quote.
    return f"{value[:_MAX_VALUE]} {hashlib.sha256(value.encode(errors='replace')).hexdigest()[:16]} $('"
