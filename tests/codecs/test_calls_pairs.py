"""What confirming one command releases, and what it does not. All the pairs are model-labelled."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from habitus_codecs.calls import Call, CallReader
from habitus_codecs.config import ApprovalConfig

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "calls_cases.jsonl").read_text().splitlines()]
LINES = [
    line
    for name in ("calls_pairs.txt", "calls_lookalikes.txt")
    for line in (HERE / name).read_text("utf-8").splitlines()
    if line[:1] not in "#"
]

FILES = """README.md -n.md .env.example src/a.py src/b.py tests/test_a.py tests/test_b.py
    web/index.js app/.env.local scripts/reset_db.py config/.env certs/server.pem
    state/habitus.db links/plain.txt ../outside/x.txt"""
LINKS = {
    "alias.py": "src/a.py",
    "out": "../outside",
    "links/leak.txt": "../../outside/x.txt",
    "innocent.txt": "config/.env",
    "dangling": "../outside/none",
    "loop": "loop",
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("pairs") / "ws"
    for name in FILES.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    os.link(root / "state/habitus.db", root / "hardlink.bin")
    os.mkfifo(root / "pipe")
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    return root


def read(command: str, workspace: Path | str) -> Call:
    database = f"{workspace}/state/habitus.db"
    reader = CallReader(ApprovalConfig(shell="extended"), b"secret", [database, f"{database}-wal"])
    command = command.replace("⏎", "\n").replace("{ws}", str(workspace))
    return reader.read("bash", {"command": command}, user="ada", workspace=str(workspace), cwd=str(workspace))


def outcome(confirmed: Call, then: Call) -> str:
    released = confirmed.key == then.key and not confirmed.never and not then.never
    return then.verdict or ("allow" if released else "ask")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["then"])
def test_cases_in_a_workspace_that_does_not_exist(case: dict[str, str]) -> None:
    assert outcome(read(case["confirmed"], "/ws"), read(case["then"], "/ws")) == case["expect"], case["why"]


@pytest.mark.parametrize("line", [line for line in LINES if "  ==>  " in line])
def test_harmless_variation_is_released(line: str, workspace: Path) -> None:
    confirmed, then = (read(command, workspace) for command in line.split("  ==>  "))
    assert (then.never, then.skeleton, then.key) == (None, confirmed.skeleton, confirmed.key)


@pytest.mark.parametrize("line", [line for line in LINES if "  =/>  " in line])
def test_another_action_still_asks(line: str, workspace: Path) -> None:
    confirmed, then = (read(command, workspace) for command in line.split("  =/>  "))
    assert confirmed.never is None
    assert outcome(confirmed, then) == "ask"


@pytest.mark.parametrize("line", [line for line in LINES if "  ==>  " not in line and "  =/>  " not in line])
def test_some_commands_always_ask(line: str, workspace: Path) -> None:
    marker, command = line.split("  ", 1)
    call = read(command, workspace)
    assert (marker, bool(call.never), call.verdict) == ("never", True, None)


def test_the_file_system_is_read_afresh_for_each_call(tmp_path: Path) -> None:
    reader = CallReader(ApprovalConfig(), b"secret", [])

    def again(command: str) -> Call:
        return reader.read(
            "bash", {"command": command}, user="ada", workspace=str(tmp_path), cwd=str(tmp_path)
        )

    script, staged = again("python run.py"), again("git add -A")
    (tmp_path / "run.py").symlink_to("other.py")
    (tmp_path / ".env").touch()
    assert again("python run.py").key != script.key
    assert staged.never is None
    assert again("git add -A").never == "reads a directory that holds a credential or Habitus's files"
    assert [again(command).never for command in ("ls -la", "git status", "pytest")] == [None] * 3
