"""A host process that prints each acknowledgement, and may kill itself in the middle of its work.

python -m tests.faults.victim DATABASE NAME NOW MOMENT
"""

import itertools
import os
import random
import signal
import sqlite3
import sys
import threading
from contextlib import suppress

import anyio

import habitus
from habitus.testing import Clock
from habitus_actors.storage import schema, sqlite

from .effects import CALL, ENGLISH, VERBOSITY, confirm, confirmations, promote

CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", threshold=10),
    deadline_ms=60_000,
    control_deadline_ms=60_000,
)
USERS = 3
STEPS = ("turn", "confirm", "hide", "choose", "confirm", "unhide", "promote", "turn", "revoke", "forget")
# The statements in which to die, and among how many of them one is chosen.
MOMENTS = {
    "any": (("",), 3000),
    "commit": (("COMMIT",), 100),
    "purge": (("UPDATE keys", "PRAGMA wal_checkpoint"), 8),
    "migration": (("CREATE TABLE",), len(schema.TABLES)),
    "delivery": (("deliver",), 8),
}


def opened(database, now, memory):
    policy = habitus.Policy.personal()
    return habitus.open(database, policy=policy, config=CONFIG, memory=memory, clock=Clock(now))


def kind(step):
    return STEPS[step % len(STEPS)]


def workspace(purpose, user, step):
    return f"/{purpose}/{user}/{step // len(STEPS)}.d"


async def take(app, user, step):
    owner, id = app.user(user), str(step)
    hidden = app.user(user, workspace=workspace("hidden", user, step))
    match kind(step):
        case "turn":
            assert not (await owner.record_turn(ENGLISH, id=id)).degraded
        case "choose":
            await owner.choose(VERBOSITY, "concise", id=id)
        case "confirm":
            await confirm(owner, id)
        case "hide":
            await hidden.choose(VERBOSITY, "concise", id=id)
        case "unhide":
            await hidden.forget(id=id)
        case "promote":
            await promote(app.user(user, workspace=workspace("memory", user, step)))
        case "revoke":
            with suppress(habitus.HabitusError):
                await owner.approvals.revoke((await owner.approvals.why(*CALL)).key)
        case "forget":
            await owner.forget(id=id)


def expected(steps):
    """Signals, confirmations and hidden scopes, after so many steps."""
    done = STEPS[: steps % len(STEPS)]
    signals = done.count("turn") + done.count("choose")
    return signals, 0 if "revoke" in done else done.count("confirm"), ("hide" in done) - ("unhide" in done)


async def observed(app, user):
    owner = app.user(user)
    hidden = sum(scope.workspace.startswith("/hidden") for scope in await owner.scopes())
    return (await owner.status()).signals, await confirmations(owner), hidden


class Memory:
    def __init__(self, receive):
        self.receive = receive

    async def propose(self, proposal):
        self.receive(proposal)

    async def cancel(self, id, reason):
        return "cancelled"

    async def results(self, limit):
        return []


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def arm(moment):
    """The kill comes from another thread, so that it lands inside the statement."""
    prefixes, among = MOMENTS[moment]
    countdown = itertools.count(random.randrange(among), -1)

    def watch(statement):
        if statement.startswith(prefixes) and next(countdown) == 0:
            threading.Timer(random.uniform(0, 0.0004), os.kill, (os.getpid(), signal.SIGKILL)).start()

    def connect(*args, connect=sqlite3.connect, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(watch)
        return connection

    sqlite3.connect = connect
    return watch


async def work(app, user, steps):
    for step in steps:
        await take(app, user, step)
        say("acknowledged", user, step + 1)


async def share(app, name):
    """Turns and forgets of every process in one scope, where each signal must end up kept or deleted."""
    owner = app.user("shared")
    for n in range(40):
        say("counted", int((await owner.record_turn(ENGLISH, id=f"{name} {n}")).counted))
        if n % 15 == 7:
            say("deleted", (await owner.forget()).deleted_signals)


async def main(database, name, now, moment):
    random.seed(name)
    sqlite.PATIENCE = sqlite._READER_PATIENCE = 60  # so that a busy machine fails no step
    mortal = moment != "never"
    watch = arm(moment) if mortal else lambda statement: None
    if not mortal:
        say("ready")
        sys.stdin.read()  # so that first opens race

    def receive(proposal):
        watch("deliver")
        say("proposed", proposal.workspace, proposal.id)

    async with opened(database, int(now), Memory(receive)) as app, anyio.create_task_group() as users:
        for n in range(USERS):
            users.start_soon(work, app, f"{name}-{n}", range(10_000 if mortal else 25))
        if not mortal:
            users.start_soon(share, app, name)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:], backend="trio")
