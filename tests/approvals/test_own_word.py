""" "Always allow" and "always ask", in chat and from a host."""

import pytest

from habitus import HabitusError, Review, Rule
from tests.approvals.agent import Agent, saying

pytestmark = pytest.mark.anyio


async def always(agent, call="make docs", **options):
    await agent.check(call)
    answer = {"allowed": True, "by": "human", "always": True, **options}
    return (await agent.approvals.resolve(agent.id, session=agent.session, **answer)).always


@pytest.mark.stores
@pytest.mark.parametrize("profile", [True, False])
async def test_always_allow_is_learned_at_once_and_a_denial_ends_it(working, profile):
    async with working(profile) as agent:
        assert await always(agent)
        assert (await agent.verdict(), await agent.standings()) == ("allow", ["always-allow"])
        await agent.deny()
        await agent.confirm(times=2)
        assert await agent.verdict() == "ask"


@pytest.mark.parametrize("answer", [{"by": "model"}, {"by": "policy"}, {"by": "timeout"}, {"edited": True}])
async def test_only_a_persons_unedited_answer_is_their_word(coder, answer):
    assert not await always(coder, **answer)
    assert await coder.verdict() == "ask"


@pytest.mark.parametrize(
    ("settings", "call"),
    [
        ({}, "rm src/cart.py"),
        ({}, "cat .env"),
        ({"locked": True}, "make docs"),
        ({"enabled": False}, "make docs"),
        ({"mode": "manual"}, "make docs"),
        ({"rules": (Rule(verdict="ask", command="make"),)}, "make docs"),
    ],
)
async def test_always_allow_lifts_no_lock_fuse_or_rule(working, settings, call):
    async with working(**settings) as agent:
        assert not await always(agent, call)
        assert "Always allowed" not in await agent.say("/learning always")
    async with working() as agent:
        assert await agent.verdict(call) == "ask"


async def test_nor_a_review_or_the_cap(using):
    async with using(reviewer=saying(Review("DENY"))) as agent:
        assert await always(agent)
        assert await agent.verdict() == "ask"
    async with using() as agent:
        assert [await agent.verdict() for _ in range(51)].count("allow") == 50


async def test_always_allow_ends_after_90_days_without_use(coder, clock):
    await always(coder)
    for _ in range(3):
        clock.advance(days=89)
        await coder.app.maintain()
        assert await coder.verdict() == "allow"
    clock.advance(days=91)
    assert (await coder.check()).count == 0


async def test_always_allow_frees_a_task_from_the_project_but_not_from_the_fuse(coder, project):
    await coder.confirm("./deploy.sh", 1)
    reply = await coder.say("/learning always.")
    assert "deploy.sh" in reply and "no longer tied to the project's state" in reply
    project.write("src/cart.py", "total = 2\n")
    assert await coder.verdict("./deploy.sh") == "allow"
    project.write("deploy.sh", "#!/bin/sh\nrm -r src\n")
    assert await coder.verdict("./deploy.sh") == "ask"


async def test_in_chat_it_is_about_the_last_call_of_that_workspace_and_has_one_effect(coder):
    assert "No call" in await coder.say("/learning always")
    await coder.confirm("make docs", 1)
    await Agent(coder.app, workspace="/other").confirm("make other", 1)
    await coder.check("make deploy")  # which nobody has answered
    assert "make docs" in await coder.say("/learning always", id="once")
    await coder.confirm("make test", 1)
    await coder.say("/learning always", id="once")
    assert [await coder.verdict(f"make {name}") for name in ("docs", "test", "deploy")] == [
        "allow",
        "ask",
        "ask",
    ]


async def test_text_that_is_not_the_owners_says_nothing(coder):
    await coder.confirm(times=1)
    await coder.owner.begin_turn("/learning always", id="tool output", from_owner=False)
    assert await coder.verdict() == "ask"


async def test_the_first_learnable_prompt_of_a_session_mentions_it(coder):
    reasons = [(await coder.check(call)).reason for call in ("rm a", "make docs", "make test")]
    assert ["/learning always" in reason for reason in reasons] == [False, True, False]
    coder.session = "next"
    assert "/learning always" in (await coder.check()).reason


@pytest.mark.stores
@pytest.mark.parametrize("call", ["make docs", "rm src/cart.py", "echo $HOME", "cat .env", ("weather", {})])
@pytest.mark.parametrize("enabled", [True, False])
async def test_always_ask_holds_everywhere_until_a_revoke(working, clock, call, enabled):
    async with working(enabled=enabled) as agent, working(False, max_entries=1) as other:
        assert (await agent.deny(call, always=True)).always
        for each in (agent, other):
            check = await each.check(call)
            assert (check.verdict, check.forced, await each.resolve(always=True)) == ("ask", True, False)
            assert [await each.screen(call), await each.screen("make test")] == ["ask", None]
        for name in "abc":
            await other.confirm(f"make {name}", 1)
        for _ in range(3):
            clock.advance(days=200)
            await agent.app.maintain()
        [entry] = await agent.approvals.entries()
        assert (entry.standing, entry.ends_at, await agent.screen(call)) == ("always-ask", None, "ask")
        await agent.approvals.revoke(entry.key)
        assert await agent.screen(call) is None


async def test_always_ask_beats_an_allow_rule_and_always_allow_cannot_end_it(working):
    async with working(rules=(Rule(verdict="allow", command="make docs"),)) as agent:
        await agent.deny(always=True)
        assert await agent.verdict() == "ask"
        with pytest.raises(HabitusError, match="only a revoke"):
            await agent.approvals.always_allow((await agent.approvals.entries())[0].key)


@pytest.mark.parametrize("said", ["/learning ask", "/learning ask make docs"])
async def test_always_ask_in_chat_ends_a_release_and_names_it(coder, said):
    await coder.confirm()
    assert await coder.verdict() == "allow"
    assert "make docs" in await coder.say(said)
    assert await coder.screen() == "ask"
    await coder.say("/learning revoke make docs")
    assert (await coder.check()).counts


async def test_always_ask_of_a_line_marks_the_part_that_was_asked_about(coder):
    await coder.confirm("ls && make docs")
    await coder.deny("ls && make docs && make test", always=True)
    assert [await coder.screen(call) for call in ("ls", "make docs", "make test")] == [None, None, "ask"]


@pytest.mark.parametrize("profile", [True, False])
async def test_always_ask_is_not_passed_by_inside_a_line(working, profile):
    async with working(profile) as agent:
        await agent.deny("./deploy.sh", always=True)
        for line in (
            "make docs && ./deploy.sh",
            "./deploy.sh $TARGET",
            "bash -c ./deploy.sh",
            "ls; ./deploy.sh",
        ):
            assert await agent.screen(line) == "ask", line


@pytest.mark.parametrize(("answer", "standing"), [("always", "always-allow"), ("never", "always-ask")])
async def test_decide_carries_both_words(coder, answer, standing):
    decision = await coder.decide(saying(answer))
    assert (decision.allowed, decision.by, await coder.standings()) == (
        answer == "always",
        "human",
        [standing],
    )


async def test_both_words_are_exported_and_erased(coder):
    await always(coder)
    await coder.deny("make test", always=True)
    exported = await coder.owner.export_all()
    assert '"always_allow": true' in exported and '"always_ask": true' in exported
    await coder.owner.erase()
    assert [await coder.verdict(), await coder.screen("make test")] == ["ask", None]


async def test_always_ask_is_not_passed_by_with_another_spelling(coder):
    mail = "send_email", {"to": "bob@example.com"}
    for call in ("git push origin main", "make deploy", mail, ("weather", {"city": "Oslo"})):
        await coder.deny(call, always=True)
    same = "git push -u origin main", "git push --force origin main", "CI=1 make deploy", ("send_email", {})
    assert [await coder.screen(call) for call in same] == ["ask"] * 4
    others = "git push origin topic", "make docs", ("weather", {"city": "Bergen"})
    assert [await coder.screen(call) for call in others] == [None] * 3


async def test_the_last_call_is_never_taken_from_before_a_pause(coder):
    await coder.deny("make deploy")
    await coder.owner.pause()
    await coder.check("make docs")
    await coder.resolve()
    await coder.owner.resume()
    assert "cannot be always allowed" in await coder.say("/learning always")
    await coder.say("/learning ask")
    assert await coder.verdict("make deploy") == "ask"
    assert [await coder.screen("make docs"), await coder.screen("make deploy")] == ["ask", None]


async def test_an_edited_approval_cannot_be_made_always(coder):
    await coder.check()
    await coder.resolve(edited=True)
    assert "cannot be always allowed" in await coder.say("/learning always")


async def test_a_revoke_by_name_leaves_an_always_ask_while_it_has_other_entries_to_end(coder):
    await coder.confirm("git add src/cart.py")
    await coder.deny("git push origin main", always=True)
    await coder.say("/learning revoke git")
    assert await coder.screen("git push origin main") == "ask"
    assert "No longer always asked" in await coder.say("/learning revoke git")


@pytest.mark.parametrize("profile", [True, False])
async def test_stop_asking_me_after_an_approval_gets_the_pointer_and_changes_nothing(working, profile):
    async with working(profile) as agent:
        assert (await agent.owner.record_turn("Stop asking me about this", id="early")).offer is None
        await agent.confirm(times=1)
        await agent.owner.begin_turn("Stop asking me about this", id="now")
        offer = (await agent.owner.turn("now").complete()).offer
        assert ("/learning always" in offer.text, offer.choices, await agent.verdict()) == (True, {}, "ask")
