"""Compiles the phrase tables, and finds every way to read a message by them.

The README in `languages/` explains the notation.
Rules cannot be recursive. Positions advance as sets, so nothing backtracks.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from .spelling import spellings, tidy, tokens

Tags = frozenset[str]
State = tuple[int, Tags]  # how many tokens are read, and the tags met on the way
Phrase = tuple[str, Iterable[str]]  # plain words, and the tags that they give

# Callers end their tokens with this, so that a pattern can always look at the next one.
END = ""

_CONTINUATION = "\n" + " " * 8
_ANY = "_"
_NO_WORD = frozenset((",", ".", "?", END))
_NOTATION = re.compile(r"<[a-z.-]+>|\{[A-Za-z.-]+\}|[][()|*\n]")  # a rule's name, a tag, or an operator
_SYMBOL = re.compile(_NOTATION.pattern + r"|[^][()|*\n<{]+")  # any of those, or a run of plain words


class Match(NamedTuple):
    """The tokens from `start` up to `end` that a pattern matched, and the tags that it met."""

    start: int
    end: int
    tags: Tags


class Pattern:
    """The base of the compiled patterns. A plain `Pattern` matches the empty phrase."""

    first: frozenset[str] = frozenset()  # the tokens that can start a match
    optional = True  # whether it can match without a token
    needs: tuple[frozenset[str], ...] = ()  # a message can only match if it has a token from each of these

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        """Return every state that matching this pattern can lead to from one of `states`."""
        return states

    def rarest_need(self) -> frozenset[str]:
        """Return the one of its needs that fewest messages meet, on the guess that long words are rare."""
        return max(self.needs, key=lambda need: ("." not in need, min(map(len, need), default=0), -len(need)))

    def fits(self, words: Set[str]) -> bool:
        """Return whether a message of these words might match. This is far quicker than a search."""
        return not any(map(words.isdisjoint, self.needs))

    def search(self, message: Sequence[str]) -> Iterator[Match]:
        """Yield every match, wherever it starts."""
        for start, token in enumerate(message):
            if token in self.first or (_ANY in self.first and token != END):
                for end, tags in self.advance(message, {(start, frozenset())}):
                    yield Match(start, end, tags)


class _AnyWord(Pattern):
    """Matches one token that is not punctuation."""

    first = frozenset((_ANY,))
    optional = False

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        return {(at + 1, tags) for at, tags in states if message[at] not in _NO_WORD}


class _Word(Pattern):
    """Matches any one of these tokens."""

    def __init__(self, choices: frozenset[str]) -> None:
        self.first = choices
        self.needs = (choices,)
        self.optional = False

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        return {(at + 1, tags) for at, tags in states if message[at] in self.first}


class _Tag(Pattern):
    """Matches no token, and adds its tag to the reading."""

    def __init__(self, tag: str) -> None:
        self.tag = tag

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        return {(at, tags | {self.tag}) for at, tags in states}


class _Chain(Pattern):
    """Matches its parts one after another."""

    def __init__(self, parts: list[Pattern]) -> None:
        self.parts = parts
        self.needs = tuple(need for part in parts for need in part.needs)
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
    """Matches any one of its options. They are indexed by first token, so that few are tried."""

    def __init__(self, options: list[Pattern]) -> None:
        self.unindexed = [option for option in options if option.optional or _ANY in option.first]
        self.by_first: dict[str, list[Pattern]] = {}
        for option in options:
            indexed = option not in self.unindexed
            for token in option.first:
                starting = self.by_first.setdefault(token, self.unindexed.copy())
                if indexed:
                    starting.append(option)
        self.first = frozenset(self.by_first)
        self.optional = any(option.optional for option in options)
        self.options = options
        if all(option.needs for option in options):
            self.needs = (frozenset().union(*(option.rarest_need() for option in options)),)

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        reached: set[State] = set()
        for state in states:
            for option in self.by_first.get(message[state[0]], self.unindexed):
                reached |= option.advance(message, {state})
        return reached


def _either(options: list[Pattern]) -> Pattern:
    """Return a pattern for any of the options. Single words are merged, which is several times faster."""
    words = [option.first for option in options if isinstance(option, _Word)]
    if len(words) > 1:
        options = [_Word(frozenset().union(*words)), *(o for o in options if not isinstance(o, _Word))]
    return options[0] if len(options) == 1 else _Either(options)


class _Repeat(Pattern):
    """Matches its part any number of times, or not at all."""

    def __init__(self, part: Pattern) -> None:
        self.part = part
        self.first = part.first

    def advance(self, message: Sequence[str], states: set[State]) -> set[State]:
        reached = set(states)
        while states := self.part.advance(message, states) - reached:
            reached |= states
        return reached


_OPTIONAL_COMMA = _Either([_Word(frozenset(",")), Pattern()])


class Grammar:
    """A set of rules, each compiled when it is first used. Each of the `lists` of phrases is a rule too.

    Attributes:
        vocabulary: Every token that the rules can match.
    """

    def __init__(self, rules: Mapping[str, str], lists: Mapping[str, Iterable[Phrase]] | None = None) -> None:
        self._sources = rules
        self._lists = {
            name: [(tokens(tidy(text)), tags) for text, tags in phrases]
            for name, phrases in (lists or {}).items()
        }
        self._words: dict[str, Pattern] = {}
        self._patterns: dict[str, Pattern] = {}
        known = set(tokens(_NOTATION.sub(" ", " ".join(rules.values())))) - {_ANY}
        for phrases in self._lists.values():
            for words, _ in phrases:
                known.update(words, ",")
        self.vocabulary = set[str]().union(*map(spellings, known))

    def rule(self, name: str) -> Pattern:
        """Return the pattern of a rule. Raises `ValueError` if the rule's brackets do not match."""
        if name not in self._patterns:
            self._patterns[name] = self._compile(name)
        return self._patterns[name]

    def _compile(self, name: str) -> Pattern:
        if name in self._lists:
            return _Either([self._phrase(words, tags) for words, tags in self._lists[name]])
        symbols = _SYMBOL.findall(self._sources[name].strip().replace(_CONTINUATION, " "))
        return _either(self._options(iter(symbols), END))

    def alternatives(self, name: str) -> list[Pattern]:
        """Return the options of a rule as separate patterns."""
        rule = self.rule(name)
        return rule.options if isinstance(rule, _Either) else [rule]

    def _word(self, token: str) -> Pattern:
        """Return the pattern for a token in any of its spellings."""
        if token not in self._words:
            self._words[token] = _Word(spellings(token))
        return self._words[token]

    def _phrase(self, words: list[str], tags: Iterable[str]) -> Pattern:
        """Return a pattern for these words in order, with optional commas: "Chinese, simplified"."""
        parts = [part for word in words for part in (_OPTIONAL_COMMA, self._word(word))]
        return _Chain([*parts[1:], *map(_Tag, tags)])

    def _options(self, symbols: Iterator[str], closer: str) -> list[Pattern]:
        """Compile symbols up to the closing bracket, and return one pattern for each option among them."""
        options: list[list[Pattern]] = [[]]
        for symbol in symbols:
            if symbol == closer:
                break
            if symbol in "|\n":
                options.append([])
            elif symbol == "*":
                options[-1].append(_Repeat(options[-1].pop()))
            else:
                options[-1] += self._parts(symbol, symbols)
        else:
            if closer != END:
                raise ValueError(f"missing {closer} in a phrase table")
        return [parts[0] if len(parts) == 1 else _Chain(parts) for parts in options if parts]

    def _parts(self, symbol: str, rest: Iterator[str]) -> list[Pattern]:
        """Compile one symbol. An opening bracket also consumes `rest` up to its closing one."""
        match symbol[0]:
            case "(":
                return [_either(self._options(rest, ")"))]
            case "[":
                return [_either([*self._options(rest, "]"), Pattern()])]
            case "<":
                return [self.rule(symbol[1:-1])]
            case "{":
                return [_Tag(symbol[1:-1])]
            case ")" | "]":
                raise ValueError(f"unbalanced {symbol} in a phrase table")
        return [_AnyWord() if token == _ANY else self._word(token) for token in tokens(symbol)]
