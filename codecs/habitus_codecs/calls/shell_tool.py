"""The arguments of a shell tool: its command, where that runs, and the rest, which is pinned."""

import os
import shlex
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ..config import ApprovalConfig
from . import tools
from .disk import Disk
from .effects import paths
from .invoke.wrappers import MAX_WORDS
from .parse.messages import MAX_MESSAGE_LINE
from .records.effects import INDIRECT, NOTHING, Effects, refused, total
from .records.refusals import Refusal
from .records.signature import Piece, pin
from .shell import Analysis, Mode, command_names, read_bash, read_powershell, walk_bash
from .sign.parts import broad_entries

_FOLDER_ARGUMENTS = ("cwd", "workdir", "working_directory", "directory", "dir_path")
_INERT = frozenset(
    {"description", "explanation", "justification", "timeout", "timeout_ms", "timeout_seconds"}
)

Arguments = Mapping[str, object]


class _Others(Struct, frozen=True):
    """What a shell tool's arguments other than its command add to a call.

    Attributes:
        start: The directory in which the line starts.
        pieces: What they add to the signature of each part.
        effects: The effects of the paths that they may name.
        pins_all: Whether one of them may change what the line's words mean.
    """

    start: str
    pieces: tuple[Piece, ...]
    effects: Effects
    pins_all: bool


class ShellToolReader:
    """Reads every call of a shell tool, under one configuration."""

    def __init__(self, config: ApprovalConfig) -> None:
        self._mode = Mode(wide=config.signatures == "wide", strict=config.shell == "strict")
        self._declarations = tools.Declarations(config.tools)
        # Two other shell tools may reach two machines, so their names are pinned.
        self._same_shell = {"pwsh", *(tools.SHELLS if self._mode.wide else ("bash",))}

    def read(self, tool: str, args: object, *, disk: Disk, cwd: str, powershell: bool) -> Analysis:
        """Read the tool's command, and pin its other arguments into the signature of every part."""
        given, of_arguments = _sound(args)
        text, of_command = _command(given.get("command"))
        # pi's `bash` ignores a workdir, so a path that climbs out of one may lead elsewhere.
        follows_workdir = not powershell and not (tool.lower() == "bash" and ".." in text)
        others = self._others(tool, given, disk, cwd, follows_workdir)
        if powershell:
            reading = read_powershell(disk, text, others.start)
        else:
            mode = replace(
                self._mode, all_pinned=others.pins_all, shares=disk.is_project and not others.pieces
            )
            reading = read_bash(disk, text, others.start, mode)
        return replace(
            reading,
            drafts=tuple(replace(each, signature=each.signature + others.pieces) for each in reading.drafts),
            effects=total((reading.effects, of_arguments, of_command, others.effects)),
        )

    def _others(self, tool: str, args: Arguments, disk: Disk, cwd: str, follows_workdir: bool) -> _Others:
        """Read the arguments other than the command. Each is pinned, unless it is inert or declared free."""
        folders = {name: value for name in _FOLDER_ARGUMENTS if isinstance(value := args.get(name), str)}
        rest = {name: value for name, value in args.items() if name not in folders and _counts(name, value)}
        pinned = {name: value for name, value in rest.items() if self._declarations.role(tool, name) != "any"}
        start, pinned_folders = _start(disk, folders, cwd, follows_workdir)
        pieces = [pin("<options>", pinned | pinned_folders)] if pinned or pinned_folders else []
        if tool.lower() not in self._same_shell:
            pieces.append(pin("", tool))
        return _Others(
            start=start,
            pieces=tuple(pieces),
            effects=_of_others(disk, rest, pinned, cwd),
            pins_all=bool(pinned) or len(folders) > 1,
        )


def read_hidden(disk: Disk, args: object, cwd: str) -> Analysis | None:
    """Read what may be commands in a tool's arguments. Such commands can deny a call, but not allow it."""
    if not isinstance(args, dict) or not (text := "\n".join(tools.commands(args))):
        return None
    folder = next((args[name] for name in _FOLDER_ARGUMENTS if isinstance(args.get(name), str)), ".")
    segments, effects = walk_bash(disk, text, disk.find(folder, disk.find(cwd).path).path, Mode())
    return Analysis((), effects, command_names(segments), broader=broad_entries(segments))


def _sound(args: object) -> tuple[Arguments, Effects]:
    """Return the arguments with the command under the name `command`, and a refusal if they are malformed.

    Of malformed arguments only the command is kept, since a rule may still deny that command.
    """
    given = args if isinstance(args, dict) else {"command": args}
    if flaw := tools.refusal_of(args):
        return {"command": given.get("command", given.get("cmd"))}, refused(flaw)
    if "command" not in given:
        given = {"command" if name == "cmd" else name: value for name, value in given.items()}
    return given, NOTHING


def _command(command: object) -> tuple[str, Effects]:
    """Return the command as a line, and a refusal if there is none.

    Codex gives a list of words, which is read as the line that quotes each of them.
    """
    if isinstance(command, str):
        return command, NOTHING
    listed = command if isinstance(command, list | tuple) else ()
    words = [word[: MAX_MESSAGE_LINE + 1] for word in listed[:MAX_WORDS] if isinstance(word, str)]
    return shlex.join(words), NOTHING if words and len(words) == len(listed) else refused(Refusal.NO_COMMAND)


def _counts(name: str, value: object) -> bool:
    """Whether an argument other than the command may change what the call does."""
    return name != "command" and name not in _INERT and not tools.is_inert(name, value)


def _start(
    disk: Disk, folders: Mapping[str, str], cwd: str, follows_workdir: bool
) -> tuple[str, dict[str, object]]:
    """Return the directory in which the line starts, and the folder arguments that must be pinned.

    A tool may ignore a folder argument, so both possible directories are pinned. With `follows_workdir`, the
    tool is known to obey `workdir`.
    """
    start = cwd
    pinned: dict[str, object] = {}
    for at, (name, folder) in enumerate(folders.items()):
        start = os.path.join(cwd, os.path.expanduser(folder) if folder[:2] in ("~", "~/") else folder)
        here, there = disk.find(cwd).path, disk.find(start).path
        if here != there and not (follows_workdir and name == "workdir" and at == 0):
            pinned[name] = [here, there]
    return start, pinned


def _of_others(disk: Disk, others: Arguments, pinned: Arguments, cwd: str) -> Effects:
    """Return the effects of the other arguments. Any text in them may be a path.

    A pinned argument that is switched on makes the call do more than its command says.
    """
    texts = (text for name, value in others.items() for _, text in tools.strings(name, value))
    does_more = any(value is not None and value is not False for value in pinned.values())
    return total(
        (*(paths.mention(disk, text, cwd, "list") for text in texts), INDIRECT if does_more else NOTHING)
    )
