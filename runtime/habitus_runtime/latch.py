"""The wake-up behind every ask. It uses each loop's own primitive, at a third of an `anyio.Event`'s cost."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from trio.lowlevel import (
    Abort,
    Task,
    current_clock,
    current_task,
    in_trio_task,
    reschedule,
    wait_task_rescheduled,
)

if TYPE_CHECKING:
    import asyncio


def loop_clock() -> Callable[[], float]:
    """`anyio.current_time`, without looking for the loop each time."""
    if in_trio_task():
        return current_clock().current_time
    import asyncio

    return asyncio.get_running_loop().time


class Latch:
    """Like an event, but only one task may wait for it, and only once."""

    __slots__ = ("_waiter", "is_set")

    def __init__(self) -> None:
        self.is_set = False
        self._waiter: Task | asyncio.Future[None] | None = None

    def set(self) -> None:
        self.is_set = True
        waiter, self._waiter = self._waiter, None
        if isinstance(waiter, Task):
            reschedule(waiter)
        elif waiter is not None and not waiter.done():
            waiter.set_result(None)

    def wait(self) -> Awaitable[None]:
        """Call this only while the latch is not set, and await the result at once."""
        if in_trio_task():
            self._waiter = current_task()
            return wait_task_rescheduled(self._abort)
        import asyncio  # which a host on trio never pays for

        self._waiter = future = asyncio.get_running_loop().create_future()
        return future

    def _abort(self, cancellation: object) -> Abort:
        self._waiter = None
        return Abort.SUCCEEDED
