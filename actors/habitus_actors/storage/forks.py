"""Closes every SQLite connection before a fork. Each one connects again when it is next used.

A child inherits SQLite's record of the locks that the process holds, but not the locks. Every connection that
the child then opened to that file would hold none, so another process could delete the log from under it.
"""

import os
import threading
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

from habitus_codecs.errors import HabitusError


class Reconnecting(Protocol):
    """The part of `SqliteFile` that a fork needs."""

    path: Path
    busy: threading.RLock
    connected_in: int | None  # a process id

    def disconnect(self) -> None: ...


_watched: WeakSet[Reconnecting] = WeakSet()
_forking = threading.RLock()
_held_for_fork: list[Reconnecting] = []


def watch(file: Reconnecting) -> None:
    """Have `file` disconnected before each fork. Refuse if a fork has already got past these hooks."""
    with _forking:
        if any(other.path == file.path and _is_inherited(other) for other in _watched):
            raise HabitusError(
                "conflict",
                f"this process was forked while {file.path} was open, by a server that skips Python's fork "
                "hooks; have it load the application after the fork",
            )
        _watched.add(file)


def _is_inherited(file: Reconnecting) -> bool:
    """Tell whether a connection was opened by a parent of this process."""
    return file.connected_in not in (None, os.getpid())


def _before_fork() -> None:
    """Wait for each file's running work, disconnect the file, and keep it unused until the fork is over."""
    _forking.acquire()
    for file in list(_watched):
        if not _is_inherited(file):
            file.busy.acquire()
            _held_for_fork.append(file)
            file.disconnect()


def _after_fork() -> None:
    """Let the files be used again, in the parent and in the child alike."""
    while _held_for_fork:
        _held_for_fork.pop().busy.release()
    _forking.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
