"""What a new signal does to its key.

1. Turns may complete in any order. The latest explicit choice, by admission, wins at once.
2. Weaker evidence never removes an explicit choice, and an observation removes nothing.
3. Each signal raises the version of every hypothesis of its key.
"""

from msgspec.structs import replace

from habitus_codecs.identity import Scope
from habitus_codecs.signals import Signal

from . import lifetime, promotion
from .activation import Controlling, active_in, controlling, refusal, streak_length
from .draft import Draft
from .scoring import is_owners_support, tallied
from .state import START, Evidence, Hypothesis, LatestSignal, Position, Streak, Topic
from .transitions import can_move, create, move, roll_back


def record(
    draft: Draft, names: Scope, signal: Signal, position: Position, at: int, reply_to: bytes | None = None
) -> None:
    """Store a signal, and let it move the hypotheses of its key.

    `reply_to` is the id of the reply that the signal comments on. A signal that has already decayed, or
    whose key the host no longer declares, is dropped.
    """
    tier = draft.catalog.tier(signal.key)
    if at <= draft.decayed_through or tier is None:
        return
    row = Evidence(at, draft.next_serial(), position, signal)
    _store(draft, names, row)
    if tier == "T0":
        return
    topic = _with_signal(draft, row, tier)
    # A turn that finishes after its hypothesis would have expired is evidence, but decides nothing.
    in_time = at + draft.config.hypothesis_ttl_ms > draft.now or _is_lasting_choice(draft, signal)
    decides = in_time and is_owners_support(signal)
    if decides:
        topic = _with_latest(draft, topic, row)
    draft.update(topics={**draft.state.topics, signal.key: topic})
    if decides:
        _switch_value(draft, row, reply_to)
        if tier == "T2":
            promotion.weigh(draft, names, signal)


def _store(draft: Draft, names: Scope, row: Evidence) -> None:
    """Add a signal to the commit, and to the state's account of the stored signals."""
    tallied_at, stored_at = draft.state.oldest_tallied_at, draft.state.oldest_stored_at
    draft.commit.signals.append(row)
    draft.update(
        names=names,
        used=True,
        signals=draft.state.signals + 1,
        oldest_tallied_at=row.at if tallied_at is None else min(row.at, tallied_at),
        oldest_stored_at=row.at if stored_at is None else min(row.at, stored_at),
    )


def _is_lasting_choice(draft: Draft, signal: Signal) -> bool:
    return signal.interpretation == "explicit-selection" and lifetime.choices_last(draft, signal.key)


def _with_signal(draft: Draft, row: Evidence, tier: str) -> Topic:
    """Return the signal's topic with the signal in its sums, and a hypothesis for the value it supports."""
    signal = row.signal
    topic = draft.state.topics.get(signal.key) or Topic()
    hypotheses = {
        value: replace(hypothesis, version=hypothesis.version + 1, updated_at=draft.now)
        for value, hypothesis in topic.hypotheses.items()
    }
    if signal.stance == "support":
        supported = hypotheses.get(signal.value) or create(draft, signal.key, signal.value)
        hypotheses[signal.value] = _renewed(supported, row, tier)
    return tallied(replace(topic, hypotheses=hypotheses), row, 1)


def _renewed(hypothesis: Hypothesis, row: Evidence, tier: str) -> Hypothesis:
    """Return the hypothesis with its expiry counted from a supporting signal, where that signal may do so.

    Any support renews a T2 value. A T1 value follows its owner's support, and an observation renews it
    only while the owner has given none.
    """
    signal, at = row.signal, max(row.at, hypothesis.supported_at)
    owner_has_supported = hypothesis.latest_support != START
    if not is_owners_support(signal):
        return replace(hypothesis, supported_at=at) if tier == "T2" or not owner_has_supported else hypothesis
    channels = hypothesis.channels
    if tier == "T2":
        channel = f"{signal.interpretation}/{signal.source}"
        channels = {**channels, channel: max(row.at, channels.get(channel, 0))}
    elif not owner_has_supported:
        at = row.at
    latest = max(hypothesis.latest_support, row.position)
    return replace(hypothesis, supported_at=at, latest_support=latest, channels=channels)


def _with_latest(draft: Draft, topic: Topic, row: Evidence) -> Topic:
    """Return the topic with the owner's signal noted in its streak, or as its latest choice or rating."""
    signal = row.signal
    if signal.interpretation == "behavioral-inference":
        keep = draft.config.min_behavioral_signals_for_activation
        return replace(topic, streak=_extended(topic.streak, row, keep))
    latest = LatestSignal(signal.value, row.position, row.at, lasting=_is_lasting_choice(draft, signal))
    if signal.interpretation == "explicit-selection":
        return _with_choice(topic, latest)
    return _with_rating(topic, latest)


def _with_choice(topic: Topic, choice: LatestSignal) -> Topic:
    """Return the topic with a new explicit choice, which also resets the count of every hint.

    A choice that was admitted before the present one, or before its value was withdrawn, changes nothing.
    Only admission counts, so that no step of the clock lets an older choice win.
    """
    is_latest = topic.explicit is None or choice.position >= topic.explicit.position
    if not is_latest or choice.position <= topic.hypotheses[choice.value].choices_barred_through:
        return topic
    wishes = {name: replace(wish, hinted_at=()) for name, wish in topic.wishes.items()}
    return replace(topic, explicit=choice, wishes=wishes)


def _with_rating(topic: Topic, rating: LatestSignal) -> Topic:
    """Return the topic with new typed feedback, if it is the latest. It resets the hints at other values."""
    if topic.typed and (rating.at, rating.position) < (topic.typed.at, topic.typed.position):
        return topic
    wishes = {
        name: wish if name == rating.value else replace(wish, hinted_at=())
        for name, wish in topic.wishes.items()
    }
    return replace(topic, typed=rating, wishes=wishes)


def _extended(streak: Streak, row: Evidence, keep: int) -> Streak:
    """Return the streak after one more turn, with its latest `keep` turns at most.

    Turns finish in any order, so each is placed by its admission. A late turn for another value cuts off
    only the part of the streak that came before it.
    """
    turn = (row.position, row.at)
    if row.position <= streak.broken_at:
        return streak
    if row.signal.value == streak.value:
        return Streak(streak.value, tuple(sorted((*streak.turns, turn))[-keep:]), streak.broken_at)
    later = tuple((position, at) for position, at in streak.turns if position > row.position)
    if later:
        return Streak(streak.value, later, broken_at=row.position)
    return Streak(row.signal.value, (turn,), broken_at=streak.turns[-1][0] if streak.turns else START)


def _switch_value(draft: Draft, row: Evidence, reply_to: bytes | None) -> None:
    """Roll back the value that the owner's signal overrules, and put the one that it backs in its place."""
    key = row.signal.key
    topic = draft.state.topics[key]
    backed = topic.hypotheses[row.signal.value]
    if backed.phase == "active" or _is_barred(backed, row):
        return
    rival, control = active_in(topic), controlling(draft, topic)
    if rival and row.signal.interpretation == "behavioral-inference":
        _overrule_by_streak(draft, rival, row, control)
    elif rival:
        _overrule_by_feedback(draft, rival, row, control, reply_to)
    # Even weak evidence revives an ended value, if the controlling evidence is for that value too.
    if control and control.value == backed.value and can_move(draft, key, backed, "evidence-updated"):
        backed = move(draft, key, backed, "evidence-updated", bump=False)
    # This cannot wait for `settle`: at the cap, another key that was waiting could take the freed place.
    if rival and draft.config.autonomous_t1_enabled and not refusal(draft, key, backed):
        move(draft, key, backed, "activated")


def _is_barred(hypothesis: Hypothesis, row: Evidence) -> bool:
    """Return whether the signal was admitted before a rollback of the value that it supports.

    Choices have a bar of their own, so that a slow turn's choice outlasts what other turns overruled.
    """
    if row.signal.interpretation == "explicit-selection":
        return row.position <= hypothesis.choices_barred_through
    return row.position <= hypothesis.support_barred_through


def _overrule_by_streak(draft: Draft, rival: Hypothesis, row: Evidence, control: Controlling | None) -> None:
    """Roll back the active value if a full streak for the signal's value now controls the key."""
    key = row.signal.key
    length = streak_length(draft, draft.state.topics[key])
    is_full = length >= draft.config.min_behavioral_signals_for_activation
    if is_full and control == Controlling("behavioral", row.signal.value):
        roll_back(draft, key, rival, "contradicted", row.position, bump=False)


def _overrule_by_feedback(
    draft: Draft, rival: Hypothesis, row: Evidence, control: Controlling | None, reply_to: bytes | None
) -> None:
    """Roll back the active value if the owner's choice or rating rejects it.

    A choice that controls the key always does. A rating never does while a choice stands, and a rating of
    one reply speaks only against a value that this reply was shown.
    """
    key = row.signal.key
    choice_stands = control is not None and control.kind == "explicit"
    takes_control = _is_controlling_signal(draft.state.topics[key], row, control)
    if choice_stands and not takes_control:
        return
    corrects = reply_to if reply_to and _was_shown(draft, rival, reply_to) else None
    if corrects or (takes_control and (choice_stands or reply_to is None)):
        roll_back(draft, key, rival, "owner-rejected", row.position, bump=False, corrects=corrects)


def _is_controlling_signal(topic: Topic, row: Evidence, control: Controlling | None) -> bool:
    """Return whether this very signal is the choice or the rating that controls its key."""
    if control is None or control.kind == "behavioral" or control.value != row.signal.value:
        return False
    latest = topic.explicit if control.kind == "explicit" else topic.typed
    return latest is not None and latest.position == row.position


def _was_shown(draft: Draft, hypothesis: Hypothesis, reply: bytes) -> bool:
    """Return whether the reply was written under this very activation of the hypothesis."""
    receipt = draft.receipt(reply)
    return receipt is not None and any(
        shown.hypothesis == hypothesis.id and shown.version >= hypothesis.active_since
        for shown in receipt.shown
    )
