"""The one interface through which a call's reading looks at the disk."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from msgspec import Struct

from ...worktrees import main_checkout
from . import changes, editing, sharing, state, tasks
from .files import MAX_WALKED, Files, Place, Protected, TooLargeError, upwards
from .git import digests
from .git.repository import runs_programs
from .globs import has_wildcard
from .names import may_be_secret
from .project import Project
from .search import EVERYTHING, Reach
from .sharing import Sharing
from .state import Digest
from .tasks import Definition

T = TypeVar("T")


class Checkout(Struct, frozen=True):
    """The git checkout that a folder is in. Outside one, `top` and `branch` are empty."""

    top: str
    branch: str | None  # a detached commit's id, or None if git's files do not say
    on_default_branch: bool


class Disk(Files):
    """The disk as one call sees it. Every folder that it is given must be resolved.

    It remembers its costly answers, so make a new one for each call. With `on_loop`, any method may raise
    `SlowError`. No method raises anything else.
    """

    def __init__(self, workspace: str, protected: Protected, *, on_loop: bool = False) -> None:
        super().__init__(workspace, protected, on_loop=on_loop)
        self._workspace = os.path.normpath(workspace)
        self._project = Project(self)
        self._answers: dict[Hashable, Any] = {}

    def once(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Return the answer to a costly question, and work it out only the first time that this call asks."""
        if question not in self._answers:
            self._answers[question] = answer()
        known: T = self._answers[question]
        return known

    def sharing(self, place: Place, reach: Reach = EVERYTHING) -> Sharing:
        """Say whether the project shares a file, or all that a search opens below a folder."""
        if place.kind != "dir" and place.path != self.root:
            return sharing.of_file(place, self._project)
        return self.once(
            ("search", place.path, reach), lambda: sharing.of_folder(place.path, reach, self._project)
        )

    def holds_secret(self, folder: str) -> bool:
        """Whether a credential is directly in the folder, or one of Habitus's files anywhere below it."""
        return self.holds_ours(folder) or any(
            may_be_secret(entry.path) or (entry.is_symlink() and may_be_secret(self.find(entry.path).path))
            for entry in self.entries(folder)
        )

    def diff_sharing(self, place: Place) -> Sharing:
        """Say whether the project shares all that `git diff` may print of a path, staged or not."""
        return changes.of_diff(place, self._project)

    def add_sharing(self, place: Place, tracked_only: bool = False) -> Sharing:
        """Say whether the project shares all that `git add` would stage for a path.

        Below a folder, a new file must also be source or a document.
        """
        return changes.of_add(place, self._project, tracked_only=tracked_only)

    def commit_sharing(self, folder: str) -> Sharing:
        """Say whether the project shares all that is staged now in the folder's checkout."""
        return self.once(
            ("commit", self.checkout_top(folder)), lambda: changes.of_commit(folder, self._project)
        )

    def checkout(self, folder: str) -> Checkout:
        if repository := self._project.repository(folder):
            return Checkout(repository.top, repository.branch, repository.on_default_branch)
        return Checkout("", "", False)

    def checkout_top(self, folder: str) -> str:
        """Return the top of the git checkout that a folder is in, or "" outside one."""
        repository = self._project.repository(folder)
        return repository.top if repository else ""

    def git_runs_programs(self, folder: str) -> bool:
        """Whether git, started in the folder, may start another program for a verb that only reads."""
        return runs_programs(folder, self, self._project.repository_at)

    def git_programs(self, folder: str) -> Digest:
        """Digest the settings and hooks through which git starts other programs, if there are any."""
        repository = self._project.repository(folder)
        return _of_git(digests.programs(repository, self) if repository else "")

    def git_destination(self, folder: str, remote: str | None) -> Digest:
        """Digest where a remote leads, if a setting says. With None, the current branch's remote is meant."""
        repository = self._project.repository(folder)
        return _of_git(digests.destination(repository, remote) if repository else "")

    def git_stashes(self, folder: str) -> Digest:
        """Digest the list of stashes, if there are any."""
        repository = self._project.repository(folder)
        return _of_git(digests.stashes(repository, self) if repository else "")

    def main_checkout(self) -> str:
        """Return the checkout that the workspace is a linked worktree of, or "" if it is no worktree."""
        self.work(1)
        return main_checkout(self.root) or ""

    def state(self, folder: str, named: Iterable[str] = (), emptied: tuple[str, ...] = ()) -> Digest:
        """Digest the project's state, for a task in the folder.

        The named files count wherever they lie. The files that the shell empties for the task do not count.
        """
        paths = tuple(sorted(named))
        question = ("state", folder, paths, emptied)
        return self.once(question, lambda: state.of_state(folder, paths, emptied, self._project))

    def sources(self, folder: str) -> Digest:
        """Digest the files that git tracks or would add. Staging and committing do not change the result."""
        return state.of_sources(folder, self._project)

    def digest(self, paths: Iterable[str]) -> Digest:
        """Digest the names and the content of these files."""
        return state.of_files(paths, self._project)

    def script(
        self, name: str, folder: str, *, manifest: str = "package.json", everywhere: bool = False
    ) -> Definition:
        """Find a script with all that it calls. With `everywhere`, find it in each package of the project."""
        return tasks.of_script(name, folder, manifest, everywhere, self._project)

    def task_file(
        self,
        names: Sequence[str],
        folder: str,
        targets: Sequence[str] = (),
        *,
        includable: Sequence[str] = (),
    ) -> Definition:
        """Find a runner's files, by name or glob. If they include others, all `includable` ones count."""
        return tasks.of_task_file(names, folder, targets, includable, self._project)

    def files_at_or_above(self, globs: Sequence[str], folders: Iterable[str]) -> list[str]:
        """Return the files with these names in the folders and above them, as far as the project's top."""
        searched = dict.fromkeys(
            each for folder in folders for each in upwards(folder, self._ceiling(folder))
        )
        return [path for folder in searched for glob in globs for path in self._matches(glob, folder)]

    def files_named(self, globs: Sequence[str], folder: str) -> list[str] | None:
        """Return the project's own files with these names at any depth, or None if there are too many."""
        try:
            return tasks.files_named(globs, self._project.top(folder), self._project)
        except TooLargeError:
            return None

    def editable(self, places: Sequence[Place]) -> bool:
        """Whether all are the project's source or documents, and none runs by itself or steers an agent."""
        return editing.are_editable(places, self._workspace, self._project)

    def _ceiling(self, folder: str) -> str:
        """Return the highest folder in which settings are looked for, for a program that runs in this one."""
        start = self.root if self.inside(folder) else folder
        return self.checkout_top(start) or start

    def _matches(self, glob: str, folder: str) -> list[str]:
        """Return the paths in a folder that match a glob. Each folder is listed only once for a call."""
        if not has_wildcard(glob):
            path = os.path.join(folder, glob)
            return [path] if self.status(path, follow=False) else []
        entries = self.once(("listing", folder), lambda: self.listing(folder, MAX_WALKED))
        return [entry.path for entry in entries if fnmatchcase(entry.name.lower(), glob.lower())]


def _of_git(digest: str | None) -> Digest:
    """Wrap a digest of git's files, where None means that one of those files could not be read."""
    if digest is None:
        return Digest("", "depends on git settings or hooks that could not be read")
    return Digest(digest)
