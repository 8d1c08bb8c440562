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
_Entries = Mapping[tuple[str | None, str], LearnedEntry]  # The keys are a workspace and a skeleton.
_ALL_KEPT = 2**31  # As a limit on audit records, this leaves none out.
# A preference's transitions for these reasons change nothing that the owner would notice.
_UNEVENTFUL = ("created", "evidence-updated")


class Filter(Struct, forbid_unknown_fields=True):
    """Which events the page wants.

    Attributes:
        group: The one group to show, or None for all.
        hours: How far back to look, or None for all that is kept.
        utc_offset: The browser's offset in minutes, which says where the owner's days begin.
    """

    group: Group | None = None
    hours: int | None = None
    utc_offset: int = 0


class Event(Struct, frozen=True, omit_defaults=True):
    """One row of the activity card: an event, or all the like events of one day.

    Attributes:
        what: The name of the row's text in `texts.json`.
        at: When the latest of the events happened.
        subject: Words for the tool call that it concerns.
        choice: The key and value of the preference that it concerns.
        threshold: The number of confirmations that the owner set.
        unreviewed: Whether a call was released with no reviewer's consent.
        count: How many events the row stands for.
        first_at: When the earliest happened, if there are several.
    """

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
    """The activity card's rows.

    Attributes:
        latest: A mark that changes with each new decision, whatever the filter, to redraw the chart by.
    """

    events: list[Event]
    latest: str


async def activity(visitor: Visitor, wanted: Filter) -> Activity:
    """Return every event that is still kept and passes the filter, newest first."""
    approvals, overview = visitor.owner.approvals, visitor.overview
    records = await approvals.audit(_ALL_KEPT, settings=True)
    entries: _Entries = {(entry.workspace, entry.skeleton): entry for entry in await approvals.entries()}
    events = [_decided(record, entries) for record in records]
    changes = await overview.changes()
    events += [_changed(scope, change) for scope, change in changes if change.reason not in _UNEVENTFUL]
    since = 0 if wanted.hours is None else overview.now() - wanted.hours * HOUR
    shown = [event for event in events if event.at >= since and wanted.group in (None, event.group)]
    latest = f"{records[0].at} {records[0].kind} {records[0].call}" if records else ""
    return Activity(_grouped(sorted(shown, key=lambda event: -event.at), wanted.utc_offset), latest)


def _grouped(events: list[Event], utc_offset: int) -> list[Event]:
    """Merge the like decisions of one day into one row, so that sixty reads do not bury one push.

    The events come newest first.
    """
    groups: dict[object, Event] = {}
    for event in events:
        day = (event.at + utc_offset * MINUTE) // DAY
        subject = event.subject and event.subject["en"]
        alike = day, subject, replace(event, at=0, subject=None)
        if event.group in ("controls", "preferences"):
            # These are never merged, since their order tells how things stand now.
            groups[len(groups)] = event
        elif newer := groups.get(alike):
            groups[alike] = replace(newer, count=newer.count + 1, first_at=event.at)
        else:
            groups[alike] = event
    return list(groups.values())


def _subject(record: AuditRecord, entries: _Entries) -> Words | None:
    """Return words for the call of an audit record, or None if the record concerns no call.

    The record of a line with several commands holds only their skeletons, so each is described by its entry.
    """
    if not (record.skeleton or record.category):
        return None
    parts: list[LearnedEntry | AuditRecord] = [record]
    describes_itself = record.coverage or record.category == "protected"
    if record.skeleton and record.key and not describes_itself:
        parts = [
            entries.get((record.workspace, skeleton))
            or AuditRecord(0, "", skeleton=_without_values(skeleton))
            for skeleton in record.skeleton.split("; ")
        ]
    return in_both(lambda language: "; ".join(descriptions.title(part, language) for part in parts))


def _without_values(skeleton: str) -> str:
    """Return the start of a skeleton, without its placeholders and digest. It names an entry that is gone."""
    return re.split(r" ?[<#(]", skeleton, maxsplit=1)[0] or skeleton


def _decided(record: AuditRecord, entries: _Entries) -> Event:
    """Return the event for a record of the approvals' audit."""
    return Event(
        what=f"audit.{record.kind}",
        group=_group(record.kind),
        at=record.at,
        workspace=record.workspace,
        subject=_subject(record, entries),
        threshold=record.threshold,
        unreviewed=record.reviewed is False,
    )


def _group(kind: str) -> Group:
    """Return the filter's group for a kind of audit record."""
    if kind.startswith(("learning-", "always-")):
        return "controls"
    if kind.endswith("-deny"):
        return "denied"
    return "allowed" if kind == "human-allow" else "unasked"


def _changed(scope: Scope, change: Transition) -> Event:
    """Return the event for a preference's change of state."""
    what: str = change.claim if change.state == "inactive" else change.state
    if (change.claim, change.reason) == ("expired", "owner-rejected"):
        what = "deleted"
    return Event(
        what=f"change.{what}",
        group="preferences",
        at=change.at,
        workspace=scope.workspace,
        preset=scope.preset,
        choice=(change.key, change.value),
    )
