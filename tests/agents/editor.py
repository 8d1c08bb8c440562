"""An editor built on the protocol's own SDK, whose person answers as the test says."""

import asyncio
from contextlib import asynccontextmanager

import acp
from acp import schema

from .machine import PATIENCE


def text_block(text):
    return schema.TextContentBlock(type="text", text=text)


class Editor:
    def __init__(self):
        self.pause = 0  # seconds that the person takes over an answer
        self.said, self.commands, self.asked, self._answers = "", [], [], []

    async def session_update(self, session_id, update, **meta):
        if update.session_update == "agent_message_chunk":
            self.said += update.content.text
        elif update.session_update == "available_commands_update":
            self.commands = [command.name for command in update.available_commands]

    async def request_permission(self, options, session_id, tool_call, **meta):
        self.asked.append(tool_call)
        await asyncio.sleep(self.pause)
        kind = self._answers.pop(0) if self._answers else "cancelled"
        if kind == "cancelled":
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        chosen = next(option.option_id for option in options if option.kind == kind)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )

    async def write_text_file(self, **file):
        """opencode has written it already."""

    async def ext_notification(self, method, params):
        pass

    async def open(self, cwd):
        self.session = (await self.agent.new_session(cwd=str(cwd), mcp_servers=[])).session_id

    async def say(self, text, *answers, blocks=(), **meta):
        """One turn, in which the person is asked exactly once for each of `answers`."""
        self._answers, before = list(answers), len(self.asked)
        async with asyncio.timeout(PATIENCE):
            done = await self.agent.prompt(
                session_id=self.session, prompt=[text_block(text), *blocks], **meta
            )
        assert len(self.asked) - before == len(answers), self.asked[before:]
        return done.stop_reason

    async def hears(self, text):
        async with asyncio.timeout(PATIENCE):
            while text not in self.said:  # the SDK hands over an update in a task of its own
                await asyncio.sleep(0.01)


@asynccontextmanager
async def editing(machine, *command):
    editor, pipe = Editor(), asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *machine.isolated(*command),
        stdin=pipe,
        stdout=pipe,
        env=machine.env,
        cwd=machine.project,
        limit=2**26,
    )
    editor.agent = acp.connect_to_agent(editor, process.stdin, process.stdout)
    try:
        async with asyncio.timeout(PATIENCE):
            await editor.agent.initialize(protocol_version=1)
            await editor.open(machine.project)
        yield editor
    finally:
        await editor.agent.close()
        process.stdin.close()
        await asyncio.wait_for(process.wait(), PATIENCE)
