"""Each change of an entry goes through that entry's actor, in order."""

from contextlib import asynccontextmanager
from functools import partial

import anyio
import pytest

from habitus import HabitusError
from habitus_actors.approvals import ledger
from habitus_actors.storage import ledger_rows
from tests.approvals.agent import WEATHER, Agent

pytestmark = pytest.mark.anyio


async def stored(agent):
    """The counts in the database, without waiting for a No that is on its way."""
    return {entry.skeleton: entry.count for entry in await agent.approvals._entries()}


@pytest.fixture
def stalled(monkeypatch):
    """`async with stalled(key) as send`: one actor of that entry sits on its next message until the end."""
    gates, handle = {}, ledger.EntryActor.__call__

    async def gated(actor, errand):
        if gate := gates.pop(actor._key, None):
            await gate.wait()
        return await handle(actor, errand)

    @asynccontextmanager
    async def stalled(key):
        async def send(*args, **options):
            tasks.start_soon(partial(*args, **options))
            await anyio.wait_all_tasks_blocked()

        gate = gates[key] = anyio.Event()
        async with anyio.create_task_group() as tasks:
            yield send
            gate.set()

    monkeypatch.setattr(ledger.EntryActor, "__call__", gated)
    return stalled


@pytest.mark.parametrize(
    ("changes", "count"),
    [("confirm deny", 0), ("confirm revoke", None), ("revoke confirm", 1), ("deny confirm confirm", 2)],
)
async def test_an_entry_takes_its_changes_in_order_and_holds_up_no_other(agent, stalled, changes, count):
    await agent.confirm(times=1)
    for id in "012":
        key = (await agent.check(id=id)).key
    bob = Agent(agent.app, "bob")
    async with stalled(key) as send:
        for id, change in enumerate(changes.split()):
            if change == "revoke":
                await send(agent.approvals.revoke, key)
            else:
                await send(agent.resolve, str(id), allowed=change == "confirm")
        await bob.confirm()
        assert await stored(agent) == {"make docs": 1}
    assert (await agent.counts()).get("make docs") == count


@pytest.mark.parametrize("allowed", [True, False])
async def test_an_answer_from_another_process_finds_the_entrys_actor(using, stalled, allowed):
    async with using() as asker, using() as agent:
        await asker.confirm(times=1)
        key = (await asker.check(id="call")).key
        async with stalled(key) as send:
            await send(agent.resolve, "call", allowed=allowed)
            for _ in range(3):  # commits enough for the answer to have landed by any other way
                await Agent(agent.app, "bob").confirm(times=1)
            assert await stored(agent) == {"make docs": 1}
        assert await agent.counts() == {"make docs": 2 if allowed else 0}


async def test_a_denial_under_a_reused_id_waits_for_the_actor_of_each_entry(agent, stalled):
    keys = []
    for command in ("make one", "make two"):
        await agent.confirm(command, 1)
        keys.append((await agent.check(command, id="reused")).key)
    async with stalled(max(keys)) as send:
        await send(agent.resolve, "reused", allowed=False)
        await Agent(agent.app, "bob").confirm()
        assert sum((await stored(agent)).values()) == 2
    assert sum((await agent.counts()).values()) == 0


async def test_a_cancelled_check_still_tells_of_its_allow(using, stalled):
    async with using() as agent:
        events = agent.app.events()
        await agent.confirm(WEATHER)
        key, scope = (await agent.approvals.entries())[0].key, anyio.CancelScope()

        async def check():
            with scope:
                await agent.check(WEATHER)

        async with stalled(key) as send:
            await send(check)
            scope.cancel()
    assert [event.kind async for event in events] == ["learned-allow"]


async def test_a_bug_in_a_rule_is_a_crash_that_health_reports(agent, monkeypatch):
    await agent.confirm()
    key = (await agent.check()).key
    monkeypatch.setattr(ledger_rows, "drop", lambda *_: 1 / 0)
    with pytest.raises(HabitusError, match="crashed") as raised:
        await agent.approvals.revoke(key)
    for _ in range(5):
        assert await agent.verdict() == "ask"
    health = await agent.app.health()
    assert (health.ok, health.degraded, health.held_denials) == (False, ("ledger", "backlog"), 1)
    assert "doctor" not in str(raised.value)
