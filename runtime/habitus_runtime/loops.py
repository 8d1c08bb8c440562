"""What the runtime takes straight from trio or asyncio, because anyio's version costs too much on each ask.

Each library is imported only once it is seen to be running, so that a host never pays for loading the other.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import anyio
from sniffio import current_async_library

T = TypeVar("T")


def on_trio() -> bool:
    """Return whether the calling task runs on trio, and not on asyncio."""
    return "trio" in sys.modules and current_async_library() == "trio"


def loop_clock() -> Callable[[], float]:
    """Return the running loop's clock: `anyio.current_time` without its search for the loop on each call."""
    if on_trio():
        import trio

        return trio.lowlevel.current_clock().current_time
    import asyncio

    return asyncio.get_running_loop().time


async def in_thread(work: Callable[..., T], *args: object) -> T:
    """Run blocking work on another thread, and wait for its result even if the caller is cancelled meanwhile.

    Only asyncio's native `Task.cancel` ends the wait early. No shared limiter is used, so a host's busy
    thread pool cannot stall the work. On trio this does without `to_thread`, whose limiter and cancel scope
    cost more than a small transaction does.
    """
    if not on_trio():
        return await anyio.to_thread.run_sync(work, *args, limiter=anyio.CapacityLimiter(1))
    import trio

    lowlevel = trio.lowlevel
    await lowlevel.checkpoint_if_cancelled()
    wake = partial(lowlevel.current_trio_token().run_sync_soon, lowlevel.reschedule, lowlevel.current_task())
    lowlevel.start_thread_soon(partial(work, *args), wake)
    result: T = await lowlevel.wait_task_rescheduled(lambda _: lowlevel.Abort.FAILED)
    return result
