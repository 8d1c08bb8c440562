"""The database is deleted, replaced or restored under a live host."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from habitus import HabitusError
from tests.faults.effects import CONCISE, ENGLISH, VERBOSITY, teach, verdict

from .outside import query

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "trio"


def cp(source, target):
    """By another process, since closing a database's file drops this one's locks on it."""
    subprocess.run(["cp", "-p", source, target], check=True)


def as_after_a_crash(path, target):
    """The file and its log, as a host that is killed now would leave them."""
    target.parent.mkdir(exist_ok=True)
    for suffix in "", "-wal":
        cp(f"{path}{suffix}", f"{target}{suffix}")
    return target


def restore(backup, path):
    with closing(sqlite3.connect(backup)) as source, closing(sqlite3.connect(path)) as target:
        source.backup(target)


@pytest.mark.parametrize("how", ["deleted", "log deleted", "moved over", "another restored"])
async def test_a_host_refuses_a_file_that_is_no_longer_its_own(opened, path, tmp_path, how):
    async with opened() as app:
        await app.backup(tmp_path / "another")
    path.unlink()
    async with opened(approvals={}) as app:
        await teach(ada := app.user("ada"))
        await app.backup(tmp_path / "backup")
        match how:
            case "deleted":
                path.unlink()
            case "log deleted":
                os.unlink(f"{path}-wal")
            case "moved over":
                (tmp_path / "backup").rename(path)
            case "another restored":
                restore(tmp_path / "another", path)
        assert ((await ada.overlay()).degraded, await verdict(ada, "c")) == ("unavailable", "ask")
        with pytest.raises(HabitusError, match="deleted, replaced or upgraded"):
            await ada.choose(VERBOSITY, "detailed")
        assert not (await app.health()).ok
    assert path.exists() == (how != "deleted")


@pytest.mark.parametrize("then", ["forget", "pause", "nothing"])
@pytest.mark.parametrize("existed", [True, False])
@pytest.mark.parametrize("first", ["read", "write"])
async def test_after_a_restore_no_cache_is_served_or_stored(opened, path, tmp_path, then, existed, first):
    async with opened() as host, opened() as other:
        ada = host.user("ada")
        if existed:
            await ada.choose(VERBOSITY, "concise")
        await other.user("ada").status()
        await host.backup(tmp_path / "backup")
        await ada.choose("response.structure", "bullets")
        restore(tmp_path / "backup", path)
        if then != "nothing":
            await getattr(other.user("ada"), then)()
        if first == "write":
            await ada.record_turn(ENGLISH, id="next")
        expected = CONCISE if existed and then == "nothing" else {}
        assert [(await app.user("ada").overlay()).active for app in (host, other)] == [expected] * 2


async def test_a_backup_that_was_moved_over_the_file_never_gets_the_old_files_log(opened, path, tmp_path):
    async with opened() as host:
        await host.user("ada").choose(VERBOSITY, "concise")
        await host.backup(tmp_path / "backup")
        await host.user("ada").choose(VERBOSITY, "detailed")
        (tmp_path / "backup").rename(path)
        with pytest.raises(HabitusError, match="the old file's log"):
            async with opened():
                pass
    async with opened() as app:
        assert ((await app.user("ada").overlay()).active, (await app.diagnose()).problems) == (CONCISE, ())


async def test_a_new_file_shares_nothing_with_a_host_whose_file_was_deleted(opened, path):
    async with opened() as lost:
        await lost.user("ada").choose(VERBOSITY, "detailed")
        path.unlink()
        async with opened() as new:
            await new.user("ada").choose(VERBOSITY, "concise")
            assert (await lost.user("ada").overlay()).degraded
    async with opened() as app:
        assert ((await app.user("ada").overlay()).active, (await app.diagnose()).problems) == (CONCISE, ())


async def take_backup(how, app, path, backup):
    match how:
        case "habitus backup":
            await app.backup(backup)
        case "vacuum into":
            query(path, "VACUUM INTO ?", str(backup))
        case "page by page":
            restore(path, backup)
        case "cp":
            query(path, "PRAGMA wal_checkpoint(TRUNCATE)")
            cp(path, backup)
    backup.chmod(0o600)


@pytest.mark.parametrize(
    ("how", "checkpoints"),
    [
        *[(how, False) for how in ("habitus backup", "vacuum into")],
        *[(how, True) for how in ("habitus backup", "vacuum into", "page by page", "cp")],
    ],
)
async def test_a_backup_that_was_copied_over_the_file_never_gets_the_old_files_log(
    opened, path, tmp_path, how, checkpoints
):
    backup, crashed = tmp_path / "backup", tmp_path / "crashed" / "habitus.db"
    async with opened() as host:
        await host.user("ada").choose(VERBOSITY, "concise")
        await take_backup(how, host, path, backup)
        await host.user("ada").choose(VERBOSITY, "balanced")
        if checkpoints:
            query(path, "PRAGMA wal_checkpoint(RESTART)")
        await host.user("ada").choose(VERBOSITY, "detailed")
        as_after_a_crash(path, crashed)
    as_after_a_crash(crashed, path)
    cp(backup, path)
    with pytest.raises(HabitusError, match="the old file's log"):
        async with opened():
            pass
    assert path.read_bytes() == backup.read_bytes()
    os.unlink(f"{path}-wal")
    async with opened() as app:
        assert ((await app.user("ada").overlay()).active, (await app.diagnose()).problems) == (CONCISE, ())


@pytest.mark.parametrize("log", ["empty", "in use"])
async def test_a_backup_that_is_copied_under_a_live_host_stays_whole(opened, path, tmp_path, log):
    async with opened() as host:
        await (ada := host.user("ada")).choose(VERBOSITY, "concise")
        await host.backup(backup := tmp_path / "backup")
        await ada.choose(VERBOSITY, "detailed")
        if log == "empty":
            await ada.forget()
        cp(backup, path)
        with pytest.raises(HabitusError, match="deleted, replaced or upgraded"):
            await ada.choose(VERBOSITY, "balanced")
    assert path.read_bytes() == backup.read_bytes()


@pytest.mark.parametrize(
    "outsider", ["SELECT 1", "ANALYZE", "VACUUM", "PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(RESTART)"]
)
@pytest.mark.parametrize("then_writes", [False, True])
async def test_a_files_own_log_is_taken_whatever_another_program_did(
    opened, path, tmp_path, outsider, then_writes
):
    async with opened() as host:
        await host.user("ada").choose(VERBOSITY, "detailed" if then_writes else "concise")
        query(path, outsider)
        if then_writes:
            await host.user("ada").choose(VERBOSITY, "concise")
        crashed = as_after_a_crash(path, tmp_path / "crashed" / "habitus.db")
    as_after_a_crash(crashed, path)
    async with opened() as app:
        assert (await app.user("ada").overlay()).active == CONCISE


async def test_looking_at_the_file_keeps_this_process_s_locks_on_it(opened, path):
    """Without them, another program would take itself for the last one, and delete the log as it closes."""
    script = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM stamp'); c.close()"
    )
    async with opened() as host, opened():
        await host.user("ada").choose(VERBOSITY, "concise")
        subprocess.run([sys.executable, "-c", script, path], check=True)
        assert os.path.getsize(f"{path}-wal")
