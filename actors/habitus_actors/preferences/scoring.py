"""Weights, decay and confidence."""

from msgspec import Struct

from habitus_codecs.config import PreferenceConfig
from habitus_codecs.signals import ActorTrust, Interpretation, Signal

from .state import Hypothesis, Tally, Topic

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
_ELIGIBLE = {
    ("explicit-selection", "direct-owner-feedback"),
    ("explicit-selection", "signed-ui-feedback"),
    ("typed-feedback", "direct-owner-feedback"),
    ("typed-feedback", "signed-ui-feedback"),
    ("behavioral-inference", "delivery-observation"),
}
_FULL_SIGNAL = 1200  # one piece of the owner's typed feedback
BPS = 10_000


class Score(Struct, frozen=True):
    confidence: int
    contradiction: int
    supporting: int
    contradicting: int


def weight(signal: Signal) -> int:
    return _ACTOR[signal.actor] * _INTERPRETATION[signal.interpretation] // 100


def eligible(signal: Signal) -> bool:
    """Whether it may change what is active. An owner objects to a value by supporting another."""
    return (
        signal.actor == "owner-authenticated"
        and signal.stance == "support"
        and (signal.interpretation, signal.source) in _ELIGIBLE
    )


def add(tally: Tally, signal: Signal, at: int, sign: int) -> Tally:
    base = sign * weight(signal)
    return Tally(tally.count + sign, tally.weight + base, tally.moment + base * at)


def decayed(tally: Tally, now: int, config: PreferenceConfig) -> int:
    """Σ weight × (1 - age / TTL), never above the undecayed sum, even if the clock went back."""
    ttl = config.signal_ttl_ms
    return min(tally.weight, (tally.weight * (ttl - now) + tally.moment) // ttl)


def fresh(hypothesis: Hypothesis) -> Tally:
    """Its support since its last rollback."""
    whole, stale = hypothesis.support, hypothesis.stale
    return Tally(whole.count - stale.count, whole.weight - stale.weight, whole.moment - stale.moment)


def score(topic: Topic, value: str, support: Tally, now: int, config: PreferenceConfig) -> Score:
    rivals = [h.support for h in topic.hypotheses.values() if h.value != value]
    against = sum(decayed(tally, now, config) for tally in rivals)
    total = decayed(support, now, config) + against
    counts = support.count, sum(tally.count for tally in rivals)
    if not total:
        return Score(0, 0, *counts)
    coverage = min(BPS, BPS * total // (_FULL_SIGNAL * config.min_signals_for_activation))
    return Score(BPS * (total - against) // total * coverage // BPS, BPS * against // total, *counts)
