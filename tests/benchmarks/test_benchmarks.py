"""The benchmarks count what they say, and refuse a run that lost work. Nothing is timed."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest

import habitus
from benchmarks import costs
from benchmarks.__main__ import PARTS, main
from benchmarks.harness import Bench, Sample
from benchmarks.prompts_saved import Row

FOLDER = Path(__file__).parents[2] / "benchmarks"
WHERE = {"session": "s", "workspace": "/srv/shop"}
SEED = {**WHERE, "tool": "Bash", "args": {"command": "python seed.py"}}
READ = {**WHERE, "tool": "Bash", "args": {"command": "git status && cat seed.py | head"}}
EDIT = {**WHERE, "tool": "Edit", "args": {"file_path": "/srv/shop/seed.py"}}


@pytest.mark.skipif(not os.environ.get("HABITUS_SOAK"), reason="part of the soak")
@pytest.mark.parametrize("part", PARTS)
def test_each_part_passes_its_own_checks_and_prints_its_table(part, tmp_path, capsys):
    main("--tiny", "--only", part, "--chart", str(chart := tmp_path / "chart.png"))
    assert capsys.readouterr().out.count("\n| ") >= 3
    assert chart.exists() == (part == "load")


def test_a_run_that_loses_its_turns_is_void(monkeypatch):
    async def lost(*arguments, **options):
        return SimpleNamespace(counted=True)

    run = partial(anyio.run, costs.with_history, 2, 3, backend="trio")
    assert run().rate > 0
    monkeypatch.setattr(habitus.Turn, "complete", lost)
    with pytest.raises(SystemExit, match="a turn was not stored"):
        run()


def test_each_figure_is_the_median_of_runs_that_take_turns():
    rates = iter([1, 20, 9, 30, 2, 10])

    async def contender():
        return Sample(next(rates))

    assert [each.rate for each in Bench(tiny=True, repeats=3).compare("trio", contender, contender)] == [
        2,
        20,
    ]


@pytest.mark.parametrize(
    ("line", "prompts"),
    [
        ("git status && rg 'a|b > c' src 2>&1 | head", False),
        ("cat a > b", True),
        ("ls\nnpm test", True),
        ('echo "$(make)"', True),
        ("find . -delete", True),
        ("git branch -D topic", True),
    ],
)
def test_only_a_line_that_does_more_than_read_is_a_prompt(line, prompts):
    assert Row("s", "Bash", {"command": line}).prompts is prompts


@pytest.mark.parametrize(
    ("script", "rows", "figure"),
    [
        ("chat.py", [{"set": "prompts", "lang": "en", "text": "Why is the build failing today?"}], "1 of 1"),
        ("prompts_saved.py", [*[SEED] * 4, READ, SEED, EDIT, SEED], "33.3% (2 of 6 prompts)"),
    ],
)
def test_each_measurement_on_a_data_file_runs(tmp_path, script, rows, figure):
    (file := tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = subprocess.run([sys.executable, FOLDER / script, file], capture_output=True, text=True, check=True)
    assert figure in done.stdout


def test_the_server_benchmark_runs(postgres):
    command = [sys.executable, "-m", "benchmarks.postgres", "--tiny"]
    done = subprocess.run(command, cwd=FOLDER.parent, capture_output=True, text=True, check=True)
    assert "Learned allows" in done.stdout
