"""A pydantic-ai agent that learns. It runs offline, on a scripted model."""

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import habitus
from habitus.hosts.pydantic_ai import Learning
from habitus.testing import temporary_background


def scripted(messages, info):
    if messages[-1].parts[-1].content == "build the docs":
        return ModelResponse([ToolCallPart("bash", {"command": "make docs"})])
    return ModelResponse(
        [TextPart("Done." if "concise" in (info.instructions or "") else "Certainly, gladly!")]
    )


config = habitus.Config(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
with temporary_background(config=config) as app:  # in your program: habitus.start(path, policy=...)
    agent = Agent(
        FunctionModel(scripted),
        output_type=[str, DeferredToolRequests],
        capabilities=[Learning(lambda ctx: app.user(ctx.user_id, workspace="/srv/shop"))],
    )

    @agent.tool_plain(requires_approval=True)
    def bash(command: str) -> str:
        return f"pretended to run {command}"

    for text in ["from now on be concise", *["build the docs"] * 4, "/learning status"]:
        print(">", text)
        result = agent.run_sync(text, user_id="ada")
        while isinstance(paused := result.output, DeferredToolRequests):
            print("Allow it? yes")  # a real program asks here
            humans = {call.tool_call_id: "human" for call in paused.approvals}
            answers = paused.build_results(approve_all=True, answered_by=humans)
            result = agent.run_sync(
                message_history=result.all_messages(), deferred_tool_results=answers, user_id="ada"
            )
        print(result.output)
