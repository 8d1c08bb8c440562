"""What the passing of time does to a scope, and when the scope next needs maintenance.

1. The tallies hold exactly the stored signals that are later than `decayed_through`, so no read scans them.
2. Decay is no change: only evidence or a transition raises a version.
3. A signal is deleted only by a confirmed time, so a clock that is ahead destroys nothing.
"""

from . import lifetime, offers, promotion
from .activation import candidate, expires_at
from .draft import Draft
from .scoring import tallied
from .transitions import CAN_EXPIRE, move


def decay(draft: Draft) -> None:
    """Take out of the tallies the signals that have now decayed to nothing.

    If the clock has gone back or the TTL has grown, put back the signals that count again.
    """
    state = draft.state
    old, new = state.decayed_through, draft.decayed_through
    if old <= new and (state.oldest_tallied_at is None or state.oldest_tallied_at > new):
        return
    sign = -1 if old <= new else 1
    topics = dict(state.topics)
    for row in draft.rows.signals(after=min(old, new), through=max(old, new), limit=None):
        if row.signal.key in topics:
            topics[row.signal.key] = tallied(topics[row.signal.key], row, sign)
    live = draft.rows.signals(after=new, through=None, limit=1)
    draft.update(topics=topics, decayed_through=new, oldest_tallied_at=live[0].at if live else None)


def settle(draft: Draft) -> None:
    """End the hypotheses, the promotion and the offers whose time is up, then activate what is ready."""
    lifetime.expire(draft)
    if draft.state.promotion:
        promotion.cancel_if_overdue(draft)
    if draft.state.offer or draft.state.queued:
        offers.drop_lapsed(draft)
    while draft.config.autonomous_t1_enabled and (ready := candidate(draft)):
        key, hypothesis = ready
        move(draft, key, hypothesis, "activated")


def sweep(draft: Draft, limit: int) -> int:
    """Delete up to `limit` of the oldest signals that are past their TTL, and return how many."""
    state = draft.state
    if state.oldest_stored_at is None or state.oldest_stored_at > draft.decayed_through:
        return 0
    oldest = draft.rows.signals(after=-1, through=None, limit=limit + 1)
    through = draft.rows.confirmed(draft.now) - draft.config.signal_ttl_ms
    deleted = sum(row.at <= through for row in oldest[:limit])
    if deleted:
        draft.commit.swept = oldest[deleted - 1]
    kept = oldest[deleted:]
    draft.update(signals=state.signals - deleted, oldest_stored_at=kept[0].at if kept else None)
    if not (draft.state.signals or state.topics or state.offer):
        draft.update(names=None)  # A name is stored only beside evidence.
    return deleted


def next_due(draft: Draft) -> int | None:
    """Return when maintenance next has work in this scope, or None if nothing in it can lapse."""
    state = draft.state
    times = [
        expires_at(draft, topic, hypothesis)
        for topic in state.topics.values()
        for hypothesis in topic.hypotheses.values()
        if hypothesis.phase in CAN_EXPIRE
    ]
    if state.oldest_stored_at is not None:
        times.append(state.oldest_stored_at + draft.config.signal_ttl_ms)
    if state.promotion and state.promotion.state in promotion.OPEN:
        times.append(state.promotion.deadline)
    if state.offer or state.queued:
        times += offers.ends(draft).values()
    return min(times) if times else None
