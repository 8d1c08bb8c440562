"""Spots a message that may be telling the assistant how to answer, and so shows no habit of its owner.

A false alarm costs one observation and a miss may teach the wrong language, so naming any language is enough.
"""

import re
from functools import cache

from .cues import CUES, ENGLISH_CUES, ENGLISH_REPLY, ENGLISH_STYLE, LANGUAGE_NAMES
from .han import simplify
from .spelling import unaccented

_ALONE = frozenset((LANGUAGE_NAMES + ENGLISH_CUES).split())
_REPLY = frozenset(ENGLISH_REPLY.split())
_STYLE = frozenset(ENGLISH_STYLE.split())
_PHRASE_WORDS = _REPLY | {"from", "forward"}
_PHRASES = re.compile(
    r"\b(?:from (?:now|here) on|(?:going|moving) forward|in future|^(?:please )?(?:always|never)"
    r"|in (?:en|eng|es|fr|de|pt|ru|zh|cn|ja|jp|ko)"
    r"|(?<!the )(?<!an )(?:answer|reply|respond|speak|talk)(?: to)?(?: me)?(?: only)? (?:in|like|using))\b"
)
_LATIN_WORD = re.compile("[a-z]+")
# Words here take prefixes, or are not spaced, so a cue may start anywhere.
_UNSPACED = frozenset(("zh", "ja", "ko", "th", "ar", "he"))


@cache
def cue_pattern(language: str) -> re.Pattern[str]:
    cues = "|".join(simplify(unaccented(CUES[language])).split()).replace("_", " ")
    return re.compile(cues if language in _UNSPACED else rf"\b(?:{cues})")


def is_directive(text: str, language: str | None) -> bool:
    """English cues count in any message. The others count in their own language, or an unknown one."""
    text = unaccented(text.lower())
    words = set(_LATIN_WORD.findall(text))
    if not words.isdisjoint(_ALONE) or not (words.isdisjoint(_REPLY) or words.isdisjoint(_STYLE)):
        return True
    if not words.isdisjoint(_PHRASE_WORDS) and _PHRASES.search(text):
        return True
    if language == "en":
        return False
    text = simplify(text)
    return any(cue_pattern(each).search(text) for each in ([language[:2]] if language else CUES))
