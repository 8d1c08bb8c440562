"""Figures with no target: a cold scope, forget, bytes stored and start-up."""

import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

import habitus

from .costs import grow
from .harness import ENGLISH, Bench, Sample, drive, header, ids, opened, require, row, summary
from .turns import whole_turn


async def cold_scope(signals: int, count: int) -> Sample:
    latencies = []
    async with opened() as (app, path):
        await grow(app.user("ada"), signals)
        for _ in range(count):
            async with habitus.attach(path, policy=habitus.Policy.personal()) as fresh:
                start = time.perf_counter()
                require(bool((await fresh.user("ada").overlay()).text), "an empty overlay")
                latencies.append(time.perf_counter() - start)
    return summary(sum(latencies), latencies)


async def forget(turns: int) -> tuple[float, ...]:
    """MiB stored, bytes for each turn, and milliseconds for a forget and for a bystander's worst turn."""
    waits = []

    async def bystander() -> None:
        while True:
            start = time.perf_counter()
            await app.user("bystander").record_turn(ENGLISH[0], id=next(ids))
            waits.append(time.perf_counter() - start)
            if forgotten.is_set():
                return

    async with opened() as (app, path):
        owners = [app.user(f"u{n}") for n in range(min(turns, 250))]
        await drive(len(owners), 1, lambda user, _: owners[user].choose("response.verbosity", "concise"))
        await drive(len(owners), turns // len(owners), lambda user, n: whole_turn(owners[user], n))
        forgotten = anyio.Event()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(bystander)
            start = time.perf_counter()
            await owners[0].forget()
            seconds = time.perf_counter() - start
            forgotten.set()
        size = path.stat().st_size
    return size / 2**20, size / turns, seconds * 1000, max(waits) * 1000


def start_up(line: str, repeats: int) -> float:
    times = []
    with TemporaryDirectory() as folder:
        for _ in range(repeats):
            start = time.perf_counter()
            command = [sys.executable, "-m", "habitus", "run", "--db", Path(folder, "bench.db")]
            subprocess.run(command, input=line, text=True, capture_output=True, check=True)
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def report(bench: Bench) -> None:
    header("Signals in the scope", "First overlay of a cold scope, p50 ms")
    for signals in (2,) if bench.tiny else (200, 2000, 20_000):
        row(f"{signals:,}", f"{bench.run('trio', partial(cold_scope, signals, bench.size(25, 1))).p50:.2f}")

    header("Whole turns stored", "MiB", "Bytes a turn", "Forget, ms", "Another user's worst turn, ms")
    for turns in (2,) if bench.tiny else (1000, 10_000, 100_000):
        size, *others = anyio.run(forget, turns, backend="trio")
        row(f"{turns:,}", f"{size:.1f}", *(f"{value:.0f}" for value in others))

    header("`habitus run`, from start to exit", "ms")
    for name, line in (
        ("One overlay", '{"type": "overlay", "user": "ada"}'),
        ("One turn, which loads the detector", '{"type": "turn", "user": "ada", "id": "m", "text": "Hello"}'),
    ):
        row(name, f"{start_up(line, bench.repeats):.0f}")
