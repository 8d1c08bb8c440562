"""A tool's arguments as JSON: whether they can be read at all, and the values and commands that they hold."""

import math
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice

from ..records.refusals import Refusal
from .naming import snake_case

# Arguments are refused past this nesting, this many values in all, or this many characters in all.
MAX_DEPTH = 32
MAX_VALUES = 4096
MAX_TEXT = 1 << 20
# The search for commands stops at this many items of one list or object, and cuts each word to this length.
MAX_LISTED = 256
MAX_WORD = 4096
# Only this many characters at the end of an argument's name are read.
MAX_KEY = 64
# Arguments that were refused are still searched for something denied, within these limits.
MAX_SALVAGED = 64
MAX_SALVAGED_TEXT = 16_384

MORE_WORDS = ("args", "arguments")  # These may hold the rest of a command.
_COMMAND_KEYS = ("command", "cmd", "commands")


def refusal_of(args: object) -> Refusal | None:
    """Return why the arguments cannot be read, or None if they are a JSON object within the limits."""
    if not isinstance(args, dict):
        return Refusal.NOT_AN_OBJECT
    pending: list[tuple[object, int]] = [(args, 0)]
    values = size = 0
    while pending:
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            return Refusal.NESTED_TOO_DEEP
        if isinstance(value, dict | list | tuple):
            values += len(value)
            if values > MAX_VALUES:
                return Refusal.TOO_MANY_ARGUMENTS
            pending += ((item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))
        if not _is_json(value):
            return Refusal.NOT_JSON
        size += _own_size(value)
    return Refusal.TOO_LONG if size > MAX_TEXT else None


def _is_json(value: object) -> bool:
    """Whether JSON can express this value. The items of a list or an object are not looked at."""
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value)
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return value.bit_length() <= 1024
    return value is None or isinstance(value, str | list | tuple)


def _own_size(value: object) -> int:
    """Return the characters of a string, or of an object's keys. Items are counted separately."""
    if isinstance(value, dict):
        return sum(map(len, value))
    return len(value) if isinstance(value, str) else 0


def salvaged(args: object) -> dict[str, object]:
    """Return the first short strings of refused arguments, since one may name a path that is denied."""
    given = args if isinstance(args, dict) else {"command": args}
    return {
        key[-MAX_KEY:]: value
        for key, value in islice(given.items(), MAX_SALVAGED)
        if isinstance(key, str) and isinstance(value, str) and len(value) <= MAX_SALVAGED_TEXT
    }


def key_name(key: str) -> str:
    """Return an argument's name as the patterns expect it: in snake case, and only its end if it is long."""
    return snake_case(key[-MAX_KEY:])


def leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    """Yield every value in an argument that is no list or object, with the nearest key above it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(name, item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(key, item)
    else:
        yield key, value


def strings(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield every string in an argument, with the nearest key above it. An object's keys count too."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield "", name
            yield from strings(name, item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings(key, item)


def commands(args: object) -> list[str]:
    """Return the lines that a tool may hand to a shell, going by the names of its arguments."""
    if not isinstance(args, dict):
        return []
    # Refused arguments may hold one part many times over, so they are not searched in depth.
    depth = 0 if refusal_of(args) else 2
    return list(islice(_commands(args, depth), MAX_LISTED))


def _commands(args: Mapping[str, object], depth: int) -> Iterator[str]:
    """Yield the command lines in this object, and in the objects up to `depth` levels below it."""
    for key, value in islice(args.items(), MAX_LISTED):
        if isinstance(key, str) and key.lower() in _COMMAND_KEYS:
            yield from _as_line(key.lower(), value, args)
        for item in value[:MAX_LISTED] if isinstance(value, list) else [value]:
            if depth and isinstance(item, dict):
                yield from _commands(item, depth - 1)


def _as_line(key: str, value: object, siblings: Mapping[str, object]) -> Iterator[str]:
    """Yield a command argument as shell text, if it is a string or a list of strings.

    A string is followed by the words of a sibling `args`. A list holds lines if it is called `commands`,
    and otherwise the words of one command.
    """
    if isinstance(value, str):
        more_words = _words(next(filter(None, map(siblings.get, MORE_WORDS)), None))
        yield " ".join((value, *map(shlex.quote, more_words)))
    elif words := _words(value):
        yield "\n".join(words) if key == "commands" else shlex.join(words)


def _words(value: object) -> list[str]:
    """Return the strings of a list, within the limits. Any other value has none."""
    items = value[:MAX_LISTED] if isinstance(value, list | tuple) else ()
    return [word[:MAX_WORD] for word in items if isinstance(word, str)]
