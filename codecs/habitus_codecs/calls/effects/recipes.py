"""Look into what a task runs. If that holds a command that is never learned, so is the task."""

import re
from collections.abc import Iterator, Sequence

from ..disk import Definition, Disk
from ..invoke import wrappers
from ..invoke.hazards import hazards, may_delete
from ..parse.bash import parse
from ..programs import has_trait, look_up, program_name
from ..records.effects import NOTHING, Argv, Effects, Run, refused, total
from ..records.refusals import LOCKED, Refusal, Severity
from ..records.steps import Step
from ..records.syntax import texts
from . import harms

MAX_COMMANDS = 4096

_SHELL_SCRIPT = re.compile(r"#![^\n]*\b(?:ba|z|da|k)?sh\b")
_OUTPUT = re.compile(
    r"""(?<![a-z])(?:
        dist | build(?:dir)? | out(?:put|dir)? | target | obj | bin | lib | esm? | cjs | site
      | cover(?:age)? | htmlcov | \w*cache | te?mp\w* | logs? | reports? | results | node_modules | next
      | gen(?:erated)? | egg-info | tsbuildinfo | pyc | o
    )(?![a-z])""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMED_AS_SCRIPT = re.compile(r"\.(?:ba|z)?sh$")


def commands_run_by(disk: Disk, step: Step, definitions: Sequence[Definition]) -> set[Run]:
    """Return the commands in a step's definitions or in its own shell script, with all that they start."""
    starts = [run for each in definitions for line in each.lines for run in _commands(disk, *line)]
    if step.basis == "task":
        own = Run(texts(step.invocation.words), step.folder)
        starts += _in_script_files(disk, own, is_script=bool(step.invocation.shell))
    return _reached(disk, starts)


def of_recipes(disk: Disk, runs: set[Run], *, lenient: bool) -> Effects:
    """Return the categories of the commands in a definition, and a refusal if one of them is never learned.

    With `lenient`, which is for checks, the commands may clear away a build's output and run inline code.
    """
    if len(runs) > MAX_COMMANDS:
        return refused(Refusal.DEFINITION_UNREAD)
    effects = total(_of_command(disk, run, lenient) for run in runs)
    found = Effects(categories=effects.categories)
    return found + refused(Refusal.DEFINITION_LOCKED) if _is_locked(effects) else found


def _reached(disk: Disk, starts: list[Run]) -> set[Run]:
    """Return these commands with all that they start. The search stops soon after it has passed the limit."""
    runs: set[Run] = set()
    pending = list(starts)
    while pending and len(runs) <= MAX_COMMANDS:
        if (run := pending.pop()) not in runs:
            runs.add(run)
            pending += _started(disk, run)
    return runs


def _is_locked(effects: Effects) -> bool:
    """Whether these effects hold a hard deny, a tripped fuse or a locked category."""
    is_refused = any(each.severity <= Severity.LOCKED for each in effects.refusals)
    return is_refused or not effects.categories.isdisjoint(LOCKED)


def _commands(disk: Disk, script: str, start: str) -> list[Run]:
    """Return the commands of a script. A `cd` may fail or be undone, so later ones count in both folders."""
    line = parse(script)
    runs: list[Run] = []
    folder = start
    for argv in filter(None, (wrappers.bare_argv(each.words) for each in (*line.commands, *line.hidden))):
        runs += (Run(argv, each) for each in dict.fromkeys((start, folder)))
        if argv[0] in ("cd", "pushd") and len(argv) > 1:
            places = (disk.find(argv[-1], each) for each in (folder, start))
            folder = next((place.path for place in places if place.kind == "dir"), start)
    return runs


def _started(disk: Disk, run: Run) -> Iterator[Run]:
    """Yield the commands that one command starts directly: as a wrapper, as a shell, or as a shell script."""
    yield from (Run(argv, run.folder) for argv in wrappers.launched(run.argv) if argv)
    for script in wrappers.scripts(run.argv, ""):
        yield from _commands(disk, script, run.folder)
    yield from _in_script_files(disk, run, is_script=False)


def _in_script_files(disk: Disk, run: Run, *, is_script: bool) -> list[Run]:
    """Return the commands in the workspace's shell script that this command runs, if it runs one.

    With `is_script`, the file is known to be a shell script whatever its name and its first line are.
    """
    word = run.argv[0]
    is_script = is_script or _NAMED_AS_SCRIPT.search(word) is not None
    if not (is_script or "/" in word):
        return []
    place = disk.find(word, run.folder)
    text = (disk.text(place.path) or "") if place.kind == "file" and disk.inside(place.path) else ""
    if not (is_script or _SHELL_SCRIPT.match(text)):
        return []
    disk.work(len(text) // 8)
    return _commands(disk, text, run.folder)


def _of_command(disk: Disk, run: Run, lenient: bool) -> Effects:
    """Return the harm that one command of a definition may do."""
    name = program_name(run.argv[0])
    effects = harms.of_command(disk, run)
    # Starting a shell or another script is how scripts are made, and what that starts is looked at next.
    is_plumbing = has_trait(name, "shell") or name in ("source", ".", "exec", "trap")
    if is_plumbing or (lenient and _is_routine(name, run.argv[1:])):
        return effects
    return effects + hazards(run.argv) + _of_unknown(run.argv)


def _is_routine(name: str, words: Argv) -> bool:
    """Whether a command only clears away a build's output, or runs inline code, which is source like any
    other.
    """
    if name == "find":
        return any(map(_OUTPUT.search, words))
    if has_trait(name, "removes"):
        return all(word.startswith("-") or _OUTPUT.search(word) for word in words)
    return look_up(name).inline is not None


def _of_unknown(argv: Argv) -> Effects:
    """Refuse a program that the table does not describe, if one of its words says that it deletes."""
    program = look_up(program_name(argv[0]))
    is_unknown = program.category in (None, "unknown") and program.sort == "task" and not program.wrappers
    deletes = is_unknown and may_delete(argv, words_are_data=False)
    return refused(Refusal.DELETES) if deletes else NOTHING
