"""What can be forgotten is sealed under a key, and a forget overwrites that key.

Deleting is not enough: where a b-tree was rebalanced, stale copies of rows and of index entries stay in its
pages. So a stale copy must say nothing, and lead to nobody:

1. Each scope has a vault, and so has each user, for their approvals and confirmed memories.
2. A row names its vault by a random alias. Its body, and any id that could be guessed, are sealed.
3. Only `keys` ties an alias to its owner. Its rows are appended, never deleted, and never change in size, so
   SQLite never moves one, and overwrites it where it lies. No index of SQLite's holds a key or an alias.
4. Nothing that outlives a wipe shares a number with what went before it: no revision, time or row order.
"""

import secrets
from collections.abc import Iterable, Sequence
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from msgspec import json, msgpack

from .store import MAX_PARAMETERS, Damaged, Tx, decoded, insert, marks, under

B = TypeVar("B")

KEY_BYTES = 32
_CACHED = 4096  # as many as there are live scope actors
_LARGE_TABLES = ("receipts", "pins")  # They have a row for each message or call, under a random id.
_pack = msgpack.Encoder().encode


class Vault:
    """The key that encrypts one scope's or user's rows, and the random alias that those rows are filed under.

    AES-SIV needs no nonce, and gives the same bytes each time, so an encrypted id can be looked up.
    """

    __slots__ = ("_cipher", "alias", "key")

    def __init__(self, alias: int, key: bytes) -> None:
        self.alias, self.key = alias, key
        self._cipher = AESSIV(key.ljust(KEY_BYTES)[:KEY_BYTES])  # a damaged key opens nothing, like any other

    def hide(self, data: bytes) -> bytes:
        """Encrypt bytes, such as an id."""
        return self._cipher.encrypt(data, None)

    def reveal(self, sealed: bytes) -> bytes:
        """Decrypt what `hide` returned. The result is empty if it is damaged."""
        try:
            return self._cipher.decrypt(sealed, None)
        except (InvalidTag, TypeError, ValueError):
            return b""

    def seal(self, value: object) -> bytes:
        """Encode and encrypt. MessagePack is smaller than JSON by about what encryption adds."""
        try:
            return self.hide(_pack(value))
        except OverflowError:  # a tally may outgrow its 64 bits
            return self.hide(json.encode(value))

    def open(self, body: bytes, kind: type[B]) -> B | None:
        """Decode what `seal` returned, or return None if it is damaged."""
        return decoded(self.reveal(body), kind)

    def require(self, body: bytes, kind: type[B]) -> B:
        """Like `open`, but raise `Damaged` in place of returning None."""
        if (value := self.open(body, kind)) is None:
            raise Damaged
        return value


# Stands for a vault that has not been made. No row is sealed in it.
NOWHERE = Vault(-1, bytes(KEY_BYTES))


def _fresh() -> Vault:
    return Vault(2**62 + secrets.randbits(62), secrets.token_bytes(KEY_BYTES))  # always stored in 8 bytes


def note(tx: Tx, owner: bytes, alias: int | None, key: bytes | None) -> Vault:
    """Return the vault for a row that was just read from `keys`, and bring the cache in step with it."""
    known = tx.vaults.pop(owner, None)
    if alias is None or key is None:
        return NOWHERE
    return _remember(
        tx, owner, known if known and (known.alias, known.key) == (alias, key) else Vault(alias, key)
    )


def _remember(tx: Tx, owner: bytes, vault: Vault) -> Vault:
    """Cache a vault, since setting up its cipher is slow, and drop the oldest if the cache is full."""
    tx.vaults[owner] = vault
    if len(tx.vaults) > _CACHED:
        tx.vaults.popitem(last=False)
    return vault


def of(tx: Tx, owner: bytes) -> Vault:
    """Read the vault of a scope or a user, by its digest. Return `NOWHERE` if it has none."""
    [(alias, key)] = tx.rows("SELECT alias, key FROM keys WHERE id = ?", owner) or [(None, None)]
    return note(tx, owner, alias, key)


def last_seen(tx: Tx, owner: bytes) -> Vault:
    """Return the cached vault. It may have been wiped since, so use it only where a revision is checked."""
    return tx.vaults.get(owner) or of(tx, owner)


def made(tx: Tx, owner: bytes) -> Vault:
    """Like `of`, but it makes the vault if there is none."""
    if (vault := of(tx, owner)) is NOWHERE:
        vault = _fresh()
        insert(tx, "keys (id, alias, key)", [(owner, vault.alias, vault.key)])
        _remember(tx, owner, vault)
    return vault


def of_user(tx: Tx, user: bytes) -> dict[bytes, Vault]:
    """Return a user's own vault and those of their scopes, each under its owner's digest."""
    found = tx.rows("SELECT id, alias, key FROM keys WHERE id BETWEEN ? AND ? ORDER BY id", *under(user))
    return {id: Vault(alias, key) for id, alias, key in found}


def behind(tx: Tx, aliases: Sequence[int]) -> dict[int, tuple[bytes, Vault]]:
    """Find the owner and vault of each alias. On SQLite this reads all of `keys`, so only upkeep does it."""
    found = {}
    for start in range(0, len(aliases), MAX_PARAMETERS):
        some = aliases[start : start + MAX_PARAMETERS]
        for id, alias, key in tx.rows(
            f"SELECT id, alias, key FROM keys WHERE alias IN ({marks(some)})", *some
        ):
            found[alias] = id, Vault(alias, key)
    return found


def wipe(tx: Tx, owner: bytes, old: Vault, tables: Iterable[str]) -> Vault:
    """Delete a vault's rows, overwrite its key, and return the new, empty vault.

    Copies of the old key stay in the database's files until the next purge.
    """
    for table in tables:
        rows = "vault = ?"
        if table in _LARGE_TABLES:  # Delete in physical order, so that each page is visited only once.
            rows = f"{tx.row_address} IN (SELECT {tx.row_address} FROM {table} WHERE vault = ?)"
        tx.run(f"DELETE FROM {table} WHERE {rows}", old.alias)
    tx.vaults.pop(owner, None)
    return _overwrite(tx, owner, old)


def _overwrite(tx: Tx, owner: bytes, old: Vault) -> Vault:
    """Write a new key and alias over the old ones, in the very same row."""
    new = _fresh()
    tx.run(
        "UPDATE keys SET alias = ?, key = ? WHERE id = ? AND alias = ?", new.alias, new.key, owner, old.alias
    )
    return new


def change_alias(tx: Tx, owner: bytes, alias: int, tables: Iterable[str]) -> None:
    """File a vault's rows under another alias. Only a restore may, since it rewrites the file afterwards."""
    old = of(tx, owner)
    for table in tables:
        tx.run(f"UPDATE {table} SET vault = ? WHERE vault = ?", alias, old.alias)
    tx.run("UPDATE keys SET alias = ? WHERE id = ?", alias, owner)
    tx.vaults.pop(owner, None)


def want_purge(tx: Tx) -> None:
    """Record that wiped keys must be scrubbed from the database's files, where the store can do that."""
    if tx.scrubs:
        tx.run("UPDATE purge SET wanted = wanted + 1")
