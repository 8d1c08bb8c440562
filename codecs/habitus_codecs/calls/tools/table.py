"""The usual tools of coding agents and of the frameworks that we adapt. They need no declaring.

A tool is known by its name, in any letter case, and by its arguments: with one that its row does not list,
the call is pinned whole. To add a tool, add its name to a row, or add a row.
"""

from typing import Literal

from msgspec import Struct

from ..disk import Reach

# Any row's tool may name one file or folder under one of `PATHS`, and page its output with `PAGING`.
PATHS = ("file_path", "filePath", "path", "dir_path", "notebook_path")
PAGING = ("offset", "limit", "head_limit", "depth", "pages", "view_range")

# What a search looks for, how it prints it, and which files it opens.
PATTERN = ("pattern", "context", "literal", "ignoreCase", "ignore_case", "-n", "-i", "-A", "-B", "-C")
GLOB_FILTERS = ("glob", "include", "include_glob")
TYPE_FILTERS = ("type", "file_type")
_SEARCH = (*PATTERN, *GLOB_FILTERS, *TYPE_FILTERS, "output_mode", "multiline", "-o")

# What an edit writes, and where in its file.
_NEW_TEXT = (
    *("content", "text", "file_text", "append", "insert_line", "insert_text", "expected_hash"),
    *("old_string", "new_string", "replace_all", "oldString", "newString", "replaceAll"),
    *("old_text", "new_text", "oldText", "newText", "old_str", "new_str", "edits", "replacements"),
    *("new_source", "cell_id", "cell_type", "edit_mode"),
)
_TEXT_EDITOR = ("str_replace_based_edit_tool", "str_replace_editor")


class Tool(Struct, frozen=True, kw_only=True):
    """One row of the table.

    Attributes:
        does: The tool's kind. `list` sees only names, and `read` and `search` see content. `patch` names its
            files in its text. `type` writes to a program that is running.
        names: The names that such a tool goes by, in lower case.
        arguments: The arguments that it may have, beside one of `PATHS` and any of `PAGING`.
        commands: For a tool that has a `command` argument, the values that this row is for.
        reach: Which files a search opens below a folder.
        rooted: Whether the tool takes "/" for the workspace.
    """

    does: Literal["shell", "read", "list", "search", "edit", "patch", "fetch", "type"]
    names: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    reach: Reach | None = None
    rooted: bool = False


TOOLS = (
    Tool(
        does="shell",
        names=("bash", "shell", "exec_command", "shell_command", "local_shell", "run_command", "execute"),
    ),
    Tool(does="type", names=("write_stdin",)),
    Tool(does="read", names=("read", "read_file", "view_image", "notebookread")),
    Tool(does="read", names=_TEXT_EDITOR, commands=("view",)),
    Tool(does="list", names=("ls", "list", "list_dir", "list_directory", "file_info"), arguments=("ignore",)),
    Tool(
        does="list",
        names=("glob", "find", "find_files", "list_files", "file_search"),
        arguments=("pattern", "glob"),
    ),
    Tool(does="list", names=("glob_search",), arguments=("pattern",), rooted=True),
    # These run ripgrep, some of them with --hidden.
    Tool(does="search", names=("grep", "grep_files"), arguments=_SEARCH, reach=Reach(ignores="all")),
    Tool(does="search", names=("search_files",), arguments=_SEARCH, reach=Reach(follows=True)),
    Tool(does="search", names=("grep_search",), arguments=_SEARCH, reach=Reach(follows=True), rooted=True),
    Tool(
        does="edit",
        names=("edit", "multiedit", "write", "edit_file", "write_file", "notebookedit"),
        arguments=_NEW_TEXT,
    ),
    Tool(does="edit", names=_TEXT_EDITOR, arguments=_NEW_TEXT, commands=("create", "str_replace", "insert")),
    Tool(does="patch", names=("apply_patch", "patch"), arguments=("input", "patch", "patchText", "command")),
    Tool(does="fetch", names=("webfetch", "web_fetch"), arguments=("url", "prompt", "format", "timeout")),
)

SHELLS = frozenset(name for row in TOOLS if row.does == "shell" for name in row.names)
PATCHERS = frozenset(name for row in TOOLS if row.does == "patch" for name in row.names)

# These arguments of a shell tool only pace it.
_PACING = ("yield_time_ms", "max_output_tokens", "max_output_length", "login")
# These arguments of a shell tool change nothing while they have this value.
_DEFAULTS = {
    "restart": False,
    "tty": False,
    "run_in_background": False,
    "dangerouslyDisableSandbox": False,
    "with_escalated_permissions": False,
    "mode": "foreground",
    "sandbox_permissions": "use_default",
}


def rows_of(tool: str) -> list[Tool]:
    """Return the rows that have this name. A tool with a `command` argument may have several."""
    return [row for row in TOOLS if tool.lower() in row.names]


def is_inert(name: str, value: object) -> bool:
    """Whether this argument of a shell tool changes nothing of what runs."""
    return value is None or name in _PACING or (name in _DEFAULTS and _DEFAULTS[name] == value)
