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
    return say("reply", name, language, **fields)


def _pairs(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())


def _listed(active: Mapping[str, str], language: str) -> str:
    return _pairs(active) or plain("none", language)


def _unused(
    chosen: Mapping[str, str | None], active: Mapping[str, str], dropped: Sequence[str], language: str
) -> str:
    """Says which of the new choices are not in use, and what the overlay has no room for."""
    sentences = [
        plain("not-in-use", language, key=key, value=value)
        for key, value in chosen.items()
        if value not in (None, active.get(key)) and key not in dropped
    ]
    if dropped:
        sentences.append(" " + plain("no-room", language, keys=", ".join(dropped)))
    return "".join(sentences)


def usage(command: Command, catalog: Catalog, language: str) -> str:
    keys = ", ".join(catalog.entries[key].alias or key for key in catalog.keys("T1"))
    values = " | ".join(catalog.entries[command.key].sentences) if command.key else ""
    name, everywhere = str(command.usage), " everywhere" * command.everywhere
    if name == "confirm-forget" and everywhere:
        name += "-everywhere"
    return plain(name, language, keys=keys, key=command.key, values=values, everywhere=everywhere)


def feedback(
    command: Command, catalog: Catalog, admitted: Admitted, active: Mapping[str, str], language: str
) -> str:
    if not command.signals:
        return plain("not-stored", language)
    if not admitted.counted:
        return plain("ignored", language)
    key, value = command.signals[-1].key, command.signals[-1].value
    if admitted.offer:  # alone, since it may be in another language
        return admitted.offer.text
    if admitted.outranked:
        return plain("outranked", language, key=key, value=value, chosen=admitted.outranked)
    noted = plain(
        "noted-everywhere" if command.everywhere else "noted", language, active=_listed(active, language)
    )
    chosen = command.signals[-1].interpretation == "explicit-selection" and catalog.tier(key) == "T1"
    if not chosen or admitted.replayed:
        return noted
    return noted + _unused({key: value}, active, admitted.dropped, language)


def answer(command: Command, report: Report, language: str) -> str:
    if report.status is None:
        return plain("ignored", language)
    if not (report.answered and command.accept):
        return say("offer", "no" if report.answered else "gone", language)
    active = report.status.active
    crossed = command.everywhere and any(report.answered.values())
    listed = _pairs(active) or say("offer", "nothing", language)
    done = say("offer", "yes-everywhere" if crossed else "yes", language, active=listed)
    return done + _unused(report.answered, active, report.status.dropped, language)


def control(command: Command, report: Report, language: str, approvals: Sequence[str]) -> str:
    """`approvals` are the lines on the entries of its workspace."""
    status = report.status
    if status is None:
        return plain("stale", language)
    if command.action == "export":
        return export(report.preferences)
    if command.action == "forget":
        return _forgotten(command, report, status, language)
    if command.action == "explain":
        # The hints that led to a choice for everywhere would seem to say that it is not in use.
        own = [
            p for p in report.preferences if p.basis != "observed" or status.everywhere.get(p.key) != p.value
        ]
        lines = [_explained(p, status, language) for p in own]
        lines = lines + _beside(status, approvals, language) or [plain("empty", language)]
        if status.mode != "active":
            mode = plain(status.mode, language)
            lines.insert(0, plain("resume", language, mode=mode, active=_listed({}, language)))
    else:
        lines = [_outcome(command, report, status, language)]
    if command.action == "status":
        lines += _beside(status, approvals, language)
        if status.signals or status.hypotheses:
            counts = {"signals": status.signals, "hypotheses": status.hypotheses, "shadow": status.shadow}
            lines.append(plain("evidence", language, stored=status.stored_active, **counts))
    reply = "\n".join(lines)
    return plain("about-everywhere", language, reply=reply) if command.everywhere else reply


def _outcome(command: Command, report: Report, status: Status, language: str) -> str:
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
    name = "forget-everywhere" if command.everywhere else "forget"
    done = plain(name, language, signals=report.deleted_signals, hypotheses=report.deleted_hypotheses)
    if report.bytes_may_remain:
        done += plain("bytes-may-remain", language)
    if status.everywhere:
        done += plain("everywhere-stays", language, everywhere=_pairs(status.everywhere))
    return done


def _beside(status: Status, approvals: Sequence[str], language: str) -> list[str]:
    lines = [plain("everywhere", language, everywhere=_pairs(status.everywhere))] if status.everywhere else []
    if status.everywhere_paused:
        lines.append(plain("everywhere-paused", language))
    if status.dropped:
        lines.append(plain("no-room", language, keys=", ".join(status.dropped)))
    lines += approvals
    if status.offer:
        lines.append(plain("open-offer", language, offer=status.offer.text))
    return lines


def _explained(p: Preference, status: Status, language: str) -> str:
    if (p.state, p.basis) == ("active", "outranked") and p.key in status.everywhere:
        return plain("overridden", language, p=p)
    if p.lasting:
        return plain("lasting", language, p=p, why=p.why(language))
    day = datetime.fromtimestamp(p.expires_at / 1000, UTC).date()
    line = plain("line", language, p=p, why=p.why(language), percent=round(p.confidence_bps / 100))
    return line + plain("until", language, day=day) if p.claim == "tentative" else line


def export(preferences: Iterable[Preference]) -> str:
    """The `dsh-preference-learning` version 1 document."""
    records = [
        {
            "key": p.key,
            "value": p.value,
            "state": p.state,
            "version": p.version,
            "supportingSignals": p.supporting_signals,
            "contradictingSignals": p.contradicting_signals,
            "evidenceMass": p.evidence_mass,
        }
        for p in preferences
        if p.tier == "T1"
    ]
    document = {"format": "dsh-preference-learning", "version": 1, "records": records}
    return json.dumps(document, indent=2, sort_keys=True)
