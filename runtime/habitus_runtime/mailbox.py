"""A bounded queue of letters."""

from collections import OrderedDict, deque
from typing import Generic, TypeVar

from .latch import Latch
from .letter import Closed, Letter

M = TypeVar("M")


class Mailbox(Generic[M]):
    """First in, first out. Urgent letters have as much room again, but keep their place in line."""

    __slots__ = ("_arrival", "_capacity", "_closed", "_letters", "_overflow")

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._letters: deque[Letter[M]] = deque()
        self._overflow: OrderedDict[Letter[M], None] = OrderedDict()  # their senders still wait for room
        self._arrival: Latch | None = None
        self._closed = False

    def __len__(self) -> int:
        return len(self._letters)

    def post(self, letter: Letter[M]) -> None:
        """Queue a letter. If the mailbox is full, the letter waits outside until there is room."""
        if self._closed:
            letter.answer(Closed())
            return
        letter.holder = self
        if len(self._letters) < self._capacity * (2 if letter.urgent else 1):
            self._letters.append(letter)
            if self._arrival is not None:
                self._arrival.set()
        else:
            self._overflow[letter] = None

    def take(self) -> Letter[M]:
        """Remove and return the oldest letter. The mailbox must not be empty."""
        letter = self._letters.popleft()
        letter.holder = None
        if self._overflow:
            self._let_in()
        return letter

    def withdraw(self, letter: Letter[M], *, expired: bool) -> bool:
        """Drop a letter whose sender has left, if it was never let in, or if it is past its deadline.

        An urgent letter that was let in always stays, and so does one whose sender was only cancelled.
        """
        if letter in self._overflow:
            del self._overflow[letter]
        elif expired and not letter.urgent:
            self._letters.remove(letter)
            self._let_in()
        else:
            return False
        letter.holder = None
        return True

    def _let_in(self) -> None:
        """Move the letter that has waited longest for room into the mailbox, if there is room now."""
        if self._overflow and len(self._letters) < self._capacity:
            self._letters.append(self._overflow.popitem(last=False)[0])

    async def take_batch(self, limit: int) -> list[Letter[M]]:
        """Wait for a letter, then take up to `limit`. An empty list means closed, with none left."""
        while not self._letters and not self._closed:
            self._arrival = Latch()
            await self._arrival.wait()
        self._arrival = None
        return [self.take() for _ in range(min(limit, len(self._letters)))]

    def close(self) -> None:
        """Refuse new letters. Those sent already can still be taken."""
        self._closed = True
        if self._arrival is not None:
            self._arrival.set()

    def abandon(self) -> None:
        """Close the mailbox, and answer each letter in it with `Closed`."""
        self.close()
        while self._letters:
            self.take().answer(Closed())
