"""The channel's messages, and the reading of one line into one."""

import codecs
import re
from collections.abc import Iterator
from datetime import datetime
from io import RawIOBase
from typing import Any, Literal

import msgspec
from msgspec import Struct

from habitus_codecs import commands
from habitus_codecs.approvals import By
from habitus_codecs.call import Effect
from habitus_codecs.catalog import Catalog
from habitus_codecs.errors import HabitusError

MAX_LINE = 1024 * 1024
_LAST_MS = 250_000_000_000_000  # the year 9892
_CATALOG = Catalog({})  # a pause or a revoke reads the same whatever keys the host has


class Line(Struct, kw_only=True, forbid_unknown_fields=True, tag_field="type", tag=str.lower):
    user: str
    workspace: str = "/"
    preset: str = "primary"
    at: float | str | None = None


class Begin(Line, kw_only=True):
    id: str
    text: str
    reply_to: str | None = None
    from_owner: bool = True


class Turn(Begin, kw_only=True):
    pass


class Overlay(Line, kw_only=True):
    id: str | None = None
    session: str | None = None


class Complete(Line, kw_only=True):
    id: str
    reply_id: str | None = None


class _Valued(Line, kw_only=True):
    id: str
    key: str
    value: str


class Feedback(_Valued, kw_only=True):
    everywhere: bool = False


class Observe(_Valued, kw_only=True):
    stance: Literal["support", "contradict"] = "support"


class Hint(_Valued, kw_only=True):
    lasting: bool = False
    against: bool = False


class Offer(Line, kw_only=True):
    id: str | None = None


class Answer(Line, kw_only=True):
    id: str
    choices: dict[str, str | None]
    accept: bool
    everywhere: bool = False


class _Call(Line, kw_only=True):
    session: str
    tool: str
    args: Any
    cwd: str | None = None
    effect: Effect | None = None


class Screen(_Call, kw_only=True):
    id: str | None = None
    persistent_shell: bool = False
    unattended: bool = False


class Check(_Call, kw_only=True):
    id: str
    reason: str = ""
    direct: bool = False
    persistent_shell: bool = False


class Refuse(_Call, kw_only=True):
    id: str
    always: bool = False


class Resolve(Line, kw_only=True):
    id: str
    session: str
    allowed: bool
    by: By
    edited: bool = False
    always: bool = False


class Approvals(Line, kw_only=True):
    id: str | None = None


class Revoke(Line, kw_only=True):
    key: str
    id: str | None = None


class Erase(Line, kw_only=True):
    id: str | None = None


Message = (
    Turn
    | Begin
    | Overlay
    | Complete
    | Observe
    | Feedback
    | Check
    | Resolve
    | Approvals
    | Revoke
    | Erase
    | Hint
    | Offer
    | Answer
    | Refuse
    | Screen
)
_decode = msgspec.json.Decoder(Message).decode
# msgspec quotes what it rejects, and that may be chat text.
_QUOTES = (
    (
        r"Invalid value .* - at `\$\.type`",
        "unknown type; the types are " + ", ".join(k.__name__.lower() for k in Message.__args__),
    ),
    (r"Invalid (?:enum )?value .* - at `\$\.(\w+)`", r"unknown value for `\1`"),
    (r"Object contains unknown field `(?![A-Za-z_]{1,20}`\Z).*", "unknown field"),
)


def parse(line: bytes) -> Message:
    if len(line) > MAX_LINE:
        raise HabitusError("invalid-input", "the line is longer than 1 MiB")
    try:
        message: Message = _decode(line)
        return message
    except msgspec.ValidationError as error:
        cause = str(error)
        for pattern, safe in _QUOTES:
            if match := re.fullmatch(pattern, cause, re.DOTALL):
                cause = match.expand(safe)
    except (msgspec.DecodeError, UnicodeError) as error:
        unreadable = isinstance(error, UnicodeError) or b"\0" in line
        cause = "the line is not UTF-8" if unreadable else f"each line must be one JSON object: {error}"
        if b"}\r" in line and not unreadable:
            cause = "lines must end in LF or CRLF, not in CR alone"
    except RecursionError:
        cause = "the line is nested too deeply"
    raise HabitusError("invalid-input", cause)


def call_of(message: _Call) -> dict[str, Any]:
    """The fields that name a call, for another message about it."""
    return {name: getattr(message, name) for name in _Call.__struct_fields__}


def is_a_no(message: Message) -> bool:
    """Whether the owner takes control back with it: a denial, a revoke or a pause."""
    if isinstance(message, Resolve):
        return message.by == "human" and not message.allowed
    if command := _command(message):
        # With no name it is about the last call, so it has to keep its place.
        return command.action == "pause" or bool(command.approvals and command.approvals.named)
    return isinstance(message, Refuse | Revoke)


def is_a_pause(message: Message) -> bool:
    command = _command(message)
    return command is not None and command.action == "pause"


def is_always_allow(message: Message) -> bool:
    command = _command(message)
    return bool(command and command.approvals and command.approvals.change == "always-allow")


def _command(message: Message) -> commands.Command | None:
    if isinstance(message, Begin) and message.from_owner:
        return commands.parse(message.text, _CATALOG)
    return None


def milliseconds(at: float | str) -> int:
    try:
        if isinstance(at, str):
            moment = datetime.fromisoformat(at.strip().upper())
            if moment.tzinfo is None:
                raise HabitusError("invalid-input", "`at` needs a time zone, such as Z or +01:00")
            at = round(moment.timestamp() * 1000)
        if 0 <= at <= _LAST_MS:
            return int(at)
    except (ValueError, OverflowError):
        pass
    raise HabitusError(
        "invalid-input", "`at` must be epoch milliseconds or RFC 3339, as in 2026-03-01T09:00:00Z"
    )


class Splitter:
    """Cuts bytes into numbered, non-blank lines. Of an overlong line only enough is kept to tell."""

    def __init__(self) -> None:
        self._number, self._rest = 0, b""

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        """Empty `data` is the end of the input."""
        *whole, rest = (self._rest + data).split(b"\n") if data else (self._rest, b"")
        lines = [
            (n, line.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r"))
            for n, line in enumerate(whole, self._number + 1)
        ]
        self._number, self._rest = self._number + len(whole), rest[: MAX_LINE + 8]
        return [(n, line) for n, line in lines if line.strip() or len(line) > MAX_LINE]


def chunks(source: RawIOBase) -> Iterator[list[tuple[int, bytes]]]:
    """A file's lines, as they arrive."""
    splitter = Splitter()
    while data := source.read(65536):
        yield splitter.feed(data)
    yield splitter.feed(b"")
