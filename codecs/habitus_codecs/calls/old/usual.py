"""The tools that need no declaring: those of the coding agents and of the frameworks that we adapt.

A tool is known by its name and the shape of its arguments. With any other argument it is pinned whole.

Why editing gives no more authority than its approvals did: the entry is named for what it releases, a change
to the text of the project's source. Every path is resolved, and must be such a file both as it is spelled and
where it leads. A source file is known by a list of suffixes, less the names under which build tools look
for code of their own. That second list cannot be complete. But edited text runs only through a command that
was learned in its own right, which is the very authority that a learned test gives to edited source. The
`editing` setting is for those who do not want it.
"""

import os
import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .below import Reach, type_glob
from .findings import SENSITIVE, Access, Action, Findings
from .instructions import steer
from .places import Place
from .sensitive import is_obscure, may_be_secret
from .signature import Draft, Signature
from .source import is_editable
from .tasks import MAGE_TAG
from .tools import check_path, read_tool, site_of

# Shell tools, and those of their arguments that change nothing of what runs.
SHELLS = frozenset(
    {"bash", "shell", "exec_command", "shell_command", "local_shell", "run_command", "execute"}
)
PATCHERS = ("apply_patch", "patch")  # Their `command` is a patch.
_PACING = frozenset({"yield_time_ms", "max_output_tokens", "max_output_length", "login"})
_DEFAULTS = {
    **dict.fromkeys(
        ("restart", "tty", "run_in_background", "dangerouslyDisableSandbox", "with_escalated_permissions"),
        False,
    ),
    "mode": "foreground",
    "sandbox_permissions": "use_default",
}

_PATHS = ("file_path", "filePath", "path", "dir_path", "notebook_path")
_PAGING = "offset limit head_limit depth pages view_range"
_FILTERS = ("glob", "include", "include_glob")
_TYPES = ("type", "file_type")
_SEARCH = f"""pattern output_mode multiline context literal ignoreCase ignore_case -n -i -o -A -B -C
    {" ".join(_FILTERS + _TYPES)}"""
_TEXT = """content text file_text append old_string new_string replace_all oldString newString replaceAll
    oldText newText old_text new_text old_str new_str insert_line insert_text edits replacements
    expected_hash new_source cell_id cell_type edit_mode"""
_PATTERN = {
    "pattern",
    "context",
    "literal",
    "ignoreCase",
    "ignore_case",
    "-n",
    "-i",
    "-A",
    "-B",
    "-C",
    *_PATHS,
}
_EDITOR = "str_replace_based_edit_tool str_replace_editor"
_LEAVES = re.compile(r"(?:^|[{,])[/~]|\.\.|\\")
_PIECE = re.compile(r"(?:\{[^{}\s]*\}|[^,\s])+")
_PATCH_HEADER = re.compile(r"\*\*\* (?:(?:Add|Update) File: (?P<path>.+)|Begin Patch|End Patch|End of File)")


class _Tool(Struct, frozen=True):
    does: Literal["read", "list", "search", "edit", "patch", "fetch"]
    names: str
    arguments: str = ""  # besides one path, and those that page its output
    commands: tuple[str, ...] = ()  # for a tool that has a `command`, the ones that this row is for
    reach: Reach | None = None
    rooted: bool = False  # whether its "/" is the workspace


_ROWS = (
    _Tool("read", "read read_file view_image notebookread"),
    _Tool("read", _EDITOR, "command", commands=("view",)),
    _Tool("list", "ls list list_dir list_directory file_info", "ignore"),
    _Tool("list", "glob find find_files list_files file_search", "pattern glob"),
    _Tool("list", "glob_search", "pattern", rooted=True),
    # These run ripgrep, some of them with --hidden.
    _Tool("search", "grep grep_files", _SEARCH, reach=Reach(ignores="all")),
    _Tool("search", "search_files", _SEARCH, reach=Reach(follows=True)),
    _Tool("search", "grep_search", _SEARCH, reach=Reach(follows=True), rooted=True),
    _Tool("edit", "edit multiedit write edit_file write_file notebookedit", _TEXT),
    _Tool("edit", _EDITOR, f"command {_TEXT}", commands=("create", "str_replace", "insert")),
    _Tool("patch", " ".join(PATCHERS), "input patch patchText command"),
    _Tool("fetch", "webfetch web_fetch", "url prompt format timeout"),
)
_BY_NAME: dict[str, list[tuple[_Tool, frozenset[str]]]] = {}
for _row in _ROWS:
    for _name in _row.names.split():
        _BY_NAME.setdefault(_name, []).append((_row, frozenset(f"{_row.arguments} {_PAGING}".split())))


def is_inert(name: str, value: object) -> bool:
    """Whether this argument of a shell tool changes nothing of what runs."""
    return value is None or name in _PACING or (name in _DEFAULTS and _DEFAULTS[name] == value)


def read_usual(
    tool: str, args: dict[str, object], cwd: str, findings: Findings, *, editing: bool
) -> Draft | None:
    """None if the tool is not known in this shape, or the settings leave its kind out."""
    args = {name: value for name, value in args.items() if value is not None}
    if findings.wide and tool.lower() == "write_stdin" and args.get("chars"):
        findings.refuse("types into a running program")  # The same keys go to another one next time.
    paths = [value for name, value in args.items() if name in _PATHS]
    for row, free in _BY_NAME.get(tool.lower(), ()):
        wanted = editing if row.does in ("edit", "patch") else findings.wide
        if not wanted or len(paths) > 1 or not _keys(args) <= {*free, *_PATHS}:
            continue
        if row.commands and args.get("command") not in row.commands:
            continue
        if row.does == "fetch":
            if "://" in str(args.get("prompt")):
                return None  # Some tools of this name fetch what their prompt names.
            if (
                paths
                or not site_of(args.get("url"))
                or any(isinstance(v, dict | list) for v in args.values())
            ):
                return None
            return Draft(
                read_tool("WebFetch", {"url": args["url"]}, {"url": "site"}, cwd, findings), findings
            )
        if row.does == "patch":
            named = None if paths or len(args) != 1 else _patched(*args.values())
        else:
            named = paths or (None if row.does in ("read", "edit") else ["."])
        if named and all(isinstance(path, str) for path in named):
            return _read_files(tool, row, args, [str(path) for path in named], cwd, findings)
    return None


def _keys(args: dict[str, object]) -> set[str]:
    """An edit in a list of them must not name a file of its own."""
    inner = [item for value in args.values() for item in (value if isinstance(value, list) else [value])]
    return {
        *args,
        *(f".{key}" if key in _PATHS else key for item in inner if isinstance(item, dict) for key in item),
    }


def _patched(patch: object) -> list[object] | None:
    """The files that a patch adds or updates, or None if it may do anything else."""
    if not isinstance(patch, str) or not patch.lstrip().startswith("*** Begin Patch"):
        return None
    headers = [
        _PATCH_HEADER.fullmatch(line) for line in map(str.strip, patch.split("\n")) if line.startswith("***")
    ]
    if (
        not all(headers)
        or any(mark in patch for mark in "\v\f\x1c\x1d\x1e\x85\u2028\u2029")
        or "\r" in patch.replace("\r\n", "")
    ):
        return None
    return [header["path"].strip() for header in headers if header and header["path"]]


def _read_files(
    tool: str, row: _Tool, args: dict[str, object], paths: list[str], cwd: str, findings: Findings
) -> Draft:
    places, edits = findings.places, row.does in ("edit", "patch")
    access: Access = "write" if edits else "list" if row.does == "list" else "read"
    findings.categories.add("file-edit" if edits else "read-only")
    folder = places.root if row.rooted else findings.path(cwd, "/", "list", sure=False).path
    broad = places.is_project
    found: list[Place] = []
    for text in paths:
        below = "./" + text.lstrip("/")
        text = below if row.rooted and places.find(below, folder).kind != "missing" else text or "."
        place, odd = check_path(text, folder, access, findings, _reach(row, args))
        found.append(place)
        # pi takes a leading @ off, and makes other spaces plain ones.
        broad &= not odd and text[0] != "@" and text.isprintable() and places.inside(place.path)
        if edits:
            broad &= is_editable(place, places)
        elif row.does != "list" and place.kind != "dir":
            broad &= place.kind != "other" and not is_obscure(
                place.path.removeprefix(places.root), by_file=True
            )
    if edits and broad:
        files = [place.path for place in found]
        is_tagged = any(file.endswith(".go") for file in files) and MAGE_TAG.search(str(args))
        broad = not is_tagged and not steer(files, places)
    for glob in (args[name] for name in ("pattern", "glob") if row.does == "list" and name in args):
        broad &= _stays(str(glob), found[0].path, findings)
    findings.actions.append(Action((), tuple(place.path for place in findings.operands), exact=False))
    if broad and not findings.obscure and not findings.never:
        return Draft(Signature(), findings, "editing" if edits else "reading")
    signature = Signature()
    signature.show(tool)
    # Only what is below its folder kept a search from being reading. As for grep, the pattern then varies.
    varies = broad and row.does == "search"
    kept = args.keys() - _PAGING.split() - (_PATTERN if varies else set())
    signature.show(*["<text>"] * varies)
    signature.pin("<args>", {name: args.get(name) for name in kept}, [place.path for place in found])
    return Draft(signature, findings)


def _reach(row: _Tool, args: dict[str, object]) -> Reach | None:
    if row.reach is None:
        return None
    globs = [str(args[name]) for name in _FILTERS if args.get(name)]
    # Claude Code splits a glob at spaces, and at commas outside braces. Others take it whole.
    only = [piece for glob in globs for piece in {glob, *glob.split(), *_PIECE.findall(glob)}]
    only += (type_glob(str(args[name])) for name in _TYPES if args.get(name))
    return replace(row.reach, only=tuple(glob for glob in only if not glob.startswith("!")))


def _stays(glob: str, folder: str, findings: Findings) -> bool:
    """Whether a glob lists only what is in the workspace."""
    start = os.path.dirname(re.split(r"[*?\[{]", glob)[0])
    place, odd = check_path(start or ".", folder, "list", findings)
    stays = (
        not odd and not _LEAVES.search(glob[len(start) :].lstrip("/")) and findings.places.inside(place.path)
    )
    # A star may stand for a link to a folder. Tools do not follow one for `**`.
    folders = findings.places.expand(os.path.dirname(glob).partition("**")[0] or ".", folder) if stays else ()
    stays &= all(findings.places.inside(findings.places.find(name, folder).path) for name in folders)
    findings.plain &= stays
    if may_be_secret("/" + glob.replace("*", "")):
        findings.trip(SENSITIVE)
    return stays
