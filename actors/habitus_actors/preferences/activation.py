"""Which evidence controls a key, and when it is enough to activate a value.

1. Only the owner's evidence activates a value, and only a T1 value.
2. The strongest kind of evidence controls a key: explicit, then typed, then behavioral.
3. A key has at most one active value. A key past the cap waits, and evicts nothing.
   A lasting choice is outside the cap: it neither waits nor takes a place.
4. Every activation passes `refusal`, whoever asks for it.
"""

from typing import Literal

from msgspec import Struct

from habitus_codecs.errors import HabitusError
from habitus_codecs.reports import NEVER

from .draft import Draft
from .scoring import score, support_since_rollback
from .state import Hypothesis, LatestSignal, Topic


class Controlling(Struct, frozen=True):
    """The evidence that speaks for a key: its kind, and the value that it backs."""

    kind: Literal["explicit", "typed", "behavioral"]
    value: str


def hypotheses(draft: Draft) -> list[tuple[str, Hypothesis]]:
    """Return every hypothesis of the scope, each with its key."""
    return [(key, each) for key, topic in draft.state.topics.items() for each in topic.hypotheses.values()]


def active_in(topic: Topic | None) -> Hypothesis | None:
    """Return the topic's active hypothesis, if it has one."""
    if topic is None:
        return None
    for hypothesis in topic.hypotheses.values():
        if hypothesis.phase == "active":
            return hypothesis
    return None


def is_lasting(topic: Topic, value: str) -> bool:
    """Return whether the value is the owner's lasting choice for its key."""
    choice = topic.explicit
    return choice is not None and choice.lasting and not choice.ended and choice.value == value


def expires_at(draft: Draft, topic: Topic, hypothesis: Hypothesis) -> int:
    """Return when the hypothesis expires if it gets no more support, which is `NEVER` for a lasting one."""
    if is_lasting(topic, hypothesis.value):
        return NEVER
    return hypothesis.supported_at + draft.config.hypothesis_ttl_ms


def streak_length(draft: Draft, topic: Topic) -> int:
    """Count the turns of the topic's streak that have not decayed, and came after the value's rollback."""
    if not topic.streak.turns:
        return 0
    barred = topic.hypotheses[topic.streak.value].support_barred_through
    return sum([position > barred and at > draft.decayed_through for position, at in topic.streak.turns])


def standing_choice(draft: Draft, topic: Topic) -> str | None:
    """Return the value of the owner's latest explicit choice, unless that has ended, decayed or is barred."""
    choice = topic.explicit
    if choice is None or not _is_live(draft, choice):
        return None
    return choice.value if choice.position > topic.hypotheses[choice.value].choices_barred_through else None


def _is_live(draft: Draft, signal: LatestSignal) -> bool:
    return not signal.ended and (signal.lasting or signal.at > draft.decayed_through)


def controlling(draft: Draft, topic: Topic) -> Controlling | None:
    """Return the evidence that speaks for the key. A stronger kind beats a more recent signal."""
    if chosen := standing_choice(draft, topic):
        return Controlling("explicit", chosen)
    typed = topic.typed
    if (
        typed
        and _is_live(draft, typed)
        and typed.position > topic.hypotheses[typed.value].support_barred_through
    ):
        return Controlling("typed", typed.value)
    return Controlling("behavioral", topic.streak.value) if streak_length(draft, topic) else None


def is_ready(draft: Draft, topic: Topic, hypothesis: Hypothesis) -> bool:
    """Return whether a waiting hypothesis is backed by the controlling evidence, and by enough of it."""
    if hypothesis.phase != "shadow":
        return False
    config, control = draft.config, controlling(draft, topic)
    if control is None or control.value != hypothesis.value:
        return False
    if control.kind == "explicit":
        return True
    if control.kind == "behavioral":
        return streak_length(draft, topic) >= config.min_behavioral_signals_for_activation
    scored = score(topic, hypothesis.value, support_since_rollback(hypothesis), draft.now, config)
    return (
        scored.supporting >= config.min_signals_for_activation
        and scored.confidence >= config.min_confidence_bps
        and scored.contradiction <= config.max_contradiction_bps
    )


def refusal(draft: Draft, key: str, hypothesis: Hypothesis) -> HabitusError | None:
    """Return why the hypothesis cannot be activated now, or None if it can.

    This is the one gate for autonomous activation, the model's tool and the Host alike.
    """
    topics = draft.state.topics
    if not draft.catalog.speaks(key, hypothesis.value):
        return HabitusError("forbidden-tier", "only a T1 preference can be activated")
    if not is_ready(draft, topics[key], hypothesis):
        return HabitusError("not-ready", "it is not a shadow hypothesis with enough evidence from its owner")
    if _places_taken(draft) >= draft.config.max_active_overlays and not is_lasting(
        topics[key], hypothesis.value
    ):
        return HabitusError("not-ready", "as many preferences are active as max_active_overlays allows")
    if active_in(topics[key]):
        return HabitusError("conflict", "another value of this key is active")
    return None


def _places_taken(draft: Draft) -> int:
    """Count the active values that take a place under the cap: those that are shown, and do not last."""
    return sum(
        draft.catalog.speaks(key, each.value) and not is_lasting(draft.state.topics[key], each.value)
        for key, each in hypotheses(draft)
        if each.phase == "active"
    )


def candidate(draft: Draft) -> tuple[str, Hypothesis] | None:
    """Return the hypothesis to activate next, with its key, or None if none can be activated."""
    ready = []
    for key, topic in draft.state.topics.items():
        for each in topic.hypotheses.values():
            # This runs for every message, so the cheap parts of `refusal` are tested first.
            if each.phase == "shadow" and is_ready(draft, topic, each) and not refusal(draft, key, each):
                ready.append((key, each))
    if not (ready and draft.running):
        return None
    return min(ready, key=lambda found: _rank(draft, *found))


def _rank(draft: Draft, key: str, hypothesis: Hypothesis) -> tuple[int, int, int, str]:
    """Return a sort key that puts first the most confident, then the best supported, then the newest."""
    scored = score(draft.state.topics[key], hypothesis.value, hypothesis.support, draft.now, draft.config)
    return -scored.confidence, -scored.supporting, -hypothesis.updated_at, hypothesis.id
