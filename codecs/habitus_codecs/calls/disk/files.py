"""The file system as one call sees it. No other module makes a system call, and this one counts its work.

There are three budgets. `MAX_LOOKS` is for the paths and globs that a call names, `MAX_WALKED` for the names
below the folders that it searches or depends on, and `MAX_ON_LOOP` for all that is done on an event loop.
"""

import math
import os
import stat
import time
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from typing import Any, Literal, TypeVar

from msgspec import Struct

from .globs import has_wildcard, widened
from .names import belongs_to_machine, is_database

MAX_LINKS = 40
MAX_LOOKS = 20_000  # in directory entries
MAX_MATCHES = 1000  # for one glob
MAX_WALKED = 30_000  # in directory entries, for one walk
MAX_ON_LOOP = 400  # in directory entries
MAX_TEXT = 1 << 20  # the largest script, manifest or ignore file
MAX_READ = 320 << 20  # the bytes read for one call
MAX_REMEMBERED = 2 * MAX_WALKED  # the files whose parsed content is kept between calls
STREAMS = frozenset({"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"})

Kind = Literal["missing", "file", "dir", "other"]
T = TypeVar("T")

_KINDS: dict[int, Kind] = {stat.S_IFDIR: "dir", stat.S_IFREG: "file"}

# What each parser made of each file, with the file's stamp at that time. Threads share it without a lock,
# since the worst that a race can do is to have a file parsed twice.
_remembered: dict[tuple[str, object], tuple[tuple[int, ...], Any]] = {}


class SlowError(Exception):
    """There is too much file work for the event loop. The call must be read again on a thread."""


class TooLargeError(Exception):
    """A walk has met more than may be looked at."""


class Place(Struct, frozen=True):
    """Where a path leads."""

    path: str  # absolute, through every symlink
    written: str  # absolute, by spelling alone
    kind: Kind


class Protected:
    """Habitus's own files, and any that the host protects, as given and as resolved."""

    def __init__(self, paths: Iterable[str]) -> None:
        given = [os.path.abspath(os.path.expanduser(path)) for path in paths]
        self.paths = tuple({*given, *map(os.path.realpath, given)})
        self.prefixes = tuple(path.lower().rstrip("/") + "/" for path in self.paths)
        # Each starts the names of a database's file, its journal and its lock.
        self.databases = tuple(
            path for path in self.paths if is_database(path) or f"{path}-wal" in self.paths
        )


def within(path: str, folder: str) -> bool:
    """Whether a path is the folder or lies below it, going by spelling alone."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def relative(path: str, folder: str) -> str:
    """Return the rest of a path that is within the folder."""
    return path[len(folder) :].lstrip("/")


def name_from(path: str, top: str) -> str:
    """Return a path as it is named from the top of a checkout. A path outside the checkout stays absolute."""
    return relative(path, top) if within(path, top) else path


def upwards(folder: str, top: str = "/") -> list[str]:
    """Return the folder and each one above it, as far as `top` or else the root."""
    folders = [folder]
    while folder != top and (above := os.path.dirname(folder)) != folder:
        folders.append(folder := above)
    return folders


def stamp(status: os.stat_result) -> tuple[int, ...]:
    """Return the numbers that change whenever a file does.

    A program can set its mtime back, but not its ctime.
    """
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Files:
    """Paths, folders and the content of files. Once `exhausted`, its answers are incomplete."""

    def __init__(self, workspace: str, protected: Protected, *, on_loop: bool = False) -> None:
        self._looks, self._bytes = MAX_LOOKS, MAX_READ
        self._loop_allowance = MAX_ON_LOOP if on_loop else math.inf
        self._protected = protected
        self.root = self.find(workspace).path

    @property
    def exhausted(self) -> bool:
        """Whether the call has spent its budget of looks."""
        return self._looks < 0

    @property
    def is_project(self) -> bool:
        """Whether the workspace is a project. The root, the home and the folders between them are not."""
        return not within(os.path.expanduser("~"), self.root)

    def inside(self, path: str) -> bool:
        """Whether a path is in the workspace.

        If the workspace is `/`, the system and the homes are outside it.
        """
        return not belongs_to_machine(path) if self.root == "/" else within(path, self.root)

    def spend(self, looks: int) -> bool:
        """Charge the call for so many looks, and return whether it is still within its budget."""
        self._looks -= looks
        return self._looks >= 0

    def work(self, entries: int) -> None:
        """Charge for work that takes as long as listing so many entries.

        On the loop, this may raise `SlowError`.
        """
        self._loop_allowance -= entries
        if self._loop_allowance < 0:
            raise SlowError

    def leave_loop(self) -> None:
        """Raise `SlowError` if this is the event loop.

        Call it before work whose size is not known in advance.
        """
        self.work(MAX_ON_LOOP + 1)

    def find(self, text: str, base: str = "/") -> Place:
        """Resolve a path from the resolved folder `base`, as the kernel does: `link/..` is the target's
        parent.
        """
        if text in STREAMS:
            return Place(text, text, "other")
        self._looks -= 4 + len(text) // 64
        if text == "~" or text.startswith("~/"):
            text = os.path.expanduser(text)
        start = "" if text.startswith("/") else base.rstrip("/")
        path, kind = self._resolve(start, text)
        return Place(path or "/", os.path.normpath("/" + f"{start}/{text}".lstrip("/")), kind)

    def _resolve(self, here: str, text: str) -> tuple[str, Kind]:
        """Follow a path from the resolved folder `here`, name by name.

        Return where it leads and what is there.
        """
        pending, links = _steps(text), 0
        kind: Kind = "dir"
        while pending:
            step = pending.pop()
            if step == "..":
                here, kind = here.rpartition("/")[0], "dir"
                continue
            parent, here = here, f"{here}/{step}"
            kind, target = self._look(here)
            if target is not None and links < MAX_LINKS:
                here, kind, links = "" if target.startswith("/") else parent, "dir", links + 1
                pending += _steps(target)
            elif kind == "other":
                break
            elif kind == "missing" and ".." not in pending:
                return "/".join([here, *reversed(pending)]), kind
        return here, kind

    def _look(self, path: str) -> tuple[Kind, str | None]:
        """Return what is at the path, and the target if a link is there."""
        self.work(1)
        # /proc/self would describe this process, not the one that runs the call.
        if not self.spend(1) or path in ("/proc/self", "/proc/thread-self"):
            return "other", None
        try:
            mode = os.lstat(path).st_mode
            target = os.readlink(path) if stat.S_ISLNK(mode) else None
        except (FileNotFoundError, NotADirectoryError):
            return "missing", None
        except (OSError, ValueError):
            return "other", None
        return _KINDS.get(stat.S_IFMT(mode), "other"), target

    def status(self, path: str, *, follow: bool = True) -> os.stat_result | None:
        """Return the status of a path, or None if there is nothing there that this process can see."""
        self.work(1)
        try:
            return os.stat(path, follow_symlinks=follow)
        except (OSError, ValueError):
            return None

    def link(self, path: str) -> str | None:
        """Return the text of a symbolic link, or None if the path is no link."""
        try:
            return os.readlink(path)
        except (OSError, ValueError):
            return None

    def can_enter(self, folder: str) -> bool:
        return os.path.isdir(folder) and os.access(folder, os.X_OK)

    def is_ours(self, place: Place) -> bool:
        """Whether a place is one of Habitus's own files or a protected one, by any name, hard links
        included.
        """
        if self.is_protected(place.path) or self.is_protected(place.written):
            return True
        status = self.status(place.path) if place.kind == "file" else None
        return status is not None and self._is_link_to_ours(status)

    def is_protected(self, path: str) -> bool:
        """Whether a path is at or below one of Habitus's own or protected paths, going by spelling alone."""
        return f"{path}/".lower().startswith(self._protected.prefixes)

    def is_our_database(self, path: str) -> bool:
        """Whether a path is Habitus's database, or its journal or lock."""
        return path.startswith(self._protected.databases)

    def holds_ours(self, folder: str) -> bool:
        """Whether one of Habitus's own or protected paths lies anywhere below a folder."""
        below = folder.lower().rstrip("/") + "/"
        return any(prefix.startswith(below) for prefix in self._protected.prefixes)

    def _is_link_to_ours(self, status: os.stat_result) -> bool:
        """Whether a file is a hard link to one of Habitus's own or protected files."""
        others = map(self.status, self._protected.paths) if status.st_nlink > 1 else ()
        return any(other and os.path.samestat(status, other) for other in others)

    def expand(self, glob: str, base: str) -> list[str]:
        """Return at least every word that a shell would make of a glob.

        To cover every shell's options, `**` goes to any depth, letter case is ignored, and dot files match.
        More than `MAX_MATCHES` matches exhaust the budget.
        """
        if glob.startswith("~/"):
            glob = os.path.expanduser(glob)
        *folders, last = glob.split("/")
        found = [""]
        for part in folders:
            found = self._expand_part(found, part, "/", base)
        found = self._expand_part(found, last, "", base)
        matches = sorted({path for path in found if self.status(os.path.join(base, path), follow=False)})
        if len(matches) > MAX_MATCHES:
            self._looks = -1
        return matches[:MAX_MATCHES]

    def _expand_part(self, starts: list[str], part: str, end: str, base: str) -> list[str]:
        """Extend each path in `starts` by the names that one component of a glob matches, followed
        by `end`.
        """
        if not has_wildcard(part):
            return [start + part + end for start in starts]
        if part == "**":
            starts = self._descend(starts, base)
        pattern, takes_hidden = widened(part).lower(), not end or part[0] == "."
        matches = [
            start + entry.name + end
            for start in starts
            for entry in self.entries(os.path.join(base, start))
            if (takes_hidden or entry.name[0] != ".") and fnmatchcase(entry.name.lower(), pattern)
        ]
        return starts + matches if part == "**" and end else matches

    def _descend(self, folders: list[str], base: str) -> list[str]:
        """Return these folders and all below them that are not hidden, each with a final slash."""
        found = list(folders)
        for folder in found:
            for entry in self.entries(os.path.join(base, folder)):
                if entry.name[0] != "." and entry.is_dir(follow_symlinks=False):
                    found.append(f"{folder}{entry.name}/")
        return found

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """List a folder that the call names, and charge the call for each entry."""
        entries = self.listing(folder, self._looks + 1)
        self._looks -= len(entries)
        return entries

    def listing(self, folder: str, limit: int) -> list[os.DirEntry[str]]:
        """List at most `limit` entries of a folder, for a walk that keeps its own count."""
        try:
            with os.scandir(folder) as listing:
                entries = list(islice(listing, int(max(0, min(limit, self._loop_allowance + 1)))))
        except (OSError, ValueError):
            return []  # What cannot be listed cannot be read through the folder either.
        self.work(2 + len(entries))
        return entries

    def may_open(self, path: str, status: os.stat_result) -> bool:
        """Whether a file is regular and is no database.

        Closing a database's file would drop the locks that any part of this process holds on that database.
        """
        is_ours = (status.st_dev, status.st_ino) in self._our_inodes
        return stat.S_ISREG(status.st_mode) and not is_database(path) and not is_ours

    @cached_property
    def _our_inodes(self) -> set[tuple[int, int]]:
        """The devices and inodes of Habitus's database files, to which a link may give any name."""
        found = map(self.status, filter(self.is_our_database, self._protected.paths))
        return {(status.st_dev, status.st_ino) for status in found if status}

    def piece(self, path: str, start: int, size: int) -> bytes | None:
        """Return up to `size` bytes of a regular file from `start`, or None if they cannot be read."""
        self.work(4 + (size >> 8))
        self._bytes -= size
        if self._bytes < 0 or self.is_our_database(path):
            return None
        try:
            # If a pipe has just taken the file's place, opening it must not wait for a writer.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                return os.pread(descriptor, size, start)
            finally:
                os.close(descriptor)
        except (OSError, ValueError):
            return None

    def text(self, path: str) -> str | None:
        """Return a file's text.

        A missing file gives "", and one that is unreadable or too large gives None.
        """
        status = self.status(path)
        if status is None or stat.S_ISDIR(status.st_mode):
            return ""
        content = self._content(path, status, MAX_TEXT)
        return None if content is None else os.fsdecode(content).removeprefix("\ufeff")

    def _content(self, path: str, status: os.stat_result, limit: int) -> bytes | None:
        """Return a file's bytes, or None if it is over the limit, may not be opened or cannot be read."""
        if status.st_size > limit or not self.may_open(path, status):
            return None
        return self.piece(path, 0, status.st_size)

    def parsed(
        self, path: str, status: os.stat_result, parse: Callable[[bytes], T], limit: int = MAX_TEXT
    ) -> T | None:
        """Return what `parse` makes of a file, or None if the file is unreadable or too large.

        The result is kept between calls until the file changes, so it must be frozen, and `parse` must be
        pure.
        """
        known = _remembered.get((path, parse))
        if known and known[0] == stamp(status):
            result: T = known[1]
            return result
        self.work(status.st_size >> 6)
        is_settled = _is_settled(status)
        if (content := self._content(path, status, limit)) is None:
            return None
        result = parse(content)
        if is_settled:
            if len(_remembered) >= MAX_REMEMBERED:
                _remembered.clear()
            _remembered[path, parse] = stamp(status), result
        return result


def _steps(path: str) -> list[str]:
    """Return a path's names as a stack, with the first name last."""
    return [part for part in reversed(path.split("/")) if part not in ("", ".")]


def _is_settled(status: os.stat_result) -> bool:
    """Whether the file system's clock has ticked since the file changed, so that a new change would show."""
    has_fine_clock = status.st_ctime_ns % 10**9 != 0
    return time.time_ns() - status.st_ctime_ns > (50 * 10**6 if has_fine_clock else 2 * 10**9)
