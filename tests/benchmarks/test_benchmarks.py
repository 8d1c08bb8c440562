"""Each benchmark at a tiny size, so that none rots. They check their own results; nothing is timed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.__main__ import PARTS, main

FOLDER = Path(__file__).parents[2] / "benchmarks"
WHERE = {"session": "s", "workspace": "/srv/shop"}
SEED = {**WHERE, "tool": "Bash", "args": {"command": "python seed.py"}}
READ = {**WHERE, "tool": "Bash", "args": {"command": "git status && cat seed.py | head"}}
EDIT = {**WHERE, "tool": "Edit", "args": {"file_path": "/srv/shop/seed.py"}}


@pytest.mark.parametrize("part", PARTS)
def test_each_part_prints_its_table(part, tmp_path, capsys):
    main("--tiny", "--only", part, "--chart", str(chart := tmp_path / "chart.png"))
    assert capsys.readouterr().out.count("\n| ") >= 3
    assert chart.exists() == (part == "load")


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
