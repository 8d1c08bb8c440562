"""What `git diff` may print, what `git add` may stage, and what `git commit` would record."""

import hashlib
import os
import stat
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from . import names
from .files import MAX_WALKED, Files, Place, TooLargeError, relative, within
from .git.index import SUBMODULE, Index, Tracked
from .git.objects import UnreadableError
from .git.repository import Repository
from .project import Folder, Project
from .secrets import MAX_SCANNED, without_old_lines
from .sharing import Sharing, of_file, scanner, worst

MAX_CHANGED = 2000  # The content of each is looked through.

T = TypeVar("T")


def of_diff(place: Place, project: Project) -> Sharing:
    """Return the worst of the files at or below a path that differ between the last commit, the index and the
    disk.

    A diff prints the lines that were removed too, so a file's earlier content counts as its own.
    """
    repository = project.repository(place.path)
    if repository is None:  # Outside a repository, git compares the files that it is given.
        return of_file(place, project) if place.kind != "dir" else _of_folder_name(place, project)
    project.files.leave_loop()
    try:
        return worst((_of_folder_name(place, project), worst(_printed(place.path, repository, project))))
    except UnreadableError:
        return "private"


def of_add(place: Place, project: Project, *, tracked_only: bool) -> Sharing:
    """Return the worst of the files that staging a path would add or update."""
    if place.kind != "dir":
        return of_file(place, project)
    project.files.leave_loop()
    try:
        return worst(_staged(place, project, tracked_only))
    except UnreadableError:
        return "unseen"


def of_commit(folder: str, project: Project) -> Sharing:
    """Return the worst of the files that are staged now, and that the last commit does not have as they are.

    A file is judged by its staged content, since the one on the disk may have been edited or removed since.
    Content that is committed already, such as a made-up token in a test, does not count again.
    """
    repository = project.repository(folder)
    if repository is None:
        return "shared"
    project.files.leave_loop()
    try:
        return worst(_recorded(repository, project))
    except UnreadableError:
        return "unseen"


def _recorded(repository: Repository, project: Project) -> Iterator[Sharing]:
    """Yield a verdict for each staged file that is a secret, gains one, or is new although it is ignored."""
    staged, committed = _index(repository).files, _committed(repository)
    changed = (name for name, file in staged.items() if file.id != committed.get(name))
    committed_ids = set(committed.values())  # A file that was only moved has one of these.
    for name in _at_most(changed):
        path, file = os.path.join(repository.top, name), staged[name]
        if names.may_be_secret(path) or project.files.is_protected(path):
            yield "secret"
        if name not in committed and project.folder(os.path.dirname(path)).excludes(path):
            yield "private"
        has_new_content = stat.S_ISREG(file.mode) and file.id not in committed_ids
        if has_new_content and _gains_secret(path, committed.get(name), file.id, repository):
            yield "private"


def _gains_secret(path: str, old_id: bytes | None, new_id: bytes, repository: Repository) -> bool:
    """Whether a file's new content holds a secret in a line that its old content lacks."""
    holds_secret, new = scanner(path), repository.objects.content(new_id)
    if not holds_secret(new):
        return False
    return old_id is None or holds_secret(without_old_lines(new, repository.objects.content(old_id)))


def _committed(repository: Repository) -> dict[str, bytes]:
    """Return the id of each file in the last commit, by its path. Before the first commit there are none."""
    head = repository.head()
    return repository.objects.files_of(head) if head else {}


def _of_folder_name(place: Place, project: Project) -> Sharing:
    """Judge a folder, or a link, by its name and its place alone."""
    if names.may_be_secret(place.path):
        return "secret"
    return "shared" if project.files.inside(place.path) else "private"


def _printed(start: str, repository: Repository, project: Project) -> Iterator[Sharing]:
    """Yield a verdict for each file that a diff may print, and for its earlier content if that holds a
    secret.
    """
    for path, ids in _at_most(_changed(start, repository, project.files)):
        yield _of_tracked(path, project)
        if any(scanner(path)(repository.objects.content(id)) for id in ids):
            yield "private"


def _changed(start: str, repository: Repository, files: Files) -> Iterator[tuple[str, set[bytes]]]:
    """Yield each file that a diff may print, with the ids of its committed and its staged content."""
    index, committed = _index(repository), _committed(repository)
    for name in index.files.keys() | committed.keys():
        path, staged = os.path.join(repository.top, name), index.files.get(name)
        # Of a submodule, git prints only the ids of its commits.
        if not within(path, start) or (staged and staged.mode == SUBMODULE):
            continue
        ids = {committed.get(name), staged.id if staged else None}
        if len(ids) > 1 or (staged and _is_modified(path, staged, repository, files)):
            yield path, set(filter(None, ids))


def _staged(place: Place, project: Project, tracked_only: bool) -> Iterator[Sharing]:
    """Yield a verdict for a folder and for each file that staging it would take.

    A new file that is not code, a document or a migration is private.
    """
    yield _of_folder_name(place, project)
    for path, is_new in _at_most(_unstaged(place.path, project, tracked_only)):
        yield _of_tracked(path, project)
        name = os.path.basename(path)
        if is_new and not (names.is_code(name) or names.is_document(name) or _is_migration(path)):
            yield "private"


def _unstaged(start: str, project: Project, tracked_only: bool) -> Iterator[tuple[str, bool]]:
    """Yield each file that staging the folder would take, and whether the file is new to git."""
    repository = project.repository(start)
    tracked = _index(repository).files if repository else {}
    top = repository.top if repository else "/"

    def enters(folder: Folder, entry: os.DirEntry[str]) -> bool:
        return not folder.ignores(entry.path, is_folder=True) and not project.folder(entry.path).is_top

    for folder, entry in project.walk(start, enters):
        staged, is_folder = tracked.get(relative(entry.path, top)), entry.is_dir(follow_symlinks=False)
        if repository and staged:
            if staged.mode != SUBMODULE and _is_modified(entry.path, staged, repository, project.files):
                yield entry.path, False
        elif folder.is_in_doubt:
            raise UnreadableError
        elif not tracked_only and not folder.excludes(entry.path, is_folder=is_folder):
            yield entry.path, True


def _at_most(changes: Iterator[T]) -> list[T]:
    """Collect the changes, or raise `TooLargeError` if there are more than may be looked through."""
    found = list(islice(changes, MAX_CHANGED + 1))
    if len(found) > MAX_CHANGED:
        raise TooLargeError
    return found


def _is_migration(path: str) -> bool:
    """Whether a file is SQL in a folder of migrations. Anywhere else, a new SQL file may be a dump."""
    return path.endswith(".sql") and "/migrations/" in path


def _index(repository: Repository) -> Index:
    """Return the checkout's index, or raise if it cannot be read or is too large."""
    if repository.index is None:
        raise UnreadableError
    if len(repository.index.files) > MAX_WALKED:
        raise TooLargeError
    return repository.index


def _of_tracked(path: str, project: Project) -> Sharing:
    """Judge a file as git would store it.

    git stores a link as its text, so the link's target plays no part.
    """
    status = project.files.status(path, follow=False)
    if status and stat.S_ISREG(status.st_mode):
        return of_file(Place(path, path, "file"), project)
    if status is None:
        return of_file(Place(path, path, "missing"), project)
    return _of_folder_name(Place(path, path, "other"), project)


def _is_modified(path: str, staged: Tracked, repository: Repository, files: Files) -> bool:
    """Whether the file may differ from what is staged. Like git, this trusts unchanged times and size."""
    status = files.status(path, follow=False)
    if status is None:
        return True
    looks_unchanged = (status.st_ctime_ns, status.st_mtime_ns, status.st_size) == staged.stamp
    # A change in the tick in which the index was written leaves the times as they were.
    if looks_unchanged and status.st_ctime_ns < repository.index_written:
        return False
    content = _as_stored(path, status, files)
    if content is None:
        return True
    return hashlib.new(repository.hash_name, b"blob %d\0%s" % (len(content), content)).digest() != staged.id


def _as_stored(path: str, status: os.stat_result, files: Files) -> bytes | None:
    """Return the bytes that git would store for a file or a link, or None if they cannot be read."""
    if (link := files.link(path)) is not None:
        return os.fsencode(link)
    is_readable = status.st_size <= MAX_SCANNED and files.may_open(path, status)
    return files.piece(path, 0, status.st_size) if is_readable else None
