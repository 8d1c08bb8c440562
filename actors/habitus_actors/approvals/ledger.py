"""The entry actors, and the way to them.

An operation passes the actor of each entry that it may touch, in the order of their keys, and each actor
waits until the operation is committed. So an entry takes its operations one at a time and in order, and no
two operations can wait for each other. The transaction is the authority: it changes no entry whose actor was
not passed, unless to evict it.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

import anyio
from msgspec.structs import replace

from habitus_codecs.approvals import CheckCall
from habitus_codecs.errors import HabitusError
from habitus_codecs.reports import Event
from habitus_runtime import Actors, Supervisor, TimedOut

from ..storage.ledger import DecideCall, EntryOp
from ..storage.writer import Writer
from .judge import CheckOutcome
from .state import Reroute

Address = tuple[bytes, str]  # A user's digest, and an entry's key.

# A mailbox has room for all that can be in flight, so that nothing waits outside it to be overtaken.
_CAPACITY = 16_384


class EntryActor:
    """Takes one entry's operations in order. It caches no count, so it sees any process's revoke at once."""

    def __init__(self, address: Address, ledger: "Ledger") -> None:
        self._user, self._key = address
        self._ledger = ledger

    async def __call__(self, op: EntryOp[Any, Any]) -> object:
        """Pass the operation to the next actor on its route. The last actor commits it, and emits events."""
        for key in op.route:
            if key > self._key:
                return await self._ledger.actors.forward((self._user, key), op)
        answer = await self._ledger.writer.ask(op)
        if isinstance(op, DecideCall) and isinstance(answer, CheckOutcome):
            for event in _events(op.message, answer):
                self._ledger.emit(event)
        return answer


def _events(message: CheckCall, outcome: CheckOutcome) -> Iterator[Event]:
    """Yield the events of a learned allow: the allow itself, and the cap if this allow has reached it.

    They follow the audit, so a replayed allow has none.
    """
    if not (outcome.writes and outcome.check.learned):
        return
    now, names = message.now, message.names
    for audited in outcome.writes.audit:
        if audited.kind == "learned-allow":
            notice = outcome.check.notice
            yield Event(
                "learned-allow", now, names.user, names.workspace, names.preset, audited.key, detail=notice
            )
        else:
            yield Event("cap-reached", now, names.user, names.workspace, names.preset)


class Ledger:
    """Holds the entry actors of all users, and sends operations through them to the writer."""

    def __init__(self, supervisor: Supervisor, writer: Writer, emit: Callable[[Event], None]) -> None:
        self.writer, self.emit = writer, emit
        self.actors: Actors[Address, EntryOp[Any, Any]] = Actors(
            "ledger",
            supervisor,
            lambda address: EntryActor(address, self),
            refusals=(HabitusError,),
            capacity=_CAPACITY,
        )

    async def send(self, op: EntryOp[Any, Any], keys: Iterable[str], timeout: float) -> Any:
        """Commit an operation by way of these entries' actors, and return its answer.

        If it turns out to touch other entries, it goes again by way of those, under the same deadline. After
        a timeout or a cancellation it may still be committed.
        """
        deadline = anyio.current_time() + timeout
        answer = await self._post(op, keys, timeout)
        if not isinstance(answer, Reroute):  # The usual case needs no cancel scope.
            return answer
        with anyio.CancelScope(deadline=deadline):
            while isinstance(answer, Reroute):
                answer = await self._post(op, answer.keys, timeout)
            return answer
        raise TimedOut

    def _post(self, op: EntryOp[Any, Any], keys: Iterable[str], timeout: float) -> Awaitable[object]:
        """Give the operation to the first actor on its route.

        With no entry to pass, it goes to an actor that is named after its id, which keeps that id's order.
        """
        route = tuple(sorted(set(keys)))
        first = route[0] if route else op.message.id.hex()
        return self.actors.ask((op.user(), first), replace(op, route=route), timeout=timeout)
