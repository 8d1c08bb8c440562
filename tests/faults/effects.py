"""What the fault tests share: retrying as a host would, and looking at the files from outside."""

import sqlite3
from contextlib import closing, contextmanager

import anyio

from habitus import HabitusError
from tests.storage.outside import readable

VERBOSITY = "response.verbosity"
CONCISE = {VERBOSITY: "concise"}
ENGLISH = "Could you tell me why the build is failing this morning?"
CALL = ("bash", {"command": "make docs"})
TRANSIENT = ("overloaded", "timeout", "unavailable", "privacy-purge-pending")


@contextmanager
def cut_off(app):
    """This runtime alone cannot reach the store."""

    async def run(ops):
        await anyio.lowlevel.checkpoint()
        return [HabitusError("unavailable", "the database failed") for _ in ops]

    store = app._gateway.engine.writer._store
    store.run = run
    try:
        yield
    finally:
        del store.run


async def settled(step, *args, **options):
    """Send the same request until it has a sure answer."""
    for _ in range(20):
        try:
            result = await step(*args, **options)
        except HabitusError as error:
            if error.code not in TRANSIENT:
                raise
        else:
            if not getattr(result, "degraded", None):
                return result
    raise AssertionError("the runtime never recovered")


async def confirm(owner, id, session="s"):
    await settled(owner.approvals.check, *CALL, id=id, session=session)
    return await settled(owner.approvals.resolve, id, session=session, allowed=True, by="human")


async def teach(owner):
    """Leave one active preference, and one call that is released."""
    await owner.choose(VERBOSITY, "concise", id="taught")
    for n in range(3):
        await confirm(owner, f"taught {n}")


async def verdict(owner, id):
    return (await owner.approvals.check(*CALL, id=id, session="s")).verdict


async def confirmations(owner):
    return sum(entry.count for entry in await owner.approvals.entries())


async def promote(owner):
    for n in range(2):
        await settled(owner.choose, "memory.retention", "long-term", id=f"retain {n}")
    await settled(owner.record_turn, "/feedback memory.retention long-term", id="retain")


async def absence(app, clock, days):
    """Let real time pass: a second reading, a day after the first, confirms a leap of the clock."""
    for step in days - 1, 1:
        clock.advance(days=step)
        await app.maintain()


def is_intact(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


stored_bytes = readable
