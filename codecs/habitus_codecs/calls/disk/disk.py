"""The one interface through which a call's reading looks at the disk."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ...worktrees import main_checkout
from . import changes, editing, sharing, state, tasks
from .files import Files, Place, Protected
from .git import digests
from .git.repository import runs_programs
from .names import may_be_secret
from .project import Project
from .search import EVERYTHING, Reach
from .sharing import Sharing
from .state import Digest
from .tasks import Definition


class Checkout(Struct, frozen=True):
    """The git checkout that a folder is in. Outside one, `top` and `branch` are empty."""

    top: str
    branch: str | None  # a detached commit's id, or None if git's files do not say
    on_default_branch: bool


class Disk(Files):
    """The disk as one call sees it. Every folder that it is given must be resolved.

    It remembers its costly answers, so make a new one for each call. On a glance, any method may raise
    `SlowError`. None raises anything else.
    """

    def __init__(self, workspace: str, protected: Protected, *, glance: bool = False) -> None:
        super().__init__(workspace, protected, glance=glance)
        self._workspace = os.path.normpath(workspace)
        self._project = Project(self)
        self._searches: dict[tuple[str, Reach], Sharing] = {}
        self._states: dict[tuple[str, tuple[str, ...]], Digest] = {}

    def sharing(self, place: Place, reach: Reach = EVERYTHING) -> Sharing:
        """Whether reading covers a file, or all that a search opens below a folder."""
        if place.kind != "dir" and place.path != self.root:
            return sharing.of_file(place, self._project)
        if (place.path, reach) not in self._searches:
            self._searches[place.path, reach] = sharing.of_folder(place.path, reach, self._project)
        return self._searches[place.path, reach]

    def holds_secret(self, folder: str) -> bool:
        """Whether a credential is directly in the folder, or one of Habitus's files anywhere below it."""
        return self.holds_ours(folder) or any(
            may_be_secret(entry.path) or (entry.is_symlink() and may_be_secret(self.find(entry.path).path))
            for entry in self.entries(folder)
        )

    def diff_sharing(self, place: Place) -> Sharing:
        """Whether reading covers all that `git diff` may print of a path, staged or not."""
        return changes.of_diff(place, self._project)

    def add_sharing(self, place: Place, tracked_only: bool = False) -> Sharing:
        """The same for what `git add` stages. Below a folder, a new file must be source or a document."""
        return changes.of_add(place, self._project, tracked_only=tracked_only)

    def checkout(self, folder: str) -> Checkout:
        if repository := self._project.repository(folder):
            return Checkout(repository.top, repository.branch, repository.on_default_branch)
        return Checkout("", "", False)

    def git_runs_programs(self, folder: str) -> bool:
        """Whether git, started in the folder, may start another program for a verb that only reads."""
        return runs_programs(folder, self)

    def git_programs(self, folder: str) -> Digest:
        """The settings and hooks through which git starts other programs. It is empty if there are none."""
        repository = self._project.repository(folder)
        return _of_git(digests.programs(repository, self) if repository else "")

    def git_destination(self, folder: str, remote: str | None) -> Digest:
        """Where a remote leads, or with None the current branch's. It is empty if no setting says."""
        repository = self._project.repository(folder)
        return _of_git(digests.destination(repository, remote) if repository else "")

    def main_checkout(self) -> str:
        """The checkout that the workspace is a linked worktree of, or "" if it is none."""
        self.work(1)
        return main_checkout(self.root) or ""

    def state(self, folder: str, also: Iterable[str] = ()) -> Digest:
        """The project's state, for a task in the folder. Files in `also` count wherever they lie."""
        key = (self._project.top(folder), tuple(sorted(also)))
        if key not in self._states:
            self._states[key] = state.of_state(folder, key[1], self._project)
        return self._states[key]

    def sources(self, folder: str) -> Digest:
        """The files that git tracks or would add. Staging and committing do not change this."""
        return state.of_sources(folder, self._project)

    def digest(self, paths: Iterable[str]) -> Digest:
        """The content of these files."""
        return state.of_files(paths, self._project)

    def script(
        self, name: str, folder: str, *, manifest: str = "package.json", everywhere: bool = False
    ) -> Definition:
        """A script with what it calls. With `everywhere`, that of each package in the project."""
        return tasks.of_script(name, folder, manifest, everywhere, self._project)

    def task_file(
        self, names: Sequence[str], folder: str, targets: Sequence[str] = (), *, kin: Sequence[str] = ()
    ) -> Definition:
        """A runner's files, by name or glob. If they include others, all that match `kin` count too."""
        return tasks.of_task_file(names, folder, targets, kin, self._project)

    def editable(self, places: Sequence[Place]) -> bool:
        """Whether all are the project's source or documents, and none runs by itself or steers an agent."""
        return editing.are_editable(places, self._workspace, self._project)


def _of_git(digest: str | None) -> Digest:
    return (
        Digest("", "depends on git settings or hooks that could not be read")
        if digest is None
        else Digest(digest)
    )
