"""Reads and writes the rows of approval learning. A damaged row releases nothing.

| Table | A row holds |
|---|---|
| `entries` | An `Entry` |
| `pins` | A `CallRecord`, or the time at which the owner refused a call |
| `sessions` | A `Session` |
| `choices` | A user's `UserSettings` |
| `audit` | An `AuditRecord` |
| `names` | A user's name |
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import cast

from msgspec import Struct

from habitus_codecs.approvals import AuditRecord
from habitus_codecs.identity import USER_BYTES

from ..approvals.entries import ENTRY_TTL, SESSION_CAP, kept_until
from ..approvals.state import CallRecord, Entry, Session, Snapshot, UserSettings, Writes
from ..preferences.state import ScopeState
from .store import Tx, marks, under
from .vaults import Vault

MAX_AUDIT = 1000
_OR_REPLACE = "ON CONFLICT (vault, id) DO UPDATE SET at = excluded.at, body = excluded.body"
_PAUSED_SCOPES = "keys JOIN scopes ON scopes.vault = keys.alias WHERE keys.id BETWEEN ? AND ? AND paused = 1"

# What stands in for a damaged row.
_DAMAGED_SESSION = Session(allows=SESSION_CAP, shell_moved=True)
_DAMAGED_SETTINGS = UserSettings(enabled=False, stopped=True)


class Pauses(Struct, frozen=True):
    """A user's paused scopes, each with its workspace, or with None if it has no stored name."""

    workspaces: dict[bytes, str | None]

    def cover(self, scopes: Collection[bytes], workspaces: Collection[str]) -> bool:
        """Return whether one of these scopes is paused, or any preset of one of these workspaces."""
        return any(id in scopes or workspace in workspaces for id, workspace in self.workspaces.items())


def snapshot(tx: Tx, vault: Vault, user: bytes, session: bytes, id: bytes) -> tuple[Snapshot, Pauses]:
    """Read a user's settings, one session and one call's record, but no entries, and the user's pauses.

    Every check needs all of these, so they take one statement unless something is paused.
    """
    [(settings_body, session_body, record_body, is_erased, has_pause)] = tx.rows(
        "SELECT (SELECT body FROM choices WHERE vault = ?),"
        " (SELECT body FROM sessions WHERE vault = ? AND id = ?),"
        " (SELECT body FROM pins WHERE vault = ? AND id = ?),"
        " (SELECT 1 FROM dead_calls WHERE id = ?),"
        f" (SELECT 1 FROM {_PAUSED_SCOPES} LIMIT 1)",
        *(vault.alias, vault.alias, _row_id(vault, session), vault.alias, _row_id(vault, id), id),
        *under(user),
    )
    record = None
    if record_body is not None or is_erased:
        record = vault.open(record_body, CallRecord) or CallRecord()
    found = Snapshot(
        settings=_open_settings(vault, settings_body),
        session=Session() if session_body is None else vault.open(session_body, Session) or _DAMAGED_SESSION,
        record=record,
        entries={},
    )
    return found, pauses(tx, user) if has_pause else Pauses({})


def _row_id(vault: Vault, id: bytes) -> bytes:
    """Return the sealed id of a session's or a call's row. The vault stands for the id's leading user."""
    return vault.hide(id[USER_BYTES:])


def pauses(tx: Tx, user: bytes) -> Pauses:
    """Read which of a user's scopes are paused."""
    workspaces: dict[bytes, str | None] = {}
    for id, alias, key, body in tx.rows(
        f"SELECT keys.id, alias, key, body FROM {_PAUSED_SCOPES}", *under(user)
    ):
        state = Vault(alias, key).open(body, ScopeState)
        workspaces[id] = state.names.workspace if state and state.names else None
    return Pauses(workspaces)


def was_erased(tx: Tx, id: bytes) -> bool:
    """Return whether this call id had a record when its user was erased."""
    return bool(tx.rows("SELECT 1 FROM dead_calls WHERE id = ?", id))


def entries(tx: Tx, vault: Vault, keys: Sequence[str] | None = None) -> dict[str, Entry | None]:
    """Read the entries with these keys, or with None all of them, oldest first. A damaged entry is None."""
    if keys is None:
        found = tx.rows("SELECT id, body FROM entries WHERE vault = ? ORDER BY serial", vault.alias)
    elif keys:
        ids = [vault.hide(key.encode()) for key in keys]
        found = tx.rows(
            f"SELECT id, body FROM entries WHERE vault = ? AND id IN ({marks(ids)})", vault.alias, *ids
        )
    else:
        return {}
    stored = {vault.reveal(id).decode(): vault.open(body, Entry) for id, body in found}
    return {key: entry if entry and entry.key == key else None for key, entry in stored.items() if key}


def count_entries(tx: Tx, vault: Vault) -> int:
    [(count,)] = tx.rows("SELECT count(*) FROM entries WHERE vault = ?", vault.alias)
    return cast(int, count)


def user_settings(tx: Tx, vault: Vault) -> UserSettings:
    """Read what a user has set. If the row is damaged, the result has learning switched off."""
    found = tx.rows("SELECT body FROM choices WHERE vault = ?", vault.alias)
    return _open_settings(vault, found[0][0] if found else None)


def _open_settings(vault: Vault, body: bytes | None) -> UserSettings:
    return UserSettings() if body is None else vault.open(body, UserSettings) or _DAMAGED_SETTINGS


def audit(tx: Tx, vault: Vault) -> Iterator[AuditRecord]:
    """Read a user's audit records, newest first, without the damaged ones."""
    found = tx.rows("SELECT body FROM audit WHERE vault = ? ORDER BY id DESC", vault.alias)
    return filter(None, (vault.open(body, AuditRecord) for (body,) in found))


def last_refusal(tx: Tx, vault: Vault, refusal_ids: Sequence[str]) -> int | None:
    """Return the latest time at which any of these refusal ids was stored, or None if none was."""
    if not refusal_ids:
        return None
    ids = _refusal_row_ids(vault, refusal_ids)
    [(at,)] = tx.rows(f"SELECT max(at) FROM pins WHERE vault = ? AND id IN ({marks(ids)})", vault.alias, *ids)
    return cast(int | None, at)


def _refusal_row_ids(vault: Vault, refusal_ids: Sequence[str]) -> list[bytes]:
    """Return the ids of these refusals' rows. They are kept among the calls' records, and expire alike."""
    return [vault.hide(hashlib.blake2b(id.encode(), digest_size=12).digest()) for id in refusal_ids]


def write(tx: Tx, vault: Vault, session: bytes, id: bytes, now: int, writes: Writes) -> None:
    """Store the writes of one decision. `session` and `id` say whose session and record they hold."""
    if writes.record:
        _put(tx, vault, "pins", _row_id(vault, id), now, writes.record)
    if writes.session:
        put_session(tx, vault, session, now, writes.session)
    drop(tx, vault, writes.drop)
    for entry in writes.entries:
        _put_entry(tx, vault, entry)
    for record in writes.audit:
        put_audit(tx, vault, record)
    if writes.settings:
        put_user_settings(tx, vault, writes.settings)
    for row_id in _refusal_row_ids(vault, writes.add_refusals):
        _put(tx, vault, "pins", row_id, now, CallRecord(denied=True))
    if row_ids := _refusal_row_ids(vault, writes.remove_refusals):
        tx.run(f"DELETE FROM pins WHERE vault = ? AND id IN ({marks(row_ids)})", vault.alias, *row_ids)


def put_session(tx: Tx, vault: Vault, id: bytes, now: int, session: Session) -> None:
    _put(tx, vault, "sessions", _row_id(vault, id), now, session)


def _put(tx: Tx, vault: Vault, table: str, row_id: bytes, now: int, value: CallRecord | Session) -> None:
    """Insert or replace one sealed row, whose retention starts at `now`."""
    tx.run(
        f"INSERT INTO {table} (vault, id, at, body) VALUES (?, ?, ?, ?) {_OR_REPLACE}",
        *(vault.alias, row_id, now, vault.seal(value)),
    )


def _put_entry(tx: Tx, vault: Vault, entry: Entry) -> None:
    """Insert or replace an entry. Its serial orders it after all others, even within one millisecond."""
    at = kept_until(entry) - ENTRY_TTL  # Maintenance deletes a row `ENTRY_TTL` after its `at`.
    tx.run(
        "INSERT INTO entries (vault, id, at, body, serial) VALUES (?, ?, ?, ?,"
        " (SELECT coalesce(max(serial), 0) + 1 FROM entries WHERE vault = ?))"
        f" {_OR_REPLACE}, serial = excluded.serial",
        *(vault.alias, vault.hide(entry.key.encode()), at, vault.seal(entry), vault.alias),
    )


def drop(tx: Tx, vault: Vault, keys: Sequence[str]) -> None:
    """Delete the entries with these keys."""
    for key in keys:
        tx.run("DELETE FROM entries WHERE vault = ? AND id = ?", vault.alias, vault.hide(key.encode()))


def put_audit(tx: Tx, vault: Vault, record: AuditRecord) -> None:
    """Append a record to a user's audit, and delete all but the latest `MAX_AUDIT`."""
    last = tx.rows("SELECT id FROM audit WHERE vault = ? ORDER BY id DESC LIMIT 1", vault.alias)
    serial = last[0][0] + 1 if last else 1
    tx.run(
        "INSERT INTO audit (vault, id, at, body) VALUES (?, ?, ?, ?)",
        *(vault.alias, serial, record.at, vault.seal(record)),
    )
    if serial > MAX_AUDIT:
        tx.run("DELETE FROM audit WHERE vault = ? AND id <= ?", vault.alias, serial - MAX_AUDIT)


def put_user_settings(tx: Tx, vault: Vault, settings: UserSettings) -> None:
    tx.run(
        "INSERT INTO choices (vault, body) VALUES (?, ?)"
        " ON CONFLICT (vault) DO UPDATE SET body = excluded.body",
        *(vault.alias, vault.seal(settings)),
    )


def put_name(tx: Tx, vault: Vault, name: str, at: int | None) -> None:
    """Store a user's name if none is stored. With `at` None, also keep it from ever expiring."""
    rest = ", at = NULL" if at is None else " WHERE names.body IS NULL"
    tx.run(
        "INSERT INTO names (vault, at, body) VALUES (?, ?, ?)"
        f" ON CONFLICT (vault) DO UPDATE SET body = excluded.body{rest}",
        *(vault.alias, at, vault.seal(name)),
    )
