"""`make agents`: the same stories with the real Codex, opencode and Claude, and an older Claude Code.

pytest collects this file only when it is named. HABITUS_AGENTS is the folder that npm installed them in.
"""

import json
import os
import shutil
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from habitus_codecs.overlay import TAG
from tests.agents import terminal
from tests.agents.editor import editing
from tests.agents.machine import MODEL

pytestmark = pytest.mark.anyio

YES, NO = "allow_once", "reject_once"
MODULES = Path(os.environ["HABITUS_AGENTS"]).absolute() / "node_modules"


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Codex:
    def __init__(self, machine):
        self.machine, self.command = machine, [MODULES / ".bin/codex-acp"]
        (home := machine.home / ".codex").mkdir()
        (home / "config.toml").write_text(f"""
            model = "gpt-5.4"
            model_provider = "mock"
            sandbox_mode = "read-only"
            approval_policy = "on-request"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{plugins = false, apps = false}}
            model_providers.mock = {{name = "mock", base_url = "{MODEL}/v1", wire_api = "responses"}}
        """)
        machine.env |= {"CODEX_HOME": str(home), "INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1"}
        machine.env["CODEX_PATH"] = str(MODULES / ".bin/codex")

    def shell(self, command, **more):
        leave = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
        return self.machine.model.job(("exec_command", {"cmd": command, **leave, **more}))

    def patch(self, text):
        script = f"apply_patch <<'EOF'\n*** Begin Patch\n{text}\n*** End Patch\nEOF"
        return self.machine.model.job(("exec_command", {"cmd": script}))

    def write(self, name):
        return self.patch(f"*** Add File: {name}\n+x = 1")


class Opencode:
    def __init__(self, machine):
        [program] = MODULES.glob("opencode-linux-*64/bin/opencode")
        self.machine, self.command = machine, [program, "acp"]
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{MODEL}/v1", "apiKey": "dummy"},
        }
        config = {"model": "mock/m", "provider": {"mock": {**provider, "models": {"m": {}}}}}
        machine.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(
            {**config, "permission": {"bash": "ask", "edit": "ask"}}
        )
        machine.env["npm_config_offline"] = "true"
        for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            machine.env[f"OPENCODE_DISABLE_{name}"] = "1"

    def shell(self, command, **more):
        return self.machine.model.job(("bash", {"command": command, "description": "Builds", **more}))

    def write(self, name):
        return self.machine.model.job(
            ("write", {"filePath": str(self.machine.project / name), "content": "x = 1"})
        )


class Claude:
    def __init__(self, machine):
        self.machine, self.command = machine, [MODULES / ".bin/claude-agent-acp"]
        terminal.prepare(
            machine, permissions={"defaultMode": "default", "ask": ["Edit(/wary.py)", "Edit(wary.py)"]}
        )
        machine.env["CLAUDE_CODE_EXECUTABLE"] = str(terminal.CLAUDE)

    def shell(self, command, **more):
        return self.machine.model.job(("Bash", {"command": command, **more}))

    def write(self, name):
        return self.machine.model.job(
            ("Write", {"file_path": str(self.machine.project / name), "content": "x = 1"})
        )


@asynccontextmanager
async def working(agent):
    """Started as an editor would, from the settings that `habitus setup acp` prints."""
    machine = agent.machine
    machine.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    machine.configure()
    printed = machine.run(
        "habitus", "setup", "acp", "--approvals", "--waive-review", "--client-asks", *agent.command
    )
    [server] = json.JSONDecoder().raw_decode(printed)[0]["agent_servers"].values()
    async with editing(machine, server["command"], *server["args"]) as editor:
        yield editor


@pytest.mark.parametrize("kind", [Codex, Opencode])
async def test_the_fourth_call_runs_unasked_but_only_in_its_directory(machine, kind):
    async with working(agent := kind(machine)) as editor:
        for answer in (YES, YES, NO, YES, YES, YES):
            await editor.say(agent.shell("make docs"), answer)
        await editor.say(agent.shell("make docs"))
        await editor.hears("Learned allow for make docs")
        await editor.say(agent.shell("make docs", workdir="sub"), YES)
        await editor.say(agent.shell("make docs", workdir=str(machine.project / "sub")), YES)
        assert (machine.runs(), machine.runs("sub")) == (6, 2)
        if kind is Opencode:  # it ignores a `cwd`, and repeats it to the editor all the same
            await editor.say(agent.shell("make docs", workdir="sub"), YES)
            await editor.say(agent.shell("make docs", cwd=str(machine.project / "sub")), YES)
    assert '"acp": "works"' in machine.run("habitus", "doctor", "--json")
    if kind is Codex:
        played = json.loads(machine.run("habitus", "dry-run", machine.home / ".codex/sessions", "--json"))
        assert (played["saved"], played["prompts"]) == (1, 9)


async def test_a_codex_rule_that_says_prompt_is_not_released(machine):
    agent = Codex(machine)
    (rules := machine.home / ".codex/rules").mkdir()
    (rules / "default.rules").write_text('prefix_rule(pattern=["make", "docs"], decision="prompt")\n')
    async with working(agent) as editor:
        machine.teach()
        await editor.say(agent.shell("make docs"), YES)


async def test_claudes_shell_keeps_its_directory_so_no_command_is_released(machine):
    async with working(agent := Claude(machine)) as editor:
        machine.teach()
        await editor.say(agent.shell("cd sub"))
        await editor.say(agent.shell("make docs"), YES)
        for name in ("cwd", "workdir"):  # it announces these, and then refuses the call
            await editor.say(agent.shell("make docs", **{name: str(machine.project)}))
    assert (machine.runs(), "Learned allow" in editor.said) == (0, False)


@pytest.mark.parametrize("kind", [Codex, Opencode, Claude])
async def test_editing_is_learned(machine, kind):
    async with working(agent := kind(machine)) as editor:
        for name in "abc":
            await editor.say(agent.write(f"{name}.py"), YES)
        await editor.say(agent.write("d.py"))
        assert (machine.project / "d.py").exists()
        await editor.say(agent.write("package.json"), YES)
        if kind is Codex:
            await editor.say(agent.patch("*** Update File: a.py\n*** Move to: e.py\n@@\n-x = 1\n+x = 2"), YES)
            await editor.say(agent.patch("*** Delete File: b.py"), YES)
        if kind is Claude:
            await editor.say(agent.write("wary.py"), YES)


@pytest.mark.parametrize("kind", [Codex, Opencode, Claude])
async def test_an_offer_is_accepted_and_the_overlay_reaches_the_model(machine, kind):
    async with working(agent := kind(machine)) as editor:
        await editor.say(agent.shell("make docs") + " Build them, and from now on keep it short", NO)
        if kind is not Claude:  # which goes on to answer
            assert "/learning yes" not in editor.said
            await editor.say("Fix the test, and from now on keep it short")
        await editor.hears("/learning yes")
        asked = len(machine.model.requests)
        await editor.say("/learning yes")
        assert len(machine.model.requests) == asked
        await editor.say("Why is the build failing?")
        assert "concise" in machine.model.requests[-1].partition(f"<{TAG}")[2]
        assert {"learning", "feedback"} <= set(editor.commands)


def test_a_claude_code_that_is_too_old_keeps_its_prompts_and_says_so_once(machine):
    [old] = MODULES.glob("@anthropic-ai/claude-code-linux-*64/claude")
    machine.env["PATH"] = f"{old.parent}:{machine.env['PATH']}"
    terminal.prepare(machine)
    assert "too old" in machine.run("habitus", "setup", "claude", "--approvals", "--waive-review")
    machine.teach()
    for times in (1, 0):
        with closing(terminal.Terminal(machine)) as claude:
            claude.bash("make docs", terminal.YES)
            assert claude.screen().count("too old for Habitus") == times
    assert "too old" in machine.run("habitus", "doctor", status=1)
