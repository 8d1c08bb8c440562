"""Everyday pairs of calls, across both bash settings, PowerShell, tools and working directories."""

import json
import subprocess
from pathlib import Path

import pytest

from habitus_codecs.calls import Call, CallReader
from habitus_codecs.config import ApprovalConfig

TABLE = Path(__file__).with_name("calls_everyday.txt").read_text("utf-8")
LINES = [line for line in TABLE.splitlines() if line[:1] not in "#"]

FILES = """a.txt b.txt src/a.py src/b.py tests/test_a.py tests/test_b.py conf/.env web/index.js
    scripts/reset_db.py ../outside/notes.txt ../outside/x.py"""
LINKS = {"out": "../outside", "key.txt": "conf/.env", "alias.txt": "b.txt"}
TOOLS = {"read": {"path": "path"}, "write_file": {"path": "path", "content": "any"}, "note": {"body": "any"}}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("everyday") / "ws"
    for name in FILES.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    return root


def read(text: str, workspace: Path) -> Call:
    marker, text = text.split(" ", 1) if text.startswith("@") else ("", text)
    tool, args = "pwsh" if marker == "@ps" else "bash", {"command": text.replace("⏎", "\n")}
    if marker == "@tool":
        tool, given = text.split(" ", 1)
        args = json.loads(given)
    config = ApprovalConfig(shell="strict" if marker == "@strict" else "extended", tools=TOOLS)
    cwd = workspace / marker.partition("=")[2]
    call = CallReader(config, b"secret", []).read(
        tool, args, user="ada", workspace=str(workspace), cwd=str(cwd)
    )
    assert call.never != "could not be read"
    return call


@pytest.mark.parametrize("line", [line for line in LINES if "  ==>  " in line])
def test_harmless_variation_is_released(line: str, workspace: Path) -> None:
    confirmed, then = (read(text, workspace) for text in line.split("  ==>  "))
    assert (confirmed.never, then.never, then.key) == (None, None, confirmed.key)


@pytest.mark.parametrize("line", [line for line in LINES if "  =/>  " in line])
def test_another_action_still_asks(line: str, workspace: Path) -> None:
    confirmed, then = (read(text, workspace) for text in line.split("  =/>  "))
    assert confirmed.never is None
    assert then.never or then.key != confirmed.key


@pytest.mark.parametrize("line", [line for line in LINES if "  ==>  " not in line and "  =/>  " not in line])
def test_some_calls_always_ask(line: str, workspace: Path) -> None:
    marker, text = line.split("  ", 1)
    assert (marker, bool(read(text, workspace).never)) == ("never", True)
