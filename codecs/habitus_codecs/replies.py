"""Puts together the answers to `/learning` and `/feedback`, and the export document.

No reply says more than happened. The words themselves are in `languages/`.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from .catalog import Catalog
from .commands import Command
from .messages import Admitted
from .reports import Preference, Report, Status
from .wording import say


def plain(name: str, language: str, /, **fields: object) -> str:
    """Return the reply of this name in `texts.toml`, with its fields filled in."""
    return say("reply", name, language, **fields)


def _pairs(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())


def _listed(active: Mapping[str, str], language: str) -> str:
    """Return the active values as "key = value" pairs, or the word for none."""
    return _pairs(active) or plain("none", language)


def _not_in_use(
    chosen: Mapping[str, str | None], active: Mapping[str, str], dropped: Sequence[str], language: str
) -> str:
    """Return sentences on the new choices that are not in use, and on keys that the overlay cannot fit."""
    sentences = [
        plain("not-in-use", language, key=key, value=value)
        for key, value in chosen.items()
        if value not in (None, active.get(key)) and key not in dropped
    ]
    if dropped:
        sentences.append(" " + plain("no-room", language, keys=", ".join(dropped)))
    return "".join(sentences)


def usage(command: Command, catalog: Catalog, language: str) -> str:
    """Return the help for a command that is incomplete or wrong, or that must be confirmed."""
    keys = ", ".join(catalog.entries[key].alias or key for key in catalog.keys("T1"))
    values = " | ".join(catalog.entries[command.key].sentences) if command.key else ""
    name, everywhere = str(command.usage), " everywhere" if command.everywhere else ""
    if name == "confirm-forget" and everywhere:
        name += "-everywhere"
    return plain(name, language, keys=keys, key=command.key, values=values, everywhere=everywhere)


def feedback(
    command: Command, catalog: Catalog, admitted: Admitted, active: Mapping[str, str], language: str
) -> str:
    """Return the reply to `/feedback`, which says what was noted and whether it has taken effect."""
    if not command.signals:
        return plain("not-stored", language)
    if not admitted.counted:
        return plain("ignored", language)
    key, value = command.signals[-1].key, command.signals[-1].value
    if admitted.offer:  # The offer stands alone, since it may be in another language.
        return admitted.offer.text
    if admitted.outranked:
        return plain("outranked", language, key=key, value=value, chosen=admitted.outranked)
    noted = plain(
        "noted-everywhere" if command.everywhere else "noted", language, active=_listed(active, language)
    )
    chosen = command.signals[-1].interpretation == "explicit-selection" and catalog.tier(key) == "T1"
    if not chosen or admitted.replayed:
        return noted
    return noted + _not_in_use({key: value}, active, admitted.dropped, language)


def answer(command: Command, report: Report, language: str) -> str:
    """Return the reply to `/learning yes` or `/learning no`."""
    if report.status is None:
        return plain("ignored", language)
    if not (report.answered and command.accept):
        return say("offer", "no" if report.answered else "gone", language)
    active = report.status.active
    crossed = command.everywhere and any(report.answered.values())
    listed = _pairs(active) or say("offer", "nothing", language)
    done = say("offer", "yes-everywhere" if crossed else "yes", language, active=listed)
    return done + _not_in_use(report.answered, active, report.status.dropped, language)


def control(command: Command, report: Report, language: str, approvals: Sequence[str]) -> str:
    """Return the reply to a control. `approvals` are lines that list the workspace's learned approvals."""
    status = report.status
    if status is None:
        return plain("stale", language)
    if command.action == "export":
        return export(report.preferences)
    if command.action == "forget":
        return _forgotten(command, report, status, language)
    if command.action == "explain":
        lines = _explanation(report, status, language, approvals)
    else:
        lines = [_outcome(command, report, status, language)]
    if command.action == "status":
        lines += _further_lines(status, approvals, language)
        if status.signals or status.hypotheses:
            counts = {"signals": status.signals, "hypotheses": status.hypotheses, "shadow": status.shadow}
            lines.append(plain("evidence", language, stored=status.stored_active, **counts))
    reply = "\n".join(lines)
    return plain("about-everywhere", language, reply=reply) if command.everywhere else reply


def _explanation(report: Report, status: Status, language: str, approvals: Sequence[str]) -> list[str]:
    """Return the lines of the reply to `/learning explain`."""
    lines = [
        _explained(preference, status, language)
        for preference in report.preferences
        # The hints that led to a choice for everywhere would seem to say that it is not in use.
        if preference.basis != "observed" or status.everywhere.get(preference.key) != preference.value
    ]
    lines += _further_lines(status, approvals, language)
    if not lines:
        lines.append(plain("empty", language))
    if status.mode != "active":
        mode = plain(status.mode, language)
        lines.insert(0, plain("resume", language, mode=mode, active=_listed({}, language)))
    return lines


def _outcome(command: Command, report: Report, status: Status, language: str) -> str:
    """Return the line that says what a status, pause, resume or rollback has found or done."""
    name = str(command.action)
    if name == "rollback" and not report.rolled_back:
        name = "no-rollback"
    elif name == "pause" and command.everywhere:
        name = "pause-everywhere"
    mode, active = plain(status.mode, language), _listed(status.active, language)
    done = plain(name, language, mode=mode, active=active, key=command.key, value=report.rolled_back)
    if command.action == "resume" and status.everywhere_paused:
        return f"{done} {plain('everywhere-paused', language)}"
    if shared := status.everywhere.get(command.key or ""):
        return done + plain("chosen-everywhere", language, key=command.key, value=shared)
    return done


def _forgotten(command: Command, report: Report, status: Status, language: str) -> str:
    """Return the reply to a forget: what was deleted, and what stays."""
    name = "forget-everywhere" if command.everywhere else "forget"
    done = plain(name, language, signals=report.deleted_signals, hypotheses=report.deleted_hypotheses)
    if report.bytes_may_remain:
        done += plain("bytes-may-remain", language)
    if status.everywhere:
        done += plain("everywhere-stays", language, everywhere=_pairs(status.everywhere))
    return done


def _further_lines(status: Status, approvals: Sequence[str], language: str) -> list[str]:
    """Return the lines that end a status or an explanation.

    They tell of the choices for everywhere, the keys that did not fit, the approvals and the open offer.
    """
    lines = [plain("everywhere", language, everywhere=_pairs(status.everywhere))] if status.everywhere else []
    if status.everywhere_paused:
        lines.append(plain("everywhere-paused", language))
    if status.dropped:
        lines.append(plain("no-room", language, keys=", ".join(status.dropped)))
    lines += approvals
    if status.offer:
        lines.append(plain("open-offer", language, offer=status.offer.text))
    return lines


def _explained(preference: Preference, status: Status, language: str) -> str:
    """Return the line that explains one preference. The texts call it `p`."""
    is_outranked = (preference.state, preference.basis) == ("active", "outranked")
    if is_outranked and preference.key in status.everywhere:
        return plain("overridden", language, p=preference)
    why = preference.why(language)
    if preference.lasting:
        return plain("lasting", language, p=preference, why=why)
    day = datetime.fromtimestamp(preference.expires_at / 1000, UTC).date()
    line = plain("line", language, p=preference, why=why, percent=round(preference.confidence_bps / 100))
    return line + plain("until", language, day=day) if preference.claim == "tentative" else line


def export(preferences: Iterable[Preference]) -> str:
    """Return the T1 preferences as a `dsh-preference-learning` version 1 document."""
    records = [
        {
            "key": preference.key,
            "value": preference.value,
            "state": preference.state,
            "version": preference.version,
            "supportingSignals": preference.supporting_signals,
            "contradictingSignals": preference.contradicting_signals,
            "evidenceMass": preference.evidence_mass,
        }
        for preference in preferences
        if preference.tier == "T1"
    ]
    document = {"format": "dsh-preference-learning", "version": 1, "records": records}
    return json.dumps(document, indent=2, sort_keys=True)
