"""What a user stored with schema version 2, under the everyday profile, opens whole and goes on."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import habitus
from habitus._copy import copy_database
from habitus_actors.storage import schema
from tests.storage.outside import query

from .history import POLICY, VERBOSITY

pytestmark = [pytest.mark.anyio, pytest.mark.stores]
CONFIG = habitus.Config.everyday(approvals=habitus.ApprovalConfig(enabled=True, review="none"))
ACTIVE = {VERBOSITY: "concise", "response.language": "de"}
RELEASED = (
    ("bash", {"command": "ls src"}),
    ("WebFetch", {"url": "https://docs.example.org/b", "prompt": "Summarise"}),
    ("find_order", {"number": 7}),
)


@pytest.fixture
async def app(path, database, clock):
    path.parent.mkdir(exist_ok=True)
    path.touch(0o600)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("schema-2.sql").read_text())
    assert all(query(path, f"SELECT 1 FROM {table}") for table in schema.tables(2))
    if database != path:
        await copy_database(path, database)
    clock.advance(hours=1)
    async with habitus.open(database, policy=POLICY, config=CONFIG, clock=clock) as app:
        yield app


@pytest.fixture
def ada(app):
    return app.user("ada", workspace="/srv/shop")


async def test_every_row_reads_as_it_was_stored(app, ada):
    assert ((await app.diagnose()).problems, (await app.users()).names) == ((), ("ada", "bo", "cy"))
    status = await ada.status()
    assert (status.signals, status.active, status.everywhere) == (14, ACTIVE, {"response.language": "de"})
    assert status.offer.choices == {"response.tone": "direct"}
    assert [(p.value, p.state) for p in await ada.explain()] == [
        ("long-term", "inactive"),
        ("none", "shadow"),
        ("bullets", "rolled-back"),
        ("direct", "shadow"),
        ("concise", "active"),
    ]
    assert [t.state for t in await ada.history() if t.value == "bullets"] == [
        "rolled-back",
        "active",
        "shadow",
    ]
    assert [record.state for record in await ada.memories.list()] == ["confirmed"]
    assert [entry.count for entry in await ada.approvals.entries()] == [3] * 5
    assert [record.kind for record in await ada.approvals.audit()] == ["learned-allow"] + ["human-allow"] * 15
    bo = app.user("bo")
    assert ((await bo.status()).paused, (await bo.approvals.settings()).threshold) == (True, 5)


async def test_preferences_go_on_from_where_they_stood(app, ada):
    await ada.record_turn("From now on, be concise.", id="m1")
    assert (await ada.status()).signals == 14
    await ada.record_turn("/learning yes", id="yes")
    assert (await ada.turn("open").complete()).active == ACTIVE | {
        VERBOSITY: "detailed",
        "response.tone": "direct",
    }
    assert (await ada.record_turn("Never use emoji.", id="declined before")).offer is None

    await (bo := app.user("bo")).resume()
    assert not (await bo.choose(VERBOSITY, "concise", id="gone")).counted
    await app.maintain()
    assert [record.state for record in await app.user("cy").memories.list()] == ["pending"]


async def test_approvals_go_on_from_where_they_stood(app, ada):
    for id, call in enumerate(RELEASED):
        assert (await ada.approvals.check(*call, id=f"new {id}", session="s")).learned
    # A definition is digested differently now, which costs one more yes.
    make = "bash", {"command": "make docs"}
    assert (await ada.approvals.check(*make, id="again", session="s")).verdict == "ask"
    await ada.approvals.resolve("again", session="s", allowed=True, by="human")
    assert (await ada.approvals.check(*make, id="then", session="s")).learned
    edit = await ada.approvals.why("Write", {"file_path": "src/tax.py", "content": "RATE = 19"})
    assert edit.verdict == "ask"  # Editing has left the profile.
    assert (await ada.approvals.resolve("asked", session="s", allowed=True, by="human")).counted
    assert len(await ada.approvals.entries()) == 7

    erased = app.user("di", workspace="/srv/shop").approvals
    await erased.check(*RELEASED[-1], id="0", session="s")
    await erased.resolve("0", session="s", allowed=True, by="human")
    assert await erased.entries() == []


async def test_stored_entries_are_listed_exported_and_revoked(ada):
    entries = await ada.approvals.entries()
    exported = await ada.export_all()
    assert entries and all(entry.key in exported for entry in entries)
    for entry in entries:
        await ada.approvals.revoke(entry.key)
    assert await ada.approvals.entries() == []
