"""When `memory.retention = long-term` is proposed to the memory, and how that ends.

1. A scope has at most one open proposal, whose state changes only by `TABLE`.
2. A proposal or its cancellation enters the outbox in the commit that decides it.
3. A late result never revives what was forgotten or superseded.
4. The owner's latest choice stands: `session-only` ends an approval, and `long-term` may follow a rejection.
"""

from bisect import bisect_left

from msgspec.structs import replace

from habitus_codecs.catalog import PROMOTABLE
from habitus_codecs.config import DAY
from habitus_codecs.identity import Lineage, Scope
from habitus_codecs.memory import TEXT, Acknowledgement, CancelReason, Proposal
from habitus_codecs.messages import Promote
from habitus_codecs.reports import PromotionState, Reason
from habitus_codecs.signals import Signal, Source, explicit

from .activation import controlling, expires_at
from .draft import Draft
from .scoring import Score, score, weight
from .state import Hypothesis, Job, Promotion, Tally, Topic
from .transitions import can_move, move

KEY, VALUE = PROMOTABLE
MIN_SIGNALS, MIN_CHANNELS, MIN_CONFIDENCE, MAX_CONTRADICTION = 3, 2, 8500, 1500
LIFETIME = 7 * DAY
_CHANNELS: dict[str, Source] = {"chat": "direct-owner-feedback", "choice": "signed-ui-feedback"}

_ENDS: set[PromotionState] = {"confirmed", "rejected", "expired", "conflicted", "stale-owner", "cancelled"}
# The states that each state may change to.
TABLE: dict[PromotionState, set[PromotionState]] = {
    "pending": {"submitted", *_ENDS},
    "submitted": _ENDS,
    # The owner may have answered just before the deadline.
    "expired": {"confirmed", "rejected"},
    # The memory had committed it first, and the record stays.
    "cancelled": {"already-confirmed"},
}
OPEN = ("pending", "submitted")
# The results that also move the hypothesis, each with the reason for that move.
_REASONS: dict[str, Reason] = {"confirmed": "confirmed", "rejected": "owner-rejected"}


def scope_of(id: str) -> bytes | None:
    """Return the id of the scope that made the proposal with this id, or None if the id is malformed."""
    try:
        return bytes.fromhex(id.partition("-")[0]) or None
    except ValueError:
        return None


def _open_promotion(draft: Draft) -> Promotion | None:
    """Return the scope's promotion if it still awaits the owner's answer."""
    promotion = draft.state.promotion
    return promotion if promotion and promotion.state in OPEN else None


def weigh(draft: Draft, names: Scope, signal: Signal) -> None:
    """After the owner's signal on a T2 key, make a proposal or withdraw the one that it speaks against."""
    if signal.key != KEY:
        return
    topic = draft.state.topics[KEY]
    control = controlling(draft, topic)
    wanted = control.value if control else None
    if signal.value != VALUE:
        cancel(draft, "superseded")
        if wanted == signal.value:
            _end_consent(draft)
        return
    hypothesis = topic.hypotheses[VALUE]
    if hypothesis.phase != "proposed" or wanted != VALUE or _open_promotion(draft):
        return
    if approved := draft.rows.consent(draft.state.fence.generation):
        # The approval has outlived a forget, so there is nothing to ask.
        draft.update(promotion=Promotion(approved, "confirmed", draft.now))
        move(draft, KEY, hypothesis, "confirmed")
    else:
        _propose(draft, names, topic, hypothesis)


def _propose(draft: Draft, names: Scope, topic: Topic, hypothesis: Hypothesis) -> None:
    """Put a proposal into the outbox, if the evidence is convincing and came through enough channels."""
    scored = score(topic, VALUE, hypothesis.support, draft.now, draft.config)
    channels = sum(at > draft.decayed_through for at in hypothesis.channels.values())
    if channels < MIN_CHANNELS or not _is_convincing(scored):
        return
    digest = draft.state.fence.lineage
    proposal = Proposal(
        id=f"{draft.commit.scope.hex()}-{draft.next_serial()}",
        user=names.user,
        workspace=names.workspace,
        preset=names.preset,
        owner_generation=draft.state.fence.generation,
        key=KEY,
        value=VALUE,
        text=TEXT,
        confidence_bps=scored.confidence,
        contradiction_bps=scored.contradiction,
        supporting_signals=scored.supporting,
        channels=channels,
        observed_at=draft.now,
        deadline_at=min(expires_at(draft, topic, hypothesis), draft.now + LIFETIME),
        lineage=Lineage(digest.hex(), 0) if digest else Lineage(names.user),
    )
    draft.update(promotion=Promotion(proposal.id, "pending", proposal.deadline_at))
    draft.commit.jobs.append(Job(proposal.id, proposal))


def _end_consent(draft: Draft) -> None:
    """Delete the record that the owner had approved. A host's memory that cannot delete one keeps it."""
    promotion, record = draft.state.promotion, draft.rows.consent(draft.state.fence.generation)
    committed = promotion is not None and promotion.state in ("confirmed", "already-confirmed")
    if record is None and promotion and committed and draft.rows.can_remove():
        record = promotion.id
    if record is None:
        return
    draft.commit.withdrawn = record
    if promotion and promotion.id == record:
        _on_record_deleted(draft, promotion)


def _is_convincing(scored: Score) -> bool:
    return (
        scored.supporting >= MIN_SIGNALS
        and scored.confidence >= MIN_CONFIDENCE
        and scored.contradiction <= MAX_CONTRADICTION
    )


def needs(draft: Draft, hypothesis: Hypothesis) -> dict[str, int]:
    """Return the fewest further choices that would lead to a proposal now, by channel.

    The names are "chat" and "choice" for a channel that has not been used, and "any" for the rest.
    """
    if hypothesis.phase == "confirmed" or _open_promotion(draft):
        return {}
    topic, support, per_choice = draft.state.topics[KEY], hypothesis.support, weight(explicit(KEY, VALUE))

    def is_enough(choices: int) -> bool:
        added = choices * per_choice
        tally = Tally(support.count + choices, support.weight + added, support.moment + added * draft.now)
        return _is_convincing(score(topic, VALUE, tally, draft.now, draft.config))

    live = {channel for channel, at in hypothesis.channels.items() if at > draft.decayed_through}
    needed = {name: 1 for name, source in _CHANNELS.items() if f"explicit-selection/{source}" not in live}
    # More choices never lower the score, so a binary search finds the fewest that are enough.
    fewest = bisect_left(range(2**32), True, lo=1, key=is_enough)
    if fewest > len(needed):
        needed["any"] = fewest - len(needed)
    return needed


def cancel(draft: Draft, reason: CancelReason) -> None:
    """End the open promotion, if there is one, and put its cancellation into the outbox."""
    if promotion := _open_promotion(draft):
        _set_state(draft, promotion, "expired" if reason == "expired" else "cancelled")
        draft.commit.jobs.append(Job(promotion.id, cancel=reason))


def _overdue_since(draft: Draft) -> int | None:
    """Return when the open promotion ran out of time, or None if it has not."""
    promotion = _open_promotion(draft)
    if promotion is None:
        return None
    hypothesis, end = draft.state.topics[KEY].hypotheses[VALUE], promotion.deadline
    if hypothesis.phase == "expired":
        end = min(end, hypothesis.supported_at + draft.config.hypothesis_ttl_ms)
    return end if end <= draft.now else None


def cancel_if_overdue(draft: Draft) -> None:
    """Cancel the open promotion if it has run out of time.

    A cancellation cannot be undone, so it waits until the time is confirmed.
    """
    end = _overdue_since(draft)
    if end is not None and end <= draft.rows.confirmed(draft.now):
        cancel(draft, "expired")


def apply_result(draft: Draft, message: Promote) -> Acknowledgement:
    """Note what the memory did with a proposal, and return the acknowledgement to send back to it."""
    promotion, outcome = draft.state.promotion, message.outcome
    if promotion is None or promotion.id != message.id:
        return "cancelled"
    if outcome == "deleted":
        return _on_record_deleted(draft, promotion)
    if promotion.state == outcome:
        return "replayed"
    if outcome not in TABLE.get(promotion.state, ()):
        return "cancelled" if promotion.state in ("cancelled", "already-confirmed") else "conflict"
    _set_state(draft, promotion, outcome)
    draft.commit.finished = promotion.id
    hypothesis = draft.state.topics[KEY].hypotheses[VALUE]
    if outcome in _REASONS and can_move(draft, KEY, hypothesis, _REASONS[outcome]):
        move(draft, KEY, hypothesis, _REASONS[outcome])
    return "applied"


def _on_record_deleted(draft: Draft, promotion: Promotion) -> Acknowledgement:
    """End a confirmed promotion whose record the owner has deleted from the memory."""
    hypothesis = draft.state.topics[KEY].hypotheses[VALUE]
    if (promotion.state, hypothesis.phase) != ("confirmed", "confirmed"):
        return "cancelled"
    _set_state(draft, promotion, "cancelled")
    move(draft, KEY, hypothesis, "owner-rejected")
    return "applied"


def _set_state(draft: Draft, promotion: Promotion, state: PromotionState) -> None:
    """Put the promotion into a new state, and tell the host."""
    draft.update(promotion=replace(promotion, state=state))
    draft.emit("promotion", KEY, VALUE, state)
