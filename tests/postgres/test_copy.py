import sqlite3
from contextlib import closing

import anyio
import pytest

import habitus
from habitus._copy import copy_database
from habitus_actors.storage import schema
from tests.postgres.cluster import disconnect, sql

pytestmark = pytest.mark.anyio

KEY = "response.verbosity"
CALL = "bash", {"command": "make docs"}
POLICY = habitus.Policy.personal() | habitus.Policy.host_operations()
CONFIG = habitus.Config(approvals=habitus.ApprovalConfig(enabled=True, review="none"), deadline_ms=60_000)


@pytest.fixture
def host(clock):
    return lambda database, **options: habitus.open(
        database, policy=POLICY, config=CONFIG, clock=clock, **options
    )


async def promote(owner):
    await owner.record_turn("/feedback memory.retention long-term", id="keep")
    for _ in range(2):
        await owner.choose("memory.retention", "long-term")


@pytest.fixture
async def source(host, path, monkeypatch):
    """A file with rows in every table."""
    pytest.importorskip("psycopg")
    monkeypatch.setattr("habitus_actors.storage.postgres.copy.CHUNK", 3)
    async with host(path) as app:
        ada, bo = app.user("ada"), app.user("波")
        await ada.choose(KEY, "concise")
        await promote(ada)
        await app.maintain()
        await ada.approvals.configure(threshold=2)
        for id in "abc":
            await ada.approvals.check(*CALL, id=id, session="s")
            await ada.approvals.resolve(id, session="s", allowed=True, by="human")
        await bo.record_turn("Keep it short from now on", id="forgotten")
        await bo.approvals.check(*CALL, id="erased", session="s")
        await bo.erase()
        await app.host.maintain_one(app.host.scope("ada"), lineage=habitus.Lineage("ada"), id="operation")
    async with host(path, memory=None) as app:
        await promote(app.user("cy"))
    return path


def is_untouched(url):
    return sql(url, "SELECT to_regnamespace('habitus')") == [(None,)]


@pytest.mark.parametrize("anyio_backend", ["trio", "asyncio"])
async def test_a_host_carries_on_from_the_copy(source, database, host):
    steps = []
    copied = await copy_database(source, database, lambda *step: steps.append(step))
    total = sum(copied.rows.values())
    assert not copied.source_changed and all(copied.rows.values())
    assert steps == sorted(steps) and (steps[0], steps[-1]) == ((0, total), (total, total))
    with closing(sqlite3.connect(source)) as file:
        for table in set(schema.TABLES) - {*schema.OF_THE_FILE}:
            assert set(file.execute(f"SELECT * FROM {table}")) == set(sql(database, f"TABLE {table}"))
    async with host(database) as app:
        ada, bo = app.user("ada"), app.user("波")
        assert (await ada.overlay()).active == {KEY: "concise"}
        assert (await ada.approvals.check(*CALL, id="d", session="s")).learned
        assert not (await bo.record_turn("Keep it short from now on", id="forgotten")).counted
        await app.maintain()
        assert [record.state for record in await app.user("cy").memories.list()] == ["pending"]
        assert (await app.diagnose()).problems == ()


async def test_a_target_that_a_host_has_only_opened_is_empty(source, database, host):
    async with host(database) as early:
        await early.maintain()
        await copy_database(source, database)
        with pytest.raises(habitus.HabitusError, match="replaced"):
            await early.user("ada").forget()


async def test_a_target_with_data_is_refused_untouched(source, database, host):
    async with host(database) as app:
        await app.user("dee").choose(KEY, "detailed")
        with pytest.raises(habitus.HabitusError, match="not empty"):
            await copy_database(source, database)
        assert (await app.user("dee").status()).active == {KEY: "detailed"}


async def test_a_write_during_the_copy_is_left_out_and_reported(source, database):
    def write(done, total):
        with closing(sqlite3.connect(source)) as file, file:
            file.execute("DELETE FROM choices")

    assert (await copy_database(source, database, write)).source_changed
    assert sql(database, "SELECT count(*) FROM choices") == [(2,)]


async def test_a_copy_that_differs_is_not_kept(source, database, host):
    async with host(database):
        pass
    sql(
        database,
        "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.at = 0; RETURN NEW; END';"
        "CREATE TRIGGER spoil BEFORE INSERT ON pins FOR EACH ROW EXECUTE FUNCTION spoil()",
    )
    with pytest.raises(habitus.HabitusError, match="pins differs"):
        await copy_database(source, database)
    assert sql(database, "TABLE scopes") == []


async def test_an_interrupted_copy_leaves_nothing_and_can_be_repeated(source, database):
    with anyio.CancelScope() as scope:
        await copy_database(source, database, lambda done, total: done > 5 and scope.cancel())
    assert scope.cancelled_caught and is_untouched(database)
    with pytest.raises(habitus.HabitusError, match="unavailable"):
        await copy_database(source, database, lambda done, total: done > 5 and disconnect(database))
    assert is_untouched(database)
    assert (await copy_database(source, database)).rows["scopes"] == 3


async def test_a_wrong_source_or_target_is_named(path, database):
    for ends, code in [((path, database), "not-found"), ((database, path), "invalid-input")]:
        with pytest.raises(habitus.HabitusError, match=code):
            await copy_database(*ends)
    assert is_untouched(database) and not path.parent.exists()
