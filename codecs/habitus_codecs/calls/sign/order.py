"""Whether an earlier command of a line may change what was looked at for a later one."""

from ..invoke.git_hazards import applies_stash, commits_index
from ..invoke.matching import has_flag
from ..invoke.sorts import has_verb
from ..programs import has_trait, program_name
from ..records.effects import Effects
from ..records.steps import Pipeline, Segment, Step, effects_of, steps_of

# Of git's verbs that do more than read, these leave the branch and the files as they are.
_KEEPS = frozenset({"add", "commit", "fetch", "push", "tag", "notes"})


def bears_on(earlier: Pipeline, later: Pipeline) -> bool:
    """Whether an earlier pipeline may change what was looked up for a later one, which is then
    pinned to it.
    """
    changers = [step for step in steps_of(earlier) if step.basis != "reading"]
    stages = any(step.invocation.usage.stages for step in steps_of(later))
    return (stages and _writes_new_files(earlier)) or any(_changes(step, later) for step in changers)


def _changes(step: Step, later: Pipeline) -> bool:
    """Whether one earlier command may change the shell, remotes, branch or files that a later
    pipeline uses.
    """
    effects = effects_of(later)
    if _sets_up(step) or any(_feeds_git(step, each) for each in steps_of(later)):
        return True
    if _changes_remotes(step) and any(each.invocation.name in ("git", "gh") for each in steps_of(later)):
        return True
    if effects.branches:
        # A check runs the project's code, which may in good faith switch the branch.
        return _rewrites(step) or (step.basis == "check" and step.category != "file-edit")
    if any(map(_has_task_file, steps_of(later))):
        return _rewrites(step) or _edits_files(step)
    return _uses_files(effects) and _rewrites(step)


def _feeds_git(earlier: Step, later: Step) -> bool:
    """Whether one command of git makes the stash that a later one applies, or force-adds what it commits."""
    first, second = earlier.invocation.verb, later.invocation.verb
    if not (first and second and earlier.invocation.name == later.invocation.name == "git"):
        return False
    if first.path == ("stash",):
        return applies_stash(second)
    is_forced = has_flag("-f", first.rest) or has_flag("--force", first.rest)
    stages_ignored = first.path == ("update-index",) or (first.path == ("add",) and is_forced)
    return commits_index(second) and (stages_ignored or earlier.effects.opens_private)


def _has_task_file(step: Step) -> bool:
    """Whether a command's definition lies in the project's files, where another command may rewrite it.

    The definition of a verb of git is in git's settings, which a checkout or a formatter leaves alone.
    """
    return bool(step.definition) and (
        step.invocation.usage.obeys or step.invocation.name not in ("git", "gh")
    )


def _uses_files(effects: Effects) -> bool:
    """Whether these are the effects of a reader or an editor that names or reads a file."""
    reads_or_edits = effects.categories <= {"read-only"} or "file-edit" in effects.categories
    return reads_or_edits and bool(effects.operands or any(each.access == "read" for each in effects.touches))


def _changes_remotes(step: Step) -> bool:
    return step.invocation.name == "git" and has_verb(
        step.invocation, "remote add, remote rename, remote set-url"
    )


def _sets_up(step: Step) -> bool:
    """Whether a command may change what later words or paths mean, as `export` and `ln` do."""
    return any(has_trait(program_name(run.argv[0]), "sets up") for run in step.effects.runs)


def _edits_files(step: Step) -> bool:
    """Whether a command is a formatter, or a linter with `--fix`, that may rewrite a file which it names."""
    names_files = any(touch.place.kind == "file" for touch in step.effects.touches)
    return step.basis == "check" and names_files and "file-edit" in step.effects.categories


def _writes_new_files(pipeline: Pipeline) -> bool:
    """Whether a pipeline creates a file, which a later `git add` would stage without its having been judged.

    An empty folder is never staged, so `mkdir` does not count.
    """
    makes_folders = all(step.invocation.name == "mkdir" for step in steps_of(pipeline))
    touches = effects_of(pipeline).touches
    return not makes_folders and any(
        touch.access == "write" and touch.place.kind == "missing" for touch in touches
    )


def _rewrites(step: Step) -> bool:
    """Whether the files or the branch may afterwards be others than those that were looked at."""
    invocation = step.invocation
    if invocation.name == "git":
        verb = invocation.verb
        return verb is None or (verb.category != "read-only" and _KEEPS.isdisjoint(verb.path[:1]))
    writes = any(has_trait(program_name(run.argv[0]), "writes") for run in step.effects.runs)
    return writes or has_verb(invocation, invocation.program.rewrites)


def spelling(segment: Segment) -> object:
    """Return what a later part is pinned to of this earlier command: its words, redirects and folders.

    For a script that is sourced, that is only the script's path.
    """
    if segment.steps and segment.steps[0].invocation.is_sourced:
        return next(touch.place.path for touch in segment.steps[0].effects.touches)
    redirects = [(each.operator, each.target.text) for each in segment.command.redirects]
    return segment.command.argv, redirects, segment.folders
