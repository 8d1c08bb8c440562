"""The project as git sees it: which checkout a folder is in, and which of its files are ignored."""

import os
from collections.abc import Callable, Iterator

from msgspec import Struct

from .files import MAX_WALKED, Files, TooLargeError, relative, upwards
from .git.ignore import NO_RULES, Rules, rules_in
from .git.index import EMPTY
from .git.repository import Repository

# Each ignore file that applies in a folder, nearest first, after the folder that its paths start from.
Layers = tuple[tuple[str, Rules], ...]

# An ignore file that cannot be read may name anything.
_EVERYTHING = Rules(rules_in(b"*"))


def verdict(layers: Layers, path: str, is_folder: bool) -> bool | None:
    """Return True if the nearest ignore file with a matching rule ignores a path, and False if it excepts it.

    Returns None if no rule matches.
    """
    for base, rules in layers:
        if (found := rules.verdict(relative(path, base), is_folder)) is not None:
            return found
    return None


class Folder(Struct, frozen=True):
    """A folder, with all that decides whether git ignores something in it."""

    path: str
    repository: Repository | None = None
    layers: Layers = ()
    # The outermost folder, of this one and those above it, that a rule names. No exception can undo that.
    excluded_from: str = ""
    is_foreign: bool = False  # It is in another repository, which the project ignores.

    def excludes(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether the ignore rules name this entry of the folder, whether or not git tracks the entry."""
        return bool(self.excluded_from) or bool(verdict(self.layers, path, is_folder))

    def tracks(self, path: str) -> bool:
        """Whether git tracks this entry, or anything below it."""
        if self.repository is None:
            return False
        index, name = self.repository.index or EMPTY, relative(path, self.repository.top)
        return name in index.files or name in index.folders

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether git neither tracks nor would add this entry, or anything below it."""
        return self.excludes(path, is_folder=is_folder) and not self.tracks(path)

    @property
    def is_top(self) -> bool:
        """Whether this folder is the top of a checkout."""
        return self.repository is not None and self.repository.top == self.path

    @property
    def is_in_doubt(self) -> bool:
        """Whether an ignore file or the index could not be read, so that too much seems to be ignored."""
        if self.repository is None:
            return False
        return self.repository.index is None or any(rules is _EVERYTHING for _, rules in self.layers)


class Project:
    """The checkouts and the ignore rules of the folders that one call has looked at."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._folders: dict[str, Folder] = {}
        self._repositories: dict[str, Repository | None] = {}

    def repository(self, folder: str) -> Repository | None:
        """Return the checkout that a resolved folder is in, if it is in one."""
        return next(filter(None, map(self.repository_at, upwards(folder))), None)

    def repository_at(self, folder: str) -> Repository | None:
        """Return the checkout whose top is this very folder, if there is one."""
        if folder not in self._repositories:
            self._repositories[folder] = Repository.at(folder, self.files)
        return self._repositories[folder]

    def top(self, folder: str) -> str:
        """Return the top of a folder's checkout.

        Outside one, that is the workspace, or else the folder itself.
        """
        if repository := self.folder(folder).repository:
            return repository.top
        return self.files.root if self.files.inside(folder) else folder

    def folder(self, path: str) -> Folder:
        """Return a resolved folder, which need not exist, with the ignore rules that apply in it.

        The folders above it are read first, up to one that is known already or is the top of the project.
        """
        unknown = []
        for each in upwards(path):
            if each in self._folders:
                break
            unknown.append(each)
            if not self._is_below_root(each) and self.repository_at(each):
                break
        for each in reversed(unknown):
            above = self._folders.get(os.path.dirname(each)) or Folder("/")
            self._folders[each] = self._enter(above, each)
        return self._folders[path]

    def ignores(self, path: str) -> bool:
        """Whether the project's git neither tracks nor would add the file at a resolved path."""
        folder = self.folder(os.path.dirname(path))
        return folder.is_foreign or folder.ignores(path)

    def walk(
        self, start: str, enters: Callable[[Folder, os.DirEntry[str]], bool]
    ) -> Iterator[tuple[Folder, os.DirEntry[str]]]:
        """Yield each entry below `start` with the folder that holds it, except the folders that `enters`
        accepts.

        Those folders are walked in turn. The walk follows no link, and leaves out `.git`. It raises
        `TooLargeError` past `MAX_WALKED` names.
        """
        self.files.leave_loop()
        pending, allowance = [start], MAX_WALKED
        while pending:
            folder = self.folder(pending.pop())
            entries = self.files.listing(folder.path, allowance + 1)
            if (allowance := allowance - len(entries)) < 0:
                raise TooLargeError
            for entry in entries:
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False) and enters(folder, entry):
                    pending.append(entry.path)
                else:
                    yield folder, entry

    def _is_below_root(self, path: str) -> bool:
        return path != self.files.root and self.files.inside(path)

    def _enter(self, above: Folder, path: str) -> Folder:
        """Work out the ignore rules of a folder from those of the folder above. A checkout starts afresh."""
        if repository := self.repository_at(path):
            layers: Layers = ()
            for file in repository.exclude_files:
                layers = _with(layers, path, repository.rules_in(file, follow=True))
            excluded_from, is_foreign = "", self._is_foreign(above, repository)
        elif path == self.files.root and not above.is_in_doubt and above.ignores(path, is_folder=True):
            return Folder(path)  # The checkout around the workspace, such as one of dotfiles, disowns it.
        else:
            repository, layers = above.repository, above.layers
            is_foreign = above.is_foreign
            excluded_from = above.excluded_from or (path if above.excludes(path, is_folder=True) else "")
        if repository and not excluded_from:
            layers = _with(layers, path, repository.rules_in(f"{path}/.gitignore"))
        return Folder(path, repository, layers, excluded_from, is_foreign)

    def _is_foreign(self, above: Folder, inner: Repository) -> bool:
        """Whether an inner checkout is a clone in an ignored folder, and so is private.

        A worktree in such a folder is only another copy of the project.
        """
        if not (above.repository and self._is_below_root(inner.top)):
            return False
        is_ignored = above.is_foreign or above.ignores(inner.top, is_folder=True)
        return is_ignored and inner.main_checkout != above.repository.top


def _with(layers: Layers, base: str, rules: Rules | None) -> Layers:
    """Put an ignore file's rules before the others. A file that could not be read ignores everything."""
    return layers if rules is NO_RULES else ((base, rules or _EVERYTHING), *layers)
