"""Choices for all of a user's workspaces."""

import anyio
import pytest

from habitus import Grant, Lineage, Policy
from tests.preferences.talk import (
    BE_DETAILED,
    CONCISE,
    DETAILED,
    ENGLISH,
    IN_ENGLISH,
    LANGUAGE,
    RETENTION,
    TOO_LONG,
    VERBOSITY,
    Lane,
    active,
    ada_of,
    find,
    fresh,
    hint,
    refused,
    say,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

EVERYWHERE = "/feedback verbosity concise everywhere"
IN_GERMAN = {LANGUAGE: "de"}


@pytest.fixture
async def app(opened):
    async with opened(offers=True) as app:
        yield app


@pytest.fixture
def other(app):
    return app.user("ada", workspace="/other", preset="coding")


async def test_a_choice_for_everywhere_reaches_each_workspace_of_that_user_alone(app, ada, other):
    turn = await say(ada, EVERYWHERE)
    assert turn.reply == "Noted for all workspaces. In use here: response.verbosity = concise."
    assert (await active(ada), await active(other), await active(app.user("bo"))) == (CONCISE, CONCISE, {})
    assert (await ada.explain(), await ada.scopes(), (await other.status()).everywhere) == ((), [], CONCISE)
    assert [t.state for t in await other.everywhere.history()] == ["active", "shadow"]
    for command in "/learning status", "/learning explain":
        assert "for all workspaces: response.verbosity = concise" in (await say(other, command)).reply


async def test_a_workspaces_own_choice_wins_then_everywhere_then_inference(ada, other):
    await say(ada, ENGLISH, 6)
    await say(ada, BE_DETAILED)
    assert "response.verbosity = concise is not in use here" in (await say(ada, EVERYWHERE)).reply
    await other.everywhere.choose(LANGUAGE, "de")
    assert (await say(ada, ENGLISH, 6)).active == DETAILED | IN_GERMAN
    assert "Answer in German" in (await ada.overlay()).text
    assert (await find(ada, "en")).basis == "outranked"
    assert "response.language = en: not in use" in (await say(ada, "/learning explain")).reply
    assert (
        "/learning rollback response.verbosity everywhere confirm"
        in (await say(ada, "/learning rollback verbosity confirm")).reply
    )
    assert (await say(ada, "/learning rollback language everywhere confirm")).active == CONCISE | IN_ENGLISH
    assert await active(other) == CONCISE


async def test_the_cap_drops_what_was_inferred_first(opened):
    async with opened(max_active_overlays=1) as app:
        await say(ada_of(app), ENGLISH, 6)
        await say(ada_of(app), EVERYWHERE)
        overlay = await ada_of(app).overlay()
        assert (overlay.active, overlay.dropped) == (CONCISE, (LANGUAGE,))


async def test_a_workspaces_pause_hides_it_there_and_its_forget_leaves_it(ada, other):
    await say(ada, EVERYWHERE)
    await ada.pause()
    assert not (await say(ada, "/feedback language de everywhere")).counted
    assert not (await ada.choose(LANGUAGE, "de", everywhere=True)).counted
    assert (await active(ada), await active(other)) == ({}, CONCISE)
    await ada.resume()
    forgot = await say(ada, "/learning forget confirm")
    assert "all workspaces stay too: response.verbosity = concise" in forgot.reply
    assert forgot.active == CONCISE


async def test_its_own_pause_hides_it_and_takes_no_choice(ada, other):
    await say(ada, EVERYWHERE)
    await say(ada, "/learning pause everywhere")
    for command in "status", "explain", "resume":
        assert "until /learning resume everywhere" in (await say(other, f"/learning {command}")).reply
    assert (await say(other, "/feedback language de everywhere")).reply.startswith("Not recorded")
    offer = await hint(ada, LANGUAGE, "de", lasting=True)
    with refused("conflict"):
        await ada.answer(offer, accept=True, everywhere=True)
    assert (await active(other), (await ada.status()).offer) == ({}, offer)
    await ada.everywhere.resume()
    assert await active(other) == CONCISE


@pytest.mark.parametrize("remove", ["forget", "rollback", "erase", "chat"])
async def test_a_removal_shows_in_another_runtimes_next_overlay_and_no_replay_undoes_it(opened, ada, remove):
    await say(ada, ENGLISH)
    async with opened() as second:
        there = second.user("ada", workspace="/other")
        assert await active(ada) == {}
        await say(there, EVERYWHERE, id="choice")
        assert "concise" in (await say(ada, "/learning status", id="status")).reply
        assert await active(ada) == await active(ada) == CONCISE
        if remove == "chat":
            await say(there, "/learning forget everywhere confirm")
        else:
            await getattr(there.everywhere, remove)(*[VERBOSITY] * (remove == "rollback"))
        assert await active(ada) == {}
        await say(there, EVERYWHERE, id="choice")
        assert await active(ada) == {}
        assert "concise" not in (await say(ada, "/learning status", id="status")).reply


async def test_a_yes_for_everywhere_also_replaces_the_choice_that_it_was_about(ada, other):
    await say(ada, BE_DETAILED)
    await say(ada, TOO_LONG)
    turn = await say(ada, "/learning yes everywhere")
    assert turn.reply == "Done, for all your workspaces. In use here: response.verbosity = concise."
    assert await active(other) == CONCISE
    assert await hint(other, VERBOSITY, "concise", lasting=True) is None


async def test_explain_does_not_call_a_choice_for_everywhere_only_observed(ada):
    await ada.answer(await hint(ada, VERBOSITY, "concise", lasting=True), accept=True, everywhere=True)
    assert (
        await say(ada, "/learning explain")
    ).reply == "Chosen for all workspaces: response.verbosity = concise."


async def test_words_against_it_offer_to_drop_it_everywhere(ada, other):
    await say(ada, EVERYWHERE)
    offer = await hint(ada, VERBOSITY, "concise", against=True)
    assert (offer.choices, "in all your workspaces" in offer.text) == ({VERBOSITY: None}, True)
    await ada.answer(offer, accept=True)
    assert await active(ada) == await active(other) == {}


async def test_it_holds_only_choices_of_style(ada):
    assert "Usage" in (await say(ada, "/feedback memory.retention long-term everywhere")).reply
    with refused("forbidden-tier"):
        await ada.everywhere.choose(RETENTION, "long-term")
    with refused("invalid-scope"):
        await say(ada.everywhere, ENGLISH)
    for handle in ada.everywhere.observer, ada.everywhere.model_tools, lambda: ada.everywhere.approvals:
        with refused("invalid-scope"):
            handle()


async def test_a_grant_for_one_workspace_does_not_reach_it(opened):
    async with opened(offers=True, policy=Policy(Grant("*", workspace="/ws"))) as app:
        ada = ada_of(app)
        await hint(ada, VERBOSITY, "concise", lasting=True)
        for command in EVERYWHERE, "/learning yes everywhere", "/learning forget everywhere confirm":
            with refused("policy-denied"):
                await say(ada, command)
        assert await active(ada) == {}


async def test_a_new_principal_inherits_none_of_it(ada, other):
    await say(ada, EVERYWHERE)
    await ada.rotate(Lineage("next"))
    assert (await active(ada), (await ada.status()).everywhere, await active(other)) == ({}, {}, CONCISE)
    for command in "explain everywhere", "forget everywhere confirm":
        assert "another owner" in (await say(ada, f"/learning {command}")).reply
    assert await active(other) == CONCISE
    assert (await ada.choose(LANGUAGE, "de", everywhere=True)).active == IN_GERMAN
    assert (await active(other), [p.value for p in await ada.everywhere.explain()]) == ({}, ["de"])


async def test_its_forget_asks_for_a_purge(app, ada, monkeypatch):
    await say(ada, EVERYWHERE)
    woken = []
    monkeypatch.setattr(
        app._gateway.engine.purger, "wake", lambda wake=app._gateway.engine.purger.wake: woken.append(wake())
    )
    monkeypatch.setattr(app._gateway, "purged", anyio.lowlevel.checkpoint)
    await ada.everywhere.forget()
    assert woken


async def test_no_workspace_keeps_a_forgotten_choice_for_more_than_its_offers_day(app, ada, clock):
    await ada.choose(VERBOSITY, "detailed", everywhere=True)
    await hint(ada, VERBOSITY, "concise", lasting=True)
    for command in "status", "explain", "resume":
        assert "detailed" in (await say(ada, f"/learning {command}")).reply
    await ada.everywhere.forget()
    clock.advance(days=1)
    await app.maintain()
    held = await ada.export_all()
    assert ("concise" in held, "detailed" in held) == (True, False)


async def test_an_id_serves_one_command(ada):
    await say(ada, "/learning status", id="x")
    for command in "/learning pause everywhere", "/learning revoke npm test":
        with refused("idempotency-conflict"):
            await say(ada, command, id="x")


async def test_the_sink_shows_it_to_its_principal_from_their_first_turn(sink, lane, clock):
    def elsewhere(name):
        return sink.owner("ada", workspace="/new", lineage=Lineage(name))

    assert (await lane.say(1, EVERYWHERE)).counted
    assert (await elsewhere("A").overlay(fresh())).active == CONCISE
    assert (await elsewhere("B").overlay(fresh())).active == {}
    successor = Lane(sink, clock, "B")
    assert "concise" not in (await successor.say(2, "/learning explain everywhere")).reply
    assert not (await lane.say(1, "/feedback language de everywhere")).counted
    assert (await successor.active(), (await elsewhere("A").overlay(fresh())).active) == ({}, CONCISE)


async def test_a_choice_that_was_queued_before_its_forget_stays_dead(ada, lane, clock):
    await lane.say(1, EVERYWHERE)
    queued = lane.event(2, "/feedback language de everywhere")
    clock.advance(seconds=1)
    await ada.everywhere.forget()
    [receipt] = await lane.owner.deliver(queued)
    assert (receipt.counted, await lane.active()) == (False, {})


async def test_a_host_that_activates_by_hand_can_reach_it(opened):
    async with opened(autonomous_t1_enabled=False) as app:
        assert "is not in use here" in (await say(ada_of(app), EVERYWHERE)).reply
        scope = app.host.scope("ada", everywhere=True)
        candidate = await app.host.activation_candidate(scope, lineage=Lineage("ada"), id="plan")
        await app.host.activate_one(scope, candidate, id="job")
        assert await active(ada_of(app)) == CONCISE
