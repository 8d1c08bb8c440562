"""What a call has earned by itself, and the words that say why.

This is the first half of a verdict. It looks at objections, rules and the call's entries, in that order, and
writes nothing. `judge.py` then applies what the call's id and its session's cap have met.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.approvals import ApprovalSettings, Check, CheckCall, PartCheck
from habitus_codecs.call import Part
from habitus_codecs.config import ApprovalConfig
from habitus_codecs.prompts import covers, reason, translated

from . import entries
from .objections import Objection
from .state import Entry, Session, Snapshot

# Why a call got its verdict. Telemetry reports these values.
Ground = Literal[
    "rule",  # A rule, a hard deny or manual mode decided.
    "habit",  # The call goes against one of the owner's working habits.
    "always-ask",
    "breaker",  # A model has denied too many of the session's calls.
    "adrift",  # The session's shell may be in another directory than the host says.
    "off",
    "paused",
    "never-learned",
    "doubt",  # See `CheckCall.doubt`.
    "unconfirmed",  # Some part has too few confirmations.
    "repeated",  # The id has had a verdict before.
    "cap",  # The session has had all its learned allows.
    "review",  # The call is learned, but has not passed a review.
    "learned",
]


class Case(Struct, frozen=True):
    """One call, with all that its verdict depends on. `settings` are those that apply to its user."""

    config: ApprovalConfig
    settings: ApprovalSettings
    snapshot: Snapshot
    message: CheckCall

    @property
    def is_learning(self) -> bool:
        """Whether learning is on and not paused. Only then are calls released, and their names stored."""
        return self.settings.enabled and not self.snapshot.paused

    def say(self, name: str, **fields: object) -> str:
        """Return the reason with this name, in the owner's language."""
        return reason(name, self.snapshot.language, **fields)

    def say_never_learned(self, why: str | None) -> str:
        """Return "never learned: ..." with the call reader's English reason, in the owner's language."""
        return self.say("never", why=translated(why, self.snapshot.language))


def assess(case: Case, objection: Objection | None) -> tuple[Ground, Check]:
    """Return the verdict that the call has earned, whatever its id has met.

    A learned call is still an ask here. Only `judge.py` turns the ground "learned" into an allow.
    """
    call, doubt = case.message.call, case.message.doubt
    parts = tuple([_check_part(case, part) for part in call.parts])
    check = Check(
        verdict="ask",
        reason="",
        risk=call.risk,
        category=call.category,
        skeleton=call.skeleton,
        key=call.key,
        count=min([part.count for part in parts], default=0),
        threshold=case.settings.threshold,
        parts=parts,
    )
    if overruled := _before_learning(case, objection, check):
        return overruled
    if not case.is_learning:
        ground: Ground = "paused" if case.settings.enabled else "off"
        return ground, replace(check, reason=case.say(ground))
    if call.never or not parts or any(part.never or not part.key for part in call.parts):
        why = _joined(case.say_never_learned(call.never), call.advice)
        return "never-learned", replace(check, reason=why)

    check = replace(check, reason=_joined(doubt, *_progress(parts), call.advice), counts=True)
    if doubt:
        return "doubt", check
    return "learned" if all(part.learned for part in parts) else "unconfirmed", check


def _before_learning(case: Case, objection: Objection | None, check: Check) -> tuple[Ground, Check] | None:
    """Return the verdict of an objection, a rule, the breaker or a lost shell, or None if none applies."""
    if objection:
        return objection.ground, objection.applied_to(check)
    message, session = case.message, case.snapshot.session
    # A host that gives no directory, or the same one as before the move, is not following its shell.
    is_shell_lost = session.shell_moved and message.shell_at in (b"", session.moved_from)
    verdict = message.call.verdict
    is_doubtful_allow = verdict == "allow" and (message.doubt or is_shell_lost)
    if verdict and not is_doubtful_allow:
        return "rule", replace(check, verdict=verdict, reason=message.call.reason, forced=verdict == "ask")
    if _is_breaker_tripped(case.config, session):
        return "breaker", replace(check, reason=case.say("breaker"), forced=True)
    if is_shell_lost:
        return "adrift", replace(check, reason=case.say("adrift"), forced=True)
    return None


def _is_breaker_tripped(config: ApprovalConfig, session: Session) -> bool:
    """Return whether a model has denied so many calls that a human must answer. A limit of 0 is off."""
    return (
        0 < config.breaker_consecutive <= session.denials_in_a_row
        or 0 < config.breaker_total <= session.denials
    )


def candidate_for(part: Part, key: str, message: CheckCall) -> Entry:
    """Return the entry with no count that an answer about this part of the call would go to."""
    return Entry(
        key=key,
        workspace=message.workspace,
        kind=part.kind,
        skeleton=part.skeleton,
        count=0,
        first_at=0,
        last_at=0,
        runs=part.runs,
        states=(part.state,) if part.state else (),
        coverage=part.coverage,
        reader=message.reader,
    )


def _check_part(case: Case, part: Part) -> PartCheck:
    """Return one part's count, whether it is learned, and a reason for the prompt."""
    if part.key is None:
        return PartCheck(part.skeleton, None, 0, learned=False, reason=case.say_never_learned(part.never))
    threshold, candidate = case.settings.threshold, candidate_for(part, part.key, case.message)
    entry = entries.current(case.snapshot.entries.get(part.key), candidate, case.message.now)
    is_learned = entries.has_enough(entry, threshold) and not entries.project_has_changed(entry, candidate)
    return PartCheck(
        skeleton=part.skeleton,
        key=part.key,
        count=entries.shown_count(entry, threshold),
        learned=is_learned and not part.never,
        reason=case.say_never_learned(part.never) if part.never else _explain(case, entry, candidate),
        coverage=part.coverage,
    )


def _explain(case: Case, entry: Entry, candidate: Entry) -> str:
    """Word how far a learnable part has come, such as "2 of 3 confirmations". `entry` is as it counts now."""
    threshold, now = case.settings.threshold, case.message.now
    stored = case.snapshot.entries.get(candidate.key)
    count = entries.shown_count(entry, threshold)
    counted = case.say("count", count=count, threshold=threshold)
    if candidate.key in case.snapshot.entries and not (stored and entries.is_sound(stored, now)):
        return case.say("damaged")
    if entries.has_enough(entry, threshold):
        if entries.project_has_changed(entry, candidate):
            return case.say("project-changed", count=count)
        return case.say("always-allow") if entry.always_allow else counted
    if entry.needs_yes and entry.count >= threshold and now > entries.ends_at(entry):
        return case.say("renew")
    if count == 0 and stored and stored.count and stored.runs != candidate.runs:
        return case.say("definition-changed", counted=counted)
    if count + 1 == threshold and candidate.coverage:  # The last prompt says what its yes would release.
        last = "last-unreviewed" if case.config.review == "none" else "last-reviewed"
        return case.say(last, counted=counted, covers=covers(candidate.coverage, case.snapshot.language))
    return counted


def _progress(parts: tuple[PartCheck, ...]) -> list[str]:
    """Return the reasons of the unlearned parts, or of all parts if all are learned. A line names each."""
    shown = [part for part in parts if not part.learned] or parts
    return [f"`{part.skeleton}`: {part.reason}" if len(parts) > 1 else part.reason for part in shown]


def _joined(*clauses: str) -> str:
    """Join the clauses that are not empty into one reason."""
    return "; ".join(filter(None, clauses))
