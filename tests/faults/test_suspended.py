"""A process that is suspended in the middle of a write keeps nobody from reading, opening or closing."""

import math
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import anyio
import pytest

import habitus
from habitus_actors.storage import sqlite

from .effects import CALL, CONCISE, VERBOSITY, teach

pytestmark = pytest.mark.anyio
PATIENT = {"deadline_ms": 60_000, "control_deadline_ms": 60_000}
SUSPENDED_WRITER = """
import os, signal, sys
from pathlib import Path
from habitus_actors.storage.sqlite_file import SqliteFile
file = SqliteFile(Path(sys.argv[1]), 60)
file.open(False, None)
with file.locked(60):
    file.wait_for_sqlite(60)
    file.run("BEGIN IMMEDIATE")
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture
def endless_patience(monkeypatch, store_kind):
    """Whatever waited for the lock would wait for good, so no test here has to measure time."""
    monkeypatch.setattr(sqlite, "PATIENCE", 10_000)
    if store_kind == "postgres":
        monkeypatch.setattr("habitus_actors.storage.postgres.store.PostgresStore.patience", math.inf)


@pytest.fixture
def suspended_writer(database, store_kind):
    @contextmanager
    def on_sqlite():
        with subprocess.Popen([sys.executable, "-c", SUSPENDED_WRITER, database], stdout=-1) as writer:
            try:
                assert writer.stdout.readline()
                yield
            finally:
                writer.send_signal(signal.SIGKILL)

    @contextmanager
    def on_postgres():
        import psycopg

        with psycopg.connect(database) as writer:
            writer.execute("SELECT FROM habitus.locks FOR UPDATE")
            yield

    return on_sqlite if store_kind == "sqlite" else on_postgres


async def read_everything(app):
    ada = app.user("ada")
    assert (await ada.overlay()).active == (await ada.status()).active == CONCISE
    assert len(await ada.approvals.entries()) == len(await ada.scopes()) == 1
    assert (await ada.approvals.why(*CALL)).key
    assert ((await app.diagnose()).problems, (await app.health()).outbox) == ((), 0)


@pytest.mark.stores
async def test_others_open_read_and_close(opened, database, clock, suspended_writer, endless_patience):
    async with opened(approvals={}, **PATIENT) as app:
        await teach(app.user("ada"))
    with suspended_writer(), anyio.fail_after(120):
        async with opened(approvals={}, **PATIENT) as app:
            await read_everything(app)
        async with habitus.attach(database, policy=habitus.Policy.personal(), clock=clock) as app:
            await read_everything(app)


@pytest.mark.stores
async def test_reads_pass_this_process_s_own_waiting_writes(opened, suspended_writer, endless_patience):
    async with opened(approvals={}, **PATIENT) as app:
        await teach(ada := app.user("ada"))
        async with anyio.create_task_group() as tasks:
            with suspended_writer(), anyio.fail_after(120):
                for value in "balanced", "detailed":
                    tasks.start_soon(ada.choose, VERBOSITY, value)
                    await anyio.wait_all_tasks_blocked()
                while not app._gateway.engine.writer.is_locked_out:
                    await anyio.sleep(0.01)
                await read_everything(app)
        assert (await ada.overlay()).active == {VERBOSITY: "detailed"}


@pytest.mark.stores
async def test_a_read_shows_an_expiry_that_it_cannot_store(opened, clock, suspended_writer, endless_patience):
    async with opened(**PATIENT) as app:
        await (ada := app.user("ada")).choose(VERBOSITY, "concise")
        clock.advance(days=400)
        with suspended_writer(), anyio.fail_after(120):
            overlay = await ada.overlay()
        assert (overlay.active, overlay.degraded) == ({}, None)
        await ada.status()
        assert [each.reason for each in await ada.history()].count("expired") == 1


async def test_new_settings_are_stored_once_the_lock_is_free(opened, database, suspended_writer, monkeypatch):
    async with opened():
        pass
    monkeypatch.setattr(sqlite, "PATIENCE", 0.1)
    with ExitStack() as lock:
        lock.enter_context(suspended_writer())
        async with opened(approvals={}):
            lock.close()
            with anyio.fail_after(120):
                while not await is_learning(database):
                    await anyio.sleep(0.05)


async def is_learning(database):
    async with habitus.attach(database) as app:
        return app.config.approvals.enabled
