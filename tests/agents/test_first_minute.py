"""From the built wheel and a home with nothing but a history: set up, tick, and the first call runs unasked.

With HABITUS_PICTURE=docs/first-minute.svg it also draws the README's picture, from the two real screens.
"""

import io
import json
import os
import re
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.text import Text

from habitus_codecs.overlay import TAG
from tests.agents import terminal
from tests.agents.terminal import Pane, Terminal
from tests.cli.logs import claude, several, typed, write

SIZE = 116, 60


def give_a_history(machine):
    """A small npm project, in which the owner kept approving the tests and asking for a changelog entry."""
    shop, npm = str(machine.project), machine.root / "bin/npm"
    (machine.project / "package.json").write_text(json.dumps({"scripts": {"test": "node --test"}}))
    npm.parent.mkdir()
    npm.write_text(f"#!/bin/sh\ntouch {machine.root}/tested\n")  # the tests need no Node
    npm.chmod(0o755)
    machine.env["PATH"] = f"{npm.parent}:{machine.env['PATH']}"
    records = [
        *several(3, typed, "fix the tax bug, and update the changelog", cwd=shop),
        *several(7, claude, command="npm test", cwd=shop),
    ]
    write(machine.home / ".claude/projects/shop/earlier.jsonl", records)


def draw(path, machine, *screens):
    """With the throwaway folders as `~`, and without tmux's hint or a font from the web."""
    console = Console(record=True, width=SIZE[0], file=io.StringIO())
    for screen in screens:
        screen = re.sub(rf"{machine.root}(/home)?", "~", re.sub(r".*tmux focus-events.*", "", screen))
        console.print(Text.from_ansi(re.sub(r"\n{3,}", "\n\n", screen.strip("\n")) + "\n"))
    picture = console.export_svg(title="The first minute", unique_id="first-minute")
    Path(path).write_text(re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL))


def test_the_first_test_run_is_released_and_the_first_answer_has_the_imported_habit(machine):
    terminal.prepare(machine)
    machine.configure()
    give_a_history(machine)
    script = "echo '$ habitus setup'; habitus setup; echo '$ claude'; read wait"
    with closing(Pane(machine, "sh", "-c", script, size=SIZE)) as setup:
        for question in (
            "to Claude Code?",
            "Learn approvals?",
            "without a reviewer?",
            "Habitus should keep?",
        ):
            setup.wait(question)
            setup.press("y")
            setup.press("Enter")
        setup.wait("npm test")
        assert "●" not in setup.screen()  # nothing is ticked at first
        for key in ("Space", "Down", "Space"):
            setup.press(key)
        setup.wait("●", 2)
        ticked = setup.coloured()
        setup.press("Enter")
        setup.wait("Imported 2 choices")

    with closing(Terminal(machine, size=(SIZE[0], 30))) as agent:
        agent.say("Run the tests. " + machine.model.job(("Bash", {"command": "npm test"})))
        assert (agent.releases(), (machine.root / "tested").exists()) == (1, True)
        assert "changelog" in machine.model.requests[0].partition(f"<{TAG}")[2].partition(f"</{TAG}>")[0]
        if path := os.environ.get("HABITUS_PICTURE"):
            draw(path, machine, ticked, "$ claude", agent.coloured())
