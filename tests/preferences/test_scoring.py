"""Worked examples of the scores, with default settings. Decay is not rounded, so 25 bps are allowed."""

import pytest

from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    CHINESE,
    DAY,
    ENGLISH,
    STRUCTURE,
    TOO_LONG,
    TOO_SHORT,
    VERBOSITY,
    ada_of,
    find,
    observe,
    say,
)

pytestmark = pytest.mark.anyio

Y, NOT_Y, E, NOT_E, B, NOT_B = TOO_LONG, TOO_SHORT, BE_CONCISE, BE_DETAILED, ENGLISH, CHINESE

# Messages, oldest first and with an age in ms where it is not 0; P + N; confidence; contradiction; state.
EXAMPLES = {
    "one rating": ([Y], 1200, 5000, 0, "shadow"),
    "two ratings": ([Y] * 2, 2400, 10000, 0, "active"),
    "three ratings": ([Y] * 3, 3600, 10000, 0, "active"),
    "one choice": ([E], 1600, 6666, 0, "active"),
    "six turns": ([B] * 6, 2400, 10000, 0, "active"),
    "six turns on six days": ([(B, age * DAY) for age in range(5, -1, -1)], 2330, 9708, 0, "active"),
    "two ratings 1 ms old": ([(Y, 1)] * 2, 2396, 9983, 0, "active"),
    "two ratings 22.5 days old": ([(Y, 45 * DAY // 2)] * 2, 1800, 7500, 0, "active"),
    "two ratings 23 days old": ([(Y, 23 * DAY)] * 2, 1784, 7433, 0, "shadow"),
    "ratings 60 days apart": ([(Y, 60 * DAY), Y], 1599, 6662, 0, "shadow"),
    "two ratings against one": ([NOT_Y, Y, Y], 3600, 6666, 3333, "shadow"),
    "three ratings against one": ([NOT_Y, Y, Y, Y], 4800, 7500, 2500, "active"),
    "three ratings against a later one": ([Y, Y, Y, NOT_Y], 4800, 7500, 2500, "rolled-back"),
    "two ratings against an old one": ([(NOT_Y, 45 * DAY), Y, Y], 3000, 8000, 2000, "active"),
    "a choice against an older one": ([(NOT_E, 10 * DAY), E], 3020, 5298, 4701, "active"),
    "17 turns, then six others": ([B] * 17 + [NOT_B] * 6, 9200, 7391, 2608, "rolled-back"),
    "18 turns, then six others": ([B] * 18 + [NOT_B] * 6, 9600, 7500, 2500, "rolled-back"),
    "two ratings and a choice": ([Y, Y, E], 4000, 10000, 0, "active"),
    "the same against a rating": ([Y, Y, E, NOT_Y], 5200, 7692, 2307, "active"),
}


@pytest.mark.parametrize("name", EXAMPLES)
async def test_scores_match_the_worked_example(name, ada, lane, clock):
    messages, mass, confidence, contradiction, state = EXAMPLES[name]
    dated = [message if isinstance(message, tuple) else (message, 0) for message in messages]
    for sequence, (text, age) in enumerate(dated, 1):
        await lane.say(sequence, text, at=clock() - age)
    p = await find(ada, "en" if dated[0][0] == B else "concise")
    assert p.state == state
    assert p.evidence_mass == pytest.approx(mass, rel=0.0025)
    assert p.confidence_bps == pytest.approx(confidence, abs=25)
    assert p.contradiction_bps == pytest.approx(contradiction, abs=25)
    supporting = sum(text in (Y, E, B) for text, _ in dated)
    assert (p.supporting_signals, p.contradicting_signals) == (supporting, len(dated) - supporting)


@pytest.mark.parametrize(
    ("interpretation", "mass"), [("behavioral-inference", 3000), ("model-inference", 1200)]
)
async def test_observations_add_mass_but_no_confidence(ada, interpretation, mass):
    await observe(ada, STRUCTURE, "bullets", 20, interpretation=interpretation)
    p = await find(ada, "bullets")
    assert (p.state, p.evidence_mass, p.confidence_bps, p.supporting_signals) == ("shadow", mass, 0, 0)


async def test_the_values_of_a_key_share_its_mass(ada):
    await say(ada, TOO_LONG)
    await observe(ada, VERBOSITY, "detailed")
    await observe(ada, VERBOSITY, "balanced", stance="contradict")
    assert {p.value: p.evidence_mass for p in await ada.explain()} == {"concise": 1500, "detailed": 1500}


async def test_decay_changes_scores_but_no_version(ada, app, clock):
    await say(ada, TOO_LONG, 2)
    before, history = await find(ada, "concise"), await ada.history()
    clock.advance(days=9)
    await app.maintain()
    after = await find(ada, "concise")
    assert (after.confidence_bps, after.version) == (9000, before.version)
    assert await ada.history() == history


async def test_falling_confidence_alone_deactivates_nothing(ada, clock):
    await say(ada, TOO_LONG, 2)
    clock.advance(days=29)
    p = await find(ada, "concise")
    assert p.confidence_bps < 7500
    assert p.state == "active"


@pytest.mark.stores
async def test_a_signal_stops_counting_at_its_ttl_even_before_it_is_deleted(ada, clock):
    await say(ada, TOO_SHORT)
    clock.advance(days=89)
    await say(ada, TOO_LONG)
    assert (await find(ada, "concise")).contradicting_signals == 1
    clock.advance(days=1)
    assert (await find(ada, "concise")).contradicting_signals == 0
    assert (await find(ada, "detailed")).evidence_mass == 1200 * 89 // 90


@pytest.mark.stores
async def test_scores_recover_from_a_clock_that_jumped_ahead_and_back(ada, clock):
    await say(ada, TOO_LONG)
    clock.advance(days=100)
    assert (await find(ada, "concise")).supporting_signals == 0
    clock.advance(days=-100)
    p = await find(ada, "concise")
    assert (p.supporting_signals, p.confidence_bps) == (1, 5000)


async def test_coverage_follows_the_configured_minimum(opened):
    async with opened(min_signals_for_activation=4) as app:
        ada = ada_of(app)
        await say(ada, TOO_LONG, 3)
        p = await find(ada, "concise")
        assert (p.confidence_bps, p.state) == (7500, "shadow")
        assert (await say(ada, TOO_LONG)).active
