from itertools import pairwise

import anyio
import pytest
import trio

from habitus_runtime import Backoff, Supervisor

pytestmark = pytest.mark.trio


async def test_backoff_grows_then_slows_and_recovers(autojump_clock):
    starts, alarms = [], []

    async def flaky():
        starts.append(trio.current_time())
        if len(starts) <= 5:
            raise ValueError
        await trio.sleep_forever()

    async with anyio.create_task_group() as tasks:
        supervisor = Supervisor(tasks, Backoff(first=1, cap=3, limit=3, window=100, slow=20), alarms.append)
        supervisor.start("flaky", flaky)
        await trio.sleep(50)
        assert supervisor.degraded() == alarms == ["flaky"]
        await trio.sleep(100)
        assert supervisor.degraded() == []
        await supervisor.stop(1)
    waits = [b - a for a, b in pairwise(starts)]
    assert all(most / 2 <= wait <= most for wait, most in zip(waits, (1, 2, 3), strict=False))
    assert waits[3:] == pytest.approx([20, 20])
    assert supervisor.restarts == {"flaky": 5}


async def test_children_stop_in_reverse_order_even_when_the_host_is_cancelled(autojump_clock):
    stopped = []

    def child(name):
        finish = anyio.Event()

        async def run():
            await finish.wait()
            await trio.sleep(1)
            stopped.append(name)

        return name, run, finish.set

    async with anyio.create_task_group() as tasks:
        supervisor = Supervisor(tasks)
        for name in "abc":
            supervisor.start(*child(name))
        tasks.cancel_scope.cancel()
        await supervisor.stop(10)
    assert stopped == ["c", "b", "a"]
