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
from .runtime import Openers, Pending, Runtime

_READ_AHEAD = 64  # chunks of the editor's input
_MAX_HOLD_SECONDS = 3  # that a request waits for the update that names its directory
# An action that is ready to perform. A `Consult` has been sent by then, and comes with its pending reply.
_Step = ToEditor | ToAgent | Piece | tuple[Consult, Pending]
_log = logging.getLogger("habitus")


async def relay(
    command: Sequence[str], openers: Openers, user: str, client_asks: bool, leave: Callable[[int], NoReturn]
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
            running = _Relay(process, to_agent, from_agent, proxy, Runtime(openers, user))
            leave(await running.run(tasks, signals))
    raise AssertionError("nothing cancels the relay")


class _Relay:
    """The tasks that carry one agent's traffic.

    The agent's lines have one task, which stops reading while the editor is behind. The editor's lines have
    two, a reader and a writer, so that an agent that reads nothing cannot keep a No from Habitus.
    """

    def __init__(
        self, process: trio.Process, to_agent: int, from_agent: int, proxy: Proxy, runtime: Runtime
    ) -> None:
        self._process, self._proxy, self._runtime = process, proxy, runtime
        self._from_editor, self._to_editor = PipeReader(0), LineWriter(1)
        self._from_agent, self._to_agent = PipeReader(from_agent), LineWriter(to_agent)
        self._editor_is_read, self._agent_is_read = trio.Event(), trio.Event()
        self._editor_is_gone = trio.Event()
        self._is_signalled = False
        self._passing = trio.CancelScope()  # stops passing the editor's lines to the agent

    async def run(self, tasks: trio.Nursery, signals: AsyncIterator[int]) -> int:
        """Start the tasks, and return the agent's exit status.

        It returns once the agent has ended, all that the agent wrote is out, and Habitus has stored all that
        the editor wrote, or has run out of time.
        """
        read, unsent = trio.open_memory_channel[list[_Step]](_READ_AHEAD)
        tasks.start_soon(self._runtime.run, self._proxy.only_relay)
        tasks.start_soon(self._forward_signals, signals, tasks)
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
        with trio.move_on_after(self._runtime.closing_seconds):
            await self._runtime.closed.wait()
        return status

    async def _forward_signals(self, signals: AsyncIterator[int], tasks: trio.Nursery) -> None:
        """Pass each signal to the agent. After the first, an editor that has stalled is given up.

        Once the agent has ended, a further Ctrl-C also gives up the messages that Habitus has not stored.
        """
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
        """Kill an agent that outlives both a signal and its editor."""
        await self._editor_is_gone.wait()
        self._from_editor.stop()
        await trio.sleep(2 * LAST_WAIT)
        self._process.kill()

    async def _write_editor(self) -> None:
        """Write to the editor until that fails, and then stop reading the agent."""
        await self._to_editor.pipe.run()
        self._editor_is_gone.set()
        self._from_agent.stop()  # so that the agent finds its output closed, as it would without us

    async def _read_editor(self, read: trio.MemorySendChannel[list[_Step]]) -> None:
        """Give each of the editor's lines to the core at once, and queue the steps for `_pass_to_agent`."""
        cutter, chunk = LineCutter(), None
        with read:
            while chunk != b"":
                steps: list[_Step] = []
                chunk = await self._from_editor.read()
                for part in cutter.feed(chunk):
                    if isinstance(part, Piece):
                        steps.append(part)
                    else:
                        steps += self._send_consults(
                            _actions_or_relay(self._proxy.from_editor, part, ToAgent)
                        )
                with suppress(trio.BrokenResourceError):  # the agent has ended
                    await read.send(steps)
        self._editor_is_read.set()

    async def _pass_to_agent(self, unsent: trio.MemoryReceiveChannel[list[_Step]]) -> None:
        """Perform the steps of the editor's lines in order. Close the agent's input after the last."""
        with unsent, self._passing:
            async for steps in unsent:
                await self._perform(steps, self._to_agent)
                await self._to_agent.pipe.drained()
            await self._to_agent.pipe.close()

    async def _pass_to_editor(self) -> None:
        """Read the agent's lines and perform their steps. A held request is let go when its time is up."""
        cutter, chunk, held_until = LineCutter(), None, math.inf
        while chunk != b"":
            if not self._proxy.is_holding:
                held_until = math.inf
            elif held_until == math.inf:
                held_until = trio.current_time() + min(self._runtime.reply_seconds / 8, _MAX_HOLD_SECONDS)
            if (chunk := await self._from_agent.read_until(held_until)) is not None:
                await self._perform(self._steps_of_agent(cutter.feed(chunk)), self._to_editor)
            if not chunk:  # the hold's time is up, or the agent's output has ended
                await self._perform(self._send_consults(self._proxy.stop_holding()), self._to_editor)
            await self._to_editor.pipe.drained()
        self._from_agent.close()
        self._agent_is_read.set()

    def _steps_of_agent(self, parts: Iterable[bytes | Piece]) -> Iterable[_Step]:
        """Yield the steps of the agent's lines lazily, so that the core sees each only after those before."""
        for part in parts:
            if isinstance(part, Piece):
                yield from self._send_consults(self._proxy.before_unread_line())
                yield part
            else:
                yield from self._send_consults(_actions_or_relay(self._proxy.from_agent, part, ToEditor))

    def _send_consults(self, actions: list[Action]) -> list[_Step]:
        """Turn actions into steps. Each message goes to Habitus now, and its reply is awaited in turn."""
        return [
            (action, self._runtime.send(action.message)) if isinstance(action, Consult) else action
            for action in actions
        ]

    async def _perform(self, steps: Iterable[_Step], onward: LineWriter) -> None:
        """Perform steps in order. The pieces of a long line go to `onward`."""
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
                actions = _actions_after(consult, await self._runtime.reply_to(pending))
                await self._perform(self._send_consults(actions), onward)
        self._flush()

    def _flush(self) -> None:
        self._to_editor.flush()
        self._to_agent.flush()


def _actions_after(consult: Consult, reply: Reply) -> list[Action]:
    """Return the actions that follow a reply from Habitus. If the core fails on it, act as if none came."""
    try:
        return consult.then(reply)
    except Exception as error:  # without a reply, the core passes its line on as it came
        _log.warning("a message was relayed unchanged: %s", type(error).__name__)
        return consult.then(None)


def _actions_or_relay(
    core: Callable[[bytes], list[Action]], line: bytes, onward: type[ToAgent | ToEditor]
) -> list[Action]:
    """Return the core's actions for a line. If the core fails, the line is passed on as it came."""
    try:
        return core(line)
    except Exception as error:  # a fault of ours must cost the agent nothing
        _log.warning("a message was relayed unread: %s", type(error).__name__)
        return [onward(line)]
