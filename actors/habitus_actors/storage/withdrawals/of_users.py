"""Carries a user's denials, revokes, settings, deleted memories and erase into a restored backup."""

from collections.abc import Sequence
from typing import Any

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

    The rows are those of the present database, whose vault is `source`, without the entries and memories that
    are new. They always go into a new vault, so an erase holds without having to be recognised.
    """
    old = vaults.made(backup, user)
    queries = {table: f"SELECT {_COLUMNS[table]} FROM {table} WHERE vault = ?" for table in OF_USERS}
    found_then = {table: backup.rows(sql, old.alias) for table, sql in queries.items()}
    new = vaults.wipe(backup, user, old, OF_USERS)
    # Under one key, the rows of the two databases can be compared and mixed.
    then = {table: _resealed(rows, old, new) for table, rows in found_then.items()}
    now = {}
    for table, sql in queries.items():
        found = present.rows(sql, source.alias)
        if found is not None:
            now[table] = _resealed(found, source, new)
        else:  # The backup's rows stand in for a damaged table, unless a new alias shows an erase.
            now[table] = then[table] if old.alias == source.alias else []

    entries_then, entries_now = _entries(then["entries"], new), _entries(now["entries"], new)
    staying = {id for id, entry in entries_now.items() if _stays(entries_then.get(id), entry)}
    kept = now | {
        "entries": [row for row in now["entries"] if row[1] in staying],
        "memories": _also_in(now["memories"], then["memories"]),
    }
    if _is_erased_only_in_backup(present, backup, user, [new.reveal(row[1]) for row in now["pins"]]):
        kept = then | {"entries": _also_in(kept["entries"], then["entries"]), "choices": now["choices"]}
    for table, rows in kept.items():
        insert(backup, f"{table} (vault, {_COLUMNS[table]})", [(new.alias, *row) for row in rows])
    return sum(_is_withdrawn(entry, entries_now.get(id)) for id, entry in entries_then.items())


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


def _stays(then: Entry | None, now: Entry) -> bool:
    """Tell whether an entry of the present database belongs in the restored one.

    An "always ask" does, since it is a refusal. Any other entry must be in the backup too. A backup that is
    the newer of the two may hold a later denial, and the entry is then dropped.
    """
    if now.always_ask:
        return True
    return then is not None and not (then.count == 0 and then.last_at > now.last_at)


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
