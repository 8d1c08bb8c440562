"""The three ways to activate, what overrules what, and expiry."""

import pytest

from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    BULLETS,
    CHINESE,
    CONCISE,
    DAY,
    DETAILED,
    ENGLISH,
    IN_CHINESE,
    IN_ENGLISH,
    LANGUAGE,
    RETENTION,
    STRUCTURE,
    TOO_LONG,
    TOO_SHORT,
    VERBOSITY,
    active,
    ada_of,
    find,
    observe,
    refused,
    say,
    use_tool,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]


async def test_a_t0_rating_is_recorded_and_makes_no_hypothesis(ada):
    await say(ada, "/feedback helpful")
    status = await ada.status()
    assert (status.signals, status.hypotheses) == (1, 0)


async def test_a_t2_choice_stays_proposed_and_cannot_be_activated(ada):
    await ada.choose(RETENTION, "long-term")
    with refused("forbidden-tier"):
        await use_tool(ada, "activate", "long-term")
    p = await find(ada, "long-term")
    assert (p.claim, p.state, p.version) == ("proposed", "inactive", 1)
    assert await active(ada) == {}


async def test_typed_feedback_needs_two_signals(opened, clock):
    async with opened(autonomous_t1_enabled=False) as app:
        ada = ada_of(app)
        await say(ada, TOO_LONG)
        with refused("not-ready"):
            await use_tool(ada, "activate", "concise")
        clock.advance(milliseconds=1)
        assert (await say(ada, TOO_LONG)).active == {}
        assert (await find(ada, "concise")).confidence_bps >= 9900
        await use_tool(ada, "activate", "concise")
        p = await find(ada, "concise")
        assert (p.claim, p.state) == ("tentative", "active")


async def test_later_typed_feedback_rolls_back_typed_feedback(ada):
    await say(ada, TOO_LONG, 2)
    before = await find(ada, "concise")
    await say(ada, TOO_SHORT)
    p = await find(ada, "concise")
    assert (p.claim, p.state, p.reason) == ("rejected", "rolled-back", "owner-rejected")
    assert p.version == before.version + 1
    assert (await ada.overlay()).text == ""


async def test_backdated_typed_feedback_rolls_back_nothing(lane, clock):
    await lane.say(1, TOO_LONG, at=clock() - 10)
    await lane.say(2, TOO_LONG, at=clock() - 9)
    assert (await lane.say(3, TOO_SHORT, at=clock() - 1000)).counted
    assert await lane.active() == CONCISE


@pytest.mark.parametrize("interpretation", ["behavioral-inference", "model-inference"])
async def test_no_number_of_observations_activates(ada, interpretation):
    await observe(ada, VERBOSITY, "concise", 30, interpretation=interpretation, source="delivery-observation")
    with refused("not-ready"):
        await use_tool(ada, "activate", "concise")
    p = await find(ada, "concise")
    assert (p.state, p.supporting_signals) == ("shadow", 0)


async def test_no_number_of_observations_rolls_back(ada):
    await say(ada, TOO_LONG, 2)
    await observe(ada, VERBOSITY, "detailed", 20, interpretation="model-inference")
    await observe(ada, VERBOSITY, "concise", 20, stance="contradict")
    assert await active(ada) == CONCISE
    assert (await find(ada, "concise")).contradiction_bps == 0


async def test_neither_value_is_ready_when_the_latest_rating_is_outnumbered(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        ada = ada_of(app)
        await say(ada, TOO_LONG, 4)
        await say(ada, TOO_SHORT)
        for value in "concise", "detailed":
            with refused("not-ready"):
                await use_tool(ada, "activate", value)


async def test_the_sixth_turn_in_a_language_activates_it(ada):
    assert (await say(ada, CHINESE, 5)).active == {}
    assert (await find(ada, "zh-CN")).state == "shadow"
    assert (await say(ada, CHINESE)).active == IN_CHINESE


@pytest.mark.parametrize("history", [6, 100])
async def test_six_opposite_turns_switch_the_language_however_long_the_history(ada, history):
    await say(ada, CHINESE, history)
    for _ in range(5):
        assert (await say(ada, ENGLISH)).active == IN_CHINESE
    assert (await say(ada, ENGLISH)).active == IN_ENGLISH
    p = await find(ada, "zh-CN")
    assert (p.state, p.reason) == ("rolled-back", "contradicted")
    assert (await say(ada, CHINESE, 5)).active == IN_ENGLISH
    assert (await say(ada, CHINESE)).active == IN_CHINESE


async def test_another_language_breaks_a_streak_and_other_messages_do_not(ada):
    await say(ada, CHINESE, 5)
    await say(ada, ENGLISH)
    assert (await say(ada, CHINESE, 5)).active == {}
    for text in "ok", "Please answer in French", "/learning status", "/feedback helpful":
        await say(ada, text)
    await say(ada, ENGLISH, from_owner=False)
    await observe(ada, LANGUAGE, "en")
    assert (await say(ada, CHINESE)).active == IN_CHINESE


async def test_the_streak_is_a_setting(opened):
    async with opened(min_behavioral_signals_for_activation=4) as app:
        assert (await say(ada_of(app), CHINESE, 3)).active == {}
        assert (await say(ada_of(app), CHINESE)).active == IN_CHINESE


async def test_one_choice_activates_what_observations_could_not(ada):
    await say(ada, "ok")
    await observe(ada, STRUCTURE, "bullets", 20)
    assert await active(ada) == {}
    assert (await say(ada, "/feedback structure bullets")).active == BULLETS


async def test_the_latest_choice_wins_at_once(ada):
    await say(ada, BE_CONCISE, 5)
    assert (await say(ada, BE_DETAILED)).active == DETAILED
    assert (await ada.choose(VERBOSITY, "concise")).active == CONCISE


async def test_a_choice_wins_even_if_the_clock_stepped_back(ada, clock):
    await say(ada, BE_CONCISE)
    clock.advance(hours=-1)
    assert (await say(ada, BE_DETAILED)).active == DETAILED


async def test_weaker_evidence_never_removes_a_choice(ada):
    await say(ada, BE_CONCISE)
    await ada.choose(LANGUAGE, "zh-CN")
    await say(ada, TOO_SHORT, 10)
    await say(ada, ENGLISH, 12)
    assert await active(ada) == CONCISE | IN_CHINESE


async def test_a_choice_controls_only_until_it_expires(ada, clock):
    await ada.choose(LANGUAGE, "zh-CN")
    clock.advance(days=30)
    assert (await say(ada, ENGLISH, 5)).active == {}
    assert (await say(ada, ENGLISH)).active == IN_ENGLISH


async def test_a_hypothesis_expires_at_its_ttl(opened, clock):
    async with opened(hypothesis_ttl_ms=DAY) as app:
        ada = ada_of(app)
        await say(ada, TOO_LONG)
        await ada.choose(STRUCTURE, "bullets")
        clock.advance(days=1, milliseconds=-1)
        assert await active(ada) == BULLETS
        clock.advance(milliseconds=1)
        assert [(p.claim, p.state) for p in await ada.explain()] == [("expired", "inactive")] * 2
        assert await active(ada) == {}


async def test_the_owners_support_renews_a_preference_and_an_observation_does_not(ada, clock):
    await say(ada, BE_CONCISE)
    await ada.choose(STRUCTURE, "bullets")
    clock.advance(days=20)
    await say(ada, TOO_LONG)
    await observe(ada, STRUCTURE, "bullets")
    clock.advance(days=20)
    assert await active(ada) == CONCISE
    assert (await ada.choose(STRUCTURE, "bullets")).active == CONCISE | BULLETS


async def test_a_rolled_back_value_returns_on_new_evidence_alone(ada):
    await say(ada, TOO_LONG, 5)
    await ada.rollback(VERBOSITY)
    assert (await say(ada, TOO_LONG)).active == {}
    assert (await say(ada, TOO_LONG)).active == CONCISE


async def test_a_rolled_back_language_needs_six_new_turns(ada):
    await say(ada, CHINESE, 10)
    await say(ada, "/learning rollback response.language confirm")
    for _ in range(5):
        assert (await say(ada, CHINESE)).active == {}
    assert (await say(ada, CHINESE)).active == IN_CHINESE


async def test_a_rolled_back_choice_is_not_revived_by_weaker_support(ada):
    await say(ada, BE_CONCISE)
    await ada.rollback(VERBOSITY)
    assert (await say(ada, TOO_LONG)).active == {}
    assert (await say(ada, BE_CONCISE)).active == CONCISE


async def test_rolling_back_a_choice_does_not_bring_back_the_one_before(ada):
    await say(ada, BE_CONCISE)
    await say(ada, BE_DETAILED)
    assert (await ada.rollback(VERBOSITY)).status.active == {}


async def test_the_cap_evicts_nothing_and_a_free_place_is_taken(opened):
    async with opened(max_active_overlays=1) as app:
        ada = ada_of(app)
        await say(ada, BE_CONCISE)
        assert (await ada.choose(STRUCTURE, "bullets")).active == CONCISE
        with refused("not-ready"):
            await use_tool(ada, "activate", "bullets")
        assert (await ada.rollback(VERBOSITY)).status.active == BULLETS


async def test_at_the_cap_a_new_value_keeps_its_keys_place(opened):
    async with opened(max_active_overlays=1) as app:
        ada = ada_of(app)
        await say(ada, BE_CONCISE)
        await ada.choose(STRUCTURE, "bullets")
        assert (await say(ada, BE_DETAILED)).active == DETAILED


async def test_users_workspaces_and_presets_learn_apart(app, ada):
    await say(ada, BE_CONCISE, id="m1")
    p = await find(ada, "concise")
    for other in (
        app.user("bob", workspace="/ws"),
        app.user("ada", workspace="/other"),
        app.user("ada", workspace="/ws", preset="other"),
    ):
        assert await active(other) == {}
        assert (await say(other, BE_DETAILED, id="m1")).active == DETAILED
        with refused("not-found"):
            arguments = {"hypothesis_id": p.id, "expected_version": p.version}
            await other.model_tools().call("preference_rollback", arguments)
    assert await active(app.user(" ada ", workspace="//ws/sub/../")) == CONCISE
    assert [(s.workspace, s.preset) for s in await ada.scopes()] == [
        ("/other", "primary"),
        ("/ws", "other"),
        ("/ws", "primary"),
    ]


async def test_what_was_learned_survives_a_restart(opened):
    async with opened() as app:
        await say(ada_of(app), BE_CONCISE)
        await say(ada_of(app), CHINESE, 5)
        before = await ada_of(app).explain(), await ada_of(app).overlay()
    async with opened() as app:
        assert (await ada_of(app).explain(), await ada_of(app).overlay()) == before
        assert (await say(ada_of(app), CHINESE)).active == CONCISE | IN_CHINESE
