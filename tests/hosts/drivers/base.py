"""One small assistant on each framework, behind the same few methods, so that one contract tests all four."""

import asyncio
import importlib
import json
import sys
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

import habitus
from habitus.testing import Clock

JOB, OTHER_JOB = "./job.sh", "./other.sh"
CONCISE = "from now on be concise"
CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(
        enabled=True, review="none", rules=(habitus.Rule(verdict="deny", command="npm publish"),)
    ),
    deadline_ms=30_000,
)
EVERYDAY = habitus.Config.everyday(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", rules=CONFIG.approvals.rules),
    deadline_ms=30_000,
)
POLICY = habitus.Policy.personal() | habitus.Policy.model_tools()
QUIET = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
}


class ModelDown(Exception):
    pass


def runs_on(*names):
    """Gives the test a `host` of each name. Only the Claude SDK can run on trio, as its example does."""
    return pytest.mark.parametrize(
        ("host", "anyio_backend"), [(name, "asyncio") for name in names], indirect=["host"], ids=names
    )


def session_of(user):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, user))


def bash(command=JOB):
    return "bash", {"command": command}


def mcp(tool, name="tea"):
    """A call of a tool of `mcp_server.py`."""
    return tool, {"name": name}


def delegate(prompt):
    return "delegate", {"prompt": prompt}


def started(root, config=CONFIG):
    return habitus.start(root / "habitus.db", policy=POLICY, config=config, clock=Clock())


def driver(name):
    module, _, variant = name.partition(":")
    kind = importlib.import_module(f"tests.hosts.drivers.{module}_driver").Driver
    return lambda app, root: kind(app, root, variant)


class Base:
    """The model follows `script`, then says "ok". An answer is "yes", "no" or "edit"."""

    def __init__(self, app, root, variant):
        self.app, self.root, self.variant = app, root, variant
        self.workspace = root / "ws"
        self.cwd = self.workspace
        self.script, self.asked, self.reasons, self.offers = [], [], [], []
        self.persistent = False  # the shell keeps its directory, and the host does not know it
        self.gives_cwd = False  # for such a shell too, though it is only where the shell began
        self.reply_id, self.reply_to = None, None
        self.prompts = []  # the instructions in force at each model request
        self.seen = ""  # all of the latest request
        self.answer, self.by = "yes", "human"
        self.always = False
        self.gated = True  # whether the host itself asks about the shell and the MCP tools
        self.edited = f"{JOB} edited"
        self.tool_options = {}  # `effects` and `trusted`
        self.server_arguments = [str(Path(__file__).with_name("mcp_server.py")), str(root / "ran")]
        self.exits = AsyncExitStack()

    def owner(self, user="ada"):
        return self.app.user(user, workspace=self.workspace)

    @property
    def ran(self):
        log = self.root / "ran"
        return log.read_text().splitlines() if log.exists() else []

    @property
    def shows(self):
        return "</preference_overlay>" in self.prompts[-1]

    async def count(self, cwd=None):
        return (await self.owner().approvals.why("bash", {"command": JOB}, cwd=cwd)).count

    async def confirm(self, times):
        """In another session, through the plain API."""
        approvals = self.owner().approvals
        for n in range(times):
            await approvals.check("bash", {"command": JOB}, id=f"c{n}", session="other")
            assert (await approvals.resolve(f"c{n}", session="other", allowed=True, by="human")).counted

    def execute(self, command):
        with (self.root / "ran").open("a") as log:
            print(command, file=log)
        return "done"

    def ask(self, args):
        self.asked.append(args.get("command") or args.get("file_path") or args["name"])

    async def restart(self, config):
        """Go on with the same database under other settings."""
        await self.app.aclose()
        self.app = self.exits.enter_context(started(self.root, config))

    def full_name(self, tool):
        """The name by which Habitus knows a tool of the server that the host calls "house"."""
        return tool

    def on_offer(self, offer):
        self.offers.append(offer)

    def next_step(self, instructions, request):
        self.prompts.append(instructions or "")
        self.seen = str(request)
        step = self.script.pop(0) if self.script else "ok"
        if step is ModelDown:
            raise ModelDown
        return step

    async def say(self, text, *script, user="ada", from_owner=True):
        self.script = list(script)
        reply, paused = await self.start(text, user, from_owner)
        while paused:
            reply, paused = await self.resume(paused, user)
        return reply

    async def pause(self, text, *script):
        self.script = list(script)
        return (await self.start(text, "ada", True))[1]

    def build(self):
        """Take up changed options."""

    async def reconnect(self):
        """Take up changed options in a host that reads them only as it connects."""

    async def enter(self, folder):
        self.cwd = self.workspace / folder

    async def close(self):
        await self.exits.aclose()


async def _resume(name, root):
    with started(root) as app:
        host = driver(name)(app, root)
        try:
            reply, _ = await host.resume(json.load(sys.stdin), "ada")
        finally:
            await host.close()
    print(reply)


if __name__ == "__main__":
    asyncio.run(_resume(sys.argv[1], Path(sys.argv[2])))
