"""A word that is a path. It may vary only as a slot, and only over what the project shares."""

import os
import re
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..disk import Disk, Place, Reach, within
from ..disk.globs import has_wildcard
from ..disk.names import is_control, is_obscure, is_source, is_steering
from ..records.effects import NOTHING, Access, Certainty, Effects, refused, total
from ..records.program import Role, Usage
from ..records.refusals import Refusal
from ..records.signature import is_plain
from ..records.steps import Value
from ..records.syntax import Word
from . import paths

ACCESS: dict[Role, Access] = {
    "path": "read",
    "file": "read",
    "name": "list",
    "test": "list",
    "spec": "list",
    "package": "list",
    "script": "use",
    "folder": "write",
    "out": "write",
}

# The word comes first or last, since `reset_test_db.py` is a script.
TEST_FILE = re.compile(r"^(?:tests?|spec)[_.-].*\.|(?:[_.-](?:tests?|spec)|[a-z]Test)\.[^.]+$")
_TEST_NAMES: dict[Role, re.Pattern[str]] = {
    "test": re.compile(rf"{TEST_FILE.pattern}|^(?:tests?|spec)[_.-]|^[^.]*$"),
    "spec": TEST_FILE,
}
_SUITES = re.compile(
    r"(?:__)?(?:tests?|specs?|testing|e2e|integration|java|kotlin)(?:__)?|\w+[_-]tests?", re.IGNORECASE
)
# Programs give these their own meaning: git's `:/` and quoted globs, `@file`, a URL, `host:path`.
_NOT_ONLY_A_PATH = re.compile(r"^[-+@~!^]|[:*?\[{\\\n]|^$")
_PATHSPEC_GLOB = re.compile(r"[*?\[\\]")
_ROUTE = re.compile(r"\[\[?(?:\.\.\.)?[\w-]+\]\]?")  # as in `app/[id]/page.tsx`
_TEST_SELECTOR = re.compile(r"::.*|(?::[0-9]+)+$", re.DOTALL)


class Context(Struct, frozen=True, kw_only=True):
    """What the words of one command are read against.

    Attributes:
        there: Where its paths really start. That differs from `folder` after a `-C` that is not understood.
        reach: How it goes through a folder that it reads.
        follows: Whether a flag makes it follow symlinks below a folder.
        is_git: Whether it expands quoted globs itself.
        staging: Whether it stages "all" the files below a folder that git would add, or the "tracked" ones.
        queries: The words that are small programs, and so name no file.
    """

    disk: Disk
    usage: Usage
    folder: str
    there: str
    reach: Reach
    follows: bool = False
    is_git: bool = False
    staging: Literal["all", "tracked"] | None = None
    queries: tuple[Word, ...] = ()

    @property
    def is_check(self) -> bool:
        """Whether the command is a check or a task runner, whose targets vary only within a scope."""
        return self.usage.sort in ("check", "named")


def read_path(context: Context, role: Role, word: Word) -> Value:
    """Return the value of a word that is a path.

    It varies as a slot if the project shares it, or is pinned.
    """
    if word.glob:
        return _glob(context, role, word.text)
    text = _without_selector(role, word.text)
    place = context.disk.find(text, context.folder)
    value = _pinned_path(context, role, text, place, word.text[len(text) :])
    if _is_more_than_a_path(context, role, text, place):
        return _odd_path(context, ACCESS[role], word, value)
    if ACCESS[role] == "write":
        return _written(context, role, text, place, value)
    if role == "script":
        name = os.path.basename(text)
        return replace(value, shown=name if is_plain(name) else "<script>")
    slot = _slot(context, role, place) if value.local and not value.effects.opens_private else None
    scope = _package_scope(context, place, word.text) if role == "package" else _scope(context, place)
    return replace(value, shown=slot, varies=True, scope=scope) if slot else value


def _pinned_path(context: Context, role: Role, text: str, place: Place, selector: str) -> Value:
    """Return the value of a path as if it were pinned, with the effects of using it.

    `selector` is what follows the path in its word, such as `::test_a`.
    """
    disk, access = context.disk, ACCESS[role]
    effects = opened(context, place, access)
    if context.there != context.folder and access == "read":
        effects += opened(context, disk.find(text, context.there), access, "maybe")
    private, inside = _is_private(context, role, place), disk.inside(place.path)
    return Value(
        "<out:path>" if access == "write" else "<path>",
        (place.path, selector),
        effects=effects,
        pins_all=access != "write" and not inside,
        local=inside and place.kind != "other" and not private,
        private=private,
    )


def opened(context: Context, place: Place, access: Access, certainty: Certainty = "sure") -> Effects:
    """Return the effects of this command's use of a path.

    Staging a folder is judged by what git would add.
    """
    disk = context.disk
    if not (context.staging and access == "read"):
        return paths.touch(
            disk, place, access, certainty=certainty, reach=context.reach if access == "read" else None
        )
    sharing = disk.add_sharing(place, tracked_only=context.staging == "tracked")
    effects = paths.touch(disk, place, access, certainty=certainty, sharing=sharing)
    # A pin would not do, since the same words would stage another such file next time.
    is_folder = place.kind == "dir" and disk.inside(place.path)
    return effects + refused(Refusal.STAGES_PRIVATE) if is_folder and sharing == "private" else effects


def expand(context: Context, glob: str, access: Access) -> tuple[list[Place], Effects]:
    """Return what the shell would make of a glob today, and the effects of using all those matches."""
    disk = context.disk
    effects = paths.glob(disk, glob)
    if disk.exhausted:
        return [], effects
    names = disk.expand(glob, context.folder)
    if ("/" not in glob and "." not in glob) or any(name.startswith(("-", "@", "+", ":")) for name in names):
        effects += refused(Refusal.GLOB_AS_FLAG)
    pattern, *matches = (disk.find(name, context.folder) for name in (glob, *names))
    if not all(disk.inside(place.path) for place in (pattern, *matches)):
        effects += refused(Refusal.GLOB_LEAVES)
    of_pattern = paths.touch(disk, pattern, access, sharing="shared")
    return matches, total((effects, of_pattern, *(opened(context, place, access) for place in matches)))


def _glob(context: Context, role: Role, glob: str) -> Value:
    """Return the value of a glob. It varies only if each match could itself fill the slot for a file."""
    matches, effects = expand(context, glob, ACCESS[role])
    identity = (glob, [place.path for place in matches])
    private = any(_is_private(context, role, place) for place in matches)
    local = not private and all(place.kind != "other" for place in matches)
    names_tests = role in _TEST_NAMES and _TEST_NAMES[role].search(os.path.basename(glob)) is not None
    picks_suites = context.is_check and has_wildcard(os.path.dirname(glob))  # as `tests/*/test_a.py` does
    may_vary = local and not picks_suites and (names_tests or role in ("path", "file", "name"))
    if not (may_vary and all(_slot(context, role, place) == "<in:path>" for place in matches)):
        return Value("<glob>", identity, effects=effects, local=local, private=private)
    scope = _scope(context, context.disk.find(glob, context.folder))
    return Value("<in:glob>", identity, varies=":" not in glob, effects=effects, scope=scope)


def _without_selector(role: Role, text: str) -> str:
    """Return the path in a word such as `test_a.py::test_b`, `a_spec.rb:12` or `./pkg/...`."""
    if role in _TEST_NAMES:
        return _TEST_SELECTOR.sub("", text)
    return text.removesuffix("/...") if role == "package" else text


def _is_private(context: Context, role: Role, place: Place) -> bool:
    """Whether a command would show the content of a file that the project does not share.

    A folder is judged elsewhere, by what is below it. A file that is only listed, written or run shows
    nothing.
    """
    disk = context.disk
    is_folder = place.kind == "dir" or place.path == disk.root
    if is_folder or context.usage.only_lists or role in ("out", "folder", "script"):
        return False
    return disk.sharing(place) != "shared" if disk.inside(place.path) else is_obscure(place.path)


def _is_more_than_a_path(context: Context, role: Role, text: str, place: Place) -> bool:
    """Whether a program may take the word for something else than a path, such as a glob or an address."""
    if role == "package" and not text.startswith("."):
        return True
    if not _NOT_ONLY_A_PATH.search(text):
        return False
    # The brackets of a web framework's route are literal, provided that as a glob they match nothing private.
    if place.kind != "file" or _NOT_ONLY_A_PATH.search(_ROUTE.sub("route", text)):
        return True
    others = (context.disk.find(name, context.folder) for name in context.disk.expand(text, context.folder))
    return any(other.kind != "file" or context.disk.sharing(other) != "shared" for other in others)


def _odd_path(context: Context, access: Access, word: Word, value: Value) -> Value:
    """Pin a word that its program may take for a glob, a revision, an address or a file of more arguments."""
    disk, text = context.disk, word.text
    globs = [paths.glob(disk, piece) for piece in paths.pieces(text) if has_wildcard(piece)]
    effects = total((value.effects, paths.mention(disk, text, context.folder, access), *globs))
    if context.is_git or access != "read":
        effects += _below_glob(context, text, access)
    local = _pathspec_is_local(context, text) if context.is_git else not text.startswith("@")
    shown = "<out:path>" if access == "write" else "<value>"
    return replace(
        value,
        shown=shown,
        identity=(text, word.quoted, value.identity),
        effects=effects,
        local=value.local and local,
    )


def _below_glob(context: Context, text: str, access: Access) -> Effects:
    """Return the effects of a quoted glob, which git matches against all that is below its literal start."""
    glob = _PATHSPEC_GLOB.search(text)
    if text.startswith(":") or (glob and ".." in text.split("/")):
        start = context.disk.root
    elif glob:
        start = os.path.dirname(text[: glob.start()]) or "."
    else:
        return NOTHING
    return opened(context, context.disk.find(start, context.folder), access, "maybe")


def _pathspec_is_local(context: Context, text: str) -> bool:
    """Whether a pathspec or a revision of git can pick only files that the project shares."""
    disk = context.disk
    for place in (disk.find(piece, context.folder) for piece in paths.pieces(text)):
        if not disk.inside(place.path) or place.kind == "other" or _is_private(context, "name", place):
            return False
    # A glob may stand for a name that would be pinned.
    picks_files = _PATHSPEC_GLOB.search(text) and not text.startswith((":!", ":^"))
    return context.usage.only_lists or not picks_files or is_source(os.path.basename(text))


def _written(context: Context, role: Role, text: str, place: Place, value: Value) -> Value:
    """Return the value of a path that is written. A file is pinned.

    A new empty folder harms nothing, so it varies unless its name means something to a tool.
    """
    name = place.path.removeprefix(context.disk.root)
    is_ordinary = not ("/." in name or is_obscure(name) or is_steering(name) or is_control(name))
    # Moving a link is not moving its target, and `cp -r a/. b` is not `cp -r a b`.
    identity = (value.identity, place.written, text.endswith("/."))
    if role == "folder" and value.local and is_ordinary:
        return replace(value, shown="<in:dir>", identity=identity, varies=True)
    return replace(value, identity=identity)


def _slot(context: Context, role: Role, place: Place) -> str | None:
    """Return the slot in which a path may vary, or None if it must be pinned.

    A file, a folder and the root are different slots, so `git add a.py` does not release `git add .`.
    """
    disk = context.disk
    name = place.path.removeprefix(disk.root)
    if not disk.inside(place.path) or is_obscure(name):
        return None
    if place.kind != "dir" and place.path != disk.root:
        is_fit = role not in _TEST_NAMES or _TEST_NAMES[role].search(os.path.basename(name))
        return "<in:path>" if is_fit else None
    if role == "file" or context.follows:
        return None
    if place.path == disk.root:
        return "<in:root>"
    if role == "spec" and not re.search("test|spec", name):
        return None
    return None if role != "path" and disk.holds_secret(place.path) else "<in:dir>"


def _scope(context: Context, place: Place) -> str | None:
    """Return the name of the part of the project within which a check's target may vary.

    That part is the target's top folder, narrowed to a suite where there is one. So `src/cart/test_a.py` has
    the scope `./src`, and `tests/unit/cart/test_a.py` has `./tests/unit`. Other commands' paths have no
    scope.
    """
    if not context.is_check or place.path == context.disk.root:
        return None
    start = context.folder if within(place.path, context.folder) else context.disk.root
    folders = _folders_down_to(place, start)
    # Below the top, a folder counts if it holds suites, as `tests` does, or lies directly in such a folder.
    suites = [name for parent, name in pairwise(folders) if _holds_suites(parent) or _holds_suites(name)]
    return "/".join([os.path.relpath(start, context.folder), *folders[:1], *suites])


def _folders_down_to(place: Place, start: str) -> list[str]:
    """Return the names of the folders from `start` down to a place.

    A missing name with no dot is a folder.
    """
    names = os.path.relpath(place.path, start).split("/")
    is_folder = place.kind == "dir" or (place.kind == "missing" and "." not in names[-1])
    return names if is_folder else names[:-1]


def _package_scope(context: Context, place: Place, text: str) -> str | None:
    """Return the scope of a Go package.

    `.` and `./tests` are one package each, so they must not share a scope with `./...` and `./tests/...`.
    """
    has_scopes_below = place.path == context.folder or _holds_suites(os.path.basename(place.path))
    if has_scopes_below and not text.endswith("/..."):
        return f"only {os.path.relpath(place.path, context.folder)}"
    return _scope(context, place)


def _holds_suites(folder_name: str) -> bool:
    return _SUITES.fullmatch(folder_name) is not None
