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
from .transitions import can, move

KEY, VALUE = PROMOTABLE
MIN_SIGNALS, MIN_CHANNELS, MIN_CONFIDENCE, MAX_CONTRADICTION = 3, 2, 8500, 1500
LIFETIME = 7 * DAY
_CHANNELS: dict[str, Source] = {"chat": "direct-owner-feedback", "choice": "signed-ui-feedback"}

_ENDS: set[PromotionState] = {"confirmed", "rejected", "expired", "conflicted", "stale-owner", "cancelled"}
TABLE: dict[PromotionState, set[PromotionState]] = {
    "pending": {"submitted", *_ENDS},
    "submitted": _ENDS,
    # The owner may have answered just before the deadline.
    "expired": {"confirmed", "rejected"},
    # The memory had committed it first, and the record stays.
    "cancelled": {"already-confirmed"},
}
OPEN = ("pending", "submitted")
_DECIDES: dict[str, Reason] = {"confirmed": "confirmed", "rejected": "owner-rejected"}


def scope_of(id: str) -> bytes | None:
    try:
        return bytes.fromhex(id.partition("-")[0]) or None
    except ValueError:
        return None


def weigh(d: Draft, names: Scope, signal: Signal) -> None:
    """After the owner's signal on a T2 key: propose, or withdraw the proposal that it speaks against."""
    if signal.key != KEY:
        return
    topic = d.state.topics[KEY]
    _, latest = controlling(d, topic) or ("", "")
    if signal.value != VALUE:
        cancel(d, "superseded")
        if latest == signal.value:
            _end_consent(d)
        return
    h = topic.hypotheses[VALUE]
    if h.phase != "proposed" or latest != VALUE or (d.state.promotion and d.state.promotion.state in OPEN):
        return
    if approved := d.rows.consent(d.state.fence.generation):
        # The approval has outlived a forget, so there is nothing to ask.
        d.update(promotion=Promotion(approved, "confirmed", d.now))
        move(d, KEY, h, "confirmed")
    else:
        _propose(d, names, topic, h)


def _propose(d: Draft, names: Scope, topic: Topic, h: Hypothesis) -> None:
    """Put it to the memory, if the evidence is enough."""
    scored = score(topic, VALUE, h.support, d.now, d.config)
    channels = sum(at > d.window for at in h.channels.values())
    if channels < MIN_CHANNELS or not _convinces(scored):
        return
    proposal = Proposal(
        id=f"{d.commit.scope.hex()}-{d.serial()}",
        user=names.user,
        workspace=names.workspace,
        preset=names.preset,
        owner_generation=d.state.fence.generation,
        key=KEY,
        value=VALUE,
        text=TEXT,
        confidence_bps=scored.confidence,
        contradiction_bps=scored.contradiction,
        supporting_signals=scored.supporting,
        channels=channels,
        observed_at=d.now,
        deadline_at=min(expires_at(d, topic, h), d.now + LIFETIME),
        lineage=Lineage(digest.hex(), 0) if (digest := d.state.fence.lineage) else Lineage(names.user),
    )
    d.update(promotion=Promotion(proposal.id, "pending", proposal.deadline_at))
    d.commit.jobs.append(Job(proposal.id, proposal))


def _end_consent(d: Draft) -> None:
    """Delete the record that the owner had approved. A host's memory that cannot delete one keeps it."""
    promotion, record = d.state.promotion, d.rows.consent(d.state.fence.generation)
    committed = promotion is not None and promotion.state in ("confirmed", "already-confirmed")
    if record is None and promotion and committed and d.rows.can_remove():
        record = promotion.id
    if record is None:
        return
    d.commit.withdrawn = record
    if promotion and promotion.id == record:
        _deleted(d, promotion)


def _convinces(scored: Score) -> bool:
    return (
        scored.supporting >= MIN_SIGNALS
        and scored.confidence >= MIN_CONFIDENCE
        and scored.contradiction <= MAX_CONTRADICTION
    )


def needs(d: Draft, h: Hypothesis) -> dict[str, int]:
    """The fewest further signals that would propose it now, by the channel that they must come through."""
    if h.phase == "confirmed" or (d.state.promotion and d.state.promotion.state in OPEN):
        return {}
    each, has = weight(explicit(KEY, VALUE)), h.support

    def enough(more: int) -> bool:
        support = Tally(has.count + more, has.weight + more * each, has.moment + more * each * d.now)
        return _convinces(score(d.state.topics[KEY], VALUE, support, d.now, d.config))

    missing = {
        name: 1
        for name, source in _CHANNELS.items()
        if h.channels.get(f"explicit-selection/{source}", d.window) <= d.window
    }
    spare = bisect_left(range(2**32), True, lo=1, key=enough) - len(missing)
    return missing | ({"any": spare} if spare > 0 else {})


def cancel(d: Draft, reason: CancelReason) -> None:
    promotion = d.state.promotion
    if promotion and promotion.state in OPEN:
        _become(d, promotion, "expired" if reason == "expired" else "cancelled")
        d.commit.jobs.append(Job(promotion.id, cancel=reason))


def _overdue_since(d: Draft) -> int | None:
    """When the open promotion ran out of time, if it has."""
    promotion = d.state.promotion
    if promotion is None or promotion.state not in OPEN:
        return None
    h, end = d.state.topics[KEY].hypotheses[VALUE], promotion.deadline
    if h.phase == "expired":
        end = min(end, h.supported_at + d.config.hypothesis_ttl_ms)
    return end if end <= d.now else None


def lapse(d: Draft) -> None:
    """A cancellation cannot be undone, so it waits until the time is confirmed."""
    if (end := _overdue_since(d)) is not None and end <= d.rows.confirmed(d.now):
        cancel(d, "expired")


def project(d: Draft, message: Promote) -> Acknowledgement:
    promotion, outcome = d.state.promotion, message.outcome
    if promotion is None or promotion.id != message.id:
        return "cancelled"
    if outcome == "deleted":
        return _deleted(d, promotion)
    if promotion.state == outcome:
        return "replayed"
    if outcome not in TABLE.get(promotion.state, ()):
        return "cancelled" if promotion.state in ("cancelled", "already-confirmed") else "conflict"
    _become(d, promotion, outcome)
    d.commit.finished = promotion.id
    h = d.state.topics[KEY].hypotheses[VALUE]
    if outcome in _DECIDES and can(d, KEY, h, _DECIDES[outcome]):
        move(d, KEY, h, _DECIDES[outcome])
    return "applied"


def _deleted(d: Draft, promotion: Promotion) -> Acknowledgement:
    """The owner has deleted the record."""
    h = d.state.topics[KEY].hypotheses[VALUE]
    if (promotion.state, h.phase) != ("confirmed", "confirmed"):
        return "cancelled"
    _become(d, promotion, "cancelled")
    move(d, KEY, h, "owner-rejected")
    return "applied"


def _become(d: Draft, promotion: Promotion, state: PromotionState) -> None:
    d.update(promotion=replace(promotion, state=state))
    d.emit("promotion", KEY, VALUE, state)
