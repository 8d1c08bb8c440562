"""The owner's side of the built-in memory."""

from habitus_actors.preferences.promotion import scope_of
from habitus_actors.storage import memories
from habitus_codecs.identity import label
from habitus_codecs.memory import MemoryRecord
from habitus_codecs.messages import Promote

from .._link.link import Seat


class Memories:
    """A user's proposals and confirmed memories, in every workspace."""

    def __init__(self, seat: Seat) -> None:
        self._seat, self._link = seat, seat.link

    async def list(self) -> list[MemoryRecord]:
        """Those that are pending or confirmed."""
        await self._seat.allow("manage", "memory:list")
        return await self._link.store(memories.Records(self._seat.user, self._link.now()))

    async def approve(self, id: str) -> MemoryRecord:
        """The record's state says how it ended: it may have expired, or been answered already."""
        return await self._answer(id, True)

    async def reject(self, id: str) -> MemoryRecord:
        """As `approve`. A memory that is confirmed stays so: `delete` removes it."""
        return await self._answer(id, False)

    async def delete(self, id: str) -> None:
        """Delete a confirmed memory. A host's own memory is told through the outbox, if it can be."""
        link, id = self._link, label(id, "id")
        await self._seat.allow("manage", "memory:delete")
        await link.store(memories.Deleting(self._seat.user, id))
        if scope := scope_of(id):
            await link.scope(scope, Promote(link.now(), id, "deleted"), True)

    async def _answer(self, id: str, approve: bool) -> MemoryRecord:
        link, id = self._link, label(id, "id")
        await self._seat.allow("manage", "memory:answer")
        record = await link.store(memories.Answering(self._seat.user, id, approve, link.now()))
        if record.state not in ("pending", "expired") and (scope := scope_of(id)):
            # The outbox would do this on its next round; done here, `explain` agrees at once.
            await link.scope(scope, Promote(link.now(), id, record.state), True)
        return record
