"""A tool's arguments as JSON: whether they can be read at all, and the values and commands that they hold."""

import math
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice

from ..records.refusals import Refusal
from .naming import words_of

MAX_DEPTH = 32
MAX_VALUES = 4096
MAX_TEXT = 1 << 20
MAX_LISTED = 256
MAX_WORD = 4096
MAX_KEY = 64
# How much of arguments that were refused is still searched for something denied.
MAX_SALVAGED = 64
MAX_SALVAGED_TEXT = 16_384

_COMMAND_KEYS = ("command", "cmd", "commands")


def refusal_of(args: object) -> Refusal | None:
    """Why these are not a JSON object of a size that can be read quickly."""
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
    """Whether JSON has such a value, whatever it may hold."""
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value)
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return value.bit_length() <= 1024
    return value is None or isinstance(value, str | list | tuple)


def _own_size(value: object) -> int:
    if isinstance(value, dict):
        return sum(map(len, value))
    return len(value) if isinstance(value, str) else 0


def salvaged(args: object) -> dict[str, object]:
    """The first short strings of arguments that were refused, since one may name a path that is denied."""
    given = args if isinstance(args, dict) else {"command": args}
    return {
        key[-MAX_KEY:]: value
        for key, value in islice(given.items(), MAX_SALVAGED)
        if isinstance(key, str) and isinstance(value, str) and len(value) <= MAX_SALVAGED_TEXT
    }


def snake(key: str) -> str:
    """The end of an argument's name, in snake case."""
    return "_".join(words_of(key[-MAX_KEY:]))


def leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    """Every value in an argument that is no list or object, with the nearest key above it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(name, item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(key, item)
    else:
        yield key, value


def strings(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Every string in an argument, with the nearest key above it. An object's keys are strings too."""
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
    """The lines that a tool may hand to a shell, going by the names of its arguments."""
    if not isinstance(args, dict):
        return []
    # Refused arguments may hold one part many times over, so they are not searched in depth.
    return list(islice(_commands(args, 0 if refusal_of(args) else 2), MAX_LISTED))


def _commands(args: Mapping[str, object], depth: int) -> Iterator[str]:
    for key, value in islice(args.items(), MAX_LISTED):
        if isinstance(key, str) and key.lower() in _COMMAND_KEYS:
            if isinstance(value, str):
                yield " ".join((value, *map(shlex.quote, _words(args.get("args") or args.get("arguments")))))
            elif words := _words(value):
                yield "\n".join(words) if key.lower() == "commands" else shlex.join(words)
        for item in value[:MAX_LISTED] if isinstance(value, list) else [value]:
            if depth and isinstance(item, dict):
                yield from _commands(item, depth - 1)


def _words(value: object) -> list[str]:
    items = value[:MAX_LISTED] if isinstance(value, list | tuple) else ()
    return [word[:MAX_WORD] for word in items if isinstance(word, str)]
