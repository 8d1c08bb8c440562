"""Which files a search opens below a folder. Every doubt is settled towards opening more."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from .files import MAX_WALKED, TooLargeError, upwards
from .git.ignore import Rule, Rules, rules_in
from .globs import picked_names, surely_skips
from .project import Layers, Project, verdict

MAX_IGNORE_FILE = 1 << 16

# Search tools have their own matchers, which agree with git's on this much.
_PORTABLE = re.compile(rb"(?!.*\*\*\*)(?:[\w .@+~$#*/-]|\[[A-Za-z0-9]+\])*")
_EXCEPTS_ALL = Rules(rules_in(b"!*"))


class Reach(Struct, frozen=True):
    """How a program goes through a folder. By default it opens everything.

    Attributes:
        hidden: Whether it opens names that start with a dot.
        ignores: What it leaves out of all that ignore files name. With `all` it goes by the rules alone, as
            ripgrep does. With `folders` it opens only what git tracks or would add, as `git grep` may.
        only: Globs that pick its files, even hidden or ignored ones.
        skips: Globs of the folders that it leaves out.
        follows: Whether it follows symbolic links.
        enters_git: Whether `.git` is a hidden folder like any other to it.
    """

    hidden: bool = True
    ignores: Literal["nothing", "folders", "all"] = "nothing"
    only: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()
    follows: bool = False
    enters_git: bool = True


EVERYTHING = Reach()


class _Filter(Struct, frozen=True):
    """The ignore files that a search obeys in one folder."""

    gits: Layers = ()
    own: Layers = ()  # the exceptions of `.ignore` and `.rgignore`, which win over git's files
    in_repository: bool = False


class Search:
    """One search of one folder."""

    def __init__(self, reach: Reach, project: Project) -> None:
        self._reach, self._project, self._files = reach, project, project.files
        self._only = [name for glob in reach.only for name in picked_names(glob)]
        self._skips = [glob for glob in reach.skips if surely_skips(glob)]

    def opened(self, start: str) -> Iterator[str]:
        """Yield each file that may be opened, and each `.git` that may be entered.

        A link is given by its own name, and by its target's if the search follows it.
        """
        self._files.leave_loop()
        pending, seen, allowance = [(start, self._filter_above(start))], {start}, MAX_WALKED
        while pending:
            folder, above = pending.pop()
            entries = self._files.listing(folder, allowance + 1)
            if (allowance := allowance - len(entries)) < 0:
                raise TooLargeError
            rules = self._entering(above, folder, {entry.name for entry in entries})
            for path, is_folder in (each for entry in entries for each in self._targets(entry, rules)):
                if not is_folder:
                    yield path
                elif path not in seen:
                    seen.add(path)
                    pending.append((path, rules))

    def _targets(self, entry: os.DirEntry[str], rules: _Filter) -> list[tuple[str, bool]]:
        """Return the paths that are opened because of this entry, and whether each is a folder to
        go through.
        """
        reach = self._reach
        if entry.name == ".git":
            return [(entry.path, False)] if self._enters_git(entry.path, rules) else []
        target = self._files.find(entry.path) if reach.follows and entry.is_symlink() else None
        is_folder = target.kind == "dir" if target else entry.is_dir(follow_symlinks=False)
        if self._leaves_out(entry, is_folder, rules):
            return []
        if target is None:
            return [(entry.path, is_folder)]
        return [(target.path, True)] if is_folder else [(entry.path, False), (target.path, False)]

    def _enters_git(self, path: str, rules: _Filter) -> bool:
        """Whether git's config may be opened. An exception such as `!*/` makes ripgrep enter `.git` too."""
        is_excepted = verdict(rules.own + rules.gits, path, True) is False
        is_seen = self._reach.hidden or is_excepted or self._is_picked(".git")
        return self._reach.enters_git and is_seen and (not self._only or self._is_picked("config"))

    def _is_picked(self, name: str) -> bool:
        """Whether one of the globs that pick the search's files matches this name."""
        return any(fnmatchcase(name.lower(), glob) for glob in self._only)

    def _leaves_out(self, entry: os.DirEntry[str], is_folder: bool, rules: _Filter) -> bool:
        """Whether the search surely skips an entry: by a glob, by an ignore rule, or because it is hidden."""
        if is_folder and any(fnmatchcase(entry.name, glob) for glob in self._skips):
            return True
        if self._only and self._is_picked(entry.name):
            return False
        if self._only and not is_folder:
            return True
        if self._reach.ignores == "folders":
            folder = self._project.folder(os.path.dirname(entry.path))
            return not folder.is_in_doubt and folder.ignores(entry.path, is_folder=is_folder)
        # A link is judged by ignore rules as a file, whatever it leads to.
        ignored = verdict(rules.own + rules.gits, entry.path, entry.is_dir(follow_symlinks=False))
        if ignored is None:
            return entry.name[0] == "." and not self._reach.hidden
        return ignored

    def _filter_above(self, start: str) -> _Filter:
        """Collect the ignore files of all the folders above the one where the search starts."""
        rules = _Filter()
        for folder in reversed(upwards(start)[1:]):
            rules = self._entering(rules, folder, None)
        return rules

    def _entering(self, above: _Filter, folder: str, names: set[str] | None) -> _Filter:
        """Add a folder's ignore files. `names` are its entries, or None for a folder above the search."""
        if self._reach.ignores != "all":
            return above
        gits, own, in_repository = above.gits, above.own, above.in_repository
        is_top = self._files.status(f"{folder}/.git") is not None if names is None else ".git" in names
        if is_top:
            gits, in_repository = self._excludes(folder), True
        if names is None or ".gitignore" in names:
            parse = _from_afar if names is None else _from_here
            # Outside a repository ripgrep ignores nothing, but some tools obey the exceptions.
            gits = self._layer(folder, f"{folder}/.gitignore", parse if in_repository else _exceptions) + gits
        for name in (".ignore", ".rgignore"):
            if names is None or name in names:
                own = self._layer(folder, f"{folder}/{name}", _exceptions) + own
        return _Filter(gits, own, in_repository)

    def _excludes(self, top: str) -> Layers:
        """Return the rules that apply to a whole checkout: its `info/exclude`, and the owner's
        ignore file.
        """
        repository = self._project.repository(top)
        if repository is None or repository.top != top:
            return ()
        owners, own = repository.exclude_files
        layers = self._layer(top, own, _from_afar)
        return layers if repository.has_own_exclude_file else layers + self._layer(top, owners, _from_afar)

    def _layer(self, base: str, path: str, parse: Callable[[bytes], Rules]) -> Layers:
        """Return one ignore file's rules, if it has any. A file that cannot be read excepts everything."""
        status = self._files.status(path)
        if status is None or not status.st_size:
            return ()
        return ((base, self._files.parsed(path, status, parse, MAX_IGNORE_FILE) or _EXCEPTS_ALL),)


def _from_here(content: bytes) -> Rules:
    """Parse an ignore file within the searched folder, keeping what every search tool reads alike."""
    return Rules(_portable(content, trusts_paths=True))


def _from_afar(content: bytes) -> Rules:
    """Parse an ignore file above the searched folder.

    ripgrep matches a rule with a slash there against the wrong path, so such rules are not trusted.
    """
    return Rules(_portable(content, trusts_paths=False))


def _exceptions(content: bytes) -> Rules:
    """Parse only the exceptions of an ignore file, which are the rules that make a search open more."""
    return Rules(rule for rule in _portable(content, trusts_paths=False) if not rule.ignores)


def _portable(content: bytes, *, trusts_paths: bool) -> Iterator[Rule]:
    """Yield the rules that every tool reads alike.

    Any other exception is made wider, and any other rule dropped.
    """
    # ripgrep stops at the first line that is not UTF-8, and takes a byte order mark for part of a rule.
    readable = content.decode(errors="replace").partition("\ufffd")[0].encode()
    sure = readable if readable == content else readable.rpartition(b"\n")[0]
    for rule in rules_in(sure.replace(b"\xef\xbb\xbf", b"#")):
        is_placed = rule.anchored and not rule.glob.startswith(b"**/")
        if _PORTABLE.fullmatch(rule.glob) and (trusts_paths or not is_placed):
            yield rule
        elif not rule.ignores:
            names = picked_names(os.fsdecode(rule.glob))
            yield from (Rule(_any_case(name), False, False, False) for name in names)


def _any_case(glob: str) -> bytes:
    """Make a glob in lower case match in any letter case."""
    return os.fsencode(re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", glob))
