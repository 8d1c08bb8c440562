"""Producers ten times faster than the writer, on a clock that only the writer's work moves."""

from collections import Counter

import pytest
import trio

import habitus
from habitus_actors import engine
from habitus_actors.storage import batch, writer
from habitus_actors.storage.sqlite import SqliteStore
from habitus_runtime import Actors

from .effects import ENGLISH, VERBOSITY, teach, verdict

pytestmark = pytest.mark.trio
BATCH, BATCH_SECONDS, LIVE = 4, 0.1, 16
IN_FLIGHT = 512


@pytest.fixture
def slow(monkeypatch):
    """The limits are scaled down with the writer, so that the flood reaches each of them."""

    async def run(store, ops):
        await trio.sleep(BATCH_SECONDS)
        return batch.run_batch(store._tx, ops)

    async def in_line(step, *args, **options):
        return step(*args)

    monkeypatch.setattr("anyio.to_thread.run_sync", in_line)
    monkeypatch.setattr("habitus_actors.storage.sqlite.in_thread", in_line)
    monkeypatch.setattr("sqlite_anyio.sqlite._cancellation_enabled", False)
    monkeypatch.setattr(SqliteStore, "run", run)
    monkeypatch.setattr(writer, "MAX_BATCH", BATCH)
    monkeypatch.setattr(writer, "_SLOW_BATCH", 10)
    monkeypatch.setattr("habitus._gateway.gateway.MAX_IN_FLIGHT", IN_FLIGHT)
    monkeypatch.setattr(engine, "Actors", lambda *args, **options: Actors(*args, live=LIVE, **options))


async def test_a_slow_purge_gets_its_share_and_a_forget_waits_for_one_alone(
    slow, opened, autojump_clock, monkeypatch
):
    async def purge(store, purge=SqliteStore.purge):
        await trio.sleep(store._tx.rows("SELECT wanted > done FROM purge")[0][0])
        return await purge(store)

    monkeypatch.setattr(SqliteStore, "purge", purge)
    async with opened() as app:
        ends = [trio.current_time()]
        for user in "ada", "bo":
            await app.user(user).choose(VERBOSITY, "concise")
            await app.user(user).forget()
            ends.append(trio.current_time())
    assert ends[1] - ends[0] < 3
    assert 4 < ends[2] - ends[1] < 7


async def test_a_flood_is_refused_quickly_and_forget_and_revoke_get_through(slow, opened, autojump_clock):
    outcomes, waits, peaks = Counter(), [], Counter()

    async def produce(n):
        start, owner = trio.current_time(), app.user("ada" if n % 3 == 0 else f"u{n}")
        outcomes[(await owner.record_turn(ENGLISH, id=str(n))).degraded] += 1
        waits.append(trio.current_time() - start)

    async def flood():
        for n in range(6000):
            host.start_soon(produce, n)
            await trio.sleep(BATCH_SECONDS / BATCH / 10)
            peaks["callers"] = max(peaks["callers"], n + 1 - len(waits))
            peaks["actors"] = max(peaks["actors"], len(app._gateway.engine.scopes))

    async with opened(approvals={}) as app, trio.open_nursery() as host:
        ada = app.user("ada")
        await teach(ada)
        host.start_soon(flood)
        await trio.sleep(5)
        await ada.approvals.revoke((await ada.approvals.entries())[0].key)
        assert (await ada.forget()).deleted_signals > 0
        assert len(waits) < 6000  # the flood goes on

    assert outcomes["overloaded"] > 4000
    assert outcomes[None] > 0
    assert max(waits) <= habitus.Config().deadline_ms / 1000 + 1e-6
    assert peaks["callers"] <= IN_FLIGHT + 1
    assert peaks["actors"] <= LIVE + 1
    async with opened(approvals={}) as app:
        ada = app.user("ada")
        assert await verdict(ada, "c") == "ask"
        assert VERBOSITY not in (await ada.overlay()).active
