"""Every fenced block of the manual runs. A block or a shell line of a kind that nothing runs is a failure."""

import ast
import asyncio
import inspect
import json
import re
import subprocess
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import habitus
from examples._offline_claude import offline
from habitus.testing import temporary_background
from tests.conftest import EVERYTHING
from tests.docs.pages import PAGES, ROOT, Block, blocks
from tests.docs.scenes import SCENES
from tests.docs.shell import PATIENCE, Shell
from tests.hosts.drivers.base import QUIET
from tests.web.browser.site import require

DIAGRAM = "mermaid"
BLOCKS = [block for page in PAGES for block in blocks(page) if block.language != DIAGRAM]
# The shell lines that cannot run in a test. What each names must still exist.
INSTALL = r'(?:pip|uv tool) install "\.\[([\w-]+)\]"'  # it downloads packages
MAKE = r"make (\w+)"  # it installs, and then runs these very tests, the linters or the benchmarks
BENCHMARK = r"\S*python (?:-m )?(benchmarks[\w./]*?)(?:\.py)?(?: |$)"  # it takes minutes, or outside data
SERVER = r'postgresql://[^\s"]+'  # stands for the tests' own
EVERYDAY = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))


def python(block, request):
    with temporary_background(config=EVERYDAY, policy=EVERYTHING) as app:
        names = {"__name__": "__main__"}
        is_whole_program = block.code.startswith("import ") or "\nimport habitus\n" in block.code
        if not is_whole_program:
            names.update(habitus=habitus, app=app, ada=app.user("ada", workspace="/srv/shop"))
        with SCENES[block.section](names) if block.section in SCENES else nullcontext():
            result = eval(compile(block.code, block.section, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            if inspect.iscoroutine(result):
                asyncio.run(result)
    printed = request.getfixturevalue("capsys").readouterr().out
    assert block.prints in (None, printed)


def toml(block, request):
    Path("habitus.toml").write_text(block.code, encoding="utf-8")
    with temporary_background(config=habitus.Config.load("habitus.toml")) as app:
        assert app.run(app.health()).ok


def jsonl(block, request):
    """Lines with a `type` are the channel's, and others are a dry run's."""
    shell, rows = request.getfixturevalue("shell"), [json.loads(line) for line in block.code.splitlines()]
    if "type" in rows[0]:
        replies = shell.run("habitus run --db assistant.db", block.code).splitlines()
        assert [json.loads(reply)["ok"] for reply in replies] == [True] * len(rows)
    else:
        assert json.loads(shell.run("habitus dry-run - --json", block.code))["prompts"] == len(rows)


def is_excused(line):
    if named := re.match(INSTALL, line):
        return f"\n{named[1]} = [" in (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    if named := re.match(MAKE, line):
        return f"\n{named[1]}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
    named = re.match(BENCHMARK, line)
    return bool(named and find_spec(named[1].replace("/", ".")))


def sh(block, request):
    for line in filter(None, block.code.replace("\\\n", "").splitlines()):
        if line.startswith(".venv/bin/python -m pytest "):
            subprocess.run([sys.executable, *line.split()[1:]], cwd=ROOT, check=True, timeout=PATIENCE)
        elif not is_excused(line):
            assert line.startswith("habitus "), f"nothing runs this: {line}"
            answers = "y\n" * 10 if line.startswith("habitus setup") else ""
            request.getfixturevalue("shell").run(line, answers)


def console(block, request):
    """Each `$` line prints what follows it. What stands after a question was typed."""
    _, *steps = re.split(r"^\$ ", block.code, flags=re.MULTILINE)
    assert steps
    for step in steps:
        line, _, shown = step.partition("\n")
        answer = r"(?<=\[y/N\]: ).*\n"
        printed = request.getfixturevalue("shell").run(line, "".join(re.findall(answer, shown)))
        assert printed.split() == re.sub(answer, "", shown).split(), printed


def nginx(block, request):
    """tests/web/browser/test_deployments.py sends a browser through such a proxy. Here it must parse."""
    folders = "".join(
        f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    server = f"server {{ listen unix:nginx.sock; {block.code} }}"
    Path("nginx.conf").write_text(f"pid nginx.pid; events {{}} http {{ access_log off; {folders} {server} }}")
    subprocess.run([require("nginx"), "-t", "-p", ".", "-c", "nginx.conf", "-e", "stderr"], check=True)


RUNNERS = {runner.__name__: runner for runner in (python, toml, jsonl, sh, console, nginx)}


@pytest.fixture
def shell():
    with TemporaryDirectory() as home, offline(lambda asked: None, home) as environment:
        shell = Shell(Path(home).resolve(), environment)
        shell.with_database()
        yield shell


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in {**QUIET, "REVIEW_API_KEY": "unused"}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: f"{block.section}:{block.language}")
def test_a_block_runs(block, request):
    assert block.language in RUNNERS, "nothing runs a block of this kind"
    if re.search(SERVER, block.code):
        url = request.getfixturevalue("postgres_url")
        block = block._replace(code=re.sub(SERVER, lambda _: url, block.code))
    RUNNERS[block.language](block, request)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("yaml", "a: 1"),
        ("text", "a"),
        ("sh", "true"),
        ("sh", "make nothing"),
        ("sh", "habitus nothing"),
        ("console", "$ echo a\nb"),
    ],
)
def test_a_block_that_is_unknown_or_wrong_fails(language, code, request):
    with pytest.raises(AssertionError):
        test_a_block_runs(Block("", language, code), request)


def test_every_scene_has_a_snippet():
    assert SCENES.keys() <= {block.section for block in BLOCKS if block.language == "python"}
