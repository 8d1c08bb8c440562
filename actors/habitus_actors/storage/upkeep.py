"""Operations on the database as a whole: its settings, deleting what has expired, and its health."""

from msgspec import DecodeError, Struct, json

from habitus_codecs.config import DAY, Config
from habitus_codecs.identity import USER_BYTES

from ..approvals.entries import ENTRY_TTL
from . import clock, jobs, vaults
from .store import Op, Read, Tx, insert

CALL_RETENTION = 90 * DAY  # for the records of calls, sessions and the audit
STUCK_AFTER = 5  # failed attempts to deliver a job
_TABLES_THAT_KEEP_A_NAME = ("entries", "audit", "pins")
_PROBE_BYTES = 64 * 1024


class Meta(Read[dict[str, bytes]], frozen=True):
    """Returns the table `meta` by name: the secret, the host's settings and the clock's readings."""

    def run(self, tx: Tx) -> dict[str, bytes]:
        return {row[0]: row[1] for row in tx.rows("SELECT name, body FROM meta")}


class Publish(Op[None], frozen=True):
    """Stores the host's settings, for the command line and the settings page.

    Attributes:
        removals: Which of `jobs.REMOVAL_METHODS` the host's memory has, or None if it has no memory.
    """

    config: Config
    has_reviewer: bool
    removals: list[str] | None

    def _changes(self, stored: dict[str, bytes]) -> list[tuple[str, bytes]]:
        """Return the rows of `meta` that differ from what is stored."""
        settings: dict[str, object] = {"config": self.config, "reviewer": self.has_reviewer}
        if self.removals is not None or "removals" not in stored:  # Another host may have a memory.
            settings["removals"] = self.removals or []
        rows = [(name, json.encode(value)) for name, value in settings.items()]
        return [(name, body) for name, body in rows if stored.get(name) != body]

    def is_stored(self, stored: dict[str, bytes]) -> bool:
        """Tell whether `stored`, the result of `Meta`, already holds these settings."""
        return not self._changes(stored)

    def run(self, tx: Tx) -> None:
        changes = self._changes(Meta().run(tx))
        insert(tx, "meta (name, body)", changes, "ON CONFLICT (name) DO UPDATE SET body = excluded.body")


def changes_rules(published: bytes | None, config: Config) -> bool:
    """Tell whether `config` has other rules for preferences than the stored one. If in doubt, it has."""
    try:
        return json.decode(published or b"", type=Config).preferences != config.preferences
    except DecodeError:
        return True


class Reconsider(Op[int | None], frozen=True):
    """Makes one page of scopes due for maintenance, since other rules may activate or expire something.

    Start with `after=0`. It returns the `after` for the next page, or None if no scope was left.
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
    """Returns the digests of up to `limit` scopes that are due for maintenance, the longest due first."""

    now: int
    limit: int

    def run(self, tx: Tx) -> list[bytes]:
        found = tx.rows("SELECT vault FROM scopes WHERE due <= ? ORDER BY due LIMIT ?", self.now, self.limit)
        aliases = [alias for (alias,) in found]
        scope_of = {alias: scope for alias, (scope, _) in vaults.behind(tx, aliases).items()}
        return [scope_of[alias] for alias in aliases if alias in scope_of]


class Postpone(Op[None], frozen=True):
    """Puts off the maintenance of a scope that cannot be swept, so that the others get their turn."""

    scope: bytes
    until: int

    def user(self) -> bytes:
        return self.scope[:USER_BYTES]

    def run(self, tx: Tx) -> None:
        alias = vaults.of(tx, self.scope).alias
        tx.run("UPDATE scopes SET due = ? WHERE vault = ? AND due < ?", self.until, alias, self.until)


class Confirmed(Read[int], frozen=True):
    """Returns the confirmed time, by which something may be ended for good. See `clock.py`."""

    now: int

    def run(self, tx: Tx) -> int:
        return clock.confirmed(tx, self.now)


class Prune(Op[bool], frozen=True):
    """Records the clock, and deletes up to `limit` expired rows from each table.

    It returns True if some table may have more. `window` is how long evidence and its receipts are kept.
    """

    now: int
    window: int
    limit: int

    def run(self, tx: Tx) -> bool:
        clock.note(tx, self.now)
        jobs.make_far_jobs_due(tx, self.now)
        now = clock.confirmed(tx, self.now)
        key_and_retention = {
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
            for table, (key, retention) in key_and_retention.items()
        ]
        return max(*deleted, self._prune_names(tx, now)) >= self.limit

    def _prune_names(self, tx: Tx, now: int) -> int:
        """Delete the names of users whose approvals have all expired, and return how many were examined.

        If the user still has rows, the name is redated to the latest of them. Doing that here means that a
        check of a tool call never has to write to `names`.
        """
        found = tx.rows(
            f"SELECT vault FROM names WHERE at < ? LIMIT ? {tx.skip_locked}",
            now - CALL_RETENTION,
            self.limit,
        )
        # Adding 0 keeps a planner from walking the index on `at` through everyone's rows.
        latest = ", ".join(
            f"(SELECT max(at + 0) FROM {table} WHERE vault = ?)" for table in _TABLES_THAT_KEEP_A_NAME
        )
        for (alias,) in found:
            [row] = tx.rows(f"SELECT {latest}", *[alias for _ in _TABLES_THAT_KEEP_A_NAME])
            if times := [at for at in row if at is not None]:
                tx.run("UPDATE names SET at = ? WHERE vault = ?", max(times), alias)
            else:
                tx.run("DELETE FROM names WHERE vault = ?", alias)
        return len(found)


class Probe(Op[None], frozen=True):
    """Tests whether writes work. It needs about as much space as a batch of turns, and keeps nothing."""

    def run(self, tx: Tx) -> None:
        tx.run(
            "INSERT INTO meta (name, body) VALUES ('probe', ?) ON CONFLICT (name) DO NOTHING",
            bytes(_PROBE_BYTES),
        )
        tx.run("DELETE FROM meta WHERE name = 'probe'")


class Outstanding(Struct, frozen=True):
    """The background work that has yet to be done."""

    purges: int  # forgets whose keys are still in the files
    outbox: int  # jobs that the memory has not taken
    stuck: int  # those of the jobs that have been tried `STUCK_AFTER` times or more


class CountOutstanding(Read[Outstanding], frozen=True):
    """Counts the background work that has yet to be done."""

    def run(self, tx: Tx) -> Outstanding:
        [(purges, outbox, stuck)] = tx.rows(
            "SELECT wanted - done, (SELECT count(*) FROM outbox),"
            " (SELECT count(*) FROM outbox WHERE attempts >= ?) FROM purge",
            STUCK_AFTER,
        )
        return Outstanding(purges, outbox, stuck)
