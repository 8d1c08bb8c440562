"""Each framework's own shell and file tools, which the everyday profile knows without being told."""

import secrets

import pytest
from agents import Agent, ApplyPatchTool, ShellTool
from agents.testing import ScriptedModel, assistant_message
from langchain.agents import create_agent
from langchain.agents.middleware import (
    FilesystemFileSearchMiddleware,
    HumanInTheLoopMiddleware,
    ShellToolMiddleware,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from msgspec.structs import replace
from openai.types.responses import ResponseApplyPatchToolCall, ResponseFunctionShellToolCall

from habitus.hosts import langchain, openai_agents
from tests.hosts.drivers.base import CONFIG, EVERYDAY, runs_on

pytestmark = pytest.mark.anyio


@pytest.fixture
def config():
    return replace(EVERYDAY, approvals=replace(EVERYDAY.approvals, editing=True))


def shell(*commands):
    action = {"commands": list(commands), "timeout_ms": 1000}
    return ResponseFunctionShellToolCall(type="shell_call", action=action, **named())


def patch(path, kind="update_file"):
    operation = {"type": kind, "path": path, **({} if kind == "delete_file" else {"diff": "@@\n-a\n+b\n"})}
    return ResponseApplyPatchToolCall(type="apply_patch_call", operation=operation, **named())


def named():
    return {"id": secrets.token_hex(8), "call_id": secrets.token_hex(8), "status": "completed"}


async def outcomes(host, *calls):
    """What became of each OpenAI call. The owner says yes to all that are asked."""
    ran, outcomes = [], []

    class Editor:
        create_file = update_file = delete_file = staticmethod(ran.append)

    tools = [
        ShellTool(executor=lambda request: ran.append(request) or "", needs_approval=True),
        ApplyPatchTool(editor=Editor(), needs_approval=True),
    ]
    for call in calls:
        ran.clear()
        agent = Agent("main", tools=tools, model=ScriptedModel([[call], [assistant_message("ok")]]))
        learning = openai_agents.Learning(host.owner(), session="chat")
        result = await learning.run(agent, "go")
        for item in result.interruptions:
            await learning.answer(result.to_state(), item, allowed=True, by="human")
        outcomes.append("asked" if result.interruptions else "ran" if ran else "denied")
    return outcomes


@runs_on("openai")
@pytest.mark.parametrize("config", [EVERYDAY, CONFIG], ids=["everyday", "defaults"])
async def test_openais_shell_is_learned_only_under_the_profile_and_denied_under_any(host, config):
    learned = "ran" if config is EVERYDAY else "asked"
    assert await outcomes(host, *(shell("make docs") for _ in range(4))) == ["asked"] * 3 + [learned]
    assert await outcomes(host, shell("npm publish"), shell("ls", "npm publish")) == ["denied"] * 2


@runs_on("openai")
async def test_several_commands_are_not_taken_for_one_script(host):
    await outcomes(host, *(shell("cat a.py") for _ in range(3)))
    hidden = (shell("echo '", "rm -r src #'") for _ in range(4))
    assert await outcomes(host, shell("cat b.py"), *hidden) == ["ran"] + ["asked"] * 4


@runs_on("openai")
async def test_openais_patches_count_as_editing(host):
    await outcomes(host, patch("a.py"), patch("b.py", "create_file"), patch("c.py"))
    others = [patch("../a.py"), patch("a.py", "delete_file"), patch("Makefile"), patch("a.py\n+/../../b.py")]
    assert await outcomes(host, patch("sub/d.py"), *others) == ["ran"] + ["asked"] * 4


@runs_on("langchain")
async def test_langchains_shell_and_searches_count_as_reading(host):
    (host.workspace / "a.py").write_text("cart\n")  # its shell waits for a line's end
    reads = [
        ("shell", {"command": "cat a.py"}),
        ("glob_search", {"pattern": "*.py"}),
        ("grep_search", {"pattern": "cart", "path": "/sub"}),
    ]
    gate = HumanInTheLoopMiddleware({name: True for name, _ in reads})
    middleware = [
        langchain.Learning(lambda runtime: host.owner(), approvals=gate),
        ShellToolMiddleware(host.workspace),
        FilesystemFileSearchMiddleware(root_path=str(host.workspace)),
    ]
    agent = create_agent(host.model, middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "chat", "answered_by": "human"}}
    host.script, asked = [*reads, *reads, ("shell", {"command": "cat ../ran"})], []
    result = await agent.ainvoke({"messages": ["go"]}, config)
    while "__interrupt__" in result:
        asked += [request["args"] for request in result["__interrupt__"][0].value["action_requests"]]
        result = await agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    assert asked == [*(args for _, args in reads), {"command": "cat ../ran"}]


@runs_on("claude")
async def test_claudes_writes_count_as_editing(host):
    paths = [str(host.workspace / name) for name in ("a.py", "b.py", "c.py", "d.py", "Makefile")]
    await host.say("go", *(("Write", {"file_path": path, "content": "x"}) for path in paths))
    assert host.asked == [*paths[:3], paths[4]] and (host.workspace / "d.py").exists()
