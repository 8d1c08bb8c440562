"""Which way a clause points at each value that it names: for it, against it, or for its opposite."""

from collections.abc import Iterator

from ..catalog import COMMENTS, EMOJI, VERBOSITY
from ..signals import Hint
from .clauses import GRADED, NEGATIONS, REQUESTS, Clause, is_thing, roles_of
from .lexicon import Token
from .tables import CHOICES, Choice


def _pairs(names: dict[str, str]) -> dict[Choice, Choice]:
    return {CHOICES[one]: CHOICES[other] for one, other in names.items()}


# What is asked for by "no X", and by "too X". "Don't be brief" and "not German" only take a value away.
_NONE_OF = _pairs(
    {
        "structure.bullets": "structure.prose",
        "emoji.welcome": "emoji.none",
        "comments.thorough": "comments.minimal",
        "suggestions.normal": "suggestions.low",
    }
)
_WITHOUT = _NONE_OF | _pairs({"verbosity.detailed": "verbosity.concise"})
_TOO = _WITHOUT | _pairs(
    {
        "verbosity.concise": "verbosity.detailed",
        "tone.formal": "tone.friendly",
        "tone.friendly": "tone.formal",
    }
)
_MAX_WORDS = 30
_COUNTED = (CHOICES["structure.prose"], CHOICES["structure.bullets"])


def stances(clause: Clause) -> list[Hint]:
    """Return the hints that the clause's cue words give. A very long clause gives none."""
    if len(clause.words) > _MAX_WORDS:
        return []
    return [hint for at in clause.cues for hint in _read(clause, at)]


class _Cue:
    """A cue word, and what the words beside it do to it."""

    def __init__(self, clause: Clause, at: int) -> None:
        self.word = word = clause.words[at]
        before, after = roles_of(_beside(clause, at, -1)[0]), roles_of(_beside(clause, at, 1)[0])
        self.negated = _is_negated(clause, at) != ("remark" in before)  # "why the lists?" asks for none
        self.too = "too" in before or "after" in after
        self.fewer = "fewer" in before | after | word.roles
        self.counted = word.wish in _COUNTED and "number" in before  # "in 3 paragraphs" is a task
        self.turned_down = "contrast" in before and at > clause.cues[0]


def _read(clause: Clause, at: int) -> Iterator[Hint]:
    """Yield the hints that the cue word at this place gives."""
    cue = _Cue(clause, at)
    wish, gripe = cue.word.wish, cue.word.gripe
    if _is_amount(clause, cue.word) or cue.counted:
        return
    if gripe and not (wish and (cue.negated or cue.too or clause.has("undo"))):
        if cue.turned_down and clause.keys - {gripe[0]}:
            return  # It only sharpens the wish before it: "formal rather than chatty".
        if _is_complaint(clause, cue):
            yield Hint(*gripe)
            return
    if wish:
        yield from _of_a_wish(clause, cue, wish)


def _is_complaint(clause: Clause, cue: _Cue) -> bool:
    """Return whether a word such as "verbose" is a complaint here. After "be" it is a wish."""
    wish = cue.word.wish
    objected = cue.fewer if wish else clause.objecting
    unasked = not clause.has("command", "use", "want", "manner", "ask") or (not wish and clause.has("you"))
    return objected or (unasked and "stock" not in cue.word.roles)


def _of_a_wish(clause: Clause, cue: _Cue, wish: Choice) -> Iterator[Hint]:
    """Yield the hints of a cue that names a value: for it, against it, or for its opposite."""
    if clause.has("undo"):
        yield Hint(*(_NONE_OF.get(wish, wish) if cue.negated else wish), against=True)
    elif cue.too and wish in _TOO:
        yield Hint(*_TOO[wish])
        if cue.negated and not clause.has("remark"):
            yield Hint(*wish, against=True)
    elif cue.negated:
        if is_thing(cue.word) or not clause.has("this"):
            yield Hint(*wish, against=True)
            if wish in _WITHOUT:
                yield Hint(*_WITHOUT[wish])
    elif wish in _WITHOUT and (cue.fewer or (wish[0] == COMMENTS and clause.names("verbosity.concise"))):
        yield Hint(*_WITHOUT[wish])
    elif wish[0] in (EMOJI, COMMENTS) and clause.has("you") and not clause.has(*REQUESTS, "welcome"):
        yield Hint(*_NONE_OF.get(wish, wish))  # nobody brings up "your emoji habit" to praise it
    elif _is_wanted(clause, wish):
        yield Hint(*wish)


def _is_amount(clause: Clause, word: Token) -> bool:
    """Return whether a word for length describes something else: "detailed comments", "long paragraphs"."""
    if word.wish is None or word.wish[0] != VERBOSITY:
        return False
    if COMMENTS in clause.keys or clause.names("structure.mixed"):
        return True
    return clause.names("structure.prose") and word.wish[1] == "detailed"


def _beside(clause: Clause, at: int, step: int) -> tuple[list[Token], bool]:
    """Return the words on one side of a cue, and whether an unrelated cue cut them short.

    A cue is a word that names a preference, such as "shorter" or "emoji". The words beside it say whether it
    is wanted or refused.
    `step` is 1 for the words after the cue, and -1 for those before it. The nearest comes first.
    """
    cue = clause.words[at]
    found: list[Token] = []
    for word in clause.words[at + 1 :] if step > 0 else reversed(clause.words[:at]):
        # Some cues belong with this one. In "no tables or emoji", the "no" must reach both.
        joined = word.wish == cue.wish or (is_thing(word) and is_thing(cue)) or _is_amount(clause, word)
        if "cue" in word.roles and not joined:
            return found, True
        found.append(word)
    return found, False


def _is_negated(clause: Clause, at: int) -> bool:
    """Return whether the cue at this place is negated. Two kinds of negation cancel each other."""
    word = clause.words[at]
    step = 1 if clause.verb_last else -1
    signs = roles_of([word, *_beside(clause, at, step)[0]]).intersection(NEGATIONS)
    # A negation on the far side counts when it has nothing else to deny: "emoji are not needed".
    others, shared = _beside(clause, at, -step)
    closing = is_thing(word) and any("no" in each.roles for each in others[-1:])
    if not shared and (closing or all(each.roles for each in others)):
        far = roles_of(others).intersection(NEGATIONS)
        if is_thing(word) or clause.verb_last:
            signs = signs or far
        elif "no" in signs:
            signs |= far
    # "Don't skip the details" and "not detailed enough" ask for them.
    return len(signs) == 1


def _ends_with(clause: Clause, wish: Choice) -> bool:
    return [word for word in clause.words if "pause" not in word.roles][-1].wish == wish


def _is_wanted(clause: Clause, wish: Choice) -> bool:
    """Return whether naming the value asks for it. "Your answers are short" may ask for either length."""
    if wish[0] == COMMENTS:
        return clause.lasting or clause.names("verbosity.detailed") or clause.has("welcome")
    if wish == CHOICES["suggestions.normal"]:
        return clause.lasting or clause.has("welcome")
    if wish[0] == EMOJI:
        return clause.has("use", "welcome") or (clause.has(*REQUESTS) and not clause.unknown)
    if clause.has("stock"):  # "always answers at length" is as likely a complaint
        return clause.has("want", "ask")
    if wish[0] in GRADED and clause.has("past"):  # "that was a very formal reply"
        return clause.has("want", "please", "ask")
    if wish[0] in GRADED and clause.has("is", "this"):
        return clause.has("want", "please", "ask", "command")
    if wish[0] in GRADED and clause.has("degree") and _ends_with(clause, wish):  # "a bit brief"
        return clause.has(*REQUESTS, *NEGATIONS, "more")
    return True
