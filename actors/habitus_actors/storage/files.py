"""The files of a SQLite database: creating them privately, checking them, and the lock beside them."""

import fcntl
import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from habitus_codecs.errors import HabitusError

from .store import Locked

# Appended to the database's path, these name all of its files.
SUFFIXES = ("", "-wal", "-shm", "-journal", ".lock", ".learning")
_RECORD_BYTES = 96  # The record in the lock file is padded to this size, so that it covers the one before.


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, for their owner only. An existing folder keeps its mode."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    for path in reversed(missing):
        path.mkdir(0o700, exist_ok=True)


def create(path: Path) -> None:
    """Create an empty file that only its owner can use, or raise `FileExistsError`.

    SQLite gives a database's log the mode of the database, so the mode must be right from the start.
    """
    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def sync(path: Path) -> None:
    """Flush a file or a folder to the disk. Never pass a database that this process has open."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def require_private(database: Path) -> None:
    """Refuse a database if any of its files is a link, is not a regular file, or is open to other users."""
    for suffix in SUFFIXES:
        path = f"{database}{suffix}"
        try:
            info = os.lstat(path)
        except FileNotFoundError:
            continue
        if stat.S_ISDIR(info.st_mode):
            raise HabitusError("invalid-path", f"{path} is a folder; name a file")
        if not stat.S_ISREG(info.st_mode) or info.st_nlink > 1:
            raise HabitusError("unsafe-file", f"{path} is a link or a special file; name the file itself")
        if info.st_uid != os.geteuid():
            raise HabitusError("unsafe-file", f"{path} belongs to another user")
        if info.st_mode & 0o077:
            raise HabitusError("unsafe-file", f"others can read or write {path}; chmod 600 it")


def delete_log(database: Path) -> None:
    """Delete the database's write-ahead log, the log's index and any rollback journal."""
    for suffix in "-wal", "-shm", "-journal":
        Path(f"{database}{suffix}").unlink(missing_ok=True)


def identity(path: str | Path) -> str | None:
    """Return the device and inode of the file at `path`, or None if there is no such file."""
    try:
        return _identity_in(os.stat(path))
    except OSError:
        return None


def _identity_in(info: os.stat_result) -> str:
    return f"{info.st_dev}:{info.st_ino}"


class LastChange(NamedTuple):
    """A value that differs after any write to a file."""

    identity: str
    changed_ns: int  # The inode's time of change. Unlike the modification time, `cp -p` cannot set it.
    size: int


def last_change(path: str | Path) -> LastChange | None:
    """Describe the last write to the file at `path`, or return None if there is no such file."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return LastChange(_identity_in(info), info.st_ctime_ns, info.st_size)


class Lock:
    """The advisory lock that a process holds around every write, checkpoint and close.

    SQLite before 3.51.3 can lose commits when one connection checkpoints while another writes. The lock
    is on a file of its own, since closing any descriptor of the database drops SQLite's locks on it.
    """

    def __init__(self, database: Path) -> None:
        self._descriptor = os.open(f"{database}.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)

    def acquire(self, patience: float) -> None:
        """Take the lock, or raise `Locked` after `patience` seconds."""
        start = time.monotonic()
        while True:
            try:
                return fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                waited = time.monotonic() - start
                if waited > patience:
                    raise Locked from None
                time.sleep(min(0.0005 + waited / 50, 0.005))  # Many eager waiters would starve the holder.

    def release(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def record_files(self, database: str | None, log: str | None) -> None:
        """Write the `identity` of the database and of its log into the lock file, for the next opener."""
        with suppress(OSError):  # A full disk must not keep anyone from reading.
            os.pwrite(self._descriptor, f"{database} {log}".ljust(_RECORD_BYTES).encode(), 0)

    def recorded_files(self) -> tuple[str, str]:
        """Return what `record_files` last wrote, or two empty strings if it never ran."""
        words = os.pread(self._descriptor, _RECORD_BYTES, 0).decode(errors="replace").split()
        database, log, *_ = *words, "", ""
        return database, log

    def close(self) -> None:
        self.release()  # Closing alone would leave the lock held while a forked child has the descriptor.
        os.close(self._descriptor)
