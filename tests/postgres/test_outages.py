"""Lost connections, lost answers, a silent server, and a server that has lost or changed its state."""

import logging
import traceback

import anyio
import pytest

import habitus
from habitus_actors.storage import schema
from tests.faults.effects import cut_off
from tests.postgres.cluster import disconnect, sql
from tests.postgres.relay import Relay
from tests.storage.outside import unsealed

pytestmark = pytest.mark.anyio
both_loops = pytest.mark.parametrize("anyio_backend", ["trio", "asyncio"])

KEY = "response.verbosity"
CALL = "bash", {"command": "make docs"}
PATIENT = {"deadline_ms": 60_000, "control_deadline_ms": 60_000}
PACKAGE = "habitus_actors.storage.postgres"


@pytest.fixture
def relay(postgres, postgres_url):
    relay = Relay(postgres_url, postgres.port)
    yield relay
    relay.close()


@pytest.fixture
def database(relay):
    return relay.url


@pytest.fixture
async def app(opened, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.store.GRACE", 0)
    async with opened(approvals={"threshold": 2}, **PATIENT) as app:
        await app.maintain()  # so that the next commit is the test's
        yield app


async def teach(owner):
    for id in "ab":
        await owner.approvals.check(*CALL, id=id, session="s")
        await owner.approvals.resolve(id, session="s", allowed=True, by="human")


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


@both_loops
async def test_a_connection_dropped_while_idle_goes_unnoticed(app, ada, postgres_url):
    await ada.choose(KEY, "concise")
    disconnect(postgres_url)
    assert (await ada.overlay()).active == {KEY: "concise"}
    disconnect(postgres_url)
    assert (await ada.choose(KEY, "detailed")).active == {KEY: "detailed"}
    disconnect(postgres_url)
    assert (await app.diagnose()).problems == ()


@pytest.mark.parametrize("fault", ["request", "answer"])
@pytest.mark.parametrize("statement", [b"ROLLBACK", b"SAVEPOINT step", b"ROLLBACK TO step", b"RELEASE step"])
async def test_a_connection_that_drops_around_a_conflict_crashes_nothing(app, ada, relay, statement, fault):
    # Only a batch of several writes has savepoints.
    owners = [ada] if statement == b"ROLLBACK" else [ada, app.user("bo")]

    async def choose(owner):
        assert (await owner.choose(KEY, "concise", id="1")).active == {KEY: "concise"}

    for owner in owners:
        await choose(owner)
    relay.fault, relay.target = fault, statement + b"\0"
    async with anyio.create_task_group() as tasks:

        async def queue_while_the_writer_is_held(store):
            for owner in owners:
                tasks.start_soon(choose, owner)
            await anyio.wait_all_tasks_blocked()

        await app._gateway.engine.writer.alone(queue_while_the_writer_is_held)
    assert (relay.fault, (await app.health()).restarts, (await ada.status()).signals) == (None, {}, 1)


@pytest.mark.parametrize("fault", ["request", "answer"])
async def test_a_commit_in_doubt_is_settled_and_has_one_effect(ada, relay, fault):
    await teach(ada)
    relay.fault = fault
    check = await ada.approvals.check(*CALL, id="c", session="s")
    assert check.learned and relay.fault is None
    # A revoke has no id of its own: run twice, it would answer not-found.
    relay.fault = fault
    await ada.approvals.revoke(check.key)
    kinds = [record.kind for record in await ada.approvals.audit()]
    assert kinds == ["learning-revoked", "learned-allow", "human-allow", "human-allow"]
    assert relay.connections == 3


async def test_settling_waits_for_a_commit_that_is_still_on_its_way(ada, relay, postgres_url):
    await ada.choose(KEY, "concise")
    relay.fault = "late"

    async def deliver():
        await until(lambda: sql(postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        relay.release.set()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(deliver)
        report = await ada.forget()
    assert (report.replayed, report.deleted_signals) == (False, 1)


@pytest.mark.parametrize("fault", ["request", "answer"])
async def test_a_commit_that_cannot_be_settled_is_replayed_by_its_id(ada, relay, fault):
    await ada.choose(KEY, "detailed")
    relay.fault, relay.down_after = fault, True
    with pytest.raises(habitus.HabitusError, match=r"unavailable.*may stand"):
        await ada.choose(KEY, "concise", id="choice")
    relay.down = False
    assert (await ada.overlay()).active == {KEY: "concise" if fault == "answer" else "detailed"}
    await ada.choose(KEY, "concise", id="choice")
    assert (await ada.status()).signals == 2


@pytest.mark.parametrize("fault", ["request", "answer"])
async def test_an_allow_that_cannot_be_settled_is_an_ask_for_good(ada, relay, fault):
    await teach(ada)
    relay.fault, relay.down_after = fault, True
    check = await ada.approvals.check(*CALL, id="c", session="s")
    assert (check.verdict, check.degraded) == ("ask", "unavailable")
    relay.down = False
    assert [(await ada.approvals.check(*CALL, id=id, session="s")).verdict for id in "cd"] == ["ask", "allow"]


async def test_a_batch_waits_out_a_short_outage(ada, relay, postgres_url, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.store.GRACE", 60)
    relay.down = True
    disconnect(postgres_url)

    async def repair():
        await until(lambda: relay.connections > 3)
        relay.down = False

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(repair)
        assert (await ada.choose(KEY, "concise")).counted


async def test_a_silent_connection_is_given_up_on(app, ada, relay):
    async def lose_patience():
        await until(relay.swallowed.is_set)
        relay.silent = False
        app._gateway.engine.writer._store._tx.silence = 0

    relay.silent = True
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lose_patience)
        assert (await ada.choose(KEY, "concise")).counted
    assert ((await ada.status()).signals, relay.connections) == (1, 2)


@both_loops
async def test_a_silent_server_hangs_no_caller_and_no_close(opened, relay, postgres_url, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.connection.SILENCE", 3600)
    async with opened(approvals={}, deadline_ms=50, control_deadline_ms=100) as app:
        relay.silent = True
        ada = app.user("ada")
        assert (await ada.begin_turn("Hello", id="1")).degraded == "timeout"
        assert (await ada.approvals.check(*CALL, id="c", session="s")).verdict == "ask"
        with pytest.raises(habitus.HabitusError, match="timeout"):
            await ada.forget()
        assert "store" in (await app.health()).degraded
    ours = (
        "SELECT 1 FROM pg_stat_activity WHERE application_name = 'habitus' AND datname = current_database()"
    )
    await until(lambda: not sql(postgres_url, ours))


@both_loops
async def test_opening_on_a_silent_server_can_be_cancelled(database, relay):
    relay.silent = True

    async def enter():
        async with habitus.open(database + "&connect_timeout=3600"):
            pytest.fail("it opened")

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(enter)
        await until(relay.swallowed.is_set)
        tasks.cancel_scope.cancel()


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("how", ["failover", "restore", "rewritten"])
async def test_no_cache_survives_a_server_that_has_lost_commits(opened, ada, postgres_url, how, reads):
    await ada.choose(KEY, "balanced")
    tables = [table for table in schema.TABLES if table not in ("meta", *schema.OF_THE_FILE)]
    sql(postgres_url, ";".join(f"CREATE TABLE old_{table} AS TABLE {table}" for table in tables))
    await ada.choose(KEY, "concise")
    empty = "TRUNCATE" if how == "restore" else "DELETE FROM"
    sql(postgres_url, ";".join(f"{empty} {table}; INSERT INTO {table} TABLE old_{table}" for table in tables))
    if how == "failover":
        disconnect(postgres_url)
    async with opened() as elsewhere:
        await elsewhere.user("ada", workspace="/ws").forget()
    if reads:
        assert (await ada.overlay()).active == {}
    assert (await ada.choose("response.language", "de")).active == {"response.language": "de"}


async def test_a_restore_that_undoes_an_erase_lets_in_no_ask_from_before_it(opened, app, postgres_url):
    await app.user("ada").approvals.configure(threshold=3)
    tables = [table for table in schema.TABLES if table != "meta"]
    sql(postgres_url, ";".join(f"CREATE TABLE old_{table} AS TABLE {table}" for table in tables))
    private = app.user("ada", workspace="/private")
    with cut_off(app):
        assert (await private.approvals.check(*CALL, id="held", session="s")).degraded
        async with opened() as elsewhere:
            await elsewhere.user("ada").erase()
        sql(postgres_url, ";".join(f"TRUNCATE {t}; INSERT INTO {t} TABLE old_{t}" for t in tables))
    assert not (await private.approvals.resolve("held", session="s", allowed=True, by="human")).counted
    stored = unsealed(lambda statement: sql(postgres_url, statement))
    assert b"/private" not in stored and CALL[1]["command"].encode() not in stored


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize("change", ["DROP SCHEMA habitus CASCADE", "UPDATE habitus_schema SET version = 99"])
async def test_a_replaced_or_upgraded_database_is_not_written_to(opened, ada, postgres_url, change, dropped):
    await teach(ada)
    sql(postgres_url, change)
    if change.startswith("DROP"):
        async with opened():
            pass
    if dropped:
        disconnect(postgres_url)
    assert (await ada.approvals.check(*CALL, id="c", session="s")).verdict == "ask"
    with pytest.raises(habitus.HabitusError, match="replaced or upgraded"):
        await ada.forget()


def chain(error):
    while error:
        yield error
        error = error.__cause__ or error.__context__


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda url: url.replace("@", "x@"), "password authentication failed"),
        (lambda url: url.replace("?", "x?"), "does not exist"),
        (lambda url: url.replace("sslmode=disable", "sslmode=often"), "sslmode"),
    ],
)
async def test_a_refused_connection_names_its_cause_and_no_password(
    database, postgres, mistake, cause, caplog
):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    with pytest.raises(habitus.HabitusError, match=cause) as refused:
        async with habitus.open(mistake(database)):
            pass
    assert list(chain(refused.value)) == [refused.value]
    assert postgres.password not in caplog.text + "".join(traceback.format_exception(refused.value))


async def test_an_outage_is_logged_without_the_password(app, ada, relay, postgres, postgres_url, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    relay.down = True
    disconnect(postgres_url)
    assert (await ada.overlay()).degraded == "unavailable"
    with pytest.raises(habitus.HabitusError):
        await app.maintain()
    assert "cannot reach PostgreSQL" in caplog.text and postgres.password not in caplog.text
