"""The event stream."""

import anyio
import pytest

from habitus import Event
from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    STRUCTURE,
    VERBOSITY,
    HostMemory,
    ada_of,
    qualify,
    say,
    use_tool,
)

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["trio", "asyncio"])
def anyio_backend(request):
    return request.param


async def test_learning_rollback_and_expiry_are_each_told_once(opened, clock):
    async with opened() as app:
        events, start = app.events(), clock()
        await say(ada_of(app), BE_CONCISE, 2, id="m1")
        await say(ada_of(app), BE_DETAILED, 2)
        clock.advance(days=30)
        await app.maintain()
        await app.maintain()
    assert [event async for event in events] == [
        Event(kind, at, "ada", "/ws", "primary", VERBOSITY, value, detail)
        for kind, at, value, detail in (
            ("learned", start, "concise", "activated"),
            ("rolled-back", start, "concise", "owner-rejected"),
            ("learned", start, "detailed", "activated"),
            ("expired", clock(), "detailed", "expired"),
        )
    ]


async def test_a_place_that_a_model_frees_is_taken_at_once(opened):
    async with opened(max_active_overlays=1) as app:
        await say(ada_of(app), BE_CONCISE)
        await ada_of(app).choose(STRUCTURE, "prose")
        events = app.events()
        await use_tool(ada_of(app), "rollback", "concise")
    assert [(e.kind, e.value) async for e in events] == [("rolled-back", "concise"), ("learned", "prose")]


async def test_a_waiting_reader_learns_that_a_proposal_awaits_the_owner(app, ada):
    events = app.events()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(qualify, ada)
        event = await anext(events)
    assert (event.kind, event.detail, event.user) == ("promotion", "submitted", "ada")
    assert [record.state for record in await ada.memories.list()] == ["pending"]


async def test_a_memory_that_outran_a_forget_is_told_without_a_name(opened):
    memory = HostMemory()
    async with opened(memory=memory) as app:
        await qualify(ada_of(app))
        await app.maintain()
        memory.committed.update(memory.proposals)
        events = app.events()
        await ada_of(app).forget()
        await app.maintain()
    assert [(e.kind, e.detail, e.user) async for e in events] == [("promotion", "already-confirmed", None)]


async def test_a_slow_reader_loses_the_oldest_and_holds_up_nobody(opened):
    async with opened() as app:
        events = app.events()
        await app.user("first").choose(VERBOSITY, "concise")
        async with anyio.create_task_group() as tasks:
            for number in range(1000):
                tasks.start_soon(app.user(f"user-{number}").choose, VERBOSITY, "concise")
        assert (await app.health()).dropped_events == 1
    assert {event.user async for event in events} == {f"user-{number}" for number in range(1000)}
