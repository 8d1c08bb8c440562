"""Tells the other processes on this machine that a user's No has arrived, before it can be stored.

A No binds every process once it is a pending write: see `pending.py`. Getting that far can take seconds,
since the call reader may still be loading, or earlier messages of the same user may be queued. While an
announcement stands, no other process releases a call of that user.

An announcement is an empty file among the pending writes, which its process keeps locked. The system drops
the lock when the process dies, so a crash cannot stop releases for good.
"""

import fcntl
import logging
import os
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import files

log = logging.getLogger("habitus.approvals")


class Announcements:
    """Makes this runtime's announcements, and looks for those of other runtimes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._suffix = secrets.token_hex(8)  # ends the name of each file of this runtime
        self._noes: Counter[bytes] = Counter()  # by user, who has one file however many Noes are waiting
        self._locks: dict[bytes, int] = {}  # by user, the descriptor of that file

    @contextmanager
    def announcing(self, user: bytes) -> Iterator[None]:
        """Keep other runtimes from releasing this user's calls until the block ends."""
        if user not in self._locks:
            self._announce(user)
        self._noes[user] += 1
        try:
            yield
        finally:
            self._noes[user] -= 1
            if not self._noes[user]:
                del self._noes[user]
                self._withdraw(user)

    def is_announced_elsewhere(self, user: bytes) -> bool:
        """Whether another runtime has a No of this user's that may not be a pending write yet.

        Ask this before looking for pending writes. An announcement ends only after its No is written, so in
        that order one of the two is always seen.
        """
        try:
            names = os.listdir(self._folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return False
        prefix = _prefix(user)
        others = [name for name in names if name.startswith(prefix) and not name.endswith(self._suffix)]
        return any(self._is_locked(self._folder / name) for name in others)

    def _announce(self, user: bytes) -> None:
        try:
            self._locks[user] = self._create_locked(self._path(user))
        except OSError as error:
            log.warning("other processes cannot be told that a No is coming: %s", error.strerror)

    def _create_locked(self, path: Path) -> int:
        """Return the file's descriptor. The file gets its name only once locked, or it would look stale."""
        files.make_folder(self._folder)
        draft = self._folder / f".draft-{self._suffix}"
        descriptor = os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            draft.rename(path)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

    def _withdraw(self, user: bytes) -> None:
        if user in self._locks:
            self._remove(self._path(user))
            os.close(self._locks.pop(user))

    def _is_locked(self, path: Path) -> bool:
        """Whether the file's process is alive. The file of a dead process is removed."""
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                # Its process may have withdrawn it and announced anew, under the same name.
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    return True
        except FileNotFoundError:
            return False
        except OSError:  # the lock is held, or in doubt
            return True
        self._remove(path)
        return False

    def _remove(self, path: Path) -> None:
        with suppress(OSError):
            path.unlink()

    def _path(self, user: bytes) -> Path:
        return self._folder / f"{_prefix(user)}{self._suffix}"


def _prefix(user: bytes) -> str:
    """Return the start of the names of a user's announcements. The dot tells them from pending writes."""
    return f".coming-{user.hex()}-"
