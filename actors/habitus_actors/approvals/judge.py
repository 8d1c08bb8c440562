"""The verdict on a call, and what it writes.

1. Learning only ever removes a question. A deny stands, and a forced ask is neither released nor counted.
2. A call is released only if every one of its parts is learned, its review is passed or waived, and its
   session is under the cap. It spends one of the session's allows.
3. An id that was asked about never becomes an allow, nor does one that returns with other arguments.
4. An allow is replayed for a minute without spending the cap, but only while its parts are still learned.
5. No verdict raises a count. Only `answers.py` does.
6. While learning is off or paused, a verdict leaves only digests, by which a denial finds its entries.
"""

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.approvals import NO_COMMANDS, AuditRecord, Check, CheckCall
from habitus_codecs.config import DAY, MINUTE, ApprovalConfig

from . import entries
from .answers import reset_entries, unnamed_answer, widened
from .assessment import Case, Ground, assess, candidate_for
from .entries import SESSION_CAP
from .matching import answerable_parts, commands_of_call, keys_to_reset
from .objections import find_objection
from .state import CallRecord, Entry, Snapshot, Writes

REPLAY_WINDOW = MINUTE


class CheckOutcome(Struct, frozen=True):
    """A verdict, its ground, and the rows to write for it.

    `writes` is None if the call is learned but its review is still due. The caller then has it reviewed, and
    sends it again with the review's result, so that everything is checked afresh.
    """

    ground: Ground
    check: Check
    writes: Writes | None


def judge(config: ApprovalConfig, snapshot: Snapshot, message: CheckCall) -> CheckOutcome:
    """Decide one call."""
    objection, session = find_objection(snapshot, message)
    settings = entries.effective_settings(config, snapshot.settings)
    case = Case(config, settings, replace(snapshot, session=session), message)
    ground, check = assess(case, objection)
    outcome = _decide(case, ground, check)
    if outcome.writes is None:
        return outcome

    session = outcome.writes.session or session
    if outcome.check.verdict != "allow":  # The project's check has not run until its ask is allowed.
        session = replace(session, checked_sources=snapshot.session.checked_sources)
    if message.moves_shell and outcome.check.verdict != "deny":
        session = replace(session, shell_moved=True, moved_from=message.shell_at or b"")
    writes = replace(outcome.writes, session=None if session == snapshot.session else session)
    return replace(outcome, writes=writes)


def _decide(case: Case, ground: Ground, check: Check) -> CheckOutcome:
    """Turn what the call has earned into its verdict, given its id's past, the cap and the review."""
    message, earlier, record = case.message, case.snapshot.record, _new_record(case)
    if earlier and check.verdict != "deny" and not _allowed_same_call(earlier, message):
        return _ask_again(case, ground, check, earlier, record)
    if ground != "learned":
        return _without_release(case, ground, check, record)

    if earlier and earlier.candidates == record.candidates and 0 <= message.now - earlier.at <= REPLAY_WINDOW:
        return CheckOutcome(ground, _as_learned_allow(case, check), Writes())
    if case.snapshot.session.allows >= SESSION_CAP:
        capped = case.say(f"cap-{case.config.session_cap}", cap=SESSION_CAP)
        return _without_release(case, "cap", replace(check, reason=capped), record)
    if message.review in ("waived", "passed"):
        return CheckOutcome(ground, _as_learned_allow(case, check), _writes_of_release(case, record))
    check = replace(check, reason=case.say(f"review-{message.review}", count=check.count))
    if message.review == "due":
        return CheckOutcome("review", check, writes=None)
    return _without_release(case, "review", check, record)


def _allowed_same_call(earlier: CallRecord, message: CheckCall) -> bool:
    """Return whether the id's earlier verdict was an allow, and for the very same arguments."""
    return earlier.verdict == "allow" and earlier.fingerprint == message.fingerprint


def _new_record(case: Case) -> CallRecord:
    """Return the call's record as an ask that does not count, with the entries that an answer would go to.

    While learning is off or paused it holds only the digests that a denial needs.
    """
    message, call = case.message, case.message.call
    to_reset = keys_to_reset(call)
    record = CallRecord(
        fingerprint=message.fingerprint,
        at=message.now,
        commands=commands_of_call(message),
        checked_sources=case.snapshot.session.checked_sources if call.work.runs_check else None,
    )
    if not case.is_learning:
        return replace(record, other_keys=to_reset)
    candidates = [candidate_for(part, key, message) for key, part in answerable_parts(call).items()]
    return replace(
        record,
        first_candidate=candidates[0] if candidates else None,
        more_candidates=tuple(candidates[1:]),
        exempt_key=next((each.key for each in candidates if each.key not in to_reset), ""),
        description=_description(message),
    )


def _description(message: CheckCall) -> AuditRecord:
    """Return an audit record that names the call, and has no time or kind yet."""
    call = message.call
    return AuditRecord(
        at=0,
        kind="",
        key=call.key,
        skeleton=call.skeleton or "; ".join(call.names) or None,
        workspace=message.workspace,
        category=call.category,
        coverage=call.parts[0].coverage if len(call.parts) == 1 else None,
    )


def _audit_record(kind: str, message: CheckCall) -> AuditRecord:
    return replace(_description(message), at=message.now, kind=kind, call=message.id.hex())


def _as_learned_allow(case: Case, check: Check) -> Check:
    """Turn a learned call's check into an allow, whose reason names "always allow" or else the count."""
    always = case.say("always-allow")
    is_always = all(part.reason == always for part in check.parts)
    why = always if is_always else case.say("learned", count=check.count)
    return replace(check, verdict="allow", reason=why, counts=False, learned=True)


def _writes_of_release(case: Case, record: CallRecord) -> Writes:
    """Return the writes of a learned allow, which spends one of its session's allows and is audited."""
    message, session = case.message, case.snapshot.session
    audit = [replace(_audit_record("learned-allow", message), reviewed=message.review == "passed")]
    if session.allows + 1 == SESSION_CAP:
        audit.append(AuditRecord(message.now, "learning-cap-reached", workspace=message.workspace))
    return Writes(
        record=replace(record, verdict="allow", released=True),
        session=replace(session, allows=session.allows + 1),
        entries=tuple([entry for each in record.candidates if (entry := _entry_after_use(case, each))]),
        audit=tuple(audit),
    )


def _entry_after_use(case: Case, candidate: Entry) -> Entry | None:
    """Return a released part's entry with this use noted, or None if the entry needs no write.

    A use is noted at most once a day, so that most releases write no entry.
    """
    now = case.message.now
    before = entries.current(case.snapshot.entries[candidate.key], candidate, now)
    entry = entries.described(before, candidate)
    if (entry.always_allow or case.config.signatures == "wide") and now - entry.used_at >= DAY:
        entry = replace(entry, used_at=now)
    return None if entry == before else entry


def _without_release(case: Case, ground: Ground, check: Check, record: CallRecord) -> CheckOutcome:
    """Return the outcome of an ask, a deny or a rule's allow, with the writes that put it on record."""
    earlier, session = case.snapshot.record, case.snapshot.session
    record = replace(
        record,
        verdict=check.verdict,
        fingerprint=record.fingerprint if case.is_learning or check.verdict == "allow" else b"",
        counts=check.counts,
        asked_at_cap=check.verdict == "ask" and session.allows >= SESSION_CAP,
        allowed_by_rule=check.verdict == "allow",
    )
    if earlier:  # An earlier call under this id may still be denied.
        record = widened(record, earlier.keys_to_reset, earlier.commands)

    audit: tuple[AuditRecord, ...] = ()
    is_replay = earlier is not None and earlier.verdict == check.verdict
    if case.is_learning and check.verdict != "ask" and not is_replay:  # An ask is audited by its answer.
        source = "habit" if ground == "habit" else "static"
        audit = (_audit_record(f"{source}-{check.verdict}", case.message),)

    if ground == "unconfirmed" and _should_hint_at_always(case):
        check = replace(check, reason=case.say("always-hint", reason=check.reason))
        session = replace(session, hinted=True)
    writes = Writes(record=record, session=session, entries=_newly_named_marks(case), audit=audit)
    return CheckOutcome(ground, check, writes)


def _should_hint_at_always(case: Case) -> bool:
    """Return whether this prompt should mention `/learning always`, which one prompt in a session does."""
    return case.config.signatures == "wide" and not (case.settings.locked or case.snapshot.session.hinted)


def _newly_named_marks(case: Case) -> tuple[Entry, ...]:
    """Return the call's "always ask" entries that had no name, with the name that this call gives them.

    An entry has no name if the owner marked it while learning was off, or before its check was stored.
    """
    named = []
    for key, part in answerable_parts(case.message.call).items():
        entry = case.snapshot.entries.get(key)
        if entry and entry.always_ask and not entry.workspace:
            candidate = candidate_for(part, key, case.message)
            described = entries.described(entry, candidate)
            named.append(replace(described, workspace=candidate.workspace, kind=candidate.kind))
    return tuple(named)


def _ask_again(
    case: Case, ground: Ground, check: Check, earlier: CallRecord, record: CallRecord
) -> CheckOutcome:
    """Return the ask for an id that was not allowed before, or that comes back with other arguments.

    `earlier` is the id's stored record, and `record` the one that this call would have under a new id.
    """
    asked = replace(check, verdict="ask", counts=False, repeated=True)
    if earlier.was_denied_before_check:
        return CheckOutcome("repeated", asked, _complete_denial(case, earlier, record))

    both = widened(earlier, record.keys_to_reset, record.commands)
    if earlier.fingerprint and earlier.fingerprint != case.message.fingerprint:
        # We cannot know which arguments the human will see, so their allow counts for neither.
        both = replace(both, verdict="ask", counts=False, denied=False, released=False, reused=True)
        return CheckOutcome("repeated", replace(asked, reason=case.say("reused-id")), Writes(record=both))

    if ground == "learned" or check.verdict == "allow":
        asked = replace(asked, reason=case.say("asked-before"))
    asked = replace(asked, counts=earlier.counts and earlier.counted is None and check.counts)
    return CheckOutcome("repeated", asked, Writes(record=None if both == earlier else both))


def _complete_denial(case: Case, earlier: CallRecord, record: CallRecord) -> Writes:
    """Return the writes that finish a denial which was stored before its own check.

    That denial could not name the call in the audit, and may not have known every entry to reset.
    """
    message = case.message
    missed_keys = [key for key in record.keys_to_reset if key not in earlier.keys_to_reset]
    missed_commands = NO_COMMANDS if earlier.commands.names else record.commands
    writes = reset_entries(case.snapshot, message.user, missed_keys, missed_commands, message.now)
    fingerprint = message.fingerprint if case.is_learning else b""
    return replace(
        writes,
        record=replace(record, fingerprint=fingerprint, counted=False, denied=True, always=earlier.always),
        entries=writes.entries + _newly_named_marks(case),
        audit=(_audit_record("human-deny", message) if case.is_learning else unnamed_answer(message),),
    )
