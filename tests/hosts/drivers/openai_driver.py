import json
import secrets
import sys
from dataclasses import replace

import pytest
from agents import Agent, ModelBehaviorError, RunState, function_tool, set_tracing_disabled
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from habitus.hosts.openai_agents import Learning, model_tools

from .base import JOB, Base, session_of

EDITED = json.dumps({"command": f"{JOB} edited"})


class Driver(Base):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        set_tracing_disabled(True)
        self.options, self.events = {"context": {"mine": 1}}, []
        self.latest = {}
        self.build()

    def build(self):
        @function_tool(needs_approval=self.gated)
        def bash(command: str, verbose: bool = False) -> str:
            return self.execute(command)

        model = ScriptedModel([ModelStep.respond(self._respond) for _ in range(60)])
        helper = Agent("helper", model=model, tools=[bash]).as_tool("delegate", "Ask a helper.")
        self.agent = Agent("main", instructions="Be kind.", model=model, tools=[bash, helper, *model_tools()])

    async def connect_server(self):
        server = MCPServerStdio(
            {"command": sys.executable, "args": self.server_arguments},
            name="house",
            require_approval=self.gated,
            client_session_timeout_seconds=120,
        )
        self.agent.mcp_servers = [await self.exits.enter_async_context(server)]

    def full_name(self, tool):
        return f"mcp__house__{tool}"

    def _respond(self, call):
        step = self.next_step(call.system_instructions, call.input)
        if isinstance(step, str):
            return [assistant_message(step, item_id=secrets.token_hex(8))]
        return [
            function_call(
                name, {"input": args["prompt"]} if name == "delegate" else args, call_id=secrets.token_hex(8)
            )
            for name, args in (step if isinstance(step, list) else [step])
        ]

    def _learning(self, user, **options):
        options["persistent_shell"] = self.persistent
        options["cwd"] = None if self.persistent and not self.gives_cwd else lambda item: self.cwd
        options |= self.tool_options
        return Learning(self.owner(user), session=session_of(user), on_offer=self.on_offer, **options)

    async def _run(self, learning, input):
        if self.variant == "stream":
            self.events = [event async for event in learning.stream(self.agent, input, **self.options)]
            result = learning.result
        else:
            result = await learning.run(self.agent, input, **self.options)
        self.reply_id = learning.reply_id
        if result.interruptions:
            self.reasons += map(learning.reason, result.interruptions)
            return None, [learning.id, result.to_state().to_string()]
        return result.final_output, None

    async def start(self, text, user, from_owner):
        learning = self._learning(user, from_owner=from_owner, reply_to=self.reply_to)
        if isinstance(text, str) and "session" not in self.options and user in self.latest:
            text = [self.latest.pop(user), {"role": "user", "content": text}]
        reply, paused = await self._run(learning, text)
        if not paused:
            self.latest[user] = learning.result.to_input_list()[-1]
        return reply, paused

    async def resume(self, paused, user):
        learning, saved = self._learning(user, id=paused[0]), paused[1]
        state = await RunState.from_string(self.agent, saved)
        for item in state.get_interruptions():
            self.ask(json.loads(item.arguments))
            if self.answer == "edit":  # the SDK has no edit, and refuses a call that was rewritten
                edited = replace(item, raw_item=item.raw_item.model_copy(update={"arguments": EDITED}))
                with pytest.raises(ModelBehaviorError):
                    await learning.answer(state, edited, allowed=True, by=self.by)
                state.reject(item)
            else:
                await learning.answer(
                    state, item, allowed=self.answer == "yes", by=self.by, always=self.always
                )
        return await self._run(learning, state)
