"""What single calls cost, and that the cost stays flat as history and users grow."""

import json
import shlex
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlite_anyio

import habitus
from habitus_codecs.calls import CallReader

from .harness import (
    BACKENDS,
    CALL,
    ENGLISH,
    PATIENT,
    Bench,
    Sample,
    drive,
    header,
    ids,
    opened,
    require,
    row,
    shown,
    summary,
)
from .turns import stored_signals, whole_turn

COMMANDS = (
    "git status",
    "grep -rn 'def open' src | head -20",
    "cd src && python -m pytest -q tests/test_a.py",
)
EVERYDAY_CALLS = (
    ("bash", {"command": "git status && npm test"}),
    ("bash", {"command": "rg -n cart src/0"}),
    ("read", {"file_path": "src/0/part1.ts"}),
)
WHOLE_TREE = (("bash", {"command": "rg -n cart"}),)
TASK = (("bash", {"command": "node seed.js"}),)


async def unchanged_overlay(count: int) -> Sample:
    async def step(caller: int, n: int) -> None:
        require(bool((await turn.overlay()).text), "an empty overlay")

    async with opened() as (app, _):
        await (owner := app.user("ada")).choose("response.verbosity", "concise")
        await (turn := await owner.begin_turn(ENGLISH[0], id="m")).overlay()
        return await drive(1, count, step)


async def select_1(count: int) -> Sample:
    with TemporaryDirectory() as folder:
        connection = await sqlite_anyio.connect(str(Path(folder, "bare.db")))
        sample = await drive(1, count, lambda *_: connection.execute("select 1"))
        await connection.close()
        return sample


async def reading(commands: list[str], ours: bool) -> Sample:
    reader, latencies = CallReader(habitus.ApprovalConfig(shell="extended"), b"secret", ()), []
    with TemporaryDirectory() as folder:
        for command in commands:
            start = time.perf_counter()
            if ours:
                reader.read("bash", {"command": command}, user="ada", workspace=folder, cwd=folder)
            else:
                with suppress(ValueError):
                    shlex.split(command)
            latencies.append(time.perf_counter() - start)
    return summary(sum(latencies), latencies)


async def grow(owner: habitus.Owner, signals: int) -> None:
    await owner.choose("response.verbosity", "concise")
    await drive(1, signals - 1, lambda _, n: owner.record_turn(ENGLISH[n % 4], id=next(ids)))


async def with_history(signals: int, count: int) -> Sample:
    async def step(caller: int, n: int) -> None:
        await whole_turn(owner, n)
        await owner.approvals.check(*CALL, id=next(ids), session="s")

    async with opened() as (app, _):
        await grow(owner := app.user("ada"), signals)
        sample = await drive(1, count, step)
        require((await owner.status()).signals == signals + count, "a turn was not stored")
        return sample


async def passing_through(users: int) -> Sample:
    async with opened() as (app, path):
        sample = await drive(
            50, users // 50, lambda caller, n: app.user(f"u{caller}-{n}").record_turn(ENGLISH[0], id="m")
        )
        require(stored_signals(path) == users + 1, "a turn was not stored")
        return sample


def plant(root: Path, files: int) -> None:
    """A Node project, with 100 source files in each folder, and ten folders in each above."""
    for n in range(files):
        if n % 100 == 0:
            (folder := root.joinpath("src", *str(n // 100))).mkdir(parents=True, exist_ok=True)
        (folder / f"part{n % 100}.ts").touch()
    (root / "package.json").write_text('{"scripts": {"test": "vitest run"}}')
    subprocess.run(["git", "init", "--quiet", root], check=True)


async def in_tree(root: Path, calls: Sequence[tuple[str, dict[str, str]]], count: int) -> Sample:
    async def step(caller: int, n: int) -> None:
        check = await approvals.check(*calls[n % len(calls)], id=next(ids), session="s")
        require(not check.degraded and (check.counts or calls != EVERYDAY_CALLS), "a call was not read")

    config = habitus.Config.everyday(approvals=PATIENT.approvals, deadline_ms=PATIENT.deadline_ms)
    async with opened(config) as (app, _):
        approvals = app.user("ada", workspace=root).approvals
        await step(0, 0)
        return await drive(1, count, step)


async def loop_time(rules: int, count: int) -> Sample:
    """The CPU time that checking a search takes on the event loop's own thread."""
    config = habitus.Config.everyday(approvals=PATIENT.approvals, deadline_ms=PATIENT.deadline_ms)
    with TemporaryDirectory() as folder:
        plant(root := Path(folder), 100)
        (root / ".gitignore").write_text("".join(f"*.out{n}\n" for n in range(rules)))
        async with opened(config) as (app, _):
            approvals, spent = app.user("ada", workspace=root).approvals, []
            for _ in range(count + 1):
                start = time.thread_time()
                check = await approvals.check(*WHOLE_TREE[0], id=next(ids), session="s")
                spent.append(time.thread_time() - start)
                require(check.counts, "a search was not read")
    return summary(sum(spent[1:]), spent[1:])


def report(bench: Bench) -> None:
    def compare(name: str, backend: str, ours: partial, base: partial, target: str) -> None:
        a, b = bench.compare(backend, ours, base)
        ratio = a.memory / b.memory if ours.func is passing_through else b.rate / a.rate
        row(name, backend, shown(a), shown(b), f"{ratio:.2f}x", target)

    header("Cost", "Loop", "Habitus", "Base", "Ratio", "At most")
    commands = list(COMMANDS) * bench.size(1000, 1)
    if bench.commands:
        commands = [json.loads(line)["command"] for line in bench.commands.read_text().splitlines()]
    name = "A signature, against `shlex.split`"
    compare(name, "trio", partial(reading, commands, True), partial(reading, commands, False), "5x")
    with TemporaryDirectory() as large, TemporaryDirectory() as small:
        trees = Path(large), Path(small)
        for tree, files in zip(trees, (100_000, 10_000), strict=True):
            plant(tree, bench.size(files, 2))
        checks = (partial(in_tree, tree, EVERYDAY_CALLS, bench.size(1000, 3)) for tree in trees)
        compare("A check, among 100,000 files, against 10,000", "trio", *checks, "1.3x")
        for what, calls in ("A search of it all", WHOLE_TREE), ("A task", TASK):
            contenders = (partial(in_tree, tree, calls, bench.size(10, 1)) for tree in trees)
            compare(f"{what}, among 100,000 files, against 10,000", "trio", *contenders, "3.5x")
    many, few = (partial(loop_time, rules, bench.size(300, 1)) for rules in (1000, 2))
    compare("The loop's time for a search, with 1,000 ignore rules, against 2", "trio", many, few, "2x")
    count, signals, users = bench.size(3000, 2), bench.size(2000, 2), bench.size(10_000, 50)
    for backend in BACKENDS:
        name = "An unchanged overlay, against `select 1`"
        compare(name, backend, partial(unchanged_overlay, count), partial(select_1, count), "2x")
        name = "A turn and a check at 20,000 signals, against 2,000"
        long, short = (partial(with_history, n, bench.size(500, 1)) for n in (10 * signals, signals))
        compare(name, backend, long, short, "1.3x")
        name = "Peak memory after 100,000 users, against 10,000"
        compare(name, backend, partial(passing_through, 10 * users), partial(passing_through, users), "1.3x")
