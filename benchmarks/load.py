"""An open loop: turns arrive at random, at a set rate, whether or not the earlier ones are done."""

import random
import time
from functools import partial
from pathlib import Path

import anyio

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
    stalls,
    summary,
)
from .turns import stored_signals

RATES = (100, 200, 300, 400, 500, 600, 800, 1000, 1500, 2000, 3000, 4000)
KNEE_MS = 500


async def offered(rate: int, count: int, users: int) -> Sample:
    """Latency runs from when a turn was due, so a late start counts."""
    chance, latencies = random.Random(rate), []

    async def exchange(user: int, due: float) -> None:
        owner = app.user(f"u{user}")
        turn = await owner.begin_turn(chance.choice(ENGLISH), id=next(ids))
        for _ in range(3):
            await turn.overlay()
        await owner.approvals.check(*CALL, id=next(ids), session="s")
        await turn.complete(reply_id=next(ids))
        latencies.append(time.perf_counter() - due)

    async with opened() as (app, path):
        await drive(users, 1, lambda user, _: app.user(f"u{user}").choose("response.verbosity", "concise"))
        async with stalls() as late, anyio.create_task_group() as tasks:
            start = due = time.perf_counter()
            for _ in range(count):
                due += chance.expovariate(rate)
                if (early := due - time.perf_counter()) > 0:
                    await anyio.sleep(early)
                tasks.start_soon(exchange, chance.randrange(users), due)
        require(stored_signals(path) == 1 + users + count, "a turn was not stored")
        return summary(time.perf_counter() - start, latencies, late)


def report(bench: Bench, chart: Path) -> None:
    header("Turns offered a second", "Loop", "Done", "p50 ms", "p99 ms", "Stall ms")
    curves: dict[str, dict[int, Sample]] = {backend: {} for backend in BACKENDS}
    for backend, curve in curves.items():
        for rate in RATES[: bench.size(len(RATES), 1)]:
            s = curve[rate] = bench.run(
                backend, partial(offered, rate, bench.size(3 * rate, 2), bench.size(1000, 2))
            )
            row(f"{rate:,}", backend, f"{s.rate:,.0f}", f"{s.p50:.1f}", f"{s.p99:.0f}", f"{s.stall:.0f}")
            if s.p50 > KNEE_MS:
                break
    draw(curves, chart)


def draw(curves: dict[str, dict[int, Sample]], chart: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for (backend, curve), color in zip(curves.items(), ("#1f6fb2", "#c8551b"), strict=True):
        for percentile, style in ("p50", "-o"), ("p99", ":"):
            times = [getattr(sample, percentile) for sample in curve.values()]
            axes.plot(list(curve), times, style, color=color, markersize=3, label=f"{backend} {percentile}")
    axes.set(xlabel="Turns offered a second", ylabel="Milliseconds for a turn", yscale="log", xlim=0)
    axes.set_title("Begin, three overlays, a check and complete, over 1,000 users", fontsize=10)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(chart, dpi=110)
