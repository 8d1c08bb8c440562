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
    """An announcement, an update or a request's own account. None means that it does not say."""

    tool_call_id: str
    kind: str | None = None
    status: str | None = None
    raw_input: Any = None
    locations: list[Location] | None = None
    content: list[dict[str, Any]] | None = None

    def then(self, later: "ToolCall") -> "ToolCall":
        return replace(self, **{name: value for name, value in asdict(later).items() if value is not None})

    @property
    def input(self) -> dict[str, Any]:
        return self.raw_input if isinstance(self.raw_input, dict) else {}


class Option(Struct, rename="camel"):
    option_id: str
    kind: str


class Subject(Struct, frozen=True):
    """A call as the runtime takes it. One that is not `known` is a guess, good only for a denial."""

    tool: str
    args: dict[str, str]
    cwd: str
    known: bool


def only(options: Sequence[Option], kind: str) -> str | None:
    """Ids differ between agents. Of two options of a kind, one may also change the mode."""
    found = [option.option_id for option in options if option.kind == kind]
    return found[0] if len(found) == 1 else None


def refusal(options: Sequence[Option]) -> str | None:
    """Any `reject_once` refuses the call. With none it is cancelled, since `reject_always` would last."""
    allowing = {option.option_id for option in options if option.kind.startswith("allow")}
    return next(
        (o.option_id for o in options if o.kind == "reject_once" and o.option_id not in allowing), None
    )


def is_allowed(options: Sequence[Option], outcome: dict[str, Any]) -> bool | None:
    """What the editor's answer says. None if it says neither, as when the turn was cancelled."""
    chosen = outcome.get("optionId") if outcome.get("outcome") == "selected" else None
    kinds = [option.kind for option in options if option.option_id == chosen]
    if any(kind in ("reject_once", "reject_always") for kind in kinds):
        return False
    return True if kinds in (["allow_once"], ["allow_always"]) else None


def is_routine(options: Sequence[Option]) -> bool:
    """An agent that offers no "always" means to ask every time, as for an ask rule."""
    return only(options, "allow_once") is not None and any(o.kind == "allow_always" for o in options)


def awaits_update(announced: ToolCall, asked: ToolCall) -> bool:
    """opencode names the directory only in an update, which may follow its request."""
    call = announced.then(asked)
    lacks_folder = call.kind == "execute" and "command" in call.input and not _FOLDERS & call.input.keys()
    return lacks_folder and "command" not in announced.input


def subject(announced: ToolCall, asked: ToolCall, workspace: str) -> Subject | None:
    call = announced.then(asked)
    if call.kind == "edit":
        found = _edit(call, workspace)
    elif isinstance(command := call.input.get("command"), str):
        folder = _folder(announced, call, workspace)
        is_plain = call.kind == "execute" and call.input.keys() <= _COMMAND_FIELDS
        if _is_one_word(command):
            is_plain, command = False, _unquoted(command)
        found = Subject("bash", {"command": command}, folder or workspace, is_plain and folder is not None)
    else:
        return None
    return replace(found, known=False) if found and _says_more(asked, call) else found


def _says_more(asked: ToolCall, call: ToolCall) -> bool:
    """Prose may be the real question: codex-acp names a host there alone, unless the protocol is HTTP."""
    repeats = [{"type": "text", "text": call.input.get(name)} for name in ("command", "description")]
    blocks = [block for block in asked.content or () if block.get("type") not in ("diff", "terminal")]
    return any(block.get("content") not in repeats for block in blocks)


def _folder(announced: ToolCall, call: ToolCall, workspace: str) -> str | None:
    """Never the workspace for want of better: a shell may have kept an earlier `cd`."""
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


def _is_one_word(command: str) -> bool:
    """codex-acp leaves a script in its quotes when they are mixed, and it would read as a program's name."""
    try:
        return len(words := shlex.split(command[:4096])) == 1 and words[0] != command.strip()
    except ValueError:
        return command.lstrip()[0] in "'\""


def _unquoted(word: str) -> str:
    """The script itself, so that a deny rule or a denial finds it."""
    try:
        return shlex.split(word)[0] if len(word) <= 4096 else word
    except ValueError:
        return word


def _edit(call: ToolCall, workspace: str) -> Subject | None:
    """As one patch, whatever the agent calls its tool. The three places that name paths must agree."""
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
    change = json.dumps(call.input or [(d["path"], d.get("oldText"), d.get("newText")) for d in diffs])
    files = [f"*** Update File: {path}\n@@\n" for path in sorted(set.union(*sets))]
    patch = "*** Begin Patch\n" + "+\n".join(files) + f"+{change}\n*** End Patch"
    return Subject("apply_patch", {"input": patch}, workspace, known)


def _is_path(path: object) -> bool:
    """A relative one may start from wherever the agent's shell stands."""
    return isinstance(path, str) and path.startswith("/") and path.isprintable() and path == path.strip()
