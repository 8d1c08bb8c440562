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

from . import choices, evidence, fence, offers, views
from .activation import active_in
from .draft import Draft
from .precedence import own_choice
from .state import Change, Position, Receipt
from .transitions import roll_back
from .turns import replay

STALE = Report(applied=False)
_READS = ("status", "explain", "export")


def look(d: Draft, message: ReadScope) -> Report:
    if not fence.is_owner(d, message.lineage):
        return STALE
    known = message.id is not None and d.receipt(message.id) is not None
    return Report(True, known, views.status(d), views.preferences(d))


def control(d: Draft, message: Control) -> Report:
    stamp, reads = message.stamp, message.action in _READS
    expected = f"={message.value}" if message.value else ""
    fingerprint = f"{message.action} {message.key or ''}{expected}".encode()
    if known := replay(d, message.id, fingerprint):
        return _replayed(d, known, stamp)
    if message.principal is not None and d.state.fence.lineage not in (None, message.principal):
        return STALE
    # The Host or the command line may pause or forget an unclaimed scope, and does not own it by that.
    if message.claims and not fence.claim(d, stamp):
        return STALE
    sequence = stamp.cursor.sequence if stamp and stamp.cursor else None
    if sequence is not None and not fence.past_cutoff(d, (sequence, 0), stamp) and reads:
        return STALE
    if reads:
        listed = () if message.action == "status" else views.preferences(d)
        report = Report(True, status=views.status(d), preferences=tuple(p for p in listed if p.tier == "T1"))
    elif _overtaken(d, stamp):
        report = STALE
    elif stamp and message.action == "resume" and stamp.at <= d.state.fence.cutoff_at:
        report = STALE  # it may be older than a pause that was made without a cursor
    else:
        report = _apply(d, message, fence.admit(d, stamp))
    d.keep(message.id, _receipt(d, fingerprint, report))
    if message.action == "forget" and report.applied:
        d.update(used=False)  # its own receipt holds two counts, and needs no purge
    return report


def _overtaken(d: Draft, stamp: HostStamp | None) -> bool:
    latest = max(d.state.fence.high[0], d.state.fence.claimed - 1)
    return stamp is not None and stamp.cursor is not None and stamp.cursor.sequence <= latest


def _receipt(d: Draft, fingerprint: bytes, report: Report) -> Receipt:
    stored = replace(report, status=report.status and views.storable(report.status))
    return Receipt(fingerprint, result=stored, language=d.language)


def _replayed(d: Draft, known: Receipt, stamp: HostStamp | None) -> Report:
    report = known.result
    if not (isinstance(report, Report) and fence.is_owner(d, stamp.lineage if stamp else None)):
        return STALE
    d.language = known.language
    return replace(report, replayed=True, status=report.status and views.restored(d, report.status))


def _apply(d: Draft, message: Control, position: Position) -> Report:
    report, target = Report(True), active_in(d.state.topics.get(message.key or ""))
    if message.value and message.value != (target and target.value):
        raise HabitusError("conflict", "that value is no longer the active one; nothing was changed")
    if message.action == "pause":
        offers.retract(d)
    if message.action != "resume" or message.stamp or d.state.fence.paused:
        fence.cut(d, position, message.stamp)
    if message.action == "forget":
        before = views.status(d)
        report = Report(True, deleted_signals=before.signals, deleted_hypotheses=before.hypotheses)
        fence.wipe(d, "forget")
        d.update_fence(forgotten_at=max(d.now, d.state.fence.forgotten_at))
    elif message.key is None:
        d.update_fence(paused=message.action == "pause")
    elif target:
        target = roll_back(d, message.key, target, "owner-rejected", position)
        report = Report(True, rolled_back=target.value, rolled_back_version=target.version)
    evidence.settle(d)
    return replace(report, status=views.status(d))


def respond(d: Draft, message: Respond) -> Report:
    """It keeps a receipt also with no offer open, or sent again it could accept a later one."""
    stamp, fingerprint = message.stamp, f"respond {message.accept} {message.everywhere}".encode()
    if known := replay(d, message.id, fingerprint):
        return _replayed(d, known, stamp)
    report = STALE
    if not fence.claim(d, stamp):
        return report
    if not _overtaken(d, stamp) and fence.past_cutoff(d, position := fence.admit(d, stamp), stamp):
        offer, stored = offers.current(d), d.state.offer
        d.language = stored.language if stored else None
        if not (offer and offer.choices == message.choices):
            report = Report(True, status=views.status(d))
        elif _answer(d, message, offers.changes(d), position):
            report = Report(True, status=views.status(d), answered=offer.choices)
    d.keep(message.id, _receipt(d, fingerprint, report))
    return report


def _answer(d: Draft, message: Respond, changes: tuple[Change, ...], position: Position) -> bool:
    """False if the scope for everywhere takes no choice now. The offer then stays open."""
    wanted = [explicit(c.key, c.value, message.source) for c in changes if not c.rollback]
    crosses = message.accept and message.everywhere and wanted
    if crosses and not choices.choose_everywhere(d, message.names, wanted, message.stamp):
        return False
    offers.close(d, changes, message.accept)
    if not message.accept:
        return True
    d.update(names=message.names)
    for signal in wanted:
        if not crosses:
            evidence.record(d, message.names, signal, position, d.now)
        elif (own := own_choice(d, signal.key)) and own != signal.value:  # it would hide what they agreed to
            choices.withdraw(d, signal.key, own, position)
    for change in changes:
        if change.rollback:
            choices.withdraw(d, change.key, change.value, position)
        if change.everywhere:
            choices.withdraw_everywhere(d, change.key, change.value)
    evidence.settle(d)
    return True


def inherit(d: Draft, message: Inherit) -> None:
    """What the owner has said here stands: a choice of their own for that key, or a later forget."""
    fence.claim(d, None)
    for key, value, at in message.choices:
        topic = d.state.topics.get(key)
        if not (topic and topic.explicit) and at > d.state.fence.forgotten_at:
            evidence.record(d, message.names, explicit(key, value), fence.admit(d, None), d.now)


def rotate(d: Draft, message: Rotate) -> int:
    if message.lineage != d.state.fence.lineage:
        fence.rotate(d, message.lineage, message.principal)
        # The one way into another epoch, as after a host has rebuilt its inbox. Time fences off the old one.
        d.update_fence(epoch=None, claimed=0, high=(0, d.state.fence.high[1]))
        fence.cut(d, fence.admit(d, None), None)
    if (
        message.principal != d.state.fence.user_lineage
    ):  # Schema 1 stored none, and no migration can derive it.
        d.update_fence(user_lineage=message.principal)
    return d.state.fence.generation
