"""Digests of the project, which stand in for following what a task imports or includes.

They are digests of content, so undoing an edit restores them, and staging or committing changes nothing.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from . import names
from .files import MAX_WALKED, Files, TooLargeError, relative, stamp, within
from .project import Folder, Project

MAX_HASHED_FILE = 1 << 20  # A larger file is known by its size and times.
MAX_HASHED = 256 << 20
MAX_SETTINGS_FOLDER = 200  # An ignored folder with more entries than this holds data, not settings.
MAX_SETTINGS_NAMES = 1000  # looked at below one ignored folder, nearest first
MAX_SMALL_FILE = 1024  # An ignored file up to this size may be a setting, whatever its name.

TOO_LARGE = f"runs in a project that is too large: over {MAX_WALKED:,} files or {MAX_HASHED >> 20} MB"
_UNREADABLE = "runs in a project whose git index or ignore files are too large or could not be read"

# Ignored folders that builds, tests, editors and agents write to. A task would never find them unchanged.
_OUTPUT = re.compile(
    r"""dist | build | out | target | obj | coverage | htmlcov | logs? | pids | .*cache
      | .*-(?:results|report)
      | \.(?:next|nuxt|svelte-kit|turbo|gradle|idea|vscode|claude|codex|cursor|gemini|entire|nyc_output)""",
    re.VERBOSE | re.IGNORECASE,
)
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# The same for files.
_OUTPUT_FILE = re.compile(
    r"""\.(?:log|out|pid|lock|sw[a-p]|tmp|jsonl|lcov|prof)(?:\.\d+)?$ | ~$ | ^\.[\#_]
      | ^\..*(?:coverage|cache|history) | ^(?:coverage|junit|report|results?)\b.*\.(?:xml|json|html|txt)$""",
    re.VERBOSE | re.IGNORECASE,
)


class Digest(Struct, frozen=True):
    """A digest that is not yet keyed. If there is none, `why` completes "never learned: ..."."""

    value: str
    why: str = ""


class _UnreadableError(Exception):
    """git's files do not say what belongs to the project."""


def of_state(folder: str, also: Sequence[str], project: Project) -> Digest:
    """The branch, the files that git tracks or would add, ignored settings, and the files in `also`."""
    project.files.leave_loop()
    tops = sorted({project.top(project.files.root), project.top(folder)})
    branches = [repository.branch if (repository := project.repository(top)) else "" for top in tops]
    if None in branches:
        return Digest("", "runs on a branch that could not be told")
    members = (path for top in tops for path in _members(top, project, with_settings=True))
    named = (path for path in also if not _is_compiled_program(path, project.files))
    beside = (
        path for each in {folder, *map(os.path.dirname, also)} for path in _ignored_beside(each, project)
    )
    return _digest(
        chain(members, named, beside), project.top(project.files.root), project.files, repr(branches)
    )


def of_sources(folder: str, project: Project) -> Digest:
    """The files that git tracks or would add, and nothing else."""
    top = project.top(folder)
    members = _members(top, project, with_settings=False)
    return _digest((path for path in members if not names.in_cache(relative(path, top))), top, project.files)


def of_files(paths: Iterable[str], project: Project) -> Digest:
    return _digest(paths, project.top(project.files.root), project.files)


def _ignored_beside(folder: str, project: Project) -> Iterator[str]:
    """A script in an ignored folder may import its neighbours."""
    files = project.files
    is_own = files.inside(folder) and not names.in_dependencies(f"{relative(folder, files.root)}/")
    if is_own and project.folder(folder).excluded_from:
        yield from _settings_in(folder, files)


def _is_compiled_program(path: str, files: Files) -> bool:
    """Such a file changes with each build, and its source is in the state already."""
    status = files.status(path) if files.inside(path) else None
    return status is not None and files.may_open(path, status) and files.piece(path, 0, 4) in _COMPILED


def _digest(paths: Iterable[str], top: str, files: Files, context: str = "") -> Digest:
    """Paths are taken from the top, so two worktrees with the same content have the same digest."""
    try:
        # Habitus's own database changes with every check.
        others = (path for path in paths if not files.is_our_database(path))
        listed = list(islice(others, 2 * MAX_WALKED))
    except TooLargeError:
        return Digest("", TOO_LARGE)
    except _UnreadableError:
        return Digest("", _UNREADABLE)
    found = {path: status for path in listed if (status := files.status(path, follow=False))}
    size = sum(each.st_size for each in found.values() if each.st_size <= MAX_HASHED_FILE)
    if len(listed) == 2 * MAX_WALKED or size > MAX_HASHED:
        return Digest("", TOO_LARGE)
    digest = hashlib.sha256(os.fsencode(context))
    for path in sorted(found):
        name = relative(path, top) if within(path, top) else path
        digest.update(b"\0%s\0%s" % (os.fsencode(name), _fingerprint(path, found[path], files)))
    return Digest(digest.hexdigest())


def _fingerprint(path: str, status: os.stat_result, files: Files) -> bytes:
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


def _members(top: str, project: Project, *, with_settings: bool) -> Iterator[str]:
    files = project.files
    if top == "/":
        raise TooLargeError

    def enters(folder: Folder, entry: os.DirEntry[str]) -> bool:
        if within(files.root, entry.path):
            return True
        if _is_left_out(folder, entry, files):
            return False
        inner = project.folder(entry.path)
        return not (inner.is_top and inner.repository and inner.repository.main_checkout == top)

    checked = None
    for folder, entry in project.walk(top, enters):
        if folder is not checked and (checked := folder).is_in_doubt:
            raise _UnreadableError
        if entry.is_dir(follow_symlinks=False):
            if with_settings:
                yield from _settings_of(entry, files)
        elif not folder.ignores(entry.path) or (with_settings and _may_steer_task(entry, files)):
            yield entry.path
            if with_settings and entry.is_symlink():
                yield from _behind_link(entry.path, top, files)


def _behind_link(link: str, top: str, files: Files) -> Iterator[str]:
    """The settings and scripts near the top of a folder outside, which a link brings into the project."""
    target = files.find(link)
    if target.kind == "dir" and not within(target.path, top):
        yield from _settings_in(target.path, files)


def _is_left_out(folder: Folder, entry: os.DirEntry[str], files: Files) -> bool:
    """Whether a folder is no part of the project. A run fills caches, whether or not they are ignored."""
    name = f"{entry.name}/"
    if names.in_cache(name) or (folder.repository is None and names.in_dependencies(name)):
        return not folder.tracks(entry.path)
    return folder.ignores(entry.path, is_folder=True)


def _settings_of(folder: os.DirEntry[str], files: Files) -> Iterator[str]:
    """An ignored folder's settings. Among a build's output, only an env file is one."""
    if _may_hold_settings(folder.name):
        yield from _settings_in(folder.path, files)
    elif _OUTPUT.fullmatch(folder.name):
        entries = files.listing(folder.path, MAX_SETTINGS_NAMES)
        yield from (entry.path for entry in entries if names.is_credential(entry.name))


def _may_hold_settings(folder: str) -> bool:
    name = f"{folder}/"
    return not (_OUTPUT.fullmatch(folder) or names.in_cache(name) or names.in_dependencies(name))


def _settings_in(start: str, files: Files) -> Iterator[str]:
    """The settings and scripts below an ignored folder, such as `config/local/` or `.vercel/`."""
    folders, allowance = [start], MAX_SETTINGS_NAMES
    for folder in folders:
        entries = files.listing(folder, MAX_SETTINGS_FOLDER + 1)
        if (allowance := allowance - len(entries)) < 0:
            return
        if len(entries) > MAX_SETTINGS_FOLDER or any(entry.name == ".git" for entry in entries):
            continue
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.is_dir(follow_symlinks=False):
                folders += [entry.path] if _may_hold_settings(entry.name) else []
            elif _may_steer_task(entry, files):
                yield entry.path


def _may_steer_task(entry: os.DirEntry[str], files: Files) -> bool:
    """Whether an ignored file may be something that a task reads its settings from, or runs."""
    name = entry.name
    if names.is_credential(name):  # `.env.db` and `.env.log` only look like output.
        return True
    if _OUTPUT_FILE.search(name) or names.is_compiled(name) or names.is_database(name):
        return False
    is_make = name.lower().endswith((".mk", ".local", "file"))
    if is_make or names.is_settings(name) or names.is_code(name) or names.may_be_secret(f"/{name}"):
        return True
    status = files.status(entry.path, follow=False)
    return status is not None and status.st_size <= MAX_SMALL_FILE
