import json
import sqlite3
from contextlib import closing

import pytest

import habitus
from tests.cli.live import HOSTILE, HOSTILE_SHOWN

CONCISE = {"response.verbosity": "concise"}
BE_CONCISE = "From now on, be concise."


def test_the_reads_show_what_the_host_learned(host, cli):
    host.say(BE_CONCISE)
    status = cli.json("status")
    assert (status["mode"], status["active"], status["scope"]["workspace"]) == ("active", CONCISE, "/ws")
    [explained] = cli.json("explain")
    assert (explained["value"], explained["state"], explained["why"]) == ("concise", "active", "you chose it")
    assert cli.json("history")[0]["reason"] == "activated"
    assert cli.json("scopes") == [{"user": "ada", "workspace": "/ws", "preset": "primary"}]
    exported = json.loads(cli("export").stdout)
    assert (exported["format"], exported["records"][0]["value"]) == ("dsh-preference-learning", "concise")
    for command in ("status", "explain", "history"):
        assert "response.verbosity = concise" in cli(command).stdout


def test_status_leads_with_what_is_in_use_released_and_saved(host, cli):
    host.say(BE_CONCISE)
    host.confirm("make docs")
    host.confirm("make lint", 1)
    host.confirm("make bench", 2)
    assert host.check("make docs").learned
    shown = " ".join(cli("status").stdout.split())
    order = (
        "In use response",
        "Runs unasked the check `make docs`",
        "counting 2 entries",
        "1 saved and 6 asked",
        "1 signal",
    )
    assert sorted(order, key=shown.index) == list(order)
    assert "make lint" not in shown


def test_pause_resume_and_rollback_show_in_the_hosts_next_call(host, cli):
    host.say(BE_CONCISE)
    cli("pause")
    assert host.active() == {}
    assert "paused" in cli("explain").stdout
    cli("resume")
    assert host.active() == CONCISE
    assert cli.json("rollback", "Verbosity", "--yes")["rolled_back"] == "concise"
    assert host.active() == {}
    assert "no active value" in cli("rollback", "response.verbosity", "-y").stdout


def test_a_choice_for_everywhere_is_made_shown_and_removed(host, cli):
    host.say("Never use lists")
    assert "for ada, everywhere" in cli("choose", "Verbosity", "CONCISE", "--everywhere").stdout
    assert cli.json("status")["everywhere"] == cli.json("status", "--everywhere")["active"] == CONCISE
    assert "Everywhere: response.verbosity = concise" in cli("explain").stdout
    assert "--everywhere undoes that" in cli("rollback", "verbosity", "-y").stdout
    assert "everywhere stay too" in cli("forget", "-y").stdout
    cli("forget", "--everywhere", "--workspace", "/ws", "-y", status=2)
    assert host.active() == CONCISE
    cli("forget", "--everywhere", "-y")
    assert host.active() == {}


def test_export_all_needs_no_workspace(host, cli):
    for workspace in "/one", "/two":
        host.say(BE_CONCISE, workspace=workspace)
    cli("export", status=2)
    printed = cli("export", "--all").stdout
    assert (json.loads(printed)["format"], "/one" in printed, "/two" in printed) == (
        "habitus-user",
        True,
        True,
    )
    cli("export", "--all", "--workspace", "/one", status=2)


def test_erase_says_when_a_name_had_no_data(host, cli):
    assert "nothing to erase" in cli("erase", "--yes").stdout


def test_damaged_choices_for_everywhere_are_still_erased(host, cli, database):
    cli("choose", "verbosity", "concise", "--everywhere")
    with closing(sqlite3.connect(database, isolation_level=None)) as outsider:
        outsider.execute("UPDATE scopes SET body = x'00ff'")
    assert "(everywhere)" in cli("scopes").stdout
    assert "preferences in 1 scope" in cli("erase", "--yes").stdout
    assert cli.json("status", "--everywhere")["active"] == {}


def test_the_open_offer_is_shown_and_answered(database, cli):
    with habitus.start(database, policy=habitus.Policy.personal(), config=habitus.Config.everyday()) as app:
        ada = app.user("ada", workspace="/ws")
        app.run(ada.observer().hint("response.verbosity", "concise", id="h", lasting=True))
        assert "Keep answers short" in cli("status").stdout
        assert "Said yes to response.verbosity = concise" in cli("answer", "Yes").stdout
        assert app.run(ada.overlay()).active == CONCISE
        assert "no offer is open" in cli("answer", "no", status=1).stderr


@pytest.mark.stores
def test_forget_keeps_approvals_and_erase_does_not(host, cli, store_kind):
    host.say(BE_CONCISE)
    host.say(BE_CONCISE, user="bob")
    host.confirm("make docs")
    forgot = cli("forget", input="y\n")
    assert "Forgot 1 signal and 1 hypothesis of ada in /ws" in forgot.stdout
    assert (host.active(), host.check("make docs").verdict) == ({}, "allow")
    erased = cli("erase", "--yes")
    assert "1 learned approval" in erased.stdout
    assert (host.check("make docs").verdict, host.active(user="bob")) == ("ask", CONCISE)
    for result in (forgot, erased):
        assert ("may still hold their bytes" in result.stderr) == (store_kind == "postgres")


@pytest.mark.parametrize("answer", ["n\n", ""], ids=["no", "end of input"])
def test_destructive_commands_change_nothing_without_a_yes(host, cli, answer):
    host.say(BE_CONCISE)
    host.confirm("make docs")
    for words in (["forget"], ["erase"], ["rollback", "verbosity"], ["approvals", "revoke", "make docs"]):
        assert "nothing was changed" in cli(*words, input=answer, status=1).stderr
    assert (host.active(), host.check("make docs").verdict) == (CONCISE, "allow")


def test_a_workspace_or_preset_is_never_guessed(host, cli, tmp_path, monkeypatch):
    here = str(tmp_path.resolve())
    monkeypatch.chdir(here)
    for where in ({}, {"preset": "night"}, {"workspace": here}):
        host.say(BE_CONCISE, **where)
    assert "--workspace" in cli("forget", "--yes", status=2).stderr
    assert "--preset: night, primary" in cli("forget", "--yes", "--workspace", "/ws/", status=2).stderr
    assert "empty" in cli("forget", "--yes", "--workspace", "", status=2).stderr
    cli("forget", "--yes", "--preset", "night")
    assert (host.active(preset="night"), host.active(), host.active(workspace=here)) == ({}, CONCISE, CONCISE)
    cli("forget", "--yes", "--workspace", ".")
    assert (host.active(), host.active(workspace=here)) == (CONCISE, {})


@pytest.mark.parametrize(("verb", "left"), [("approve", ["confirmed"]), ("reject", [])])
def test_a_memory_proposal_is_answered_by_the_id_that_is_listed(host, cli, verb, left):
    host.propose_memory()
    id = cli("memory", "list").stdout.splitlines()[1].split()[0]
    cli("memory", verb, id, input="n\n", status=1)
    cli("memory", verb, id, "--yes", "--user", "bob", status=1)
    assert host.memories() == ["pending"]
    cli("memory", verb, id, "--yes")
    assert host.memories() == left
    cli("memory", {"approve": "reject", "reject": "approve"}[verb], id, "--yes", status=1)
    assert host.memories() == left


def test_markup_and_escapes_in_a_workspace_show_as_text(host, cli):
    host.say(BE_CONCISE, workspace=HOSTILE)
    host.propose_memory(workspace=HOSTILE)
    host.confirm("make docs", workspace=HOSTILE)
    commands = (
        "status, explain, history, scopes, memory list, approvals list, approvals audit, why make, pause"
    )
    for command in [*commands.split(", "), "approvals revoke make docs", "forget"]:
        output = cli(*command.split(), input="y\n").output
        assert HOSTILE_SHOWN in output, command
        assert output.isascii() and not set(output) & set("\x1b\x07"), command
    raw = cli("approvals", "audit", "--json").stdout
    assert raw.isascii() and "\x1b" not in raw
    assert json.loads(raw)[0]["workspace"] == HOSTILE
    assert r"\x1b[2J" in cli("status", "--db", "/nowhere/\x1b[2J", status=2).stderr
