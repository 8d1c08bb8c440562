"""Looks for the phrases of `phrases.toml` inside each sentence.

Most ask for a working habit. People do that in passing: as a question, as a complaint, or beside a task.
So a habit counts wherever it stands, and only repetition makes it worth an offer. The rest are wishes for
a style in which no single word tells, and `hints` weighs those against the rest of the message.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from ..signals import Hint
from .grammar import END, Grammar, Match, Pattern
from .han import chinese_tag
from .passages import Passage, own_passages
from .spelling import meant, slips, tidy, tokens
from .tables import CHINESE, CHOICES, Choice, HostCues, by_value, shared, tables

_SECTIONS = ("asked", "said")
_NEW_CLAUSE = ("and", "but", "also", "then")
_MAX_TOKENS = 200  # of one sentence; a longer one is pasted


class Found(NamedTuple):
    """A hint, and where its phrase was found."""

    hint: Hint
    length: int  # of its phrase
    passage: Passage
    language: str


class _Phrase(NamedTuple):
    pattern: Pattern
    is_order: bool  # It counts only after words that put it to the assistant: "can you".
    value: str  # Its row's name, or nothing if its own tags give the value.


class Phrasebook:
    """The phrases of one language, and the host's cues in that language's ways of asking."""

    def __init__(self, tag: str, host: HostCues) -> None:
        self.tag = tag
        table = tables("phrases")[tag]
        rows = {f"{section}.{name}": row for section in _SECTIONS for name, row in by_value(table[section])}
        self._choices: Mapping[str, Choice] = {**CHOICES, **{"=".join(choice): choice for _, choice in host}}
        cues = [(phrase, ["=".join(choice)]) for phrase, choice in host if any(map(str.isalnum, phrase))]
        self._grammar = Grammar(shared("phrases") | table["rules"] | rows, {"cue": cues})
        self.vocabulary = self._grammar.vocabulary
        self._rows = tuple(rows)

    @cached_property
    def _slips(self) -> Mapping[str, str]:
        return slips(sorted(self.vocabulary))

    @cached_property
    def _phrases(self) -> Mapping[str, list[_Phrase]]:
        """Each phrase, filed under words that it cannot do without, so that a sentence meets only a few."""
        by_word: dict[str, list[_Phrase]] = {}
        for rule in (*self._rows, "tagged", "hosted"):
            section, _, value = rule.partition(".")
            for pattern in self._grammar.alternatives(rule):
                for word in pattern.rarest_need():
                    by_word.setdefault(word, []).append(_Phrase(pattern, section == "asked", value))
        return by_word

    def warm(self) -> None:
        """Compile all that `hints` needs, so that no message waits for it."""
        _ = self._slips, self._phrases
        for rule in ("you", "once", "onward", "cancel", "look-alike"):
            self._grammar.rule(rule)

    def tired_phrases(self) -> list[Pattern]:
        """Return the phrases that ask for fewer permission prompts."""
        return self._grammar.alternatives("tired-of-asks")

    def hints(self, sentence: list[str]) -> Iterator[tuple[Hint, int]]:
        """Yield each hint of a sentence, with the length of the phrase that gave it."""
        message = self._corrected(sentence)
        found = list(self._matches(message))
        if not found or self._search("once", message):
            return
        markers = self._search("onward", message)
        for match in self._uncancelled(found, message):
            # In "run the tests, and from now on keep it short", the marker begins a clause of its own.
            lasting = any(
                marker.start < match.end or message[marker.start - 1] not in _NEW_CLAUSE for marker in markers
            )
            for key, value in (self._choices[tag] for tag in match.tags if tag in self._choices):
                hint = Hint(key, value, lasting or "lasting" in match.tags, "against" in match.tags)
                yield hint, match.end - match.start

    def _matches(self, message: list[str]) -> Iterator[Match]:
        """Yield every match of every phrase, each tagged with the value that its row stands for."""
        words = set(message)
        for phrase in {phrase for word in words for phrase in self._phrases.get(word, ())}:
            if phrase.pattern.fits(words):
                found = [
                    Match(start, end, tags | {phrase.value})
                    for start, end, tags in phrase.pattern.search(message)
                ]
                yield from self._put_to_you(found, message) if found and phrase.is_order else found

    def _put_to_you(self, orders: list[Match], message: list[str]) -> Iterator[Match]:
        """Yield the orders that follow words such as "can you", each extended back over those words."""
        for lead in self._search("you", message):
            for order in orders:
                if order.start == lead.end:
                    yield Match(lead.start, order.end, lead.tags | order.tags)

    def is_tired_of_asks(self, sentence: list[str]) -> bool:
        """Return whether the sentence asks for fewer permission prompts."""
        message = [".", *sentence, ".", END]
        found = self._search("tired-of-asks", message)
        return bool(found and self._uncancelled(found, message))

    def _corrected(self, sentence: list[str]) -> list[str]:
        """Return the sentence with typing slips corrected, and a stop at each end for phrases to match."""
        words = (
            word if len(word) < 5 or word in self.vocabulary else meant(word, self._slips) or word
            for word in sentence
        )
        return [".", *words, ".", END]

    def _search(self, rule: str, message: list[str]) -> list[Match]:
        """Return every match of a rule, anywhere in the message."""
        words = set(message)
        patterns = (pattern for pattern in self._grammar.alternatives(rule) if pattern.fits(words))
        return [match for pattern in patterns for match in pattern.search(message)]

    def _uncancelled(self, found: list[Match], message: list[str]) -> list[Match]:
        """Return the matches that nothing around them cancels.

        A negation or reported speech cancels a phrase that starts in its reach. A look-alike cancels a phrase
        that ends inside it.
        """
        reaches, others = self._search("cancel", message), self._search("look-alike", message)
        return [
            match
            for match in found
            if not any(reach.start < match.start < reach.end for reach in reaches)
            and not any(other.start < match.end <= other.end for other in others)
        ]


@cache
def phrasebooks(host: HostCues) -> tuple[Phrasebook, ...]:
    """Return the phrasebook of each language that has one. English is the first."""
    return tuple(Phrasebook(tag, host) for tag in tables("phrases"))


def _books_for(sentence: list[str], host: HostCues) -> list[Phrasebook]:
    """Return the book that knows most of the sentence's words, then the English one.

    English turns up in any language. An empty or very long sentence gets no book.
    """
    if not 0 < len(sentence) <= _MAX_TOKENS:
        return []
    books = phrasebooks(host)
    best = max(books, key=lambda book: len(book.vocabulary.intersection(sentence)))
    return list(dict.fromkeys((best, books[0])))


def find_phrases(passages: list[Passage], host: HostCues) -> Iterator[Found]:
    """Yield every hint that a phrase gives in these passages."""
    for passage in passages:
        sentence = tokens(passage.text)
        books = _books_for(sentence, host)
        for book in books:
            for hint, length in book.hints(sentence):
                tag = books[0].tag
                yield Found(hint, length, passage, chinese_tag(passage.text) if tag == CHINESE else tag)


def clearest(found: list[Found]) -> tuple[Hint, ...]:
    """Return for each key the hint of its longest phrase: "write a test first" beats "write a test"."""
    ranked = sorted(found, key=lambda each: (each.length, each.hint.lasting, each.hint.key, each.hint.value))
    best = {(each.hint.key, each.hint.against): each.hint for each in ranked}.values()
    wanted = {(hint.key, hint.value) for hint in best if not hint.against}
    return tuple(hint for hint in best if not (hint.against and (hint.key, hint.value) in wanted))


@cache
def tired_phrases(host: HostCues) -> Mapping[str, list[Pattern]]:
    """Return every language's phrases for "stop asking me", each filed under words that it needs."""
    by_word: dict[str, list[Pattern]] = {}
    for book in phrasebooks(host):
        for pattern in book.tired_phrases():
            for word in pattern.rarest_need():
                by_word.setdefault(word, []).append(pattern)
    return by_word


def is_tired_of_asks(text: str, host: HostCues) -> bool:
    """Return whether a message's own sentences ask for fewer permission prompts: "stop asking me"."""
    # Few messages have all the words of such a phrase, and the others need not be split into sentences.
    words, by_word = {".", *tokens(tidy(text))}, tired_phrases(host)
    if not any(pattern.fits(words) for word in words if word in by_word for pattern in by_word[word]):
        return False
    sentences = (tokens(passage.text) for passage in own_passages(text))
    return any(book.is_tired_of_asks(each) for each in sentences for book in _books_for(each, host))
