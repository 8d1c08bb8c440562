"""Stores receipts, which say what each of the host's ids did, so that sending one again repeats nothing.

A forget deletes a scope's receipts but keeps their ids, as "dead ids". A message that is sent again after
the forget is thus still recognised, and brings nothing back.
"""

from collections.abc import Mapping, Sequence

from msgspec import json

from habitus_codecs.identity import USER_BYTES

from ..preferences.draft import Commit
from ..preferences.state import VOID_RECEIPT, Receipt
from .states import Conflict
from .store import MAX_PARAMETERS, Tx, insert, marks, required
from .vaults import Vault

# The id of an operation of `App.host` has this length. It is unique across scopes, so its receipt is in no
# vault. Every other id is longer, and starts with its scope's digest.
OPERATION_BYTES = 16
_HOUR = 3_600_000
_RECEIPTS = "receipts (vault, id, at, body)"


def find(tx: Tx, scope: bytes, vault: Vault, id: bytes) -> Receipt | None:
    """Return what an id did: its receipt, the void receipt if it was forgotten, or None if it is new."""
    if len(id) == OPERATION_BYTES:
        found = tx.rows("SELECT body FROM operations WHERE id = ?", id)
        return required(found[0][0], Receipt) if found else None
    [(body, dead)] = tx.rows(
        "SELECT (SELECT body FROM receipts WHERE vault = ? AND id = ?),"
        " (SELECT 1 FROM dead_ids WHERE id = ?)",
        *(vault.alias, vault.hide(id.removeprefix(scope)), id),
    )
    if body is not None:
        return vault.require(body, Receipt)
    return VOID_RECEIPT if dead else None


def write(tx: Tx, commits: Sequence[Commit], vault_of: Mapping[bytes, Vault]) -> None:
    """Store the new and the changed receipts. Raise `Conflict` if an id that was taken to be new is not."""
    new_ids, added, operations, changed = [], [], [], []
    for commit in commits:
        vault = vault_of[commit.scope]
        for id, receipt in commit.added.items():
            if len(id) == OPERATION_BYTES:
                operations.append((id, commit.scope[:USER_BYTES], commit.now, json.encode(receipt)))
            else:
                new_ids.append(id)
                added.append(_row(vault, commit, id, receipt))
        for id, receipt in commit.changed.items():
            changed.append(_row(vault, commit, id, receipt))
    if added:
        _insert_new(tx, _RECEIPTS, added)
        _refuse_dead(tx, new_ids)
    if operations:  # They are under no user's lock, so a fixed order must keep writers from deadlocking.
        _insert_new(tx, "operations (id, owner, at, body)", sorted(operations))
    insert(tx, _RECEIPTS, changed, "ON CONFLICT (vault, id) DO UPDATE SET body = excluded.body")


def _row(vault: Vault, commit: Commit, id: bytes, receipt: Receipt) -> tuple[object, ...]:
    """Return the values for `_RECEIPTS`, with the id and the receipt encrypted."""
    assert id.startswith(commit.scope)
    return vault.alias, vault.hide(id.removeprefix(commit.scope)), commit.now, vault.seal(receipt)


def _insert_new(tx: Tx, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Insert rows, and raise `Conflict` if any of them is there already."""
    if insert(tx, table, rows, "ON CONFLICT DO NOTHING") != len(rows):
        raise Conflict


def _refuse_dead(tx: Tx, ids: Sequence[bytes]) -> None:
    """Raise `Conflict` if any of these ids was used before a forget."""
    for start in range(0, len(ids), MAX_PARAMETERS):
        some = ids[start : start + MAX_PARAMETERS]
        if tx.rows(f"SELECT 1 FROM dead_ids WHERE id IN ({marks(some)}) LIMIT 1", *some):
            raise Conflict


def bury(tx: Tx, table: str, graves: str, owner: bytes, vault: Vault, now: int) -> None:
    """Before a wipe, copy the ids of a vault's rows in `table` to `graves`, the table of its dead ids.

    Each is then kept for a whole retention period more, so that sending it again revives nothing.
    """
    # Each query walks one index in order. To fetch every row's own time would jump all over the table.
    usual = outlasting(now, now)
    ids = tx.rows(f"SELECT id FROM {table} WHERE vault = ?", vault.alias)
    ahead = tx.rows(f"SELECT id, at FROM {table} WHERE at > ? AND vault + 0 = ?", usual, vault.alias)
    later = {vault.reveal(id): outlasting(at, now) for id, at in ahead}
    # In this order each page of `graves` is written once. A damaged id is empty, and is left out.
    digests = sorted(vault.reveal(id) for (id,) in ids)
    dead = [(owner + digest, later.get(digest, usual)) for digest in digests if digest]
    insert(tx, f"{graves} (id, at)", dead, "ON CONFLICT (id) DO UPDATE SET at = excluded.at")


def not_behind(tx: Tx, vault: Vault, now: int) -> int:
    """Return `now`, or the time of the vault's latest receipt if the clock is well behind that."""
    [(latest,)] = tx.rows("SELECT max(at + 0) FROM receipts WHERE vault = ?", vault.alias)
    return now if latest is None or latest <= now + _HOUR else outlasting(latest, now)


def outlasting(at: int, now: int) -> int:
    """Return the time for a row that outlives a wipe: the later of its own time and now.

    It is rounded up to a whole hour, since an exact time would tie the row to a stale copy of the old one.
    """
    return -(-max(at, now) // _HOUR) * _HOUR
