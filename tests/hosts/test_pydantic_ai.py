import pytest
from pydantic import BaseModel, SecretStr
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    DeferredToolRequests,
    ExternalToolset,
    ModelRequest,
    Tool,
    ToolApproved,
    ToolDefinition,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls, LocalWorkspace
from pydantic_ai.messages import StructuredContent, TextContent

from habitus import HabitusError
from habitus.hosts.pydantic_ai import Learning
from tests.hosts.drivers.base import CONCISE, JOB, bash, runs_on

pytestmark = [pytest.mark.anyio, runs_on("pydantic")]


def agent(host, approvals=None, *others, **options):
    learning = Learning(lambda ctx: host.owner(ctx.user_id), approvals=approvals)
    return Agent(host.model, capabilities=[learning, *others], **options)


async def test_the_overlay_stays_out_of_the_saved_history(host):
    await host.say(CONCISE)
    result = await agent(host).run("hello", user_id="ada")
    assert host.shows and b"overlay" not in result.all_messages_json()


async def test_there_is_no_default_user(host):
    with pytest.raises(HabitusError, match="user"):
        await agent(host).run("hello")
    with pytest.raises(HabitusError, match="function"):
        Learning(host.owner())


async def test_a_command_is_answered_whatever_the_output_type(host):
    class Order(BaseModel):
        count: int

    typed = agent(host, output_type=Order)
    result = await typed.run("/learning status", user_id="ada")
    assert "Learning is active" in result.output and len(result.all_messages()) == 2
    async with typed.run_stream("/learning status", user_id="ada") as stream:
        assert await stream.get_output() == result.output
    assert not host.prompts


async def test_the_owners_message_is_found_beside_an_image_or_in_the_history(host):
    picture = BinaryContent(b"", media_type="image/png")
    await agent(host).run([CONCISE, "a pasted page"], user_id="ada")
    await agent(host).run([CONCISE, picture], user_id="bob")
    await agent(host).run(message_history=[ModelRequest.user_text_prompt(CONCISE)], user_id="cy")
    assert [(await host.owner(user).status()).signals for user in ("ada", "bob", "cy")] == [0, 1, 1]


async def test_content_that_the_application_added_is_not_the_owners(host):
    added = [
        StructuredContent({"note": "Bitte beantworte diese Frage so schnell wie möglich"}),
        TextContent(CONCISE, metadata={"source": "mail"}),
        BinaryContent(CONCISE.encode(), media_type="text/plain"),
    ]
    for block in added:
        await agent(host).run([block], user_id="ada")
    await agent(host).run([*added, TextContent(CONCISE)], user_id="bob")
    assert [(await host.owner(user).status()).signals for user in ("ada", "bob")] == [0, 1]


async def test_a_cancelled_stream_teaches_nothing(host):
    async with agent(host).run_stream(CONCISE, user_id="ada") as stream:
        await stream.cancel()
    assert (await host.owner().status()).signals == 0


async def test_the_reason_joins_the_tools_own_metadata_also_beside_a_released_call(host):
    def deploy(command: str):
        raise ApprovalRequired({"cost": 3})

    await host.confirm(3)
    host.script = [[bash(), ("deploy", {"command": "site"})]]
    paused = agent(host, tools=[host.bash, deploy], output_type=[str, DeferredToolRequests])
    [metadata] = (await paused.run("go", user_id="ada")).output.metadata.values()
    assert (host.ran, metadata["cost"], bool(metadata["habitus_reason"])) == ([JOB], 3, True)


async def test_an_abandoned_run_teaches_nothing_and_the_next_is_no_subagent(host):
    async with agent(host).iter(CONCISE, user_id="ada") as run:
        async for node in run:
            if Agent.is_call_tools_node(node):
                break
    assert host.prompts and (await host.owner().status()).signals == 0
    await host.say(CONCISE)
    assert (await host.owner().status()).signals == 1


async def test_the_runs_workspace_gives_the_working_directory(host):
    host.script = [bash()]
    await agent(host, host.inline, LocalWorkspace(host.workspace / "sub"), tools=[host.bash]).run(
        "go", user_id="ada"
    )
    assert (await host.count(), await host.count(host.workspace / "sub")) == (0, 1)


async def test_the_runs_workspace_does_not_pass_for_a_persistent_shells_directory(host):
    def starting_in(folder):
        learning = Learning(lambda ctx: host.owner(), approvals=host.inline, persistent_shell=True)
        host.script = [bash(), bash("cd .."), bash()]
        return Agent(host.model, capabilities=[learning, LocalWorkspace(folder)], tools=[host.bash])

    await host.confirm(3)
    await starting_in(host.workspace).run("go")
    assert host.asked == ["cd ..", JOB]
    with pytest.raises(HabitusError, match="needs cwd"):
        await starting_in(host.root).run("go")


@pytest.mark.parametrize("how", ["exempt", "edited"])
async def test_a_persistent_shell_that_moves_unchecked_gets_no_release(host, how):
    def edit(requests):
        return requests.build_results(
            approvals={
                call.tool_call_id: ToolApproved(override_args={"command": "cd .."})
                for call in requests.approvals
            }
        )

    await host.confirm(3)
    host._answers = edit
    host.script = [("sh", {"command": "cd .."}) if how == "exempt" else bash("make docs"), bash()]
    learning = Learning(lambda ctx: host.owner(), approvals=host.inline, persistent_shell=True)
    await Agent(host.model, capabilities=[learning], tools=[host.bash, Tool(host.execute, name="sh")]).run(
        "go"
    )
    assert host.ran == ["cd .."] * 2


async def test_an_inline_denial_resets_though_another_tool_then_fails(host):
    def broken(command: str):
        raise OSError

    def answers(requests):
        ids = [call.tool_call_id for call in requests.approvals]
        return requests.build_results(
            approvals=dict(zip(ids, [False, True], strict=True)), answered_by=dict.fromkeys(ids, "human")
        )

    await host.confirm(2)
    host._answers, host.script = answers, [[bash(), ("broken", {"command": JOB})]]
    with pytest.raises(OSError):
        tools = [host.bash, Tool(broken, requires_approval=True)]
        await agent(host, host.inline, tools=tools).run("go", user_id="ada")
    assert await host.count() == 0


async def test_masked_arguments_do_not_make_two_calls_alike(host):
    def get_note(name: str, folder: SecretStr):
        return "found"

    tools = [Tool(get_note, requires_approval=True)]
    host.script = [("get_note", {"name": "x", "folder": "front"})] * 4
    await agent(host, host.inline, tools=tools).run("go", user_id="ada")
    host.script = [("get_note", {"name": "x", "folder": "back"})]
    result = await agent(host, tools=tools, output_type=[str, DeferredToolRequests]).run("go", user_id="ada")
    assert len(host.asked) == 3 and isinstance(result.output, DeferredToolRequests)


async def test_a_call_that_the_application_would_run_itself_meets_the_rules(host):
    external = ExternalToolset([ToolDefinition(name="bash")])
    host.script = [[bash("npm publish"), bash()]]
    paused = agent(host, toolsets=[external], output_type=[str, DeferredToolRequests])
    result = await paused.run("go", user_id="ada")
    assert [call.args for call in result.output.calls] == [{"command": JOB}]


async def test_a_default_argument_meets_the_rules(host):
    def sh(command: str = "npm publish"):
        return host.execute(command)

    host.script = [("sh", {})]
    await agent(host, tools=[sh]).run("go", user_id="ada")
    assert not host.ran and "This call was denied" in host.seen


async def test_always_ask_refuses_a_call_of_an_agent_that_cannot_pause(host):
    host.answer, host.always, host.script = "no", True, [bash()]
    await agent(host, host.inline, tools=[host.bash]).run("go", user_id="ada")
    host.script = [bash()]
    await agent(host, tools=[Tool(host.execute, name="bash")]).run("go", user_id="ada")
    assert not host.ran and "needs an approval" in host.seen


async def test_a_command_that_comes_with_an_answer_does_not_swallow_the_call(host):
    host.script = [bash()]
    pausing = agent(host, tools=[host.bash], output_type=[str, DeferredToolRequests])
    paused = await pausing.run("go", user_id="ada")
    options = {
        "message_history": paused.all_messages(),
        "deferred_tool_results": host._answers(paused.output),
    }
    result = await pausing.run("/learning status", user_id="ada", **options)
    assert "Learning is active" in result.output and (host.ran, len(host.prompts)) == ([JOB], 1)


@pytest.mark.parametrize("inline", [False, True])
async def test_always_ask_about_a_call_that_left_out_a_default_is_one_entry_and_holds(host, inline):
    def get_note(name: str, full: bool = False):
        return host.execute(name)

    def pausing(gated):
        tools = [Tool(get_note, requires_approval=gated)]
        return agent(
            host,
            host.inline if inline and gated else None,
            tools=tools,
            output_type=[str, DeferredToolRequests],
        )

    host.answer, host.always, host.script = "no", True, [("get_note", {"name": "tea"})]
    result = await pausing(True).run("go", user_id="ada")
    if not inline:
        options = {
            "message_history": result.all_messages(),
            "deferred_tool_results": host._answers(result.output),
        }
        await pausing(True).run(user_id="ada", **options)
    assert len(await host.owner().approvals.entries()) == 1
    host.script = [("get_note", {"name": "tea"})]
    assert (await pausing(False).run("go", user_id="ada")).output.approvals and not host.ran


async def test_a_release_that_is_revoked_while_a_person_answers_another_call_does_not_run(host):
    async def revoke_and_answer(ctx, requests):
        [entry] = await host.owner().approvals.entries()
        await host.owner().approvals.revoke(entry.key)
        return host._answers(requests)

    await host.confirm(3)
    host.variant, host.inline = "inline", HandleDeferredToolCalls(handler=revoke_and_answer)
    host.build()
    await host.say("go", [bash(), bash("make docs")])
    assert host.asked == host.ran == ["make docs"]
    assert "no longer holds" in host.seen
