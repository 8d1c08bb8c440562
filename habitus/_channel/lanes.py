"""Answers messages side by side across users, and in order for each.

A No is the exception: a denial, a revoke or a pause does not wait behind messages that are slow.

1. A `refuse` goes ahead at once. Any other No goes ahead when its lane has stalled, so that a batch on a
   healthy database still gets the replies that it would get line by line.
2. An approval that a No has passed does not count, since it would undo the No.
3. A revoke or a pause is applied again in its own place, in case it passed a message that undid it.
"""

import logging
import math
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice

import trio
from msgspec.structs import replace

from habitus_codecs.identity import label
from habitus_runtime import Latch

from .. import HabitusError
from . import lines
from .answers import Reply, refusal

# Gives the reply to the first message, and to any behind it that can share its write.
Apply = Callable[[Sequence[lines.Message]], Awaitable[list[Reply]]]

RUN = 32  # of one user's queued turns, which may share a write
# How many seconds without an ok reply make a stall. A busy machine alone should not.
HELD_UP = 0.25  # for a pause, where the lane is known to be waiting for someone else
SLOW = 1.5
STUCK = 10  # where a wait is usual, or where going ahead would cost the owner a turn
_SHARE = 0.005  # seconds that each busy lane may add to the others' waits on a healthy database
_TICK = 0.05
_log = logging.getLogger("habitus")


class _Job:
    __slots__ = ("early", "early_reply", "is_passed", "is_urgent", "message", "then")

    def __init__(self, message: lines.Message, then: Callable[[Reply], None], is_urgent: bool) -> None:
        self.message, self.then = message, then
        self.is_urgent = is_urgent  # a No that the library does not have yet
        self.is_passed = False  # by a No
        self.early: trio.Event | None = None  # if it went ahead; set once that is answered
        self.early_reply: Reply = {"ok": False}


class _Lane:
    __slots__ = ("jobs", "moved_at")

    def __init__(self) -> None:
        self.jobs: deque[_Job] = deque()
        self.moved_at = trio.current_time()


class Lanes:
    """Messages may be submitted before `serve` has begun."""

    def __init__(self, *, is_log: bool = False, one_lane: bool = False) -> None:
        self._is_log = is_log  # nobody is waiting for a log's No, so it keeps its place
        self._one_lane = one_lane
        self._lanes: dict[str, _Lane] = {}
        self._urgent: set[str] = set()  # the lanes in which a No may be waiting
        self._warm: set[type] = set()  # the first message of a type may have to load its reader
        # Starting a task costs about as much as a line's own work, so idle ones are kept.
        self._parked: list[Latch] = []
        self._unserved: deque[str] = deque()
        self._workers: trio.Nursery | None = None
        self._news = trio.Event()
        self._is_closed = self._is_hurried = self._is_abandoned = False
        self._moved_at = -math.inf

    def submit(self, message: lines.Message, then: Callable[[Reply], None]) -> None:
        name = "" if self._one_lane else label(message.user, "user", code="invalid-scope")
        if name not in self._lanes:
            self._lanes[name] = _Lane()
            self._unserved.append(name)
            if self._parked:
                self._parked.pop().set()
            elif self._workers:
                self._workers.start_soon(self._work)
        job = _Job(message, then, not self._is_log and lines.is_a_no(message))
        self._lanes[name].jobs.append(job)
        if job.is_urgent:
            self._urgent.add(name)
            self._news.set()

    def close(self) -> None:
        """No more will be submitted, so `serve` ends once all are answered."""
        self._is_closed = True
        self._news.set()

    def hurry(self) -> None:
        """The process is to stop. No call is released any more, and a store that fails is not waited out."""
        self._is_hurried, self._moved_at = True, trio.current_time()
        self._news.set()

    def abandon(self) -> None:
        """Hand over each No that is left, and answer nothing else."""
        self._is_abandoned = True
        self._news.set()

    async def serve(self, apply: Apply, patience: float, is_held_up: Callable[[lines.Message], bool]) -> None:
        """Once hurried, it gives up after `patience` seconds without an ok reply."""
        self._apply, self._is_held_up, self._moved_at = apply, is_held_up, trio.current_time()
        async with trio.open_nursery() as self._early:
            async with trio.open_nursery() as self._workers:
                for _ in self._unserved:
                    self._workers.start_soon(self._work)
                await self._watch(patience)
                self._workers.cancel_scope.cancel()
            self._workers = None
            for lane in self._lanes.values():
                for job in lane.jobs:  # also one that was cancelled on its way, and those of a log
                    job.is_urgent = job.early is None and lines.is_a_no(job.message)
                self._send_ahead(lane, stalled=math.inf)

    async def _watch(self, patience: float) -> None:
        while not (self._is_closed and (self._is_abandoned or not self._lanes)):
            now = trio.current_time()
            if self._is_hurried and self._is_closed and now - self._moved_at > patience:
                return
            crowd = _SHARE * len(self._lanes)
            for name in list(self._urgent):
                lane = self._lanes.get(name)
                if not (lane and self._send_ahead(lane, now - lane.moved_at - crowd)):
                    self._urgent.discard(name)
            self._news = trio.Event()
            with trio.move_on_after(_TICK if self._urgent or self._is_hurried else math.inf):
                await self._news.wait()

    def _send_ahead(self, lane: _Lane, stalled: float) -> bool:
        """Hand over each No that has waited long enough. True if another is left waiting."""
        passed: list[_Job] = []
        for job in lane.jobs:
            if job.is_urgent and stalled >= self._wait_of(job.message, lane.jobs[0].message):
                job.is_urgent, job.early = False, trio.Event()
                self._early.start_soon(self._go_ahead, job, job.early, _standing_alone(job.message, passed))
                for other in passed:
                    other.is_passed = True
            passed.append(job)
        return any(job.is_urgent for job in lane.jobs)

    def _wait_of(self, no: lines.Message, head: lines.Message) -> float:
        if isinstance(no, lines.Refuse):
            return 0
        if self._is_held_up(head):
            return HELD_UP if lines.is_a_pause(no) else 0  # a pause would cost the turns that it passes
        costs_a_turn = lines.is_a_pause(no) and not isinstance(
            head, lines.Screen | lines.Check | lines.Resolve
        )
        return STUCK if costs_a_turn or type(head) not in self._warm else SLOW

    async def _go_ahead(self, job: _Job, answered: trio.Event, message: lines.Message) -> None:
        [job.early_reply] = await self._replies([message])
        answered.set()

    async def _work(self) -> None:
        while True:
            await self._drain(self._unserved.popleft())
            self._parked.append(latch := Latch())
            await latch.wait()

    async def _drain(self, name: str) -> None:
        lane = self._lanes[name]
        while lane.jobs:
            for reply in await self._answer_first(lane.jobs):
                job = lane.jobs.popleft()
                if reply["ok"]:
                    lane.moved_at = self._moved_at = trio.current_time()
                    self._warm.add(type(job.message))
                job.then(reply)
        del self._lanes[name]
        if self._is_closed:
            self._news.set()

    async def _answer_first(self, jobs: deque[_Job]) -> list[Reply]:
        first = jobs[0]
        first.is_urgent = False
        if first.early is not None:
            await first.early.wait()
            if first.early_reply["ok"]:
                if not isinstance(first.message, lines.Resolve | lines.Refuse):
                    await self._replies([first.message])
                return [first.early_reply]
        if first.is_passed and lines.is_always_allow(first.message):
            return [refusal(HabitusError("conflict", "a later No was applied first, so nothing was changed"))]
        if first.is_passed and isinstance(first.message, lines.Resolve) and first.message.allowed:
            first.message = replace(first.message, edited=True, always=False)
        if self._is_hurried and isinstance(first.message, lines.Check):
            first.message = replace(first.message, direct=True)
        return await self._replies([job.message for job in islice(jobs, RUN)])

    async def _replies(self, messages: Sequence[lines.Message]) -> list[Reply]:
        try:
            return await self._apply(messages)
        except HabitusError as error:
            return [refusal(error)]
        except Exception as error:  # it must not cost the messages behind it, and its text may quote this one
            _log.error("a message failed: %s", type(error).__name__)
            return [refusal(HabitusError("unavailable", f"Habitus failed with {type(error).__name__}"))]


def _standing_alone(no: lines.Message, passed: Sequence[_Job]) -> lines.Message:
    """The same No, in a form that needs none of the messages that it passes."""
    if isinstance(no, lines.Begin):  # under its own id, its second application would only replay the first
        return replace(no, id=secrets.token_hex(16))
    if isinstance(no, lines.Resolve):
        for call in reversed([job.message for job in passed]):
            if isinstance(call, lines.Check) and (call.id, call.session) == (no.id, no.session):
                return lines.Refuse(**lines.call_of(call), id=no.id, always=no.always)
    return no
