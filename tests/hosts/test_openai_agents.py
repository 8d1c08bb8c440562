import pytest
from agents import RunConfig, RunState, SQLiteSession, function_tool
from agents.run import ModelInputData

from habitus.hosts.openai_agents import Learning
from tests.hosts.drivers.base import CONCISE, JOB, bash, runs_on, session_of

pytestmark = [pytest.mark.anyio, runs_on("openai", "openai:stream")]


async def test_the_applications_filter_and_session_still_work(host):
    def mine(data):
        return ModelInputData(data.model_data.input, "Mine.")

    await host.confirm(3)
    history = SQLiteSession("chat")
    host.options = {"run_config": RunConfig(call_model_input_filter=mine), "session": history}
    await host.say(CONCISE)
    await host.say("go", bash())
    assert host.shows and host.prompts[-1].startswith("Mine.") and host.ran == [JOB]
    items = await history.get_items()
    history.close()
    assert len(items) == 6 and "overlay" not in str(items)


async def test_a_released_call_runs_at_once_beside_one_that_waits(host):
    await host.confirm(3)
    paused = await host.pause("go", [bash(), bash("make docs")])
    assert host.ran == [JOB]
    await host.resume(paused, "ada")
    assert (host.asked, host.ran) == (["make docs"], [JOB, "make docs"])


async def test_a_call_left_unanswered_still_waits_after_the_threshold(host):
    _, saved = await host.pause("go", bash())
    await host.confirm(3)
    elsewhere = Learning(host.owner(), session="a session that holds no ask")
    result = await elsewhere.run(host.agent, await RunState.from_string(host.agent, saved))
    assert len(result.interruptions) == 1 and not host.ran


async def test_only_a_final_user_item_is_the_owners_and_a_commands_result_can_be_continued(host):
    await host.say([{"role": "user", "content": CONCISE}, {"role": "developer", "content": CONCISE}])
    assert (await host.owner().status()).signals == 0
    learning = Learning(host.owner(), session=session_of("ada"))
    result = await learning.run(host.agent, "/learning status")
    assert result.last_agent is host.agent
    await host.say(
        [*result.to_input_list(), {"role": "user", "content": [{"type": "input_text", "text": CONCISE}]}]
    )
    assert (await host.owner().status()).signals == 1


async def test_a_stream_carries_a_commands_reply_and_an_abandoned_one_teaches_nothing(host):
    learning = Learning(host.owner(), session="chat")
    delta, item = [event async for event in learning.stream(host.agent, "/learning status")]
    assert delta.data.delta == item.item.raw_item.content[0].text == learning.result.final_output
    events = Learning(host.owner(), session="chat").stream(host.agent, CONCISE)
    await anext(events)
    await events.aclose()
    assert (await host.owner().status()).signals == 0


async def test_only_input_text_is_the_owners(host):
    for block in ({"type": "input_file", "file_data": CONCISE}, {"type": "output_text", "text": CONCISE}):
        await host.say([{"role": "user", "content": [block]}])
    assert host.prompts and (await host.owner().status()).signals == 0


async def test_the_reply_that_feedback_answers_is_found_in_the_session(host):
    host.options = {"session": (history := SQLiteSession("chat"))}
    for text in ("/feedback too-short", "/feedback too-short", "hello", "/feedback too-long"):
        await host.say(text)
    history.close()
    assert any(change.corrects for change in await host.owner().history())


async def test_a_persistent_shell_that_moves_unchecked_gets_no_release(host):
    await host.confirm(3)
    host.persistent = True
    host.agent.tools.append(function_tool(host.execute, name_override="sh", strict_mode=False))
    await host.say("go", bash(), ("sh", {"command": "cd .."}), bash())
    assert (host.asked, host.ran) == ([JOB], [JOB, "cd ..", JOB])


async def cancelled(host, mode, late):
    """A late cancel comes when the SDK's run has ended, and only its events are still being read."""
    learning = Learning(host.owner(), session="chat")
    async for event in learning.stream(host.agent, CONCISE):
        if late and event.type == "run_item_stream_event":
            await learning.result.run_loop_task
        if not late or event.type == "run_item_stream_event":
            learning.result.cancel(mode)
    return learning


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("mode", ["immediate", "after_turn"])
async def test_a_cancelled_run_is_not_started_again(host, mode, late):
    await host.confirm(3)
    host.script = [bash()] * 3
    await cancelled(host, mode, late)
    assert (host.ran, len(host.prompts) <= 1, (await host.owner().status()).signals) == ([], True, 0)
    assert "learned-allow" not in [record.kind for record in await host.owner().approvals.audit()]


async def test_a_cancel_during_a_check_holds(host):
    await host.confirm(3)
    host.script = [bash()] * 3

    def cancel_once_paused(item):
        if learning.result.is_complete:
            learning.result.cancel()

    learning = Learning(host.owner(), session="chat", cwd=cancel_once_paused)
    assert [event async for event in learning.stream(host.agent, "go")]
    assert (host.ran, len(host.prompts)) == ([], 1)


async def test_a_call_that_a_cancel_left_unchecked_counts_when_it_is_approved(host):
    host.script = [bash()]
    learning = await cancelled(host, "after_turn", late=True)
    state = learning.result.to_state()
    await learning.answer(state, *state.get_interruptions(), allowed=True, by="human")
    await learning.run(host.agent, state)
    assert (host.ran, await host.count()) == ([JOB], 1)
