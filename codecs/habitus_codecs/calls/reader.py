"""Turn a tool call into a `Call`, which holds none of its content."""

import logging
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..call import Assessment, Call, Effect, Kind, Risk, unreadable
from ..config import ApprovalConfig
from . import tools
from .assess.rating import Rating, rate
from .assess.verdict import Case, Decision, Rules
from .disk import Disk, Protected, SlowError
from .records.effects import NOTHING, Effects, categorised, refused, total
from .records.refusals import Refusal, Severity
from .shell import Analysis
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
        """Read one call. This may walk the project, so run it on a thread.

        It never raises: a call that cannot be read gets no key, and is asked about. `reason` is the agent's
        stated reason for the call, which can trip the fuse and do nothing else.
        """
        request = _Request(tool, args, user, workspace, cwd, reason, assessment, effect)
        return self._read_safely(request, on_loop=False)

    def try_read(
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
        """Return what `read` would, or None if that takes more file work than an event loop should do."""
        request = _Request(tool, args, user, workspace, cwd, reason, assessment, effect)
        try:
            return self._read_safely(request, on_loop=True)
        except SlowError:
            return None

    def _read_safely(self, request: _Request, *, on_loop: bool) -> Call:
        """Read a call, and turn any error but `SlowError` into a call that is asked about."""
        kind: Kind = "tool"
        try:
            kind = self._kind(request.tool.lower())
            return self._read(request, kind, Disk(request.workspace, self._protected, on_loop=on_loop))
        except SlowError:
            raise
        except Exception as error:
            # Only the error's type is logged, since its message may quote an argument.
            _log.error("a tool call could not be read: %s", type(error).__name__)
            return unreadable(kind)

    def _kind(self, tool: str) -> Kind:
        """Say whether a tool's name, in lower case, is that of bash, of PowerShell or of another tool."""
        usual = "bash" if self._is_usual_shell(tool) else tool
        return _KINDS.get(self._shell_names.get(tool, usual), "tool")

    def _is_usual_shell(self, tool: str) -> bool:
        """Whether the name is one that agents commonly give to bash. Only wide signatures go by that."""
        return self._wide and tool.lower() in tools.SHELLS

    def _read(self, request: _Request, kind: Kind, disk: Disk) -> Call:
        """Find a call's effects, rate them, decide its static verdict, and make its keys."""
        analysis = self._analyse(request, kind, disk)
        inner = read_hidden(disk, _possible_commands(request, kind), request.cwd)
        hidden = inner.effects if inner else None
        checkout = disk.main_checkout()
        effects = total(
            (analysis.effects, _of_host(request), _of_hidden(hidden, kind, disk.root), _of_budget(disk))
        )
        rating = rate(effects, disk.root)
        verdict, reason = self._verdict(request.tool, effects, rating, hidden, disk)

        owner = Owner(request.user, request.workspace, disk.root, home=checkout if self._wide else "")
        if len(analysis.drafts) == 1:
            # A lone part is the whole call, so whatever refuses the call refuses that part.
            rated = [(replace(analysis.drafts[0], effects=effects), rating)]
        else:
            rated = [(draft, rate(draft.effects, disk.root)) for draft in analysis.drafts]
        parts = self._keys.parts(kind, rated, owner)
        whole = self._keys.whole(kind, parts)
        may_be_shell = kind == "tool" and _looks_like_a_shell(hidden, rating)
        return Call(
            kind=whole.kind,
            key=whole.key if rating.has_key else None,
            skeleton=whole.skeleton if rating.has_key else "",
            category=rating.category,
            risk=_risk(rating, request.assessment),
            never=rating.never,
            verdict=verdict,
            reason=reason,
            parts=parts,
            home=owner.home,
            may_change_directory=_may_change_directory(hidden if kind == "tool" else effects),
            advice=_ADVICE if may_be_shell else "",
            names=_names(analysis, inner if may_be_shell else None),
            work=replace(analysis.work, sources=self._keys.digest(analysis.work.sources)),
            checkout=checkout,
            touches_habitus=not {Refusal.OUR_CONTROLS, Refusal.OUR_FILES}.isdisjoint(rating.refusals),
            broader=_broader(analysis, inner if request.tool.lower() in tools.SHELLS else None),
        )

    def _analyse(self, request: _Request, kind: Kind, disk: Disk) -> Analysis:
        """Hand a call to the reader of shell lines, or to the reader of all other tools."""
        tool, args, cwd = request.tool, request.args, request.cwd
        if kind != "tool":
            return self._shells.read(tool, args, disk=disk, cwd=cwd, powershell=kind == "shell-pwsh")
        draft = self._tools.read(tool, args, disk=disk, cwd=cwd, effect=request.effect)
        return Analysis((draft,), draft.effects, tools.names(tool), broader=self._tools.broader(tool))

    def _verdict(
        self, tool: str, effects: Effects, rating: Rating, hidden: Effects | None, disk: Disk
    ) -> Decision:
        """Apply the declared rules, once the paths that they name are resolved in this workspace."""
        case = Case(
            tool=tool,
            is_bash=self._is_usual_shell(tool),
            effects=effects,
            rating=rating,
            hidden=hidden or NOTHING,
            root=disk.root,
            links={path: disk.find(path, disk.root).path for path in self._rules.literal_paths},
        )
        return self._rules.decide(case)


def _possible_commands(request: _Request, kind: Kind) -> object:
    """Return the arguments in which a command may hide, or None if there are none.

    The `command` of a patching tool is a patch. A shell's own command has been read already, but without any
    words that another argument adds to it.
    """
    args = request.args
    if kind == "tool":
        return None if request.tool.lower() in tools.PATCHERS else args
    if not isinstance(args, dict) or any(args.get(name) for name in tools.MORE_WORDS):
        return args
    own = "command" if "command" in args else "cmd"
    return {name: value for name, value in args.items() if name != own} or None


def _of_host(request: _Request) -> Effects:
    """Return the effects of what the host says of a call, which can only make the call's rating stricter."""
    assessment = request.assessment or Assessment()
    refusals = []
    if _RISKY_REASON.search(request.reason[:MAX_REASON].lower()):
        refusals.append(Refusal.RISKY_REASON)
    if assessment.risk == "HIGH":
        refusals.append(Refusal.NOT_CLEARED)
    if request.effect == "destructive":
        refusals.append(Refusal.TOOL_DESTRUCTIVE)
    category = categorised(assessment.category) if assessment.category else NOTHING
    return category + refused(*refusals)


def _of_budget(disk: Disk) -> Effects:
    """Refuse the call if it has spent its budget of looks, since the disk's answers are then incomplete."""
    return refused(Refusal.TOO_MANY_PATHS) if disk.exhausted else NOTHING


def _of_hidden(hidden: Effects | None, kind: Kind, root: str) -> Effects:
    """Keep, of a command in a tool's arguments, only the refusals that deny the call or stop its learning."""
    if hidden is None:
        return NOTHING
    refusals = [each for each in rate(hidden, root).refusals if each.severity <= Severity.LOCKED]
    if hidden.branches and kind == "tool":
        refusals.append(Refusal.UNKNOWN_BRANCH)  # A tool's signature does not pin the branch.
    return refused(*refusals)


def _risk(rating: Rating, assessment: Assessment | None) -> Risk:
    """Return the call's risk. The host's assessor may raise LOW to MEDIUM, and its HIGH is a refusal."""
    return "MEDIUM" if rating.risk == "LOW" and assessment and assessment.risk != "LOW" else rating.risk


def _may_change_directory(line: Effects | None) -> bool:
    """Whether a line may leave its shell in another directory. A line that was not fully read may."""
    if line is None:
        return False
    return line.moves or any(each.severity is Severity.UNREAD for each in line.refusals)


def _looks_like_a_shell(hidden: Effects | None, rating: Rating) -> bool:
    """Whether a tool's `command` seems to be a shell line. An editor's is one word, such as "view"."""
    if hidden is None:
        return False
    has_words = any(len(run.argv) > 1 for run in hidden.runs)
    return has_words or bool(hidden.categories - {"unknown"}) or "privilege" in rating.categories


def _names(analysis: Analysis, inner: Analysis | None) -> tuple[str, ...]:
    """Return the names by which a denial finds the entries that would cover this call under any settings.

    They are the names of its commands, and that of the project-wide entry if one covers all its parts.
    """
    names = (*analysis.names, *(inner.names if inner else ()))
    broad = {draft.broad for draft in analysis.drafts}
    only = broad.pop() if len(broad) == 1 else None
    return (*names, BROAD_ENTRIES[only][1]) if only else names


def _broader(analysis: Analysis, inner: Analysis | None) -> tuple[str, ...]:
    """Return the names of the project-wide entries that other settings may put this call under."""
    entries = analysis.broader | inner.broader if inner else analysis.broader
    return tuple(BROAD_ENTRIES[entry][1] for entry in sorted(entries))
