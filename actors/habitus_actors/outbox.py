"""The outbox actor: it carries jobs to the memory, at least once, and results back."""

import logging
import secrets
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Literal, TypeVar

import anyio
import msgspec

from habitus_codecs.config import Config
from habitus_codecs.memory import Acknowledgement, CancelReason, Memory, Proposal, ProposalResult
from habitus_codecs.messages import Message, Promote
from habitus_codecs.reports import Event
from habitus_runtime import Actors, Periodic, Supervisor

from .preferences.promotion import scope_of
from .preferences.state import Job
from .storage import memories
from .storage.jobs import Claim, GiveBack, NextDue, Release, Removal
from .storage.store import Damaged
from .storage.upkeep import Confirmed
from .storage.writer import Writer

T = TypeVar("T")
log = logging.getLogger("habitus.outbox")

POLL = 5.0  # seconds; results, and other processes' jobs, do not announce themselves
_SHORTEST_PAUSE = 0.05


class _MemoryDown(Exception):
    """The memory raised, or did not answer in time."""


class _ClockInDoubt(Exception):
    """A proposal has expired, but only by a reading that is not confirmed."""


def _is_stray(error: BaseException) -> bool:
    """Whether this is the cancellation of some task that the memory awaited, and not of our own."""
    asyncio = sys.modules.get("asyncio")  # A host on trio should not pay for importing it.
    if asyncio is None or not isinstance(error, asyncio.CancelledError):
        return False
    return not ((task := asyncio.current_task()) and task.cancelling())


def backoff_ms(failures: int) -> int:
    return min(60_000, 250 << min(failures - 1, 10))


class Outbox(Periodic):
    def __init__(
        self,
        supervisor: Supervisor,
        config: Config,
        clock: Callable[[], int],
        writer: Writer,
        scopes: Actors[bytes, Message],
        memory: Memory,
        emit: Callable[[Event], None],
    ) -> None:
        self._clock, self._writer, self._scopes = clock, writer, scopes
        self._memory, self._emit = memory, emit
        self._limit = config.preferences.promotion_reconcile_limit
        self._deadline_ms = config.control_deadline_ms
        super().__init__("outbox", supervisor, self._round)

    async def _round(self) -> float:
        await self._deliver_due_jobs()
        may_have_more = await self._collect_results() == self._limit
        due = await self._writer.ask(NextDue())
        wait = POLL if due is None else min(POLL, (due - self._clock()) / 1000)
        return _SHORTEST_PAUSE if may_have_more else max(_SHORTEST_PAUSE, wait)

    async def _deliver_due_jobs(self) -> None:
        for _ in range(self._limit):
            due = await self._writer.ask(NextDue())
            if due is None or due > self._clock() or not await self._deliver_next():
                return

    async def _collect_results(self) -> int:
        """Apply the owners' answers that the memory holds, and return how many there were."""
        taken = 0
        with suppress(_MemoryDown):
            for result in await self._call(self._results):
                try:
                    await self._call(self._memory.acknowledge, result.id, await self._apply(result))
                    taken += 1
                except Damaged:  # This result waits until its scope is forgotten, and the others pass.
                    log.warning("a result of the memory is for a damaged scope; run `habitus doctor`")
        return taken

    async def _deliver_next(self) -> bool:
        lease, now = secrets.token_bytes(8), self._clock()
        try:
            return await self._deliver_under(lease, now)
        except anyio.get_cancelled_exc_class():  # We are closing, and the writer closes after us.
            self._writer.tell(GiveBack(lease, now))
            raise

    async def _deliver_under(self, lease: bytes, now: int) -> bool:
        claimed = await self._writer.ask(Claim(now, now + 3 * self._deadline_ms, lease))
        if claimed is None:
            return False
        retry_at = None
        try:
            await self._deliver(claimed.job)
        except (_MemoryDown, _ClockInDoubt, Damaged):
            retry_at = self._clock() + backoff_ms(claimed.attempts)
        await self._writer.ask(Release(claimed, retry_at))
        return True

    async def _deliver(self, job: Job | Removal) -> None:
        if isinstance(job, Removal):
            if remove := getattr(self._memory, job.method, None):
                await self._call(remove, job.id)
        elif job.proposal is None:
            late = await self._call(self._memory.cancel, job.id, job.cancel) == "already-confirmed"
            if late and await self._tell(Promote(self._clock(), job.id, "already-confirmed")) == "cancelled":
                # The scope no longer knows this promotion, so there is no name to tell.
                self._emit(Event("promotion", self._clock(), detail="already-confirmed"))
        elif job.proposal.deadline_at <= (now := self._clock()):
            if job.proposal.deadline_at > await self._writer.ask(Confirmed(now)):
                raise _ClockInDoubt
            await self._tell(Promote(self._clock(), job.id, "expired"))
        else:
            await self._call(self._memory.propose, job.proposal)
            await self._tell(Promote(self._clock(), job.id, "submitted"))

    async def _results(self) -> list[ProposalResult]:
        results = list(await self._memory.results(self._limit))[: self._limit]
        return msgspec.convert(msgspec.to_builtins(results), list[ProposalResult])

    async def _apply(self, result: ProposalResult) -> Acknowledgement:
        if result.outcome == "confirmed" and not result.record_id:
            return "conflict"
        return await self._tell(Promote(self._clock(), result.id, result.outcome))

    async def _tell(self, message: Promote) -> Acknowledgement:
        scope = scope_of(message.id)
        status: Acknowledgement = (await self._scopes.ask(scope, message)).result if scope else "cancelled"
        return status

    async def _call(self, method: Callable[..., Awaitable[T]], *args: object) -> T:
        try:
            with anyio.fail_after(self._deadline_ms / 1000):
                return await method(*args)
        except BaseException as error:
            if not (isinstance(error, Exception) or _is_stray(error)):
                raise
            # Only the type: the host's message could quote anything.
            log.warning("the memory failed (%s), and will be tried again", type(error).__name__)
            raise _MemoryDown from None


class BuiltinMemory:
    """A `Memory` in the same database. The owner answers through `Owner.memories`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    async def propose(self, proposal: Proposal) -> None:
        await self._writer.ask(memories.Propose(proposal))

    async def cancel(self, id: str, reason: CancelReason) -> Literal["cancelled", "already-confirmed"]:
        return await self._writer.ask(memories.Cancel(id))

    async def results(self, limit: int) -> Sequence[ProposalResult]:
        return await self._writer.ask(memories.Results(limit))

    async def acknowledge(self, id: str, status: Acknowledgement) -> None:
        await self._writer.ask(memories.Acknowledge(id))
