"""A scope's state: one row, which a revision guards."""

from collections.abc import Sequence

from msgspec import Struct

from habitus_codecs.identity import USER_BYTES

from ..preferences.draft import Commit
from ..preferences.state import ScopeState
from . import revisions, vaults
from .store import Damaged, Tx, insert, marks, under, values
from .vaults import Vault

_COLUMNS = "scopes (vault, revision, due, paused, body)"
# Each row of VALUES has those five columns, and then the revision that the stored row must have.
_WRITE_IF_CURRENT = (
    f"INSERT INTO {_COLUMNS} SELECT column1, column2, CAST(column3 AS BIGINT), column4, column5"
    " FROM ({}) AS new WHERE column6 = coalesce((SELECT revision FROM scopes WHERE vault = column1), 0)"
    " ON CONFLICT (vault) DO UPDATE SET revision = excluded.revision, due = excluded.due,"
    " paused = excluded.paused, body = excluded.body"
)


class Conflict(Exception):
    """A scope has moved on, or an id that was taken to be new is not."""


class Loaded(Struct, frozen=True):
    """A scope's row as it was read. A scope that has no row is loaded with an empty state."""

    vault: Vault
    revision: int
    state: ScopeState | None  # None if it is damaged
    paused: bool  # It has a column of its own, so it is known even then.

    @property
    def sound(self) -> ScopeState:
        """The state. It raises `Damaged` if that cannot be read."""
        if self.state is None:
            raise Damaged
        return self.state


def load(tx: Tx, *scopes: bytes) -> list[Loaded]:
    """Read the rows of these scopes in one query, and return them in the same order."""
    found = tx.rows(
        "SELECT id, alias, key, revision, paused, body FROM keys LEFT JOIN scopes ON vault = alias"
        f" WHERE id IN ({marks(scopes)})",
        *scopes,
    )
    rows, loaded = {row[0]: row[1:] for row in found}, []
    for scope in scopes:
        alias, key, revision, paused, body = rows.get(scope, (None,) * 5)
        vault = vaults.note(tx, scope, alias, key)
        state = ScopeState() if body is None else vault.open(body, ScopeState)
        loaded.append(Loaded(vault, revisions.held(revision or revisions.ABSENT), state, bool(paused)))
    return loaded


def stale(tx: Tx, commits: Sequence[Commit]) -> set[bytes]:
    """Return the scopes that have been written since these write-sets were made from them."""
    found = tx.rows(
        f"SELECT id, revision FROM keys JOIN scopes ON vault = alias WHERE id IN ({marks(commits)})",
        *[c.scope for c in commits],
    )
    stored = {row[0]: row[1] for row in found}
    return {c.scope for c in commits if revisions.stored(c.revision) != stored.get(c.scope, revisions.ABSENT)}


def verify(tx: Tx, commits: Sequence[Commit]) -> None:
    """Raise `Conflict` if any scope has been written since its write-set was made from it.

    Revisions are random, so their sums agree only if every one does.
    """
    [(total,)] = tx.rows(
        f"SELECT coalesce(sum(revision), 0) FROM scopes WHERE vault IN ({marks(commits)})",
        *[vaults.last_seen(tx, c.scope).alias for c in commits],
    )
    if total != sum([revisions.stored(c.revision) for c in commits]):
        raise Conflict


def advance(tx: Tx, commits: Sequence[Commit]) -> dict[bytes, Vault]:
    """Store each write-set's state, and return each scope's vault. Raise `Conflict` if a revision is stale.

    The vaults come from a cache. A wipe changes the revision, so the write proves that they are current.
    """
    vault_of, rows = {}, []
    for commit in commits:
        expected = revisions.stored(commit.revision)
        find_vault = vaults.made if expected == revisions.ABSENT else vaults.last_seen
        vault_of[commit.scope] = vault = find_vault(tx, commit.scope)
        rows.append((*_row(vault, revisions.stored(commit.revision + 1), commit), expected))
    if len(vault_of) != len(rows) or values(tx, _WRITE_IF_CURRENT, rows) != len(rows):
        raise Conflict
    return vault_of


def start_afresh(tx: Tx, vault: Vault, commit: Commit) -> None:
    """Store a scope's row after a wipe, under a new random revision.

    A revision that counted on would tie the scope to stale copies of its old row.
    """
    insert(tx, _COLUMNS, [_row(vault, revisions.draw(), commit)])


def _row(vault: Vault, revision: int, commit: Commit) -> tuple[object, ...]:
    """Return the values for `_COLUMNS`."""
    assert commit.state is not None
    return vault.alias, revision, commit.due, int(commit.state.fence.paused), vault.seal(commit.state)


def outdate(tx: Tx, scope: bytes) -> None:
    """Give each scope of this scope's user a new revision, so that every actor reloads its cache."""
    for (alias,) in tx.rows("SELECT alias FROM keys WHERE id BETWEEN ? AND ?", *under(scope[:USER_BYTES])):
        tx.run("UPDATE scopes SET revision = ? WHERE vault = ?", revisions.draw(), alias)
