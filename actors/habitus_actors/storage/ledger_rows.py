"""Reads and writes the rows of confirmation learning. A damaged row releases nothing."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import cast

from habitus_codecs.approvals import AuditRecord
from habitus_codecs.identity import USER_BYTES

from ..approvals.entries import ENTRY_TTL, SESSION_CAP, kept_until
from ..approvals.state import CallRecord, Entry, Facts, Session, UserSettings, Writes
from ..preferences.state import ScopeState
from .store import Tx, marks, under
from .vaults import Vault

MAX_AUDIT = 1000
_REPLACE = "ON CONFLICT (vault, id) DO UPDATE SET at = excluded.at, body = excluded.body"
_DAMAGED_SESSION = Session(allows=SESSION_CAP, adrift=True)


def facts(tx: Tx, vault: Vault, session: bytes, id: bytes) -> Facts:
    """The user's settings, a session and a call's record, in one statement. It has no entries yet."""
    [(chosen, counters, pinned, dead)] = tx.rows(
        "SELECT (SELECT body FROM choices WHERE vault = ?),"
        " (SELECT body FROM sessions WHERE vault = ? AND id = ?),"
        " (SELECT body FROM pins WHERE vault = ? AND id = ?), (SELECT 1 FROM dead_calls WHERE id = ?)",
        *(vault.alias, *_row(vault, session), *_row(vault, id), id),
    )
    return Facts(
        _choice(vault, chosen),
        Session() if counters is None else vault.open(counters, Session) or _DAMAGED_SESSION,
        None if pinned is None and not dead else vault.open(pinned, CallRecord) or CallRecord(),
        {},
    )


def was_erased(tx: Tx, id: bytes) -> bool:
    return bool(tx.rows("SELECT 1 FROM dead_calls WHERE id = ?", id))


def _row(vault: Vault, id: bytes) -> tuple[int, bytes]:
    return vault.alias, vault.hide(id[USER_BYTES:])


def entries(tx: Tx, vault: Vault, keys: Sequence[str] | None = None) -> dict[str, Entry | None]:
    """Those with these keys, or else all of them, oldest first."""
    if keys is None:
        found = tx.rows("SELECT id, body FROM entries WHERE vault = ? ORDER BY serial", vault.alias)
    elif keys:
        found = tx.rows(
            f"SELECT id, body FROM entries WHERE vault = ? AND id IN ({marks(keys)})",
            *(vault.alias, *[vault.hide(key.encode()) for key in keys]),
        )
    else:
        return {}
    stored = {vault.reveal(id).decode(): vault.open(body, Entry) for id, body in found}
    return {key: entry if entry and entry.key == key else None for key, entry in stored.items() if key}


def paused_scopes(tx: Tx, user: bytes) -> dict[bytes, str | None]:
    """The workspace of each, where it has a stored name."""
    found = tx.rows(
        "SELECT keys.id, alias, key, body FROM keys JOIN scopes ON scopes.vault = keys.alias"
        " WHERE keys.id BETWEEN ? AND ? AND paused = 1",
        *under(user),
    )
    states = {id: Vault(alias, key).open(body, ScopeState) for id, alias, key, body in found}
    return {id: state.names.workspace if state and state.names else None for id, state in states.items()}


def is_paused(
    paused: dict[bytes, str | None], scopes: Collection[bytes], workspaces: Collection[str]
) -> bool:
    """Approvals belong to a workspace, so a pause in any of its presets stops them."""
    return any(id in scopes or workspace in workspaces for id, workspace in paused.items())


def choice(tx: Tx, vault: Vault) -> UserSettings:
    found = tx.rows("SELECT body FROM choices WHERE vault = ?", vault.alias)
    return _choice(vault, found[0][0] if found else None)


def _choice(vault: Vault, body: bytes | None) -> UserSettings:
    return (
        UserSettings()
        if body is None
        else vault.open(body, UserSettings) or UserSettings(enabled=False, stopped=True)
    )


def audit(tx: Tx, vault: Vault) -> Iterator[AuditRecord]:
    """Newest first."""
    found = tx.rows("SELECT body FROM audit WHERE vault = ? ORDER BY id DESC", vault.alias)
    return filter(None, (vault.open(body, AuditRecord) for (body,) in found))


def write(tx: Tx, vault: Vault, session: bytes, id: bytes, now: int, writes: Writes) -> None:
    for table, row, value in ("pins", id, writes.pin), ("sessions", session, writes.session):
        if value:
            tx.run(
                f"INSERT INTO {table} (vault, id, at, body) VALUES (?, ?, ?, ?) {_REPLACE}",
                *(*_row(vault, row), now, vault.seal(value)),
            )
    drop(tx, vault, writes.drop)
    for entry in writes.entries:
        _put_entry(tx, vault, entry)
    for record in writes.audit:
        put_audit(tx, vault, record)
    if writes.choice:
        put_choice(tx, vault, writes.choice)
    for trace in _traces(vault, writes.refused):
        tx.run(
            f"INSERT INTO pins (vault, id, at, body) VALUES (?, ?, ?, ?) {_REPLACE}",
            *(vault.alias, trace, now, vault.seal(CallRecord(denied=True))),
        )
    if forgiven := _traces(vault, writes.forgiven):
        tx.run(f"DELETE FROM pins WHERE vault = ? AND id IN ({marks(forgiven)})", vault.alias, *forgiven)


def refused_at(tx: Tx, vault: Vault, traces: Sequence[str]) -> int | None:
    if not (ids := _traces(vault, traces)):
        return None
    [(at,)] = tx.rows(f"SELECT max(at) FROM pins WHERE vault = ? AND id IN ({marks(ids)})", vault.alias, *ids)
    return cast(int | None, at)


def _traces(vault: Vault, traces: Sequence[str]) -> list[bytes]:
    """A refusal is kept like the record of a call, under an id that is made from the call itself."""
    return [vault.hide(hashlib.blake2b(trace.encode(), digest_size=12).digest()) for trace in traces]


def _put_entry(tx: Tx, vault: Vault, entry: Entry) -> None:
    # Maintenance deletes a row `ENTRY_TTL` after its `at`. Serials order the entries by their last change,
    # even within one millisecond.
    tx.run(
        "INSERT INTO entries (vault, id, at, body, serial) VALUES (?, ?, ?, ?,"
        " (SELECT coalesce(max(serial), 0) + 1 FROM entries WHERE vault = ?))"
        f" {_REPLACE}, serial = excluded.serial",
        *(vault.alias, vault.hide(entry.key.encode()), kept_until(entry) - ENTRY_TTL, vault.seal(entry)),
        vault.alias,
    )


def drop(tx: Tx, vault: Vault, keys: Sequence[str]) -> None:
    for key in keys:
        tx.run("DELETE FROM entries WHERE vault = ? AND id = ?", vault.alias, vault.hide(key.encode()))


def put_audit(tx: Tx, vault: Vault, record: AuditRecord) -> None:
    last = tx.rows("SELECT id FROM audit WHERE vault = ? ORDER BY id DESC LIMIT 1", vault.alias)
    serial = last[0][0] + 1 if last else 1
    tx.run(
        "INSERT INTO audit (vault, id, at, body) VALUES (?, ?, ?, ?)",
        *(vault.alias, serial, record.at, vault.seal(record)),
    )
    if serial > MAX_AUDIT:
        tx.run("DELETE FROM audit WHERE vault = ? AND id <= ?", vault.alias, serial - MAX_AUDIT)


def put_choice(tx: Tx, vault: Vault, choice: UserSettings) -> None:
    tx.run(
        "INSERT INTO choices (vault, body) VALUES (?, ?)"
        " ON CONFLICT (vault) DO UPDATE SET body = excluded.body",
        *(vault.alias, vault.seal(choice)),
    )


def put_name(tx: Tx, vault: Vault, name: str, at: int | None) -> None:
    """With no `at` it never expires."""
    tx.run(
        "INSERT INTO names (vault, at, body) VALUES (?, ?, ?) ON CONFLICT (vault) DO UPDATE SET"
        f" body = excluded.body{', at = NULL' if at is None else ' WHERE names.body IS NULL'}",
        *(vault.alias, at, vault.seal(name)),
    )
