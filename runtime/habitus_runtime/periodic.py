"""An actor that works in rounds: at start, when its own timer ends, and when asked."""

from collections.abc import Awaitable, Callable

import anyio

from .letter import Letter, answering
from .mailbox import Mailbox
from .supervisor import Supervisor

_CAPACITY = 16_384


class Periodic:
    """Keeps calling `work`, which does one round and returns the seconds until the next, or None to end.

    At closing the actor is cancelled, unless it has a `drain`, which should make `work` return None soon.
    """

    def __init__(
        self,
        name: str,
        supervisor: Supervisor,
        work: Callable[[], Awaitable[float | None]],
        drain: Callable[[], None] | None = None,
        stopped: Callable[[], None] = lambda: None,
    ) -> None:
        def abandon() -> None:
            self._waiting.abandon()
            stopped()

        self._work = work
        self._woken = anyio.Event()
        self._waiting: Mailbox[None] = Mailbox(_CAPACITY)
        supervisor.start(name, self._run, drain, abandon)

    def wake(self) -> None:
        """Have the next round start now, or as soon as the current one ends."""
        self._woken.set()

    async def round(self) -> None:
        """Wait for a whole round that starts after this call. Cancelling abandons only the wait."""
        self.wake()
        self._waiting.post(letter := Letter(None))
        await letter.reply()

    async def _run(self) -> None:
        """Do a round, answer those who waited for it, and sleep until the next is due or asked for."""
        while True:
            self._woken = anyio.Event()
            letters = [self._waiting.take() for _ in range(len(self._waiting))]
            with answering(letters):
                delay = await self._work()
            for letter in letters:
                letter.answer(None)
            if delay is None:
                return
            with anyio.move_on_after(delay):
                await self._woken.wait()
