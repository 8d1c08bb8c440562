"""The database's files: where they are, who may read them, and the lock beside them."""

import fcntl
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from habitus_codecs.errors import HabitusError

from .store import Locked

_NOTE = 96
SUFFIXES = ("", "-wal", "-shm", "-journal", ".lock", ".learning")


def make_folder(folder: Path) -> None:
    """Folders that we create are private. One that exists is left as it is."""
    for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
        missing.mkdir(0o700, exist_ok=True)


def create(database: Path) -> None:
    """Private from the start, since the WAL copies its mode. An existing file is never opened."""
    os.close(os.open(database, os.O_CREAT | os.O_EXCL, 0o600))


def require_private(database: Path) -> None:
    for suffix in SUFFIXES:
        try:
            info = os.lstat(path := f"{database}{suffix}")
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


def identity(path: str | Path) -> str | None:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return f"{info.st_dev}:{info.st_ino}"


def delete_log(database: Path) -> None:
    for suffix in "-wal", "-shm", "-journal":
        Path(f"{database}{suffix}").unlink(missing_ok=True)


def last_change(path: Path) -> tuple[str, int, int] | None:
    """Its identity, and what any write to it changes. A copy can keep the modification time, but not this."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return f"{info.st_dev}:{info.st_ino}", info.st_ctime_ns, info.st_size


class Lock:
    """Held around every write, checkpoint and close.

    SQLite before 3.51.3 can lose commits when one connection checkpoints while another writes. The lock
    is on a file of its own, since closing any descriptor of the database drops SQLite's locks on it.
    """

    def __init__(self, database: Path) -> None:
        self._fd = os.open(f"{database}.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)

    def acquire(self, patience: float) -> None:
        start = time.monotonic()
        while True:
            try:
                return fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if (waited := time.monotonic() - start) > patience:
                    raise Locked from None
                time.sleep(min(0.0005 + waited / 50, 0.005))  # Many eager waiters would starve the holder.

    def note(self, text: str) -> None:
        """The lock's file also keeps one line, for whoever holds it next."""
        with suppress(OSError):  # a full disk must not keep anyone from reading
            os.pwrite(self._fd, text.ljust(_NOTE).encode(), 0)

    def noted(self) -> list[str]:
        return os.pread(self._fd, _NOTE, 0).decode(errors="replace").split()

    def release(self) -> None:
        fcntl.flock(self._fd, fcntl.LOCK_UN)

    def close(self) -> None:
        self.release()  # closing alone would leave it held while any child has the descriptor
        os.close(self._fd)
