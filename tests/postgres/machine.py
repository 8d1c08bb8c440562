"""What one host process can be told to do. Each has one runtime open at a time."""

import asyncio
import itertools
import os
from pathlib import Path

import habitus

CALL = "bash", {"command": "make docs"}
CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", threshold=2),
    deadline_ms=60_000,
    control_deadline_ms=60_000,
)
app = events = None


def start(url, barrier):
    global app, events
    barrier.wait(60)
    app = habitus.start(url, policy=habitus.Policy.personal(), config=CONFIG)
    events = app.events()


def stop():
    """Returns the details of its events."""

    async def details():
        return [event.detail async for event in events]

    app.close()
    return asyncio.run(details())


def do(step, *args, barrier=None):
    if barrier:
        barrier.wait(60)
    return asyncio.run(step(app.user("ada"), *args))


async def call(ada, method, *args):
    for name in method.split("."):
        ada = getattr(ada, name)
    return await ada(*args)


async def teach(ada, commands=("make docs",), times=2):
    async def confirm(command, id):
        await ada.approvals.check("bash", {"command": command}, id=id, session="teaching")
        return (await ada.approvals.resolve(id, session="teaching", allowed=True, by="human")).counted

    return sum(await asyncio.gather(*[confirm(c, os.urandom(8).hex()) for c in commands * times]))


async def teach_many(ada, count):
    await teach(ada, [f"npm install p{os.getpid()}-{n}" for n in range(count)], 1)


async def check(ada, times=1):
    checks = [ada.approvals.check(*CALL, id=os.urandom(8).hex(), session="s") for _ in range(times)]
    return [check.degraded or check.verdict for check in await asyncio.gather(*checks)]


async def promote(ada):
    await ada.record_turn("/feedback memory.retention long-term", id="keep")
    for _ in range(2):
        await ada.choose("memory.retention", "long-term")


async def maintain(ada):
    await app.maintain()


async def approve(ada, id):
    record, _ = await asyncio.gather(ada.memories.approve(id), app.maintain())
    await app.maintain()
    return record.state


async def load(ada, stop_file):
    """Every process writes to the same users. Returns the (user, id) pairs that were answered, and not."""
    acknowledged, unknown = [], []

    async def write(user):
        for n in itertools.count():
            if Path(stop_file).exists():
                return
            id = f"{os.getpid()}-{n}"
            turn = await app.user(user).record_turn("Keep it short from now on", id=id)
            (acknowledged if turn.counted else unknown).append((user, id))

    await asyncio.gather(*[write(f"user-{n}") for n in range(8)])
    return acknowledged, unknown


async def resend(ada, turns):
    """Returns how many signals the load's users then have."""
    for user, id in turns:
        assert (await app.user(user).record_turn("Keep it short from now on", id=id)).counted
    return sum([(await app.user(f"user-{n}").status()).signals for n in range(8)])
