"""Digests of the project, which stand in for following what a task imports, includes or loads.

They are digests of content, so undoing an edit restores them, and staging or committing changes nothing.

A task may run or load a file that git ignores, such as a build's output or a data set, so ignored files count
for the state. Three kinds are left out, because a task would never find them unchanged:

- records of a run, which nothing runs: logs, reports, databases and the files of editors and agents;
- caches that their own tool checks against the source, such as `__pycache__`;
- installed packages, for which the manifest and the lock file stand.

A build's output mirrors the source's folders, so code in `dist/log/` or `dist/vendor/` does count.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from . import names
from .files import MAX_WALKED, Files, TooLargeError, name_from, relative, stamp, within
from .project import Folder, Project

MAX_HASHED_FILE = 1 << 20  # A larger file is known by its size and times.
MAX_HASHED = 256 << 20
MAX_LISTED = 2 * MAX_WALKED  # the files in one digest, ignored or not
MAX_NEAR_TOP = 1000  # the files that count in a folder outside the project to which a link leads

TOO_LARGE = f"runs in a project that is too large: over {MAX_WALKED:,} files or {MAX_HASHED >> 20} MB"
_UNREADABLE = "runs in a project whose git index or ignore files are too large or could not be read"

_RECORDS_FOLDER = re.compile(
    r"""coverage | htmlcov | logs? | pids | .*-(?:results|report)
      | \.(?:idea|vscode|claude|codex|cursor|gemini|entire|nyc_output)""",
    re.VERBOSE | re.IGNORECASE,
)
_RECORD = re.compile(
    r"""\.(?:log|out|pid|lock|sw[a-p]|tmp|lcov|prof|tsbuildinfo|ds_store)(?:\.\d+)?$ | ~$ | ^\.[\#_]
      | ^\..*(?:coverage|cache|history) | ^(?:coverage|junit)\b.*\.(?:xml|json|html|txt)$
      | ^(?:report|results?)\b.*\.(?:xml|html)$""",
    re.VERBOSE | re.IGNORECASE,
)
# The ends of the paths of the caches that `names.in_cache` does not know as a whole. The programs that cargo
# builds lie beside its intermediate files, and a task may run those programs.
_CHECKED_CACHE = re.compile(
    r"""/(?:
        \.(?:turbo|gradle|parcel-cache|pnpm-store) | \.next/(?:cache|dev)
      | target/(?:[^/]+/)?(?:debug|release)/(?:deps|build|incremental|\.fingerprint)
    )$""",
    re.VERBOSE,
)
# A folder that holds one of these is a Python environment, whatever its name.
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Digest(Struct, frozen=True):
    """A digest that is not yet keyed. If there is none, `why` completes "never learned: ..."."""

    value: str
    why: str = ""


class _UnreadableError(Exception):
    """git's files do not say what belongs to the project."""


def of_state(folder: str, named: Sequence[str], emptied: Sequence[str], project: Project) -> Digest:
    """Digest the branch, the project's files, the ignored files that a task may use, and the named files.

    The `emptied` files are left out, because the shell empties them before the task starts.
    """
    project.files.leave_loop()
    own_top = project.top(project.files.root)
    tops = sorted({own_top, project.top(folder)})
    branches = [repository.branch if (repository := project.repository(top)) else "" for top in tops]
    if None in branches:
        return Digest("", "runs on a branch that could not be told")
    members = (path for top in tops for path in _usable_files(top, project))
    folders = {folder, *map(os.path.dirname, named)}
    neighbours = (path for each in folders for path in _ignored_neighbours(each, project))
    paths = (path for path in chain(members, named, neighbours) if path not in emptied)
    return _digest(paths, own_top, project.files, repr(branches))


def of_sources(folder: str, project: Project) -> Digest:
    """Digest the files that git tracks or would add, and nothing else."""
    top = project.top(folder)
    sources = (
        entry.path
        for holder, entry in _walk(top, project)
        if not entry.is_dir(follow_symlinks=False) and _is_source(holder, entry.path)
    )
    return _digest((path for path in sources if not names.in_cache(relative(path, top))), top, project.files)


def of_files(paths: Iterable[str], project: Project) -> Digest:
    """Digest the names and the content of these files."""
    return _digest(paths, project.top(project.files.root), project.files)


def _digest(paths: Iterable[str], top: str, files: Files, context: str = "") -> Digest:
    """Digest files by their paths from the top, so that two worktrees with the same content agree."""
    try:
        # Habitus's own database changes with every check.
        others = (path for path in paths if not files.is_our_database(path))
        listed = list(islice(others, MAX_LISTED))
    except TooLargeError:
        return Digest("", TOO_LARGE)
    except _UnreadableError:
        return Digest("", _UNREADABLE)
    found = {path: status for path in listed if (status := files.status(path, follow=False))}
    size = sum(each.st_size for each in found.values() if each.st_size <= MAX_HASHED_FILE)
    if len(listed) == MAX_LISTED or size > MAX_HASHED:
        return Digest("", TOO_LARGE)
    digest = hashlib.sha256(os.fsencode(context))
    for path in sorted(found):
        digest.update(
            b"\0%s\0%s" % (os.fsencode(name_from(path, top)), _fingerprint(path, found[path], files))
        )
    return Digest(digest.hexdigest())


def _fingerprint(path: str, status: os.stat_result, files: Files) -> bytes:
    """Return bytes that change whenever the file's content does, or its leave to be run."""
    if stat.S_ISLNK(status.st_mode):
        # What the link leads to may be ignored, or outside the project, as a shared `.env` often is.
        target = files.find(path)
        behind = files.status(target.path) if target.kind == "file" else None
        text = os.fsencode(files.link(path) or "")
        return b"link %s %s" % (_hash(text), _fingerprint(target.path, behind, files) if behind else b"")
    if not stat.S_ISREG(status.st_mode):
        return b"other"
    content = files.parsed(path, status, _hash, MAX_HASHED_FILE) or repr(stamp(status)).encode()
    return b"program " + content if status.st_mode & stat.S_IXUSR else content


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _walk(top: str, project: Project) -> Iterator[tuple[Folder, os.DirEntry[str]]]:
    """Yield each file in the project's own folders, and each folder that is not one of those folders."""
    files = project.files
    if top == "/":
        raise TooLargeError

    def enters(folder: Folder, entry: os.DirEntry[str]) -> bool:
        if within(files.root, entry.path):
            return True
        return not _is_left_out(folder, entry) and not _is_worktree_of(top, project.folder(entry.path))

    checked = None
    for folder, entry in project.walk(top, enters):
        if folder is not checked and folder.is_in_doubt:
            raise _UnreadableError
        checked = folder
        yield folder, entry


def _is_source(folder: Folder, path: str) -> bool:
    """Whether git tracks or would add a file. The index is asked first, as it is quicker than the rules."""
    return folder.tracks(path) or not folder.excludes(path)


def _is_left_out(folder: Folder, entry: os.DirEntry[str]) -> bool:
    """Whether a subfolder is no part of the project. A run fills caches, whether or not they are ignored."""
    name = f"{entry.name}/"
    if names.in_cache(name) or (folder.repository is None and names.in_dependencies(name)):
        return not folder.tracks(entry.path)
    return folder.ignores(entry.path, is_folder=True)


def _is_worktree_of(top: str, folder: Folder) -> bool:
    return folder.is_top and folder.repository is not None and folder.repository.main_checkout == top


def _usable_files(top: str, project: Project) -> Iterator[str]:
    """Yield each file of a checkout that a task may run or load, whether or not git ignores it."""
    files = project.files
    for folder, entry in _walk(top, project):
        if entry.is_dir(follow_symlinks=False):
            yield from _in_ignored_folder(entry.path, files)
        elif _is_source(folder, entry.path) or _may_be_used(entry, files):
            yield entry.path
            if entry.is_symlink():
                yield from _behind_link(entry.path, top, files)


def _behind_link(link: str, top: str, files: Files) -> Iterator[str]:
    """Yield the files near the top of a folder outside the project, if the link leads to such a folder."""
    target = files.find(link)
    if target.kind == "dir" and not within(target.path, top):
        yield from islice(_files_below(target.path, files), MAX_NEAR_TOP)


def _ignored_neighbours(folder: str, project: Project) -> Iterator[str]:
    """Yield the files in an ignored folder that a task names. A script may import its neighbours."""
    files = project.files
    is_own = files.inside(folder) and not names.in_dependencies(f"{relative(folder, files.root)}/")
    if is_own and project.folder(folder).excluded_from:
        yield from _files_below(folder, files)


def _in_ignored_folder(folder: str, files: Files) -> Iterator[str]:
    """Yield the files of an ignored folder that count. Among records, only an env file does."""
    if _may_hold_inputs(folder):
        yield from _files_below(folder, files)
    elif _RECORDS_FOLDER.fullmatch(os.path.basename(folder)):
        entries = files.listing(folder, MAX_WALKED)
        yield from (entry.path for entry in entries if names.is_credential(entry.name))


def _may_hold_inputs(folder: str) -> bool:
    """Whether an ignored folder is not named as records, a checked cache or installed packages."""
    return not (_is_cache_or_installed(folder) or _RECORDS_FOLDER.fullmatch(os.path.basename(folder)))


def _is_cache_or_installed(folder: str) -> bool:
    above, name = os.path.split(folder)
    is_cache = names.in_cache(f"{name}/") or _CHECKED_CACHE.search(folder) is not None
    return is_cache or names.in_dependencies(f"{name}/") or (above.endswith("/.yarn") and name == "cache")


def _files_below(start: str, files: Files) -> Iterator[str]:
    """Yield the files below an ignored folder that a task may use, the nearest first.

    Below a subfolder that is named as records, only code counts. Raises `TooLargeError` past `MAX_WALKED`
    names.
    """
    folders, allowance = [(start, False)], MAX_WALKED
    for folder, among_records in folders:
        entries = files.listing(folder, allowance + 1)
        allowance -= len(entries)
        if allowance < 0:
            raise TooLargeError
        if any(map(_marks_worktree_or_environment, entries)):
            continue
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.is_dir(follow_symlinks=False):
                if _is_runnable(entry.name) if among_records else _may_be_used(entry, files):
                    yield entry.path
            elif entry.name == "vendor" or not (entry.name == ".git" or _is_cache_or_installed(entry.path)):
                folders.append((entry.path, among_records or bool(_RECORDS_FOLDER.fullmatch(entry.name))))


def _is_runnable(name: str) -> bool:
    """Whether a file is code, compiled or not. A report's pages are not."""
    is_page = names.is_document(name) or name.endswith((".html", ".css"))
    return (names.is_code(name) and not is_page) or names.is_compiled(name)


def _marks_worktree_or_environment(entry: os.DirEntry[str]) -> bool:
    """Whether the folder that holds this entry is a linked worktree or a Python environment."""
    is_worktree_pointer = entry.name == ".git" and not entry.is_dir(follow_symlinks=False)
    return is_worktree_pointer or entry.name in _ENVIRONMENT_MARKS


def _may_be_used(entry: os.DirEntry[str], files: Files) -> bool:
    """Whether a task may run or load an ignored file, which holds for any file but a record of a run."""
    if names.is_credential(entry.name):  # `.env.db` and `.env.log` only look like records.
        return True
    if entry.name.endswith(".out"):  # A compiler gives its program the name `a.out`.
        status = files.status(entry.path)
        return status is not None and bool(status.st_mode & stat.S_IXUSR)
    return not (_RECORD.search(entry.name) or names.is_database(entry.name))
