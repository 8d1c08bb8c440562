"""Seeded schedules of outages, forks, restores and erases by another runtime, under a live host.

Nothing waits for the host to settle between steps, and its calls are cancelled at random points.
"""

import os
import random
from contextlib import ExitStack

import anyio
import pytest
import trio
import trio.testing

import habitus
from habitus.testing import Clock
from tests.approvals.agent import Agent
from tests.storage.test_replaced import restore

from .effects import VERBOSITY, cut_off, is_intact
from .size import size

THRESHOLD = 2
CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", threshold=THRESHOLD), deadline_ms=60_000
)
STEPS = {
    "confirm": 8,
    "deny": 3,
    "ask": 2,
    "choose": 2,
    "outage": 4,
    "erase": 1,
    "fork": 1,
    "back_up": 1,
    "restore": 1,
}


class Story:
    """After each erase the owner works in a new workspace, so that whatever returns is known by its name."""

    def __init__(self, rng, path, host, other):
        self.rng, self.path, self.host, self.other = rng, path, host, other
        self.era, self.living = 0, {"/era0"}
        self.most = 0  # confirmations that may stand
        self.asked, self.backups = [], []
        self.down, self.is_down = ExitStack(), False
        self.released = 0

    def agent(self, app):
        return Agent(app, workspace=f"/era{self.era}")

    async def perhaps_cancelled(self, call):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(call)
            if self.rng.random() < 0.3:
                for _ in range(self.rng.randrange(1, 12)):
                    await anyio.lowlevel.checkpoint()
                tasks.cancel_scope.cancel()

    async def ask(self):
        agent = self.agent(self.host)
        check = await agent.check()
        if check.verdict == "allow":
            assert self.most >= THRESHOLD, "a denial was lost"
            self.released += 1
        self.asked.append(agent)
        return agent

    async def confirm(self):
        agent = await self.ask()
        self.most += 1
        await self.perhaps_cancelled(agent.resolve)

    async def deny(self):
        agent = await self.ask()
        self.most = 0
        await self.perhaps_cancelled(lambda: agent.resolve(allowed=False))

    async def choose(self):
        if not self.is_down:
            await self.agent(self.host).owner.choose(VERBOSITY, "concise")

    async def outage(self):
        self.is_down = not self.is_down
        self.down.enter_context(cut_off(self.host)) if self.is_down else self.down.close()

    async def erase(self):
        await self.agent(self.other).owner.erase()
        self.era += 1
        self.most, self.living = 0, {f"/era{self.era}"}

    async def fork(self):
        os.waitpid(os.fork() or os._exit(0), 0)

    async def settle(self):
        if self.is_down:
            await self.outage()
        await anyio.sleep(1)

    async def back_up(self):
        await self.settle()
        await self.other.backup(target := self.path.with_name(f"backup{len(self.backups)}"))
        self.backups.append((target, self.era, self.most, set(self.living)))

    async def restore(self):
        """What the backup held is back, by its operator's wish."""
        if self.backups:
            target, era, most, living = self.rng.choice(self.backups)
            restore(target, self.path)
            self.most = max(self.most, most) if era == self.era else self.most
            self.living |= living

    async def verify(self, app):
        agent = self.agent(app)
        entries = await agent.approvals.entries()
        named = [*entries, *await agent.approvals.audit(), *await agent.owner.scopes()]
        assert {each.workspace for each in named} - {None} <= self.living, "something erased has returned"
        for era in range(self.era):
            shown = await app.user("ada", workspace=f"/era{era}").overlay()
            assert not shown.active or f"/era{era}" in self.living, "something erased is served"
        return sum(entry.count for entry in entries if entry.workspace == f"/era{self.era}")


async def tell(rng, path):
    options = {"policy": habitus.Policy.personal(), "config": CONFIG, "clock": Clock()}
    async with habitus.open(path, **options) as other:
        async with habitus.open(path, **options) as host:
            story = Story(rng, path, host, other)
            with story.down:
                for step in rng.choices(list(STEPS), list(STEPS.values()), k=40):
                    await getattr(story, step)()
                    if rng.random() < 0.2:
                        await story.verify(other if story.is_down else host)
        assert await story.verify(other) <= story.most, "a denial was lost"
        for agent in story.asked:  # a late answer would bring out a name that a pin still holds
            await story.agent(other).resolve(agent.id, allowed=False)
        await story.verify(other)
    return story.released


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_no_denial_is_lost_and_nothing_erased_returns(deterministic, tmp_path):
    released = 0
    for seed in range(size(20, 500)):
        random.seed(seed)
        trio._core._run._r.seed(seed)
        path = tmp_path / str(seed) / "habitus.db"
        try:
            released += trio.run(
                tell, random.Random(seed), path, clock=trio.testing.MockClock(autojump_threshold=0)
            )
            assert is_intact(path)
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
    assert released > 10
