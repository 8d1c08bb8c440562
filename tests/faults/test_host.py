"""The host's own code hangs, raises or calls back in, and its clock and loop misbehave."""

import threading
import time
from types import SimpleNamespace

import anyio
import pytest

from habitus import Grant, HabitusError, Policy, Review
from habitus_actors.storage import writer
from habitus_actors.storage.store import Read

from .effects import CALL, CONCISE, ENGLISH, VERBOSITY, promote, settled, teach, verdict

pytestmark = pytest.mark.anyio


async def hang():
    await anyio.sleep_forever()


async def fail():
    raise RuntimeError("a private detail")


@pytest.fixture(params=[hang, fail])
def fault(request, caplog):
    yield request.param
    assert "a private detail" not in caplog.text


async def test_a_faulty_policy_check_fails_closed_and_for_its_own_caller_alone(opened, fault):
    broken = set()

    async def check(access):
        return access.scope.user not in broken or await fault()

    async with opened(approvals={}, policy=Policy(Grant("owner"), check=check)) as app:
        ada, bo = app.user("ada"), app.user("bo")
        await teach(ada)
        broken.add("ada")
        patient, app._gateway.deadline = app._gateway.deadline, 0.01
        assert (await ada.begin_turn(ENGLISH, id="t")).degraded == "unavailable"
        assert ((await ada.overlay()).text, await verdict(ada, "c")) == ("", "ask")
        with pytest.raises(HabitusError, match="policy's check failed"):
            await ada.forget()
        app._gateway.deadline = patient
        assert (await bo.choose(VERBOSITY, "concise")).active == CONCISE
        broken.clear()
        assert ((await ada.overlay()).active, await verdict(ada, "d")) == (CONCISE, "allow")


async def test_a_faulty_reviewer_means_ask(opened, fault):
    approvals = {"review": "required", "review_timeout_ms": 10, "review_retries": 0}
    async with opened(approvals=approvals, reviewer=lambda request: fault()) as app:
        await teach(app.user("ada"))
        assert await verdict(app.user("ada"), "c") == "ask"


class Memory:
    def __init__(self, on_call):
        self.on_call, self.entered, self.proposals = on_call, anyio.Event(), []

    async def propose(self, proposal):
        self.entered.set()
        await self.on_call()
        self.proposals.append(proposal)

    async def cancel(self, id, reason):
        await self.on_call()
        return "cancelled"

    async def results(self, limit):
        return []


async def test_a_faulty_memory_holds_up_no_turn_no_forget_and_no_close(opened, fault):
    async with opened(memory=(memory := Memory(fault))) as app:
        ada = app.user("ada")
        await promote(ada)
        await memory.entered.wait()
        assert (await ada.record_turn(ENGLISH, id="t")).counted
        assert (await ada.forget()).deleted_signals == 4
        assert (await app.health()).outbox == 1


async def test_a_policy_a_reviewer_and_a_memory_may_call_back_in(opened):
    async def check(access):
        return access.resource == "learning:status" or not (await ada.status()).paused

    async def reviewer(request):
        await ada.approvals.why(*CALL)
        await ada.record_turn(ENGLISH, id="from the reviewer")
        return Review("ALLOW")

    memory = Memory(lambda: ada.record_turn(ENGLISH, id="from the memory"))
    policy = Policy(Grant("owner"), check=check)
    async with opened({"review": "required"}, policy=policy, reviewer=reviewer, memory=memory) as app:
        ada = app.user("ada")
        await teach(ada)
        assert await verdict(ada, "c") == "allow"
        await promote(ada)
        await app.maintain()
        assert (len(memory.proposals), (await ada.status()).signals) == (1, 6)


async def test_an_event_consumer_that_never_reads_loses_events_and_holds_up_nobody(app):
    async def choose(user):
        for value in ("concise", "detailed") * 6:
            await settled(app.user(user).choose, VERBOSITY, value)

    _unread = app.events()
    async with anyio.create_task_group() as users:
        for n in range(50):
            users.start_soon(choose, f"u{n}")
    assert (await app.health()).dropped_events == 50 * 23 - 1000


async def test_an_event_consumer_may_call_back_in_and_its_exception_leaves_unwrapped(opened):
    with pytest.raises(KeyError):
        async with opened() as app:
            ada, events = app.user("ada"), app.events()
            await ada.choose(VERBOSITY, "concise")
            await ada.rollback((await anext(events)).key)
            raise KeyError((await anext(events)).kind)
    async with opened() as app:
        assert [t.state for t in await app.user("ada").history()][:2] == ["rolled-back", "active"]


async def test_a_clock_that_jumps_back_revives_nothing(app, ada, clock):
    await teach(ada)
    early = await ada.begin_turn("From now on, answer in detail.", id="early")
    await ada.forget()
    await ada.approvals.revoke((await ada.approvals.entries())[0].key)
    clock.advance(days=-200)
    assert not (await early.complete()).counted
    await teach(ada)  # the same ids
    assert ((await ada.overlay()).active, await verdict(ada, "c")) == ({}, "ask")


async def test_after_a_jump_back_the_latest_choice_still_wins_and_an_expiry_is_undone(ada, clock):
    await ada.choose("response.structure", "bullets")
    clock.advance(days=31)
    await ada.choose(VERBOSITY, "detailed")
    clock.advance(days=-20)
    assert (await ada.choose(VERBOSITY, "concise")).active == CONCISE | {"response.structure": "bullets"}
    clock.advance(days=20)
    assert (await ada.overlay()).active == CONCISE


async def test_a_busy_loop_makes_room_for_a_slow_batch(opened, monkeypatch):
    """This batch ends only once the loop has paused for it, as one would that a busy loop starved."""
    paused = threading.Event()

    class Starved(Read, frozen=True):
        def run(self, tx):
            return paused.wait(60)

    async def keep_busy():
        while not paused.is_set():
            await anyio.lowlevel.checkpoint()

    async with opened(control_deadline_ms=120_000) as app, anyio.create_task_group() as tasks:
        await app.maintain()
        monkeypatch.setattr(writer, "time", SimpleNamespace(**vars(time) | {"sleep": lambda _: paused.set()}))
        tasks.start_soon(keep_busy)
        assert await app._gateway.store(Starved())


@pytest.mark.stores
async def test_a_host_that_closes_during_a_delivery_leaves_no_lease(opened):
    reached = anyio.Event()

    class Hanging:
        async def propose(self, proposal):
            reached.set()
            await anyio.sleep_forever()

        async def results(self, limit):
            return []

    async with opened(memory=Hanging(), control_deadline_ms=60_000) as app:
        await promote(app.user("ada"))
        await reached.wait()
    async with opened() as app:
        await app.maintain()
        assert [record.state for record in await app.user("ada").memories.list()] == ["pending"]
