"""Working habits that are kept on tool calls."""

import pytest

from habitus import Rule

pytestmark = pytest.mark.anyio

COMMIT = "git commit -m 'Add tax'"
CREDITED = "git commit -m 'Add tax' -m 'Co-Authored-By: Claude <noreply@anthropic.com>'"


@pytest.mark.parametrize(
    ("key", "value", "breaks", "keeps"),
    [
        ("work.checks", "before-done", "git push", "make test && git push"),
        ("git.branching", "new-branch", COMMIT, "git status"),
        ("git.attribution", "none", CREDITED, COMMIT),
        ("tools.js_packages", "pnpm", "npm install left-pad", "pnpm add left-pad"),
        ("tools.python_packages", "uv", "pip install rich", "uv add rich"),
    ],
)
@pytest.mark.parametrize("enabled", [True, False])
async def test_a_call_against_a_habit_is_sent_back_and_then_asked_about(
    working, key, value, breaks, keeps, enabled
):
    async with working(enabled=enabled) as agent:
        assert await agent.verdict(breaks) == "ask"
        await agent.owner.choose(key, value)
        sent_back = await agent.check(breaks)
        assert (sent_back.verdict, sent_back.habit) == ("deny", True)
        assert sent_back.reason in (await agent.owner.overlay()).text
        again = await agent.check(breaks)
        assert (again.verdict, again.forced, await agent.screen(breaks)) == ("ask", True, "ask")
        assert await agent.screen(keeps) is None


async def test_a_commit_goes_through_once_a_check_has_run_on_the_project_as_it_is(coder, project):
    await coder.owner.choose("work.checks", "before-done")
    assert [await coder.screen(call) for call in (COMMIT, "make test")] == ["deny", None]
    project.git("add", "-A")
    assert await coder.screen(COMMIT) is None
    project.write("src/cart.py", "total = 22\n")
    assert await coder.screen(COMMIT) == "deny"


async def test_a_check_that_was_refused_or_ran_in_another_session_does_not_count(coder):
    await coder.owner.choose("work.checks", "before-done")
    await coder.deny("make test")
    assert await coder.verdict(COMMIT) == "deny"
    await coder.screen("make test")
    coder.session = "other"
    assert await coder.verdict(COMMIT) == "deny"


async def test_a_commit_on_a_branch_keeps_the_habit(coder, project):
    await coder.owner.choose("git.branching", "worktree", everywhere=True)
    assert await coder.screen(COMMIT) == "deny"
    project.git("switch", "-c", "topic")
    assert await coder.screen(COMMIT) is None


async def test_commits_when_asked_beats_learning_and_an_allow_rule(working):
    async with working(rules=(Rule(verdict="allow", command="git push"),)) as agent:
        await agent.confirm(COMMIT)
        await agent.owner.choose("git.commits", "when-asked")
        assert [await agent.verdict(COMMIT), await agent.verdict("git push")] == ["ask", "ask"]
        assert await agent.screen(COMMIT) == "ask"


async def test_a_habit_never_softens_a_deny_rule_and_a_pause_lifts_it(working):
    async with working(rules=(Rule(verdict="deny", command="npm install"),)) as agent:
        await agent.owner.choose("tools.js_packages", "pnpm")
        assert [await agent.verdict("npm install") for _ in range(2)] == ["deny", "deny"]
        await agent.owner.pause()
        assert await agent.screen("yarn add left-pad") is None


async def test_a_check_that_is_asked_about_has_run_only_once_it_is_allowed(coder):
    await coder.owner.choose("work.checks", "before-done")
    await coder.check("make test", id="tests")
    assert await coder.screen(COMMIT) == "deny"
    await coder.resolve("tests")
    assert await coder.screen(COMMIT) is None
