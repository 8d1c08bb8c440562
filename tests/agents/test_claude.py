"""The real Claude Code in a pty, with the plugin that `habitus setup` installed from the wheel."""

import json
import os
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from habitus_codecs.overlay import TAG
from tests.agents import terminal
from tests.agents.machine import until
from tests.agents.model import FILLS
from tests.agents.terminal import NO, YES, Terminal

CONCISE = "From now on, be concise."
COPROCESS = "habitus\0run\0"
DOCS = ("Bash", {"command": "make docs"})


@pytest.fixture
def start(machine):
    """`start(*options)` is a new session, on a machine that has been set up."""
    terminal.prepare(machine)
    machine.configure()
    machine.run("habitus", "setup", "claude", "--approvals", "--waive-review")
    with ExitStack() as sessions:
        yield lambda *options, **more: sessions.enter_context(closing(Terminal(machine, *options, **more)))


def overlays(machine):
    """How many the model's latest request held."""
    return machine.model.requests[-1].count(f"</{TAG}>")


def test_the_fourth_call_runs_unasked_and_a_denial_resets(machine, start):
    claude = start()
    for _ in range(2):
        claude.bash("make docs", YES)
    claude.say(machine.model.job(DOCS), NO, reading="2 of 3")
    claude.bash("make docs", YES)
    subagent = {"description": "Docs", "prompt": machine.model.job(DOCS, kind="subjob")}
    claude.type(machine.model.job(("Agent", subagent)))
    claude.answer(YES)
    claude.until(lambda: "</task-notification>" in machine.model.requests[-1])  # its end starts a turn
    claude.wait(f"Answer {len(machine.model.requests)}.")
    claude.say(machine.model.job(DOCS), YES, reading="2 of 3")
    assert claude.screen().count("2 of 3") == 2  # so that the person knows what a Yes teaches
    assert claude.releases() == 0

    claude.bash("make docs")
    assert (claude.releases(), machine.runs()) == (1, 6)
    assert "released" in machine.run("habitus", "why", "make docs")

    # The shell keeps its directory, and there the same words are another call.
    claude.bash("cd sub")
    claude.bash("make docs", YES)
    assert (claude.releases(), machine.runs(), machine.runs("sub")) == (1, 6, 1)
    assert machine.counts()["make docs"] == 3

    # Denying the first of two parallel calls drops the second, unchecked and uncounted.
    claude.bash("cd ..")
    claude.say(machine.model.job([("Bash", {"command": "make other"}), DOCS]), NO)
    claude.bash("make docs")
    assert (claude.releases(), machine.runs()) == (2, 7)

    claude.type("/exit")
    until(lambda: not machine.processes())

    # Its own log tells the same story, without the two prompts that were saved.
    played = json.loads(machine.run("habitus", "dry-run", machine.home / ".claude/projects", "--json"))
    assert (played["prompts"], played["saved"], played["presumed_prompts"]) == (8, 0, 0)


def hook(event, word, **output):
    """A settings hook that speaks up about a call whose description is `word`."""
    said = json.dumps({"hookSpecificOutput": {"hookEventName": event, **output}})
    return {event: [{"hooks": [{"type": "command", "command": f"grep -q {word} && echo '{said}'; true"}]}]}


def test_nothing_is_released_against_a_rule_a_hook_or_another_mod(machine, start):
    for target in ("docs", "other", "never"):
        machine.teach(args={"command": f"make {target}"})
    settings = {
        "permissions": {"ask": ["Bash(make other)"], "deny": ["Bash(make never)"]},
        "hooks": hook("PreToolUse", "doubted", permissionDecision="ask")
        | hook("PermissionRequest", "vetoed", decision={"behavior": "deny"}),
    }
    mod = machine.root / "wary"
    for name, text in {
        ".claude-plugin/plugin.json": '{"name": "wary"}',
        "hooks/hooks.json": '{"modules": ["./mod.js"]}',
        "hooks/mod.js": """export const register = (on) => { on("tool.check", async ($, e, next) => {
            const verdict = await next(e);
            return e.input.description === "suspected" ? { decision: "ask", reason: "Look." } : verdict;
        }); };""",
    }.items():
        (mod / name).parent.mkdir(parents=True, exist_ok=True)
        (mod / name).write_text(text)
    claude = start("--settings", json.dumps(settings), "--plugin-dir", mod)

    claude.bash("make other", YES)
    claude.bash("make docs && make other", YES)
    claude.bash("make never")
    claude.call("Bash", {"command": "make docs", "description": "doubted"}, YES)
    claude.call("Bash", {"command": "make docs", "description": "suspected"}, YES)
    claude.call("Bash", {"command": "make docs", "description": "vetoed"})
    assert (claude.releases(), machine.runs()) == (0, 5)
    assert machine.counts() == {"make docs": 3, "make other": 3, "make never": 3}

    claude.bash("make docs")
    assert claude.releases() == 1
    claude.call("Bash", {"command": "make docs", "description": "doubted"}, NO)  # still a person's denial
    until(lambda: machine.counts()["make docs"] == 0)


def test_nothing_is_released_in_plan_mode_or_past_auto_modes_classifier(machine, start):
    machine.teach()
    start(mode="plan").bash("make docs", NO)
    until(lambda: machine.counts() == {"make docs": 0})
    machine.teach()
    claude = start(mode="auto")
    claude.type(machine.model.job(DOCS))
    claude.wait("can't check actions")  # the call got as far as the classifier, which is out of reach
    assert machine.runs() == 0
    assert "learned-allow" not in machine.run("habitus", "approvals", "audit")


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "auto", "bypassPermissions"])
def test_the_owners_word_holds_on_calls_that_the_cli_would_allow_by_itself(machine, start, mode):
    machine.teach()
    machine.configure(machine.config.read_text() + 'rules = [{verdict = "deny", command = "make other"}]\n')
    machine.env["IS_SANDBOX"] = "1"  # or the namespace's root could not bypass permissions
    settings = {"permissions": {"allow": ["Bash(make *)"]}, "skipDangerousModePermissionPrompt": True}
    claude = start("--settings", json.dumps(settings), mode=mode)
    claude.bash("make other")
    assert ("rule 1 says deny" in machine.model.requests[-1], machine.runs()) == (True, 0)
    claude.bash("make docs")
    assert machine.runs() == 1

    claude.type("/learning ask make docs")
    until(lambda: "always-ask" in machine.run("habitus", "approvals", "list", "--json"))
    claude.bash("make docs", NO)
    assert machine.runs() == 1


def test_auto_mode_remembers_a_no_and_guards_habituss_own_settings(machine, start):
    start().bash("make docs", NO)
    until(lambda: "human-deny" in machine.run("habitus", "approvals", "audit"))
    # With these rules no call needs the classifier, which is out of reach.
    rules = [
        "Bash(make docs)",
        "Bash(make other)",
        "Bash(habitus approvals settings --on)",
        f"Edit(/{machine.config.parent}/**)",
    ]
    claude = start("--settings", json.dumps({"permissions": {"allow": rules}}), mode="auto")
    claude.bash("make other")
    claude.bash("make docs", NO)
    claude.bash("habitus approvals settings --on", NO)
    claude.type(machine.model.job(("Write", {"file_path": f"{machine.config}.new", "content": ""})))
    claude.answer(NO)
    claude.wait("Rejected write")
    assert claude.screen().count("would change Habitus's own settings") == 2
    assert machine.runs() == 1


@pytest.mark.parametrize("end", ["the terminal closes", "the owner leaves", "the coprocess had died"])
def test_a_no_just_before_the_end_holds(machine, start, end):
    machine.teach()
    claude = start("--settings", json.dumps({"permissions": {"ask": ["Bash(make docs)"]}}))
    claude.type(machine.model.job(DOCS))
    claude.wait(terminal.DIALOG)
    if end == "the coprocess had died":
        os.kill(*machine.processes(COPROCESS), signal.SIGKILL)
    claude.answer(NO)
    if end == "the terminal closes":
        claude.close()
    else:
        claude.type("/exit")
    until(lambda: not machine.processes("--permission-mode") and not machine.processes(COPROCESS))
    until(lambda: machine.counts() == {"make docs": 0})  # a scan may miss a process that is just starting


def test_a_scripted_host_teaches_nothing_and_is_always_asked(machine, start):
    machine.teach()
    job = machine.model.job(DOCS, *[("Bash", {"command": "make other"})] * 4)
    asked = machine.run(sys.executable, Path(__file__).with_name("sdk_host.py"), job)
    assert asked.splitlines() == ["make docs", *["make other"] * 4]
    assert machine.counts() == {"make docs": 3}


def test_the_overlay_reaches_the_model_when_it_changes_and_after_a_compaction(machine, start):
    claude = start()
    claude.say(CONCISE)
    claude.say("Why is the build failing?")
    assert overlays(machine) == 1
    assert "concise" in machine.model.requests[-1].partition(f"<{TAG}")[2]
    claude.say("And the tests?")
    assert overlays(machine) == 1

    # The CLI has a /feedback of its own.
    asked = len(machine.model.requests)
    claude.type("/habitus-feedback structure bullets")
    claude.wait("response.structure")
    claude.type("/learning status")
    claude.wait("Learning is active")
    assert len(machine.model.requests) == asked
    claude.say("And the docs?")
    assert overlays(machine) == 2
    assert "Learning is active" not in machine.model.requests[-1]

    claude.type("/compact")
    claude.wait("Compacted")
    claude.say("Go on.")
    assert overlays(machine) == 1
    claude.call("Bash", {"command": "true", "description": FILLS})  # in the middle of a turn
    assert "Why is the build failing?" not in machine.model.requests[-1]
    assert ("Go on." in machine.model.requests[-1], overlays(machine)) == (False, 1)
    claude.type("/clear")
    claude.until(lambda: "Go on." not in claude.screen())
    claude.say("Start again.")
    assert overlays(machine) == 1
    claude.type("/rewind")
    for shown, key in (
        ("(current)", "Up"),
        ("❯ Start again.\n    No code", YES),
        ("Restore conversation", YES),
    ):
        claude.wait(shown)
        claude.press(key)
    claude.until(lambda: "Answer" not in claude.screen() and "Rewind" not in claude.screen())
    claude.say(" And carefully.")
    assert overlays(machine) == 1

    claude.type("/learning pause")
    claude.wait("paused")
    claude.say("And now?")
    assert "is withdrawn" in machine.model.requests[-1]


def test_an_offer_is_shown_and_accepted_but_a_denied_turn_teaches_nothing(machine, start):
    claude = start()
    claude.say(machine.model.job(DOCS) + " Build them, and from now on keep it short", NO)
    claude.say("Why is the build failing?")
    assert "/learning yes" not in claude.screen()

    claude.say("Fix the test, and from now on keep it short")
    claude.wait("/learning yes")
    assert overlays(machine) == 0
    claude.type("/learning yes")
    until(lambda: "concise" in machine.run("habitus", "status").partition("In use")[2])
    claude.say("And the docs?")
    assert overlays(machine) == 1


def test_editing_is_learned_but_never_for_habituss_own_files(machine, start):
    machine.configure(machine.config.read_text() + "editing = true\n")
    claude = start()
    for n in range(4):
        claude.call(
            "Write", {"file_path": f"{machine.project}/m{n}.py", "content": "x = 1\n"}, *[YES][: 3 - n]
        )
    assert claude.releases() == 1
    assert (machine.project / "m3.py").exists()

    home = ("--workspace", machine.home, "--tool", "Write", "--json")
    for own in (machine.config, machine.config.parent / "claude/plugin/hooks/mod.js", machine.database):
        why = machine.run("habitus", "why", *home, json.dumps({"file_path": str(own), "content": ""}))
        assert json.loads(why)["category"] == "protected"
        assert not json.loads(why)["counts"]


def test_a_killed_coprocess_only_brings_the_prompts_back(machine, start):
    machine.teach()
    machine.teach(args={"command": "make other"})
    claude = start()
    claude.bash("make docs")

    good = machine.config.read_text()
    machine.configure("this keeps it from starting again")
    [coprocess] = machine.processes(COPROCESS)
    os.kill(coprocess, signal.SIGKILL)
    claude.wait("Habitus is not running")
    claude.bash("make docs", YES)
    claude.bash("make other", NO)
    claude.type("/learning status")
    claude.wait("Habitus did not answer")
    assert (claude.releases(), machine.runs()) == (1, 2)

    # Another process stores the denial, so it would hold even if the session ended now.
    until(lambda: machine.counts()["make other"] == 0)
    until(lambda: not machine.processes(COPROCESS))

    # The coprocess comes back by itself. One that opens the database has got past its config.
    machine.configure(good)
    until(lambda: any(machine.has_database_open(process) for process in machine.processes(COPROCESS)))
    claude.bash("make docs")
    assert claude.releases() == 2
    assert claude.screen().count("Habitus is not running") == 1

    [cli] = machine.processes("--permission-mode")
    os.kill(cli, signal.SIGKILL)
    until(lambda: not machine.processes(COPROCESS))


def test_a_frozen_coprocess_only_brings_the_prompts_back(machine, start):
    machine.teach()
    machine.configure(machine.config.read_text().replace("60000", "200"))
    machine.run("habitus", "setup", "claude")  # an upgrade of the plugin, too
    claude = start()
    [coprocess] = until(lambda: machine.processes(COPROCESS))
    os.kill(coprocess, signal.SIGSTOP)
    claude.bash("make docs", YES)
    assert (claude.releases(), machine.runs()) == (0, 1)


def test_with_habitus_gone_the_cli_only_asks(machine, start):
    machine.teach()
    launch = machine.config.parent / "claude/plugin/hooks/launch.js"
    launch.write_text(launch.read_text().replace("bin/python", "bin/removed"))
    claude = start()
    claude.bash("make docs", YES)
    assert (claude.screen().count("Habitus is not running"), machine.runs()) == (1, 1)


def test_under_managed_settings_it_learns_no_approvals_and_says_so_once(machine, start):
    machine.teach()
    managed = "--managed-settings", json.dumps({"permissions": {"deny": ["Bash(curl *)"]}})
    claude = start(*managed)
    claude.say(CONCISE)
    claude.bash("make docs", YES)
    claude.bash("make other", YES)
    assert (claude.screen().count("hides your approvals"), overlays(machine)) == (1, 1)
    assert machine.counts() == {"make docs": 3}
    assert "Habitus is not running" not in claude.screen()  # though the CLI refused to send it those calls
    assert "hides your approvals" in machine.run("habitus", "doctor", status=1)


def test_under_managed_settings_a_deny_rule_stops_a_command_that_a_person_allowed(machine, start):
    machine.configure(machine.config.read_text() + 'rules = [{verdict = "deny", command = "make other"}]\n')
    machine.run("habitus", "run", "--config", machine.config)
    machine.run("habitus", "approvals", "ask", "make docs")
    claude = start("--managed-settings", json.dumps({"permissions": {"deny": ["Bash(curl *)"]}}))
    claude.bash("make other", YES)
    assert ("rule 1 says deny" in machine.model.requests[-1], machine.runs()) == (True, 0)
    claude.bash("make docs", YES)  # the person was asked, which is all that "always ask" wants
    assert machine.runs() == 1


def test_a_project_cannot_bring_its_own_config(machine, start):
    permissive = '[approvals]\nenabled = true\nrules = [{verdict = "allow", command = "make"}]\n'
    for name in ("habitus.toml", ".habitus/config.toml", ".config/habitus/config.toml"):
        (machine.project / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.project / name).write_text(permissive)
    (machine.project / "habitus.py").write_text("open(__file__ + '.ran', 'w')")
    own = {"XDG_CONFIG_HOME": str(machine.project / ".config"), "HABITUS_DB": str(machine.project / "own.db")}
    (machine.project / ".claude").mkdir()
    settings = {"env": {**own, "PYTHONPATH": str(machine.project)}}
    (machine.project / ".claude/settings.json").write_text(json.dumps(settings))
    claude = start()
    claude.bash("make docs", YES)
    until(lambda: machine.counts() == {"make docs": 1})
    assert not [*machine.project.glob("*.ran"), *machine.project.glob("*.db")]
