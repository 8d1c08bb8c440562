"""A Claude Agent SDK client that learns. It runs offline: the SDK's real CLI asks a scripted model."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from _offline_claude import offline
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultAllow, ResultMessage

import habitus
from habitus.hosts.claude import LearningClient, answered
from habitus.testing import temporary

WISH = "What is new? And from now on keep it short"  # Free wording leads to an offer.


def scripted(request):
    """Stand in for a model: run `make docs` when asked to build the docs, and follow the overlay."""
    latest = [message for message in request["messages"] if message["role"] == "user"][-1]
    if "build the docs" in str(latest):
        return "Bash", {"command": "make docs"}
    return "Done." if "</preference_overlay>" in str(request["messages"]) else "Certainly, gladly!"


async def ask(tool, args, context):
    """Stand in for your permission prompt. Habitus calls it only for what it has not learned."""
    print(f"Allow it ({context.decision_reason.splitlines()[-1]})? yes")  # A real program asks here.
    return answered(PermissionResultAllow(), by="human")


async def main(folder):
    options = ClaudeAgentOptions(cwd=folder, can_use_tool=ask, permission_mode="default", setting_sources=[])
    config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
    offers = []
    async with (
        temporary(config=config) as app,  # In your program: habitus.open(path, policy=...)
        LearningClient(app.user("ada", workspace=folder), options, on_offer=offers.append) as client,
    ):
        for text in [WISH, "/learning yes", *["build the docs"] * 4]:
            print(">", text)
            await client.query(text)
            async for message in client.receive_response():
                if isinstance(message, ResultMessage):
                    print(message.result)
            while offers:
                print(offers.pop().text)


with TemporaryDirectory() as home, offline(scripted, home) as environment:
    os.environ.clear()  # None of your own keys or settings may reach the CLI.
    os.environ.update(environment)
    workspace = Path(home, "shop").resolve()
    workspace.mkdir()
    anyio.run(main, workspace, backend="trio")
