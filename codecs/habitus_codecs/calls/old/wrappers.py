"""See through the words before a command: variables, `timeout`, `env`, `xargs`, `bash -c` and the like."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from . import hazards, programs
from .matching import program_name, spellings
from .syntax import Word
from .verbs import SYNONYMS, read_verbs

MAX_STARTS = 256  # as many words as a learnable line can hold

# Programs that run another, and how many operands of their own come first.
_WRAPPERS = {
    words: operands
    for pattern, operands in (
        ("env|nice|time|command|builtin|exec|nohup|setsid|stdbuf|ionice|caffeinate|unbuffer|busybox", 0),
        ("sudo|doas|xargs|parallel|watch|strace|ltrace|xvfb-run|npx|bunx|uvx|corepack|source|.", 0),
        ("uv|poetry|pipenv|pdm|hatch|pipx|conda|coverage run", 0),
        ("bundle exec", 0),
        ("|".join(hazards.SHELLS), 0),
        ("timeout|flock|chroot|taskset|chrt", 1),
    )
    for words in spellings(pattern)
}
_WRAPPER_NAMES = frozenset(words[0] for words in _WRAPPERS)
# These take a whole script in a word.
_SCRIPTED = hazards.SHELLS | {
    "eval",
    "su",
    "watch",
    "env",
    "flock",
    "script",
    "trap",
    "iex",
    "invoke-expression",
}
_FIND_ACTIONS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_DURATION = re.compile(r"[0-9]+(?:\.[0-9]+)?[smhd]?")
_TIMEOUT_FLAG = re.compile(
    rf"--foreground|(?:-k|--kill-after=){_DURATION.pattern}|(?:-s|--signal=)(?:9|(?:SIG)?(?:KILL|TERM|INT))"
)
_VERSION = re.compile(r"(?<=\w)@[\w.^~-]+$")  # as in `npx prisma@latest`
MODULE = re.compile(r"-[bBdEiIOPqsSuvx]*m(.*)")
_INERT = {name: re.compile(values) for name, values in programs.INERT_VARIABLES.items()}

Argv = tuple[str, ...]


class Bare(Struct):
    """A command without the spelling that changes nothing."""

    variables: list[Word]
    words: list[Word]


def strip(words: list[Word]) -> Bare:
    variables: list[Word] = []
    at, assignable = 0, True
    while at < len(words):
        word = words[at]
        if assignable and word.assigns:
            name, _, value = word.text.partition("=")
            if not (name in _INERT and _INERT[name].fullmatch(value)):
                variables.append(word)
            at += 1
        elif word.text in ("timeout", "nice", "time", "env") and (
            length := _inert_length(words[at : at + 8])
        ):
            at, assignable = at + length, word.text in ("env", "time")
        else:
            break
    return Bare(variables, words[at:])


def _inert_length(words: list[Word]) -> int:
    name, *rest = (word.text for word in words)
    length = 1
    if name == "timeout":
        while len(rest) > 1:
            width = 2 if rest[0] in ("-k", "-s") else 1
            if not _TIMEOUT_FLAG.fullmatch("".join(rest[:width])):
                break
            length, rest = length + width, rest[width:]
        length = length + 1 if rest and _DURATION.fullmatch(rest[0]) else 0
    elif name == "nice" and len(rest) > 1 and rest[0] == "-n" and rest[1].isdecimal():
        length = 3
    runs = length and len(words) > length and not words[length].text.startswith("-")
    return length if runs else 0


def launched(name: str, argv: Argv) -> Iterator[Argv]:
    """The commands that this one runs by its words. After a flag, several words may be the start."""
    if name == "find":
        yield from (argv[at + 1 :] for at, word in enumerate(argv[:-1]) if word in _FIND_ACTIONS)
    elif name.startswith("git-"):
        yield ("git", name[4:], *argv[1:])
    elif name in SYNONYMS:
        yield (*SYNONYMS[name], *argv[1:])
    elif name in ("npm", "pnpm", "yarn", "bun"):
        for verb in read_verbs(name, argv[1:]):
            # Where no script has the name, all but npm run a package's program.
            if verb.path in (("exec",), ("dlx",)) or (verb.path == ("run",) and _is_program(name, verb.rest)):
                yield from _starts(verb.rest, 0)
    elif name == "python":
        for at, word in enumerate(argv[1:MAX_STARTS], 1):
            if module := MODULE.fullmatch(word):
                yield (module[1], *argv[at + 1 :]) if module[1] else argv[at + 1 :]
                return
    elif (name, *argv[1:2]) == ("poetry", "poe"):
        yield argv[1:]
    elif name == "command" and argv[1:2] in (("-v",), ("-V",)):
        return
    elif name in _WRAPPER_NAMES:
        for lead in {(name,), (name, *argv[1:2])} & _WRAPPERS.keys():
            yield from _starts(argv[len(lead) :], _WRAPPERS[lead])


def _is_program(runner: str, words: Argv) -> bool:
    name = program_name(words[0]) if words else ""
    return runner != "npm" and name not in hazards.ORDINARY_WORDS and name in hazards.NAMES


def _starts(words: Argv, operands: int) -> Iterator[Argv]:
    after_flag = False
    for at, word in enumerate(words[:MAX_STARTS]):
        if word.startswith("-") or "=" in word:
            after_flag = word.startswith("-") and "=" not in word and word != "--"
            continue
        word = _VERSION.sub("", word)
        name = program_name(word)
        known = name in programs.NAMES or name in hazards.NAMES
        if operands and not known and (not after_flag or _DURATION.fullmatch(word)):
            operands -= 1
        else:
            yield (word, *words[at + 1 :])
            if known or not (after_flag or _DURATION.fullmatch(word)):
                return
        after_flag = False


def scripts(name: str, argv: Sequence[str], fed: str) -> list[str]:
    """The text that a shell, or a program like one, may run as a script."""
    if name not in _SCRIPTED:
        return []
    if name in ("eval", "watch"):
        return [" ".join(argv[1:])]
    found = [word for word in argv[1:] if name != "env" or "=" not in word.partition(" ")[0]]
    return [text for text in (*found, fed) if any(mark in text for mark in " \t\n;&|")]
