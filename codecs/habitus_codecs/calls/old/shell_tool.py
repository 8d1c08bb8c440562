"""The arguments of a shell tool: its command, where that runs, and the rest, which is pinned."""

import os
import shlex

from ...config import ApprovalConfig
from . import tools, usual
from .findings import Findings
from .powershell import read_powershell
from .shell import read_bash
from .signature import Draft
from .syntax import MAX_MESSAGE_LINE
from .wrappers import MAX_STARTS

FOLDER_ARGUMENTS = ("cwd", "workdir", "working_directory", "directory", "dir_path")

_INERT = frozenset(
    {"description", "explanation", "justification", "timeout", "timeout_ms", "timeout_seconds"}
)


def read_shell_tool(
    tool: str,
    args: dict[str, object],
    cwd: str,
    findings: Findings,
    config: ApprovalConfig,
    *,
    powershell: bool,
) -> list[Draft]:
    declared, places, wide = config.tools.get(tool, {}), findings.places, findings.wide
    command = _command(args.get("command"), findings)
    others = {
        key: value
        for key, value in args.items()
        if key != "command" and key not in _INERT and not (wide and usual.is_inert(key, value))
    }
    start, folders = cwd, 0
    for key in FOLDER_ARGUMENTS if others else ():
        if isinstance(folder := others.get(key), str):
            folders += 1
            start = os.path.join(cwd, os.path.expanduser(folder) if folder[:2] in ("~", "~/") else folder)
            # Each part is pinned to its folder. But pi's `bash` ignores a workdir.
            followed = (
                wide
                and key == "workdir"
                and not powershell
                and not (tool.lower() == "bash" and ".." in command)
            )
            if places.folder(start) == places.folder(cwd) or (followed and folders == 1):
                del others[key]
            else:
                others[key] = [places.folder(cwd), places.folder(start)]
    frozen = folders > 1  # Which one counts?
    for key, value in list(others.items()):
        if key in FOLDER_ARGUMENTS and isinstance(args[key], str):
            continue
        for _, text in tools.strings(key, value):
            findings.mention(text, cwd, "list")
            frozen |= declared.get(key) != "any"
        if declared.get(key) == "any":
            del others[key]
        elif value is not None and value is not False:
            findings.plain = False
    # Two shell tools may reach two machines.
    is_another = tool.lower() not in ("bash", "pwsh") and not (wide and tool.lower() in usual.SHELLS)
    findings.broad &= not (others or is_another)
    if powershell:
        drafts = [Draft(read_powershell(command, start, findings), findings)]
    else:
        frozen |= wide and any(key not in FOLDER_ARGUMENTS for key in others)
        drafts = read_bash(command, start, findings, strict=config.shell == "strict", frozen=frozen)
    for draft in drafts:
        if others:
            draft.signature.pin("<options>", others)
        if is_another:
            draft.signature.pin("", tool)
    return drafts


def _command(command: object, findings: Findings) -> str:
    if isinstance(command, str):
        return command
    words = command[:MAX_STARTS] if isinstance(command, list | tuple) else ()
    line = shlex.join(word[: MAX_MESSAGE_LINE + 1] for word in words if isinstance(word, str))
    # Codex gives a program and its words, which is the line that quotes each of them.
    if not (findings.wide and words and words == command and all(isinstance(word, str) for word in words)):
        findings.refuse("has no command string", unread=True)
    return line
