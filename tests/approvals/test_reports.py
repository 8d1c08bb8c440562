"""Faults that people have met in other agents' remembered approvals. The inputs are model-written."""

import pytest

from habitus import Rule
from tests.approvals.agent import Agent

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("anyio_backend", ["trio"])]

RELEASED = [
    ('git commit -m "Add cart"', 'git commit -m "Fix tax"'),
    ("make docs", "make docs 2>&1"),
    ("cd /ws && make docs", "make docs"),
    ("gh pr list", "bash -lc 'NO_COLOR=1 gh pr list'"),
    ("/opt/tools/fmt a.c", "/opt/tools/fmt a.c"),
]
STILL_ASKED = [
    ("cd /ws && make docs", "cd /ws && make deploy"),
    ("git log -5", "git push"),
    ("/opt/tools/fmt a.c", "/tmp/fmt a.c"),
    ("git diff", "git diff > ~/notes.txt"),
    ("npm run dev", "npm run deploy"),
    ("gh pr view 42", "gh pr merge 42"),
    ("npm install lodash", "npm install other"),
    ("git push origin topic", "git push origin :topic"),
    ("curl -X GET localhost/a", "curl -X DELETE localhost/a"),
    ("black ./src", "black ../other"),
    ("./gen > /dev/null", "./gen > ./src/main.py"),
    ("git add ./README.md", "git add ./.env"),
    ("AWS_PROFILE=dev ./sync.sh", "AWS_PROFILE=prod ./sync.sh"),
    ("make check && git push", "make check || git push"),
    (("mcp__db__query", {"sql": "select 1"}), ("mcp__db__query", {"sql": "drop table t"})),
]


@pytest.mark.parametrize(
    ("pairs", "verdict"), [(RELEASED, "allow"), (STILL_ASKED, "ask")], ids=["same", "other"]
)
async def test_what_three_confirmations_cover(using, pairs, verdict):
    async with using(shell="extended") as agent:
        for n, (confirmed, then) in enumerate(pairs):
            user = Agent(agent.app, f"user-{n}")
            await user.confirm(confirmed)
            assert (await user.verdict(confirmed), await user.verdict(then)) == ("allow", verdict), then


async def test_what_will_never_be_released_says_why_and_is_not_offered(agent):
    for _ in range(4):
        check = await agent.check("make docs > /srv/log")
        assert (check.reason, check.counts) == ("never learned: writes outside the workspace", False)
        await agent.resolve()


async def test_learned_edits_do_not_reach_a_denied_file(using):
    rules = (Rule(verdict="deny", path="LICENSE"),)
    async with using(tools={"edit": {"path": "path", "text": "any"}}, rules=rules) as agent:
        await agent.confirm(("edit", {"path": "a.py", "text": "1"}))
        assert await agent.verdict(("edit", {"path": "b.py", "text": "2"})) == "allow"
        assert await agent.verdict(("edit", {"path": "LICENSE", "text": "2"})) == "deny"


async def test_the_agents_own_word_waives_nothing(agent):
    call = ("bash", {"command": "rm -r data", "requires_approval": False})
    assert (await agent.check(call, reason="This is safe.")).reason == "never learned: deletes"
