"""Hints, and the offers that they lead to. Most come through the observer, so no wording is at stake."""

import anyio
import pytest

import habitus
from habitus import Offer, Policy
from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    CONCISE,
    DETAILED,
    ENGLISH,
    LANGUAGE,
    PROSE,
    STRUCTURE,
    TOO_LONG,
    VERBOSITY,
    active,
    ada_of,
    find,
    fresh,
    hint,
    refused,
    say,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

HOW = "Reply /learning yes or /learning no. For all your workspaces, reply /learning yes everywhere."
SHORT = Offer(CONCISE, f"Keep answers short from now on? {HOW}")
PLAIN_REQUEST = "Please be concise"
YES, NO = "/learning yes", "/learning no"


@pytest.fixture
async def app(opened):
    async with opened(offers=True) as app:
        await say(ada_of(app), "ok")
        yield app


async def open_offer(owner):
    return (await owner.status()).offer


async def test_the_third_like_hint_makes_an_offer_and_only_a_yes_makes_a_preference(ada):
    offers = [(await say(ada, PLAIN_REQUEST)).offer for _ in range(3)]
    assert offers == [None, None, SHORT]
    await say(ada, PLAIN_REQUEST, 20)
    await say(ada, "yes")
    assert (await active(ada), (await find(ada, "concise")).basis, await open_offer(ada)) == (
        {},
        "observed",
        SHORT,
    )
    turn = await say(ada, "/Learning YES.")
    assert (turn.reply, turn.counted) == ("Done. In use: response.verbosity = concise.", True)
    assert (await active(ada), (await find(ada, "concise")).basis, await open_offer(ada)) == (
        CONCISE,
        "explicit",
        None,
    )


async def test_an_offer_comes_when_the_turn_completes_and_again_with_its_id(app, ada):
    await say(ada, PLAIN_REQUEST, 2)
    events = app.events()
    turn = await ada.begin_turn(PLAIN_REQUEST, id="third")
    assert (turn.offer, await open_offer(ada)) == (None, None)
    assert (await turn.complete()).offer == turn.offer == SHORT
    assert (
        (await ada.turn("third").complete()).offer
        == (await say(ada, PLAIN_REQUEST, id="third")).offer
        == SHORT
    )
    assert (await say(ada, ENGLISH)).offer is None
    await say(ada, YES)
    assert (await say(ada, PLAIN_REQUEST, id="third")).offer is None
    with anyio.fail_after(60):
        made, learned = await anext(events), await anext(events)
    assert (made.kind, made.workspace, made.key, made.value, made.offer) == (
        "offer",
        "/ws",
        VERBOSITY,
        "concise",
        SHORT,
    )
    assert learned.kind == "learned"


async def test_the_defaults_keep_no_hint_and_make_no_offer(opened):
    async with opened() as app:
        ada = ada_of(app)
        assert ((await say(ada, PLAIN_REQUEST, 3)).offer, await ada.explain()) == (None, ())
        assert await hint(ada, VERBOSITY, "concise", lasting=True) is None


async def test_text_that_is_not_the_owners_gives_no_hint(ada):
    assert (await say(ada, PLAIN_REQUEST, 3, from_owner=False)).offer is None


async def test_hints_count_for_14_days(ada, clock):
    for days, offer in (8, None), (6, None), (1, None), (0, SHORT):
        assert await hint(ada, VERBOSITY, "concise") == offer
        clock.advance(days=days)


@pytest.mark.parametrize("between", ["other value", "against", "choice", "feedback"])
async def test_an_opposite_between_starts_the_count_again(ada, between):
    await hint(ada, VERBOSITY, "concise", 2)
    await hint(ada, STRUCTURE, "prose")
    if between in ("choice", "feedback"):
        await say(ada, BE_DETAILED if between == "choice" else "/feedback too-short")
    else:
        await hint(
            ada, VERBOSITY, "concise" if between == "against" else "detailed", against=between == "against"
        )
    assert [await hint(ada, VERBOSITY, "concise") for _ in range(3)] == [None, None, SHORT]


async def test_the_explicit_choice_is_never_offered_and_a_later_choice_ends_the_offer(ada):
    await say(ada, BE_CONCISE)
    assert await hint(ada, VERBOSITY, "concise", 3, lasting=True) is None
    assert (await hint(ada, VERBOSITY, "detailed", lasting=True)).choices == DETAILED
    await ada.choose(VERBOSITY, "balanced")
    assert "No offer is open" in (await say(ada, YES)).reply
    assert await active(ada) == {VERBOSITY: "balanced"}


async def test_a_slow_turns_hint_does_not_question_a_later_choice(ada):
    await say(ada, PLAIN_REQUEST, 2)
    turns = [await ada.begin_turn(PLAIN_REQUEST, id=fresh()) for _ in range(3)]
    await say(ada, BE_DETAILED)
    assert [(await turn.complete()).offer for turn in turns] == [None] * 3


async def test_a_slow_turns_offer_does_not_replace_a_later_one(ada):
    slow = await ada.begin_turn("fix the bug, and from now on keep it short", id=fresh())
    await say(ada, "fix the docs, and from now on give detailed answers")
    assert ((await slow.complete()).offer, (await say(ada, YES)).active) == (None, DETAILED)


async def test_a_later_choice_for_everywhere_ends_the_offer(ada):
    await hint(ada, VERBOSITY, "concise", lasting=True)
    await ada.everywhere.choose(VERBOSITY, "detailed")
    assert await open_offer(ada) is None


@pytest.mark.parametrize("meanwhile", ["nothing", "opposite", "choice", "pause", "a week"])
async def test_a_wish_that_had_to_wait_is_offered_with_the_next_message(ada, clock, meanwhile):
    await hint(ada, STRUCTURE, "prose", lasting=True)
    assert await hint(ada, VERBOSITY, "concise", lasting=True) is (await say(ada, "ok")).offer is None
    await say(ada, YES)
    match meanwhile:
        case "opposite":
            await hint(ada, VERBOSITY, "detailed")
        case "choice":
            await ada.choose(VERBOSITY, "balanced")
        case "pause":
            await ada.pause()
            await ada.resume()
        case "a week":
            clock.advance(days=7)
    assert (await say(ada, "", from_owner=False)).offer is (await say(ada, "/feedback helpful")).offer is None
    assert (await say(ada, "ok")).offer == (SHORT if meanwhile == "nothing" else None)


async def test_words_against_an_active_value_offer_its_rollback(ada):
    assert await hint(ada, LANGUAGE, "de", 3, against=True) is None
    await say(ada, ENGLISH)
    await ada.choose(LANGUAGE, "de")
    late = await ada.begin_turn("Always answer in German", id=fresh())
    other = await ada.begin_turn("Never use lists", id=fresh())
    assert await hint(ada, LANGUAGE, "de", against=True) == Offer(
        {LANGUAGE: None}, "Drop the preference “answer in German”? Reply /learning yes or /learning no."
    )
    assert (await say(ada, YES)).reply == "Done. In use: nothing."
    await late.complete()
    await other.complete()
    assert await active(ada) == PROSE


@pytest.mark.parametrize("offers", [True, False])
async def test_feedback_that_a_choice_outranks_is_not_called_noted(opened, offers):
    async with opened(offers=offers) as app:
        ada = ada_of(app)
        await say(ada, BE_DETAILED)
        turn = await say(ada, TOO_LONG)
        assert (
            turn.reply == SHORT.text
            if offers
            else turn.reply.startswith("That changes nothing while your choice")
        )
        assert turn.offer == (SHORT if offers else None)
        assert (await say(ada, YES)).active == (CONCISE if offers else DETAILED)


async def test_a_no_silences_that_offer_for_90_days(ada, clock):
    await hint(ada, VERBOSITY, "concise", lasting=True)
    assert "90 days" in (await say(ada, NO)).reply
    assert (await hint(ada, VERBOSITY, "detailed", lasting=True)).choices == DETAILED
    clock.advance(days=89)
    assert (await hint(ada, VERBOSITY, "concise", lasting=True), await active(ada)) == (None, {})
    clock.advance(days=1)
    assert await hint(ada, VERBOSITY, "concise", lasting=True) == SHORT


async def test_an_offer_is_open_for_a_day_and_only_a_change_of_mind_replaces_it(ada, clock):
    await hint(ada, VERBOSITY, "detailed", lasting=True)
    assert await hint(ada, STRUCTURE, "prose", lasting=True) is None
    assert await hint(ada, VERBOSITY, "concise", lasting=True) == SHORT
    clock.advance(hours=23)
    assert await open_offer(ada) == SHORT
    clock.advance(hours=1)
    turn = await say(ada, YES)
    assert (turn.reply, turn.counted, turn.active) == ("No offer is open, so nothing was changed.", False, {})
    assert (await hint(ada, STRUCTURE, "prose", lasting=True)).choices == PROSE


@pytest.mark.parametrize(
    ("every", "lasting", "days"), [(1, True, [0, 7]), (2, False, [4, 12]), (60, True, [0, 60])]
)
async def test_an_owner_who_ignores_offers_sees_two_in_400_days(ada, clock, every, lasting, days):
    offered = []
    for day in range(0, 400, every):
        offered += [day] if await hint(ada, VERBOSITY, "concise", lasting=lasting) else []
        clock.advance(days=every)
    assert (offered, await active(ada)) == (days, {})
    clock.advance(days=90)
    assert await hint(ada, VERBOSITY, "concise", lasting=True) == SHORT


@pytest.mark.parametrize("end", ["pause", "forget", "erase", "rotate"])
async def test_a_control_ends_the_offer_and_is_not_held_against_it(ada, clock, end):
    await hint(ada, VERBOSITY, "concise", lasting=True)
    await getattr(ada, end)(*[habitus.Lineage("next")] * (end == "rotate"))
    await ada.resume()
    assert ((await say(ada, YES)).active, await open_offer(ada)) == ({}, None)
    clock.advance(days=1)
    assert (await say(ada, PLAIN_REQUEST, 3)).offer == SHORT


async def test_an_owner_gets_one_offer_a_day_in_all_workspaces_and_the_other_waits(app, ada, clock):
    other, bo = app.user("ada", workspace="/other"), app.user("bo")
    await say(other, "ok")
    assert await hint(ada, STRUCTURE, "prose", 3)
    await say(ada, NO)
    assert await hint(other, VERBOSITY, "concise", 3) is None
    assert await hint(bo, VERBOSITY, "concise", 3) == SHORT
    clock.advance(hours=23)
    assert (await say(other, "ok")).offer is None
    clock.advance(hours=1)
    assert (await say(other, "ok")).offer == SHORT
    assert await hint(ada, "response.emoji", "none", 3) is None
    assert await hint(ada, "response.tone", "direct", lasting=True)
    assert await ada.scopes() == [other.scope, ada.scope]


async def test_hints_for_a_habit_count_for_90_days_and_beside_its_other_values(ada, clock):
    for value in "docs", "changelog":
        assert await hint(ada, "work.docs", value) is None
        clock.advance(days=40)
    assert (await hint(ada, "work.docs", "docs")).choices == {"work.docs": "docs"}
    await say(ada, YES)
    clock.advance(days=1)
    assert (await hint(ada, "work.docs", "changelog", 2)).choices == {"work.docs": "both"}
    await say(ada, YES)
    assert await hint(ada, "work.docs", "docs", lasting=True) is None


@pytest.mark.parametrize(("value", "kept"), [("before-done", True), ("quick-only", False)])
async def test_an_offer_says_whether_tool_calls_will_be_held_to_it(ada, value, kept):
    offer = await hint(ada, "work.checks", value, lasting=True)
    assert ("Tool calls will be held to this" in offer.text) == kept


async def test_a_yes_sent_again_accepts_no_later_offer(ada):
    await say(ada, YES, id="early")
    await hint(ada, VERBOSITY, "concise", lasting=True)
    assert (await say(ada, YES, id="early")).active == {}
    first = await say(ada, YES, id="in time")
    await hint(ada, STRUCTURE, "prose", lasting=True)
    again = await say(ada, YES, id="in time")
    assert (again.reply, again.active, (await open_offer(ada)).choices) == (first.reply, CONCISE, PROSE)


async def test_a_button_answers_only_the_offer_that_it_showed(ada):
    stale = await hint(ada, VERBOSITY, "detailed", lasting=True)
    await hint(ada, VERBOSITY, "concise", lasting=True)
    for accept in True, False:
        with refused("conflict"):
            await ada.answer(stale, accept=accept)
    for offer, accept in (None, True), (SHORT, "no"):
        with refused("invalid-input"):
            await ada.answer(offer, accept=accept)
    first, again = [await ada.answer(SHORT, accept=True, id="click") for _ in range(2)]
    assert (first.answered, first.status.active, first.replayed, again.replayed) == (
        CONCISE,
        CONCISE,
        False,
        True,
    )
    with refused("conflict"):
        await ada.answer(SHORT, accept=True)


async def test_a_rollback_can_name_the_value_that_was_shown(ada):
    await say(ada, BE_DETAILED)
    turn = await ada.begin_turn("Never use lists", id=fresh())
    with refused("conflict"):
        await ada.rollback(VERBOSITY, value="concise")
    assert (await turn.complete()).active == DETAILED | PROSE
    assert (await ada.rollback(VERBOSITY, value="detailed")).rolled_back == "detailed"


async def test_an_owners_first_message_can_answer_an_observers_offer(app):
    bo = app.user("bo")
    await hint(bo, VERBOSITY, "concise", lasting=True)
    assert (await say(bo, YES)).active == CONCISE


async def test_a_key_that_the_policy_withholds_is_neither_hinted_nor_accepted(opened):
    async def check(access):
        return not (access.subject == "owner" and access.resource.endswith(VERBOSITY))

    async with opened(offers=True, policy=Policy.personal() | Policy(check=check)) as app:
        ada = ada_of(app)
        assert (await say(ada, PLAIN_REQUEST, 3)).offer is None
        await hint(ada, VERBOSITY, "concise", lasting=True)
        with refused("policy-denied"):
            await say(ada, YES)
        assert await active(ada) == {}


async def test_an_offer_and_its_answer_are_in_the_owners_language(ada):
    await ada.choose(LANGUAGE, "de")
    offer = (await say(ada, PLAIN_REQUEST, 3)).offer
    assert offer.text.startswith("Soll ich ab jetzt kurz antworten? Antworte mit /learning yes oder")
    assert offer.text in (await say(ada, "/learning status")).reply
    assert offer.text in (await say(ada, "/learning explain")).reply
    assert (await say(ada, YES)).reply.startswith("Erledigt.")


async def test_a_hosts_key_is_offered_by_its_name(opened):
    async with opened(offers=True, keys={"response.tone": {"pirate": "Talk like a pirate."}}) as app:
        offer = await hint(ada_of(app), "response.tone", "pirate", lasting=True)
        assert offer.text.startswith("`response.tone = pirate` from now on?")
        with refused("forbidden-tier"):
            await hint(ada_of(app), "memory.retention", "long-term")


async def test_the_sink_carries_offers_and_only_their_owner_answers(app, sink, lane, clock):
    receipts = await lane.owner.deliver(*(lane.event(n, PLAIN_REQUEST) for n in (5, 6, 7, 8)))
    assert [receipt.offer for receipt in receipts] == [None, None, SHORT, None]
    assert ((await lane.say(4, YES)).status, await lane.active()) == ("stale", {})
    assert (await type(lane)(sink, clock, "B").say(3, YES)).status == "stale"
    assert ((await lane.say(9, YES)).status, await lane.active()) == ("applied", CONCISE)
