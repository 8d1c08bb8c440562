"""What a new signal does to its key, and what the passing of time does.

1. The tallies hold exactly the stored signals that are later than the horizon, so no read scans history.
2. Turns may complete in any order. The latest explicit choice, by admission, wins at once.
3. Weaker evidence never removes an explicit choice, and an observation removes nothing.
4. Decay is no change: only evidence or a transition raises a version.
"""

from msgspec.structs import replace

from habitus_codecs.identity import Scope
from habitus_codecs.signals import Signal

from . import lifetime, offers, promotion
from .activation import active_in, bar, candidate, controlling, expires_at, hypotheses, refusal, streak
from .draft import Draft
from .scoring import add, eligible
from .state import START, Evidence, Hypothesis, Mark, Position, Streak, Topic
from .transitions import MORTAL, can, create, move, roll_back


def record(
    d: Draft, names: Scope, signal: Signal, position: Position, at: int, reply_to: bytes | None = None
) -> None:
    """Store a signal, and let it move the hypotheses of its key."""
    tier, state = d.catalog.tier(signal.key), d.state
    if at <= d.window or tier is None:
        return
    row = Evidence(at, d.serial(), position, signal)
    d.commit.signals.append(row)
    d.update(
        names=names,
        used=True,
        signals=state.signals + 1,
        next_at=at if state.next_at is None else min(at, state.next_at),
        first_at=at if state.first_at is None else min(at, state.first_at),
    )
    if tier == "T0":
        return
    topic = state.topics.get(signal.key) or Topic()
    siblings = {
        value: replace(h, version=h.version + 1, updated_at=d.now) for value, h in topic.hypotheses.items()
    }
    if signal.stance == "support":
        own = siblings.get(signal.value) or create(d, signal.key, signal.value)
        siblings[signal.value] = _supported(own, row, tier)
    topic = _counted(replace(topic, hypotheses=siblings), row, 1)
    # A turn that finishes after its hypothesis would have expired is evidence, but decides nothing.
    decides = eligible(signal) and (_lasts(d, signal) or at + d.config.hypothesis_ttl_ms > d.now)
    d.update(topics={**state.topics, signal.key: _marked(d, topic, row) if decides else topic})
    if decides:
        _react(d, row, reply_to)
        if tier == "T2":
            promotion.weigh(d, names, signal)


def _lasts(d: Draft, signal: Signal) -> bool:
    return signal.interpretation == "explicit-selection" and lifetime.choices_last(d, signal.key)


def _supported(h: Hypothesis, row: Evidence, tier: str) -> Hypothesis:
    """A T1 expiry follows the owner's support, and others' only while the owner has given none."""
    signal, at = row.signal, max(row.at, h.supported_at)
    if not eligible(signal):
        return replace(h, supported_at=at) if tier == "T2" or h.latest == START else h
    if tier == "T2":
        channel = f"{signal.interpretation}/{signal.source}"
        h = replace(h, channels={**h.channels, channel: max(row.at, h.channels.get(channel, 0))})
    elif h.latest == START:
        at = row.at
    return replace(h, supported_at=at, latest=max(h.latest, row.position))


def _counted(topic: Topic, row: Evidence, sign: int) -> Topic:
    """The topic with a signal added to its sums, or taken out of them."""
    signal, siblings = row.signal, topic.hypotheses
    if eligible(signal):
        h = siblings[signal.value]
        stale = add(h.stale, signal, row.at, sign) if row.position <= h.floor else h.stale
        siblings = {
            **siblings,
            h.value: replace(h, support=add(h.support, signal, row.at, sign), stale=stale),
        }
    return replace(topic, hypotheses=siblings, mass=add(topic.mass, signal, row.at, sign))


def _marked(d: Draft, topic: Topic, row: Evidence) -> Topic:
    signal = row.signal
    if signal.interpretation == "behavioral-inference":
        keep = d.config.min_behavioral_signals_for_activation
        return replace(topic, streak=_extended(topic.streak, row, keep))
    mark = Mark(signal.value, row.position, row.at, lasting=_lasts(d, signal))
    if signal.interpretation == "explicit-selection":
        # By admission alone, so that no step of the clock lets an older choice win.
        latest = topic.explicit is None or mark.position >= topic.explicit.position
        latest = latest and mark.position > topic.hypotheses[mark.value].vetoed  # a barred one displaces none
        wishes = {name: replace(wish, hinted=()) for name, wish in topic.wishes.items()}
        return replace(topic, explicit=mark, wishes=wishes) if latest else topic
    latest = topic.typed is None or (mark.at, mark.position) >= (topic.typed.at, topic.typed.position)
    wishes = {name: w if name == mark.value else replace(w, hinted=()) for name, w in topic.wishes.items()}
    return replace(topic, typed=mark, wishes=wishes) if latest else topic


def _extended(run: Streak, row: Evidence, keep: int) -> Streak:
    """Turns finish in any order, so each is placed by its admission."""
    turn = (row.position, row.at)
    if row.position <= run.broken:
        return run
    if row.signal.value == run.value:
        return Streak(run.value, tuple(sorted((*run.turns, turn))[-keep:]), run.broken)
    later = tuple(other for other in run.turns if other[0] > row.position)
    if later:
        return Streak(run.value, later, row.position)
    return Streak(row.signal.value, (turn,), run.turns[-1][0] if run.turns else START)


def _react(d: Draft, row: Evidence, reply_to: bytes | None) -> None:
    """Roll back the value that the owner's signal overrules, and put the one that it backs in its place."""
    key, value = row.signal.key, row.signal.value
    topic = d.state.topics[key]
    own, rival = topic.hypotheses[value], active_in(topic)
    if own is rival or row.position <= bar(own, row.signal.interpretation == "explicit-selection"):
        return
    kind, controller = controlling(d, topic) or ("", "")
    mark = {"explicit": topic.explicit, "typed": topic.typed}.get(kind)
    # Weaker evidence for the controlling value renews it, and a late turn may complete a streak.
    backs = controller == value
    controls = backs and mark is not None and mark.position == row.position
    if rival and row.signal.interpretation == "behavioral-inference":
        enough = streak(d, topic) >= d.config.min_behavioral_signals_for_activation
        if backs and kind == "behavioral" and enough:
            roll_back(d, key, rival, "contradicted", row.position, bump=False)
    elif rival and (controls or kind != "explicit"):
        corrects = reply_to if reply_to and _was_shown(d, rival, reply_to) else None
        # Feedback on one reply speaks only of what that reply was shown. A choice always wins.
        if corrects or (controls and (kind == "explicit" or reply_to is None)):
            roll_back(d, key, rival, "owner-rejected", row.position, bump=False, corrects=corrects)
    if backs and can(d, key, own, "evidence-updated"):
        own = move(d, key, own, "evidence-updated", bump=False)
    # Here and not in `settle`, or at the cap another key that was waiting could take this key's place.
    if rival and d.config.autonomous_t1_enabled and not refusal(d, key, own):
        move(d, key, own, "activated")


def _was_shown(d: Draft, hypothesis: Hypothesis, reply: bytes) -> bool:
    """Whether the reply was written under this very activation of the hypothesis."""
    receipt = d.receipt(reply)
    return receipt is not None and any(
        shown.hypothesis == hypothesis.id and shown.version >= hypothesis.active_since
        for shown in receipt.shown
    )


def age(d: Draft) -> None:
    """Move the horizon to now. Each signal crosses it once, or again if the clock or the TTL went back."""
    state, window = d.state, d.window
    if state.horizon <= window and (state.next_at is None or state.next_at > window):
        return
    sign = -1 if state.horizon <= window else 1
    topics = dict(state.topics)
    for row in d.rows.signals(min(window, state.horizon), max(window, state.horizon), None):
        if row.signal.key in topics:
            topics[row.signal.key] = _counted(topics[row.signal.key], row, sign)
    upcoming = d.rows.signals(window, None, 1)
    d.update(topics=topics, horizon=window, next_at=upcoming[0].at if upcoming else None)


def settle(d: Draft) -> None:
    """Expire what has lapsed, then activate what is ready."""
    lifetime.expire(d)
    promotion.lapse(d)
    offers.lapse(d)
    while d.config.autonomous_t1_enabled and (ready := candidate(d)):
        move(d, *ready, "activated")


def sweep(d: Draft, limit: int) -> int:
    """Delete up to `limit` of the oldest signals that are past their TTL."""
    if d.state.first_at is None or d.state.first_at > d.window:
        return 0
    oldest = d.rows.signals(-1, None, limit + 1)
    through = d.rows.confirmed(d.now) - d.config.signal_ttl_ms
    gone = sum(row.at <= through for row in oldest[:limit])
    if gone:
        d.commit.swept = oldest[gone - 1]
    d.update(signals=d.state.signals - gone, first_at=oldest[gone].at if oldest[gone:] else None)
    if not (d.state.signals or d.state.topics or d.state.offer):
        d.update(names=None)  # a name is kept only beside evidence
    return gone


def due(d: Draft) -> int | None:
    """When maintenance next has work in this scope."""
    state = d.state
    times = [expires_at(d, state.topics[key], h) for key, h in hypotheses(d) if h.phase in MORTAL]
    if state.first_at is not None:
        times.append(state.first_at + d.config.signal_ttl_ms)
    if state.promotion and state.promotion.state in promotion.OPEN:
        times.append(state.promotion.deadline)
    if state.offer or state.queued:
        times += offers.ends(d).values()
    return min(times, default=None)
