import json
import os
import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from unittest import mock

import anyio
from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
)

from examples._offline_claude import offline
from habitus.hosts.claude import LearningClient, answered

from .base import Base, ModelDown, session_of
from .mcp_server import ANNOTATIONS

NEWS = re.compile(r"This replaces any earlier.*?</preference_overlay>|Any earlier \S+ is withdrawn")


class Driver(Base):
    """The SDK's real CLI, which sees only the environment of the scripted model."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.clients, self.options, self.news, self.messages = {}, {}, [], []
        self.hook_says, self.down = None, False
        self._stack = ExitStack()
        self._environment = self._stack.enter_context(offline(self._respond, self.root))

    def _respond(self, request):
        self.news = NEWS.findall(json.dumps(request["messages"]))
        if self.down:
            return None
        try:
            step = self.next_step("Be kind." + "".join(self.news[-1:]), request["messages"])
        except ModelDown:
            self.down = True  # the CLI tries again
            return None
        if isinstance(step, str):
            return step
        name, args = step
        if name == "delegate":
            return "Agent", {**args, "description": "Help", "run_in_background": False}
        if name in ANNOTATIONS:
            return self.full_name(name), args
        return {"bash": "Bash", "Write": "Write"}.get(name, f"mcp__habitus__{name}"), args

    async def connect_server(self):
        self.options["mcp_servers"] = {"house": {"command": sys.executable, "args": self.server_arguments}}
        client = await self.client()
        while any(server["status"] == "pending" for server in (await client.get_mcp_status())["mcpServers"]):
            await anyio.sleep(0.05)

    def full_name(self, tool):
        return f"mcp__house__{tool}"

    async def _ask(self, tool, args, context):
        self.ask(args)
        self.reasons.append(context.decision_reason)
        edit = PermissionResultAllow(updated_input={"command": self.edited})
        result = {"yes": PermissionResultAllow(), "no": PermissionResultDeny(), "edit": edit}[self.answer]
        return answered(result, by=self.by, always=self.always) if self.by else result

    async def _before_tool(self, data, id, context):
        output = {"hookEventName": "PreToolUse", "permissionDecision": self.hook_says}
        return {"hookSpecificOutput": output} if self.hook_says else {}

    async def client(self, user="ada", *, resume=False, turn=None):
        if user not in self.clients:
            options = ClaudeAgentOptions(
                cwd=self.workspace,
                setting_sources=[],
                permission_mode="default",
                can_use_tool=self._ask,
                allowed_tools=[] if self.gated else ["Bash", "mcp__house"],
                hooks={"PreToolUse": [HookMatcher(hooks=[self._before_tool])]},
                **{"resume" if resume else "session_id": session_of(user)},
            )
            client = LearningClient(
                self.owner(user),
                replace(options, **self.options),
                model_tools=True,
                turn=turn,
                on_offer=self.on_offer,
                **self.tool_options,
            )
            with mock.patch.dict(os.environ, self._environment, clear=True):
                await client.connect()
            self.clients[user] = client
        return self.clients[user]

    async def result(self, client):
        self.messages = [message async for message in client.receive_response()]
        result = next(m for m in reversed(self.messages) if isinstance(m, ResultMessage))
        self.down, self.reply_id = False, result.uuid
        if result.is_error:
            raise ModelDown
        return (None, [result.user_message_uuid]) if result.deferred_tool_use else (result.result, None)

    async def start(self, text, user, from_owner):
        client = await self.client(user)
        await client.query(text, from_owner=from_owner, reply_to=self.reply_to)
        return await self.result(client)

    async def pause(self, text, *script):
        self.hook_says = "defer"
        paused = await super().pause(text, *script)
        self.hook_says = None
        await self.disconnect()
        return paused

    async def resume(self, paused, user):
        return await self.result(await self.client(user, resume=True, turn=paused[0]))

    async def reconnect(self):
        await self.disconnect()
        await self.client(resume=True)

    async def enter(self, folder):
        await super().enter(folder)
        await self.say("go", ("bash", {"command": f"cd {folder}"}))

    async def disconnect(self):
        while self.clients:
            await self.clients.popitem()[1].disconnect()

    async def close(self):
        await self.disconnect()
        self._stack.close()
        await super().close()
