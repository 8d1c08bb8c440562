"""Cuts the power at seeded points of an upgrade, and of the turns, denials, forgets and erases after it."""

import copy
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import trio

import habitus
from habitus.testing import Clock
from habitus_actors.storage import schema
from tests.storage.outside import query, raw_bytes, readable

from .disk import STRACE, Disk
from .effects import CONCISE, is_intact
from .size import size

SCHEMA_1 = Path(__file__).parents[1] / "release/schema-1.sql"
USERS = 3
# It says each step once that is acknowledged, and the keys that a forget or an erase is about to wipe.
HOST = f"""
import os, sys, habitus
from habitus.testing import Clock
from habitus_actors.storage import sqlite_file, vaults
sqlite_file._PRAGMAS += tuple(sys.argv[2:])
def say(*words): os.write(1, " ".join(["said:", *words]).encode())
overwrite = vaults._overwrite
vaults._overwrite = lambda tx, owner, old: say("key", old.key.hex()) or overwrite(tx, owner, old)
approvals = habitus.ApprovalConfig(enabled=True, review="none", threshold=2)
config = habitus.Config(approvals=approvals, deadline_ms=60_000, control_deadline_ms=600_000)
with habitus.start(sys.argv[1], policy=habitus.Policy.personal(), config=config, clock=Clock()) as app:
    say("upgraded")
    for n in map(str, range({USERS})):
        owner = app.user("private-" + n, workspace="/private-" + n)
        def answer(id, allowed):
            app.run(owner.approvals.check("bash", dict(command="make docs"), id=id, session="s"))
            assert not app.run(owner.approvals.resolve(id, session="s", allowed=allowed, by="human")).degraded
        assert app.run(owner.record_turn("From now on, be concise.", id="1")).counted
        say("turn", n)
        answer("1", True), answer("2", True)
        say("confirmed", n)
        answer("3", False)
        say("denied", n)
        app.run(owner.forget())
        say("forgotten", n)
        app.run(owner.erase())
        say("erased", n)
"""
STEPS = ("turn", "confirmed", "denied", "forgotten", "erased")


@pytest.fixture
def record(tmp_path):
    if not shutil.which("strace"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs strace")

    def record(*pragmas):
        (folder := tmp_path.resolve() / "live").mkdir()
        (folder / "habitus.db").touch(0o600)
        with closing(sqlite3.connect(folder / "habitus.db")) as connection:
            connection.executescript(SCHEMA_1.read_text())
            connection.execute("PRAGMA journal_mode = WAL")
        disk, log = Disk(folder), tmp_path / "trace"
        host = [sys.executable, "-c", HOST, folder / "habitus.db", *pragmas]
        subprocess.run([*STRACE, "-o", log, *host], check=True, stdout=subprocess.PIPE)
        return disk, log

    return record


async def verify(path, said):
    """A step that was under way may be whole or absent."""
    done = [sum(f"{step} {n}" in said for step in STEPS) for n in range(USERS)]
    ended = max((at for at, line in enumerate(said) if line.startswith(("forgotten", "erased"))), default=0)
    left = raw_bytes(path)
    assert not any(bytes.fromhex(line[4:]) in left for line in said[:ended] if line.startswith("key "))
    assert "upgraded" not in said or b"/srv/shop" not in left

    async with habitus.attach(path, policy=habitus.Policy.personal(), clock=Clock()) as app:
        assert (await app.diagnose()).problems == ()
        ada = app.user("ada", workspace="/srv/shop")
        assert ((await ada.status()).signals, len(await ada.approvals.entries())) == (13, 2)
        for n, steps in enumerate(done):
            owner = app.user(f"private-{n}", workspace=f"/private-{n}")
            active, counts = (await owner.status()).active, [e.count for e in await owner.approvals.entries()]
            assert active in ([{}, CONCISE], [CONCISE], [CONCISE], [CONCISE, {}], [{}], [{}])[steps]
            assert counts in ([[]], [[], [1], [2]], [[2], [0]], [[0]], [[0], []], [[]])[steps]
    opened = readable(path)
    assert not any(f"private-{n}".encode() in opened for n, steps in enumerate(done) if steps == len(STEPS))
    assert is_intact(path) and query(path, "PRAGMA user_version") == [(schema.VERSION,)]


def cut_everywhere(disk, log, folder, cuts):
    """Spread evenly over the steps, which differ greatly in their number of writes."""
    rehearsal, rng, steps = copy.deepcopy(disk), random.Random(0), {}
    for moment, _ in enumerate(rehearsal.events(log)):
        steps.setdefault(sum(not line.startswith("key") for line in rehearsal.said), []).append(moment)
    assert len(steps) == 2 + USERS * len(STEPS)
    shares = [steps[0]] * USERS + list(steps.values())
    chosen = Counter(rng.choice(shares[n % len(shares)]) for n in range(cuts))
    for moment, _ in enumerate(disk.events(log)):
        for seed in range(chosen[moment]):
            disk.cut(random.Random(f"{moment} {seed}"), folder)
            try:
                trio.run(verify, folder / "habitus.db", disk.said)
            except BaseException as error:
                error.add_note(f"cut {seed} at moment {moment}, after {disk.said[-1:]}")
                raise
            shutil.rmtree(folder)


def test_all_that_was_acknowledged_survives_and_nothing_forgotten_does(record, tmp_path):
    cut_everywhere(*record(), tmp_path / "cut", size(40, 1000))


def test_it_does_not_without_syncs(record, tmp_path):
    with pytest.raises((AssertionError, habitus.HabitusError)) as failure:
        cut_everywhere(*record("synchronous = OFF"), tmp_path / "cut", 40)
    assert "at moment" in failure.value.__notes__[0]
