"""How many prompts would learning save on a log of an agent's shell commands?

    python benchmarks/prompts_saved.py COMMANDS.jsonl [--top N]

Each line is {"trajectory": ..., "command": ...}. There is one user and one workspace, each trajectory is a
session, every command would prompt, and the human allows every ask. No command is ever run.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Literal

import trio

import habitus

WORKSPACE = "/testbed"
# `python x.py`, or `x.py` as the program. Such a line runs whatever the file says at the time.
RUNS_SCRIPT = re.compile(
    r"\bpython[\d.]* +(?:-[^cm ]\S* +)*\S+\.py\b|(?:^|&&|[;\n]) *(?:\w+=\S* +)*[\w./-]+\.py\b"
)

Row = tuple[str, str]


async def released(rows: list[Row], shell: Literal["strict", "extended"]) -> Counter[str]:
    """How many calls each skeleton released."""
    config = habitus.Config(approvals=habitus.ApprovalConfig(enabled=True, review="none", shell=shell))
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        async with habitus.open(
            Path(folder, "bench.db"), policy=habitus.Policy.personal(), config=config
        ) as app:
            approvals = app.user("owner", workspace=WORKSPACE).approvals
            for number, (session, command) in enumerate(rows):
                check = await approvals.check("bash", {"command": command}, id=str(number), session=session)
                if check.verdict == "allow":
                    counts[check.skeleton] += 1
                elif check.verdict == "ask":
                    await approvals.resolve(str(number), session=session, allowed=True, by="human")
    return counts


async def main(path: Path, top: int) -> None:
    records = map(json.loads, filter(str.strip, path.read_text("utf-8").split("\n")))
    rows = [(record["trajectory"], record["command"]) for record in records]
    logs = {
        "all lines": rows,
        "without Python scripts": [row for row in rows if not RUNS_SCRIPT.search(row[1])],
    }
    for shell in ("extended", "strict"):
        for name, log in logs.items():
            counts = await released(log, shell)
            saved = counts.total()
            print(f"{shell}, {name}: {saved} of {len(log)} saved, {saved / max(1, len(log)):.1%}")
            for skeleton, count in counts.most_common(top if log is rows else 0):
                print(f"{count:8}  {skeleton}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("commands", type=Path)
    parser.add_argument("--top", type=int, default=10, help="how many of the most-released skeletons to list")
    arguments = parser.parse_args()
    trio.run(main, arguments.commands, arguments.top)
