"""Read a call to any tool. Its skeleton is `name(key:type,…)`, and its values are pinned unless declared."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from ...call import Coverage
from ..disk import EVERYTHING, Disk
from ..effects.paths import touch
from ..records.effects import Access, Effects, total
from ..records.signature import Draft, Piece, is_plain, pin, show
from ..redaction import redact
from ..sites import site_of
from .arguments import key_name, strings
from .declarations import Argument, Declared
from .paths import PATH_KEY, as_action
from .values import Value, read_value

# An entry shows at most this many characters of a value, and this many values.
MAX_SHOWN = 40
MAX_SHOWN_VALUES = 4

_Varies = Literal["file", "folder", "page", "argument"]
# What each slot of a skeleton lets vary, in the words of `Coverage`.
_VARIES: dict[str, _Varies] = {"<path>": "file", "<dir>": "folder", "<site>": "page", "<any>": "argument"}
# A tool's own paths start from one of these arguments.
_BASES = ("cwd", "workdir", "working_directory")
_SEARCHER = re.compile(r"(?:^|_)(?:(?:rip)?grep|search_files)(?:_|$)")


def read_general(
    tool: str, args: Mapping[str, object], declared: Declared, access: Access, disk: Disk, cwd: str
) -> Draft:
    """Return the draft of a call whose values are all pinned, but for those that `declared` lets vary.

    `access` is what the tool is taken to do with the paths that it is given.
    """
    folder = disk.find(cwd)
    start = start_of(args, disk, folder.path)
    arguments = declared.arguments(args)
    values = [
        read_value(each, disk, folder.path if each.name in _BASES else start, access) for each in arguments
    ]
    effects = total([touch(disk, folder, "enter", certainty="maybe"), *(value.effects for value in values)])
    effects += searched(tool, arguments, disk, start)
    effects += as_action(effects)
    fields, pins = _fields(arguments, values, declared)
    names_outside = any(not each.inside and each.certainty == "sure" for each in effects.touches)
    if names_outside and declared.roles:
        # The outside path may be the folder that the declared paths start from, or the source of what is
        # written to them, so they no longer vary.
        pins.append(pin("", [each.value for each in arguments if each.role == "path"]))
    shapes = "".join(fields)
    coverage = Coverage(
        "site" if "<site>" in shapes else "call",
        shown_name(tool),
        varies=tuple(what for slot, what in _VARIES.items() if slot in shapes),
        shown=shown_values(arguments),
        only=() if folder.path == disk.root else ("folder",),
    )
    return Draft((*pins, *signed(tool, fields, folder.path, disk)), effects, coverage)


def start_of(args: Mapping[str, object], disk: Disk, folder: str) -> str:
    """Return where the tool's relative paths start: at its own `cwd` argument, or else at `folder`."""
    for key in _BASES:
        if isinstance(base := args.get(key), str):
            return disk.find(base, folder).path
    return folder


def searched(tool: str, arguments: Sequence[Argument], disk: Disk, start: str) -> Effects:
    """Return the reads of a tool that is named like grep: all below its paths, or else below `start`."""
    if not _SEARCHER.search(key_name(tool)):
        return Effects()
    given = [each for each in arguments if each.role == "path" or PATH_KEY.search(key_name(each.name))]
    paths = [text for each in given for _, text in strings("", each.value)] or ["."]
    return total(touch(disk, disk.find(path, start), "read", reach=EVERYTHING) for path in paths)


def signed(tool: str, fields: Sequence[str], folder: str, disk: Disk) -> Iterator[Piece]:
    """Yield the end of a tool's signature, which is its skeleton.

    A folder other than the workspace is pinned before it, and so is a name that the skeleton cannot show.
    """
    if folder != disk.root:
        yield pin("", folder)
    if not is_plain(tool):
        yield pin("", tool)
    yield show(f"{shown_name(tool)}({','.join(fields)})")


def shown_name(tool: str) -> str:
    """Return the tool's name, or a placeholder if the name could be hiding a secret."""
    return tool if is_plain(tool) else "<tool>"


def _fields(
    arguments: Sequence[Argument], values: Sequence[Value], declared: Declared
) -> tuple[list[str], list[Piece]]:
    """Return each `key:type` of the skeleton, and the pins that go with them.

    An `any` argument is listed as it was declared, whether it is given or not, so that leaving an optional
    one out makes no new signature.
    """
    fields = {(name, f"{name}:<any>") for name, role in declared.roles if role == "any"}
    pins: list[Piece] = []
    for argument, value in zip(arguments, values, strict=True):
        is_left_out = argument.role and argument.value is None
        if argument.role == "any" or is_left_out:
            continue
        pins += value.pins
        shown_key = argument.name
        if not is_plain(argument.name):
            shown_key = "<key>"
            pins.append(pin("", argument.name))
        fields.add((argument.name, f"{shown_key}:{value.shape}"))
    return [field for _, field in sorted(fields)], pins


def shown_values(arguments: Sequence[Argument]) -> tuple[tuple[str, str], ...]:
    """Return the names and values that the owner is shown, to tell this entry from its neighbours."""
    shown = []
    for argument in arguments:
        if argument.role == "site" and (site := site_of(argument.value)):
            shown.append(("host", site.shown))
        elif argument.role == "shown" and argument.value is not None and is_plain(argument.name):
            shown.append((argument.name, _shortened(argument.keys[-1], argument.value)))
    return tuple(shown[:MAX_SHOWN_VALUES])


def _shortened(key: str, value: object) -> str:
    """Return a value as short text, without secrets or control characters.

    It is redacted before it is cut, since half of a secret might not be recognised.
    """
    redacted = redact({key: value})
    [safe] = redacted.values() if isinstance(redacted, dict) else [redacted]
    text = safe if isinstance(safe, str) else json.dumps(safe, ensure_ascii=False)
    start = "".join(char if char.isprintable() else " " for char in text[:MAX_SHOWN])
    return f"{start}…" if len(text) > MAX_SHOWN else start
