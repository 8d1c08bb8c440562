"""Upgrading databases that the first release has really made, on both stores."""

import io
import json
import os
import pty
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import anyio
import pytest

import habitus
from habitus._copy import copy_database
from habitus_actors.storage import schema
from tests.faults.effects import is_intact
from tests.postgres.cluster import sql
from tests.storage.outside import raw_bytes

from . import history
from .history import CALL, USERS, VERBOSITY, WORKSPACES

pytestmark = pytest.mark.anyio

FIRST_RELEASE, SECOND_RELEASE = "ab11543", "7649d3c"
ROOT = Path(__file__).parents[2]
PLAIN = (
    *USERS,
    *WORKSPACES,
    "handbook",
    "pamphlet",
    "concise",
    "bullets",
    "long-term",
    "human-allow",
    "superseded",
)
# Upgrades, and calls `then` after the page of rows whose number is given.
INTERRUPTED = """
import os, signal, sys, habitus
from habitus_actors.storage import sealing
pages, insert = iter(range(int(sys.argv[2]), -1, -1)), sealing.insert
sealing.insert = lambda *args: insert(*args) if next(pages) else os.kill(os.getpid(), signal.SIGKILL)
from habitus_actors.storage import sqlite_file
sqlite_file._PRAGMAS += ("cache_size = 1",)  # so that the file itself is half written
habitus.start(sys.argv[1]).close()
"""


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture(scope="session")
def first(tmp_path_factory):
    """`first("look", database)` starts history.py under the first release."""
    return history_under(FIRST_RELEASE, tmp_path_factory.mktemp("first-release"))


def history_under(release, folder):
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    paths = os.pathsep.join(str(folder / part) for part in (".", "runtime", "codecs", "actors"))
    return lambda *args: subprocess.Popen(
        [sys.executable, history.__file__, *map(str, args)],
        env={**os.environ, "PYTHONPATH": paths},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def answer(process):
    output, _ = process.communicate("\n", timeout=120)
    assert process.returncode == 0
    return json.loads(output)


@pytest.fixture(scope="session")
def old_file(first, tmp_path_factory):
    answer(first("fill", file := tmp_path_factory.mktemp("old") / "habitus.db"))
    return file, answer(first("look", file))


@pytest.fixture(scope="session")
def old_server(first, postgres):
    answer(first("fill", url := postgres.fresh()))
    return url, answer(first("look", url))


@pytest.fixture
def old(request, store_kind, path):
    """A database of schema 1, and what the first release sees in it."""
    if store_kind == "sqlite":
        file, seen = request.getfixturevalue("old_file")
        path.parent.mkdir()
        return shutil.copy(file, path), seen
    url, seen = request.getfixturevalue("old_server")
    return request.getfixturevalue("postgres").fresh(template=url), seen


def version(database):
    if "://" in str(database):
        return sql(database, "SELECT version FROM habitus_schema")[0][0]
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def without_additions(new, old):
    """Today's answers have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: without_additions(new[key], old[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [without_additions(*pair) for pair in zip(new, old, strict=True)]
    return new


async def assert_whole(database, seen):
    assert without_additions(await history.look(database), seen) == seen
    assert version(database) == schema.VERSION


def unsealed(path):
    data = raw_bytes(path)
    return [word for word in PLAIN if word.encode() in data]


@pytest.mark.stores
async def test_what_the_second_release_wrote_shows_as_before(database, tmp_path_factory):
    second = history_under(SECOND_RELEASE, tmp_path_factory.mktemp("second-release"))
    answer(second("fill", database))
    seen = answer(second("look", database))
    assert version(database) == 2 and all(seen[USERS[0]].values())
    await assert_whole(database, seen)


@pytest.mark.stores
async def test_everything_shows_as_before_and_work_goes_on(old):
    database, seen = old
    assert version(database) == 1
    assert all(seen[USERS[0]].values()) and seen["outbox"] == 3
    await assert_whole(database, seen)
    async with history.opened(database) as app:
        ada, pat, fay, eli, cal, wu, ann = (app.user(name, workspace=WORKSPACES[0]) for name in USERS)
        assert (await app.diagnose()).problems == ()
        assert await app.users() == habitus.UserPage(tuple(sorted({*USERS} - {USERS[3], USERS[4]})), 1, None)

        before = (await ada.status()).signals
        await ada.choose(VERBOSITY, "concise", id="choice")
        assert (await ada.status()).signals == before
        assert (await ada.turn("open").complete()).active[VERBOSITY] == "detailed"
        with pytest.raises(habitus.HabitusError, match="idempotency-conflict"):
            scope = app.host.scope(USERS[0], workspace=WORKSPACES[1])
            await app.host.maintain_one(scope, lineage=habitus.Lineage(USERS[0]), id="operation")
        assert (await ada.approvals.resolve("asked", session="s", allowed=True, by="human")).counted
        assert (await ada.approvals.check(*CALL, id="a", session="s")).verdict == "ask"
        assert [entry.standing for entry in await cal.approvals.entries()] == ["outdated"]
        assert (await cal.approvals.check(*CALL, id="new", session="s")).verdict == "ask"
        assert (await app.users()).unnamed == 0

        assert (await fay.forget(id="forget")).replayed
        await eli.approvals.configure(enabled=True)
        await history.confirm(eli)
        assert await eli.approvals.entries() == []
        for owner in fay, eli:
            assert not (await owner.choose(VERBOSITY, "concise", id="choice")).counted
        await pat.forget()
        assert (await pat.status()).paused

        await app.maintain()
        assert (await app.health()).outbox == 0
        for owner in wu, ann:
            [record] = await owner.memories.list()
            assert (await owner.memories.approve(record.proposal.id)).state == "confirmed"


async def test_no_unsealed_copy_is_left_while_it_is_still_open(old):
    path, _ = old
    assert set(PLAIN) - set(unsealed(path)) == {"erased-eli", "calls-only-cal"}
    async with habitus.attach(path):
        assert unsealed(path) == []


@pytest.mark.stores
async def test_it_says_what_to_stop_and_the_older_host_works_on(old, first):
    database, _ = old
    with first("hold", database) as host:
        assert host.stdout.readline() == "open\n"
        for opening in habitus.attach(database), history.opened(database):
            with pytest.raises(habitus.HabitusError, match="Stop every host"):
                async with opening:
                    pass
        assert (version(database), answer(host)) == (1, True)
    async with history.opened(database) as app:
        assert (await app.user("late").status()).signals == 1


@pytest.mark.stores
async def test_new_hosts_that_start_together_upgrade_once(old):
    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(assert_whole, *old)


@pytest.mark.stores
@pytest.mark.parametrize("inserts", [3, 14])
async def test_a_killed_upgrade_is_absent(old, first, inserts):
    database, seen = old
    killed = subprocess.run([sys.executable, "-c", INTERRUPTED, database, str(inserts)])
    assert killed.returncode == -signal.SIGKILL
    assert "://" in str(database) or os.path.getsize(f"{database}-journal")
    assert answer(first("look", database)) == seen
    await assert_whole(database, seen)


@contextmanager
def files_up_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_an_upgrade_that_fills_the_disk_is_absent_and_keeps_no_space(old):
    path, seen = old
    before = raw_bytes(path)
    with files_up_to(len(before) + 8192), pytest.raises(habitus.HabitusError, match="free space"):
        await history.look(path)
    assert (version(path), is_intact(path), len(raw_bytes(path))) == (1, True, len(before))
    await assert_whole(path, seen)


async def test_a_damaged_row_stays_damaged_and_can_be_forgotten(old):
    path, _ = old
    with closing(sqlite3.connect(path)) as outsider, outsider:
        outsider.execute("UPDATE scopes SET body = x'' WHERE CAST(body AS TEXT) LIKE '%paused-pat%'")
    async with history.opened(path) as app:
        assert (await app.diagnose()).problems == ("damaged rows in scopes: 1",)
        await (pat := app.user(USERS[1], workspace=WORKSPACES[0])).forget()
        assert (await pat.status()).paused and (await app.diagnose()).problems == ()


@pytest.mark.parametrize(("seconds", "shown"), [(0, True), (3600, False)])
def test_only_a_long_upgrade_shows_progress_on_a_terminal(old, seconds, shown):
    script = f"import habitus._open as o, habitus._cli as c; o.LONG_UPGRADE = {seconds}; c.main()"
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", script, "users", "--db", old[0]], stderr=theirs, check=True)
    os.write(theirs, b".")
    assert (b"Upgrading the database: 100%" in os.read(ours, 1 << 16)) == shown
    os.close(ours), os.close(theirs)


async def test_a_backup_needs_no_upgrade_and_works_beside_an_older_host(old, first, tmp_path):
    path, seen = old
    with first("hold", path) as host:
        assert host.stdout.readline() == "open\n"
        subprocess.run([sys.executable, "-m", "habitus", "backup", "--db", path, tmp_path / "1"], check=True)
        assert answer(host)
    assert version(path) == version(tmp_path / "1") == 1
    seen = answer(first("look", tmp_path / "1"))  # that host has worked off the outbox
    await assert_whole(tmp_path / "1", seen)
    subprocess.run(
        [sys.executable, "-m", "habitus", "backup", "--db", tmp_path / "1", tmp_path / "2"], check=True
    )
    await assert_whole(tmp_path / "2", seen)


@pytest.mark.parametrize("source", [1, schema.VERSION])
@pytest.mark.parametrize("target_opened", [False, True])
async def test_either_version_is_copied_and_the_source_stays(old, postgres_url, source, target_opened):
    path, seen = old
    if source == schema.VERSION:
        await history.look(path)
    if target_opened:
        async with history.opened(postgres_url):
            pass
    await copy_database(path, postgres_url)
    assert version(path) == source
    await assert_whole(postgres_url, seen)


def test_every_insert_names_its_columns():
    """So that a later version can add one."""
    sources = "".join(file.read_text() for file in Path(schema.__file__).parent.rglob("*.py"))
    assert re.findall(r"INSERT INTO \w+ (?:VALUES|SELECT)|insert\(tx, \"\w+\"", sources) == []
