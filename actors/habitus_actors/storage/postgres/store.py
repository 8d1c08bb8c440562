"""The PostgreSQL store. It reconnects, and finds out what became of a commit whose answer was lost."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import anyio
import psycopg

from habitus_codecs.errors import HabitusError

from .. import schema
from ..batch import run_batch
from ..store import NO_SERVER_BACKUP, Diagnosis, Op, Progress
from ..upkeep import Meta
from . import layout
from .connection import STATEMENT, Connection, parse

T = TypeVar("T")

# For this many seconds after losing the connection, a batch waits for the server. Later ones try once each.
GRACE = 3.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5  # seconds between two attempts to reconnect


class Client:
    """Owns a connection, and runs blocking steps on a thread, one at a time.

    A cancelled caller never waits for the server.
    """

    def __init__(self, url: str) -> None:
        self._options = parse(url)
        self._connection: Connection | None = None
        self._thread = anyio.CapacityLimiter(1)  # our own, so that a host's busy thread pool cannot stall us
        self._busy = threading.Lock()  # an abandoned step has left the limiter, but still holds this
        self._closed = threading.Event()

    async def hop(self, step: Callable[..., T], *args: object) -> T:
        """Run `step(*args)` on the thread. If the caller is cancelled, the step still runs to its end."""
        return await anyio.to_thread.run_sync(
            self._step, step, args, limiter=self._thread, abandon_on_cancel=True
        )

    def _step(self, step: Callable[..., T], args: tuple[object, ...]) -> T:
        """Run one step, and turn a driver's error into ours. Close the connection if that was put off."""
        try:
            with self._busy:
                try:
                    return step(*args)
                except psycopg.Error as error:
                    failure = self._failure(error)
            raise failure  # The driver's error may quote a value, so it must not become the context.
        finally:
            self._close_if_idle()

    def _failure(self, error: Exception) -> HabitusError:
        assert self._connection is not None
        return HabitusError("unavailable", f"the database failed: {self._connection.describe(error)}")

    def connect(self) -> Connection:
        """Close any earlier connection, and return a new one that is set up. This blocks."""
        if self._connection:
            self._connection.close()
        self._require_open()
        self._connection = connection = Connection(self._options)
        self._require_open()  # A close may have come while we were connecting.
        connection.refuse_transaction_pooling(self._options)
        connection.set_up()
        return connection

    def _require_open(self) -> None:
        if self._closed.is_set():
            raise HabitusError("unavailable", "the runtime closed first; send the same id again")

    async def close(self) -> None:
        """Close without waiting. A running step is cut off, and closes the connection as it ends."""
        self._closed.set()
        if not self._close_if_idle() and self._connection:
            self._connection.cut()

    def _close_if_idle(self) -> bool:
        """Close the connection if `close` was called and no step is running, and tell whether that was so."""
        if not (self._closed.is_set() and self._busy.acquire(blocking=False)):
            return False
        if self._connection:
            self._connection.close()
        self._busy.release()
        return True


class PostgresStore(Client):
    """The `Store` for a server. It has no files of its own, and cannot scrub those of the server."""

    files: tuple[str, ...] = ()
    scrubs = False
    patience = STATEMENT

    _tx: Connection
    _secret: bytes
    _lost_at: float | None = None  # when the present outage was noticed, on the monotonic clock
    _retry_at = 0.0  # No attempt to reconnect comes before this time.
    _pause = 0.0  # seconds from the next failed attempt to the one after it

    @classmethod
    async def open(cls, url: str, *, create: bool, upgrade: Progress) -> Self:
        """Connect, and create or upgrade the schema. A cancellation closes the connection."""
        store = cls(url)
        try:
            await store.hop(store._open, create, upgrade)
        except BaseException:
            await store.close()
            raise
        return store

    def _open(self, create: bool, upgrade: Progress) -> None:
        self._tx = tx = self.connect()
        tx.run("BEGIN")
        if (version := layout.enter(tx, create=create)) < schema.VERSION:
            with tx.patient():
                layout.migrate(tx, version, schema.VERSION, upgrade)
        self._secret = Meta().run(tx)["secret"]
        tx.run("COMMIT")
        tx.expect(self._secret)

    def _connected(self) -> Connection:
        """Return a connection to our database that has just answered. Reconnect if need be, or raise."""
        try:
            self._tx.expect(self._secret)
        except psycopg.Error:
            if not self._tx.lost:
                raise
        while self._tx.lost:
            if self._lost_at is None:
                self._lost_at, self._pause = time.monotonic(), _FIRST_PAUSE
            self._closed.wait(self._retry_at - time.monotonic())
            if failure := self._reconnect():
                self._retry_at = time.monotonic() + self._pause * random.uniform(0.5, 1)
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
                if self._closed.is_set() or time.monotonic() > self._lost_at + GRACE:
                    raise failure
        self._lost_at = None
        return self._tx

    def _reconnect(self) -> HabitusError | None:
        """Try once to connect again, and return the failure, or None on success."""
        try:
            tx = self.connect()
            tx.expect(self._secret)
        except psycopg.Error as error:
            return self._failure(error)
        except HabitusError as refusal:
            return refusal
        self._tx = tx
        return None

    async def run(self, ops: Sequence[Op[Any]]) -> list[object]:
        """Commit a batch, and return each result or error. After a cancellation it may still commit."""
        try:
            return await self.hop(self._run, ops)
        except HabitusError as error:
            return [HabitusError(error.code, error.message) for _ in ops]

    def _run(self, ops: Sequence[Op[Any]]) -> list[object]:
        """Run a batch, and run it once more if the connection broke and the first run left nothing."""
        for _ in range(2):
            tx = self._connected()
            results = run_batch(tx, ops)
            if not tx.lost or (tx.in_doubt and self._has_committed(tx)):
                return results
        raise HabitusError("unavailable", "the connection to the database keeps breaking")

    def _has_committed(self, lost: Connection) -> bool:
        """Ask over a new connection whether a commit that was in doubt took effect. Raise if none answers."""
        try:
            return self._connected().has_committed(lost)
        except (HabitusError, psycopg.Error):
            pass
        raise HabitusError(
            "unavailable", "the database went away during a commit, which may stand; send the same id again"
        )

    async def purge(self) -> bool:
        """Report the purge as done. What the server's files keep of deleted rows is out of our reach."""
        return True

    async def diagnose(self) -> Diagnosis:
        return await self.hop(lambda: layout.diagnose(self._connected()))

    async def backup(self, target: Path) -> None:
        raise HabitusError("invalid-input", NO_SERVER_BACKUP)
