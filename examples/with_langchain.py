"""A LangChain agent that learns. It runs offline, on a scripted model."""

import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import habitus
from habitus.hosts.langchain import Learning
from habitus.testing import temporary_background

WISH = "What is new? And from now on keep it short"  # Free wording leads to an offer.


class Scripted(GenericFakeChatModel):
    """A stand-in for a model. It runs `make docs` when asked to build the docs, and follows the overlay."""

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        is_concise = messages[0].type == "system" and "concise" in messages[0].text
        answer = "Done." if is_concise else "Certainly, gladly!"
        if messages[-1].text == "build the docs":
            call = {"name": "bash", "args": {"command": "make docs"}, "id": uuid.uuid4().hex}
            answer = AIMessage("", tool_calls=[call])
        self.messages = iter([answer])
        return super()._generate(messages, *arguments, **options)


def bash(command: str) -> str:
    """Run a shell command."""
    return f"pretended to run {command}"


config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
with temporary_background(config=config) as app:  # In your program: habitus.start(path, policy=...)
    offers = []
    learning = Learning(
        lambda runtime: app.user(runtime.context["user"], workspace="/srv/shop"),
        approvals=HumanInTheLoopMiddleware({"bash": True}),
        on_offer=lambda runtime, offer: offers.append(offer),
    )
    agent = create_agent(
        Scripted(messages=iter(())), [bash], middleware=[learning], checkpointer=InMemorySaver()
    )

    thread, ada = {"thread_id": "chat-1"}, {"user": "ada"}
    for text in [WISH, "/learning yes", *["build the docs"] * 4]:
        print(">", text)
        result = agent.invoke({"messages": [text]}, {"configurable": thread}, context=ada)
        while "__interrupt__" in result:
            [request] = result["__interrupt__"][0].value["action_requests"]
            print(f"Allow it ({request['description'].splitlines()[-1]})? yes")  # A real program asks here.
            answer = Command(resume={"decisions": [{"type": "approve"}]})
            result = agent.invoke(answer, {"configurable": {**thread, "answered_by": "human"}}, context=ada)
        print(result["messages"][-1].text)
        while offers:
            print(offers.pop().text)
