"""Sends input far past each limit, under a cap on memory and processor time. Prints how each was met."""

import json
import resource
import sys

import trio

import habitus
import habitus.testing

HUGE = 20_000_000
CONFIG = habitus.Config(approvals=habitus.ApprovalConfig(enabled=True, review="none", shell="extended"))


def nested(depth):
    value = []
    for _ in range(depth):
        value = {"a": value}
    return value


def cases(app):
    ada, long = app.user("ada"), "x" * HUGE
    loop = {}
    loop["a"] = loop
    shared = []
    for _ in range(60):  # small in memory, and 2**60 values when walked
        shared = [shared, shared]

    async def user(*args, **options):
        app.user(*args, **options)

    async def turn(text):
        return (await ada.begin_turn(text, id=str(len(text)))).kind

    async def check(tool, args, **options):
        check = await ada.approvals.check(tool, args, id="c", session=str(id(args)), **options)
        return "ask" if (check.verdict, check.key) == ("ask", None) else check.verdict + " with a key"

    return {
        "user": lambda: user(long),
        "workspace": lambda: user("ada", workspace="/" + long),
        "preset": lambda: user("ada", preset=long),
        "id": lambda: ada.begin_turn("hello", id=long),
        "session": lambda: ada.approvals.check("bash", {}, id="c", session=long),
        "key": lambda: ada.choose(long, "concise"),
        "value": lambda: ada.choose("response.verbosity", long),
        "revoked key": lambda: ada.approvals.revoke(long),
        "message": lambda: turn("From now on, be concise. " * (HUGE // 25)),
        "blank message": lambda: turn(" " * (HUGE + 1)),
        "chat command": lambda: turn("/feedback " + "a " * (HUGE // 2)),
        "long command": lambda: check("bash", {"command": "ls " + long}),
        "many commands": lambda: check("bash", {"command": "a|" * (HUGE // 2)}),
        "nested command": lambda: check("bash", {"command": "$(" * (HUGE // 2)}),
        "PowerShell": lambda: check("pwsh", {"command": "Get-Item " * (HUGE // 9)}),
        "tool name": lambda: check(long, {}),
        "wide arguments": lambda: check("tool", dict.fromkeys(map(str, range(500_000)))),
        "deep arguments": lambda: check("tool", nested(100_000)),
        "circular arguments": lambda: check("tool", loop),
        "shared arguments": lambda: check("tool", {"a": shared}),
    }


async def main():
    async with habitus.testing.temporary(config=CONFIG) as app:
        await app.user("ada").record_turn("hello", id="load the detector")
        resource.setrlimit(resource.RLIMIT_DATA, (768 << 20, 768 << 20))
        for name, case in cases(app).items():
            used = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
            resource.setrlimit(resource.RLIMIT_CPU, (int(used) + 4, resource.RLIM_INFINITY))
            print(name, end=": ", file=sys.stderr, flush=True)
            try:
                outcome = await case()
            except habitus.HabitusError as error:
                outcome = error.code if len(error.message) < 1000 else "quoted"
            print(json.dumps({name: outcome}), flush=True)


if __name__ == "__main__":
    trio.run(main)
