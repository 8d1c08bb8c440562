"""The same runtime on a trio thread of its own, for sync callers and for any event loop.

Trio is imported inside the functions that use it, so that `import habitus` does not cost an asyncio host
the time to load it.
"""

import atexit
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any, Self, TypeVar

import anyio

from habitus_actors.engine import MemoryChoice
from habitus_codecs.config import Config
from habitus_codecs.errors import HabitusError

from ._app import App
from ._approvals.review import Assessor, Reviewer
from ._gateway.gateway import Gateway
from ._gateway.policy import Policy
from ._open import Clock, Database, open, wall_clock

T = TypeVar("T")

_OWN_THREAD = "the runtime's own thread cannot wait for it; await the call instead"


class Background(App):
    """An `App` whose handles can be awaited on any loop, or passed to `run` by sync code."""

    def __init__(self, opening: AbstractAsyncContextManager[App]) -> None:
        """Start the runtime's thread, and block until it has entered `opening` or has failed to."""
        # Not anyio's start_blocking_portal: its finalizer waits for the thread, which hangs a forked child.
        opened: Future[App] = Future()
        self._failure: Future[None] = Future()  # It is set only if the runtime fails after it has opened.
        self._thread = threading.Thread(
            target=self._main, args=(opening, opened), name="habitus", daemon=True
        )
        self._thread.start()
        if opened.exception():
            self._thread.join()
        app = opened.result()
        super().__init__(app._gateway, app._services)
        atexit.register(self.close)

    def _main(self, opening: AbstractAsyncContextManager[App], opened: Future[App]) -> None:
        """Keep the runtime open on this thread until `close` stops it. `opened` gets the app or the error."""

        async def serve() -> None:
            stop, token = trio.Event(), trio.lowlevel.current_trio_token()
            self._stop = partial(token.run_sync_soon, stop.set)
            async with anyio.from_thread.BlockingPortal() as portal:
                try:
                    async with opening as app:
                        app._gateway.portal = portal
                        opened.set_result(app)
                        await stop.wait()
                except Exception as error:
                    # The error is handed over here, before the portal's task group wraps it in a group.
                    (self._failure if opened.done() else opened).set_exception(error)
                # This ends any `run` that still waits, such as one that waits for a person's answer.
                await portal.stop(cancel_remaining=True)

        try:
            import trio

            trio.run(serve)
        finally:
            if not opened.done():
                opened.set_exception(HabitusError("unavailable", "the runtime's thread could not start"))

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        """Block until a handle's call is done. It runs on the runtime's thread, so it must not block."""
        return block(self._gateway, call)

    def close(self) -> None:
        """Finish the work that has started, and stop. Any thread may call it, any number of times."""
        import trio

        if self._gateway.forked:  # The thread exists only in the parent process.
            return
        self._require_outside()
        atexit.unregister(self.close)
        with suppress(trio.RunFinishedError):
            self._stop()
        self._thread.join()
        if self._failure.done():
            self._failure.result()

    async def aclose(self) -> None:
        """Do what `close` does without blocking the event loop. A cancel scope cannot interrupt it."""
        self._require_outside()
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close, limiter=anyio.CapacityLimiter(1))

    def _require_outside(self) -> None:
        """Refuse a caller on the runtime's own thread, which would wait for itself for ever."""
        if threading.current_thread() is self._thread:
            raise HabitusError("conflict", _OWN_THREAD)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def block(gateway: Gateway, call: Coroutine[Any, Any, T]) -> T:
    """Run `call` on the runtime's thread, and block until it gives its result."""
    if not inspect.iscoroutine(call):
        raise HabitusError("invalid-input", "run takes a call that is not yet awaited, such as ada.status()")
    started = False

    async def work() -> T:
        nonlocal started
        started = True
        result: T = await call
        return result

    try:
        return _call_through_portal(gateway, work)
    except (HabitusError, RuntimeError, CancelledError) as error:
        if not started:
            call.close()  # Otherwise Python warns that it was never awaited.
        if not started or isinstance(error, CancelledError):
            # If the runtime closed meanwhile, say so in place of the portal's own error.
            gateway.require_open()
        raise


def _call_through_portal(gateway: Gateway, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Block on `work` in the runtime's portal. Refuse if there is no such thread, or if this is it."""
    import trio

    gateway.require_open()
    if gateway.portal is None:
        raise HabitusError("conflict", "sync code needs a runtime from habitus.start, not habitus.open")
    if gateway.at_home:
        raise HabitusError("conflict", _OWN_THREAD)
    wait: Callable[[], T] = partial(gateway.portal.call, work)
    if not trio.lowlevel.in_trio_task():
        return wait()
    # Trio lets none of its tasks block on another trio thread, so a plain thread does the waiting.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(wait).result()


def start(
    database: Database,
    *,
    policy: Policy | None = None,
    config: Config | None = None,
    reviewer: Reviewer | None = None,
    assessor: Assessor | None = None,
    memory: MemoryChoice = "builtin",
    clock: Clock = wall_clock,
) -> Background:
    """Open the runtime as `open` does, on a thread of its own.

    Start it after any fork, since a child process has no such thread. A `memory` is called on trio.
    """
    return Background(
        open(
            database,
            policy=policy,
            config=config,
            reviewer=reviewer,
            assessor=assessor,
            memory=memory,
            clock=clock,
        )
    )
