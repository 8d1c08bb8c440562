"""What a restored backup takes over from the database that it replaces, so that every No still holds.

The two have the same secret, so an id means the same in both. Their vaults may differ, after an erase.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from habitus_codecs.identity import USER_BYTES

from ..approvals.state import Entry
from ..preferences.draft import Commit
from . import states, vaults
from .store import Tx, insert
from .vaults import Vault

# A user's switches, the verdicts that their call ids have had, their sessions' caps, and the audit.
_KEPT_AS_THEY_ARE = {
    "choices": "body",
    "pins": "body, id, at",
    "sessions": "body, id, at",
    "audit": "body, id, at",
}


def carry(present: Tx, backup: Tx) -> int:
    """Return how many of the backup's entries lost their count. The most important rows go first."""
    owners = {id: Vault(alias, key) for id, alias, key in present.rows("SELECT id, alias, key FROM keys")}
    users = [(vault, vaults.made(backup, id)) for id, vault in owners.items() if len(id) == USER_BYTES]
    withheld = sum(_carry_entries(present, backup, *pair) for pair in users)
    for (scope,) in present.rows("SELECT id FROM keys JOIN scopes ON vault = alias WHERE paused = 1"):
        _pause(backup, scope)
    for table, columns in _KEPT_AS_THEY_ARE.items():
        for source, target in users:
            found = present.rows(f"SELECT {columns} FROM {table} WHERE vault = ?", source.alias)
            backup.run(f"DELETE FROM {table} WHERE vault = ?", target.alias)
            insert(backup, f"{table} (vault, {columns})", [_resealed(row, source, target) for row in found])
    for source, target in users:  # A user who is new since the backup needs a name beside those rows.
        found = present.rows("SELECT body, at FROM names WHERE vault = ?", source.alias)
        named = [_resealed(row, source, target) for row in found]
        insert(backup, "names (vault, body, at)", named, "ON CONFLICT DO NOTHING")
    insert(
        backup, "dead_calls (id, at)", present.rows("SELECT id, at FROM dead_calls"), "ON CONFLICT DO NOTHING"
    )
    settings = present.rows("SELECT name, body FROM meta")
    insert(backup, "meta (name, body)", settings, "ON CONFLICT (name) DO UPDATE SET body = excluded.body")
    return withheld


def _resealed(row: Sequence[Any], source: Vault, target: Vault) -> tuple[object, ...]:
    """Every column of bytes is sealed. A damaged one stays damaged."""
    moved = (target.hide(source.reveal(cell) or cell) if isinstance(cell, bytes) else cell for cell in row)
    return target.alias, *moved


def _entries(tx: Tx, vault: Vault) -> dict[str, tuple[Entry, Sequence[Any]]]:
    found = tx.rows("SELECT body, id, at, serial FROM entries WHERE vault = ?", vault.alias)
    return {entry.key: (entry, row) for row in found if (entry := vault.open(row[0], Entry))}


def _carry_entries(present: Tx, backup: Tx, source: Vault, target: Vault) -> int:
    """An entry of the backup stays only if it is still there, and then as it stands now.

    Of the newer ones only an "always ask" is kept, since it is a No.
    """
    now, then = _entries(present, source), _entries(backup, target)
    kept = [_resealed(row, source, target) for key, (e, row) in now.items() if key in then or e.always_ask]
    backup.run("DELETE FROM entries WHERE vault = ?", target.alias)
    insert(backup, "entries (vault, body, id, at, serial)", kept)
    return sum(_is_withdrawn(entry, now[key][0] if key in now else None) for key, (entry, _) in then.items())


def _is_withdrawn(then: Entry, now: Entry | None) -> bool:
    return then.count > 0 and (now is None or now.count < then.count or now.needs_yes > then.needs_yes)


def _pause(backup: Tx, scope: bytes) -> None:
    [loaded] = states.load(backup, scope)
    if (state := loaded.state) is None:  # A damaged scope does nothing, and keeps this mark through a forget.
        backup.run("UPDATE scopes SET paused = 1 WHERE vault = ?", loaded.vault.alias)
    else:
        paused = replace(state, fence=replace(state.fence, paused=True))
        states.advance(backup, [Commit(scope, loaded.revision, 0, paused, due=0)])
