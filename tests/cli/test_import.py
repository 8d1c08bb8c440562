"""`habitus import`, and the commands that need a person at a terminal."""

import os
import pty
import select
import subprocess
import sys
import time

import pytest

import habitus
from tests.approvals.project import Project
from tests.cli.logs import DENIED, OLDER, claude, several, typed, write

PATIENCE = int(os.environ.get("HABITUS_PATIENCE", "180"))  # seconds; only a failure waits that long
DOWN = "\x1b[B"


@pytest.fixture
def shop(tmp_path):
    return str(Project(tmp_path.resolve() / "shop").root)


@pytest.fixture
def history(tmp_path, shop):
    def calls(command, times, *answer, **more):
        return several(times, claude, *answer, command=command, cwd=shop, **more)

    records = [
        *several(3, typed, "fix the tax bug, and update the changelog", cwd=shop),
        *several(3, typed, "please use pnpm instead of npm", cwd=shop, isMeta=True),
        *typed("too long", cwd=shop),
        *calls("make docs && npm test", 3),
        *calls("npm test", 2),
        *calls("make test", 2),
        *calls("make deploy", 5) + calls("make deploy", 1, DENIED),
        *calls("rm src/cart.py", 5),
        *calls("git push", 5, branch="topic"),
        *calls("./deploy.sh", 5, OLDER, takes=0.1),
    ]
    return write(tmp_path / "logs/shop/s.jsonl", records).parents[1]


@pytest.fixture
def owner(path, shop):
    config = habitus.Config.everyday(
        approvals=habitus.ApprovalConfig(enabled=True, review="none"), deadline_ms=60_000
    )
    with habitus.start(path, policy=habitus.Policy.personal(), config=config) as app:
        owner = app.user("ada", workspace=shop)
        owner.verdict = lambda command: app.run(owner.approvals.why("bash", {"command": command})).verdict
        owner.active = lambda: app.run(owner.overlay()).active
        yield owner


def at_terminal(path, words, prompt, keys):
    """Runs the command in a pty, and types `keys` once `prompt` is on the screen."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "habitus", *map(str, words), "--db", path, "--user", "ada"]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "80", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=env) as process:
        shown, deadline = b"", time.monotonic() + PATIENCE
        while process.poll() is None:
            if time.monotonic() > deadline:
                process.kill()
            if select.select([screen], [], [], 0.1)[0]:
                shown += os.read(screen, 65536)
            if keys and prompt.encode() in shown:
                keys = not os.write(screen, keys.encode())
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 0, shown
    return shown.decode()


def test_it_lists_what_was_kept_up_and_never_refused(cli, history, shop):
    found = cli.json("import", history, "--list", HABITUS_DB=None)
    assert {(each.get("skeleton") or each["key"], each["count"]) for each in found} == {
        ("work.docs", 3),
        ("npm test", 5),
        ("make docs", 3),
    }
    listed = cli("import", history, "--list", HABITUS_DB=None).stdout
    assert shop in listed and "approved 5 times" in listed and "runs whatever the source says" in listed


def test_without_a_terminal_nothing_changes(cli, history, owner):
    assert "Only a person at a terminal" in cli("import", history, status=2).stderr
    assert "Only a person at a terminal" in cli("approvals", "allow", "npm test", status=2).stderr
    assert owner.verdict("npm test") == "ask"


def test_nothing_is_ticked_at_first(path, history, owner):
    at_terminal(path, ["import", history], "should Habitus keep", "\r")
    assert (owner.verdict("npm test"), owner.active()) == ("ask", {})


def test_a_tick_is_the_owners_word_for_that_alone(cli, path, history, owner):
    at_terminal(path, ["import", history], "should Habitus keep", f" {DOWN}{DOWN} \r")
    assert [owner.verdict("make docs"), owner.verdict("npm test")] == ["allow", "ask"]
    assert owner.active() == {"work.docs": "changelog"}
    assert [each["skeleton"] for each in cli.json("import", history, "--list")] == ["npm test"]


def test_what_habitus_itself_was_told_no_about_is_not_offered(cli, history, owner, shop):
    cli("approvals", "ask", "npm test", "--workspace", shop)
    assert "npm test" not in cli("import", history, "--list").stdout


def test_a_person_allows_a_call_on_the_command_line(path, owner, shop):
    shown = at_terminal(path, ["approvals", "allow", "make deploy", "--workspace", shop], "[y/N]", "y\n")
    assert "however the project changes" in shown
    assert owner.verdict("make deploy") == "allow"
