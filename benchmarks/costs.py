"""What single calls cost, and that the cost stays flat as history and users grow."""

import json
import shlex
import time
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
    count, signals, users = bench.size(3000, 2), bench.size(2000, 2), bench.size(10_000, 50)
    for backend in BACKENDS:
        name = "An unchanged overlay, against `select 1`"
        compare(name, backend, partial(unchanged_overlay, count), partial(select_1, count), "2x")
        name = "A turn and a check at 20,000 signals, against 2,000"
        long, short = (partial(with_history, n, bench.size(500, 1)) for n in (10 * signals, signals))
        compare(name, backend, long, short, "1.3x")
        name = "Peak memory after 100,000 users, against 10,000"
        compare(name, backend, partial(passing_through, 10 * users), partial(passing_through, users), "1.3x")
