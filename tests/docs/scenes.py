"""What the manual's Python snippets take for granted, and what must hold after them, by section.

Every snippet has `habitus`, a running `app` and its `ada`. A scene adds to those names, yields while the
snippet runs, and then checks what it did.
"""

import importlib
import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pytest

import habitus
from examples._offline_claude import offline
from habitus.testing import Clock, temporary_background
from tests.conftest import EVERYTHING

SCENES = {}
DOCS = {"command": "make docs"}


def scene(*sections):
    return lambda function: SCENES.update(dict.fromkeys(sections, contextmanager(function)))


def provide(names, module, wanted):
    names.update({name: getattr(importlib.import_module(module), name) for name in wanted.split()})


async def yes(*arguments, **options):
    return True


def bash(command: str) -> str:
    """Run a shell command."""
    return "ran"


def confirmed(app, workspace="/srv/shop"):
    entries = app.run(app.user("ada").approvals.entries())
    return [(entry.workspace, entry.skeleton, entry.count) for entry in entries] == [
        (workspace, "make docs", 1)
    ]


@scene("docs/approvals.md#approvals")
def check_and_resolve(names):
    names.update(call_id="c1", chat_id="chat", ask_the_owner=yes)
    yield
    with habitus.start("assistant.db", policy=habitus.Policy.personal()) as app:
        assert confirmed(app)


@scene("docs/approvals.md#calls-that-you-would-not-ask-about")
def screen(names):
    names.update(approvals=names["ada"].approvals, chat_id="chat")
    yield
    assert names["objection"] is None


@scene("docs/approvals.md#decide")
def decide(names):
    names.update(approvals=names["ada"].approvals, args=DOCS, call_id="c1", chat_id="chat", show_dialog=yes)
    yield
    assert confirmed(names["app"])


@scene("docs/approvals.md#the-reviewer")
def reviewer(names):
    yield
    for category, decision in ("build", "ALLOW"), ("publish", "ESCALATE"):
        call = habitus.ReviewRequest("bash", DOCS, "/", "/", "LOW", category)
        assert names["app"].run(names["reviewer"](call)).decision == decision


@scene("docs/approvals.md#your-own-assessor")
def assessor(names):
    yield
    with temporary_background(assessor=names["assessor"]) as app:
        assert app.run(app.user("ada").approvals.why("billing_total", {})).risk == "HIGH"


@scene("docs/configuration.md#policy")
def policy(names):
    names["directory"] = mock.Mock(is_active=mock.AsyncMock(return_value=False))
    yield
    with (
        temporary_background(policy=names["policy"]) as app,
        pytest.raises(habitus.HabitusError, match="refused"),
    ):
        app.run(app.user("ada").status())


@scene("docs/deployment.md#running-on-postgresql")
def postgres(names):
    names["policy"] = habitus.Policy.personal()
    yield


@scene("docs/preferences.md#your-own-delivery-system")
def sink(names):
    names["admitted_ms"] = Clock()()
    yield


@scene("docs/preferences.md#host-operations")
def host_operations(names):
    config = habitus.Config(preferences=habitus.PreferenceConfig(autonomous_t1_enabled=False))
    with temporary_background(config=config, policy=EVERYTHING) as app:
        names["app"], ada = app, app.user("ada", workspace="/srv/shop")
        for id in "12":
            app.run(ada.record_turn("/feedback too-long", id=id))
        assert not app.run(ada.overlay()).active
        yield
        assert app.run(ada.overlay()).active


@scene("docs/settings-page.md#mounting-it-in-a-host")
def mounting(names):
    from fastapi import FastAPI
    from fastapi.testclient import TestClient

    names.update(api=FastAPI(), token="secret")
    yield
    client = TestClient(names["api"], "https://assistant.example")
    assert client.get("/settings/?token=secret").status_code == 200


@scene("docs/deployment.md#running-it-for-many-users")
def worker(names):
    from fastapi import Request
    from fastapi.testclient import TestClient

    yield

    @names["api"].get("/")
    async def handler(request: Request):
        return (await request.state.habitus.user("ada").record_turn("from now on be concise", id="1")).active

    with TestClient(names["api"]) as client:
        assert client.get("/").json() == {"response.verbosity": "concise"}


@scene("docs/hosts.md#thumbs-buttons")
def thumbs(names):
    yield
    app, ada = names["app"], names["ada"]

    def click(reply_id, button):
        turn = app.run(ada.begin_turn("What is new?", id=reply_id))
        app.run(turn.complete(reply_id=reply_id))
        return app.run(names["clicked"](ada, reply_id, button)).active

    assert click("r1", "not-helpful") == click("r2", "too-long") == click("r2", "too-long") == {}
    assert click("r3", "too-long") == {"response.verbosity": "concise"}


@scene("docs/hosts.md#approving-tool-calls")
def approving(names):
    names["ask_the_owner"] = ask = mock.AsyncMock(return_value=True)
    yield
    for call_id in "1234":
        assert names["app"].run(names["may_run"](names["ada"], "bash", DOCS, call_id, "chat"))
    assert ask.await_count == 3


@scene("docs/adapters.md#framework-adapters")
def first_adapter(names):
    yield
    with habitus.start("assistant.db", policy=habitus.Policy.personal()) as app:
        assert app.run(app.user("ada").overlay()).active == {"response.verbosity": "concise"}


@scene("docs/adapters.md#pydantic-ai")
def pydantic_ai(names):
    from pydantic_ai import ModelResponse, TextPart, Tool, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    provide(names, "pydantic_ai", "Agent DeferredToolRequests DeferredToolResults")
    provide(names, "habitus.hosts.pydantic_ai", "Learning")
    parts = iter([ToolCallPart("bash", DOCS), TextPart("Done.")])
    model = FunctionModel(lambda messages, info: ModelResponse([next(parts)]))
    names.update(model=model, tools=[Tool(bash, requires_approval=True)], text="build the docs")
    yield
    assert confirmed(names["app"])


@scene("docs/adapters.md#langchain")
def langchain(names):
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    provide(names, "langchain.agents", "create_agent")
    provide(names, "langchain.agents.middleware", "HumanInTheLoopMiddleware")
    provide(names, "langgraph.types", "Command")
    provide(names, "habitus.hosts.langchain", "Learning")
    call = AIMessage("", tool_calls=[{"name": "bash", "args": DOCS, "id": "c1"}])
    model = Model(messages=iter([call, "Done."]))
    names.update(model=model, tools=[bash], saver=InMemorySaver(), text="build the docs")
    yield
    assert confirmed(names["app"])


@scene("docs/adapters.md#openai-agents")
def openai_agents(names):
    from agents import Agent, function_tool
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    provide(names, "habitus.hosts.openai_agents", "Learning")
    outputs = iter([function_call("bash", DOCS, call_id="c1"), assistant_message("Done.")])
    model = ScriptedModel([ModelStep.respond(lambda call: [next(outputs)])] * 2)
    agent = Agent("assistant", tools=[function_tool(bash, needs_approval=True)], model=model)
    names.update(agent=agent, ask=yes, message_id="m1", text="build the docs")
    yield
    assert confirmed(names["app"])


@scene("docs/adapters.md#claude-agent-sdk")
def claude(names):
    provide(names, "claude_agent_sdk", "ClaudeAgentOptions PermissionResultAllow PermissionResultDeny")
    provide(names, "habitus.hosts.claude", "LearningClient answered")
    (folder := Path("shop").resolve()).mkdir()
    names.update(folder=folder, prompt=yes, text="build the docs")

    def model(asked):
        return "Done." if "tool_result" in str(asked["messages"]) else ("Bash", DOCS)

    with (
        TemporaryDirectory() as home,  # short, since it holds sockets
        offline(model, home) as environment,
        mock.patch.dict(os.environ, environment, clear=True),
    ):
        yield
    assert confirmed(names["app"], str(folder))
