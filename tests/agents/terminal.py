"""A real agent in a pty. tmux draws its screen, and types for the person."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

from .machine import MODEL, until

CLAUDE = Path(find_spec("claude_agent_sdk").origin).with_name("_bundled") / "claude"
YES, NO = "Enter", "Escape"
DIALOG = "Do you want to"


def prepare(machine, **settings):
    """Claude Code as it is after its first start."""
    folder = machine.home / ".claude"
    folder.mkdir()
    machine.env |= {
        "CLAUDE_CONFIG_DIR": str(folder),
        "CLAUDE_CODE_TMPDIR": machine.env["TMPDIR"],
        "ANTHROPIC_BASE_URL": MODEL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        "DISABLE_AUTOUPDATER": "1",
    }
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(machine.project): {"hasTrustDialogAccepted": True}},
    }
    (folder / ".claude.json").write_text(json.dumps(state))
    (folder / "settings.json").write_text(json.dumps(settings))


class Pane:
    def __init__(self, machine, *command, size=(200, 400)):
        self.machine, self.model = machine, machine.model
        self._socket = machine.root / f"tmux{len(list(machine.root.glob('tmux*')))}"
        shape = "-x", str(size[0]), "-y", str(size[1])
        self._tmux("new-session", "-d", *shape, "-c", machine.project, *machine.isolated(*command))

    def _tmux(self, *words, check=True):
        command = ["tmux", "-f", "/dev/null", "-S", self._socket, *words]
        return subprocess.run(
            command, env=self.machine.env, capture_output=True, text=True, check=check
        ).stdout

    def screen(self):
        lines = self._tmux("capture-pane", "-p", "-J", "-S", "-").splitlines()
        return "\n".join(filter(None, map(str.rstrip, lines)))

    def coloured(self):
        return self._tmux("capture-pane", "-p", "-e")

    def until(self, condition):
        return until(condition, self.screen)

    def wait(self, text, times=1):
        self.until(lambda: self.screen().count(text) >= times)

    def type(self, text):
        before = self.screen().count(text)
        self._tmux("send-keys", "-l", text)
        self.wait(text, before + 1)
        self.press("Enter")

    def press(self, key):
        self._tmux("send-keys", key)

    def close(self):
        self._tmux("kill-server", check=False)


class Terminal(Pane):
    """Claude Code."""

    def __init__(self, machine, *options, mode="default", **more):
        super().__init__(machine, "claude", "--permission-mode", mode, *options, **more)
        self.wait("❯")

    def say(self, text, *answers, reading=None):
        """One turn, with a dialog for each of `answers`. With a dialog too many it never ends.

        The person does not answer until the text `reading` is shown. That may be later than the dialog.
        """
        start, interrupted = len(self.model.requests), self.screen().count("Interrupted")

        def has_ended():
            screen = self.screen()
            done = len(self.model.requests) > start and f"Answer {len(self.model.requests)}." in screen
            return (done or screen.count("Interrupted") > interrupted) and "esc to interrupt" not in screen

        shown = self.screen().count(reading) if reading else 0
        self.type(text)
        if reading:
            self.wait(reading, shown + 1)
        for key in answers:
            self.until(lambda: DIALOG in self.screen() or has_ended())
            assert DIALOG in self.screen(), f"no dialog came\n{self.screen()}"
            self.answer(key)
        self.until(has_ended)

    def answer(self, key):
        """A dialog ignores the keys of its first moments, so the key is pressed until the dialog goes."""

        def dialog():
            screen = self.screen()
            return DIALOG in screen and screen.partition(DIALOG)[0].rpartition("─" * 50)[2].split()

        shown = self.until(dialog)

        def gone():
            self.press(key)
            return any(dialog() != shown for _ in range(100))

        self.until(gone)

    def call(self, tool, args, *answers):
        self.say(self.model.job((tool, args)), *answers)

    def bash(self, command, *answers):
        self.call("Bash", {"command": command}, *answers)

    def releases(self):
        return self.screen().count("Learned allow for")
