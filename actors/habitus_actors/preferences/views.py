"""A scope as its callers see it: the overlay, the status and the explanations."""

from functools import lru_cache

from habitus_codecs.catalog import PROMOTABLE, Catalog
from habitus_codecs.reports import Basis, Overlay, Preference, Status

from .activation import active, controlling, expires_at, hypotheses
from .draft import Draft
from .scoring import decayed, score
from .state import Hypothesis
from .transitions import SHOWN_AS

_HEAD = (
    "<tentative_preference_overlay>\n"
    "Provisional preferences, learned locally. The current request always wins.\n"
)
_TAIL = "</tentative_preference_overlay>"


@lru_cache(maxsize=1024)
def _render(
    catalog: Catalog, limit: int, cap: int, pairs: tuple[tuple[str, str], ...]
) -> tuple[str, tuple[tuple[str, str], ...], tuple[str, ...]]:
    """Depends on the active values alone, so it is byte-stable until one changes."""
    held: list[tuple[str, str]] = []
    lines, dropped = "", []
    for key, value in pairs:
        line = f"- {catalog.sentence(key, value)}\n"
        if len(held) < cap and len((_HEAD + lines + line + _TAIL).encode()) <= limit:
            lines += line
            held.append((key, value))
        else:
            dropped.append(key)
    return _HEAD + lines + _TAIL if held else "", tuple(held), tuple(dropped)


def overlay(d: Draft) -> Overlay:
    if not d.running:
        return Overlay()
    pairs = tuple([(key, h.value) for key, h in active(d).items()])
    text, held, dropped = _render(d.catalog, d.config.max_overlay_bytes, d.config.max_active_overlays, pairs)
    return Overlay(text, dict(held), dropped)


def status(d: Draft) -> Status:
    phases = [h.phase for _, h in hypotheses(d)]
    paused = d.state.fence.paused
    return Status(
        mode="disabled" if not d.config.enabled else "paused" if paused else "active",
        paused=paused,
        signals=d.state.signals,
        hypotheses=len(phases),
        shadow=phases.count("shadow"),
        stored_active=phases.count("active"),
        active=overlay(d).active,
    )


def preferences(d: Draft) -> tuple[Preference, ...]:
    """By key, then value."""
    return tuple(sorted((_explain(d, key, h) for key, h in hypotheses(d)), key=lambda p: (p.key, p.value)))


def _explain(d: Draft, key: str, h: Hypothesis) -> Preference:
    topic, promotion = d.state.topics[key], d.state.promotion
    scored = score(topic, h.value, h.support, d.now, d.config)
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
        expires_at=expires_at(d, h),
        promotion=promotion.state if promotion and (key, h.value) == PROMOTABLE else None,
    )


def _basis(d: Draft, key: str, h: Hypothesis) -> Basis:
    topic = d.state.topics[key]
    control = controlling(d, topic)
    if control and control[1] == h.value:
        return control[0]
    if h.phase == "active":  # one stray turn or rating does not change why it is in use
        return "typed" if topic.typed else "behavioral"
    return "outranked" if h.support.count else "observed"
