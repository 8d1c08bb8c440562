"""What every adapter promises, against each real SDK."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from habitus import HabitusError
from tests.hosts.drivers.base import CONCISE, JOB, ModelDown, bash, delegate, runs_on, session_of

PAUSING = ["pydantic", "langchain", "langchain:sync,per_call", "openai", "claude"]
ALL = [
    *PAUSING,
    "pydantic:inline",
    "pydantic:stream",
    "langchain:per_call",
    "openai:stream",
]
DETAILED = {"response.verbosity": "detailed"}

pytestmark = pytest.mark.anyio


@runs_on(*ALL)
async def test_a_preference_reaches_each_step_for_its_owner_alone_until_forgotten(host):
    assert await host.say(CONCISE) == "ok"
    assert not host.shows
    await host.say("hello", ("preference_review", {}))
    sentence = (await host.owner().overlay()).text.splitlines()[2]
    assert [sentence in prompt and "Be kind." in prompt for prompt in host.prompts] == [False, True, True]
    assert "hypothesis_id" in host.seen

    await host.say("hello", ("preference_review", {}), user="bob")
    assert not host.shows and "hypothesis_id" not in host.seen

    requests = len(host.prompts)
    assert "concise" in await host.say("/learning explain")
    assert await host.say("/learning forget confirm") != "ok"
    assert len(host.prompts) == requests
    await host.say("hello")
    assert not host.shows


@runs_on(*ALL)
async def test_three_approvals_release_the_fourth_call_for_that_user(host):
    await host.say("go", *[bash()] * 4)
    assert (host.asked, host.ran) == ([JOB] * 3, [JOB] * 4)
    kinds = [record.kind for record in await host.owner().approvals.audit()]
    assert kinds == ["learned-allow", *["human-allow"] * 3]
    assert [f"{n} of 3 confirmations" in reason for n, reason in enumerate(host.reasons)] == [True] * 3
    await host.say("go", bash(), user="bob")
    assert len(host.asked) == 4


@runs_on(*ALL)
async def test_only_a_humans_unedited_yes_counts_and_their_no_resets(host):
    await host.confirm(2)
    for host.answer, host.by in [("edit", "human"), ("yes", "model"), ("yes", None), ("no", "timeout")]:
        await host.say("go", bash())
        assert await host.count() == 2
    ran = host.ran
    assert ran[-2:] == [JOB] * 2
    host.answer, host.by = "no", "human"
    await host.say("go", bash(), bash("npm publish"))
    assert (await host.count(), host.ran, host.asked) == (0, ran, [JOB] * 5)
    assert "This call was denied" in host.seen


@runs_on(*PAUSING)
async def test_a_subagent_shares_the_root_cap_and_does_not_speak_for_the_owner(host):
    await host.confirm(3)
    for n in range(49):
        check = await host.owner().approvals.check(
            "bash", {"command": JOB}, id=f"r{n}", session=session_of("ada")
        )
        assert check.learned
    await host.owner().choose("response.verbosity", "detailed")
    await host.say("go", delegate(CONCISE), bash(), bash(), "helped", bash())
    assert (host.asked, host.ran) == ([JOB] * 2, [JOB] * 3)
    assert all("Give detailed answers" in prompt for prompt in host.prompts)
    assert (await host.owner().status()).signals == 1


@runs_on(*PAUSING)
async def test_the_working_directory_is_part_of_the_call(host):
    await host.confirm(3)
    await host.enter("sub")
    await host.say("go", bash())
    assert host.asked == [JOB]
    assert await host.count(host.cwd) == 1


@runs_on("pydantic", "langchain", "langchain:sync,per_call", "openai")
@pytest.mark.parametrize(("persistent", "gives_cwd"), [(True, False), (True, True), (False, True)])
async def test_a_persistent_shell_that_may_have_moved_gets_no_release(host, persistent, gives_cwd):
    host.persistent, host.gives_cwd = persistent, gives_cwd
    host.build()
    await host.confirm(3)
    await host.say("go", bash(), bash("cd .."), bash())
    assert host.asked == ["cd ..", *[JOB] * persistent]


@runs_on(*ALL)
async def test_a_failed_turn_and_anothers_words_teach_nothing(host):
    with pytest.raises(ModelDown):
        await host.say(CONCISE, ModelDown)
    await host.say(CONCISE, from_owner=False)
    assert await host.say("/learning pause", from_owner=False) == "ok"
    status = await host.owner().status()
    assert (status.signals, status.paused) == (0, False)


async def lengthen(host):
    for _ in range(2):
        await host.say("/feedback too-short")
    assert (await host.owner().status()).active == DETAILED


@runs_on(*ALL)
@pytest.mark.parametrize("from_owner", [True, False])
async def test_feedback_corrects_what_the_latest_reply_was_shown(host, from_owner):
    await lengthen(host)
    await host.say("hello", from_owner=from_owner)
    await host.say("/feedback too-long")
    [undone] = [change for change in await host.owner().history() if change.state == "rolled-back"]
    assert undone.corrects and undone.value == "detailed"


@runs_on(*PAUSING)
async def test_feedback_on_an_earlier_reply_speaks_only_of_that_reply(host):
    await host.say("hello")
    before = host.reply_id
    await lengthen(host)
    await host.say("hello", bash())
    after = host.reply_id
    await host.say("hello")
    for host.reply_to, active in [(before, DETAILED), (after, {})]:
        await host.say("/feedback too-long")
        assert DETAILED.items() & (await host.owner().status()).active.items() == active.items()


@runs_on(*PAUSING)
async def test_feedback_after_a_commands_reply_is_about_no_one_reply(host):
    await host.say("hello")
    await lengthen(host)
    await host.say("/feedback too-long")
    assert (await host.owner().status()).active == {}


@runs_on("pydantic", "langchain", "langchain:sync", "openai", "claude")
async def test_the_model_may_try_one_change_in_each_run(host):
    await host.say(CONCISE)
    [preference] = await host.owner().explain()
    right = ("preference_rollback", {"hypothesis_id": preference.id, "expected_version": preference.version})
    wrong = ("preference_rollback", {**right[1], "expected_version": 99})
    await host.say("go", wrong, right)
    assert "used its one" in host.seen and host.shows
    await host.say("go", right)
    assert not host.shows


@runs_on(*PAUSING)
async def test_a_call_paused_below_the_threshold_and_then_rejected_does_not_run(host):
    paused = await host.pause("go", bash())
    await host.confirm(3)
    host.answer = "no"
    assert await host.resume(paused, "ada") == ("ok", None)
    assert (host.asked, host.ran, await host.count()) == ([JOB], [], 0)


@runs_on(*PAUSING)
@pytest.mark.parametrize("always", [False, True])
async def test_a_paused_call_stays_rejected_though_its_ask_was_never_stored(host, monkeypatch, always):
    await host.confirm(3)
    with monkeypatch.context() as outage:
        outage.setattr(host.app._gateway, "judge", unavailable)
        outage.setattr(host.app._gateway, "hand_over_ask", lambda ask: None)  # as in another process
        paused = await host.pause("go", bash())
    host.answer, host.always = "no", always
    await host.resume(paused, "ada")
    assert (host.asked, host.ran, await host.count()) == ([JOB], [], 0)
    assert (await host.owner().approvals.why(*bash())).forced == always


async def unavailable(*arguments, **options):
    raise HabitusError("unavailable", "the store is down")


@runs_on("pydantic", "langchain", "openai", "claude")
async def test_another_process_resumes_counts_the_answer_and_completes_the_turn(host):
    paused = await host.pause(CONCISE, bash())
    assert (host.ran, (await host.owner().status()).active) == ([], {})
    other = subprocess.run(
        [sys.executable, "-m", "tests.hosts.drivers.base", host.name, host.root],
        input=json.dumps(paused),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert other.stdout == "ok\n", other.stderr
    assert (host.ran, await host.count()) == ([JOB], 1)
    assert list((await host.owner().status()).active.values()) == ["concise"]
