"""A process's input, output and signals on trio, for `habitus run` and `habitus acp`.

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


class Inlet:
    """Bytes that come in. A failure ends them, as a closed terminal does, and is kept in `error`."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._left = math.inf  # how many more bytes will be read
        self._waiting = trio.CancelScope()
        self.error: OSError | None = None

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(os.fstat(self._descriptor).st_mode)

    def stop(self) -> None:
        """End after the bytes that have been written so far. A file keeps its own, so it ends here."""
        try:
            unread = bytes(4) if self.is_file else fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4))
        except OSError:
            unread = bytes(4)
        self._left = min(self._left, int.from_bytes(unread, sys.byteorder))
        self._waiting.cancel()

    def close(self) -> None:
        self._left = 0
        os.close(self._descriptor)

    async def read_until(self, deadline: float) -> bytes | None:
        """None if nothing has come by then."""
        with trio.move_on_at(deadline):
            return await self.read()
        return None

    async def read(self) -> bytes:
        """Empty at the end. A cancellation loses nothing."""
        while self._left:
            if select.select([self._descriptor], [], [], 0)[0]:
                await trio.lowlevel.checkpoint()
            elif self._left < math.inf:
                break
            else:
                with trio.CancelScope() as self._waiting:
                    await trio.lowlevel.wait_readable(self._descriptor)
            try:
                data = os.read(self._descriptor, int(min(CHUNK, self._left)))
            except BlockingIOError:
                continue
            except OSError as error:
                self.error, data = error, b""
            self._left = self._left - len(data) if data else 0
            return data
        return b""


class Outlet:
    """Bytes that go out, in order. After a failure they are dropped, and `error` says why."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent: deque[memoryview] = deque()
        self._has_work, self._is_empty = trio.Event(), trio.Event()
        self._patience, self._waiting = math.inf, trio.CancelScope()
        self.error: OSError | None = None

    def put(self, data: bytes) -> None:
        """Write what the reader has room for. The rest is left to `run`."""
        if data and not self.error:
            self._unsent.append(memoryview(data))
            self._write()
            if self._unsent:
                self._has_work.set()

    async def drained(self) -> None:
        while self._unsent:
            if self._is_empty.is_set():
                self._is_empty = trio.Event()
            await self._is_empty.wait()

    async def close(self) -> None:
        await self.drained()
        self._fail(BrokenPipeError("the output is closed"))
        os.close(self._descriptor)

    def hurry(self) -> None:
        """From now on a reader that has stalled counts as gone."""
        self._patience = LAST_WAIT
        self._waiting.deadline = min(self._waiting.deadline, trio.current_time() + LAST_WAIT)

    async def run(self) -> None:
        """Until it fails or is cancelled."""
        while not self.error:
            await self._has_work.wait()
            self._has_work = trio.Event()
            while self._unsent:
                with trio.move_on_after(self._patience) as self._waiting:
                    await trio.lowlevel.wait_writable(self._descriptor)
                if self._waiting.cancelled_caught and self._unsent and not self._has_room():
                    self._fail(TimeoutError("the output is not being read"))
                self._write()

    def _has_room(self) -> bool:
        return bool(select.select([], [self._descriptor], [], 0)[1])

    def _write(self) -> None:
        try:
            while self._unsent and self._has_room():
                # A pipe with any room takes this much at once.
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
        self.error = error
        self._unsent.clear()
        self._has_work.set()


def stop_signals() -> AbstractContextManager[AsyncIterator[int]]:
    """Ctrl-C, SIGTERM and a closed terminal. Under `nohup` the last stays ignored."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hangup)


def die_of(number: int) -> NoReturn:
    """End as that signal would have ended the process, so that its parent can tell."""
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process survives its own signals
