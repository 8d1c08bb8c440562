"""The handles' only way to the actors. It owns deadlines, admission and the crossing between threads."""

import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
import trio

from habitus_actors.approvals.backlog import BacklogItem
from habitus_actors.approvals.judge import CheckOutcome
from habitus_actors.engine import Engine
from habitus_actors.preferences.decide import Outcome
from habitus_actors.storage.peek import Peek, only_reads
from habitus_actors.storage.pending import PendingWrite
from habitus_actors.storage.scopes import Decide
from habitus_actors.storage.store import Op
from habitus_codecs.approvals import ChangeEntries, Check, CheckCall, Resolve
from habitus_codecs.errors import Code, HabitusError
from habitus_codecs.identity import Digests, Scope
from habitus_codecs.messages import Question
from habitus_runtime import AskError, Closed, Crashed, Overloaded, TimedOut

from .policy import Policy

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

T = TypeVar("T")

MAX_IN_FLIGHT = 8192
_FAILURES: dict[type[AskError], tuple[Code, str]] = {
    Overloaded: ("overloaded", "too much is queued; nothing was changed"),
    TimedOut: ("timeout", "no answer in time; it may still take effect, so send the same id again"),
    Crashed: ("unavailable", "an actor crashed and was restarted; send the same id again"),
    Closed: ("unavailable", "the runtime closed first; send the same id again"),
}
_TRANSIENT = frozenset(code for code, _ in _FAILURES.values())

_forks: list[None] = []  # cheaper to look at than the process id
os.register_at_fork(after_in_child=lambda: _forks.append(None))


class Gateway:
    def __init__(self, engine: Engine, secret: bytes, policy: Policy) -> None:
        self.engine, self.policy = engine, policy
        self.config, self.rules, self.catalog = engine.config, engine.rules, engine.rules.catalog
        self.digests, self.telemetry = Digests(secret), engine.telemetry
        self.epoch = self.digests.of(b"", "inbox").hex()
        self.portal: BlockingPortal | None = None  # set when the runtime has a thread of its own
        self.sink: object = None
        self.adopted: set[Scope] = set()  # the worktrees that are known to have no scope of their own
        self.deadline = self.config.deadline_ms / 1000
        self.control_deadline = self.config.control_deadline_ms / 1000
        self._forks, self._thread = len(_forks), threading.get_ident()
        self._trio = trio.lowlevel.current_trio_token() if trio.lowlevel.in_trio_task() else None
        self._in_flight = 0

    def now(self) -> int:
        return self.engine.clock()

    @property
    def forked(self) -> bool:
        return len(_forks) != self._forks

    @property
    def at_home(self) -> bool:
        return threading.get_ident() == self._thread

    def require_open(self) -> None:
        if self.forked:
            raise HabitusError("disposed", "this runtime was opened before a fork; open one in each process")
        if self.engine.closed:
            raise HabitusError("disposed", "this runtime has been closed")

    async def call(self, work: Callable[..., Awaitable[T]], *args: object) -> T:
        """Run `work` on the runtime's own loop."""
        self.require_open()
        if self.at_home:
            try:
                return await work(*args)
            except AskError as error:
                raise HabitusError(*_FAILURES[type(error)]) from None
        if self.portal is None:
            raise HabitusError("conflict", "this runtime lives in another thread's loop; use habitus.start")
        try:
            return await self.portal.call_async(self.call, work, *args)
        except RuntimeError:
            self.require_open()
            raise

    async def _admit(self, ask: Callable[..., Awaitable[T]], control: bool, *args: object) -> T:
        """Controls have a longer deadline and room of their own, so that a flood cannot shut them out."""
        if self.engine.closed or len(_forks) != self._forks or threading.get_ident() != self._thread:
            return await self.call(self._admit, ask, control, *args)  # which refuses, or crosses over
        if self._in_flight >= MAX_IN_FLIGHT * (2 if control else 1):
            await anyio.lowlevel.checkpoint()  # or a caller that tries again at once would hold the loop
            raise HabitusError(*_FAILURES[Overloaded])
        self._in_flight += 1
        try:
            return await ask(
                *args, timeout=self.control_deadline if control else self.deadline, urgent=control
            )
        except AskError as error:
            raise HabitusError(*_FAILURES[type(error)]) from None
        finally:
            self._in_flight -= 1

    def judge(self, message: CheckCall) -> Awaitable[CheckOutcome]:
        return self._admit(self.engine.backlog.judge, False, message)

    def screen(self, message: CheckCall) -> Awaitable[Check | None]:
        return self._admit(self.engine.backlog.screen, False, message)

    def allow(self, message: Resolve | ChangeEntries) -> Awaitable[Any]:
        """Send an answer or a word that is not a No."""
        return self._admit(self.engine.backlog.allow, isinstance(message, ChangeEntries), message)

    def hand_over(self, note: PendingWrite) -> BacklogItem:
        """Put a note in force at once. Nothing can cancel that, and `outcome` waits for the store."""
        held = BacklogItem(note)
        self.tell(self.engine.backlog.hold, held)
        return held

    def hand_over_ask(self, message: CheckCall) -> None:
        self.tell(self.engine.backlog.hold_ask, message)

    def outcome(self, held: BacklogItem) -> Awaitable[Any]:
        return self._admit(self.engine.backlog.outcome, True, held)

    def settle(self, user: bytes, *, control: bool) -> Awaitable[None]:
        """Wait until the notes that any process has left for this user are stored."""
        return self._admit(self.engine.backlog.settle, control, user)

    def report_review(self, failure: str | None) -> None:
        self.tell(self.engine.report_review, failure)

    def scope(self, scope: bytes, message: Question[T], control: bool) -> Awaitable[Outcome[T]]:
        if self.engine.writer.is_locked_out and only_reads(message):  # Its actor may be waiting for the lock.
            return self._admit(self._peek, control, Peek(Decide(self.engine.rules, scope, message)))
        return self._admit(self.engine.scopes.ask, control, scope, message)

    async def _peek(self, peek: Peek, *, timeout: float, urgent: bool) -> Outcome[Any]:
        return (await self.engine.writer.serve(peek, timeout=timeout, urgent=urgent)).answer

    def store(self, op: Op[T]) -> Awaitable[T]:
        return self._admit(self.engine.writer.serve, True, op)

    async def purged(self) -> None:
        await self.call(self.engine.purger.purged, self.control_deadline)

    async def degrade(self, what: str, error: HabitusError) -> str:
        """The code to show in a hot-path result. A caller's own mistake is raised instead."""
        if error.code not in _TRANSIENT:
            raise error
        self.tell(self.engine.report_degraded, f"{what}: {error}")
        self.telemetry.count("degraded", operation=what, code=error.code)
        return error.code

    def tell(self, notify: Callable[[T], None], news: T) -> None:
        """Run `notify` on the runtime's loop, before any later call. Nothing can cancel it."""
        if self.forked:
            return
        if self.at_home:
            notify(news)
        elif self._trio:
            with suppress(trio.RunFinishedError):
                self._trio.run_sync_soon(notify, news)
