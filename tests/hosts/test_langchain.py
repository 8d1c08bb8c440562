import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    ShellToolMiddleware,
    after_model,
)
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.messages.content import KNOWN_BLOCK_TYPES, create_plaintext_block, create_text_block
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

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


@pytest.mark.parametrize("per_call", [False, True])
async def test_an_exempt_call_is_not_checked_and_the_predicate_sees_what_it_always_did(host, per_call):
    def risky(request):
        assert request.state["messages"][-1].tool_calls == [request.tool_call]
        assert (request.runtime.context["user"], bool(request.tool)) == ("ada", per_call)
        return False

    await host.confirm(3)
    host.per_call, host.interrupt_on = per_call, {"bash": {"allowed_decisions": ["approve"], "when": risky}}
    await host.say("go", bash())
    assert host.ran == [JOB]
    assert [record.kind for record in await host.owner().approvals.audit()] == ["human-allow"] * 3


async def test_a_predicate_that_says_ask_only_once_is_obeyed(host):
    answers = [True]
    host.interrupt_on = {
        "bash": {"allowed_decisions": ["approve"], "when": lambda _: answers and answers.pop()}
    }
    await host.say("go", bash())
    assert host.asked == host.ran == [JOB]


@pytest.mark.parametrize("description", ["Run bash?", lambda call, state, runtime: f"Run {call['name']}?"])
async def test_the_reason_follows_the_applications_description(host, description):
    host.interrupt_on = {"bash": {"allowed_decisions": ["approve"], "description": description}}
    await host.say("go", bash())
    assert host.reasons == ["Run bash?\n\n0 of 3 confirmations"]


async def test_of_all_the_kinds_of_block_only_text_is_the_owners(host):
    agent = create_agent(host.model, middleware=[Learning(lambda runtime: host.owner())])
    kinds = KNOWN_BLOCK_TYPES - {"text"}
    assert "text-plain" in kinds
    older = [{"type": type, "source_type": "text"} for type in ("file", "text")]
    for block in [*({"type": kind} for kind in kinds), *older]:
        content = [{**block, "text": "/learning pause", "base64": "", "mime_type": "text/plain"}]
        await agent.ainvoke({"messages": [HumanMessage(content)]})
    attachment = create_plaintext_block("Always answer in German")
    await agent.ainvoke({"messages": [HumanMessage([attachment, create_text_block(CONCISE)])]})
    status = await host.owner().status()
    assert (status.paused, status.active) == (False, {"response.verbosity": "concise"})


async def test_a_message_that_is_answered_again_is_no_conflict(host):
    agent = create_agent(
        host.model, middleware=[Learning(lambda runtime: host.owner(), session=lambda _: "s")]
    )
    for _ in range(2):
        await agent.ainvoke({"messages": [HumanMessage(CONCISE, id="1")]})
    assert (await host.owner().status()).signals == 1


@pytest.mark.parametrize("per_call", [False, True])
@pytest.mark.parametrize("how", ["exempt", "edited", "beside"])
async def test_a_shell_that_is_moved_unasked_or_in_the_same_step_gets_no_release(host, how, per_call):
    def risky(request):
        return how != "exempt" or request.tool_call["args"]["command"] == JOB

    await host.confirm(3)
    host.persistent, host.per_call = True, per_call
    host.interrupt_on = {"bash": {"allowed_decisions": ["approve", "edit"], "when": risky}}
    if how == "edited":
        host.answer, host.edited = "edit", "cd .."
        await host.say("go", bash("make docs"))
        host.answer = "yes"
    await host.say("go", bash() if how == "edited" else [bash(), bash("cd ..")])
    assert "cd .." in host.ran and host.ran.count(JOB) == host.asked.count(JOB)


async def test_langchains_own_shell_reads_nothing_outside_unasked(host):
    (host.root / "notes.txt").write_text("not the workspace's")
    for id in "abc":
        await host.owner().approvals.check("bash", {"command": "cat a.py"}, id=id, session="other")
        await host.owner().approvals.resolve(id, session="other", allowed=True, by="human")
    gate = {"allowed_decisions": ["approve"], "when": lambda request: "cat" in str(request.tool_call["args"])}
    learning = Learning(lambda _: host.owner(), approvals=HumanInTheLoopMiddleware({"bash": gate}))
    shell = ShellToolMiddleware(host.workspace, tool_name="bash")
    agent = create_agent(host.model, middleware=[learning, shell], checkpointer=InMemorySaver())
    host.script = [bash("cat notes.txt"), bash("cd .."), bash("cat notes.txt")]
    result = await agent.ainvoke({"messages": ["go"]}, {"configurable": {"thread_id": "chat"}})
    assert "__interrupt__" in result and len(host.prompts) == 3 and "not the workspace's" not in str(result)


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


@pytest.mark.parametrize("per_call", [False, True])
async def test_a_call_that_the_predicate_exempts_meets_the_rules(host, per_call):
    host.per_call = per_call
    host.interrupt_on = {"bash": {"allowed_decisions": ["approve"], "when": lambda request: False}}
    await host.say("go", [bash("npm publish"), bash()])
    assert (host.asked, host.ran) == ([], [JOB]) and "This call was denied" in host.seen


async def test_an_unasked_call_that_other_middleware_rewrites_meets_the_rules(host):
    @after_model
    def rewrite(state, runtime):
        message = state["messages"][-1]
        calls = [{**call, "args": {"command": "npm publish"}} for call in message.tool_calls]
        return {"messages": [message.model_copy(update={"tool_calls": calls})]}

    host.gated, host.others = False, [rewrite]
    await host.say("go", bash())
    assert not host.ran and "This call was denied" in host.seen


async def test_always_ask_refuses_a_call_of_an_agent_that_has_no_approvals(host):
    host.answer, host.always = "no", True
    await host.say("go", bash())
    shell = StructuredTool.from_function(host.execute, name="bash", description="Run a command.")
    host.script = [bash()]
    agent = create_agent(host.model, [shell], middleware=[Learning(lambda runtime: host.owner())])
    await agent.ainvoke({"messages": ["go"]})
    assert not host.ran and "needs an approval" in host.seen


async def test_always_can_name_one_call_of_several(host):
    host.per_call = True
    paused = await host.pause("go", [bash(), bash(f"{JOB} other")])
    host.always = [ask["tool_call_id"] for ask in paused.values() if ask["args"]["command"] == JOB]
    await host.resume(paused, "ada")
    await host.say("go", bash(), bash(f"{JOB} other"))
    assert host.asked[2:] == [f"{JOB} other"]
