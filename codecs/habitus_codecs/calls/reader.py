"""Turn a tool call into a `Call`, which holds none of its content."""

import logging
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..call import Assessment, Call, Effect, Kind, Risk
from ..config import ApprovalConfig
from . import tools
from .assess.judgement import Judgement, judge
from .assess.verdict import Case, Decision, Rules
from .disk import Disk, Protected, SlowError
from .records.effects import NOTHING, Effects, categorised, refused, total
from .records.refusals import Refusal, Severity
from .shell import Reading
from .shell_tool import ShellToolReader, read_hidden
from .sign.keys import BROAD_ENTRIES, Keys, Owner

MAX_REASON = 1 << 20

_KINDS: dict[str, Kind] = {"bash": "shell-bash", "pwsh": "shell-pwsh"}
_RISKY_REASON = re.compile(
    r"external[ _-]write|security[ _-]boundary|destructive|protected[ _-]path|credential|private[ _-]key"
    r"|stateful[ _-]terminal"
)
_ADVICE = "if this tool is a shell, name it in approvals.shell_tools to let its commands be learned"
_log = logging.getLogger("habitus")


class _Request(Struct, frozen=True):
    """The arguments of `CallReader.read`."""

    tool: str
    args: object
    user: str
    workspace: str
    cwd: str
    reason: str = ""
    assessment: Assessment | None = None
    effect: Effect | None = None


class CallReader:
    """Reads calls under one configuration. It keeps nothing between them, so threads may share it."""

    def __init__(self, config: ApprovalConfig, secret: bytes, protected: Sequence[str]) -> None:
        self._wide = config.signatures == "wide"
        self._shell_names = {name.lower(): shell for name, shell in config.shell_tools.items()}
        self._protected = Protected((*protected, *config.protected))
        self._shells, self._tools = ShellToolReader(config), tools.ToolReader(config)
        self._rules, self._keys = Rules(config), Keys(secret, wide=self._wide)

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
        effect: Effect | None = None,
    ) -> Call:
        """Never raises: what cannot be read has no key. `reason` can only trip the fuse."""
        return self._safely(
            _Request(tool, args, user, workspace, cwd, reason, assessment, effect), glance=False
        )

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
        effect: Effect | None = None,
    ) -> Call | None:
        """The same as `read`, or None if that needs more file work than an event loop should do."""
        try:
            return self._safely(
                _Request(tool, args, user, workspace, cwd, reason, assessment, effect), glance=True
            )
        except SlowError:
            return None

    def _safely(self, request: _Request, *, glance: bool) -> Call:
        kind: Kind = "tool"
        try:
            kind = self._kind(request.tool.lower())
            return self._read(request, kind, Disk(request.workspace, self._protected, glance=glance))
        except SlowError:
            raise
        except Exception as error:
            # Only its type is logged, since its message may quote an argument.
            _log.error("a tool call could not be read: %s", type(error).__name__)
            reason = "the call could not be read"
            return Call(kind, None, "", "unknown", "HIGH", "could not be read", "ask", reason, wanders=True)

    def _kind(self, tool: str) -> Kind:
        usual = "bash" if self._is_usual_shell(tool) else tool
        return _KINDS.get(self._shell_names.get(tool, usual), "tool")

    def _is_usual_shell(self, tool: str) -> bool:
        return self._wide and tool.lower() in tools.SHELLS

    def _read(self, request: _Request, kind: Kind, disk: Disk) -> Call:
        reading = self._reading(request, kind, disk)
        inner = read_hidden(disk, _possible_commands(request, kind), request.cwd)
        hidden = inner.effects if inner else None
        checkout = disk.main_checkout()
        owner = Owner(request.user, request.workspace, disk.root, checkout if self._wide else "")
        effects = total(
            (reading.effects, _of_host(request), _of_hidden(hidden, kind, disk.root), _of_budget(disk))
        )
        judgement = judge(effects, disk.root)
        verdict, reason = self._verdict(request.tool, effects, judgement, hidden or NOTHING, disk)
        # A lone part is the whole call, so whatever refuses the call refuses it.
        drafts = reading.drafts if len(reading.drafts) > 1 else [replace(reading.drafts[0], effects=effects)]
        parts = self._keys.parts(kind, drafts, owner)
        whole = self._keys.whole(kind, parts)
        may_be_shell = kind == "tool" and _looks_like_a_shell(hidden, judgement)
        return Call(
            kind=whole.kind,
            key=whole.key if judgement.has_key else None,
            skeleton=whole.skeleton if judgement.has_key else "",
            category=judgement.category,
            risk=_risk(judgement, request.assessment),
            never=judgement.never,
            verdict=verdict,
            reason=reason,
            parts=parts,
            home=owner.home,
            wanders=_wanders(hidden if kind == "tool" else effects),
            advice=_ADVICE if may_be_shell else "",
            names=_names(reading, inner if may_be_shell else None),
            work=replace(reading.work, sources=self._keys.digest(reading.work.sources)),
            checkout=checkout,
            touches_habitus=not {Refusal.OUR_CONTROLS, Refusal.OUR_FILES}.isdisjoint(judgement.refusals),
        )

    def _verdict(
        self, tool: str, effects: Effects, judgement: Judgement, hidden: Effects, disk: Disk
    ) -> Decision:
        case = Case(
            tool=tool,
            is_bash=self._is_usual_shell(tool),
            effects=effects,
            judgement=judgement,
            hidden=hidden,
            root=disk.root,
            links={path: disk.find(path, disk.root).path for path in self._rules.literal_paths},
        )
        return self._rules.decide(case)

    def _reading(self, request: _Request, kind: Kind, disk: Disk) -> Reading:
        tool, args, cwd = request.tool, request.args, request.cwd
        if kind != "tool":
            return self._shells.read(tool, args, disk=disk, cwd=cwd, powershell=kind == "shell-pwsh")
        draft = self._tools.read(tool, args, disk=disk, cwd=cwd, effect=request.effect)
        return Reading((draft,), draft.effects, tools.names(tool))


def _possible_commands(request: _Request, kind: Kind) -> object:
    """The arguments in which a command may hide. A shell's own has been read, and a patch is none."""
    args = request.args
    if kind == "tool":
        return None if request.tool.lower() in tools.PATCHERS else args
    if not isinstance(args, dict) or "command" not in args:
        return None
    return {name: args[name] for name in ("cmd", "commands") if name in args}


def _of_host(request: _Request) -> Effects:
    """What the host says of a call can add to its assessment, and never take from it."""
    assessment = request.assessment or Assessment()
    reasons = {
        Refusal.RISKY_REASON: _RISKY_REASON.search(request.reason[:MAX_REASON].lower()),
        Refusal.NOT_CLEARED: assessment.risk == "HIGH",
        Refusal.TOOL_DESTRUCTIVE: request.effect == "destructive",
    }
    category = categorised(assessment.category) if assessment.category else NOTHING
    return category + refused(*(refusal for refusal, holds in reasons.items() if holds))


def _of_budget(disk: Disk) -> Effects:
    """Once the budget is spent, the disk's answers are incomplete."""
    return refused(Refusal.TOO_MANY_PATHS) if disk.exhausted else NOTHING


def _of_hidden(hidden: Effects | None, kind: Kind, root: str) -> Effects:
    """A command in a tool's arguments can deny the call or stop its learning, and no more."""
    if hidden is None:
        return NOTHING
    refusals = [each for each in judge(hidden, root).refusals if each.severity <= Severity.LOCKED]
    return refused(*refusals, *([Refusal.UNKNOWN_BRANCH] if hidden.branches and kind == "tool" else []))


def _risk(judgement: Judgement, assessment: Assessment | None) -> Risk:
    return "MEDIUM" if judgement.risk == "LOW" and assessment and assessment.risk != "LOW" else judgement.risk


def _wanders(shell: Effects | None) -> bool:
    """Where a line was not fully read, it may have moved the shell unseen."""
    return shell is not None and (
        shell.moves or any(each.severity is Severity.UNREAD for each in shell.refusals)
    )


def _looks_like_a_shell(hidden: Effects | None, judgement: Judgement) -> bool:
    """An editor's `command` is one word, such as "view"."""
    if hidden is None:
        return False
    has_words = any(len(run.argv) > 1 for run in hidden.runs)
    return has_words or bool(hidden.categories - {"unknown"}) or "privilege" in judgement.categories


def _names(reading: Reading, inner: Reading | None) -> tuple[str, ...]:
    """A denial has to reach the entries that would cover the call under other settings too."""
    names = (*reading.names, *(inner.names if inner else ()))
    broad = {draft.broad for draft in reading.drafts}
    only = broad.pop() if len(broad) == 1 else None
    return (*names, BROAD_ENTRIES[only][1]) if only else names
