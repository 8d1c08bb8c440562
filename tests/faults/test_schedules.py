"""Explores interleavings. With thread hops run in line, a seed fixes the whole run, so a failure replays."""

import asyncio
import itertools
import random

import anyio
import pytest
import trio
import trio.testing

import habitus
from habitus.testing import Clock
from habitus_actors.storage.sqlite import SqliteStore
from habitus_actors.storage.writer import Writer

from .effects import CALL, CONCISE, ENGLISH, VERBOSITY, confirmations, is_intact, promote, settled
from .size import size

CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", threshold=2),
    deadline_ms=30_000,
    control_deadline_ms=30_000,
)


class Bug(Exception):
    pass


class Run:
    """Five callers at once, and one fault at its `step`."""

    current = None

    def __init__(self, fault, step):
        self.fault, self.step = fault, step
        self.armed = self.struck = False
        self.confirmed = 0
        self.trace, self.cancels, self.clock = [], {}, Clock()

    def crash_point(self):
        if self.armed and self.fault == "crash" and anyio.get_current_task().name != "caller":
            self.step -= 1
            if self.step == -1:
                self.struck = True
                raise Bug

    async def cancel_callers(self):
        """A task runs at most once in a round of the scheduler, so counting rounds misses no checkpoint."""
        for _ in range(self.step):
            await anyio.lowlevel.checkpoint()
        self.struck = bool(self.cancels)
        for cancel in list(self.cancels.values()):
            cancel()

    async def send(self, step, *args, **options):
        """Retry under the same id whatever is cancelled or fails."""
        while True:
            with anyio.CancelScope() as scope:
                task = asyncio.current_task() if self.fault == "native cancel" else None
                self.cancels[scope] = task.cancel if task else scope.cancel
                try:
                    result = await settled(step, *args, **options)
                    self.trace.append((step.__name__, options.get("id")))
                    return result
                except asyncio.CancelledError:
                    if task is None:
                        raise
                    task.uncancel()
                finally:
                    del self.cancels[scope]

    async def converse(self, owner, id):
        turn = await self.send(owner.begin_turn, "From now on, be concise.", id=id)
        await self.send(turn.overlay)
        assert (await self.send(turn.complete, reply_id=f"reply {id}")).counted

    async def forget(self, owner):
        await self.send(owner.choose, VERBOSITY, "detailed", id="before")
        assert (await self.send(owner.forget, id="forget")).deleted_signals == 1
        assert not (await self.send(owner.choose, VERBOSITY, "detailed", id="before")).counted
        await self.send(owner.record_turn, ENGLISH, id="after")

    async def approve(self, owner):
        for id in "12":
            await self.send(owner.approvals.check, *CALL, id=id, session="s")
            answer = await self.send(owner.approvals.resolve, id, session="s", allowed=True, by="human")
            self.confirmed += answer.counted
        await self.send(owner.approvals.check, *CALL, id="3", session="s")

    async def remember(self, app, owner):
        await self.send(promote, owner)
        await self.send(app.maintain)

    async def main(self, path):
        policy = habitus.Policy.personal()
        async with habitus.open(path, policy=policy, config=CONFIG, clock=self.clock) as app:
            ada, bo, cy = map(app.user, ("ada", "bo", "cy"))
            with anyio.fail_after(120):
                self.armed = True
                async with anyio.create_task_group() as callers:
                    for script in (
                        (self.converse, ada, "first"),
                        (self.converse, ada, "second"),
                        (self.approve, ada),
                        (self.forget, bo),
                        (self.remember, app, cy),
                    ):
                        callers.start_soon(*script, name="caller")
                    if self.fault != "crash":
                        callers.start_soon(self.cancel_callers)
                self.armed = False
                await self.verify(app, ada, bo, cy)

    async def verify(self, app, ada, bo, cy):
        statuses = [await owner.status() for owner in (ada, bo, cy)]
        assert [(s.signals, s.active) for s in statuses] == [(2, CONCISE), (1, {}), (3, {})]
        # An ask that was answered "unavailable" stays an ask and never counts, so a crash may cost a yes.
        allows = sum(record.kind == "learned-allow" for record in await ada.approvals.audit())
        assert allows in ((0, 1) if self.fault == "crash" else (1,))
        assert await confirmations(ada) == self.confirmed >= (1 if self.fault == "crash" else 2)
        self.clock.advance(minutes=2)  # past the lease of an outbox that crashed
        await app.maintain()
        assert [record.state for record in await cy.memories.list()] == ["pending"]


@pytest.fixture(autouse=True)
def instrumented(deterministic, monkeypatch):
    def crashing(method):
        async def wrapper(*args, **options):
            Run.current.crash_point()
            result = await method(*args, **options)
            Run.current.crash_point()
            return result

        return wrapper

    for owner, name in (Writer, "ask"), (Writer, "alone"), (SqliteStore, "run"), (SqliteStore, "purge"):
        monkeypatch.setattr(owner, name, crashing(getattr(owner, name)))


def explore(folder, fault, seed, step):
    Run.current = run = Run(fault, step)
    random.seed(seed)
    trio._core._run._r.seed(seed)
    path = folder / "explored.db"
    try:
        if fault == "native cancel":
            asyncio.run(run.main(path))
        else:
            trio.run(run.main, path, clock=trio.testing.MockClock(autojump_threshold=0))
        assert is_intact(path)
    except BaseException as error:
        error.add_note(f"replay with explore(folder, {fault!r}, seed={seed}, step={step})")
        raise
    path.unlink()
    return run


@pytest.mark.parametrize(("fault", "schedules"), [("cancel", 4500), ("crash", 4500), ("native cancel", 1000)])
def test_a_fault_at_any_step_leaves_exactly_one_effect(tmp_path, fault, schedules):
    """Each seed takes the fault at its first step, then its second, until the run ends before it."""
    done = 0
    for seed in itertools.count():
        for step in itertools.count():
            if not explore(tmp_path, fault, seed, step).struck and step:
                break
            done += 1
        assert step > 25  # or the faults miss most of the run
        if done >= size(1, schedules):
            break


def test_a_seed_replays_its_schedule(tmp_path):
    first, again, other = (explore(tmp_path, "crash", seed, 20).trace for seed in (1, 1, 2))
    assert first == again != other
