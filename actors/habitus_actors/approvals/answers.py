"""What the answer to an ask does to entries, to the call's record and to its session.

1. Only a human's unedited allow of an ask counts, once for each part, and only as that id's first answer.
2. A human's denial resets whenever it comes, once: after an allow, a forced ask or another answer too, and
   while learning is off or paused.
3. An id that anyone refused is never replayed as an allow.
4. Only a human's answer clears the breaker, and only their allow of an ask made at the cap lifts the cap.
5. An answer writes no name that the call's record does not hold, so after an erase it brings nothing back.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from habitus_codecs.approvals import (
    NO_COMMANDS,
    AuditRecord,
    CheckCall,
    CommandNames,
    Resolution,
    Resolve,
    UnstoredAsk,
)
from habitus_codecs.config import ApprovalConfig

from . import entries
from .changes import allow_always, ask_always, may_allow_always
from .matching import keys_found_by_name, keys_of_neighbours, merged, refusal_ids
from .state import CallRecord, Entry, Session, Snapshot, Writes

UNNAMED_ANSWER = "unnamed-answer"  # The kind of the audit records that `unnamed_answer` makes.
_MAX_OTHER_KEYS = 64


def resolve(config: ApprovalConfig, snapshot: Snapshot, answer: Resolve) -> tuple[Resolution, Writes]:
    """Return what comes of an answer, and the rows to write for it."""
    record = snapshot.record or CallRecord()
    if answer.denies:  # Its check may not have reached the store, so a denial says itself what it resets.
        record = widened(record, answer.keys, answer.commands)
    known = bool(record.at or record.other_keys or record.commands.names or record.commands.is_unknown)
    is_first = record.counted is None
    if not (is_first or _tightens(record, answer)):
        counted = bool(record.counted) and answer.confirms and not record.denied
        always = answer.always and record.always and (counted or answer.denies)
        return Resolution(counted, known=known, always=always), Writes()

    is_learning = entries.effective_settings(config, snapshot.settings).enabled and not snapshot.paused
    is_first_yes = is_first and answer.confirms
    counted = is_first_yes and record.counts and is_learning and not _is_overtaken(snapshot, record, answer)
    writes = Writes()
    if counted:
        writes = _confirm(config, snapshot, record, answer)
    elif answer.denies:
        writes = _deny(config, snapshot, record, answer)

    always = any(each.kind in ("always-allow", "always-ask") for each in writes.audit)
    session = _session_after(config, snapshot, answer)
    writes = replace(
        writes,
        record=_answered(record, answer, counted=counted, always=always),
        session=None if session == snapshot.session else session,
        audit=_audit(snapshot, record, answer, counted=counted, is_learning=is_learning) + writes.audit,
        remove_refusals=refusal_ids(record.keys_to_reset, record.commands) if is_first_yes else (),
    )
    return Resolution(counted, known=known, always=always), writes


def _tightens(record: CallRecord, answer: Resolve) -> bool:
    """Return whether the answer is the id's first denial, or its first denial with "always ask"."""
    return answer.denies and (not record.denied or (answer.always and not record.always))


def _is_overtaken(snapshot: Snapshot, record: CallRecord, answer: Resolve) -> bool:
    """Return whether a No that came after this yes, or an "always ask" after its ask, cancels the yes."""

    def was_reset_later(entry: Entry | None) -> bool:
        if entry is None:
            return False
        return entry.count == 0 and entry.last_at > answer.now and entries.is_sound(entry, answer.now)

    return answer.overtaken or any(
        candidate.key in snapshot.settings.always_ask or was_reset_later(snapshot.entries.get(candidate.key))
        for candidate in record.candidates
    )


def _confirm(config: ApprovalConfig, snapshot: Snapshot, record: CallRecord, answer: Resolve) -> Writes:
    """Add one confirmation to each part's entry, or always allow each if the owner said so and may."""
    if answer.always and may_allow_always(config, snapshot, record.candidates):
        return allow_always(config, snapshot, record.candidates, answer)
    confirmed = []
    for candidate in record.candidates:
        entry = entries.current(snapshot.entries.get(candidate.key), candidate, answer.now)
        confirmed.append(entries.confirmed(entry, candidate, answer.now))
    return Writes(entries=tuple(confirmed))


def _deny(config: ApprovalConfig, snapshot: Snapshot, record: CallRecord, answer: Resolve) -> Writes:
    """Reset a denied call's entries. A human's denial is also remembered, and may mark them "always ask"."""
    to_suspend = entries.keys_to_suspend(config, snapshot, record, answer.now)
    writes = reset_entries(
        snapshot, answer.user, record.keys_to_reset, record.commands, answer.now, only_suspend=to_suspend
    )
    if answer.by != "human":
        return writes
    refused_keys = [key for key in record.keys_to_reset if key not in to_suspend]
    writes = replace(writes, add_refusals=refusal_ids(refused_keys, record.commands))
    if not answer.always:
        return writes

    marked = ask_always(config, snapshot, record, answer)
    changed = {entry.key: entry for entry in (*writes.entries, *marked.entries)}
    return replace(
        marked,
        entries=tuple(changed.values()),
        drop=tuple([key for key in writes.drop if key not in changed]),
        add_refusals=writes.add_refusals,
    )


def reset_entries(
    snapshot: Snapshot,
    user: bytes,
    keys: Iterable[str],
    commands: CommandNames,
    now: int,
    *,
    only_suspend: Iterable[str] = (),
) -> Writes:
    """Reset the entries with these keys or command names, suspend their neighbours, and drop damaged ones.

    An entry that has expired is reset too, since the clock may be ahead, and come back.
    """
    stored = snapshot.entries
    found = list(stored) if commands.is_unknown else keys_found_by_name(user, commands, stored)
    refused = dict.fromkeys([*keys, *found])
    neighbours = [key for key in keys_of_neighbours(user, commands, stored) if key not in refused]
    to_suspend = {*only_suspend, *neighbours}
    changed: list[Entry] = []
    damaged: list[str] = []
    for key in (*refused, *neighbours):
        if entry := stored.get(key):
            changed.append(entries.suspended(entry) if key in to_suspend else entries.reset(entry, now))
        elif key in stored:
            damaged.append(key)
    return Writes(entries=tuple(changed), drop=tuple(damaged))


def widened(record: CallRecord, keys: Iterable[str], commands: CommandNames) -> CallRecord:
    """Return the record, changed so that its denial also resets the entries with these keys or names."""
    new_keys = [key for key in keys if key not in record.keys_to_reset]
    return replace(
        record,
        other_keys=(*record.other_keys, *new_keys)[-_MAX_OTHER_KEYS:],
        commands=merged(record.commands, commands),
        reused=record.reused or commands.is_unknown or bool(new_keys and record.keys_to_reset),
    )


def record_unstored_ask(snapshot: Snapshot, ask: UnstoredAsk) -> Writes:
    """Record an ask late, so that its id is never allowed and its denial finds the entries to reset.

    If the denial was stored first, those entries are reset now. The user may have been erased since the ask,
    so the record keeps none of the ask's names, and only the keys of entries that are stored anyway.
    """
    earlier = snapshot.record or CallRecord()
    keys = [key for key in ask.keys if key in snapshot.entries]
    keys += keys_found_by_name(ask.user, ask.commands, snapshot.entries)
    keys += keys_of_neighbours(ask.user, ask.commands, snapshot.entries)
    nameless = replace(NO_COMMANDS, is_unknown=ask.commands.is_unknown)
    # The record knows only some of the line's parts. As `reused`, its denial resets them all.
    record = replace(widened(earlier, keys, nameless), verdict="ask", released=False, reused=True)
    if not earlier.denied:
        return Writes(record=record)
    missed = [key for key in keys if key not in earlier.keys_to_reset]
    return replace(reset_entries(snapshot, ask.user, missed, nameless, ask.now), record=record)


def _answered(record: CallRecord, answer: Resolve, *, counted: bool, always: bool) -> CallRecord:
    """Return the call's record with this answer in it. An allow that was refused becomes an ask."""
    return replace(
        record,
        verdict="ask" if record.verdict == "allow" and not answer.allowed else record.verdict,
        counted=counted or bool(record.counted),
        denied=record.denied or answer.denies,
        always=always,
        counts=record.counts and not answer.edited,  # `/learning always` must not allow what was not run.
    )


def _session_after(config: ApprovalConfig, snapshot: Snapshot, answer: Resolve) -> Session:
    """Return the session after an answer: with its breaker, its cap and its last check brought up to date."""
    session, record = snapshot.session, snapshot.record or CallRecord()
    if record.checked_sources is not None:
        # A screening may already have taken the project's check to run, so a refusal must undo that.
        has_run = answer.allowed and not answer.edited
        session = replace(session, checked_sources=record.checked_sources if has_run else None)
    if answer.by == "human":
        lifts_cap = answer.confirms and record.asked_at_cap and config.session_cap == "check-in"
        allows = 0 if lifts_cap and session.allows >= entries.SESSION_CAP else session.allows
        return replace(session, allows=allows, denials_in_a_row=0, denials=0)
    if answer.by == "model" and not answer.allowed and snapshot.record and record.verdict == "ask":
        return replace(session, denials_in_a_row=session.denials_in_a_row + 1, denials=session.denials + 1)
    return session


def _audit(
    snapshot: Snapshot, record: CallRecord, answer: Resolve, *, counted: bool, is_learning: bool
) -> tuple[AuditRecord, ...]:
    """Return the audit record of an answer, if it gets one.

    It names the call only if names are being stored, and the answer is the id's first, or its first denial.
    """
    is_news = record.counted is None or (answer.denies and not record.denied)
    if is_learning and record.fingerprint and is_news:
        kind = f"{answer.by}-{'allow' if answer.allowed else 'deny'}"
        description = record.description or AuditRecord(0, "")
        return (replace(description, at=answer.now, kind=kind, call=answer.id.hex(), counted=counted),)
    is_on_record = snapshot.record not in (None, CallRecord())
    return (unnamed_answer(answer),) if answer.by == "human" and answer.scopes and is_on_record else ()


def unnamed_answer(message: Resolve | CheckCall) -> AuditRecord:
    """Return a hidden audit record of a human's answer to a call whose name may not be stored.

    It keeps `/learning ask` from taking an earlier call for the last one. Its `key` is its scope's digest.
    """
    return AuditRecord(message.now, UNNAMED_ANSWER, key=message.scopes[0].hex(), call=message.id.hex())
