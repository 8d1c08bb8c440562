"""A pydantic-ai agent that learns. It runs offline, on a scripted model."""

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import habitus
from habitus.hosts.pydantic_ai import Learning
from habitus.testing import temporary_background

WISH = "What is new? And from now on keep it short"  # Free wording leads to an offer.


def scripted(messages, info):
    """Stand in for a model: run `make docs` when asked to build the docs, and follow the overlay."""
    if messages[-1].parts[-1].content == "build the docs":
        return ModelResponse([ToolCallPart("bash", {"command": "make docs"})])
    return ModelResponse(
        [TextPart("Done." if "concise" in (info.instructions or "") else "Certainly, gladly!")]
    )


config = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
with temporary_background(config=config) as app:  # In your program: habitus.start(path, policy=...)
    offers = []
    learning = Learning(
        lambda ctx: app.user(ctx.user_id, workspace="/srv/shop"),
        on_offer=lambda ctx, offer: offers.append(offer),
    )
    agent = Agent(FunctionModel(scripted), output_type=[str, DeferredToolRequests], capabilities=[learning])

    @agent.tool_plain(requires_approval=True)
    def bash(command: str) -> str:
        return f"pretended to run {command}"

    for text in [WISH, "/learning yes", *["build the docs"] * 4]:
        print(">", text)
        result = agent.run_sync(text, user_id="ada")
        while isinstance(paused := result.output, DeferredToolRequests):
            for about in paused.metadata.values():
                print(f"Allow it ({about['habitus_reason']})? yes")  # A real program asks here.
            humans = {call.tool_call_id: "human" for call in paused.approvals}
            answers = paused.build_results(approve_all=True, answered_by=humans)
            result = agent.run_sync(
                message_history=result.all_messages(), deferred_tool_results=answers, user_id="ada"
            )
        print(result.output)
        while offers:
            print(offers.pop().text)
