"""How long a value lives.

1. It expires once its owner has not supported it for a lifetime, unless it is a lasting choice.
2. That a choice lasts is stored with it, so a program with other settings cannot make it expire.
3. An expiry by a clock that was ahead is undone when the clock is back.
"""

from msgspec.structs import replace

from .activation import active_in, is_lasting
from .draft import Draft
from .state import Expiry, Hypothesis
from .transitions import CAN_EXPIRE, move, tier


def choices_last(draft: Draft, key: str) -> bool:
    """Return whether an explicit choice for this key lasts. A T2 choice is only a proposal, and does not."""
    return draft.config.lasting_choices and tier(draft, key) == "T1"


def expire(draft: Draft) -> None:
    """Expire each hypothesis whose lifetime is over, and undo the expiries that came too early."""
    lapsed_through = draft.now - draft.config.hypothesis_ttl_ms
    # Each step may replace the topic, so the next step reads it from the draft again.
    for key, topic in draft.state.topics.items():
        for hypothesis in topic.hypotheses.values():
            if hypothesis.expiry and expired_early(draft, hypothesis):
                _undo_expiry(draft, key, hypothesis, hypothesis.expiry)
        if draft.config.lasting_choices:
            _make_choice_lasting(draft, key)
        for hypothesis in draft.state.topics[key].hypotheses.values():
            has_lapsed = hypothesis.supported_at <= lapsed_through and hypothesis.phase in CAN_EXPIRE
            if has_lapsed and not is_lasting(draft.state.topics[key], hypothesis.value):
                move(draft, key, hypothesis, "expired")


def _make_choice_lasting(draft: Draft, key: str) -> None:
    """Mark as lasting a choice that still stands from before `lasting_choices` was turned on."""
    choice = draft.state.topics[key].explicit
    if choice and not (choice.lasting or choice.ended) and choices_last(draft, key):
        draft.update_topic(key, explicit=replace(choice, lasting=True))


def expired_early(draft: Draft, hypothesis: Hypothesis) -> bool:
    """Return whether the clock has gone back to a time at which the hypothesis had not yet expired."""
    end_of_life = hypothesis.supported_at + draft.config.hypothesis_ttl_ms
    return hypothesis.expiry is not None and draft.now < min(hypothesis.expiry.at, end_of_life)


def _undo_expiry(draft: Draft, key: str, hypothesis: Hypothesis, expiry: Expiry) -> None:
    """Give back what the expiry took, unless the owner has settled on another value since."""
    topic = draft.state.topics[key]
    choice = topic.explicit if topic.explicit and topic.explicit.value == hypothesis.value else None
    chose_another = expiry.ended_choice and choice is None
    another_is_active = expiry.phase == "active" and active_in(topic) is not None
    if chose_another or another_is_active:
        draft.put_hypothesis(key, replace(hypothesis, expiry=None))
        return
    if expiry.ended_choice and choice:
        draft.update_topic(key, explicit=replace(choice, ended=False))
    move(draft, key, hypothesis, "activated" if expiry.phase == "active" else "evidence-updated")
