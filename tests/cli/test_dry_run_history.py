"""`habitus dry-run` on session logs. The real agents' own logs are read in tests/agents."""

import gzip
import io
import json
import subprocess
import sys
import tracemalloc

import pytest

from habitus._approvals.services import CallServices
from habitus._history.files import History, zstd
from habitus._history.long_lines import WHOLE, bounded_lines
from tests.cli.logs import (
    ACCEPTED,
    DENIED,
    OLDER,
    REJECTED,
    claude,
    codex,
    opening,
    scripted,
    several,
    typed,
    write,
)


@pytest.fixture
def save(tmp_path):
    return lambda records, name="one.jsonl", end=b"\n": write(tmp_path / "logs" / name, records, end)


@pytest.fixture
def play(cli, save):
    def play(records, *fields):
        result = cli.json("dry-run", save(records), HABITUS_DB=None)
        return tuple(result[field] for field in ("saved", "prompts", *fields))

    return play


def test_only_what_claude_asked_a_person_about_is_a_prompt(play):
    by_rule = {"permissionDecision": {"decision": "accept", "source": "config"}}
    assert play(several(5, claude) + several(9, claude, by_rule), "unprompted") == (2, 5, 9)
    assert play(several(2, claude) + claude(DENIED) + several(4, claude)) == (1, 7)
    assert play(several(3, claude) + claude(cwd="/ws/sub")) == (0, 4)


@pytest.mark.parametrize(
    "answer",
    [
        {"permissionDecision": {**ACCEPTED["permissionDecision"], "reasonCode": "rule:userSettings"}},
        {"permissionDecision": {"decision": "something new", "source": "user_temporary"}},
    ],
    ids=["an ask rule", "unknown"],
)
def test_what_no_person_freely_allowed_teaches_nothing(play, answer):
    assert play(several(4, claude, answer) + claude()) == (0, 5)


@pytest.mark.parametrize(
    "records",
    [
        lambda: typed("go", "bypassPermissions") + claude(OLDER),
        lambda: typed("go", "auto") + claude(),
        lambda: typed("go", "acceptEdits") + claude(OLDER, tool="Edit", file_path="/ws/a.py"),
        lambda: claude(OLDER, tool="Read", file_path="/ws/a.py"),
        lambda: claude(OLDER, command="git status && rg total"),
        lambda: claude(OLDER, takes=0.3),
        lambda: claude(OLDER, takes=40, runs=39),
        lambda: claude(OLDER, result="<tool_use_error>Bad input</tool_use_error>"),
        lambda: claude({**ACCEPTED, "entrypoint": "sdk-py"}),
        lambda: claude({"toolDenialKind": "user-rejected"}, result=REJECTED),
        lambda: claude(None),
        lambda: opening("never") + scripted(),
        lambda: opening(approvals_reviewer="auto_review") + scripted(),
        lambda: opening({"granular": {"sandbox_approval": False}}) + scripted(),
        lambda: opening() + scripted(escalates=False),
        lambda: opening() + scripted(runs=20),
    ],
)
def test_what_no_person_could_have_been_asked_is_no_prompt(cli, save, records):
    log = save(several(4, records))
    result = cli.json("dry-run", log, HABITUS_DB=None)
    assert (result["prompts"], result["unprompted"]) == (0, 4)
    assert "you were never asked" in cli("dry-run", log, HABITUS_DB=None).stdout


def test_an_older_log_names_no_decisions_so_a_wait_stands_for_a_prompt(play):
    records = several(2, claude, OLDER) + claude(OLDER, result=REJECTED) + several(4, claude, OLDER, runs=10)
    assert play(records, "presumed_prompts") == (1, 7, 7)


def test_a_command_that_has_begun_with_no_wait_is_taken_to_have_a_rule(play):
    assert play(claude(OLDER, takes=9, runs=8) + several(4, claude, OLDER)) == (0, 0)
    bypassed = typed("go", "bypassPermissions") + claude(OLDER, takes=9, runs=8)
    assert play(bypassed + typed("go") + several(4, claude, OLDER)) == (1, 4)


def test_esc_during_a_running_command_is_no_denial(play):
    for esc in (
        claude(OLDER, result=REJECTED, runs=5),
        claude({"toolDenialKind": "user-rejected"}, result=REJECTED),
    ):
        saved, _, denied = play(several(3, claude) + esc + claude(), "released_but_denied")
        assert saved >= 1 and not denied


def test_a_subagent_has_its_sessions_mode(cli, save):
    save(typed("go", "bypassPermissions"), "shop/s.jsonl")
    folder = save(several(4, claude, OLDER), "shop/s/subagents/agent-1.jsonl").parents[3]
    assert cli.json("dry-run", folder, HABITUS_DB=None)["prompts"] == 0


def test_a_logged_edit_changes_the_projects_state(play, tmp_path):
    (project := tmp_path.resolve() / "shop").mkdir()
    (project / "Makefile").write_text("docs:\n\ttrue\ndeploy:\n\ttrue\n")

    def saved(command, edited):
        here = {"cwd": str(project)}
        records = typed("go", "acceptEdits", **here) + several(3, claude, command=command, **here)
        records += claude(OLDER, tool="Edit", file_path=str(project / edited), takes=0, **here)
        return play(records + several(2, claude, command=command, **here))[0]

    assert [saved("make deploy", "a.py"), saved("make docs", "a.py"), saved("make docs", "Makefile")] == [
        1,
        2,
        0,
    ]


def test_a_push_on_another_branch_is_another_action(play, tmp_path):
    (git := tmp_path.resolve() / "shop/.git").mkdir(parents=True)
    (git / "HEAD").write_text("ref: refs/heads/main\n")
    push = {"command": "git push", "cwd": str(git.parent)}
    assert play(several(4, claude, branch="one", **push) + claude(branch="two", **push)) == (1, 5)


def test_codex_calls_that_come_from_a_script_are_read(play):
    records = (
        opening() + several(4, scripted) + scripted(cwd="/ws/sub") + scripted(status="declined") + scripted()
    )
    assert play(records, "released_but_denied") == (2, 7, [14])


@pytest.mark.parametrize(("suffix", "compress"), [(".zst", zstd.compress), (".gz", gzip.compress)])
def test_with_no_argument_it_finds_each_agents_history(cli, save, tmp_path, suffix, compress):
    homes = {
        "HABITUS_DB": None,
        "CLAUDE_CONFIG_DIR": str(tmp_path / "logs/a"),
        "CODEX_HOME": str(tmp_path / "logs/b"),
    }
    assert "found no history" in cli("dry-run", status=1, **homes).stderr
    save(several(2, claude), "a/projects/shop/s.jsonl")
    packed = compress(save(opening() + several(2, scripted)).read_bytes())
    save([packed], f"b/sessions/2026/rollout.jsonl{suffix}")
    save([packed[:-9]], f"b/archived_sessions/cut.jsonl{suffix}")
    said = cli("dry-run", **homes).stdout
    assert "saved 1 of 4" in said and "1 file could not be read to the end" in said


@pytest.mark.parametrize(
    ("count", "call"),
    [
        (200, {"tool": "Write", "file_path": "/ws/a.py", "content": "x" * 250_000}),
        (3000, {"command": "echo " + "x" * 16_000}),
        (1, {"result": "a line\n" * 6_000_000}),
    ],
    ids=["long values", "many calls", "one huge line"],
)
def test_a_history_is_not_held_in_memory(save, count, call):
    log = save(several(count, claude, **call))
    tracemalloc.start()
    with History() as history:
        history.read_paths([log], lambda done, total: None)
        answers = [call.answer for call in history.calls()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answers == ["yes"] * count and peak < log.stat().st_size / 4


@pytest.mark.parametrize("ascii_only", [True, False])
@pytest.mark.parametrize("shift", range(13))
def test_a_huge_line_keeps_its_structure_wherever_it_is_cut(shift, ascii_only):
    text = "x" * shift + '😀\\"é\n' * (WHOLE // 8)
    record = {"before": 1, "text": text, "other": text + "!", "after": {"toolDenialByPerson": True}}
    line = json.dumps(record, ensure_ascii=ascii_only).encode()
    first, second = map(json.loads, bounded_lines(io.BytesIO(line + b"\n{}")))
    assert (first["before"], first["after"], second) == (1, record["after"], {})
    assert first["text"][:1000] == text[:1000] and first["text"] != first["other"]


def test_a_huge_line_of_small_values_is_skipped(play):
    assert play([*several(5, claude), {"values": [0] * WHOLE}], "other_lines") == (2, 5, 1)


LIMITED = """
import resource, sys
import trio
from habitus._cli import dry_run, main

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (int(sys.argv.pop(1)) << 20),) * 2)
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize("spare_megabytes", [10, 25, 40])
def test_too_little_memory_is_one_line(save, tmp_path, spare_megabytes):
    command = [sys.executable, "-c", LIMITED, str(spare_megabytes), "dry-run", save(several(5, claude))]
    done = subprocess.run(command, env={"HOME": tmp_path}, capture_output=True, text=True, timeout=180)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("habitus: out of memory") and done.stderr.count("\n") == 1


def test_each_call_is_read_once(play, monkeypatch):
    read, real = [], CallServices.read
    monkeypatch.setattr(CallServices, "read", lambda *args, **more: read.append(1) or real(*args, **more))
    assert (play(several(5, claude, OLDER)), len(read)) == ((2, 5), 5)


def test_codex_asks_when_a_call_leaves_its_sandbox(play):
    docs = {"cmd": "make docs", "sandbox_permissions": "require_escalated"}
    older = codex("shell", command=["bash", "-lc", "make docs"], with_escalated_permissions=True)
    records = opening("on-request") + several(3, codex, **docs) + older + several(5, codex, cmd="ls")
    assert play(records + codex(**docs, workdir="sub"), "unprompted") == (1, 5, 5)
    denied = several(2, codex, **docs) + codex(output="Wall time: 0.3 seconds\naborted by user", **docs)
    assert play(opening("on-request") + denied + several(2, codex, **docs)) == (
        0,
        5,
    )


def test_a_patch_that_codex_gets_as_a_command_is_an_edit(cli, save, tmp_path):
    records = opening("on-request")
    records[1]["payload"]["sandbox_policy"] = {"type": "read-only"}
    for name in "abcd":
        records += codex(
            cmd=f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {name}.py\n+x\n*** End Patch\nEOF"
        )
    (config := tmp_path / "habitus.toml").write_text('profile = "everyday"\n[approvals]\nediting = true\n')
    result = cli.json("dry-run", save(records + codex(cmd="ls")), "--config", config, HABITUS_DB=None)
    assert (result["saved"], result["prompts"], result["unprompted"]) == (1, 4, 1)


def test_a_log_may_begin_with_a_pasted_image(play):
    assert play([{"parentUuid": None, "type": "user", "image": "x" * 3_000_000}, *several(4, claude)]) == (
        1,
        4,
    )


def test_records_that_it_does_not_know_are_skipped(play, cli, save):
    [call, answer] = claude()
    odd = [
        {"type": "summary", "leafUuid": "u"},
        {**call, "type": "progress"},
        {**call, "message": None},
        {**call, "cwd": "C:\\ws"},
        {**call, "timestamp": 7},
        {"type": "response_item", "payload": {"type": "function_call", "name": "shell", "arguments": "{"}},
        {"type": "attachment", "data": "x" * 3_000_000},
        b"[1]",
        b"\xff",
        json.dumps(answer).encode()[:40],
    ]
    assert play([*odd, *several(4, claude)], "other_lines") == (1, 4, len(odd))
    saved_on_windows = save(
        [b"\xef\xbb\xbf" + json.dumps(call).encode(), answer, b"", *several(3, claude)], end=b"\r\n"
    )
    assert cli.json("dry-run", saved_on_windows, HABITUS_DB=None)["saved"] == 1


def test_a_folder_is_played_by_time_and_a_resumed_session_once(cli, save):
    first, second = several(2, claude), claude(session="t") + claude(DENIED, session="t")
    save([{**record, "sessionId": "t"} for record in first] + second, "shop/a.jsonl")
    save(first, "shop/z.jsonl")
    folder = save([{"display": "not a session log"}], "history.jsonl").parent
    result = cli.json("dry-run", folder, HABITUS_DB=None)
    assert (result["prompts"], result["skeletons"][0]["file"]) == (4, "shop/a.jsonl")
    assert "denied, on line 7 of shop/a.jsonl" in cli("dry-run", folder, HABITUS_DB=None).stdout


def test_the_profile_can_be_tried_on_any_log_and_a_named_setting_wins(cli, save, tmp_path):
    def shell(*options):
        return cli.json("dry-run", save([{"command": "ls"}]), *options, HABITUS_DB=None)["shell"]

    (config := tmp_path / "try.toml").write_text('[approvals]\nshell = "strict"\n')
    assert (shell(), shell("--profile", "everyday")) == ("strict", "extended")
    assert shell("--profile", "everyday", "--config", config) == "strict"
