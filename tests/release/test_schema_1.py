"""What a user stored with schema version 1 opens whole, on SQLite and when copied to PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import habitus
from habitus._copy import copy_database

from ..faults.effects import CALL

pytestmark = [pytest.mark.anyio, pytest.mark.stores]
TONES = {"response.tone": {"formal": "Use a formal tone.", "casual": "Use a casual tone."}}
ACTIVE = {"response.language": "en", "response.tone": "formal", "response.verbosity": "concise"}


@pytest.fixture
async def stored(path, database, clock):
    path.parent.mkdir(exist_ok=True)
    path.touch(0o600)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("schema-1.sql").read_text())
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        assert all(connection.execute(f"SELECT 1 FROM {name}").fetchall() for (name,) in tables)
    if database != path:
        await copy_database(path, database, lambda done, total: None)
    clock.advance(hours=1)


async def test_every_row_reads_as_it_was_stored(stored, database, clock):
    async with habitus.attach(database, policy=habitus.Policy.personal(), clock=clock) as app:
        ada, bo = app.user("ada", workspace="/srv/shop"), app.user("bo")
        assert (await app.diagnose()).problems == ()
        assert (app.config.preferences.keys, app.config.approvals.enabled) == (TONES, True)
        status = await ada.status()
        assert (status.signals, status.active) == (13, ACTIVE)
        assert [(p.value, p.claim, p.state, p.supporting_signals) for p in await ada.explain()] == [
            ("long-term", "confirmed", "inactive", 3),
            ("en", "tentative", "active", 6),
            ("bullets", "rejected", "rolled-back", 1),
            ("formal", "tentative", "active", 1),
            ("concise", "tentative", "active", 1),
            ("low", "tentative", "shadow", 0),
        ]
        assert [t.reason for t in await ada.history() if t.value == "bullets"] == [
            "owner-rejected",
            "activated",
            "created",
        ]
        assert [record.state for record in await ada.memories.list()] == ["confirmed"]
        assert [(e.kind, e.count) for e in await ada.approvals.entries()] == [("tool", 3), ("shell-bash", 3)]
        assert [record.kind for record in await ada.approvals.audit()] == ["learned-allow"] + [
            "human-allow"
        ] * 6
        assert ((await bo.status()).paused, (await bo.approvals.settings()).threshold) == (True, 5)


async def test_work_goes_on_from_where_it_stood(stored, opened):
    async with opened(approvals={}, keys=TONES) as app:
        ada, bo = app.user("ada", workspace="/srv/shop"), app.user("bo")
        await ada.record_turn("From now on, be concise.", id="m1")
        assert (await ada.status()).signals == 13
        assert (await ada.turn("open").complete()).active == ACTIVE | {"response.verbosity": "detailed"}

        # The defaults make other keys now, so these entries release nothing, and say so.
        assert {entry.standing for entry in await ada.approvals.entries()} == {"outdated"}
        assert (await ada.approvals.check(*CALL, id="new", session="s")).verdict == "ask"
        assert (await ada.approvals.resolve("asked", session="s", allowed=True, by="human")).counted

        await bo.resume()
        assert not (await bo.choose("response.verbosity", "concise", id="gone")).counted
        await app.maintain()
        assert [record.state for record in await app.user("cy").memories.list()] == ["pending"]


async def test_stored_entries_are_listed_exported_and_revoked(stored, opened):
    async with opened(approvals={}, keys=TONES) as app:
        ada = app.user("ada", workspace="/srv/shop")
        entries = await ada.approvals.entries()
        exported = await ada.export_all()
        assert entries and all(entry.key in exported for entry in entries)
        for entry in entries:
            await ada.approvals.revoke(entry.key)
        assert await ada.approvals.entries() == []
