"""Moves lines between the editor and the agent's process, and performs the core's actions.

Neither direction waits for the other. The editor's lines are read ahead of the agent's reading them, and
Habitus hears of each as it is read, so that a No waits for nothing.
"""

import logging
import math
import os
import secrets
import signal
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import suppress
from typing import NoReturn

import trio

from ..._channel.pipes import LAST_WAIT, PipeReader, stop_signals
from ..plugins import PROXIED
from .actions import Action, Consult, Reply, ToAgent, ToEditor
from .framing import LineCutter, LineWriter, Piece
from .proxy import Proxy
from .runtime import Opener, Pending, Runtime

_READ_AHEAD = 64  # chunks of the editor's input
_MAX_HOLD_SECONDS = 3
_Step = ToEditor | ToAgent | Piece | tuple[Consult, Pending]
_log = logging.getLogger("habitus")


async def relay(
    command: Sequence[str], opener: Opener, user: str, client_asks: bool, leave: Callable[[int], NoReturn]
) -> NoReturn:
    """Run the agent, and call `leave` with its status once all is out, or once the rest is given up.

    `leave` must end the process: a store that hangs cannot be cancelled, so the nursery might never close.
    """
    (agent_reads, to_agent), (from_agent, agent_writes) = os.pipe(), os.pipe()
    with stop_signals() as signals:
        env = {**os.environ, PROXIED: "1"}
        process = await trio.lowlevel.open_process(command, stdin=agent_reads, stdout=agent_writes, env=env)
        os.close(agent_reads)
        os.close(agent_writes)
        proxy = Proxy(user, client_asks, lambda: secrets.token_hex(16))
        async with trio.open_nursery() as tasks:
            leave(
                await _Relay(process, to_agent, from_agent, proxy, Runtime(opener, user)).run(tasks, signals)
            )
    raise AssertionError("nothing cancels the relay")


class _Relay:
    def __init__(
        self, process: trio.Process, to_agent: int, from_agent: int, proxy: Proxy, runtime: Runtime
    ) -> None:
        self._process, self._proxy, self._runtime = process, proxy, runtime
        self._from_editor, self._to_editor = PipeReader(0), LineWriter(1)
        self._from_agent, self._to_agent = PipeReader(from_agent), LineWriter(to_agent)
        self._editor_is_read, self._agent_is_read = trio.Event(), trio.Event()
        self._editor_is_gone = trio.Event()
        self._is_signalled = False
        self._passing = trio.CancelScope()  # of the editor's lines to the agent
        self._closing = trio.CancelScope()

    async def run(self, tasks: trio.Nursery, signals: AsyncIterator[int]) -> int:
        """Until the agent has ended, all that it wrote is out, and Habitus has all that the editor wrote."""
        read, unsent = trio.open_memory_channel[list[_Step]](_READ_AHEAD)
        tasks.start_soon(self._runtime.run, self._proxy.only_relay)
        tasks.start_soon(self._obey, signals, tasks)
        tasks.start_soon(self._read_editor, read)
        tasks.start_soon(self._pass_to_agent, unsent)
        tasks.start_soon(self._pass_to_editor)
        tasks.start_soon(self._to_agent.pipe.run)
        tasks.start_soon(self._write_editor)
        status = await self._process.wait()

        self._from_agent.stop()  # its own children may keep its output open for ever
        self._passing.cancel()
        await self._agent_is_read.wait()
        self._from_editor.stop()
        await self._editor_is_read.wait()
        self._runtime.lanes.close()
        self._runtime.lanes.hurry()
        self._closing.deadline = trio.current_time() + self._runtime.closing_seconds
        with self._closing:
            await self._runtime.closed.wait()
        return status

    async def _obey(self, signals: AsyncIterator[int], tasks: trio.Nursery) -> None:
        """A signal is the agent's to act on, but a reader that has stalled must not keep it from ending."""
        async for number in signals:
            if self._process.returncode is None:
                self._process.send_signal(signal.Signals(number))
            elif number == signal.SIGINT and self._is_signalled:
                self._runtime.lanes.abandon()
            if not self._is_signalled:
                self._is_signalled = True
                self._to_editor.pipe.hurry()
                tasks.start_soon(self._end_agent_once_editor_is_gone)

    async def _end_agent_once_editor_is_gone(self) -> None:
        await self._editor_is_gone.wait()
        self._from_editor.stop()
        await trio.sleep(2 * LAST_WAIT)
        self._process.kill()

    async def _write_editor(self) -> None:
        await self._to_editor.pipe.run()
        self._editor_is_gone.set()
        self._from_agent.stop()  # so that the agent finds its output closed, as it would without us

    async def _read_editor(self, read: trio.MemorySendChannel[list[_Step]]) -> None:
        cutter, chunk = LineCutter(), None
        with read:
            while chunk != b"":
                steps: list[_Step] = []
                for part in cutter.feed(chunk := await self._from_editor.read()):
                    if isinstance(part, Piece):
                        steps.append(part)
                    else:
                        steps += self._begin(_safely(self._proxy.from_editor, part, ToAgent))
                with suppress(trio.BrokenResourceError):  # the agent has ended
                    await read.send(steps)
        self._editor_is_read.set()

    async def _pass_to_agent(self, unsent: trio.MemoryReceiveChannel[list[_Step]]) -> None:
        with unsent, self._passing:
            async for steps in unsent:
                await self._perform(steps, self._to_agent)
                await self._to_agent.pipe.drained()
            await self._to_agent.pipe.close()

    async def _pass_to_editor(self) -> None:
        cutter, chunk, held_until = LineCutter(), None, math.inf
        while chunk != b"":
            if not self._proxy.is_holding:
                held_until = math.inf
            elif held_until == math.inf:
                held_until = trio.current_time() + min(self._runtime.seconds / 8, _MAX_HOLD_SECONDS)
            if (chunk := await self._from_agent.read_until(held_until)) is not None:
                await self._perform(self._steps_of_agent(cutter.feed(chunk)), self._to_editor)
            if not chunk:
                await self._perform(self._begin(self._proxy.let_go()), self._to_editor)
            await self._to_editor.pipe.drained()
        self._from_agent.close()
        self._agent_is_read.set()

    def _steps_of_agent(self, parts: Iterable[bytes | Piece]) -> Iterable[_Step]:
        """Lazily, so that the core sees a line only once those before it are done with."""
        for part in parts:
            if isinstance(part, Piece):
                yield from self._begin(self._proxy.unread())
                yield part
            else:
                yield from self._begin(_safely(self._proxy.from_agent, part, ToEditor))

    def _begin(self, actions: list[Action]) -> list[_Step]:
        """Send the messages for Habitus now, though their replies are waited for in turn."""
        return [(a, self._runtime.send(a.message)) if isinstance(a, Consult) else a for a in actions]

    async def _perform(self, steps: Iterable[_Step], onward: LineWriter) -> None:
        for step in steps:
            if isinstance(step, ToEditor):
                self._to_editor.add_line(step.line)
            elif isinstance(step, ToAgent):
                self._to_agent.add_line(step.line)
            elif isinstance(step, Piece):
                onward.add_piece(step)
            else:
                self._flush()
                consult, pending = step
                await self._perform(
                    self._begin(_next(consult, await self._runtime.reply_to(pending))), onward
                )
        self._flush()

    def _flush(self) -> None:
        self._to_editor.flush()
        self._to_agent.flush()


def _next(consult: Consult, reply: Reply) -> list[Action]:
    try:
        return consult.then(reply)
    except Exception as error:  # without a reply, the core passes its line on as it came
        _log.warning("a message was relayed unchanged: %s", type(error).__name__)
        return consult.then(None)


def _safely(
    core: Callable[[bytes], list[Action]], line: bytes, onward: type[ToAgent | ToEditor]
) -> list[Action]:
    try:
        return core(line)
    except Exception as error:  # a fault of ours must cost the agent nothing
        _log.warning("a message was relayed unread: %s", type(error).__name__)
        return [onward(line)]
