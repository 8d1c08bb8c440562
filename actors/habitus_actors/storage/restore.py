"""Puts a backup in the place of a SQLite database, without bringing back a release that was withdrawn.

The backup is copied beside the database, checked and upgraded there. It then takes over the owners' refusals
from the database that it replaces, and is renamed into place. Until that rename nothing is lost.
"""

import os
import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from habitus_codecs.errors import HabitusError

from . import files, withdrawals
from .sqlite import PATIENCE
from .sqlite_file import ForeignLog, SqliteFile
from .upkeep import Meta


class Restored(Struct, frozen=True):
    """`withheld` counts the backup's learned entries that have been reset or removed since.

    It is None if that cannot be known, because the database was missing, unreadable or another one.
    """

    withheld: int | None


def restore(backup: Path, database: Path) -> Restored:
    """It blocks. It refuses while another program has the database open, and never changes the backup."""
    _require_whole(backup, database)
    files.require_private(database)
    files.make_folder(database.parent)
    with TemporaryDirectory(prefix=f"{database.name}-restore-", dir=database.parent) as folder:
        files.create(staged := Path(folder, "backup"))
        shutil.copyfile(backup, staged)
        try:
            return _install(backup, staged, database)
        except sqlite3.Error as error:
            raise HabitusError("unavailable", f"cannot restore {backup}: {error}") from None


def _require_whole(backup: Path, database: Path) -> None:
    if not backup.is_file() or not backup.stat().st_size:
        raise HabitusError("not-found", f"there is no backup at {backup}")
    if files.identity(backup) == files.identity(database):
        raise HabitusError("invalid-input", f"{backup} is the database itself")
    if any(
        log.is_file() and log.stat().st_size for log in (Path(f"{backup}-wal"), Path(f"{backup}-journal"))
    ):
        raise HabitusError(
            "invalid-input", f"part of {backup} is in the log beside it; copy it with `habitus backup` first"
        )


def _install(backup: Path, staged: Path, database: Path) -> Restored:
    with ExitStack() as stack:
        new = stack.enter_context(closing(SqliteFile(staged, PATIENCE)))
        _open_backup(new, backup)
        old = stack.enter_context(closing(SqliteFile(database, PATIENCE)))
        is_readable = _open_replaced(old)
        stack.enter_context(closing(files.Lock(database))).acquire(PATIENCE)
        withheld = _take_over(old, new) if is_readable else None
        new.await_sole_use("is being restored")  # This moves the copy's log into it.
        _sync(staged)
        files.delete_log(database)
        staged.replace(database)
        _sync(database.parent)
    return Restored(withheld)


def _open_backup(copy: SqliteFile, backup: Path) -> None:
    try:
        copy.open(False, lambda done, total: None)
    except HabitusError as error:
        raise HabitusError(error.code, error.message.replace(str(copy.path), str(backup))) from None
    if copy.rows("PRAGMA integrity_check(1)") != [("ok",)]:
        raise HabitusError("unavailable", f"{backup} is damaged, so nothing was restored")


def _open_replaced(old: SqliteFile) -> bool:
    """False if it is missing or broken, which is what a restore is for. Another program's file is refused."""
    try:
        old.open(False, lambda done, total: None)
    except (sqlite3.DatabaseError, ForeignLog) as error:
        # A file that has lost its header is known to be ours by the lock beside it.
        if not isinstance(error, ForeignLog) and not os.path.exists(f"{old.path}.lock"):
            raise HabitusError("foreign-database", f"{old.path} is not a Habitus database") from None
        if isinstance(error, sqlite3.OperationalError):  # It is locked or out of reach, not broken.
            raise
        return False
    except HabitusError as error:
        if error.code != "not-found":
            raise
        return False
    return True


def _take_over(old: SqliteFile, new: SqliteFile) -> int | None:
    old.await_sole_use("is in use")
    new.begin(set())
    try:
        is_same = Meta().run(old)["secret"] == Meta().run(new)["secret"]
        withheld = withdrawals.carry(old, new) if is_same else None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname != "SQLITE_CORRUPT":
            raise
        withheld = None  # What was read before the damage still counts.
    new.commit()
    return withheld


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
