"""Which files `habitus restore` replaces, repairs, upgrades or refuses."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from habitus import HabitusError
from habitus._cli import database as commands
from habitus_actors.storage.restore import Restored, restore
from tests.faults.effects import (
    CONCISE,
    VERBOSITY,
    confirm,
    teach,
    verdict,
)

from .outside import query
from .test_replaced import as_after_a_crash, cp
from .test_restore import deny

pytestmark = pytest.mark.trio


@pytest.fixture
def anyio_backend():
    return "trio"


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
        "withheld": 0,
        "forgotten": 0,
    }
    assert CliRunner().invoke(commands.restore, [words[0], "--db", "postgresql://db/x"]).exit_code == 2


@pytest.mark.parametrize("table", ["entries", "choices", "names", "sessions", "pins", "scopes"])
async def test_the_backup_repairs_a_damaged_row(opened, path, tmp_path, table):
    async with opened(approvals={}) as app:
        await teach(ada := app.user("ada"))
        await ada.approvals.configure(threshold=3)
        await verdict(ada, "released")
        await app.backup(tmp_path / "backup")
    restore(tmp_path / "backup", path)  # An earlier restore must not look like an erase.
    damage(path, f"UPDATE {table} SET body = x'00'")
    assert restore(tmp_path / "backup", path) == Restored(None, None)
    async with opened(approvals={}) as app:
        ada = app.user("ada")
        if table == "entries":  # The damaged row may have held a denial.
            assert await verdict(ada, "unsure") == "ask"
            await confirm(ada, "one more")
        assert (await verdict(ada, "next"), (await ada.overlay()).active) == ("allow", CONCISE)
        assert (await app.diagnose()).problems == ()


@pytest.mark.parametrize("key", ["zeroblob(32)", "'text'"])
async def test_the_backup_repairs_damaged_keys_and_settings(opened, path, backed_up, key):
    backup = await backed_up()
    async with opened(approvals={}) as app:
        await deny(app.user("ada"))
    config = query(path, "SELECT body FROM meta WHERE name = 'config'")
    damage(path, f"UPDATE keys SET key = {key}; UPDATE meta SET body = x'00' WHERE name = 'config'")
    assert restore(backup, path) == Restored(withheld=1, forgotten=0)
    assert query(path, "SELECT body FROM meta WHERE name = 'config'") == config
    async with opened(approvals={}) as app:
        assert [await verdict(app.user(user), "next") for user in ("ada", "bo")] == ["ask", "allow"]


def damage(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)
