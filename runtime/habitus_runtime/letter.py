"""A message with the place for its answer, and the deadline for that answer."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar

import anyio

from .latch import Latch
from .loops import loop_clock

M = TypeVar("M")


class AskError(Exception):
    """An ask got no answer."""


class Overloaded(AskError):
    """No actor took the message before its deadline, so it was dropped and takes no effect."""


class TimedOut(AskError):
    """No answer came before the deadline. The message was delivered, and may still take effect."""


class Crashed(AskError):
    """The message crashed its actor. It is not delivered again."""


class Closed(AskError):
    """The actor has stopped."""


class Holder(Protocol):
    """The queue in which a letter waits."""

    def withdraw(self, letter: "Letter[Any]", *, expired: bool) -> bool:
        """Hear that a letter's sender no longer waits, and return whether the letter was dropped."""


class Letter(Latch, Generic[M]):
    """A message, and the place where its sender waits for the answer. Only the first answer counts."""

    __slots__ = ("_outcome", "holder", "message", "urgent")

    def __init__(self, message: M, urgent: bool = False) -> None:
        self.is_set, self._wake = False, None  # as `Latch.__init__` would, without the cost of calling it
        self.message = message
        self.urgent = (
            urgent  # An urgent letter gets extra room in a full mailbox, and is never dropped there.
        )
        self.holder: Holder | None = None  # None once an actor has taken it
        self._outcome: Any = None

    def answer(self, outcome: object) -> None:
        """Wake the sender with this result. If it is an exception, `reply` raises it in the sender."""
        if not self.is_set:
            self._outcome = outcome
            self.set()

    def expire(self) -> None:
        """Tell the sender that the deadline has passed, and whether the message may still take effect."""
        dropped = self.holder is not None and self.holder.withdraw(self, expired=True)
        self.answer(Overloaded() if dropped else TimedOut())

    async def reply(self, deadlines: "Deadlines | None" = None, timeout: float | None = None) -> Any:
        """Wait for the answer, for at most `timeout` seconds. Cancelling gives up only the answer."""
        watched = None if deadlines is None or timeout is None else deadlines.watch(self, timeout)
        try:
            if not self.is_set:
                await self.wait()
        finally:
            if watched:
                watched.pop(self, None)
            if self.holder is not None:
                self.holder.withdraw(self, expired=False)
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


@contextmanager
def answering(letters: Iterable[Letter[Any]]) -> Iterator[None]:
    """If the block fails or is cancelled, answer these letters with an error, so that no sender waits on."""
    try:
        yield
    except BaseException as error:
        for letter in letters:
            letter.answer(Crashed() if isinstance(error, Exception) else Closed())
        raise


class Deadlines:
    """One timer for all asks, since a cancel scope for each costs more than the ask itself."""

    def __init__(self) -> None:
        # By timeout, so that each queue is in the order of its deadlines.
        self._queues: defaultdict[float, OrderedDict[Letter[Any], float]] = defaultdict(OrderedDict)
        self._timer, self._next = anyio.CancelScope(), math.inf
        self._now = loop_clock()

    def watch(self, letter: Letter[Any], timeout: float) -> dict[Letter[Any], float]:
        """Have a letter expire after `timeout` seconds. Taking it from the returned queue calls that off."""
        queue = self._queues[timeout]
        queue[letter] = deadline = self._now() + timeout
        if deadline < self._next:
            self._timer.deadline = self._next = deadline
        return queue

    async def run(self) -> None:
        """Sleep until the earliest deadline, expire the letters that are due, and repeat."""
        while True:
            with self._timer:
                await anyio.sleep_forever()
            now, self._next = self._now(), math.inf
            for queue in self._queues.values():
                while queue and (deadline := next(iter(queue.values()))) <= now:
                    queue.popitem(last=False)[0].expire()
                if queue:
                    self._next = min(self._next, deadline)
            self._timer = anyio.CancelScope(deadline=self._next)
