"""Finds the rows that cannot be decrypted or decoded, which a database's own checks do not see."""

from collections.abc import Iterator
from functools import lru_cache

from .store import Tx, marks
from .tables import OF_SCOPES, OF_USERS, SealedTable
from .vaults import Vault

PAGE = 2000  # rows


def damaged_rows(tx: Tx) -> list[str]:
    """Return a line of text for each table that has damaged rows.

    Call this inside one snapshot, or a forget that came meanwhile would look like damage.
    """
    keys = {alias: key for alias, key in tx.rows("SELECT alias, key FROM keys")}  # noqa: C416 (for mypy)

    @lru_cache(1)  # The rows come in the order of their vaults.
    def vault(alias: int) -> Vault:
        return Vault(alias, keys.get(alias, b""))

    problems = []
    for name, table in (OF_SCOPES | OF_USERS).items():
        count = sum(vault(alias).open(body, table.body) is None for alias, body in _bodies(tx, name, table))
        if count:
            problems.append(f"damaged rows in {name}: {count}")
    return problems


def _bodies(tx: Tx, name: str, table: SealedTable) -> Iterator[tuple[int, bytes]]:
    """Yield the vault's alias and the body of each encrypted row, reading one page at a time."""
    select = f"SELECT body, {table.primary_key} FROM {name}"
    where = "vault > 0"  # This leaves out the outbox's unencrypted rows.
    last_key: tuple[object, ...] = ()
    while page := tx.rows(f"{select} WHERE {where} ORDER BY {table.primary_key} LIMIT {PAGE}", *last_key):
        yield from ((alias, body) for body, alias, *_ in page if body is not None)
        last_key = page[-1][1:]
        where = f"({table.primary_key}) > ({marks(last_key)})"
