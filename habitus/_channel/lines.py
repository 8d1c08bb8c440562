"""Defines the channel's messages, and reads lines into them. docs/channel.md describes each field."""

import codecs
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO, Literal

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
    """The fields that every message has. A message's `type` is the name of its class in lower case."""

    user: str
    workspace: str = "/"
    preset: str = "primary"
    at: float | str | None = None


class Begin(Line, kw_only=True):
    """A message from the user whose turn is not yet answered."""

    id: str
    text: str
    reply_to: str | None = None
    from_owner: bool = True


class Turn(Begin, kw_only=True):
    """A message from the user whose turn has completed."""


class Overlay(Line, kw_only=True):
    """Asks for the overlay. With a begun turn's `id`, the overlay is recorded as shown."""

    id: str | None = None
    session: str | None = None


class Complete(Line, kw_only=True):
    """Says that a begun turn has been answered."""

    id: str
    reply_id: str | None = None


class _Valued(Line, kw_only=True):
    """The fields of a message about one value of a preference."""

    id: str
    key: str
    value: str


class Feedback(_Valued, kw_only=True):
    """The owner's own choice, made in the host's UI."""

    everywhere: bool = False


class Observe(_Valued, kw_only=True):
    """A low-trust observation."""

    stance: Literal["support", "contradict"] = "support"


class Hint(_Valued, kw_only=True):
    """A wish that the host's own classifier found."""

    lasting: bool = False
    against: bool = False


class Offer(Line, kw_only=True):
    """Asks for the open offer."""

    id: str | None = None


class Answer(Line, kw_only=True):
    """The owner's yes or no to an offer."""

    id: str
    choices: dict[str, str | None]
    accept: bool
    everywhere: bool = False


class _Call(Line, kw_only=True):
    """The fields that describe a tool call."""

    session: str
    tool: str
    args: Any
    cwd: str | None = None
    effect: Effect | None = None


class Screen(_Call, kw_only=True):
    """Asks whether anything speaks against a call that the host would run unasked."""

    id: str | None = None
    persistent_shell: bool = False
    unattended: bool = False


class Check(_Call, kw_only=True):
    """Asks for the verdict on a call that the host would ask about."""

    id: str
    reason: str = ""
    direct: bool = False
    persistent_shell: bool = False


class Refuse(_Call, kw_only=True):
    """A person's denial together with its call, which need not have been checked."""

    id: str
    always: bool = False


class Resolve(Line, kw_only=True):
    """Says how the ask about a checked call ended."""

    id: str
    session: str
    allowed: bool
    by: By
    edited: bool = False
    always: bool = False


class Approvals(Line, kw_only=True):
    """Asks for the user's entries."""

    id: str | None = None


class Revoke(Line, kw_only=True):
    """Deletes one entry."""

    key: str
    id: str | None = None


class Erase(Line, kw_only=True):
    """Deletes all that is held on the user."""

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
TYPES = tuple(kind.__name__.lower() for kind in Message.__args__)
_decode = msgspec.json.Decoder(Message).decode
# msgspec quotes what it rejects, and that may be chat text. Each pair is such a complaint and its safe form.
_QUOTES = (
    (r"Invalid value .* - at `\$\.type`", "unknown type; the types are " + ", ".join(TYPES)),
    (r"Invalid (?:enum )?value .* - at `\$\.(\w+)`", r"unknown value for `\1`"),
    (r"Object contains unknown field `(?![A-Za-z_]{1,20}`\Z).*", "unknown field"),
)


def parse(line: bytes) -> Message:
    """Decode one line. The error for a bad line names the cause, and never quotes chat text."""
    if len(line) > MAX_LINE:
        raise HabitusError("invalid-input", "the line is longer than 1 MiB")
    try:
        message: Message = _decode(line)
        return message
    except msgspec.ValidationError as error:
        cause = _without_quotes(str(error))
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = _why_not_json(line, error)
    except RecursionError:
        cause = "the line is nested too deeply"
    raise HabitusError("invalid-input", cause)


def _without_quotes(complaint: str) -> str:
    """Reword a complaint of msgspec's if it quotes the input."""
    for pattern, safe in _QUOTES:
        if match := re.fullmatch(pattern, complaint, re.DOTALL):
            return match.expand(safe)
    return complaint


def _why_not_json(line: bytes, error: Exception) -> str:
    if isinstance(error, UnicodeError) or b"\0" in line:  # UTF-16 is full of NULs
        return "the line is not UTF-8"
    if b"}\r" in line:
        return "lines must end in LF or CRLF, not in CR alone"
    return f"each line must be one JSON object: {error}"


def call_of(message: _Call) -> dict[str, Any]:
    """Return the fields that describe a message's call, to make another message about the same call."""
    return {name: getattr(message, name) for name in _Call.__struct_fields__}


def is_a_no(message: Message) -> bool:
    """Whether the owner takes control back with this message: a denial, a revoke or a pause."""
    if isinstance(message, Begin):
        command = _typed_command(message)
        if command is None:
            return False
        # A command that names no call is about the last one, so it has to keep its place.
        return command.action == "pause" or bool(command.approvals and command.approvals.named)
    if isinstance(message, Resolve):
        return message.by == "human" and not message.allowed
    return isinstance(message, Refuse | Revoke)


def is_a_pause(message: Message) -> bool:
    command = _typed_command(message)
    return command is not None and command.action == "pause"


def is_always_allow(message: Message) -> bool:
    """Whether the message is the owner's typed command to always allow the last call."""
    command = _typed_command(message)
    return bool(command and command.approvals and command.approvals.change == "always-allow")


def _typed_command(message: Message) -> commands.Command | None:
    """Return the command that the owner typed in this message, if there is one."""
    if isinstance(message, Begin) and message.from_owner:
        return commands.parse(message.text, _CATALOG)
    return None


def milliseconds(at: float | str) -> int:
    """Convert a message's `at` to epoch milliseconds."""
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


class LineSplitter:
    """Cuts bytes into numbered, non-blank lines. Of an overlong line it keeps only enough to refuse it."""

    def __init__(self) -> None:
        self._count = 0  # of the lines so far, blank ones included
        self._unfinished = b""

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        """Return the lines that `data` completes. Empty `data` is the end of the input."""
        *whole, rest = (self._unfinished + (data or b"\n")).split(b"\n")
        self._unfinished = rest[: MAX_LINE + 8]  # still too long without a BOM and a CR
        found = []
        for number, raw in enumerate(whole, self._count + 1):
            line = raw.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r")
            if line.strip() or len(line) > MAX_LINE:
                found.append((number, line))
        self._count += len(whole)
        return found


def numbered(source: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield a file's non-blank lines with their numbers."""
    splitter = LineSplitter()
    while data := source.read(65536):
        yield from splitter.feed(data)
    yield from splitter.feed(b"")
