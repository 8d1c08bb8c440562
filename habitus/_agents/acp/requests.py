"""Reads what a permission request is for, from structured fields alone. A title is prose, and never read."""

import json
import os
import shlex
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

_FOLDERS = {"cwd", "workdir"}
# Any other field may be what is really asked for, such as a host to reach or a folder to write.
_COMMAND_FIELDS = {"command", "description", "justification", "timeout", *_FOLDERS}
_PATHS = {"file_path", "filepath", "filePath", "path"}
_EDIT_FIELDS = {
    *_PATHS,
    *("content", "diff", "edits"),
    *("old_string", "new_string", "replace_all", "oldString", "newString", "replaceAll"),
}


class Location(Struct):
    path: str


class ToolCall(Struct, rename="camel"):
    """A tool call as an announcement, an update or a request describes it. A field that it omits is None."""

    tool_call_id: str
    kind: str | None = None
    status: str | None = None
    raw_input: Any = None
    locations: list[Location] | None = None
    content: list[dict[str, Any]] | None = None

    def updated_by(self, later: "ToolCall") -> "ToolCall":
        """Return this call with every field that a later description gives."""
        return replace(self, **{name: value for name, value in asdict(later).items() if value is not None})

    @property
    def input(self) -> dict[str, Any]:
        return self.raw_input if isinstance(self.raw_input, dict) else {}


class Option(Struct, rename="camel"):
    """One of the answers that a request offers."""

    option_id: str
    kind: str


class Subject(Struct, frozen=True):
    """A call in the form that Habitus takes. One that is not `known` is a guess, good only for a denial."""

    tool: str
    args: dict[str, str]
    cwd: str
    known: bool


def only_option(options: Sequence[Option], kind: str) -> str | None:
    """Return the id of the one option of this kind, or None unless there is exactly one.

    Ids differ between agents. Of two options of a kind, one may also change the mode.
    """
    found = [option.option_id for option in options if option.kind == kind]
    return found[0] if len(found) == 1 else None


def refusing_option(options: Sequence[Option]) -> str | None:
    """Return the id of an option that rejects the call once, or None. `reject_always` would last."""
    allowing = {option.option_id for option in options if option.kind.startswith("allow")}
    rejecting = [option.option_id for option in options if option.kind == "reject_once"]
    return next((id for id in rejecting if id not in allowing), None)


def is_allowed(options: Sequence[Option], outcome: dict[str, Any]) -> bool | None:
    """Whether the editor's answer allows the call. None if it neither allows nor rejects, as on a cancel."""
    chosen = outcome.get("optionId") if outcome.get("outcome") == "selected" else None
    kinds = [option.kind for option in options if option.option_id == chosen]
    if any(kind in ("reject_once", "reject_always") for kind in kinds):
        return False
    return True if kinds in (["allow_once"], ["allow_always"]) else None


def is_routine(options: Sequence[Option]) -> bool:
    """Whether the options are those of an ordinary request.

    An agent that offers no "always" means to ask every time, as it does for an ask rule.
    """
    return only_option(options, "allow_once") is not None and any(o.kind == "allow_always" for o in options)


def awaits_update(announced: ToolCall, asked: ToolCall) -> bool:
    """Whether a command's directory is still to come. opencode names it in an update, maybe after the
    request.
    """
    call = announced.updated_by(asked)
    lacks_folder = call.kind == "execute" and "command" in call.input and not _FOLDERS & call.input.keys()
    return lacks_folder and "command" not in announced.input


def subject(announced: ToolCall, asked: ToolCall, workspace: str) -> Subject | None:
    """Return the command or the edit that a request is for, or None if it is neither.

    `announced` is what the session's updates have said of the call, and `asked` is the request's own account.
    """
    call = announced.updated_by(asked)
    if call.kind == "edit":
        found = _edit(call, workspace)
    elif isinstance(command := call.input.get("command"), str):
        folder = _folder(announced, call, workspace)
        is_plain = call.kind == "execute" and call.input.keys() <= _COMMAND_FIELDS
        if _is_quoted_script(command):
            is_plain, command = False, _unquoted(command)
        found = Subject(
            "bash", {"command": command}, folder or workspace, known=is_plain and folder is not None
        )
    else:
        return None
    return replace(found, known=False) if found and _has_own_prose(asked, call) else found


def _has_own_prose(asked: ToolCall, call: ToolCall) -> bool:
    """Whether a request has text beyond its command and description, which may be the real question.

    codex-acp, for one, names a host only there, unless the protocol is HTTP.
    """
    repeats = [{"type": "text", "text": call.input.get(name)} for name in ("command", "description")]
    blocks = [block for block in asked.content or () if block.get("type") not in ("diff", "terminal")]
    return any(block.get("content") not in repeats for block in blocks)


def _folder(announced: ToolCall, call: ToolCall, workspace: str) -> str | None:
    """Return the directory in which a command will run, or None if the agent does not clearly say.

    The workspace is no fallback, since a shell may have kept an earlier `cd`.
    """
    given = call.input
    if not _FOLDERS & given.keys():
        given = announced.input
        # An update repeats the model's own arguments, and a `cwd` that it made up would not be obeyed.
        is_sound = given.keys() <= _COMMAND_FIELDS and given.get("cwd", workspace) == workspace
        if not is_sound or given.get("command") != call.input["command"]:
            return None
    match [given[name] for name in _FOLDERS & given.keys()]:
        case [str(folder)] if folder and not folder.startswith("~") and ".." not in folder.split("/"):
            return os.path.join(workspace, folder)
    return None


def _is_quoted_script(command: str) -> bool:
    """Whether the whole command is one quoted word, which would read as a program's name.

    codex-acp leaves a script in its quotes when they are mixed.
    """
    try:
        return len(words := shlex.split(command[:4096])) == 1 and words[0] != command.strip()
    except ValueError:
        return command.lstrip()[0] in "'\""


def _unquoted(word: str) -> str:
    """Return the script inside a quoted word, so that a deny rule or a denial finds it."""
    try:
        return shlex.split(word)[0] if len(word) <= 4096 else word
    except ValueError:
        return word


def _edit(call: ToolCall, workspace: str) -> Subject | None:
    """Describe an edit as one patch, whatever the agent calls its tool.

    The edit is `known` only if the three places that name paths agree: its input, its diffs and its
    locations.
    """
    diffs = [block for block in call.content or () if block.get("type") == "diff"]
    named = [call.input[name] for name in _PATHS & call.input.keys()]
    lists = named, [diff.get("path") for diff in diffs], [place.path for place in call.locations or ()]
    if not all(_is_path(path) for paths in lists for path in paths):
        return None
    sets = [set(map(str, paths)) for paths in lists if paths]
    if not sets:
        return None
    # A move has its source in one list and its target in another. A delete leaves no text, or has no diff.
    known = (
        bool(named or diffs)
        and all(paths == sets[0] for paths in sets)
        and all(diff.get("newText") for diff in diffs)
        and call.input.keys() <= _EDIT_FIELDS
    )
    change = json.dumps(
        call.input or [(diff["path"], diff.get("oldText"), diff.get("newText")) for diff in diffs]
    )
    files = [f"*** Update File: {path}\n@@\n" for path in sorted(set.union(*sets))]
    patch = "*** Begin Patch\n" + "+\n".join(files) + f"+{change}\n*** End Patch"
    return Subject("apply_patch", {"input": patch}, workspace, known)


def _is_path(path: object) -> bool:
    """Whether this is a plain, absolute path. A relative one may start from wherever the agent's shell is."""
    return isinstance(path, str) and path.startswith("/") and path.isprintable() and path == path.strip()
