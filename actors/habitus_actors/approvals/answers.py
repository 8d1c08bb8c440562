"""What the answer to an ask does to the ledger.

1. Only a human's unedited allow of an ask counts, once for each part, and only as that id's first answer.
2. A human's denial resets whenever it comes, once: after an allow, a forced ask or another answer too, and
   while learning is off or paused.
3. An id that anyone refused is never replayed as an allow.
4. Only a human's answer clears the breaker, and only their allow of an ask made at the cap lifts that.
5. An answer writes no name that its pin does not hold, so one that follows an erase brings nothing back.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from habitus_codecs.approvals import AuditRecord, Kin, Resolution, Resolve, UnstoredAsk
from habitus_codecs.config import ApprovalConfig

from . import entries
from .amendments import allow_always, ask_always, may_allow_always
from .kin import keys_of_kin, keys_of_neighbours, merged, traces
from .state import CallRecord, Entry, Facts, Session, Writes

UNNAMED_ANSWER = "unnamed-answer"  # a record that only `LastCall` sees; its `key` is its scope's digest
_MAX_OTHERS = 64


def resolve(config: ApprovalConfig, facts: Facts, m: Resolve) -> tuple[Resolution, Writes]:
    pin = facts.pin or CallRecord()
    if m.denies:  # its check may not have reached the store
        pin = widened(pin, m.keys, m.kin)
    known = bool(pin.at or pin.others or pin.kin.names or m.blind)
    is_first = pin.counted is None
    is_new_denial = m.denies and not pin.denied
    is_new_word = m.denies and m.always and not (pin.denied and pin.always)
    if not (is_first or is_new_denial or is_new_word):
        counted = bool(pin.counted) and m.confirms and not pin.denied
        return Resolution(
            counted, known=known, always=m.always and pin.always and (counted or m.denies)
        ), Writes()

    collects = entries.settings(config, facts.choice).enabled and not facts.paused
    counted = is_first and m.confirms and pin.counts and collects and not _is_overtaken(facts, pin, m)
    writes = Writes()
    if counted:
        writes = _confirm(config, facts, pin, m)
    elif m.denies:
        writes = _deny(config, facts, pin, m)
    if is_first and m.confirms:
        writes = replace(writes, forgiven=traces(pin.deniable, pin.kin))
    always = any(record.kind in ("always-allow", "always-ask") for record in writes.audit)
    answered = replace(
        pin,
        verdict="ask" if pin.verdict == "allow" and not m.allowed else pin.verdict,
        counted=counted or bool(pin.counted),
        denied=pin.denied or m.denies,
        always=always,
        counts=pin.counts and not m.edited,  # so that `/learning always` cannot allow what was not run
    )
    session = _session(config, facts, m)
    audit = (_audit(pin, m, counted),) if collects and pin.fingerprint and (is_first or is_new_denial) else ()
    if not audit and m.by == "human" and m.scopes and (facts.pin or CallRecord()) != CallRecord():
        # No name may be kept, but `/learning ask` must not take an earlier call for the last one.
        audit = (AuditRecord(m.now, UNNAMED_ANSWER, m.scopes[0].hex(), call=m.id.hex()),)
    writes = replace(
        writes,
        pin=answered,
        session=None if session == facts.session else session,
        audit=audit + writes.audit,
    )
    return Resolution(counted, known=known, always=always), writes


def _is_overtaken(facts: Facts, pin: CallRecord, m: Resolve) -> bool:
    """A yes must not count if "always ask" came after its ask, or a later No was stored before it."""
    if m.overtaken or any(blank.key in facts.choice.always_ask for blank in pin.blanks):
        return True
    stored = [facts.entries.get(blank.key) for blank in pin.blanks]
    return any(e and e.count == 0 and e.last_at > m.now and entries.is_sound(e, m.now) for e in stored)


def _confirm(config: ApprovalConfig, facts: Facts, pin: CallRecord, m: Resolve) -> Writes:
    blanks = pin.blanks
    if m.always and may_allow_always(config, facts, blanks):
        return allow_always(config, facts, blanks, m)
    standing = [entries.standing(facts.entries.get(blank.key), blank, m.now) for blank in blanks]
    return Writes(entries=tuple(map(entries.confirmed, standing, blanks, [m.now] * len(blanks))))


def _deny(config: ApprovalConfig, facts: Facts, pin: CallRecord, m: Resolve) -> Writes:
    keys = facts.entries.keys() if m.blind and not pin.at else pin.deniable
    bystanders = entries.bystanders(entries.settings(config, facts.choice).threshold, facts, pin, m.now)
    writes = reset_writes(facts, m.user, keys, pin.kin, m.now, () if m.blind else bystanders)
    suspects = [key for key in pin.deniable if key not in bystanders]
    writes = replace(writes, refused=traces(suspects, pin.kin) if m.by == "human" else ())
    if not (m.always and m.by == "human"):
        return writes
    marked = ask_always(config, facts, pin, m)
    changed = {entry.key: entry for entry in (*writes.entries, *marked.entries)}
    drop = tuple([key for key in writes.drop if key not in changed])
    return replace(marked, entries=tuple(changed.values()), drop=drop, refused=writes.refused)


def reset_writes(
    facts: Facts, user: bytes, keys: Iterable[str], kin: Kin, now: int, bystanders: Iterable[str] = ()
) -> Writes:
    """Reset these entries and their kin, also those that do not stand now: the clock may come back."""
    changed: list[Entry] = []
    damaged: list[str] = []
    refused = dict.fromkeys([*keys, *keys_of_kin(user, kin, facts.entries)])
    neighbours = [key for key in keys_of_neighbours(user, kin, facts.entries) if key not in refused]
    bystanders = {*bystanders, *neighbours}
    for key in (*refused, *neighbours):
        if entry := facts.entries.get(key):
            changed.append(entries.suspended(entry) if key in bystanders else entries.reset(entry, now))
        elif key in facts.entries:
            damaged.append(key)
    return Writes(entries=tuple(changed), drop=tuple(damaged))


def widened(pin: CallRecord, keys: Iterable[str], kin: Kin) -> CallRecord:
    """The pin whose denial resets these too."""
    new = [key for key in keys if key not in pin.deniable]
    reused = pin.reused or bool(new and pin.deniable)
    return replace(pin, others=(*pin.others, *new)[-_MAX_OTHERS:], kin=merged(pin.kin, kin), reused=reused)


def store_ask(facts: Facts, m: UnstoredAsk) -> Writes:
    """Keep its id from ever being allowed, and note which entries its denial would reset.

    The user may have been erased since it was asked, so nothing is kept but keys that are stored anyway.
    """
    known = facts.pin or CallRecord()
    keys = [key for key in m.keys if key in facts.entries] + keys_of_kin(m.user, m.kin, facts.entries)
    keys += keys_of_neighbours(m.user, m.kin, facts.entries)
    # It knows only some of its line's parts, so its denial spares none of them.
    pin = replace(widened(known, keys, Kin()), verdict="ask", released=False, reused=True)
    overtaken = [key for key in keys if known.denied and key not in known.deniable]
    return replace(reset_writes(facts, m.user, overtaken, Kin(), m.now), pin=pin)


def _session(config: ApprovalConfig, facts: Facts, m: Resolve) -> Session:
    session, pin = facts.session, facts.pin or CallRecord()
    if pin.checked is not None:  # if it was refused, a screening may have taken it to run
        session = replace(session, checked=pin.checked if m.allowed and not m.edited else None)
    if m.by == "human":
        checks_in = m.confirms and pin.check_in and config.session_cap == "check-in"
        allows = 0 if checks_in and session.allows >= entries.SESSION_CAP else session.allows
        return replace(session, allows=allows, denials_in_a_row=0, denials=0)
    if m.by == "model" and not m.allowed and facts.pin and pin.verdict == "ask":
        return replace(session, denials_in_a_row=session.denials_in_a_row + 1, denials=session.denials + 1)
    return session


def _audit(pin: CallRecord, m: Resolve, counted: bool) -> AuditRecord:
    kind = f"{m.by}-{'allow' if m.allowed else 'deny'}"
    return replace(pin.about or AuditRecord(0, ""), at=m.now, kind=kind, call=m.id.hex(), counted=counted)
