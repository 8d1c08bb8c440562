"""What the owner's own word does to entries: "always allow", "always ask", and a revoke.

1. "Always allow" stands in for the confirmations, and for nothing else. It lifts no lock, fuse, rule, review
   or cap, and it cannot be said of what could not be learned.
2. "Always ask" can be said of any call, whatever the settings. Only a revoke ends it.
"""

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from habitus_codecs.approvals import AuditRecord, ChangeEntries, Kin, Resolve
from habitus_codecs.config import ApprovalConfig
from habitus_codecs.errors import HabitusError

from . import entries
from .kin import kin_of_entry
from .state import CallRecord, Entry, Facts, Writes

MAX_ALWAYS_ASK = 1000


def amend(config: ApprovalConfig, facts: Facts, call: CallRecord | None, m: ChangeEntries) -> Writes:
    """`call` is the record of the call that the message names, if it names one."""
    if m.change == "learning-revoked":
        writes = _revoke(facts, m)
    elif m.change == "always-ask":
        writes = ask_always(config, facts, call or _as_call(facts, m), m)
    else:
        call = call or _as_call(facts, m)
        if not (call.counts or call.released) or not may_allow_always(config, facts, call.blanks):
            raise HabitusError("conflict", _why_not_always(config, facts, call))
        writes = allow_always(config, facts, call.blanks, m)
    return replace(writes, pin=CallRecord())  # the receipt


def _as_call(facts: Facts, m: ChangeEntries) -> CallRecord:
    """Entries that are named by key are amended as if a call had just met them."""
    found = [entry for key in m.keys if (entry := facts.entries.get(key))]
    if not found:
        raise HabitusError("not-found", "this user has no entry with that key")
    return CallRecord(entry=found[0], more=tuple(found[1:]), counts=True, reused=True)


def _revoke(facts: Facts, m: ChangeEntries) -> Writes:
    keys = tuple([key for key in m.keys if key in facts.entries or key in facts.choice.always_ask])
    if not keys:
        raise HabitusError("not-found", "this user has no learned entry with that key")
    marks = {key: kin for key, kin in facts.choice.always_ask.items() if key not in keys}
    return Writes(
        drop=keys,
        audit=tuple([_audit(m.change, key, facts.entries.get(key), m) for key in keys]),
        choice=None if marks == facts.choice.always_ask else replace(facts.choice, always_ask=marks),
    )


def may_allow_always(config: ApprovalConfig, facts: Facts, blanks: Sequence[Entry]) -> bool:
    own = entries.settings(config, facts.choice)
    is_marked = any(blank.key in facts.choice.always_ask for blank in blanks)
    return bool(blanks) and own.enabled and not (own.locked or facts.paused or is_marked)


def _why_not_always(config: ApprovalConfig, facts: Facts, call: CallRecord) -> str:
    own = entries.settings(config, facts.choice)
    if not own.enabled or facts.paused:
        return "approval learning is off or paused"
    if own.locked:
        return "the host has locked the approval settings"
    if any(blank.key in facts.choice.always_ask for blank in call.blanks):
        return 'it is marked "always ask", which only a revoke ends'
    return "it was edited, is never learned, or a rule asks about it"


def allow_always(
    config: ApprovalConfig, facts: Facts, blanks: Sequence[Entry], m: Resolve | ChangeEntries
) -> Writes:
    threshold, allowed = entries.settings(config, facts.choice).threshold, []
    for blank in blanks:
        entry = entries.standing(facts.entries.get(blank.key), blank, m.now)
        count = max(entry.count, threshold)
        allowed.append(replace(entries.confirmed(entry, blank, m.now), count=count, always_allow=True))
    return Writes(entries=tuple(allowed), audit=tuple([_audit("always-allow", e.key, e, m) for e in allowed]))


def ask_always(config: ApprovalConfig, facts: Facts, call: CallRecord, m: Resolve | ChangeEntries) -> Writes:
    """Mark the parts that a No to this call is about."""
    blanks = {blank.key: blank for blank in call.blanks}
    bystanders = entries.bystanders(entries.settings(config, facts.choice).threshold, facts, call, m.now)
    keys = [key for key in call.deniable if key not in bystanders]
    if call.kin.unsigned:
        keys.append(hashlib.sha256(b"".join(call.kin.unsigned)).hexdigest())
    marks, marked = dict(facts.choice.always_ask), []
    for key in keys[: max(0, MAX_ALWAYS_ASK - len(marks))]:
        entry = facts.entries.get(key) or blanks.get(key) or _unsigned(key, call)
        marked.append(replace(entries.reset(entry, m.now), always_ask=True))
        marks[key] = _kin_to_ask_about(call, entry, m.user)
    return Writes(
        entries=tuple(marked),
        audit=tuple([_audit("always-ask", entry.key, entry, m) for entry in marked]),
        choice=replace(facts.choice, always_ask=marks) if marked else None,
    )


def _unsigned(key: str, call: CallRecord) -> Entry:
    """An entry for a call that has no signature, or whose names were not collected."""
    about = call.about or AuditRecord(0, "")
    return Entry(key, about.workspace or "", "tool", about.skeleton or "", 0, 0, 0)


def _kin_to_ask_about(call: CallRecord, entry: Entry, user: bytes) -> Kin:
    """One part of a line is marked by its own names, so that the line's other commands are left alone."""
    is_whole_call = len(call.blanks) <= 1 or not entry.reader
    return call.kin if call.kin.names and is_whole_call else kin_of_entry(user, entry)


def _audit(kind: str, key: str, entry: Entry | None, m: Resolve | ChangeEntries) -> AuditRecord:
    record = AuditRecord(m.now, kind, key, call=m.id.hex())
    if entry is None:
        return record
    return replace(record, skeleton=entry.skeleton, workspace=entry.workspace, coverage=entry.coverage)
