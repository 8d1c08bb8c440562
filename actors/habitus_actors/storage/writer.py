"""The one actor that touches the store. It commits whatever is queued, with no timer.

While another process holds the write lock, writes wait here in their order, and reads pass them.
"""

import time
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any, TypeVar

import anyio

from habitus_codecs.errors import HabitusError
from habitus_runtime import AskError, Closed, Crashed, Letter, Mailbox, Supervisor, answering

from ..telemetry import Telemetry
from .batch import needs_lock
from .store import Locked, Op, Store

T = TypeVar("T")
Upkeep = Callable[[Store], Awaitable[Any]]

MAX_BATCH = 512
_CAPACITY = 16_384  # more than there can be live actors, each of which sends one at a time
_SLICE = 8  # how many senders are woken before the host's own tasks get a turn
_SLOW_BATCH = 0.02  # seconds
_IDLE_CPU = 0.001  # A loop that used less CPU than this during a slow batch was not in its way.


class Writer:
    """Takes operations from all the other actors, and has the store run them in batches."""

    def __init__(self, store: Store, supervisor: Supervisor, telemetry: Telemetry) -> None:
        self._store, self._supervisor, self._deadlines = store, supervisor, supervisor.deadlines
        self._telemetry = telemetry
        self._mailbox: Mailbox[Op[Any] | Upkeep] = Mailbox(_CAPACITY)
        self.failing = False  # set by a write that failed, until somebody has seen one succeed
        self._working = anyio.Event()  # tells `_watch` that a batch has started
        self._batch: list[Letter[Any]] | None = None  # the one that the store is running
        self._waiting: dict[Letter[Any], float] = {}  # writes that await the lock, with their deadlines
        self._is_closing = False
        supervisor.start("writer-watch", self._watch)
        supervisor.start("writer", self._run, self._close, self._abandon)

    def __len__(self) -> int:
        return len(self._mailbox) + len(self._waiting)

    @property
    def is_locked_out(self) -> bool:
        """Whether a write is waiting for another process's lock."""
        return bool(self._waiting)

    def ask(self, op: Op[T], *, timeout: float | None = None, urgent: bool = False) -> Awaitable[T]:
        """Run an operation, and answer after its commit. A bug in `op` is raised in the actor that asked."""
        letter: Letter[Any] = Letter(op, urgent)
        self._mailbox.post(letter)
        return letter.reply(self._deadlines, timeout)

    def tell(self, op: Op[Any]) -> None:
        """Queue an operation for a sender that cannot wait for the result, as when it is being cancelled."""
        self._mailbox.post(Letter(op, urgent=True))

    async def serve(self, op: Op[T], *, timeout: float | None = None, urgent: bool = False) -> T:
        """Like `ask`, for a caller that is no actor: a bug in `op` is logged, and raised as `Crashed`."""
        try:
            return await self.ask(op, timeout=timeout, urgent=urgent)
        except (HabitusError, AskError):
            raise
        except Exception as error:
            self._supervisor.report("writer", error)
            raise Crashed from None

    def alone(self, upkeep: Callable[[Store], Awaitable[T]]) -> Awaitable[T]:
        """Lend the store between two batches, for work that cannot run in a transaction."""
        letter: Letter[Any] = Letter(upkeep, urgent=True)
        self._mailbox.post(letter)
        return letter.reply()

    def _close(self) -> None:
        """Refuse new operations, so that `_run` ends once the queued ones are done."""
        self._is_closing = True
        self._mailbox.close()

    def _abandon(self) -> None:
        """Answer every sender that still waits with `Closed`."""
        self._mailbox.abandon()
        for letter in self._waiting:
            letter.answer(Closed())

    async def _run(self) -> None:
        """Commit batch after batch until closed. Work that needs the store alone follows its batch."""
        while letters := await self._next_batch():
            self._batch = letters
            self._working.set()
            try:
                with answering(letters):
                    ops = [letter for letter in letters if isinstance(letter.message, Op)]
                    if ops:
                        await self._commit(ops)
                    if len(ops) < len(letters):
                        await self._lend([other for other in letters if not isinstance(other.message, Op)])
            finally:
                self._batch = None
                if self._waiting:
                    self._end_waits()

    async def _next_batch(self) -> list[Letter[Any]]:
        """Take what is queued. While writes await the lock, new ones line up behind them, and reads pass."""
        if not self._waiting:
            return await self._mailbox.take_batch(MAX_BATCH)
        passing = []
        for _ in range(min(len(self._mailbox), MAX_BATCH)):
            letter = self._mailbox.take()
            if isinstance(letter.message, Op) and needs_lock(letter.message):
                self._wait(letter)
            else:
                passing.append(letter)
        return [*islice(self._waiting, MAX_BATCH), *passing]

    async def _commit(self, batch: list[Letter[Any]]) -> None:
        """Have the store run these operations, and answer each sender."""
        start = time.perf_counter()
        results = await self._store.run([letter.message for letter in batch])
        if Locked not in map(type, results):
            self._telemetry.took("commit", time.perf_counter() - start)
        for count, (letter, result) in enumerate(zip(batch, results, strict=True), 1):
            self._settle(letter, result)
            if type(result) is HabitusError and result.code == "unavailable":
                self.failing = True
            if count % _SLICE == 0:  # waking them all at once would stall the host's loop
                await anyio.lowlevel.checkpoint()

    async def _lend(self, letters: list[Letter[Any]]) -> None:
        """Give the store to each of the functions that were sent with `alone`, one after another."""
        for letter in letters:
            try:
                letter.answer(await letter.message(self._store))
            except HabitusError as refusal:
                self._settle(letter, refusal)

    def _settle(self, letter: Letter[Any], result: object) -> None:
        """Answer the sender, or keep the letter for the next batch if another process held the lock."""
        if isinstance(result, Locked):
            self._wait(letter)
        else:
            letter.answer(result)

    def _wait(self, letter: Letter[Any]) -> None:
        """Line a write up for the lock. One that is already in line keeps its place and its deadline."""
        self._waiting.setdefault(letter, time.monotonic() + self._store.patience)

    def _end_waits(self) -> None:
        """Drop the answered writes from the line for the lock, and fail those that have waited too long.

        Closing waits for a user's write, but not for upkeep, which the next host does as well.
        """
        now = time.monotonic()
        for letter, deadline in list(self._waiting.items()):
            is_upkeep = not (isinstance(letter.message, Op) and letter.message.user())
            if not letter.is_set and (now > deadline or (self._is_closing and is_upkeep)):
                letter.answer(Locked())
                self.failing = True
            if letter.is_set:
                del self._waiting[letter]

    async def _watch(self) -> None:
        """Pause the event loop briefly during a slow batch, if the loop is busy.

        A loop that is never idle takes the GIL back so often that the store's thread never gets it.
        """
        while True:
            await self._working.wait()
            self._working = anyio.Event()
            batch, used = self._batch, time.thread_time()
            await anyio.sleep(_SLOW_BATCH)
            if batch is None or batch is not self._batch:
                continue
            if time.thread_time() - used < _IDLE_CPU:  # It waits for the disk or a lock, so look again later.
                self._working.set()
                continue
            while batch is self._batch:
                time.sleep(0.00005)
                await anyio.sleep(0.001)
