"""Actors addressed by key: they start on demand, take one message at a time, and are dropped when idle."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Generic, TypeVar

import anyio
from anyio.abc import TaskGroup

from .latch import Latch
from .letter import AskError, Closed, Crashed, Letter, TimedOut
from .mailbox import Mailbox
from .supervisor import Supervisor, spawn

K = TypeVar("K", bound=Hashable)
M = TypeVar("M")
Handler = Callable[[M], Awaitable[object]]
_FLUSH: Any = object()  # a message that is answered without being handled, to mark a place in a mailbox


class _Actor(Generic[K, M]):
    """One live actor. It has a task only while it has letters to handle."""

    __slots__ = ("crashes", "handler", "idle_since", "key", "mailbox")

    def __init__(self, key: K, capacity: int) -> None:
        self.key = key
        self.mailbox: Mailbox[M] = Mailbox(capacity)
        self.handler: Handler[M] | None = None
        self.crashes = 0  # in a row
        self.idle_since = 0  # the number of the period in which it last ran out of letters


class _Worker(Latch, Generic[K, M]):
    """A spare task that waits to be given an actor. Reusing one is twice as fast as starting a new one."""

    __slots__ = ("actor",)

    def __init__(self) -> None:
        super().__init__()
        self.actor: _Actor[K, M] | None = None


class Actors(Generic[K, M]):
    """A family of actors of one kind, with one actor for each key that is in use.

    `make(key)` builds an actor's handler, which holds its state. It is built again after a crash. An
    exception listed in `refusals` is passed to the sender as its answer, and any other is a crash.
    Nothing is saved when an idle actor is dropped, so its state must be a cache.

    Each mailbox holds `capacity` letters, at most `live` actors exist, and one is dropped after resting for
    `idle` seconds, or up to twice that.
    """

    def __init__(
        self,
        name: str,
        supervisor: Supervisor,
        make: Callable[[K], Handler[M]],
        *,
        refusals: tuple[type[Exception], ...] = (),
        capacity: int = 64,
        live: int = 4096,
        idle: float = 60.0,
    ) -> None:
        self._name, self._supervisor, self._make = name, supervisor, make
        self._refusals: tuple[type[Exception], ...] = (AskError, *refusals)
        self._capacity, self._live, self._idle_after = capacity, live, idle
        self._busy: dict[K, _Actor[K, M]] = {}
        self._idle: OrderedDict[K, _Actor[K, M]] = OrderedDict()
        self._overflow: OrderedDict[Letter[M], K] = OrderedDict()  # too many actors are busy for these
        self._parked: list[_Worker[K, M]] = []
        self._tasks: TaskGroup | None = None
        self._drained = anyio.Event()
        self._period = 0
        self._closed = False
        supervisor.start(name, self._run, self._drain, self._abandon)

    def __len__(self) -> int:
        return len(self._busy) + len(self._idle)

    def queued(self) -> int:
        """How many letters wait in all the mailboxes. Any thread may call this."""
        return sum(len(actor.mailbox) for actor in list(self._busy.values()))

    def ask(
        self, key: K, message: M, *, timeout: float | None = None, urgent: bool = False
    ) -> Awaitable[Any]:
        """Send now, and await the answer. Once delivered, a cancelled ask abandons only its reply."""
        letter = Letter(message, urgent)
        if self._closed:
            letter.answer(Closed())
        elif not self._post(key, letter):
            letter.holder, self._overflow[letter] = self, key
        return letter.reply(self._supervisor.deadlines, timeout)

    def forward(self, key: K, message: M) -> Awaitable[Any]:
        """Ask another actor of this family, from inside one of them.

        The work has already started, so neither a limit nor closing refuses the message. Forward only
        in one fixed order of keys, or two actors could wait for each other.
        """
        assert self._tasks is not None
        actor = self._busy.get(key) or self._activate(key, self._tasks)
        letter = Letter(message, urgent=True)
        actor.mailbox.post(letter)
        return letter.reply()

    async def flush(self, timeout: float) -> None:
        """Wait until all that has been delivered so far is handled."""
        letters: list[Letter[M]] = []
        for actor in self._busy.values():
            letters.append(Letter(_FLUSH, urgent=True))
            actor.mailbox.post(letters[-1])
        with anyio.move_on_after(timeout):
            for letter in letters:
                await letter.reply()
            return
        raise TimedOut

    def withdraw(self, letter: Letter[M], *, expired: bool) -> bool:
        """Drop a letter that still waited for an actor when its sender gave up."""
        letter.holder = None
        del self._overflow[letter]
        return True

    def _post(self, key: K, letter: Letter[M]) -> bool:
        """Put a letter in its actor's mailbox, or return False if too many actors are busy to start one.

        This never awaits, so the actor cannot be dropped between being found and getting the letter.
        """
        actor = self._busy.get(key)
        if actor is None:
            limit = self._live + (self._capacity if letter.urgent else 0)
            if self._tasks is None or len(self._busy) >= limit:
                return False
            actor = self._activate(key, self._tasks)
        actor.mailbox.post(letter)
        return True

    def _let_in(self) -> None:
        """Deliver the letters that waited for an actor, oldest first, for as long as there is room."""
        while self._overflow:
            letter, key = next(iter(self._overflow.items()))
            if not self._post(key, letter):
                return
            del self._overflow[letter]

    def _activate(self, key: K, tasks: TaskGroup) -> _Actor[K, M]:
        """Wake this key's idle actor or make a new one, and give it a task."""
        actor = self._idle.pop(key, None)
        if actor is None:
            actor = _Actor(key, self._capacity)
            if self._idle and len(self) >= self._live:
                self._idle.popitem(last=False)
        self._busy[key] = actor
        if self._parked:
            worker = self._parked.pop()
            worker.actor = actor
            worker.set()
        else:
            spawn(tasks, self._work, actor)
        return actor

    async def _work(self, actor: _Actor[K, M] | None) -> None:
        """Empty an actor's mailbox, then wait to be given another actor. Being given None ends the task."""
        while actor is not None:
            while actor.mailbox:
                await self._handle(actor, actor.mailbox.take())
            worker: _Worker[K, M] = _Worker()
            self._parked.append(worker)
            self._rest(actor)
            if not worker.is_set:
                await worker.wait()
            actor = worker.actor

    async def _handle(self, actor: _Actor[K, M], letter: Letter[M]) -> None:
        """Run the actor's handler on one letter, and answer the letter however that ends."""
        if letter.message is _FLUSH:
            letter.answer(None)
            return
        try:
            if actor.handler is None:
                actor.handler = self._make(actor.key)
            letter.answer(await actor.handler(letter.message))
            actor.crashes = 0
        except self._refusals as refusal:
            letter.answer(refusal)
        except Exception as error:
            letter.answer(Crashed())
            await self._restart(actor, error)
        except BaseException:
            letter.answer(Closed())
            raise

    async def _restart(self, actor: _Actor[K, M], error: Exception) -> None:
        """Discard a crashed actor's state, and wait before its next letter builds it anew."""
        actor.handler = None
        actor.crashes += 1
        self._supervisor.report(self._name, error)
        await anyio.sleep(self._supervisor.backoff.delay(actor.crashes))

    def _rest(self, actor: _Actor[K, M]) -> None:
        """Mark an actor as idle, which makes room for another to be busy."""
        del self._busy[actor.key]
        self._idle[actor.key] = actor
        actor.idle_since = self._period
        if self._overflow:
            self._let_in()
        if self._closed and not self._busy:
            self._drained.set()

    async def _run(self) -> None:
        """Own the actors' tasks, and drop idle actors once a period, until all is drained at closing."""
        async with anyio.create_task_group() as self._tasks:
            self._let_in()
            while not self._drained.is_set():
                self._drop_idle()
                with anyio.move_on_after(self._idle_after):
                    await self._drained.wait()
            self._tasks.cancel_scope.cancel()

    def _abandon(self) -> None:
        """Answer every letter that is left with `Closed`."""
        self._closed = True
        for letter in self._overflow:
            letter.answer(Closed())
        for actor in self._busy.values():
            actor.mailbox.abandon()
        self._busy.clear()

    def _drop_idle(self) -> None:
        """Drop the actors that have rested for a whole period, and the spare tasks."""
        self._period += 1
        while self._idle and next(iter(self._idle.values())).idle_since < self._period - 1:
            self._idle.popitem(last=False)
        while self._parked:
            self._parked.pop().set()

    def _drain(self) -> None:
        """Refuse new letters, and let `_run` end once the others are handled."""
        self._closed = True
        if not self._busy and not self._overflow:
            self._drained.set()
