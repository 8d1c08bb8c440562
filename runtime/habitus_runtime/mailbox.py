"""A bounded mailbox with ask and reply."""

from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import anyio

M = TypeVar("M")


class AskError(Exception):
    """An ask got no answer."""


class Overloaded(AskError):
    """Its turn did not come before the deadline. The message takes no effect."""


class TimedOut(AskError):
    """The message was delivered, and may still take effect."""


class Crashed(AskError):
    """The message crashed its actor. It is not delivered again."""


class Closed(AskError):
    """The actor has stopped."""


class Letter(Generic[M]):
    """A message and the place for its answer. The first answer stands."""

    __slots__ = ("_done", "_outcome", "mailbox", "message", "urgent")

    def __init__(self, message: M, urgent: bool) -> None:
        self.message = message
        self.urgent = urgent
        self.mailbox: Mailbox[M] | None = None  # once delivered
        self._done = anyio.Event()
        self._outcome: Any = None

    def answer(self, outcome: object) -> None:
        """Wake the sender. An exception is raised there."""
        if not self._done.is_set():
            self._outcome = outcome
            self._done.set()

    async def wait(self) -> Any:
        await self._done.wait()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    async def within(self, timeout: float, send: Callable[..., Awaitable[Any]], *args: object) -> Any:
        with anyio.move_on_after(timeout):
            return await send(self, *args)
        raise Overloaded if self.mailbox is None or self.mailbox.withdraw(self) else TimedOut


class Mailbox(Generic[M]):
    """First in, first out. Urgent letters have as much room again, but keep their place in line."""

    __slots__ = ("_arrival", "_capacity", "_closed", "_letters", "_outside")

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._letters: deque[Letter[M]] = deque()
        self._outside: OrderedDict[Letter[M], None] = OrderedDict()  # their senders still wait for room
        self._arrival: anyio.Event | None = None
        self._closed = False

    def __len__(self) -> int:
        return len(self._letters)

    async def ask(self, message: M, *, timeout: float | None = None, urgent: bool = False) -> Any:
        """Send and await the answer. Once delivered, a cancelled ask abandons only its reply."""
        letter = Letter(message, urgent)
        return await (self.send(letter) if timeout is None else letter.within(timeout, self.send))

    async def send(self, letter: Letter[M]) -> Any:
        if self._closed:
            raise Closed
        if len(self._letters) < self._capacity * (2 if letter.urgent else 1):
            self._deliver(letter)
            return await letter.wait()
        self._outside[letter] = None
        try:
            return await letter.wait()
        finally:
            self._outside.pop(letter, None)

    def _deliver(self, letter: Letter[M]) -> None:
        letter.mailbox = self
        self._letters.append(letter)
        if self._arrival is not None:
            self._arrival.set()

    def take(self) -> Letter[M]:
        letter = self._letters.popleft()
        if self._outside:
            self._let_in()
        return letter

    def withdraw(self, letter: Letter[M]) -> bool:
        """Shed a letter that is past its deadline, so that a backlog never outlasts one. Urgent ones stay."""
        if letter.urgent or letter not in self._letters:
            return False
        self._letters.remove(letter)
        self._let_in()
        return True

    def _let_in(self) -> None:
        if self._outside and len(self._letters) < self._capacity:
            self._deliver(self._outside.popitem(last=False)[0])

    async def take_batch(self, limit: int) -> list[Letter[M]]:
        """Whatever is queued, waiting only for the first. Empty once closed and drained."""
        while not self._letters and not self._closed:
            self._arrival = anyio.Event()
            await self._arrival.wait()
        self._arrival = None
        return [self.take() for _ in range(min(limit, len(self._letters)))]

    def close(self) -> None:
        """Refuse new letters. Those sent already can still be taken."""
        self._closed = True
        if self._arrival is not None:
            self._arrival.set()

    def abandon(self) -> None:
        """Close, and tell everyone who waits."""
        self.close()
        while self._letters:
            self.take().answer(Closed())
