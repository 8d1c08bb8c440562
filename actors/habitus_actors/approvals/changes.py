"""What the owner's own word does to entries: "always allow", "always ask", and a revoke.

1. "Always allow" stands in for the confirmations, and for nothing else. It lifts no lock, fuse, rule, review
   or cap, and it cannot be said of what could not be learned.
2. "Always ask" can be said of any call, whatever the settings. Only a revoke ends it.
"""

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from habitus_codecs.approvals import AuditRecord, ChangeEntries, CommandNames, Resolve
from habitus_codecs.config import ApprovalConfig
from habitus_codecs.errors import HabitusError

from . import entries
from .matching import commands_of_entry
from .state import CallRecord, Entry, Snapshot, Writes

MAX_ALWAYS_ASK = 1000


def change_entries(
    config: ApprovalConfig, snapshot: Snapshot, call: CallRecord | None, message: ChangeEntries
) -> Writes:
    """Return the writes of a revoke, "always allow" or "always ask", or raise why it is refused.

    `call` is the record of the call that the message names, or None if it names entries by key. The writes
    include an empty record under the message's own id, by which a second delivery is recognised.
    """
    if message.change == "learning-revoked":
        writes = _revoke(snapshot, message)
    elif message.change == "always-ask":
        writes = ask_always(config, snapshot, call or _imagined_call(snapshot, message.keys), message)
    else:
        call = call or _imagined_call(snapshot, message.keys)
        if not (call.counts or call.released) or not may_allow_always(config, snapshot, call.candidates):
            raise HabitusError("conflict", _why_not_always(config, snapshot, call))
        writes = allow_always(config, snapshot, call.candidates, message)
    return replace(writes, record=CallRecord())


def _imagined_call(snapshot: Snapshot, keys: Sequence[str]) -> CallRecord:
    """Return the record of an imagined call whose parts are the entries with these keys."""
    found = [entry for key in keys if (entry := snapshot.entries.get(key))]
    if not found:
        raise HabitusError("not-found", "this user has no entry with that key")
    return CallRecord(first_candidate=found[0], more_candidates=tuple(found[1:]), counts=True, reused=True)


def _revoke(snapshot: Snapshot, message: ChangeEntries) -> Writes:
    """Delete the entries with the message's keys, and end any "always ask" on them."""
    marks = snapshot.settings.always_ask
    keys = tuple([key for key in message.keys if key in snapshot.entries or key in marks])
    if not keys:
        raise HabitusError("not-found", "this user has no learned entry with that key")
    kept_marks = {key: commands for key, commands in marks.items() if key not in keys}
    return Writes(
        drop=keys,
        audit=tuple([_audit(message.change, key, snapshot.entries.get(key), message) for key in keys]),
        settings=None if kept_marks == marks else replace(snapshot.settings, always_ask=kept_marks),
    )


def may_allow_always(config: ApprovalConfig, snapshot: Snapshot, candidates: Sequence[Entry]) -> bool:
    """Return whether learning is running and unlocked, and no candidate is marked "always ask"."""
    settings = entries.effective_settings(config, snapshot.settings)
    is_marked = any(candidate.key in snapshot.settings.always_ask for candidate in candidates)
    return bool(candidates) and settings.enabled and not (settings.locked or snapshot.paused or is_marked)


def _why_not_always(config: ApprovalConfig, snapshot: Snapshot, call: CallRecord) -> str:
    """Word why "always allow" was refused for this call."""
    settings = entries.effective_settings(config, snapshot.settings)
    if not settings.enabled or snapshot.paused:
        return "approval learning is off or paused"
    if settings.locked:
        return "the host has locked the approval settings"
    if any(candidate.key in snapshot.settings.always_ask for candidate in call.candidates):
        return 'it is marked "always ask", which only a revoke ends'
    return "it was edited, is never learned, or a rule asks about it"


def allow_always(
    config: ApprovalConfig, snapshot: Snapshot, candidates: Sequence[Entry], message: Resolve | ChangeEntries
) -> Writes:
    """Mark the candidates' entries "always allow", and raise their counts to the threshold."""
    threshold = entries.effective_settings(config, snapshot.settings).threshold
    allowed = []
    for candidate in candidates:
        entry = entries.current(snapshot.entries.get(candidate.key), candidate, message.now)
        confirmed = entries.confirmed(entry, candidate, message.now)
        allowed.append(replace(confirmed, count=max(entry.count, threshold), always_allow=True))
    audit = [_audit("always-allow", entry.key, entry, message) for entry in allowed]
    return Writes(entries=tuple(allowed), audit=tuple(audit))


def ask_always(
    config: ApprovalConfig, snapshot: Snapshot, call: CallRecord, message: Resolve | ChangeEntries
) -> Writes:
    """Reset the parts that a No to this call is about, and mark them "always ask", up to `MAX_ALWAYS_ASK`."""
    candidates = {candidate.key: candidate for candidate in call.candidates}
    left_unmarked = entries.keys_to_suspend(config, snapshot, call, message.now)
    keys = [key for key in call.keys_to_reset if key not in left_unmarked]
    if call.commands.unsigned:  # The commands that have no key share one that is made from their names.
        keys.append(hashlib.sha256(b"".join(call.commands.unsigned)).hexdigest())
    marks, marked = dict(snapshot.settings.always_ask), []
    for key in keys[: max(0, MAX_ALWAYS_ASK - len(marks))]:
        entry = snapshot.entries.get(key) or candidates.get(key) or _placeholder_entry(key, call)
        marked.append(replace(entries.reset(entry, message.now), always_ask=True))
        marks[key] = _commands_to_ask_about(call, entry, message.user)
    return Writes(
        entries=tuple(marked),
        audit=tuple([_audit("always-ask", entry.key, entry, message) for entry in marked]),
        settings=replace(snapshot.settings, always_ask=marks) if marked else None,
    )


def _placeholder_entry(key: str, call: CallRecord) -> Entry:
    """Return an entry to carry the mark of a call that has no signature, or whose names were not stored."""
    description = call.description or AuditRecord(0, "")
    workspace, skeleton = description.workspace or "", description.skeleton or ""
    return Entry(key, workspace, "tool", skeleton, count=0, first_at=0, last_at=0)


def _commands_to_ask_about(call: CallRecord, entry: Entry, user: bytes) -> CommandNames:
    """Return the names that the "always ask" on this entry covers.

    One part of a line is marked by its own names, so that the line's other commands are left alone.
    """
    is_whole_call = len(call.candidates) <= 1 or not entry.reader
    return call.commands if call.commands.names and is_whole_call else commands_of_entry(user, entry)


def _audit(kind: str, key: str, entry: Entry | None, message: Resolve | ChangeEntries) -> AuditRecord:
    """Return the audit record of a change to one entry. A damaged or missing entry is known by key alone."""
    record = AuditRecord(message.now, kind, key, call=message.id.hex())
    if entry is None:
        return record
    return replace(record, skeleton=entry.skeleton, workspace=entry.workspace, coverage=entry.coverage)
