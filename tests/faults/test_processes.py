"""Real processes on one file: killed at random moments, and side by side."""

import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from habitus.testing import Clock

from . import victim
from .effects import is_intact, stored_bytes
from .size import size

pytestmark = pytest.mark.trio
HOUR = 3_600_000


def launch(path, name, now, moment):
    command = [sys.executable, "-m", "tests.faults.victim", path, name, str(now), moment]
    root = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def said(output, word):
    return [line.split()[1:] for line in output.splitlines() if line.startswith(word)]


async def verify(path, now, outputs):
    """What was acknowledged is there, the step in flight is whole or absent, and resending is harmless.

    It takes every process's output at once, since the host that it opens delivers all that they left.
    """
    output = "".join(outputs.values())
    done = {f"{name}-{n}": 0 for name in outputs for n in range(victim.USERS)} | {
        user: int(steps) for user, steps in said(output, "acknowledged")
    }
    taken = [(user, step) for user, steps in done.items() for step in range(steps)]
    left = stored_bytes(path) if taken else b""
    for user, step in taken:
        if victim.kind(step) == "unhide":
            assert victim.workspace("hidden", user, step).encode() not in left

    proposals = defaultdict(set)
    for workspace, id in said(output, "proposed"):
        proposals[workspace].add(id)
    memory = victim.Memory(lambda proposal: proposals[proposal.workspace].add(proposal.id))
    async with victim.opened(path, now + HOUR // 2, memory) as app:
        for user, steps in done.items():
            assert await victim.observed(app, user) in (victim.expected(steps), victim.expected(steps + 1))
            for step in range(steps + 1):
                if victim.kind(step) != "revoke" or step == steps:  # a revoke has no id
                    await victim.take(app, user, step)
            assert await victim.observed(app, user) == victim.expected(steps + 1)
        while (await app.health()).outbox:
            await app.maintain()
    for user, step in taken:
        if victim.kind(step) == "promote":
            assert len(proposals[victim.workspace("memory", user, step)]) == 1
    assert is_intact(path)


@pytest.mark.parametrize("moment", victim.MOMENTS)
async def test_kill_9_loses_nothing_acknowledged_and_revives_nothing(tmp_path, moment):
    for n in range(size(2, 100)):
        path = tmp_path / f"{n if moment == 'migration' else n // 10}.db"
        name, now = f"{moment}{n}", Clock().now + n * HOUR
        with launch(path, name, now, moment) as process:
            output, _ = process.communicate(timeout=120)
        assert process.returncode == -signal.SIGKILL
        await verify(path, now, {name: output})


async def test_four_processes_open_write_forget_and_revoke_at_once(tmp_path):
    now = Clock().now
    for n in range(size(1, 20)):
        path = tmp_path / str(n) / "habitus.db"
        processes = {name: launch(path, name, now, "never") for name in "abcd"}
        for process in processes.values():
            assert process.stdout.readline() == "ready\n"
        for process in processes.values():
            process.stdin.close()
        outputs = {name: process.stdout.read() for name, process in processes.items()}
        assert [process.wait() for process in processes.values()] == [0] * 4
        everything = "".join(outputs.values())
        await verify(path, now, outputs)

        counted, deleted = (sum(int(n) for (n,) in said(everything, word)) for word in ("counted", "deleted"))
        async with victim.opened(path, now, None) as app:
            assert (await app.user("shared").status()).signals == counted - deleted
        assert counted == 160
