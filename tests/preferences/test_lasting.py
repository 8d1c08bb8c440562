"""Choices that last, expiry by a clock that was ahead, and the language `auto`."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from habitus_actors.storage.scopes import habits
from habitus_actors.storage.store import Read
from habitus_codecs.catalog import KEYS
from tests.preferences.talk import (
    BE_CONCISE,
    CONCISE,
    ENGLISH,
    IN_ENGLISH,
    LANGUAGE,
    TOO_LONG,
    VERBOSITY,
    active,
    ada_of,
    find,
    say,
    signals,
)

pytestmark = pytest.mark.anyio

IN_GERMAN = {LANGUAGE: "de"}
WAYS = pytest.mark.parametrize("choice", ["Always answer in German", "/feedback language de everywhere"])


@pytest.fixture
async def app(opened):
    async with opened(lasting_choices=True, offers=True) as app:
        yield app


@WAYS
async def test_an_owner_who_chose_german_and_types_english_daily_still_gets_german_after_400_days(
    app, ada, clock, choice
):
    await say(ada, choice)
    for day in range(400):
        clock.advance(days=1)
        assert (await say(ada, ENGLISH)).active == IN_GERMAN
        if day % 50 == 0:
            await app.maintain()
    assert "Answer in German" in (await ada.overlay()).text
    chosen = await find(ada.everywhere if "everywhere" in choice else ada, "de")
    assert (chosen.basis, chosen.confidence_bps, chosen.supporting_signals) == ("explicit", 10_000, 0)


@WAYS
@pytest.mark.parametrize("paused", [False, True])
async def test_a_choice_outlasts_years_away_and_its_own_signal(app, ada, clock, choice, paused):
    await say(ada, choice)
    if paused:
        await ada.pause()
    for _ in range(4):
        clock.advance(days=200)
        await app.maintain()
    await ada.resume()
    assert (await active(ada), await signals(ada), await signals(ada.everywhere)) == (IN_GERMAN, 0, 0)
    assert (await say(ada, ENGLISH, 7)).active == IN_GERMAN
    assert (await say(ada, "/feedback language fr")).active == {LANGUAGE: "fr"}


@WAYS
@pytest.mark.parametrize(("made", "read"), [(False, True), (True, False)])
async def test_a_choice_lasts_if_it_was_made_or_is_read_under_the_setting(opened, clock, choice, made, read):
    async with opened(lasting_choices=made) as app:
        await say(ada_of(app), choice)
    clock.advance(days=100)
    async with opened(lasting_choices=read) as app:
        assert await active(ada_of(app)) == IN_GERMAN
        await app.maintain()
        assert await active(ada_of(app)) == IN_GERMAN


async def test_the_choices_of_a_schema_2_database_last(opened, path, clock):
    path.parent.mkdir(exist_ok=True)
    path.touch(0o600)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((Path(__file__).parents[1] / "release" / "schema-2.sql").read_text())
    async with opened(lasting_choices=True) as app:
        for _ in range(3):
            clock.advance(days=200)
            await app.maintain()
        assert await active(app.user("ada", workspace="/srv/shop")) == CONCISE | IN_GERMAN


@WAYS
async def test_the_setting_revives_no_choice_that_had_expired(opened, clock, choice):
    async with opened() as app:
        await say(ada_of(app), choice)
        clock.advance(days=31)
        await app.maintain()
    async with opened(lasting_choices=True) as app:
        assert await active(ada_of(app)) == {}


@WAYS
@pytest.mark.parametrize("meanwhile", [None, "fr"])
async def test_an_expiry_by_a_clock_that_was_ahead_is_undone(opened, clock, choice, meanwhile):
    async with opened() as app:
        ada = ada_of(app)
        await say(ada, choice)
        clock.advance(days=40)
        await app.maintain()
        assert await active(ada) == {}
        if meanwhile:
            await ada.choose(LANGUAGE, meanwhile, everywhere="everywhere" in choice)
        clock.advance(days=-39)
        assert await active(ada) == (await say(ada, ENGLISH, 7)).active == {LANGUAGE: meanwhile or "de"}


async def test_inferred_values_expire_as_before(ada, clock):
    assert (await say(ada, TOO_LONG, 2)).active == CONCISE
    for expected in CONCISE, {}:
        clock.advance(days=15)
        assert (await say(ada, "ok")).active == expected


async def test_time_changes_no_choice_and_brings_back_no_rollback(ada, clock):
    await say(ada, BE_CONCISE)
    before = await find(ada, "concise"), await ada.overlay(), await ada.history()
    clock.advance(days=1)
    await say(ada, "ok")
    assert ((await find(ada, "concise")).version, await ada.overlay(), await ada.history()) == (
        before[0].version,
        *before[1:],
    )
    assert "lasts until you change it" in (await say(ada, "/learning explain")).reply
    await ada.rollback(VERBOSITY)
    clock.advance(days=1)
    assert (await say(ada, "ok")).active == {}


async def test_the_cap_counts_only_inferred_values(opened):
    async with opened(lasting_choices=True, max_active_overlays=1) as app:
        ada = ada_of(app)
        await ada.choose("response.tone", "direct")
        await say(ada, TOO_LONG, 2)
        await ada.choose("response.emoji", "none")
        await ada.choose("work.scope", "minimal", everywhere=True)
        await say(ada, ENGLISH, 6)
        assert set(await active(ada)) == {"response.tone", VERBOSITY, "response.emoji", "work.scope"}
        await say(ada, BE_CONCISE)  # This frees the one place for what is inferred.
        assert (await active(ada))[LANGUAGE] == "en"


LONGEST = {
    key: max(e.sentences, key=lambda v: len(e.sentences[v])) for key, e in KEYS.items() if e.tier == "T1"
}


@pytest.mark.parametrize("everywhere", [False, True])
async def test_an_owner_who_chose_every_key_has_them_all(ada, everywhere):
    for key, value in (LONGEST | {LANGUAGE: "zh-TW"}).items():
        await ada.choose(key, value, everywhere=everywhere)
    overlay = await ada.overlay()
    assert (overlay.active.keys(), overlay.dropped) == (LONGEST.keys(), ())


async def test_a_choice_that_pushes_another_out_of_a_full_overlay_says_so(opened):
    async with opened(lasting_choices=True, max_overlay_bytes=256) as app:
        ada = ada_of(app)
        await say(ada, "/feedback work.tests test-first")
        await say(ada, "/feedback work.docs both")
        reply = (await say(ada, "/feedback code.reuse existing-first")).reply
        dropped = (await ada.status()).dropped
        assert "work.tests" in dropped
        for said in reply, (await say(ada, "/learning status")).reply:
            assert f"is not told of: {', '.join(dropped)}." in said


async def test_tool_calls_are_held_only_to_the_habits_that_were_chosen_and_apply(app, ada, clock):
    class Habits(Read, frozen=True):
        def run(self, tx):
            return habits(tx, app._gateway.engine.rules, ada._client.id, clock())

    await ada.observer().hint("git.commits", "when-asked", id="h", lasting=True)
    await ada.choose("work.scope", "minimal")
    await ada.choose(LANGUAGE, "zh-CN")
    for key, value in ("tools.js_packages", "pnpm"), ("git.branching", "new-branch"):
        await ada.choose(key, value, everywhere=True)
    await ada.choose("git.branching", "current")
    await ada.choose("work.checks", "before-done")
    clock.advance(days=400)
    found = await app._gateway.store(Habits())
    assert (found.kept, found.language) == (
        {"work.checks": "before-done", "tools.js_packages": "pnpm"},
        "zh-CN",
    )
    await ada.everywhere.pause()
    assert (await app._gateway.store(Habits())).kept == {"work.checks": "before-done"}
    await ada.pause()
    assert (await app._gateway.store(Habits())).kept == {}


@pytest.mark.parametrize("where", ["", " everywhere"])
async def test_auto_stops_language_inference(ada, where):
    await say(ada, f"/feedback language auto{where}")
    before = await signals(ada)
    turn = await say(ada, ENGLISH, 6)
    assert (turn.language, turn.active, await signals(ada)) == (None, {LANGUAGE: "auto"}, before)
    assert "in the language that it is written in" in (await ada.overlay()).text
    assert (await say(ada, f"/learning rollback language{where} confirm")).active == {}


async def test_an_inferred_language_is_only_a_fallback(ada):
    assert (await say(ada, ENGLISH, 6)).active == IN_ENGLISH
    assert "\nWhen a message's own language is unclear, answer in English.\n" in (await ada.overlay()).text
    await ada.choose(LANGUAGE, "en")
    assert "\nAnswer in English." in (await ada.overlay()).text
