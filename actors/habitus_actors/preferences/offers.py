"""Hints, and the offers that they lead to.

1. A hint activates nothing. Only the owner's explicit yes to an open offer is evidence.
2. A scope has one open offer, for a day. What falls due meanwhile is queued for a later turn.
   A pause, a forget or a rotation ends both.
3. An offer is never for the explicit choice, and a later choice for its key ends it.
4. An offer counts as ignored from the moment it is made, until it is answered.
5. After a no, or a second ignored offer, that wish is not offered for 90 days.
6. For a day after an offer in any of the owner's workspaces, only what they ask for outright is offered.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from habitus_codecs import wording
from habitus_codecs.catalog import LANGUAGE, LANGUAGES
from habitus_codecs.config import DAY
from habitus_codecs.reports import Offer
from habitus_codecs.signals import Hint, Signal, Stance

from .activation import active_in
from .draft import Draft
from .precedence import choice, for_everywhere, in_force
from .state import START, Change, OpenOffer, Position, Topic, Wish

# So many like hints within so long lead to an offer. A habit comes up less often, and in more ways.
STYLE_HINTS, STYLE_WINDOW = 3, 14 * DAY
HABIT_HINTS, HABIT_WINDOW = 2, 90 * DAY
REST = DAY  # between two offers to one owner
OPEN_FOR, WAIT, SILENCE = DAY, 7 * DAY, 90 * DAY
MAX_IGNORED = 2
MAX_CHANGES = 3  # in one question


def observation(hint: Hint) -> Signal:
    stance: Stance = "contradict" if hint.against else "support"
    return Signal(
        hint.key, hint.value, "behavioral-inference", "system-observation", "system-attested", stance
    )


def weigh(
    d: Draft, hints: Sequence[Hint], id: bytes, position: Position, at: int, language: str | None
) -> None:
    """Count the hints of one message, and make an offer of those that are due."""
    if not d.config.offers:
        return
    hints = [h for h in hints if d.catalog.speaks(h.key, h.value) and _chosen_at(d, h.key) <= position]
    for hint in hints:
        _count(d, hint, at)
    due = [change for key in dict.fromkeys(h.key for h in hints) if (change := _due(d, key, hints))]
    if not due or at + OPEN_FOR <= d.now:
        return
    spoken = _language(d, language, any(change.key == LANGUAGE for change in due))
    offer, shown = OpenOffer(tuple(due), d.now, position, id, spoken), d.state.offer
    waiting = {change.key for change in changes(d)}
    # Only a change of mind replaces an open offer. Anything else must leave a yes its meaning.
    changes_mind = not waiting.isdisjoint(change.key for change in due)
    if shown and changes_mind and position < shown.position:
        return
    if (changes_mind or not waiting) and _may_ask(d, due):
        _make(d, offer)
    else:
        _queue(d, offer)


def release(d: Draft, id: bytes) -> None:
    """Make the queued offer, if none is open and it may be asked today."""
    queued = d.state.queued
    if queued is None or changes(d):
        return
    due = [c for c in _standing(d, queued) if _wish(d, c).quiet_until <= d.now]
    if not due:
        d.update(queued=None)
    elif _may_ask(d, due):
        d.update(queued=None)
        _make(d, replace(queued, changes=tuple(due), at=d.now, id=id))


def _may_ask(d: Draft, due: Sequence[Change]) -> bool:
    """The scope for everywhere knows when the owner was last asked. If it is damaged, nobody does."""
    if any(change.urgent for change in due):
        return True
    shared = d.everywhere
    # The distance counts either way, so that a clock that was once far ahead silences nothing.
    return shared is not None and (shared.offered_at is None or abs(d.now - shared.offered_at) >= REST)


def _queue(d: Draft, offer: OpenOffer) -> None:
    keys = {change.key for change in offer.changes}
    others = [change for change in _standing(d, d.state.queued) if change.key not in keys]
    d.update(queued=replace(offer, changes=(*others, *offer.changes)))


def _make(d: Draft, offer: OpenOffer) -> None:
    """Ask about the first few changes, the urgent ones first, and queue the rest."""
    ranked = sorted(offer.changes, key=lambda change: not change.urgent)
    asked, rest = tuple(ranked[:MAX_CHANGES]), tuple(ranked[MAX_CHANGES:])
    if rest:
        _queue(d, replace(offer, changes=rest))
    for change in asked:
        ignored = _wish(d, change).ignored + 1
        _put(d, change, Wish((), ignored, d.now + (WAIT if ignored < MAX_IGNORED else SILENCE)))
    d.update(offer=replace(offer, changes=asked))
    if d.everywhere is not None:
        d.across().update(offered_at=d.now, used=True)
    d.emit("offer", asked[0].key, None if asked[0].rollback else asked[0].value, None, current(d))


def _count(d: Draft, hint: Hint, at: int) -> None:
    """Add a hint to its wish."""
    _drop_opposites(d, hint)
    change = Change(hint.key, hint.value, hint.against)
    wish = _wish(d, change)
    # Only a clock that was ahead can have set a longer silence.
    wish = replace(wish, quiet_until=min(wish.quiet_until, d.now + SILENCE))
    if wish.ignored >= MAX_IGNORED:
        # Someone who goes on remarking and never answers is not asked a third time.
        wish = replace(wish, quiet_until=d.now + SILENCE) if d.now < wish.quiet_until else Wish(wish.hinted)
    if not hint.against:
        needed, _ = _repeats(d, hint.key)
        wish = replace(wish, hinted=tuple(sorted((*wish.hinted, at))[-needed:]))
    if wish != _wish(d, change):
        _put(d, change, wish)


def _drop_opposites(d: Draft, hint: Hint) -> None:
    """Forget the counts and the queued changes that this hint speaks against."""

    def opposes(value: str) -> bool:
        if hint.against:
            return value == hint.value
        # Two values of a habit, such as the docs and the changelog, are often both wanted.
        return value != hint.value and not d.catalog.is_habit(hint.key)

    def overtaken(change: Change) -> bool:
        if change.rollback:
            return change.value == hint.value and not hint.against
        return opposes(change.value)

    if queued := d.state.queued:
        kept = tuple(c for c in queued.changes if c.key != hint.key or not overtaken(c))
        d.update(queued=replace(queued, changes=kept))
    for value, wish in _topic(d, hint.key).wishes.items():
        if wish.hinted and opposes(value):
            _put(d, Change(hint.key, value), replace(wish, hinted=()))


def _repeats(d: Draft, key: str) -> tuple[int, int]:
    """How many hints make an offer for this key, and within how long."""
    return (HABIT_HINTS, HABIT_WINDOW) if d.catalog.is_habit(key) else (STYLE_HINTS, STYLE_WINDOW)


def _due(d: Draft, key: str, hints: Sequence[Hint]) -> Change | None:
    """What these hints ask of one key, if it is time to offer that."""
    now, shared = in_force(d).get(key), for_everywhere(d).get(key)
    objects = any(h.key == key and h.against and h.value == now for h in hints)
    wanted = next((h for h in hints if h.key == key and not h.against), None)
    if wanted:
        needed, window = _repeats(d, key)
        recent = sum(at > d.now - window for at in _wish(d, Change(key, wanted.value)).hinted)
        if not (wanted.lasting or objects or recent >= needed):
            return None
        value = wanted.value if objects else d.catalog.beside(key, wanted.value, choice(d, key))
        change = Change(key, value, False, shared, urgent=wanted.lasting or objects)
    elif now and objects:
        change = Change(key, now, True, shared, urgent=True)
    else:
        return None
    return change if _matters(d, change) and _wish(d, change).quiet_until <= d.now else None


def _matters(d: Draft, change: Change) -> bool:
    if not change.rollback:
        return d.catalog.speaks(change.key, change.value) and choice(d, change.key) != change.value
    own = active_in(d.state.topics.get(change.key))
    shared = for_everywhere(d).get(change.key) if change.everywhere else None
    return change.value in (own and own.value, shared)


def _language(d: Draft, written_in: str | None, about_language: bool) -> str:
    """An owner who wants another language may not read the one that is in force."""
    latest, now = _topic(d, LANGUAGE).streak.value, in_force(d).get(LANGUAGE)
    ranked = (written_in, latest, now) if about_language else (choice(d, LANGUAGE), written_in, now, latest)
    return next((language for language in ranked if language and language in LANGUAGES), "en")


def changes(d: Draft) -> tuple[Change, ...]:
    """What a yes would do now. Empty when no offer is open."""
    return _standing(d, d.state.offer)


def _standing(d: Draft, offer: OpenOffer | None) -> tuple[Change, ...]:
    if offer is None or not (d.config.offers and d.running):
        return ()
    shared = for_everywhere(d)
    return tuple(
        c
        for c in offer.changes
        if _chosen_at(d, c.key) <= offer.position and shared.get(c.key) in (None, c.shared) and _matters(d, c)
    )


def current(d: Draft) -> Offer | None:
    offer, waiting = d.state.offer, changes(d)
    if offer is None or not waiting:
        return None
    asked = [
        wording.question(d.catalog, c.key, c.value, c.rollback, c.everywhere, offer.language) for c in waiting
    ]
    choices = {c.key: None if c.rollback else c.value for c in waiting}
    return Offer(choices, wording.offer(asked, offer.language, chooses=any(choices.values())))


def made_by(d: Draft, id: bytes) -> Offer | None:
    return current(d) if d.state.offer and d.state.offer.id == id else None


def close(d: Draft, answered: Sequence[Change], accepted: bool) -> None:
    for change in answered:
        _put(d, change, Wish() if accepted else Wish(quiet_until=d.now + SILENCE))
    d.update(offer=None)


def retract(d: Draft) -> None:
    """End the offer, without holding it against the owner."""
    for change in changes(d):
        _put(d, change, Wish(ignored=max(0, _wish(d, change).ignored - 1)))
    d.update(offer=None, queued=None)


def ends(d: Draft) -> dict[str, int]:
    """When the open and the queued offer lapse."""
    held = ("offer", d.state.offer, OPEN_FOR), ("queued", d.state.queued, WAIT)
    return {name: offer.at + lifetime for name, offer, lifetime in held if offer}


def lapse(d: Draft) -> None:
    """An offer may name a choice for everywhere, which a forget there cannot reach. So none is kept long."""
    for name, at in ends(d).items() if d.state.offer or d.state.queued else ():
        if at <= d.now:
            d.update(**{name: None})


def _topic(d: Draft, key: str) -> Topic:
    return d.state.topics.get(key) or Topic()


def _chosen_at(d: Draft, key: str) -> Position:
    mark = _topic(d, key).explicit
    return mark.position if mark else START


def _name(change: Change) -> str:
    return "!" * change.rollback + change.value


def _wish(d: Draft, change: Change) -> Wish:
    return _topic(d, change.key).wishes.get(_name(change)) or Wish()


def _put(d: Draft, change: Change, wish: Wish) -> None:
    d.update_topic(change.key, wishes={**_topic(d, change.key).wishes, _name(change): wish})
