"""Receipts say what each id did. A wipe keeps only the ids, as dead ids, so that a replay does nothing."""

from collections.abc import Mapping, Sequence

from msgspec import json

from habitus_codecs.identity import USER_BYTES

from ..preferences.draft import Commit
from ..preferences.state import VOID_RECEIPT, Receipt
from .states import Conflict
from .store import Tx, insert, marks, required
from .vaults import Vault

# A Host's id is unique across scopes, so its receipt is in no vault. Every other id starts with its scope's.
OPERATION_BYTES = 16
_HOUR = 3_600_000
_RECEIPTS = "receipts (vault, id, at, body)"


def find(tx: Tx, scope: bytes, vault: Vault, id: bytes) -> Receipt | None:
    if len(id) == OPERATION_BYTES:
        found = tx.rows("SELECT body FROM operations WHERE id = ?", id)
        return required(found[0][0], Receipt) if found else None
    [(body, dead)] = tx.rows(
        "SELECT (SELECT body FROM receipts WHERE vault = ? AND id = ?),"
        " (SELECT 1 FROM dead_ids WHERE id = ?)",
        *(vault.alias, vault.hide(id.removeprefix(scope)), id),
    )
    return vault.require(body, Receipt) if body is not None else VOID_RECEIPT if dead else None


def write(tx: Tx, commits: Sequence[Commit], held: Mapping[bytes, Vault]) -> None:
    def row(c: Commit, id: bytes, receipt: Receipt) -> tuple[object, ...]:
        assert id.startswith(c.scope)
        vault = held[c.scope]
        return vault.alias, vault.hide(id.removeprefix(c.scope)), c.now, vault.seal(receipt)

    ids, added, operations = [], [], []
    for c in commits:
        for id, receipt in c.added.items():
            if len(id) == OPERATION_BYTES:
                operations.append((id, c.scope[:USER_BYTES], c.now, json.encode(receipt)))
            else:
                ids.append(id)
                added.append(row(c, id, receipt))
    stored = insert(tx, _RECEIPTS, added, "ON CONFLICT DO NOTHING")
    # In a fixed order, since a Host's id is under no user's lock.
    stored += insert(tx, "operations (id, owner, at, body)", sorted(operations), "ON CONFLICT DO NOTHING")
    if stored != len(added) + len(operations) or _any_dead(tx, ids):
        raise Conflict
    changed = [row(c, id, receipt) for c in commits for id, receipt in c.changed.items()]
    insert(tx, _RECEIPTS, changed, "ON CONFLICT (vault, id) DO UPDATE SET body = excluded.body")


def _any_dead(tx: Tx, ids: Sequence[bytes]) -> bool:
    chunks = [ids[start : start + 900] for start in range(0, len(ids), 900)]
    return any(tx.rows(f"SELECT 1 FROM dead_ids WHERE id IN ({marks(c)}) LIMIT 1", *c) for c in chunks)


def bury(tx: Tx, table: str, graves: str, owner: bytes, vault: Vault, now: int) -> None:
    """Keep the ids of a vault's rows for a whole window more, so that sending one again revives nothing."""
    found = tx.rows(f"SELECT id, at FROM {table} WHERE vault = ?", vault.alias)
    dead = [(owner + digest, outlasting(at, now)) for id, at in found if (digest := vault.reveal(id))]
    dead.sort()  # In the table's own order, each of its pages is written once.
    insert(tx, f"{graves} (id, at)", dead, "ON CONFLICT (id) DO UPDATE SET at = excluded.at")


def not_behind(tx: Tx, vault: Vault, now: int) -> int:
    """Return `now`, or the time of the vault's latest receipt if the clock is well behind that."""
    [(latest,)] = tx.rows("SELECT max(at + 0) FROM receipts WHERE vault = ?", vault.alias)
    return now if latest is None or latest <= now + _HOUR else outlasting(latest, now)


def outlasting(at: int, now: int) -> int:
    """The time for a row that outlives a wipe: the later of its own time and now.

    It is rounded up to a whole hour, since an exact time would tie the row to a stale copy of the old one.
    """
    return -(-max(at, now) // _HOUR) * _HOUR
