"""See through the words before a command: variables, `timeout`, `uv run`, `xargs`, `bash -c` and the like."""

import re
from collections.abc import Iterator, Sequence

from ..programs import has_trait, is_hazardous, look_up, program_name
from ..programs.system import INERT_VARIABLES
from ..records.effects import Argv
from ..records.program import Wrapper, phrases
from ..records.syntax import Word, texts
from .verbs import read_verbs

MAX_WORDS = 256  # Past so many words of a command, the rest is not searched for another one.
MAX_OWN_WORDS = 8

_FIND_ACTIONS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?[smhd]?")
_VERSION = re.compile(r"(?<=\w)@[\w.^~-]+$")  # as in `npx prisma@latest`
_MODULE = re.compile(r"-[bBdEiIOPqsSuvx]*m(.*)")
_SCRIPT_MARKS = re.compile(r"[ \t\n;&|]")


def strip(words: Sequence[Word]) -> tuple[tuple[Word, ...], tuple[Word, ...]]:
    """Return the variables that matter, and the command's words without the wrappers that are only
    spelling.
    """
    variables: list[Word] = []
    at, may_assign = 0, True
    while at < len(words):
        word = words[at]
        if may_assign and word.assigns:
            variables += [] if INERT_VARIABLES.fullmatch(word.text) else [word]
            at += 1
        elif found := own_words(word.text, "spelling", words[at + 1 : at + 1 + MAX_OWN_WORDS]):
            wrapper, length = found
            at, may_assign = at + 1 + length, wrapper.assigns
        else:
            break
    return tuple(variables), tuple(words[at:])


def own_words(name: str, kind: str, words: Sequence[Word]) -> tuple[Wrapper, int] | None:
    """Return the program's wrapper of this kind that fits the words, and how many of them are its own.

    Returns None unless a command follows those words.
    """
    for wrapper in look_up(name).wrappers:
        if wrapper.kind != kind:
            continue
        spaced = "".join(word.text.replace(" ", "\0") + " " for word in words[:MAX_OWN_WORDS])
        verbs = "|".join("".join(f"{re.escape(word)} " for word in verb) for verb in phrases(wrapper.verbs))
        found = re.match(f"(?:{verbs})(?:{wrapper.own})", spaced)
        length = found[0].count(" ") if found else len(words)
        if length < len(words) and not words[length].text.startswith("-"):
            return wrapper, length
    return None


def launched(argv: Argv) -> Iterator[Argv]:
    """Yield the commands that this one may start by its words.

    After a flag, several words may be the start.
    """
    name, words = program_name(argv[0]), argv[1:]
    program = look_up(name)
    if name == "find":
        yield from (words[at + 1 :] for at, word in enumerate(words) if word in _FIND_ACTIONS)
    elif name == "python":
        yield from _module(words)
    elif name.startswith("git-"):
        yield ("git", name.removeprefix("git-"), *words)
    elif program.same_as:
        yield (*program.same_as.split(), *words)
    elif program.catalogue and program.tasks:
        yield from _package_programs(name, words)
    elif not only_looks_up(argv):
        yield from _wrapped(program.wrappers, words)


def only_looks_up(argv: Argv) -> bool:
    """Whether this is `command -v`, which says where a program is and does not start it."""
    return argv[:2] in (("command", "-v"), ("command", "-V"))


def _module(words: Argv) -> Iterator[Argv]:
    """Yield the command that `python -m` runs, if that flag is among the words."""
    for at, word in enumerate(words[:MAX_WORDS]):
        if module := _MODULE.fullmatch(word):
            yield (module[1], *words[at + 1 :]) if module[1] else words[at + 1 :]
            return


def _package_programs(manager: str, words: Argv) -> Iterator[Argv]:
    """Yield the programs that a package manager may start, by `exec`, by `dlx` or in place of a script.

    Where no script has the name, every manager but npm runs a package's program.
    """
    for verb in read_verbs(manager, words):
        name = program_name(verb.rest[0]) if verb.rest else ""
        may_be_program = manager != "npm" and is_hazardous(name) and not has_trait(name, "ordinary word")
        if verb.path in (("exec",), ("dlx",)) or (verb.path == ("run",) and may_be_program):
            yield from _possible_commands(verb.rest, 0)


def _wrapped(wrappers: Sequence[Wrapper], words: Argv) -> Iterator[Argv]:
    """Yield the commands that may follow each of these wrappers whose verb the words start with."""
    ways = {(verb[:1], wrapper.operands) for wrapper in wrappers for verb in phrases(wrapper.verbs)}
    for verb, operands in sorted(ways):
        if words[: len(verb)] == verb:
            yield from _possible_commands(words[len(verb) :], operands)


def _possible_commands(words: Argv, own_operands: int) -> Iterator[Argv]:
    """Yield each command that may start among a wrapper's words, after its flags and its own operands.

    The wrapper's flags are not known, so a word after one may be that flag's value or the command. Both are
    yielded, until a word surely is the command.
    """
    after_flag = False
    for at, word in enumerate(words[:MAX_WORDS]):
        if word.startswith("-") or "=" in word:
            after_flag = "=" not in word and word != "--"
            continue
        program = _VERSION.sub("", word)
        is_known, is_number = _is_known(program_name(program)), _NUMBER.fullmatch(word) is not None
        may_be_flags_value, after_flag = after_flag, False
        is_own_operand = own_operands > 0 and not is_known and (is_number or not may_be_flags_value)
        if is_own_operand:
            own_operands -= 1
            continue
        yield (program, *words[at + 1 :])
        if is_known or not (may_be_flags_value or is_number):
            return


def _is_known(name: str) -> bool:
    """Whether the table knows this program, and its name is not more often an ordinary word."""
    return (look_up(name).category is not None or is_hazardous(name)) and not has_trait(name, "ordinary word")


def scripts(argv: Argv, fed: str) -> list[str]:
    """Return the texts that a shell, or a program like one, may run as scripts. `fed` is its heredoc."""
    name, words = program_name(argv[0]), argv[1:]
    if has_trait(name, "joins script"):
        return [" ".join(words)]
    if not (has_trait(name, "shell") or has_trait(name, "takes script")):
        return []
    if name == "env":
        words = tuple(word for word in words if "=" not in word.partition(" ")[0])
    return list(filter(_SCRIPT_MARKS.search, (*words, fed)))


def bare_argv(words: Sequence[Word]) -> Argv:
    """Return a command's words without its variables and without the wrappers that are only spelling."""
    return texts(strip(words)[1])
