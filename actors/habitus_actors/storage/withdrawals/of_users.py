"""Carries a user's denials, revokes, settings, deleted memories and erase into a restored backup."""

from collections.abc import Sequence
from typing import Any

from ...approvals.entries import limited_to, suspended, unrestored
from ...approvals.state import Entry
from .. import vaults
from ..store import Tx, insert, under
from ..tables import OF_USERS
from ..vaults import Vault
from .present import Present

Row = tuple[Any, ...]

# The columns of each table in `OF_USERS`, apart from `vault`. The body comes first, and any id second.
_COLUMNS = {
    "entries": "body, id, at, serial",
    "memories": "body, id, state, acknowledged",
    "choices": "body",
    "names": "body, at",
    "pins": "body, id, at",
    "sessions": "body, id, at",
    "audit": "body, id, at",
}


def carry_user(present: Present, backup: Tx, user: bytes, source: Vault) -> int:
    """Rebuild a user's rows in the backup, and return how many learned entries were withheld.

    The rows are those of the present database, whose vault is `source`, with each entry limited to what the
    backup had learned. They go under a new key, so an erase holds without having to be recognised.
    """
    old = vaults.made(backup, user)
    queries = {table: f"SELECT {_COLUMNS[table]} FROM {table} WHERE vault = ?" for table in OF_USERS}
    found_then = {table: backup.rows(sql, old.alias) for table, sql in queries.items()}
    new = vaults.wipe(backup, user, old, OF_USERS)
    # Under one key, the rows of the two databases can be compared and mixed.
    then = {table: _resealed(rows, old, new) for table, rows in found_then.items()}
    now = {}
    for table, sql in queries.items():
        spares = then[table] if old.alias == source.alias else []  # A new alias shows an erase.
        found = present.rows(sql, source.alias)
        rows = spares if found is None else _resealed(found, source, new)
        now[table] = _repaired(present, table, rows, spares, new)

    entries_then = _entries(then["entries"], new)
    entries_now = {id: unrestored(entry) for id, entry in _entries(now["entries"], new).items()}
    limited = [
        (new.seal(limited_to(entries_now[id], entries_then.get(id))), id, *rest)
        for _, id, *rest in now["entries"]
        if id in entries_now
    ]
    kept = now | {"entries": limited}
    if _is_erased_only_in_backup(present, backup, user, [new.reveal(row[1]) for row in now["pins"]]):
        kept = then | {"entries": _also_in(limited, then["entries"]), "choices": now["choices"]}
    for table, rows in kept.items():
        insert(backup, f"{table} (vault, {_COLUMNS[table]})", [(new.alias, *row) for row in rows])
    vaults.change_alias(backup, user, source.alias, OF_USERS)  # A later restore must not see an erase here.
    return sum(_is_withdrawn(entry, entries_now.get(id)) for id, entry in entries_then.items())


def _repaired(
    present: Present, table: str, rows: Sequence[Row], spares: Sequence[Row], vault: Vault
) -> list[Row]:
    """Return the rows, with the backup's row from `spares` in the place of each one whose body is damaged.

    A damaged entry may have held a denial, so its replacement needs one more yes.
    """

    def id_of(row: Row) -> object:
        return row[1] if "id" in _COLUMNS[table] else None  # Without an id, a user has only one row.

    spare_of, repaired = {id_of(row): row for row in spares}, []
    for row in rows:
        if row[0] is not None and vault.open(row[0], OF_USERS[table].body) is None:
            present.is_damaged = True
            row = spare_of.get(id_of(row), row)
            if table == "entries" and (entry := vault.open(row[0], Entry)):
                row = (vault.seal(suspended(entry)), *row[1:])
        repaired.append(row)
    return repaired


def _resealed(rows: Sequence[Row], source: Vault, target: Vault) -> list[Row]:
    """Return the rows with each column of bytes encrypted for `target`. A damaged column stays damaged."""

    def moved(cell: object) -> object:
        return target.hide(source.reveal(cell) or cell) if isinstance(cell, bytes) else cell

    return [tuple(map(moved, row)) for row in rows]


def _also_in(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    """Return the `rows` that have the id of one of `others`."""
    ids = {row[1] for row in others}
    return [row for row in rows if row[1] in ids]


def _entries(rows: Sequence[Row], vault: Vault) -> dict[bytes, Entry]:
    """Decode the undamaged rows of `entries`, by their encrypted id."""
    return {id: entry for body, id, *_ in rows if (entry := vault.open(body, Entry))}


def _is_withdrawn(then: Entry, now: Entry | None) -> bool:
    """Tell whether an entry has lost confirmations since the backup, or now needs one more."""
    return then.count > 0 and (now is None or now.count < then.count or now.needs_yes > then.needs_yes)


def _is_erased_only_in_backup(present: Present, backup: Tx, user: bytes, calls_now: Sequence[bytes]) -> bool:
    """Tell whether the backup has erased any of the calls, by digest, that the present database still holds.

    That happens when a lost database is restored from an older backup, and then from a newer one.
    """
    dead = "SELECT id FROM dead_calls WHERE id BETWEEN ? AND ?"
    dead_only_then = set(backup.rows(dead, *under(user))) - set(present.rows(dead, *under(user)) or ())
    return any((user + digest,) in dead_only_then for digest in calls_now)
