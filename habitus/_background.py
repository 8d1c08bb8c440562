"""The same runtime on a trio thread of its own, for sync callers and for any event loop."""

import atexit
import inspect
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import Any, Self, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal

from habitus_actors.engine import MemoryChoice
from habitus_codecs.config import Config
from habitus_codecs.errors import HabitusError

from ._app import App
from ._link import Link
from ._open import Clock, Database, open, wall_clock
from ._policy import Policy
from ._review import Assessor, Reviewer

T = TypeVar("T")


class Background(App):
    """An `App` whose handles can be awaited on any loop, or passed to `run` by sync code."""

    def __init__(self, opening: AbstractAsyncContextManager[App]) -> None:
        with ExitStack() as stack:
            self._portal = portal = stack.enter_context(start_blocking_portal("trio", name="habitus"))
            stack.callback(portal.call, portal.stop, True)  # ends any `run` that still waits, as for a human
            app = stack.enter_context(portal.wrap_async_context_manager(opening))
            self._stack = stack.pop_all()
        super().__init__(app._link, app._desk)
        self._link.portal = portal
        self._closing = threading.Lock()
        atexit.register(self.close)

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        """Block until a handle's call is done. It runs on the runtime's thread, so it must not block."""
        return block(self._link, call)

    def close(self) -> None:
        """Finish the work that has started, and stop. Any thread may call it, any number of times."""
        if self._link.forked:
            return
        _require_outside(self._link)
        with self._closing:
            atexit.unregister(self.close)
            self._stack.close()

    async def aclose(self) -> None:
        """`close`, from any task, without blocking its loop."""
        _require_outside(self._link)
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close, limiter=anyio.CapacityLimiter(1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _require_outside(link: Link) -> None:
    if link.at_home and not link.engine.closed and not link.forked:
        raise HabitusError("conflict", "the runtime's own thread cannot wait for it; await the call instead")


def block(link: Link, call: Coroutine[Any, Any, T]) -> T:
    if not inspect.iscoroutine(call):
        raise HabitusError("invalid-input", "run takes a call that is not yet awaited, such as ada.status()")
    started = False

    async def work() -> T:
        nonlocal started
        started = True
        result: T = await call
        return result

    try:
        link.require_open()
        if link.portal is None:
            raise HabitusError("conflict", "sync code needs a runtime from habitus.start, not habitus.open")
        _require_outside(link)
        return link.portal.call(work)
    except (HabitusError, RuntimeError, CancelledError) as error:
        if not started:
            call.close()
        if not started or isinstance(error, CancelledError):
            link.require_open()
        raise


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
    """As `open`, on a thread of its own. Start it after any fork. A `memory` is called on trio."""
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
