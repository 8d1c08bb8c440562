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
from .arguments import key_name, strings
from .declarations import Argument
from .paths import PATH_KEY, is_evident_path, read_path, slot_of, system_path

# This matches the name of an argument that holds prose or a file's content.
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
        pins: What the value adds to the key, without being shown.
        shape: What the skeleton shows in the argument's place. One string has a shape only if it is a path
            that may vary, and the shape is then its slot.
    """

    effects: Effects
    pins: tuple[Piece, ...] = ()
    shape: str | None = None


def read_value(argument: Argument, disk: Disk, base: str, access: Access) -> Value:
    """Judge every string in an argument, and pin it unless its role lets it vary. Paths start at `base`."""
    value, role = argument.value, argument.role
    found = [
        _read_string(key_name(key), text, role, disk, base, access)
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
        repeats = "*" if isinstance(value, list) else ""
        return Value(effects, shape="".join(sorted(map(str, slots))) + repeats)
    return Value(effects, (*pins, pin("", *argument.steps, value)), _SHAPES.get(type(value), "<list>"))


def _is_flat(value: object) -> bool:
    """Whether the value is a string, or a list of nothing but strings."""
    return isinstance(value, str) or (
        isinstance(value, list) and all(isinstance(each, str) for each in value)
    )


def _read_string(key: str, text: str, role: Role | None, disk: Disk, base: str, access: Access) -> Value:
    """Judge one string as a site, a path, free text, prose, or a word that may be a path.

    The pins that it returns are the places that the string leads to, since a link may be changed later.
    """
    if role == "site" and site_of(text):
        # The URL's path is on the server, so only its name can be judged.
        return Value(controls(text) + _refused_if_credential(text))
    if role == "path" or PATH_KEY.search(key):
        path = read_path(disk, text, base, access)
        slot = slot_of(disk, path, access) if role == "path" else None
        return Value(path.effects, () if slot else (pin("", path.place.path),), slot)
    effects = _patched_files(text, disk, base, access)
    if _is_file_filter(key, text):
        effects += glob(disk, text)
    if role == "any":
        return Value(effects + _free_text(key, text, disk, base, access))
    if len(text) > MAX_PATH or "\n" in text or _TEXT_KEY.search(key):
        return Value(effects + _prose(text))
    mentioned = _mention(text, disk, base, access)
    links = link_targets(mentioned)
    return Value(effects + mentioned + _operand(key, text, disk, base), (pin("", links),) if links else ())


def _refused_if_credential(text: str) -> Effects:
    return refused(Refusal.SENSITIVE) if is_credential(text) else NOTHING


def _patched_files(text: str, disk: Disk, base: str, access: Access) -> Effects:
    """Return the effects on the files that the text names, if it is a patch."""
    headers = _PATCHED_FILE.finditer(text) if "***" in text or "+++" in text else ()
    return total(
        read_path(disk, found[1].strip(), base, access).effects for found in headers if not disk.exhausted
    )


def _is_file_filter(key: str, text: str) -> bool:
    """Whether the argument is a glob that chooses files, as in `include="*.py"`."""
    return key in ("glob", "include") and has_wildcard(text)


def _free_text(key: str, text: str, disk: Disk, base: str, access: Access) -> Effects:
    """Return the effects of a string in an `any` argument.

    Its words are not searched for paths. It is judged only if it evidently is a path, or holds a URL.
    """
    if _TEXT_KEY.search(key):
        return NOTHING
    if is_evident_path(disk, text, base):
        return _mention(text, disk, base, access) + system_path(disk, disk.find(text, base))
    return controls(text) if "://" in text else NOTHING


def _prose(text: str) -> Effects:
    """Refuse pinned prose that reaches for Habitus's controls, or is nothing but a credential's path."""
    is_one_word = len(text) <= MAX_PATH and " " not in text
    return controls(text) + (_refused_if_credential(text) if is_one_word else NOTHING)


def _mention(text: str, disk: Disk, base: str, access: Access) -> Effects:
    """Return the effects of the paths that a string may mention.

    A tool that reads or edits files names them in its path arguments, so its other words open nothing.
    """
    return mention(disk, text, base, "use" if access == "use" else "list")


def _operand(key: str, text: str, disk: Disk, base: str) -> Effects:
    """Count a word that is spelled like a path as one, so that an allow rule on paths has to cover it too."""
    is_spelled_like_path = " " not in text and ("/" in text or "." in text)
    if not is_spelled_like_path or _is_file_filter(key, text):
        return NOTHING
    place = disk.find(text, base)
    named = Effects(touches=(Touch(place, "list", "sure", disk.inside(place.path)),))
    return named + system_path(disk, place)
