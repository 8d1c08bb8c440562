import contextvars
from contextlib import asynccontextmanager

import anyio
import pytest
import trio

from habitus_runtime import Actors, Backoff, Closed, Crashed, Overloaded, Supervisor, TimedOut


class Counter:
    """Reads, yields, then writes: two messages at once would lose an update."""

    def __init__(self, key):
        self.total = 0

    async def __call__(self, message):
        if isinstance(message, Exception):
            raise message
        if isinstance(message, anyio.Event):
            return await message.wait()
        before = self.total
        await anyio.lowlevel.checkpoint()
        self.total = before + message
        return self.total


@asynccontextmanager
async def counters(make=Counter, **limits):
    async with anyio.create_task_group() as tasks:
        supervisor = Supervisor(tasks, Backoff(first=0))
        try:
            yield Actors("counter", supervisor, make, refusals=(KeyError,), **limits), supervisor, tasks
        finally:
            await supervisor.stop(1)


async def collect(into, ask, *args, **options):
    try:
        into.append(await ask(*args, **options))
    except Exception as error:
        into.append(type(error))


@pytest.mark.anyio
async def test_concurrent_callers_of_one_key_are_serialized():
    seen = []
    async with counters(capacity=4) as (actors, _, _), anyio.create_task_group() as callers:
        for _ in range(200):
            callers.start_soon(collect, seen, actors.ask, "a", 1)
    assert sorted(seen) == list(range(1, 201))


@pytest.mark.anyio
async def test_a_crash_fails_its_caller_and_keeps_the_mailbox():
    gate, seen = anyio.Event(), []
    async with counters() as (actors, supervisor, _):
        await actors.ask("a", 10)
        async with anyio.create_task_group() as callers:
            for message in (gate, ValueError(), 1, 1):
                callers.start_soon(collect, seen, actors.ask, "a", message)
                await anyio.wait_all_tasks_blocked()
            gate.set()
    assert set(seen) == {None, Crashed, 1, 2}
    assert supervisor.restarts == {"counter": 1}


@pytest.mark.anyio
async def test_a_refusal_is_an_answer_and_keeps_the_state():
    async with counters() as (actors, supervisor, _):
        await actors.ask("a", 1)
        with pytest.raises(KeyError):
            await actors.ask("a", KeyError())
        assert await actors.ask("a", 1) == 2
    assert not supervisor.restarts


@pytest.mark.trio
async def test_idle_actors_passivate(autojump_clock):
    async with counters(idle=10) as (actors, _, _):
        await actors.ask("a", 5)
        await trio.sleep(9)
        assert len(actors) == 1
        await trio.sleep(12)
        assert len(actors) == 0
        assert await actors.ask("a", 1) == 1


@pytest.mark.trio
@pytest.mark.parametrize("steps", range(8))
async def test_a_send_at_the_instant_of_passivation_arrives(autojump_clock, steps):
    async with counters(idle=10) as (actors, _, _):
        await actors.ask("a", 5)
        await trio.sleep_until(20)
        for _ in range(steps):
            await trio.lowlevel.checkpoint()
        assert await actors.ask("a", 1, timeout=1) in (1, 6)


@pytest.mark.trio
async def test_a_full_mailbox_refuses_at_the_deadline_but_takes_urgent_letters(autojump_clock):
    gate = anyio.Event()
    async with counters(capacity=1) as (actors, _, tasks):
        tasks.start_soon(actors.ask, "a", gate)
        await anyio.wait_all_tasks_blocked()
        tasks.start_soon(actors.ask, "a", 1)
        await anyio.wait_all_tasks_blocked()
        with pytest.raises(Overloaded):
            await actors.ask("a", 10, timeout=1)
        with pytest.raises(TimedOut):
            await actors.ask("a", 100, timeout=1, urgent=True)
        gate.set()
        assert await actors.ask("a", 0) == 101


@pytest.mark.trio
async def test_a_letter_past_its_deadline_is_shed_unless_it_has_started(autojump_clock):
    gate = anyio.Event()
    async with counters() as (actors, _, _):
        with pytest.raises(TimedOut):
            await actors.ask("a", gate, timeout=1)
        with pytest.raises(Overloaded):
            await actors.ask("a", 1, timeout=1)
        gate.set()
        assert await actors.ask("a", 0) == 0


@pytest.mark.trio
async def test_live_actors_are_bounded(autojump_clock):
    gate = anyio.Event()
    async with counters(live=2) as (actors, _, tasks):
        for key in range(10):
            await actors.ask(key, 1)
        assert len(actors) == 2
        for key in "ab":
            tasks.start_soon(actors.ask, key, gate)
        await anyio.wait_all_tasks_blocked()
        with pytest.raises(Overloaded):
            await actors.ask("c", 1, timeout=1)
        assert await actors.ask("c", 1, urgent=True) == 1
        gate.set()
        assert await actors.ask("d", 1) == 1


@pytest.mark.anyio
async def test_actors_inherit_no_context_variable():
    secret = contextvars.ContextVar("secret", default=None)

    async def peek(message):
        return secret.get()

    secret.set("the caller's")
    async with counters(lambda key: peek) as (actors, _, _):
        assert await actors.ask("a", None) is None


@pytest.mark.trio
async def test_stopping_finishes_queued_work_and_answers_whoever_is_stuck(autojump_clock):
    seen = []
    async with counters(live=2) as (actors, supervisor, tasks):
        gate = anyio.Event()
        for key, message in [
            ("stuck", anyio.Event()),
            ("stuck", 1),
            ("slow", gate),
            ("slow", 7),
            ("late", 1),
        ]:
            tasks.start_soon(collect, seen, actors.ask, key, message)
            await anyio.wait_all_tasks_blocked()
        tasks.start_soon(supervisor.stop, 5)
        await trio.sleep(1)
        gate.set()
        await trio.sleep(5)
        with pytest.raises(Closed):
            await actors.ask("slow", 1)
    assert sorted(seen, key=str) == [1, 7, Closed, Closed, None]


@pytest.mark.trio
async def test_each_ask_keeps_its_own_deadline(autojump_clock):
    ended = {}

    async def ask(key, timeout):
        with pytest.raises(TimedOut):
            await actors.ask(key, anyio.Event(), timeout=timeout)
        ended[key] = trio.current_time()

    async with counters() as (actors, _, _), anyio.create_task_group() as callers:
        for key, timeout in ("a", 10), ("b", 2), ("c", 10), ("d", 2):
            callers.start_soon(ask, key, timeout)
            await trio.sleep(1)
            await actors.ask("answered", 1, timeout=2)
    assert ended == {"a": 10, "b": 3, "c": 12, "d": 5}


@pytest.mark.anyio
async def test_a_cancelled_ask_takes_effect_only_if_it_had_found_room():
    gate = anyio.Event()
    async with counters(capacity=1, live=1) as (actors, _, tasks):
        tasks.start_soon(actors.ask, "a", gate)
        await anyio.wait_all_tasks_blocked()
        for key, amount in ("a", 1), ("a", 10), ("b", 100):
            with anyio.move_on_after(0):
                await actors.ask(key, amount)
        gate.set()
        assert [await actors.ask(key, 0) for key in "ab"] == [1, 0]
