"""Starts and drives the real Codex, opencode and Claude against the mock model, in an editor or a terminal.

HABITUS_AGENTS is the folder that npm installed them in.
"""

import json
import os
import shutil
import time
from contextlib import asynccontextmanager
from pathlib import Path

from tests.agents import terminal
from tests.agents.editor import editing
from tests.agents.machine import MODEL, PATIENT

MODULES = Path(os.environ["HABITUS_AGENTS"]).absolute() / "node_modules"


class Codex:
    def __init__(self, machine):
        self.machine, self.command = machine, [MODULES / ".bin/codex-acp"]
        (home := machine.home / ".codex").mkdir()
        (home / "config.toml").write_text(f"""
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
        return self.job("exec_command", {"cmd": command, **leave, **more})

    def job(self, tool, argument):
        """Its default model calls every tool from a script."""
        return self.machine.model.job(("exec", f"text(await tools.{tool}({json.dumps(argument)}))"))

    def patch(self, text):
        return self.job("apply_patch", f"*** Begin Patch\n{text}\n*** End Patch")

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
async def working(agent, settings=""):
    """Started as an editor would, from the settings that `habitus setup acp` prints."""
    machine = agent.machine
    machine.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    machine.configure(PATIENT + settings)
    printed = machine.run(
        "habitus", "setup", "acp", "--approvals", "--waive-review", "--client-asks", *agent.command
    )
    [server] = json.JSONDecoder().raw_decode(printed)[0]["agent_servers"].values()
    async with editing(machine, server["command"], *server["args"]) as editor:
        yield editor


class NativeTerminal(terminal.Pane):
    def send(self, text):
        """Codex takes an Enter that comes with the text for part of a paste."""
        before = self.screen().count(text)
        self._tmux("send-keys", "-l", text)
        self.wait(text, before + 1)
        time.sleep(0.5)
        self.press("Enter")

    def say(self, text):
        """One turn with no dialog."""
        start = len(self.model.requests)
        self.send(text)
        self.ends(start)

    def ends(self, start):
        def has_ended():
            screen, requests = self.screen(), len(self.model.requests)
            is_busy = "esc interrupt" in screen or "esc to interrupt" in screen
            return requests > start and f"Answer {requests}." in screen and not is_busy

        self.until(has_ended)


class OpencodeTerminal(NativeTerminal):
    DIALOG = "Permission required"

    def __init__(self, agent, *options):
        super().__init__(agent.machine, agent.command[0], *options, size=(200, 150))
        self.agent = agent
        self.wait("Ask anything")

    def bash(self, command, answer=None, **more):
        start = len(self.model.requests)
        self.send(self.agent.shell(command, **more))
        if answer:
            self.wait(self.DIALOG)
            time.sleep(0.6)  # a faster answer is not taken for a person's
            self.press(answer)
            self.until(lambda: self.DIALOG not in self.screen() and "esc interrupt" not in self.screen())
        if answer != terminal.NO:
            self.ends(start + 1)


def with_opencode(machine, *options):
    agent = Opencode(machine)
    # As after a first start with a network, when opencode installs this for any plugin.
    (folder := machine.home / ".config/opencode/node_modules").mkdir(parents=True)
    installed = {"dependencies": {"@opencode-ai/plugin": "*"}}
    folder.with_name("package-lock.json").write_text(json.dumps({"packages": {"": installed}}))
    machine.configure()
    machine.run("habitus", "setup", "opencode", "--program", agent.command[0], *options)
    return agent
