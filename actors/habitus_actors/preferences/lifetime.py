"""How long a value lives.

1. It expires once its owner has not supported it for a lifetime, unless it is a lasting choice.
2. That a choice lasts is stored with it, so a program with other settings cannot make it expire.
3. An expiry by a clock that was ahead is undone when the clock is back.
"""

from msgspec.structs import replace

from .activation import active_in, lasts
from .draft import Draft
from .state import Hypothesis
from .transitions import MORTAL, move, tier


def choices_last(d: Draft, key: str) -> bool:
    """Whether an explicit choice for this key lasts. A T2 choice is only a proposal, and does not."""
    return d.config.lasting_choices and tier(d, key) == "T1"


def expire(d: Draft) -> None:
    """Bring each hypothesis in line with the clock."""
    lapsed = d.now - d.config.hypothesis_ttl_ms
    for key, topic in d.state.topics.items():
        for h in topic.hypotheses.values():
            if h.expiry and expired_early(d, h):
                _undo_expiry(d, key, h)
        mark = d.state.topics[key].explicit
        # A choice that still stands from before the setting was turned on lasts too.
        if mark and not (mark.lasting or mark.spent) and choices_last(d, key):
            d.update_topic(key, explicit=replace(mark, lasting=True))
        for h in d.state.topics[key].hypotheses.values():
            if h.supported_at <= lapsed and h.phase in MORTAL and not lasts(d.state.topics[key], h.value):
                move(d, key, h, "expired")


def expired_early(d: Draft, h: Hypothesis) -> bool:
    """Whether the clock has gone back to a time at which it had not yet expired."""
    return h.expiry is not None and d.now < min(h.expiry.at, h.supported_at + d.config.hypothesis_ttl_ms)


def _undo_expiry(d: Draft, key: str, h: Hypothesis) -> None:
    """Give back what the expiry took, unless the owner has settled on another value since."""
    topic, expiry = d.state.topics[key], h.expiry
    assert expiry is not None
    mark = topic.explicit if topic.explicit and topic.explicit.value == h.value else None
    if (expiry.chosen and mark is None) or (expiry.phase == "active" and active_in(topic)):
        d.put(key, replace(h, expiry=None))
        return
    if expiry.chosen and mark:
        d.update_topic(key, explicit=replace(mark, spent=False))
    move(d, key, h, "activated" if expiry.phase == "active" else "evidence-updated")
