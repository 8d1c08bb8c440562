"""A scope as its callers see it: the overlay, the status and the explanations."""

from msgspec.structs import replace

from habitus_codecs.catalog import PROMOTABLE
from habitus_codecs.overlay import Line, render
from habitus_codecs.reports import Basis, Overlay, Preference, Status

from . import offers, promotion
from .activation import controlling, expires_at, hypotheses, lasts
from .draft import Draft
from .precedence import for_everywhere, lines_in_force, own_choice, owns_everywhere
from .scoring import BPS, decayed, score
from .state import Hypothesis
from .transitions import SHOWN_AS


def overlay(d: Draft, guest: bytes | None = None) -> Overlay:
    """What applies here, less what is over the cap or the byte limit."""
    if not d.running:
        return Overlay()
    lines = lines_in_force(d, guest)
    text, held = render(d.catalog, d.config.max_overlay_bytes, _within_the_cap(d, lines))
    dropped = tuple([line.key for line in lines if line not in held]) if len(held) < len(lines) else ()
    return Overlay(text, {key: value for key, value, _ in held}, dropped)


def _within_the_cap(d: Draft, lines: list[Line]) -> tuple[Line, ...]:
    cap = d.config.max_active_overlays
    if len(lines) <= cap:
        return tuple(lines)
    over = [line for line in lines if not _lasts(d, line)][cap:]
    return tuple(line for line in lines if line not in over)


def _lasts(d: Draft, line: Line) -> bool:
    if not line.chosen:
        return False
    state = d.state if own_choice(d, line.key) else d.everywhere
    return d.config.lasting_choices or (state is not None and lasts(state.topics[line.key], line.value))


def status(d: Draft) -> Status:
    phases = [h.phase for _, h in hypotheses(d)]
    paused, shown = d.state.fence.paused, overlay(d)
    return Status(
        mode="disabled" if not d.config.enabled else "paused" if paused else "active",
        paused=paused,
        signals=d.state.signals,
        hypotheses=len(phases),
        shadow=phases.count("shadow"),
        stored_active=phases.count("active"),
        active=shown.active,
        everywhere=for_everywhere(d),
        offer=offers.current(d),
        everywhere_paused=bool(d.everywhere and d.everywhere.fence.paused and owns_everywhere(d)),
        dropped=shown.dropped,
    )


def storable(status: Status) -> Status:
    """For a receipt: without the offer's text, or what a forget of everywhere could not reach here."""
    own = {key: value for key, value in status.active.items() if status.everywhere.get(key) != value}
    return replace(status, active=own, everywhere={}, offer=None, dropped=())


def restored(d: Draft, stored: Status) -> Status:
    """A receipt's status, with what it left out as that stands now."""
    now = status(d)
    inherited = {key: value for key, value in now.active.items() if now.everywhere.get(key) == value}
    active = inherited | stored.active if stored.mode == "active" else stored.active
    return replace(stored, active=active, everywhere=now.everywhere, offer=now.offer, dropped=now.dropped)


def preferences(d: Draft) -> tuple[Preference, ...]:
    """By key, then value."""
    return tuple(sorted((_explain(d, key, h) for key, h in hypotheses(d)), key=lambda p: (p.key, p.value)))


def _explain(d: Draft, key: str, h: Hypothesis) -> Preference:
    topic, proposed, promotable = d.state.topics[key], d.state.promotion, (key, h.value) == PROMOTABLE
    scored = score(topic, h.value, h.support, d.now, d.config)
    if lasts(topic, h.value):  # Its signal decays, but the choice does not.
        scored = replace(scored, confidence=BPS, contradiction=0)
    claim, effect = SHOWN_AS[h.phase]
    return Preference(
        id=h.id,
        key=key,
        value=h.value,
        tier=d.catalog.tier(key) or "T1",
        claim=claim,
        state=effect,
        version=h.version,
        reason=h.reason,
        basis=_basis(d, key, h),
        confidence_bps=scored.confidence,
        contradiction_bps=scored.contradiction,
        supporting_signals=scored.supporting,
        contradicting_signals=scored.contradicting,
        evidence_mass=decayed(topic.mass, d.now, d.config),
        updated_at=h.updated_at,
        expires_at=expires_at(d, topic, h),
        promotion=proposed.state if proposed and promotable else None,
        needs=promotion.needs(d, h) if promotable else {},
    )


def _basis(d: Draft, key: str, h: Hypothesis) -> Basis:
    topic = d.state.topics[key]
    if h.support.count and not own_choice(d, key) and for_everywhere(d).get(key, h.value) != h.value:
        return "outranked"
    control = controlling(d, topic)
    if control and control[1] == h.value:
        return control[0]
    if h.phase == "active":  # one stray turn or rating does not change why it is in use
        return "typed" if topic.typed else "behavioral"
    return "outranked" if h.support.count else "observed"
