"""Random histories over two runtimes, checked after each step against a plain list of what was said."""

import random

import pytest

from tests.preferences.talk import (
    BE_CONCISE,
    BE_DETAILED,
    CHINESE,
    DAY,
    ENGLISH,
    LANGUAGE,
    TOO_LONG,
    TOO_SHORT,
    VERBOSITY,
    ada_of,
    fresh,
)

pytestmark = [pytest.mark.anyio, pytest.mark.stores]

CHOICE, WINDOW = 1600, 90 * DAY
MEANING = {
    BE_CONCISE: (VERBOSITY, "concise", CHOICE),
    BE_DETAILED: (VERBOSITY, "detailed", CHOICE),
    TOO_LONG: (VERBOSITY, "concise", 1200),
    TOO_SHORT: (VERBOSITY, "detailed", 1200),
    "Always reply in English": (LANGUAGE, "en", CHOICE),
    "Always reply in Chinese": (LANGUAGE, "zh-CN", CHOICE),
    ENGLISH: (LANGUAGE, "en", 400),
    CHINESE: (LANGUAGE, "zh-CN", 400),
}
ACTIONS = ["begin"] * 12 + ["complete"] * 9 + ["wait"] * 3 + ["maintain", "rollback", "forget"]


def check(preferences, said, rolled_back, now):
    """`said` holds (step of admission, time, key, value, weight); `rolled_back` the step for each value."""
    for p in preferences:
        live = [s for s in said if s[2] == p.key and now - s[1] < WINDOW]
        weights = [(value, weight * (1 - (now - at) / WINDOW)) for _, at, _, value, weight in live]
        support = [weight for value, weight in weights if value == p.value]
        assert (p.supporting_signals, p.contradicting_signals) == (len(support), len(live) - len(support))
        total = sum(weight for _, weight in weights)
        assert p.evidence_mass == pytest.approx(total, abs=1)
        assert p.confidence_bps == pytest.approx(10_000 * sum(support) / max(total, 2400), abs=25)
        if p.state == "active":
            own = [s for s in live if s[3] == p.value]
            assert any(now - at < 30 * DAY for _, at, *_ in own)
            assert any(step > rolled_back.get(p.value, -1) for step, *_ in own)
    for key in VERBOSITY, LANGUAGE:
        values = [p.value for p in preferences if p.key == key and p.state == "active"]
        assert len(values) <= 1
        if choices := [s for s in said if s[2] == key and s[4] == CHOICE]:
            step, at, _, value, _ = max(choices)
            if now - at < 30 * DAY and step > rolled_back.get(value, -1):
                assert values == [value]


@pytest.mark.parametrize("seed", range(2))
async def test_scores_choices_and_rollbacks_hold_in_any_history(opened, clock, seed):
    dice, said, waiting, rolled_back = random.Random(seed), [], [], {}
    async with opened() as one, opened() as other:
        for step in range(120):
            app, action = dice.choice([one, one, other]), dice.choice(ACTIONS)
            ada = ada_of(app)
            if action == "begin":
                text = dice.choices(list(MEANING), [1, 1, 2, 2, 1, 1, 6, 2])[0]
                turn, signal = await ada.begin_turn(text, id=fresh()), (step, clock(), *MEANING[text])
                if turn.kind == "command":
                    said.append(signal)
                else:
                    waiting.append((turn.id, signal))
            elif action == "complete" and waiting:
                id, signal = waiting.pop(dice.randrange(len(waiting)))
                if (await ada.turn(id).complete()).counted:
                    said.append(signal)
                else:
                    assert signal is None
            elif action == "wait":
                for id, signal in waiting:
                    assert (await ada.turn(id).complete()).counted is (signal is not None)
                said += [signal for _, signal in waiting if signal]
                waiting = []
                clock.advance(days=dice.choice([1, 12, 31]))
            elif action == "maintain":
                await app.maintain()
            elif action == "rollback":
                rolled_back[(await ada.rollback(dice.choice([VERBOSITY, LANGUAGE]))).rolled_back] = step
                waiting = [(id, None) for id, _ in waiting]
            elif action == "forget" and dice.random() < 0.3:
                await ada.forget()
                said, waiting = [], [(id, None) for id, _ in waiting]
            check(await ada_of(dice.choice([one, other])).explain(), said, rolled_back, clock())
