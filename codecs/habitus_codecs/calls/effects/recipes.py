"""Look into what a task runs. If that holds a command that is never learned, so is the task."""

import re
from collections.abc import Iterator, Sequence

from ..disk import Definition, Disk
from ..invoke import wrappers
from ..invoke.hazards import hazards, may_delete
from ..parse.bash import MAX_NESTING, parse
from ..programs import has_trait, look_up, program_name
from ..records.effects import Argv, Effects, Run, refused, total
from ..records.refusals import LOCKED, Refusal, Severity
from ..records.steps import Step
from . import harms

MAX_COMMANDS = 4096

_SHELL_SCRIPT = re.compile(r"#![^\n]*\b(?:ba|z|da|k)?sh\b")
_NAMED_AS_SCRIPT = re.compile(r"\.(?:ba|z)?sh$")


def of_recipes(disk: Disk, step: Step, definitions: Sequence[Definition], *, lenient: bool) -> Effects:
    """The categories of all the commands in its definitions or its shell script, and its refusal if any.

    With `lenient`, which is for checks, it may clear away files and run inline code, as builds commonly do.
    """
    scripts = [(command, each.folder) for each in definitions for command in each.commands]
    found: list[Effects] = []
    seen: set[Run] = set()
    pending = [(run, 0) for text, folder in scripts for run in _commands(text, folder)]
    if step.basis == "task":
        own = Run(tuple(word.text for word in step.invocation.words), step.folder)
        pending += [(run, 1) for run in _in_script_files(disk, own, is_script=bool(step.invocation.shell))]
    while pending:
        run, depth = pending.pop()
        if run in seen or depth > MAX_NESTING:
            continue
        if len(seen) > MAX_COMMANDS:
            return refused(Refusal.DEFINITION_UNREAD)
        seen.add(run)
        found.append(_of_command(disk, run, lenient))
        pending += ((inner, depth + 1) for inner in _started(disk, run))
    effects = total(found)
    is_locked = not effects.categories.isdisjoint(LOCKED) or any(
        each.severity <= Severity.LOCKED for each in effects.refusals
    )
    return Effects(
        categories=effects.categories, refusals=frozenset([Refusal.DEFINITION_LOCKED] if is_locked else [])
    )


def _commands(text: str, folder: str) -> list[Run]:
    line = parse(text)
    argvs = (wrappers.bare_argv(command.words) for command in (*line.commands, *line.hidden))
    return [Run(argv, folder) for argv in argvs if argv]


def _started(disk: Disk, run: Run) -> Iterator[Run]:
    yield from (Run(argv, run.folder) for argv in wrappers.launched(run.argv) if argv)
    for script in wrappers.scripts(run.argv, ""):
        yield from _commands(script, run.folder)
    yield from _in_script_files(disk, run, is_script=False)


def _in_script_files(disk: Disk, run: Run, *, is_script: bool) -> list[Run]:
    """The commands of the shell script that this command is, if it is one of the workspace's."""
    word = run.argv[0]
    is_script = is_script or _NAMED_AS_SCRIPT.search(word) is not None
    if not (is_script or "/" in word):
        return []
    place = disk.find(word, run.folder)
    text = (disk.text(place.path) or "") if place.kind == "file" and disk.inside(place.path) else ""
    if not (is_script or _SHELL_SCRIPT.match(text)):
        return []
    disk.work(len(text) // 8)
    return _commands(text, run.folder)


def _of_command(disk: Disk, run: Run, lenient: bool) -> Effects:
    name = program_name(run.argv[0])
    effects = harms.of_command(disk, run)
    # Starting a shell or another script is how scripts are made, and what that starts is looked at next.
    is_plumbing = has_trait(name, "shell") or name in ("source", ".", "exec", "trap")
    is_routine = lenient and (
        has_trait(name, "removes") or name == "find" or look_up(name).inline is not None
    )
    if is_plumbing or is_routine:
        return effects
    return effects + hazards(run.argv) + _of_unknown(run.argv)


def _of_unknown(argv: Argv) -> Effects:
    program = look_up(program_name(argv[0]))
    is_unknown = program.category in (None, "unknown") and program.sort == "task" and not program.wrappers
    deletes = is_unknown and may_delete(argv, words_are_data=False)
    return refused(Refusal.DELETES) if deletes else refused()
