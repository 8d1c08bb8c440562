"""Reads lines into the lanes, and writes their replies in input order."""

import math
import signal
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import trio

from .. import App, HabitusError
from .._open import wall_clock
from . import lines
from .answers import Reply, answering, is_held_up, refusal
from .lanes import Apply, Lanes
from .pipes import Inlet, Outlet

WINDOW = 1024  # lines that have been read and not yet answered
WINDOW_BYTES = 16 * lines.MAX_LINE
_encode = msgspec.json.Encoder().encode


class ReplayClock:
    """Zero until the first message, so that start-up maintenance expires nothing by the real date."""

    def __init__(self) -> None:
        self.now: int | None = None

    def __call__(self) -> int:
        return self.now or 0


def _replaying(app: App, clock: ReplayClock) -> Apply:
    """Applies one message at a time, at the time that it names, and runs maintenance by that clock."""
    answer, maintained = answering(app), -math.inf

    async def apply(queued: Sequence[lines.Message]) -> list[Reply]:
        nonlocal maintained
        before, message = clock.now, queued[0]
        if message.at is not None:
            clock.now = lines.milliseconds(message.at)
        elif before is None:
            clock.now = wall_clock()
        try:
            replies = await answer([message])
        except HabitusError:
            clock.now = before  # a bad line changes nothing, the clock included
            raise
        if clock() - maintained >= app.config.preferences.maintenance_interval_ms:
            maintained = clock()
            with suppress(HabitusError):  # the supervisor has logged it, and this line has succeeded
                await app.maintain()
        return replies

    return apply


class _Slot:
    __slots__ = ("number", "reply", "size")

    def __init__(self, number: int, size: int) -> None:
        self.number, self.size = number, size
        self.reply: bytes | None = None


class Pump:
    """Every line that the host wrote is applied, though nobody may be left to read its reply."""

    def __init__(
        self, source: Inlet, sink: Outlet, replay: ReplayClock | None, progress: Callable[[int], None]
    ) -> None:
        self._source, self._sink, self._replay, self._progress = source, sink, replay, progress
        self._lanes = Lanes(is_log=bool(replay) or source.is_file, one_lane=bool(replay))
        self._slots: deque[_Slot] = deque()
        self._bytes = 0
        self._answered, self._room = trio.Event(), trio.Event()
        self.failures = 0
        self.stopped_by: int | None = None  # a signal

    async def run(self, app: App, signals: AsyncIterator[int]) -> None:
        apply = _replaying(app, self._replay) if self._replay else answering(app)
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._obey, signals)
            tasks.start_soon(self._read)
            tasks.start_soon(self._write)
            tasks.start_soon(self._sink.run)
            await self._lanes.serve(apply, app.config.control_deadline_ms / 1000, partial(is_held_up, app))
            self._send_replies()
            await self._sink.drained()
            tasks.cancel_scope.cancel()

    async def _obey(self, signals: AsyncIterator[int]) -> None:
        async for number in signals:
            if self.stopped_by is None:
                self.stopped_by = number
                self._source.stop()
                self._lanes.hurry()
                self._sink.hurry()
                self._room.set()
            elif number == signal.SIGINT:  # a closing terminal may send its own signal twice
                self._lanes.abandon()

    async def _read(self) -> None:
        splitter, data = lines.Splitter(), None
        while data != b"":
            for number, line in splitter.feed(data := await self._source.read()):
                while (len(self._slots) >= WINDOW or self._bytes >= WINDOW_BYTES) and not self.stopped_by:
                    self._room = trio.Event()
                    await self._room.wait()
                self._take(number, line)
        self._lanes.close()

    def _take(self, number: int, line: bytes) -> None:
        self._slots.append(slot := _Slot(number, len(line)))
        self._bytes += slot.size
        try:
            message = lines.parse(line)
            if message.at is not None and not self._replay:
                raise HabitusError("invalid-input", "`at` is only for --replay")
            self._lanes.submit(message, partial(self._fill, slot))
        except HabitusError as error:
            self._fill(slot, refusal(error))

    def _fill(self, slot: _Slot, reply: Reply) -> None:
        if not reply["ok"]:
            reply["line"] = slot.number
            self.failures += 1
        slot.reply = _encode(reply) + b"\n"
        if slot is self._slots[0]:
            self._answered.set()

    async def _write(self) -> None:
        while True:
            await self._answered.wait()
            self._answered = trio.Event()
            self._send_replies()
            await self._sink.drained()

    def _send_replies(self) -> None:
        ready = []
        while self._slots and (reply := self._slots[0].reply) is not None:
            self._bytes -= self._slots.popleft().size
            ready.append(reply)
        self._room.set()
        self._sink.put(b"".join(ready))
        self._progress(len(ready))
