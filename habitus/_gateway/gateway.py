"""The handles' only way to the actors. It sets deadlines, sheds load, and crosses between threads."""

import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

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
from habitus_runtime import AskError, Closed, Crashed, Overloaded, TimedOut, on_trio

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

_forks: list[None] = []  # It grows by one in a forked child, and is cheaper to look at than the process id.
os.register_at_fork(after_in_child=lambda: _forks.append(None))


class Gateway:
    """What all the handles of one open runtime share.

    Several methods take `control`. It is True for what the owner asks for outright, such as a pause or a
    listing, and False for the steps of a conversation, which have a shorter deadline.

    Attributes:
        epoch: Names this database in the cursors of the turns that Habitus numbers itself.
        portal: Runs a call on the runtime's loop. It is set only when the runtime has a thread of its own.
        sink: The host's own delivery system, while one is registered.
        adopted: The git worktrees that are known to have no preferences left in a scope of their own.
        deadline: Seconds that a step of a conversation may take.
        control_deadline: Seconds that a control may take.
    """

    def __init__(self, engine: Engine, secret: bytes, policy: Policy) -> None:
        self.engine, self.policy = engine, policy
        self.config, self.rules, self.catalog = engine.config, engine.rules, engine.rules.catalog
        self.digests, self.telemetry = Digests(secret), engine.telemetry
        self.epoch = self.digests.of(b"", "inbox").hex()
        self.portal: BlockingPortal | None = None
        self.sink: object = None
        self.adopted: set[Scope] = set()
        self.deadline = self.config.deadline_ms / 1000
        self.control_deadline = self.config.control_deadline_ms / 1000
        self._forks, self._thread = len(_forks), threading.get_ident()
        self._call_soon = _way_in_from_other_threads()
        self._in_flight = 0

    def now(self) -> int:
        """Return the host's clock, in epoch milliseconds."""
        return self.engine.clock()

    @property
    def forked(self) -> bool:
        """Whether this process is a fork of the one that opened the runtime."""
        return len(_forks) != self._forks

    @property
    def at_home(self) -> bool:
        """Whether the caller is on the thread that runs the actors."""
        return threading.get_ident() == self._thread

    def require_open(self) -> None:
        if self.forked:
            raise HabitusError("disposed", "this runtime was opened before a fork; open one in each process")
        if self.engine.closed:
            raise HabitusError("disposed", "this runtime has been closed")

    async def call(self, work: Callable[..., Awaitable[T]], *args: object) -> T:
        """Run `work` on the runtime's own loop, whichever thread the caller is on."""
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
        except RuntimeError:  # The portal has stopped, most likely because the runtime closed meanwhile.
            self.require_open()
            raise

    async def _admit(self, ask: Callable[..., Awaitable[T]], control: bool, *args: object) -> T:
        """Call `ask` under a deadline, unless too many calls are already waiting for an answer.

        Controls have a longer deadline and room of their own, so that a flood cannot shut them out.
        """
        if self.engine.closed or len(_forks) != self._forks or threading.get_ident() != self._thread:
            return await self.call(self._admit, ask, control, *args)  # It refuses, or changes threads.
        if self._in_flight >= MAX_IN_FLIGHT * (2 if control else 1):
            await anyio.lowlevel.checkpoint()  # Otherwise a caller that retries at once would hold the loop.
            raise HabitusError(*_FAILURES[Overloaded])
        self._in_flight += 1
        try:
            timeout = self.control_deadline if control else self.deadline
            return await ask(*args, timeout=timeout, urgent=control)
        except AskError as error:
            raise HabitusError(*_FAILURES[type(error)]) from None
        finally:
            self._in_flight -= 1

    def tell(self, notify: Callable[[T], None], news: T) -> None:
        """Run `notify(news)` on the runtime's loop, before any later call. Nothing can cancel that."""
        if self.forked:
            return
        if self.at_home:
            notify(news)
        else:
            self._call_soon(partial(notify, news))

    async def degrade(self, what: str, error: HabitusError) -> str:
        """Report that the step `what` failed, and return the error's code for the step's result.

        A conversation goes on without Habitus when the store or the runtime fails. An error that is the
        caller's own mistake is raised instead.
        """
        if error.code not in _TRANSIENT:
            raise error
        self.tell(self.engine.report_degraded, f"{what}: {error}")
        self.telemetry.count("degraded", operation=what, code=error.code)
        return error.code

    # Preferences and the store

    def scope(self, scope: bytes, message: Question[T], control: bool) -> Awaitable[Outcome[T]]:
        """Ask the actor of a scope.

        While another process holds the write lock, that actor may be stuck behind a write. A message that
        only reads then goes straight to the store.
        """
        if self.engine.writer.is_locked_out and only_reads(message):
            return self._admit(self._peek, control, Peek(Decide(self.engine.rules, scope, message)))
        return self._admit(self.engine.scopes.ask, control, scope, message)

    async def _peek(self, peek: Peek, *, timeout: float, urgent: bool) -> Outcome[Any]:
        return (await self.engine.writer.serve(peek, timeout=timeout, urgent=urgent)).answer

    def store(self, op: Op[T], *, control: bool = True) -> Awaitable[T]:
        """Have the writer run an operation, with no other actor in between."""
        return self._admit(self.engine.writer.serve, control, op)

    async def purged(self) -> None:
        """Wait until what has been forgotten is also scrubbed from the database's files."""
        await self.call(self.engine.purger.purged, self.control_deadline)

    # Approvals. All of them pass the backlog, which keeps a user's calls behind that user's earlier denials.

    def judge(self, message: CheckCall) -> Awaitable[CheckOutcome]:
        """Ask for the verdict on a tool call."""
        return self._admit(self.engine.backlog.judge, False, message)

    def screen(self, message: CheckCall) -> Awaitable[Check | None]:
        """Ask whether anything objects to a tool call that the host would run without asking."""
        return self._admit(self.engine.backlog.screen, False, message)

    def allow(self, message: Resolve | ChangeEntries) -> Awaitable[Any]:
        """Send an answer or a change that takes no permission away. One that does goes to `hand_over`."""
        return self._admit(self.engine.backlog.allow, isinstance(message, ChangeEntries), message)

    def hand_over(self, write: PendingWrite) -> BacklogItem:
        """Put a denial, a revoke or a pause in force at once. Nothing can cancel that.

        Give the result to `outcome` to wait until it is also in the database.
        """
        item = BacklogItem(write)
        self.tell(self.engine.backlog.hold, item)
        return item

    def hand_over_ask(self, message: CheckCall) -> None:
        """Have the backlog keep a check that the store did not take, so that a denial of it still counts."""
        self.tell(self.engine.backlog.hold_ask, message)

    def outcome(self, item: BacklogItem) -> Awaitable[Any]:
        """Wait until what was handed over is stored, and return its result."""
        return self._admit(self.engine.backlog.outcome, True, item)

    def settle(self, user: bytes, *, control: bool) -> Awaitable[None]:
        """Wait until the pending writes that any process has left for this user are stored."""
        return self._admit(self.engine.backlog.settle, control, user)

    def report_review(self, failure: str | None) -> None:
        """Tell the health report why the latest review failed, or with None that it worked."""
        self.tell(self.engine.report_review, failure)


def _way_in_from_other_threads() -> Callable[[Callable[[], None]], None]:
    """Return a function with which any thread can have the current loop call something soon.

    Only `habitus.start` serves other threads, and it runs on trio. On asyncio the function does nothing.
    """
    if not on_trio():
        return lambda callback: None
    import trio

    token = trio.lowlevel.current_trio_token()

    def call_soon(callback: Callable[[], None]) -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(callback)

    return call_soon
