"""What has happened: decisions on tool calls, the owner's controls, and changes of a preference."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs import descriptions
from habitus_codecs.approvals import AuditRecord, LearnedEntry
from habitus_codecs.config import DAY, HOUR, MINUTE
from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from ._visitor import Visitor
from ._words import Words, in_both

Group = Literal["unasked", "allowed", "denied", "controls", "preferences"]
_Entries = Mapping[tuple[str | None, str], LearnedEntry]  # by workspace and skeleton
_ALL_KEPT = 2**31
_UNEVENTFUL = ("created", "evidence-updated")


class Filter(Struct, forbid_unknown_fields=True):
    """`utc_offset` is in minutes, and says where the owner's days begin."""

    group: Group | None = None
    hours: int | None = None
    utc_offset: int = 0


class Event(Struct, frozen=True, omit_defaults=True):
    """The like events of one day. `what` names the page's text, and `at` is the time of the latest."""

    what: str
    group: Group
    at: int
    workspace: str | None
    preset: str = "primary"
    subject: Words | None = None
    choice: tuple[str, str] | None = None
    threshold: int | None = None
    unreviewed: bool = False
    count: int = 1
    first_at: int | None = None


class Activity(Struct, frozen=True):
    """`latest` changes with each new decision, whatever the filter."""

    events: list[Event]
    latest: str


async def activity(visitor: Visitor, wanted: Filter) -> Activity:
    """Every record that is kept and passes the filter, newest first."""
    approvals, overview = visitor.owner.approvals, visitor.overview
    records = await approvals.audit(_ALL_KEPT, settings=True)
    entries: _Entries = {(entry.workspace, entry.skeleton): entry for entry in await approvals.entries()}
    events = [_decided(record, entries) for record in records]
    events += [_changed(*found) for found in await overview.changes() if found[1].reason not in _UNEVENTFUL]
    since = 0 if wanted.hours is None else overview.now() - wanted.hours * HOUR
    shown = [event for event in events if event.at >= since and wanted.group in (None, event.group)]
    latest = f"{records[0].at} {records[0].kind} {records[0].call}" if records else ""
    return Activity(_grouped(sorted(shown, key=lambda event: -event.at), wanted.utc_offset), latest)


def _grouped(events: list[Event], utc_offset: int) -> list[Event]:
    """Like events of one day become one row, so that sixty reads do not bury one push."""
    groups: dict[object, Event] = {}
    for event in events:
        day = (event.at + utc_offset * MINUTE) // DAY
        subject = event.subject and event.subject["en"]
        alike = day, subject, replace(event, at=0, subject=None)
        if event.group in ("controls", "preferences"):  # Their order tells how things stand now.
            groups[len(groups)] = event
        elif newer := groups.get(alike):
            groups[alike] = replace(newer, count=newer.count + 1, first_at=event.at)
        else:
            groups[alike] = event
    return list(groups.values())


def _subject(record: AuditRecord, entries: _Entries) -> Words | None:
    """Words for the call of an audit record. That of a line has only the skeletons of its parts."""
    if not (record.skeleton or record.category):
        return None
    parts: list[LearnedEntry | AuditRecord] = [record]
    if record.skeleton and record.key and not (record.coverage or record.category == "protected"):
        parts = [
            entries.get((record.workspace, skeleton))
            or AuditRecord(0, "", skeleton=_without_values(skeleton))
            for skeleton in record.skeleton.split("; ")
        ]
    return in_both(lambda language: "; ".join(descriptions.title(part, language) for part in parts))


def _without_values(skeleton: str) -> str:
    """The name in a skeleton whose entry is gone, without the placeholders and the digest after it."""
    return re.split(r" ?[<#(]", skeleton, maxsplit=1)[0] or skeleton


def _decided(record: AuditRecord, entries: _Entries) -> Event:
    return Event(
        *(f"audit.{record.kind}", _group(record.kind), record.at, record.workspace),
        subject=_subject(record, entries),
        threshold=record.threshold,
        unreviewed=record.reviewed is False,
    )


def _group(kind: str) -> Group:
    if kind.startswith(("learning-", "always-")):
        return "controls"
    if kind.endswith("-deny"):
        return "denied"
    return "allowed" if kind == "human-allow" else "unasked"


def _changed(names: Scope, change: Transition) -> Event:
    what: str = change.claim if change.state == "inactive" else change.state
    if (change.claim, change.reason) == ("expired", "owner-rejected"):
        what = "deleted"
    choice = change.key, change.value
    return Event(f"change.{what}", "preferences", change.at, names.workspace, names.preset, choice=choice)
