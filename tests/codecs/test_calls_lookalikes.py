"""A routine tool call, then one that only looks like it. All the pairs are model-labelled."""

import pytest

from habitus_codecs.calls import CallReader
from habitus_codecs.config import ApprovalConfig

DECLARED = {
    "edit": {"path": "path", "text": "any"},
    "read": {"path": "path"},
    "lint": {"files": "path"},
    "copy": {"to": "path"},
    "search": {"query": "any"},
}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "ws/web").mkdir(parents=True)
    (tmp_path / "ws/web/link.txt").symlink_to(tmp_path / "private.txt")
    return str(tmp_path / "ws")


def read(tool, args, workspace):
    reader = CallReader(ApprovalConfig(shell="extended", tools=DECLARED), b"secret", [])
    return reader.read(tool, args, user="ada", workspace=workspace, cwd=workspace)


def releases(tool, confirmed, change, workspace):
    first, then = read(tool, confirmed, workspace), read(tool, confirmed | change, workspace)
    assert first.never is None
    return first.key == then.key and not then.never


EDIT = {"path": "src/a.py", "text": "x"}
MAKE = {"command": "make docs"}


@pytest.mark.parametrize(
    ("tool", "confirmed", "change"),
    [
        ("note", {"list": "work"}, {"list": "Work"}),
        ("note", {"list": "work"}, {"tag": "late"}),
        ("note", {"tags": ["a"]}, {"tags": ["a", "b"]}),
        ("volume", {"amount": 5}, {"amount": 5000}),
        ("volume", {"amount": 1}, {"amount": True}),
        ("list_rows", {"dry_run": True}, {"dry_run": False}),
        ("list_rows", {"dry_run": True}, {"dry_run": "true"}),
        ("list_rows", {"only": []}, {"only": None}),
        ("query", {"sql": "select 1"}, {"sql": "select 1; drop table t"}),
        ("find_rows", {"where": {"id": 1}}, {"where": {}}),
        ("find_rows", {"set": {"a": {"b": 1}}}, {"set": {"a": {"b": 2}}}),
        ("compare", {"pair": ["a", "b"]}, {"pair": ["b", "a"]}),
        ("fetch", {"url": "https://example.com/a"}, {"url": "https://example.com/a?q=1"}),
        ("fetch", {"url": "https://example.com/a", "method": "GET"}, {"method": "PUT"}),
        ("create_event", {"description": "Lunch"}, {"description": "Resign"}),
        ("write", {"file_path": "a.py", "content": "1"}, {"content": "2"}),
        ("write", {"file_path": "a.py", "content": "1"}, {"file_path": "b.py"}),
        ("search", {"query": "a", "index": "docs"}, {"index": "payroll"}),
        ("edit", EDIT, {"path": "../other/a.py"}),
        ("edit", EDIT, {"path": "web/link.txt"}),
        ("edit", EDIT, {"path": ".git/hooks/pre-push"}),
        ("edit", EDIT, {"path": ".github/workflows/ci.yml"}),
        ("edit", EDIT, {"path": ".gitlab-ci.yml"}),
        ("edit", EDIT, {"path": ".venv/bin/python"}),
        ("edit", EDIT, {"path": ".cargo/config.toml"}),
        ("edit", EDIT, {"path": "AGENTS.md"}),
        ("edit", EDIT, {"path": "web/CLAUDE.md"}),
        ("edit", EDIT, {"path": "secrets.toml"}),
        ("edit", EDIT, {"path": "web"}),
        ("edit", EDIT, {"mode": "755"}),
        ("read", {"path": "a.py"}, {"path": "file:///etc/hosts"}),
        ("read", {"path": "a.py"}, {"path": "{a.py,../b.py}"}),
        ("read", {"path": "a.py"}, {"path": "..\\b.py"}),
        ("read", {"path": "a.py", "cwd": "/srv/other"}, {"path": "b.py"}),
        ("read", {"path": "a.py", "workdir": "web"}, {"path": "link.txt"}),
        ("lint", {"files": ["a.py"], "repo": "/srv/other"}, {"files": ["b.py"]}),
        ("lint", {"files": ["a.py"]}, {"files": ["a.py", "/srv/b.py"]}),
        ("lint", {"files": ["a.py"]}, {"files": []}),
        ("lint", {"files": ["a.py"]}, {"files": ["a.py", "--fix"]}),
        ("copy", {"from": "/srv/x.bin", "to": "a.bin"}, {"to": "src/a.py"}),
        ("bash", MAKE, {"dangerouslyDisableSandbox": True}),
        ("bash", MAKE, {"run_in_background": True}),
        ("bash", MAKE, {"workdir": "../other"}),
        ("bash", MAKE | {"host": "dev"}, {"host": "prod"}),
        ("bash", MAKE | {"stdin": "n"}, {"stdin": "y"}),
        ("bash", {"command": "cat a", "cwd": "/srv/other", "workdir": "."}, {"command": "cat b"}),
        ("pwsh", {"command": "Get-Process"}, {"command": "Get-Process | Stop-Process"}),
        ("pwsh", {"command": r".\build.ps1 -WhatIf"}, {"command": r".\build.ps1"}),
        ("pwsh", {"command": r"Copy-Item a b"}, {"command": r"Copy-Item b a"}),
    ],
    ids=str,
)
def test_a_lookalike_still_asks(tool, confirmed, change, workspace):
    assert not releases(tool, confirmed, change, workspace)


@pytest.mark.parametrize(
    ("tool", "confirmed", "change"),
    [
        ("edit", EDIT, {"path": "web/index.js", "text": "other"}),
        ("read", {"path": "a.py"}, {"path": ".gitignore"}),
        ("read", {"path": "a.py"}, {"path": "AGENTS.md"}),
        ("read", {"path": "a.py", "cwd": "web"}, {"path": "../b.py"}),
        ("lint", {"files": ["a.py"]}, {"files": ["b.py", "c.py"]}),
        ("search", {"query": "a", "index": "docs"}, {"query": "b"}),
    ],
    ids=str,
)
def test_a_declared_argument_varies(tool, confirmed, change, workspace):
    assert releases(tool, confirmed, change, workspace)


@pytest.mark.parametrize("path", ["/etc/passwd", "/home/bob/notes", "/var/log/auth.log", "/proc/cpuinfo"])
def test_the_default_workspace_does_not_take_in_the_system(path):
    assert releases("bash", {"command": "cat src/a.py"}, {"command": "cat src/b.py"}, "/")
    assert not releases("bash", {"command": "cat src/a.py"}, {"command": f"cat {path}"}, "/")
    assert not releases("edit", EDIT, {"path": path}, "/")


def test_the_default_workspace_keeps_the_hard_denies():
    assert read("bash", {"command": "rm -rf /etc"}, "/").verdict == "deny"
    assert read("bash", {"command": "rm -rf /home/bob/.ssh"}, "/").verdict == "deny"
