"""A host's own delivery system: batches, cursors, and who owns a scope."""

import pytest

from habitus import Delivered, Lineage
from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    CHINESE,
    CONCISE,
    DETAILED,
    ENGLISH,
    IN_CHINESE,
    PROSE,
    STRUCTURE,
    TOO_LONG,
    TOO_SHORT,
    VERBOSITY,
    Lane,
    active,
    ada_of,
    observe,
    refused,
    say,
    signals,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

PAUSE, RESUME, FORGET = "/learning pause", "/learning resume", "/learning forget confirm"
ROLLBACK = "/learning rollback response.verbosity confirm"


async def generation(app, lane):
    scope = app.host.scope("ada", workspace="/ws")
    return (await app.host.owner_fence(scope, lineage=lane.lineage, id="op")).owner_generation


async def test_a_batch_gives_a_receipt_for_each_event_and_replays(ada, lane):
    events = [lane.event(sequence, CHINESE) for sequence in range(1, 17)]
    first, again = await lane.owner.deliver(*events), await lane.owner.deliver(*events)
    assert [(r.id, r.status, r.counted, r.replayed) for r in first] == [
        (event.id, "recorded", True, False) for event in events
    ]
    assert all(r.counted and r.replayed for r in again)
    assert (await signals(ada), await lane.active()) == (16, IN_CHINESE)


async def test_a_batch_with_one_conflict_stores_nothing(ada, lane):
    await lane.say(1, BE_CONCISE, id="m1")
    new = lane.event(2, ENGLISH)
    with refused("idempotency-conflict"):
        await lane.owner.deliver(new, lane.event(1, BE_DETAILED, id="m1"))
    assert await signals(ada) == 1
    assert not (await lane.owner.deliver(new))[0].replayed


async def test_the_same_id_at_another_time_or_cursor_is_a_conflict(lane, clock):
    await lane.say(1, BE_CONCISE, id="m1")
    with refused("idempotency-conflict"):
        await lane.say(1, BE_CONCISE, id="m1", at=clock() - 1)
    with refused("idempotency-conflict"):
        await lane.say(2, BE_CONCISE, id="m1")


async def test_a_malformed_batch_is_refused_whole(ada, lane):
    good = lane.event(1, BE_CONCISE)
    for batch in (
        [],
        [lane.event(sequence, ENGLISH) for sequence in range(1, 18)],
        [good, good],
        [good, "text"],
        [good, lane.event(2, PAUSE)],
        [good, lane.event(2)],
        [good, lane.event(2, ENGLISH, choice=(VERBOSITY, "concise"))],
        [good, lane.event(2, choice=(VERBOSITY, "loud"))],
        [good, lane.event(0, ENGLISH)],
        [good, lane.event(2, ENGLISH, cursor=("a" * 32, 2))],
        [good, lane.event(2, ENGLISH, at=None)],
    ):
        with refused("invalid-input"):
            await lane.owner.deliver(*batch)
    assert await signals(ada) == 0


async def test_an_event_cannot_name_its_own_trust():
    with pytest.raises(TypeError):
        Delivered(id="m1", cursor=None, at=0, actor="owner-authenticated")


async def test_there_is_one_sink_and_it_replaces_the_inbox(app, ada, sink, lane):
    with refused("conflict"):
        app.register_sink()
    with refused("conflict"):
        await say(ada, BE_CONCISE)
    sink.close()
    with refused("disposed"):
        await lane.say(1, BE_CONCISE)
    assert (await say(ada, BE_CONCISE)).counted


async def test_a_delivered_rating_corrects_what_its_reply_was_shown(lane):
    await lane.say(1, TOO_LONG)
    await lane.say(2, TOO_LONG)
    assert (await lane.owner.overlay("m3", session="chat")).active == CONCISE
    await lane.say(3, "ok", id="m3", reply_id="r3")
    await lane.say(4, TOO_SHORT, reply_to="other")
    assert await lane.active() == CONCISE
    await lane.say(5, TOO_SHORT, reply_to="r3")
    assert await lane.active() == {}


async def test_a_new_principal_sees_and_inherits_nothing(app, ada, sink, lane, clock):
    await lane.say(10, BE_CONCISE)
    await lane.say(11, PAUSE)
    await lane.say(12, RESUME)
    b = Lane(sink, clock, "B")
    assert (await b.active(), await lane.active()) == ({}, CONCISE)
    await lane.say(13, PAUSE)
    await b.say(30, choice=(STRUCTURE, "prose"))
    assert (await generation(app, b), await signals(ada)) == (2, 1)
    assert (await b.active(), await lane.active()) == (PROSE, {})


@pytest.mark.parametrize("version", [1, 3])
async def test_an_owner_who_returns_is_a_third_generation(app, ada, sink, lane, clock, version):
    await lane.say(100, BE_CONCISE)
    await Lane(sink, clock, "B").say(200, ENGLISH)
    back = Lane(sink, clock, "A", version)
    await back.say(300, CHINESE)
    for late in await lane.say(150, BE_DETAILED), await lane.say(100, BE_CONCISE):
        assert (late.status, late.counted) == ("recorded", False)
    assert (await generation(app, back), await signals(ada), await active(ada)) == (3, 1, {})


async def test_a_new_version_of_a_principal_reviews_nothing_before_it_claims(sink, lane, clock):
    await lane.say(1, BE_CONCISE)
    tools = Lane(sink, clock, "A", 3).owner.model_tools()
    assert await tools.call("preference_review", {}) == {"hypotheses": []}
    [seen] = (await lane.owner.model_tools().call("preference_review", {}))["hypotheses"]
    with refused("missing-principal"):
        target = {"hypothesis_id": seen["hypothesis_id"], "expected_version": seen["version"]}
        await tools.call("preference_rollback", target)


async def test_the_first_claim_inherits_no_observation(ada, lane):
    await observe(ada, VERBOSITY, "detailed", 3)
    await lane.say(1, BE_CONCISE)
    assert ([p.value for p in await ada.explain()], await signals(ada)) == (["concise"], 1)


async def test_the_first_claim_keeps_a_pause(ada, lane):
    await ada.pause()
    assert not (await lane.say(1, BE_CONCISE)).counted
    assert (await ada.status()).paused


@pytest.mark.parametrize("earlier_owner", [False, True])
async def test_a_claim_by_a_read_cannot_be_undone_by_an_older_message(app, sink, lane, clock, earlier_owner):
    if earlier_owner:
        await lane.say(1, BE_CONCISE)
    b = Lane(sink, clock, "B")
    assert (await b.say(10, "/learning status")).status == "applied"
    assert not (await lane.say(5, BE_DETAILED)).counted
    assert await generation(app, b) == 1 + earlier_owner


async def test_a_message_without_a_cursor_fails_closed(app, ada, lane):
    event, control = await lane.say(1, BE_CONCISE, cursor=None), await lane.say(2, PAUSE, cursor=None)
    assert (event.status, event.counted, control.status) == ("recorded", False, "stale")
    with refused("missing-principal"):
        await generation(app, lane)
    status = await ada.status()
    assert (status.signals, status.paused) == (0, False)


@pytest.mark.parametrize("name", ["A", "B"])
async def test_a_cursor_of_another_epoch_fails_closed(app, sink, lane, clock, name):
    await lane.say(1, BE_CONCISE)
    foreign = Lane(sink, clock, name, epoch="b" * 32)
    assert not (await foreign.say(50, BE_DETAILED)).counted
    assert (await foreign.say(51, FORGET)).status == "stale"
    assert (await generation(app, lane), await lane.active()) == (1, CONCISE)


async def test_a_deliberate_rotation_lets_a_new_epoch_in(ada, sink, lane, clock):
    await lane.say(100, BE_CONCISE)
    rebuilt = Lane(sink, clock, "A", 2, epoch="b" * 32)
    queued = [lane.event(101, BE_CONCISE), lane.event(102, BE_CONCISE)]
    assert await ada.rotate(rebuilt.lineage) == 2
    clock.advance(seconds=1)
    assert not (await lane.owner.deliver(queued[0]))[0].counted
    assert not (await rebuilt.owner.deliver(queued[1]))[0].counted
    assert (await rebuilt.say(1, BE_DETAILED)).counted
    assert not (await lane.say(103, BE_CONCISE)).counted
    assert await rebuilt.active() == DETAILED


async def test_rotating_the_inbox_drops_what_was_learned_and_what_was_open(ada):
    await say(ada, BE_CONCISE)
    turn = await ada.begin_turn(BE_DETAILED, id="open")
    assert await ada.rotate(Lineage("ada", 1)) == 1
    assert await active(ada) == CONCISE
    assert await ada.rotate(Lineage("successor")) == 2
    assert not (await turn.complete()).counted
    assert await ada.explain() == ()
    assert (await say(ada, BE_DETAILED)).active == DETAILED


async def test_a_pause_holds_across_a_restart(opened, clock):
    async with opened() as app:
        lane = Lane(app.register_sink(), clock)
        await lane.owner.deliver(*[lane.event(sequence, BE_CONCISE) for sequence in (1, 2, 3)])
        await lane.say(4, PAUSE)
        assert not (await lane.say(5, BE_DETAILED)).counted
    async with opened() as app:
        status = await ada_of(app).status()
        assert (status.signals, status.mode, status.stored_active) == (3, "paused", 1)
        assert await Lane(app.register_sink(), clock).active() == {}


async def test_a_control_out_of_order_is_a_replayable_no_op(ada, lane):
    await lane.say(1, ENGLISH)
    await lane.say(4, PAUSE)
    assert (await lane.say(3, RESUME)).status == "stale"
    assert (await ada.status()).paused
    again = await lane.say(3, RESUME)
    assert (again.status, again.replayed) == ("stale", True)
    assert (await lane.say(5, RESUME)).status == "applied"
    assert not (await ada.status()).paused


async def test_only_events_after_the_resume_are_stored(ada, lane):
    await lane.say(3, PAUSE)
    await lane.say(4, RESUME)
    assert [(await lane.say(sequence, ENGLISH)).counted for sequence in (3, 5)] == [False, True]
    assert await signals(ada) == 1


async def test_a_read_moves_no_high_water(lane):
    await lane.say(1, ENGLISH)
    await lane.say(5, "/learning status")
    assert (await lane.say(2, ENGLISH)).counted
    assert [(await lane.say(sequence, PAUSE)).status for sequence in (2, 3)] == ["stale", "applied"]


async def test_an_event_below_the_high_water_still_counts(lane):
    await lane.say(1, ENGLISH)
    await lane.say(5, BE_CONCISE)
    assert (await lane.say(4, BE_DETAILED)).counted
    assert await lane.active() == CONCISE


async def test_a_rollback_cuts_off_earlier_events_also_when_it_finds_nothing(lane):
    await lane.say(1, BE_CONCISE)
    assert "Rolled back response.verbosity = concise" in (await lane.say(5, ROLLBACK)).reply
    assert not (await lane.say(4, BE_CONCISE)).counted
    empty = await lane.say(7, ROLLBACK)
    assert (empty.status, "no active value" in empty.reply) == ("applied", True)
    assert not (await lane.say(6, BE_CONCISE)).counted
    assert await lane.active() == {}


async def test_forget_keeps_the_pause_and_ignores_earlier_events(ada, lane):
    await lane.say(1, BE_CONCISE)
    await lane.say(2, PAUSE)
    assert "signals: 1, hypotheses: 1" in (await lane.say(4, FORGET)).reply
    assert (await ada.status()).paused
    await lane.say(5, RESUME)
    assert not (await lane.say(3, BE_CONCISE)).counted


async def test_an_event_after_a_forget_counts_in_the_same_millisecond(lane):
    await lane.say(3, FORGET)
    assert (await lane.say(4, BE_CONCISE)).counted


async def test_an_export_from_before_a_forget_replays_nothing(lane):
    await lane.say(1, BE_CONCISE)
    assert "concise" in (await lane.say(3, "/learning export")).reply
    await lane.say(4, FORGET)
    await lane.say(5, BE_CONCISE)
    for old in await lane.say(3, "/learning export"), await lane.say(2, "/learning explain"):
        assert (old.status, "concise" in old.reply) == ("stale", False)


async def test_the_hosts_forget_also_stops_events_that_were_still_queued(app, ada, lane, clock):
    await lane.say(1, ENGLISH)
    queued = lane.event(2, BE_CONCISE)
    await app.host.forget(app.host.scope("ada", workspace="/ws"), id="op")
    clock.advance(milliseconds=1)
    assert not (await lane.owner.deliver(queued))[0].counted
    assert (await lane.say(3, BE_DETAILED)).counted
    assert await signals(ada) == 1


async def test_a_queued_resume_does_not_lift_a_later_pause_from_the_page(ada, lane, clock):
    await lane.say(1, PAUSE)
    queued = lane.event(2, RESUME)
    clock.advance(seconds=1)
    await ada.pause()
    assert (await lane.owner.deliver(queued))[0].status == "stale"
    assert (await ada.status()).paused
