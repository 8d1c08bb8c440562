import secrets
import sys
import warnings
from contextlib import asynccontextmanager

from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from habitus.hosts.langchain import Learning

from .base import Base, session_of


class Driver(Base):
    """The variant "sync" uses `invoke`, and "per_call" one interrupt for each call."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.sync, self.per_call = "sync" in self.variant, "per_call" in self.variant
        self.others, self.mcp_tools = [], []
        self.interrupt_on = {"bash": True}
        driver = self

        class Model(GenericFakeChatModel):
            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, *arguments, **options):
                step = driver.next_step("".join(m.text for m in messages if m.type == "system"), messages)
                if not isinstance(step, str):
                    calls = step if isinstance(step, list) else [step]
                    calls = [{"name": name, "args": args, "id": secrets.token_hex(8)} for name, args in calls]
                    step = AIMessage("", tool_calls=calls)
                self.messages = iter([step])
                return super()._generate(messages, *arguments, **options)

        self.model = Model(messages=iter(()))

    async def connect_server(self):
        with warnings.catch_warnings(action="ignore"):  # that it is in beta
            from langchain.mcp import MCPAdapter

            adapter = MCPAdapter(StdioTransport(sys.executable, self.server_arguments, keep_alive=False))
        self.mcp_tools = await (await self.exits.enter_async_context(adapter)).list_tools()
        for tool in self.mcp_tools:
            tool.tags = ["house"]
            self.interrupt_on[tool.name] = True

    def _agent(self, saver):
        def bash(command: str) -> str:
            return self.execute(command)

        def delegate(prompt: str) -> str:
            return helper.invoke({"messages": [prompt]})["messages"][-1].text

        async def adelegate(prompt: str) -> str:
            return (await helper.ainvoke({"messages": [prompt]}))["messages"][-1].text

        learning = Learning(
            lambda runtime: self.owner(runtime.context["user"]),
            approvals=HumanInTheLoopMiddleware(
                self.interrupt_on if self.gated else {},
                interrupt_mode="per_call" if self.per_call else "batched",
            ),
            cwd=None if self.persistent and not self.gives_cwd else lambda runtime: self.cwd,
            persistent_shell=self.persistent,
            from_owner=lambda runtime: runtime.context["typed"],
            reply_to=lambda runtime: self.reply_to,
            on_offer=lambda runtime, offer: self.on_offer(offer),
            model_tools=True,
            **self.tool_options,
        )
        tools = [StructuredTool.from_function(bash, description="Run a command.")]
        helper = create_agent(self.model, tools, middleware=[learning])
        tools = [*tools, StructuredTool.from_function(delegate, adelegate, description="Ask a helper.")]
        return create_agent(
            self.model,
            [*tools, *self.mcp_tools],
            system_prompt="Be kind.",
            middleware=[learning, *self.others],
            checkpointer=saver,
        )

    @asynccontextmanager
    async def _saver(self):
        path = str(self.root / "checkpoints.db")
        if self.sync:
            with SqliteSaver.from_conn_string(path) as saver:
                saver.conn.execute("PRAGMA synchronous=OFF")
                yield saver
        else:
            async with AsyncSqliteSaver.from_conn_string(path) as saver:
                await saver.conn.execute("PRAGMA synchronous=OFF")
                yield saver

    async def _run(self, input, user, typed=True):
        config = {
            "configurable": {"thread_id": session_of(user), "answered_by": self.by, "always": self.always}
        }
        options = {"context": {"user": user, "typed": typed}, "durability": "exit"}
        async with self._saver() as saver:
            agent = self._agent(saver)
            result = (
                agent.invoke(input, config, **options)
                if self.sync
                else await agent.ainvoke(input, config, **options)
            )
        assert "habitus" not in result
        if "__interrupt__" in result:
            return None, {pause.id: pause.value for pause in result["__interrupt__"]}
        self.reply_id = result["messages"][-1].id
        return result["messages"][-1].text, None

    async def start(self, text, user, from_owner):
        return await self._run({"messages": [text]}, user, from_owner)

    def _decide(self, action):
        self.ask(action["args"])
        self.reasons.append(action["description"])
        edit = {"type": "edit", "edited_action": {"name": "bash", "args": {"command": self.edited}}}
        return {"yes": {"type": "approve"}, "no": {"type": "reject"}, "edit": edit}[self.answer]

    async def resume(self, paused, user):
        answers = {
            id: self._decide(value)
            if self.per_call
            else {"decisions": [*map(self._decide, value["action_requests"])]}
            for id, value in paused.items()
        }
        return await self._run(Command(resume=answers), user)
