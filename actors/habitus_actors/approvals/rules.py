"""The order of a decision, and what an answer does to the ledger."""

from msgspec.structs import replace

from habitus_codecs.approvals import ApprovalSettings, AuditRecord, Check, Judge, LearnedEntry, Resolve
from habitus_codecs.config import DAY, MINUTE, ApprovalConfig
from habitus_codecs.identity import MAX_CLOCK_SKEW_MS

from .state import Choice, Facts, Pin, Session, Writes

ENTRY_TTL = 30 * DAY
MAX_ENTRIES = 100
SESSION_CAP = 50
REPLAY_WINDOW = MINUTE
_MAX_OTHERS = 16

_UNREVIEWED = {
    "missing": 'no reviewer is configured; set one, or review = "none"',
    "refused": "the reviewer gave no clean ALLOW",
    "silent": "the reviewer failed, ran out of time, or could not be shown the whole call",
    "stale": "the call or its paths changed during the review",
    "due": "it would be released if the reviewer allows it",
}


def settings(config: ApprovalConfig, choice: Choice) -> ApprovalSettings:
    own = Choice() if config.locked else choice
    enabled = config.enabled if own.enabled is None else own.enabled
    return ApprovalSettings(enabled, max(2, own.threshold or config.threshold), config.locked)


def is_expired(entry: LearnedEntry, now: int) -> bool:
    return now - entry.last_at > ENTRY_TTL


def is_sound(entry: LearnedEntry, now: int) -> bool:
    return entry.count >= 0 and 0 <= entry.first_at <= entry.last_at <= now + MAX_CLOCK_SKEW_MS


def _standing(entry: LearnedEntry | None, workspace: str, now: int) -> LearnedEntry | None:
    if entry and entry.workspace == workspace and is_sound(entry, now) and not is_expired(entry, now):
        return entry
    return None


def _is_tripped(config: ApprovalConfig, session: Session) -> bool:
    return (
        0 < config.breaker_consecutive <= session.denials_in_a_row
        or 0 < config.breaker_total <= session.denials
    )


def judge(config: ApprovalConfig, facts: Facts, m: Judge) -> tuple[Check, Writes | None]:
    """No writes means a hit that awaits its review: ask again with the outcome, and all is checked again."""
    call, pin, own = m.call, facts.pin, settings(config, facts.choice)
    entry = _standing(facts.entry, m.workspace, m.now)
    count = entry.count if entry else 0
    check = Check("ask", "", call.risk, call.category, call.skeleton, call.key, count, own.threshold)
    progress = f"{count} of {own.threshold} confirmations"
    is_hit = False
    if call.verdict and not (m.direct and call.verdict == "allow"):
        check = replace(check, verdict=call.verdict, reason=call.reason, forced=call.verdict == "ask")
    elif _is_tripped(config, facts.session):
        check = replace(check, reason="the reviewer has denied too many calls in this session", forced=True)
    elif not own.enabled:
        check = replace(check, reason="approval learning is off")
    elif call.never or not call.key:
        check = replace(check, reason=f"never learned: {call.never}")
    elif facts.damaged or (facts.entry and not is_sound(facts.entry, m.now)):
        check = replace(check, reason="its entry is damaged, so counting starts again", counts=True)
    elif m.direct:
        check = replace(check, reason=f"a human was asked for directly; {progress}", counts=True)
    else:
        check, is_hit = replace(check, reason=progress, counts=True), count >= own.threshold

    blank = None
    # A forced ask never counts, but its denial resets. Denying `cat .env` does not deny `cat a.py`.
    if own.enabled and call.key and call.category != "protected":
        blank = LearnedEntry(call.key, m.workspace, call.kind, call.skeleton, 0, 0, 0)
    if pin and check.verdict != "deny" and (pin.verdict != "allow" or pin.fingerprint != m.fingerprint):
        return _repeated(check, pin, m, blank, is_hit)

    if is_hit:
        released = replace(
            check, verdict="allow", reason=f"learned from {count} confirmations", counts=False, learned=True
        )
        if pin and pin.entry == blank and 0 <= m.now - pin.at <= REPLAY_WINDOW:
            return released, Writes()
        if facts.session.allows >= SESSION_CAP:
            check = replace(check, reason=f"this session has reached its cap of {SESSION_CAP} learned allows")
        elif m.review in _UNREVIEWED:
            check = replace(check, reason=f"confirmed {count} times, but {_UNREVIEWED[m.review]}")
            if m.review == "due":
                return check, None
        else:
            return released, _redeem(facts.session, m, blank)

    audit: tuple[AuditRecord, ...] = ()
    if own.enabled and check.verdict != "ask" and not (pin and pin.verdict == check.verdict):
        audit = (AuditRecord(m.now, f"static-{check.verdict}", call.key, call.skeleton, m.workspace),)
    # While learning is off an ask leaves only its id's digest, so that it cannot become an allow later.
    fingerprint = m.fingerprint if own.enabled or check.verdict == "allow" else b""
    expired = (facts.entry.key,) if facts.entry and is_expired(facts.entry, m.now) else ()
    return check, Writes(
        Pin(check.verdict, fingerprint, m.now, blank, check.counts), drop=expired, audit=audit
    )


def _repeated(
    check: Check, pin: Pin, m: Judge, blank: LearnedEntry | None, is_hit: bool
) -> tuple[Check, Writes]:
    """An id that was not allowed before, or comes back with other arguments, is asked about."""
    asked = replace(check, verdict="ask", counts=False, repeated=True)
    known = pin
    if blank and blank != pin.entry and blank.key not in pin.others:
        pin = replace(pin, others=(*pin.others, blank.key)[-_MAX_OTHERS:])
    if pin.fingerprint and pin.fingerprint != m.fingerprint:
        # We cannot know which arguments the human will see, so their allow counts for neither.
        spoiled = replace(pin, verdict="ask", counts=False, denied=False)
        return replace(asked, reason="this call id was used before with other arguments"), Writes(spoiled)
    if is_hit or check.verdict == "allow":
        asked = replace(asked, reason="this call was asked about before, and an ask never becomes an allow")
    return replace(asked, counts=pin.counts and pin.counted is None and check.counts), Writes(
        None if pin is known else pin
    )


def _redeem(session: Session, m: Judge, blank: LearnedEntry | None) -> Writes:
    audit = [
        AuditRecord(m.now, "learned-allow", m.call.key, m.call.skeleton, m.workspace, m.review == "passed")
    ]
    if session.allows + 1 == SESSION_CAP:
        audit.append(AuditRecord(m.now, "learning-cap-reached", workspace=m.workspace))
    pin = Pin("allow", m.fingerprint, m.now, blank)
    return Writes(pin, replace(session, allows=session.allows + 1), audit=tuple(audit))


def resolve(config: ApprovalConfig, facts: Facts, m: Resolve) -> tuple[bool, Writes]:
    """Only a human's unedited allow of an ask counts, once. A human's denial resets, whenever it comes."""
    pin, human = facts.pin or Pin(), m.by == "human"
    first = pin.counted is None
    denies = (human or m.direct) and not m.allowed and not pin.denied
    confirms = human and m.allowed and not m.edited
    if not first and not denies:
        return bool(pin.counted) and confirms and not pin.denied, Writes()

    enabled = settings(config, facts.choice).enabled
    counted = first and confirms and pin.counts and enabled
    entry = None
    if pin.entry:
        old = _standing(facts.entry, pin.entry.workspace, m.now)
        last_at = max(m.now, old.last_at) if old else m.now
        if counted:
            old = old or replace(pin.entry, first_at=m.now)
            entry = replace(old, count=old.count + 1, last_at=last_at)
        elif denies and facts.entry:  # also one that looks unsound now: the clock may come back
            entry = replace(old or replace(pin.entry, first_at=m.now), count=0, last_at=last_at)

    session = facts.session
    if human:
        session = Session(session.allows)
    elif m.by == "model" and not m.allowed and facts.pin and pin.verdict == "ask":
        session = Session(session.allows, session.denials_in_a_row + 1, session.denials + 1)

    audit: tuple[AuditRecord, ...] = ()
    if enabled and pin.fingerprint:
        about = (pin.entry.key, pin.entry.skeleton, pin.entry.workspace) if pin.entry else (None, None, None)
        audit = (AuditRecord(m.now, f"{m.by}-{'allow' if m.allowed else 'deny'}", *about),)
    # A call that anyone refused is never replayed as an allow.
    verdict = "ask" if pin.verdict == "allow" and not m.allowed else pin.verdict
    pin = replace(pin, verdict=verdict, counted=counted or bool(pin.counted), denied=pin.denied or denies)
    reset = pin.others if denies else ()
    return counted, Writes(pin, session if session != facts.session else None, entry, reset, audit)
