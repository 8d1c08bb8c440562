"""What a release rests on in the ledger: a definition, the project's state, and being in use."""

import pytest

from habitus import Rule
from habitus_codecs.calls.records.refusals import Refusal
from habitus_codecs.prompts import translated
from tests.approvals.agent import Agent

pytestmark = pytest.mark.anyio


async def test_two_worktrees_with_different_scripts_do_not_reset_each_other(coder, project):
    tree = project.root.with_name("tree")
    project.git("worktree", "add", str(tree))
    (tree / "package.json").write_text('{"scripts": {"test": "vitest"}}')
    both = coder, Agent(coder.app, workspace=tree)
    for _ in range(3):
        for agent in both:
            await agent.confirm("npm test", 1)
    assert [await agent.verdict("npm test") for agent in both * 2] == ["allow"] * 4
    await coder.deny("npm test")
    assert [await agent.verdict("npm test") for agent in both] == ["ask", "ask"]


@pytest.mark.parametrize("profile", [True, False])
async def test_a_task_asks_once_when_the_project_has_changed_and_keeps_its_count(working, project, profile):
    async with working(profile) as agent:
        await agent.confirm("make deploy")
        project.write(".env", "DATABASE=production\n")
        check = await agent.check("make deploy")
        assert (check.verdict, check.count, await agent.standings()) == ("ask", 3, ["changed"])
        assert "project has changed" in check.reason
        assert await agent.resolve()
        assert await agent.verdict("make deploy") == "allow"
        (project.root / ".env").unlink()
        assert await agent.verdict("make deploy") == "allow"


async def test_only_the_last_few_states_are_remembered(coder, project):
    for number in range(6):
        project.write("src/cart.py", f"total = {'1' * (number + 2)}\n")
        await coder.confirm("make deploy", 1)
    assert len((await coder.owner.export_all()).split('"states"')[1].split("]")[0].split(",")) == 5


@pytest.mark.parametrize(("profile", "used", "count"), [(True, True, 2), (True, False, 0), (False, True, 0)])
async def test_an_entry_that_expires_in_use_is_renewed_by_one_yes(working, clock, profile, used, count):
    async with working(profile) as agent:
        await agent.confirm()
        clock.advance(days=29)
        if used:
            assert await agent.verdict() == "allow"
        clock.advance(days=2)
        await agent.app.maintain()
        assert (await agent.check()).count == count
        assert await agent.resolve()
        assert await agent.verdict() == ("allow" if count else "ask")


@pytest.mark.parametrize("allowed", [True, False])
async def test_an_answer_while_the_clock_is_far_ahead_loses_nothing_but_by_a_no(coder, clock, allowed):
    await coder.confirm()
    clock.advance(days=400)
    assert await coder.verdict() == "ask"
    await coder.resolve(allowed=allowed)
    clock.advance(days=-400)
    assert await coder.verdict() == ("allow" if allowed else "ask")


async def test_an_entry_says_when_it_would_ask_after_all(working, project):
    async with working() as agent:
        await agent.confirm()
        project.write("src/cart.py", "total = 22\n")
        assert await agent.standings() == ["learned"]
        async with working(rules=(Rule(verdict="deny", command="make"),)) as ruled:
            assert await ruled.standings() == ["overruled"]
        async with working(enabled=False) as off:
            assert await off.standings() == ["off"]
        project.write("Makefile", "docs:\n\techo changed\n")
        assert await agent.standings() == ["changed"]


async def test_a_line_is_one_audit_record_and_a_denied_release_stays_saved(coder):
    await coder.confirm("ls && make docs && make test")
    await coder.check("make docs")
    await coder.resolve(allowed=False)
    assert await coder.audited() == ["human-allow"] * 3 + ["learned-allow", "human-deny"]
    today = (await coder.approvals.prompts())[-1]
    assert (today.saved, today.asked) == (1, 3)


async def test_prompt_and_chat_describe_an_entry_in_the_owners_language(coder):
    await coder.confirm("git push origin main", 2)
    assert "branch: main" in (await coder.check("git push origin main")).reason
    await coder.owner.choose("response.language", "zh-CN")
    assert "分支：main" in (await coder.check("git push origin main")).reason
    await coder.resolve()
    assert "分支：main" in await coder.say("/learning status")


def test_every_reason_why_a_call_is_never_learned_has_chinese_words():
    assert [each.reason for each in Refusal if translated(each.reason, "zh-CN") == each.reason] == []
