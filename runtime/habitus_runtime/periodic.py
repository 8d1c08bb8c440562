"""An actor that works in rounds: at start, when its own timer ends, and when asked."""

import math
from collections.abc import Awaitable, Callable

import anyio

from .mailbox import Closed, Crashed, Letter
from .supervisor import Supervisor


class Periodic:
    """`work` does one round, and returns the seconds until the next."""

    def __init__(self, name: str, supervisor: Supervisor, work: Callable[[], Awaitable[float]]) -> None:
        self.not_before = -math.inf  # on the loop's clock; even a waiting caller gets no round sooner
        self._work = work
        self._woken = anyio.Event()
        self._next: Letter[None] = Letter(None, False)  # shared by all who wait for the next round
        supervisor.start(name, self._run, stopped=lambda: self._next.answer(Closed()))

    def wake(self) -> None:
        self._woken.set()

    async def round(self) -> None:
        """Wait for a whole round that starts after this call. Cancelling abandons only the wait."""
        self.wake()
        await self._next.wait()

    async def _run(self) -> None:
        while True:
            if self.not_before > anyio.current_time():
                await anyio.sleep_until(self.not_before)
            self._woken = anyio.Event()
            letter, self._next = self._next, Letter(None, False)
            try:
                delay = await self._work()
            except BaseException as error:
                letter.answer(Crashed() if isinstance(error, Exception) else Closed())
                raise
            letter.answer(None)
            with anyio.move_on_after(delay):
                await self._woken.wait()
