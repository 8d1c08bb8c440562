"""The effects of naming a path, for shell commands and tools alike."""

import re
from urllib.parse import unquote

from ..disk import EVERYTHING, STREAMS, Disk, Place, Reach, Sharing
from ..disk.globs import could_be_sensitive, has_wildcard
from ..disk.names import is_steering
from ..records.effects import INDIRECT, NOTHING, Access, Certainty, Effects, Touch, refused, total
from ..records.refusals import Refusal

MAX_PATH = 4096
MAX_PIECES = 32

_SEPARATORS = re.compile(r"""[\s=:,@;|&<>()'"`]+""")
_OUR_CLI = re.compile(
    r"""(?:^|[\s/=;&|('"`]|-[a-z]{0,8}m)habitus(?:$|[\s@=\[:<>~;&|)'"`]|[./](?:cli|__main__|web))"""
)
# The settings page has no fixed address, so it is known by its routes.
_OUR_API = re.compile(r"auto-approval-llm|learning-store|api/+habitus|habitus/+api")


def touch(
    disk: Disk,
    place: Place,
    access: Access,
    *,
    certainty: Certainty = "sure",
    reach: Reach | None = None,
    sharing: Sharing | None = None,
) -> Effects:
    """Return the effects of using one path, with all that the disk must say for the path to be rated.

    With `reach`, a folder is read to any depth. Give `sharing` if the command opens less than that.
    """
    if place.path in STREAMS:
        return NOTHING
    sharing = sharing or _sharing(disk, place, access, reach)
    return Effects(
        touches=(Touch(place, access, certainty, disk.inside(place.path), disk.is_ours(place), sharing),)
    )


def enter(disk: Disk, text: str, base: str = "/") -> tuple[str, Effects]:
    """Resolve a directory that a command runs in. Return its path, and the effects of being there."""
    if text == disk.root:
        return text, NOTHING
    place = disk.find(text, base)
    effects = touch(disk, place, "enter", certainty="maybe")
    return place.path, effects if disk.inside(place.path) else effects + INDIRECT


def _sharing(disk: Disk, place: Place, access: Access, reach: Reach | None) -> Sharing:
    """Look up whether the project shares what this access opens. Entering and listing open nothing."""
    if access in ("enter", "list"):
        return "shared"
    if place.kind != "dir" and place.path != disk.root:
        return disk.sharing(place, EVERYTHING) if access == "read" else "shared"
    if reach is not None:
        return disk.sharing(place, reach)
    return "secret" if disk.holds_secret(place.path) else "shared"


def mention(disk: Disk, text: str, base: str, access: Access = "use") -> Effects:
    """Return the effects of a value whose meaning is not known. Each piece of the value may be a path."""
    found = [controls(text)]
    is_prose = " " in text
    for at, piece in enumerate(() if disk.exhausted else pieces(text)):
        certainty: Certainty = "guess" if is_prose and at else "maybe"
        found.append(touch(disk, disk.find(piece, base), access, certainty=certainty))
        if not is_prose and "://" not in text and _is_file_glob(piece):
            found.append(glob(disk, piece))
    return total(found)


def _is_file_glob(piece: str) -> bool:
    """Whether a piece looks like a glob that a program may expand itself. A lone star is more often SQL."""
    return has_wildcard(piece) and ("." in piece or "_" in piece)


def link_targets(effects: Effects) -> list[str]:
    """Return where the symlinks among these paths lead.

    A pinned word is pinned together with those targets.
    """
    return [each.place.path for each in effects.touches if each.place.path != each.place.written]


def glob(disk: Disk, pattern: str) -> Effects:
    """Refuse a glob if it could match a sensitive name, whatever exists today."""
    if disk.spend(100 + len(pattern)) and could_be_sensitive(pattern):
        return refused(Refusal.SENSITIVE_GLOB)
    return NOTHING


def controls(text: str) -> Effects:
    """Refuse a text if it may call Habitus's command line or its settings page."""
    text = text.lower()
    if ("habitus" in text and _OUR_CLI.search(text)) or ("/" in text and _OUR_API.search(unquote(text))):
        return refused(Refusal.OUR_CONTROLS)
    return NOTHING


def may_write(disk: Disk, text: str, base: str) -> Effects:
    """Refuse a word that its program may take for where to write, if that place is off limits."""
    text = text.replace("file://", "")
    if "://" in text or disk.exhausted:
        return NOTHING
    value = text.partition("=")[2] if text.startswith("--") else text
    candidates = [value] if " " in value else pieces(value)
    places = [disk.find(piece, base) for piece in candidates if not piece.startswith("-")]
    return refused(Refusal.MAY_WRITE) if any(_is_off_limits(disk, place) for place in places) else NOTHING


def _is_off_limits(disk: Disk, place: Place) -> bool:
    """Whether a place is outside the workspace, or is a file that steers an agent or runs later."""
    if place.path in STREAMS:
        return False
    names = (name.removeprefix(disk.root.rstrip("/")) for name in (place.path, place.written))
    return not disk.inside(place.path) or any(map(is_steering, names))


def pieces(text: str) -> list[str]:
    """Return the value, and the paths that may hide in it: `--in=a`, `-fa`, `@a`, `HEAD:a`, `sqlite:///a`."""
    if len(text) > MAX_PATH:
        return []
    found = [text]
    if _SEPARATORS.search(text):
        parts = _SEPARATORS.split(text, MAX_PIECES)
        found += (part for part in parts if " " not in text or part.strip("./"))
        found += [part.lstrip("/") for part in found if part.startswith("//")]
    if text.startswith("-") and not text.startswith("--"):
        found += (text[2:], text[3:], text[4:])
    return list(filter(None, dict.fromkeys(found)))
