"""One-for-one supervision: restart with backoff, and stop in reverse order under one deadline."""

import contextvars
import logging
import random
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from .letter import Deadlines

log = logging.getLogger("habitus.runtime")


@dataclass(frozen=True)
class Backoff:
    """How long a crashed actor waits, in seconds. The wait doubles from `first` up to `cap`.

    An actor with more than `limit` crashes within `window` is degraded, and then waits `slow` each time.
    """

    first: float = 0.01
    cap: float = 1.0
    limit: int = 5
    window: float = 60.0
    slow: float = 10.0

    def delay(self, crashes: int) -> float:
        """Return the wait after this many crashes in a row, shortened by up to half at random."""
        return min(self.cap, self.first * 2.0 ** min(crashes - 1, 30)) * random.uniform(0.5, 1)


@dataclass
class _Child:
    """One supervised task, with what is needed to stop it."""

    drain: Callable[[], None] | None
    on_stop: Callable[[], None]
    # Shielded: the host's cancellation must reach children only as an ordered stop.
    scope: anyio.CancelScope = field(default_factory=lambda: anyio.CancelScope(shield=True))
    stopped: anyio.Event = field(default_factory=anyio.Event)


def spawn(tasks: TaskGroup, run: Callable[..., Awaitable[object]], *args: object) -> None:
    """Start a task that inherits none of its caller's context variables."""

    async def task() -> None:
        await run(*args)

    contextvars.Context().run(tasks.start_soon, task)


class Supervisor:
    """Runs long-lived tasks, restarts each that crashes, and counts the crashes by the task's name."""

    def __init__(
        self,
        tasks: TaskGroup,
        backoff: Backoff = Backoff(),
        on_degraded: Callable[[str], None] = lambda name: None,
        on_crash: Callable[[str], None] = lambda name: None,
    ) -> None:
        self.backoff = backoff
        self.restarts: Counter[str] = Counter()
        self._tasks = tasks
        self._on_degraded, self._on_crash = on_degraded, on_crash
        self._children: list[_Child] = []
        self._crashes: dict[str, deque[float]] = {}
        self.deadlines = Deadlines()
        self.start("deadlines", self.deadlines.run)

    def start(
        self,
        name: str,
        run: Callable[[], Awaitable[None]],
        drain: Callable[[], None] | None = None,
        stopped: Callable[[], None] = lambda: None,
    ) -> None:
        """Keep `run` going until it returns. `drain` asks it to finish; without one it is cancelled.

        `stopped` runs last, however it ended, to answer whoever still waits.
        """
        self._children.append(child := _Child(drain, stopped))
        spawn(self._tasks, self._keep, name, run, child)

    async def _keep(self, name: str, run: Callable[[], Awaitable[None]], child: _Child) -> None:
        """Call `run` until it returns or is cancelled, and wait a little after each crash."""
        try:
            with child.scope:
                while True:
                    try:
                        return await run()
                    except Exception as error:
                        crashes = self.report(name, error)
                    # Callers wait on a child that has a mailbox to drain, so it never retries slowly.
                    slow = crashes > self.backoff.limit and child.drain is None
                    await anyio.sleep(self.backoff.slow if slow else self.backoff.delay(crashes))
        finally:
            child.on_stop()
            child.stopped.set()

    def report(self, name: str, error: Exception) -> int:
        """Record a crash, and return how many this actor has had within the window, this one included."""
        log.error("%s crashed, and will restart", name, exc_info=error)
        self.restarts[name] += 1
        self._on_crash(name)
        before = self._recent(name)
        self._crashes.setdefault(name, deque(maxlen=self.backoff.limit + 1)).append(anyio.current_time())
        if before == self.backoff.limit:
            self._on_degraded(name)
        return before + 1

    def _recent(self, name: str) -> int:
        """Count an actor's crashes within the window."""
        since = anyio.current_time() - self.backoff.window
        return sum(at > since for at in self._crashes.get(name, ()))

    def degraded(self) -> list[str]:
        """Return the names of the actors that have lately crashed more often than the limit."""
        return sorted(name for name in self._crashes if self._recent(name) > self.backoff.limit)

    async def stop(self, timeout: float) -> None:
        """Stop the children, last started first. Past the deadline the rest are cancelled."""
        deadline = anyio.current_time() + timeout
        try:
            for child in reversed(self._children):
                with anyio.CancelScope(deadline=deadline, shield=True):
                    (child.drain or child.scope.cancel)()
                    await child.stopped.wait()
                child.scope.cancel()
        finally:
            for child in self._children:
                child.scope.cancel()
