"""A shell that keeps its directory must not carry a learned call out of the workspace."""

import pytest

from habitus import Rule
from tests.approvals.agent import Agent
from tests.approvals.test_backlog import cut_off

pytestmark = pytest.mark.anyio

KEPT = {"persistent_shell": True}


@pytest.mark.parametrize("move", ["cd ../other", "cd", "pushd /srv && ls", "cd $DIR", "source env.sh"])
async def test_after_a_line_that_may_have_left_only_a_real_cwd_releases(agent, move):
    await agent.confirm("cat a.py")
    await agent.confirm(("weather", {}))
    assert await agent.verdict("cat b.py", **KEPT) == "allow"
    await agent.check(move, **KEPT)
    await agent.resolve()
    check = await agent.check("cat b.py", **KEPT)
    assert (check.verdict, "cwd" in check.reason, await agent.resolve()) == ("ask", True, False)
    assert await agent.verdict("cat b.py", **KEPT) == "ask", "no answer tells where the shell is"
    assert await agent.verdict("cat b.py", cwd="/other", **KEPT) == "ask"
    assert await agent.verdict("cat b.py", cwd="/ws", **KEPT) == "allow"
    assert await agent.verdict(("weather", {}), **KEPT) == "allow"
    assert await Agent(agent.app, session="another").verdict("cat b.py", **KEPT) == "allow"


async def test_a_shell_that_starts_afresh_is_not_followed(agent):
    await agent.confirm("cat a.py")
    await agent.check("cd ../other")
    assert await agent.verdict("cat b.py") == "allow"


async def test_a_released_move_is_followed_too_and_an_allow_rule_then_asks(using):
    async with using(rules=(Rule(verdict="allow", command="cat", path="**"),)) as agent:
        await agent.confirm("cd ../other && make docs")
        assert await agent.verdict("cat a.py", **KEPT) == "allow"
        assert await agent.verdict("cd ../other && make docs", **KEPT) == "allow"
        assert [await agent.verdict(c, **KEPT) for c in ("cat a.py", "sudo ls")] == ["ask", "deny"]


async def test_a_move_that_was_asked_about_during_an_outage_is_followed(agent):
    await agent.confirm("cat a.py")
    with cut_off(agent):
        await agent.check("cd ../other", **KEPT)
    assert await agent.verdict("cat b.py", **KEPT) == "ask"
