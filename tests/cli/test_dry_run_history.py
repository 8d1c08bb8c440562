"""`habitus dry-run` on session logs. The real agents' own logs are read in tests/agents."""

import json
from itertools import count

import pytest

ACCEPTED = {
    "permissionDecision": {"decision": "accept", "source": "user_temporary", "reasonCode": "bashMiss"}
}
DENIED = {"toolDenialByPerson": True}
_ticks = count()


def stamp():
    return "2026-03-01T{:02}:{:02}:00.000Z".format(*divmod(next(_ticks), 60))


def claude(answer=ACCEPTED, *, tool="Bash", cwd="/ws", result=None, session="s", command="make docs"):
    id, shared = f"toolu_{next(_ticks):024}", {"sessionId": session, "cwd": cwd, "timestamp": stamp()}
    call = {"type": "tool_use", "id": id, "name": tool, "input": {"command": command}}
    outcome = {"type": "tool_result", "tool_use_id": id, "content": result or "", "is_error": bool(result)}
    asked = {"type": "assistant", **shared, "message": {"content": [call]}}
    return [asked] + [{"type": "user", **shared, **(answer or {}), "message": {"content": [outcome]}}] * (
        answer is not None
    )


def codex(name="exec_command", output="Process exited with code 0", **arguments):
    id = f"call_{next(_ticks)}"
    call = {"type": "function_call", "name": name, "call_id": id, "arguments": json.dumps(arguments)}
    answer = {"type": "function_call_output", "call_id": id, "output": output}
    return [{"timestamp": stamp(), "type": "response_item", "payload": payload} for payload in (call, answer)]


def opening(policy):
    context = {"cwd": "/ws", "approval_policy": policy, "sandbox_policy": {"type": "workspace-write"}}
    return [
        {"type": "session_meta", "payload": {"id": "c", "cwd": "/ws"}},
        {"type": "turn_context", "payload": context},
    ]


def several(times, make, *given, **named):
    return [record for _ in range(times) for record in make(*given, **named)]


@pytest.fixture
def save(tmp_path):
    def save(records, name="one.jsonl", end=b"\n"):
        (path := tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(end.join(r if isinstance(r, bytes) else json.dumps(r).encode() for r in records))
        return path

    return save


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
        None,
        {**ACCEPTED, "entrypoint": "sdk-py"},
        {"permissionDecision": {**ACCEPTED["permissionDecision"], "reasonCode": "rule:userSettings"}},
        {"permissionDecision": {"decision": "something new", "source": "user_temporary"}},
    ],
    ids=["unanswered", "a script", "an ask rule", "unknown"],
)
def test_what_no_person_freely_allowed_teaches_nothing(play, answer):
    assert play(several(4, claude, answer) + claude()) == (0, 5)


def test_an_older_log_names_no_decisions_so_prompts_are_assumed(play):
    records = several(2, claude, {}) + claude(
        {}, result="The user doesn't want to proceed with this tool use."
    )
    others = claude({}, tool="TodoWrite") + claude({}, result="<tool_use_error>Bad input</tool_use_error>")
    records += others + several(4, claude, {}, result="Exit code 2")
    assert play(records, "presumed_prompts", "unprompted") == (1, 7, 6, 2)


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


def test_a_history_with_no_prompts_is_played_whole_and_says_so(cli, save):
    said = cli("dry-run", save(opening("never") + several(4, codex, cmd="make docs")), HABITUS_DB=None).stdout
    assert "saved 1 of 4" in said
    assert "For 4 calls the log shows no prompt" in said
    assert "Settings: the everyday profile," in said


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
