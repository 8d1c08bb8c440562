"""Reads a whole message as requests from the closed set, and tells whether they are meant to last."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct

from ..catalog import LANGUAGE, TONE, VERBOSITY
from .grammar import END, Grammar, Phrase, State, Tags
from .han import chinese_tag
from .lexicon import Token, exact_words, lexicon
from .spelling import spellings, tidy, tokens, units
from .tables import CHINESE, CHOICES, Choice, language_names, listed, shared, tables

MAX_CHARACTERS = 200
_MAX_TOKENS = 64
_WINK = re.compile(r";-?\)")

_NAMES = {choice: name for name, choice in CHOICES.items()}
# The rows of a word table that may stand in a lasting request, and those that keep a word out of one.
_ROWS = ("command", "use", "lasting", "please", "hello", "and")
_BARRED = frozenset(("no", "too", "after", "once", "work", "remark"))

# Each of these may be a remark, a question or a plan, unless "please" or the like makes it a request.
_NEEDS_ASKING = (
    *({"dependent"}, {"remark", "habit"}, {"remark", "?"}, {"askable", "?"}),
    *({"later", "one-off"}, {"default", "feature"}),
)


class Request(Struct, frozen=True):
    """The values that a whole message asks for, and for how long."""

    choices: tuple[Choice, ...]
    lasting: bool
    once: bool  # it says that it is for this turn only


@cache
def grammar(tag: str) -> Grammar:
    """Return the grammar of one language's requests.

    A language without a `requests.toml` gets the plain rules, filled in from its word table.
    """
    common = shared("requests")
    if own := tables("requests").get(tag):
        return Grammar(common["every"] | own, {"language-name": _language_names(tag)})
    return Grammar(common["every"] | common["plain"], _word_lists(tag))


def _language_names(tag: str) -> Iterator[Phrase]:
    """Yield what this language calls each language of the catalog, tagged with that value."""
    for name, language in language_names(tag):
        if language:
            either_script = tag == CHINESE and name == "中文"
            yield name, ["chinese" if either_script else _NAMES[LANGUAGE, language]]


def _word_lists(tag: str) -> Mapping[str, list[Phrase]]:
    """Sort a language's sure words into the lists that the plain rules refer to."""
    lists: dict[str, list[Phrase]] = {name: [] for name in (*_ROWS, "language", "length", "order")}
    for entry, word in exact_words(tag):
        for name in _lists_of(word):
            lists[name].append((entry, _tags_of(word)))
    return lists


def _lists_of(word: Token) -> list[str]:
    """Return the names of the plain rules' lists in which this word may stand."""
    if word.roles & _BARRED:
        return []
    if "cue" not in word.roles:
        return [row for row in _ROWS if row in word.roles]
    if not word.wish or word.wish[0] not in (LANGUAGE, VERBOSITY):
        return []
    if "command" in word.roles:
        return ["order"]
    return ["language" if word.wish[0] == LANGUAGE else "length"]


def _tags_of(word: Token) -> list[str]:
    """Return the tags that this word gives to a request that the plain rules read."""
    tags = [_NAMES[word.wish]] if word.wish else []
    if "lasting" in word.roles:
        # Where an order looks like "he speaks", "always" may only tell how things are. "From now on" cannot.
        tags += ["lasting", "habit" if "habit" in word.roles else "asking"]
    if "statement" in word.roles:
        tags.append("remark")
    return tags


@cache
def markers() -> Mapping[str, list[tuple[list[frozenset[str]], str]]]:
    """Return the words for "from now on" of the languages that use the plain rules, by first token.

    Each comes as the spellings of its tokens, and its language.
    """
    found: dict[str, list[tuple[list[frozenset[str]], str]]] = {}
    for tag in tables("words").keys() - tables("requests").keys():
        for marker in listed(tables("words")[tag]["frame"]["lasting"]):
            words = [spellings(token) for token in tokens(tidy(marker))]
            for first in words[0]:
                found.setdefault(first, []).append((words, tag))
    return found


def _languages_to_try(message: list[str]) -> set[str]:
    """Return the languages that have their own requests, and any other whose marker is in the message.

    So the grammar of such another language is built only when a message may need it.
    """
    tags, by_first_token = set(tables("requests")), markers()
    for at, token in enumerate(message):
        for words, tag in by_first_token.get(token, ()):
            if all(typed in word for typed, word in zip(message[at:], words, strict=False)):
                tags.add(tag)
    return tags


def _has_idiom(tag: str, text: str) -> bool:
    """Return whether the word table reads the text as something other than a plain lasting request.

    For example, "всегда пожалуйста" has the words "always please", but means "you're welcome".
    """
    if tag in tables("requests"):
        return False
    words = lexicon(tag, ()).read_as_typed(units(text))
    known = all("pause" in word.roles or (word.exact and _lists_of(word)) for word in words)
    return not (known and any("lasting" in word.roles for word in words))


def read_request(text: str) -> Request | None:
    """Return what tidy text asks for, if that is all that it says and it can be read in only one way."""
    if len(text) > MAX_CHARACTERS or _WINK.search(text) or len(message := tokens(text)) > _MAX_TOKENS:
        return None
    fitting = [tag for tag in _languages_to_try(message) if grammar(tag).vocabulary.issuperset(message)]
    if not fitting:
        return None
    found = {
        _request(tags, text)
        for tag in fitting
        if not _has_idiom(tag, text)
        for tags in _readings(grammar(tag), [*message, END])
        if _is_request(tags, text)
    }
    # Where a table reads "direct and concise" as one length, it asks for no tone.
    found = {each for each in found if not (each and TONE in dict(each.choices))} or found
    if len({request and request.choices for request in found}) != 1:
        return None
    # Some words are a marker in one reading and mere filler in another.
    return max(found, key=lambda request: bool(request and request.lasting))


def _readings(phrases: Grammar, message: Sequence[str]) -> Iterator[Tags]:
    """Yield the tags of each way to read the whole message as a first request, further ones and an ending."""
    states = phrases.rule("first").advance(message, {(0, frozenset())})
    while states:
        further: set[State] = set()
        for at, tags in states:
            start: set[State] = {(at, frozenset())}
            for end, closing in phrases.rule("ending").advance(message, start):
                if message[end] == END:
                    yield tags | closing
            for end, added in phrases.rule("further").advance(message, start):
                further.add((end, _joined(tags, added)))
        states = further


def _joined(tags: Tags, added: Tags) -> Tags:
    """Add a further request's tags, and the tag "doubt" if only some of the requests are marked to last.

    A marker reaches neither back to an earlier request nor on to one in a new sentence.
    """
    if "lasting" in added:
        covered = "lasting" in tags
    else:
        covered = "sentence" not in added or added - {"sentence"} <= tags
    return tags | added if covered else tags | added | {"doubt"}


def _is_request(tags: Tags, text: str) -> bool:
    """Return whether a reading is surely a request, and not a remark, a question or a plan."""
    signs = tags | {"?"} if "?" in text else tags
    return "asking" in tags or not any(signs >= doubt for doubt in _NEEDS_ASKING)


def _request(tags: Tags, text: str) -> Request | None:
    """Return the request of one reading, or None if that reading is in doubt or contradicts itself."""
    if "chinese" in tags:
        tags |= {_NAMES[LANGUAGE, chinese_tag(text)]}
    choices = sorted(CHOICES[tag] for tag in tags if tag in CHOICES)
    lasting = "lasting" in tags
    if not choices or len(dict(choices)) < len(choices):
        return None
    if "doubt" in tags or (lasting and "once" in tags):
        return None
    return Request(tuple(choices), lasting, "once" in tags)
