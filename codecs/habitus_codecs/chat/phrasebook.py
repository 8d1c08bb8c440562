"""Finds hints about how to work, by looking for the phrases of `phrases.toml` inside each sentence.

People ask for a habit in passing: as a question, as a complaint, or beside a task. So unlike a wish for a
style, it counts wherever it stands, and only repetition makes it worth an offer.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from ..signals import Hint
from .grammar import END, Grammar, Match, Pattern, Tags
from .han import chinese_tag
from .passages import Passage
from .spelling import meant, slips, tokens
from .tables import CHINESE, CHOICES, Choice, HostCues, by_value, shared, tables

_MAX_TOKENS = 200  # of one sentence; a longer one is pasted


class _Phrase(NamedTuple):
    pattern: Pattern
    is_order: bool  # It counts only after words that put it to the assistant: "can you".
    tags: Tags


class Phrasebook:
    """The phrases of one language, and the host's cues in that language's ways of asking."""

    def __init__(self, tag: str, host: HostCues) -> None:
        self.tag = tag
        table = tables("phrases")[tag]
        rules = shared("phrases") | table["rules"]
        rows = {
            f"{section}.{name}": (section, name, row)
            for section in ("asked", "said")
            for name, row in by_value(table[section])
        }
        rules |= {rule: row for rule, (_, _, row) in rows.items()}
        self._choices: Mapping[str, Choice] = {**CHOICES, **{"=".join(choice): choice for _, choice in host}}
        cues = [(phrase, ["=".join(choice)]) for phrase, choice in host if any(map(str.isalnum, phrase))]
        self._grammar = Grammar(rules, {"cue": cues})
        self._phrases = [
            _Phrase(pattern, section == "asked", frozenset((name,)))
            for rule, (section, name, _) in rows.items()
            for pattern in self._grammar.alternatives(rule)
        ]
        self._phrases += [
            _Phrase(pattern, False, frozenset()) for pattern in self._grammar.alternatives("tagged")
        ]
        self._phrases += [
            _Phrase(pattern, False, frozenset()) for pattern in self._grammar.alternatives("hosted")
        ]
        self.vocabulary = self._grammar.vocabulary
        self._slips = slips(sorted(self.vocabulary))

    def hints(self, sentence: list[str]) -> Iterator[tuple[Hint, int]]:
        """Each hint, with the length of the phrase that gave it."""
        message = self._corrected(sentence)
        found = list(self._matches(message))
        if not found or self._search("once", message):
            return
        lasting = bool(self._search("onward", message))
        for match in self._uncancelled(found, message):
            for key, value in (self._choices[tag] for tag in match.tags if tag in self._choices):
                hint = Hint(key, value, lasting or "lasting" in match.tags, "against" in match.tags)
                yield hint, match.end - match.start

    def _matches(self, message: list[str]) -> Iterator[Match]:
        words = set(message)
        leads = None
        for phrase in self._phrases:
            if not phrase.pattern.fits(words):
                continue
            for start, end, tags in phrase.pattern.search(message):
                if not phrase.is_order:
                    yield Match(start, end, tags | phrase.tags)
                    continue
                leads = self._search("you", message) if leads is None else leads
                for lead in leads:
                    if lead.end == start:
                        yield Match(lead.start, end, lead.tags | tags | phrase.tags)

    def is_tired_of_asks(self, sentence: list[str]) -> bool:
        message = [".", *sentence, ".", END]
        found = self._search("tired-of-asks", message)
        return bool(found and self._uncancelled(found, message))

    def _corrected(self, sentence: list[str]) -> list[str]:
        """With slips of the keys put right, and between two stops, which let a phrase name either end."""
        words = (
            word if len(word) < 5 or word in self.vocabulary else meant(word, self._slips) or word
            for word in sentence
        )
        return [".", *words, ".", END]

    def _search(self, rule: str, message: list[str]) -> list[Match]:
        words = set(message)
        patterns = (pattern for pattern in self._grammar.alternatives(rule) if pattern.fits(words))
        return [match for pattern in patterns for match in pattern.search(message)]

    def _uncancelled(self, found: list[Match], message: list[str]) -> list[Match]:
        """A negation or a report cancels a phrase that starts in its reach, and a look-alike any in it."""
        reaches, others = self._search("cancel", message), self._search("look-alike", message)
        return [
            match
            for match in found
            if not any(reach.start < match.start < reach.end for reach in reaches)
            and not any(other.start < match.end <= other.end for other in others)
        ]


@cache
def phrasebooks(host: HostCues) -> tuple[Phrasebook, ...]:
    """English is the first."""
    return tuple(Phrasebook(tag, host) for tag in tables("phrases"))


def _with_books(passages: list[Passage], host: HostCues) -> Iterator[tuple[list[str], list[Phrasebook], str]]:
    """Each sentence's tokens, the books to look in, and its language. English turns up in any language."""
    books = phrasebooks(host)
    for text in (passage.text for passage in passages):
        if 0 < len(sentence := tokens(text)) <= _MAX_TOKENS:
            known = [len(book.vocabulary.intersection(sentence)) for book in books]
            best = books[known.index(max(known))]
            language = chinese_tag(text) if best.tag == CHINESE else best.tag
            yield sentence, list(dict.fromkeys((best, books[0]))), language


def find_habits(passages: list[Passage], host: HostCues) -> tuple[tuple[Hint, ...], str | None]:
    """The hints of these sentences, and the language of their words."""
    found = [
        (hint, length, language)
        for sentence, books, language in _with_books(passages, host)
        for book in books
        for hint, length in book.hints(sentence)
    ]
    if not found:
        return (), None
    # The longest phrase says most: "write a test first" also holds "write a test".
    found.sort(key=lambda each: (each[1], each[0].lasting, each[0].value))
    best = {(hint.key, hint.against): hint for hint, _, _ in found}
    wanted = {(hint.key, hint.value) for hint in best.values() if not hint.against}
    hints = (hint for hint in best.values() if not (hint.against and (hint.key, hint.value) in wanted))
    return tuple(hints), found[-1][2]


def is_tired_of_asks(passages: list[Passage], host: HostCues) -> bool:
    """Whether the owner wants fewer permission prompts: "stop asking me about this"."""
    return any(
        book.is_tired_of_asks(sentence)
        for sentence, books, _ in _with_books(passages, host)
        for book in books
    )
