"""Walk a whole line: follow its directory, and read each command with all that it may launch."""

import os
import re
from collections.abc import Sequence
from itertools import dropwhile

from msgspec.structs import replace

from ..disk import Disk
from ..invoke import wrappers
from ..invoke.command import invoke, script_of
from ..invoke.hazards import hazards
from ..parse.bash import MAX_NESTING, parse
from ..programs import has_trait, look_up, program_name
from ..records.effects import INDIRECT, NOTHING, Action, Argv, Effects, Run, categorised, refused, total
from ..records.invocation import Invocation
from ..records.refusals import Refusal
from ..records.steps import Redirection, Segment, Step
from ..records.syntax import PIPES, Command, Line, Word, texts
from . import folders, git, harms, paths, runs
from .command import read_step
from .directories import Folders, change_directory
from .redirects import read_redirect, read_variables

MAX_WORK = 16_384  # in words, for one call with its nested scripts

_ACTIVATE = re.compile(r"/(?:\.?venv[\w.-]*|env)/bin/activate$")


def read_line(
    disk: Disk, line: Line, cwd: str, *, strict: bool = False, all_pinned: bool = False, known: bool = True
) -> tuple[list[Segment], Effects]:
    """Return the segments of a line, and the effects of the whole line, theirs included.

    With `all_pinned` no word may vary, and with `known` off no program is taken for the one in the table.
    """
    walk = _Walk(disk, strict=strict, all_pinned=all_pinned, known=known, thorough=line.flaw is None)
    return walk.line(line, cwd, depth=0)


class _Walk:
    """One pass over a line. It carries only what one command leaves for the next, and its budget."""

    def __init__(self, disk: Disk, *, strict: bool, all_pinned: bool, known: bool, thorough: bool) -> None:
        self._disk, self._strict, self._known = disk, strict, known
        self._thorough = thorough  # A flawed line is never learned or allowed, so only denies matter in it.
        self._all_pinned = all_pinned
        self._branch_is_lost = False
        self._work_left = MAX_WORK

    def line(self, line: Line, cwd: str, depth: int) -> tuple[list[Segment], Effects]:
        """Read each command of a line that starts in `cwd`.

        `depth` counts the scripts that the line is nested in.
        """
        start, entered = paths.enter(self._disk, cwd)
        where: Folders = {os.path.normpath(cwd): start}
        found = [entered, refused(line.flaw) if line.flaw else NOTHING]
        commands = (*line.commands, *line.hidden)
        segments: list[Segment] = []
        pipeline: list[Command] = []
        for at, command in enumerate(commands):
            if not self._spend(len(where) * (1 + len(command.words)), depth):
                found.append(refused(Refusal.TOO_DEEP))
                break
            if self._known and command.argv[:1] == ("cd",) and not command.redirects:
                segment, where = change_directory(self._disk, commands, at, where)
                self._spend(sum(16 + len(spelled) for spelled in where), depth)
            else:
                segment = self._segment(command, tuple(where.values()), depth, piped=bool(pipeline))
            pipeline.append(command)
            if command.then not in PIPES:
                of_pipeline = self._of_pipeline(pipeline, segment.folders)
                segment = replace(segment, effects=segment.effects + of_pipeline)
                pipeline = []
            segments.append(segment)
        return segments, total((*found, *(segment.effects for segment in segments)))

    def _spend(self, words: int, depth: int) -> bool:
        """Charge for reading so many words, and return whether the walk is still within its limits."""
        self._work_left -= words
        return self._work_left >= 0 and depth <= MAX_NESTING

    def _of_pipeline(self, pipeline: Sequence[Command], where: Sequence[str]) -> Effects:
        """Return the effects that only a whole pipeline has, such as sending a credential that it reads."""
        commands = [wrappers.bare_argv(command.words) for command in pipeline]
        inputs = [
            texts(each.target for each in command.redirects if each.operator == "<") for command in pipeline
        ]
        reads = [folders.found_and_read(self._disk, commands, folder) for folder in where if self._thorough]
        return total((harms.of_pipeline(commands, inputs), *reads))

    def _segment(self, command: Command, where: tuple[str, ...], depth: int, *, piped: bool) -> Segment:
        """Read one command, with its variables and redirects, in each directory that it may run in."""
        variables, words = wrappers.strip(command.words)
        self._branch_is_lost |= git.loses_branch(command.argv)
        found = [NOTHING if words else refused(Refusal.NO_PROGRAM) + INDIRECT]
        # A deny rule may name a wrapper that is only spelling.
        wrapped = texts(dropwhile(lambda word: word.assigns, command.words))
        if len(wrapped) > len(words):
            found.append(Effects(runs=(Run(wrapped, where[0]),)))
        steps: list[Step] = []
        pinned: list[str] = []
        redirections: list[Redirection] = []
        for folder in dict.fromkeys(where):
            pinned_here, of_variables = read_variables(self._disk, variables, folder)
            pinned += pinned_here
            found.append(of_variables)
            for redirect in command.redirects:
                redirection, of_redirect = read_redirect(self._disk, redirect, folder)
                redirections.append(redirection)
                found.append(of_redirect)
            if words:
                invocation = self._invoke(words, variables, folder)
                steps.append(self._step(invocation, command, folder, depth, piped))
        # After such a command, a later word or path may no longer mean what it means now.
        self._all_pinned |= any(_sets_up(step) for step in steps)
        return Segment(
            command=command,
            folders=where,
            effects=total((*found, *(step.effects for step in steps))),
            steps=tuple(steps),
            variables=tuple(pinned),
            redirections=tuple(redirections),
        )

    def _invoke(self, words: tuple[Word, ...], variables: tuple[Word, ...], folder: str) -> Invocation:
        """Build a command's invocation.

        `bash x.sh` and `source .venv/bin/activate` are read as the workspace's own script that they run.
        """
        shell, script_words = (script_of(words) if self._known else None) or ((), words)
        if not (shell and _is_own_script(self._disk, shell, script_words, folder)):
            return invoke(words, variables, known=self._known)
        path = script_words[0].text
        return invoke((Word(path if "/" in path else f"./{path}"), *script_words[1:]), variables, shell=shell)

    def _step(self, invocation: Invocation, command: Command, folder: str, depth: int, piped: bool) -> Step:
        """Read one command in one directory, and add the effects of all that it launches."""
        step = read_step(self._disk, invocation, folder, piped=piped, all_pinned=self._all_pinned)
        argv = texts(invocation.words)
        found = [step.effects, _of_category(step), self._launch(step, Run(argv, folder), command.fed, depth)]
        if invocation.shell:
            found.append(Effects(runs=(Run(wrappers.bare_argv(command.words), folder),), indirect=True))
        # Past these limits, a word is no longer searched for a command or a path.
        if len(argv) > wrappers.MAX_WORDS or any(len(word.text) > paths.MAX_PATH for word in step.opaque):
            found.append(refused(Refusal.TOO_LONG))
        elif self._thorough and not depth:
            found.append(self._for_rules(step, folder))
        effects = total(found)
        return replace(step, effects=effects, shown=git.shown_refs(invocation.verb, effects.branches))

    def _for_rules(self, step: Step, folder: str) -> Effects:
        """Return the action that an allow rule must match, and what an unknown program's words may run."""
        named = () if step.opaque else tuple(place.path for place in step.effects.operands)
        action = Effects(actions=(Action(texts(step.invocation.words), named, exact=step.may_do_more),))
        if step.category != "unknown":
            return action
        return action + runs.of_suspects(self._disk, step, folder, branch_is_lost=self._branch_is_lost)

    def _launch(self, step: Step, run: Run, fed: str, depth: int) -> Effects:
        """Return the effects of a command by its words, and those of each script and command that it starts.

        `step` is the outermost command, and `fed` is the text of that command's heredoc.
        """
        name = program_name(run.argv[0])
        found = [
            runs.of_run(self._disk, run, branch_is_lost=self._branch_is_lost),
            self._of_editor(name, step),
        ]
        for script in wrappers.scripts(run.argv, fed):
            found.append(refused(Refusal.NESTED_SCRIPT))
            if not self._spend(MAX_WORK // 64 + len(script) // 64, depth + 1):
                break
            _, of_script = self.line(parse(script), run.folder, depth + 1)
            found.append(of_script)
        for inner in filter(None, wrappers.launched(run.argv)):
            if not self._spend(1 + len(inner), depth + 1):
                return total((*found, refused(Refusal.TOO_DEEP)))
            if not step.invocation.understood:  # Otherwise the step has read these words already.
                invocation = invoke(tuple(map(Word, inner)), known=self._known)
                found.append(read_step(self._disk, invocation, run.folder).effects)
            found.append(self._launch(step, Run(inner, run.folder), fed, depth + 1))
            if name == "find":
                found.append(INDIRECT)
        return total(found)

    def _of_editor(self, name: str, step: Step) -> Effects:
        """Refuse sed or tee under a strict shell, and under any shell if their words are not understood."""
        refusal = look_up(name).pruned
        if refusal and self._strict:
            return refused(refusal)
        return refused(Refusal.ODD_EDITOR) if refusal and not step.invocation.understood else NOTHING


def _of_category(step: Step) -> Effects:
    """Return a step's category as an effect.

    A known program that has earned a category by its words, as `curl` does, is not also "unknown".
    """
    invocation = step.invocation
    if step.category == "unknown" and invocation.trusted and hazards(texts(invocation.words)).categories:
        return NOTHING
    return categorised(step.category)


def _sets_up(step: Step) -> bool:
    """Whether a command may change what later words or paths mean, as `export` and `ln` do."""
    return has_trait(program_name(step.invocation.words[0].text), "sets up") and step.basis != "reading"


def _is_own_script(disk: Disk, shell: Argv, words: Sequence[Word], folder: str) -> bool:
    """Whether a shell's script lies in the workspace.

    A sourced one must also be a virtualenv's `activate`.
    """
    path = words[0].text
    place = disk.find(path, folder)
    activates = len(shell) == len(words) == 1 and "/" in path and _ACTIVATE.search(place.path)
    if shell[0] in ("source", ".") and not activates:
        return False
    # A bare name that is not here would be looked for on the PATH.
    return disk.inside(place.path) and (place.kind == "file" or (place.kind == "missing" and "/" in path))
