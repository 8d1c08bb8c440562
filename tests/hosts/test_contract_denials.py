"""In every adapter, a deny rule sees each call, and a person's no is never lost."""

import asyncio
from contextlib import suppress

import pytest
from msgspec.structs import replace

from habitus import Assessment, Grant, Policy, Rule, start
from habitus.hosts._gate import Gate
from tests.hosts.drivers.base import CONFIG, JOB, POLICY, bash, delegate, mcp, runs_on
from tests.hosts.test_contract import ALL, PAUSING

FOUR = ["pydantic", "langchain", "openai", "claude"]
DENIED = f"{JOB} publish"  # the Claude CLI really runs what is allowed, so this is a script that only logs
PREFERENCES_ONLY = Policy(Grant("owner", resource="[!a]*"))  # no "approval:..."

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:can_use_tool will not be invoked")]


def denying(**rule):
    return replace(CONFIG, approvals=replace(CONFIG.approvals, rules=(Rule(verdict="deny", **rule),)))


@pytest.fixture
def config():
    return denying(command=DENIED)


def ungate(host):
    host.gated = False
    host.build()


@runs_on(*ALL)
async def test_a_tool_that_needs_no_approval_meets_the_rules_and_leaves_no_record(host):
    ungate(host)
    await host.confirm(3)
    assert await host.say("go", bash(), bash(DENIED), bash()) == "ok"
    assert (host.asked, host.ran) == ([], [JOB] * 2)
    assert "This call was denied" in host.seen
    assert [record.kind for record in await host.owner().approvals.audit()] == ["human-allow"] * 3


@runs_on(*FOUR)
async def test_a_tool_that_needs_no_approval_meets_the_hard_denies(host):
    ungate(host)
    escalating = bash(f"{JOB} || sudo --version")  # harmless even if it ran: the script succeeds
    await host.say("go", escalating)
    assert not host.ran and "This call was denied" in host.seen


@runs_on(*FOUR)
async def test_a_host_that_learns_only_preferences_keeps_its_tools_and_its_rules(host, config):
    await host.app.aclose()
    host.app = host.exits.enter_context(
        start(host.root / "habitus.db", policy=PREFERENCES_ONLY, config=config)
    )
    ungate(host)
    await host.say("go", bash(), bash(DENIED))
    assert host.ran == [JOB]


@runs_on(*PAUSING, "openai:stream")
async def test_a_subagents_unasked_call_meets_the_rules(host):
    ungate(host)
    await host.say("go", delegate("help"), bash(DENIED), bash(), "helped")
    assert (host.asked, host.ran) == ([], [JOB])


@runs_on(*FOUR)
@pytest.mark.parametrize("gated", [True, False])
async def test_an_mcp_tool_meets_the_rules(host, gated):
    host.gated = gated
    await host.restart(denying(tool=host.full_name("get_note")))
    await host.connect_server()
    await host.say("go", mcp("get_note"), mcp("get_weather"))
    assert (host.ran, len(host.asked)) == (["get_weather tea"], gated)
    assert "This call was denied" in host.seen


@runs_on(*PAUSING, "pydantic:stream", "openai:stream")
async def test_a_rule_added_during_a_pause_beats_the_yes_which_does_not_count(host):
    paused = await host.pause("go", bash())
    await host.restart(denying(command=JOB))
    assert await host.resume(paused, "ada") == ("ok", None)
    assert not host.ran and "This call was denied" in host.seen
    assert not any(entry.count for entry in await host.owner().approvals.entries())


@runs_on("pydantic", "pydantic:inline", "langchain", "langchain:sync,per_call", "claude")
async def test_edited_arguments_meet_the_rules(host):
    host.answer, host.edited = "edit", DENIED
    await host.say("go", bash())
    assert (host.asked, host.ran) == ([JOB], [])
    assert "This call was denied" in host.seen


@runs_on("pydantic", "langchain", "langchain:sync,per_call", "openai")
@pytest.mark.parametrize("rule", [{"command": "cd /"}, {"command": "cd .."}], ids=["moved", "denied"])
async def test_an_unasked_move_of_the_shell_is_known_unless_it_was_denied(host, rule):
    await host.restart(denying(**rule))
    await host.confirm(3)
    host.persistent = True
    ungate(host)
    await host.say("go", bash("cd .."))
    host.gated = True
    host.build()
    await host.say("go", bash())
    assert (host.asked, host.ran) == (([JOB], ["cd ..", JOB]) if rule["command"] == "cd /" else ([], [JOB]))


@runs_on(*FOUR, "pydantic:inline", "langchain:per_call")
async def test_a_no_resets_though_the_run_is_cancelled_as_it_is_reported(host, monkeypatch):
    """The cancellation comes before Habitus has had a turn of the loop, and again at every turn after."""
    await host.confirm(2)
    report, reported = Gate.report, asyncio.Event()

    def cancelled_meanwhile(gate, answers, **options):
        async def work():
            try:
                for _ in range(3):
                    run.cancel()
                    await asyncio.sleep(0)
                return await report(gate, answers, **options)
            finally:
                reported.set()

        return work()

    host.answer = "no"
    monkeypatch.setattr(Gate, "report", cancelled_meanwhile)
    run = asyncio.create_task(host.say("go", bash()))
    with suppress(asyncio.CancelledError):
        await run
    await reported.wait()
    assert run.cancelled() and (host.ran, await host.count()) == ([], 0)


# How often the assessor sees a call that is not gated, one that a person allows, and one that is released.
LOOKS = {
    "pydantic": [1, 2, 1],
    "pydantic:inline": [1, 2, 1],
    "langchain": [2, 3, 2],
    "langchain:per_call": [2, 2, 2],
    "openai": [1, 4, 2],
    "claude": [1, 3, 2],
}


@runs_on(*LOOKS)
async def test_a_call_is_assessed_again_only_where_something_may_have_changed(host, config):
    requests = []

    async def assessor(request):
        requests.append(request)
        return Assessment()

    async def looks():
        requests.clear()
        await host.say("go", bash())
        return len(requests)

    await host.app.aclose()
    host.app = host.exits.enter_context(
        start(host.root / "habitus.db", policy=POLICY, config=config, assessor=assessor)
    )
    allowed = await looks()
    await host.confirm(2)
    released = await looks()
    ungate(host)
    await host.reconnect()
    assert [await looks(), allowed, released] == LOOKS[host.name]
    assert (host.asked, host.ran) == ([JOB], [JOB] * 3)
