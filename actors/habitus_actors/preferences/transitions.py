"""The life of a hypothesis.

1. Its phase changes here and nowhere else, by `TABLE`, and each change is in the history.
2. A rollback sticks: evidence from before it never brings that value back.
3. An explicit choice ends once its value has expired or been rolled back.
"""

from msgspec.structs import replace

from habitus_codecs.catalog import Tier
from habitus_codecs.reports import Claim, Effect, Reason, Transition

from .draft import Draft
from .state import Expiry, Hypothesis, Phase, Position

# From a tier, a phase and the reason for a change, to the next phase. No other change is possible.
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
    ("T2", "confirmed", "owner-rejected"): "expired",  # The owner deleted the memory, and may ask again.
}

# How each phase appears in the public reports.
SHOWN_AS: dict[Phase, tuple[Claim, Effect]] = {
    "shadow": ("tentative", "shadow"),
    "active": ("tentative", "active"),
    "rolled-back": ("rejected", "rolled-back"),
    "expired": ("expired", "inactive"),
    "proposed": ("proposed", "inactive"),
    "confirmed": ("confirmed", "inactive"),
    "rejected": ("rejected", "inactive"),
}
CAN_EXPIRE = frozenset(phase for _, phase, reason in TABLE if reason == "expired")


def tier(draft: Draft, key: str) -> Tier:
    """Return the key's tier. A key that the host no longer declares was T1, as all of a host's keys are."""
    return draft.catalog.tier(key) or "T1"


def can_move(draft: Draft, key: str, hypothesis: Hypothesis, reason: Reason) -> bool:
    """Return whether `TABLE` lets the hypothesis leave its phase for this reason."""
    return (tier(draft, key), hypothesis.phase, reason) in TABLE


def create(draft: Draft, key: str, value: str) -> Hypothesis:
    """Return a new hypothesis in its tier's first phase. The caller puts it into its topic."""
    # The id says nothing about the value, so a leftover id cannot give a forgotten preference away.
    id = f"{draft.commit.scope[-4:].hex()}-{draft.next_serial()}"
    phase = TABLE[tier(draft, key), None, "created"]
    hypothesis = Hypothesis(id, value, phase, reason="created", version=1, updated_at=draft.now)
    _add_to_history(draft, key, hypothesis, None)
    return hypothesis


def move(
    draft: Draft,
    key: str,
    old: Hypothesis,
    reason: Reason,
    *,
    bump: bool = True,
    corrects: bytes | None = None,
) -> Hypothesis:
    """Move a hypothesis to the phase that `TABLE` gives for this reason, and return it as it then is.

    `bump` is false when the evidence that causes the move has raised the version already. `corrects` is the
    id of the reply whose correction caused the move.
    """
    phase = TABLE[tier(draft, key), old.phase, reason]
    version = old.version + 1 if bump else old.version
    new = replace(old, phase=phase, reason=reason, version=version, updated_at=draft.now, expiry=None)
    if phase == "active":
        new = replace(new, active_since=version)
        draft.emit("learned", key, new.value, reason)
    elif old.phase == "active":
        draft.emit(phase, key, new.value, reason)
    choice = draft.state.topics[key].explicit
    was_chosen = choice is not None and choice.value == new.value and not choice.ended
    if choice and was_chosen and phase in ("expired", "rolled-back"):
        draft.update_topic(key, explicit=replace(choice, ended=True))
    if reason == "expired":
        new = replace(new, expiry=Expiry(draft.now, old.phase, ended_choice=was_chosen))
    draft.put_hypothesis(key, new)
    _add_to_history(draft, key, new, corrects)
    return new


def roll_back(
    draft: Draft,
    key: str,
    old: Hypothesis,
    reason: Reason,
    position: Position,
    *,
    bump: bool = True,
    corrects: bytes | None = None,
) -> Hypothesis:
    """Roll a hypothesis back, as `move` does, and bar its earlier support from bringing it back.

    The bar covers the support that was admitted up to `position`, and all that is already counted.
    """
    through = max(position, old.latest_support, old.support_barred_through)
    barred = replace(old, support_barred_through=through, barred_support=old.support)
    return move(draft, key, barred, reason, bump=bump, corrects=corrects)


def _add_to_history(draft: Draft, key: str, hypothesis: Hypothesis, corrects: bytes | None) -> None:
    """Note in the scope's history that the hypothesis has entered its present phase."""
    claim, effect = SHOWN_AS[hypothesis.phase]
    entry = Transition(
        at=draft.now,
        key=key,
        value=hypothesis.value,
        version=hypothesis.version,
        claim=claim,
        state=effect,
        reason=hypothesis.reason,
        corrects=corrects.hex() if corrects else None,
    )
    draft.update(transitions=draft.state.transitions + 1)
    draft.commit.history.append((draft.state.transitions, entry))
