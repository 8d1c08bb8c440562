"""Split a line into the parts that are learned, each as one entry.

Narrow signatures learn a line whole. Wide ones learn each pipeline by itself, and all reading as one entry.
That gives no more authority than the approvals did, for these reasons:

1. A part is reading only if the table accounts for every word of it, and it opens only what the project
   shares. So all that the entry releases is what its name says.
2. The shell runs each part at most once, and an operator only decides whether it does. An agent that sent
   the parts one by one could decide the same. A line with `&` is not split, since its parts race.
3. The whole line is read before any of it runs, so a part is pinned to each earlier one that may change
   what was looked at for it. `order.py` says which those are.
4. What a task leaves for the next command cannot be known. So a line that holds a task is learned whole,
   apart from its reading.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ...call import Coverage
from ..records.effects import Effects, refused
from ..records.refusals import Refusal
from ..records.signature import Broad, Draft, Piece, pin, show
from ..records.steps import Pipeline, Segment, effects_of, steps_of
from ..records.syntax import PIPES
from .coverage import coverage_of
from .order import bears_on, spelling
from .pipeline import sign_pipeline

MAX_PARTS = 32

_BROAD: dict[str, Broad] = {"reading": "reading", "history": "history", "github": "github"}


def sign_line(segments: Sequence[Segment], root: str, *, wide: bool, shares: bool) -> list[Draft]:
    """Return a draft for each part of a line. With `shares` off, no part may use a project-wide entry."""
    pipelines = _pipelines(segments)
    if wide:
        return _parts(pipelines, segments, root, shares)
    broad = set(map(_broad, pipelines))
    return [_joined(pipelines, segments, root, broad.pop() if shares and len(broad) == 1 else None)]


def broad_entries(segments: Sequence[Segment]) -> frozenset[Broad]:
    """Return the project-wide entries that a denial of this line would be about under wide signatures.

    Reading is among them only if the line does nothing else.
    """
    found = set(map(_broad, _pipelines(segments))) if segments else set()
    return frozenset(each for each in found if each and (each != "reading" or len(found) == 1))


def _parts(pipelines: list[Pipeline], line: Sequence[Segment], root: str, shares: bool) -> list[Draft]:
    """Draft an entry for each pipeline. If one is a task, all that is not reading becomes one entry."""
    if len(pipelines) > MAX_PARTS:
        return [Draft((), refused(Refusal.TOO_MANY_PARTS), Coverage("call"))]
    drafts = [_part(each, earlier, root, shares) for each, earlier in _with_earlier(pipelines)]
    if not any(draft.coverage.what == "task" for draft in drafts):
        return drafts
    rest = [each for each, draft in zip(pipelines, drafts, strict=True) if draft.broad != "reading"]
    return [*(draft for draft in drafts if draft.broad == "reading"), _joined(rest, line, root, None)]


def _pipelines(segments: Sequence[Segment]) -> list[Pipeline]:
    """Group a line's commands into the pipelines that count. A line with `&` stays in one piece.

    A lone `cd` is left out, as each command is pinned to its folder. So is an `echo` of `$?`.
    """
    if any(segment.then == "&" for segment in segments):
        return [segments]
    pipelines: list[list[Segment]] = [[]]
    for segment in segments:
        pipelines[-1].append(segment)
        if segment.then not in PIPES:
            pipelines.append([])
    counted: list[Pipeline] = [each for each in pipelines if each and not _is_spelling(each)]
    return counted or [segments]


def _is_spelling(pipeline: Pipeline) -> bool:
    """Whether a pipeline is only a `cd` or an `echo` of the exit status, and so needs no entry."""
    first = pipeline[0]
    tells_status = any(word.tells_status for word in first.command.words) and _basis(first) == "reading"
    return len(pipeline) == 1 and (first.is_cd or tells_status)


def _with_earlier(pipelines: list[Pipeline]) -> Iterator[tuple[Pipeline, list[Pipeline]]]:
    """Yield each pipeline with the earlier ones that may change its meaning."""
    for at, later in enumerate(pipelines):
        yield later, [each for each in pipelines[:at] if _broad(each) is None and bears_on(each, later)]


def _basis(segment: Segment) -> str:
    """Return what a command's release would rest on if it ran alone.

    Variables and redirects make it a call.
    """
    if segment.is_cd:
        return "call" if segment.effects.outside else "reading"
    bases = {step.basis for step in segment.steps}
    is_bare = not segment.variables and all(each.shared for each in segment.files)
    return bases.pop() if is_bare and len(bases) == 1 and segment.then != "&" else "call"


def _source(pipeline: Pipeline) -> str:
    """Return the basis of a pipeline's first command if the rest only reads or reshapes its output, or else
    "call".
    """
    first, *rest = map(_basis, pipeline)
    only_reads = all(basis == "reading" for basis in rest)
    only_filters = all(segment.only_filters for segment in pipeline[1:])
    return first if only_reads and (first == "reading" or only_filters) else "call"


def _broad(pipeline: Pipeline) -> Broad | None:
    """Return the project-wide entry that covers a pipeline, if one does."""
    return _BROAD.get(_source(pipeline))


def _part(pipeline: Pipeline, earlier: list[Pipeline], root: str, shares: bool) -> Draft:
    """Draft the entry for one pipeline, pinned to the `earlier` ones that may change its meaning."""
    effects = effects_of(pipeline)
    site = pipeline[0].steps[0].site if _source(pipeline) == "site" and not earlier else None
    if site:
        coverage = Coverage("site", "curl", varies=("page",), shown=(("host", site.shown),))
        return Draft((show("curl"), pin("<site>", tuple(site))), effects, coverage)
    pieces = sign_pipeline(pipeline, root) + _branches(effects)
    if earlier:
        pieces.append(pin("<after>", *(spelling(segment) for each in earlier for segment in each)))
    return _draft(pieces, pipeline, effects, _broad(pipeline) if shares and not earlier else None)


def _joined(pipelines: list[Pipeline], line: Sequence[Segment], root: str, broad: Broad | None) -> Draft:
    """Draft one entry for several pipelines, with the operators that stand between them in the line."""
    positions = {id(segment): at for at, segment in enumerate(line)}
    pieces: list[Piece] = []
    for pipeline, following in zip(pipelines, [*pipelines[1:], None], strict=True):
        pieces += sign_pipeline(pipeline, root, is_last=following is None)
        between = line[positions[id(pipeline[-1])] : positions[id(following[0])]] if following else ()
        operators = (segment.then for segment in between if segment.then not in PIPES)
        pieces += (show(operator) for operator, _ in groupby(operators))
    segments = [segment for pipeline in pipelines for segment in pipeline]
    effects = effects_of(segments)
    return _draft(pieces + _branches(effects), segments, effects, broad)


def _branches(effects: Effects) -> list[Piece]:
    """Pin the current branch, if a command acts on it without naming it."""
    return [pin("<this branch>", *effects.branches)] if effects.branches else []


def _draft(pieces: list[Piece], segments: Sequence[Segment], effects: Effects, broad: Broad | None) -> Draft:
    """Complete a signature with the coverage and the digests of its commands."""
    steps = steps_of(segments)
    return Draft(
        signature=tuple(pieces),
        effects=effects,
        coverage=coverage_of(steps, pieces),
        broad=broad,
        definition=tuple(digest for step in steps for digest in step.definition),
        state=" ".join(step.state for step in steps if step.state),
    )
