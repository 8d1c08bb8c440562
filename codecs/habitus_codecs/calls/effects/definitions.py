"""Find what defines a command: its script or task file, its program's settings, and git's settings.

A definition may start another runner, as `npm test` may run `make test`. That runner's definitions count too.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple, replace

from ..disk import Definition, Disk, Place
from ..invoke.command import invoke
from ..invoke.sorts import task_names
from ..programs import look_up, program_name
from ..records.effects import Run
from ..records.program import Tasks
from ..records.steps import Step
from ..records.syntax import Word, texts
from . import git, runner_settings
from .command import read_step
from .recipes import commands_run_by

MAX_RUNNERS = 3  # in a chain such as `npm test`, which runs `make test`, which runs `tox`

# A package manager runs these scripts by itself when it installs, packs or publishes.
_LIFECYCLE = ("install", "prepare", "pack", "prepublishOnly")


class Defined(Struct, frozen=True):
    """All the definitions of a command, and the commands that stand in them."""

    definitions: list[Definition]
    runs: set[Run]


def look_up_definitions(disk: Disk, step: Step, runners_left: int = MAX_RUNNERS) -> Defined:
    """Collect a command's definitions, with those of each other runner or check that they start."""
    definitions = list(_own_definitions(disk, step))
    runs = commands_run_by(disk, step, definitions)
    definitions += runner_settings.of_unknown_programs(disk, runs)
    for run in sorted(runs, key=astuple) if runners_left else ():
        if _has_definition_of_its_own(run, step, follows_runners=runners_left > 1):
            inner_step = read_step(disk, invoke(tuple(map(Word, run.argv))), run.folder)
            inner = look_up_definitions(disk, inner_step, runners_left - 1)
            definitions += (each for each in inner.definitions if each.found or each.why)
            runs |= inner.runs
    return Defined(definitions, runs)


def script_names(step: Step) -> tuple[str, ...]:
    """Return the scripts or targets that a command may run, whether or not it names them."""
    names, verb = task_names(step.invocation), step.invocation.verb
    if names or verb is None or step.basis == "check":
        return names
    as_typed = [word for word in texts(step.invocation.rest) if not word.startswith("-")][:1]
    if verb.category == "read-only" and verb.path:
        return tuple(as_typed)
    return (*as_typed, *verb.path[:1], *_LIFECYCLE)


def _has_definition_of_its_own(run: Run, outer: Step, *, follows_runners: bool) -> bool:
    """Whether a command in the outer command's definition has settings or tasks that are not yet counted.

    At the end of a chain of runners, `follows_runners` is off and only a check's settings still count.
    """
    program = look_up(program_name(run.argv[0]))
    outer_tasks, tasks = outer.invocation.program.tasks, program.tasks
    if tasks is None:
        return bool(program.settings) or (follows_runners and git.obeys_set_up(run))
    if outer_tasks is None:
        return follows_runners
    # What a definition calls in its own table is part of that definition already.
    return follows_runners and (outer_tasks.manifest, outer_tasks.files) != (tasks.manifest, tasks.files)


def _own_definitions(disk: Disk, step: Step) -> Iterator[Definition]:
    """Yield the definitions of one command, without following what they start."""
    yield from git.settings_of(disk, step)
    yield from runner_settings.settings_of(disk, step)
    tasks = step.invocation.program.tasks
    if tasks is None or (step.basis == "call" and not tasks.manifest):
        return
    # A word that is not understood may name the runner's folder or its file, so each is tried as both.
    named = _possible_paths(step) if tasks.movable and step.basis == "task" else []
    files = [place.path for place in named if place.kind == "file"]
    for folder in dict.fromkeys((step.folder, *(place.path for place in named if place.kind == "dir"))):
        yield from _scripts(disk, step, tasks, folder)
        yield from _task_files(disk, step, tasks, folder, files)


def _possible_paths(step: Step) -> list[Place]:
    """Return where the words lead that may be paths, although their meaning is not known."""
    return [touch.place for touch in step.effects.touches if touch.certainty == "maybe"]


def _scripts(disk: Disk, step: Step, tasks: Tasks, folder: str) -> Iterator[Definition]:
    """Yield the definition of each script that the command may run from a manifest."""
    if not tasks.manifest:
        return
    everywhere = tasks.everywhere or _may_reach_packages(step)
    for name in dict.fromkeys(script_names(step)):
        script = disk.script(name, folder, manifest=tasks.manifest, everywhere=everywhere)
        yield script
        # Where no script has the name, `pnpm vitest` runs the program of that name.
        if look_up(name).settings and script.packages:
            yield from runner_settings.of_program(disk, look_up(name), script.packages)


def _task_files(disk: Disk, step: Step, tasks: Tasks, folder: str, named: list[str]) -> Iterator[Definition]:
    """Yield one definition for the runner's usual task files together with the named files."""
    if not tasks.files:
        return
    files = (*tasks.files.split(), *named)
    found = disk.task_file(files, folder, script_names(step), includable=tasks.includable.split())
    yield replace(found, complete=found.complete or tasks.includes_nothing_else)


def _may_reach_packages(step: Step) -> bool:
    """Whether a package manager may run its script in other packages than the nearest one."""
    program = step.invocation.program
    if program.catalogue is None:
        return False
    selectors = {*program.catalogue.passes, *program.globals.packages, "--workspaces"}
    given = (word.partition("=")[0] for word in texts(step.invocation.rest))
    return step.invocation.in_packages or not selectors.isdisjoint(given)
