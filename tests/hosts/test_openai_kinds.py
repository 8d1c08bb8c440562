"""Each kind of tool, and each way to another agent, that the OpenAI Agents SDK has meets the deny rules."""

import json

import pytest
from agents import (
    Agent,
    AgentHooks,
    ApplyPatchTool,
    CustomTool,
    HostedMCPTool,
    LocalShellTool,
    RunConfig,
    Runner,
    ShellTool,
    function_tool,
    handoff,
    tool_namespace,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseCustomToolCall
from openai.types.responses.response_output_item import LocalShellCall, McpApprovalRequest

from habitus import HabitusError
from habitus.hosts.openai_agents import Learning
from tests.hosts.drivers.base import JOB, bash, runs_on
from tests.hosts.test_contract_denials import denying
from tests.hosts.test_own_tools import named, patch, shell

pytestmark = [pytest.mark.anyio, runs_on("openai")]


def making(call, *tools, name="main", **options):
    """An agent whose model makes one call."""
    return Agent(name, tools=list(tools), model=ScriptedModel([[call], [assistant_message("ok")]]), **options)


def calling(name, **args):
    return function_call(name, args, call_id=named()["call_id"])


def sh(host, **options):
    return function_tool(host.execute, name_override="bash", strict_mode=False, **options)


async def told(host, agent):
    """All that the run's tools gave back to the model."""
    result = await Learning(host.owner(), session="chat").run(agent, "go")
    assert not result.interruptions
    return str(result.to_input_list())


@pytest.mark.parametrize("approves", [False, True], ids=["needs-no-approval", "callback-approves"])
async def test_the_sdks_shell(host, approves):
    options = {"needs_approval": True, "on_approval": lambda *_: {"approve": True}} if approves else {}
    tool = ShellTool(executor=lambda request: host.execute(request.data.action.commands[0]), **options)
    for commands in (["npm publish"], ["echo '", "npm publish", "'"]):
        assert "This call was denied" in await told(host, making(shell(*commands), tool))
    await told(host, making(shell(JOB), tool))
    assert host.ran == [JOB]


async def test_a_patch(host):
    class Editor:
        create_file = update_file = delete_file = staticmethod(lambda change: host.execute(change.path))

    await host.restart(denying(path="a.py"))
    for path in ("a.py", "b.py"):
        await told(host, making(patch(path), ApplyPatchTool(editor=Editor())))
    assert host.ran == ["b.py"]


async def test_a_custom_tool_and_a_namespaced_one(host):
    await host.restart(denying(tool="*bash"))
    custom = CustomTool("bash", "Run.", lambda context, text: host.execute(text))
    call = ResponseCustomToolCall(type="custom_tool_call", name="bash", input=JOB, call_id="c1")
    assert "This call was denied" in await told(host, making(call, custom))
    spaced = tool_namespace(name="os", description="The system.", tools=[sh(host)])
    call = calling("bash", command=JOB).model_copy(update={"namespace": "os"})
    assert "This call was denied" in await told(host, making(call, *spaced))
    assert not host.ran


@pytest.mark.parametrize("rule", ["unlock", "mcp__house__*"])
@pytest.mark.parametrize("callback", [None, lambda request: {"approve": True}], ids=["pauses", "callback"])
async def test_a_hosted_mcp_tool_that_asks_for_approval(host, rule, callback):
    await host.restart(denying(tool=rule))
    tool = HostedMCPTool({"type": "mcp", "server_label": "house"}, on_approval_request=callback)
    request = McpApprovalRequest(
        type="mcp_approval_request", id="r1", server_label="house", name="unlock", arguments="{}"
    )
    assert "'approve': False" in await told(host, making(request, tool))


async def test_the_older_local_shell_cannot_be_refused_so_the_run_ends(host):
    action = {"type": "exec", "command": ["npm", "publish"], "env": {}}
    call = LocalShellCall(type="local_shell_call", action=action, **named())
    with pytest.raises(HabitusError, match="denied"):
        await told(host, making(call, LocalShellTool(lambda request: host.execute("ran"))))
    assert not host.ran


async def test_the_target_of_a_handoff_and_a_helper_with_settings_of_its_own(host):
    def publisher():
        return making(calling("bash", command="npm publish"), sh(host), name="other")

    target = publisher()
    assert "denied" in await told(host, making(calling("transfer_to_other"), handoffs=[handoff(target)]))
    helper = publisher().as_tool("helper", "Ask.", run_config=RunConfig())
    assert "'output': 'ok'" in await told(host, making(calling("helper", input="go"), helper))
    assert not host.ran


async def test_a_rule_on_every_tool_stops_tools_and_breaks_no_handoff(host):
    await host.restart(denying(tool="*"))
    target = making(calling("bash", command=JOB), sh(host), name="other")
    assert "denied" in await told(host, making(calling("transfer_to_other"), handoffs=[target]))
    assert not host.ran


async def test_a_standing_approval_in_the_sdk_and_a_bare_approve_after_a_new_rule(host):
    host.script = [bash(f"{JOB} first"), bash(f"{JOB} first again"), bash()]
    state = (await Learning(host.owner(), session="chat").run(host.agent, "go")).to_state()
    state.approve(*state.get_interruptions(), always_approve=True)
    await host.restart(denying(command=f"{JOB} first"))
    await Learning(host.owner(), session="chat").run(host.agent, state)
    assert host.ran == [JOB]


async def test_always_ask_reaches_a_person_if_the_tools_own_predicate_asks(host):
    async def risky(context, args, id):
        return args["command"] == JOB

    host.answer, host.always = "no", True
    await host.say("go", bash())
    agent = making(calling("bash", command=JOB), sh(host, needs_approval=risky))
    [item] = (await Learning(host.owner(), session="chat").run(agent, "go")).interruptions
    assert json.loads(item.arguments) == {"command": JOB}


async def test_an_agents_own_hooks_still_run_and_a_plain_run_is_not_screened(host):
    class Counting(AgentHooks):
        responses = tools = 0

        async def on_llm_end(self, *arguments):
            self.responses += 1

        async def on_tool_start(self, *arguments):
            self.tools += 1

    host.agent.hooks = Counting()
    await host.say("go", bash())
    assert (host.agent.hooks.responses, host.agent.hooks.tools) == (2, 1)
    host.agent.tools, host.script = [sh(host)], [bash("npm publish")]
    await Runner.run(host.agent, "go")
    assert host.ran == [JOB, "npm publish"]
