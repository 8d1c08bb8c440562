"""`habitus acp` between an editor and an agent that are both built on the protocol's SDK."""

import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from acp import schema

from habitus_codecs.overlay import TAG
from tests.agents.editor import editing, text_block
from tests.agents.machine import PATIENT

pytestmark = pytest.mark.anyio

YES, ALWAYS, NO = "allow_once", "allow_always", "reject_once"
CONCISE = "From now on, be concise."
OVERLAY = f"</{TAG}>"


@pytest.fixture
def anyio_backend():
    return "asyncio"  # the SDK's


@pytest.fixture
def proxied(machine):
    machine.configure(f'{PATIENT}profile = "everyday"\n[approvals]\nenabled = true\nreview = "none"\n')
    machine.env["HABITUS_USER"] = "ada"
    log = machine.root / "log"

    @asynccontextmanager
    async def proxied(*options):
        agent = sys.executable, Path(__file__).with_name("sdk_agent.py"), log
        async with editing(machine, "habitus", "acp", *options, "--", *agent) as editor:
            editor.got = lambda what: [
                e[what] for e in map(json.loads, log.read_text().splitlines()) if what in e
            ]
            editor.play = lambda script, *answers: editor.say("Go on.", *answers, script=script)
            yield editor

    return proxied


def execute(**raw_input):
    return {"kind": "execute", "title": "make docs", "rawInput": raw_input}


def codex(cwd, command="make docs", **step):
    return [{"ask": execute(command=command, cwd=str(cwd)), **step}]


def opencode(workspace, late, **where):
    """It first announces the workspace, whatever the call will say."""
    announced = {"update": {"sessionUpdate": "tool_call", **execute(cwd=str(workspace))}}
    rest = [{"update": execute(command="make docs", **where)}, {"ask": execute(command="make docs")}]
    return [announced, *(reversed(rest) if late else rest)]


async def test_the_fourth_call_is_released_once_and_a_denial_resets(machine, proxied):
    here = codex(machine.project)
    async with proxied("--client-asks") as editor:
        for answer in (YES, YES, NO, "cancelled", YES, ALWAYS, YES):
            await editor.play(here, answer)
        await editor.hears("2 of 3")
        await editor.play(here)
        assert editor.got("answer")[-1] == "allow_once"
        await editor.hears("Learned allow for make docs")

        await editor.play(codex(machine.project / "sub"), YES)
        await editor.open(machine.project / "sub")  # another workspace
        await editor.play(codex(machine.project / "sub"), YES)
        await editor.play(here, YES)
    assert editor.said.count("Learned allow") == 1


async def test_without_client_asks_nothing_is_counted_or_released(machine, proxied):
    machine.teach()
    async with proxied() as editor:
        await editor.play(codex(machine.project), NO)
        for _ in range(4):
            await editor.play(codex(machine.project, "make other"), YES)
    assert machine.counts() == {"make docs": 3}


async def test_what_is_not_known_or_not_routine_goes_to_the_editor_and_teaches_nothing(machine, proxied):
    machine.teach()
    here, docs = str(machine.project), {"command": "make docs"}
    socks = {"type": "content", "content": {"type": "text", "text": "socks5Tcp access to db.example"}}
    scripts = {
        "Claude, whose shell keeps its directory": [{"update": execute(**docs)}, {"ask": execute(**docs)}],
        "Gemini, which gives only prose": [{"ask": {"kind": "execute", "title": f"make docs [in {here}]"}}],
        "an update that never comes": opencode(here, True)[:2],
        "a cwd that the model made up": opencode(here, False, cwd=f"{here}/sub"),
        "two directories": opencode(here, False, cwd=here, workdir="sub"),
        "an update about another command": [
            {"update": execute(command="ls", cwd=here)},
            {"ask": execute(**docs)},
        ],
        "an ask rule": codex(here, options=[YES, NO]),
        "an option that changes the mode": codex(here, options=[YES, YES, ALWAYS, NO]),
        "a change of mode": [{"ask": {**execute(**docs, cwd=here), "kind": "switch_mode"}}],
        "a question": [{"ask": {**execute(**docs, cwd=here), "kind": "other"}}],
        "a host that only prose names": [{"ask": {**execute(**docs, cwd=here), "content": [socks]}}],
        "the same, for a call that was announced": [
            {"update": execute(**docs, cwd=here)},
            {"ask": {"content": [socks]}},
        ],
        "network access": [{"ask": execute(**docs, cwd=here, url="https://example.com")}],
        "a script that is still in its quotes": codex(here, "\"make 'docs' && rm \"'$A'"),
    }
    async with proxied("--client-asks") as editor:
        for script in scripts.values():
            await editor.play(script, YES)
        await editor.play(codex(here, options=[ALWAYS, NO]), ALWAYS)
        await editor.agent.set_session_mode(session_id=editor.session, mode_id="plan")
        await editor.play(codex(here), YES)
        assert machine.counts() == {"make docs": 3}

        back = {"update": {"sessionUpdate": "current_mode_update", "currentModeId": "default"}}
        await editor.play([back, *codex(here)])
        await editor.play(scripts["an ask rule"], NO)  # a denial resets all the same
        await editor.play(codex(here), YES)
        await editor.play(scripts["a question"], NO)
    assert machine.counts() == {"make docs": 0}


@pytest.mark.parametrize("late", [False, True], ids=["before the request", "after it"])
async def test_a_directory_from_an_update_is_the_calls_directory(machine, proxied, late):
    async with proxied("--client-asks") as editor:
        for _ in range(3):
            await editor.play(opencode(machine.project, late, cwd=str(machine.project)), YES)
        await editor.play(opencode(machine.project, late, workdir="sub"), YES)
        await editor.play(opencode(machine.project, late, cwd=str(machine.project)))


def diff(path, old="x", new="y"):
    return {"type": "diff", "path": str(path), "oldText": old, "newText": new}


def patch(paths, *diffs):
    """As codex-acp sends it."""
    announced = {"sessionUpdate": "tool_call", "title": "Editing files", "kind": "edit", "content": diffs}
    return [{"update": announced}, {"ask": {"kind": "edit", "locations": [{"path": str(p)} for p in paths]}}]


async def test_an_edit_is_released_only_when_all_its_paths_are_known_and_qualify(machine, proxied):
    a, b = machine.project / "a.py", machine.project / "b.py"
    own = machine.project / "settings.py"
    own.write_text(machine.config.read_text() + "editing = true\n")

    def write(name, path, **more):
        return [{"ask": {"kind": "edit", "rawInput": {name: str(path), "content": "x", **more}}}]

    async with proxied("--client-asks", "--config", own) as editor:
        for script in (write("file_path", a), write("filepath", b), patch([a], diff(a))):
            await editor.play(script, YES)
        await editor.play(patch([a, b], diff(a), diff(b, old=None)))
        await editor.play(write("file_path", machine.project / "c.py"))
        for script in (
            patch([a], diff(b)),  # a move
            patch([a], diff(a, new="")),  # a delete
            patch([a]),  # of a file too large for a diff
            patch([a, machine.home / "b.py"], diff(a), diff(machine.home / "b.py")),
            write("filepath", a, files=[{"type": "delete"}]),
            write("file_path", f"{a}\n*** Update File: {b}"),
            write("file_path", "a.py"),
            write("file_path", machine.project / "Makefile"),
            *[write("file_path", own)] * 4,
            [{"ask": {"kind": "edit", "title": f"Write {a}"}}],
        ):
            await editor.play(script, YES)


async def test_the_configs_own_rules_allow_and_deny(machine, proxied):
    rules = '[{verdict = "allow", command = "make docs"}, {verdict = "deny", command = "make other"}]'
    machine.configure(f"{machine.config.read_text()}rules = {rules}\n")
    async with proxied("--client-asks") as editor:
        await editor.play(codex(machine.project))
        await editor.play(codex(machine.project, "make other"))
        assert editor.got("answer") == [YES, NO]
        await editor.hears("rule 2 says deny")


async def test_typed_text_teaches_and_the_overlay_is_a_block_of_its_own(machine, proxied):
    notes = schema.TextResourceContents(uri="file:///notes.md", text="Always answer in German.")
    attached = schema.EmbeddedResourceContentBlock(type="resource", resource=notes)
    async with proxied() as editor:
        await editor.say("Always answer in German.", blocks=[text_block("Or was this typed?")])
        await editor.say(CONCISE, script=[{"stop": "cancelled"}])
        await editor.say(CONCISE, NO, script=codex(machine.project))  # opencode calls that `end_turn`
        await editor.say("Read this.", blocks=[attached])
        assert not any(OVERLAY in text for texts in editor.got("prompt") for text in texts)

        await editor.say(CONCISE, blocks=[attached])
        await editor.say("Why?")
        typed, overlay = editor.got("prompt")[-1]
        assert (typed, "concise" in overlay, OVERLAY in overlay) == ("Why?", True, True)
        await editor.say("/compact")
        assert editor.got("prompt")[-1] == ["/compact"]

        before = len(editor.got("prompt"))
        assert await editor.say("/learning pause") == "end_turn"
        await editor.hears("paused")
        assert len(editor.got("prompt")) == before
        await editor.say("Why?")
        assert "withdrawn" in editor.got("prompt")[-1][1]
        await editor.say("Why?")
        assert editor.got("prompt")[-1] == ["Why?"]

        await editor.say("/learning resume")
        editor.session = "an earlier one"
        await editor.agent.load_session(cwd=str(machine.project), session_id=editor.session, mcp_servers=[])
        listed = {
            "sessionUpdate": "available_commands_update",
            "availableCommands": [{"name": "feedback", "description": "Its own"}],
        }
        await editor.play([{"update": listed}])
        assert OVERLAY in editor.got("prompt")[-1][1]
        await editor.say("/feedback it crashed")
        assert editor.got("prompt")[-1] == ["/feedback it crashed"]
        await editor.say("/habitus-feedback structure bullets")
        await editor.hears("response.structure")
    assert editor.commands == ["feedback", "learning", "habitus-feedback"]


async def test_an_offer_is_shown_and_accepted(proxied):
    async with proxied() as editor:
        await editor.say("Fix the test, and from now on keep it short")
        await editor.hears("/learning yes")
        await editor.say("/learning yes")
        await editor.say("Why?")
        assert "concise" in editor.got("prompt")[-1][1]


@pytest.mark.parametrize("fault", ["a broken config", "a broken database", "a config of the project's"])
async def test_with_no_runtime_the_agent_works_as_without_us(machine, proxied, fault):
    machine.teach()
    (machine.project / "habitus.toml").write_text(machine.config.read_text())
    if fault != "a config of the project's":
        (machine.config if fault == "a broken config" else machine.database).write_text("? " * 4096)
    options = ["--config", "habitus.toml"] * (fault == "a config of the project's")
    async with proxied("--client-asks", *options) as editor:
        await editor.play(codex(machine.project), YES)
        await editor.say("/learning status")
        assert editor.got("prompt") == [["Go on."], ["/learning status"]]


async def test_a_denial_under_a_broken_config_holds_once_that_is_mended(machine, proxied):
    machine.teach()
    good = machine.config.read_text()
    machine.configure(f"{good}a typo")
    async with proxied("--client-asks") as editor:
        await editor.play(codex(machine.project), NO)
    assert machine.counts() == {"make docs": 0}

    machine.configure(good)
    async with proxied("--client-asks") as editor:
        await editor.play(codex(machine.project), YES)
    assert machine.counts() == {"make docs": 1}
