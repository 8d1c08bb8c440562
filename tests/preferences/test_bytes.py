"""What is found in SQLite's files, with the keys that they hold. storage/test_wipe.py looks for old keys."""

import random
import sqlite3
from contextlib import closing

import anyio
import pytest

from habitus import Lineage
from tests.preferences.talk import (
    BE_CONCISE,
    CONCISE,
    ENGLISH,
    STRUCTURE,
    HostMemory,
    Lane,
    active,
    observe,
    qualify,
    refused,
    say,
    signals,
)
from tests.storage.outside import query, readable, traces

pytestmark = pytest.mark.anyio


def found(path, *words):
    data = readable(path)
    return [word for word in words if word.encode() in data]


def names(*owners):
    return [name for o in owners for name in (o.scope.user, o.scope.workspace, o.scope.preset)]


def named(app, tag):
    return app.user(f"user-{tag}-z", workspace=f"/workspace-{tag}-z", preset=f"preset-{tag}-z")


async def test_among_thousands_of_rows_no_forgotten_name_text_or_raw_id_is_found(opened, path):
    text = "What is the weather going to be like in the marmalade valley tomorrow?"

    async def converse(owner, number):
        turn = await owner.begin_turn(text, id=f"raw-turn-{number}", reply_to=f"raw-reply-{number - 1}")
        await turn.overlay(session="raw-session")
        assert (await turn.complete(reply_id=f"raw-reply-{number}")).counted
        await observe(owner, STRUCTURE, random.Random(number).choice(["prose", "mixed"]), id=f"raw-{number}")

    async with opened() as app:
        owners = [named(app, number) for number in range(100)]
        for owner in owners:
            await say(owner, BE_CONCISE, id="raw-first")
        for number in range(10):
            async with anyio.create_task_group() as tasks:
                for owner in owners:
                    tasks.start_soon(converse, owner, number)
        assert found(path, "marmalade", "From now on", "raw-") == []
        gone, kept = owners[::3], [owner for index, owner in enumerate(owners) if index % 3]
        assert found(path, *names(*gone)) == names(*gone)
        before = [await owner.explain() for owner in kept]

        async with anyio.create_task_group() as tasks:
            for owner in gone:
                tasks.start_soon(owner.forget)
        assert found(path, *names(*owners)) == names(*kept)
        assert [await owner.explain() for owner in kept] == before
        assert await signals(kept[0]) == 21


async def test_the_hosts_forget_of_an_ownerless_scope_leaves_no_name_and_an_empty_wal(app, path):
    owner = named(app, "ownerless")
    await observe(owner, STRUCTURE, "prose")
    await app.maintain()
    assert found(path, *names(owner)) == names(owner)
    user, workspace, preset = names(owner)
    await app.host.forget(app.host.scope(user, workspace=workspace, preset=preset), id="raw-operation")
    assert found(path, user, workspace, preset, "prose", "raw-operation") == []
    assert path.with_name(f"{path.name}-wal").stat().st_size == 0


async def test_later_reads_controls_and_replays_bring_no_name_back(app, path):
    owner = named(app, "gone")
    await say(owner, BE_CONCISE, id="m1")
    await say(owner, "/learning export")
    await owner.begin_turn("Never use lists", id="open")
    await say(owner, "/learning forget confirm")
    await say(owner, BE_CONCISE, id="m1")
    await owner.turn("open").complete()
    for text in "/learning status", "/learning pause", ENGLISH:
        await say(owner, text)
    await app.maintain()
    assert found(path, *names(owner), "concise", "prose") == []


@pytest.mark.parametrize("memory", ["builtin", "down", None])
async def test_a_waiting_promotion_keeps_no_forgotten_name(opened, path, memory):
    if memory == "down":
        memory = HostMemory()
        memory.down = True
    async with opened(memory=memory) as app:
        owner = named(app, "gone")
        await qualify(owner)
        await app.maintain()
        await owner.forget()
        assert found(path, *names(owner), "long-term") == []


async def test_erase_purges_the_names_that_a_memory_and_approvals_kept(app, path):
    owner = named(app, "erased")
    await qualify(owner)
    await app.maintain()
    await owner.memories.approve((await owner.memories.list())[0].proposal.id)
    await owner.approvals.check("bash", {"command": "make docs"}, id="call", session="chat")
    await owner.approvals.resolve("call", session="chat", allowed=True, by="human")
    await owner.forget()
    assert found(path, *names(owner)) == names(owner)
    await owner.erase()
    assert found(path, *names(owner), "make docs") == []


async def test_a_rotation_purges_the_last_owners_values_and_no_lineage_is_stored(app, ada, path, clock):
    await Lane(app.register_sink(), clock, "first-principal").say(1, BE_CONCISE)
    assert found(path, "concise", "principal") == ["concise"]
    await ada.rotate(Lineage("second-principal"))
    assert found(path, "concise", "principal") == []


async def test_a_reader_keeps_a_purge_pending_until_it_lets_go_even_across_a_restart(opened, path):
    async with opened() as app:
        owner, other = named(app, "gone"), named(app, "kept")
        for each in owner, other:
            await say(each, BE_CONCISE)
        keys = query(path, "SELECT * FROM keys WHERE id = ?", owner._client.id)
        with closing(sqlite3.connect(path, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
            for _ in "first", "replay":
                with refused("privacy-purge-pending"):
                    await owner.forget(id="forget")
            assert (await active(owner), await active(other)) == ({}, CONCISE)
            assert (await app.health()).pending_purges == 1 and traces(path, keys)
            reader.execute("COMMIT")
    async with opened() as app:
        await app.maintain()
        assert (await app.health()).pending_purges == 0 and not traces(path, keys)
        assert found(path, *names(owner)) == []
        again = await named(app, "gone").forget(id="forget")
        assert (again.replayed, again.deleted_signals) == (True, 1)
