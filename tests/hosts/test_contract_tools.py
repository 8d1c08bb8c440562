"""Every adapter carries the owner's standing word, and what is known of a tool's effect."""

import pytest

from habitus import HabitusError
from tests.hosts.drivers.base import EVERYDAY, JOB, OTHER_JOB, bash, mcp, runs_on
from tests.hosts.test_contract import ALL
from tests.hosts.test_contract_denials import FOUR, ungate

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:can_use_tool will not be invoked")]


@pytest.fixture
def config():
    return EVERYDAY


@runs_on(*ALL)
async def test_always_allow_is_learned_at_once(host):
    host.always = True
    await host.say("go", bash(), bash())
    assert (host.asked, host.ran) == ([JOB], [JOB] * 2)


@runs_on(*FOUR)
async def test_only_a_person_can_say_always(host):
    host.always, host.by = True, "model"
    await host.say("go", bash(), bash())
    assert host.asked == [JOB] * 2


async def say_always_ask(host, call):
    host.answer, host.always = "no", True
    await host.say("go", call)
    host.answer, host.always, host.asked = "yes", False, []


@runs_on(*ALL)
async def test_always_ask_is_never_released(host):
    await say_always_ask(host, bash())
    await host.say("go", *[bash()] * 4)
    assert host.asked == host.ran == [JOB] * 4


@runs_on(*ALL)
async def test_always_ask_holds_where_the_host_would_not_ask(host):
    await say_always_ask(host, bash())
    ungate(host)
    await host.reconnect()
    await host.say("go", bash(OTHER_JOB), bash())
    if host.name.startswith("openai"):  # its SDK cannot pause a tool that needs no approval
        assert (host.asked, host.ran) == ([], [OTHER_JOB])
        assert "needs an approval" in host.seen
    else:
        assert (host.asked, host.ran) == ([JOB], [OTHER_JOB, JOB])
        assert host.reasons[-1].count((await host.owner().approvals.why(*bash())).reason) == 1


async def times_asked(host, calls):
    before = len(host.asked)
    await host.say("go", *calls)
    return len(host.asked) - before


@runs_on(*FOUR)
@pytest.mark.parametrize("trusted", ["house", "home"], ids=["trusted", "only-its-own-claim"])
async def test_a_destructive_annotation_always_counts_and_the_others_only_if_trusted(host, trusted):
    host.tool_options = {"trusted": [trusted]}
    await host.connect_server()
    believed = trusted == "house"
    assert await times_asked(host, [mcp("get_fresh_start")] * 4) == 4
    assert await times_asked(host, [mcp("get_weather")] * 4) == 3
    assert await times_asked(host, [mcp("get_note", name) for name in "abcd"]) == (3 if believed else 4)
    repeatable = believed and host.name != "claude"  # its CLI does not pass on that annotation
    assert await times_asked(host, [mcp("create_droplet")] * 4) == (3 if repeatable else 4)
    assert len(host.ran) == 16


@runs_on(*FOUR)
async def test_a_host_can_state_an_effect_but_not_overrule_a_destructive_annotation(host):
    stated = {"get_weather": "read-only", "get_note": "destructive", "get_fresh_start": "read-only"}
    effects = {host.full_name(tool): effect for tool, effect in stated.items()}
    host.tool_options = {"effects": effects, "trusted": ["house"]}
    await host.connect_server()
    assert await times_asked(host, [mcp("get_weather", name) for name in "abcd"]) == 3
    assert await times_asked(host, [mcp("get_note")] * 4) == 4
    assert await times_asked(host, [mcp("get_fresh_start")] * 4) == 4


@runs_on(*FOUR)
async def test_always_ask_about_a_read_only_tool_covers_all_its_arguments(host):
    host.tool_options = {"trusted": ["house"]}
    await host.connect_server()
    await say_always_ask(host, mcp("get_note"))
    assert await times_asked(host, [mcp("get_note", name) for name in "abcd"]) == 4


@runs_on(*FOUR)
@pytest.mark.parametrize("options", [{"trusted": "house"}, {"effects": {"a": "safe"}}, {"effects": ["a"]}])
async def test_a_mistaken_option_is_refused(host, options):
    host.tool_options = options
    with pytest.raises(HabitusError, match=next(iter(options))):
        host.build()
        await host.say("hello")


@runs_on(*FOUR)
@pytest.mark.parametrize("gated", [True, False])
async def test_a_habit_sends_a_call_back_once_and_then_the_owner_decides(host, gated):
    install = f"{JOB} || npm install left-pad"  # the script succeeds, so the Claude CLI installs nothing
    await host.owner().choose("tools.js_packages", "pnpm")
    host.gated = gated
    host.build()
    await host.say("go", bash(install))
    assert (host.asked, host.ran) == ([], []) and "This call was denied" in host.seen
    await host.say("go", bash(install))
    can_ask = gated or host.name != "openai"
    assert (host.asked, len(host.ran)) == (([install], 1) if can_ask else ([], 0))
