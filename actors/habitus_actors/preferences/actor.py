"""The scope actor: it decides on its cached state, and trusts the cache only after the commit."""

from collections.abc import Callable
from typing import NoReturn

from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Message

from ..storage.scopes import Decide, Write
from ..storage.writer import Writer
from .decide import Outcome, Ruling, decide
from .draft import Rulebook, Stored
from .state import Receipt, ScopeState

_OPEN_TURNS = 8  # whose receipts are cached


class _Miss(Exception):
    """The decision needs rows that are not cached."""


class ScopeActor:
    """Handles the messages of one scope, and answers each once its outcome is stored.

    Usually it runs the rules on its cache and sends the writer a write-set, which applies only if the scope's
    revision has not changed. Otherwise it has the writer run the same rules inside the transaction. To the
    rules it also stands for the scope's other rows (`Rows`), of which it caches only the open turns.
    """

    def __init__(
        self, scope: bytes, rules: Rulebook, writer: Writer, committed: Callable[[Ruling], None]
    ) -> None:
        self._scope, self._rules, self._writer, self._committed = scope, rules, writer, committed
        self._revision = 0
        self._state: ScopeState | None = None  # None while nothing is cached
        self._everywhere: Stored | None = None  # the user's choices for all workspaces
        self._turns: dict[bytes, Receipt] = {}  # the open ones, oldest first
        self._assumed_new: set[bytes] = set()  # the ids that the current decision looked for and did not find

    async def __call__(self, message: Message) -> Outcome[object]:
        ruling = self._from_cache(message)
        # If the write fails, its outcome may be unknown, so the cache is gone until it succeeds.
        self._state = None
        if ruling is None or not await self._writer.ask(Write(ruling.commit)):
            # Reload and decide again inside the transaction, where no conflict can starve a forget.
            self._turns.clear()
            ruling = await self._writer.ask(Decide(self._rules, self._scope, message))
        self._remember(ruling)
        self._committed(ruling)
        return ruling.answer

    def _from_cache(self, message: Message) -> Ruling | None:
        """Decide on the cached state, or return None if this message must be decided in the database."""
        if self._state is None:
            return None
        self._assumed_new.clear()
        try:
            ruling = decide(self._rules, self, self._scope, self._revision, self._state, message)
        except (_Miss, HabitusError):  # A refusal, too, must rest on the database and not on a cache.
            return None
        if ruling.commit.everywhere:  # All the user's scopes write that one, so it needs the lock.
            return None
        # An id that is not cached may be stored all the same. Only inserting it proves that it is new.
        return ruling if self._assumed_new <= ruling.commit.added.keys() else None

    def _remember(self, ruling: Ruling) -> None:
        """Cache the state and the open turns as they are after a commit."""
        commit = ruling.commit
        self._revision = commit.revision if commit.state is None else commit.revision + 1
        # With no revision there is no row to guard a cache. A write for everywhere changes the revision of
        # all the user's scopes, this one included, which is how their copies of it are kept current.
        self._state = ruling.state if self._revision and not commit.everywhere else None
        shared = ruling.everywhere
        self._everywhere = shared and Stored(self, shared.revision, shared.state)
        if commit.wipe:
            self._turns.clear()
        for id, receipt in (*commit.added.items(), *commit.changed.items()):
            self._turns.pop(id, None)
            if receipt.counted is None and receipt.at:
                self._turns[id] = receipt
        while len(self._turns) > _OPEN_TURNS:
            del self._turns[next(iter(self._turns))]

    def receipt(self, id: bytes) -> Receipt | None:
        """Return the receipt of an open turn. Any other id is taken to be new, which the write checks."""
        receipt = self._turns.get(id)
        if receipt is None:
            self._assumed_new.add(id)
        return receipt

    def everywhere(self) -> Stored | None:
        return self._everywhere

    # The rules seldom need these, and they are not cached.

    def confirmed(self, now: int) -> NoReturn:
        raise _Miss

    def signals(self, after: int, through: int | None, limit: int | None) -> NoReturn:
        raise _Miss

    def consent(self, generation: int) -> NoReturn:
        raise _Miss

    def can_remove(self) -> NoReturn:
        raise _Miss
