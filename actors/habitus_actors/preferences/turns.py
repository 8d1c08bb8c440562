"""A turn's life: admission, what it is shown, and the completion that makes it evidence.

1. A turn is evidence only once it completes, and only once.
2. It counts unless a pause, a rollback or a forget came after its admission.
3. A replay is recognized before its sender is, so it never rotates the owner.
"""

from msgspec.structs import replace

from habitus_codecs.catalog import AUTO, LANGUAGE
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope
from habitus_codecs.messages import Admitted, Begin, Complete, Observe, Record, RenderOverlay, Utterance
from habitus_codecs.reports import Offer, Overlay
from habitus_codecs.signals import Hint, Signal
from habitus_codecs.wording import say_from

from . import choices, evidence, fence, offers, upkeep, views
from .draft import Draft
from .precedence import choice
from .state import START, VOID_RECEIPT, Exposure, Receipt

MAX_EXPOSURES = 64  # for one turn or reply; the latest are kept


def earlier_receipt(draft: Draft, id: bytes, fingerprint: bytes) -> Receipt | None:
    """Return the id's receipt if this same request was sent before. Another use of the id is refused."""
    receipt = draft.receipt(id)
    if receipt is None or receipt is VOID_RECEIPT or receipt.fingerprint == fingerprint:
        return receipt
    if not receipt.fingerprint:  # A host's turn was shown an overlay, and is delivered only now.
        return None
    raise HabitusError("idempotency-conflict", "this id was already used for something else")


def begin(draft: Draft, message: Begin) -> Admitted:
    """Open a turn."""
    return _admit(draft, message.utterance)


def _admit(draft: Draft, utterance: Utterance) -> Admitted:
    """Give a message its position and a receipt, which holds its evidence until the turn completes.

    A message that cannot count gets a closed receipt without evidence, so that it cannot count later either.
    """
    stamp = utterance.stamp
    if not draft.config.enabled:
        return Admitted()
    if known := earlier_receipt(draft, utterance.id, utterance.fingerprint):
        sequence, is_open = known.position[1] or None, known.counted is None
        return Admitted(sequence, counted=bool(known.counted), replayed=True, open=is_open)
    if not fence.claim(draft, stamp):
        return Admitted()
    position = fence.admit(draft, stamp)
    is_open = draft.running and fence.is_past_cutoff(draft, position, stamp)
    # A host with its own delivery system renders overlays for a turn before it delivers the turn.
    shown_before = draft.receipt(utterance.id) if stamp and not draft.commit.wipe else None
    receipt = Receipt(
        utterance.fingerprint,
        position,
        at=stamp.at if stamp else draft.now,
        reply_to=utterance.reply_to,
        shown=shown_before.shown if shown_before else (),
        counted=False,
        pointer_language=utterance.pointer_language,
    )
    if is_open:
        receipt = replace(
            receipt,
            counted=None,
            signals=() if utterance.everywhere else utterance.signals,
            hints=utterance.hints,
            language=utterance.language,
            may_carry_offer=utterance.converses and draft.config.offers,
        )
    draft.keep_receipt(utterance.id, receipt)
    return Admitted(position[1] or None, open=is_open)


def complete(draft: Draft, message: Complete) -> Admitted:
    """Close a turn that has begun, and learn from it if it still counts."""
    if not draft.config.enabled:
        return Admitted()
    turn = draft.receipt(message.id)
    if turn is None or not (turn.fingerprint or turn is VOID_RECEIPT):
        raise HabitusError("not-found", "no turn with this id has begun")
    counted = _close(draft, message.names, message.id, turn, message.reply)
    return Admitted(counted=counted, offer=_offer_for(draft, message.id, turn))


def _offer_for(draft: Draft, id: bytes, turn: Receipt) -> Offer | None:
    """Return what to show with a turn's reply: its offer, or else a notice about `/learning always`.

    The notice has no choices, so it opens nothing. Only the owner's own command changes anything.
    """
    if offer := offers.made_by(draft, id):
        return offer
    if turn.pointer_language:
        return Offer({}, say_from("approvals", "reply", "pointer", turn.pointer_language))
    return None


def _close(draft: Draft, names: Scope, id: bytes, turn: Receipt, reply: bytes | None) -> bool:
    """Learn from a turn that is still open, bind it to its reply, and return whether it has counted."""
    if turn is VOID_RECEIPT:
        return False
    if turn.reply and reply and turn.reply != reply:
        raise HabitusError("idempotency-conflict", "this turn is bound to another reply")
    closed = turn
    if turn.counted is None:
        is_recent = turn.at > draft.decayed_through
        counted = draft.running and is_recent and fence.is_past_cutoff(draft, turn.position)
        if counted:
            _learn(draft, names, id, turn)
        closed = replace(
            turn, counted=counted, signals=(), hints=(), reply_to=None, language=None, may_carry_offer=False
        )
    if reply and not turn.reply:
        closed = replace(closed, reply=reply)
        if turn.shown:  # A later correction names the reply, so the reply's id needs what was shown.
            shown = (draft.receipt(reply) or VOID_RECEIPT).shown + turn.shown
            draft.keep_receipt(reply, Receipt(shown=shown[-MAX_EXPOSURES:]))
    if closed is not turn:
        draft.keep_receipt(id, closed)
    return bool(closed.counted)


def _learn(draft: Draft, names: Scope, id: bytes, turn: Receipt) -> None:
    """Record a turn's signals and hints, and make any offer that is due with its reply."""
    for signal in turn.signals:
        infers_language = signal.key == LANGUAGE and signal.interpretation == "behavioral-inference"
        # An owner who chose "the language of each message" must not be taught a fixed one.
        if not (infers_language and choice(draft, LANGUAGE) == AUTO):
            evidence.record(draft, names, signal, turn.position, turn.at, turn.reply_to)
    for hint in turn.hints:
        evidence.record(draft, names, offers.observation(hint), START, turn.at)
    if hints := (*turn.hints, *_outranked_feedback(draft, turn.signals)):
        offers.weigh(draft, hints, id, turn.position, turn.at, turn.language)
    if turn.may_carry_offer:
        offers.make_queued(draft, id)


def _outranked_feedback(draft: Draft, signals: tuple[Signal, ...]) -> list[Hint]:
    """Return the ratings that an explicit choice keeps from taking effect, as hints to change the choice."""
    return [
        Hint(signal.key, signal.value, lasting=True)
        for signal in signals
        if signal.interpretation == "typed-feedback" and choice(draft, signal.key) not in (None, signal.value)
    ]


def record(draft: Draft, message: Record) -> tuple[Admitted, ...]:
    """Open and close a turn for each utterance. A batch does what its items would do one by one."""
    results: list[Admitted] = []
    for utterance in message.utterances:
        if results:
            upkeep.settle(draft)
            results[-1] = replace(results[-1], active=views.overlay(draft).active)
        results.append(_record_one(draft, message.names, utterance))
    if not message.utterances[-1].converses:  # The reply to a choice says if the overlay has no room for it.
        upkeep.settle(draft)
        results[-1] = replace(results[-1], dropped=views.overlay(draft).dropped)
    return tuple(results)


def _record_one(draft: Draft, names: Scope, utterance: Utterance) -> Admitted:
    """Open a turn and close it at once. Choices for everywhere go to that scope in between."""
    admitted = _admit(draft, utterance)
    turn = draft.receipt(utterance.id) if draft.config.enabled else None
    if turn is None or not turn.fingerprint:
        return admitted
    is_for_everywhere = utterance.everywhere and admitted.open
    if is_for_everywhere and not choices.choose_everywhere(draft, names, utterance.signals, utterance.stamp):
        turn = replace(turn, counted=False)
        draft.keep_receipt(utterance.id, turn)
    counted = _close(draft, names, utterance.id, turn, utterance.reply)
    outranked = _outranked_feedback(draft, utterance.signals)
    return replace(
        admitted,
        counted=counted,
        open=False,
        offer=_offer_for(draft, utterance.id, turn),
        outranked=choice(draft, outranked[0].key) if outranked else None,
    )


def observe(draft: Draft, message: Observe) -> Admitted:
    """Record a signal that is not the owner's own word. It activates nothing, but may lead to an offer."""
    if not draft.config.enabled:
        return Admitted()
    if known := earlier_receipt(draft, message.id, message.fingerprint):
        return Admitted(counted=bool(known.counted), replayed=True, offer=offers.made_by(draft, message.id))
    if message.at <= draft.state.fence.forgotten_at:
        raise HabitusError("scope-forgotten", "the scope was forgotten after this observation was made")
    draft.keep_receipt(message.id, Receipt(message.fingerprint, counted=draft.running))
    if draft.running:
        evidence.record(draft, message.names, message.signal, START, message.at)
        if message.hint:
            offers.weigh(draft, [message.hint], message.id, draft.state.fence.high, message.at, None)
    return Admitted(counted=draft.running, offer=offers.made_by(draft, message.id))


def render_overlay(draft: Draft, message: RenderOverlay) -> Overlay:
    """Return the overlay for the message's sender, and note what it shows in the receipt of their turn.

    Somebody who does not own the scope gets an empty overlay. While nobody owns it, they get their own
    choices for everywhere.
    """
    if not fence.is_owner(draft, message.lineage):
        return views.overlay(draft, message.principal) if draft.state.fence.lineage is None else Overlay()
    overlay = views.overlay(draft)
    if message.turn is None or not overlay.active:
        return overlay
    turn = draft.receipt(message.turn)
    if turn is None:
        if message.lineage is None:
            raise HabitusError("not-found", "no turn with this id has begun")
        turn = Receipt()  # The host's delivery system will deliver this turn later.
    if turn.counted is None:
        unseen = tuple(
            [each for each in _exposures(draft, overlay, message.session) if each not in turn.shown]
        )
        if unseen:
            draft.keep_receipt(message.turn, replace(turn, shown=(turn.shown + unseen)[-MAX_EXPOSURES:]))
    return overlay


def _exposures(draft: Draft, overlay: Overlay, session: bytes | None) -> list[Exposure]:
    """Return an exposure for each of this scope's active hypotheses that the overlay holds, in key order."""
    exposures = []
    for key, value in sorted(overlay.active.items()):
        topic = draft.state.topics.get(key)
        hypothesis = topic.hypotheses.get(value) if topic else None
        if hypothesis and hypothesis.phase == "active":
            exposures.append(Exposure(hypothesis.id, hypothesis.version, session))
    return exposures
