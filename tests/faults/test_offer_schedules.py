"""Seeded interleavings of offers and choices for everywhere, against forget, pause and erase."""

import itertools

import anyio
import pytest

import habitus

from . import test_schedules as schedules
from .effects import CONCISE, ENGLISH, VERBOSITY
from .size import size
from .test_schedules import instrumented  # noqa: F401  (a fixture)

LANGUAGE, EMOJI = "response.language", "response.emoji"


class Races(schedules.Run):
    async def accept(self, owner):
        for id in "123":
            turn = await self.send(owner.record_turn, "too long", id=id)
        assert turn.offer.choices == CONCISE
        assert (await self.send(owner.record_turn, "/learning yes everywhere", id="yes")).counted

    async def talk(self, owner, text):
        self.turns[owner.scope.user, text] = await self.send(owner.record_turn, text, id=text)

    async def remove(self, owner, control, *witnesses):
        """Once it is acknowledged, no workspace shows the value, whatever is still under way."""
        await self.send(control, **{} if control.__name__ == "erase" else {"id": "remove"})
        for witness in owner, *witnesses:
            assert (await self.send(witness.overlay)).active == {}

    async def main(self, path):
        self.turns, policy, config = {}, habitus.Policy.personal(), habitus.Config.everyday()
        async with habitus.open(path, policy=policy, config=config, clock=self.clock) as app:
            a, b = (
                {user: app.user(user, workspace=ws) for user in ("ada", "bo", "cy", "di", "ed", "flo")}
                for ws in ("/a", "/b")
            )
            for user in "ada", "bo", "cy":
                await a[user].everywhere.choose(LANGUAGE, "de")
                await b[user].record_turn("ok", id="cached")
            self.clock.advance(days=20)
            for user in "cy", "di", "ed", "flo":
                await a[user].observer().hint(VERBOSITY, "concise", id="hint", lasting=True)
            with anyio.fail_after(120):
                self.armed = True
                async with anyio.create_task_group() as callers:
                    for script in (
                        (self.accept, a["ada"]),
                        (self.talk, b["ada"], "/feedback emoji none everywhere"),
                        (self.talk, a["bo"], ENGLISH),
                        (self.remove, a["bo"], a["bo"].everywhere.forget, b["bo"]),
                        (self.talk, a["cy"], "/learning yes everywhere"),
                        (self.remove, a["cy"], a["cy"].erase, b["cy"]),
                        (self.talk, a["di"], "/learning yes"),
                        (self.remove, a["di"], a["di"].forget),
                        (self.talk, a["ed"], "/learning yes"),
                        (self.talk, a["ed"], "/learning no"),
                        (self.talk, a["flo"], "/learning yes everywhere"),
                        (self.remove, a["flo"], a["flo"].pause),
                    ):
                        callers.start_soon(*script, name="caller")
                    if self.fault != "crash":
                        callers.start_soon(self.cancel_callers)
                self.armed = False
                await self.verify(a, b)

    async def verify(self, a, b):
        self.clock.advance(days=20)
        yes, no = (self.turns["ed", f"/learning {word}"] for word in ("yes", "no"))
        assert ["No offer is open" in turn.reply for turn in (yes, no)] == [not yes.counted, yes.counted]
        assert (await a["ed"].overlay()).active == (CONCISE if yes.counted else {})
        before_the_pause = self.turns["flo", "/learning yes everywhere"].counted
        assert (await b["flo"].overlay()).active == (CONCISE if before_the_pause else {})
        for owners in a, b:
            assert (await owners["ada"].overlay()).active == CONCISE | {LANGUAGE: "de", EMOJI: "none"}
            for user in "bo", "cy", "di":
                assert (await owners[user].overlay()).active == {}
        assert [(await owner.status()).signals for owner in (a["ada"], a["ada"].everywhere)] == [3, 3]


@pytest.mark.parametrize(("fault", "runs"), [("cancel", 1500), ("crash", 1500), ("native cancel", 400)])
def test_a_fault_at_any_step_leaves_one_answer_and_revives_nothing(tmp_path, monkeypatch, fault, runs):
    """The quick run takes every fifth step, each under another seed."""
    monkeypatch.setattr(schedules, "Run", Races)
    done, seeds = 0, itertools.count()
    while done < size(1, runs):
        for step in itertools.count(1, size(5, 1)):
            if not schedules.explore(tmp_path, fault, next(seeds), step).struck:
                break
            done += 1
        assert step > 25  # or the faults miss most of the run
