"""A clock that jumps forward and back costs nothing. A real absence still expires everything."""

import pytest

from habitus_actors.storage.clock import Readings
from habitus_codecs.config import DAY
from tests.storage.test_users import Counts

from .effects import CALL, CONCISE, ENGLISH, absence, confirm, promote, teach, verdict

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.mark.parametrize(
    ("days", "confirmed"),
    [
        ([1, 2, 4], 4),  # Plausible steps are followed.
        ([400], 0),
        ([400, 400, 400.9], 0),
        ([400, 0.5], 0.5),
        ([400, 0.5, 401], 0.5),  # The first leap was disproved, so it vouches for nothing.
        ([400, 401], 401),
        ([7, 14, 21], 14),  # Someone who comes once a week is a week behind.
        ([400, 90, 91], 91),
        ([-400, 0], -400),  # After a jump back, the return is a leap like any other.
        ([-400, 0, 1], 1),
    ],
)
def test_which_readings_are_believed(days, confirmed):
    readings = Readings(0)
    for day in days:
        readings = readings.after(int(day * DAY))
    assert readings.confirmed == confirmed * DAY


async def fill(app):
    await teach(ada := app.user("ada"))
    await promote(app.user("ada", workspace="/proposed"))
    await app.maintain()
    await ada.begin_turn(ENGLISH, id="open")
    return ada


async def look_around(app):
    ada = app.user("ada")
    await app.maintain()
    assert (await ada.overlay()).active == {}
    assert (await ada.approvals.why(*CALL)).verdict == await verdict(ada, "during") == "ask"
    assert await ada.memories.list() == []


@pytest.mark.stores
@pytest.mark.parametrize("days", [40, 100, 20_000])
@pytest.mark.parametrize("restarts", [False, True])
async def test_a_jump_forward_and_back_loses_nothing(opened, clock, days, restarts):
    async with opened(approvals={}) as app:
        await fill(app)
        before = await app._gateway.store(Counts())
        clock.advance(days=days)
        if not restarts:
            await look_around(app)
    async with opened(approvals={}) as app:
        clock.advance(hours=3)
        await look_around(app)
        clock.advance(days=-days)
        await app.maintain()
        after, ada = await app._gateway.store(Counts()), app.user("ada")
        assert [table for table in before if after[table] < before[table]] == []
        assert ((await ada.overlay()).active, await verdict(ada, "after")) == (CONCISE, "allow")
        assert (await ada.turn("open").complete()).counted
        [record] = await ada.memories.list()
        assert (await ada.memories.approve(record.proposal.id)).state == "confirmed"


async def test_what_the_owner_answers_during_a_jump_costs_them_nothing(app, clock):
    ada = await fill(app)
    [record] = await ada.memories.list()
    clock.advance(days=400)
    await confirm(ada, "during")
    await ada.record_turn(ENGLISH, id="during")
    assert (await ada.memories.approve(record.proposal.id)).state == "expired"
    clock.advance(days=-400)
    assert ((await ada.overlay()).active, await verdict(ada, "after")) == (CONCISE, "allow")
    assert await ada.memories.list() == [record]


async def test_a_proposal_that_waits_in_the_outbox_outlasts_a_jump(opened, clock):
    async with opened(memory=None) as app:
        await promote(app.user("ada"))
    clock.advance(days=400)
    async with opened() as app:
        await app.maintain()
        clock.advance(days=-400, minutes=2)
        await app.maintain()
        assert [record.state for record in await app.user("ada").memories.list()] == ["pending"]


@pytest.mark.stores
async def test_a_real_absence_expires_everything(app, clock):
    ada = await fill(app)
    await absence(app, clock, 200)
    await app.maintain()
    left = await app._gateway.store(Counts())
    expiring = "entries", "pins", "audit", "sessions", "signals", "receipts", "memories", "names"
    assert [table for table in expiring if left[table]] == []
    assert ((await ada.overlay()).active, await verdict(ada, "after")) == ({}, "ask")
