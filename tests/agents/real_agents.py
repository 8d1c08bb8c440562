"""`make agents`: the same stories with the real Codex, opencode and Claude, and an older Claude Code.

pytest collects this file only when it is named.
"""

import json
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from habitus._agents.overlay import SENT_BACK
from habitus_codecs.overlay import TAG
from tests.agents import terminal
from tests.agents.machine import until
from tests.agents.real_programs import (
    MODULES,
    Claude,
    Codex,
    NativeTerminal,
    Opencode,
    OpencodeTerminal,
    with_opencode,
    working,
)

pytestmark = pytest.mark.anyio

REFUSED_UNASKED = "Habitus cannot open a prompt here"
YES, NO = "allow_once", "reject_once"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.parametrize("kind", [Codex, Opencode])
async def test_the_fourth_call_runs_unasked_but_only_in_its_directory(machine, kind):
    async with working(agent := kind(machine)) as editor:
        editor.pause = 1.5 if kind is Codex else 0  # the dry run takes a faster answer for no person's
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
        assert (
            played["prompts"] - played["saved"] == 8
        )  # the release may have been too fast to pass for a prompt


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
    async with working(agent := kind(machine), "[approvals]\nediting = true\n") as editor:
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


def with_a_project(machine):
    """A repository with a change to commit, and stand-ins for the package managers that note their calls."""
    (machine.project / "Makefile").write_text("test:\n\t@true\n")
    (machine.project / "package.json").write_text("{}")
    (machine.project / "a.py").write_text("x = 1\n")
    (machine.home / ".gitconfig").write_text("[user]\nname = ada\nemail = ada@localhost\n")
    machine.run("sh", "-c", "git add -A && git commit -qm First && echo 'x = 2' > a.py")
    (programs := machine.root / "bin").mkdir()
    for name in ("npm", "pnpm"):
        (programs / name).write_text(f"#!/bin/sh\necho {name} >> {machine.root}/installs\n")
        (programs / name).chmod(0o755)
    machine.env["PATH"] = f"{programs}:{machine.env['PATH']}"
    (machine.root / "installs").touch()


def commits(machine):
    return int(machine.run("git", "rev-list", "--count", "HEAD"))


def installs(machine):
    return (machine.root / "installs").read_text().split()


def choose(machine, key, value):
    machine.run("habitus", "choose", key, value)


@pytest.fixture
def claude(machine):
    """In a terminal, with approval learning off, and allowed to run any command by itself."""
    terminal.prepare(machine, permissions={"allow": ["Bash"]})
    machine.configure()
    with_a_project(machine)
    machine.run("habitus", "setup", "claude")
    with closing(terminal.Terminal(machine)) as claude:
        yield claude


def test_an_unchecked_commit_is_sent_back_and_goes_through_after_the_tests(machine, claude):
    choose(machine, "work.checks", "before-done")
    claude.bash("git commit -am Second")
    assert (commits(machine), SENT_BACK in machine.model.requests[-1]) == (1, True)
    claude.bash("make test")
    claude.bash("git commit -am Second")
    assert (commits(machine), claude.screen().count("Sent back")) == (2, 1)


def test_npm_install_is_sent_back_once_in_a_pnpm_owners_project(machine, claude):
    choose(machine, "tools.js_packages", "pnpm")
    claude.bash("npm install")
    assert installs(machine) == []
    assert "pnpm" in machine.model.requests[-1].partition(SENT_BACK)[2][:200]
    claude.bash("npm install", terminal.YES)  # the agent insists, so the owner decides
    claude.bash("pnpm install")
    assert (installs(machine), claude.screen().count("Sent back")) == (["npm", "pnpm"], 1)


@pytest.mark.parametrize("kind", [Codex, Opencode, Claude])
async def test_a_habits_reason_reaches_the_model_through_the_proxy(machine, kind):
    with_a_project(machine)
    async with working(agent := kind(machine)) as editor:
        choose(machine, "tools.js_packages", "pnpm")
        assert await editor.say(agent.shell("npm install")) == "end_turn"
        assert "pnpm" in machine.model.requests[-1].partition(SENT_BACK)[2][:200]
        await editor.hears("sent back")
    assert installs(machine) == []


LEARNING = "--approvals", "--waive-review", "--client-asks"


def test_in_opencodes_terminal_the_fourth_call_runs_unasked_and_a_denial_resets(machine):
    with closing(OpencodeTerminal(with_opencode(machine, *LEARNING))) as opencode:
        for answer in (terminal.YES, terminal.NO, *[terminal.YES] * 3):
            opencode.bash("make docs", answer)
        opencode.bash("make docs")
        opencode.bash("make docs", terminal.YES, workdir="sub")
        subjob = machine.model.job(("bash", {"command": "make docs", "description": "Builds"}), kind="subjob")
        opencode.say(
            machine.model.job(("task", {"description": "Docs", "prompt": subjob, "subagent_type": "general"}))
        )
        assert (machine.runs(), machine.runs("sub")) == (6, 1)
    assert json.loads(machine.run("habitus", "doctor", "--json"))["opencode"] == "works"


def test_opencodes_own_answers_teach_nothing_and_a_script_gets_no_release(machine):
    agent = with_opencode(machine, *LEARNING)
    machine.teach()
    with closing(OpencodeTerminal(agent, "--auto")) as opencode:
        opencode.bash("make other")
    machine.run(agent.command[0], "run", agent.shell("make docs") + " From now on, be concise.")
    assert (machine.runs(), machine.counts()) == (1, {"make docs": 3})


def test_opencode_gets_commands_offers_the_overlay_and_habits(machine):
    with_a_project(machine)
    with closing(OpencodeTerminal(with_opencode(machine))) as opencode:
        opencode.say("Fix the test, and from now on keep it short")
        opencode.wait("/learning yes")
        asked = len(machine.model.requests)
        opencode.send("/learning yes")
        until(lambda: "concise" in machine.run("habitus", "status"))
        opencode.send("/feedback tools.js_packages pnpm")
        opencode.wait("pnpm")
        until(lambda: "pnpm" in machine.run("habitus", "status"))
        assert len(machine.model.requests) == asked
        opencode.bash("npm install")
        request = machine.model.requests[-1]
        assert (request.count(f"</{TAG}>"), "/learning" in request, SENT_BACK in request) == (1, False, True)
        assert installs(machine) == []


def test_opencode_runs_an_always_ask_only_after_a_persons_yes(machine):
    agent = with_opencode(machine)
    machine.run("habitus", "approvals", "ask", "make docs")
    with closing(OpencodeTerminal(agent)) as opencode:
        opencode.bash("make docs", terminal.YES)
    assert machine.runs() == 1
    with closing(OpencodeTerminal(agent, "--auto")) as opencode:
        opencode.bash("make docs")
    assert (machine.runs(), REFUSED_UNASKED in machine.model.requests[-1]) == (1, True)
    settings = machine.env["OPENCODE_CONFIG_CONTENT"]
    machine.env["OPENCODE_CONFIG_CONTENT"] = settings.replace('"ask"', '"allow"')
    with closing(OpencodeTerminal(agent)) as opencode:
        opencode.bash("make docs")
        assert (machine.runs(), REFUSED_UNASKED in machine.model.requests[-1]) == (1, True)
        opencode.bash("make other")
    assert machine.runs() == 2


def test_with_habitus_gone_opencode_only_asks(machine):
    agent = with_opencode(machine, *LEARNING)
    machine.teach()
    launch = machine.config.parent / "opencode/launch.js"
    launch.write_text(launch.read_text().replace("bin/python", "bin/removed"))
    with closing(OpencodeTerminal(agent)) as opencode:
        opencode.bash("make docs", terminal.YES)
    assert machine.runs() == 1


@pytest.fixture
def codex(machine):
    """In its own terminal, with the hooks trusted as a person would trust them."""
    agent, program = Codex(machine), MODULES / ".bin/codex"
    with_a_project(machine)
    machine.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    with (machine.home / ".codex/config.toml").open("a") as settings:
        settings.write(f'\n[projects."{machine.project}"]\ntrust_level = "trusted"\n')
    machine.configure()
    machine.run("habitus", "setup", "codex", "--program", program, "--approvals", "--waive-review")
    assert "not trusted yet" in machine.run("habitus", "doctor", status=1)
    with closing(NativeTerminal(machine, program, size=(200, 150))) as codex:
        codex.wait("Trust all")
        codex.until(lambda: "› 2. Trust all" in codex.screen() or codex.press("Down") or time.sleep(1))
        codex.press("Enter")
        codex.wait("Ask Codex")
        codex.agent, codex.program = agent, program
        yield codex


def test_codex_gets_commands_offers_and_an_overlay_that_does_not_pile_up(machine, codex):
    def overlays():
        return machine.model.requests[-1].count(f"</{TAG}>")

    codex.say("Fix the test, and from now on keep it short")
    codex.wait(":learning yes")
    asked = len(machine.model.requests)
    codex.send(":learning yes")
    codex.wait("Blocked by hook")
    assert len(machine.model.requests) == asked
    for question in ("Why is the build failing?", "And the tests?", "And the docs?"):
        codex.say(question)
        assert overlays() == 1
    codex.send("/compact")
    codex.wait("Context compacted")
    codex.say("Go on.")
    assert overlays() == 1
    codex.send(":learning pause")
    codex.wait("Blocked by hook", 2)
    codex.say("And now?")
    assert "is withdrawn" in machine.model.requests[-1]
    assert json.loads(machine.run("habitus", "doctor", "--json"))["codex"] == "works"


def test_codex_keeps_habits_and_neither_counts_nor_releases(machine, codex):
    machine.teach(args={"command": "make test"})
    choose(machine, "tools.js_packages", "pnpm")
    codex.say(codex.agent.shell("npm install"))
    assert (installs(machine), SENT_BACK in machine.model.requests[-1]) == ([], True)
    start = len(machine.model.requests)
    codex.send(codex.agent.shell("make test"))
    codex.wait("Would you like to run")
    codex.until(lambda: "Would you like to run" not in codex.screen() or codex.press("y") or time.sleep(1))
    codex.ends(start)
    assert machine.counts() == {"make test": 3}

    machine.run(codex.program, "exec", ":feedback verbosity concise")  # a script is not the owner
    assert "concise" not in machine.run("habitus", "status")


def test_codex_refuses_an_always_ask_that_it_would_run_unasked(machine, codex):
    machine.run("habitus", "approvals", "ask", "cat Makefile")
    codex.say(codex.agent.job("exec_command", {"cmd": "cat Makefile"}))
    assert REFUSED_UNASKED in machine.model.requests[-1]


def test_with_a_broken_config_codex_works_as_without_us(machine, codex):
    machine.configure("this keeps it from starting")
    codex.say(codex.agent.job("exec_command", {"cmd": "echo still-$((6 * 7))"}))
    assert "still-42" in machine.model.requests[-1]


def test_a_claude_code_that_is_too_old_keeps_its_prompts_and_setup_and_doctor_say_so(machine):
    [old] = MODULES.glob("@anthropic-ai/claude-code-linux-*64/claude")
    machine.env["PATH"] = f"{old.parent}:{machine.env['PATH']}"
    terminal.prepare(machine)
    assert "too old" in machine.run("habitus", "setup", "claude", "--approvals", "--waive-review")
    machine.teach()
    with closing(terminal.Terminal(machine)) as claude:
        claude.bash("make docs", terminal.YES)
    assert "too old" in machine.run("habitus", "doctor", status=1)
