"""Runs blocking work on another thread, as cheaply as each event loop allows."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import anyio
from trio import lowlevel

T = TypeVar("T")


async def in_thread(work: Callable[..., T], *args: object) -> T:
    """Wait for the result, even if cancelled meanwhile. Only asyncio's own cancellation leaves early.

    It uses no shared limiter, so a host's busy thread pool cannot stall it. On trio it does without
    `to_thread`, whose limiter and cancel scope cost more than a small transaction does.
    """
    if not lowlevel.in_trio_task():
        return await anyio.to_thread.run_sync(work, *args, limiter=anyio.CapacityLimiter(1))
    await lowlevel.checkpoint_if_cancelled()
    wake = partial(lowlevel.current_trio_token().run_sync_soon, lowlevel.reschedule, lowlevel.current_task())
    lowlevel.start_thread_soon(partial(work, *args), wake)
    result: T = await lowlevel.wait_task_rescheduled(lambda _: lowlevel.Abort.FAILED)
    return result
