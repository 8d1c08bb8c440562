"""Sorts a message into the kind of evidence that it gives."""

import re
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from ..catalog import HABITS
from ..signals import Hint, Reading
from .directives import is_directive
from .hints import find_hints
from .language import detector, observe, profiles
from .lexicon import lexicon, read_words
from .passages import Passage, may_be_error, own_passages
from .phrasebook import clearest, find_phrases, is_tired_of_asks, phrasebooks, tired_phrases
from .request import grammar, markers, read_request
from .spelling import tidy
from .tables import tables

MAX_CHARACTERS = 400

# Line breaks, control characters, broken text, quotation marks, and the symbols of code.
_NOT_PROSE = re.compile(
    r'[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"“”„‟«»‹›‘‚「」『』〝〞`{}|\\]'
)
_SUSPECT = re.compile(r"[-'’>=&(;$*]")
_QUOTE_OR_CODE = re.compile(
    r"^[>$]|(?<![A-Za-zÀ-ɏЀ-ӿא-ת0-9])['’]\w|\s--?[A-Za-z]|==|\* FROM|=>|&&|\w\(\)|\)[;:]|</\w|/>"
)
_LINK = re.compile(r"(?:https?://|www\.)[!-~À-ɏ]+")


_ABSTAIN = Reading("abstain")
_ONE_TURN = Reading("one-turn")


def classify(text: str) -> Reading:
    """Return the kind of evidence that any string gives, without hints.

    It is safe from any thread, and nothing is logged or kept.
    """
    if len(text) > MAX_CHARACTERS:
        return _ABSTAIN
    text = tidy(text)
    if not 0 < len(text) <= MAX_CHARACTERS or _NOT_PROSE.search(text):
        return _ABSTAIN
    if _SUSPECT.search(text) and _QUOTE_OR_CODE.search(text):
        return _ABSTAIN
    if request := read_request(text):
        return Reading("durable", request.choices) if request.lasting else _ONE_TURN
    if "://" in text or "www." in text:
        text = _LINK.sub(" ", text)
    language = observe(text)
    if is_directive(text, language) or may_be_error(text):
        return _ABSTAIN
    return Reading("ordinary", language=language)


def warm() -> None:
    """Load the detector and the tables that every message needs, and compile the English requests.

    Another language's tables are compiled by the first message that may be in that language.
    """
    detector()
    profiles()
    markers()
    lexicon("en", ())
    for tag in tables("requests"):
        grammar(tag)
    for rule in ("first", "further", "ending"):
        grammar("en").rule(rule)


class ChatReader:
    """Reads messages for one host. `host_keys` are its own keys, and `host_cues` words for their values."""

    def __init__(
        self,
        *,
        hints: bool = False,
        host_keys: Collection[str] = (),
        host_cues: Mapping[str, Mapping[str, Sequence[str]]] | None = None,
    ) -> None:
        self._hints = hints
        self._host_keys = frozenset(host_keys)
        self._host_cues = tuple(
            (phrase, (key, value))
            for key, values in (host_cues or {}).items()
            for value, phrases in values.items()
            for phrase in phrases
        )

    def read(self, text: str) -> Reading:
        """Classify a message, and add its hints if they are wanted.

        A request for a key that the host has replaced is not taken, since the host's values mean something
        else.
        """
        reading = classify(text)
        if any(key in self._host_keys for key, _ in reading.choices):
            reading = _ABSTAIN
        if reading.kind == "durable":
            return reading
        if len(text) <= MAX_CHARACTERS and is_tired_of_asks(text, self._host_cues):
            reading = replace(reading, tired_of_asks=True)
        return self._with_hints(reading, own_passages(text)) if self._hints else reading

    def _with_hints(self, reading: Reading, passages: list[Passage]) -> Reading:
        """Return the reading with the hints at styles and working habits that the passages give."""
        found = [each for each in find_phrases(passages, self._host_cues) if self._is_allowed(each.hint)]
        in_passing = [each for each in found if each.hint.key in HABITS or each.hint.key in self._host_keys]
        styles = [each for each in found if each not in in_passing]
        wishes, wishes_in = find_hints(passages, styles, self._host_cues)
        wishes = tuple(filter(self._is_allowed, wishes))
        # Both may read a host's cue, and the words around it are weighed more finely in a wish.
        habits = tuple(hint for hint in clearest(in_passing) if all(hint.key != wish.key for wish in wishes))
        if wishes:
            # A wish for a style says nothing of the language that its writer wants.
            kind = "one-turn" if reading.kind == "one-turn" else "abstain"
            return replace(reading, kind=kind, language=None, hints=wishes + habits, written_in=wishes_in)
        if habits:
            return replace(reading, hints=habits, written_in=reading.language or in_passing[0].language)
        return reading

    def _is_allowed(self, hint: Hint) -> bool:
        """Return whether a hint may be given. For a key of the host's, only its own cues may give one."""
        choice = hint.key, hint.value
        return hint.key not in self._host_keys or any(choice == cued for _, cued in self._host_cues)

    def warm(self) -> None:
        """Load all that this reader needs for an ordinary message, so that none waits for it."""
        warm()
        tired_phrases(self._host_cues)
        if self._hints:
            for book in phrasebooks(self._host_cues):
                book.warm()
            read_words(["misspelt"], self._host_cues)  # An unknown word also builds the table of slips.
