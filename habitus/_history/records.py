"""Defines what is kept of an agent's history, and what the readers of both formats share."""

import hashlib
import os
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

# Nobody reads and answers a dialog in fewer milliseconds than this.
FASTEST_ANSWER = 1000
_MAX_COMMAND, _MAX_VALUE, _MAX_MESSAGE = 16_384, 512, 4000  # characters that are kept
_RECENT_CALLS = 64  # a later record may still add to one of these, though it has had its result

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
    """One tool call in a log.

    Attributes:
        at: When it was made, in epoch milliseconds, if the log says.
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
    """What is known of one session.

    Several files may add to it, since it may be resumed or have subagents.
    """

    started_at: int
    workspace: str
    modes: list[tuple[int, str]] = []  # Claude Code's permission mode, from each moment on


class LogFile:
    """What the records of one file have said so far. Each agent's format has a subclass.

    Attributes:
        line: The number of the line that is being read.
        calls: The calls that `pop_settled` has not handed out yet, by id, oldest first.
        messages: What a person typed, until the caller clears the list.
    """

    def __init__(self, name: str, sessions: dict[str, Session]) -> None:
        self.line = 0
        self.calls: dict[str, PastCall] = {}
        self.messages: list[PastMessage] = []
        self._name, self._sessions = name, sessions
        self._session, self._cwd, self._branch = name, "", ""
        self._at: int | None = None  # the time of the latest record that has one

    def take(self, record: dict[str, Any]) -> bool:
        """Read the next record, and return whether it told anything about a call."""
        raise NotImplementedError

    def pop_settled(self, *, at_end: bool) -> list[PastCall]:
        """Remove and return the calls that no later record can change. At the file's end, that is all."""
        calls = list(self.calls.values())
        if not at_end:
            calls = [call for call in calls[:-_RECENT_CALLS] if not self._awaits_result(call)]
        for call in calls:
            del self.calls[call.id]
        return calls

    def _awaits_result(self, call: PastCall) -> bool:
        raise NotImplementedError

    def _note_time(self, record: dict[str, Any]) -> None:
        if stamp := record.get("timestamp"):
            self._at = max(0, round(datetime.fromisoformat(stamp).timestamp() * 1000))

    def _note_place(self, session: object, cwd: object) -> None:
        """Note the session and the folder of the records that follow.

        A session's workspace is the folder that it began in. Calls in a folder that is no POSIX path are
        left unread.
        """
        self._session = str(session or self._session)[:100]
        self._cwd = str(cwd) if _is_path(cwd) else ""
        if self._cwd:
            known = self._sessions.setdefault(self._session, Session(self._at or 0, self._cwd))
            if (self._at or 0) < known.started_at:
                known.started_at, known.workspace = self._at or 0, self._cwd

    def _add_call(self, id: object, tool: object, args: object, folder: str = "") -> PastCall | None:
        """Return the call with this id, adding it if it is new, or None if its fields are not sound."""
        cwd = os.path.join(self._cwd, folder) if folder else self._cwd
        if not (isinstance(id, str) and isinstance(tool, str) and isinstance(args, dict)):
            return None
        if not (self._cwd and _is_path(cwd)):
            return None
        call = PastCall(
            file=self._name,
            line=self.line,
            at=self._at,
            session=self._session,
            id=id,
            tool=tool,
            args={name: _shortened(name, value) for name, value in args.items()},
            cwd=cwd,
            branch=self._branch,
        )
        return self.calls.setdefault(id, call)

    def _add_message(self, id: object, text: str) -> None:
        """Keep the start of something that a person typed. Without an id, its place in the file names it."""
        if self._cwd and text.strip():
            id = id or (self._name, self.line)
            self.messages.append(PastMessage(self._session, str(id), text[:_MAX_MESSAGE]))


def _is_path(path: object) -> bool:
    return isinstance(path, str) and path.startswith("/") and path.isprintable() and len(path) < 1000


def _shortened(name: str, value: object) -> object:
    """Cut a long argument short. Most of a history is the bodies of files, and a digest tells those apart."""
    limit = _MAX_COMMAND if name in ("command", "input", "url") else _MAX_VALUE
    if not isinstance(value, str) or len(value) <= limit:
        return value
    return value[:_MAX_VALUE] + cut_mark(hashlib.sha256(value.encode(errors="replace")).hexdigest())


def cut_mark(digest: str) -> str:
    """Return the end for a text that was cut short.

    The digest tells two such texts apart. The open quote keeps a cut command from passing for a harmless one.
    """
    return f" {digest[:16]} $('"
