"""How much a signal weighs, how its weight decays, and how confident the evidence for a value is."""

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.config import PreferenceConfig
from habitus_codecs.signals import ActorTrust, Interpretation, Signal

from .state import Evidence, Hypothesis, Tally, Topic

_ACTOR: dict[ActorTrust, int] = {
    "owner-authenticated": 400,
    "delegated-authenticated": 250,
    "system-attested": 150,
    "unverified": 25,
}
_INTERPRETATION: dict[Interpretation, int] = {
    "explicit-selection": 400,
    "typed-feedback": 300,
    "behavioral-inference": 100,
    "model-inference": 40,
}
_OWNERS_CHANNELS = {
    ("explicit-selection", "direct-owner-feedback"),
    ("explicit-selection", "signed-ui-feedback"),
    ("typed-feedback", "direct-owner-feedback"),
    ("typed-feedback", "signed-ui-feedback"),
    ("behavioral-inference", "delivery-observation"),
}
_FULL_SIGNAL = 1200  # the weight of one piece of the owner's typed feedback
BPS = 10_000  # basis points in a whole


class Score(Struct, frozen=True):
    """How the evidence stands for one value: two shares in basis points, and two counts of signals."""

    confidence: int
    contradiction: int
    supporting: int
    contradicting: int


def weight(signal: Signal) -> int:
    """Return a fresh signal's weight, from who gave it and how it was read."""
    return _ACTOR[signal.actor] * _INTERPRETATION[signal.interpretation] // 100


def is_owners_support(signal: Signal) -> bool:
    """Return whether the signal is the owner's own support for a value.

    Only such a signal may change what is active. An owner objects to a value by supporting another.
    """
    return (
        signal.actor == "owner-authenticated"
        and signal.stance == "support"
        and (signal.interpretation, signal.source) in _OWNERS_CHANNELS
    )


def tallied(topic: Topic, row: Evidence, sign: int) -> Topic:
    """Return the topic with a signal added to its sums if `sign` is 1, or taken out of them if it is -1."""
    signal, hypotheses = row.signal, topic.hypotheses
    signed_weight = sign * weight(signal)

    def add(tally: Tally) -> Tally:
        return Tally(tally.count + sign, tally.weight + signed_weight, tally.moment + signed_weight * row.at)

    if is_owners_support(signal):
        old = hypotheses[signal.value]
        barred = add(old.barred_support) if row.position <= old.support_barred_through else old.barred_support
        hypotheses = {**hypotheses, old.value: replace(old, support=add(old.support), barred_support=barred)}
    return replace(topic, hypotheses=hypotheses, mass=add(topic.mass))


def decayed(tally: Tally, now: int, config: PreferenceConfig) -> int:
    """Return the tally's weight at this time: the sum of weight × (1 - age / TTL) over its signals.

    The result is never above the undecayed sum, even if the clock went back.
    """
    ttl = config.signal_ttl_ms
    return min(tally.weight, (tally.weight * (ttl - now) + tally.moment) // ttl)


def support_since_rollback(hypothesis: Hypothesis) -> Tally:
    """Return the part of the hypothesis's support that came after its last rollback."""
    whole, barred = hypothesis.support, hypothesis.barred_support
    return Tally(whole.count - barred.count, whole.weight - barred.weight, whole.moment - barred.moment)


def score(topic: Topic, value: str, support: Tally, now: int, config: PreferenceConfig) -> Score:
    """Score a value's support against the support for the other values of its key.

    Confidence is the value's share of all the decayed weight. It is scaled down while that weight is less
    than `min_signals_for_activation` fresh ratings would have.
    """
    rivals = [rival.support for rival in topic.hypotheses.values() if rival.value != value]
    in_favour = decayed(support, now, config)
    against = sum(decayed(tally, now, config) for tally in rivals)
    total, contradicting = in_favour + against, sum(tally.count for tally in rivals)
    if not total:
        return Score(confidence=0, contradiction=0, supporting=support.count, contradicting=contradicting)
    share = BPS * in_favour // total
    coverage = min(BPS, BPS * total // (_FULL_SIGNAL * config.min_signals_for_activation))
    return Score(
        confidence=share * coverage // BPS,
        contradiction=BPS * against // total,
        supporting=support.count,
        contradicting=contradicting,
    )
