"""What a release of a command would rest on, going by its words. The disk can only make that stricter."""

import re
from itertools import takewhile

from ..programs.runners import CHECK_QUALIFIERS, CHECK_WORDS
from ..programs.system import UNSETTLING_VARIABLES
from ..records.effects import Argv
from ..records.invocation import Invocation
from ..records.program import Sort, phrases
from ..records.syntax import texts
from .wipes import name_words
from .wrappers import only_looks_up

# With these verbs a package manager starts a package's program, or a script.
_STARTS_CODE = frozenset({"exec", "dlx", "init", "node", "install-test", "install-ci-test"})
_TASK_NAME = re.compile(r":?\w[\w:-]*")


def sort_of(invocation: Invocation) -> Sort:
    """Return what a release of the command would rest on. A "named" task comes out as a check or a task."""
    if invocation.is_sourced:
        return "call"  # Only a virtualenv's `activate` is read as a script that is sourced.
    if not invocation.trusted or is_unsettled(invocation):
        return "task"
    if is_check(invocation):
        return "task" if _may_be_defined_elsewhere(invocation) else "check"
    if _is_reader(invocation):
        if invocation.understood:
            return "github" if invocation.usage.sort == "github" else "reading"
        # With a flag that we do not know, a reader may start a program, as `rg --pre` does.
        return "call" if invocation.program.plain_verbs else "task"
    return "call" if _is_call(invocation) else "task"


def is_unsettled(invocation: Invocation) -> bool:
    """Whether a variable such as PATH may change what the command's program name or flags mean."""
    words = (*invocation.variables, *(invocation.rest if invocation.name == "export" else ()))
    return any(UNSETTLING_VARIABLES.match(word.text) for word in words)


def is_check(invocation: Invocation) -> bool:
    """Whether the command is a known checker, or runs only tasks whose names say that they are checks."""
    # `mvn clean test` is the usual way to run a check afresh.
    names = [name for name in task_names(invocation) if name != "clean"]
    return invocation.usage.sort == "check" or (bool(names) and all(map(names_a_check, names)))


def names_a_check(name: str) -> bool:
    """Whether a script's name, such as `test:unit`, has a word for a check and only harmless others."""
    words = set(name_words(name))
    is_name = _TASK_NAME.fullmatch(name) is not None
    return is_name and words <= CHECK_WORDS | CHECK_QUALIFIERS and not words.isdisjoint(CHECK_WORDS)


def task_names(invocation: Invocation) -> Argv:
    """Return the scripts or targets that the command runs by name."""
    if invocation.usage.sort == "check" or not invocation.program.tasks:
        return ()
    if verb := invocation.verb:
        if verb.path == ("run",):
            return verb.rest[:1]
        return verb.path if verb.category == "build" else ()
    is_named = invocation.usage.sort == "named" and not installs(invocation)
    return texts(invocation.options.given("target", "word")) if is_named else ()


def installs(invocation: Invocation) -> bool:
    """Whether the command is a package manager's install."""
    return has_verb(invocation, invocation.program.installs)


def has_verb(invocation: Invocation, listed: str) -> bool:
    """Whether the command's verb, in any of its spellings, is in a list such as "add, pip install"."""
    verb = invocation.verb
    words = verb.path if verb else (*invocation.verbs, *texts(invocation.rest))
    return any(phrase and words[: len(phrase)] == phrase for phrase in phrases(listed))


def _may_be_defined_elsewhere(invocation: Invocation) -> bool:
    """Whether a word that is not understood may point a runner at another definition than we would digest."""
    tasks = invocation.program.tasks
    if not (tasks and tasks.movable):
        return False
    if invocation.launched and invocation.in_packages:
        return True
    verb = invocation.verb
    if verb is None:
        return bool(invocation.options.unknown if invocation.is_described else invocation.rest)
    own_words = takewhile(lambda word: word.text != "--", invocation.rest) if tasks.keeps_flags else ()
    return bool(verb.flags) or any(word in invocation.options.unknown for word in own_words)


def _is_reader(invocation: Invocation) -> bool:
    """Whether the command only reads, by its nature or because it lists, as a bare `git branch` does."""
    usage, options = invocation.usage, invocation.options
    lists = bool(usage.reading_with) and (options.has(usage.reading_with) or not options.operands)
    return lists or usage.sort in ("reading", "github")


def _is_call(invocation: Invocation) -> bool:
    """Whether the command's words say all that it does, and it runs none of the project's code."""
    program = invocation.program
    if invocation.usage.sort == "call" or only_looks_up(texts(invocation.words)):
        return True
    verb = invocation.verb
    if verb is None:
        return installs(invocation) or has_verb(invocation, program.calls)
    starts_code = program.tasks is not None and not _STARTS_CODE.isdisjoint(verb.path)
    is_plain = program.plain_verbs and verb.category not in (None, "build", "unknown") and not starts_code
    return is_plain or verb.category == "read-only"
