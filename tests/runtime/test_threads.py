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
