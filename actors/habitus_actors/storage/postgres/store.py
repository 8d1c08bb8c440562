"""The store on a server: it reconnects, and settles a commit whose answer was lost."""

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

GRACE = 3.0  # seconds after a loss in which a batch waits for the server; later ones try once each
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5


class Client:
    """Runs blocking steps on a thread, one at a time. A cancelled caller never waits for the server."""

    def __init__(self, url: str) -> None:
        self._options = parse(url)
        self._connection: Connection | None = None
        self._thread = anyio.CapacityLimiter(1)  # our own, so that a host's busy thread pool cannot stall us
        self._busy = threading.Lock()  # an abandoned step has left the limiter, but still holds this
        self._closed = threading.Event()

    async def hop(self, step: Callable[..., T], *args: object) -> T:
        return await anyio.to_thread.run_sync(
            self._step, step, args, limiter=self._thread, abandon_on_cancel=True
        )

    def _step(self, step: Callable[..., T], args: tuple[object, ...]) -> T:
        try:
            with self._busy:
                try:
                    return step(*args)
                except psycopg.Error as error:
                    failure = self._failure(error)
            raise failure  # outside the handler: the driver's error may quote a value
        finally:
            self._close_if_idle()

    def _failure(self, error: Exception) -> HabitusError:
        assert self._connection is not None
        return HabitusError("unavailable", f"the database failed: {self._connection.describe(error)}")

    def connect(self) -> Connection:
        if self._connection:
            self._connection.close()
        self._require_open()
        self._connection = connection = Connection(self._options)
        self._require_open()
        connection.refuse_transaction_pooling(self._options)
        connection.set_up()
        return connection

    def _require_open(self) -> None:
        if self._closed.is_set():
            raise HabitusError("unavailable", "the runtime closed first; send the same id again")

    async def close(self) -> None:
        self._closed.set()
        if not self._close_if_idle() and self._connection:
            self._connection.cut()

    def _close_if_idle(self) -> bool:
        if not (self._closed.is_set() and self._busy.acquire(blocking=False)):
            return False
        if self._connection:
            self._connection.close()
        self._busy.release()
        return True


class PostgresStore(Client):
    files: tuple[str, ...] = ()
    scrubs = False
    patience = STATEMENT

    _tx: Connection
    _secret: bytes
    _lost_at: float | None = None
    _retry_at = _pause = 0.0

    @classmethod
    async def open(cls, url: str, *, create: bool, upgrade: Progress) -> Self:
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
        """A connection that has just answered, from the database that we opened."""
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
        try:
            return await self.hop(self._run, ops)
        except HabitusError as error:
            return [HabitusError(error.code, error.message) for _ in ops]

    def _run(self, ops: Sequence[Op[Any]]) -> list[object]:
        """A batch runs a second time only when the first is known to have left nothing."""
        for _ in range(2):
            tx = self._connected()
            results = run_batch(tx, ops)
            if not tx.lost or (tx.in_doubt and self._settle(tx)):
                return results
        raise HabitusError("unavailable", "the connection to the database keeps breaking")

    def _settle(self, lost: Connection) -> bool:
        try:
            return self._connected().has_committed(lost)
        except (HabitusError, psycopg.Error):
            pass
        raise HabitusError(
            "unavailable", "the database went away during a commit, which may stand; send the same id again"
        )

    async def purge(self) -> bool:
        """The rows are gone. What the server's files keep of them is out of our reach."""
        return True

    async def diagnose(self) -> Diagnosis:
        return await self.hop(lambda: layout.diagnose(self._connected()))

    async def backup(self, target: Path) -> None:
        raise HabitusError("invalid-input", NO_SERVER_BACKUP)
