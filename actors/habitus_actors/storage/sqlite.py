"""The SQLite store."""

import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import anyio

from habitus_codecs.errors import HabitusError
from habitus_runtime import in_thread

from . import files, schema, stamps
from .batch import run_batch
from .damage import damaged_rows
from .sqlite_file import MOMENT, SqliteFile
from .store import Diagnosis, Locked, Op, Progress

if TYPE_CHECKING:
    import sqlite_anyio

T = TypeVar("T")

PATIENCE = 5.0  # seconds that a lock is waited for
_BULK_CACHE_KIB = 128 * 1024
_READER_PATIENCE = 0.1  # seconds; a checkpoint holds up every user while it waits for a reader


class Snapshot:
    """Reads whole tables as they stood at one moment. Afterwards `outdated` says if others wrote since."""

    outdated = False

    def __init__(self, connection: "sqlite_anyio.Connection", version: int) -> None:
        self._connection, self.version = connection, version

    async def columns(self, table: str) -> str:
        """Return a table's column names, with commas between."""
        found = await (await self.select(f"pragma_table_info('{table}')", "name")).fetchall()
        return ", ".join(name for (name,) in found)

    async def select(self, table: str, columns: str) -> "sqlite_anyio.Cursor":
        return await self._connection.execute(f"SELECT {columns} FROM {table}")

    async def count(self, table: str) -> int:
        return int((await (await self.select(table, "count(*)")).fetchall())[0][0])


class SqliteStore:
    """The `Store` for one SQLite file. Each method does all its work in one trip to another thread."""

    scrubs = True

    def __init__(self, path: Path) -> None:
        self.files = tuple(f"{path}{suffix}" for suffix in files.SUFFIXES)
        self.patience = PATIENCE
        self._path, self._tx = path, SqliteFile(path, PATIENCE)

    @classmethod
    async def open(cls, database: str | os.PathLike[str], *, create: bool, upgrade: Progress | None) -> Self:
        """Open the file. Without `upgrade`, an older schema is left as it is, and serves only for copying."""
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
            await in_thread(store._tx.open, create, upgrade)
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_NOTADB":
                raise HabitusError("foreign-database", f"{path} is not a Habitus database") from None
            raise HabitusError("unavailable", f"cannot open {path}: {error}") from None
        except OSError as error:
            raise HabitusError("invalid-path", f"cannot open {path}: {error.strerror}") from None
        return store

    async def run(self, ops: Sequence[Op[Any]]) -> list[object]:
        # One hop for the whole batch: a cancellation between two statements could lose half of it.
        try:
            return await self._use(_run_bulk if any(op.bulky for op in ops) else run_batch, ops)
        except HabitusError as error:
            return [HabitusError(error.code, error.message) for _ in ops]

    async def purge(self) -> bool:
        try:
            return await self._use(_purge)
        except Locked:
            raise
        except HabitusError:
            return False

    async def diagnose(self) -> Diagnosis:
        problems: list[str] = []
        try:
            await self._use(_examine, problems)
        except HabitusError as error:
            problems.append(error.message)
        return Diagnosis(f"SQLite {sqlite3.sqlite_version}", schema.VERSION, tuple(problems))

    async def backup(self, target: Path) -> None:
        try:
            files.create(target)
        except OSError as error:
            raise HabitusError("invalid-path", f"cannot create {target}: {error.strerror}") from None
        try:
            await (await self._interruptible()).execute("VACUUM INTO ?", (str(target),))
            if self._tx.version == schema.VERSION:
                await in_thread(_stamp_anew, target)
        except BaseException as error:
            target.unlink()
            if isinstance(error, sqlite3.Error):
                raise HabitusError("unavailable", f"the backup failed: {error}") from None
            raise

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        """Read whole tables as of one moment. If the block fails, the caller must close the store."""
        connection = await self._interruptible()

        async def ask(sql: str) -> object:
            return await (await connection.execute(sql)).fetchall()

        try:
            before = await ask("PRAGMA data_version")
            await ask("BEGIN")
            yield (snapshot := Snapshot(connection, self._tx.version))
            await ask("ROLLBACK")
            snapshot.outdated = await ask("PRAGMA data_version") != before
        except sqlite3.Error as error:
            raise HabitusError("unavailable", f"cannot read {self._path}: {error}") from None

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await in_thread(self._tx.close)

    async def _interruptible(self) -> "sqlite_anyio.Connection":
        """Wrap the connection in sqlite-anyio, so that a cancellation interrupts a long statement."""
        import sqlite_anyio

        return await self._use(lambda file: sqlite_anyio.Connection(file.connection))

    async def _use(self, step: Callable[..., T], *args: object) -> T:
        """Run `step(file, *args)` on a thread, after checking that the file is still the one we opened."""

        def use() -> T:
            with self._tx.busy:
                try:
                    self._tx.ready()
                    return step(self._tx, *args)
                except (sqlite3.Error, OSError) as error:
                    raise HabitusError("unavailable", f"the database failed: {error}") from None

        return await in_thread(use)


def _run_bulk(file: SqliteFile, ops: Sequence[Op[Any]]) -> list[object]:
    """Run a batch with a large page cache. With the usual one, an erase would write each page many times."""
    [(usual,)] = file.rows("PRAGMA cache_size")
    file.rows(f"PRAGMA cache_size = -{_BULK_CACHE_KIB}")
    try:
        return run_batch(file, ops)
    finally:
        file.rows(f"PRAGMA cache_size = {usual}")


def _stamp_anew(backup: Path) -> None:
    """Give a backup a stamp of its own, so that the original's log is never taken for the backup's.

    This commit also syncs the backup to the disk.
    """
    with closing(sqlite3.connect(backup, isolation_level=None)) as connection:
        connection.execute(stamps.RENEW)


def _purge(file: SqliteFile) -> bool:
    """Copy the write-ahead log into the file and empty it, or return False if a reader is in the way.

    Until then both still hold the keys that a forget has wiped.
    """
    if file.rows("SELECT wanted = done FROM purge") == [(1,)]:
        return True
    with file.locked():
        file.wait_for_sqlite(_READER_PATIENCE)
        try:
            # A blocked checkpoint raises nothing: only its result row tells.
            if file.rows("PRAGMA wal_checkpoint(TRUNCATE)") != [(0, 0, 0)]:
                return False
            file.run("UPDATE purge SET done = wanted")
            file.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            return True
        finally:
            file.wait_for_sqlite(MOMENT)


def _examine(file: SqliteFile, problems: list[str]) -> None:
    """Add SQLite's own complaints and the damaged rows to `problems`. Raise if the files are not private."""
    try:
        file.run("BEGIN")
        problems += [
            f"integrity: {line}" for (line,) in file.rows("PRAGMA integrity_check(10)") if line != "ok"
        ]
        problems += damaged_rows(file)
    except sqlite3.Error as error:
        problems.append(f"integrity: {error}")
    finally:
        file.connection.rollback()
    files.require_private(file.path)
