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

POLL = 5.0  # seconds. Results, and the jobs of other processes, do not announce themselves.
_SHORTEST_PAUSE = 0.05  # seconds


class _MemoryDown(Exception):
    """The memory raised, or did not answer in time."""


class _ClockInDoubt(Exception):
    """A proposal has expired, but only by a reading that is not confirmed."""


def _is_foreign_cancellation(error: BaseException) -> bool:
    """Tell whether `error` cancelled some asyncio task that the memory awaited, rather than our own task."""
    asyncio = sys.modules.get("asyncio")  # A host on trio should not pay for importing it.
    if asyncio is None or not isinstance(error, asyncio.CancelledError):
        return False
    task = asyncio.current_task()
    return task is None or not task.cancelling()


def backoff_ms(failures: int) -> int:
    """Return the wait before a job's next attempt. It doubles from 250 ms, up to a minute."""
    return min(60_000, 250 << min(failures - 1, 10))


class Outbox(Periodic):
    """Delivers the jobs that are due to the memory, and applies the owners' answers that the memory holds."""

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
        """Do one round, and return the seconds until the next."""
        due = await self._deliver_due_jobs()
        if await self._collect_results() == self._limit:  # The memory may hold more.
            return _SHORTEST_PAUSE
        if due is None:
            return POLL
        return max(_SHORTEST_PAUSE, min(POLL, (due - self._clock()) / 1000))

    async def _deliver_due_jobs(self) -> int | None:
        """Deliver a bounded number of jobs, and return when the next is due, or None if there is none."""
        due = await self._writer.ask(NextDue())
        for _ in range(self._limit):
            if due is None or due > self._clock():
                break
            was_claimed = await self._deliver_next()
            due = await self._writer.ask(NextDue())
            if not was_claimed:
                break
        return due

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
        """Try to deliver one job, and tell whether one could be claimed. A cancellation gives it back."""
        lease, now = secrets.token_bytes(8), self._clock()
        try:
            return await self._deliver_under(lease, now)
        except anyio.get_cancelled_exc_class():  # We are closing, and the writer closes after us.
            self._writer.tell(GiveBack(lease, now))
            raise

    async def _deliver_under(self, lease: bytes, now: int) -> bool:
        """Claim a job under `lease`, and deliver it or schedule its retry. Return False if there is none."""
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
        """Pass one job to the memory. A removal is dropped if the memory has no method for it."""
        if isinstance(job, Removal):
            if remove := getattr(self._memory, job.method, None):
                await self._call(remove, job.id)
        elif job.proposal is None:
            await self._cancel(job)
        else:
            await self._propose(job.proposal)

    async def _cancel(self, job: Job) -> None:
        """Cancel a proposal in the memory. If its owner had already confirmed it, tell its scope so."""
        if await self._call(self._memory.cancel, job.id, job.cancel) != "already-confirmed":
            return
        if await self._tell(Promote(self._clock(), job.id, "already-confirmed")) == "cancelled":
            # The scope no longer knows this promotion and emits nothing, so this event has no names.
            self._emit(Event("promotion", self._clock(), detail="already-confirmed"))

    async def _propose(self, proposal: Proposal) -> None:
        """Give a proposal to the memory, or end it as expired if its deadline has surely passed."""
        now = self._clock()
        if now < proposal.deadline_at:
            await self._call(self._memory.propose, proposal)
            await self._tell(Promote(self._clock(), proposal.id, "submitted"))
        elif proposal.deadline_at <= await self._writer.ask(Confirmed(now)):
            await self._tell(Promote(self._clock(), proposal.id, "expired"))
        else:
            raise _ClockInDoubt

    async def _results(self) -> list[ProposalResult]:
        """Fetch results from the memory, and check their number and types, since a host wrote it."""
        results = list(await self._memory.results(self._limit))[: self._limit]
        return msgspec.convert(msgspec.to_builtins(results), list[ProposalResult])

    async def _apply(self, result: ProposalResult) -> Acknowledgement:
        """Pass one result to its scope, and return the acknowledgement for the memory."""
        if result.outcome == "confirmed" and not result.record_id:
            return "conflict"
        return await self._tell(Promote(self._clock(), result.id, result.outcome))

    async def _tell(self, message: Promote) -> Acknowledgement:
        """Send a promotion's outcome to its scope's actor. An id that names no scope counts as cancelled."""
        scope = scope_of(message.id)
        status: Acknowledgement = (await self._scopes.ask(scope, message)).result if scope else "cancelled"
        return status

    async def _call(self, method: Callable[..., Awaitable[T]], *args: object) -> T:
        """Call a method of the memory under the deadline, and raise `_MemoryDown` if it fails in any way."""
        try:
            with anyio.fail_after(self._deadline_ms / 1000):
                return await method(*args)
        except BaseException as error:
            if not (isinstance(error, Exception) or _is_foreign_cancellation(error)):
                raise
            # Log only the type, since the host's message could quote anything.
            log.warning("the memory failed (%s), and will be tried again", type(error).__name__)
            raise _MemoryDown from None


class BuiltinMemory:
    """A `Memory` in the same database. The owner answers through `Owner.memories`.

    Each method is one operation of the writer, which still runs if the caller is cancelled.
    """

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
