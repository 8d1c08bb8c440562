"""`habitus setup`, and the commands after it."""

import itertools
import json
import os
import pty
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from habitus._cli import main
from habitus._extras import needs_extra
from tests.agents import terminal
from tests.agents.machine import PATIENCE
from tests.channel.test_a_no_holds import Terminal, check

ON = ("--approvals", "--waive-review")


def approvals(machine):
    return tomllib.loads(machine.config.read_text())["approvals"]


def test_the_plugin_can_be_set_up_twice_diagnosed_and_undone(machine):
    own = {"model": "haiku", "permissions": {"allow": ["Bash(ls)"]}}
    terminal.prepare(machine, **own)
    settings = machine.home / ".claude/settings.json"
    assert "run code of its own unasked" in machine.run("habitus", "setup", "claude", *ON)
    first = machine.config.read_text(), settings.read_text()
    machine.run("habitus", "setup", "claude")
    assert (machine.config.read_text(), settings.read_text()) == first
    assert json.loads(settings.read_text()).items() > own.items()
    assert json.loads(machine.run("habitus", "doctor", "--json"))["claude"] == "works"

    settings.write_text(
        json.dumps(
            {**json.loads(first[1]), "disableAllHooks": True, "enabledPlugins": {"habitus@habitus": False}}
        )
    )
    said = machine.run("habitus", "doctor", status=1)
    assert "the plugin is turned off" in said
    assert "disableAllHooks" in said
    settings.write_text(settings.read_text().replace('"disableAllHooks": true', '"disableAllHooks": false'))
    machine.run("habitus", "setup", "claude")
    (machine.config.parent / "claude/plugin/hooks/mod.js").write_text("// of an older Habitus")
    assert "from another Habitus" in machine.run("habitus", "doctor", status=1)

    machine.run("habitus", "setup", "claude", "--undo")
    assert {name: value for name, value in json.loads(settings.read_text()).items() if value} == own
    assert [file.name for file in machine.config.parent.iterdir()] == ["config.toml"]
    assert "Missing option '--user'" in machine.run("habitus", "status", status=2)
    assert not (machine.project / ".claude").exists()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """`home("status")` runs the command in this process, in a project of a throwaway home."""
    for name in [name for name in os.environ if name.startswith(("XDG_", "HABITUS_", "CLAUDE_"))]:
        monkeypatch.delenv(name)
    for name, value in {"HOME": tmp_path, "LOGNAME": "ada", "PATH": os.defpath}.items():
        monkeypatch.setenv(name, str(value))
    (tmp_path / "shop/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop")

    def home(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    home.config = tmp_path / ".config/habitus/config.toml"
    return home


def test_a_script_that_does_not_say_turns_nothing_on(home):
    [server] = json.loads(home("setup", "acp", "--", "cat", "-u").stdout)["agent_servers"].values()
    assert server["args"][-3:] == ["--", "/bin/cat", "-u"]
    assert "--client-asks" not in server["args"]
    assert tomllib.loads(home.config.read_text())["profile"] == "everyday"
    assert (approvals(home)["enabled"], approvals(home)["review"]) == (False, "required")
    assert "never released" in home("setup", "acp", "--approvals").stderr
    assert home.config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("locked", ["false", "true"])
def test_no_approvals_stops_a_running_agent_and_approvals_undoes_that(home, path, locked):
    home.config.parent.mkdir(parents=True)
    home.config.write_text(f"deadline_ms = 60000\n[approvals]\nthreshold = 2\nlocked = {locked}\n")
    home("setup", "acp", *ON, "--db", path)
    with Terminal(path, home.config.read_text()) as agent:
        agent.learn()
        home("setup", "acp", "--no-approvals")
        assert agent.ask(check("stopped"))["verdict"] == "ask"
        assert "is off" in home("approvals", "settings").stdout
        home("setup", "acp", "--approvals")
        assert agent.ask(check("resumed"))["verdict"] == "allow"
    # It left no switch behind that would win over the config.
    with Terminal(path, home.config.read_text().replace("enabled = true", "enabled = false")) as agent:
        assert agent.ask(check("off by hand"))["verdict"] == "ask"


@pytest.mark.parametrize(
    ("typed", "enabled", "review"),
    [("y\ny\ny\n", True, "none"), ("y\n\n\n", False, "required"), ("\n", False, "required")],
)
def test_a_person_is_asked_before_learning_and_before_waiving_the_reviewer(machine, typed, enabled, review):
    keyboard, tty = pty.openpty()
    os.write(keyboard, typed.encode())
    options = {"env": machine.env, "capture_output": True, "text": True, "timeout": PATIENCE}
    done = subprocess.run(["habitus", "setup", "acp", "cat"], stdin=tty, check=True, **options)
    os.close(keyboard), os.close(tty)
    assert "run code of its own" in done.stderr
    assert (approvals(machine)["enabled"], approvals(machine)["review"]) == (enabled, review)
    assert ("--client-asks" in done.stdout) == (review == "none")


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "BOM and CRLF"])
def test_the_users_own_settings_and_comments_stay(home, tmp_path, start, end):
    lines = [
        "# Mine.",
        "[approvals]",
        "threshold = 5  # wary",
        "editing = false",
        "protected = [",
        '  "~/notes",  # private',
        "]",
        "",
    ]
    (dotfile := tmp_path / "dotfile.toml").write_bytes((start + end.join(lines)).encode())
    home.config.parent.mkdir(parents=True)
    home.config.symlink_to(dotfile)
    home("setup", "acp", *ON)
    assert home.config.is_symlink()
    assert all(line in home.config.read_text() for line in lines)
    assert approvals(home)["protected"] == ["~/notes", str(home.config.parent)]
    assert tomllib.loads(home.config.read_text())["profile"] == "everyday"
    assert json.loads(home("approvals", "settings", "--json").stdout)["threshold"] == 5


def test_a_repeat_keeps_the_editors_flag_and_undo_says_how_to_erase(home, tmp_path):
    home("setup", "acp", "--client-asks", "--db", tmp_path / "own.db", "--user", "bob", "cat")
    assert "--client-asks" in home("setup", "acp").stdout
    advice = home("setup", "acp", "--undo").stdout.rpartition("run: habitus")[2]
    assert "bob" in home(*advice.split(), "--yes").output


def test_a_broken_config_is_named_and_left_alone(home):
    home("setup", "acp", "cat")
    home.config.write_text("[approvals]\nthreshhold = 5\n")
    assert "threshhold" in home("setup", "acp", *ON, status=2).stderr
    assert home.config.read_text() == "[approvals]\nthreshhold = 5\n"
    assert "threshhold" in home("doctor", status=1).stdout


def test_a_program_that_is_missing_or_no_agent_is_named(home, tmp_path):
    assert "--program" in home("setup", "claude", "--program", tmp_path / "claude", status=2).stderr
    assert not home.config.exists()
    (agent := tmp_path / "agent").touch(mode=0o755)
    agent.write_text(
        f"#!/bin/sh\necho A banner\nexec {sys.executable} {Path(__file__).with_name('sdk_agent.py')}"
    )
    home("setup", "acp", agent)
    assert json.loads(home("doctor", "--json").stdout)["acp"] == "works"
    assert "without --client-asks" in home("doctor").stdout
    agent.write_text("#!/bin/sh\necho Usage: agent acp")
    assert "does not answer as an ACP agent" in home("doctor", status=1).stdout
    agent.unlink()
    assert f"the agent {agent} is not there" in home("doctor", status=1).stdout


def test_after_setup_the_workspace_comes_from_the_current_folder(home, tmp_path, monkeypatch):
    def workspace(folder, *options):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        found = json.loads(home("status", "--json", *options).stdout)["scope"]["workspace"]
        assert json.loads(home("why", "make docs", "--json", *options).stdout)["workspace"] == found
        return os.path.relpath(found, tmp_path)

    home("setup", "acp", *ON)
    assert workspace("shop") == "shop"
    for known in ("shop", "."):
        home("choose", "response.verbosity", "concise", "--workspace", tmp_path / known)
    (tmp_path / "shop/vendored/.git").mkdir(parents=True)
    (tmp_path / "shop/vendored/.git/HEAD").touch()
    assert [workspace(folder) for folder in ("shop/src", "shop/vendored/lib", "new")] == [
        "shop",
        "shop/vendored",
        "new",
    ]
    assert workspace("new", "--user", "bob") == os.path.relpath("/", tmp_path)  # some other host's user


def test_after_setup_the_page_needs_no_options_and_opens_on_the_current_folder(home, tmp_path):
    home("setup", "acp")
    for other in ("a", "b"):
        home("choose", "response.verbosity", "concise", "--workspace", tmp_path / other)
    command = [sys.executable, "-m", "habitus", "web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link, _, token = server.stdout.readline().split()[-1].partition("?token=")
            shown = httpx.get(
                f"{link}api/habitus/state",
                headers={"Authorization": f"Bearer {token}"},
                trust_env=False,
                timeout=PATIENCE,
            )
        finally:
            server.terminate()
    assert f'"workspace":"{tmp_path}/shop"' in shown.text


def test_a_relative_config_folder_is_not_the_projects(home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", ".config")
    home("setup", "acp")
    assert home.config.exists()
    assert not (tmp_path / "shop/.config").exists()


@pytest.fixture
def agents(home, tmp_path, monkeypatch):
    """opencode and Codex are on the PATH. Setup runs neither."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("opencode", "codex"):
        (folder / name).symlink_to("/bin/true")
    monkeypatch.setenv("PATH", f"{folder}:{os.defpath}")
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return tmp_path / ".config/opencode/plugins/habitus.js", tmp_path / ".codex/hooks.json"


def guided(*answers):
    result = CliRunner().invoke(main, ["setup"], input="".join(f"{answer}\n" for answer in answers))
    assert result.exit_code == 0, result.output
    return result.output


def test_with_no_agent_named_it_finds_them_and_asks(home, agents):
    assert "Nothing was changed" in guided()
    assert not home.config.exists()
    said = guided("", "n", "")
    assert ("Add Habitus to opencode?" in said, "Claude Code" in said) == (True, False)
    assert ([file.exists() for file in agents], approvals(home)["enabled"]) == ([True, False], False)
    assert "In Codex, prompts are saved never" in guided("y", "y", "y", "y")
    home("setup", "--undo")
    assert [file.exists() for file in agents] == [False, False]
    assert "Put the options after" in home("setup", "--approvals", "codex", status=2).stderr


def test_no_plain_answers_leave_approvals_counted_but_never_released(home, agents):
    guided("y", "y")
    for answers in itertools.product(["y", "n", ""], repeat=2):
        guided(*answers, "y")
        assert (approvals(home)["enabled"], approvals(home)["review"]) != (True, "required"), answers


def test_codexs_other_hooks_stay_and_a_broken_file_is_refused(home, agents):
    (file := agents[1]).parent.mkdir()
    own = {"note": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}
    file.write_text(json.dumps(own), encoding="utf-8-sig")
    for _ in range(2):
        home("setup", "codex")
        first, ours = json.loads(file.read_text())["hooks"]["Stop"]
        assert (first, "codex_hook" in ours["hooks"][0]["command"]) == (own["hooks"]["Stop"][0], True)
    assert str(file) in approvals(home)["protected"]
    home("setup", "codex", "--undo")
    assert json.loads(file.read_text()) == own
    file.write_text('{"hooks": {"Stop": [7]}}')
    assert "mend it first" in home("setup", "codex", status=1).stderr
    assert file.read_text() == '{"hooks": {"Stop": [7]}}'


def test_doctor_sees_a_changed_opencode_plugin_and_says_where_prompts_are_saved(home, agents):
    home("setup", "opencode", *ON, "--client-asks")
    facts = json.loads(home("doctor", "--json").stdout)
    assert (facts["opencode"], "not with --auto" in facts["opencode_saves_prompts"]) == ("works", True)
    (home.config.parent / "opencode/plugin.js").write_text("// of an older Habitus")
    assert "from another Habitus" in home("doctor", status=1).stdout


def test_the_plugins_cache_is_protected_wherever_it_is(machine):
    terminal.prepare(machine)
    machine.env["CLAUDE_CODE_PLUGIN_CACHE_DIR"] = str(cache := machine.project / "cache")
    assert "not in auto mode" in machine.run("habitus", "setup", "claude", *ON)
    assert str(cache) in approvals(machine)["protected"]
    machine.env["CLAUDE_CODE_PLUGIN_CACHE_DIR"] = str(machine.project / "moved")
    assert "no longer covers the plugin" in machine.run("habitus", "doctor", status=1)


@pytest.mark.parametrize(
    ("mark", "command"),
    [("uv-receipt.toml", "uv tool install"), ("pipx_metadata.json", "pipx install"), ("x", "-m pip")],
)
def test_a_missing_extra_is_added_as_habitus_was_installed(tmp_path, monkeypatch, mark, command):
    (tmp_path / mark).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    said = needs_extra("the settings page", "web")
    assert (command in said, "habitus[web]" in said) == (True, True)
