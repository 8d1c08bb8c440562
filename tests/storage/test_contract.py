"""What every store promises, tested below the actors. `store` and `other` stand for two processes."""

import secrets
import time
from itertools import count

import anyio
import pytest
from msgspec.structs import replace

import habitus
from habitus._open import open_store
from habitus_actors.preferences.draft import Commit, Rulebook
from habitus_actors.preferences.state import Job, Receipt, ScopeState, Tally, Topic
from habitus_actors.storage import damage, schema
from habitus_actors.storage.jobs import Claim, NextDue, Release
from habitus_actors.storage.scopes import Decide, Write
from habitus_actors.storage.states import load
from habitus_actors.storage.store import Locked, Op, Read, insert
from habitus_actors.storage.upkeep import CountOutstanding, Due, Meta, Prune, Reconsider
from habitus_codecs.catalog import Catalog
from habitus_codecs.messages import Control

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

NOW = 1_800_000_000_000
RULES = Rulebook(habitus.PreferenceConfig(), Catalog({}))
A, B, C = (bytes([n]) * 20 for n in (1, 2, 3))


class Do(Op, frozen=True):
    step: object
    owner: bytes | None = A[:12]

    def user(self):
        return self.owner

    def run(self, tx):
        return self.step(tx)


class See(Read, frozen=True):
    step: object

    def run(self, tx):
        return self.step(tx)


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.fixture
async def store(database):
    store = await open_store(database, create=True)
    yield store
    await store.close()


@pytest.fixture
async def other(store, database):
    other = await open_store(database, create=False)
    yield other
    await other.close()


async def patiently(store, ops):
    """Try again while another holds the lock, as the writer does."""
    while isinstance((results := await store.run(ops))[0], Locked):
        pass
    return results


async def one(store, op):
    [result] = await patiently(store, [op])
    if isinstance(result, Exception):
        raise result
    return result


async def rows(store, sql):
    return await one(store, See(lambda tx: tx.rows(sql)))


async def loaded(store, scope):
    [found] = await one(store, See(lambda tx: load(tx, scope)))
    return found.revision, found.state


async def change(store, scope, signals=1, **fields):
    """A write-set on the scope as `store` sees it now."""
    revision, _ = await loaded(store, scope)
    return Write(Commit(scope, revision, NOW, ScopeState(signals=signals), **fields))


async def signals(store, *scopes):
    return [(await loaded(store, scope))[1].signals for scope in scopes]


async def together(*steps):
    async with anyio.create_task_group() as tasks:
        for step in steps:
            tasks.start_soon(*step)


async def test_attaching_creates_nothing(database):
    for _ in range(2):
        with pytest.raises(habitus.HabitusError, match="not-found"):
            await open_store(database, create=False)


async def test_every_process_gets_the_same_secret(store, other):
    meta = await one(store, Meta())
    assert len(meta["secret"]) == 32 and meta == await one(other, Meta())


async def test_a_newer_schema_is_refused(store, database, store_kind):
    mark = "PRAGMA user_version = {}" if store_kind == "sqlite" else "UPDATE habitus_schema SET version = {}"
    await one(store, Do(lambda tx: tx.run(mark.format(schema.VERSION + 1))))
    with pytest.raises(habitus.HabitusError, match="schema-too-new"):
        await open_store(database, create=True)


async def test_a_migration_runs_once_and_a_failed_one_leaves_nothing(store, database, monkeypatch):
    await one(store, await change(store, A))
    await store.close()
    step, before = ("CREATE TABLE later (body {bytes})",), schema.MIGRATIONS
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    monkeypatch.setattr(schema, "MIGRATIONS", (*before, (*step, "no SQL")))
    with pytest.raises(habitus.HabitusError, match="unavailable"):
        await open_store(database, create=True)
    monkeypatch.setattr(schema, "MIGRATIONS", (*before, step))
    for _ in range(2):
        upgraded = await open_store(database, create=True)
        found = await rows(upgraded, "SELECT * FROM later"), await signals(upgraded, A)
        await upgraded.close()
        assert found == ([], [1])


async def test_values_come_back_as_they_went_in(store):
    stored = [(n, 2**63 - 1 - n, n - 1 or None, 0, bytes([n]) + b"\0\xff?$1") for n in range(256)]
    assert await one(store, Do(lambda tx: insert(tx, "scopes", stored))) == 256
    assert await rows(store, "SELECT * FROM scopes ORDER BY vault") == stored


@pytest.mark.parametrize("exists", [False, True])
async def test_a_stale_write_loses_and_its_neighbours_stand(store, other, exists):
    if exists:
        await one(store, await change(store, B))
    batch = [await change(store, scope, 5) for scope in (A, B, C)]
    await one(other, await change(other, B, 9))
    assert await store.run(batch) == [True, False, True]
    assert await signals(other, A, B, C) == [5, 9, 5]


async def test_a_check_sees_another_process_s_write(store, other):
    await store.run([await change(store, scope) for scope in (A, B)])
    checks = [Write(replace((await change(store, scope)).commit, state=None)) for scope in (A, B, C)]
    assert await store.run(checks) == [True, True, True]
    await other.run([await change(other, scope) for scope in (B, C)])
    assert await store.run(checks) == [True, False, False]


@pytest.mark.parametrize(
    "fault", [lambda tx: tx.run("INSERT INTO meta VALUES ('x', NULL)"), lambda tx: 1 / 0]
)
async def test_a_bad_operation_fails_alone_and_leaves_nothing(store, fault):
    def half(tx):
        tx.run("INSERT INTO choices VALUES (?, ?)", 1, b"{}")
        fault(tx)

    first, failed, last = await store.run([await change(store, A), Do(half), await change(store, B)])
    assert (first, last) == (True, True)
    assert type(failed) is ZeroDivisionError or failed.message.startswith("the database failed")
    assert await signals(store, A, B) == [1, 1] and await rows(store, "SELECT * FROM choices") == []


async def test_one_id_serves_one_scope(store, other):
    """The two users' locks differ, so only the receipt's key decides."""
    for id in (secrets.token_bytes(16) for _ in range(20)):
        won = []

        async def take(store, op, won=won):
            won.append(await one(store, op))

        ops = [(s, await change(s, scope, added={id: Receipt()})) for s, scope in ((store, A), (other, B))]
        await together(*[(take, *op) for op in ops])
        assert sorted(won) == [False, True]


async def test_writers_of_the_same_users_take_turns_from_the_first_row_on(store, other):
    ids = count()

    async def pause(store, scopes):
        for round in range(8):
            fresh = [bytes([round]) + scope[1:] for scope in scopes]
            ops = [Decide(RULES, s, Control(NOW, s + next(ids).to_bytes(4), "pause")) for s in fresh]
            assert all(ruling.answer.result.applied for ruling in await patiently(store, ops))

    await together((pause, store, [A, B, C]), (pause, other, [C, B, A]))
    assert await rows(store, "SELECT count(*) FROM receipts") == [(48,)]
    for round in range(8):
        assert (await loaded(store, bytes([round]) + A[1:]))[1].fence.high == (0, 2)


async def test_nobody_writes_between_a_user_s_read_and_write(store, other):
    def append(tx):
        [(seen,)] = tx.rows("SELECT count(*) FROM choices")
        time.sleep(0.02)  # room for a writer that is not locked out
        return tx.run("INSERT INTO choices VALUES (?, ?) ON CONFLICT DO NOTHING", seen, b"{}")

    for _ in range(2):
        await together((one, store, Do(append)), (one, other, Do(append)))
    assert await rows(store, "SELECT count(*) FROM choices") == [(4,)]


async def test_upkeep_runs_after_all_that_may_wait_for_a_lock(store):
    order = count()
    assert await store.run([Do(lambda tx: next(order), owner) for owner in (None, A[:12])]) == [1, 0]


async def test_each_job_is_claimed_once_and_cancellations_go_first(store, other):
    jobs = [Job(f"{A.hex()}-{n}") for n in range(20)]
    await one(store, await change(store, A, jobs=[*jobs, cancel := Job(f"{A.hex()}-x", cancel="forget")]))
    assert (await one(store, Claim(NOW, NOW + 10, b"1"))).job == cancel
    claimed = []

    async def drain(store):
        while found := await one(store, Claim(NOW, NOW + 10, b"1")):
            claimed.append(found.job.id)

    await together((drain, store), (drain, other))
    assert sorted(claimed) == sorted(job.id for job in jobs)


async def test_a_lease_runs_out_and_its_holder_then_changes_nothing(store, other):
    await one(store, await change(store, A, jobs=[Job(f"{A.hex()}-1")]))
    first = await one(store, Claim(NOW, NOW + 10, b"first"))
    assert await one(other, Claim(NOW + 9, NOW + 19, b"second")) is None
    second = await one(other, Claim(NOW + 10, NOW + 20, b"second"))
    assert second.attempts == 2
    await one(store, Release(first, None))
    assert await one(store, NextDue()) == NOW + 20
    await one(other, Release(second, None))
    assert await one(store, NextDue()) is None


async def test_a_damaged_job_lets_the_others_pass(store):
    job = Job(f"{A.hex()}-1")
    await one(store, await change(store, A, jobs=[job, Job(f"{A.hex()}-2", cancel="forget")]))
    await one(store, Do(lambda tx: tx.run("UPDATE outbox SET body = ? WHERE kind = 2", b"{")))
    damaged, sound = await store.run([Claim(NOW, NOW + 10, b"1")] * 2)
    assert (damaged, sound.job) == (None, job)


async def test_pruning_is_bounded_and_spares_the_young(store):
    old = [(1, bytes([n]), NOW - 11, b"") for n in range(5)]
    await one(store, Do(lambda tx: insert(tx, "receipts", [*old, (1, b"young", NOW - 10, b"")])))
    assert [await one(store, Prune(NOW, 10, 2)) for _ in range(3)] == [True, True, False]
    assert await rows(store, "SELECT id FROM receipts") == [(b"young",)]


async def test_new_rules_reach_every_scope_that_holds_something(store):
    await store.run([await change(store, scope, due=due) for scope, due in ((A, NOW), (B, None), (C, NOW))])
    _, (b,), (c,) = await rows(store, "SELECT vault FROM scopes ORDER BY vault")
    assert [await one(store, Reconsider(after, 2)) for after in (0, b, c)] == [b, c, None]
    assert sorted(await one(store, Due(0, 10))) == [A, C]


async def test_only_a_store_that_scrubs_has_a_purge_pending(store, store_kind):
    await one(store, await change(store, A, wipe=True, purge=True))
    assert (await one(store, CountOutstanding())).purges == store.scrubs == (store_kind == "sqlite")
    assert await store.purge() and (await one(store, CountOutstanding())).purges == 0


async def test_the_diagnosis_counts_damaged_rows(store, monkeypatch):
    monkeypatch.setattr(damage, "PAGE", 2)
    assert (await store.diagnose()).problems == ()
    await one(store, await change(store, A))
    await one(store, Do(lambda tx: insert(tx, "signals", [(1, NOW, n, b"\xff") for n in range(5)])))
    assert (await store.diagnose()).problems == ("damaged rows in signals: 5",)


async def test_a_damaged_scope_can_be_erased_with_its_proposal(opened, store):
    async with opened(memory=None) as app:
        ada = app.user("ada")
        await ada.record_turn("/feedback memory.retention long-term", id="1")
        for _ in range(2):
            await ada.choose("memory.retention", "long-term")
    assert await rows(store, "SELECT count(*) FROM outbox") == [(1,)]
    await one(store, Do(lambda tx: tx.run("UPDATE scopes SET body = ?", b'{"t')))
    async with opened(memory=None) as app:
        ada = app.user("ada")
        assert await ada.scopes() == []
        with pytest.raises(habitus.HabitusError, match="unavailable"):
            await ada.status()
        await ada.erase()
        assert (await ada.status()).signals == 0
    [(job,)] = await rows(store, "SELECT body FROM outbox")
    assert b'"forget"' in job and b'"ada"' not in job
    assert await rows(store, "SELECT * FROM signals") == []


async def test_a_tally_beyond_64_bits_is_stored(store):
    state = ScopeState(topics={"key": Topic(mass=Tally(1, 1, 2**70))})
    await one(store, Write(Commit(A, (await loaded(store, A))[0], NOW, state)))
    assert (await loaded(store, A))[1] == state
