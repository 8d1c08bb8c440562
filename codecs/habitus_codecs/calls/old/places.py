"""Where a path really leads. The only module that touches the file system, and it counts its work."""

import math
import os
import stat
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import islice
from typing import Literal

from msgspec import Struct

from .sensitive import belongs_to_machine, has_wildcard, may_be_secret, widened

MAX_LINKS = 40
MAX_LOOKS = 20_000  # the work allowed for one call, in directory entries
MAX_MATCHES = 1000
MAX_WALKED = 10_000  # the names looked at below the folders that one call reads
MAX_READ = 4 << 20  # the bytes read from files for one call
MAX_GLANCE = 400  # the work that is quick enough for an event loop, in directory entries
STREAMS = frozenset({"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"})

Kind = Literal["missing", "file", "dir", "other"]


class Place(Struct, frozen=True):
    path: str  # absolute, through every symlink
    written: str  # absolute, by spelling alone
    kind: Kind


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class SlowError(Exception):
    """A glance has met more work than it may do."""


class Protected:
    """Habitus's own files, as given and as resolved."""

    def __init__(self, paths: Iterable[str]) -> None:
        given = [os.path.abspath(os.path.expanduser(path)) for path in paths]
        self.paths = tuple({*given, *map(os.path.realpath, given)})
        self.prefixes = tuple(path.lower().rstrip("/") + "/" for path in self.paths)


class Places:
    """The file system as one call sees it. Once `exhausted`, its answers are incomplete."""

    def __init__(self, workspace: str, protected: Protected, *, glance: bool = False) -> None:
        self._looks, self._walks, self._bytes = MAX_LOOKS, MAX_WALKED, MAX_READ
        self._patience = MAX_GLANCE if glance else math.inf
        self._protected = protected
        self.root = self.find(workspace, "/").path
        self._workspace = workspace

    def spend(self, looks: int) -> bool:
        """Charge for work done elsewhere. Returns whether it may go ahead."""
        self._looks -= looks
        return self._looks >= 0

    def folder(self, path: str) -> str:
        """An absolute directory, resolved."""
        return self.root if path == self._workspace else self.find(path, "/").path

    @property
    def exhausted(self) -> bool:
        return self._looks < 0

    @property
    def overrun(self) -> bool:
        """Whether a walk was cut short."""
        return self._walks < 0

    def work(self, entries: int) -> None:
        """Charge a glance for work that takes as long as so many directory entries."""
        self._patience -= entries
        if self._patience < 0:
            raise SlowError

    def inside(self, path: str) -> bool:
        return not belongs_to_machine(path) if self.root == "/" else within(path, self.root)

    @property
    def is_project(self) -> bool:
        """The root and the home are workspaces too, but "this project" would not say what they hold."""
        return not within(os.path.expanduser("~"), self.root)

    def resolved(self, written: str) -> str:
        """A path as it is spelled, but from the resolved workspace."""
        given = os.path.normpath(self._workspace)
        return self.root + written[len(given) :] if given != "/" and within(written, given) else written

    def can_enter(self, folder: str) -> bool:
        return os.path.isdir(folder) and os.access(folder, os.X_OK)

    def existing(self, paths: list[str]) -> list[str]:
        """A quick first look for files that are seldom there."""
        self.work(len(paths))
        return [path for path in paths if os.access(path, os.F_OK)]

    def is_shared_or_runs(self, path: str) -> bool:
        """Whether the file has a second name, or is a program."""
        try:
            status = os.stat(path)
        except OSError:
            return True
        return status.st_nlink > 1 or (
            bool(status.st_mode & 0o111) and self.content(path, 1) in (b"#!", None)
        )

    def find(self, text: str, base: str) -> Place:
        """Resolve as the kernel does: `link/..` is the parent of the link's target. `base` is resolved."""
        if text in STREAMS:
            return Place(text, text, "other")
        self._looks -= 4 + len(text) // 64
        if text == "~" or text.startswith("~/"):
            text = os.path.expanduser(text)
        absolute = text.startswith("/")
        written = os.path.normpath("/" + (text if absolute else f"{base}/{text}").lstrip("/"))
        here, pending, links = "" if absolute else base.rstrip("/"), text.split("/")[::-1], 0
        mode = stat.S_IFDIR
        while pending:
            part = pending.pop()
            if part in ("", "."):
                continue
            if part == "..":
                here, mode = here.rpartition("/")[0], stat.S_IFDIR
                continue
            parent, here = here, f"{here}/{part}"
            self._looks -= 1
            self.work(1)
            # /proc/self would describe this process, not the one that runs the call.
            if self._looks < 0 or links > MAX_LINKS or here in ("/proc/self", "/proc/thread-self"):
                return Place(here, written, "other")
            try:
                mode = os.lstat(here).st_mode
                if stat.S_ISLNK(mode):
                    target = os.readlink(here)
                    here, mode, links = "" if target.startswith("/") else parent, stat.S_IFDIR, links + 1
                    pending += target.split("/")[::-1]
            except (FileNotFoundError, NotADirectoryError):
                mode = 0
                if pending and ".." not in pending:
                    here = os.path.normpath("/".join([here, *pending[::-1]]))
                    break
            except (OSError, ValueError):
                return Place(here, written, "other")
        kind: Kind = "dir" if stat.S_ISDIR(mode) else "file" if stat.S_ISREG(mode) else "other"
        return Place(here or "/", written, kind if mode else "missing")

    def is_ours(self, place: Place) -> bool:
        """Whether this is one of Habitus's own files, by any name."""
        prefixes = self._protected.prefixes
        if f"{place.path}/".lower().startswith(prefixes) or f"{place.written}/".lower().startswith(prefixes):
            return True
        return place.kind == "file" and _is_hard_link(place.path, self._protected.paths)

    def holds_ours(self, folder: str) -> bool:
        below = folder.lower().rstrip("/") + "/"
        return any(prefix.startswith(below) for prefix in self._protected.prefixes)

    def holds_secret(self, folder: str) -> bool:
        """Whether a credential is directly in the folder, or one of Habitus's files anywhere below it."""
        return self.holds_ours(folder) or any(
            may_be_secret(entry.path)
            or (entry.is_symlink() and may_be_secret(self.find(entry.path, "/").path))
            for entry in self._entries(folder)
        )

    def expand(self, glob: str, base: str) -> list[str]:
        """At least every word that the glob gives, with any depth for `**`, any case, and dot files."""
        if glob.startswith("~/"):
            glob = os.path.expanduser(glob)
        found = [""]
        *folders, last = glob.split("/")
        for part, end in (*((folder, "/") for folder in folders), (last, "")):
            if not has_wildcard(part):
                found = [path + part + end for path in found]
                continue
            if part == "**":
                found = self._descend(found, base)
            pattern = widened(part).lower()
            found = (found if part == "**" and end else []) + [
                path + entry.name + end
                for path in found
                for entry in self._entries(os.path.join(base, path))
                if (not end or part[0] == "." or entry.name[0] != ".")
                and fnmatchcase(entry.name.lower(), pattern)
            ]
        matches = sorted({path for path in found if os.path.lexists(os.path.join(base, path))})
        if len(matches) > MAX_MATCHES:
            self._looks = -1
        return matches[:MAX_MATCHES]

    def _descend(self, folders: list[str], base: str) -> list[str]:
        found = list(folders)
        for folder in found:
            entries = self._entries(os.path.join(base, folder))
            found += [
                f"{folder}{e.name}/" for e in entries if e.name[0] != "." and e.is_dir(follow_symlinks=False)
            ]
        return found

    def content(self, path: str, limit: int) -> bytes | None:
        """A regular file's bytes, up to one past the limit. A missing file is empty; None is unreadable."""
        self.work(4)
        try:
            # Without O_NONBLOCK, opening a pipe would wait for its writer.
            with open(
                path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY)
            ) as file:
                status = os.fstat(file.fileno())
                size = min(status.st_size, limit) + 1
                self.work(size >> 10)
                self._bytes -= size
                return file.read(size) if stat.S_ISREG(status.st_mode) and self._bytes >= 0 else None
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return b""
        except (OSError, ValueError):
            return None

    def text(self, path: str, limit: int) -> str | None:
        """The same as text, and None past the limit."""
        content = self.content(path, limit)
        return (
            None if content is None or len(content) > limit else os.fsdecode(content).removeprefix("\ufeff")
        )

    def walk(self, folder: str) -> list[os.DirEntry[str]]:
        """One folder of a recursive read. These have an allowance of their own."""
        entries = self._list(folder, self._walks + 1)
        self._walks -= len(entries)
        return entries

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        entries = self._list(folder, self._looks + 1)
        self._looks -= len(entries)
        return entries

    def _list(self, folder: str, limit: int) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = list(islice(listing, int(max(0, min(limit, self._patience + 1)))))
        except (OSError, ValueError):
            return []  # What cannot be listed cannot be read through the folder either.
        self.work(2 + len(entries))
        return entries


def _is_hard_link(path: str, others: Iterable[str]) -> bool:
    try:
        status = os.stat(path)
        return status.st_nlink > 1 and any(
            os.path.exists(other) and os.path.samestat(status, os.stat(other)) for other in others
        )
    except OSError:
        return False
