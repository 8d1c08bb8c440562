"""Sort a known program's words into flags and operands, as the program itself would."""

import re

from msgspec import Struct
from msgspec.structs import replace

from .below import EVERYTHING, Reach, type_glob
from .globs import ending
from .rows import Flag, Names, Program, Role
from .syntax import Word

COUNT = re.compile(r"[+-]?[0-9]{1,9}(?:\.[0-9]{1,3})?[ckKmMGsh]?")
_FOLDER = re.compile(r"^!(?:\*\*/)?|(?<=[^/])/$")


class Options(Struct):
    flags: list[tuple[Flag, Word | None]] = []
    operands: list[tuple[Role, Word]] = []
    unknown: list[Word] = []  # if there are any, the rest is only a guess
    passed: list[Word] = []  # the words after a script
    dashes: int | None = None  # how many operands come before `--`
    globs: bool = False  # whether an operand or a flag's value is a glob
    sweeps: bool = False  # whether it reads a directory that it does not name

    def has(self, names: Names) -> bool:
        return any(flag.name in names for flag, _ in self.flags)

    def only_prints(self, program: Program) -> bool:
        """Whether its "lines" are there, and do nothing else."""
        scripts = [word for flag, word in self.flags if flag.role == "lines"]
        scripts += (word for role, word in self.operands if role == "lines")
        return (
            bool(scripts)
            and not self.unknown
            and all(self.has((name,)) for name in program.needs)
            and all(
                word and not word.glob and program.pure and program.pure.fullmatch(word.text)
                for word in scripts
            )
        )


def read_options(program: Program, words: list[Word]) -> Options:
    options = Options()
    operands: list[Word] = []
    pending, forwarded = words[::-1], False
    while pending:
        word = pending.pop()
        text = word.text
        if program.dashed and text not in program.flags:
            operands.append(word)
        elif text == "--" and program.forwards and not forwarded:
            forwarded = True
        elif options.dashes is None and text == "--":
            options.dashes = len(operands)
        elif options.dashes is None and (text in program.flags or (text.startswith("-") and text != "-")):
            if not _read_flag(program, text, pending, options) or (
                operands and program.ordered and options.flags[-1][1]
            ):
                options.unknown.append(word)
        elif text.startswith("-") and text != "-":
            options.unknown.append(word)  # A runner such as cargo hands it on as a flag.
        else:
            operands.append(word)
            options.globs |= word.glob
            if program.operands[0] == "script":
                options.passed = pending[::-1]
                break
    roles = program.operands
    names = {flag.name for flag, _ in options.flags}
    if "-e" in names and program.flags["-e"].role == roles[0]:
        roles = roles[1:]  # The pattern came with the flag, so the first operand is already a file.
    if options.has(program.checks):
        roles = ("name",)
        others = names.difference(program.checks, program.beside) if program.beside else ()
        options.unknown += map(Word, others)
    options.operands = [(roles[min(at, len(roles) - 1)], word) for at, word in enumerate(operands)]
    return options


def reach_of(program: Program, options: Options) -> Reach:
    """How it goes through a directory with these flags. With one that we do not know, it opens everything."""
    if options.unknown:
        return Reach(follows=True)
    given = [(flag.role, word.text) for flag, word in options.flags if word]
    filters = [text for role, text in given if role == "filter"]
    if program.reach.hidden:
        # BSD's grep matches the whole path. After --exclude, a file that no glob matches is read.
        only = [] if any(role == "except" for role, _ in given) else list(map(ending, filters))
        skips = [text for role, text in given if role == "skip"]
    else:
        only = [text for text in filters if not text.startswith("!")]
        only += (type_glob(text) for role, text in given if role == "type")
        skips = [] if only else [_FOLDER.sub("", text) for text in filters]
    wider = {program.reaches[flag.name] for flag, _ in options.flags if flag.name in program.reaches}
    reach = EVERYTHING if len(wider) > 1 else wider.pop() if wider else program.reach
    follows = reach.follows or options.has(program.follows)
    return replace(reach, only=tuple(only), skips=tuple(skips), follows=follows)


def _read_flag(program: Program, text: str, pending: list[Word], options: Options) -> bool:
    """An attached value is no glob: whatever `--include=*.py` expands to is still that flag."""
    if text[1:].isdecimal() and "-#" in program.flags:
        options.flags.append((program.flags["-#"], Word(text[1:])))
        return True
    if text.startswith("--") or not program.clusters:
        name, equals, value = text.partition("=")
        flag = program.flags.get(name)
        return flag is not None and _take(flag, Word(value) if equals else None, pending, options)
    for at, letter in enumerate(text[1:], 2):
        flag = program.flags.get("-" + letter) if letter != "#" else None
        if flag is None:
            return False
        if flag.role:
            return _take(flag, Word(text[at:]) if text[at:] else None, pending, options)
        options.flags.append((flag, None))
    return True


def _take(flag: Flag, value: Word | None, pending: list[Word], options: Options) -> bool:
    if flag.role is None and value is not None:
        return False
    if flag.role and value is None and not flag.optional:
        # `make -j docs` has no count, and pytest reads `-k -pX` as a plugin.
        if not pending or not _fits(flag, pending[-1].text):
            return False
        value = pending.pop()
        options.globs |= value.glob
    options.flags.append((flag, value))
    return True


def _fits(flag: Flag, text: str) -> bool:
    if flag.role != "count":
        return not text.startswith("-")
    if flag.name == "-j":
        return text.isdecimal()  # To make, `4k` is a target.
    return text == "auto" or COUNT.fullmatch(text) is not None
