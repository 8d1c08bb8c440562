"""The wake-up behind every ask. It uses each loop's own primitive, at a third of an `anyio.Event`'s cost."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from .loops import on_trio

if TYPE_CHECKING:
    import asyncio

    import trio


class Latch:
    """Like an event, but only one task may wait for it, and only once."""

    __slots__ = ("_wake", "is_set")

    def __init__(self) -> None:
        self.is_set = False
        self._wake: Callable[[], None] | None = None

    def set(self) -> None:
        """Set the latch, and wake the task that waits for it, if there is one."""
        self.is_set = True
        wake, self._wake = self._wake, None
        if wake is not None:
            wake()

    def wait(self) -> Awaitable[None]:
        """Wait for `set`. Call this only while the latch is not set, and await the result at once."""
        if on_trio():
            import trio

            self._wake = partial(trio.lowlevel.reschedule, trio.lowlevel.current_task())
            return trio.lowlevel.wait_task_rescheduled(self._stop_waiting)
        import asyncio

        future = asyncio.get_running_loop().create_future()
        self._wake = partial(_finish, future)
        return future

    def _stop_waiting(self, cancellation: object) -> "trio.lowlevel.Abort":
        """Let trio cancel the waiting task, which a later `set` must then not wake."""
        import trio

        self._wake = None
        return trio.lowlevel.Abort.SUCCEEDED


def _finish(future: "asyncio.Future[None]") -> None:
    """Wake the task that awaits this future, unless that task was cancelled."""
    if not future.done():
        future.set_result(None)
