import subprocess
import sys
import threading

import anyio
import pytest

from habitus_runtime import in_thread

pytestmark = pytest.mark.anyio


async def test_it_gives_the_result_or_the_error_of_another_thread():
    assert await in_thread(threading.get_ident) != threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        await in_thread(divmod, 1, 0)


async def test_a_cancellation_waits_for_work_that_has_started_and_starts_no_more():
    started, may_end, results = threading.Event(), threading.Event(), []

    async def caller():
        results.append(await in_thread(lambda: started.set() or may_end.wait()))
        await in_thread(results.append, "more")

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(caller)
        await in_thread(started.wait)
        tasks.cancel_scope.cancel()
        may_end.set()
    assert results == [True]


def test_a_host_on_asyncio_never_loads_trio(tmp_path):
    program = """
import asyncio, sys, habitus

async def main():
    async with habitus.open(sys.argv[1], policy=habitus.Policy.personal()) as app:
        turn = await app.user("ada").begin_turn("From now on, be concise.", id="1")
        print((await turn.complete()).active, "trio" in sys.modules)

asyncio.run(main())
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.db"], text=True)
    assert printed == "{'response.verbosity': 'concise'} False\n"
