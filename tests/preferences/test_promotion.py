"""From `memory.retention = long-term` to a host's own memory, and every way that a proposal can end."""

from contextlib import nullcontext

import anyio
import pytest

import habitus
from habitus import Lineage
from tests.faults.effects import absence
from tests.preferences.talk import (
    DAY,
    LONG_TERM,
    RETENTION,
    HostMemory,
    active,
    ada_of,
    find,
    observe,
    qualify,
    refused,
    say,
    standing,
    until,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


@pytest.fixture
def memory():
    return HostMemory()


@pytest.fixture
async def app(opened, memory):
    async with opened(memory=memory) as app:
        yield app


@pytest.fixture
async def submitted(app, ada, memory):
    await qualify(ada)
    await app.maintain()
    [id] = memory.proposals
    return id


async def test_one_channel_never_promotes_and_a_second_does(app, ada, memory, clock):
    await say(ada, LONG_TERM, 3)
    await observe(ada, RETENTION, "long-term", 3)
    await app.maintain()
    assert (await standing(ada), memory.proposals) == (("proposed", None), {})
    await ada.choose(RETENTION, "long-term")
    await ada.choose(RETENTION, "long-term")
    await app.maintain()
    [p] = memory.proposals.values()
    assert p.text == "Retain information the owner explicitly confirms for long-term memory."
    assert (p.user, p.workspace, p.owner_generation, p.key, p.value) == (
        "ada",
        "/ws",
        1,
        RETENTION,
        "long-term",
    )
    assert (p.supporting_signals, p.channels, p.confidence_bps) == (4, 2, 10000)
    assert p.deadline_at == clock() + 7 * DAY
    assert await standing(ada) == ("proposed", "submitted")


async def test_two_signals_are_too_few(ada):
    await say(ada, LONG_TERM)
    await ada.choose(RETENTION, "long-term")
    assert await standing(ada) == ("proposed", None)


async def test_one_signal_against_takes_six_for(ada):
    await ada.choose(RETENTION, "session-only")
    await qualify(ada)
    await say(ada, LONG_TERM, 2)
    assert (await find(ada, "long-term")).confidence_bps == 8333
    assert await standing(ada) == ("proposed", None)
    await say(ada, LONG_TERM)
    assert (await standing(ada))[1] in ("pending", "submitted")


async def test_no_other_t2_value_is_promoted(app, ada, memory):
    for key, value in (RETENTION, "session-only"), ("external.commitments", "preauthorized"):
        await say(ada, f"/feedback {key} {value}", 2)
        await ada.choose(key, value)
    await app.maintain()
    assert (memory.attempts, await active(ada)) == (0, {})


async def test_a_failed_submission_backs_off_from_250_ms_to_a_minute(app, ada, memory, clock):
    memory.down = True
    await qualify(ada)
    await app.maintain()
    for attempts, wait in enumerate([250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000], 1):
        clock.advance(milliseconds=wait - 1)
        await app.maintain()
        assert memory.attempts == attempts
        clock.advance(milliseconds=1)
        await app.maintain()
        assert memory.attempts == attempts + 1
    health = await app.health()
    assert (health.outbox, health.stuck_outbox, health.restarts) == (1, 1, {})


async def test_a_retry_fires_by_itself_when_its_backoff_ends(app, ada, memory, clock):
    async def delivered():
        return await standing(ada) == ("proposed", "submitted")

    memory.down = True
    await qualify(ada)
    await app.maintain()
    memory.down = False
    clock.advance(milliseconds=250)
    await until(delivered)
    assert memory.attempts == 2


async def test_a_delivery_is_leased_and_taken_over_when_its_holder_dies(opened, memory, clock, monkeypatch):
    class Hanging(HostMemory):
        async def propose(self, proposal):
            reached.set()
            await anyio.sleep_forever()

    reached = anyio.Event()
    async with opened(memory=Hanging()) as app:
        await qualify(ada_of(app))
        await reached.wait()
        # A host that closes gives its lease back, which one that dies cannot.
        monkeypatch.setattr(app._gateway.engine.writer, "tell", lambda op: None)
    async with opened(memory=memory) as app:
        await app.maintain()
        assert memory.attempts == 0
        clock.advance(minutes=3)  # three control deadlines
        await app.maintain()
        assert len(memory.proposals) == 1


async def test_the_first_result_stands(app, ada, memory, submitted):
    for outcome in "confirmed", "confirmed", "rejected":
        memory.end(outcome, "record-1")
    await app.maintain()
    assert memory.acknowledged == ["applied", "replayed", "conflict"]
    p = await find(ada, "long-term")
    assert (p.claim, p.state, await active(ada)) == ("confirmed", "inactive", {})


async def test_a_confirmation_needs_a_committed_record(app, ada, memory, submitted):
    memory.end("confirmed")
    await app.maintain()
    assert (memory.acknowledged, await standing(ada)) == (["conflict"], ("proposed", "submitted"))


@pytest.mark.parametrize("outcome", ["rejected", "expired", "conflicted", "stale-owner"])
async def test_however_it_ended_the_owners_new_choice_proposes_it_again(app, ada, memory, submitted, outcome):
    memory.end(outcome)
    await app.maintain()
    assert await standing(ada) == ("rejected" if outcome == "rejected" else "proposed", outcome)
    await say(ada, LONG_TERM)
    await app.maintain()
    assert len(memory.proposals) == 2


async def test_a_confirmation_outlasts_more_support_and_time(app, ada, memory, submitted, clock):
    memory.end("confirmed", "record-1")
    await app.maintain()
    version = (await find(ada, "long-term")).version
    await say(ada, LONG_TERM)
    clock.advance(days=200)
    await app.maintain()
    assert (await find(ada, "long-term")).version == version + 1
    assert (await standing(ada), memory.cancelled, memory.attempts) == (("confirmed", "confirmed"), [], 1)


async def test_decay_support_and_observations_supersede_nothing(app, ada, memory, submitted, clock):
    clock.advance(days=6)
    await say(ada, LONG_TERM)
    await observe(ada, RETENTION, "session-only")
    await observe(ada, RETENTION, "long-term", stance="contradict")
    memory.end("confirmed", "record-1")
    await app.maintain()
    assert (await standing(ada), memory.cancelled) == (("confirmed", "confirmed"), [])


@pytest.mark.parametrize("reason", ["forget", "erase", "owner-rotated", "superseded"])
async def test_a_late_confirmation_after_a_cancellation_revives_nothing(app, ada, memory, submitted, reason):
    if reason == "superseded":
        await ada.choose(RETENTION, "session-only")
    elif reason == "owner-rotated":
        await ada.rotate(Lineage("B"))
    else:
        await getattr(ada, reason)()
    await app.maintain()
    assert memory.cancelled == [(submitted, "forget" if reason == "erase" else reason)]
    before = await ada.explain()
    memory.end("confirmed", "record-1")
    await app.maintain()
    assert (memory.acknowledged, await ada.explain()) == (["cancelled"], before)
    assert len(before) == (2 if reason == "superseded" else 0)


async def test_a_late_confirmation_does_not_confirm_a_newer_proposal(app, ada, memory, submitted):
    await ada.forget()
    await app.maintain()
    memory.down = True
    memory.end("confirmed", "record-1")
    await qualify(ada)
    memory.down = False
    await app.maintain()
    assert (memory.acknowledged, (await standing(ada))[0]) == (["cancelled"], "proposed")


async def test_a_cancellation_that_came_too_late_is_reported_as_such(app, ada, memory, submitted):
    memory.committed.add(submitted)
    await ada.choose(RETENTION, "session-only")
    await app.maintain()
    memory.end("confirmed", "record-1")
    await app.maintain()
    assert (memory.acknowledged, await standing(ada)) == (["cancelled"], ("proposed", "already-confirmed"))


async def test_an_unanswered_proposal_is_withdrawn_after_seven_days(app, ada, memory, submitted, clock):
    await absence(app, clock, 8)
    assert (await standing(ada), memory.cancelled) == (("proposed", "expired"), [(submitted, "expired")])


async def test_an_expired_t2_hypothesis_reopens(app, ada, memory, submitted, clock):
    await absence(app, clock, 31)
    assert await standing(ada) == ("expired", "expired")
    await say(ada, LONG_TERM)
    await app.maintain()
    assert await standing(ada) == ("proposed", "submitted")


async def test_a_cancellation_waits_out_a_restart_and_a_memory_that_is_down(opened, memory, clock):
    async with opened(memory=memory) as app:
        await qualify(ada_of(app))
        await app.maintain()
        memory.down = True
        await ada_of(app).forget()
        await app.maintain()
    memory.down = False
    clock.advance(minutes=1)
    async with opened(memory=memory) as app:
        await app.maintain()
        [id] = memory.proposals
        assert (memory.cancelled, (await app.health()).outbox) == ([(id, "forget")], 0)


async def test_an_owner_reaches_a_confirmation_across_a_restart_while_the_memory_is_down(
    opened, memory, clock
):
    memory.down = True
    for first in True, False:
        async with opened(memory=memory) as app:
            if first:
                await qualify(ada_of(app))
            await app.maintain()
            assert await standing(ada_of(app)) == ("proposed", "pending")
        clock.advance(minutes=1)
    memory.down = False
    async with opened(memory=memory) as app:
        await app.maintain()
        memory.end("confirmed", "record-1")
        await app.maintain()
        assert await standing(ada_of(app)) == ("confirmed", "confirmed")


@pytest.mark.parametrize("is_older", [False, True])
async def test_a_hosts_memory_hears_of_what_was_removed_while_it_was_away(opened, database, clock, is_older):
    class Newer(HostMemory):
        async def owner_deleted(self, id):
            removed.append(id)

        async def owner_erased(self, prefix):
            removed.extend(p.user for id, p in self.proposals.items() if id.startswith(prefix))

    memory, removed = HostMemory() if is_older else Newer(), []
    async with opened(memory=memory) as app:
        for name in "ada", "bob", "cy":
            await qualify(app.user(name))
            await app.maintain()
            memory.end("confirmed", name)
            await app.maintain()
    first = next(iter(memory.proposals))
    async with habitus.attach(database, policy=habitus.Policy.personal(), clock=clock) as command:
        with refused("not-found"):
            await command.user("cy").memories.delete(first)
        with refused("not-found") if is_older else nullcontext():
            await command.user("ada").memories.delete(first)
        await command.user("bob").forget()
        await command.user("bob").erase()
    async with opened(memory=memory) as app:
        await app.maintain()
        assert (await app.health()).outbox == 0
    assert sorted(removed) == ([] if is_older else sorted([first, "bob"]))


async def test_a_new_proposal_waits_until_the_memory_has_taken_the_erase(opened, clock):
    class Failing(HostMemory):
        async def owner_erased(self, prefix):
            if fails:
                raise ConnectionError
            self.proposals.clear()

    fails = True
    async with opened(memory=(memory := Failing())) as app:
        await say(ada := ada_of(app), LONG_TERM)
        await ada.erase()
        await qualify(ada)
        await qualify(app.user("bob"))
        for _ in range(3):
            await app.maintain()
        assert [proposal.user for proposal in memory.proposals.values()] == ["bob"]
        fails = False
        clock.advance(minutes=1)
        await app.maintain()
        assert [proposal.user for proposal in memory.proposals.values()] == ["ada"]


async def test_with_no_memory_an_erase_leaves_nothing_to_deliver(opened):
    async with opened(memory=None) as app:
        await say(ada_of(app), LONG_TERM)
        await ada_of(app).erase()
        assert (await app.health()).outbox == 0


@pytest.mark.parametrize("can_delete", [False, True])
async def test_session_only_ends_an_approval_in_a_hosts_memory_that_can_delete(opened, can_delete):
    memory, deleted = HostMemory(), []

    async def owner_deleted(id):
        deleted.append(id)

    if can_delete:
        memory.owner_deleted = owner_deleted
    async with opened(memory=memory) as app:
        await qualify(ada := ada_of(app))
        await app.maintain()
        memory.end("confirmed", "record-1")
        await app.maintain()
        await ada.choose(RETENTION, "session-only")
        await app.maintain()
        assert deleted == (list(memory.proposals) if can_delete else [])
        assert ((await find(ada, "long-term")).claim == "confirmed") != can_delete
