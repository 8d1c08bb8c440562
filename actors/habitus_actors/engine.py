"""Wires the actors to one store, and stops them in order."""

import logging
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Literal

import anyio
from anyio.abc import TaskGroup

from habitus_codecs.catalog import Catalog
from habitus_codecs.config import Config
from habitus_codecs.errors import HabitusError
from habitus_codecs.memory import Memory
from habitus_codecs.messages import Message
from habitus_codecs.reports import Event
from habitus_runtime import Actors, AskError, Periodic, Supervisor, TimedOut

from .approvals.backlog import Backlog
from .approvals.ledger import Ledger
from .events import EventHub
from .health import Health, Queue
from .maintenance import Maintenance, Purger
from .outbox import BuiltinMemory, Outbox
from .preferences.actor import ScopeActor
from .preferences.decide import Ruling
from .preferences.draft import Rulebook
from .storage.pending import Pending
from .storage.store import Store
from .storage.upkeep import CountOutstanding, Outstanding, Probe
from .storage.writer import Writer
from .telemetry import Telemetry

log = logging.getLogger("habitus")
MemoryChoice = Memory | Literal["builtin"] | None


def _telemetry() -> Telemetry:
    """Use OpenTelemetry if the host has imported it. Any other host has nothing to export to."""
    if not {"opentelemetry.trace", "opentelemetry.metrics"} & sys.modules.keys():
        return Telemetry()
    from .otel import OpenTelemetry

    return OpenTelemetry()


class Engine:
    """All the actors of one open runtime."""

    def __init__(
        self, tasks: TaskGroup, store: Store, pending: Pending, config: Config, clock: Callable[[], int]
    ) -> None:
        self.config, self.clock, self.pending = config, clock, pending
        self.scrubs = store.scrubs
        self.rules = Rulebook(config.preferences, Catalog(config.preferences.keys))
        self.events, self.telemetry = EventHub(), _telemetry()
        self.closed = False
        self._reviewer_failure: str | None = None
        self.supervisor = supervisor = Supervisor(
            tasks,
            on_degraded=self.report_degraded,
            on_crash=lambda name: self.telemetry.count("restarts", actor=name),
        )
        # They stop in the reverse of this order, so each can still reach those that it asks.
        self.writer = Writer(store, supervisor, self.telemetry)
        self.scopes: Actors[bytes, Message] = Actors(
            "scopes",
            supervisor,
            lambda scope: ScopeActor(scope, self.rules, self.writer, self._committed),
            refusals=(HabitusError,),
        )
        self.ledger = Ledger(supervisor, self.writer, self.events.emit)
        patience = config.control_deadline_ms / 1000
        self.backlog = Backlog(
            supervisor, config.approvals, self.rules, pending, self.ledger, self.scopes, patience
        )
        self.purger = Purger(supervisor, self.writer)
        self._background: list[Periodic] = []
        self._outbox: Outbox | None = None

    def start_background(self, memory: MemoryChoice) -> None:
        """Start maintenance and the outbox. The command line and the settings page leave both to the host."""
        self.backlog.adopt()
        shared = self.clock, self.writer, self.scopes
        self._background.append(Maintenance(self.supervisor, self.config.preferences, *shared))
        if memory is not None:
            attached = BuiltinMemory(self.writer) if isinstance(memory, str) else memory
            self._outbox = Outbox(self.supervisor, self.config, *shared, attached, self.events.emit)
            self._background.append(self._outbox)

    def _committed(self, ruling: Ruling) -> None:
        """Act on a scope's commit: emit its events, and wake the actors that it has left work for."""
        for event in ruling.events:
            self.events.emit(event)
            if event.kind == "offer":
                self.telemetry.count("offers")
        if ruling.commit.jobs and self._outbox:
            self._outbox.wake()
        if ruling.commit.purge:
            self.purger.wake()

    def report_degraded(self, detail: str) -> None:
        """Log that something failed or was skipped, and emit it as an event."""
        log.warning("degraded: %s", detail)
        try:
            now = self.clock()
        except Exception:  # a broken clock may be the very fault, and must not take the supervisor with it
            now = 0
        self.events.emit(Event("degraded", now, detail=detail))

    def report_review(self, failure: str | None) -> None:
        """Record how the latest review ended. A failure that repeats is reported once."""
        if failure and failure != self._reviewer_failure:
            self.report_degraded(failure)
        self._reviewer_failure = failure

    async def flush(self, user: bytes) -> None:
        """Wait for all that has been sent so far, so that none of it lands after an erase."""
        await self.backlog.settle(user, timeout=self.config.control_deadline_ms / 1000, urgent=True)
        for actors in self.scopes, self.ledger.actors:
            await actors.flush(self.config.control_deadline_ms / 1000)

    async def maintain(self) -> None:
        """Have each background actor do one round. If one fails or hangs, the others still do theirs."""
        actors, failure = (*self._background, self.purger), None
        with anyio.move_on_after(self.config.control_deadline_ms / 1000):
            for actor in actors:
                try:
                    await actor.round()
                except AskError as error:
                    failure = error
            if failure:
                raise failure
            return
        for actor in actors:
            actor.wake()
        raise TimedOut

    def queues(self) -> dict[Queue, int]:
        """Return how many messages wait in each kind of mailbox."""
        return {
            "scopes": self.scopes.queued(),
            "ledger": self.ledger.actors.queued(),
            "writer": len(self.writer),
        }

    async def _examine_store(self) -> tuple[Outstanding | None, str | None]:
        """Return the work that is outstanding, and why the store is failing, if it is."""
        outstanding, writer = None, self.writer
        try:
            with anyio.fail_after(self.config.deadline_ms / 1000):
                outstanding = await writer.serve(CountOutstanding(), urgent=True)
                if writer.failing:  # A read needs no free disk, so only a write can show a recovery.
                    await writer.serve(Probe(), urgent=True)
                    writer.failing = False
        except HabitusError as error:
            return outstanding, error.message
        except (AskError, TimeoutError):
            return outstanding, "the database did not answer in time"
        return outstanding, None

    async def health(self) -> Health:
        """Gather the health report. A store that fails is reported, and raises nothing."""
        degraded, queues = self.supervisor.degraded(), self.queues()
        outstanding, failure = await self._examine_store()
        asks, denials = self.backlog.held()
        causes = {
            "store": failure,
            "backlog": self.backlog.is_stuck,
            "outbox": outstanding and outstanding.stuck,
            "reviewer": self._reviewer_failure,
        }
        degraded += [name for name, cause in causes.items() if cause and name not in degraded]
        return Health(
            not degraded,
            tuple(degraded),
            dict(self.supervisor.restarts),
            queues,
            len(self.scopes) + len(self.ledger.actors),
            self.events.dropped,
            pending_purges=outstanding.purges if outstanding else None,
            outbox=outstanding.outbox if outstanding else None,
            stuck_outbox=outstanding.stuck if outstanding else None,
            held_asks=asks,
            held_denials=denials,
            store_failure=failure,
            reviewer_failure=self._reviewer_failure,
        )


@asynccontextmanager
async def running(
    store: Store, pending: Pending, config: Config, clock: Callable[[], int]
) -> AsyncIterator[Engine]:
    """Run the actors for as long as the block lasts. The block's own exception is not wrapped in a group."""
    raised: BaseException | None = None
    async with anyio.create_task_group() as tasks:
        engine = Engine(tasks, store, pending, config, clock)
        try:
            with engine.telemetry.watching(engine.queues):
                yield engine
        except BaseException as error:
            raised = error
        engine.closed = True
        try:
            await engine.supervisor.stop(config.control_deadline_ms / 1000)
        finally:
            engine.events.close()
    if raised is not None:
        raise raised
