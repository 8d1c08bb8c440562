"""The writes that wait for the database, as small private files in a folder beside it.

The database may be locked, full or down at the moment when an owner says No, and their terminal may close
right after. So a No is first written here, where every process on the machine looks before it releases a
call, and whichever process can write next stores it. A file holds only digests, and storing it twice does
no more than storing it once. `approvals/backlog.py` has the protocol.
"""

import hashlib
import os
import secrets
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from msgspec import DecodeError, Struct, msgpack

from habitus_codecs.approvals import UNKNOWN_COMMANDS, ChangeEntries, Resolve, ShellMoved, UnstoredAsk
from habitus_codecs.identity import USER_BYTES
from habitus_codecs.messages import Control

from . import files


class Pause(Struct, frozen=True, tag="pause"):
    """The owner's pause, with the scope whose actor applies it."""

    scope: bytes
    control: Control

    @property
    def user(self) -> bytes:
        return self.scope[:USER_BYTES]


PendingWrite = Resolve | ChangeEntries | Pause | UnstoredAsk | ShellMoved


def is_no(write: PendingWrite) -> bool:
    """Return whether a pending write is the owner's No, rather than a record that the store did not take."""
    return not isinstance(write, UnstoredAsk | ShellMoved)


def folder_for(database_files: Sequence[str], secret: bytes) -> Path:
    """Return a database's folder of pending writes.

    It is beside a SQLite file. For a server's database it is in the system user's own folder for state.
    """
    if database_files:
        return Path(f"{database_files[0]}.pending")
    from platformdirs import user_state_path

    return user_state_path("habitus") / f"{hashlib.sha256(b'pending' + secret).hexdigest()[:16]}.pending"


class Pending:
    """The folder of pending writes. A file is named by its user's digest, the time, and a random part."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._is_prepared = False

    def prepare(self) -> None:
        """Make the folder before any No needs it. A full disk can take an empty file, but no new folder."""
        if not self._is_prepared:
            self._is_prepared = True
            with suppress(OSError):  # `add` tries again, and its caller reports the failure.
                files.make_folder(self.folder)

    def add(self, write: PendingWrite) -> str:
        """Write a file and return its name, or raise `OSError`.

        If the disk is full, a No is left as an empty file, which `read` takes as a denial of everything.
        """
        name = f"{write.user.hex()}-{time.time_ns():020}-{secrets.token_hex(6)}"
        draft = self.folder / f".{name}"  # It is renamed once it is whole, so that nobody reads half of it.
        files.make_folder(self.folder)
        files.create(draft)
        try:
            draft.write_bytes(msgpack.encode(write))
        except OSError:
            if not is_no(write):
                self.remove(draft.name)
                raise
        draft.rename(self.folder / name)
        return name

    def has(self, user: bytes) -> bool:
        """Return whether any process has left a pending write for this user."""
        prefix = user.hex()
        return any(name.startswith(prefix) for name in self._names())

    def read(self, unless: Container[str | None]) -> Iterator[tuple[str, PendingWrite]]:
        """Yield the name and content of each file that is not named in `unless`, each user's oldest first."""
        for name in sorted(self._names()):
            if name not in unless and (user := _user_of(name)):
                try:
                    yield name, msgpack.decode((self.folder / name).read_bytes(), type=PendingWrite)
                except FileNotFoundError:
                    continue  # Its own process has stored it.
                except DecodeError:
                    yield name, _denial_of_everything(user, name)

    def remove(self, name: str) -> None:
        """Delete a file, unless another process already has."""
        with suppress(OSError):
            (self.folder / name).unlink()

    async def make_durable(self, names: Sequence[str]) -> None:
        """Sync these files and their folder to disk. If this is cancelled, the sync goes on in its thread.

        `add` does not sync, since that is slow, and most pending writes are stored at once.
        """

        def sync() -> None:
            for path in *(self.folder / name for name in names), self.folder, self.folder.parent:
                with suppress(OSError):
                    descriptor = os.open(path, os.O_RDONLY)
                    try:
                        os.fsync(descriptor)
                    finally:
                        os.close(descriptor)

        await anyio.to_thread.run_sync(sync, limiter=anyio.CapacityLimiter(1), abandon_on_cancel=True)

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []  # Then no process of this system user can have written a file.


def _user_of(name: str) -> bytes | None:
    """Return the user's digest in a file's name, or None for a draft, an announcement or a stray file."""
    try:
        user = bytes.fromhex(name.partition("-")[0])
    except ValueError:
        return None
    return user if len(user) == USER_BYTES else None


def _denial_of_everything(user: bytes, name: str) -> Resolve:
    """Return a denial that resets all of a user's entries, to stand for a file that cannot be decoded.

    Its id is made from the file's name, so that it has one effect however many processes store it.
    """
    id = user + hashlib.sha256(name.encode()).digest()[:12]
    now = time.time_ns() // 1_000_000
    return Resolve(now, user, session=id, id=id, allowed=False, by="human", commands=UNKNOWN_COMMANDS)
