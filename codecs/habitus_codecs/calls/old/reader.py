"""Turn a tool call into a `Call`, which holds none of its content."""

import logging
import re
from collections.abc import Sequence
from itertools import islice
from typing import cast, get_args

from ...call import Assessment, Call, Kind, Risk
from ...config import ApprovalConfig, Category
from . import tools, usual
from .findings import Findings
from .hazards import LOCKED
from .keys import Keys
from .places import Places, Protected, SlowError
from .repository import main_checkout
from .rules import Rules
from .shell import read_bash
from .shell_tool import FOLDER_ARGUMENTS, read_shell_tool
from .signature import Draft

MAX_TOOL_NAME = 256
# How much of arguments that were refused is still searched for something denied.
MAX_SALVAGED = 64
MAX_SALVAGED_TEXT = 16_384

_KINDS: dict[str, Kind] = {"bash": "shell-bash", "pwsh": "shell-pwsh"}
_PRECEDENCE: tuple[Category, ...] = ("harness-internal", *get_args(Category))
_LOW = frozenset({"read-only", "build", "file-edit"})
_RISKY_REASON = re.compile(
    r"external[ _-]write|security[ _-]boundary|destructive|protected[ _-]path|credential|private[ _-]key"
    r"|stateful[ _-]terminal"
)
_ADVICE = "if this tool is a shell, name it in approvals.shell_tools to let its commands be learned"
_log = logging.getLogger("habitus")


class CallReader:
    """Reads calls under one configuration. It keeps nothing between them, so threads may share it."""

    def __init__(self, config: ApprovalConfig, secret: bytes, protected: Sequence[str]) -> None:
        self._config, self._rules = config, Rules(config)
        self._keys = Keys(secret)
        self._shells = {name.lower(): shell for name, shell in config.shell_tools.items()}
        self._protected = Protected((*protected, *config.protected))

    def read(
        self,
        tool: str,
        args: object,
        *,
        user: str,
        workspace: str,
        cwd: str,
        reason: str = "",
        assessment: Assessment | None = None,
    ) -> Call:
        """Never raises: what cannot be read has no key. `reason` can only trip the fuse."""
        return self._read(tool, args, user, workspace, cwd, reason, assessment, glance=False)

    def glance(
        self,
        tool: str,
        args: object,
        *,
        user: str,
        workspace: str,
        cwd: str,
        reason: str = "",
        assessment: Assessment | None = None,
    ) -> Call | None:
        """The same as `read`, or None if that needs more file work than an event loop should do."""
        try:
            return self._read(tool, args, user, workspace, cwd, reason, assessment, glance=True)
        except SlowError:
            return None

    def _read(
        self,
        tool: str,
        args: object,
        user: str,
        workspace: str,
        cwd: str,
        reason: str,
        assessment: Assessment | None,
        *,
        glance: bool,
    ) -> Call:
        kind: Kind = "tool"
        try:
            wide = self._config.signatures == "wide"
            is_usual = wide and tool.lower() in usual.SHELLS
            kind = _KINDS.get(self._shells.get(tool.lower(), "bash" if is_usual else tool.lower()), "tool")
            findings = Findings(Places(workspace, self._protected, glance=glance), wide=wide)
            drafts = self._draft(kind, tool, args, cwd, findings)
            hidden = None if tool.lower() in usual.PATCHERS else _hidden_commands(kind, args, cwd, findings)
            home = main_checkout(findings.places) if wide else ""
            if findings.places.exhausted:
                findings.refuse("names too many paths to check", unread=True)
            if reason and _RISKY_REASON.search(reason[: tools.MAX_TEXT].lower()):
                findings.trip("was given a risky reason", None)
            if assessment:
                _raise(findings, assessment)
            verdict, why = self._rules.verdict(tool, findings, hidden, is_bash=is_usual)
            parts = self._keys.parts(kind, drafts, user, workspace, home)
            whole = parts[0] if len(parts) == 1 else self._keys.whole(kind, parts)
            key, skeleton = (None, "") if findings.refusal else (whole.key, whole.skeleton)
            shell = hidden if kind == "tool" else findings
            return Call(
                whole.kind,
                key,
                skeleton,
                *_assessed(findings),
                findings.never,
                verdict,
                why,
                parts,
                home,
                wanders=shell is not None and (shell.moved or not shell.complete),
                advice=_ADVICE if kind == "tool" and hidden and _is_shell(hidden, findings) else "",
            )
        except SlowError:
            raise
        except Exception as error:
            # Its message may quote an argument.
            _log.error("a tool call could not be read: %s", type(error).__name__)
            return Call(
                kind,
                None,
                "",
                "unknown",
                "HIGH",
                "could not be read",
                "ask",
                "the call could not be read",
                wanders=True,
            )

    def _draft(self, kind: Kind, tool: str, args: object, cwd: str, findings: Findings) -> list[Draft]:
        flaw = tools.flaw(args) if 0 < len(tool) <= MAX_TOOL_NAME else "has no usable tool name"
        if flaw:
            findings.refuse(flaw, unread=True)
        given = cast(dict[str, object], args) if isinstance(args, dict) else {"command": args}
        if kind != "tool":
            # Whatever else is wrong, the command may still be one that is denied.
            if "command" not in given:
                given = {"command" if key == "cmd" else key: value for key, value in given.items()}
            sound = {"command": given.get("command")} if flaw else given
            return read_shell_tool(tool, sound, cwd, findings, self._config, powershell=kind == "shell-pwsh")
        if flaw:
            shallow = zip(given.items(), range(MAX_SALVAGED), strict=False)
            given = {
                key[:MAX_TOOL_NAME]: value
                for (key, value), _ in shallow
                if isinstance(key, str) and isinstance(value, str) and len(value) <= MAX_SALVAGED_TEXT
            }
        declared = self._config.tools.get(tool, {})
        if not (flaw or declared) and (
            draft := usual.read_usual(tool, given, cwd, findings, editing=self._config.editing)
        ):
            return [draft]
        return [Draft(tools.read_tool(tool[:MAX_TOOL_NAME], given, declared, cwd, findings), findings)]


def _hidden_commands(kind: Kind, args: object, cwd: str, findings: Findings) -> Findings | None:
    """Read what may be a command in any tool's arguments. That can deny it or stop learning, and no more."""
    if kind != "tool" and isinstance(args, dict):
        args = {key: args[key] for key in ("cmd", "commands") if key in args and "command" in args}
    if not isinstance(args, dict) or not args:
        return None
    # Refused arguments may hold one part many times over, so they are not searched in depth.
    lines = tools.commands(args, 0 if tools.flaw(args) else 2)
    if not (text := "\n".join(islice(lines, tools.MAX_LISTED))):
        return None
    folder = next((args[key] for key in FOLDER_ARGUMENTS if isinstance(args.get(key), str)), ".")
    hidden = Findings(findings.places)
    read_bash(
        text,
        findings.places.find(folder, findings.places.folder(cwd)).path,
        hidden,
        strict=False,
        frozen=True,
    )
    hidden.categories.discard("unknown")
    findings.denied, findings.fuse = findings.denied or hidden.denied, findings.fuse or hidden.fuse
    findings.categories |= hidden.categories & LOCKED.keys()
    if hidden.branches and kind == "tool":
        findings.refuse("acts on the current branch, which could not be told")
    return hidden


def _is_shell(hidden: Findings, findings: Findings) -> bool:
    """An editor's `command` is one word, such as "view"."""
    return (
        bool(hidden.categories)
        or "privilege" in findings.categories
        or any(len(argv) > 1 for argv, _ in hidden.commands)
    )


def _raise(findings: Findings, assessment: Assessment) -> None:
    if assessment.category:
        findings.categories = (findings.categories or {"unknown"}) | {assessment.category}
    findings.routine = assessment.risk == "LOW"
    if assessment.risk == "HIGH":
        findings.trip("was not cleared by the host's assessor", None)


def _assessed(findings: Findings) -> tuple[Category, Risk]:
    found = findings.categories
    routine = findings.routine and found and found <= _LOW and findings.complete and not findings.outside
    risk: Risk = "HIGH" if findings.denied or findings.fuse else "LOW" if routine else "MEDIUM"
    return min(found, key=_PRECEDENCE.index) if found else "unknown", risk
