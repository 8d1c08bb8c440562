"""The same runtime on a trio thread of its own, for sync callers and for any event loop."""

import atexit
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
from ._open import Clock, Database, open, wall_clock
from ._policy import Policy
from ._review import Reviewer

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
        try:
            self._link.require_open()
            self._require_outside()
            result: T = self._portal.call(lambda: call)
            return result
        except (RuntimeError, CancelledError):
            self._link.require_open()
            raise
        finally:
            if self._link.forked or self._link.engine.closed or self._link.at_home:
                call.close()

    def close(self) -> None:
        """Finish the work that has started, and stop. Any thread may call it, any number of times."""
        if self._link.forked:
            return
        self._require_outside()
        with self._closing:
            atexit.unregister(self.close)
            self._stack.close()

    async def aclose(self) -> None:
        """`close`, from any task, without blocking its loop."""
        self._require_outside()
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close, limiter=anyio.CapacityLimiter(1))

    def _require_outside(self) -> None:
        if self._link.at_home and not self._link.engine.closed and not self._link.forked:
            raise HabitusError(
                "conflict", "the runtime's own thread cannot wait for it; await the call instead"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def start(
    database: Database,
    *,
    policy: Policy | None = None,
    config: Config | None = None,
    reviewer: Reviewer | None = None,
    memory: MemoryChoice = "builtin",
    clock: Clock = wall_clock,
) -> Background:
    """As `open`, on a thread of its own. Start it after any fork. A `memory` is called on trio."""
    return Background(
        open(database, policy=policy, config=config, reviewer=reviewer, memory=memory, clock=clock)
    )
