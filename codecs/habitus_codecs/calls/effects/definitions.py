"""Tie each check to its own definition, and each task to the project's state.

This is the costly part of reading a line, so it is done last, and only for a line that could be learned.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import astuple, replace

from ..disk import Definition, Disk, Place
from ..invoke.command import invoke
from ..invoke.sorts import installs, is_check, task_names
from ..programs import look_up, program_name
from ..records.effects import NOTHING, Effects, Run, refused, total
from ..records.program import Tasks
from ..records.refusals import Refusal
from ..records.steps import Segment, Step
from ..records.syntax import Word, texts
from . import git, runner_settings
from .command import read_step
from .inputs import inputs_of, is_inert, steering_files
from .recipes import commands_run_by, of_recipes

MAX_RUNNERS = 3  # in a chain such as `npm test`, which runs `make test`, which runs `tox`

_STANDARD_INPUT = re.compile(r"(?:^|=|^-[A-Za-z]+)(?:-|/dev/stdin|/dev/fd/0)$")
_SHIPS = re.compile(r"(?<![a-z])(?:deploy|publish|release|upload|ship|gh-pages)(?![a-z]|/)", re.IGNORECASE)
# A package manager runs these scripts by itself when it installs, packs or publishes.
_LIFECYCLE = ("install", "prepare", "pack", "prepublishOnly")


def ground(disk: Disk, segments: Sequence[Segment]) -> tuple[list[Segment], Effects]:
    """The segments with their digests, and the refusals that looking for those has added."""
    grounded: list[Segment] = []
    added: list[Effects] = []
    for at, segment in enumerate(segments):
        results = [_ground(disk, step, segments[: at + 1]) for step in segment.steps]
        added.append(total(effects for _, effects in results))
        steps = tuple(step for step, _ in results)
        grounded.append(replace(segment, steps=steps, effects=segment.effects + added[-1]))
    return grounded, total(added)


def _ground(disk: Disk, step: Step, so_far: Sequence[Segment]) -> tuple[Step, Effects]:
    """`so_far` is the line up to and including the step's own segment."""
    if step.basis not in ("call", "check", "task"):
        return step, NOTHING
    if step.basis == "call" and _is_more_than_a_call(disk, step):
        step = replace(step, basis="task")
    definitions, runs = _defined(disk, step, MAX_RUNNERS)
    commands = of_recipes(disk, runs, lenient=step.basis == "call" or is_check(step.invocation))
    if refusals := (*_flaws(step, definitions), *commands.refusals):
        return step, refused(*refusals)
    if step.basis == "check" and (_ships(runs) or _is_more_than_a_check(definitions, commands, so_far[:-1])):
        step = replace(step, basis="task")
    if step.basis == "task":
        return _with_state(disk, step, definitions, inputs_of(disk, step, so_far, runs))
    return _with_definition(disk, step, [*definitions, *_as_definition(disk, runs, step.folder)], so_far[-1])


def _as_definition(disk: Disk, runs: set[Run], folder: str) -> list[Definition]:
    """The commands count too, since some of them may stand in a shell script that its definition starts."""
    more_arguments = [
        disk.find(word[1:], run.folder) for run in runs for word in run.argv if word.startswith("@")
    ]
    files = sorted(place.path for place in more_arguments if place.kind == "file")
    commands = ascii(sorted(run.argv for run in runs)) + (disk.digest(files).value if files else "")
    digest = hashlib.sha256(commands.encode()).hexdigest()
    return [Definition(digest, (), folder, found=True)] if runs else []


def _flaws(step: Step, definitions: list[Definition]) -> Iterator[Refusal]:
    if _reads_tasks_from_input(step):
        yield Refusal.TASKS_FROM_INPUT
    if any(definition.why for definition in definitions):
        yield Refusal.DEFINITION_UNREAD


def _is_more_than_a_call(disk: Disk, step: Step) -> bool:
    """What is published is the project as it stands."""
    return "publish" in step.effects.categories or _is_shadowed(disk, step)


def _is_shadowed(disk: Disk, step: Step) -> bool:
    """Whether a script has the name of its verb, so that `bun migrate` may run that script."""
    invocation, tasks = step.invocation, step.invocation.program.tasks
    catalogue = invocation.program.catalogue
    if not (tasks and catalogue and catalogue.runs_scripts) or installs(invocation):
        return False
    return any(disk.script(name, step.folder, manifest=tasks.manifest).found for name in _names(step)[:1])


def _ships(runs: set[Run]) -> bool:
    """Whether a program, script or verb in its definition says that it sends the project somewhere."""
    words = (word for run in runs if run.argv[0] not in ("echo", "printf") for word in run.argv[:3])
    return any(_SHIPS.search(word) for word in words if not word.startswith("-"))


def _is_more_than_a_check(
    definitions: list[Definition], commands: Effects, earlier: Sequence[Segment]
) -> bool:
    """It publishes or pushes, its definition brings in other files, or the line may first rewrite that."""
    if not commands.categories.isdisjoint({"publish", "git-push"}):
        return True
    is_rewritten = bool(definitions) and any(map(_may_write_definition, earlier))
    return is_rewritten or not all(definition.complete for definition in definitions)


def _may_write_definition(segment: Segment) -> bool:
    """An empty folder, a log or a formatter's change cannot give a task another meaning."""
    if any(step.invocation.name == "mkdir" or _is_formatter(step) for step in segment.steps):
        return False
    return any(
        touch.access == "write" and not is_inert(touch.place.path) for touch in segment.effects.touches
    )


def _is_formatter(step: Step) -> bool:
    return step.basis == "check" and step.category == "file-edit"


def _with_definition(
    disk: Disk, step: Step, definitions: list[Definition], segment: Segment
) -> tuple[Step, Effects]:
    digests = [definition.digest for definition in definitions if definition.found or step.basis == "check"]
    if files := steering_files(disk, step, segment):
        digests.append(disk.digest(files).value)
    step = replace(step, definition=tuple(digests))
    return step, NOTHING if all(digests) else refused(Refusal.DEFINITION_UNREAD)


def _with_state(
    disk: Disk, step: Step, definitions: list[Definition], inputs: set[str]
) -> tuple[Step, Effects]:
    """Its definition is part of its state, so a changed script asks once and keeps its count."""
    state = disk.state(step.folder, inputs).value
    step = replace(step, state=" ".join((state, *(each.digest for each in definitions))))
    return step, NOTHING if state else refused(Refusal.STATE_UNKNOWN)


def _reads_tasks_from_input(step: Step) -> bool:
    tasks = step.invocation.program.tasks
    words = (word for word in texts(step.opaque) if word != "--")
    return tasks is not None and bool(tasks.files) and any(map(_STANDARD_INPUT.search, words))


def _defined(disk: Disk, step: Step, runners: int) -> tuple[list[Definition], set[Run]]:
    """Its definitions and the commands in them, with those of each other runner that they start."""
    definitions = list(_definitions(disk, step))
    runs = commands_run_by(disk, step, definitions)
    for run in sorted(runs, key=astuple) if runners > 1 else ():
        if _starts_another_runner(run, step):
            inner = read_step(disk, invoke(tuple(map(Word, run.argv))), run.folder)
            more_definitions, more_runs = _defined(disk, inner, runners - 1)
            definitions += (each for each in more_definitions if each.found or each.why)
            runs |= more_runs
    return definitions, runs


def _starts_another_runner(run: Run, step: Step) -> bool:
    """What a definition calls in its own table is part of it already."""
    program = look_up(program_name(run.argv[0]))
    ours, theirs = step.invocation.program.tasks, program.tasks
    if theirs is None or ours is None:
        return theirs is not None or bool(program.settings) or run.argv[:2] == ("git", "push")
    return (ours.manifest, ours.files) != (theirs.manifest, theirs.files)


def _definitions(disk: Disk, step: Step) -> Iterator[Definition]:
    """A word that is not understood may name the runner's folder or its file, so each is tried as both."""
    yield from git.settings_of(disk, step)
    yield from runner_settings.settings_of(disk, step)
    tasks = step.invocation.program.tasks
    if tasks is None or (step.basis == "call" and not tasks.manifest):
        return
    named = _named_places(step) if tasks.movable and step.basis == "task" else []
    files = [place.path for place in named if place.kind == "file"]
    for folder in dict.fromkeys((step.folder, *(place.path for place in named if place.kind == "dir"))):
        yield from _definitions_in(disk, step, tasks, folder, files)


def _named_places(step: Step) -> list[Place]:
    return [touch.place for touch in step.effects.touches if touch.certainty == "maybe"]


def _definitions_in(
    disk: Disk, step: Step, tasks: Tasks, folder: str, files: list[str]
) -> Iterator[Definition]:
    names, everywhere = _names(step), tasks.everywhere or _may_reach_packages(step)
    for name in dict.fromkeys(names) if tasks.manifest else ():
        yield disk.script(name, folder, manifest=tasks.manifest, everywhere=everywhere)
    if tasks.files:
        found = disk.task_file((*tasks.files.split(), *files), folder, names, kin=tasks.kin.split())
        yield replace(found, complete=found.complete or tasks.kin_suffices)


def _names(step: Step) -> tuple[str, ...]:
    """The scripts or targets that it runs, whether or not it names them."""
    names, verb = task_names(step.invocation), step.invocation.verb
    if names or verb is None or step.basis == "check":
        return names
    as_typed = [word for word in texts(step.invocation.rest) if not word.startswith("-")][:1]
    only_looks = verb.category == "read-only" and verb.path
    return (*as_typed, *(() if only_looks else (*verb.path[:1], *_LIFECYCLE)))


def _may_reach_packages(step: Step) -> bool:
    """Whether a package manager may run its script in other packages than the nearest one."""
    program = step.invocation.program
    if program.catalogue is None:
        return False
    selectors = {*program.catalogue.passes, *program.globals.packages, "--workspaces"}
    given = (word.partition("=")[0] for word in texts(step.invocation.rest))
    return step.invocation.in_packages or not selectors.isdisjoint(given)
