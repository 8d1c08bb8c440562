"""The notation of the phrase tables, and a matcher that finds every way to read a message.

    a | b   either        <name>   another rule
    [a]     optional      {tag}    consumes nothing, and marks the reading
    (a b)   a group       x*       any number of times

Each line of a rule is an alternative, unless it is indented further to continue the line above.
Rules cannot be recursive. Positions advance as sets, so nothing backtracks.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from .spelling import spellings, tokens

Tags = frozenset[str]
State = tuple[int, Tags]  # how many tokens are read, and the tags met on the way

# Callers end their tokens with this, so that a pattern can always look at the next one.
END = ""

_CONTINUATION = "\n" + " " * 12
_SYMBOL = re.compile(r"<[a-z-]+>|\{[A-Za-z-]+\}|[][()|*\n]|[^][()|*\n<{]+")


class Pattern:
    """On its own, matches the empty phrase."""

    first: frozenset[str] = frozenset()  # the tokens that can start a match
    optional = True  # whether it can match without a token

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        return states


class _Word(Pattern):
    def __init__(self, word: str) -> None:
        self.first = spellings(word)
        self.optional = False

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        return {(at + 1, tags) for at, tags in states if message[at] in self.first}


class _Tag(Pattern):
    def __init__(self, tag: str) -> None:
        self.tag = tag

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        return {(at, tags | {self.tag}) for at, tags in states}


class _Chain(Pattern):
    def __init__(self, parts: list[Pattern]) -> None:
        self.parts = parts
        for part in parts:
            self.first |= part.first
            if not part.optional:
                self.optional = False
                break

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        for part in self.parts:
            if not (states := part.advance(message, states)):
                break
        return states


class _Either(Pattern):
    def __init__(self, options: list[Pattern]) -> None:
        self.empty = [option for option in options if option.optional]
        self.by_first: dict[str, list[Pattern]] = {}
        for option in options:
            for token in option.first:
                starting = self.by_first.setdefault(token, self.empty.copy())
                if not option.optional:
                    starting.append(option)
        self.first = frozenset(self.by_first)
        self.optional = bool(self.empty)

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        reached: set[State] = set()
        for state in states:
            for option in self.by_first.get(message[state[0]], self.empty):
                reached |= option.advance(message, {state})
        return reached


class _Repeat(Pattern):
    def __init__(self, part: Pattern) -> None:
        self.part = part
        self.first = part.first

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        reached = set(states)
        while states := self.part.advance(message, states) - reached:
            reached |= states
        return reached


class Grammar:
    """Compiled rules, with every token that they can match."""

    def __init__(self, rules: Mapping[str, str]) -> None:
        self._sources = rules
        self._patterns: dict[str, Pattern] = {}
        self.vocabulary: set[str] = set()
        for name in rules:
            self.rule(name)

    def rule(self, name: str) -> Pattern:
        if name not in self._patterns:
            symbols = _SYMBOL.findall(self._sources[name].strip().replace(_CONTINUATION, " "))
            self._patterns[name] = _Either(self._options(iter(symbols), END))
        return self._patterns[name]

    def _options(self, symbols: Iterable[str], closer: str) -> list[Pattern]:
        """Consume symbols up to the closing bracket."""
        options: list[list[Pattern]] = [[]]
        for symbol in symbols:
            parts = options[-1]
            if symbol == closer:
                break
            if symbol in "|\n":
                options.append([])
            elif symbol == "(":
                parts.append(_Either(self._options(symbols, ")")))
            elif symbol == "[":
                parts.append(_Either([*self._options(symbols, "]"), Pattern()]))
            elif symbol == "*":
                parts.append(_Repeat(parts.pop()))
            elif symbol[0] == "<":
                parts.append(self.rule(symbol[1:-1]))
            elif symbol[0] == "{":
                parts.append(_Tag(symbol[1:-1]))
            elif symbol in ")]":
                raise ValueError(f"unbalanced {symbol} in a phrase table")
            else:
                words = [_Word(token) for token in tokens(symbol)]
                self.vocabulary.update(*(word.first for word in words))
                parts += words
        else:
            if closer != END:
                raise ValueError(f"missing {closer} in a phrase table")
        return [parts[0] if len(parts) == 1 else _Chain(parts) for parts in options if parts]
