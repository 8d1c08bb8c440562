"""Find a command's verb in its program's catalogue, under any of its spellings."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from msgspec import Struct

from ...config import Category
from ..programs import look_up
from ..records.effects import Argv
from ..records.invocation import VerbReading
from ..records.program import Catalogue, phrases

MAX_READINGS = 16

_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Grammar(Struct, frozen=True):
    """A catalogue, indexed for look-ups. Its groups are the verbs that have subverbs."""

    catalogue: Catalogue
    verbs: dict[Argv, Category]
    groups: frozenset[Argv]
    aliases: dict[Argv, Argv]
    subverb_aliases: dict[Argv, Argv]
    valued_flags: frozenset[str]


def read_verbs(name: str, words: Sequence[str]) -> list[VerbReading]:
    """Return each way to read the verb of a program that has a catalogue, with the likeliest first.

    In the other readings, a flag that we do not know takes the next word as its value.
    """
    catalogue = look_up(name).catalogue
    return list(islice(_readings(grammar_of(name), tuple(words), (), ()), MAX_READINGS)) if catalogue else []


@cache
def grammar_of(name: str) -> Grammar:
    """Index a program's catalogue for look-ups, once."""
    catalogue = look_up(name).catalogue or Catalogue(verbs=())
    verbs = {
        (*group, *verb): listed.category
        for listed in catalogue.verbs
        for group in phrases(listed.under)
        for verb in phrases(listed.names)
    }
    groups = frozenset(path[:length] for path in verbs for length in range(len(path)))
    aliases, subverb_aliases = _inverted(catalogue.aliases), _inverted(catalogue.subverb_aliases)
    return Grammar(
        catalogue, verbs, groups, aliases, subverb_aliases, frozenset(catalogue.valued_flags.split())
    )


def _inverted(aliases: dict[str, str]) -> dict[Argv, Argv]:
    """Turn a table from each verb to its other spellings into one from each spelling to its verb."""
    return {other: tuple(usual.split()) for usual, others in aliases.items() for other in phrases(others)}


def _readings(grammar: Grammar, words: Argv, path: Argv, flags: Argv) -> Iterator[VerbReading]:
    """Yield the readings of the remaining words, given the verbs (`path`) and the flags that came before.

    The first reading takes no unknown flag to have a value. Each such flag then starts a further reading.
    """
    catalogue, at = grammar.catalogue, 0
    forks: list[tuple[Argv, Argv, Argv]] = []
    while at < len(words) and path in grammar.groups:
        word = words[at]
        if word.startswith("-"):
            if len(forks) < MAX_READINGS and _may_take_value(grammar, words[at : at + 3]):
                forks.append((words[at + 2 :], path, flags))
            width, kept = _flag(grammar, words[at : at + 2], path)
            at, flags = at + width, flags + kept
        elif not path and word in catalogue.passes:
            at += 1 + catalogue.passes[word]
        elif found := _next_verb(grammar, path, word):
            path, at = found, at + 1
        else:
            break
    yield _reading(grammar, path, flags, words[at:])
    for fork in forks:
        yield from _readings(grammar, *fork)


def _may_take_value(grammar: Grammar, words: Argv) -> bool:
    """Whether the first word is an unknown flag, the second may be its value, and more follows."""
    flag = words[0]
    is_unknown = not grammar.catalogue.exact and flag not in grammar.valued_flags and "=" not in flag
    return is_unknown and len(words) == 3 and not words[1].startswith("-")


def _flag(grammar: Grammar, words: Argv, path: Argv) -> tuple[int, Argv]:
    """Return how many words a flag takes up, and those of them that may bear on the verb."""
    if grammar.catalogue.exact and path:
        return 1, words[:1]
    width = 2 if words[0] in grammar.valued_flags else 1
    return width, () if grammar.catalogue.exact else words[:width]


def _reading(grammar: Grammar, path: Argv, flags: Argv, rest: Argv) -> VerbReading:
    """Build the reading for a verb that is complete. With no verb, a package manager runs a script."""
    if not path and rest and grammar.catalogue.runs_scripts:
        path = ("run",)
    # A group with no subverb prints its help, or a list.
    return VerbReading(path, grammar.verbs.get(path, None if rest else "read-only"), flags, rest)


def _next_verb(grammar: Grammar, path: Argv, word: str) -> Argv | None:
    """Return the verbs so far with this word added, in their usual spelling, or None if it is no
    verb here.
    """
    verb: Argv = (_CAPITAL.sub("-", word[:64]).lower(),)
    if path:
        verb = grammar.subverb_aliases.get(verb, verb)
    found = grammar.aliases.get(path + verb, path + verb)
    if found in grammar.verbs or found in grammar.groups:
        return found
    return _abbreviated(grammar, verb[0]) if word and not path and grammar.catalogue.abbreviates else None


def _abbreviated(grammar: Grammar, start: str) -> Argv | None:
    """Return the one verb that starts with these letters, or None if none or several do."""
    names = {known[:1] for known in (*grammar.verbs, *grammar.aliases) if known[0].startswith(start)}
    meant = {grammar.aliases.get(name, name) for name in names}
    return meant.pop() if len(meant) == 1 else None
