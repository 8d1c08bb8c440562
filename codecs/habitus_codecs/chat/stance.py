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
    return (
        [hint for at in clause.cues for hint in _read(clause, at)] if len(clause.words) <= _MAX_WORDS else []
    )


def _read(clause: Clause, at: int) -> Iterator[Hint]:
    word = clause.words[at]
    wish, gripe = word.wish, word.gripe
    before, after = roles_of(_beside(clause, at, -1)[0]), roles_of(_beside(clause, at, 1)[0])
    negated = _is_negated(clause, at) != ("remark" in before)  # "why the lists?" asks for none
    too, fewer = "too" in before or "after" in after, "fewer" in before | after | word.roles
    if _is_amount(clause, word) or (wish in _COUNTED and "number" in before):  # "in 3 paragraphs" is a task
        return
    if gripe and not (wish and (negated or too or clause.has("undo"))):
        # Alone, "verbose" is a complaint. After "be" it is a wish.
        objected = fewer if wish else clause.objecting
        unasked = not clause.has("command", "use", "want", "manner", "ask") or (
            not wish and clause.has("you")
        )
        if objected or (unasked and "stock" not in word.roles):
            yield Hint(*gripe)
            return
    if wish is None:
        return
    if clause.has("undo"):
        yield Hint(*(_NONE_OF.get(wish, wish) if negated else wish), against=True)
    elif too and wish in _TOO:
        yield Hint(*_TOO[wish])
        if negated and not clause.has("remark"):
            yield Hint(*wish, against=True)
    elif negated:
        if is_thing(word) or not clause.has("this"):
            yield Hint(*wish, against=True)
            if wish in _WITHOUT:
                yield Hint(*_WITHOUT[wish])
    elif wish in _WITHOUT and (fewer or (wish[0] == COMMENTS and clause.names("verbosity.concise"))):
        yield Hint(*_WITHOUT[wish])
    elif wish[0] in (EMOJI, COMMENTS) and clause.has("you") and not clause.has(*REQUESTS, "welcome"):
        yield Hint(*_NONE_OF.get(wish, wish))  # nobody brings up "your emoji habit" to praise it
    elif _is_wanted(clause, wish):
        yield Hint(*wish)


def _is_amount(clause: Clause, word: Token) -> bool:
    """In "detailed comments" and "long paragraphs", the length is theirs."""
    if word.wish is None or word.wish[0] != VERBOSITY:
        return False
    if COMMENTS in clause.keys or clause.names("structure.mixed"):
        return True
    return clause.names("structure.prose") and word.wish[1] == "detailed"


def _beside(clause: Clause, at: int, step: int) -> tuple[list[Token], bool]:
    """The words on one side of a cue, up to the next cue, and whether there is such a one."""
    cue = clause.words[at]
    found: list[Token] = []
    for word in clause.words[at + 1 :] if step > 0 else reversed(clause.words[:at]):
        # One "no" covers a run of things.
        joined = word.wish == cue.wish or (is_thing(word) and is_thing(cue)) or _is_amount(clause, word)
        if "cue" in word.roles and not joined:
            return found, True
        found.append(word)
    return found, False


def _is_negated(clause: Clause, at: int) -> bool:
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


def _is_wanted(clause: Clause, wish: Choice) -> bool:
    """Whether naming it asks for it. "Your answers are short" may ask for either length."""
    if wish[0] == COMMENTS:
        return clause.lasting or clause.names("verbosity.detailed") or clause.has("welcome")
    if wish == CHOICES["suggestions.normal"]:
        return clause.lasting or clause.has("welcome")
    if wish[0] == EMOJI:
        return clause.has("use", "welcome") or (clause.has(*REQUESTS) and not clause.unknown)
    if clause.has("stock"):  # "always answers at length" is as likely a complaint
        return clause.has("want", "ask")
    if wish[0] in GRADED and clause.has("is", "this"):
        return clause.has("want", "please", "ask", "command")
    return True
