import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ModelRetryMiddleware, after_model
from langchain_core.messages import HumanMessage, SystemMessage

from habitus import HabitusError
from habitus.hosts.langchain import Learning
from habitus.testing import temporary
from tests.hosts.drivers.base import CONCISE, JOB, ModelDown, bash, runs_on

pytestmark = [pytest.mark.anyio, runs_on("langchain")]


async def test_a_release_beside_a_paused_call_is_checked_again_before_it_runs(host):
    await host.confirm(3)
    paused = await host.pause("go", [bash(), bash("make docs")])
    [entry] = await host.owner().approvals.entries()
    await host.owner().approvals.revoke(entry.key)
    await host.resume(paused, "ada")
    assert host.asked == host.ran == ["make docs"]
    assert "no longer holds" in host.seen


@pytest.mark.parametrize("confirmations", [1, 3])
async def test_a_call_that_other_middleware_rewrites_is_neither_released_nor_counted(host, confirmations):
    @after_model
    def rewrite(state, runtime):
        message = state["messages"][-1]
        calls = [{**call, "args": {"command": "make deploy"}} for call in message.tool_calls]
        return {"messages": [message.model_copy(update={"tool_calls": calls})]}

    await host.confirm(confirmations)
    host.others = [rewrite]
    await host.say("go", bash())
    assert host.ran == host.asked and await host.count() == confirmations


async def test_the_applications_own_predicate_still_exempts_calls(host):
    def risky(request):
        return request.tool_call["args"]["command"] == JOB

    host.interrupt_on = {"bash": {"allowed_decisions": ["approve"], "when": risky}}
    await host.say("go", bash("ls"), bash())
    assert (host.asked, host.ran) == ([JOB], ["ls", JOB])


async def test_a_run_that_a_limit_or_an_error_handler_ends_is_not_complete(host):
    host.others = [ModelCallLimitMiddleware(run_limit=1, exit_behavior="end")]
    assert "limit" in await host.say(CONCISE, ("preference_review", {}))
    host.others = [ModelRetryMiddleware(max_retries=0, on_failure="continue")]
    assert "ModelDown" in await host.say(CONCISE, ModelDown)
    assert (await host.owner().status()).signals == 0


async def test_the_frameworks_own_messages_are_not_the_owners(host):
    await host.say(HumanMessage(CONCISE, additional_kwargs={"lc_source": "summarization"}))
    await host.say(SystemMessage(CONCISE))
    assert (await host.owner().status()).signals == 0


async def test_an_edited_message_is_read_again_and_block_prompts_keep_their_blocks(host):
    agent = create_agent(
        host.model,
        system_prompt=SystemMessage([{"type": "text", "text": "Be kind."}]),
        middleware=[Learning(lambda runtime: host.owner(), session=lambda runtime: "chat")],
    )
    for text in ("hello", CONCISE, "hello again"):
        await agent.ainvoke({"messages": [HumanMessage(text, id="1")]})
    assert host.shows and host.prompts[-1].startswith("Be kind.")


async def test_sync_invoke_on_a_runtime_with_no_thread_says_what_to_use(host):
    async with temporary() as app:
        agent = create_agent(host.model, middleware=[Learning(lambda runtime: app.user("ada"))])
        assert (await agent.ainvoke({"messages": ["hello"]}))["messages"][-1].text == "ok"
        with pytest.raises(HabitusError, match=r"habitus\.start"):
            agent.invoke({"messages": ["hello"]})
