"""A scope as its callers see it: the overlay, the status and the explanations."""

from typing import Literal

from msgspec.structs import replace

from habitus_codecs.catalog import PROMOTABLE
from habitus_codecs.overlay import Line, render
from habitus_codecs.reports import Basis, Overlay, Preference, Status

from . import offers, promotion
from .activation import controlling, expires_at, hypotheses, is_lasting
from .draft import Draft
from .precedence import for_everywhere, lines_in_force, own_choice, owns_everywhere
from .scoring import BPS, decayed, score
from .state import Hypothesis
from .transitions import SHOWN_AS, tier


def overlay(draft: Draft, visitor: bytes | None = None) -> Overlay:
    """Render the values that apply here, less those that are over the cap or the byte limit.

    A `visitor` is the principal who asks in a scope that has no owner yet.
    """
    if not draft.running:
        return Overlay()
    lines = lines_in_force(draft, visitor)
    text, held = render(draft.catalog, draft.config.max_overlay_bytes, _within_the_cap(draft, lines))
    active = {line.key: line.value for line in held}
    if len(held) == len(lines):
        return Overlay(text, active)
    return Overlay(text, active, dropped=tuple(line.key for line in lines if line not in held))


def _within_the_cap(draft: Draft, lines: list[Line]) -> tuple[Line, ...]:
    """Return the lasting choices, and the first `max_active_overlays` of the other lines."""
    cap = draft.config.max_active_overlays
    if len(lines) <= cap:
        return tuple(lines)
    over = [line for line in lines if not _is_lasting_line(draft, line)][cap:]
    return tuple(line for line in lines if line not in over)


def _is_lasting_line(draft: Draft, line: Line) -> bool:
    """Return whether the line is a lasting choice, made here or for everywhere."""
    if not line.chosen:
        return False
    state = draft.state if own_choice(draft, line.key) else draft.everywhere
    return draft.config.lasting_choices or (
        state is not None and is_lasting(state.topics[line.key], line.value)
    )


def status(draft: Draft) -> Status:
    """Sum up how learning stands in the scope."""
    phases = [hypothesis.phase for _, hypothesis in hypotheses(draft)]
    paused, shown = draft.state.fence.paused, overlay(draft)
    mode: Literal["active", "paused"] = "paused" if paused else "active"
    return Status(
        mode=mode if draft.config.enabled else "disabled",
        paused=paused,
        signals=draft.state.signals,
        hypotheses=len(phases),
        shadow=phases.count("shadow"),
        stored_active=phases.count("active"),
        active=shown.active,
        everywhere=for_everywhere(draft),
        offer=offers.current(draft),
        everywhere_paused=bool(draft.everywhere and draft.everywhere.fence.paused and owns_everywhere(draft)),
        dropped=shown.dropped,
    )


def storable(status: Status) -> Status:
    """Return a status without the parts that a receipt must not keep.

    Those are the offer's text, and the choices for everywhere, since a forget of that scope could not reach a
    copy in this one.
    """
    own = {key: value for key, value in status.active.items() if status.everywhere.get(key) != value}
    return replace(status, active=own, everywhere={}, offer=None, dropped=())


def restored(draft: Draft, stored: Status) -> Status:
    """Return a receipt's status, with the parts that `storable` left out as they stand now."""
    present = status(draft)
    inherited = {key: value for key, value in present.active.items() if present.everywhere.get(key) == value}
    active = inherited | stored.active if stored.mode == "active" else stored.active
    return replace(
        stored, active=active, everywhere=present.everywhere, offer=present.offer, dropped=present.dropped
    )


def preferences(draft: Draft) -> tuple[Preference, ...]:
    """Explain every hypothesis of the scope, in order of key and then value."""
    explained = [_explain(draft, key, hypothesis) for key, hypothesis in hypotheses(draft)]
    return tuple(sorted(explained, key=lambda preference: (preference.key, preference.value)))


def _explain(draft: Draft, key: str, hypothesis: Hypothesis) -> Preference:
    """Return the public view of one hypothesis, with its scores as of now."""
    topic, proposed = draft.state.topics[key], draft.state.promotion
    promotable = (key, hypothesis.value) == PROMOTABLE
    scored = score(topic, hypothesis.value, hypothesis.support, draft.now, draft.config)
    if is_lasting(topic, hypothesis.value):  # Its signal decays, but the choice does not.
        scored = replace(scored, confidence=BPS, contradiction=0)
    claim, effect = SHOWN_AS[hypothesis.phase]
    return Preference(
        id=hypothesis.id,
        key=key,
        value=hypothesis.value,
        tier=tier(draft, key),
        claim=claim,
        state=effect,
        version=hypothesis.version,
        reason=hypothesis.reason,
        basis=_basis(draft, key, hypothesis),
        confidence_bps=scored.confidence,
        contradiction_bps=scored.contradiction,
        supporting_signals=scored.supporting,
        contradicting_signals=scored.contradicting,
        evidence_mass=decayed(topic.mass, draft.now, draft.config),
        updated_at=hypothesis.updated_at,
        expires_at=expires_at(draft, topic, hypothesis),
        promotion=proposed.state if proposed and promotable else None,
        needs=promotion.needs(draft, hypothesis) if promotable else {},
    )


def _basis(draft: Draft, key: str, hypothesis: Hypothesis) -> Basis:
    """Return the kind of evidence behind a hypothesis, or why its evidence has no effect."""
    topic = draft.state.topics[key]
    inherited = None if own_choice(draft, key) else for_everywhere(draft).get(key)
    if hypothesis.support.count and inherited not in (None, hypothesis.value):
        return "outranked"
    control = controlling(draft, topic)
    if control and control.value == hypothesis.value:
        return control.kind
    if hypothesis.phase == "active":  # One stray turn or rating does not change why it is in use.
        return "typed" if topic.typed else "behavioral"
    return "outranked" if hypothesis.support.count else "observed"
