"""Serves one stream of JSON Lines: reads lines into the lanes, and writes their replies in input order."""

import math
import signal
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import trio
from msgspec import Struct

from .. import App, HabitusError
from .._open import wall_clock
from . import lines
from .answers import Answerer, Reply, error_reply
from .lanes import Lanes
from .pipes import PipeReader, PipeWriter

WINDOW = 1024  # how many lines may have been read and not yet answered
WINDOW_BYTES = 16 * lines.MAX_LINE
_encode_lines = msgspec.json.Encoder().encode_lines


class ReplayClock:
    """A clock that a replay sets. Until then it says zero, so that start-up maintenance expires nothing."""

    def __init__(self) -> None:
        self.now: int | None = None

    def __call__(self) -> int:
        return self.now or 0


class _Replayer(Answerer):
    """Applies one message at a time, at the time that it names, and runs maintenance by that clock."""

    def __init__(self, app: App, clock: ReplayClock) -> None:
        super().__init__(app)
        self._clock, self._maintained_at = clock, -math.inf

    async def apply(self, queued: Sequence[lines.Message]) -> list[Reply]:
        clock, before, message = self._clock, self._clock.now, queued[0]
        if message.at is not None:
            clock.now = lines.milliseconds(message.at)
        elif before is None:
            clock.now = wall_clock()
        try:
            replies = await super().apply([message])
        except HabitusError:
            clock.now = before  # a bad line changes nothing, the clock included
            raise
        if clock() - self._maintained_at >= self._app.config.preferences.maintenance_interval_ms:
            self._maintained_at = clock()
            with suppress(HabitusError):  # the supervisor has logged it, and this line has succeeded
                await self._app.maintain()
        return replies


class _OpenLine(Struct):
    """A line that has been read, and whose reply has not been written yet."""

    number: int
    size: int
    reply: Reply | None = None


class LineServer:
    """Applies every line that the host wrote, though nobody may be left to read its reply.

    Attributes:
        failures: How many replies were not ok.
        stopped_by: The number of the signal that stopped the run, if one did.
    """

    def __init__(
        self,
        source: PipeReader,
        sink: PipeWriter,
        replay: ReplayClock | None,
        progress: Callable[[int], None],
    ) -> None:
        self._source, self._sink, self._replay, self._progress = source, sink, replay, progress
        self._lanes = Lanes(is_log=bool(replay) or source.is_file, one_lane=bool(replay))
        self._open_lines: deque[_OpenLine] = deque()
        self._open_bytes = 0
        self._oldest_is_answered, self._has_room = trio.Event(), trio.Event()
        self.failures = 0
        self.stopped_by: int | None = None

    async def run(self, app: App, signals: AsyncIterator[int]) -> None:
        """Serve until the input has ended or a signal has stopped it, and the last reply is out."""
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._stop_on, signals)
            tasks.start_soon(self._read_lines)
            tasks.start_soon(self._write_replies)
            tasks.start_soon(self._sink.run)
            await self._lanes.serve(_Replayer(app, self._replay) if self._replay else Answerer(app))
            self._send_ready_replies()
            await self._sink.drained()
            tasks.cancel_scope.cancel()

    async def _stop_on(self, signals: AsyncIterator[int]) -> None:
        """At the first signal, finish the lines that are in the pipe. At a later Ctrl-C, give them up."""
        async for number in signals:
            if self.stopped_by is None:
                self.stopped_by = number
                self._source.stop()
                self._lanes.hurry()
                self._sink.hurry()
                self._has_room.set()
            elif number == signal.SIGINT:  # a closing terminal may send its own signal twice
                self._lanes.abandon()

    async def _read_lines(self) -> None:
        """Submit lines until the input ends. While the window is full, wait, unless the run is stopping."""
        splitter, data = lines.LineSplitter(), None
        while data != b"":
            data = await self._source.read()
            for number, line in splitter.feed(data):
                while len(self._open_lines) >= WINDOW or self._open_bytes >= WINDOW_BYTES:
                    if self.stopped_by:
                        break
                    self._has_room = trio.Event()
                    await self._has_room.wait()
                self._submit(number, line)
        self._lanes.close()

    def _submit(self, number: int, line: bytes) -> None:
        """Give a line's message to the lanes. A bad line is answered at once."""
        open_line = _OpenLine(number, len(line))
        self._open_lines.append(open_line)
        self._open_bytes += open_line.size
        try:
            message = lines.parse(line)
            if message.at is not None and not self._replay:
                raise HabitusError("invalid-input", "`at` is only for --replay")
            self._lanes.submit(message, partial(self._keep_reply, open_line))
        except HabitusError as error:
            self._keep_reply(open_line, error_reply(error))

    def _keep_reply(self, open_line: _OpenLine, reply: Reply) -> None:
        """Keep a reply until every earlier line has had its own."""
        if not reply["ok"]:
            reply["line"] = open_line.number
            self.failures += 1
        open_line.reply = reply
        if open_line is self._open_lines[0]:
            self._oldest_is_answered.set()

    async def _write_replies(self) -> None:
        while True:
            await self._oldest_is_answered.wait()
            self._oldest_is_answered = trio.Event()
            self._send_ready_replies()
            await self._sink.drained()

    def _send_ready_replies(self) -> None:
        """Write the replies up to the first line that has none, in one piece."""
        ready = []
        while self._open_lines and self._open_lines[0].reply is not None:
            answered = self._open_lines.popleft()
            self._open_bytes -= answered.size
            ready.append(answered.reply)
        self._has_room.set()
        self._sink.put(_encode_lines(ready))
        self._progress(len(ready))
