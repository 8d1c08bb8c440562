"""The verdict on a call.

1. Learning only ever removes a question. A deny stands, and a forced ask is neither released nor counted.
2. A call is released only if every one of its parts is learned, its review is passed or waived, and its
   session is under the cap. It spends one allow.
3. An id that was asked about never becomes an allow, nor does one that returns with other arguments.
4. An allow replays for a minute without spending the cap, and only while 2 still holds of its entries.
5. No verdict raises a count. Only `answers.py` does.
6. While learning is off or paused, a verdict leaves only digests, by which a denial finds its entries.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.approvals import ApprovalSettings, AuditRecord, Check, CheckCall, Kin, PartCheck
from habitus_codecs.call import Part
from habitus_codecs.config import DAY, MINUTE, ApprovalConfig
from habitus_codecs.prompts import covers, reason, translated

from . import entries
from .answers import UNNAMED_ANSWER, reset_writes, widened
from .entries import SESSION_CAP
from .kin import answerable, deniable, kin_of_call
from .objections import Objection, objection
from .state import CallRecord, Entry, Facts, Session, Writes

REPLAY_WINDOW = MINUTE

Ground = Literal[
    "rule",
    "habit",
    "always-ask",
    "breaker",
    "adrift",
    "off",
    "paused",
    "never-learned",
    "doubt",
    "unconfirmed",
    "repeated",
    "cap",
    "review",
    "learned",
]


class CheckOutcome(Struct, frozen=True):
    """No writes means a hit that awaits its review: ask again with the outcome, and all is checked again."""

    ground: Ground
    check: Check
    writes: Writes | None


class _Case(Struct, frozen=True):
    """One call, with all that its verdict depends on."""

    config: ApprovalConfig
    own: ApprovalSettings
    facts: Facts
    m: CheckCall

    @property
    def collects(self) -> bool:
        return self.own.enabled and not self.facts.paused

    def say(self, name: str, **fields: object) -> str:
        return reason(name, self.facts.language, **fields)

    def never(self, why: str | None) -> str:
        return self.say("never", why=translated(why, self.facts.language))


def judge(config: ApprovalConfig, facts: Facts, m: CheckCall) -> CheckOutcome:
    objected, session = objection(facts, m)
    case = _Case(config, entries.settings(config, facts.choice), replace(facts, session=session), m)
    judgment = _decide(case, *_assess(case, objected))
    if judgment.writes is None:
        return judgment
    session = judgment.writes.session or session
    if judgment.check.verdict != "allow":  # a check has not run until its ask is allowed
        session = replace(session, checked=facts.session.checked)
    if m.moves_shell and judgment.check.verdict != "deny":
        session = replace(session, adrift=True, left=m.shell_at or b"")
    writes = replace(judgment.writes, session=None if session == facts.session else session)
    return replace(judgment, writes=writes)


def _assess(case: _Case, objected: Objection | None) -> tuple[Ground, Check]:
    """What the call earns by itself, whatever its id has met."""
    call, doubt = case.m.call, case.m.doubt
    parts = tuple([_progress(case, part) for part in call.parts])
    count = min([part.count for part in parts], default=0)
    check = Check(
        "ask", "", call.risk, call.category, call.skeleton, call.key, count, case.own.threshold, parts=parts
    )
    if overruled := _overruled(case, objected, check):
        return overruled
    if not case.collects:
        ground: Ground = "paused" if case.own.enabled else "off"
        return ground, replace(check, reason=case.say(ground))
    if call.never or not (parts and all(part.key and not part.never for part in call.parts)):
        return "never-learned", replace(check, reason=_joined(case.never(call.never), call.advice))
    missing = [part for part in parts if not part.learned]
    progress = [f"`{p.skeleton}`: {p.reason}" if len(parts) > 1 else p.reason for p in missing or parts]
    check = replace(check, reason=_joined(doubt, *progress, call.advice), counts=True)
    return "doubt" if doubt else "unconfirmed" if missing else "learned", check


def _overruled(case: _Case, objected: Objection | None, check: Check) -> tuple[Ground, Check] | None:
    """The verdict of whatever comes before learning."""
    m, session = case.m, case.facts.session
    if objected:
        return objected.ground, objected.applied_to(check)
    # A host that gives the same directory after a line that moves is not following its shell.
    is_adrift = session.adrift and m.shell_at in (b"", session.left)
    verdict = m.call.verdict
    if verdict and not (verdict == "allow" and (m.doubt or is_adrift)):
        return "rule", replace(check, verdict=verdict, reason=m.call.reason, forced=verdict == "ask")
    if _is_tripped(case.config, session):
        return "breaker", replace(check, reason=case.say("breaker"), forced=True)
    if is_adrift:
        return "adrift", replace(check, reason=case.say("adrift"), forced=True)
    return None


def _is_tripped(config: ApprovalConfig, session: Session) -> bool:
    return (
        0 < config.breaker_consecutive <= session.denials_in_a_row
        or 0 < config.breaker_total <= session.denials
    )


def _progress(case: _Case, part: Part) -> PartCheck:
    if part.key is None:
        return PartCheck(part.skeleton, None, 0, False, case.never(part.never))
    threshold, blank = case.own.threshold, _blank(part, part.key, case.m)
    entry = entries.standing(case.facts.entries.get(part.key), blank, case.m.now)
    is_learned = entries.has_enough(entry, threshold) and not entries.project_has_changed(entry, blank)
    why = case.never(part.never) if part.never else _explained(case, entry, blank)
    count = entries.shown_count(entry, threshold)
    return PartCheck(part.skeleton, part.key, count, is_learned and not part.never, why, part.coverage)


def _explained(case: _Case, entry: Entry, blank: Entry) -> str:
    """Where a part that can be learned stands, in words for its prompt."""
    threshold, now, stored = case.own.threshold, case.m.now, case.facts.entries.get(blank.key)
    count = entries.shown_count(entry, threshold)
    counted = case.say("count", count=count, threshold=threshold)
    if blank.key in case.facts.entries and not (stored and entries.is_sound(stored, now)):
        return case.say("damaged")
    if entries.has_enough(entry, threshold):
        if entries.project_has_changed(entry, blank):
            return case.say("project-changed", count=count)
        return case.say("always-allow") if entry.always_allow else counted
    if entry.needs_yes and entry.count >= threshold and now > entries.ends_at(entry):
        return case.say("renew")
    if count == 0 and stored and stored.count and stored.runs != blank.runs:
        return case.say("definition-changed", counted=counted)
    if count + 1 == threshold and blank.coverage:
        last = "last-unreviewed" if case.config.review == "none" else "last-reviewed"
        return case.say(last, counted=counted, covers=covers(blank.coverage, case.facts.language))
    return counted


def _joined(*clauses: str) -> str:
    return "; ".join(filter(None, clauses))


def _blank(part: Part, key: str, m: CheckCall) -> Entry:
    """An entry with no count yet, which says where an answer would go."""
    return Entry(
        *(key, m.workspace, part.kind, part.skeleton, 0, 0, 0, part.runs),
        states=(part.state,) if part.state else (),
        coverage=part.coverage,
        reader=m.reader,
    )


def _decide(case: _Case, ground: Ground, check: Check) -> CheckOutcome:
    """The verdict, given what the call's id and its session have met."""
    m, known, pin = case.m, case.facts.pin, _pin(case)
    was_allowed = known is not None and known.verdict == "allow" and known.fingerprint == m.fingerprint
    if known and check.verdict != "deny" and not was_allowed:
        return _repeat(case, ground, check, known, pin)
    if ground != "learned":
        return _record(case, ground, check, pin)
    if known and known.blanks == pin.blanks and 0 <= m.now - known.at <= REPLAY_WINDOW:
        return CheckOutcome(ground, _released(case, check), Writes())
    if case.facts.session.allows >= SESSION_CAP:
        capped = case.say(f"cap-{case.config.session_cap}", cap=SESSION_CAP)
        return _record(case, "cap", replace(check, reason=capped), pin)
    if m.review not in ("waived", "passed"):
        check = replace(check, reason=case.say(f"review-{m.review}", count=check.count))
        return (
            CheckOutcome("review", check, None) if m.review == "due" else _record(case, "review", check, pin)
        )
    return CheckOutcome(ground, _released(case, check), _redeem(case, pin))


def _pin(case: _Case) -> CallRecord:
    """Where an answer would go. A forced ask never counts, but its denial resets."""
    m, call = case.m, case.m.call
    denied = deniable(call)
    checked = case.facts.session.checked if call.work.runs_check else None
    pin = CallRecord("ask", m.fingerprint, m.now, kin=kin_of_call(m), checked=checked)
    if not case.collects:
        return replace(pin, others=denied)
    blanks = [_blank(part, key, m) for key, part in answerable(call).items()]
    spared = next((blank.key for blank in blanks if blank.key not in denied), "")
    first = blanks[0] if blanks else None
    return replace(pin, entry=first, more=tuple(blanks[1:]), spared=spared, about=_about(m))


def _about(m: CheckCall) -> AuditRecord:
    call = m.call
    name = call.skeleton or "; ".join(call.names) or None
    coverage = call.parts[0].coverage if len(call.parts) == 1 else None
    return AuditRecord(0, "", call.key, name, m.workspace, category=call.category, coverage=coverage)


def _audit(kind: str, m: CheckCall) -> AuditRecord:
    return replace(_about(m), at=m.now, kind=kind, call=m.id.hex())


def _released(case: _Case, check: Check) -> Check:
    always = case.say("always-allow")
    is_always = all(part.reason == always for part in check.parts)
    why = always if is_always else case.say("learned", count=check.count)
    return replace(check, verdict="allow", reason=why, counts=False, learned=True)


def _redeem(case: _Case, pin: CallRecord) -> Writes:
    m, session = case.m, case.facts.session
    audit = [replace(_audit("learned-allow", m), reviewed=m.review == "passed")]
    if session.allows + 1 == SESSION_CAP:
        audit.append(AuditRecord(m.now, "learning-cap-reached", workspace=m.workspace))
    return Writes(
        replace(pin, verdict="allow", released=True),
        replace(session, allows=session.allows + 1),
        tuple([entry for blank in pin.blanks if (entry := _used(case, blank))]),
        audit=tuple(audit),
    )


def _used(case: _Case, blank: Entry) -> Entry | None:
    """The entry with its use noted, if that is news. Once a day spares most releases a write."""
    now = case.m.now
    before = entries.standing(case.facts.entries[blank.key], blank, now)
    entry = entries.described(before, blank)
    if (entry.always_allow or case.config.signatures == "wide") and now - entry.used_at >= DAY:
        entry = replace(entry, used_at=now)
    return None if entry == before else entry


def _record(case: _Case, ground: Ground, check: Check, pin: CallRecord) -> CheckOutcome:
    """Pin any verdict but a learned allow."""
    m, known, session = case.m, case.facts.pin, case.facts.session
    audit: tuple[AuditRecord, ...] = ()
    if case.collects and check.verdict != "ask" and not (known and known.verdict == check.verdict):
        audit = (_audit(f"{'habit' if ground == 'habit' else 'static'}-{check.verdict}", m),)
    pin = replace(
        pin,
        verdict=check.verdict,
        fingerprint=m.fingerprint if case.collects or check.verdict == "allow" else b"",
        counts=check.counts,
        check_in=check.verdict == "ask" and session.allows >= SESSION_CAP,
        static=check.verdict == "allow",
    )
    if known:  # an earlier call under this id may still be denied
        pin = widened(pin, known.deniable, known.kin)
    if ground == "unconfirmed" and _offers_always(case):
        check = replace(check, reason=case.say("always-hint", reason=check.reason))
        session = replace(session, hinted=True)
    return CheckOutcome(ground, check, Writes(pin, session, _named(case), audit=audit))


def _offers_always(case: _Case) -> bool:
    return case.config.signatures == "wide" and not (case.own.locked or case.facts.session.hinted)


def _named(case: _Case) -> tuple[Entry, ...]:
    """An "always ask" that was said while no names were collected gets its name from the next such call."""
    named = []
    for key, part in answerable(case.m.call).items():
        if (entry := case.facts.entries.get(key)) and entry.always_ask and not entry.workspace:
            blank = _blank(part, key, case.m)
            named.append(replace(entries.described(entry, blank), workspace=blank.workspace, kind=blank.kind))
    return tuple(named)


def _repeat(case: _Case, ground: Ground, check: Check, known: CallRecord, pin: CallRecord) -> CheckOutcome:
    """An id that was not allowed before, or comes back with other arguments, is asked about."""
    m = case.m
    asked = replace(check, verdict="ask", counts=False, repeated=True)
    wider = widened(known, pin.deniable, pin.kin)
    if known.denied and not known.at:
        return CheckOutcome("repeated", asked, _after_its_denial(case, known, pin))
    writes = Writes(None if wider == known else wider)
    if known.fingerprint and known.fingerprint != m.fingerprint:
        # We cannot know which arguments the human will see, so their allow counts for neither.
        spoiled = replace(wider, verdict="ask", counts=False, denied=False, released=False, reused=True)
        return CheckOutcome("repeated", replace(asked, reason=case.say("reused-id")), Writes(spoiled))
    if ground == "learned" or check.verdict == "allow":
        asked = replace(asked, reason=case.say("asked-before"))
    counts = known.counts and known.counted is None and check.counts
    return CheckOutcome("repeated", replace(asked, counts=counts), writes)


def _after_its_denial(case: _Case, known: CallRecord, pin: CallRecord) -> Writes:
    """The denial overtook this check, so it could not be audited, and may not have known what to reset."""
    m = case.m
    missed = [key for key in pin.deniable if key not in known.deniable]
    writes = reset_writes(case.facts, m.user, missed, Kin() if known.kin.names else pin.kin, m.now)
    fingerprint = m.fingerprint if case.collects else b""
    unnamed = AuditRecord(m.now, UNNAMED_ANSWER, m.scopes[0].hex(), call=m.id.hex())
    return replace(
        writes,
        pin=replace(pin, fingerprint=fingerprint, counted=False, denied=True, always=known.always),
        entries=writes.entries + _named(case),
        audit=(_audit("human-deny", m) if case.collects else unnamed,),
    )


def screen(facts: Facts, m: CheckCall) -> tuple[Check | None, Session]:
    """What the owner has against a call that the host would run unasked, and its session afterwards."""
    objected, session = objection(facts, m)
    check = Check("ask", "", m.call.risk, m.call.category, m.call.skeleton, m.call.key)
    return objected.applied_to(check) if objected else None, session
