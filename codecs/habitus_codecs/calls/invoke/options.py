"""Sort a described program's words into flags and operands, as the program itself would."""

import re
from collections.abc import Sequence

from ..records.invocation import Options
from ..records.program import Flag, Flags, Role, Usage
from ..records.syntax import Word

COUNT = re.compile(r"[+-]?[0-9]{1,9}(?:\.[0-9]{1,3})?[ckKmMGsh]?")


def read_options(usage: Usage, words: Sequence[Word]) -> Options:
    """Sort the words after a verb into flags, operands and words that the usage does not account for."""
    return _Sorter(usage, words).sort()


class _Sorter:
    """One pass over the words, from which a flag may take the next as its value."""

    def __init__(self, usage: Usage, words: Sequence[Word]) -> None:
        self._usage, self._pending = usage, list(reversed(words))
        self._known: Flags = usage.flags
        self._to_forward = usage.forwarded
        self._flags: list[tuple[Flag, Word | None]] = []
        self._operands: list[Word] = []
        # pytest, ruff, javac and others splice in the lines of an @file, even where a value would stand.
        self._unknown = [
            word for word in words if word.text.startswith("@") and usage.sort in ("check", "named")
        ]
        self._dashes: int | None = None

    def sort(self) -> Options:
        """Take all the words, or those up to a script, and give each operand its role."""
        takes_script = self._usage.operands[0] == "script"
        while self._pending and not (takes_script and self._operands):
            self._take(self._pending.pop())
        roles = self._roles()
        operands = [(roles[min(at, len(roles) - 1)], word) for at, word in enumerate(self._operands)]
        values = [word for _, word in self._flags if word]
        return Options(
            flags=tuple(self._flags),
            operands=tuple(operands),
            unknown=(*self._unknown, *self._flags_that_undo_listing()),
            passed=tuple(reversed(self._pending)),
            dashes=self._dashes,
            globs=any(word.glob for word in (*values, *self._operands)),
        )

    def _take(self, word: Word) -> None:
        """File one word as an operand, as `--`, as a flag, or as unknown."""
        text = word.text
        is_dashed = text.startswith("-") and text != "-"
        if text not in self._known and (self._usage.dashed_operands or not is_dashed):
            self._operands.append(word)
        elif self._dashes is not None:
            # A runner such as cargo hands this on as a flag, although it follows `--`.
            (self._unknown if is_dashed else self._operands).append(word)
        elif text == "--":
            self._take_dashes()
        elif not self._take_flag(text) or self._is_too_late():
            self._unknown.append(word)

    def _take_dashes(self) -> None:
        """Handle `--`.

        It ends the flags, unless the program forwards what follows to a tool with known flags.
        """
        if "--" in self._known:
            self._flags.append((self._known["--"], None))
        if self._to_forward is None:
            self._dashes = len(self._operands)
        else:
            self._known, self._to_forward = self._known | self._to_forward, None

    def _is_too_late(self) -> bool:
        """Whether BSD's version would take the last flag's value for an operand."""
        return bool(self._usage.flags_first and self._operands and self._flags[-1][1])

    def _take_flag(self, text: str) -> bool:
        """Record the flag or the cluster of flags in a word, and return whether it was understood.

        An attached value is no glob, since whatever `--include=*.py` expands to is still that flag.
        """
        if text[1:].isdecimal() and "-NUMBER" in self._known:
            return self._take_value(self._known["-NUMBER"], Word(text[1:]))
        if text.startswith("--") or not self._usage.clusters:
            name, equals, value = text.partition("=")
            return name in self._known and self._take_value(
                self._known[name], Word(value) if equals else None
            )
        return self._take_cluster(text)

    def _take_cluster(self, text: str) -> bool:
        """Record each flag of a word such as `-rnA3`, and return whether all were understood."""
        for end, letter in enumerate(text[1:], 2):
            flag = self._known.get(f"-{letter}")
            if flag is None:
                return False
            if flag.role:
                return self._take_value(flag, Word(text[end:]) if text[end:] else None)
            self._flags.append((flag, None))
        return True

    def _take_value(self, flag: Flag, attached: Word | None) -> bool:
        """Record a flag with its value, which is attached or is the next word.

        Return whether it is understood.
        """
        value = attached
        if flag.role is None and attached is not None:
            return False
        if flag.role and attached is None and not flag.optional:
            if not (self._pending and _fits(flag, self._pending[-1].text)):
                return False
            value = self._pending.pop()
        self._flags.append((flag, value))
        return flag.role != "method" or (value is not None and value.text == "GET")

    def _roles(self) -> tuple[Role, ...]:
        """Return the roles of the operands, which some flags change. The last role repeats."""
        roles = self._usage.operands
        if self._only_lists():
            return ("name",)
        # If the pattern came with `-e`, the first operand is already a file.
        has_pattern = any(flag.name == "-e" and flag.role == roles[0] for flag, _ in self._flags)
        return roles[1:] if has_pattern else roles

    def _only_lists(self) -> bool:
        """Whether a flag such as `--check` makes the program only list or check its operands."""
        return any(flag.name in self._usage.lists_with.split() for flag, _ in self._flags)

    def _flags_that_undo_listing(self) -> list[Word]:
        """Return the flags with which a program that seems only to list its operands may do more."""
        if not (self._usage.lists_beside and self._only_lists()):
            return []
        harmless = f"{self._usage.lists_with} {self._usage.lists_beside}".split()
        return [Word(flag.name) for flag, _ in self._flags if flag.name not in harmless]


def _fits(flag: Flag, text: str) -> bool:
    """Whether the next word is this flag's value.

    `make -j docs` has no count, and pytest reads `-k -pX` as a plugin.
    """
    if flag.role != "count":
        return not text.startswith("-")
    if flag.name == "-j":
        return text.isdecimal()  # To make, `4k` is a target.
    return text == "auto" or COUNT.fullmatch(text) is not None
