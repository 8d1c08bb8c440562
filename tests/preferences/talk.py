"""An owner's side of a conversation, in few words."""

import itertools
from contextlib import contextmanager

import anyio
import pytest

from habitus import Cursor, Delivered, HabitusError, Lineage, ProposalResult

DAY = 86_400_000
EPOCH = "a" * 32
VERBOSITY, STRUCTURE, LANGUAGE = "response.verbosity", "response.structure", "response.language"
RETENTION = "memory.retention"
LONG_TERM = "/feedback memory.retention long-term"
CONCISE, DETAILED = {VERBOSITY: "concise"}, {VERBOSITY: "detailed"}
BULLETS, PROSE = {STRUCTURE: "bullets"}, {STRUCTURE: "prose"}
IN_ENGLISH, IN_CHINESE = {LANGUAGE: "en"}, {LANGUAGE: "zh-CN"}

ENGLISH = "What is the weather going to be like tomorrow morning?"
CHINESE = "请问这个问题应该怎么解决"
BE_CONCISE, BE_DETAILED = "From now on, be concise.", "From now on, be detailed."
TOO_LONG, TOO_SHORT = "/feedback too-long", "/feedback too-short"

_ids = itertools.count()


def fresh():
    return f"message-{next(_ids)}"


def ada_of(app):
    return app.user("ada", workspace="/ws")


async def say(owner, text, times=1, **options):
    """Completed turns. Returns the last."""
    for _ in range(times):
        turn = await owner.record_turn(text, **{"id": fresh(), **options})
        assert turn.degraded is None
    return turn


async def shown(owner, reply_id):
    """A turn that is no evidence, whose reply was written under the overlay."""
    turn = await owner.begin_turn("ok", id=fresh())
    await turn.overlay(session="chat")
    await turn.complete(reply_id=reply_id)


async def observe(owner, key, value, times=1, **options):
    for _ in range(times):
        kept = await owner.observer().observe(key, value, **{"id": fresh(), **options})
    return kept


async def hint(owner, key, value, times=1, **options):
    """Returns the offer that the last one led to."""
    for _ in range(times):
        recorded = await owner.observer().hint(key, value, id=fresh(), **options)
    return recorded.offer


async def active(owner):
    return (await owner.overlay()).active


async def signals(owner):
    return (await owner.status()).signals


async def find(owner, value):
    [found] = [p for p in await owner.explain() if p.value == value]
    return found


async def use_tool(owner, verb, value):
    p = await find(owner, value)
    arguments = {"hypothesis_id": p.id, "expected_version": p.version}
    return await owner.model_tools().call(f"preference_{verb}", arguments)


async def qualify(owner):
    """Three signals over two channels, which is just enough for a promotion."""
    await say(owner, "/feedback memory.retention long-term", 2)
    await owner.choose(RETENTION, "long-term")


async def until(condition):
    """For what a timer or a restart brings about. The limit only keeps a failure from hanging."""
    with anyio.fail_after(60):
        while not await condition():
            await anyio.sleep(0.01)


@contextmanager
def refused(code, match=None):
    with pytest.raises(HabitusError, match=match) as caught:
        yield caught
    assert caught.value.code == code


class Lane:
    """One principal of a host's own delivery system, in ada's scope."""

    def __init__(self, sink, clock, name="A", version=1, epoch=EPOCH):
        self.lineage, self.clock, self.epoch = Lineage(name, version), clock, epoch
        self.owner = sink.owner("ada", workspace="/ws", lineage=self.lineage)

    def event(self, sequence, text=None, **options):
        id = f"{self.lineage}-{self.epoch}-{sequence}-{text}"
        given = {"id": id, "cursor": Cursor(self.epoch, sequence), "at": self.clock(), **options}
        return Delivered(text=text, **given)

    async def say(self, sequence, text=None, **options):
        [receipt] = await self.owner.deliver(self.event(sequence, text, **options))
        return receipt

    async def active(self):
        return (await self.owner.overlay(fresh())).active


class HostMemory:
    """A host's own memory, which a test can take down and answer for."""

    def __init__(self):
        self.down = False
        self.attempts = 0
        self.proposals, self.cancelled, self.acknowledged = {}, [], []
        self.ended, self.committed = [], set()

    def end(self, outcome, record_id=None):
        id = list(self.proposals)[-1]
        self.ended.append(ProposalResult(id, outcome, record_id))

    def _reach(self):
        if self.down:
            raise ConnectionError

    async def propose(self, proposal):
        self.attempts += 1
        self._reach()
        self.proposals[proposal.id] = proposal

    async def cancel(self, id, reason):
        self._reach()
        self.cancelled.append((id, reason))
        return "already-confirmed" if id in self.committed else "cancelled"

    async def results(self, limit):
        self._reach()
        return self.ended[:limit]

    async def acknowledge(self, id, status):
        self.ended.pop(0)
        self.acknowledged.append(status)


async def standing(owner):
    """Return the claim and the promotion of the `long-term` hypothesis."""
    p = await find(owner, "long-term")
    return p.claim, p.promotion
