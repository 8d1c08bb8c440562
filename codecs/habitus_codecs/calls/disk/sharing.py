"""Whether the project shares a file, or all that a search opens below a folder.

A file is shared if git tracks it or would add it, and it holds no recognisable secret. Ignored files are
private, because that is where people keep local settings, dumps and notes. Installed packages and compiled
caches are ignored too, but they hold nothing of the owner's. Outside a repository, names and content decide.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal, get_args

from . import names, secrets
from .files import Files, Place, TooLargeError, relative
from .project import Project
from .search import Reach, Search

# From best to worst. "private" must be pinned, "unseen" is more than may be looked at, and "secret" has the
# name of a credential, or is one of Habitus's own files.
Sharing = Literal["shared", "private", "unseen", "secret"]

MAX_SEARCHED_SETTINGS = 16 << 20  # With more bytes of settings below it, a folder is private.

_ORDER = get_args(Sharing)
_GIT_REF = re.compile(r"(?:^|/)\.git/(?:HEAD|refs/.+)$")
_GIT_LOGIN = re.compile(r"https?://[^/\s@]+@|extraheader|password", re.IGNORECASE)
_SUBMODULE_CONFIGS = ("modules/*/config", "modules/*/*/config", "modules/*/modules/*/config")
_BYTECODE = re.compile(r"(?:__pycache__/)?([^/.]+)(?:\.[^/]+)?\.py[co]$")
# Beside git's own folder, what a file manager leaves in every folder that it shows.
_PASSED_OVER = frozenset({".git", ".DS_Store", "Thumbs.db"})
_MANAGERS_FILES = frozenset(
    {"pyvenv.cfg", "CACHEDIR.TAG", ".gitignore", ".lock", "modules.txt", "autoload.php", "Manifest.lock"}
    | {
        ".package-lock.json",
        ".modules.yaml",
        ".pnpm-workspace-state.json",
        ".yarn-integrity",
        ".yarn-state.yml",
    }
)
# These are long, and hold only names, versions and checksums.
_LOCK_FILES = frozenset({"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"})


def worst(verdicts: Iterable[Sharing]) -> Sharing:
    """Return the worst of the verdicts, or "unseen" if producing them meets more than may be looked at."""
    found: Sharing = "shared"
    try:
        for verdict in verdicts:
            if verdict == "secret":
                return verdict
            if verdict != "shared":
                found = max(found, verdict, key=_ORDER.index)
    except TooLargeError:
        return "unseen"
    return found


def of_file(place: Place, project: Project) -> Sharing:
    """Judge a file that a call names. One that does not exist is judged by its name and the ignore rules."""
    files = project.files
    if names.may_be_secret(place.path) or names.may_be_secret(place.written) or files.is_ours(place):
        return "secret"
    if place.kind == "other" or not _is_shared_path(place.path, project):
        return "private"
    status = files.status(place.path)
    if status is None:
        return "shared"
    # The file's other name may be a private one. Only package managers make hard links as a rule.
    has_other_name = status.st_nlink > 1 and not names.in_dependencies(relative(place.path, files.root))
    return "private" if has_other_name or _holds_secret(place.path, status, files) else "shared"


def of_folder(folder: str, reach: Reach, project: Project) -> Sharing:
    """Return the worst of all that a search opens below a folder.

    Content is looked at only in settings files.
    """
    files = project.files
    if files.holds_ours(folder) or files.is_protected(folder) or names.may_be_secret(folder):
        return "secret"
    found = worst(_of_search(Search(reach, project).opened(folder), project))
    is_own = files.inside(folder) and ".git" not in relative(folder, files.root).lower().split("/")
    return worst((found, "shared" if is_own else "private"))


def scanner(path: str) -> Callable[[bytes], bool]:
    """Return the test for a secret that suits a file of this name."""
    name = os.path.basename(path).lower()
    if not names.is_settings(name):
        return secrets.in_code
    return secrets.in_coded_settings if names.is_source(name) else secrets.in_settings


def _of_search(paths: Iterable[str], project: Project) -> Iterator[Sharing]:
    """Yield the verdicts other than "shared" for the files that a search opens.

    Names come before content, since they cost little and may settle the matter.
    """
    files, is_shared, settings = project.files, True, []
    for path in paths:
        name = path.rpartition("/")[2]
        if _holds_git_login(path, files) if name == ".git" else _is_credential(path):
            yield "secret"
        if is_shared and name not in _PASSED_OVER:
            is_shared = _is_shared_path(path, project)
            if names.is_settings(name) and name not in _LOCK_FILES:
                settings.append(path)
    if not is_shared or _any_holds_secret(settings, project):
        yield "private"


def _is_credential(path: str) -> bool:
    """Whether a file that a search opens has the name of a credential, or lies in a folder of them."""
    folder, _, name = path.rpartition("/")
    if names.is_source(name.lower()):
        return _is_credentials_folder(folder)
    # Every Python environment has the public list of certificate authorities.
    return names.may_be_secret(path) and not path.endswith("/certifi/cacert.pem")


@lru_cache(maxsize=16)
def _is_credentials_folder(folder: str) -> bool:
    """Whether even source code is taken for a credential here, as it is in `.ssh`."""
    return names.may_be_secret(f"{folder}/a.py")


def _any_holds_secret(settings: list[str], project: Project) -> bool:
    """Whether one of these settings files holds a secret, or they are too large to look through.

    Installed packages are published, so their files are passed over. But people do add their own variables to
    `activate`.
    """
    files = project.files
    own = (
        path
        for path in settings
        if path.endswith("/activate") or not (project.ignores(path) and _is_generated(path, project))
    )
    statuses = {path: files.status(path, follow=False) for path in own}
    found = {path: status for path, status in statuses.items() if status and files.may_open(path, status)}
    if sum(status.st_size for status in found.values()) > MAX_SEARCHED_SETTINGS:
        return True
    return any(_holds_secret(path, status, files) for path, status in found.items())


def _is_shared_path(path: str, project: Project) -> bool:
    """Whether the project shares a file, going by its name, its place and the ignore rules alone."""
    files = project.files
    if not files.inside(path):
        return False
    name = relative(path, files.root)
    if ".git/" in name.lower() and ".git" in name.lower().split("/"):
        return _GIT_REF.search(name) is not None
    if not project.ignores(path):
        return names.in_cache(name) or not names.is_obscure(name)
    if not _is_generated(path, project):
        return False
    # Bytecode holds every string of its source, which may be ignored settings.
    is_own_bytecode = name.endswith((".pyc", ".pyo")) and not names.in_dependencies(name)
    return not (is_own_bytecode and project.ignores(_BYTECODE.sub(r"\1.py", path)))


def _is_generated(path: str, project: Project) -> bool:
    """Whether an ignored file is ignored for being a dependency or a cache, and not for where it lies.

    So the outermost ignored folder decides: `notes/vendor/` is as private as `notes/`.
    """
    if "/node_modules/.cache/" in path:
        return False  # Bundlers keep their output here, with the settings that they copied into it.
    files, (parent, own_name) = project.files, os.path.split(path)
    name, outermost = relative(path, files.root), project.folder(parent).excluded_from
    if outermost in ("", parent) and (
        names.in_dependencies(f"{os.path.basename(parent)}/") or _is_environment(parent, files)
    ):
        # Packages are folders, or with pnpm links to them. Any other file there is the owner's.
        return own_name in _MANAGERS_FILES or files.link(path) is not None
    if not outermost:
        return names.is_compiled(name) or names.in_cache(name)
    folder = f"{relative(outermost, files.root)}/"
    is_build_cache = folder.endswith("target/") and names.in_cache(name)
    if names.in_dependencies(folder) or names.in_cache(folder) or is_build_cache:
        return True
    # A Python environment may have any name, and may hold a `.gitignore` that names everything in it.
    return _is_environment(outermost, files) or _is_environment(os.path.dirname(outermost), files)


def _is_environment(folder: str, files: Files) -> bool:
    """Whether a folder is a Python environment. One made at the top of the project does not count."""
    return folder != files.root and files.status(f"{folder}/pyvenv.cfg") is not None


def _holds_secret(path: str, status: os.stat_result, files: Files) -> bool:
    """Whether a file holds a secret. One that is too large to look through, or cannot be opened, may."""
    return files.parsed(path, status, scanner(path), secrets.MAX_SCANNED) is not False


def _holds_git_login(store: str, files: Files) -> bool:
    """Whether a config in a `.git` folder holds a login. git's other files are compressed or harmless."""
    configs = ["config", *(name for glob in _SUBMODULE_CONFIGS for name in files.expand(glob, store))]
    texts = (files.text(f"{store}/{name}") for name in configs)
    return any(text is None or _GIT_LOGIN.search(text) for text in texts)
