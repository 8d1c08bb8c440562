"""The reads that show an owner their approvals."""

from collections import Counter
from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from habitus_codecs.approvals import ApprovalSettings, AuditRecord, DayCount, LearnedEntry
from habitus_codecs.config import DAY, ApprovalConfig

from ..approvals.answers import UNNAMED_ANSWER
from ..approvals.entries import kept_until, settings
from ..approvals.listing import listed
from ..approvals.state import CallRecord
from ..preferences.state import everywhere_of
from . import ledger_rows as rows
from . import states, vaults
from .store import Read, Tx

_CONTROLS = ("learning-pause", "learning-resume", "learning-forget")
_SETTINGS = (*_CONTROLS, "learning-on", "learning-off", "learning-threshold")
_ANSWERED_OR_RELEASED = ("human-allow", "human-deny", "learned-allow")


class Entries(Read[list[LearnedEntry]], frozen=True):
    """Newest first."""

    config: ApprovalConfig
    owner: bytes
    now: int
    everywhere: bytes  # the scope whose pause stops every workspace
    scope_of: Callable[[str], bytes]  # a workspace's, which may have been paused before it had a stored name
    expired_too: bool = False

    def run(self, tx: Tx) -> list[LearnedEntry]:
        vault = vaults.of(tx, self.owner)
        own, paused = settings(self.config, rows.choice(tx, vault)), rows.paused_scopes(tx, self.owner)
        live = [
            e
            for e in rows.entries(tx, vault).values()
            if e and (self.expired_too or self.now <= kept_until(e))
        ]
        shown = []
        for entry in sorted(live, key=lambda entry: entry.last_at)[::-1]:
            scopes = (self.everywhere, self.scope_of(entry.workspace)) if paused else ()
            is_on = own.enabled and not rows.is_paused(paused, scopes, [entry.workspace])
            shown.append(listed(self.config, entry, own.threshold, is_on, self.now))
        return shown


class Audit(Read[list[AuditRecord]], frozen=True):
    owner: bytes
    limit: int
    settings: bool

    def run(self, tx: Tx) -> list[AuditRecord]:
        records = (r for r in rows.audit(tx, vaults.of(tx, self.owner)) if r.kind != UNNAMED_ANSWER)
        shown = (record for record in records if self.settings or record.kind not in _SETTINGS)
        return [_with_workspace(tx, record) for record in islice(shown, min(self.limit, rows.MAX_AUDIT))]


def _with_workspace(tx: Tx, record: AuditRecord) -> AuditRecord:
    """A control is shown with its workspace for as long as the scope itself has that name."""
    if record.kind not in _CONTROLS:
        return record
    scope = bytes.fromhex(record.call)
    [loaded] = states.load(tx, scope)
    names = loaded.state.names if loaded.state else None
    return replace(
        record, workspace="*" if scope == everywhere_of(scope) else names.workspace if names else None
    )


class LastCall(Read[AuditRecord | None], frozen=True):
    """The call that the owner last answered, or that was last released, in one of these workspaces."""

    owner: bytes
    workspaces: tuple[str, ...]
    scope: bytes

    def run(self, tx: Tx) -> AuditRecord | None:
        for record in rows.audit(tx, vaults.of(tx, self.owner)):
            if (record.kind, record.key) == (UNNAMED_ANSWER, self.scope.hex()):
                return replace(record, key=None)
            if record.kind in _ANSWERED_OR_RELEASED and record.workspace in self.workspaces:
                return record if record.call else None
        return None


class DayCounts(Read[list[DayCount]], frozen=True):
    """Counted from the calls' records, so that a check writes nothing more for it."""

    owner: bytes
    days: range  # their starts

    def run(self, tx: Tx) -> list[DayCount]:
        vault, start = vaults.of(tx, self.owner), self.days.start
        found = tx.rows("SELECT body FROM pins WHERE vault = ? AND at >= ?", vault.alias, start)
        seen = Counter(
            (pin.at - (pin.at - start) % DAY, "allow" if pin.released else pin.verdict)
            for (body,) in found
            if (pin := vault.open(body, CallRecord)) and pin.fingerprint and not pin.static
        )
        return [DayCount(day, seen[day, "allow"], seen[day, "ask"]) for day in self.days]


class Settings(Read[ApprovalSettings], frozen=True):
    config: ApprovalConfig
    owner: bytes

    def run(self, tx: Tx) -> ApprovalSettings:
        return settings(self.config, rows.choice(tx, vaults.of(tx, self.owner)))
