"""`habitus restore` brings back a backup, but no release that its owner has withdrawn since."""

import json
import os
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from habitus import HabitusError
from habitus._cli import database as commands
from habitus_actors.storage.restore import restore
from tests.faults.effects import CALL, CONCISE, VERBOSITY, confirm, cut_off, teach, verdict

from .outside import query
from .test_replaced import as_after_a_crash, cp

pytestmark = pytest.mark.trio


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture
def backed_up(opened, tmp_path):
    """Ada and Bo each have a choice and a release in the backup. Ada has chosen otherwise since."""

    async def backed_up():
        async with opened(approvals={}) as app:
            for user in "ada", "bo":
                await teach(app.user(user))
            await app.backup(tmp_path / "backup")
            await app.user("ada").choose(VERBOSITY, "detailed")
        return tmp_path / "backup"

    return backed_up


async def deny(owner):
    await owner.approvals.check(*CALL, id="no", session="s")
    await owner.approvals.resolve("no", session="s", allowed=False, by="human")


async def deny_and_approve_once(owner):
    await deny(owner)
    await confirm(owner, "yes")


async def revoke(owner):
    await owner.approvals.revoke((await owner.approvals.why(*CALL)).key)


WITHDRAWALS = [deny, deny_and_approve_once, revoke, lambda owner: owner.erase()]


@pytest.mark.parametrize("withdraw", WITHDRAWALS)
async def test_a_release_that_was_withdrawn_does_not_come_back(opened, path, backed_up, withdraw):
    backup = await backed_up()
    before = backup.read_bytes()
    async with opened(approvals={}) as app:
        await withdraw(app.user("ada"))
    assert restore(backup, path).withheld == 1
    async with opened(approvals={}) as app:
        assert [await verdict(app.user(user), "next") for user in ("ada", "bo")] == ["ask", "allow"]
        assert ((await app.user("ada").overlay()).active, (await app.diagnose()).problems) == (CONCISE, ())
    assert backup.read_bytes() == before
    assert not list(path.parent.glob("*restore*")) and not list(backup.parent.glob("backup?*"))


async def test_a_pause_a_switch_and_an_ask_still_hold(opened, path, backed_up):
    backup = await backed_up()
    async with opened(approvals={}) as app:
        await app.user("ada").approvals.check(*CALL, id="asked", session="s", direct=True)
        for workspace in "/", "/new":
            await app.user("cy", workspace=workspace).pause()
        await app.user("bo").pause()
        await app.user("dee").approvals.configure(enabled=False)
    assert restore(backup, path).withheld == 0
    async with opened(approvals={}) as app:
        assert [await verdict(app.user("ada"), id) for id in ("asked", "next")] == ["ask", "allow"]
        assert (await app.user("bo").overlay()).active == {}
        assert (await app.user("cy", workspace="/new").status()).paused
        assert not (await app.user("dee").approvals.settings()).enabled
        await app.user("bo").resume()
        assert (await app.user("bo").overlay()).active == CONCISE


@pytest.mark.parametrize("state", ["deleted", "garbage", "cut short", "copied over"])
async def test_it_replaces_a_database_that_cannot_be_read(opened, path, tmp_path, backed_up, state):
    backup = await backed_up()
    async with opened() as app:
        await app.user("ada").choose(VERBOSITY, "balanced")
        crashed = as_after_a_crash(path, tmp_path / "crashed" / "habitus.db")
    match state:
        case "deleted":
            as_after_a_crash(crashed, path).unlink()
        case "garbage":
            path.write_bytes(b"?" * 9000)
        case "cut short":
            os.truncate(path, 8192)
        case "copied over":
            cp(backup, as_after_a_crash(crashed, path))
    assert restore(backup, path).withheld is None
    async with opened(approvals={}) as app:
        assert ((await app.user("ada").overlay()).active, (await app.diagnose()).problems) == (CONCISE, ())


async def test_a_denial_that_is_only_in_the_log_of_a_killed_host_counts(opened, path, tmp_path, backed_up):
    backup = await backed_up()
    async with opened(approvals={}) as app:
        await deny(app.user("ada"))
        crashed = as_after_a_crash(path, tmp_path / "crashed" / "habitus.db")
    assert restore(backup, as_after_a_crash(crashed, path)).withheld == 1


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("missing", "not-found"),
        ("itself", "invalid-input"),
        ("text", "unavailable"),
        ("cut short", "unavailable"),
        ("foreign", "foreign-database"),
        ("newer", "schema-too-new"),
    ],
)
async def test_a_bad_backup_changes_nothing(path, backed_up, fault, code):
    backup = await backed_up()
    match fault:
        case "missing":
            backup.unlink()
        case "itself":
            backup = path
        case "text":
            backup.write_text("notes " * 100)
        case "cut short":
            os.truncate(backup, backup.stat().st_size - 8192)
        case "foreign":
            query(backup, "PRAGMA application_id = 7")
        case "newer":
            query(backup, "PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(HabitusError) as refused:
        restore(backup, path)
    assert (refused.value.code, path.read_bytes()) == (code, before)


async def test_it_replaces_neither_a_database_in_use_nor_another_programs_file(opened, path, backed_up):
    backup = await backed_up()
    async with opened() as app:
        with pytest.raises(HabitusError, match="is in use"):
            restore(backup, path)
        assert (await app.user("ada").overlay()).active == {VERBOSITY: "detailed"}
    (notes := path.with_name("notes")).touch(0o600)
    notes.write_text("notes " * 100)
    with pytest.raises(HabitusError, match="not a Habitus database"):
        restore(backup, notes)
    assert notes.read_text() == "notes " * 100


async def test_an_older_backup_is_upgraded_on_the_way(opened, path, tmp_path):
    with closing(sqlite3.connect(backup := tmp_path / "backup")) as connection:
        connection.executescript((Path(__file__).parents[1] / "release" / "schema-2.sql").read_text())
    restore(backup, path)
    async with opened() as app:
        assert (await app.users()).names and (await app.diagnose()).problems == ()
    assert query(backup, "PRAGMA user_version") == [(2,)]


async def test_the_command_asks_before_it_replaces_anything(path, backed_up):
    words, before = [str(await backed_up()), "--db", str(path)], path.read_bytes()
    assert CliRunner().invoke(commands.restore, words, input="n\n").exit_code == 1
    assert path.read_bytes() == before
    assert json.loads(CliRunner().invoke(commands.restore, [*words, "-y", "--json"]).stdout) == {
        "withheld": 0
    }
    assert CliRunner().invoke(commands.restore, [words[0], "--db", "postgresql://db/x"]).exit_code == 2


async def test_always_ask_outlives_a_restore_and_always_allow_does_not_return(opened, path, tmp_path):
    async with opened(approvals={}) as app:
        await confirm(bo := app.user("bo"), "first")
        await bo.approvals.always_allow((await bo.approvals.why(*CALL)).key)
        await app.backup(tmp_path / "backup")
        await deny(bo)
        await (ada := app.user("ada")).approvals.refuse(*CALL, id="never", session="s", always=True)
    restore(tmp_path / "backup", path)
    async with opened(approvals={}) as app:
        assert await verdict(app.user("bo"), "next") == "ask"
        assert (await (ada := app.user("ada")).approvals.screen(*CALL, session="s")).forced
        assert [entry.standing for entry in await ada.approvals.entries()] == ["always-ask"]


async def test_a_denial_that_was_never_stored_outlives_a_restore(opened, path, backed_up):
    backup = await backed_up()
    with ExitStack() as outage:
        async with opened(approvals={}) as app:
            outage.enter_context(cut_off(app))
            await deny(app.user("ada"))
    path.write_bytes(b"?" * 9000)
    restore(backup, path)
    async with opened(approvals={}) as app:
        assert [await verdict(app.user(user), "next") for user in ("ada", "bo")] == ["ask", "allow"]
