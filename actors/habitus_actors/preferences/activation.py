"""Which evidence controls a key, and when it is enough to activate a value.

1. Only the owner's evidence activates a value, and only a T1 value.
2. The strongest class controls a key: explicit, then typed, then behavioral.
3. A key has at most one active value. A key past the cap waits, and evicts nothing.
   A lasting choice is outside the cap: it neither waits nor takes a place.
4. Every activation passes `refusal`, whoever asks for it.
"""

from typing import Literal

from habitus_codecs.errors import HabitusError
from habitus_codecs.reports import NEVER

from .draft import Draft
from .scoring import fresh, score
from .state import Hypothesis, Position, Topic

Class = Literal["explicit", "typed", "behavioral"]


def hypotheses(d: Draft) -> list[tuple[str, Hypothesis]]:
    return [(key, h) for key, topic in d.state.topics.items() for h in topic.hypotheses.values()]


def active_in(topic: Topic | None) -> Hypothesis | None:
    for hypothesis in topic.hypotheses.values() if topic else ():
        if hypothesis.phase == "active":
            return hypothesis
    return None


def active(d: Draft) -> dict[str, Hypothesis]:
    """By key, in key order."""
    return {
        key: h
        for key, topic in sorted(d.state.topics.items())
        for h in topic.hypotheses.values()
        if h.phase == "active" and d.catalog.speaks(key, h.value)
    }


def lasts(topic: Topic, value: str) -> bool:
    """Whether the value is the owner's lasting choice for its key."""
    mark = topic.explicit
    return mark is not None and mark.lasting and not mark.spent and mark.value == value


def expires_at(d: Draft, topic: Topic, hypothesis: Hypothesis) -> int:
    if lasts(topic, hypothesis.value):
        return NEVER
    return hypothesis.supported_at + d.config.hypothesis_ttl_ms


def streak(d: Draft, topic: Topic) -> int:
    if not topic.streak.turns:
        return 0
    floor, window = topic.hypotheses[topic.streak.value].floor, d.window
    return sum([position > floor and at > window for position, at in topic.streak.turns])


def bar(hypothesis: Hypothesis, explicit: bool) -> Position:
    """Support up to here cannot bring it back. A slow turn's choice outlasts what other turns overruled."""
    return hypothesis.vetoed if explicit else hypothesis.floor


def controlling(d: Draft, topic: Topic) -> tuple[Class, str] | None:
    """The class and value of the signal that speaks for the key. Class beats recency."""
    for mark, explicit in (topic.explicit, True), (topic.typed, False):
        if (
            mark
            and not mark.spent
            and (mark.lasting or mark.at > d.window)
            and mark.position > bar(topic.hypotheses[mark.value], explicit)
        ):
            return "explicit" if explicit else "typed", mark.value
    return ("behavioral", topic.streak.value) if streak(d, topic) else None


def is_ready(d: Draft, topic: Topic, hypothesis: Hypothesis) -> bool:
    config = d.config
    if hypothesis.phase != "shadow":
        return False
    match controlling(d, topic):
        case ("explicit", hypothesis.value):
            return True
        case ("behavioral", hypothesis.value):
            return streak(d, topic) >= config.min_behavioral_signals_for_activation
        case ("typed", hypothesis.value):
            since = score(topic, hypothesis.value, fresh(hypothesis), d.now, config)
            return (
                since.supporting >= config.min_signals_for_activation
                and since.confidence >= config.min_confidence_bps
                and since.contradiction <= config.max_contradiction_bps
            )
    return False


def refusal(d: Draft, key: str, hypothesis: Hypothesis) -> HabitusError | None:
    """The one gate, for autonomous activation, the model's tool and the Host alike."""
    topic = d.state.topics[key]
    if not d.catalog.speaks(key, hypothesis.value):
        return HabitusError("forbidden-tier", "only a T1 preference can be activated")
    if not is_ready(d, topic, hypothesis):
        return HabitusError("not-ready", "it is not a shadow hypothesis with enough evidence from its owner")
    capped = sum(not lasts(d.state.topics[other], h.value) for other, h in active(d).items())
    if capped >= d.config.max_active_overlays and not lasts(topic, hypothesis.value):
        return HabitusError("not-ready", "as many preferences are active as max_active_overlays allows")
    if active_in(topic):
        return HabitusError("conflict", "another value of this key is active")
    return None


def candidate(d: Draft) -> tuple[str, Hypothesis] | None:
    """The hypothesis to activate next."""

    ready = [
        (key, h)
        for key, topic in d.state.topics.items()
        for h in topic.hypotheses.values()
        if h.phase == "shadow" and is_ready(d, topic, h) and not refusal(d, key, h)
    ]
    return min(ready, key=lambda found: _rank(d, *found)) if ready and d.running else None


def _rank(d: Draft, key: str, h: Hypothesis) -> tuple[int, int, int, str]:
    scored = score(d.state.topics[key], h.value, h.support, d.now, d.config)
    return -scored.confidence, -scored.supporting, -h.updated_at, h.id
