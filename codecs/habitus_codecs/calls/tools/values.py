"""What one argument adds to a call's effects and signature. It is pinned unless its role lets it vary."""

import re

from msgspec import Struct

from ...config import Role
from ..disk import Disk
from ..disk.globs import has_wildcard
from ..disk.names import is_credential
from ..effects.paths import MAX_PATH, controls, glob, link_targets, mention
from ..records.effects import NOTHING, Access, Effects, Touch, refused, total
from ..records.refusals import Refusal
from ..records.signature import Piece, pin
from ..sites import site_of
from .arguments import snake, strings
from .declarations import Argument
from .paths import PATH_KEY, is_evident_path, read_path, slot_of, system_path

_TEXT_KEY = re.compile(r"(?:^|_)(?:contents?|text|string|str|body|message|description)$")
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:\w+ File|Move to): |(?:\+\+\+|---) [ab]/)([^\t\n]+)", re.MULTILINE)
_SHAPES = {
    type(None): "<null>",
    str: "<literal>",
    bool: "<boolean>",
    int: "<number>",
    float: "<number>",
    dict: "<object>",
}


class Value(Struct, frozen=True):
    """An argument, or one string in it, once it has been read.

    Attributes:
        shape: What the skeleton shows in its place. For a string, that is the slot of a path that may vary.
    """

    effects: Effects
    pins: tuple[Piece, ...] = ()
    shape: str | None = None


def read_value(argument: Argument, disk: Disk, base: str, access: Access) -> Value:
    """Paths in it start from `base`."""
    value, role = argument.value, argument.role
    found = [
        _read_string(snake(key), text, role, disk, base, access)
        for key, text in strings(argument.keys[-1], value)
    ]
    effects = total(each.effects for each in found)
    pins = tuple(piece for each in found for piece in each.pins)
    slots = {each.shape for each in found}
    if role == "any":
        return Value(effects, shape="<any>")
    if role == "site" and (site := site_of(value)):
        return Value(effects, (pin("", *argument.steps, tuple(site)),), "<site>")
    if role == "path" and _is_flat(value) and slots and None not in slots:
        return Value(
            effects, shape="".join(sorted(map(str, slots))) + ("" if isinstance(value, str) else "*")
        )
    return Value(effects, (*pins, pin("", *argument.steps, value)), _SHAPES.get(type(value), "<list>"))


def _is_flat(value: object) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list) and all(isinstance(each, str) for each in value)
    )


def _read_string(key: str, text: str, role: Role | None, disk: Disk, base: str, access: Access) -> Value:
    if role == "site" and site_of(text):
        # Its path is the server's, so only its name can be judged.
        return Value(controls(text) + (refused(Refusal.SENSITIVE) if is_credential(text) else NOTHING))
    if role == "path" or PATH_KEY.search(key):
        path = read_path(disk, text, base, access)
        slot = slot_of(disk, path, access) if role == "path" else None
        return Value(path.effects, () if slot else (pin("", path.place.path),), slot)
    effects = _patched(text, disk, base, access) + _filter(key, text, disk)
    if role == "any":
        return Value(effects + _free_text(key, text, disk, base, access))
    if len(text) > MAX_PATH or "\n" in text or _TEXT_KEY.search(key):
        names_credential = len(text) <= MAX_PATH and " " not in text and is_credential(text)
        return Value(effects + controls(text) + (refused(Refusal.SENSITIVE) if names_credential else NOTHING))
    mentioned = _mention(text, disk, base, access)
    links = link_targets(mentioned)
    return Value(effects + mentioned + _operand(key, text, disk, base), (pin("", links),) if links else ())


def _patched(text: str, disk: Disk, base: str, access: Access) -> Effects:
    """The effects on the files that the text names, if it is a patch."""
    headers = _PATCHED_FILE.finditer(text) if "***" in text or "+++" in text else ()
    return total(
        read_path(disk, found[1].strip(), base, access).effects for found in headers if not disk.exhausted
    )


def _filter(key: str, text: str, disk: Disk) -> Effects:
    return glob(disk, text) if key in ("glob", "include") and has_wildcard(text) else NOTHING


def _free_text(key: str, text: str, disk: Disk, base: str, access: Access) -> Effects:
    """The words of an `any` argument are no path, but a value that is nothing else is still judged."""
    if _TEXT_KEY.search(key):
        return NOTHING
    if is_evident_path(disk, text, base):
        return _mention(text, disk, base, access) + system_path(disk, disk.find(text, base))
    return controls(text) if "://" in text else NOTHING


def _mention(text: str, disk: Disk, base: str, access: Access) -> Effects:
    """A tool that reads or edits files names them in its path arguments, so its other words open nothing."""
    return mention(disk, text, base, "use" if access == "use" else "list")


def _operand(key: str, text: str, disk: Disk, base: str) -> Effects:
    """A word that is spelled like a path may be one, so an allow rule on paths has to cover it too."""
    if " " in text or not ("/" in text or "." in text) or (key in ("glob", "include") and has_wildcard(text)):
        return NOTHING
    place = disk.find(text, base)
    named = Effects(touches=(Touch(place, "list", "sure", disk.inside(place.path)),))
    return named + system_path(disk, place)
