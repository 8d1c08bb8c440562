"""What someone who has SQLite's files, with the secret in them, can find after a forget."""

import random
import re

import anyio
import pytest

from habitus import Lineage
from habitus_actors.storage import vaults
from habitus_actors.storage.tables import OF_SCOPES, OF_USERS
from tests.faults.effects import CALL, absence, confirm, promote
from tests.faults.size import size
from tests.storage.outside import query, raw_bytes, readable, traces

pytestmark = pytest.mark.anyio

CHOICES = ("response.verbosity", "concise"), ("response.structure", "bullets"), ("response.language", "de")


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture
def opened(opened):
    return lambda **options: opened(approvals={}, deadline_ms=60_000, control_deadline_ms=60_000, **options)


async def churn(app, path, deletions):
    """Users come, talk, and are forgotten or erased, beside others who stay. Returns the wiped vaults."""
    wiped, draw = [], random.Random(14)

    async def live(number, how, choices):
        owner = app.user(f"name-{number}", workspace=f"/place-{number}" + "x" * (number % 90))
        for choice in choices:
            await owner.choose(*choice)
        if how == "erase":
            await owner.approvals.check(*CALL, id="call", session="s")
        if how:
            wiped.extend(
                query(path, "SELECT * FROM keys WHERE id IN (?, ?)", owner._client.id, owner._client.user)
            )
            await getattr(owner, how)()

    for start in range(0, deletions, 100):
        async with anyio.create_task_group() as tasks:
            for n in range(start, start + 100):
                tasks.start_soon(live, n, draw.choice(["forget", "erase"]), draw.sample(CHOICES, 1 + n % 2))
                if n % 4 == 0:
                    tasks.start_soon(
                        live, deletions + draw.randrange(deletions), None, [draw.choice(CHOICES)]
                    )
    return wiped


async def test_after_many_forgets_and_erases_no_name_and_no_wiped_key_is_in_any_file(opened, path):
    async with opened() as app:
        wiped = await churn(app, path, deletions := size(1000, 10_000))
        assert len(wiped) > deletions and not traces(path, wiped)
        assert b"name-" not in (data := raw_bytes(path)) and b"place-" not in data
        assert min(map(int, re.findall(rb"(?:name|place)-(\d+)", readable(path)))) >= deletions
        assert len(traces(path, live := query(path, "SELECT * FROM keys"))) == len(live)


@pytest.mark.parametrize("without", ["overwriting", "the purge"])
async def test_that_search_finds_the_keys_when_the_wipe_is_taken_out(opened, path, monkeypatch, without):
    if without == "overwriting":
        monkeypatch.setattr(vaults, "_overwrite", lambda tx, owner, vault: vault)
    else:
        monkeypatch.setattr(vaults, "want_purge", lambda tx: None)
    async with opened() as app:
        assert traces(path, await churn(app, path, 100))


async def fill(app, owner):
    await promote(owner)
    await app.maintain()
    await owner.memories.approve((await owner.memories.list())[0].proposal.id)
    await promote(app.user(owner.scope.user, workspace="/second"))
    await app.maintain()
    await confirm(owner, "call")
    await owner.approvals.configure(threshold=4)


def sealed_values(path):
    """Every id, time and revision that lies in a vault, and so may survive in a stale copy."""
    rows = [row for table in OF_SCOPES | OF_USERS for row in query(path, f"SELECT * FROM {table}")]
    return {
        value
        for row in rows
        for value in row
        if isinstance(value, bytes) or (type(value) is int and value > 2**20)
    }


async def test_nothing_that_an_erase_leaves_shares_a_value_with_what_it_deleted(opened, path, clock):
    async with opened() as app:
        await fill(app, ada := app.user("ada"))
        for n in range(4):
            await confirm(ada, str(n))
        await ada.approvals.check(*CALL, id="counts in the session", session="s")
        before, revisions = sealed_values(path), query(path, "SELECT revision FROM scopes")
        clock.advance(seconds=1)
        await ada.erase()
        tables = [name for (name,) in query(path, "SELECT name FROM sqlite_master WHERE type = 'table'")]
        left = {value for table in tables for row in query(path, f"SELECT * FROM {table}") for value in row}
        assert query(path, "SELECT 1 FROM sessions") and left & before == set()
        assert all(
            abs(new - old) > 1000
            for (old,) in revisions
            for (new,) in query(path, "SELECT revision FROM scopes")
        )


async def test_no_sealed_row_holds_a_digest_that_a_guessed_name_gives(opened, path):
    async with opened() as app:
        await fill(app, ada := app.user("ada"))
        [entry] = await ada.approvals.entries()
        guesses = (
            ada._client.user,
            ada._client.user.hex().encode(),
            entry.key.encode(),
            ada._client.key("owner", "retain")[-12:],
        )
        assert not any(
            g in value for value in sealed_values(path) if isinstance(value, bytes) for g in guesses
        )


@pytest.mark.parametrize("how", ["forget", "erase", "rotate"])
@pytest.mark.parametrize("restored", [False, True])
async def test_each_deletion_wipes_its_key_also_in_a_restored_backup(opened, path, tmp_path, how, restored):
    async with opened() as app:
        async with anyio.create_task_group() as tasks:
            await app.user("ada").choose(*CHOICES[0])
            for n in range(100):  # so that `keys` outgrows its first page
                tasks.start_soon(app.user(str(n)).pause)
        await app.backup(tmp_path / "backup")
    if restored:
        (tmp_path / "backup").replace(path)
    async with opened() as app:
        ada = app.user("ada")
        held = query(path, "SELECT * FROM keys WHERE id = ?", ada._client.id)
        assert traces(path, held)
        await (ada.rotate(Lineage("bo")) if how == "rotate" else getattr(ada, how)())
        assert not traces(path, held)


async def test_erase_wipes_the_key_of_approvals_that_have_expired(opened, path, clock):
    async with opened() as app:
        await confirm(ada := app.user("ada"), "call")
        held = query(path, "SELECT * FROM keys")
        await absence(app, clock, 91)
        assert query(path, "SELECT 1 FROM pins") == [] and traces(path, held)
        assert not (await ada.erase()).bytes_may_remain
        assert not traces(path, held)


async def test_a_forget_does_the_same_work_beside_many_other_users(opened, path):
    async def steps(name):
        await (owner := app.user(name)).choose(*CHOICES[0])
        await app.maintain()
        counted, connection = [], app._gateway.engine.writer._store._tx.connection
        connection.set_progress_handler(lambda: counted.append(None), 1)
        await owner.forget()
        await owner.erase()
        connection.set_progress_handler(None, 1)
        return len(counted)

    async with opened(memory=None) as app:
        await steps("prepares the statements")
        alone = await steps("first")
        async with anyio.create_task_group() as tasks:
            for n in range(500):
                tasks.start_soon(app.user(str(n)).choose, *CHOICES[0])
                tasks.start_soon(confirm, app.user(str(n)), "call")
        assert await steps("second") < alone + 500


async def test_why_a_proposal_was_withdrawn_is_forgotten_too(opened, path):
    async with opened(memory=None) as app:
        await promote(ada := app.user("ada"))
        await ada.choose("memory.retention", "session-only")
        assert b"superseded" in readable(path) and b"superseded" not in raw_bytes(path)
        await ada.forget()
        assert b"superseded" not in readable(path) and (await app.health()).outbox == 1


async def test_forgetting_everywhere_wipes_what_a_workspace_wrote_there(opened, path):
    async with opened() as app:
        await (ada := app.user("ada")).record_turn("/feedback response.verbosity concise everywhere", id="1")
        held = query(path, "SELECT * FROM keys WHERE id = ?", ada.everywhere._client.id)
        assert traces(path, held)
        await ada.record_turn("/learning forget everywhere confirm", id="2")
        assert not traces(path, held)
