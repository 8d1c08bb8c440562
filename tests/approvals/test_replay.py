"""A verdict is pinned to its call, and a session has a cap."""

import anyio
import pytest

from tests.approvals.agent import Agent
from tests.faults.effects import absence

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


async def test_an_ask_never_becomes_an_allow(agent):
    await agent.check(id="early")
    await agent.confirm()
    check = await agent.check(id="early")
    assert (check.verdict, check.repeated) == ("ask", True)
    assert await Agent(agent.app, session="another").verdict(id="early") == "allow"


async def test_an_answer_counts_once_and_replays_its_reply(agent):
    for _ in range(3):
        await agent.check(id="once")
        assert await agent.resolve()
    assert await agent.counts() == {"make docs": 1}


async def test_a_denial_that_comes_again_after_an_erase_is_a_new_one(agent):
    await agent.check(id="denied")
    await agent.resolve(allowed=False)
    await agent.owner.erase()
    await agent.confirm()
    assert await agent.verdict() == "allow"
    await agent.resolve("denied", allowed=False)
    assert await agent.verdict() == "ask"


async def test_a_replayed_denial_resets_once_and_cannot_turn_into_a_confirmation(agent):
    await agent.check(id="denied")
    await agent.resolve(allowed=False)
    await agent.confirm(times=2)
    assert not await agent.resolve("denied", allowed=False)
    assert not await agent.resolve("denied")
    assert await agent.counts() == {"make docs": 2}


async def test_resolving_what_was_not_an_ask_is_harmless(agent):
    assert not await agent.resolve("never checked")
    assert await agent.verdict("sudo ls") == "deny"
    assert not await agent.resolve()
    await agent.check(id="mine")
    assert not await Agent(agent.app, "bob").resolve("mine")
    assert not await Agent(agent.app, session="another").resolve("mine")
    assert await agent.counts() == {}


async def test_the_same_id_with_other_arguments_asks_and_counts_for_neither(agent):
    await agent.confirm("cat a.py")
    assert await agent.verdict("cat a.py", id="allowed") == "allow"
    assert await agent.verdict("cat b.py", id="allowed") == "ask"
    assert await agent.verdict("cat a.py", id="allowed") == "ask"
    await agent.check("make one", id="asked")
    await agent.check("make two", id="asked")
    assert not await agent.resolve("asked")
    assert await agent.verdict("sudo ls", id="asked") == "deny"


async def test_an_allow_replays_for_a_minute_while_its_entry_stands(agent, clock):
    await agent.confirm()
    key = (await agent.check(id="hit")).key
    clock.advance(seconds=60)
    assert await agent.verdict(id="hit") == "allow"
    assert (await agent.audited()).count("learned-allow") == 1
    clock.advance(milliseconds=1)
    assert await agent.verdict(id="hit") == "allow"
    assert (await agent.audited()).count("learned-allow") == 2, "it was decided afresh"
    await agent.approvals.revoke(key)
    assert await agent.verdict(id="hit") == "ask"


async def test_an_allow_does_not_replay_once_the_clock_has_gone_back(agent, clock):
    await agent.confirm()
    clock.advance(hours=1)
    await agent.check(id="hit")
    clock.advance(milliseconds=-1)
    assert await agent.verdict(id="hit") == "allow"
    assert (await agent.audited()).count("learned-allow") == 2, "it was decided afresh"


async def test_a_denial_under_a_mistyped_session_says_that_it_reset_nothing(agent, caplog):
    await agent.confirm()
    await agent.check(id="hit")
    for _ in range(2):
        assert not (await agent.approvals.resolve("hit", session="chta", allowed=False, by="human")).known
    assert ("reset nothing" in caplog.text, await agent.counts()) == (True, {"make docs": 3})
    assert (await agent.approvals.resolve("hit", session="chat", allowed=False, by="human")).known


async def test_as_a_check_in_only_a_persons_allow_at_the_cap_starts_another_fifty(using):
    async def spend():
        async with anyio.create_task_group() as tasks:
            for _ in range(50):
                tasks.start_soon(agent.check)

    async with using(session_cap="check-in") as agent:
        await agent.confirm()
        await agent.check("make other", id="from before")
        await spend()
        await agent.resolve("from before")
        for answer in ({"by": "model"}, {"by": "policy"}, {"by": "timeout"}, {"edited": True}):
            assert "allow this call to start another 50" in (await agent.check()).reason
            await agent.resolve(**answer)
        assert await agent.verdict("make other") == "ask"
        await agent.resolve(allowed=False)
        assert await agent.verdict(id="check-in") == "ask"
        await agent.resolve()
        await spend()
        await agent.resolve("check-in")
        assert await agent.verdict() == "ask"
        assert (await agent.audited()).count("learned-allow") == 100


async def test_prompts_are_counted_by_day_without_what_rules_decided(using, clock):
    async with using(categories={"read-only": "allow"}) as agent:
        await agent.confirm()
        clock.advance(days=1)
        for command in ("make docs", "make docs", "make other", "ls", "sudo ls"):
            await agent.check(command)
        days = await agent.approvals.prompts()
        assert [(day.saved, day.asked) for day in days] == [(0, 0)] * 28 + [(0, 3), (2, 1)]
        await agent.owner.erase()
        assert not any(day.saved or day.asked for day in await agent.approvals.prompts())


async def test_a_session_has_fifty_learned_allows_and_one_record_of_that(using, clock):
    async with using() as agent:
        events = agent.app.events()
        await agent.confirm()
        async with anyio.create_task_group() as tasks:
            for _ in range(49):
                tasks.start_soon(agent.check)
        assert "learning-cap-reached" not in await agent.audited()
        assert [await agent.verdict(id="last") for _ in range(2)] == ["allow", "allow"]
        assert "cap of 50" in (await agent.check()).reason
        assert await agent.resolve(), "a human's answer still counts, and does not lift the cap"
    told = [event async for event in events]
    assert [event.kind for event in told] == ["learned-allow"] * 50 + ["cap-reached"]
    assert (told[0].user, told[0].detail) == ("ada", "✅ Learned allow for make docs")
    clock.advance(days=1)
    async with using() as agent:
        assert [await agent.verdict(id="last"), await agent.verdict()] == ["ask", "ask"]
        assert await Agent(agent.app, workspace="/ws", session="another").verdict() == "allow"
        audited = await agent.audited()
        assert (audited.count("learned-allow"), audited.count("learning-cap-reached")) == (51, 1)


async def test_the_audit_names_each_source_and_is_bounded(agent, clock):
    await agent.confirm()
    await agent.check()
    await agent.check("make other")
    await agent.resolve(allowed=False, by="timeout")
    await agent.check("sudo ls")
    assert await agent.audited() == [*["human-allow"] * 3, "learned-allow", "timeout-deny", "static-deny"]
    assert (await agent.approvals.audit())[2].reviewed is False
    await absence(agent.app, clock, 91)
    assert await agent.audited() == []


@pytest.mark.parametrize("anyio_backend", ["trio"])
async def test_the_audit_keeps_the_latest_thousand_records(agent):
    await agent.confirm(times=1)
    async with anyio.create_task_group() as tasks:
        for n in range(1000):
            tasks.start_soon(agent.check, f"sudo {n}")
    assert await agent.audited() == ["static-deny"] * 1000
