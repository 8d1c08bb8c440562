"""Lets an attached process see that a live host learns approvals, whatever config was stored last.

Each such host holds a shared lock on one small file, and writes its approval settings there. The system
drops the lock when a host dies, so a crash leaves no false report. No verdict rests on this file.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from habitus_actors.storage.files import make_folder
from habitus_codecs.config import ApprovalConfig

_ATTEMPTS = 20


class Learner(Struct, frozen=True):
    """What a running host that learns approvals tells other processes about itself."""

    approvals: ApprovalConfig
    has_reviewer: bool


@contextmanager
def announced(file: Path, learner: Learner) -> Iterator[None]:
    """Show other processes, for the length of the block, that this host learns approvals.

    A full or read-only disk costs only the announcement. The last host to leave removes the file.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = _join(file)
            stack.callback(_leave, file, descriptor, os.getpid())
            os.ftruncate(descriptor, os.write(descriptor, msgspec.json.encode(learner)))
        yield


def live_learner(file: Path) -> Learner | None:
    """Return the latest announcement, or None if no host that learns approvals is still running."""
    with suppress(OSError, msgspec.DecodeError), file.open("rb") as opened:
        if not _try_lock(opened.fileno(), fcntl.LOCK_EX):
            return msgspec.json.decode(opened.read(), type=Learner)
    return None


def _join(file: Path) -> int:
    """Open the file, take a shared lock on it, and return its descriptor."""
    make_folder(file.parent)
    for _ in range(_ATTEMPTS):
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        # Another process may be looking at the file, or may have just removed it.
        if _try_lock(descriptor, fcntl.LOCK_SH) and os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)
        time.sleep(0.001)
    raise BlockingIOError


def _leave(file: Path, descriptor: int, owner: int) -> None:
    """Give up the lock, and remove the file if no other host holds it.

    `owner` is the id of the process that took the lock. A forked child shares its parent's lock, and must
    only close its descriptor.
    """
    with suppress(OSError):
        if os.getpid() == owner and _try_lock(descriptor, fcntl.LOCK_EX) and os.fstat(descriptor).st_nlink:
            file.unlink()
    os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    """Take a lock of this kind without waiting, and return whether that worked."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
