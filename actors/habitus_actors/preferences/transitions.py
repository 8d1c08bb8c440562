"""The life of a hypothesis.

1. Its phase changes here and nowhere else, by `TABLE`, and each change is in the history.
2. A rollback sticks: evidence from before it never brings that value back.
3. An explicit choice is spent once its value has expired or been rolled back.
"""

from msgspec.structs import replace

from habitus_codecs.reports import Claim, Effect, Reason, Transition

from .draft import Draft
from .state import Expiry, Hypothesis, Phase, Position

# (tier, phase, reason) -> phase
TABLE: dict[tuple[str, Phase | None, Reason], Phase] = {
    ("T1", None, "created"): "shadow",
    ("T1", "shadow", "activated"): "active",
    ("T1", "shadow", "expired"): "expired",
    ("T1", "shadow", "operator-request"): "rolled-back",
    ("T1", "active", "expired"): "expired",
    ("T1", "active", "owner-rejected"): "rolled-back",
    ("T1", "active", "contradicted"): "rolled-back",
    ("T1", "active", "operator-request"): "rolled-back",
    ("T1", "active", "regression"): "rolled-back",
    ("T1", "rolled-back", "evidence-updated"): "shadow",
    ("T1", "expired", "evidence-updated"): "shadow",
    ("T1", "expired", "activated"): "active",  # It had expired only by a clock that was ahead.
    ("T2", None, "created"): "proposed",
    ("T2", "proposed", "expired"): "expired",
    ("T2", "proposed", "confirmed"): "confirmed",
    ("T2", "proposed", "owner-rejected"): "rejected",
    ("T2", "expired", "evidence-updated"): "proposed",
    ("T2", "rejected", "evidence-updated"): "proposed",
    ("T2", "expired", "confirmed"): "confirmed",
    ("T2", "confirmed", "owner-rejected"): "expired",  # they deleted the memory, and may ask for it again
}

SHOWN_AS: dict[Phase, tuple[Claim, Effect]] = {
    "shadow": ("tentative", "shadow"),
    "active": ("tentative", "active"),
    "rolled-back": ("rejected", "rolled-back"),
    "expired": ("expired", "inactive"),
    "proposed": ("proposed", "inactive"),
    "confirmed": ("confirmed", "inactive"),
    "rejected": ("rejected", "inactive"),
}
MORTAL = frozenset(phase for _, phase, reason in TABLE if reason == "expired")


def tier(d: Draft, key: str) -> str:
    """A key that the host no longer declares was T1."""
    return d.catalog.tier(key) or "T1"


def can(d: Draft, key: str, hypothesis: Hypothesis, reason: Reason) -> bool:
    return (tier(d, key), hypothesis.phase, reason) in TABLE


def create(d: Draft, key: str, value: str) -> Hypothesis:
    # The id says nothing about the value, so a leftover id cannot give a forgotten preference away.
    id = f"{d.commit.scope[-4:].hex()}-{d.serial()}"
    hypothesis = Hypothesis(id, value, TABLE[tier(d, key), None, "created"], "created", 1, d.now)
    _log(d, key, hypothesis, None)
    return hypothesis


def move(
    d: Draft, key: str, old: Hypothesis, reason: Reason, *, bump: bool = True, corrects: bytes | None = None
) -> Hypothesis:
    """`bump` is false when the evidence that causes the move has raised the version already."""
    phase = TABLE[tier(d, key), old.phase, reason]
    new = replace(old, phase=phase, reason=reason, version=old.version + bump, updated_at=d.now, expiry=None)
    if phase == "active":
        new = replace(new, active_since=new.version)
        d.emit("learned", key, new.value, reason)
    elif old.phase == "active":
        d.emit(phase, key, new.value, reason)
    choice = d.state.topics[key].explicit
    chosen = choice is not None and choice.value == new.value and not choice.spent
    if choice and chosen and phase in ("expired", "rolled-back"):
        d.update_topic(key, explicit=replace(choice, spent=True))
    if reason == "expired":
        new = replace(new, expiry=Expiry(d.now, old.phase, chosen))
    d.put(key, new)
    _log(d, key, new, corrects)
    return new


def roll_back(
    d: Draft,
    key: str,
    old: Hypothesis,
    reason: Reason,
    position: Position,
    *,
    bump: bool = True,
    corrects: bytes | None = None,
) -> Hypothesis:
    """Evidence admitted up to `position`, or counted already, never brings this value back."""
    floored = replace(old, floor=max(position, old.latest, old.floor), stale=old.support)
    return move(d, key, floored, reason, bump=bump, corrects=corrects)


def _log(d: Draft, key: str, h: Hypothesis, corrects: bytes | None) -> None:
    d.update(transitions=d.state.transitions + 1)
    entry = Transition(
        d.now, key, h.value, h.version, *SHOWN_AS[h.phase], h.reason, corrects.hex() if corrects else None
    )
    d.commit.history.append((d.state.transitions, entry))
