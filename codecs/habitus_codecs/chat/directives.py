"""Spots a message that may be telling the assistant how to answer, and so shows no habit of its owner.

A false alarm costs one observation and a miss may teach the wrong language, so naming any language is enough.
"""

from ..catalog import LANGUAGE, VERBOSITY
from .clauses import roles_of
from .lexicon import lexicon
from .spelling import units
from .tables import CHINESE

_ABOUT_LANGUAGE = frozenset(("other-language", "tongue", "translate"))
_ABOUT_ANSWERS = frozenset(("command", "answers", "manner", "lasting", "result"))
_ASKING = frozenset(("please", "ask", "task", "use"))


def is_directive(text: str, language: str | None) -> bool:
    """Return whether the text may be telling the assistant how to answer.

    English words count in any message, and other words only in a message of their own `language`.
    """
    tag = CHINESE if language == "zh-TW" else language or "en"
    words = lexicon(tag, ()).read_as_typed(units(text))
    roles = roles_of(words)
    keys = {word.wish[0] for word in words if word.wish and "vague" not in word.roles}
    if LANGUAGE in keys or roles & _ABOUT_LANGUAGE:
        return True
    if "cue" in roles and roles & _ABOUT_ANSWERS:  # "keep the answer short"
        return True
    if VERBOSITY in keys and roles & _ASKING:  # "explain it briefly"
        return True
    if "command" in roles and roles & {"lasting", "once"}:  # "always reply like a pirate"
        return True
    return any(word.roles >= {"you", "answers"} for word in words)  # "your response must rhyme"
