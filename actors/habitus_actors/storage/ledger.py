"""The operations that decide and change approvals.

Each reads a `Snapshot`, applies a pure rule from `approvals/`, and stores the `Writes`, in one transaction.
"""

import time
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.approvals import (
    ApprovalSettings,
    AuditRecord,
    ChangeEntries,
    Check,
    CheckCall,
    Resolution,
    Resolve,
    ShellMoved,
    UnstoredAsk,
)
from habitus_codecs.config import ApprovalConfig
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import USER_BYTES

from ..approvals.answers import record_unstored_ask, resolve
from ..approvals.changes import change_entries
from ..approvals.entries import effective_settings, eviction_order
from ..approvals.judge import CheckOutcome, judge
from ..approvals.matching import commands_of_call, keys_to_reset, refusal_ids
from ..approvals.objections import screen
from ..approvals.state import BacklogFirst, CallRecord, Reroute, Snapshot, UserSettings, Writes
from ..preferences.draft import Rulebook
from . import ledger_rows as rows
from . import vaults
from .pending import Pending
from .scopes import habits
from .store import Op, Read, Tx
from .vaults import Vault

T = TypeVar("T")
M = TypeVar("M", bound=CheckCall | Resolve | ChangeEntries | UnstoredAsk)


class EntryOp(Op[T | Reroute], Generic[M, T], frozen=True, kw_only=True):
    """An operation that may change entries, and so goes through their actors. It answers `T` or `Reroute`.

    `route` holds the sorted keys of the entries whose actors wait for it.
    """

    message: M
    route: tuple[str, ...] = ()

    def user(self) -> bytes:
        return self.message.user

    def reroute(self, writes: Writes) -> Reroute | None:
        """Return the route that these writes need, or None if the operation has passed all their actors."""
        return None if writes.touched.issubset(self.route) else Reroute(tuple(writes.touched))


def _snapshot_for_call(tx: Tx, vault: Vault, rules: Rulebook, message: CheckCall) -> Snapshot:
    """Read all that the verdict on a call, or its screening, depends on."""
    snapshot, pauses = rows.snapshot(tx, vault, message.user, message.session, message.id)
    paused = pauses.cover(message.scopes, (message.names.workspace, message.workspace))
    chosen = habits(tx, rules, message.scopes[0], message.now)
    # To finish a denial that came before this check, any entry may have to be found by name.
    needs_all = snapshot.record is not None and snapshot.record.was_denied_before_check
    refused_at = None
    if message.unattended:
        ids = refusal_ids(keys_to_reset(message.call), commands_of_call(message))
        refused_at = rows.last_refusal(tx, vault, ids)
    return replace(
        snapshot,
        entries=rows.entries(tx, vault, None if needs_all else message.keys),
        paused=paused,
        habits={} if paused else chosen.kept,
        language=chosen.language,
        refused_at=refused_at,
    )


def _completed_for_no(
    tx: Tx, vault: Vault, snapshot: Snapshot, pauses: rows.Pauses, message: Resolve | ChangeEntries
) -> Snapshot:
    """Add all the user's entries to the snapshot, since a No may have to find them by name."""
    return replace(snapshot, entries=rows.entries(tx, vault), paused=pauses.cover(message.scopes, ()))


def _completed_for_yes(
    tx: Tx,
    vault: Vault,
    snapshot: Snapshot,
    pauses: rows.Pauses,
    message: Resolve | ChangeEntries,
    call: CallRecord | None,
) -> Snapshot:
    """Add the entries of the call, or of the message's keys, and whether their workspace is paused."""
    candidates = call.candidates if call else ()
    found = rows.entries(tx, vault, [*(candidate.key for candidate in candidates), *message.keys])
    workspaces = [entry.workspace for entry in candidates or found.values() if entry]
    return replace(snapshot, entries=found, paused=pauses.cover(message.scopes, workspaces))


def _make_room(
    tx: Tx, vault: Vault, config: ApprovalConfig, snapshot: Snapshot, writes: Writes, now: int
) -> None:
    """Evict entries if these writes took the user past `max_entries`. An "always ask" does not count."""
    if all(entry.key in snapshot.entries for entry in writes.entries):
        return
    settings = writes.settings or snapshot.settings
    excess = rows.count_entries(tx, vault) - len(settings.always_ask) - config.max_entries
    if excess > 0:
        others = [(key, entry) for key, entry in rows.entries(tx, vault).items() if key not in writes.touched]
        rows.drop(tx, vault, eviction_order(config, settings, now, others)[:excess])


class DecideCall(EntryOp[CheckCall, CheckOutcome | BacklogFirst], frozen=True):
    """Give the verdict on a call, and record it. `deadline` is on the monotonic clock."""

    config: ApprovalConfig
    rules: Rulebook
    pending: Pending
    deadline: float

    def run(self, tx: Tx) -> CheckOutcome | BacklogFirst | Reroute:
        message = self.message
        if time.monotonic() > self.deadline:
            # The caller has already been told to ask, so the call must not be released now. Nor may it be
            # recorded, since the user may have erased their data in the meantime.
            raise HabitusError("timeout", "the call's turn came too late")
        if self.pending.has(message.user):
            return BacklogFirst()
        vault = vaults.made(tx, message.user)
        outcome = judge(self.config, _snapshot_for_call(tx, vault, self.rules, message), message)
        if writes := outcome.writes:
            if reroute := self.reroute(writes):
                return reroute
            rows.write(tx, vault, message.session, message.id, message.now, writes)
            if _names_a_workspace(writes):  # Whoever has such rows must show up in the list of users.
                rows.put_name(tx, vault, message.names.user, message.now)
        return outcome


def _names_a_workspace(writes: Writes) -> bool:
    """Return whether the writes store a workspace's name, and not only digests."""
    is_described = writes.record is not None and writes.record.description is not None
    return is_described or bool(writes.entries) or any(record.workspace for record in writes.audit)


class ExplainCall(Read[Check], frozen=True):
    """Return the verdict that a call would get, and record nothing."""

    message: CheckCall
    config: ApprovalConfig
    rules: Rulebook

    def run(self, tx: Tx) -> Check:
        snapshot = _snapshot_for_call(tx, vaults.of(tx, self.message.user), self.rules, self.message)
        # The result is no prompt, so it needs no hint at `/learning always`.
        snapshot = replace(snapshot, session=replace(snapshot.session, hinted=True))
        return judge(self.config, snapshot, self.message).check


class Screened(Struct, frozen=True):
    """The answer of `ScreenCall`.

    Attributes:
        check: The owner's objection to the call, if they have one.
        changes_session: A habit has something to remember, so `ScreenAndRemember` must follow.
        has_always_ask: The user has marked some call "always ask", though perhaps not this one.
    """

    check: Check | None
    changes_session: bool
    has_always_ask: bool


class ScreenCall(Read[Screened], frozen=True):
    """Look for the owner's objection to a call. Most screenings end with this, and need no write lock."""

    message: CheckCall
    rules: Rulebook

    def run(self, tx: Tx) -> Screened:
        snapshot = _snapshot_for_call(tx, vaults.of(tx, self.message.user), self.rules, self.message)
        check, session = screen(snapshot, self.message)
        return Screened(check, session != snapshot.session, bool(snapshot.settings.always_ask))


class ScreenAndRemember(Op[Check | None], frozen=True):
    """Screen a call again, and this time store what the habits must remember in its session."""

    message: CheckCall
    rules: Rulebook

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> Check | None:
        message, vault = self.message, vaults.made(tx, self.message.user)
        check, session = screen(_snapshot_for_call(tx, vault, self.rules, message), message)
        rows.put_session(tx, vault, message.session, message.now, session)
        return check


class StoreAnswer(EntryOp[Resolve, Resolution], frozen=True):
    """Apply the answer to an ask. `pending_file` is the file that a denial has in the pending folder."""

    config: ApprovalConfig
    pending_file: Path | None = None

    def run(self, tx: Tx) -> Resolution | Reroute:
        answer, vault = self.message, vaults.made(tx, self.message.user)
        if self.pending_file and not self.pending_file.exists() and rows.was_erased(tx, answer.id):
            return Resolution(counted=False)  # Another process stored it, and then the user was erased.
        snapshot, pauses = rows.snapshot(tx, vault, answer.user, answer.session, answer.id)
        if answer.denies:
            snapshot = _completed_for_no(tx, vault, snapshot, pauses, answer)
        else:
            snapshot = _completed_for_yes(tx, vault, snapshot, pauses, answer, snapshot.record)
        resolution, writes = resolve(self.config, snapshot, answer)
        if reroute := self.reroute(writes):
            return reroute
        rows.write(tx, vault, answer.session, answer.id, answer.now, writes)
        _make_room(tx, vault, self.config, snapshot, writes, answer.now)
        return resolution


class StoreChange(EntryOp[ChangeEntries, list[AuditRecord]], frozen=True):
    """Apply a revoke, "always allow" or "always ask", and return an audit record for each changed entry.

    A message that comes a second time changes nothing, and gets the same records.
    """

    config: ApprovalConfig

    def run(self, tx: Tx) -> list[AuditRecord] | Reroute:
        change, vault = self.message, vaults.of(tx, self.message.user)
        # A change belongs to no session, so its own id stands in for one.
        snapshot, pauses = rows.snapshot(tx, vault, change.user, session=change.id, id=change.id)
        if snapshot.record:
            return [record for record in rows.audit(tx, vault) if record.call == change.id.hex()][::-1]
        call = None
        if change.call:
            of_call, _ = rows.snapshot(tx, vault, change.user, session=change.call, id=change.call)
            call = of_call.record or CallRecord()
        if change.change == "always-allow":
            snapshot = _completed_for_yes(tx, vault, snapshot, pauses, change, call)
        else:
            snapshot = _completed_for_no(tx, vault, snapshot, pauses, change)
        writes = change_entries(self.config, snapshot, call, change)
        if reroute := self.reroute(writes):
            return reroute
        rows.write(tx, vault, change.id, change.id, change.now, writes)
        _make_room(tx, vault, self.config, snapshot, writes, change.now)
        return list(writes.audit)


class StoreAsk(EntryOp[UnstoredAsk, None], frozen=True):
    """Record an ask that the store did not take at the time.

    With `in_flood` it looks only at the ask's own keys, since reading all entries for each of many asks
    would hold up everyone. An ask that has already been denied reads them all even then.
    """

    in_flood: bool

    def run(self, tx: Tx) -> Reroute | None:
        ask, vault = self.message, vaults.made(tx, self.message.user)
        snapshot, _ = rows.snapshot(tx, vault, ask.user, ask.session, ask.id)
        is_denied = snapshot.record is not None and snapshot.record.denied
        found = rows.entries(tx, vault, ask.keys if self.in_flood and not is_denied else None)
        writes = record_unstored_ask(replace(snapshot, entries=found), ask)
        if reroute := self.reroute(writes):
            return reroute
        rows.write(tx, vault, ask.session, ask.id, ask.now, writes)
        return None


class StoreShellMove(Op[None], frozen=True):
    """Record in a session that its shell may have changed its directory."""

    message: ShellMoved

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> None:
        move, vault = self.message, vaults.made(tx, self.message.user)
        snapshot, _ = rows.snapshot(tx, vault, move.user, move.session, id=move.session)
        session = replace(snapshot.session, shell_moved=True, moved_from=move.moved_from)
        rows.put_session(tx, vault, move.session, move.now, session)


class AuditControl(Op[None], frozen=True):
    """Audit a pause, a resume or a forget. The record names no workspace, since a forget must leave none."""

    scope: bytes
    record: AuditRecord

    def user(self) -> bytes:
        return self.scope[:USER_BYTES]

    def run(self, tx: Tx) -> None:
        rows.put_audit(tx, vaults.made(tx, self.user()), replace(self.record, call=self.scope.hex()))


class ChangeSettings(Op[ApprovalSettings], frozen=True):
    """Change a user's own settings, audit any effect of that, and return the settings that now apply.

    `owner` is the user's digest, and `name` their name. A setting that is None stays as it is.
    """

    config: ApprovalConfig
    owner: bytes
    name: str
    now: int
    enabled: bool | None = None
    threshold: int | None = None
    stopped: bool | None = None

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> ApprovalSettings:
        vault = vaults.made(tx, self.owner)
        old = rows.user_settings(tx, vault)
        new = self._applied_to(old)
        rows.put_user_settings(tx, vault, new)
        rows.put_name(tx, vault, self.name, at=None)
        before, after = effective_settings(self.config, old), effective_settings(self.config, new)
        if after.enabled != before.enabled:
            kind = "learning-on" if after.enabled else "learning-off"
            rows.put_audit(tx, vault, AuditRecord(self.now, kind))
        if after.threshold != before.threshold:
            rows.put_audit(tx, vault, AuditRecord(self.now, "learning-threshold", threshold=after.threshold))
        return after

    def _applied_to(self, settings: UserSettings) -> UserSettings:
        """Return the settings with this change. Switching learning on also lifts a stop."""
        if self.threshold is not None:
            settings = replace(settings, threshold=self.threshold)
        if self.enabled is not None:
            settings = replace(settings, enabled=self.enabled, stopped=settings.stopped and not self.enabled)
        if self.stopped is not None:
            # The user's own "off" is cleared, so that once the stop is lifted the host's config decides.
            settings = replace(settings, stopped=self.stopped, enabled=settings.enabled or None)
        return settings
