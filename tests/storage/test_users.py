"""Who has data, and all that is held on one of them."""

import json

import pytest

import habitus
from habitus import Lineage, UserPage
from habitus_actors.storage import schema, users
from habitus_actors.storage.store import Read
from tests.faults.effects import CALL, VERBOSITY, absence, confirm, promote, teach

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


@pytest.fixture
def anyio_backend():
    return "trio"


class Counts(Read, frozen=True):
    def run(self, tx):
        return {table: tx.rows(f"SELECT count(*) FROM {table}")[0][0] for table in schema.TABLES}


async def remember(app, owner):
    await promote(owner)
    await app.maintain()
    [id] = [record.proposal.id for record in await owner.memories.list() if record.state == "pending"]
    await owner.memories.approve(id)


async def listed(app):
    return set((await app.users()).names)


async def test_each_kind_of_data_lists_its_user_until_the_last_of_it_goes(app, clock):
    await app.user("prefers").choose(VERBOSITY, "concise")
    await app.user("everywhere").everywhere.choose(VERBOSITY, "concise")
    await confirm(app.user("approves"), "call")
    await confirm(app.user("returns"), "call")
    await app.user("configures").approvals.configure(threshold=5)
    await remember(app, remembers := app.user("remembers"))
    await remembers.forget()
    await app.user("only looks").status()
    everyone = {"prefers", "everywhere", "approves", "returns", "configures", "remembers"}
    assert await listed(app) == everyone
    clock.advance(days=60)
    await confirm(app.user("returns"), "later")
    await absence(app, clock, 31)
    assert await listed(app) == everyone - {"approves"}
    await absence(app, clock, 60)
    await remembers.memories.delete((await remembers.memories.list())[0].proposal.id)
    await app.user("prefers").forget()
    await app.user("everywhere").everywhere.forget()
    await app.user("configures").erase()
    assert await app.users() == UserPage((), 0, None)
    assert (await app._gateway.store(Counts()))["names"] == 0


async def test_with_learning_off_a_call_stores_no_name(opened):
    async with opened() as app:
        await confirm(app.user("ada"), "call")
        assert await app.users() == UserPage((), 0, None)


async def test_pages_hold_each_user_once(app, monkeypatch):
    monkeypatch.setattr(users, "_MAX_SKIPPED", 2)
    for n in range(9):
        for workspace in "/a", "/b":
            await app.user(f"u{n}", workspace=workspace).choose(VERBOSITY, "concise")
        await app.user(f"gone{n}").erase()
    pages = [await app.users(limit=2)]
    while pages[-1].next:
        pages.append(await app.users(after=pages[-1].next, limit=2))
    assert sorted(name for page in pages for name in page.names) == [f"u{n}" for n in range(9)]
    assert max(len(page.names) for page in pages) == 2
    for wrong in {"after": "ada"}, {"after": 1}, {"limit": 0}, {"limit": 1001}:
        with pytest.raises(habitus.HabitusError, match="invalid-input"):
            await app.users(**wrong)


async def test_an_erase_says_whether_it_found_data(app):
    await app.user("prefers").choose(VERBOSITY, "concise")
    await confirm(app.user("approves"), "call")
    await app.user("configures").approvals.configure(enabled=False)
    for found in True, False:
        for name in "prefers", "approves", "configures":
            assert (await app.user(name).erase()).found == found
        await app.user("approves").approvals.resolve("late", session="s", allowed=False, by="human")
    assert not (await app.user("mistyped").erase()).found


async def test_the_export_leaves_out_no_row_of_any_table(opened):
    async def fill(name):
        async with opened(approvals={}) as app:
            await teach(owner := app.user(name, workspace="/ws"))
            await owner.erase()
            await remember(app, owner)
            await promote(app.user(name, workspace="/pending"))
            await app.maintain()
            for id in "abcd":
                await confirm(owner, id)
            await app.host.maintain_one(app.host.scope(name, workspace="/ws"), lineage=Lineage(name), id=name)
        async with opened(approvals={}, memory=None) as app:
            for workspace in "/waits", "/cancelled":
                await promote(last := app.user(name, workspace=workspace))
            await last.forget()
            return await app._gateway.store(Counts()), json.loads(await last.export_all())

    stored, document = await fill("ada")
    scopes, approvals = document["scopes"], document["approvals"]

    def across(part):
        return [row for scope in scopes for row in scope[part]]

    exported = {
        "keys": [document, *scopes],  # as their digests; a key says nothing about its user
        "names": [document["user"]],
        "scopes": [scope["state"] for scope in scopes],
        "memories": document["memories"] + across("proposals"),
        "outbox": document["outbox"] + across("outbox"),
        "operations": document["host_operations"],
        "dead_ids": document["dead_ids"],
        "choices": [approvals["settings"]],
        "pins": approvals["calls"],
        **{table: across(table) for table in ("signals", "history", "receipts")},
        **{table: approvals[table] for table in ("entries", "audit", "sessions", "dead_calls")},
    }
    del stored["meta"], stored["purge"], stored["stamp"]  # these hold nothing on a user
    assert all(stored.values())
    assert {table: len([*filter(None, rows)]) for table, rows in exported.items()} == stored
    assert [(e["skeleton"], e["count"]) for e in approvals["entries"]] == [(CALL[1]["command"], 3)]
    assert {"first_at", "last_at"} < approvals["entries"][0].keys()
    assert {s["workspace"] for s in scopes} == {"/ws", "/pending", "/waits", None}
    assert across("signals")[0]["signal"]["value"] == "long-term"

    theirs = json.dumps((await fill("bo"))[1])
    assert '"ada"' not in theirs and not any(scope["id"][:24] in theirs for scope in scopes)


async def test_an_export_of_nobody_is_empty_and_stores_nothing(app):
    await app.maintain()
    before = await app._gateway.store(Counts())
    document = json.loads(await app.user("nobody").export_all())
    assert (document["scopes"], document["memories"], any(document["approvals"].values())) == ([], [], False)
    assert await app._gateway.store(Counts()) == before


async def test_data_that_holds_no_name_is_counted_until_it_expires(app, clock):
    await app.user("ada").begin_turn("From now on, be concise.", id="open")
    assert await app.users() == UserPage((), 1, None)
    await absence(app, clock, 91)
    assert await app.users() == UserPage((), 0, None)
