"""Counting, expiry, the entry limit, isolation, listing and revoking."""

import anyio
import pytest

from habitus import HabitusError
from tests.approvals.agent import Agent

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


async def test_the_fourth_call_is_the_first_released(agent):
    for count in range(3):
        check = await agent.check()
        assert (check.verdict, check.reason.partition(".")[0]) == ("ask", f"{count} of 3 confirmations")
        assert (check.counts, check.notice) == (True, None)
        assert await agent.resolve()
    check = await agent.check()
    assert (check.verdict, check.learned, check.notice) == ("allow", True, "✅ Learned allow for make docs")


async def test_only_a_humans_unedited_allow_counts_and_other_sources_change_nothing(agent, clock):
    await agent.confirm(times=2)
    before = await agent.approvals.entries()
    clock.advance(hours=1)
    answers = [{"by": by, "allowed": ok} for by in ("policy", "model", "timeout") for ok in (True, False)]
    for answer in (*answers, {"edited": True}):
        await agent.check()
        assert not await agent.resolve(**answer)
        assert not await agent.resolve(), "the first answer is the one that ended the ask"
    assert await agent.approvals.entries() == before


async def test_a_denial_resets_the_count_and_keeps_the_entry(agent, clock):
    await agent.confirm(times=2)
    clock.advance(days=1)
    for command in ("make docs", "make other"):
        await agent.check(command)
        assert not await agent.resolve(allowed=False)
    [entry] = await agent.approvals.entries()
    assert (entry.skeleton, entry.count, entry.last_at) == ("make docs", 0, clock.now)
    await agent.confirm()
    assert await agent.verdict() == "allow"


async def test_a_denial_of_a_learned_allow_resets_and_an_allow_of_it_does_not_count(agent):
    await agent.confirm()
    assert await agent.verdict() == "allow"
    assert not await agent.resolve()
    assert await agent.verdict(id="regretted") == "allow"
    await agent.resolve(allowed=False)
    assert await agent.counts() == {"make docs": 0}
    assert await agent.verdict(id="regretted") == "ask"


async def test_denying_a_secret_does_not_deny_ordinary_files(agent):
    await agent.confirm("cat a.py")
    assert await agent.verdict("cat .env") == "ask"
    await agent.resolve(allowed=False)
    assert await agent.verdict("cat b.py") == "allow"


async def test_an_entry_lasts_thirty_days_from_its_last_confirmation(agent, clock):
    await agent.confirm(times=2)
    clock.advance(days=30)
    await agent.confirm(times=1)
    clock.advance(days=30)
    assert await agent.verdict() == "allow", "the boundary is inclusive"
    clock.advance(milliseconds=1)
    assert await agent.counts() == {}, "the allow did not extend its life"
    await agent.confirm(times=1)
    [entry] = await agent.approvals.entries()
    assert (entry.count, entry.first_at) == (1, clock.now)


async def test_a_late_confirmation_does_not_revive_an_expired_count(agent, clock):
    await agent.confirm(times=2)
    await agent.check()
    clock.advance(days=31)
    assert await agent.resolve()
    assert await agent.counts() == {"make docs": 1}


async def test_a_user_keeps_the_hundred_most_recently_confirmed_entries(agent, clock):
    bob = Agent(agent.app, "bob")
    await bob.confirm(times=1)
    await agent.confirm("make again", 1)
    await agent.confirm("make released")
    async with anyio.create_task_group() as tasks:
        for n in range(98):
            tasks.start_soon(Agent(agent.app, workspace=f"/ws{n % 2}").confirm, f"make t{n}", 1)
    clock.advance(seconds=1)
    assert await agent.verdict("make released") == "allow"
    await agent.confirm("make again", 1)
    assert len(await agent.counts()) == 100
    await agent.confirm("make newest", 1)
    counts = await agent.counts()
    assert (len(counts), list(counts)[:2]) == (100, ["make newest", "make again"])
    assert await agent.verdict("make released") == "ask"
    assert await bob.counts() == {"make docs": 1}


async def test_an_entry_holds_for_one_user_workspace_and_directory(agent):
    await agent.confirm()
    for workspace in ("/ws2", "/ws/web", "/WS", "/"):
        assert await Agent(agent.app, workspace=workspace).verdict(cwd="/ws") == "ask"
    assert await Agent(agent.app, "bob").verdict() == "ask"
    assert await agent.verdict(cwd="/ws/web") == "ask"
    assert await Agent(agent.app, workspace="/ws/", session="another").verdict() == "allow"


async def test_the_list_covers_every_workspace_newest_first(agent, clock):
    start = clock.now
    await agent.confirm(times=1)
    clock.advance(seconds=1)
    await Agent(agent.app, workspace="/other").confirm(("weather", {}), 1)
    clock.advance(seconds=1)
    await agent.confirm(times=1)
    assert [
        (e.workspace, e.kind, e.skeleton, e.count, e.first_at - start, e.last_at - start)
        for e in await agent.approvals.entries()
    ] == [("/ws", "shell-bash", "make docs", 2, 0, 2000), ("/other", "tool", "weather()", 1, 1000, 1000)]


async def test_revoking_removes_one_entry_and_leaves_a_record(agent):
    await agent.confirm("make test")
    await agent.confirm()
    key = (await agent.approvals.why("bash", {"command": "make  docs 2>&1"})).key
    for approvals, unknown in ((Agent(agent.app, "bob").approvals, key), (agent.approvals, "nonsense")):
        with pytest.raises(HabitusError, match="not-found"):
            await approvals.revoke(unknown)
    await agent.approvals.revoke(key)
    [record] = await agent.approvals.audit(1)
    assert (record.kind, record.key) == ("learning-revoked", key)
    assert (await agent.check()).reason == "0 of 3 confirmations"
    assert await agent.verdict("make test") == "allow"
    with pytest.raises(HabitusError, match="not-found"):
        await agent.approvals.revoke(key)


async def test_why_explains_and_changes_nothing(agent):
    await agent.confirm()
    before = await agent.audited()
    assert (await agent.approvals.why("bash", {"command": "make docs"})).verdict == "allow"
    assert (await agent.approvals.why("bash", {"command": "rm a"})).reason == "never learned: deletes"
    assert await agent.audited() == before


async def test_off_records_and_releases_nothing_but_lists_and_revokes(using):
    async with using() as agent:
        await agent.confirm()
        await agent.check("make test", id="begun while on")
    async with using(enabled=False) as agent:
        assert not await agent.resolve("begun while on")
        assert (await agent.check(id="while off")).reason == "approval learning is off"
        assert not await agent.resolve()
        assert await agent.counts() == {"make docs": 3}
        assert await agent.audited() == ["human-allow"] * 3
    async with using() as agent:
        assert await agent.verdict(id="while off") == "ask"
    async with using(enabled=False) as agent:
        await agent.approvals.revoke((await agent.approvals.entries())[0].key)
        assert await agent.counts() == {}


async def test_a_user_sets_their_own_switch_and_threshold_unless_locked(using):
    async with using(enabled=False) as agent:
        with pytest.warns(UserWarning, match="outside 2..10"):
            assert (await agent.approvals.configure(threshold=99)).threshold == 10
        with pytest.warns(UserWarning, match="outside 2..10"):
            await agent.approvals.configure(threshold=0)
        settings = await agent.approvals.configure(enabled=True)
        assert (settings.enabled, settings.threshold, settings.locked) == (True, 2, False)
        assert not (await Agent(agent.app, "bob").approvals.settings()).enabled
        await agent.approvals.configure(enabled=True)
        changes = [(r.kind, r.threshold) for r in await agent.approvals.audit(settings=True)]
        assert changes == [("learning-on", None), ("learning-threshold", 2), ("learning-threshold", 10)]
        assert await agent.audited() == []
        await agent.confirm(times=2)
        assert await agent.verdict() == "allow"
    async with using(threshold=5, locked=True) as agent:
        assert (await agent.check()).reason == "2 of 5 confirmations"
        with pytest.raises(HabitusError, match="locked"):
            await agent.approvals.configure(threshold=2)


async def test_erase_covers_approvals_and_forget_does_not(agent):
    bob = Agent(agent.app, "bob")
    await bob.confirm()
    await agent.confirm()
    counted = agent.id
    await Agent(agent.app, workspace="/other").confirm("make test", 1)
    await agent.check("make pending", id="pending")
    await agent.owner.forget()
    assert len(await agent.counts()) == 2
    await agent.owner.erase()
    assert not await agent.resolve("pending")
    await agent.check(id=counted)
    assert not await agent.resolve(counted)
    assert (await agent.counts(), await agent.audited()) == ({}, [])
    assert await bob.verdict() == "allow"


async def test_erase_does_not_switch_learning_back_on(agent):
    await agent.approvals.configure(enabled=False)
    await agent.owner.erase()
    assert not (await agent.approvals.settings()).enabled
