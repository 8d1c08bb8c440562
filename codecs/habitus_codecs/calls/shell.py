"""Take a shell line through the steps: parse it, find its effects, look up what it rests on, and sign it."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..call import Coverage, Work
from .assess.rating import rate
from .disk import Disk
from .effects.digests import add_digests
from .effects.line import read_line
from .effects.work import work_of
from .parse import dialects
from .parse.bash import parse
from .parse.messages import MAX_MESSAGE_LINE
from .parse.powershell import parse_powershell
from .records.effects import NOTHING, Effects, Run, refused
from .records.refusals import Refusal, Severity
from .records.signature import Broad, Draft
from .records.steps import Segment, steps_of
from .records.syntax import Line
from .sign.coverage import skeleton_name
from .sign.parts import broad_entries, sign_line
from .sign.powershell import sign_powershell

MAX_NARROW_LINE = 512
MAX_COMMANDS = 256

_IDLE = frozenset({"true", ":", "pwd", "echo"})


class Mode(Struct, frozen=True, kw_only=True):
    """How a line is read.

    Attributes:
        wide: Whether signatures are wide, so that a line is split into parts.
        strict: Whether only lines of bare words may be learned.
        all_pinned: Whether another argument of the tool keeps every word from varying.
        shares: Whether its parts may use the entries that stand for the whole project.
    """

    wide: bool = False
    strict: bool = False
    all_pinned: bool = False
    shares: bool = False


class Analysis(Struct, frozen=True):
    """A call once it is read: a draft for each part, and the effects of the whole.

    `names`, `work` and `broader` become the fields of `Call` that have those names.
    """

    drafts: tuple[Draft, ...]
    effects: Effects
    names: tuple[str, ...]
    work: Work = Work()
    broader: frozenset[Broad] = frozenset()


def read_bash(disk: Disk, text: str, cwd: str, mode: Mode) -> Analysis:
    """Read a bash line, and draft an entry for each of its parts."""
    segments, effects = walk_bash(disk, text, cwd, mode)
    effects += _of_leaving(disk, segments)
    work = work_of(disk, segments, text)
    segments, effects = _with_digests(disk, segments, effects)
    if any(refusal.severity is Severity.UNREAD for refusal in effects.refusals):
        drafts = [Draft((), effects, Coverage("call"))]
    else:
        drafts = sign_line(segments, disk.root, wide=mode.wide, shares=mode.shares)
        effects += refused(*(refusal for draft in drafts for refusal in draft.effects.refusals))
    broader = frozenset() if mode.wide else broad_entries(segments)
    return Analysis(tuple(drafts), effects, command_names(segments), work, broader)


def walk_bash(disk: Disk, text: str, cwd: str, mode: Mode) -> tuple[list[Segment], Effects]:
    """Return the segments and the effects of a line, without digests or signatures. A deny needs no more.

    A line that is only `bash -c SCRIPT` is read as that script.
    """
    disk.work(len(text) // 8)
    line = _parsed(text, mode)
    outer = refused(*dialects.strict_refusals(line)) if mode.strict else NOTHING
    if found := dialects.only_script(line):
        shell, script = found
        outer += Effects(runs=(Run(line.commands[0].argv, cwd),))
        line = _parsed(script, mode)
        outer += NOTHING if dialects.reads_as_bash(shell, line) else refused(Refusal.OTHER_DIALECT)
    segments, effects = read_line(disk, line, cwd, strict=mode.strict, all_pinned=mode.all_pinned)
    return segments, outer + effects


def read_powershell(disk: Disk, text: str, cwd: str) -> Analysis:
    """Read a PowerShell line as one part, in which every word is pinned and no program is trusted."""
    segments, effects = read_line(
        disk, parse_powershell(text), cwd, strict=True, all_pinned=True, known=False
    )
    work = work_of(disk, segments, text)
    segments, effects = _with_digests(disk, segments, effects)
    draft = sign_powershell(text, segments, effects, disk.find(cwd).path)
    return Analysis((draft,), draft.effects, command_names(segments), work)


def _parsed(text: str, mode: Mode) -> Line:
    """Parse a line, and mark it as flawed if it is too long to be learned in this mode."""
    line = parse(text, harmless_expansions=mode.wide)
    is_too_long = len(text) > (MAX_MESSAGE_LINE if mode.wide else MAX_NARROW_LINE)
    return replace(line, flaw=Refusal.TOO_LONG) if is_too_long or len(line.commands) > MAX_COMMANDS else line


def _of_leaving(disk: Disk, segments: Sequence[Segment]) -> Effects:
    """Refuse a line that ends with a `cd` out of the workspace, or that does nothing but leave it.

    A shell that keeps its directory would run the next call out there.
    """
    leaves = [not all(map(disk.inside, segment.moves_to)) for segment in segments]
    if not any(leaves):
        return NOTHING
    if all(segment.is_cd or _is_idle(segment) for segment in segments):
        return refused(Refusal.ONLY_LEAVES)
    return refused(Refusal.ENDS_OUTSIDE) if leaves[-1] else NOTHING


def _is_idle(segment: Segment) -> bool:
    """Whether a command has no effect beyond printing, as with `pwd`."""
    argv = segment.command.argv
    return bool(argv) and argv[0] in _IDLE and not segment.files


def _with_digests(disk: Disk, segments: list[Segment], effects: Effects) -> tuple[list[Segment], Effects]:
    """Add the costly digests of definitions and state, unless the line is never learned anyway."""
    if all(step.basis == "reading" for step in steps_of(segments)) or rate(effects, disk.root).never:
        return segments, effects
    segments, added = add_digests(disk, segments)
    return segments, effects + added


def command_names(segments: Sequence[Segment]) -> tuple[str, ...]:
    """Return the distinct names of a line's commands, such as "git push", by which a denial finds entries.

    A filter such as `| tail` is left out, since a denial is not about the filter.
    """
    steps = [step for segment in segments[:MAX_COMMANDS] for step in segment.steps if not step.filters]
    return tuple(dict.fromkeys(filter(None, map(skeleton_name, steps))))
