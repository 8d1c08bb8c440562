"""The notes that wait for the database, as small private files in a folder beside it.

The database may be locked, full or down at the moment when an owner says No, and their terminal may close
right after. So a No is first written here, where every process on the machine looks before it releases a
call, and whichever process can write next stores it. A note holds only digests, and storing it twice does
no more than storing it once. The folder exists only while it holds a note.
"""

import hashlib
import logging
import os
import secrets
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from msgspec import DecodeError, Struct, msgpack

from habitus_codecs.approvals import ChangeEntries, Resolve, ShellMoved, UnstoredAsk
from habitus_codecs.identity import USER_BYTES
from habitus_codecs.messages import Control

from . import files

log = logging.getLogger("habitus.approvals")


class Pause(Struct, frozen=True, tag="pause"):
    scope: bytes
    control: Control

    @property
    def user(self) -> bytes:
        return self.scope[:USER_BYTES]


PendingWrite = Resolve | ChangeEntries | Pause | UnstoredAsk | ShellMoved

_ATTEMPTS = 5


def folder_for(database_files: Sequence[str], secret: bytes) -> Path:
    """Beside a SQLite file. For a server's database it is in the system user's own folder for state."""
    if database_files:
        return Path(f"{database_files[0]}.pending")
    from platformdirs import user_state_path

    return user_state_path("habitus") / f"{hashlib.sha256(b'pending' + secret).hexdigest()[:16]}.pending"


class Pending:
    """A file's name is its user's digest, the time of writing, and a random part."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, note: PendingWrite) -> str | None:
        """The name of the note's file, or None if no file could be made."""
        name = f"{note.user.hex()}-{time.time_ns():020}-{secrets.token_hex(6)}"
        for _ in range(_ATTEMPTS):
            try:
                files.make_folder(self.folder)
                return self._write(name, note)
            except FileNotFoundError:
                continue  # another process has just removed the empty folder
            except OSError as error:
                log.warning("other processes cannot be told of a pending note: %s", error.strerror)
                break
        return None

    def _write(self, name: str, note: PendingWrite) -> str | None:
        """Under another name first, so that nobody reads half of it."""
        draft = self.folder / f".{name}"
        files.create(draft)
        try:
            draft.write_bytes(msgpack.encode(note))
        except OSError:
            # A full disk still has room for an empty file, which is enough for a No. See `_unreadable`.
            if isinstance(note, UnstoredAsk | ShellMoved):
                self.remove(draft.name)
                return None
        draft.rename(self.folder / name)
        return name

    def has(self, user: bytes) -> bool:
        prefix = user.hex()
        return any(name.startswith(prefix) for name in self._names())

    def read(self, unless: Container[str | None]) -> Iterator[tuple[str, PendingWrite]]:
        """Each user's notes, oldest first."""
        for name in sorted(self._names()):
            if name not in unless and (user := _user_of(name)):
                try:
                    yield name, msgpack.decode((self.folder / name).read_bytes(), type=PendingWrite)
                except FileNotFoundError:
                    continue  # its own process has stored it
                except DecodeError:
                    yield name, _unreadable(user, name)

    def remove(self, name: str) -> None:
        with suppress(OSError):
            (self.folder / name).unlink()
        with suppress(OSError):
            self.folder.rmdir()

    async def make_durable(self, names: Sequence[str]) -> None:
        """Only a note that has to wait is synced, since that is slow and most are stored at once."""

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
            return []  # then no process of this system user can have written one


def _user_of(name: str) -> bytes | None:
    """None for a draft, or a stray file."""
    try:
        user = bytes.fromhex(name.partition("-")[0])
    except ValueError:
        return None
    return user if len(user) == USER_BYTES else None


def _unreadable(user: bytes, name: str) -> Resolve:
    """Nobody knows what this No was about, so it is taken as a denial of everything."""
    id = user + hashlib.sha256(name.encode()).digest()[:12]
    return Resolve(time.time_ns() // 1_000_000, user, id, id, allowed=False, by="human", blind=True)
