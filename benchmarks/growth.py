"""What grows with the data: a cold scope, the chart of prompts, and forgetting."""

import statistics
import time
from functools import partial

import anyio

import habitus

from . import forgetting
from .costs import grow
from .harness import CALL, Bench, Sample, drive, header, ids, opened, require, row, summary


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


async def chart_and_erase(calls: int) -> tuple[float, float]:
    """Seconds of CPU to count one user's calls by day, and then to erase that user."""
    async with opened() as (app, _):
        owner, callers = app.user("ada"), min(calls, 50)
        await drive(
            callers, calls // callers, lambda *_: owner.approvals.check(*CALL, id=next(ids), session="s")
        )
        start = time.process_time()
        days = await owner.approvals.prompts()
        charted = time.process_time()
        await owner.erase()
        erased = time.process_time()
    require(sum(day.asked for day in days) == calls, "the chart missed calls")
    return charted - start, erased - charted


def report(bench: Bench) -> None:
    header("Signals in the scope", "First overlay of a cold scope, p50 ms")
    for signals in (2,) if bench.tiny else (200, 2000, 20_000):
        row(f"{signals:,}", f"{bench.run('trio', partial(cold_scope, signals, bench.size(25, 1))).p50:.2f}")

    header("One user's calls", "The chart, ms of CPU", "An erase, ms of CPU")
    for calls in (2,) if bench.tiny else (5000, 50_000):
        [runs] = bench.rounds(partial(anyio.run, chart_and_erase, calls, backend="trio"))
        row(f"{calls:,}", *(f"{statistics.median(column) * 1000:.1f}" for column in zip(*runs, strict=True)))

    forgetting.report(bench)
