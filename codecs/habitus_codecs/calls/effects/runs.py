"""The effects that a command has by its words, wherever it stands: on the line, or behind a wrapper."""

from collections.abc import Iterator

from ..disk import Disk
from ..invoke.hazards import hazards, may_delete
from ..invoke.verbs import read_verbs
from ..invoke.wrappers import MAX_WORDS
from ..parse.bash import parse
from ..programs import has_trait, is_hazardous, program_name
from ..records.effects import NOTHING, Argv, Effects, Run, categorised, refused, total
from ..records.invocation import VerbReading
from ..records.refusals import LOCKED, Refusal, Severity
from ..records.steps import Step
from ..records.syntax import texts
from . import git, harms

MAX_SUSPECTS = 64  # the known programs that one command may name among its arguments


def of_run(disk: Disk, run: Run, *, branch_is_lost: bool) -> Effects:
    """Return the effects that a command has by its words alone, given that it surely runs."""
    name = program_name(run.argv[0])
    readings = read_verbs(name, run.argv[1:])
    found = [
        Effects(runs=(run,), moves=has_trait(name, "moves")),
        hazards(run.argv, readings),
        harms.of_command(disk, run),
    ]
    if readings and readings[0].category is None:
        found.append(refused(Refusal.UNKNOWN_VERB))
    found += (_of_verb(disk, run, name, verb, branch_is_lost) for verb in readings)
    return total(found)


def _of_verb(disk: Disk, run: Run, name: str, verb: VerbReading, branch_is_lost: bool) -> Effects:
    """Return the effects of one reading of a verb: its usual spelling, its category, and the branch it
    implies.
    """
    found = [
        Effects(runs=(Run((name, *verb.words), run.folder),)),
        git.of_branch(disk, run, name, verb, branch_is_lost=branch_is_lost),
    ]
    # Whether a command only reads or builds depends on its flags, which its usage judges.
    if verb.category not in (None, "read-only", "build", "unknown"):
        found.append(categorised(verb.category))
    if name == "git":
        found.append(git.of_creating(disk, run, verb))
    return total(found)


def of_suspects(disk: Disk, step: Step, folder: str, *, branch_is_lost: bool) -> Effects:
    """Return the effects of the commands that an unknown program may start.

    Such a program may be a wrapper, so any of its words may be the start of a command.
    """
    invocation = step.invocation
    argv = texts(invocation.words)
    deletes = may_delete(argv, words_are_data=invocation.usage.category in ("read-only", "build"))
    suspects = [Run(words, folder) for words in _candidates(argv[2 if invocation.understood else 1 :])]
    known = [run for run in suspects if _is_dangerous_name(run.argv[0])]
    if len(known) > MAX_SUSPECTS:
        return refused(Refusal.TOO_LONG)
    found = (_of_suspect(disk, run, branch_is_lost) for run in known)
    return total((Effects(suspects=tuple(suspects)), categorised("delete") if deletes else NOTHING, *found))


def _candidates(words: Argv) -> Iterator[Argv]:
    """Yield each tail of the words. A word with a space in it may be a script, so its tails are yielded."""
    for at, word in enumerate(words):
        if " " not in word:
            yield words[at:]
            continue
        for command in parse(word).commands:
            argv = command.argv
            yield from (argv[start : start + MAX_WORDS] for start in range(len(argv)))


def _is_dangerous_name(word: str) -> bool:
    """Whether an argument names a program that can do harm, and is not more likely an ordinary word."""
    name = program_name(word)
    is_known = is_hazardous(name) or has_trait(name, "task runner") or word.startswith("Remove-")
    return is_known and not has_trait(name, "ordinary word")


def _of_suspect(disk: Disk, run: Run, branch_is_lost: bool) -> Effects:
    """Return the effects of a command that may be only words.

    They can stop learning, but never deny the call.
    """
    name = program_name(run.argv[0])
    earned = hazards(run.argv) if len(run.argv) > 1 or has_trait(name, "shell") else NOTHING
    locks = Effects(
        categories=earned.categories & frozenset(LOCKED),
        refusals=frozenset(each for each in earned.refusals if each.severity is Severity.LOCKED),
    )
    readings = read_verbs(name, run.argv[1:])
    return (
        locks + git.of_branch(disk, run, name, readings[0], branch_is_lost=branch_is_lost)
        if readings
        else locks
    )
