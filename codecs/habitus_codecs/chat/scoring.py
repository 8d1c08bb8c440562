"""Weighs whether a clause with a cue word is about the assistant's answers, or about the work.

A remark about the work names its subject, and no table knows that word: "the dropdown is too long".
So unknown words count against a clause, most of all where only a noun can stand.
The weights began as a logistic regression on the wishes and look-alikes in the tests.
"""

from collections.abc import Iterator

from msgspec import Struct

from ..catalog import AUTO, LANGUAGE, VERBOSITY
from .clauses import ANCHORS, GRADED, NEGATIONS, RANKING, STRUCTURE, Clause, is_thing, roles_of
from .lexicon import PAUSE
from .tables import CHOICES

_ALLOWANCE = 2  # less than one unknown word costs, so a cue with nothing to speak for it must stand alone
_TELLING = {(LANGUAGE, AUTO)} | {
    CHOICES[tag]
    for tag in (
        "emoji.welcome",
        "structure.bullets",
        "structure.mixed",
        "explanation.result-first",
        "explanation.balanced",
        "explanation.tutorial",
    )
}


class Setting(Struct, frozen=True):
    """What the rest of the message tells about a clause."""

    sentence: frozenset[str]  # the roles of its whole sentence
    lasting: bool  # its sentence says that it should hold from now on
    after_work: bool  # the message has spoken of the work before it
    beside_task: bool  # the message also sets a task
    before_work: bool  # the next clause may be the rest of a noun phrase


def is_about_answers(clause: Clause, setting: Setting) -> bool:
    """Return whether the signs for and against add up to a clause about the assistant's answers."""
    return sum(weight * count for weight, count in _signs(clause, setting)) >= -_ALLOWANCE


def _signs(clause: Clause, setting: Setting) -> Iterator[tuple[int, int]]:
    """Yield each sign's weight, and how often it occurs. A positive weight speaks for the answers."""
    words = [*clause.words, PAUSE]
    cues = [words[at] for at in clause.cues]
    start, end = clause.cues[0], clause.cues[-1] + 1
    plain = not clause.correcting

    # The cue itself.
    yield 2, clause.griping or clause.has("host") or any(word.wish in _TELLING for word in cues)
    yield 3, clause.objecting and any(map(is_thing, cues))
    yield 2, LANGUAGE in clause.keys and clause.has("tongue") and clause.has("is", "colon")
    yield 5, RANKING in clause.keys  # which only counts in a sentence about options
    yield -4, all("vague" in word.roles for word in cues) * (1 + bool(clause.unknown))

    # Whom it is said to, and how.
    yield 4, clause.anchored
    yield 1, not clause.anchored and not setting.sentence.isdisjoint(ANCHORS)
    yield 3, "you" in setting.sentence
    yield 2, "me" in setting.sentence
    yield 2, setting.lasting
    yield 2, clause.has("please", "ask")
    yield 2, clause.has("use", "manner", "welcome")

    # Unknown words, and more where they stand for a noun.
    stray = sum(not word.roles for word in words[:end])
    yield -3, min(stray, 3) + min(clause.unknown - stray, 2)
    yield -5, clause.names_a_noun() + clause.names_a_noun(1)
    if not (clause.anchored or clause.griping or clause.has("manner", "framed", "host", "too", "after")):
        # "Use short names", "keep slugs short", "use short, descriptive names".
        adjective = clause.keys.issubset((*GRADED, LANGUAGE, STRUCTURE) if plain else GRADED)
        beside = not words[end].roles or not (words[start - 1].roles or clause.verb_last)
        yield -5, adjective and (beside or (plain and setting.before_work and "pause" in words[end].roles))

    # Signs of work at hand: "the details", "this in French", "the file is short".
    article = words[start - 1].roles & {"the", "scope"} == {"the"}
    refused = not roles_of(words[:start]).isdisjoint(NEGATIONS) or clause.has("too", "after", "fewer")
    may_be_a_noun = clause.keys <= {LANGUAGE, VERBOSITY} and not clause.names("language.auto")
    yield -6, article and may_be_a_noun and not (refused or clause.griping)
    yield -6, plain and clause.has("this")
    yield -2, plain and clause.has("is")
    yield -12, clause.about_work
    yield -3, setting.after_work
    if setting.beside_task and not (setting.lasting or clause.general):
        yield -5, 1 + (plain or clause.is_task)
