import json
import secrets
import sys

from fastmcp.client.transports import StdioTransport
from pydantic import TypeAdapter
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool, ToolApproved
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from habitus.hosts.pydantic_ai import Learning

from .base import Base, session_of

REQUESTS = TypeAdapter(DeferredToolRequests)


class Driver(Base):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.histories, self.toolsets = {}, []
        self.model = FunctionModel(self._respond, stream_function=self._stream)
        self.inline = HandleDeferredToolCalls(handler=lambda ctx, requests: self._answers(requests))

        self.build()

    def build(self):
        def learning(approvals):
            return Learning(
                lambda ctx: self.owner(ctx.user_id),
                approvals=approvals,
                cwd=None if self.persistent and not self.gives_cwd else lambda ctx: self.cwd,
                persistent_shell=self.persistent,
                from_owner=lambda ctx: ctx.deps is not False,
                reply_to=lambda ctx: self.reply_to,
                on_offer=lambda ctx, offer: self.on_offer(offer),
                model_tools=True,
                **self.tool_options,
            )

        def bash(command: str) -> str:
            return self.execute(command)

        async def delegate(prompt: str) -> str:
            return (await helper.run(prompt)).output

        self.bash = Tool(bash, requires_approval=self.gated)
        helper = Agent(self.model, tools=[self.bash], capabilities=[learning(self.inline)])
        self.agent = Agent(
            self.model,
            instructions="Be kind.",
            tools=[self.bash, delegate],
            toolsets=self.toolsets,
            output_type=[str, DeferredToolRequests],
            capabilities=[learning(self.inline if self.variant == "inline" else None)],
        )

    async def connect_server(self):
        server = MCPToolset(
            StdioTransport(sys.executable, self.server_arguments, keep_alive=False),
            id="house",
            init_timeout=120,
        )
        await self.exits.enter_async_context(server)
        self.toolsets = [server.approval_required() if self.gated else server]
        self.build()

    def _respond(self, messages, info):
        step = self.next_step(info.instructions, messages)
        if isinstance(step, str):
            return ModelResponse([TextPart(step)])
        return ModelResponse([ToolCallPart(*call) for call in (step if isinstance(step, list) else [step])])

    async def _stream(self, messages, info):
        step = self.next_step(info.instructions, messages)
        if isinstance(step, str):
            yield step
        else:
            yield {0: DeltaToolCall(step[0], json.dumps(step[1]), tool_call_id=secrets.token_hex(8))}

    def _answers(self, requests):
        results = DeferredToolResults()
        for call in requests.approvals:
            self.ask(call.args_as_dict())
            self.reasons.append(requests.metadata[call.tool_call_id]["habitus_reason"])
            edit = ToolApproved(override_args={"command": self.edited})
            results.approvals[call.tool_call_id] = {"yes": True, "no": False, "edit": edit}[self.answer]
            results.metadata[call.tool_call_id] = {"always": self.always}
            if self.by:
                results.answered_by[call.tool_call_id] = self.by
        return results

    async def _run(self, user, text, **options):
        options.update(user_id=user, conversation_id=session_of(user))
        if self.variant == "stream":
            async with self.agent.run_stream(text, **options) as result:
                output = await result.get_output()
        else:
            result = await self.agent.run(text, **options)
            output = result.output
        if isinstance(output, DeferredToolRequests):
            return None, [result.all_messages_json().decode(), REQUESTS.dump_json(output).decode()]
        self.histories[user], self.reply_id = result.all_messages(), result.run_id
        return output, None

    async def start(self, text, user, from_owner):
        return await self._run(user, text, message_history=self.histories.get(user), deps=from_owner)

    async def resume(self, paused, user):
        history = ModelMessagesTypeAdapter.validate_json(paused[0])
        answers = self._answers(REQUESTS.validate_json(paused[1]))
        return await self._run(user, None, message_history=history, deferred_tool_results=answers)
