"""The SQLite store."""

import os
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import anyio
import sqlite_anyio

from habitus_codecs.errors import HabitusError

from . import files, schema
from .batch import run_batch
from .damage import damaged_rows
from .store import Diagnosis, Op

T = TypeVar("T")

APPLICATION_ID = 0x48414249  # "HABI"
PATIENCE = 5.0  # seconds that a lock is waited for
_READER_PATIENCE_MS = 100  # a checkpoint holds up every user while it waits for a reader
_PRAGMAS = ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY")


class _Connection(sqlite3.Connection):
    """Closing waits for a thread that native asyncio cancellation has left running, which it would crash."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.busy = threading.RLock()

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        with self.busy:
            return super().execute(sql, parameters)

    def close(self) -> None:
        with self.busy:
            super().close()


class _Tx:
    Error: type[Exception] = sqlite3.Error
    skip_locked = ""
    scrubs = True
    era = 0

    def __init__(self, connection: sqlite3.Connection, lock: files.Lock) -> None:
        self._connection, self._lock = connection, lock

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, params).fetchall()

    def run(self, sql: str, *params: object) -> int:
        return self._connection.execute(sql, params).rowcount

    def begin(self, users: set[bytes]) -> None:
        self._lock.acquire()
        self.run("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.run("COMMIT")
        self._lock.release()

    def rollback(self) -> None:
        try:
            self._connection.rollback()
        finally:
            self._lock.release()

    def describe(self, error: Exception) -> str:
        return str(error)


class Snapshot:
    """Whole tables as they stood at one moment. Once it ends, `outdated` says if others have written."""

    outdated = False

    def __init__(self, connection: sqlite_anyio.Connection) -> None:
        self._connection = connection

    async def select(self, table: str, columns: str = "*") -> sqlite_anyio.Cursor:
        return await self._connection.execute(f"SELECT {columns} FROM {table}")

    async def count(self, table: str) -> int:
        return int((await (await self.select(table, "count(*)")).fetchall())[0][0])


class SqliteStore:
    scrubs = True
    _raw: _Connection
    _connection: sqlite_anyio.Connection

    def __init__(self, path: Path) -> None:
        self.files = tuple(f"{path}{suffix}" for suffix in files.SUFFIXES)
        self._path = path
        self._thread = anyio.CapacityLimiter(1)  # our own, so that a host's busy thread pool cannot stall us

    @classmethod
    async def open(cls, database: str | os.PathLike[str], *, create: bool) -> Self:
        if os.fspath(database) in ("", ":memory:") or "\0" in os.fspath(database):
            raise HabitusError(
                "invalid-path", "name a database file; for a temporary one see habitus.testing"
            )
        try:
            path = Path(database).expanduser().absolute()
        except RuntimeError:
            raise HabitusError("invalid-path", f"{database} names no user's home folder") from None
        store = cls(path)
        try:
            await store._open(create)
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_NOTADB":
                raise HabitusError("foreign-database", f"{path} is not a Habitus database") from None
            raise HabitusError("unavailable", f"cannot open {path}: {error}") from None
        except OSError as error:
            raise HabitusError("invalid-path", f"cannot open {path}: {error.strerror}") from None
        return store

    async def _open(self, create: bool) -> None:
        self._lock = await self._hop(self._prepare, create)
        try:
            async with self._locked():
                self._raw = await self._hop(self._connect)
                self._connection, self._tx = sqlite_anyio.Connection(self._raw), _Tx(self._raw, self._lock)
                try:
                    await self._set_up()
                except BaseException:
                    await self._connection.close()
                    raise
        except BaseException:
            self._lock.close()
            raise

    def _prepare(self, create: bool) -> files.Lock:
        size = self._path.stat().st_size if self._path.is_file() else 0
        if not size and not create and not self._path.is_dir():
            raise HabitusError("not-found", f"there is no database at {self._path}")
        files.require_private(self._path)
        if size and not os.path.exists(f"{self._path}.lock"):  # put nothing beside a file that is not ours
            probe = self._connect()
            try:
                self._version(probe)
            finally:
                probe.close()
        files.make_folder(self._path.parent)
        return files.Lock(self._path, PATIENCE)

    def _connect(self) -> _Connection:
        with suppress(FileExistsError):
            files.create(self._path)
        return sqlite3.connect(
            self._path,
            PATIENCE,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
            cached_statements=512,
        )

    def _version(self, connection: sqlite3.Connection) -> int:
        [(owner, version, tables)] = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchall()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise HabitusError("foreign-database", f"{self._path} is not a Habitus database")
        schema.require_known(version)
        return int(version)

    async def _set_up(self) -> None:
        version = await self._hop(self._version, self._raw)
        if await self._one("PRAGMA journal_mode = WAL") != ("wal",):
            raise HabitusError("invalid-path", f"{self._path} is on a file system that cannot hold a WAL")
        for pragma in _PRAGMAS:
            await self._one(f"PRAGMA {pragma}")
        if version < schema.VERSION:
            await self._connection.execute("BEGIN IMMEDIATE")
            await self._hop(
                lambda: schema.migrate(self._tx, version, bytes="BLOB", clustered="WITHOUT ROWID")
            )
            await self._connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            await self._connection.execute(f"PRAGMA user_version = {schema.VERSION}")
            await self._connection.commit()

    async def run(self, ops: Sequence[Op[Any]]) -> list[object]:
        # One hop for the whole batch: a cancellation between two statements could lose half of it.
        return await self._hop(self._run, ops)

    def _run(self, ops: Sequence[Op[Any]]) -> list[object]:
        with self._raw.busy:
            return run_batch(self._tx, ops)

    async def purge(self) -> bool:
        """`secure_delete` leaves stale copies in live pages, and only VACUUM removes those."""
        try:
            if await self._one("SELECT wanted = done FROM purge") == (1,):
                return True
            async with self._locked():
                wanted, vacuumed = await self._one("SELECT wanted, vacuumed FROM purge")
                if vacuumed < wanted:
                    async with self._pragma("temp_store", "FILE", "MEMORY"):
                        await self._one("VACUUM")
                    await self._one("UPDATE purge SET vacuumed = wanted")
                async with self._pragma("busy_timeout", _READER_PATIENCE_MS, int(PATIENCE * 1000)):
                    # A blocked checkpoint raises nothing: only its result row tells.
                    if await self._one("PRAGMA wal_checkpoint(TRUNCATE)") != (0, 0, 0):
                        return False
                    await self._one("UPDATE purge SET done = vacuumed")
                    await self._one("PRAGMA wal_checkpoint(TRUNCATE)")
                return True
        except (sqlite3.Error, HabitusError):
            return False

    async def diagnose(self) -> Diagnosis:
        problems = []
        try:
            found = await (await self._connection.execute("PRAGMA integrity_check(10)")).fetchall()
            problems += [f"integrity: {line}" for (line,) in found if line != "ok"]
            problems += await self._hop(damaged_rows, self._tx)
            files.require_private(self._path)
        except sqlite3.Error as error:
            problems.append(f"integrity: {error}")
        except HabitusError as error:
            problems.append(error.message)
        return Diagnosis(f"SQLite {sqlite3.sqlite_version}", schema.VERSION, tuple(problems))

    async def backup(self, target: Path) -> None:
        try:
            files.create(target)
        except OSError as error:
            raise HabitusError("invalid-path", f"cannot create {target}: {error.strerror}") from None
        try:
            await self._connection.execute("VACUUM INTO ?", (str(target),))
        except BaseException as error:
            target.unlink()
            if isinstance(error, sqlite3.Error):
                raise HabitusError("unavailable", f"the backup failed: {error}") from None
            raise

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        """After a failure, close the store."""
        try:
            before = await self._one("PRAGMA data_version")
            await self._one("BEGIN")
            yield (snapshot := Snapshot(self._connection))
            await self._one("ROLLBACK")
            snapshot.outdated = await self._one("PRAGMA data_version") != before
        except sqlite3.Error as error:
            raise HabitusError("unavailable", f"cannot read {self._path}: {error}") from None

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            with suppress(HabitusError):  # only the last connection checkpoints, and that is not us then
                await self._hop(self._lock.acquire)
            try:
                await self._connection.close()
            finally:
                self._lock.close()

    async def _hop(self, step: Callable[..., T], *args: object) -> T:
        return await anyio.to_thread.run_sync(step, *args, limiter=self._thread)

    async def _one(self, sql: str) -> tuple[Any, ...]:
        found = await (await self._connection.execute(sql)).fetchall()
        return found[0] if found else ()

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        await self._hop(self._lock.acquire)
        try:
            yield
        finally:
            self._lock.release()

    @asynccontextmanager
    async def _pragma(self, name: str, value: object, afterwards: object) -> AsyncIterator[None]:
        await self._one(f"PRAGMA {name} = {value}")
        try:
            yield
        finally:
            await self._one(f"PRAGMA {name} = {afterwards}")
