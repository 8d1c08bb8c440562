"""Finds the rows that cannot be opened, which a database's own checks do not see."""

from collections.abc import Callable
from functools import lru_cache

from .store import Tx, marks
from .tables import OF_SCOPES, OF_USERS, Sealed
from .vaults import Vault

PAGE = 2000


def damaged_rows(tx: Tx) -> list[str]:
    """Call this inside one snapshot, or a forget meanwhile would look like damage."""
    keys = {row[0]: row[1] for row in tx.rows("SELECT alias, key FROM keys")}
    vault = lru_cache(1)(lambda alias: Vault(alias, keys.get(alias, b"")))
    counts = {name: _count(tx, name, table, vault) for name, table in (OF_SCOPES | OF_USERS).items()}
    return [f"damaged rows in {table}: {count}" for table, count in counts.items() if count]


def _count(tx: Tx, name: str, table: Sealed, vault: Callable[[int], Vault]) -> int:
    count, where, after = 0, "vault > 0", list[object]()
    select = f"SELECT body, {table.key} FROM {name}"
    while page := tx.rows(f"{select} WHERE {where} ORDER BY {table.key} LIMIT {PAGE}", *after):
        count += sum(row[0] is not None and vault(row[1]).open(row[0], table.body) is None for row in page)
        after = list(page[-1][1:])
        where = f"({table.key}) > ({marks(after)})"
    return count
