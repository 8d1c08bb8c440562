"""Measures throughput on PostgreSQL for one and two processes, with SQLite beside it.

    python -m benchmarks.postgres [--tiny]

It starts a cluster of its own, with the server's default durability. Each process runs 64 callers on
trio, and each caller waits for its answer before it sends again. The exit status is 1 if an answer was
degraded or wrong, or if the stored signals differ from the turns that were acknowledged.
"""

import argparse
import itertools
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import anyio

import habitus
from tests.postgres.cluster import Cluster, sql

CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", threshold=2), deadline_ms=60_000
)
CALL = "bash", {"command": "make docs"}
WORKLOADS = {
    "own": "Turns, each user on one process",
    "shared": "Turns, each user on every process",
    "new": "Turns, each from a user who is not cached",
    "allows": "Learned allows",
}


def opened(database):
    return habitus.open(database, policy=habitus.Policy.personal(), config=CONFIG)


async def converse(owner, id):
    turn = await owner.begin_turn("Keep it short from now on", id=id)
    await turn.overlay()
    return (await turn.complete(reply_id=id)).counted


async def release(owner, id):
    return (await owner.approvals.check(*CALL, id=id, session=id)).learned


async def load(database, workload, run, callers, seconds, barrier, process):
    latencies, users, faults = [], set(), 0

    def user(caller, n):
        own = {"shared": "", "new": f"{process}-{n}"}.get(workload, process)
        return app.user(f"{run}-{caller}-{own}")

    async def call(caller):
        nonlocal faults
        for n in itertools.count():
            if (sent := time.perf_counter()) > start + seconds:
                return
            owner = user(caller, n)
            faults += not await (release if workload == "allows" else converse)(owner, f"{process}-{n}")
            latencies.append(time.perf_counter() - sent)
            users.add(owner.scope.user)

    async with opened(database) as app:
        await converse(app.user("warm-up"), f"{run}-{process}")
        for caller, id in itertools.product(range(callers) if workload == "allows" else (), "ab"):
            approvals = user(caller, 0).approvals
            await approvals.check(*CALL, id=id, session="teaching")
            await approvals.resolve(id, session="teaching", allowed=True, by="human")
        await anyio.to_thread.run_sync(barrier.wait, 120)
        start = time.perf_counter()
        async with anyio.create_task_group() as tasks:
            for caller in range(callers):
                tasks.start_soon(call, caller)
        return len(latencies) / (time.perf_counter() - start), latencies, users, faults


def work(*args):
    return anyio.run(load, *args, backend="trio")


async def stored_signals(database, users):
    counts = []

    async def count(names):
        for name in names:
            counts.append((await app.user(name).status()).signals)

    async with opened(database) as app, anyio.create_task_group() as tasks:
        names = iter(users)
        for _ in range(64):
            tasks.start_soon(count, names)
    return sum(counts)


def measure(pool, manager, database, workload, processes, run, callers, seconds):
    job = partial(work, database, workload, run, callers, seconds, manager.Barrier(processes))
    rates, latencies, users, faults = zip(*pool.map(job, range(processes)), strict=True)
    latencies = sorted(itertools.chain(*latencies))
    expected = 0 if workload == "allows" else len(latencies)
    stored = anyio.run(stored_signals, database, set().union(*users), backend="trio")
    if sum(faults) or stored != expected:
        sys.exit(f"{workload}: {sum(faults)} bad answers; {stored} signals stored of {expected}")
    return sum(rates), latencies[len(latencies) * 99 // 100] * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    callers, seconds, repeats = (4, 0.05, 1) if parser.parse_args().tiny else (64, 2.0, 3)
    spawn, runs = multiprocessing.get_context("spawn"), itertools.count()
    with (
        Cluster(durable=True) as cluster,
        tempfile.TemporaryDirectory() as folder,
        spawn.Manager() as manager,
        ProcessPoolExecutor(2, spawn) as pool,
    ):
        [(version,)] = sql(cluster.url("postgres"), "SHOW server_version")
        print(f"PostgreSQL {version.split()[0]}, {os.cpu_count()} cores, {callers} callers a process.")
        print(f"Operations a second (99th percentile): the median of {repeats} runs of {seconds} s.\n")
        print("| Workload | PostgreSQL, 1 process | PostgreSQL, 2 | SQLite, 1 process | SQLite, 2 |")
        print("|---|---|---|---|---|")
        sizes = {}
        for workload, title in WORKLOADS.items():
            url, cells = cluster.fresh(), []
            for database, processes in itertools.product((url, Path(folder, f"{workload}.db")), (1, 2)):
                results = [
                    measure(pool, manager, database, workload, processes, next(runs), callers, seconds)
                    for _ in range(repeats)
                ]
                rate, slow = map(statistics.median, zip(*results, strict=True))
                cells.append(f"{rate:,.0f} ({slow:.0f} ms)")
            print(f"| {title} | {' | '.join(cells)} |", flush=True)
            sizes[workload] = partial(bytes_each, url)
        print(f"\nBytes on the server: {sizes['own']('signals', 'receipts'):.0f} a turn,", end=" ")
        print(
            f"{sizes['allows']('pins', 'audit'):.0f} a call, {sizes['new']('scopes', 'history'):.0f} a scope."
        )


def bytes_each(url, counted, *others):
    """The tables' size with their indexes, for each row of the first."""
    size = " + ".join(f"pg_total_relation_size('{table}')" for table in (counted, *others))
    return sql(url, f"SELECT ({size}) / count(*) FROM {counted}")[0][0]


if __name__ == "__main__":
    main()
