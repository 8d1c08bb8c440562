"""The operations that decide and change approvals. Each reads its facts, and writes, in one transaction."""

import time
from pathlib import Path
from typing import TypeVar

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

from ..approvals.amendments import amend
from ..approvals.answers import resolve, store_ask
from ..approvals.entries import evictions, settings
from ..approvals.judge import CheckOutcome, judge, screen
from ..approvals.kin import deniable, kin_of_call, traces
from ..approvals.state import Behind, CallRecord, Detour, Facts, UserSettings, Writes
from ..preferences.draft import Rulebook
from . import ledger_rows as rows
from . import vaults
from .pending import Pending
from .scopes import habits
from .store import Op, Read, Tx
from .vaults import Vault

T = TypeVar("T")


class Changing(Op[T | Detour], frozen=True, kw_only=True):
    """An operation that may change entries, and so goes through their actors."""

    passed: tuple[str, ...] = ()  # the sorted keys of the entries whose actors wait for it

    def user(self) -> bytes:
        raise NotImplementedError

    def call(self) -> bytes:
        """The id of its message."""
        raise NotImplementedError

    def detour(self, writes: Writes) -> Detour | None:
        return None if writes.touched.issubset(self.passed) else Detour(tuple(writes.touched))


def _facts_of_call(tx: Tx, vault: Vault, rules: Rulebook, m: CheckCall) -> Facts:
    facts = rows.facts(tx, vault, m.session, m.id)
    # A denial that overtook this check may have to find entries by name.
    is_denied = facts.pin is not None and facts.pin.denied and not facts.pin.at
    keys = None if is_denied else [part.key for part in m.call.parts if part.key]
    paused = rows.is_paused(rows.paused_scopes(tx, m.user), m.scopes, (m.names.workspace, m.workspace))
    chosen = habits(tx, rules, m.scopes[0], m.now)
    found = rows.entries(tx, vault, keys)
    if m.minds_refusals:
        refused_at = rows.refused_at(tx, vault, traces(deniable(m.call), kin_of_call(m)))
        facts = replace(facts, refused_at=refused_at)
    return replace(
        facts, entries=found, paused=paused, habits={} if paused else chosen.kept, language=chosen.language
    )


def _facts_of_answer(
    tx: Tx, vault: Vault, facts: Facts, pin: CallRecord, m: Resolve | ChangeEntries, is_no: bool
) -> Facts:
    """A No is rare, and may have to find entries by name, so it reads them all."""
    keys = None if is_no else [*(blank.key for blank in pin.blanks), *m.keys]
    found = rows.entries(tx, vault, keys)
    workspaces = [entry.workspace for entry in pin.blanks or found.values() if entry] if not is_no else []
    return replace(
        facts, entries=found, paused=rows.is_paused(rows.paused_scopes(tx, m.user), m.scopes, workspaces)
    )


class Judging(Changing[CheckOutcome | Behind], frozen=True):
    config: ApprovalConfig
    rules: Rulebook
    message: CheckCall
    pending: Pending
    deadline: float  # on the monotonic clock

    def user(self) -> bytes:
        return self.message.user

    def call(self) -> bytes:
        return self.message.id

    def run(self, tx: Tx) -> CheckOutcome | Behind | Detour:
        m = self.message
        if time.monotonic() > self.deadline:
            # Its caller has been told to ask. It must not be released now, nor stored after an erase.
            raise HabitusError("timeout", "the call's turn came too late")
        if self.pending.has(m.user):
            return Behind()
        vault = vaults.made(tx, m.user)
        judgment = judge(self.config, _facts_of_call(tx, vault, self.rules, m), m)
        if writes := judgment.writes:
            if detour := self.detour(writes):
                return detour
            rows.write(tx, vault, m.session, m.id, m.now, writes)
            if (
                any(record.workspace for record in writes.audit)
                or writes.entries
                or (writes.pin and writes.pin.about)
            ):
                rows.put_name(tx, vault, m.names.user, m.now)
        return judgment


class Explaining(Read[Check], frozen=True):
    config: ApprovalConfig
    rules: Rulebook
    message: CheckCall

    def run(self, tx: Tx) -> Check:
        facts = _facts_of_call(tx, vaults.of(tx, self.message.user), self.rules, self.message)
        # It is no prompt, so it needs no pointer to `/learning always`.
        facts = replace(facts, session=replace(facts.session, hinted=True))
        return judge(self.config, facts, self.message).check


class Screened(Struct, frozen=True):
    check: Check | None  # the owner's objection to the call
    changes_session: bool
    has_objections: bool  # the user has marked some call "always ask"


class Screening(Read[Screened], frozen=True):
    """A screening needs no write, unless a habit has something to remember."""

    rules: Rulebook
    message: CheckCall

    def run(self, tx: Tx) -> Screened:
        facts = _facts_of_call(tx, vaults.of(tx, self.message.user), self.rules, self.message)
        check, session = screen(facts, self.message)
        return Screened(check, session != facts.session, bool(facts.choice.always_ask))


class Remembering(Op[Check | None], frozen=True):
    """`Screening` again, with the session written."""

    rules: Rulebook
    message: CheckCall

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> Check | None:
        m, vault = self.message, vaults.made(tx, self.message.user)
        check, session = screen(_facts_of_call(tx, vault, self.rules, m), m)
        rows.write(tx, vault, m.session, m.id, m.now, Writes(session=session))
        return check


class Resolving(Changing[Resolution], frozen=True):
    config: ApprovalConfig
    message: Resolve
    note: Path | None = None  # the file of a denial

    def user(self) -> bytes:
        return self.message.user

    def call(self) -> bytes:
        return self.message.id

    def run(self, tx: Tx) -> Resolution | Detour:
        m, vault = self.message, vaults.made(tx, self.message.user)
        if self.note and not self.note.exists() and rows.was_erased(tx, m.id):
            return Resolution(False)  # another process has stored it, and then the user was erased
        facts = rows.facts(tx, vault, m.session, m.id)
        facts = _facts_of_answer(tx, vault, facts, facts.pin or CallRecord(), m, m.denies)
        resolution, writes = resolve(self.config, facts, m)
        if detour := self.detour(writes):
            return detour
        rows.write(tx, vault, m.session, m.id, m.now, writes)
        _make_room(tx, vault, self.config, facts, writes, m.now)
        return resolution


class Amending(Changing[list[AuditRecord]], frozen=True):
    """Answers with a record for each entry that it changed, also when it is sent again."""

    config: ApprovalConfig
    message: ChangeEntries

    def user(self) -> bytes:
        return self.message.user

    def call(self) -> bytes:
        return self.message.id

    def run(self, tx: Tx) -> list[AuditRecord] | Detour:
        m, vault = self.message, vaults.of(tx, self.message.user)
        facts = rows.facts(tx, vault, m.id, m.id)
        if facts.pin:
            return [record for record in rows.audit(tx, vault) if record.call == m.id.hex()][::-1]
        call = (rows.facts(tx, vault, m.call, m.call).pin or CallRecord()) if m.call else None
        facts = _facts_of_answer(tx, vault, facts, call or CallRecord(), m, m.change != "always-allow")
        writes = amend(self.config, facts, call, m)
        if detour := self.detour(writes):
            return detour
        rows.write(tx, vault, m.id, m.id, m.now, writes)
        _make_room(tx, vault, self.config, facts, writes, m.now)
        return list(writes.audit)


def _make_room(tx: Tx, vault: Vault, config: ApprovalConfig, facts: Facts, writes: Writes, now: int) -> None:
    if all(entry.key in facts.entries for entry in writes.entries):
        return
    choice = writes.choice or facts.choice
    [(held,)] = tx.rows("SELECT count(*) FROM entries WHERE vault = ?", vault.alias)
    if (excess := held - len(choice.always_ask) - config.max_entries) > 0:
        others = [row for row in rows.entries(tx, vault).items() if row[0] not in writes.touched]
        rows.drop(tx, vault, evictions(config, choice, now, others)[:excess])


class StoringAsk(Changing[None], frozen=True):
    message: UnstoredAsk
    in_flood: bool  # then reading all entries for each ask would hold up everyone, so it goes by keys alone

    def user(self) -> bytes:
        return self.message.user

    def call(self) -> bytes:
        return self.message.id

    def run(self, tx: Tx) -> Detour | None:
        m, vault = self.message, vaults.made(tx, self.message.user)
        facts = rows.facts(tx, vault, m.session, m.id)
        is_denied = facts.pin is not None and facts.pin.denied
        writes = store_ask(
            replace(
                facts, entries=rows.entries(tx, vault, m.keys if self.in_flood and not is_denied else None)
            ),
            m,
        )
        if detour := self.detour(writes):
            return detour
        rows.write(tx, vault, m.session, m.id, m.now, writes)
        return None


class Moving(Op[None], frozen=True):
    message: ShellMoved

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> None:
        m, vault = self.message, vaults.made(tx, self.message.user)
        session = replace(rows.facts(tx, vault, m.session, m.session).session, adrift=True, left=m.left)
        rows.write(tx, vault, m.session, m.session, m.now, Writes(session=session))


class AuditControl(Op[None], frozen=True):
    """Record a control. The record names no workspace, since a forget must leave none."""

    scope: bytes
    record: AuditRecord

    def user(self) -> bytes:
        return self.scope[:USER_BYTES]

    def run(self, tx: Tx) -> None:
        rows.put_audit(tx, vaults.made(tx, self.user()), replace(self.record, call=self.scope.hex()))


class Choosing(Op[ApprovalSettings], frozen=True):
    """Change a user's own settings. None leaves one as it is."""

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
        old = rows.choice(tx, vault)
        rows.put_choice(tx, vault, new := self._changed(old))
        rows.put_name(tx, vault, self.name, None)
        before, after = settings(self.config, old), settings(self.config, new)
        if after.enabled != before.enabled:
            rows.put_audit(
                tx, vault, AuditRecord(self.now, "learning-on" if after.enabled else "learning-off")
            )
        if after.threshold != before.threshold:
            rows.put_audit(tx, vault, AuditRecord(self.now, "learning-threshold", threshold=after.threshold))
        return after

    def _changed(self, choice: UserSettings) -> UserSettings:
        if self.threshold is not None:
            choice = replace(choice, threshold=self.threshold)
        if self.enabled is not None:
            choice = replace(choice, enabled=self.enabled, stopped=choice.stopped and not self.enabled)
        if self.stopped is not None:  # lifting it leaves the switch to the host's config
            choice = replace(choice, stopped=self.stopped, enabled=choice.enabled or None)
        return choice
