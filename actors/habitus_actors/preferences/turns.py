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

from . import choices, evidence, fence, offers, views
from .activation import active
from .draft import Draft
from .precedence import choice
from .state import START, VOID_RECEIPT, Exposure, Receipt

MAX_EXPOSURES = 64  # for one turn or reply; the latest are kept


def replay(d: Draft, id: bytes, fingerprint: bytes) -> Receipt | None:
    """The id's receipt, if it was sent before."""
    receipt = d.receipt(id)
    if receipt is None or receipt is VOID_RECEIPT or receipt.fingerprint == fingerprint:
        return receipt
    if not receipt.fingerprint:  # a host's turn that was shown an overlay, and is delivered only now
        return None
    raise HabitusError("idempotency-conflict", "this id was already used for something else")


def begin(d: Draft, message: Begin) -> Admitted:
    return _begin(d, message.utterance)


def _begin(d: Draft, utterance: Utterance) -> Admitted:
    stamp = utterance.stamp
    if not d.config.enabled:
        return Admitted()
    # Before the claim, so that a replay can never rotate the owner.
    if known := replay(d, utterance.id, utterance.fingerprint):
        return Admitted(known.position[1] or None, bool(known.counted), True, known.counted is None)
    if not fence.claim(d, stamp):
        return Admitted()
    position = fence.admit(d, stamp)
    live = d.running and fence.past_cutoff(d, position, stamp)
    earlier = d.receipt(utterance.id) if stamp and not d.commit.wipe else None
    receipt = Receipt(
        utterance.fingerprint,
        position,
        stamp.at if stamp else d.now,
        utterance.signals if live and not utterance.everywhere else (),
        utterance.reply_to,
        earlier.shown if earlier else (),
        counted=None if live else False,
        hints=utterance.hints if live else (),
        language=utterance.language if live else None,
        reads=live and utterance.converses and d.config.offers,
        pointer_language=utterance.pointer_language,
    )
    d.keep(utterance.id, receipt)
    return Admitted(position[1] or None, open=live)


def complete(d: Draft, message: Complete) -> Admitted:
    if not d.config.enabled:
        return Admitted()
    receipt = d.receipt(message.id)
    if receipt is None or not (receipt.fingerprint or receipt is VOID_RECEIPT):
        raise HabitusError("not-found", "no turn with this id has begun")
    counted = _complete(d, message.names, message.id, receipt, message.reply)
    return Admitted(counted=counted, offer=offers.made_by(d, message.id) or _pointer(receipt))


def _pointer(turn: Receipt) -> Offer | None:
    """It has no choices, so it opens nothing, and only the owner's own command changes anything."""
    return (
        Offer({}, say_from("approvals", "reply", "pointer", turn.pointer_language))
        if turn.pointer_language
        else None
    )


def _complete(d: Draft, names: Scope, id: bytes, turn: Receipt, reply: bytes | None) -> bool:
    if turn is VOID_RECEIPT:
        return False
    if turn.reply and reply and turn.reply != reply:
        raise HabitusError("idempotency-conflict", "this turn is bound to another reply")
    done = turn
    if turn.counted is None:
        counted = d.running and fence.past_cutoff(d, turn.position) and turn.at > d.window
        if counted:
            _learn(d, names, id, turn)
        done = replace(turn, signals=(), reply_to=None, counted=counted, hints=(), language=None, reads=False)
    if reply and not turn.reply:
        done = replace(done, reply=reply)
        if turn.shown:
            shown = (d.receipt(reply) or VOID_RECEIPT).shown + turn.shown
            d.keep(reply, Receipt(shown=shown[-MAX_EXPOSURES:]))
    if done is not turn:
        d.keep(id, done)
    return bool(done.counted)


def _learn(d: Draft, names: Scope, id: bytes, turn: Receipt) -> None:
    for signal in turn.signals:
        inferred = signal.key == LANGUAGE and signal.interpretation == "behavioral-inference"
        if not (inferred and choice(d, LANGUAGE) == AUTO):
            evidence.record(d, names, signal, turn.position, turn.at, turn.reply_to)
    for hint in turn.hints:
        evidence.record(d, names, offers.observation(hint), START, turn.at)
    if hints := (*turn.hints, *_outranked(d, turn.signals)):
        offers.weigh(d, hints, id, turn.position, turn.at, turn.language)
    if turn.reads:
        offers.release(d, id)


def _outranked(d: Draft, signals: tuple[Signal, ...]) -> list[Hint]:
    """Feedback that an explicit choice keeps from having any effect, as the wish to change that choice."""
    return [
        Hint(s.key, s.value, lasting=True)
        for s in signals
        if s.interpretation == "typed-feedback" and choice(d, s.key) not in (None, s.value)
    ]


def record(d: Draft, message: Record) -> tuple[Admitted, ...]:
    results: list[Admitted] = []
    for utterance in message.utterances:
        if results:
            evidence.settle(d)  # so that a batch does what its items would do one by one
            results[-1] = replace(results[-1], active=views.overlay(d).active)
        admitted = _begin(d, utterance)
        turn = d.receipt(utterance.id) if d.config.enabled else None
        if turn and turn.fingerprint:
            crosses, signals = utterance.everywhere and admitted.open, utterance.signals
            if crosses and not choices.choose_everywhere(d, message.names, signals, utterance.stamp):
                d.keep(utterance.id, turn := replace(turn, counted=False))
            counted = _complete(d, message.names, utterance.id, turn, utterance.reply)
            offer = offers.made_by(d, utterance.id) or _pointer(turn)
            outranked = next((choice(d, hint.key) for hint in _outranked(d, signals)), None)
            admitted = replace(admitted, counted=counted, open=False, offer=offer, outranked=outranked)
        results.append(admitted)
    if not message.utterances[-1].converses:
        evidence.settle(d)
        results[-1] = replace(results[-1], dropped=views.overlay(d).dropped)
    return tuple(results)


def observe(d: Draft, message: Observe) -> Admitted:
    if not d.config.enabled:
        return Admitted()
    if known := replay(d, message.id, message.fingerprint):
        return Admitted(counted=bool(known.counted), replayed=True, offer=offers.made_by(d, message.id))
    if message.at <= d.state.fence.forgotten_at:
        raise HabitusError("scope-forgotten", "the scope was forgotten after this observation was made")
    d.keep(message.id, Receipt(message.fingerprint, counted=d.running))
    if d.running:
        evidence.record(d, message.names, message.signal, START, message.at)
    if d.running and message.hint:
        offers.weigh(d, [message.hint], message.id, d.state.fence.high, message.at, None)
    return Admitted(counted=d.running, offer=offers.made_by(d, message.id))


def inject(d: Draft, message: RenderOverlay) -> Overlay:
    if not fence.is_owner(d, message.lineage):
        return views.overlay(d, message.principal) if d.state.fence.lineage is None else Overlay()
    overlay = views.overlay(d)
    if message.turn is None or not overlay.active:
        return overlay
    turn = d.receipt(message.turn)
    if turn is None and message.lineage is None:
        raise HabitusError("not-found", "no turn with this id has begun")
    turn = turn or Receipt()
    showing = [
        Exposure(h.id, h.version, message.session)
        for key, h in active(d).items()
        if overlay.active.get(key) == h.value
    ]
    unseen = tuple(exposure for exposure in showing if exposure not in turn.shown)
    if unseen and turn.counted is None:
        d.keep(message.turn, replace(turn, shown=(turn.shown + unseen)[-MAX_EXPOSURES:]))
    return overlay
