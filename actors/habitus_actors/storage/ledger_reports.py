"""The reads that show an owner their approvals. In each of them, `owner` is the user's digest."""

from collections import Counter
from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from habitus_codecs.approvals import ApprovalSettings, AuditRecord, DayCount, LearnedEntry
from habitus_codecs.config import DAY, ApprovalConfig

from ..approvals.answers import UNNAMED_ANSWER
from ..approvals.entries import effective_settings, kept_until
from ..approvals.listing import listed
from ..approvals.state import CallRecord
from ..preferences.state import everywhere_of
from . import ledger_rows as rows
from . import states, vaults
from .store import Read, Tx

# Kinds of audit record.
_CONTROLS = ("learning-pause", "learning-resume", "learning-forget")
_SETTINGS = (*_CONTROLS, "learning-on", "learning-off", "learning-threshold")
_ANSWERED_OR_RELEASED = ("human-allow", "human-deny", "learned-allow")


class Entries(Read[list[LearnedEntry]], frozen=True):
    """Return a user's entries in every workspace, newest first.

    Attributes:
        everywhere: The scope whose pause stops every workspace.
        scope_of: Gives a workspace's scope, which may have been paused before it had a stored name.
    """

    config: ApprovalConfig
    owner: bytes
    now: int
    everywhere: bytes
    scope_of: Callable[[str], bytes]
    expired_too: bool = False

    def run(self, tx: Tx) -> list[LearnedEntry]:
        vault = vaults.of(tx, self.owner)
        settings = effective_settings(self.config, rows.user_settings(tx, vault))
        pauses = rows.pauses(tx, self.owner)
        stored = filter(None, rows.entries(tx, vault).values())
        wanted = [entry for entry in stored if self.expired_too or self.now <= kept_until(entry)]
        shown = []
        for entry in sorted(wanted, key=lambda entry: entry.last_at)[::-1]:  # Ties go by last change.
            scopes = (self.everywhere, self.scope_of(entry.workspace)) if pauses.workspaces else ()
            is_on = settings.enabled and not pauses.cover(scopes, [entry.workspace])
            shown.append(listed(self.config, entry, settings.threshold, is_on, self.now))
        return shown


class Audit(Read[list[AuditRecord]], frozen=True):
    """Return a user's latest audit records. `with_settings` includes changes of settings, and controls."""

    owner: bytes
    limit: int
    with_settings: bool

    def run(self, tx: Tx) -> list[AuditRecord]:
        hidden = (UNNAMED_ANSWER,) if self.with_settings else (UNNAMED_ANSWER, *_SETTINGS)
        shown = (record for record in rows.audit(tx, vaults.of(tx, self.owner)) if record.kind not in hidden)
        return [_with_workspace(tx, record) for record in islice(shown, min(self.limit, rows.MAX_AUDIT))]


def _with_workspace(tx: Tx, record: AuditRecord) -> AuditRecord:
    """Add the workspace to the record of a pause, resume or forget, if its scope still stores that name.

    A control that is for every workspace gets `*`.
    """
    if record.kind not in _CONTROLS:
        return record
    scope = bytes.fromhex(record.call)
    if scope == everywhere_of(scope):
        return replace(record, workspace="*")
    [loaded] = states.load(tx, scope)
    names = loaded.state.names if loaded.state else None
    return replace(record, workspace=names.workspace if names else None)


class LastCall(Read[AuditRecord | None], frozen=True):
    """Return the audit record of the call that was last answered by the owner, or released, in `workspaces`.

    A call that was answered while no names were stored is found by its `scope`, and comes with no key.
    """

    owner: bytes
    workspaces: tuple[str, ...]
    scope: bytes

    def run(self, tx: Tx) -> AuditRecord | None:
        for record in rows.audit(tx, vaults.of(tx, self.owner)):
            if (record.kind, record.key) == (UNNAMED_ANSWER, self.scope.hex()):
                return replace(record, key=None)
            if record.kind in _ANSWERED_OR_RELEASED and record.workspace in self.workspaces:
                return record if record.call else None  # An earlier version stored no call id.
        return None


class DayCounts(Read[list[DayCount]], frozen=True):
    """Count the prompts that were saved and asked on each day. `days` holds the start of each.

    The counts come from the calls' records, so that a check writes nothing more for them.
    """

    owner: bytes
    days: range

    def run(self, tx: Tx) -> list[DayCount]:
        vault, start = vaults.of(tx, self.owner), self.days.start
        # Call ids are random, so reading in their order would fetch a page for each row once the table has
        # outgrown the cache. The subquery has the rows read in the order in which they lie.
        found = tx.rows(
            f"SELECT body FROM pins WHERE at >= ? AND {tx.row_address} IN"
            f" (SELECT {tx.row_address} FROM pins WHERE vault = ?)",
            *(start, vault.alias),
        )
        seen = Counter(
            (record.at - (record.at - start) % DAY, "allow" if record.released else record.verdict)
            for (body,) in found
            if (record := vault.open(body, CallRecord)) and record.fingerprint and not record.allowed_by_rule
        )
        return [DayCount(day, seen[day, "allow"], seen[day, "ask"]) for day in self.days]


class Settings(Read[ApprovalSettings], frozen=True):
    """Return the switch and the threshold that apply to a user."""

    config: ApprovalConfig
    owner: bytes

    def run(self, tx: Tx) -> ApprovalSettings:
        return effective_settings(self.config, rows.user_settings(tx, vaults.of(tx, self.owner)))
