"""Maintenance, retention, and the supervision of maintenance and the outbox."""

import sqlite3
from contextlib import closing

import pytest

from habitus_actors.storage.jobs import NextDue
from habitus_actors.storage.upkeep import Due
from tests.faults.effects import absence
from tests.preferences.talk import (
    BE_CONCISE,
    CHINESE,
    DAY,
    ENGLISH,
    ada_of,
    find,
    qualify,
    say,
    shown,
    signals,
    until,
)

pytestmark = pytest.mark.anyio


@pytest.mark.stores
async def test_a_start_activates_what_was_committed_but_left_inactive(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        await say(ada_of(app), CHINESE, 6)
    for expected in ["zh-CN"], []:
        async with opened() as app:
            events = app.events()
            await app.maintain()
        assert [event.value async for event in events] == expected


@pytest.mark.stores
async def test_a_round_deletes_a_bounded_batch_of_expired_signals(opened, clock):
    async with opened(maintenance_batch_size=3) as app:
        ada, bob = ada_of(app), app.user("bob")
        await app.maintain()
        await say(ada, ENGLISH, 4)
        await say(bob, ENGLISH, 3)
        clock.advance(days=2)
        await say(ada, BE_CONCISE)
        await absence(app, clock, 87)
        clock.advance(days=1, hours=1)
        await app.maintain()
        # A backlog's next round follows by itself after a second, which a slow machine may reach.
        assert await signals(ada) + await signals(bob) in (5, 2)
        for _ in range(3):
            await app.maintain()
        assert (await signals(ada), await signals(bob)) == (1, 0)
        assert (await find(bob, "en")).claim == "expired"


@pytest.mark.stores
async def test_a_shorter_ttl_applies_to_what_is_stored_already(opened, clock):
    async with opened() as app:
        await say(ada_of(app), BE_CONCISE)
    clock.advance(days=2)
    async with opened(signal_ttl_ms=DAY, hypothesis_ttl_ms=DAY) as app:
        await app.maintain()
        status = await ada_of(app).status()
        assert (status.signals, status.active) == (0, {})


async def test_after_the_window_only_audit_state_is_left(app, ada, clock, path):
    def used():
        with closing(sqlite3.connect(path)) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return {name for (name,) in tables if db.execute(f"SELECT 1 FROM {name}").fetchall()}

    await say(ada, BE_CONCISE)
    await shown(ada, "r1")
    await ada.begin_turn(ENGLISH, id="never-completed")
    await say(ada, "/learning export")
    await qualify(ada)
    await ada.approvals.check("bash", {"command": "make docs"}, id="call", session="chat")
    await ada.approvals.resolve("call", session="chat", allowed=True, by="human")
    await app.maintain()
    assert used() >= {"signals", "receipts", "memories", "entries", "pins", "names"}
    await absence(app, clock, 91)
    assert used() == {"meta", "purge", "keys", "scopes", "history", "stamp"}


@pytest.mark.parametrize("anyio_backend", ["trio", "asyncio"])
@pytest.mark.parametrize("crashes", [4, 6], ids=["recovers", "degrades"])
async def test_turns_go_on_while_maintenance_and_the_outbox_crash(opened, clock, monkeypatch, crashes):
    def break_for_a_while(read):
        left, real = [crashes], read.run

        def run(self, tx):
            left[0] -= 1
            if left[0] >= 0:
                raise RuntimeError("injected")
            return real(self, tx)

        monkeypatch.setattr(read, "run", run)

    async def crashed_enough():
        assert (await say(bob, ENGLISH)).counted
        return (await app.health()).restarts == {"maintenance": crashes, "outbox": crashes}

    async def recovered():
        return await signals(app.user("old")) == 0 and await ada_of(app).memories.list()

    async with opened(memory=None) as app:
        await say(app.user("old"), ENGLISH)
        await absence(app, clock, 89)
        clock.advance(days=1, hours=1)
        await qualify(ada_of(app))
    break_for_a_while(Due)
    break_for_a_while(NextDue)
    async with opened() as app:
        bob, events = app.user("bob"), app.events()
        await until(crashed_enough)
        health = await app.health()
        if crashes == 4:
            await until(recovered)
            assert (await app.health()).ok
            return
    assert (health.ok, health.degraded, health.outbox) == (False, ("maintenance", "outbox"), 1)
    assert sorted([e.detail async for e in events if e.kind == "degraded"]) == ["maintenance", "outbox"]
