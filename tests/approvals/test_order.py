"""Learning can only remove a question: rules, the gate and the host's assessor all come first."""

import itertools

import pytest

from habitus import Assessment, HabitusError, Policy, Rule
from tests.approvals.agent import ALLOW, Agent, saying

pytestmark = pytest.mark.anyio

PUSH = "git push origin topic"
DENIES = {
    "command": {"rules": (Rule(verdict="allow", tool="*"), Rule(verdict="deny", command="git push"))},
    "tool": {"rules": (Rule(verdict="deny", tool="bash"),), "categories": {"git-push": "allow"}},
    "category": {"rules": (Rule(verdict="allow", command="git"),), "categories": {"git-push": "deny"}},
}


@pytest.mark.parametrize("anyio_backend", ["trio"])
@pytest.mark.parametrize("deny", DENIES)
async def test_no_configuration_lets_learning_override_a_deny(using, deny):
    async with using() as agent:
        await agent.confirm(PUSH)
        assert await agent.verdict(PUSH, id="allowed before") == "allow"
    human, reviewer = saying(True), saying(ALLOW)
    for review, shell, mode in itertools.product(
        ("none", "required"), ("strict", "extended"), ("smart", "manual")
    ):
        settings = {"review": review, "shell": shell, "mode": mode, "threshold": 2, "reviewer_decides": True}
        async with using(
            reviewer=reviewer, assessor=saying(Assessment()), **settings, **DENIES[deny]
        ) as agent:
            assert await agent.verdict(PUSH, id="allowed before") == "deny"
            for command, direct in itertools.product((PUSH, "sudo ls"), (False, True)):
                assert not (await agent.decide(human, command, direct=direct)).allowed
    assert human.seen == reviewer.seen == []


@pytest.mark.parametrize(
    "forcing",
    [
        {"mode": "manual"},
        {"categories": {"git-push": "ask"}},
        {"rules": (Rule(verdict="ask", command="git push"),)},
    ],
    ids=list,
)
async def test_a_forced_ask_beats_learning_and_never_counts(using, forcing):
    async with using() as agent:
        await agent.confirm(PUSH)
    async with using(**forcing) as agent:
        check = await agent.check(f"LANG=C {PUSH}")
        assert (check.verdict, check.forced, await agent.resolve()) == ("ask", True, False)
        assert list((await agent.counts()).values()) == [3]


async def test_nothing_is_statically_allowed_unless_declared(using):
    async with using(categories={"build": "allow"}) as agent:
        assert await agent.verdict("ls") == "ask"
        check = await agent.check()
        assert (check.verdict, check.learned, await agent.resolve()) == ("allow", False, False)
        assert (await agent.verdict(direct=True), await agent.resolve()) == ("ask", True)


async def test_the_gate_refuses_to_record(agent, database):
    calls = ["rm a", "dd if=a of=b", "python -c pass", "cat .env", "habitus approvals", f"cat {database}"]
    for call in (*calls, "sed -n 1p a", "echo 'a'", ("send_mail", {}), ("preference_activate", {})):
        check = await agent.check(call)
        assert (check.reason[:15], check.counts, await agent.resolve()) == ("never learned: ", False, False)
    assert await agent.counts() == {}


async def test_the_gate_is_checked_again_when_releasing(using, tmp_path):
    (tmp_path / "ws").mkdir()
    async with using() as agent:
        agent = Agent(agent.app, workspace=tmp_path / "ws")
        await agent.confirm("git add .")
        assert await agent.verdict("git add .", reason="a destructive step") == "ask"
        assert await agent.verdict("git add .") == "allow"
        (tmp_path / "ws/.env").touch()
        assert await agent.verdict("git add .") == "ask"


@pytest.mark.parametrize(
    ("answer", "verdict", "risk"),
    [
        (None, "allow", "LOW"),
        (Assessment(risk="MEDIUM"), "allow", "MEDIUM"),
        (Assessment(risk="HIGH"), "ask", "HIGH"),
        (Assessment(category="delete"), "ask", "MEDIUM"),
        (Assessment(category="publish"), "deny", "MEDIUM"),
        (Assessment(risk="severe"), "ask", "HIGH"),
        (RuntimeError(), "ask", "HIGH"),
    ],
    ids=str,
)
async def test_a_hosts_assessor_can_raise(using, answer, verdict, risk):
    async with using() as agent:
        await agent.confirm()
    async with using(assessor=saying(answer), categories={"publish": "deny"}) as agent:
        check = await agent.check()
    assert (check.verdict, check.risk) == (verdict, risk)


async def test_a_hosts_assessor_cannot_lower(using):
    harmless = saying(Assessment(risk="LOW", category="read-only"))
    async with using(assessor=harmless, categories={"read-only": "allow"}) as agent:
        checks = [await agent.check(command) for command in ("./run.sh", "rm a", "cat .env", "sudo ls")]
    assert [(check.verdict, check.risk, check.counts) for check in checks] == [
        ("ask", "MEDIUM", True),
        ("ask", "MEDIUM", False),
        ("ask", "HIGH", False),
        ("deny", "HIGH", False),
    ]


async def test_without_a_grant_the_error_names_it(using):
    async with using(policy=Policy()) as agent:
        with pytest.raises(HabitusError, match="'owner', 'approve', 'approval:check'"):
            await agent.check()
