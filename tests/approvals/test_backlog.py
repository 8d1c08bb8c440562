"""What the store has not taken: no denial is lost, no ask becomes an allow, and nothing erased returns."""

import errno
import fcntl
import re
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import anyio
import pytest
import trio
import trio.testing

import habitus
from habitus_actors.approvals import backlog
from habitus_actors.storage.pending import Pending
from habitus_actors.storage.sqlite import SqliteStore
from tests.approvals.agent import WEATHER, Agent, saying
from tests.storage.test_replaced import restore

pytestmark = pytest.mark.anyio


@contextmanager
def cut_off(agent):
    """This process alone cannot reach the store."""

    async def run(ops):
        await anyio.lowlevel.checkpoint()
        return [habitus.HabitusError("unavailable", "the database failed") for _ in ops]

    store = agent.app._gateway.engine.writer._store
    store.run = run
    try:
        yield
    finally:
        del store.run


async def caught_up(agent):
    """With no call of its user to prompt it."""
    with anyio.fail_after(60):
        while (health := await agent.app.health()).held_asks or health.held_denials:
            await anyio.lowlevel.checkpoint()
    assert (await agent.app.health()).ok


async def deny(agent, call="make docs"):
    assert (await agent.check(call)).degraded
    assert (await agent.approvals.resolve(agent.id, session="chat", allowed=False, by="human")).degraded


async def test_a_held_denial_shows_in_health_and_reaches_other_hosts_by_itself(using):
    async with using() as agent, using() as other:
        await agent.confirm()
        with cut_off(agent):
            await deny(agent)
            await Agent(agent.app, "bob").check()
            health = await agent.app.health()
            assert (health.degraded, health.held_asks, health.held_denials) == (("store", "backlog"), 2, 1)
        await caught_up(agent)
        assert (await other.check()).reason == "0 of 3 confirmations"


async def test_closing_stores_a_denial_before_other_users_asks(using):
    async with using() as agent:
        await agent.confirm()
        with cut_off(agent):
            for n in range(200):
                await Agent(agent.app, f"user {n}").check()
            await deny(agent)
    async with using() as agent:
        assert await agent.counts() == {"make docs": 0}


async def test_a_denial_taken_by_another_host_first_resets_when_its_ask_arrives(using):
    async with using() as agent, using() as other:
        await agent.confirm()
        with cut_off(agent):
            await agent.check(id="call")
            await other.resolve("call", allowed=False)
        await caught_up(agent)
        assert await other.verdict() == "ask"


async def test_a_denial_that_overtakes_its_own_check_still_resets(using):
    async with using() as agent, using() as other:
        await agent.confirm()
        await other.resolve("call", allowed=False)
        assert [await agent.verdict(id="call"), await other.verdict()] == ["ask", "ask"]


async def test_a_denial_resets_though_its_check_was_cancelled_and_never_stored(agent):
    await agent.confirm(WEATHER)
    with cut_off(agent):
        with anyio.CancelScope() as scope:
            scope.cancel()
            await agent.check(WEATHER, id="call")
        await agent.resolve("call", allowed=False)
    assert await agent.verdict(WEATHER) == "ask"


async def test_allows_that_wait_for_one_denial_do_not_count_after_a_later_one(agent):
    await agent.check("make other", id="other")
    for id in "1234":
        await agent.check(id=id)
    with cut_off(agent):
        await agent.resolve("other", allowed=False)
    async with anyio.create_task_group() as tasks:

        async def last():
            await anyio.lowlevel.checkpoint()
            await agent.resolve("4", allowed=False)

        for id in "123":
            tasks.start_soon(agent.resolve, id)
        tasks.start_soon(last)
    assert (await agent.check()).reason == "0 of 3 confirmations"


async def test_a_check_that_gave_up_is_not_released_behind_its_callers_back(using, path):
    async with using() as agent:
        await agent.confirm()
        events, agent.app._gateway.deadline = agent.app.events(), 0.01
        with closing(sqlite3.connect(path, isolation_level=None)) as outsider:
            outsider.execute("BEGIN IMMEDIATE")
            assert (await agent.check()).degraded
        await caught_up(agent)
        assert "learned-allow" not in await agent.audited()
    assert [event.kind async for event in events] == ["degraded"]


async def test_no_ask_that_was_shed_becomes_an_allow(using, monkeypatch):
    async with using() as agent:
        await agent.confirm()
        with monkeypatch.context() as flood:
            flood.setattr("habitus._gateway.gateway.MAX_IN_FLIGHT", 0)
            async with anyio.create_task_group() as tasks:
                for n in range(300):
                    tasks.start_soon(agent.check, "make docs", str(n))
        assert {await agent.verdict(id=str(n)) for n in range(299, -1, -7)} == {"ask"}
        assert await agent.verdict() == "allow"


async def test_past_its_bound_no_ask_becomes_an_allow_and_no_denial_is_lost(using, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_HELD", 3)
    async with using() as agent:
        bob = Agent(agent.app, "bob")
        await agent.confirm()
        await bob.confirm()
        with cut_off(agent):
            for id in "012345":
                await agent.check(id=id)
            assert (await agent.app.health()).held_asks == 3
        await caught_up(agent)
        verdicts = [await bob.verdict(), await agent.verdict(id="4"), await agent.verdict()]
        assert verdicts == ["allow", "ask", "allow"]
        agent.app._gateway.engine.backlog._recent.clear()  # as after thousands of other calls
        await agent.resolve("5", allowed=False)
        assert [await agent.verdict(), await bob.verdict()] == ["ask", "allow"]


@pytest.mark.parametrize("has_file", [True, False])
async def test_what_was_held_from_before_an_erase_does_not_return(using, monkeypatch, has_file):
    if not has_file:  # as for a process on another machine
        monkeypatch.setattr(backlog, "MAX_FILED", 0)
    async with using() as other:
        async with using() as agent:
            await agent.confirm()
            with cut_off(agent):
                key = (await agent.check(id="held")).key
                await other.owner.erase()
        assert key not in await other.owner.export_all()
        assert not await other.resolve("held")
        assert (await other.counts(), await other.audited()) == ({}, [])
        await other.confirm()
        assert await other.verdict(id="held") == "ask"


async def test_nor_does_it_return_when_a_restore_hides_that_erase(using, path, tmp_path):
    async with using() as agent, using() as other:
        await other.app.backup(backup := tmp_path / "backup")
        with cut_off(agent):
            await agent.check(id="held")
            await other.owner.erase()
            restore(backup, path)
        await caught_up(agent)
        assert not await other.resolve("held")
        assert (await other.counts(), await other.audited()) == ({}, [])
        await agent.confirm()
        assert await agent.verdict() == "allow"


async def test_an_old_erase_that_this_process_never_saw_costs_no_denial(using):
    async with using() as agent, using() as other:
        await other.owner.erase()
        await other.confirm()
        with cut_off(agent):
            await deny(agent)
        await caught_up(agent)
        assert await other.verdict() == "ask"


def test_no_call_waits_for_a_held_denial_past_its_own_deadline(opened, monkeypatch):
    async def main():
        async with opened(approvals={}) as app:
            agent, back, run = Agent(app), trio.Event(), SqliteStore.run
            await agent.confirm()
            await agent.check(id="regretted")
            await app.maintain()

            async def stuck(store, ops):
                await back.wait()
                return await run(store, ops)

            monkeypatch.setattr(SqliteStore, "run", stuck)
            clock.autojump_threshold = 0
            await agent.resolve("regretted", allowed=False)
            start = trio.current_time()
            assert ((await agent.check(WEATHER)).degraded, trio.current_time() - start) == ("timeout", 2)
            clock.autojump_threshold = float("inf")
            back.set()
            assert (await agent.check()).reason == "0 of 3 confirmations"

    clock = trio.testing.MockClock()
    trio.run(main, clock=clock)


async def say_no(agent, how):
    if how == "denial":
        return await deny(agent)
    with pytest.raises(habitus.HabitusError, match="database failed"):
        await (agent.owner.pause() if how == "pause" else agent.approvals.revoke(agent.key))
    return None


@pytest.mark.stores
@pytest.mark.parametrize("how", ["denial", "revoke", "pause"])
async def test_a_no_that_its_process_cannot_store_binds_the_others_at_once(using, how):
    async with using() as agent, using() as other:
        await agent.confirm()
        agent.key = (await other.check()).key
        with cut_off(agent):
            await say_no(agent, how)
            assert await other.verdict() == "ask"
            assert not any(other.app._gateway.engine.pending.folder.iterdir())


@pytest.mark.parametrize("how", ["denial", "revoke", "pause"])
async def test_a_no_outlives_a_process_that_closes_in_an_outage(using, path, how):
    async with using() as agent:
        await agent.confirm()
        agent.key = (await agent.check()).key
        outage = cut_off(agent)
        outage.__enter__()
        await say_no(agent, how)
    files = list(path.with_name("habitus.db.pending").iterdir())
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    contents = b" ".join(file.read_bytes() for file in files)
    written = re.sub(rb"[0-9a-f]{8,}", b"", contents)  # hex may spell ada
    assert not any(word in written for word in (b"make", b"ada", b"/ws"))
    async with using() as agent:
        assert await agent.verdict() == "ask"


async def test_a_denial_finds_an_ask_that_only_a_closed_process_knew_of(using):
    async with using() as agent:
        await agent.confirm()
        outage = cut_off(agent)
        outage.__enter__()
        await agent.check(id="call")
    async with using() as agent:
        await agent.resolve("call", allowed=False)
        assert await agent.verdict() == "ask"


async def test_on_a_full_disk_an_empty_file_denies_everything(using, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with using() as agent, using() as other:
        await agent.confirm()
        await agent.check(id="call")
        monkeypatch.setattr(Path, "write_bytes", full)
        monkeypatch.setattr(Path, "mkdir", full)  # A folder needs a block, and an empty file does not.
        with cut_off(agent):
            await agent.resolve("call", allowed=False)
            assert await other.verdict() == "ask"


@contextmanager
def no_room_for_files(path):
    folder = path.with_name("habitus.db.pending")
    folder.rmdir()
    folder.touch()
    yield
    folder.unlink()


async def test_with_no_room_for_a_file_the_process_keeps_the_no_and_says_that_it_is_unsaved(using, path):
    async with using() as agent:
        await agent.confirm()
        key = (await agent.check()).key
        with no_room_for_files(path):
            with cut_off(agent):
                assert (await agent.deny()).degraded == "unsaved"
                assert (await agent.decide(saying(False))).degraded == "unsaved"
                for no in agent.owner.pause, lambda: agent.approvals.revoke(key):
                    with pytest.raises(habitus.HabitusError, match="is lost if the process ends"):
                        await no()
            assert await agent.verdict() == "ask"


async def test_an_unsaved_no_gets_its_file_once_there_is_room(using, path):
    async with using() as agent:
        await agent.confirm()
        await agent.check(id="call")
        outage = cut_off(agent)
        outage.__enter__()
        with no_room_for_files(path):
            await agent.resolve("call", allowed=False)
    async with using() as agent:
        assert await agent.verdict() == "ask"


async def test_a_pending_write_that_is_stored_twice_has_one_effect(using, monkeypatch):
    async with using() as agent:
        await agent.confirm()
        key = (await agent.check()).key
        with monkeypatch.context() as crash:  # between the commit and the removal of its file
            crash.setattr(Pending, "remove", lambda self, name: None)
            await agent.approvals.revoke(key)
        await agent.confirm()
        assert (await agent.audited()).count("learning-revoked") == 1
        assert await agent.verdict() == "allow"


async def test_a_resume_is_not_undone_by_a_pause_that_was_still_waiting(using):
    async with using() as agent, using() as other:
        await agent.confirm()
        with cut_off(agent):
            await say_no(agent, "pause")
            await other.owner.resume()
        await caught_up(agent)
        assert await other.verdict() == "allow"


@pytest.mark.parametrize("is_stored", [True, False])
async def test_always_ask_is_not_passed_by_while_the_store_fails(agent, is_stored):
    await agent.check(id="call")
    if is_stored:
        await agent.resolve("call", allowed=False, always=True)
        assert await agent.screen() == "ask"
    with cut_off(agent):
        await agent.resolve("call", allowed=False, always=True)
        assert [await agent.screen(), await Agent(agent.app, "bob").screen()] == ["ask", None]


@pytest.mark.parametrize("said", ["pause", "pause everywhere", "revoke make docs", "ask make docs"])
async def test_a_no_in_chat_has_its_file_before_it_waits_for_any_write(using, path, said):
    async with using() as agent:
        await agent.confirm()
        await agent.owner.overlay()
        with open(f"{path}.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(agent.say, f"/learning {said}")
                while not any(path.with_name("habitus.db.pending").iterdir()):
                    await anyio.lowlevel.checkpoint()
                tasks.cancel_scope.cancel()
        assert await agent.verdict() == "ask"
