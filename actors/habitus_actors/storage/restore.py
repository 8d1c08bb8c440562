"""Puts a backup in the place of a SQLite database, without bringing back what an owner has taken back.

The backup is copied beside the database, and the copy is checked and upgraded. `withdrawals.py` then repeats
in it the forgets and refusals of the database that it replaces. Last, it is rewritten without the deleted
bytes, and renamed into place. Until that rename nothing is lost.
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
    """What a restore has kept from coming back.

    Both counts are None if the replaced database was missing, damaged or another one. Something that was
    forgotten or withdrawn may then be back.

    Attributes:
        withheld: The number of the backup's learned entries that have been reset or removed since.
        forgotten: The number of the backup's scopes whose evidence has been forgotten or erased since.
    """

    withheld: int | None = None
    forgotten: int | None = None


def restore(backup: Path, database: Path) -> Restored:
    """Replace `database` with a copy of `backup`, which is never changed.

    This function blocks. It refuses to run while another program has the database open.
    """
    _require_usable(backup, database)
    files.require_private(database)
    files.make_folder(database.parent)
    with TemporaryDirectory(prefix=f"{database.name}-restore-", dir=database.parent) as folder:
        staged = Path(folder, "backup")
        files.create(staged)
        shutil.copyfile(backup, staged)
        try:
            return _install(backup, staged, database)
        except sqlite3.Error as error:
            raise HabitusError("unavailable", f"cannot restore {backup}: {error}") from None


def _require_usable(backup: Path, database: Path) -> None:
    """Refuse a backup that is missing, is the database itself, or has part of its data in a log."""
    if not _has_content(backup):
        raise HabitusError("not-found", f"there is no backup at {backup}")
    if files.identity(backup) == files.identity(database):
        raise HabitusError("invalid-input", f"{backup} is the database itself")
    if _has_content(Path(f"{backup}-wal")) or _has_content(Path(f"{backup}-journal")):
        raise HabitusError(
            "invalid-input", f"part of {backup} is in the log beside it; copy it with `habitus backup` first"
        )


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _install(backup: Path, staged: Path, database: Path) -> Restored:
    """Prepare `staged`, which is a copy of `backup`, and put the result in the place of `database`."""
    with ExitStack() as stack:
        new = stack.enter_context(closing(SqliteFile(staged, PATIENCE)))
        _open_copy(new, backup)
        old = stack.enter_context(closing(SqliteFile(database, PATIENCE)))
        is_readable = _open_replaced(old)
        stack.enter_context(closing(files.Lock(database))).acquire(PATIENCE)
        restored = _carry_withdrawals(old, new) if is_readable else Restored()
        # Another program may have made the backup, and left stale copies of keys in its pages.
        rewritten = staged.with_name("rewritten")
        files.create(rewritten)
        new.run("VACUUM INTO ?", str(rewritten))
        files.sync(rewritten)
        files.delete_log(database)
        rewritten.replace(database)
        files.sync(database.parent)
    return restored


def _open_copy(copy: SqliteFile, backup: Path) -> None:
    """Open, upgrade and check the backup's copy. An error names the backup, which the user knows."""
    try:
        copy.open(create=False, upgrade=lambda done, total: None)
    except HabitusError as error:
        raise HabitusError(error.code, error.message.replace(str(copy.path), str(backup))) from None
    if copy.rows("PRAGMA integrity_check(1)") != [("ok",)]:
        raise HabitusError("unavailable", f"{backup} is damaged, so nothing was restored")


def _open_replaced(old: SqliteFile) -> bool:
    """Open the database that is to be replaced, and return False if it is missing or broken.

    A file that belongs to another program is refused, so that a mistyped path destroys nothing.
    """
    try:
        old.open(create=False, upgrade=lambda done, total: None)
    except ForeignLog:
        return False
    except sqlite3.DatabaseError as error:
        # A file that has lost its header is known to be ours by the lock file beside it.
        if not os.path.exists(f"{old.path}.lock"):
            raise HabitusError("foreign-database", f"{old.path} is not a Habitus database") from None
        if isinstance(error, sqlite3.OperationalError):  # The file is locked or out of reach, not broken.
            raise
        return False
    except HabitusError as error:
        if error.code != "not-found":
            raise
        return False
    return True


def _carry_withdrawals(old: SqliteFile, new: SqliteFile) -> Restored:
    """Repeat the withdrawals of `old` in `new`, if `new` is a backup of that very database."""
    old.await_sole_use("is in use")
    if _secret(old) != _secret(new):
        return Restored()
    new.begin(set())
    carried = withdrawals.carry(old, new)
    new.commit()
    return Restored(carried.withheld, carried.forgotten) if carried.is_complete else Restored()


def _secret(file: SqliteFile) -> bytes | None:
    """Return the secret that tells one database from another, or None if damage hides it."""
    try:
        return Meta().run(file).get("secret")
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
            raise
        return None
