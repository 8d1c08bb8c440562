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
from .state import START, Change, OpenOffer, Position, Topic, WishRecord

# So many like hints within so long lead to an offer. A habit comes up less often, and in more ways.
STYLE_HINTS, STYLE_WINDOW = 3, 14 * DAY
HABIT_HINTS, HABIT_WINDOW = 2, 90 * DAY
BETWEEN_OFFERS = DAY  # to one owner, in any of their workspaces
OPEN_FOR, QUEUED_FOR = DAY, 7 * DAY
SHORT_SILENCE = 7 * DAY  # before an ignored offer is made again
LONG_SILENCE = 90 * DAY  # after a no, or after `MAX_IGNORED` ignored offers
MAX_IGNORED = 2
MAX_CHANGES = 3  # in one question


def observation(hint: Hint) -> Signal:
    """Return a hint as the signal that is stored for it, which is too weak to activate anything."""
    stance: Stance = "contradict" if hint.against else "support"
    return Signal(
        hint.key,
        hint.value,
        interpretation="behavioral-inference",
        source="system-observation",
        actor="system-attested",
        stance=stance,
    )


def weigh(
    draft: Draft, hints: Sequence[Hint], id: bytes, position: Position, at: int, written_in: str | None
) -> None:
    """Count the hints of one message, and make or queue an offer of the changes that are now due."""
    if not draft.config.offers:
        return
    hints = [
        hint
        for hint in hints
        if draft.catalog.speaks(hint.key, hint.value) and _position_of_choice(draft, hint.key) <= position
    ]
    for hint in hints:
        _count(draft, hint, at)
    keys = dict.fromkeys(hint.key for hint in hints)
    due = tuple(change for key in keys if (change := _due_change(draft, key, hints)))
    if due and draft.now < at + OPEN_FOR:  # The owner no longer expects a question about an old message.
        language = _language_to_ask_in(draft, written_in, any(change.key == LANGUAGE for change in due))
        _make_or_queue(draft, OpenOffer(due, draft.now, position, id, language))


def _make_or_queue(draft: Draft, offer: OpenOffer) -> None:
    """Put a new offer to the owner if they may be asked now, and otherwise queue it.

    It replaces an open offer only if it is a later change of mind about one of the same keys. Otherwise the
    owner's yes to the open offer would accept something that they have not read.
    """
    open_offer, open_keys = draft.state.offer, {change.key for change in changes(draft)}
    changes_mind = any(change.key in open_keys for change in offer.changes)
    if open_offer and changes_mind and offer.position < open_offer.position:
        return
    if (changes_mind or not open_keys) and _may_ask(draft, offer.changes):
        _make(draft, offer)
    else:
        _queue(draft, offer)


def make_queued(draft: Draft, id: bytes) -> None:
    """Make the queued offer with the reply to this message, if none is open and the owner may be asked."""
    queued = draft.state.queued
    if queued is None or changes(draft):
        return
    due = [each for each in _standing(draft, queued) if _wish(draft, each).quiet_until <= draft.now]
    if not due:
        draft.update(queued=None)
    elif _may_ask(draft, due):
        draft.update(queued=None)
        _make(draft, replace(queued, changes=tuple(due), at=draft.now, id=id))


def _may_ask(draft: Draft, due: Sequence[Change]) -> bool:
    """Return whether a change is urgent, or the owner has had no offer in any workspace for a day."""
    if any(change.urgent for change in due):
        return True
    if draft.everywhere is None:  # That scope is damaged, so nobody knows when they were last asked.
        return False
    offered_at = draft.everywhere.offered_at
    # The distance counts either way, so that a clock that was once far ahead silences nothing.
    return offered_at is None or abs(draft.now - offered_at) >= BETWEEN_OFFERS


def _queue(draft: Draft, offer: OpenOffer) -> None:
    """Add an offer's changes to the queued ones, in place of any for the same keys."""
    keys = {change.key for change in offer.changes}
    others = [change for change in _standing(draft, draft.state.queued) if change.key not in keys]
    draft.update(queued=replace(offer, changes=(*others, *offer.changes)))


def _make(draft: Draft, offer: OpenOffer) -> None:
    """Ask about the first few changes, the urgent ones first, and queue the rest."""
    ranked = sorted(offer.changes, key=lambda change: not change.urgent)
    asked, rest = tuple(ranked[:MAX_CHANGES]), tuple(ranked[MAX_CHANGES:])
    if rest:
        _queue(draft, replace(offer, changes=rest))
    for change in asked:
        ignored = _wish(draft, change).ignored + 1
        silence = SHORT_SILENCE if ignored < MAX_IGNORED else LONG_SILENCE
        _put_wish(draft, change, WishRecord(ignored=ignored, quiet_until=draft.now + silence))
    draft.update(offer=replace(offer, changes=asked))
    if draft.everywhere is not None:
        draft.edit_everywhere().update(offered_at=draft.now, used=True)
    first = asked[0]
    draft.emit("offer", first.key, None if first.rollback else first.value, None, current(draft))


def _count(draft: Draft, hint: Hint, at: int) -> None:
    """Add a hint to the record of the change that it wishes for."""
    _drop_opposites(draft, hint)
    change = Change(hint.key, hint.value, rollback=hint.against)
    wish, longest_silence = _wish(draft, change), draft.now + LONG_SILENCE
    # Only a clock that was ahead can have set a longer silence.
    wish = replace(wish, quiet_until=min(wish.quiet_until, longest_silence))
    if wish.ignored >= MAX_IGNORED:
        if draft.now < wish.quiet_until:
            # Someone who goes on remarking and never answers is not asked a third time.
            wish = replace(wish, quiet_until=longest_silence)
        else:
            wish = WishRecord(wish.hinted_at)
    if not hint.against:
        needed, _ = _hints_needed(draft, hint.key)
        wish = replace(wish, hinted_at=tuple(sorted((*wish.hinted_at, at))[-needed:]))
    if wish != _wish(draft, change):
        _put_wish(draft, change, wish)


def _drop_opposites(draft: Draft, hint: Hint) -> None:
    """Forget the counted hints and the queued changes that this hint speaks against."""

    def opposes_value(value: str) -> bool:
        if hint.against:
            return value == hint.value
        # Two values of a habit, such as the docs and the changelog, are often both wanted.
        return value != hint.value and not draft.catalog.is_habit(hint.key)

    def opposes_change(change: Change) -> bool:
        if change.rollback:
            return change.value == hint.value and not hint.against
        return opposes_value(change.value)

    if queued := draft.state.queued:
        kept = tuple(each for each in queued.changes if each.key != hint.key or not opposes_change(each))
        draft.update(queued=replace(queued, changes=kept))
    for value, wish in _topic(draft, hint.key).wishes.items():
        if wish.hinted_at and opposes_value(value):
            _put_wish(draft, Change(hint.key, value), replace(wish, hinted_at=()))


def _hints_needed(draft: Draft, key: str) -> tuple[int, int]:
    """Return how many hints make an offer for this key, and within how many milliseconds."""
    return (HABIT_HINTS, HABIT_WINDOW) if draft.catalog.is_habit(key) else (STYLE_HINTS, STYLE_WINDOW)


def _due_change(draft: Draft, key: str, hints: Sequence[Hint]) -> Change | None:
    """Return the change that one message's hints ask of a key, if it is time to offer that change.

    It is time at once if a hint says that it should last, or objects to the value in force. Otherwise the
    same hint must have come often enough.
    """
    present, shared = in_force(draft).get(key), for_everywhere(draft).get(key)
    hints = [hint for hint in hints if hint.key == key]
    objects = any(hint.against and hint.value == present for hint in hints)
    wanted = next((hint for hint in hints if not hint.against), None)
    if wanted and objects:
        change = Change(key, wanted.value, shared=shared, urgent=True)
    elif wanted and (wanted.lasting or _was_hinted_enough(draft, wanted)):
        value = draft.catalog.beside(key, wanted.value, choice(draft, key))
        change = Change(key, value, shared=shared, urgent=wanted.lasting)
    elif present and objects:
        change = Change(key, present, rollback=True, shared=shared, urgent=True)
    else:
        return None
    return change if _has_effect(draft, change) and _wish(draft, change).quiet_until <= draft.now else None


def _was_hinted_enough(draft: Draft, hint: Hint) -> bool:
    needed, window = _hints_needed(draft, hint.key)
    hinted_at = _wish(draft, Change(hint.key, hint.value)).hinted_at
    return sum(at > draft.now - window for at in hinted_at) >= needed


def _has_effect(draft: Draft, change: Change) -> bool:
    """Return whether the change would choose a value that is not yet chosen, or remove one that is in use."""
    if not change.rollback:
        return draft.catalog.speaks(change.key, change.value) and choice(draft, change.key) != change.value
    own = active_in(draft.state.topics.get(change.key))
    if own and own.value == change.value:
        return True
    return change.everywhere and for_everywhere(draft).get(change.key) == change.value


def _language_to_ask_in(draft: Draft, written_in: str | None, is_about_language: bool) -> str:
    """Return the language for an offer's question, given the one that its hints were written in.

    An owner who wants another language may not read the one in force, so their own writing then comes first.
    """
    last_observed, present = _topic(draft, LANGUAGE).streak.value, in_force(draft).get(LANGUAGE)
    if is_about_language:
        ranked = [written_in, last_observed, present]
    else:
        ranked = [choice(draft, LANGUAGE), written_in, present, last_observed]
    return next((language for language in ranked if language and language in LANGUAGES), "en")


def changes(draft: Draft) -> tuple[Change, ...]:
    """Return the changes that a yes would make now. There are none if no offer is open."""
    return _standing(draft, draft.state.offer)


def _standing(draft: Draft, offer: OpenOffer | None) -> tuple[Change, ...]:
    """Return the offer's changes that would have an effect, and that no later choice has overtaken."""
    if offer is None or not (draft.config.offers and draft.running):
        return ()
    shared = for_everywhere(draft)
    return tuple(
        change
        for change in offer.changes
        if _position_of_choice(draft, change.key) <= offer.position
        and shared.get(change.key) in (None, change.shared)
        and _has_effect(draft, change)
    )


def current(draft: Draft) -> Offer | None:
    """Return the open offer in words, or None if none is open."""
    offer, standing = draft.state.offer, changes(draft)
    if offer is None or not standing:
        return None
    questions = [
        wording.question(draft.catalog, each.key, each.value, each.rollback, each.everywhere, offer.language)
        for each in standing
    ]
    choices = {each.key: None if each.rollback else each.value for each in standing}
    return Offer(choices, wording.offer(questions, offer.language, chooses=any(choices.values())))


def made_by(draft: Draft, id: bytes) -> Offer | None:
    """Return the open offer if it goes with the reply to the message with this id."""
    return current(draft) if draft.state.offer and draft.state.offer.id == id else None


def close(draft: Draft, answered: Sequence[Change], accepted: bool) -> None:
    """End the offer that the owner has answered. After a no, its changes are not offered for a long time."""
    for change in answered:
        _put_wish(draft, change, WishRecord(quiet_until=0 if accepted else draft.now + LONG_SILENCE))
    draft.update(offer=None)


def retract(draft: Draft) -> None:
    """End the open and the queued offer, without counting the open one as ignored."""
    for change in changes(draft):
        _put_wish(draft, change, WishRecord(ignored=max(0, _wish(draft, change).ignored - 1)))
    draft.update(offer=None, queued=None)


def ends(draft: Draft) -> dict[str, int]:
    """Return when each stored offer lapses, by the field of the state that holds it: "offer" or "queued"."""
    held = ("offer", draft.state.offer, OPEN_FOR), ("queued", draft.state.queued, QUEUED_FOR)
    return {field: offer.at + lifetime for field, offer, lifetime in held if offer}


def drop_lapsed(draft: Draft) -> None:
    """Delete the open or the queued offer once its time is up.

    An offer may name a choice for everywhere, and a forget of that scope cannot reach into this one. So no
    offer is stored for long.
    """
    for field, end in ends(draft).items():
        if end <= draft.now:
            draft.update(**{field: None})


def _topic(draft: Draft, key: str) -> Topic:
    return draft.state.topics.get(key) or Topic()


def _position_of_choice(draft: Draft, key: str) -> Position:
    """Return the position of the latest explicit choice for the key, or `START` if there was none."""
    latest = _topic(draft, key).explicit
    return latest.position if latest else START


def _wish_name(change: Change) -> str:
    """Return the name under which `Topic.wishes` holds the record for this change."""
    return f"!{change.value}" if change.rollback else change.value


def _wish(draft: Draft, change: Change) -> WishRecord:
    """Return how the hints and offers for this change have gone."""
    return _topic(draft, change.key).wishes.get(_wish_name(change)) or WishRecord()


def _put_wish(draft: Draft, change: Change, wish: WishRecord) -> None:
    draft.update_topic(change.key, wishes={**_topic(draft, change.key).wishes, _wish_name(change): wish})
