"""Answers messages side by side across users, and in order for each. One user's queue is a lane.

A No is the exception: a denial, a revoke or a pause does not wait behind messages that are slow.

1. A No is announced as soon as it is submitted. Until it is answered, other processes release no call of
   that user, however long the No takes here.
2. A `refuse` goes ahead at once. Any other No goes ahead when its lane has stalled, so that a batch on a
   healthy database still gets the replies that it would get line by line.
3. An approval that a No has overtaken does not count, since it would undo the No.
4. A revoke or a pause is applied again in its own place, in case it overtook a message that undid it.
"""

import logging
import math
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice

import trio
from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.identity import label
from habitus_runtime import Latch

from .. import HabitusError
from . import lines
from .answers import Answerer, Reply, error_reply

MAX_SHARED = 32  # how many of one user's queued turns may share a write
# The seconds without an ok reply after which a lane has stalled. A busy machine alone should not stall one.
HELD_UP = 0.25  # for a pause, where the lane is known to be waiting for someone else
SLOW = 1.5
STUCK = 10  # where a wait is usual, or where going ahead would cost the owner a turn
_DELAY_PER_LANE = 0.005  # seconds that each busy lane may add to the others' waits on a healthy database
_WATCH_INTERVAL = 0.05
_log = logging.getLogger("habitus")


class _Job(Struct):
    """A message that has no reply yet.

    Attributes:
        on_reply: Takes the reply, once the message has reached the head of its lane.
        is_urgent: The message is a No that has not been given to the library yet.
        is_overtaken: A later No has gone ahead of the message.
        announcement: Keeps a No announced to other processes, until it is closed.
        went_ahead: Exists if this No has gone ahead, and is set once `early_reply` has come.
    """

    message: lines.Message
    on_reply: Callable[[Reply], None]
    is_urgent: bool = False
    is_overtaken: bool = False
    announcement: ExitStack | None = None
    went_ahead: trio.Event | None = None
    early_reply: Reply | None = None

    def end_announcement(self) -> None:
        if self.announcement:
            self.announcement.close()


@dataclass(slots=True)
class _Lane:
    """One user's jobs, oldest first, and the time of the latest ok reply among them."""

    jobs: deque[_Job] = field(default_factory=deque)
    moved_at: float = field(default_factory=trio.current_time)


class Lanes:
    """Queues messages by user, and has each lane answered by a task of its own.

    Messages may be submitted before `serve` has begun. With `is_log` nobody is waiting for a No, so each
    keeps its place. With `one_lane` all users share one queue.
    """

    def __init__(self, *, is_log: bool = False, one_lane: bool = False) -> None:
        self._is_log, self._one_lane = is_log, one_lane
        self._lanes: dict[str, _Lane] = {}  # by user; a lane is dropped when it is empty
        self._with_urgent: set[str] = set()  # the lanes in which a No may be waiting
        self._without_worker: deque[str] = deque()
        self._warm_types: set[type] = set()  # the first message of any other type may have to load its reader
        # Starting a task costs about as much as a line's own work, so idle workers are kept.
        self._idle_workers: list[Latch] = []
        self._workers: trio.Nursery | None = None  # while serving
        self._wake_watcher = trio.Event()
        self._is_closed = self._is_hurried = self._is_abandoned = False
        self._moved_at = -math.inf  # the time of the latest ok reply in any lane

    def submit(self, message: lines.Message, on_reply: Callable[[Reply], None]) -> None:
        """Queue a message, whose reply will be given to `on_reply`. Raises if its user's name is invalid."""
        name = "" if self._one_lane else label(message.user, "user", code="invalid-scope")
        lane = self._lanes.get(name) or self._open_lane(name)
        job = _Job(message, on_reply)
        lane.jobs.append(job)
        if not self._is_log and lines.is_a_no(message):
            job.is_urgent = True
            self._with_urgent.add(name)
            self._wake_watcher.set()
            if self._workers:
                self._announce(job)

    def close(self) -> None:
        """Say that no more will be submitted, so that `serve` ends once all messages are answered."""
        self._is_closed = True
        self._wake_watcher.set()

    def hurry(self) -> None:
        """Prepare for the process to stop: release no more calls, and do not wait out a failing store."""
        self._is_hurried, self._moved_at = True, trio.current_time()
        self._wake_watcher.set()

    def abandon(self) -> None:
        """Make `serve` end as soon as the lanes are closed. Only the Noes that are left are still applied."""
        self._is_abandoned = True
        self._wake_watcher.set()

    async def serve(self, answerer: Answerer) -> None:
        """Answer messages until the lanes are closed and empty, or until the rest is given up.

        Each No that is given up is still applied, but gets no reply. A cancellation applies nothing more.
        """
        self._answerer, self._moved_at = answerer, trio.current_time()
        for job in self._jobs():
            if job.is_urgent:
                self._announce(job)
        try:
            async with trio.open_nursery() as self._going_ahead:
                await self._run_workers()
                for job in self._jobs():  # also a No that was cancelled on its way, and those of a log
                    job.is_urgent = job.went_ahead is None and lines.is_a_no(job.message)
                for lane in self._lanes.values():
                    self._send_noes_ahead(lane, stalled_for=math.inf)
        finally:
            for job in self._jobs():
                job.end_announcement()

    def _jobs(self) -> list[_Job]:
        return [job for lane in self._lanes.values() for job in lane.jobs]

    def _open_lane(self, name: str) -> _Lane:
        """Add a lane, and wake or start a worker for it."""
        lane = self._lanes[name] = _Lane()
        self._without_worker.append(name)
        if self._idle_workers:
            self._idle_workers.pop().set()
        elif self._workers:
            self._workers.start_soon(self._work)
        return lane

    def _announce(self, job: _Job) -> None:
        job.announcement = ExitStack()
        with suppress(HabitusError):  # an invalid user, which the reply will report
            job.announcement.enter_context(self._answerer.announcing(job.message))

    async def _run_workers(self) -> None:
        async with trio.open_nursery() as self._workers:
            for _ in self._without_worker:
                self._workers.start_soon(self._work)
            await self._watch()
            self._workers.cancel_scope.cancel()
        self._workers = None

    async def _watch(self) -> None:
        """Send Noes ahead as their lanes stall, until serving is over."""
        while not self._is_over():
            now, usual_delay = trio.current_time(), _DELAY_PER_LANE * len(self._lanes)
            for name in list(self._with_urgent):
                lane = self._lanes.get(name)
                if lane:
                    self._send_noes_ahead(lane, stalled_for=now - lane.moved_at - usual_delay)
                if not (lane and any(job.is_urgent for job in lane.jobs)):
                    self._with_urgent.discard(name)
            self._wake_watcher = trio.Event()
            with trio.move_on_after(_WATCH_INTERVAL if self._with_urgent or self._is_hurried else math.inf):
                await self._wake_watcher.wait()

    def _is_over(self) -> bool:
        """Whether no more messages will come, and all that came are answered or given up."""
        has_given_up = self._is_hurried and trio.current_time() - self._moved_at > self._answerer.patience
        return self._is_closed and (not self._lanes or self._is_abandoned or has_given_up)

    def _send_noes_ahead(self, lane: _Lane, stalled_for: float) -> None:
        """Start applying each No that has waited long enough, and mark the jobs that it overtakes."""
        earlier: list[_Job] = []
        for job in lane.jobs:
            if job.is_urgent and stalled_for >= self._longest_wait(job.message, head=lane.jobs[0].message):
                job.is_urgent, job.went_ahead = False, trio.Event()
                no = _standing_alone(job.message, earlier)
                self._going_ahead.start_soon(self._go_ahead, job, no, job.went_ahead)
                for overtaken in earlier:
                    overtaken.is_overtaken = True
            earlier.append(job)

    def _longest_wait(self, no: lines.Message, head: lines.Message) -> float:
        """Return the seconds for which a No waits while `head` holds up its lane."""
        if isinstance(no, lines.Refuse):
            return 0
        is_pause = lines.is_a_pause(no)  # which would cost the owner the turns that it overtakes
        if self._answerer.is_held_up(head):
            return HELD_UP if is_pause else 0
        costs_a_turn = is_pause and not isinstance(head, lines.Screen | lines.Check | lines.Resolve)
        return STUCK if costs_a_turn or type(head) not in self._warm_types else SLOW

    async def _go_ahead(self, job: _Job, no: lines.Message, answered: trio.Event) -> None:
        """Apply a No out of its turn, and keep the reply until the job reaches the head of its lane."""
        [job.early_reply] = await self._apply([no])
        if job.early_reply["ok"]:
            job.end_announcement()
        answered.set()

    async def _work(self) -> None:
        """Answer one lane until it is empty, and then wait to be given another."""
        while True:
            await self._drain(self._without_worker.popleft())
            self._idle_workers.append(latch := Latch())
            await latch.wait()

    async def _drain(self, name: str) -> None:
        """Answer a lane's jobs in order, and drop the lane once it is empty."""
        lane = self._lanes[name]
        while lane.jobs:
            replies, now = await self._answer_head(lane.jobs), trio.current_time()
            for reply in replies:
                job = lane.jobs.popleft()
                if reply["ok"]:
                    lane.moved_at = self._moved_at = now
                    self._warm_types.add(type(job.message))
                job.end_announcement()
                job.on_reply(reply)
        del self._lanes[name]
        if self._is_closed:
            self._wake_watcher.set()

    async def _answer_head(self, jobs: deque[_Job]) -> list[Reply]:
        """Return the replies to the first job, and to the jobs behind it that shared its write."""
        head = jobs[0]
        head.is_urgent = False
        if head.went_ahead is not None:
            await head.went_ahead.wait()
            if head.early_reply and head.early_reply["ok"]:
                if not isinstance(head.message, lines.Resolve | lines.Refuse):
                    await self._apply([head.message])  # rule 4
                return [head.early_reply]
        if head.is_overtaken and lines.is_always_allow(head.message):
            return [
                error_reply(HabitusError("conflict", "a later No was applied first, so nothing was changed"))
            ]
        if head.is_overtaken and isinstance(head.message, lines.Resolve) and head.message.allowed:
            head.message = replace(head.message, edited=True, always=False)  # an edited call never counts
        if self._is_hurried and isinstance(head.message, lines.Check):
            head.message = replace(head.message, direct=True)  # a direct call is never released
        return await self._apply([job.message for job in islice(jobs, MAX_SHARED)])

    async def _apply(self, messages: Sequence[lines.Message]) -> list[Reply]:
        """Give messages to the answerer. Any failure becomes the reply to the first of them."""
        try:
            return await self._answerer.apply(messages)
        except HabitusError as error:
            return [error_reply(error)]
        except Exception as error:  # only its type is shown, since its text may quote the message
            _log.error("a message failed: %s", type(error).__name__)
            return [error_reply(HabitusError("unavailable", f"Habitus failed with {type(error).__name__}"))]


def _standing_alone(no: lines.Message, overtaken: Sequence[_Job]) -> lines.Message:
    """Return the same No, in a form that needs none of the messages that it overtakes."""
    if isinstance(no, lines.Begin):  # under its own id, its second application would only replay the first
        return replace(no, id=secrets.token_hex(16))
    if isinstance(no, lines.Resolve):  # its check may be among them, and then the denial takes the call along
        for call in reversed([job.message for job in overtaken]):
            if isinstance(call, lines.Check) and (call.id, call.session) == (no.id, no.session):
                return lines.Refuse(**lines.call_of(call), id=no.id, always=no.always)
    return no
