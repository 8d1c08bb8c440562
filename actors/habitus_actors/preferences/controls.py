"""The owner's controls: status, explain, export, pause, resume, rollback, forget, rotation, and yes or no.

1. A control that later messages overtook is stale, and changes nothing.
2. A pause, a rollback or a forget also stops every turn that is still open.
3. A forget leaves the fence, and nothing else.
"""

from msgspec.structs import replace

from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Control, HostStamp, Inherit, ReadScope, Respond, Rotate
from habitus_codecs.reports import Report
from habitus_codecs.signals import explicit

from . import choices, evidence, fence, offers, upkeep, views
from .activation import active_in
from .draft import Draft
from .precedence import own_choice
from .state import Change, Position, Receipt
from .transitions import roll_back
from .turns import earlier_receipt

STALE = Report(applied=False)
_READING_ACTIONS = ("status", "explain", "export")


def read_scope(draft: Draft, message: ReadScope) -> Report:
    """Report the scope's status and preferences to its owner, and leave no receipt."""
    if not fence.is_owner(draft, message.lineage):
        return STALE
    known = message.id is not None and draft.receipt(message.id) is not None
    return Report(True, replayed=known, status=views.status(draft), preferences=views.preferences(draft))


def control(draft: Draft, message: Control) -> Report:
    """Run one of the owner's controls, or repeat its report if its id was sent before."""
    stamp = message.stamp
    expected = f"={message.value}" if message.value else ""
    fingerprint = f"{message.action} {message.key or ''}{expected}".encode()
    if known := earlier_receipt(draft, message.id, fingerprint):
        return _replayed(draft, known, stamp)
    if message.principal is not None and draft.state.fence.lineage not in (None, message.principal):
        return STALE
    # The Host or the command line may pause or forget an unclaimed scope, and does not own it by that.
    if message.claims and not fence.claim(draft, stamp):
        return STALE
    if message.action in _READING_ACTIONS:
        if stamp and stamp.cursor and not fence.is_past_cutoff(draft, (stamp.cursor.sequence, 0), stamp):
            return STALE
        report = _read(draft, message)
    elif _is_overtaken(draft, stamp) or _may_predate_pause(draft, message):
        report = STALE
    else:
        report = _apply(draft, message, fence.admit(draft, stamp))
    _keep_report(draft, message.id, fingerprint, report)
    if message.action == "forget" and report.applied:
        draft.update(used=False)  # The forget's own receipt holds only two counts, and needs no purge.
    return report


def _read(draft: Draft, message: Control) -> Report:
    """Report the status, and for `explain` and `export` also the T1 preferences."""
    listed = () if message.action == "status" else views.preferences(draft)
    preferences = tuple(preference for preference in listed if preference.tier == "T1")
    return Report(True, status=views.status(draft), preferences=preferences)


def _is_overtaken(draft: Draft, stamp: HostStamp | None) -> bool:
    """Return whether the scope has already seen a later message from the host's delivery system."""
    # The message that claimed the scope may be this very one, which has not overtaken itself.
    latest = max(draft.state.fence.high[0], draft.state.fence.claimed - 1)
    return stamp is not None and stamp.cursor is not None and stamp.cursor.sequence <= latest


def _may_predate_pause(draft: Draft, message: Control) -> bool:
    """Return whether a delivered resume may be older than a pause from outside the delivery system."""
    stamp = message.stamp
    return message.action == "resume" and stamp is not None and stamp.at <= draft.state.fence.cutoff_at


def _keep_report(draft: Draft, id: bytes, fingerprint: bytes, report: Report) -> None:
    """Store a control's report as its receipt."""
    stored = replace(report, status=report.status and views.storable(report.status))
    draft.keep_receipt(id, Receipt(fingerprint, result=stored, language=draft.reply_language))


def _replayed(draft: Draft, known: Receipt, stamp: HostStamp | None) -> Report:
    """Return the report in a receipt, unless the receipt is void or its sender no longer owns the scope."""
    report = known.result
    if not (isinstance(report, Report) and fence.is_owner(draft, stamp.lineage if stamp else None)):
        return STALE
    draft.reply_language = known.language
    return replace(report, replayed=True, status=report.status and views.restored(draft, report.status))


def _apply(draft: Draft, message: Control, position: Position) -> Report:
    """Pause, resume, roll back or forget, and cut off the messages that were admitted before."""
    report, target = Report(True), active_in(draft.state.topics.get(message.key or ""))
    if message.value and (target is None or target.value != message.value):
        raise HabitusError("conflict", "that value is no longer the active one; nothing was changed")
    if message.action == "pause":
        offers.retract(draft)
    # A direct resume of a scope that is not paused must not cost the turns that are open.
    is_idle_resume = message.action == "resume" and not message.stamp and not draft.state.fence.paused
    if not is_idle_resume:
        fence.cut_off(draft, position, message.stamp)
    if message.action == "forget":
        report = _forget(draft)
    elif message.key is None:
        draft.update_fence(paused=message.action == "pause")
    elif target:
        removed = roll_back(draft, message.key, target, "owner-rejected", position)
        report = Report(True, rolled_back=removed.value, rolled_back_version=removed.version)
    upkeep.settle(draft)
    return replace(report, status=views.status(draft))


def _forget(draft: Draft) -> Report:
    """Wipe the scope, and report how much it held."""
    before = views.status(draft)
    fence.wipe(draft, "forget")
    draft.update_fence(forgotten_at=max(draft.now, draft.state.fence.forgotten_at))
    return Report(True, deleted_signals=before.signals, deleted_hypotheses=before.hypotheses)


def respond(draft: Draft, message: Respond) -> Report:
    """Take the owner's yes or no to the open offer.

    The answer gets a receipt even if no offer is open. Otherwise, sent again, it could accept a later offer.
    """
    stamp, fingerprint = message.stamp, f"respond {message.accept} {message.everywhere}".encode()
    if known := earlier_receipt(draft, message.id, fingerprint):
        return _replayed(draft, known, stamp)
    if not fence.claim(draft, stamp):
        return STALE
    report = STALE if _is_overtaken(draft, stamp) else _answer(draft, message, fence.admit(draft, stamp))
    _keep_report(draft, message.id, fingerprint, report)
    return report


def _answer(draft: Draft, message: Respond, position: Position) -> Report:
    """Close the open offer if it is the one that the owner saw, and make its changes after a yes.

    A yes for everywhere is stale if that scope takes no choice now. The offer then stays open.
    """
    if not fence.is_past_cutoff(draft, position, message.stamp):
        return STALE
    offer, changes = offers.current(draft), offers.changes(draft)
    draft.reply_language = draft.state.offer.language if draft.state.offer else None
    if offer is None or offer.choices != message.choices:
        return Report(True, status=views.status(draft))
    chosen = [explicit(each.key, each.value, message.source) for each in changes if not each.rollback]
    is_for_everywhere = message.accept and message.everywhere and chosen
    if is_for_everywhere and not choices.choose_everywhere(draft, message.names, chosen, message.stamp):
        return STALE
    offers.close(draft, changes, message.accept)
    if message.accept:
        _accept(draft, message, changes, position)
    return Report(True, status=views.status(draft), answered=offer.choices)


def _accept(draft: Draft, message: Respond, changes: tuple[Change, ...], position: Position) -> None:
    """Make an accepted offer's changes. The caller has already made its choices for everywhere."""
    draft.update(names=message.names)
    for change in (each for each in changes if not each.rollback):
        if not message.everywhere:
            signal = explicit(change.key, change.value, message.source)
            evidence.record(draft, message.names, signal, position, draft.now)
        elif (own := own_choice(draft, change.key)) and own != change.value:
            # This workspace's own choice would hide the one that the owner has just agreed to.
            choices.withdraw(draft, change.key, own, position)
    for change in (each for each in changes if each.rollback):
        choices.withdraw(draft, change.key, change.value, position)
        if change.everywhere:
            choices.withdraw_everywhere(draft, change.key, change.value)
    upkeep.settle(draft)


def inherit(draft: Draft, message: Inherit) -> None:
    """Take over another scope's explicit choices.

    A choice is left out if the owner has made one here for the same key, or has forgotten this scope since.
    """
    fence.claim(draft, None)
    for key, value, at in message.choices:
        topic = draft.state.topics.get(key)
        if not (topic and topic.explicit) and at > draft.state.fence.forgotten_at:
            evidence.record(draft, message.names, explicit(key, value), fence.admit(draft, None), draft.now)


def rotate(draft: Draft, message: Rotate) -> int:
    """Give the scope to the message's lineage, unless that already owns it, and return the generation."""
    if message.lineage != draft.state.fence.lineage:
        fence.rotate(draft, message.lineage, message.principal)
        # This is the one way into another epoch, as after a host has rebuilt its delivery system.
        # The host's sequences start again, so the cutoff by time keeps out the old epoch's messages.
        draft.update_fence(epoch=None, claimed=0, high=(0, draft.state.fence.high[1]))
        fence.cut_off(draft, fence.admit(draft, None), None)
    fence.note_principal(draft, message.principal)
    return draft.state.fence.generation
