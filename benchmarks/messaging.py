"""Ask and reply, from 100 callers to 100 actors that count their messages."""

import os
import threading
import time
from dataclasses import dataclass
from functools import partial

import anyio

from habitus_runtime import Actors, Supervisor

from .harness import BACKENDS, Bench, Sample, drive, header, require, row, shown, summary


class _Counter:
    def __init__(self, key: int) -> None:
        self.seen = 0

    async def __call__(self, message: int) -> int:
        self.seen += 1
        return self.seen


async def habitus(callers: int, each: int) -> Sample:
    async def step(caller: int, n: int) -> None:
        require(await actors.ask(caller, n) == n + 1, "a wrong reply")

    async with anyio.create_task_group() as tasks:
        actors = Actors("counters", supervisor := Supervisor(tasks), _Counter)
        sample = await drive(callers, each, step)
        await supervisor.stop(1)
    return sample


async def streams(callers: int, each: int) -> Sample:
    """A task and a stream for each actor, and an event for each reply."""

    async def serve(inbox: anyio.abc.ObjectReceiveStream, counter: _Counter) -> None:
        with inbox:
            async for message, reply, done in inbox:
                reply.append(await counter(message))
                done.set()

    async def step(caller: int, n: int) -> None:
        await pairs[caller][0].send((n, reply := [], done := anyio.Event()))
        await done.wait()
        require(reply[0] == n + 1, "a wrong reply")

    pairs = [anyio.create_memory_object_stream(64) for _ in range(callers)]
    async with anyio.create_task_group() as tasks:
        for key, (_, inbox) in enumerate(pairs):
            tasks.start_soon(serve, inbox, _Counter(key))
        sample = await drive(callers, each, step)
        for outbox, _ in pairs:
            outbox.close()
    return sample


async def pykka(callers: int, each: int) -> Sample:
    """Its threads are fastest on one core."""
    import pykka

    class Counter(pykka.ThreadingActor):
        seen = 0

        def on_receive(self, message: int) -> int:
            self.seen += 1
            return self.seen

    def call(actor: pykka.ActorRef) -> None:
        for n in range(each):
            start = time.perf_counter()
            if actor.ask(n) == n + 1:
                latencies.append(time.perf_counter() - start)

    cores, latencies = os.sched_getaffinity(0), []
    os.sched_setaffinity(0, {min(cores)})
    threads = [threading.Thread(target=call, args=(Counter.start(),)) for _ in range(callers)]
    start = time.perf_counter()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    seconds = time.perf_counter() - start
    pykka.ActorRegistry.stop_all()
    os.sched_setaffinity(0, cores)
    require(len(latencies) == callers * each, "a wrong reply")
    return summary(seconds, latencies)


@dataclass
class _Ping:
    n: int


async def autogen(callers: int, each: int) -> Sample:
    from autogen_core import AgentId, BaseAgent, SingleThreadedAgentRuntime

    class Counter(BaseAgent):
        seen = 0

        async def on_message_impl(self, message: _Ping, ctx: object) -> int:
            self.seen += 1
            return self.seen

    async def step(caller: int, n: int) -> None:
        require(await runtime.send_message(_Ping(n), addresses[caller]) == n + 1, "a wrong reply")

    runtime = SingleThreadedAgentRuntime()
    await Counter.register(runtime, "counter", lambda: Counter("counts"))
    addresses = [AgentId("counter", str(key)) for key in range(callers)]
    runtime.start()
    sample = await drive(callers, each, step)
    await runtime.stop()
    return sample


def report(bench: Bench) -> None:
    header("Ask and reply, against", "Loop", "Habitus", "Peer", "Speed", "Target")
    load = bench.size(100, 2), bench.size(300, 2)
    for backend in BACKENDS:
        peers = [("anyio memory streams", streams, "1.5x"), ("pykka on one core", pykka, "1.5x")]
        peers += [("autogen-core", autogen, "8x")] if backend == "asyncio" else []
        ours, *others = bench.compare(
            backend, partial(habitus, *load), *(partial(p[1], *load) for p in peers)
        )
        for (name, _, target), theirs in zip(peers, others, strict=True):
            row(name, backend, shown(ours), shown(theirs), f"{ours.rate / theirs.rate:.2f}x", target)
