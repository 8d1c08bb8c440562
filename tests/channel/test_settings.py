"""What a run does to the stored config, and what the command line then says."""

import json
import os
import subprocess
import sys

import pytest

import habitus
from habitus._open import open_as_guest
from tests.channel.test_a_no_holds import CONFIG, Terminal, check, resolve


def habitus_command(path, *words):
    command = [sys.executable, "-m", "habitus", *words]
    env = {
        "HABITUS_DB": str(path),
        "HABITUS_USER": "ada",
        "HOME": str(path.parent.parent),
        "PATH": os.defpath,
    }
    return subprocess.run(command, env=env, input=b"", capture_output=True, check=True).stdout


def is_said_to_be_on(path):
    return json.loads(habitus_command(path, "approvals", "settings", "--json"))["enabled"]


@pytest.mark.parametrize("words", [["run"], ["acp", "--", "cat"]], ids=["run", "acp"])
@pytest.mark.anyio
async def test_a_run_without_a_config_leaves_the_stored_one(path, words):
    config = habitus.Config(approvals=habitus.ApprovalConfig(enabled=True, threshold=7))
    async with habitus.open(path, config=config):
        pass
    habitus_command(path, *words)
    async with habitus.attach(path) as app:
        assert app.config == config


def test_a_run_without_a_config_knows_the_hosts_preferences_but_releases_nothing(path):
    keys = '[preferences.keys."response.units"]\nmetric = "Use metric units."\n'
    with Terminal(path, CONFIG + keys) as host:
        host.learn()
        assert host.ask({"type": "feedback", "id": "f", "key": "response.units", "value": "metric"})["ok"]
    with Terminal(path, None) as bare:
        assert "Use metric units." in bare.ask({"type": "overlay"})["text"]
        assert bare.ask(check("bare"))["verdict"] == "ask"


def test_a_denial_in_a_run_without_a_config_is_as_exact_as_the_hosts(path):
    config, commands = f'profile = "everyday"\n{CONFIG}', ["mkdir docs", "mkdir -m 700 docs"]
    with Terminal(path, config) as host:
        for id, command in enumerate(commands * 2):
            host.ask(check(str(id), command))
            host.ask(resolve(str(id), True))
    with Terminal(path, None) as bare:
        assert bare.ask(check("x", commands[0]) | {"type": "refuse"})["ok"]
    with Terminal(path, config) as host:
        assert [host.ask(check(command, command))["verdict"] for command in commands] == ["ask", "allow"]
        unattended = {"type": "screen", "session": "s", "tool": "bash", "unattended": True}
        assert host.ask(unattended | {"args": {"command": commands[0]}})["verdict"] == "ask"


@pytest.mark.anyio
async def test_a_run_without_a_config_cannot_unlock_the_hosts_settings(path):
    async with habitus.open(path, config=habitus.Config(approvals=habitus.ApprovalConfig(locked=True))):
        pass
    async with open_as_guest(path, policy=habitus.Policy.personal(), config=habitus.Config()) as guest:
        with pytest.raises(habitus.HabitusError, match="locked"):
            await guest.user("ada").approvals.configure(enabled=True)


def test_a_run_without_a_config_evicts_nothing_that_the_host_has_room_for(path):
    room = habitus.Config().approvals.max_entries + 1
    with Terminal(path, f"{CONFIG}max_entries = {room}\n") as host:
        for id in map(str, range(room)):
            host.ask(check(id, tool="weather", args={"city": id}))
            host.ask(resolve(id, True))
    with Terminal(path, None) as bare:
        assert bare.ask(check("x") | {"type": "refuse", "always": True})["always"]
        assert len(bare.ask({"type": "approvals"})["entries"]) == room + 1


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_learning_is_not_said_to_be_off_while_a_terminal_releases(path, end):
    with Terminal(path) as learning:
        learning.learn()
        with Terminal(path, "deadline_ms = 60000\n") as other:
            assert other.ask(check("off"))["verdict"] == "ask"
            assert learning.ask(check("on"))["verdict"] == "allow"
            assert is_said_to_be_on(path)
            assert b"released" in habitus_command(path, "why", "make docs")
            getattr(learning, end)()
            learning.wait()
            assert not is_said_to_be_on(path)
    assert os.path.exists(f"{path}.learning") == (end == "kill")


def test_the_owners_word_and_a_tools_effect_come_through_the_channel(path):
    def search(id, **more):
        return check(id, tool="lookup", args={"q": id}, **more)

    screen = {"type": "screen", "session": "s", "tool": "bash"}
    with Terminal(path) as host:
        host.ask(check("1"))
        assert host.ask(resolve("1", True) | {"always": True})["always"]
        assert host.ask(check("2"))["verdict"] == "allow"
        assert host.ask(screen | {"args": {"command": "make docs"}})["verdict"] is None
        assert host.ask(check("3") | {"type": "refuse", "always": True})["always"]
        assert host.ask(screen | {"args": {"command": "make docs"}})["verdict"] == "ask"
        assert host.ask(screen | {"args": {"command": "sudo ls"}})["verdict"] == "deny"

        for id in "ab":
            host.ask(search(id, effect="read-only"))
            host.ask(resolve(id, True))
        assert host.ask(search("c", effect="read-only"))["verdict"] == "allow"
        assert not host.ask(search("d", effect="destructive"))["counts"]
        assert "`effect`" in host.ask(search("e", effect="harmless"))["message"]
