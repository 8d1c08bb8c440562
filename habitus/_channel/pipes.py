"""Reads and writes a process's pipes, and receives its signals, for `habitus run` and `habitus acp`.

Nothing here uses a thread, since one that is blocked in a read or a write cannot be stopped. Nor is a
descriptor made non-blocking, since other processes may share it. Each call is made only once it cannot block.
"""

import fcntl
import math
import os
import select
import signal
import stat
import sys
import termios
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import NoReturn

import trio

CHUNK = 65536
LAST_WAIT = 1.0  # seconds that a stalled reader is waited for, once the process has been told to stop


class PipeReader:
    """Reads a pipe, a terminal or a file.

    A failure counts as the end of the input, and is kept in `error`.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._bytes_left = math.inf  # infinite until the input is stopped or has ended
        self._waiting = trio.CancelScope()
        self.error: OSError | None = None

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(os.fstat(self._descriptor).st_mode)

    def stop(self) -> None:
        """End the input after the bytes that are in the pipe now. A regular file is read no further."""
        self._bytes_left = min(self._bytes_left, self._bytes_in_pipe())
        self._waiting.cancel()

    def _bytes_in_pipe(self) -> int:
        try:
            if self.is_file:
                return 0
            return int.from_bytes(fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
        except OSError:  # it is closed, or is a device that cannot say
            return 0

    def close(self) -> None:
        self._bytes_left = 0
        os.close(self._descriptor)

    async def read_until(self, deadline: float) -> bytes | None:
        """Do as `read` does, but return None if nothing has come by the deadline."""
        with trio.move_on_at(deadline):
            return await self.read()
        return None

    async def read(self) -> bytes:
        """Return the next bytes, or empty bytes at the end. A cancellation loses nothing."""
        while self._bytes_left:
            if select.select([self._descriptor], [], [], 0)[0]:
                await trio.lowlevel.checkpoint()
            elif self._bytes_left < math.inf:
                break
            else:
                with trio.CancelScope() as self._waiting:
                    await trio.lowlevel.wait_readable(self._descriptor)
            try:
                data = os.read(self._descriptor, int(min(CHUNK, self._bytes_left)))
            except BlockingIOError:
                continue
            except OSError as error:
                self.error, data = error, b""
            self._bytes_left = self._bytes_left - len(data) if data else 0
            return data
        return b""


class PipeWriter:
    """Writes bytes in order, and keeps those that do not fit yet.

    After a failure all bytes are dropped, and `error` says why.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent: deque[memoryview] = deque()
        self._has_work, self._is_empty = trio.Event(), trio.Event()
        self._patience = math.inf  # seconds that a stalled reader is waited for
        self._waiting = trio.CancelScope()
        self.error: OSError | None = None

    def put(self, data: bytes) -> None:
        """Write as much as the reader has room for, and leave the rest to `run`."""
        if data and not self.error:
            self._unsent.append(memoryview(data))
            self._write_what_fits()
            if self._unsent:
                self._has_work.set()

    async def drained(self) -> None:
        """Wait until every byte has been written or dropped. A cancellation loses nothing."""
        while self._unsent:
            if self._is_empty.is_set():
                self._is_empty = trio.Event()
            await self._is_empty.wait()

    async def close(self) -> None:
        """Close the descriptor once every byte is out. A cancellation leaves it open."""
        await self.drained()
        self._fail(BrokenPipeError("the output is closed"))
        os.close(self._descriptor)

    def hurry(self) -> None:
        """From now on, treat a reader that stalls for `LAST_WAIT` seconds as gone."""
        self._patience = LAST_WAIT
        self._waiting.deadline = min(self._waiting.deadline, trio.current_time() + LAST_WAIT)

    async def run(self) -> None:
        """Write the bytes that `put` left as room appears, until the output fails or this is cancelled."""
        while not self.error:
            await self._has_work.wait()
            self._has_work = trio.Event()
            while self._unsent:
                with trio.move_on_after(self._patience) as self._waiting:
                    await trio.lowlevel.wait_writable(self._descriptor)
                if self._waiting.cancelled_caught and self._unsent and not self._has_room():
                    self._fail(TimeoutError("the output is not being read"))
                self._write_what_fits()

    def _has_room(self) -> bool:
        return bool(select.select([], [self._descriptor], [], 0)[1])

    def _write_what_fits(self) -> None:
        try:
            while self._unsent and self._has_room():
                # A pipe with any room takes PIPE_BUF bytes without blocking.
                written = os.write(self._descriptor, self._unsent[0][: select.PIPE_BUF])
                self._unsent[0] = self._unsent[0][written:]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BlockingIOError:
            pass
        except OSError as error:
            self._fail(error)
        if not self._unsent:
            self._is_empty.set()

    def _fail(self, error: OSError) -> None:
        """Drop the unsent bytes, and wake `run` so that it ends."""
        self.error = error
        self._unsent.clear()
        self._has_work.set()


def stop_signals() -> AbstractContextManager[AsyncIterator[int]]:
    """Return a receiver of Ctrl-C, SIGTERM and SIGHUP. Under `nohup`, SIGHUP stays ignored."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hangup)


def die_of(number: int) -> NoReturn:
    """End the process as the given signal would have, so that its parent can tell the cause."""
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process survives its own signals
