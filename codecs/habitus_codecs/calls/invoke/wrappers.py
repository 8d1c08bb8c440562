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
    """The variables that matter, and the command's words without the wrappers that are only spelling."""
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
    """The wrapper of this kind that applies, and how many words it takes up before its command."""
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
    """The commands that this one may start by its words. After a flag, several words may be the start."""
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
    """`command -v` says where a program is, and does not start it."""
    return argv[:2] in (("command", "-v"), ("command", "-V"))


def _module(words: Argv) -> Iterator[Argv]:
    for at, word in enumerate(words[:MAX_WORDS]):
        if module := _MODULE.fullmatch(word):
            yield (module[1], *words[at + 1 :]) if module[1] else words[at + 1 :]
            return


def _package_programs(manager: str, words: Argv) -> Iterator[Argv]:
    """Where no script has the name, every manager but npm runs a package's program."""
    for verb in read_verbs(manager, words):
        name = program_name(verb.rest[0]) if verb.rest else ""
        may_be_program = manager != "npm" and is_hazardous(name) and not has_trait(name, "ordinary word")
        if verb.path in (("exec",), ("dlx",)) or (verb.path == ("run",) and may_be_program):
            yield from _starts(verb.rest, 0)


def _wrapped(wrappers: Sequence[Wrapper], words: Argv) -> Iterator[Argv]:
    ways = {(verb[:1], wrapper.operands) for wrapper in wrappers for verb in phrases(wrapper.verbs)}
    for verb, operands in sorted(ways):
        if words[: len(verb)] == verb:
            yield from _starts(words[len(verb) :], operands)


def _starts(words: Argv, operands: int) -> Iterator[Argv]:
    """Each place where the command may start, after the wrapper's flags and so many operands of its own."""
    after_flag = False
    for at, word in enumerate(words[:MAX_WORDS]):
        if word.startswith("-") or "=" in word:
            after_flag = "=" not in word and word != "--"
            continue
        command = _VERSION.sub("", word)
        is_known, is_number = _is_known(program_name(command)), _NUMBER.fullmatch(word)
        if operands and not is_known and (is_number or not after_flag):
            operands -= 1
        else:
            yield (command, *words[at + 1 :])
            if is_known or not (after_flag or is_number):
                return
        after_flag = False


def _is_known(name: str) -> bool:
    return (look_up(name).category is not None or is_hazardous(name)) and not has_trait(name, "ordinary word")


def scripts(argv: Argv, fed: str) -> list[str]:
    """The texts that a shell, or a program like one, may run as scripts."""
    name, words = program_name(argv[0]), argv[1:]
    if has_trait(name, "joins script"):
        return [" ".join(words)]
    if not (has_trait(name, "shell") or has_trait(name, "takes script")):
        return []
    if name == "env":
        words = tuple(word for word in words if "=" not in word.partition(" ")[0])
    return list(filter(_SCRIPT_MARKS.search, (*words, fed)))


def bare_argv(words: Sequence[Word]) -> Argv:
    return texts(strip(words)[1])
