"""What a recursive read would open, going by the names below its folder."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from .globs import picked_names, surely_skips
from .places import Places
from .repository import top_of
from .sensitive import is_obscure, is_source, may_be_secret

MAX_IGNORE_FILE = 1 << 16

# "obscure" is a file that would be pinned if it were named. "unseen" is more than may be looked at.
Sight = Literal["plain", "obscure", "secret", "unseen"]

_SUFFIXES = {
    "rust": "rs",
    "python": "py",
    "typescript": "ts",
    "markdown": "md",
    "kotlin": "kt",
    "csharp": "cs",
}
_LOGIN = re.compile(r"https?://[^/\s@]+@|extraheader|password", re.IGNORECASE)
_MODULES = ("*", "*/*", "*/modules/*")
_LITERALS = r"(?:[\w .?@+~$#-]|/(?!/)|\[[A-Za-z]+\])*"
_SIMPLE_RULE = re.compile(rf"{_LITERALS}(?:\*++{_LITERALS}){{0,3}}")


class Reach(Struct, frozen=True):
    """How a program goes through a folder. By default it opens everything."""

    hidden: bool = True
    ignores: Literal["nothing", "folders", "all"] = "nothing"  # of what .gitignore names
    only: tuple[str, ...] = ()  # globs that pick its files, even hidden or ignored ones
    skips: tuple[str, ...] = ()  # globs of folders that it leaves out
    follows: bool = False
    enters_git: bool = True  # whether `.git` is a hidden folder like any other to it


EVERYTHING = Reach()


class _Ignored(Struct, frozen=True):
    """Errs towards "not ignored": a rule that is not simple is dropped, and any exception wins."""

    rules: tuple[tuple[int, re.Pattern[str]], ...] = ()  # where the path's rest starts, and what it matches
    exceptions: tuple[str, ...] = ()

    def entering(self, folder: str, places: Places, names: set[str] | None = None) -> "_Ignored":
        before = _Ignored((), self.exceptions) if names and ".git" in names else self
        rules, exceptions = [], list(before.exceptions)
        for name in (".gitignore", ".ignore", ".rgignore"):
            text = places.text(f"{folder}/{name}", MAX_IGNORE_FILE) if names is None or name in names else ""
            for line in (each.rstrip(" \r") for each in ("!*" if text is None else text).split("\n")):
                if line.startswith("!"):
                    exceptions += picked_names(line[1:])
                elif name == ".gitignore" and line[:1] not in "#" and _SIMPLE_RULE.fullmatch(line):
                    rules.append(_rule(line))
        own = ((len(folder.rstrip("/")), re.compile("|".join(rules))),) if rules else ()
        return _Ignored((*before.rules, *own), tuple(exceptions))

    def covers(self, path: str) -> bool:
        return any(rule.fullmatch(path, start) for start, rule in self.rules)


def _rule(line: str) -> str:
    """A regular expression for the path below the file's folder, which ends in a slash if it is a folder."""
    body = line.rstrip("/")
    start = "/" if "/" in body and not body.startswith("**/") else ".*/"
    body = re.escape(body.removeprefix("**/").lstrip("/"))
    body = re.sub(r"\\\[([A-Za-z]+)\\\]", r"[\1]", body)
    return (
        start
        + re.sub(r"(?:\\\*)+", "[^/]*", body).replace(r"\?", "[ -.0-~]")  # To git it is one byte.
        + ("/" if line[-1] == "/" else "/?")
    )


def type_glob(name: str) -> str:
    """For one of ripgrep's types. That of a language holds only its source files; any other, anything."""
    glob = f"*.{_SUFFIXES.get(name, name)}"
    return glob if is_source(glob) else "*"


def look_below(folder: str, reach: Reach, places: Places) -> Sight:
    only = [name for glob in reach.only for name in picked_names(glob)]
    sight: Sight = "plain"
    for path in _opened(folder, reach, only, places):
        if may_be_secret(path):
            return "secret"
        if not places.inside(path) or is_obscure(path.removeprefix(places.root), by_file=True):
            sight = "obscure"
    return "unseen" if places.overrun else sight


def _login(store: str, places: Places) -> list[str]:
    """git's settings are passed over, unless they hold a login: they are then git's credentials."""
    modules = (name for glob in _MODULES for name in places.expand(f"modules/{glob}/config", store))
    texts = (places.text(f"{store}/{name}", MAX_IGNORE_FILE) for name in ("config", *modules))
    return ["/.git-credentials"] if any(text is None or _LOGIN.search(text) for text in texts) else []


def _opened(start: str, reach: Reach, only: list[str], places: Places) -> Iterator[str]:
    """The files that may be opened, but for source code, and where each link leads."""
    top = top_of(start, places) if reach.ignores != "nothing" else None
    ignored, above = _Ignored(), start
    parents = []
    while top and above != top:
        parents.append(above := os.path.dirname(above))
    for parent in reversed(parents):
        ignored = ignored.entering(parent, places)
    skips = list(filter(surely_skips, reach.skips))
    pending, seen = [(start, ignored)], {start}
    while pending and not places.overrun:
        folder, ignored = pending.pop()
        entries = places.walk(folder)
        if reach.ignores != "nothing":
            ignored = ignored.entering(folder, places, {entry.name for entry in entries})
        guarded = may_be_secret(f"{folder}/a")
        for entry in entries:
            name, path, is_folder = entry.name.lower(), entry.path, entry.is_dir(follow_symlinks=False)
            if (
                name == ".git"
                and reach.hidden
                and reach.enters_git
                and (not only or any(fnmatchcase("config", glob) for glob in only))
            ):
                yield from _login(path, places)
            if name == ".git" or not (is_folder or guarded or entry.is_symlink() or not is_source(name)):
                continue
            if entry.is_symlink() and reach.follows and (target := places.find(path, "/")).kind == "dir":
                path, is_folder = target.path, True
            if is_folder and any(fnmatchcase(entry.name, glob) for glob in skips):
                continue
            picked = any(fnmatchcase(name, glob) for glob in only)
            if only and not picked and not is_folder:
                continue
            if not picked and not any(fnmatchcase(name, glob) for glob in ignored.exceptions):
                if name[0] == "." and not reach.hidden:
                    continue
                if top and (is_folder or reach.ignores == "all") and ignored.covers(path + "/" * is_folder):
                    continue
            if not is_folder:
                yield path
                if entry.is_symlink() and reach.follows:
                    yield places.find(path, "/").path
            elif path not in seen:
                seen.add(path)
                pending.append((path, ignored))
