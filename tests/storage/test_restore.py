"""`habitus restore` brings back a backup, but nothing that its owner has forgotten or withdrawn since."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from habitus import Lineage
from habitus_actors.storage.restore import Restored, restore
from tests.faults.effects import (
    CALL,
    CONCISE,
    VERBOSITY,
    absence,
    confirm,
    confirmations,
    cut_off,
    promote,
    teach,
    verdict,
)
from tests.preferences.talk import HostMemory, say

from .outside import query, readable, traces
from .test_replaced import as_after_a_crash

pytestmark = pytest.mark.trio


@pytest.fixture
def anyio_backend():
    return "trio"


async def deny(owner):
    await owner.approvals.check(*CALL, id="no", session="s")
    await owner.approvals.resolve("no", session="s", allowed=False, by="human")


async def deny_and_approve_once(owner):
    await deny(owner)
    await confirm(owner, "yes")


async def revoke(owner):
    await owner.approvals.revoke((await owner.approvals.why(*CALL)).key)


WITHDRAWALS = [deny, deny_and_approve_once, revoke]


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


async def test_a_denial_that_is_only_in_the_log_of_a_killed_host_counts(opened, path, tmp_path, backed_up):
    backup = await backed_up()
    async with opened(approvals={}) as app:
        await deny(app.user("ada"))
        crashed = as_after_a_crash(path, tmp_path / "crashed" / "habitus.db")
    assert restore(backup, as_after_a_crash(crashed, path)).withheld == 1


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


WIPES = {
    "forget": lambda owner: owner.forget(),
    "erase": lambda owner: owner.erase(),
    "rotate": lambda owner: owner.rotate(Lineage("another")),
}


@pytest.mark.parametrize("wipe", WIPES)
@pytest.mark.parametrize("made_by", ["habitus", "another program"])
async def test_what_was_wiped_stays_out_of_the_files(opened, path, tmp_path, wipe, made_by):
    backup = tmp_path / "backup"
    async with opened(approvals={}) as app:
        await teach(gone := app.user("private-name", workspace="/private-place"))
        keys = query(path, "SELECT id, alias, key FROM keys")
        for n in range(80):  # enough to split the first page of keys
            await app.user(f"other {n}").choose(VERBOSITY, "concise")
        if made_by == "habitus":
            await app.backup(backup)
        else:
            with closing(sqlite3.connect(path)) as other:
                other.execute("PRAGMA secure_delete = OFF")
                other.execute("VACUUM INTO ?", [str(backup)])
        await WIPES[wipe](gone)
        wiped = set(keys) - set(query(path, "SELECT id, alias, key FROM keys"))
    assert wiped and traces(backup, wiped)
    assert restore(backup, path) == Restored(withheld=int(wipe == "erase"), forgotten=1)
    assert not traces(path, wiped)
    assert (b"private-" in readable(path)) == (wipe != "erase")  # A forget leaves approvals alone.
    async with opened(approvals={}) as app:
        gone = app.user("private-name", workspace="/private-place")
        await gone.choose(VERBOSITY, "concise", id="taught")  # A message that is sent again teaches nothing.
        assert ((await gone.overlay()).active, (await gone.status()).signals) == ({}, 0)
        assert (await app.user("other 0").overlay()).active == CONCISE
        await gone.choose(VERBOSITY, "detailed")
        assert (await gone.overlay()).active == {VERBOSITY: "detailed"}
        assert (await app.diagnose()).problems == ()


async def test_a_second_forget_holds_though_the_clock_stood_still(opened, path, tmp_path):
    async with opened() as app:
        await (ada := app.user("ada")).forget()
        await ada.choose(VERBOSITY, "concise")
        await app.backup(tmp_path / "backup")
        await ada.choose("response.structure", "bullets", id="later")
        await ada.forget()
    assert restore(tmp_path / "backup", path).forgotten == 1
    async with opened() as app:
        await app.user("ada").choose("response.structure", "bullets", id="later")
        assert (await app.user("ada").overlay()).active == {}


async def test_a_forget_from_before_the_backup_takes_nothing_more(opened, path, tmp_path):
    async with opened() as app:
        await (ada := app.user("ada")).forget()
        await ada.choose(VERBOSITY, "concise")
        await app.backup(tmp_path / "backup")
        await ada.pause()
        await ada.resume()
    assert restore(tmp_path / "backup", path).forgotten == 0
    async with opened() as app:
        assert (await app.user("ada").overlay()).active == CONCISE


@pytest.mark.parametrize("then", ["nothing", "choose again", "choose another"])
async def test_a_rollback_holds_unless_the_value_was_chosen_again(opened, path, backed_up, then):
    backup = await backed_up()
    async with opened() as app:
        await (bo := app.user("bo")).rollback(VERBOSITY)
        if then != "nothing":
            await bo.choose(VERBOSITY, "concise" if then == "choose again" else "detailed")
    restore(backup, path)
    async with opened() as app:
        bo = app.user("bo")
        assert (await bo.overlay()).active == (CONCISE if then == "choose again" else {})
        await bo.choose(VERBOSITY, "concise")
        assert (await bo.overlay()).active == CONCISE


@pytest.mark.parametrize("withdrawal", ["reject", "delete", "erase"])
async def test_a_memory_that_was_rejected_or_deleted_does_not_return(opened, path, tmp_path, withdrawal):
    async with opened() as app:
        for user in "ada", "bo":
            await promote(owner := app.user(user))
            await app.maintain()
            [record] = await owner.memories.list()
            if withdrawal != "reject":
                await owner.memories.approve(record.proposal.id)
        await app.backup(tmp_path / "backup")
        if withdrawal == "erase":
            await owner.erase()
        else:
            await getattr(owner.memories, withdrawal)(record.proposal.id)
        expected = [found.promotion for found in await owner.explain()]
    restore(tmp_path / "backup", path)
    async with opened() as app:
        await app.maintain()
        assert [len(await app.user(user).memories.list()) for user in ("ada", "bo")] == [1, 0]
        assert [found.promotion for found in await app.user("bo").explain()] == expected


async def test_a_hosts_memory_still_hears_of_a_forget(opened, path, tmp_path):
    async with opened(memory=(memory := HostMemory())) as app:
        await promote(app.user("ada"))
        await app.maintain()
        await app.backup(tmp_path / "backup")
    async with opened(memory=None) as app:
        await app.user("ada").forget()
    restore(tmp_path / "backup", path)
    async with opened(memory=memory) as app:
        await app.maintain()
    assert [reason for _, reason in memory.cancelled] == ["forget"]


async def test_an_offer_that_was_declined_is_not_made_again(opened, path, tmp_path, clock):
    async with opened(offers=True) as app:
        offers = [(await say(app.user("ada"), "Please be concise")).offer for _ in range(3)]
        await app.backup(tmp_path / "backup")
        assert any(offers) and (await say(app.user("ada"), "/learning no")).reply
    restore(tmp_path / "backup", path)
    async with opened(offers=True) as app:
        await say(ada := app.user("ada"), "/learning yes")
        assert (await ada.overlay()).active == {}
        clock.advance(days=10)  # An offer that was only ignored would be made again by now.
        assert not any([(await say(ada, "Please be concise")).offer for _ in range(3)])


async def test_a_newer_backup_keeps_its_own_erase_and_denial(opened, path, tmp_path, backed_up, clock):
    older = await backed_up()
    async with opened(approvals={}) as app:
        clock.advance(days=1)
        await app.user("ada").erase()
        await deny(app.user("bo"))
        await app.backup(tmp_path / "newer")
    path.unlink()
    assert restore(older, path) == Restored(None, None)
    restore(tmp_path / "newer", path)
    async with opened(approvals={}) as app:
        assert (await app.users()).names == ("bo",)
        assert [await verdict(app.user(user), "next") for user in ("ada", "bo")] == ["ask", "ask"]


@pytest.mark.parametrize("schema", [1, 2])
async def test_a_backup_from_before_an_upgrade_loses_only_what_was_erased(opened, path, tmp_path, schema):
    with closing(sqlite3.connect(backup := tmp_path / "backup")) as connection:
        connection.executescript((Path(__file__).parents[1] / "release" / f"schema-{schema}.sql").read_text())
    restore(backup, path)
    signals = query(path, "SELECT count(*) FROM signals")
    assert restore(backup, path) == Restored(0, 0)
    assert query(path, "SELECT count(*) FROM signals") == signals != [(0,)]
    async with opened() as app:
        erased, *others = (await app.users()).names
        await app.user(erased).erase()
    restore(backup, path)
    async with opened() as app:
        assert ((await app.users()).names, (await app.diagnose()).problems) == (tuple(others), ())


@pytest.mark.parametrize("table", ["scopes", "pins", "entries"])
async def test_an_erase_holds_beside_a_damaged_table(opened, path, backed_up, table):
    backup = await backed_up()
    async with opened(approvals={}) as app:
        await app.user("ada").erase()
    [(page,)] = query(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"?" * 4096)
    assert restore(backup, path) == Restored(None, None)
    async with opened(approvals={}) as app:
        assert [(await app.user(user).overlay()).active for user in ("ada", "bo")] == [{}, CONCISE]
        assert [await verdict(app.user(user), "next") for user in ("ada", "bo")] == ["ask", "allow"]


async def test_what_was_learned_since_is_undone(opened, path, tmp_path):
    async with opened(approvals={}) as app:
        for user in "ada", "bo":
            await confirm(app.user(user), "first")
        await app.backup(tmp_path / "backup")
        await teach(app.user("ada"))
        await (bo := app.user("bo")).approvals.always_allow((await bo.approvals.why(*CALL)).key)
        await teach(app.user("cy"))
    assert restore(tmp_path / "backup", path) == Restored(0, 0)
    async with opened(approvals={}) as app:
        for user, count in {"ada": 1, "bo": 1, "cy": 0}.items():
            assert await verdict(app.user(user), "next") == "ask"
            assert await confirmations(app.user(user)) == count


async def test_what_is_learned_after_a_restore_is_in_the_next_backup(opened, path, tmp_path):
    async with opened(approvals={}) as app:
        await app.backup(tmp_path / "empty")
        await confirm(app.user("ada"), "undone")
    restore(tmp_path / "empty", path)
    async with opened(approvals={}) as app:
        await teach(app.user("ada"))
        await app.backup(tmp_path / "taught")
    assert restore(tmp_path / "taught", path) == Restored(0, 0)
    async with opened(approvals={}) as app:
        assert await verdict(app.user("ada"), "next") == "allow"


@pytest.mark.parametrize("withdraw", [None, *WITHDRAWALS])
@pytest.mark.parametrize("when", ["before", "between"])
async def test_a_newer_backup_undoes_a_restore_but_no_denial(opened, path, tmp_path, clock, withdraw, when):
    async with opened(approvals={}) as app:
        await app.backup(tmp_path / "older")
        clock.advance(days=1)
        await teach(ada := app.user("ada"))
        await app.backup(tmp_path / "newer")
        if withdraw and when == "before":
            await withdraw(ada)
    restore(tmp_path / "older", path)
    if withdraw and when == "between":
        async with opened(approvals={}) as app:
            await withdraw(app.user("ada"))
    assert restore(tmp_path / "newer", path) == Restored(withheld=int(bool(withdraw)), forgotten=0)
    async with opened(approvals={}) as app:
        assert await verdict(app.user("ada"), "next") == ("ask" if withdraw else "allow")


@pytest.mark.parametrize("first", ["choose", "forget"])
async def test_a_newer_backup_undoes_a_restore_but_no_rollback(opened, path, tmp_path, clock, first):
    async with opened() as app:
        await (ada := app.user("ada")).choose("response.emoji", "none")
        await app.backup(tmp_path / "older")
        clock.advance(days=1)
        if first == "forget":
            await ada.forget()
        await ada.choose(VERBOSITY, "concise")
        await ada.choose("response.tone", "direct")
        await app.backup(tmp_path / "newer")
        await ada.rollback("response.tone")
        expected = (await ada.overlay()).active
    restore(tmp_path / "older", path)
    async with opened() as app:
        assert (await app.diagnose()).problems == ()
    assert restore(tmp_path / "newer", path).forgotten == 0
    async with opened() as app:
        ada = app.user("ada")
        assert (await ada.overlay()).active == expected
        await ada.choose("response.tone", "direct")
        assert (await ada.overlay()).active == expected | {"response.tone": "direct"}


async def test_a_confirmed_memory_outlives_every_restore(opened, path, tmp_path):
    async with opened() as app:
        await app.backup(tmp_path / "empty")
        await promote(ada := app.user("ada"))
        await app.maintain()
        await app.backup(tmp_path / "asked")
        [record] = await ada.memories.list()
        await ada.memories.approve(record.proposal.id)
        await app.maintain()
        await app.backup(tmp_path / "confirmed")
    for backup, promotions in {"asked": ["confirmed"], "empty": [], "confirmed": ["confirmed"]}.items():
        restore(tmp_path / backup, path)
        async with opened() as app:
            assert [found.state for found in await app.user("ada").memories.list()] == ["confirmed"]
            assert [found.promotion for found in await app.user("ada").explain()] == promotions


async def test_a_choice_returns_though_the_signal_that_replaced_it_has_aged(opened, path, tmp_path, clock):
    async with opened(lasting_choices=True) as app:
        await app.user("ada").choose(VERBOSITY, "concise")
        await app.backup(tmp_path / "backup")
        await app.user("ada").choose(VERBOSITY, "detailed")
        await absence(app, clock, days=100)
    restore(tmp_path / "backup", path)
    async with opened(lasting_choices=True) as app:
        assert (await app.user("ada").overlay()).active == CONCISE
