"""The built-in memory: how its owner approves, rejects and deletes a proposal."""

import pytest

from habitus import Lineage
from tests.faults.effects import absence
from tests.preferences.talk import (
    LONG_TERM,
    RETENTION,
    ada_of,
    observe,
    qualify,
    refused,
    say,
    standing,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


async def test_with_no_memory_a_promotion_waits_for_the_builtin_one(opened):
    async with opened(memory=None) as app:
        await qualify(ada_of(app))
        await app.maintain()
        assert (await standing(ada_of(app)), (await app.health()).outbox) == (("proposed", "pending"), 1)
    async with opened() as app:
        ada, bob = ada_of(app), app.user("bob", workspace="/ws")
        await app.maintain()
        [record] = await ada.memories.list()
        assert (record.state, await bob.memories.list()) == ("pending", [])
        with refused("not-found"):
            await bob.memories.approve(record.proposal.id)
        assert (await ada.memories.approve(record.proposal.id)).state == "confirmed"
        assert await standing(ada) == ("confirmed", "confirmed")
        assert (await ada.memories.reject(record.proposal.id)).state == "confirmed"
    async with opened() as app:
        await app.maintain()
        assert [record.state for record in await ada_of(app).memories.list()] == ["confirmed"]


@pytest.mark.parametrize("ending", ["rejected", "expired", "superseded", "forgotten"])
async def test_the_builtin_memory_keeps_nothing_that_was_not_approved_in_time(opened, clock, ending):
    async with opened() as app:
        ada = ada_of(app)
        await qualify(ada)
        await app.maintain()
        id = (await ada.memories.list())[0].proposal.id
        if ending == "rejected":
            assert (await ada.memories.reject(id)).state == "rejected"
        elif ending == "expired":
            await absence(app, clock, 8)
        elif ending == "superseded":
            await ada.choose(RETENTION, "session-only")
        else:
            await ada.forget()
        assert await ada.memories.list() == []
        await app.maintain()
        with refused("not-found"):
            await ada.memories.approve(id)
        assert "confirmed" not in [p.claim for p in await ada.explain()]


async def test_the_builtin_memory_tells_a_late_answer_that_the_owner_has_changed(opened):
    async with opened() as app:
        ada = ada_of(app)
        await qualify(ada)
        await app.maintain()
        [pending] = await ada.memories.list()
        await ada.rotate(Lineage("B"))
        for _ in "at once", "later":
            record = await ada.memories.approve(pending.proposal.id)
            assert (record.state, record.proposal.user, record.proposal.value) == ("stale-owner", "", "")
            await app.maintain()
        assert (await ada.memories.list(), await ada.explain()) == ([], ())
        await ada.forget()
        with refused("not-found"):
            await ada.memories.approve(pending.proposal.id)


async def test_the_owner_alone_deletes_a_confirmed_memory(opened):
    async with opened() as app:
        ada, bob = ada_of(app), app.user("bob")
        await qualify(ada)
        await app.maintain()
        id = (await ada.memories.list())[0].proposal.id
        with refused("not-found"):
            await ada.memories.delete(id)
        await ada.memories.approve(id)
        with refused("not-found"):
            await bob.memories.delete(id)
        await ada.memories.delete(id)
        await app.maintain()
        assert (await ada.memories.list(), (await app.health()).outbox) == ([], 0)
        with refused("not-found"):
            await ada.memories.delete(id)
        assert await standing(ada) == ("expired", "cancelled")
        await say(ada, LONG_TERM)
        await app.maintain()
        assert [record.state for record in await ada.memories.list()] == ["pending"]


async def approved(app):
    ada = ada_of(app)
    await qualify(ada)
    await app.maintain()
    [record] = await ada.memories.list()
    await ada.memories.approve(record.proposal.id)
    return ada


@pytest.mark.parametrize("forgets", [False, True])
async def test_session_only_ends_the_approval_of_that_workspace(opened, clock, forgets):
    async with opened() as app:
        ada = await approved(app)
        if forgets:
            await ada.forget()
        clock.advance(seconds=1)
        await app.user("ada", workspace="/other").choose(RETENTION, "session-only")
        await observe(ada, RETENTION, "session-only")
        assert len(await ada.memories.list()) == 1
        await ada.choose(RETENTION, "session-only")
        await app.maintain()
        assert await ada.memories.list() == []
        assert "confirmed" not in [p.claim for p in await ada.explain()]


async def test_a_choice_after_a_forget_finds_the_approval_that_outlived_it(opened):
    async with opened() as app:
        ada = await approved(app)
        await ada.forget()
        await ada.choose(RETENTION, "long-term")
        assert await standing(ada) == ("confirmed", "confirmed")
        [record] = await ada.memories.list()
        await ada.memories.delete(record.proposal.id)
        assert await standing(ada) == ("expired", "cancelled")
