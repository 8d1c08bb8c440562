"""One checkout: where git keeps its files, its settings, its branch and its index."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import cached_property

from ....worktrees import main_checkout
from ..files import Files, upwards
from . import config, ignore
from .index import EMPTY, MAX_INDEX, Index, parse_sha1, parse_sha256
from .objects import Objects, UnreadableError

MAX_CONFIGS = 32  # with all that they include

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_USUAL_DEFAULTS = ("main", "master")


class Repository:
    """A checkout, read as far as it is asked about and no further."""

    def __init__(self, top: str, store: str, files: Files) -> None:
        self.top = top
        self.store = store  # `.git`, or the folder that a worktree's or a submodule's `.git` file names
        self._files = files

    @classmethod
    def at(cls, folder: str, files: Files) -> "Repository | None":
        """Return the checkout whose top is this folder, if there is one."""
        own = os.path.join(folder, ".git")
        if files.status(own) is None:
            return None
        store = own if files.can_enter(own) else _pointer(own, files, "gitdir: ")
        return cls(folder, store, files) if store and files.status(f"{store}/HEAD") else None

    @cached_property
    def common(self) -> str:
        """The folder that all worktrees of the repository share."""
        return _pointer(f"{self.store}/commondir", self._files) or self.store

    @cached_property
    def main_checkout(self) -> str:
        """The checkout that this is a linked worktree of, if git's files point both ways."""
        if self.store == f"{self.top}/.git":
            return ""
        self._files.work(32)
        return main_checkout(self.top) or ""

    @cached_property
    def branch(self) -> str | None:
        """The branch, or the id of a detached commit. None if the files do not say."""
        head = self._files.text(f"{self.store}/HEAD")
        # With reftables, the file names a branch that cannot exist.
        return head.removeprefix("ref: refs/heads/").strip() if head and "/.invalid" not in head else None

    @property
    def on_default_branch(self) -> bool:
        """Whether the default branch is checked out.

        The remote says which branch that is. If no remote does, it is `main`, `master` or git's setting.
        """
        for remote in ("origin", "upstream"):
            prefix = f"ref: refs/remotes/{remote}/"
            head = self._files.text(f"{self.common}/refs/remotes/{remote}/HEAD") or ""
            if head.startswith(prefix):
                return self.branch == head.removeprefix(prefix).strip()
        return self.branch in (*_USUAL_DEFAULTS, self._settings.get("init.defaultbranch", "main"))

    def head(self) -> bytes | None:
        """Return the id of the current commit, or None before the first one.

        It may raise `UnreadableError`.
        """
        if self.branch is None:
            raise UnreadableError
        id = self.branch
        if not _ID.fullmatch(id):
            id = (self._files.text(f"{self.common}/refs/heads/{self.branch}") or "").strip() or self._packed()
        if id and not _ID.fullmatch(id):
            raise UnreadableError
        return bytes.fromhex(id) or None

    def _packed(self) -> str:
        """Return the current branch's commit id from `packed-refs`, or "" if the branch is not
        listed there.
        """
        if (packed := self._files.text(f"{self.common}/packed-refs")) is None:
            raise UnreadableError
        before, found, _ = packed.partition(f" refs/heads/{self.branch}\n")
        return before.rpartition("\n")[2] if found else ""

    @property
    def hash_name(self) -> str:
        return "sha256" if dict(self._local).get("extensions.objectformat") == "sha256" else "sha1"

    @cached_property
    def objects(self) -> Objects:
        return Objects(f"{self.common}/objects", 32 if self.hash_name == "sha256" else 20, self._files)

    @cached_property
    def index(self) -> Index | None:
        """The parsed index, or None if it is too large or cannot be read."""
        path = f"{self.store}/index"
        if (status := self._files.status(path)) is None:
            return EMPTY
        parse = parse_sha256 if self.hash_name == "sha256" else parse_sha1
        return self._files.parsed(path, status, parse, MAX_INDEX)

    @cached_property
    def index_written(self) -> int:
        """When the index was last written, in nanoseconds."""
        status = self._files.status(f"{self.store}/index")
        return status.st_mtime_ns if status else 0

    def rules_in(self, path: str, *, follow: bool = False) -> ignore.Rules | None:
        """Return an ignore file's rules, or None if the file cannot be read.

        git follows no link to a `.gitignore`, so a link has no rules unless `follow` is on.
        """
        status = self._files.status(path, follow=follow)
        if (
            status is None
            or not status.st_size
            or stat.S_IFMT(status.st_mode) in (stat.S_IFLNK, stat.S_IFDIR)
        ):
            return ignore.NO_RULES
        folds_case = config.is_true(self._settings.get("core.ignorecase", ""))
        return self._files.parsed(path, status, ignore.parse_folded if folds_case else ignore.parse)

    @property
    def exclude_files(self) -> tuple[str, str]:
        """The owner's ignore file and the repository's, which apply before any `.gitignore`."""
        owners = self._settings.get("core.excludesfile", f"{_config_home()}/git/ignore")
        owners = os.path.join(self.top, os.path.expanduser(owners) or "/dev/null")
        return owners, f"{self.common}/info/exclude"

    @property
    def has_own_exclude_file(self) -> bool:
        """Whether the repository's config replaces the owner's ignore file. Only git itself sees that."""
        return "core.excludesfile" in dict(self._local)

    @property
    def is_whole(self) -> bool:
        """Whether the repository has its `objects` and `refs`.

        git passes over one that does not, and looks further up.
        """
        return all(self._files.can_enter(f"{self.common}/{name}") for name in ("objects", "refs"))

    @property
    def hooks(self) -> str:
        """The folder in which git looks for this checkout's hooks."""
        chosen = self._settings.get("core.hookspath", f"{self.common}/hooks")
        return os.path.normpath(os.path.join(self.top, os.path.expanduser(chosen)))

    @property
    def settings(self) -> list[config.Setting]:
        """The system's, the owner's and the repository's settings, in the order in which git reads them."""
        return [*self._global, *self._local]

    @property
    def runs_programs(self) -> bool:
        """Whether a verb that only reads may start a program here, or show another folder's files."""
        worktree = dict(self._local).get("core.worktree")
        return (
            any(config.names_program(each, is_local=True) for each in self._local)
            or any(config.names_program(each, is_local=False) for each in self._global)
            # `git status` refreshes the index.
            or self._files.status(f"{self.hooks}/post-index-change") is not None
            # Without the index, the submodules and their configs are not known.
            or (self.index is None and self._files.status(f"{self.top}/.gitmodules") is not None)
            or (worktree is not None and self._files.find(worktree, self.store).path != self.top)
        )

    def submodules(self) -> Iterator["Repository"]:
        """Yield the checkouts that `git status` and `git diff` enter, whether or not `.gitmodules` lists
        them.
        """
        for path in (self.index or EMPTY).submodules:
            if inner := Repository.at(f"{self.top}/{path}", self._files):
                yield inner

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The value that wins for each key, which is the last one."""
        return dict(self.settings)

    @cached_property
    def _local(self) -> list[config.Setting]:
        """The settings of this repository and this worktree."""
        return self._read_configs([f"{self.common}/config", f"{self.store}/config.worktree"])

    @cached_property
    def _global(self) -> list[config.Setting]:
        """The settings of the system and of the owner."""
        owners = [f"{_config_home()}/git/config", os.path.expanduser("~/.gitconfig")]
        chosen = os.environ.get("GIT_CONFIG_GLOBAL")
        system = os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"
        return self._read_configs([system, *([chosen] if chosen else owners)])

    def _read_configs(self, paths: list[str]) -> list[config.Setting]:
        """Return the settings of these files in order, with each include replaced by its file's settings."""
        settings: list[config.Setting] = []
        pending = [("include.path", path) for path in reversed(paths)]
        opened = 0
        while pending:
            key, value = pending.pop()
            if not config.is_include(key):
                settings.append((key, value))
            elif (opened := opened + 1) > MAX_CONFIGS:
                return [*settings, config.UNREADABLE]
            else:
                pending += reversed(self._read_config(value))
        return settings

    def _read_config(self, path: str) -> list[config.Setting]:
        """Return one file's settings, with the paths of its includes made absolute."""
        status = self._files.status(path)
        if status is None or not status.st_size:
            return []
        settings = self._files.parsed(path, status, config.parse)
        if settings is None:
            return [config.UNREADABLE]
        self._files.work(len(settings) >> 2)
        folder = os.path.dirname(path)
        return [
            (key, os.path.join(folder, os.path.expanduser(value)) if config.is_include(key) else value)
            for key, value in settings
        ]


def runs_programs(folder: str, files: Files, repository_at: Callable[[str], Repository | None]) -> bool:
    """Whether git, started in the folder, may obey a config that names a program.

    A folder that is itself laid out as a repository always counts. Its config is an ordinary file, which a
    clone brings along and any edit can change.
    """
    for each in upwards(folder):
        if repository := repository_at(each):
            if _any_runs_programs(repository):
                return True
            if repository.is_whole:
                return False
        has_store = files.status(f"{each}/objects") or files.status(f"{each}/commondir")
        if has_store and files.status(f"{each}/HEAD", follow=False):
            return True
    return False


def _any_runs_programs(repository: Repository) -> bool:
    """Whether a checkout, or a submodule at any depth, may start a program. With too many, one may."""
    found = [repository]
    for each in found:
        if each.runs_programs or len(found) > 8 * MAX_CONFIGS:
            return True
        found += each.submodules()
    return False


def _config_home() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _pointer(file: str, files: Files, prefix: str = "") -> str | None:
    """Return the resolved path that a file holds after the prefix, or None if it holds none."""
    text = files.text(file)
    if not text or not text.startswith(prefix):
        return None
    return files.find(text.removeprefix(prefix).rstrip("\r\n"), os.path.dirname(file)).path
