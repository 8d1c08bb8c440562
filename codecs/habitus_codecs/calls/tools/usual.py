"""Read a call to one of the usual tools in `table.py`, as reading, editing or a fetch.

Editing gives no more authority than its approvals did: the entry is named for what it releases, a change
to the text of the project's source, and `Disk.editable` says which files those are.
"""

import os
import re
from collections.abc import Mapping

from msgspec.structs import replace

from ...call import Coverage
from ..disk import MAGE_TAG, Disk, Reach
from ..disk.globs import type_glob
from ..disk.names import may_be_secret
from ..effects.paths import touch
from ..records.effects import INDIRECT, Access, Effects, categorised, refused, total
from ..records.refusals import Refusal
from ..records.signature import Broad, Draft, pin, show
from ..sites import site_of
from .declarations import Declared
from .general import read_general
from .paths import Path, as_action, read_path
from .table import GLOB_FILTERS, PAGING, PATHS, PATTERN, TYPE_FILTERS, Tool, rows_of

FETCH = "WebFetch"  # A site is one entry, with this name, whichever of the usual tools fetches from it.

_ACCESS: dict[str, Access] = {
    "list": "list",
    "read": "read",
    "search": "read",
    "edit": "write",
    "patch": "write",
}
# A glob with this in it may match outside the folder that it starts from.
_GLOB_LEAVES = re.compile(r"(?:^|[{,])[/~]|\.\.|\\")
_GLOB_PIECE = re.compile(r"(?:\{[^{}\s]*\}|[^,\s])+")
_PATCH_HEADER = re.compile(r"\*\*\* (?:(?:Add|Update) File: (?P<path>.+)|Begin Patch|End Patch|End of File)")
# Some tools split a patch into lines at these too, and would see headers that we do not.
_ODD_LINE_END = re.compile(r"[\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n)")


def row_for(tool: str, args: Mapping[str, object]) -> Tool | None:
    """Return the row that has this name and knows all of these arguments, or None if no row does."""
    if sum(name in args for name in PATHS) > 1:
        return None
    inner = _inner_keys(args)
    for row in rows_of(tool):
        known = {*row.arguments, *PAGING, *(["command"] if row.commands else [])}
        is_its_command = not row.commands or args.get("command") in row.commands
        # An edit in a list of them must not name a file of its own.
        if is_its_command and args.keys() <= {*known, *PATHS} and inner <= known:
            return row
    return None


def _inner_keys(args: Mapping[str, object]) -> set[str]:
    """Return the keys of the objects that are arguments, or items of an argument."""
    items = [item for value in args.values() for item in (value if isinstance(value, list) else [value])]
    return {key for item in items if isinstance(item, dict) for key in item}


def read_fetch(args: Mapping[str, object], disk: Disk, cwd: str) -> Draft | None:
    """Return the draft of a site's entry, or None if the call may do more than get one page of a site.

    Some tools also fetch the URLs in their prompt, so a prompt must hold none.
    """
    has_more = any(name in PATHS or isinstance(value, dict | list) for name, value in args.items())
    if has_more or site_of(args.get("url")) is None or "://" in str(args.get("prompt")):
        return None
    draft = read_general(FETCH, {"url": args["url"]}, Declared((("url", "site"),)), "use", disk, cwd)
    return replace(draft, effects=draft.effects + categorised("unknown"))


def read_files(tool: str, row: Tool, args: Mapping[str, object], disk: Disk, cwd: str) -> Draft | None:
    """Return the draft of a call that reads, lists, searches or edits files.

    Return None if the call does not plainly name its files.
    """
    if not (texts := _named_files(row, args)):
        return None
    access, reach = _ACCESS[row.does], _reach(row, args)
    folder = disk.find(disk.root if row.rooted else cwd)
    texts = [_from_root(text, disk) if row.rooted else text or "." for text in texts]
    paths = [read_path(disk, text, folder.path, access, reach) for text in texts]
    globs = [str(args[name]) for name in ("pattern", "glob") if row.does == "list" and name in args]
    effects = total(
        [
            categorised("file-edit" if access == "write" else "read-only"),
            touch(disk, folder, "list", certainty="maybe"),
            *(path.effects for path in paths),
            *(_listed(glob, paths[0].place.path, disk) for glob in globs),
        ]
    )
    effects += as_action(effects)
    stays_in_project = disk.is_project and not (effects.outside or effects.indirect)
    if not (stays_in_project and all(map(_is_literal, texts))):
        return _pinned(tool, args, paths, effects, pattern_varies=False)
    searches_folder = row.does == "search" and paths[0].place.kind == "dir"
    draft = _pinned(tool, args, paths, effects, pattern_varies=searches_folder)
    return replace(draft, broad=_broad_entry(access, paths, args, effects, disk))


def _broad_entry(
    access: Access, paths: list[Path], args: Mapping[str, object], effects: Effects, disk: Disk
) -> Broad | None:
    """Return the project-wide entry that covers a call whose paths are all in the project, if one does."""
    if access == "write":
        return "editing" if _is_editing(paths, args, disk) else None
    opens_special_file = access == "read" and paths[0].place.kind == "other"
    return None if opens_special_file or effects.opens_private else "reading"


def _named_files(row: Tool, args: Mapping[str, object]) -> list[str]:
    """Return the paths that the call acts on. A listing or a search that names none acts on its folder."""
    given = [args[name] for name in PATHS if name in args]
    if row.does == "patch":
        return _patched(*args.values()) if len(args) == 1 and not given else []
    if not given and row.does in ("list", "search"):
        return ["."]
    return [text for text in given if isinstance(text, str)]


def _patched(patch: object) -> list[str]:
    """Return the files that a patch adds or updates, or none if it may do anything else."""
    if not isinstance(patch, str) or not patch.lstrip().startswith("*** Begin Patch"):
        return []
    lines = map(str.strip, patch.split("\n"))
    headers = [_PATCH_HEADER.fullmatch(line) for line in lines if line.startswith("***")]
    if not all(headers) or _ODD_LINE_END.search(patch):
        return []
    return [header["path"].strip() for header in headers if header and header["path"]]


def _from_root(text: str, disk: Disk) -> str:
    """Read a path of a tool that takes "/" for the workspace. One that is not there stays as it is."""
    below = "./" + text.lstrip("/")
    return below if disk.find(below, disk.root).kind != "missing" else text


def _is_literal(text: str) -> bool:
    """Whether every agent takes this path as it is written.

    The agent called pi drops a leading @, and turns unusual spaces into plain ones.
    """
    return not text.startswith("@") and text.isprintable()


def _reach(row: Tool, args: Mapping[str, object]) -> Reach | None:
    """Return which files a search opens, given its glob and type filters. Other tools get None."""
    if row.reach is None:
        return None
    globs = [str(args[name]) for name in GLOB_FILTERS if args.get(name)]
    # Claude Code splits a glob at spaces, and at commas outside braces. Others take it whole.
    only = [piece for glob in globs for piece in sorted({glob, *glob.split(), *_GLOB_PIECE.findall(glob)})]
    only += (type_glob(str(args[name])) for name in TYPE_FILTERS if args.get(name))
    # A negated glob is left out, so the search is taken to open more than it does.
    return replace(row.reach, only=tuple(glob for glob in only if not glob.startswith("!")))


def _listed(glob: str, folder: str, disk: Disk) -> Effects:
    """Return the effects of listing a glob. They are indirect if it may list outside the workspace."""
    start = os.path.dirname(re.split(r"[*?\[{]", glob)[0])  # The folders before the first wildcard.
    path = read_path(disk, start or ".", folder, "list")
    effects = path.effects
    if may_be_secret("/" + glob.replace("*", "")):
        effects += refused(Refusal.SENSITIVE)
    rest = glob[len(start) :].lstrip("/")
    if path.is_odd or not disk.inside(path.place.path) or _GLOB_LEAVES.search(rest):
        return effects + INDIRECT
    # A star may stand for a link to a folder. Tools do not follow one for `**`.
    folders = disk.expand(os.path.dirname(glob).partition("**")[0] or ".", folder)
    stays_inside = all(disk.inside(disk.find(name, folder).path) for name in folders)
    return effects if stays_inside else effects + INDIRECT


def _is_editing(paths: list[Path], args: Mapping[str, object], disk: Disk) -> bool:
    """Whether the entry for editing the project's source covers an edit of these files."""
    places = [path.place for path in paths]
    # With this build tag, a Go file becomes a task file.
    makes_magefile = any(place.path.endswith(".go") for place in places) and MAGE_TAG.search(str(args))
    return not makes_magefile and disk.editable(places)


def _pinned(
    tool: str, args: Mapping[str, object], paths: list[Path], effects: Effects, *, pattern_varies: bool
) -> Draft:
    """Return the draft of the call's own entry, which counts when no project-wide one covers it.

    All but paging is pinned. With `pattern_varies`, what a search looks for is not pinned either.
    """
    free = {*PAGING, *PATTERN, *PATHS} if pattern_varies else set(PAGING)
    kept = pin(
        "<args>", {name: args[name] for name in args.keys() - free}, [path.place.path for path in paths]
    )
    if pattern_varies:
        return Draft((show(tool), show("<text>"), kept), effects, Coverage("call", tool, varies=("text",)))
    return Draft((show(tool), kept), effects, Coverage("call", tool))
