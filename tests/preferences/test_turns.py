"""The built-in inbox: admission, replay, completion in any order, and corrections of a reply."""

import itertools

import anyio
import pytest

from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    BULLETS,
    CHINESE,
    CONCISE,
    DETAILED,
    ENGLISH,
    IN_CHINESE,
    IN_ENGLISH,
    PROSE,
    STRUCTURE,
    TOO_LONG,
    TOO_SHORT,
    VERBOSITY,
    active,
    ada_of,
    find,
    fresh,
    refused,
    say,
    shown,
    signals,
    use_tool,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


both_loops = pytest.mark.parametrize("anyio_backend", ["trio", "asyncio"])


@both_loops
async def test_a_turn_is_evidence_only_once_it_completes(ada):
    turn = await ada.begin_turn(BE_CONCISE, id="m1")
    assert (turn.kind, turn.reply, (await turn.overlay()).text, await signals(ada)) == (
        "durable",
        None,
        "",
        0,
    )
    done = await turn.complete(reply_id="r1")
    assert (done.counted, done.active) == (True, CONCISE)


async def test_an_id_replays_and_cannot_be_used_for_something_else(ada):
    first = await say(ada, BE_CONCISE, id="m1")
    before = await ada.explain()
    again = await say(ada, BE_CONCISE, id="m1")
    assert (again.cursor, again.counted, again.active) == (first.cursor, True, CONCISE)
    for text in BE_DETAILED, TOO_LONG, "/learning forget confirm":
        with refused("idempotency-conflict"):
            await say(ada, text, id="m1")
    with refused("idempotency-conflict"):
        await ada.choose(VERBOSITY, "detailed", id="m1")
    assert (await ada.explain(), await signals(ada)) == (before, 1)


async def test_a_cursor_rises_and_is_kept_across_a_restart(opened):
    async with opened() as app:
        first, second = [(await ada_of(app).begin_turn(ENGLISH, id=id)).cursor for id in ("m1", "m2")]
    assert first.epoch == second.epoch
    assert 1 <= first.sequence < second.sequence
    async with opened() as app:
        assert (await ada_of(app).begin_turn(ENGLISH, id="m1")).cursor == first
        assert (await ada_of(app).begin_turn(ENGLISH, id="m3")).cursor.sequence > second.sequence


@both_loops
async def test_another_runtime_completes_a_turn_by_id_and_it_counts_once(opened):
    async with opened() as one, opened() as other:
        turn = await ada_of(one).begin_turn(BE_CONCISE, id="m1")
        assert (await ada_of(other).turn("m1").complete(reply_id="r1")).counted
        assert (await turn.overlay()).active == CONCISE
        assert (await turn.complete(reply_id="r1")).counted
        assert await signals(ada_of(one)) == 1
        with refused("idempotency-conflict"):
            await turn.complete(reply_id="r2")
        with refused("not-found"):
            await ada_of(other).turn("never-begun").complete()


@both_loops
async def test_concurrent_turns_and_their_replays_each_count_once(ada):
    async def turn(id):
        await (await ada.begin_turn(CHINESE, id=id)).complete()

    await say(ada, "ok")
    async with anyio.create_task_group() as tasks:
        for number in range(20):
            tasks.start_soon(turn, f"m{number % 10}")
    assert (await signals(ada), await active(ada)) == (10, IN_CHINESE)


@pytest.mark.parametrize(
    ("text", "options", "kind"),
    [
        ("请用英文回答", {}, "one-turn"),
        ("Be concise and fix the login bug", {}, "abstain"),
        (f"{ENGLISH}\n{ENGLISH}", {}, "abstain"),
        (BE_CONCISE, {"from_owner": False}, "abstain"),
        ("/learning pause", {"from_owner": False}, "abstain"),
    ],
)
async def test_a_message_that_is_no_evidence_stores_no_signal(ada, text, options, kind):
    turn = await say(ada, text, **options)
    assert (turn.kind, turn.language, turn.reply) == (kind, None, None)
    status = await ada.status()
    assert (status.signals, status.mode) == (0, "active")


async def test_a_turn_reports_a_language_only_if_it_can_count(ada):
    assert (await ada.begin_turn(ENGLISH, id="m1")).language == "en"
    assert (await say(ada, ENGLISH, id="m1")).language == "en"
    assert (await say(ada, ENGLISH, id="m1")).language == "en"
    await ada.pause()
    assert (await ada.begin_turn(ENGLISH, id="m2")).language is None
    assert (await say(ada, ENGLISH)).language is None


async def test_turns_that_finish_in_reverse_all_count(ada):
    turns = [await ada.begin_turn(CHINESE, id=fresh()) for _ in range(6)]
    assert [(await turn.complete()).counted for turn in reversed(turns)] == [True] * 6
    assert await active(ada) == IN_CHINESE


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ((BE_CONCISE, BE_DETAILED, BE_CONCISE), CONCISE),
        (("Always reply in Chinese", "Always reply in English", ENGLISH), IN_ENGLISH),
    ],
)
async def test_the_last_choice_admitted_wins_in_every_order_of_completion(app, texts, expected):
    for order in itertools.permutations(range(3)):
        owner = app.user(fresh())
        await say(owner, texts[1])
        turns = [await owner.begin_turn(text, id=fresh()) for text in texts]
        for index in order:
            await turns[index].complete()
        assert await active(owner) == expected, order


async def test_a_slow_turns_choice_beats_weaker_evidence_that_overtook_it(ada):
    await say(ada, ENGLISH, 6)
    slow = await ada.begin_turn("Always reply in English", id="slow")
    assert (await say(ada, CHINESE, 6)).active == IN_CHINESE
    assert (await slow.complete()).active == IN_ENGLISH


@pytest.mark.parametrize("control", ["pause", "rollback", "forget", "erase", "host forget"])
@both_loops
async def test_a_turn_admitted_before_a_control_never_counts(app, ada, control):
    turn = await ada.begin_turn(BE_CONCISE, id="m1")
    if control == "host forget":
        await app.host.forget(app.host.scope("ada", workspace="/ws"), id="op")
    else:
        await getattr(ada, control)(*[STRUCTURE] * (control == "rollback"))
    await ada.resume()
    assert not (await turn.complete()).counted
    assert not (await say(ada, BE_CONCISE, id="m1")).counted
    assert await signals(ada) == 0
    assert (await say(ada, BE_CONCISE)).active == CONCISE


async def test_a_read_or_a_needless_resume_leaves_an_open_turn_alone(ada):
    turn = await ada.begin_turn(BE_CONCISE, id="m1")
    await say(ada, "/learning status")
    await ada.resume()
    assert (await turn.complete()).active == CONCISE


async def test_a_turn_admitted_during_a_pause_does_not_count_after_it(ada):
    await ada.pause()
    turn = await ada.begin_turn(BE_CONCISE, id="m1")
    await ada.resume()
    assert not (await turn.complete()).counted


@pytest.mark.parametrize(("text", "expected"), [(BE_DETAILED, DETAILED), (BE_CONCISE, {})])
async def test_a_models_rollback_bars_that_value_alone_from_the_open_turn(ada, text, expected):
    await say(ada, BE_CONCISE)
    turn = await ada.begin_turn(text, id=fresh())
    await use_tool(ada, "rollback", "concise")
    done = await turn.complete()
    assert (done.counted, done.active) == (True, expected)


async def test_a_choice_in_answer_to_a_reply_corrects_what_it_was_shown(ada):
    await ada.choose(STRUCTURE, "bullets")
    await shown(ada, "r1")
    assert (await say(ada, "/feedback structure prose", reply_to="r1")).active == PROSE
    [link] = [entry for entry in await ada.history() if entry.corrects]
    assert (link.value, link.state, link.reason) == ("bullets", "rolled-back", "owner-rejected")


async def test_a_choice_wins_in_answer_to_a_reply_that_was_shown_nothing(ada):
    await shown(ada, "r1")
    assert (await ada.choose(STRUCTURE, "bullets")).active == BULLETS
    assert (await say(ada, "Never use lists", reply_to="r1")).active == PROSE
    assert not any(entry.corrects for entry in await ada.history())


async def test_a_rating_of_a_reply_rolls_back_only_what_that_reply_was_shown(ada):
    await shown(ada, "before")
    await say(ada, TOO_LONG, 2)
    await shown(ada, "under")
    unshown = await ada.begin_turn("ok", id=fresh())
    await ada.overlay()
    await unshown.complete(reply_id="unshown")
    for reply in "before", "unshown", "unknown":
        assert (await say(ada, TOO_SHORT, reply_to=reply)).active == CONCISE
    await say(ada, TOO_SHORT, reply_to="under")
    assert (await find(ada, "concise")).state == "rolled-back"


async def test_a_rating_of_an_old_reply_spares_a_later_activation(ada):
    await say(ada, TOO_LONG, 2)
    await shown(ada, "old")
    await ada.rollback(VERBOSITY)
    await say(ada, TOO_LONG, 2)
    assert (await say(ada, TOO_SHORT, reply_to="old")).active == CONCISE


async def test_a_rating_of_a_reply_does_not_remove_a_choice(ada):
    await say(ada, BE_CONCISE)
    await shown(ada, "r1")
    assert (await say(ada, TOO_SHORT, reply_to="r1")).active == CONCISE


@both_loops
async def test_an_exposure_survives_a_restart_before_its_turn_completes(opened):
    async with opened() as app:
        await say(ada_of(app), TOO_LONG, 2)
        await (await ada_of(app).begin_turn("ok", id="m1")).overlay()
    async with opened() as app:
        await ada_of(app).turn("m1").complete(reply_id="r1")
        assert (await say(ada_of(app), TOO_SHORT, reply_to="r1")).active == {}
