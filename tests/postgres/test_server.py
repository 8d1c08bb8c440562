"""Habitus as a guest on someone's server."""

import sys
from functools import partial

import anyio
import pytest

import habitus
from tests.postgres.cluster import sql
from tests.storage.outside import unsealed

pytestmark = pytest.mark.anyio

KEY = "response.verbosity"


async def test_it_keeps_to_its_own_schema(postgres):
    url = postgres.fresh()
    sql(url, "CREATE TABLE public.scopes AS SELECT 1")
    async with habitus.open(url, policy=habitus.Policy.personal()) as app:
        assert (await app.user("ada").choose(KEY, "concise")).counted
    assert sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("scopes",)]
    assert sql(url, "TABLE public.scopes") == [(1,)]


async def test_a_schema_that_is_not_ours_is_refused_untouched(opened, database):
    sql(database, "CREATE SCHEMA habitus; CREATE TABLE habitus.theirs ()")
    with pytest.raises(habitus.HabitusError, match="foreign-database"):
        async with opened():
            pass
    assert sql(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'habitus'") == [("theirs",)]


async def test_a_role_needs_only_its_schema_and_its_defaults_do_no_harm(database, postgres):
    sql(database, f"CREATE ROLE guest LOGIN PASSWORD '{postgres.password}@?/'")
    sql(database, "ALTER ROLE guest SET synchronous_commit = off")
    sql(database, "ALTER ROLE guest SET default_transaction_isolation = serializable")
    url = database.replace("habitus:", "guest:").replace("@", "%40?%2F@")
    with pytest.raises(habitus.HabitusError, match="permission denied"):
        async with habitus.open(url):
            pass
    sql(database, "CREATE SCHEMA habitus AUTHORIZATION guest")
    async with habitus.open(url, policy=habitus.Policy.personal()) as app:
        settings = "current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation')"
        sql(database, f"ALTER TABLE pins ADD written_under TEXT DEFAULT {settings}")
        await app.user("ada").approvals.check("bash", {"command": "ls"}, id="1", session="s")
    assert sql(database, "SELECT written_under FROM pins") == [("on, read committed",)]


async def test_a_server_that_takes_no_writes_is_refused(database):
    with pytest.raises(habitus.HabitusError, match="read-only"):
        async with habitus.open(database + "?options=-cdefault_transaction_read_only%3Don"):
            pass


async def test_a_frozen_host_loses_its_locks(opened, database, monkeypatch):
    from habitus_actors.storage.postgres.connection import Connection, parse

    async with opened(control_deadline_ms=60_000) as app:
        ada = app.user("ada")
        monkeypatch.setattr("habitus_actors.storage.postgres.connection.IDLE", 0.2)
        frozen = Connection(parse(database))
        frozen.set_up()
        frozen.expect(sql(database, "SELECT body FROM meta WHERE name = 'secret'")[0][0])
        await anyio.to_thread.run_sync(frozen.begin, {ada._client.user})
        assert (await ada.choose(KEY, "concise")).counted
        frozen.rollback()
        assert frozen.lost
        frozen.close()


async def test_forget_removes_the_rows_and_says_that_bytes_may_remain(ada, database):
    await ada.choose(KEY, "concise")
    assert (await ada.forget()).bytes_may_remain
    assert sql(database, "TABLE signals") == sql(database, "TABLE history") == []
    left = unsealed(partial(sql, database))
    assert b"forgotten_at" in left and b"ada" not in left and b"concise" not in left


async def test_the_diagnosis_names_the_server_and_its_problems(app, database):
    diagnosis = await app.diagnose()
    assert diagnosis.store.startswith("PostgreSQL") and "fsync off" in diagnosis.store
    sql(database, "DROP TABLE choices; GRANT SELECT ON meta TO PUBLIC")
    missing, shared = (await app.diagnose()).problems
    assert "choices is missing" in missing and "meta; REVOKE" in shared


async def test_a_backup_is_left_to_the_server_s_tools(app, tmp_path):
    with pytest.raises(habitus.HabitusError, match="pg_dump"):
        await app.backup(tmp_path / "copy.db")
    assert not list(tmp_path.iterdir())


async def test_without_the_driver_the_error_names_the_extra(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(habitus.HabitusError, match="`postgres` extra"):
        async with opened():
            pass
