"""A call whose reading hangs, as on a dead network disk: nothing waits for ever, and no denial is lost."""

import asyncio
import threading
from contextlib import contextmanager

import anyio
import pytest

from habitus import HabitusError
from habitus._approvals.services import CallServices
from tests.approvals.agent import WEATHER, saying

pytestmark = pytest.mark.anyio


@contextmanager
def hung_reader(agent, timeout=0.01):
    """Every reading waits on its thread until the block ends. It yields two events: begun, and go on."""
    services, begun, go_on = agent.approvals._services, threading.Event(), threading.Event()
    reader = services._reader

    class Hung:
        def try_read(self, *_, **__):
            return None

        def read(self, *args, **where):
            begun.set()
            go_on.wait()
            return reader.read(*args, **where)

    # Only the reading gets a short limit, so that a slow store cannot fail the test.
    services.read = lambda *args, **where: CallServices.read(services, *args, **{**where, "timeout": timeout})
    services._reader = Hung()
    try:
        yield begun, go_on
    finally:
        go_on.set()
        services._reader = reader
        del services.read


def refuse(agent):
    return agent.approvals.refuse("bash", {"command": "make docs"}, id="refused", session="chat")


async def test_a_check_that_cannot_read_its_call_asks_and_its_id_is_never_allowed(agent):
    await agent.confirm()
    with hung_reader(agent):
        check = await agent.check(id="slow")
    assert (check.verdict, check.forced, check.degraded) == ("ask", True, "timeout")
    assert not await agent.resolve("slow")
    assert [await agent.verdict(id="slow"), await agent.verdict()] == ["ask", "allow"]


async def test_a_screening_asks_and_a_control_fails(agent):
    await agent.confirm()
    with hung_reader(agent):
        assert await agent.screen("sudo ls") == "ask"
        with pytest.raises(HabitusError, match="could not be read in time"):
            await agent.approvals.why("bash", {"command": "make docs"})


@pytest.mark.parametrize("how", ["resolve", "other process", "decide", "refuse"])
async def test_the_denial_of_an_unread_call_resets_every_entry(using, how):
    async with using() as agent, using() as other:
        await agent.confirm()
        await agent.confirm(WEATHER)
        with hung_reader(agent):
            if how == "decide":
                assert not (await agent.decide(saying("never"))).allowed
            elif how == "refuse":
                assert (await refuse(agent)).degraded == "timeout"
            else:
                await agent.check(id="slow")
                await (agent if how == "resolve" else other).resolve("slow", allowed=False)
        assert set((await other.counts()).values()) == {0}
        assert await other.standings() == ["counting", "counting"]


async def test_nothing_is_released_while_a_refusal_is_read_and_a_cancellation_does_not_lose_it(using):
    async with using() as agent, using() as other:
        await agent.confirm()
        await agent.confirm(WEATHER)
        with hung_reader(agent, timeout=600) as (begun, go_on):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(refuse, agent)
                await anyio.to_thread.run_sync(begun.wait)
                meanwhile = await other.verdict()
                tasks.cancel_scope.cancel()
                go_on.set()
        assert [meanwhile, await other.verdict(), await other.verdict(WEATHER)] == ["ask", "ask", "allow"]


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_nor_does_asyncios_own_cancellation(agent):
    await agent.confirm()
    with hung_reader(agent, timeout=600) as (begun, _):
        task = asyncio.create_task(refuse(agent))
        await anyio.to_thread.run_sync(begun.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert await agent.verdict() == "ask"
