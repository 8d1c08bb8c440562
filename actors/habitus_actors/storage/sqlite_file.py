"""One process's hold on a SQLite file: its connection, its lock, and whether it is still the same file."""

import os
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from habitus_codecs.errors import HabitusError

from . import files, forks, schema, stamps
from .store import PAGE, Locked, Progress

APPLICATION_ID = 0x48414249  # "HABI"
# Only with fullfsync does a sync reach the disk on macOS.
_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    "foreign_keys = ON",
    "temp_store = MEMORY",
)
MOMENT = 0.02  # seconds that a write waits for the lock before it lets reads pass
_COURTESY = 0.25  # seconds that opening and closing wait for the lock, which they can usually do without
_LEAVING = 1.0  # seconds that an upgrade waits for a short command to end
_execute = sqlite3.Connection.execute  # for those who hold `busy` already


class ForeignLog(HabitusError):
    """The log beside the database belongs to a file that has been replaced."""


class _Connection(sqlite3.Connection):
    busy: threading.RLock

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        with self.busy:  # for sqlite-anyio's statements, which come on a thread of its own
            return super().execute(sql, parameters)


class SqliteFile:
    """The `Tx` for SQLite. It disconnects for a fork, and `ready` connects again.

    Whoever uses it holds `busy`, so that neither a fork nor a close comes in the middle of their work. Native
    asyncio cancellation leaves a thread running, which a close would crash.
    """

    Error: type[Exception] = sqlite3.Error
    skip_locked = ""
    begin_snapshot = "BEGIN"
    row_address = "rowid"
    scrubs = True
    connection: _Connection

    def __init__(self, path: Path, patience: float) -> None:
        self.path, self.patience = path, patience
        self.busy = threading.RLock()
        self.connected_in: int | None = None
        self.vaults: OrderedDict[bytes, Any] = OrderedDict()
        self._closed = self._is_overwritten = False
        self._last_change: object = None
        self._changes = 0
        self._cookie: object = None
        forks.watch(self)

    def open(self, create: bool, upgrade: Progress | None) -> None:
        """With no `upgrade` an older schema stays as it is, and is good only for copying."""
        with self.busy:
            size = self.path.stat().st_size if self.path.is_file() else 0
            if not size and not create and not self.path.is_dir():
                raise HabitusError("not-found", f"there is no database at {self.path}")
            files.require_private(self.path)
            if size and not os.path.exists(f"{self.path}.lock"):  # put nothing beside a file that is not ours
                with closing(self._new_connection()) as self.connection:
                    self._version()
            files.make_folder(self.path.parent)
            with suppress(FileExistsError):
                files.create(self.path)
            with self._connecting():
                self.version = self._version()
                if self.version < schema.VERSION and upgrade:
                    self._migrate(upgrade)
                self._file, self._database = files.identity(self.path), self._identity()

    def _new_connection(self) -> _Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            uri=True,
            timeout=self.patience,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
            cached_statements=512,
        )
        connection.busy = self.busy
        return connection

    @contextmanager
    def _connecting(self) -> Iterator[None]:
        """Connect. The block runs before anything is written to the file, so it may still refuse it."""
        with ExitStack() as undo:
            self._lock = undo.enter_context(closing(files.Lock(self.path)))
            try:
                self._lock.acquire(_COURTESY)
            except Locked:  # Its holder may be suspended, which must not keep anyone from reading.
                if not self._is_set_up():
                    self._await_turn()
            self._require_own_log()
            self.connection = undo.enter_context(closing(self._new_connection()))
            for pragma in _PRAGMAS:
                self.rows(f"PRAGMA {pragma}")
            yield
            self._use_wal()
            self._cookie = self._cookie or self.rows("PRAGMA schema_version")
            self._log = files.identity(f"{self.path}-wal")
            self._lock.record_files(files.identity(self.path), self._log)
            self._lock.release()
            self.wait_for_sqlite(MOMENT)
            self.connected_in = os.getpid()
            undo.pop_all()

    def wait_for_sqlite(self, seconds: float) -> None:
        """Set how long SQLite waits for its own locks, which a program other than Habitus may hold."""
        self.rows(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def _is_set_up(self) -> bool:
        """Whether connecting would write nothing, and so needs no lock."""
        if os.path.exists(f"{self.path}-journal") or not self.path.stat().st_size or self._was_moved():
            return False
        self._require_own_log()
        with suppress(sqlite3.OperationalError), closing(self._new_connection()) as self.connection:
            return self._version() == schema.VERSION and self.rows("PRAGMA journal_mode") == [("wal",)]
        return False

    def _await_turn(self) -> None:
        """Wait for the lock, and without a limit while a journal shows that an upgrade is running."""
        while True:
            try:
                return self._lock.acquire(self.patience)
            except Locked:
                if not os.path.exists(f"{self.path}-journal"):
                    raise

    def _was_moved(self) -> bool:
        """Whether the log that the last opener saw now lies beside another file."""
        file, its_log = self._lock.recorded_files()
        return its_log == files.identity(f"{self.path}-wal") and file != files.identity(self.path)

    def _require_own_log(self) -> None:
        """SQLite would lay the log of a file that was replaced over the new one, and so corrupt it."""
        log, moved = Path(f"{self.path}-wal"), self._was_moved()
        if moved and not (self.path.stat().st_size and log.stat().st_size):
            files.delete_log(self.path)  # so that we share nothing with a host that has the old file open
        elif moved or (self.path.stat().st_size and stamps.is_foreign(self.path)):
            hint = f"; or if it does belong to this file, {self.path.name}.lock" if moved else ""
            raise ForeignLog(
                "conflict",
                f"{self.path} was replaced, but the old file's log is still beside it. Stop every host, and "
                f"use `habitus restore`. To go on with the file as it is, delete {log.name} and "
                f"{self.path.name}-shm{hint}",
            )

    def _version(self) -> int:
        [(owner, version, tables)] = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if owner != APPLICATION_ID and (owner or version or tables):
            raise HabitusError("foreign-database", f"{self.path} is not a Habitus database")
        schema.require_known(version)
        return int(version)

    def _use_wal(self) -> None:
        if self.rows("PRAGMA journal_mode = WAL") != [("wal",)]:
            raise HabitusError("invalid-path", f"{self.path} is on a file system that cannot hold a WAL")

    def _migrate(self, progress: Progress) -> None:
        """Upgrade under a rollback journal, so that the commit itself removes the old, unencrypted pages.

        A WAL would keep them until a checkpoint, which a kill or a full disk could prevent.
        """
        try:
            self.await_sole_use("needs an upgrade, which would break the older Habitus that has it open")
            self.run("BEGIN EXCLUSIVE")
            dialect = {"bytes": "BLOB", "clustered": "WITHOUT ROWID", "number": "INTEGER"}
            schema.migrate(self, self.version, schema.VERSION, progress, **dialect)
            self.run(stamps.RENEW)
            self.run(f"PRAGMA application_id = {APPLICATION_ID}")
            self.run(f"PRAGMA user_version = {schema.VERSION}")
            self.run("COMMIT")
        except sqlite3.Error as error:
            if not self.version:
                raise
            raise HabitusError(
                "unavailable",
                f"cannot upgrade {self.path}: {error}. Nothing was changed. An upgrade needs free space of "
                "twice the file's size",
            ) from None
        self.version = schema.VERSION

    def await_sole_use(self, why: str) -> None:
        """SQLite leaves WAL mode only if no other connection is open, however idle."""
        deadline = time.monotonic() + _LEAVING
        while True:
            try:
                self.rows("PRAGMA journal_mode = DELETE")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
            if time.monotonic() > deadline:
                raise HabitusError(
                    "conflict",
                    f"{self.path} {why}. Stop every host, `habitus run` and `habitus web` that uses it "
                    "(`lsof` on the file lists them), then try again",
                )
            time.sleep(0.02)

    def _identity(self) -> object:
        return self.rows("SELECT body, user_version FROM meta, pragma_user_version WHERE name = 'secret'")

    def ready(self) -> None:
        """Refuse any database but the one that was opened."""
        if self._closed:
            raise HabitusError("unavailable", "the runtime closed first; send the same id again")
        change = files.last_change(self.path)
        self._require(change is not None and change[0] == self._file and not self._is_overwritten)
        if self.connected_in is None:
            with self._connecting():
                self._require(self._identity() == self._database)
        self._require(files.identity(f"{self.path}-wal") == self._log)
        if change != self._last_change:  # A checkpoint has written to the file, or else `cp` has.
            self._last_change, self._is_overwritten = change, stamps.is_foreign(self.path, self.connection)
            self._require(not self._is_overwritten)
        if (cookie := self.rows("PRAGMA schema_version")) != self._cookie:  # as after a restore in place
            self._require(self._identity() == self._database)
            self._cookie = cookie

    def _require(self, same: bool) -> None:
        if not same:
            raise HabitusError(
                "unavailable",
                f"{self.path} was deleted, replaced or upgraded since it was opened; open it again",
            )

    def disconnect(self) -> None:
        with self.busy:
            if self.connected_in is not None:
                self.connected_in = None
                with closing(self._lock), ExitStack() as after_close:
                    # Only the last connection checkpoints, and while the lock is taken that is not us.
                    with suppress(Locked):
                        self._lock.acquire(_COURTESY)
                        self._empty_lost_log()
                    with suppress(sqlite3.Error, OSError):
                        self._keep_foreign_log_out(after_close)
                    self.connection.close()

    def _keep_foreign_log_out(self, after_close: ExitStack) -> None:
        """The last connection to close copies the log into the file, unless that connection is read-only."""
        if files.identity(self.path) == self._file and stamps.is_foreign(self.path):
            reader = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)
            after_close.enter_context(closing(reader)).execute("PRAGMA schema_version").fetchall()

    def _empty_lost_log(self) -> None:
        """SQLite leaves the log of a file that has moved, where it would be taken for the new file's."""
        if files.identity(self.path) != self._file and self._lock.recorded_files() == (self._file, self._log):
            with suppress(sqlite3.Error):
                self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._closed = True
        self.disconnect()

    @contextmanager
    def locked(self, patience: float = MOMENT) -> Iterator[None]:
        self._lock.acquire(patience)
        try:
            yield
        finally:
            self._lock.release()

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return _execute(self.connection, sql, params).fetchall()

    def run(self, sql: str, *params: object) -> int:
        return _execute(self.connection, sql, params).rowcount

    def pages(self, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        cursor = self.connection.execute(sql)
        while page := cursor.fetchmany(PAGE):
            yield page

    def begin(self, users: set[bytes]) -> None:
        self._lock.acquire(MOMENT)
        try:
            self.run("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            raise Locked if error.sqlite_errorname.startswith("SQLITE_BUSY") else error from None
        self._changes = self.connection.total_changes

    def commit(self) -> None:
        if self.connection.total_changes != self._changes:  # A commit that changes nothing needs no disk.
            self.run(stamps.RENEW)
        self.run("COMMIT")
        self._lock.release()

    def rollback(self) -> None:
        try:
            self.connection.rollback()
        finally:
            self._lock.release()

    def describe(self, error: Exception) -> str:
        return str(error)
