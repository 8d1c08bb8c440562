import json
import tempfile

import pytest

from habitus import Rule
from tests.cli.live import hosting

DOCS = {"session": "s", "command": "make docs"}


@pytest.fixture
def log(tmp_path):
    def log(rows):
        path = tmp_path / "calls.jsonl"
        path.write_bytes(rows if isinstance(rows, bytes) else "\n".join(map(json.dumps, rows)).encode())
        return path

    return log


@pytest.fixture
def play(cli, log):
    return lambda rows, *options: cli.json("dry-run", log(rows), *options, HABITUS_DB=None)


def channel(id, allowed=None, by="human"):
    call = {"user": "ada", "workspace": "/ws", "session": "s", "id": id}
    check = {"type": "check", **call, "tool": "bash", "args": {"command": "make docs"}}
    return [check] + [{"type": "resolve", **call, "allowed": allowed, "by": by}] * (allowed is not None)


def test_it_counts_what_is_saved_by_skeleton(play):
    commands = [f"cat {name}.py" for name in "abcde"] + ["make docs"] * 4 + ["rm a.py"] * 4
    result = play([{"trajectory": "t", "command": command} for command in commands], "--workspace", "/ws")
    assert (result["prompts"], result["saved"], result["asked"]) == (13, 3, 10)
    assert result["skeletons"] == [
        {"skeleton": "cat <in:path>", "first_line": 4, "saved": 2},
        {"skeleton": "make docs", "first_line": 9, "saved": 1},
    ]
    assert result["still_asked"] == {"not confirmed often enough yet": 6, "never learned: deletes": 4}


def test_the_cap_is_for_each_session(play):
    assert play([DOCS] * 55 + [{**DOCS, "session": "next"}])["saved"] == 51


@pytest.mark.parametrize(("others", "saved"), [(99, 1), (100, 0)])
def test_only_a_hundred_entries_are_kept(play, others, saved):
    crowd = [{**DOCS, "command": f"make target{n}"} for n in range(others)]
    assert play([DOCS] * 3 + crowd + [DOCS], "--workspace", "/ws")["saved"] == saved


def test_entries_expire_by_the_logs_clock(play):
    confirmed = [{**DOCS, "at": "2020-01-01T00:00:00Z"}] * 3
    assert play([*confirmed, {**DOCS, "at": "2020-01-30T00:00:00Z"}])["saved"] == 1
    assert play([*confirmed, {**DOCS, "at": "2020-02-01T00:00:00Z"}])["saved"] == 0


def test_a_denial_resets_and_a_release_that_was_denied_is_reported(play, cli, log):
    assert play([DOCS, DOCS, {**DOCS, "allowed": False}, DOCS, DOCS, DOCS])["saved"] == 0
    rows = [DOCS] * 3 + [{**DOCS, "allowed": False}, DOCS]
    result = play(rows)
    assert (result["saved"], result["released_but_denied"]) == (1, [4])
    assert "1 call that the human denied, on line 4" in cli("dry-run", log(rows), HABITUS_DB=None).stdout


def test_the_channels_lines_are_played_as_they_were_answered(play):
    turn = {"type": "turn", "user": "ada", "id": "m", "text": "hello"}
    rows = [
        turn,
        *channel("1", True),
        *channel("1", True),
        *channel("2", True, "policy"),
        *channel("3", True),
    ]
    result = play(rows + channel("4") + channel("5") + channel("6", False) + channel("7"))
    assert (result["prompts"], result["saved"], result["other_lines"]) == (7, 2, 1)
    assert len(result["released_but_denied"]) == 1


def test_users_and_workspaces_learn_apart(play):
    assert play([DOCS] * 3 + [{**DOCS, "user": "bob"}, {**DOCS, "workspace": "/other"}])["saved"] == 0


def test_it_takes_the_hosts_rules_and_changes_nothing(path, cli, log, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    with hosting(
        path, enabled=False, review="required", rules=(Rule(verdict="deny", command="make test"),)
    ) as host:
        host.run(host.owner().approvals.configure(threshold=2))
    before = path.read_bytes()
    file = log([DOCS] * 5 + [{"command": "make test"}] + [{"command": f"cat {path}"}] * 4)
    result = cli.json("dry-run", file)
    assert (result["saved"], result["denied"], result["threshold"]) == (3, 1, 2)
    assert cli.json("dry-run", file, "--threshold", "4")["saved"] == 1
    assert (path.read_bytes(), list(scratch.iterdir())) == (before, [])


def test_a_config_file_replaces_the_hosts(cli, log, tmp_path):
    config = tmp_path / "try.toml"
    config.write_text('[approvals]\nthreshold = 1\nshell = "extended"\n')
    result = cli(
        "dry-run", log([{"command": "grep 'a b' x.py"}] * 3), "--config", config, "--workspace", "/ws"
    )
    assert "saved 1 of 3 prompts (33.3%)" in result.stdout
    assert result.stderr == "habitus: approval threshold 1 is outside 2..10; using 2\n"


def test_a_log_reads_the_same_however_it_was_saved(play):
    line = b'{"Session": 7, " COMMAND": "make docs", "cwd": null, "exit": 0}\r\n\r\n'
    result = play(b"\xef\xbb\xbf" + line * 4)
    assert (result["saved"], result["unused_fields"]) == (1, ["exit"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"command": "secret', "one JSON object"),
        (b'["secret"]', "one JSON object"),
        ('{"command": "secret"}'.encode("utf-16"), "UTF-8"),
        (b'{"command": "ls"}\r{"command": "secret"}', "CR alone"),
        (b'{"cmd": "secret"}', "`command`"),
        (b'{"type": "secret"}', "unknown type"),
        (b'{"command": "ls", "by": "secret"}', "`by`"),
        (b'{"command": "ls", "allowed": "secret"}', "allowed"),
        (b'{"command": "ls", "at": "secret"}', "`at`"),
        (b'{"command": "ls", "at": 1800000000}', "seconds"),
        (b'{"command": "ls", "workspace": "secret"}', "absolute"),
        (b'{"type": "resolve", "id": "secret"}', "`allowed`"),
    ],
)
def test_a_bad_line_is_named_and_not_quoted(cli, log, line, cause):
    result = cli("dry-run", log(b'{"command": "ls"}\n\n' + line), HABITUS_DB=None, status=1)
    [message] = result.stderr.splitlines()
    assert "line 3: " in message and cause in message and "secret" not in message
    assert result.stdout == ""
