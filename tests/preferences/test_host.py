"""The Host operations of a recovery job."""

import copy
import dataclasses
import pickle

import pytest
from msgspec.structs import replace

from habitus import Lineage
from tests.faults.effects import absence
from tests.preferences.talk import (
    BE_CONCISE,
    CHINESE,
    CONCISE,
    ENGLISH,
    IN_CHINESE,
    RETENTION,
    STRUCTURE,
    TOO_LONG,
    active,
    ada_of,
    find,
    observe,
    refused,
    say,
    signals,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

ADA = Lineage("ada", 1)


@pytest.fixture
async def app(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        yield app


def token(app, workspace="/ws"):
    return app.host.scope("ada", workspace=workspace)


async def plan(app, workspace="/ws"):
    return await app.host.activation_candidate(token(app, workspace), lineage=ADA, id="plan")


async def activate(app, candidate, id="op", workspace="/ws"):
    return await app.host.activate_one(token(app, workspace), candidate, id=id)


async def test_recovery_activates_committed_turns_once(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        assert (await say(ada_of(app), CHINESE, 6)).active == {}
    async with opened(autonomous_t1_enabled=False) as app:
        candidate = await plan(app)
        done = await activate(app, candidate)
        assert (done.result_version, done.replayed) == (candidate.expected_version + 1, False)
        assert (done.owner_generation, done.lineage, await active(ada_of(app))) == (1, ADA, IN_CHINESE)
        assert await plan(app) is None


async def test_candidates_come_by_confidence_and_each_call_activates_one(app, ada):
    await ada.choose(STRUCTURE, "prose")
    await say(ada, TOO_LONG, 2)
    await activate(app, await plan(app))
    assert await active(ada) == CONCISE
    assert (await plan(app)).hypothesis_id == (await find(ada, "prose")).id


async def test_a_plan_survives_decay_but_not_new_evidence(app, ada, clock):
    await say(ada, BE_CONCISE)
    outdated = await plan(app)
    await say(ada, TOO_LONG)
    with refused("conflict"):
        await activate(app, outdated)
    candidate = await plan(app)
    clock.advance(days=5)
    assert not (await activate(app, candidate)).replayed


async def test_a_first_activation_is_refused_while_paused(app, ada):
    await say(ada, BE_CONCISE)
    candidate = await plan(app)
    await ada.pause()
    assert await plan(app) is None
    with refused("learning-paused"):
        await activate(app, candidate)


async def test_an_activation_replays_after_restart_pause_and_disable(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        await say(ada_of(app), BE_CONCISE)
        await say(app.user("ada", workspace="/other"), BE_CONCISE)
        candidate, elsewhere = await plan(app), await plan(app, "/other")
        replayed = replace(await activate(app, candidate), replayed=True)
    async with opened(autonomous_t1_enabled=False) as app:
        assert await activate(app, candidate) == replayed
        with refused("idempotency-conflict"):
            await activate(app, replace(candidate, expected_version=candidate.expected_version + 1))
        with refused("idempotency-conflict"):
            await activate(app, elsewhere, workspace="/other")
        with refused("conflict"):
            await activate(app, candidate, id="another")
        await ada_of(app).pause()
        assert await activate(app, candidate) == replayed
    async with opened(enabled=False) as app:
        assert await activate(app, candidate) == replayed


async def test_a_replay_after_forget_activates_nothing(app, ada):
    await say(ada, BE_CONCISE)
    candidate = await plan(app)
    await activate(app, candidate)
    await ada.forget()
    await say(ada, BE_CONCISE)
    assert (await activate(app, candidate)).replayed
    with refused("not-found"):
        await activate(app, candidate, id="another")
    assert await active(ada) == {}


async def test_a_receipt_of_the_first_generation_does_not_replay_in_the_third(app, ada):
    await say(ada, BE_CONCISE)
    candidate = await plan(app)
    await activate(app, candidate)
    await ada.rotate(Lineage("B"))
    await ada.rotate(ADA)
    assert (await app.host.owner_fence(token(app), lineage=ADA, id="fence")).owner_generation == 3
    with refused("missing-principal"):
        await activate(app, candidate)
    with refused("idempotency-conflict"):
        await activate(app, replace(candidate, owner_generation=3))


async def test_every_operation_needs_the_current_owner(app, ada):
    await say(ada, BE_CONCISE)
    host, candidate = app.host, await plan(app)
    for scope, lineage in (token(app), Lineage("ada", 2)), (token(app, "/unclaimed"), ADA):
        for read in host.review, host.owner_fence, host.activation_candidate, host.maintain_one:
            with refused("missing-principal"):
                await read(scope, lineage=lineage, id="op")
        with refused("missing-principal"):
            await host.activate_one(scope, replace(candidate, lineage=lineage), id="op")
        with refused("missing-principal"):
            await host.rollback_one(scope, candidate.hypothesis_id, 1, lineage=lineage, id="op")
    with refused("invalid-input"):
        await host.review(token(app), lineage=ADA, id="")
    with refused("invalid-input"):
        await host.activate_one(token(app), None, id="op")


async def test_a_scope_token_stops_working_when_copied_or_serialized(app, ada):
    await say(ada, BE_CONCISE)
    scope = token(app)
    with pytest.raises(dataclasses.FrozenInstanceError):
        scope.workspace = "/other"
    copies = copy.copy(scope), copy.deepcopy(scope), pickle.loads(pickle.dumps(scope))
    for other in *copies, dataclasses.replace(scope), dataclasses.asdict(scope):
        with refused("invalid-scope"):
            await app.host.forget(other, id="op")
    assert len(await app.host.review(scope, lineage=ADA, id="op")) == 1


async def test_rollback_takes_only_an_exact_active_t1_and_is_a_regression(opened):
    async with opened() as app:
        await say(ada_of(app), BE_CONCISE)
        await say(ada_of(app), ENGLISH)
        await ada_of(app).choose(RETENTION, "long-term")
    async with opened(enabled=False) as app:
        first, *others = await app.host.review(token(app), lineage=ADA, id="op")
        assert [p.state for p in (first, *others)] == ["active", "shadow", "inactive"]
        for p in others:
            with refused("unattested-signal"):
                await app.host.rollback_one(token(app), p.id, p.version, lineage=ADA, id="op")
        with refused("conflict"):
            await app.host.rollback_one(token(app), first.id, first.version - 1, lineage=ADA, id="op")
        version = await app.host.rollback_one(token(app), first.id, first.version, lineage=ADA, id="op")
        p = await find(ada_of(app), "concise")
        assert (p.state, p.reason, p.version, version) == ("rolled-back", "regression", 3, 3)
        assert (await app.host.forget(token(app), id="op")).deleted_signals == 3


async def test_a_rollback_sent_again_replays_and_spares_a_later_choice(opened):
    async with opened() as app:
        ada = ada_of(app)
        await say(ada, BE_CONCISE)
        await ada.choose("response.structure", "prose")
        concise, prose = await find(ada, "concise"), await find(ada, "prose")

        def roll_back(p, id):
            return app.host.rollback_one(token(app), p.id, p.version, lineage=ADA, id=id)

        version = await roll_back(concise, "job")
        await roll_back(prose, "job")  # one job's id may serve another target
        await say(ada, BE_CONCISE)
        assert (await roll_back(concise, "job"), await active(ada)) == (version, CONCISE)
        with refused("conflict"):
            await roll_back(concise, "another job")


async def test_maintain_deletes_one_expired_signal_for_each_id(app, ada, clock):
    await app.maintain()
    await say(ada, ENGLISH, 2)
    await absence(app, clock, 89)
    clock.advance(days=2)
    await observe(ada, STRUCTURE, "prose")
    steps = []
    for id in "op1", "op1", "op2", "op3":
        steps.append((await app.host.maintain_one(token(app), lineage=ADA, id=id), await signals(ada)))
    assert steps == [(True, 2), (True, 2), (True, 1), (False, 1)]
