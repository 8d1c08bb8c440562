"""Whole turns, against designs with one transaction for each event."""

import hashlib
import json
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import habitus
from habitus_actors.storage.sqlite_file import SqliteFile

from . import baselines
from .harness import (
    BACKENDS,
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

SLOW_SYNC = 0.002


@contextmanager
def slow_disk() -> Iterator[None]:
    def slowed(kind: type) -> AbstractContextManager:
        commit = kind.commit
        return patch.object(kind, "commit", lambda tx: (commit(tx), time.sleep(SLOW_SYNC)))

    with slowed(SqliteFile), slowed(baselines.Direct):
        yield


async def whole_turn(owner: habitus.Owner, n: int, overlays: int = 1) -> bool:
    turn = await owner.begin_turn(ENGLISH[n % len(ENGLISH)], id=next(ids))
    for _ in range(overlays):
        await turn.overlay()
    return (await turn.complete(reply_id=next(ids))).counted


def stored_signals(path: Path) -> int:
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT count(*) FROM signals").fetchone()[0]


async def turns(design: Callable, users: int, each: int, slow: bool) -> Sample:
    """Each user has an active preference, so the overlay is recorded, and all three steps write."""
    with slow_disk() if slow else nullcontext():
        async with opened() as (app, path):
            owners = [app.user(f"u{n}") for n in range(users)]
            await drive(users, 1, lambda user, _: owners[user].choose("response.verbosity", "concise"))
            before = stored_signals(path)
            async with design(app, path):
                sample = await drive(users, each, lambda user, n: whole_turn(owners[user], n))
            require(stored_signals(path) - before == users * each, "a turn was not stored")
            return sample


async def channel(users: int, count: int) -> Sample:
    """From the first reply on, so that start-up is left out."""
    turn = {"type": "turn"}
    lines = [
        json.dumps(turn | {"user": f"u{n % users}", "id": str(n), "text": ENGLISH[n // users % 4]}).encode()
        + b"\n"
        for n in range(count + 1)
    ]
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "habitus", "run", "--db", path := Path(folder, "bench.db")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
            run.stdin.write(lines.pop())
            run.stdout.readline()
            start = time.perf_counter()
            replies, _ = run.communicate(b"".join(lines))
            seconds = time.perf_counter() - start
        require(replies.count(b'"ok":true') == count == stored_signals(path) - 1, "a turn was not stored")
    return Sample(count / seconds)


async def bare(users: int, count: int) -> Sample:
    with TemporaryDirectory() as folder, closing(baselines.connect(path := Path(folder, "bare.db"))) as db:
        db.executescript(
            "CREATE TABLE signals (id BLOB UNIQUE, scope TEXT, value TEXT, at INTEGER);"
            "CREATE INDEX by_scope ON signals (scope);"
            "CREATE TABLE hypotheses (scope TEXT PRIMARY KEY, count INTEGER)"
        )
        latencies = []
        for n in range(count):
            start, scope = time.perf_counter(), f"u{n % users}"
            db.execute("BEGIN IMMEDIATE")
            db.execute(
                "INSERT INTO signals VALUES (?, ?, 'en', ?)", (hashlib.sha256(b"%d" % n).digest(), scope, n)
            )
            db.execute(
                "INSERT INTO hypotheses VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1", (scope,)
            )
            db.execute("COMMIT")
            latencies.append(time.perf_counter() - start)
        require(stored_signals(path) == count, "an event was not stored")
    return summary(sum(latencies), latencies)


def report(bench: Bench) -> None:
    header("Whole turns", "Loop", "Habitus", "Baseline", "Speed", "Stall", "Target")
    for name, users, each, slow, baseline, target in (
        ("1 user", 1, 1000, False, baselines.blocking, "0.8x"),
        ("64 users", 64, 40, False, baselines.blocking, "2x, 0.1x"),
        ("1,000 users", 1000, 4, False, baselines.blocking, "2x, 0.1x"),
        ("64 users, slow sync", 64, 10, True, baselines.blocking, "15x"),
        ("1,000 users, slow sync", 1000, 1, True, baselines.blocking, "15x"),
        ("64 users, against aiosqlite", 64, 20, False, baselines.locked, "5x"),
    ):
        if bench.quick and (users == 1000 or baseline is baselines.locked):
            continue
        each = each // 2 if bench.quick else each
        load = min(users, bench.size(users, 2)), bench.size(each, 2), slow
        for backend in ("asyncio",) if baseline is baselines.locked else BACKENDS[: 1 if bench.quick else 2]:
            ours, theirs = bench.compare(
                backend, partial(turns, baselines.actors, *load), partial(turns, baseline, *load)
            )
            stall = ours.stall / theirs.stall if theirs.stall else 0
            speed = ours.rate / theirs.rate
            row(name, backend, shown(ours), shown(theirs), f"{speed:.2f}x", f"{stall:.2f}x", target)
    load = 64, bench.size(5000 if bench.quick else 20_000, 8)
    ours, theirs = bench.compare("trio", partial(channel, *load), partial(bare, *load))
    speed = f"{ours.rate / theirs.rate:.2f}x"
    row("`habitus run`, against bare SQLite", "trio", f"{ours.rate:,.0f}", shown(theirs), speed, "–", "1.5x")
