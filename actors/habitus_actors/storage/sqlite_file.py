"""One process's hold on a SQLite file: its connection, its lock, and whether it is still the same file."""

import os
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from habitus_codecs.errors import HabitusError

from . import files, forks, schema, stamps
from .store import PAGE, Locked, Progress

APPLICATION_ID = 0x48414249  # "HABI"
# Only with fullfsync does a sync reach the disk on macOS.
_PRAGMAS = ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "temp_store = MEMORY")
_DIALECT = schema.Dialect(bytes="BLOB", clustered="WITHOUT ROWID", number="INTEGER")

# These three are in seconds.
MOMENT = 0.02  # A write waits this long for the lock, and then lets reads pass.
_OPTIONAL_LOCK_WAIT = 0.25  # Opening and closing wait this long for the lock, and can usually do without it.
_SOLE_USE_WAIT = 1.0  # An upgrade or a restore waits this long for a short command to end.

_execute_unguarded = sqlite3.Connection.execute  # for callers that already hold `busy`


class ForeignLog(HabitusError):
    """The log beside the database belongs to a file that has been replaced."""


class _Connection(sqlite3.Connection):
    """A connection that holds `busy` during each statement, which sqlite-anyio runs on its own thread."""

    busy: threading.RLock

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        with self.busy:
            return super().execute(sql, parameters)


def _is_busy(error: sqlite3.OperationalError) -> bool:
    """Tell whether a statement failed only because another connection holds one of SQLite's own locks."""
    return error.sqlite_errorname.startswith("SQLITE_BUSY")


class SqliteFile:
    """The `Tx` for SQLite. Call `open` once, `ready` before each piece of work, and `close` at the end.

    Attributes:
        patience: The seconds for which opening waits for a lock.
        busy: Held by whichever thread uses the connection, so that neither a fork nor a close comes in the
            middle of its work. Cancelling an asyncio task leaves its thread running.
        connected_in: The id of the process that connected. It is None after a disconnect, as for a fork.
        version: The file's schema version, once it is open.
    """

    Error: type[Exception] = sqlite3.Error
    skip_locked = ""
    begin_snapshot = "BEGIN"
    row_address = "rowid"
    scrubs = True
    connection: _Connection
    version: int

    _lock: files.Lock
    _file_identity: str | None  # of the database file, at opening
    _log_identity: str | None  # of its log, at the latest connecting
    _secret_and_version: object  # as they were at opening

    def __init__(self, path: Path, patience: float) -> None:
        self.path, self.patience = path, patience
        self.busy = threading.RLock()
        self.connected_in: int | None = None
        self.vaults: OrderedDict[bytes, Any] = OrderedDict()
        self._log_path = f"{path}-wal"
        self._is_closed = self._is_overwritten = False
        self._checked_change: files.LastChange | None = None  # The stamps were compared after this write.
        self._checked_schema: object = None  # The secret was compared at this `PRAGMA schema_version`.
        self._changes_at_begin = 0
        forks.watch(self)

    # Opening

    def open(self, create: bool, upgrade: Progress | None) -> None:
        """Check the file, connect to it, and bring its schema up to date.

        With no `upgrade` callback an older schema stays as it is, and is good only for copying.
        """
        with self.busy:
            self._prepare_file(create)
            self._checked_change = files.last_change(self.path)  # Connecting compares the stamps.
            with self._connecting():
                self.version = self._read_version()
                if self.version < schema.VERSION and upgrade:
                    self._migrate(upgrade)
                self._file_identity = files.identity(self.path)
                self._secret_and_version = self._read_secret_and_version()

    def _prepare_file(self, create: bool) -> None:
        """Refuse a path that is unsafe or holds another program's data, and create the file if need be."""
        has_content = self.path.is_file() and self.path.stat().st_size > 0
        if not (has_content or create or self.path.is_dir()):
            raise HabitusError("not-found", f"there is no database at {self.path}")
        files.require_private(self.path)
        if not has_content:
            files.make_folder(self.path.parent)
            with suppress(FileExistsError):
                files.create(self.path)
        elif not os.path.exists(f"{self.path}.lock"):
            # Look first, so that no lock file is put beside a file that is not ours.
            with closing(self._new_connection()) as self.connection:
                self._read_version()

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
        """Connect, run the block, and then switch to WAL mode.

        The block runs before anything is written to the file, so it may still refuse the file by raising.
        """
        with ExitStack() as on_failure:
            self._lock = on_failure.enter_context(closing(files.Lock(self.path)))
            try:
                self._lock.acquire(_OPTIONAL_LOCK_WAIT)
            except Locked:  # The lock's holder may be suspended, which must not keep anyone from reading.
                if not self._can_connect_without_writing():
                    self._await_lock()
            self._require_own_log()
            self.connection = on_failure.enter_context(closing(self._new_connection()))
            for pragma in _PRAGMAS:
                self.rows(f"PRAGMA {pragma}")
            yield
            if self.rows("PRAGMA journal_mode = WAL") != [("wal",)]:
                raise HabitusError("invalid-path", f"{self.path} is on a file system that cannot hold a WAL")
            self._checked_schema = self._checked_schema or self.rows("PRAGMA schema_version")
            self._log_identity = files.identity(self._log_path)
            self._lock.record_files(files.identity(self.path), self._log_identity)
            self._lock.release()
            self.wait_for_sqlite(MOMENT)
            self.connected_in = os.getpid()
            on_failure.pop_all()

    def wait_for_sqlite(self, seconds: float) -> None:
        """Set how long SQLite waits for its own locks, which a program other than Habitus may hold."""
        self.rows(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def _can_connect_without_writing(self) -> bool:
        """Tell whether the file already has the current schema and WAL mode, and needs no recovery."""
        if self._has_journal() or not self.path.stat().st_size or self._is_log_beside_another_file():
            return False
        self._require_own_log()
        with suppress(sqlite3.OperationalError), closing(self._new_connection()) as self.connection:
            return self._read_version() == schema.VERSION and self.rows("PRAGMA journal_mode") == [("wal",)]
        return False

    def _has_journal(self) -> bool:
        """Tell whether there is a rollback journal, which shows an upgrade that is running or was killed."""
        return os.path.exists(f"{self.path}-journal")

    def _await_lock(self) -> None:
        """Wait `patience` seconds for the lock, or without a limit while its holder upgrades the file."""
        while True:
            try:
                return self._lock.acquire(self.patience)
            except Locked:
                if not self._has_journal():
                    raise

    def _is_log_beside_another_file(self) -> bool:
        """Tell whether the log is the one that the last opener saw, while the database file is not."""
        last_file, last_log = self._lock.recorded_files()
        return last_log == files.identity(self._log_path) and last_file != files.identity(self.path)

    def _require_own_log(self) -> None:
        """Raise `ForeignLog` if the log belongs to a file that has been replaced.

        SQLite would lay that log over the new file, and so corrupt it.
        """
        has_content = self.path.stat().st_size > 0
        if not self._is_log_beside_another_file():
            if has_content and stamps.is_foreign(self.path):
                self._refuse_log()
        elif has_content and os.path.getsize(self._log_path):
            self._refuse_log(f"; or if it does belong to this file, {self.path.name}.lock")
        else:  # Nothing can be lost, and a host that has the old file open must not share a log with us.
            files.delete_log(self.path)

    def _refuse_log(self, further_advice: str = "") -> NoReturn:
        raise ForeignLog(
            "conflict",
            f"{self.path} was replaced, but the old file's log is still beside it. Stop every host, and "
            f"use `habitus restore`. To go on with the file as it is, delete {self.path.name}-wal and "
            f"{self.path.name}-shm{further_advice}",
        )

    def _read_version(self) -> int:
        """Return the schema version, which is 0 for an empty file. Refuse a foreign or a newer database."""
        [(application, version, tables)] = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        is_empty = not (application or version or tables)
        if application != APPLICATION_ID and not is_empty:
            raise HabitusError("foreign-database", f"{self.path} is not a Habitus database")
        schema.require_known(version)
        return int(version)

    def _read_secret_and_version(self) -> object:
        """Return a value that differs for any other database, and for this one after an upgrade."""
        return self.rows("SELECT body, user_version FROM meta, pragma_user_version WHERE name = 'secret'")

    def _migrate(self, progress: Progress) -> None:
        """Create or upgrade the tables, in one transaction under a rollback journal.

        With a journal, the commit itself removes the unencrypted pages of schema 1. A WAL would keep them
        until a checkpoint, which a kill or a full disk could prevent.
        """
        try:
            self.await_sole_use("needs an upgrade, which would break the older Habitus that has it open")
            self.run("BEGIN EXCLUSIVE")
            schema.migrate(self, self.version, schema.VERSION, progress, _DIALECT)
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

    def await_sole_use(self, problem: str) -> None:
        """Leave WAL mode, which SQLite allows only if no other connection is open, however idle.

        If another connection stays open, raise a conflict that names the file and then the `problem`.
        """
        deadline = time.monotonic() + _SOLE_USE_WAIT
        while True:
            try:
                self.rows("PRAGMA journal_mode = DELETE")
                return
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
            if time.monotonic() > deadline:
                raise HabitusError(
                    "conflict",
                    f"{self.path} {problem}. Stop every host, `habitus run` and `habitus web` that uses it "
                    "(`lsof` on the file lists them), then try again",
                )
            time.sleep(0.02)

    # Before each piece of work

    def ready(self) -> None:
        """Connect again after a fork, and raise unless the file is still the database that was opened."""
        if self._is_closed:
            raise HabitusError("unavailable", "the runtime closed first; send the same id again")
        change = files.last_change(self.path)
        if change is None or change.identity != self._file_identity or self._is_overwritten:
            self._refuse_replaced()
        if self.connected_in is None:
            with self._connecting():
                self._require_same_database()
        if files.identity(self._log_path) != self._log_identity:
            self._refuse_replaced()
        if change != self._checked_change:  # A checkpoint has written to the file, or else `cp` has.
            self._is_overwritten = stamps.is_foreign(self.path, self.connection)
            self._checked_change = change
            if self._is_overwritten:
                self._refuse_replaced()
        schema_changes = self.rows("PRAGMA schema_version")
        if schema_changes != self._checked_schema:  # A restore in place raises this counter.
            self._require_same_database()
            self._checked_schema = schema_changes

    def _require_same_database(self) -> None:
        if self._read_secret_and_version() != self._secret_and_version:
            self._refuse_replaced()

    def _refuse_replaced(self) -> NoReturn:
        raise HabitusError(
            "unavailable", f"{self.path} was deleted, replaced or upgraded since it was opened; open it again"
        )

    # Closing

    def close(self) -> None:
        """Disconnect for good, once any running statement has ended."""
        self._is_closed = True
        self.disconnect()

    def disconnect(self) -> None:
        """Close the connection and the lock file, without harm to a file that has taken this one's place."""
        with self.busy:
            if self.connected_in is None:
                return
            self.connected_in = None
            with closing(self._lock), ExitStack() as after_close:
                # Only the last connection checkpoints as it closes. If another holds the lock, we are not it.
                with suppress(Locked):
                    self._lock.acquire(_OPTIONAL_LOCK_WAIT)
                    self._empty_log_of_moved_file()
                with suppress(sqlite3.Error, OSError):
                    self._keep_log_out_of_overwritten_file(after_close)
                self.connection.close()

    def _empty_log_of_moved_file(self) -> None:
        """Empty our log if our file was moved or deleted, or the next file there would be given that log."""
        is_our_log = self._lock.recorded_files() == (self._file_identity, self._log_identity)
        if is_our_log and files.identity(self.path) != self._file_identity:
            with suppress(sqlite3.Error):
                self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def _keep_log_out_of_overwritten_file(self, after_close: ExitStack) -> None:
        """If the file was overwritten, keep a read-only connection open until `after_close` ends.

        The last connection to close copies the log into the file, unless that connection is read-only.
        """
        if files.identity(self.path) == self._file_identity and stamps.is_foreign(self.path):
            reader = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)
            after_close.enter_context(closing(reader)).execute("PRAGMA schema_version").fetchall()

    # Statements and transactions, as `Tx` describes them

    @contextmanager
    def locked(self, patience: float = MOMENT) -> Iterator[None]:
        """Hold the write lock for work outside a transaction, such as a checkpoint, or raise `Locked`."""
        self._lock.acquire(patience)
        try:
            yield
        finally:
            self._lock.release()

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return _execute_unguarded(self.connection, sql, params).fetchall()

    def run(self, sql: str, *params: object) -> int:
        return _execute_unguarded(self.connection, sql, params).rowcount

    def pages(self, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        cursor = self.connection.execute(sql)
        while page := cursor.fetchmany(PAGE):
            yield page

    def begin(self, users: set[bytes]) -> None:
        """Start a write transaction, or raise `Locked`. SQLite has one lock for all `users`."""
        self._lock.acquire(MOMENT)
        try:
            self.run("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if _is_busy(error):
                raise Locked from None
            raise
        self._changes_at_begin = self.connection.total_changes

    def commit(self) -> None:
        """Commit under a new stamp, and release the lock. With no change there is nothing to stamp."""
        if self.connection.total_changes != self._changes_at_begin:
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
