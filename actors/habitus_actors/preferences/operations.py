"""What the Host and the model's tools may do, each to one hypothesis at one exact version."""

from collections.abc import Callable

from msgspec.structs import replace

from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Activate, Changed, Inspect, Inspection, MaintainOne, RollBack
from habitus_codecs.reports import Report

from . import transitions, upkeep, views
from .activation import candidate, hypotheses, refusal
from .draft import Draft
from .fence import require_owner
from .state import Hypothesis, Receipt
from .turns import earlier_receipt


def inspect(draft: Draft, message: Inspect) -> Inspection:
    """Report every hypothesis, and the one that could be activated next."""
    require_owner(draft, message.owner)
    report = Report(True, preferences=views.preferences(draft))
    _, ready = candidate(draft) or (None, None)
    return Inspection(draft.state.fence.generation, report, (ready.id, ready.version) if ready else None)


def activate(draft: Draft, message: Activate) -> Changed:
    """Activate a hypothesis that has enough evidence from its owner, and answer with its new version."""

    def change() -> int:
        if not draft.config.enabled:
            raise HabitusError("disabled", "preference learning is disabled")
        if draft.state.fence.paused:
            raise HabitusError("learning-paused", "the owner has paused learning")
        key, hypothesis = _find(draft, message.hypothesis, message.version)
        if error := refusal(draft, key, hypothesis):
            raise error
        return transitions.move(draft, key, hypothesis, "activated").version

    require_owner(draft, message.owner)
    return _run_once(draft, message.operation, f"activate {message.hypothesis} {message.version}", change)


def roll_back(draft: Draft, message: RollBack) -> Changed:
    """Roll a hypothesis back, and answer with its new version.

    Unlike the owner's rollback, this cuts off no open turn: the turn in which a model does it may carry
    the owner's new choice. Open turns are only barred from bringing this same value back.
    """

    def change() -> int:
        key, hypothesis = _find(draft, message.hypothesis, message.version)
        if not transitions.can_move(draft, key, hypothesis, message.reason):
            if message.reason == "regression":
                raise HabitusError("unattested-signal", "the Host can roll back only an active T1 preference")
            raise HabitusError("conflict", "only a shadow or active hypothesis can be rolled back")
        high = draft.state.fence.high
        barred = replace(hypothesis, choices_barred_through=high)
        removed = transitions.roll_back(draft, key, barred, message.reason, high)
        upkeep.settle(draft)
        return removed.version

    require_owner(draft, message.owner)
    return _run_once(draft, message.operation, "rollback", change)


def maintain_one(draft: Draft, message: MaintainOne) -> Changed:
    """Delete at most one signal that is past its TTL, and answer with how many were deleted."""
    require_owner(draft, message.owner)
    return _run_once(draft, message.operation, "maintain", lambda: upkeep.sweep(draft, 1))


def _find(draft: Draft, id: str, version: int) -> tuple[str, Hypothesis]:
    """Return the hypothesis with this id, and its key. Refuse if it is missing or at another version."""
    for key, hypothesis in hypotheses(draft):
        if hypothesis.id == id:
            if hypothesis.version != version:
                raise HabitusError("conflict", f"the hypothesis is now at version {hypothesis.version}")
            return key, hypothesis
    raise HabitusError("not-found", "this scope has no such hypothesis")


def _run_once(draft: Draft, operation: bytes | None, request: str, change: Callable[[], int]) -> Changed:
    """Make a change, unless the Host's `operation` id has a receipt, whose result is then repeated.

    The model's tools send no id, so their changes always run.
    """
    generation = draft.state.fence.generation
    if operation is None:
        return Changed(change(), generation)
    # The Host's ids are unique across scopes, so the scope is part of what they name.
    fingerprint = draft.commit.scope + request.encode()
    if known := earlier_receipt(draft, operation, fingerprint):
        if not isinstance(known.result, Changed) or known.result.generation != generation:
            raise HabitusError("idempotency-conflict", "this id was used under an earlier owner generation")
        return replace(known.result, replayed=True)
    changed = Changed(change(), generation)
    draft.keep_receipt(operation, Receipt(fingerprint, result=changed))
    return changed
