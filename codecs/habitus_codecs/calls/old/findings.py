"""What was seen in one call. It holds raw values, so it never leaves this package."""

import re
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from ...config import Category
from .below import Reach, look_below
from .hazards import LOCKED
from .places import MAX_WALKED, STREAMS, Place, Places
from .sensitive import could_be_sensitive, has_wildcard, is_control, is_steering, may_be_secret

MAX_PATH = 4096
MAX_PIECES = 32

SENSITIVE = "touches a sensitive path"
OURS = "touches Habitus's own files or controls"
HOLDS_SECRET = "reads a directory that holds a credential or Habitus's files"
WRITES_OUTSIDE = "writes outside the workspace"
MAY_WRITE = "may write outside the workspace, or to a file that steers an agent"

# "list" sees names only, "read" sees content, and "use" may do anything.
Access = Literal["list", "read", "use", "write"]

_SEPARATORS = re.compile(r"""[\s=:,@;|&<>()'"`]+""")
_OUR_CLI = re.compile(
    r"""(?:^|[\s/=;&|('"`]|-[a-z]{0,8}m)habitus(?:$|[\s@=\[:<>~;&|)'"`]|[./](?:cli|__main__|web))"""
)
# The settings page has no fixed address, so it is known by its routes.
_OUR_API = re.compile(r"auto-approval-llm|learning-store|api/+habitus|habitus/+api")


class Action(Struct, frozen=True):
    """A command that an allow rule has to match."""

    words: tuple[str, ...]
    paths: tuple[str, ...]  # all that it names, or none if they are not all known
    exact: bool  # whether the rule must name every word


class Findings:
    def __init__(self, places: Places, *, wide: bool = False) -> None:
        self.places, self.wide = places, wide
        self.categories: set[Category] = set()
        self.denied: str | None = None  # why it is hard denied
        self.fuse: str | None = None  # why the fuse tripped
        self.refusal: str | None = None  # why it has no signature
        self.complete = True  # whether every word was read as the shell will read it
        self.outside = False
        self.routine = True  # whether the host's assessor lets it be LOW
        self.paths: list[Place] = []  # every word that may be a path
        self.operands: list[Place] = []  # those that surely are
        self.written: list[Place] = []  # those of them that it writes
        self.guesses: list[Place] = []  # words picked out of prose or code
        self.folders: list[str] = []  # directories whose content is used
        self.commands: list[tuple[tuple[str, ...], str]] = []  # each command that runs, and its directory
        self.suspects: list[tuple[tuple[str, ...], str]] = []  # words that an unknown program may run
        self.actions: list[Action] = []
        self.plain = True  # whether the call does no more than its commands' words say
        self.branches: list[str] = []  # the current branch, for each command that implies it
        self.moved = False  # whether the shell may end up in another directory
        self.broad = True  # whether it may count as reading or editing the project
        self.obscure = False  # whether it reads, below a folder, a file that would be pinned if it were named
        self.runs: dict[str, str] = {}  # each file that says what it runs, with its digest
        self.scripted = False  # whether one of them is run as a program, and is not a runner's task file
        self.awaited: list[str] = []  # where there would be such a file, if there were one

    @property
    def never(self) -> str | None:
        """Completes "never learned: ..."."""
        locked = (why for category, why in LOCKED.items() if category in self.categories)
        return self.denied or self.fuse or next(locked, None) or self.refusal

    def apart(self) -> "Findings":
        """Empty findings for one part of the call, to be absorbed afterwards."""
        return Findings(self.places, wide=self.wide)

    def absorb(self, part: "Findings") -> None:
        self.denied, self.fuse = self.denied or part.denied, self.fuse or part.fuse
        self.refusal = self.refusal or part.refusal
        self.complete &= part.complete
        self.plain &= part.plain
        self.outside |= part.outside
        self.moved |= part.moved
        self.obscure |= part.obscure
        self.scripted |= part.scripted
        self.categories |= part.categories
        self.runs |= part.runs
        self.paths += part.paths
        self.operands += part.operands
        self.written += part.written
        self.guesses += part.guesses
        self.folders += part.folders
        self.commands += part.commands
        self.suspects += part.suspects
        self.actions += part.actions
        self.branches += part.branches
        self.awaited += part.awaited

    def refuse(self, why: str, *, unread: bool = False) -> None:
        self.refusal = self.refusal or why
        self.complete &= not unread

    def trip(self, why: str, category: Category | None = "protected") -> None:
        self.fuse = self.fuse or why
        if category:
            self.categories.add(category)

    def path(
        self, text: str, base: str, access: Access, *, sure: bool = True, reach: Reach | None = None
    ) -> Place:
        """Resolve a path, and trip the fuse if it is sensitive or is written outside the workspace.

        With `reach`, a folder is read to any depth.
        """
        places = self.places
        place = places.find(text, base)
        if place.path in STREAMS:
            return place
        self.paths.append(place)
        if sure:
            self.operands.append(place)
        if access == "write":
            self.written.append(place)
        for name in {place.path, place.written}:
            steers = access == "write" and is_steering(name.removeprefix(places.root.rstrip("/")))
            if steers or may_be_secret(name) or is_control(name, reading=access in ("list", "read")):
                self.trip(SENSITIVE)
        if places.is_ours(place):
            self.trip(OURS)
        if access != "list" and (place.kind == "dir" or place.path == places.root):
            self.folders.append(place.path)
            if reach:
                self._below(place.path, reach)
            elif places.holds_secret(place.path):
                self.trip(HOLDS_SECRET)
        if sure and not places.inside(place.path):
            self.outside = True
            if access == "write":
                self.trip(WRITES_OUTSIDE, None)
        return place

    def enter(self, text: str, base: str = "/") -> str:
        """A directory that a command runs in, resolved."""
        if text == self.places.root:
            return text
        place = self.path(text, base, "list", sure=False)
        if not self.places.inside(place.path):
            self.outside, self.plain = True, False
        return place.path

    def _below(self, folder: str, reach: Reach) -> None:
        sight = "secret" if self.places.holds_ours(folder) else look_below(folder, reach, self.places)
        self.obscure |= sight == "obscure"
        if sight == "secret":
            self.trip(HOLDS_SECRET)
        elif sight == "unseen":
            self.refuse(f"reads a directory with more than {MAX_WALKED:,} names below it")
            self.plain = False

    def may_write(self, text: str, base: str) -> None:
        """Check a word whose program may take it for where to write."""
        text = text.replace("file://", "")
        if "://" in text or self.places.exhausted:
            return
        value = text.partition("=")[2] if text.startswith("--") else text
        for piece in [value] if " " in value else pieces(value):
            place = self.places.find(piece, base)
            if piece[:1] not in "-" and place.path not in STREAMS:
                names = (
                    name.removeprefix(self.places.root.rstrip("/")) for name in (place.path, place.written)
                )
                if not self.places.inside(place.path) or any(map(is_steering, names)):
                    self.trip(MAY_WRITE, None)

    def mention(self, text: str, base: str, access: Access = "use") -> list[str]:
        """Check a value of unknown meaning, and each part of it that may be a path.

        Returns where its symlinks lead, to be pinned with it.
        """
        self.controls(text)
        targets = []
        prose, before = " " in text, len(self.paths)
        for piece in () if self.places.exhausted else pieces(text):
            place = self.path(piece, base, access, sure=False)
            if place.path != place.written:
                targets.append(place.path)
            # The program may expand a glob itself. A lone star is more often SQL or arithmetic.
            if not prose and has_wildcard(piece) and "://" not in text and ("." in piece or "_" in piece):
                self.glob(piece)
        if prose:
            self.guesses += self.paths[before + 1 :]
            del self.paths[before + 1 :]
        return targets

    def glob(self, pattern: str) -> None:
        if not self.places.spend(100 + len(pattern)):
            return
        if could_be_sensitive(pattern):
            self.trip("has a glob that could match a sensitive path")

    def controls(self, text: str) -> None:
        """Trip the fuse if the text may call Habitus's command line or settings page."""
        text = text.lower()
        if ("habitus" in text and _OUR_CLI.search(text)) or ("/" in text and _OUR_API.search(unquote(text))):
            self.trip(OURS, "harness-internal")


def pieces(text: str) -> list[str]:
    """The value, and the paths that may hide in it: `--in=a`, `-fa`, `@a`, `HEAD:a`, `sqlite:///a`."""
    if len(text) > MAX_PATH:
        return []
    found = [text]
    if _SEPARATORS.search(text):
        found += (
            piece for piece in _SEPARATORS.split(text, MAX_PIECES) if " " not in text or piece.strip("./")
        )
        found += [piece.lstrip("/") for piece in found if piece.startswith("//")]
    if text.startswith("-") and not text.startswith("--"):
        found += (text[2:], text[3:], text[4:])
    return [piece for piece in dict.fromkeys(found) if piece]
