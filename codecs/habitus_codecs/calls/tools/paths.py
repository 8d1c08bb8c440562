"""The paths that a tool's arguments name."""

import re

from msgspec import Struct

from ..disk import Disk, Place, Reach
from ..disk.globs import has_wildcard
from ..disk.names import is_obscure, is_steering, is_system, may_be_secret
from ..effects.paths import MAX_PATH, glob, mention, touch
from ..records.effects import INDIRECT, NOTHING, Access, Action, Effects, refused
from ..records.refusals import Refusal

# This matches the name, in snake case, of an argument that holds a path.
PATH_KEY = re.compile(r"(?:^|_)(?:paths?|files?|file_?names?|dir|directory|folder|cwd|workdir)$")

# A tool might expand, parse or trim a path that is spelled like this.
_ODD = re.compile(r"^[~-]|[*?{$:\\\n\0]|^\s|\s$|^$")
# Text like this starts at the root, a home, a drive or the current folder, or it climbs with `..`.
_ANCHORED = re.compile(r"(?:~\w*|\.\.?|file:|[A-Za-z]:)?[/\\]|\S*[/\\]\.\.(?:[/\\]|$)|(?:~|\.\.)$")


class Path(Struct, frozen=True):
    """Where a tool's path leads.

    Attributes:
        is_odd: Whether the tool may reach another place. It may expand or parse the path itself,
            or take `..` off the spelling before it follows links.
    """

    place: Place
    is_odd: bool
    effects: Effects


def read_path(disk: Disk, text: str, base: str, access: Access, reach: Reach | None = None) -> Path:
    """Resolve `text` from the folder `base`, and find the effects of accessing it.

    `reach` says which files are opened below a folder. An odd path is judged in each way that it may be read.
    """
    place = disk.find(text, base)
    effects = touch(disk, place, access, reach=reach) + system_path(disk, place)
    if has_wildcard(text):
        effects += glob(disk, text)
    spelled = disk.find(place.written)
    is_odd = bool(_ODD.search(text)) or spelled.path != place.path
    if is_odd:
        effects += mention(disk, text, base, access) + touch(disk, spelled, access) + INDIRECT
    return Path(place, is_odd, effects)


def system_path(disk: Disk, place: Place) -> Effects:
    """Return a refusal if the place is in one of the system's folders, and outside the workspace."""
    is_the_systems = not disk.inside(place.path) and (is_system(place.path) or is_system(place.written))
    return refused(Refusal.SENSITIVE) if is_the_systems else NOTHING


def as_action(effects: Effects) -> Effects:
    """Return the `Action` that an allow rule has to match for a tool: all the paths that it surely names."""
    return Effects(actions=(Action((), tuple(place.path for place in effects.operands)),))


def slot_of(disk: Disk, path: Path, access: Access) -> str | None:
    """Return the slot that stands for a declared path in a signature, or None if the path may not vary."""
    place = path.place
    if path.is_odd or not disk.inside(place.path) or place.kind == "other" or path.effects.opens_private:
        return None
    if place.path == disk.root:
        return "<root>"
    below = "/" + place.path.removeprefix(disk.root).lstrip("/")
    is_hidden_or_steering = "/." in below or is_steering(below)
    if is_obscure(below) or (access != "read" and is_hidden_or_steering):
        return None
    # An ignored file is private, and so is a folder in which a new file would be.
    probe = disk.find("file", place.path) if place.kind == "dir" else place
    if disk.sharing(probe) != "shared":
        return None
    return "<dir>" if place.kind == "dir" else "<path>"


def is_evident_path(disk: Disk, text: str, base: str) -> bool:
    """Whether free text can only be meant as a path. "teacher credentials" and "Europe/Paris" need not be."""
    if len(text) > MAX_PATH or "\n" in text or disk.exhausted:
        return False
    if _ANCHORED.match(text):
        return True
    if " " in text or "://" in text or not ("." in text or "/" in text):
        return False
    is_spelled_as_one = text.startswith(".") or "/" in text
    return (is_spelled_as_one and may_be_secret(f"/{text}")) or disk.find(text, base).kind != "missing"
