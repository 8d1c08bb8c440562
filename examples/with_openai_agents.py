"""An OpenAI Agents agent that learns. It runs offline, on a scripted model."""

import asyncio
import uuid

from agents import Agent, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

import habitus
from habitus.hosts.openai_agents import Learning
from habitus.testing import temporary

WISH = "What is new? And from now on keep it short"  # Free wording leads to an offer.


def scripted(call):
    """Stand in for a model: run `make docs` when asked to build the docs, and follow the overlay."""
    if call.input[-1].get("content") == "build the docs":
        return [function_call("bash", {"command": "make docs"}, call_id=uuid.uuid4().hex)]
    return [
        assistant_message("Done." if "concise" in (call.system_instructions or "") else "Certainly, gladly!")
    ]


@function_tool(needs_approval=True)
def bash(command: str) -> str:
    return f"pretended to run {command}"


async def main():
    set_tracing_disabled(True)
    agent = Agent("assistant", tools=[bash], model=ScriptedModel([ModelStep.respond(scripted)] * 9))
    config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
    async with temporary(config=config) as app:  # In your program: habitus.open(path, policy=...)
        ada, offers = app.user("ada", workspace="/srv/shop"), []
        for text in [WISH, "/learning yes", *["build the docs"] * 4]:
            print(">", text)
            learning = Learning(ada, session="chat-1", on_offer=offers.append)
            result = await learning.run(agent, text)
            while result.interruptions:
                state = result.to_state()
                for item in result.interruptions:
                    print(f"Allow it ({learning.reason(item)})? yes")  # A real program asks here.
                    await learning.answer(state, item, allowed=True, by="human")
                result = await learning.run(agent, state)
            print(result.final_output)
            while offers:
                print(offers.pop().text)


asyncio.run(main())
