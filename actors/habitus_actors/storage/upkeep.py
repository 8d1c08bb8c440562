"""Operations on the database as a whole: its config, retention and its backlog."""

from msgspec import DecodeError, Struct, json

from habitus_codecs.config import DAY, Config
from habitus_codecs.identity import USER_BYTES

from ..approvals.entries import ENTRY_TTL
from . import clock, jobs, vaults
from .store import Op, Read, Tx, insert

CALL_RETENTION = 90 * DAY
_NAMED = ("entries", "audit", "pins")
STUCK_AFTER = 5  # attempts


class Meta(Read[dict[str, bytes]], frozen=True):
    def run(self, tx: Tx) -> dict[str, bytes]:
        return {row[0]: row[1] for row in tx.rows("SELECT name, body FROM meta")}


class Publish(Op[None], frozen=True):
    """Store the host's config, for the command line and the settings page."""

    config: Config
    has_reviewer: bool
    removals: list[str] | None  # the methods for those that its memory has; None with no memory

    def _changes(self, stored: dict[str, bytes]) -> list[tuple[str, bytes]]:
        told: dict[str, object] = {"config": self.config, "reviewer": self.has_reviewer}
        if self.removals is not None or "removals" not in stored:  # Another host may have a memory.
            told["removals"] = self.removals or []
        rows = [(name, json.encode(value)) for name, value in told.items()]
        return [(name, body) for name, body in rows if stored.get(name) != body]

    def is_stored(self, stored: dict[str, bytes]) -> bool:
        return not self._changes(stored)

    def run(self, tx: Tx) -> None:
        changes = self._changes(Meta().run(tx))
        insert(tx, "meta (name, body)", changes, "ON CONFLICT (name) DO UPDATE SET body = excluded.body")


def changes_rules(published: bytes | None, config: Config) -> bool:
    try:
        return json.decode(published or b"", type=Config).preferences != config.preferences
    except DecodeError:
        return True


class Reconsider(Op[int | None], frozen=True):
    """Under other rules any scope may have something to activate, expire or delete.

    Makes one page of scopes due, and returns where the next starts.
    """

    after: int
    limit: int = 5000

    def run(self, tx: Tx) -> int | None:
        page = tx.rows(
            "SELECT vault FROM scopes WHERE vault > ? ORDER BY vault LIMIT ?", self.after, self.limit
        )
        if not page:
            return None
        last: int = page[-1][0]
        tx.run(
            "UPDATE scopes SET due = 0 WHERE vault IN (SELECT vault FROM scopes"
            f" WHERE vault > ? AND vault <= ? AND due IS NOT NULL {tx.skip_locked})",
            *(self.after, last),
        )
        return last


class Due(Read[list[bytes]], frozen=True):
    now: int
    limit: int

    def run(self, tx: Tx) -> list[bytes]:
        found = tx.rows("SELECT vault FROM scopes WHERE due <= ? ORDER BY due LIMIT ?", self.now, self.limit)
        held = vaults.behind(tx, [alias for (alias,) in found])
        return [held[alias][0] for (alias,) in found if alias in held]


class Postpone(Op[None], frozen=True):
    """Send a scope that cannot be swept to the back, so that it keeps no other from its turn."""

    scope: bytes
    until: int

    def user(self) -> bytes:
        return self.scope[:USER_BYTES]

    def run(self, tx: Tx) -> None:
        alias = vaults.of(tx, self.scope).alias
        tx.run("UPDATE scopes SET due = ? WHERE vault = ? AND due < ?", self.until, alias, self.until)


class Confirmed(Read[int], frozen=True):
    """The time by which something may be ended for good."""

    now: int

    def run(self, tx: Tx) -> int:
        return clock.confirmed(tx, self.now)


class Prune(Op[bool], frozen=True):
    """Delete up to `limit` expired rows from each table. True if one may have more."""

    now: int
    window: int
    limit: int

    def run(self, tx: Tx) -> bool:
        clock.note(tx, self.now)
        jobs.bring_back(tx, self.now)
        now = clock.confirmed(tx, self.now)
        kept = {
            "receipts": (tx.row_address, self.window),
            "operations": ("id", self.window),
            "dead_ids": ("id", self.window),
            "entries": (tx.row_address, ENTRY_TTL),
            "pins": (tx.row_address, CALL_RETENTION),
            "sessions": (tx.row_address, CALL_RETENTION),
            "audit": (tx.row_address, CALL_RETENTION),
            "dead_calls": ("id", CALL_RETENTION),
        }
        deleted = [
            tx.run(
                f"DELETE FROM {table} WHERE {key} IN"
                f" (SELECT {key} FROM {table} WHERE at < ? LIMIT ? {tx.skip_locked})",
                *(now - retention, self.limit),
            )
            for table, (key, retention) in kept.items()
        ]
        return max(*deleted, self._prune_names(tx, now)) >= self.limit

    def _prune_names(self, tx: Tx, now: int) -> int:
        """Delete the names of users whose approvals have all expired.

        The others get their latest time here, which spares every call a write to `names`.
        """
        found = tx.rows(
            f"SELECT vault FROM names WHERE at < ? LIMIT ? {tx.skip_locked}",
            now - CALL_RETENTION,
            self.limit,
        )
        # The sum keeps a planner from walking the index on `at` through everyone's rows.
        latest = ", ".join(f"(SELECT max(at + 0) FROM {table} WHERE vault = ?)" for table in _NAMED)
        for (alias,) in found:
            [row] = tx.rows(f"SELECT {latest}", *[alias] * len(_NAMED))
            if times := [at for at in row if at is not None]:
                tx.run("UPDATE names SET at = ? WHERE vault = ?", max(times), alias)
            else:
                tx.run("DELETE FROM names WHERE vault = ?", alias)
        return len(found)


class Probe(Op[None], frozen=True):
    """A trial write. It needs about as much free space as a batch of turns, and keeps nothing."""

    def run(self, tx: Tx) -> None:
        tx.run(
            "INSERT INTO meta (name, body) VALUES ('probe', ?) ON CONFLICT (name) DO NOTHING",
            bytes(64 * 1024),
        )
        tx.run("DELETE FROM meta WHERE name = 'probe'")


class Outstanding(Struct, frozen=True):
    purges: int
    outbox: int
    stuck: int


class CountOutstanding(Read[Outstanding], frozen=True):
    def run(self, tx: Tx) -> Outstanding:
        [row] = tx.rows(
            "SELECT wanted - done, (SELECT count(*) FROM outbox),"
            " (SELECT count(*) FROM outbox WHERE attempts >= ?) FROM purge",
            STUCK_AFTER,
        )
        return Outstanding(*row)
