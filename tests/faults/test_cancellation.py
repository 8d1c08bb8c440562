"""Cancellations that come at an awkward moment, or from an unexpected side."""

import asyncio
import subprocess
import sys

import anyio
import pytest

from .effects import CALL, ENGLISH, confirmations, stored_bytes, teach, verdict

SHUT_DOWN_DURING_A_BATCH = """
import asyncio, os, sys, time, habitus

async def host(batch_waits):
    async with habitus.open(sys.argv[1], policy=habitus.Policy.personal()) as app:
        await app.maintain()
        file, loop = app._gateway.engine.writer._store._tx, asyncio.get_running_loop()

        def on_statement(sql):
            if sql == "BEGIN IMMEDIATE":
                loop.call_soon_threadsafe(batch_waits.set)
                time.sleep(1)  # The loop shuts down meanwhile.
                if file.connected_in is None:
                    os._exit(1)

        file.connection.set_trace_callback(on_statement)
        await app.user("ada").choose("response.verbosity", "concise")

async def main():
    task = asyncio.create_task(host(batch_waits := asyncio.Event()))
    await batch_waits.wait()

asyncio.run(main())
"""


def test_asyncio_may_shut_down_while_a_batch_runs(path):
    done = subprocess.run([sys.executable, "-c", SHUT_DOWN_DURING_A_BATCH, path], capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.anyio
@pytest.mark.parametrize("action", ["forget", "erase"])
async def test_a_write_whose_caller_has_left_does_not_land_after_a_deletion(app, path, action):
    owner = app.user("a-name-to-forget")
    await owner.record_turn(ENGLISH, id="first")
    for n in range(10):
        with anyio.move_on_after(0):
            await owner.record_turn("From now on, be concise.", id=str(n))
    await getattr(owner, action)()
    assert (await owner.status()).signals == 0
    assert b"a-name-to-forget" not in stored_bytes(path)


@pytest.mark.anyio
async def test_a_denial_that_also_stops_the_run_still_resets(ada):
    async def deny_and_stop(prompt):
        run.cancel()
        return False

    await teach(ada)
    with anyio.CancelScope() as run:
        await ada.approvals.decide(*CALL, id="denied", session="s", human=deny_and_stop, direct=True)
    assert (await verdict(ada, "next"), await confirmations(ada)) == ("ask", 0)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_cancelled_task_inside_the_memory_does_not_cancel_the_host(opened, caplog):
    class Memory:
        async def results(self, limit):
            (future := asyncio.get_running_loop().create_future()).cancel()
            await future

    async with opened(memory=Memory()) as app:
        await app.maintain()
        assert (await app.user("ada").record_turn(ENGLISH, id="m")).counted
    assert "the memory failed (CancelledError)" in caplog.text
