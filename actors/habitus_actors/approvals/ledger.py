"""The entry actors, and the way to them.

A message passes the actor of each entry that it may touch, in the order of their keys, and each waits
until it is committed. So an entry takes its messages one at a time and in order, and no two messages can
wait for each other. The transaction is the authority: it changes no entry whose actor was not passed,
unless to evict it.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import anyio
from msgspec.structs import replace

from habitus_codecs.approvals import CheckCall
from habitus_codecs.errors import HabitusError
from habitus_codecs.reports import Event
from habitus_runtime import Actors, Supervisor, TimedOut

from ..storage.ledger import Changing, Judging
from ..storage.writer import Writer
from .judge import CheckOutcome
from .state import Detour

Address = tuple[bytes, str]  # a user's digest, and an entry's key

_CAPACITY = 16_384  # all that can be in flight, so that nothing waits outside a mailbox to be overtaken


class EntryActor:
    """It caches no count, so a revoke in any process is seen at once."""

    def __init__(self, address: Address, ledger: "Ledger") -> None:
        (self._user, self._key), self._ledger = address, ledger

    async def __call__(self, op: Changing[Any]) -> object:
        for key in op.passed:
            if key > self._key:
                return await self._ledger.actors.forward((self._user, key), op)
        answer = await self._ledger.writer.ask(op)
        if isinstance(op, Judging) and isinstance(answer, CheckOutcome):
            for event in _events(op.message, answer):
                self._ledger.emit(event)
        return answer


def _events(m: CheckCall, judgment: CheckOutcome) -> list[Event]:
    where = m.now, m.names.user, m.names.workspace, m.names.preset
    return [
        Event("learned-allow", *where, record.key, detail=judgment.check.notice)
        if record.kind == "learned-allow"
        else Event("cap-reached", *where)
        for record in (judgment.writes.audit if judgment.writes and judgment.check.learned else ())
    ]


class Ledger:
    def __init__(self, supervisor: Supervisor, writer: Writer, emit: Callable[[Event], None]) -> None:
        self.writer, self.emit = writer, emit
        self.actors: Actors[Address, Changing[Any]] = Actors(
            "ledger",
            supervisor,
            lambda address: EntryActor(address, self),
            refusals=(HabitusError,),
            capacity=_CAPACITY,
        )

    async def send(self, op: Changing[Any], keys: Iterable[str], timeout: float) -> Any:
        """Commit an operation that should touch these entries. If it touches others, it goes again."""
        deadline = anyio.current_time() + timeout
        answer = await self._post(op, keys, timeout)
        if not isinstance(answer, Detour):
            return answer
        with anyio.CancelScope(deadline=deadline):
            while isinstance(answer, Detour):
                answer = await self._post(op, answer.keys, timeout)
            return answer
        raise TimedOut

    def _post(self, op: Changing[Any], keys: Iterable[str], timeout: float) -> Awaitable[object]:
        passed = tuple(sorted(set(keys)))
        first = passed[0] if passed else op.call().hex()  # with no entry, it keeps only its own call's order
        return self.actors.ask((op.user(), first), replace(op, passed=passed), timeout=timeout)
