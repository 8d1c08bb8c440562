import anyio
import pytest
import trio

from habitus_runtime import Closed, Crashed, Periodic, Supervisor

pytestmark = pytest.mark.trio


class Work:
    def __init__(self):
        self.starts, self.broken = [], False

    async def __call__(self):
        self.starts.append(trio.current_time())
        await trio.sleep(1)
        if self.broken:
            raise ValueError
        return 10


@pytest.fixture
async def running(nursery):
    work, supervisor = Work(), Supervisor(nursery)
    yield Periodic("rounds", supervisor, work), work, supervisor
    await supervisor.stop(1)


async def test_a_round_runs_at_start_and_after_each_delay(running, autojump_clock):
    await trio.sleep(25)
    assert running[1].starts == [0, 11, 22]


async def test_callers_share_one_round_that_starts_after_they_asked(running, autojump_clock):
    periodic, work, _ = running
    await trio.sleep(0.5)
    async with anyio.create_task_group() as callers:
        for _ in range(3):
            callers.start_soon(periodic.round)
    assert (work.starts, trio.current_time()) == ([0, 1], 2)


async def test_a_crash_and_a_stop_each_answer_the_caller(running, autojump_clock):
    periodic, work, supervisor = running
    work.broken = True
    with pytest.raises(Crashed):
        await periodic.round()
    work.broken = False
    await periodic.round()
    await supervisor.stop(1)
    with pytest.raises(Closed):
        await periodic.round()
