"""Whether an earlier command of a line may change what was looked at for a later one."""

from ..invoke.sorts import has_verb, verb_of
from ..programs import has_trait, program_name
from ..records.effects import total
from ..records.steps import Segment, Step
from .pipeline import Pipeline

# Of git's verbs that do more than read, these leave the branch and the files as they are.
_KEEPS = frozenset({"add", "commit", "fetch", "push", "tag", "notes"})


def bears_on(earlier: Pipeline, later: Pipeline) -> bool:
    before = [step for segment in earlier for step in segment.steps if step.basis != "reading"]
    after = [step for segment in later for step in segment.steps]
    effects = total(segment.effects for segment in later)
    if any(map(_sets_up, before)):
        return True
    # A check runs the project's code, which may in good faith switch the branch.
    if effects.branches and any(step.basis == "check" and step.category != "file-edit" for step in before):
        return True
    if any(step.invocation.usage.stages for step in after) and _writes_new_files(earlier):
        return True
    if any(step.definition for step in after) and any(map(_edits_files, before)):
        return True
    uses_files = effects.categories <= {"read-only"} or "file-edit" in effects.categories
    depends = effects.branches or any(step.definition for step in after) or (uses_files and effects.operands)
    return bool(depends) and any(map(_rewrites, before))


def _sets_up(step: Step) -> bool:
    return any(has_trait(program_name(run.argv[0]), "sets up") for run in step.effects.runs)


def _edits_files(step: Step) -> bool:
    """A formatter, or a linter with `--fix`, may rewrite any file that it names."""
    names_files = any(touch.place.kind == "file" for touch in step.effects.touches)
    return step.basis == "check" and names_files and "file-edit" in step.effects.categories


def _writes_new_files(pipeline: Pipeline) -> bool:
    """What is staged was judged before these files existed. An empty folder is never staged."""
    makes_folders = all(step.invocation.name == "mkdir" for segment in pipeline for step in segment.steps)
    touches = (touch for segment in pipeline for touch in segment.effects.touches)
    return not makes_folders and any(
        touch.access == "write" and touch.place.kind == "missing" for touch in touches
    )


def _rewrites(step: Step) -> bool:
    """Whether the files or the branch may afterwards be others than those that were looked at."""
    invocation = step.invocation
    if invocation.name == "git":
        verb = verb_of(invocation)
        return verb is None or (verb.category != "read-only" and _KEEPS.isdisjoint(verb.path[:1]))
    writes = any(has_trait(program_name(run.argv[0]), "writes") for run in step.effects.runs)
    return writes or has_verb(invocation, invocation.program.rewrites)


def spelling(segment: Segment) -> object:
    """What a later part is pinned to. For a script that is sourced, that is only which one it is."""
    if segment.steps and segment.steps[0].invocation.shell in (("source",), (".",)):
        return next(touch.place.path for touch in segment.steps[0].effects.touches)
    redirects = [(each.operator, each.target.text) for each in segment.command.redirects]
    return segment.command.argv, redirects, segment.folders
