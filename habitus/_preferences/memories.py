"""The owner's side of the built-in memory."""

from habitus_actors.preferences.promotion import scope_of
from habitus_actors.storage import memories
from habitus_codecs.identity import label
from habitus_codecs.memory import MemoryRecord
from habitus_codecs.messages import Promote

from .._gateway.client import ScopeClient


class Memories:
    """A user's proposals and confirmed memories, in every workspace.

    A change that is cancelled may still have been made. `list` shows whether it was.
    """

    def __init__(self, client: ScopeClient) -> None:
        self._client, self._gateway = client, client.gateway

    async def list(self) -> list[MemoryRecord]:
        """Return the records that are pending or confirmed."""
        await self._client.allow("manage", "memory:list")
        return await self._gateway.store(memories.Records(self._client.user, self._gateway.now()))

    async def approve(self, id: str) -> MemoryRecord:
        """Confirm a proposal, and return its record.

        Check the record's state: the proposal may have expired, or have been answered already.
        """
        return await self._answer(id, approve=True)

    async def reject(self, id: str) -> MemoryRecord:
        """Reject a proposal, and return its record. A confirmed memory stays: `delete` removes it."""
        return await self._answer(id, approve=False)

    async def delete(self, id: str) -> None:
        """Delete a confirmed memory. A host's own memory is told through the outbox, if it can be."""
        gateway, id = self._gateway, label(id, "id")
        await self._client.allow("manage", "memory:delete")
        await gateway.store(memories.Deleting(self._client.user, id))
        if scope := scope_of(id):
            await gateway.scope(scope, Promote(gateway.now(), id, "deleted"), control=True)

    async def _answer(self, id: str, *, approve: bool) -> MemoryRecord:
        """Store the owner's answer in the memory, then tell the scope that made the proposal."""
        gateway, id = self._gateway, label(id, "id")
        await self._client.allow("manage", "memory:answer")
        record = await gateway.store(memories.Answering(self._client.user, id, approve, gateway.now()))
        if record.state not in ("pending", "expired") and (scope := scope_of(id)):
            # The outbox would do this on its next round. Doing it here makes `explain` agree at once.
            await gateway.scope(scope, Promote(gateway.now(), id, record.state), control=True)
        return record
