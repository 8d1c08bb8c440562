"""Reads the log of a dry run: the channel's lines, plain rows, or a coding agent's session logs."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, get_args

import msgspec
from msgspec import Struct, field

from habitus_codecs.approvals import By
from habitus_codecs.call import Effect

from .. import HabitusError
from .._channel import lines
from .._history.files import History, default_folders, is_compressed, is_session_log
from .._history.records import PastCall


class Row(Struct):
    """A call, or with `type` "resolve" the answer to one. None means that the line does not say."""

    type: str = "check"
    user: str | None = None
    workspace: str | None = None
    session: str | int | None = None
    trajectory: str | int | None = None  # another name for the session
    id: str | int | None = None
    tool: str = "bash"
    args: Any = None
    command: str | None = None
    cwd: str | None = None
    reason: str = ""
    at: float | str | None = None
    allowed: bool | None = None
    by: By = "human"
    edited: bool = False
    direct: bool = False
    persistent_shell: bool = False
    effect: Effect | None = None
    always: bool = False


class Step(Struct):
    """One call or answer to play, with the fields that its row left out filled in."""

    line: int
    at: int | None
    user: str
    session: str
    id: str
    row: Row
    past: PastCall | None = None  # if it comes from an agent's history

    @property
    def file(self) -> str | None:
        """The log that holds it, if several were read."""
        return self.past.file if self.past and self.past.file else None

    @property
    def is_denial(self) -> bool:
        """Whether the log shows a person's No. An interruption that may have been one is not enough."""
        if self.past:
            return self.past.answer == "no"
        return self.row.allowed is False and self.row.by == "human"

    @property
    def call_id(self) -> tuple[str, str, str]:
        """The same for a call and for its answer, and for nothing else in the log."""
        return self.user, self.session, self.id


class Log(Struct):
    """What a first pass over a log has found. `steps` reads it again, so that it is never held whole."""

    steps: Callable[[], Iterator[Step]]
    length: int = 0  # how many steps there are
    calls: int = 0
    starts_at: int | None = None
    answered: set[tuple[str, str, str]] = set()  # the calls whose answer has a line of its own
    other_lines: int = 0  # which hold neither a call nor an answer
    unused_fields: set[str] = set()
    lacking: Counter[str] = field(default_factory=Counter)  # the calls with no `workspace`, or no `session`
    history: History | None = None


@contextmanager
def opened(file: str | None, user: str, update: Callable[[int, int], None]) -> Iterator[Log]:
    """Make the first pass over a log. With no file, the log is the agents' histories on this machine."""
    with History() as history, ExitStack() as stack:
        if file is None or os.path.isdir(file) or is_compressed(file):
            history.read_paths([Path(file)] if file else default_folders(), update)
            yield _of_history(history, user)
            return
        source: BinaryIO = sys.stdin.buffer if file == "-" else stack.enter_context(open(file, "rb"))
        if not source.seekable():  # a pipe, which cannot be read twice
            shutil.copyfileobj(source, copy := stack.enter_context(TemporaryFile()))
            source = copy
        source.seek(0)
        is_history = is_session_log(source.read(1 << 20))
        source.seek(0)
        if is_history:
            history.read("", source)
        yield _of_history(history, user) if is_history else _of_rows(source, user)


def _of_history(history: History, user: str) -> Log:
    """Describe an agent's history as a log of rows, each of which holds a call and its answer."""

    def steps() -> Iterator[Step]:
        for number, call in enumerate(history.calls()):
            is_refused = call.answer in ("no", "unclear")
            teaches = is_refused or (call.answer == "yes" and not call.forced)
            row = Row(
                workspace=history.workspace(call.session),
                tool=call.tool,
                args=call.args,
                cwd=call.cwd,
                allowed=not is_refused,
                by="human" if teaches else "policy",
                direct=call.forced,
            )
            yield Step(
                line=call.line,
                at=call.at,
                user=user,
                session=call.session,
                id=str(number),
                row=row,
                past=call,
            )

    starts_at = next((call.at for call in history.calls() if call.at is not None), None)
    return Log(
        steps,
        length=history.kept_count,
        calls=history.call_count,
        starts_at=starts_at,
        other_lines=history.skipped,
        history=history,
    )


def _of_rows(source: BinaryIO, user: str) -> Log:
    """Check and count a file of rows.

    A bad line is an error, since a figure for part of a log would mislead.
    """
    log = Log(lambda: (step for _, step in _rows(source, user) if step))
    for fields, step in _rows(source, user):
        if step is None:
            log.other_lines += 1
            continue
        log.length += 1
        log.unused_fields.update(fields.keys() - {*Row.__struct_fields__, "preset"})
        if log.starts_at is None and step.at is not None:
            if 10**9 < step.at < 4 * 10**9:  # it would play in early 1970, and nothing would expire
                raise at_line(step.line, _bad("`at` looks like epoch seconds; give milliseconds or RFC 3339"))
            log.starts_at = step.at
        if step.row.type == "resolve":
            log.answered.add(step.call_id)
        else:
            log.calls += 1
            log.lacking["workspace"] += step.row.workspace is None
            log.lacking["session"] += step.row.session is None and step.row.trajectory is None
    return log


def _rows(source: BinaryIO, user: str) -> Iterator[tuple[dict[str, Any], Step | None]]:
    """Yield each line's fields from the start of the file, with its step if it is a call or an answer."""
    source.seek(0)
    for number, line in lines.numbered(source):
        try:
            fields = _fields(line)
            step = _step(number, fields, user) if fields["type"] in ("check", "resolve") else None
        except HabitusError as error:
            raise at_line(number, error) from None
        yield fields, step


def at_line(number: int, error: HabitusError) -> HabitusError:
    """Return the same error, with its line's number in the message."""
    return HabitusError(error.code, f"line {number}: {error.message}")


def _bad(cause: str) -> HabitusError:
    return HabitusError("invalid-input", cause)


def _fields(line: bytes) -> dict[str, Any]:
    """Decode a line into its fields that are not null, with their names and the type in lower case."""
    if len(line) > lines.MAX_LINE:
        raise _bad("the line is longer than 1 MiB")
    try:
        given = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if isinstance(error, UnicodeError) or b"\0" in line:
            raise _bad("save the log as UTF-8") from None
        if b"}\r" in line:
            raise _bad("lines must end in LF or CRLF, not in CR alone") from None
        raise _bad(f"each line must be one JSON object: {error}") from None
    fields = {name.strip().lower(): value for name, value in given.items() if value is not None}
    kind = fields.get("type", "check")
    if not isinstance(kind, str) or kind.strip().lower() not in lines.TYPES:
        raise _bad(f"unknown type; the types are {', '.join(sorted(lines.TYPES))}")
    return {**fields, "type": kind.strip().lower()}


def _step(number: int, fields: dict[str, Any], user: str) -> Step:
    """Check a row's fields, and make its step. `user` is for a row that names none."""
    if fields.get("by", "human") not in get_args(By):  # msgspec would quote it
        raise _bad(f"`by` is one of {', '.join(get_args(By))}")
    try:
        row = msgspec.convert(fields, Row)
    except msgspec.ValidationError as error:
        raise _bad(str(error)) from None
    if row.type == "resolve" and (row.id is None or row.allowed is None):
        raise _bad("a resolve line needs `id` and `allowed`")
    if row.type == "check" and (row.args is None) == (row.command is None):
        raise _bad("a call needs either `command`, or `tool` and `args`")
    if row.command is not None:
        row.args = {"command": row.command}
    session = next((name for name in (row.session, row.trajectory) if name is not None), "the whole log")
    id = f"line {number} has no id" if row.id is None else str(row.id)
    at = None if row.at is None else lines.milliseconds(row.at)
    user = user if row.user is None else row.user
    return Step(line=number, at=at, user=user, session=str(session), id=id, row=row)
