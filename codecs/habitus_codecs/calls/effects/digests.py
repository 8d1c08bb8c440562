"""Give each command the digest that its release is tied to.

A check or a known verb is tied to its own definition, and a task to the project's state. This is the costly
part of reading a line, so it is done last, and only for a line that could be learned.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..disk import Disk
from ..invoke.sorts import installs, is_check
from ..programs.runners import SHIPPING_WORD
from ..records.effects import NOTHING, Effects, Run, refused, total
from ..records.refusals import Refusal
from ..records.steps import Segment, Step
from ..records.syntax import texts
from . import git
from .definitions import Defined, look_up_definitions, script_names
from .inputs import emptied_by, inputs_of, is_inert, steering_files
from .recipes import of_recipes

_STANDARD_INPUT = re.compile(r"(?:^|=|^-[A-Za-z]+)(?:-|/dev/stdin|/dev/fd/0)$")


def add_digests(disk: Disk, segments: Sequence[Segment]) -> tuple[list[Segment], Effects]:
    """Return the segments with the digests in their steps, and the refusals that were found on the way."""
    digested: list[Segment] = []
    added: list[Effects] = []
    for at, segment in enumerate(segments):
        results = [_with_digest(disk, step, segments[: at + 1]) for step in segment.steps]
        added.append(total(effects for _, effects in results))
        steps = tuple(step for step, _ in results)
        digested.append(replace(segment, steps=steps, effects=segment.effects + added[-1]))
    return digested, total(added)


def _with_digest(disk: Disk, step: Step, so_far: Sequence[Segment]) -> tuple[Step, Effects]:
    """Return one step with its digest, and its refusals. A call or a check may turn out to be a task.

    `so_far` is the line up to and including the step's own segment.
    """
    if step.basis not in ("call", "check", "task"):
        return step, NOTHING
    if step.basis == "call" and _is_more_than_a_call(disk, step):
        step = replace(step, basis="task")
    defined = look_up_definitions(disk, step)
    of_commands = of_recipes(disk, defined.runs, lenient=step.basis == "call" or is_check(step.invocation))
    if refusals := (*_refusals(disk, step, defined, so_far), *of_commands.refusals):
        return step, refused(*refusals)
    if step.basis == "check" and _is_more_than_a_check(defined, of_commands, so_far[:-1]):
        step = replace(step, basis="task")
    if step.basis == "task":
        return _with_state(disk, step, defined, so_far)
    return _with_definition(disk, step, defined, so_far[-1])


def _refusals(disk: Disk, step: Step, defined: Defined, so_far: Sequence[Segment]) -> Iterator[Refusal]:
    """Yield the reasons why no digest can vouch for what the command would do."""
    if _reads_tasks_from_input(step):
        yield Refusal.TASKS_FROM_INPUT
    if any(definition.why for definition in defined.definitions):
        yield Refusal.DEFINITION_UNREAD
    yield from git.refusals_of_commits(disk, {*step.effects.runs, *defined.runs}, so_far)


def _reads_tasks_from_input(step: Step) -> bool:
    """Whether a runner may be given its task file on standard input, as by `make -f -`."""
    tasks = step.invocation.program.tasks
    words = (word for word in texts(step.opaque) if word != "--")
    return tasks is not None and bool(tasks.files) and any(map(_STANDARD_INPUT.search, words))


def _is_more_than_a_call(disk: Disk, step: Step) -> bool:
    """Whether a known verb must count as a task, since it publishes the project or may run a script."""
    return "publish" in step.effects.categories or _verb_is_also_a_script(disk, step)


def _verb_is_also_a_script(disk: Disk, step: Step) -> bool:
    """Whether a script has the name of the command's verb, so that `bun migrate` may run that script."""
    program = step.invocation.program
    if not (program.tasks and program.catalogue and program.catalogue.runs_scripts):
        return False
    names = () if installs(step.invocation) else script_names(step)[:1]
    return any(disk.script(name, step.folder, manifest=program.tasks.manifest).found for name in names)


def _is_more_than_a_check(defined: Defined, of_commands: Effects, earlier: Sequence[Segment]) -> bool:
    """Whether a check must count as a task.

    That is so if it commits or sends the project somewhere, if its definition brings in files that were not
    followed, or if an earlier command of the line may rewrite its definition.
    """
    if not of_commands.categories.isdisjoint({"publish", "git-push"}):
        return True
    if any(_says_it_ships(run) or git.commits(run) for run in defined.runs):
        return True
    if not all(definition.complete for definition in defined.definitions):
        return True
    return bool(defined.definitions) and any(map(_may_write_definition, earlier))


def _says_it_ships(run: Run) -> bool:
    """Whether a command's program, script or verb has a name such as `deploy`, although no table knows it."""
    if run.argv[0] in ("echo", "printf"):
        return False
    return any(SHIPPING_WORD.search(word) for word in run.argv[:3] if not word.startswith("-"))


def _may_write_definition(segment: Segment) -> bool:
    """Whether a command writes more than an empty folder, a log or a formatter's change."""
    if any(step.invocation.name == "mkdir" or _is_formatter(step) for step in segment.steps):
        return False
    written = (touch.place.path for touch in segment.effects.touches if touch.access == "write")
    return not all(map(is_inert, written))


def _is_formatter(step: Step) -> bool:
    return step.basis == "check" and step.category == "file-edit"


def _with_definition(disk: Disk, step: Step, defined: Defined, segment: Segment) -> tuple[Step, Effects]:
    """Tie a check or a call to its definitions, to the commands in them, and to the files that steer it."""
    digests = [each.digest for each in defined.definitions if each.found or step.basis == "check"]
    if defined.runs:
        digests.append(_digest_of_commands(disk, defined.runs))
    if files := steering_files(disk, step, segment):
        digests.append(disk.digest(files).value)
    step = replace(step, definition=tuple(digests))
    return step, NOTHING if all(digests) else refused(Refusal.DEFINITION_UNREAD)


def _digest_of_commands(disk: Disk, runs: set[Run]) -> str:
    """Digest commands and their `@file`s. Some may stand in a shell script, which no definition covers."""
    places = (disk.find(word[1:], run.folder) for run in runs for word in run.argv if word.startswith("@"))
    argument_files = sorted(place.path for place in places if place.kind == "file")
    commands = ascii(sorted(run.argv for run in runs))
    arguments = disk.digest(argument_files).value if argument_files else ""
    return hashlib.sha256((commands + arguments).encode()).hexdigest()


def _with_state(disk: Disk, step: Step, defined: Defined, so_far: Sequence[Segment]) -> tuple[Step, Effects]:
    """Tie a task to the project's state.

    The task's definitions are part of that state, so a changed script asks once and keeps its count.
    """
    state = disk.state(step.folder, inputs_of(disk, step, so_far, defined.runs), emptied_by(so_far[-1])).value
    step = replace(step, state=" ".join((state, *(each.digest for each in defined.definitions))))
    return step, NOTHING if state else refused(Refusal.STATE_UNKNOWN)
