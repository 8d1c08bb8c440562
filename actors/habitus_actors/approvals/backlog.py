"""The actor that owns every No until it is stored, and each ask that the store did not take.

Each of those is a note. A note is written to a file at once (see `storage/pending.py`), and removed after
its commit.

1. While a user has a note, no process decides or counts a call of theirs. It stores the note first.
2. A No is never dropped. It is tried again until it is stored, by this process or by the next.
3. Nobody waits here past their own deadline.
4. In a flood, asks are held only in memory, and past `MAX_HELD` an ask leaves only a mark. A marked id is
   always asked about, and its denial resets all of its user's entries, since its own are unknown.
"""

import logging
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice
from typing import Any, cast

import anyio
from msgspec.structs import replace

from habitus_codecs.approvals import (
    ChangeEntries,
    Check,
    CheckCall,
    Resolution,
    Resolve,
    ShellMoved,
    UnstoredAsk,
)
from habitus_codecs.config import ApprovalConfig
from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Message
from habitus_runtime import Actors, AskError, Periodic, Supervisor, TimedOut

from ..preferences.draft import Rulebook
from ..storage import ledger as ops
from ..storage.pending import Pause, Pending, PendingWrite
from .judge import CheckOutcome
from .kin import deniable, kin_of_call
from .ledger import Ledger
from .state import Behind

log = logging.getLogger("habitus.approvals")

MAX_HELD = 32_768
MAX_FILED = 256  # while this many notes are held, only a No gets a file, since every check lists the files
RETRY = 0.25  # seconds
_ROUND = 512  # the asks that are sent together
_RECENT_CALLS = 4096
_MARK_BYTES = 3  # of a digest: at most 16 MB of marks, and two ids that share one only cost an ask
_UNSCREENED = "what the owner has said against such calls could not be consulted"
_UNSTORED = "the store did not take this call when it was asked about"


class BacklogItem:
    """A note on its way to the store."""

    __slots__ = ("failure", "file", "is_done", "note", "outcome")

    def __init__(self, note: PendingWrite, file: str | None = None) -> None:
        self.note, self.file = note, file
        self.is_done = False
        self.outcome: Any = None  # the store's answer, or its refusal
        self.failure: Exception | None = None  # of the latest attempt

    @property
    def is_no(self) -> bool:
        return not isinstance(self.note, UnstoredAsk | ShellMoved)


class Backlog(Periodic):
    def __init__(
        self,
        supervisor: Supervisor,
        config: ApprovalConfig,
        rules: Rulebook,
        pending: Pending,
        ledger: Ledger,
        scopes: Actors[bytes, Message],
        patience: float,
    ) -> None:
        self._config, self._pending, self._patience = config, pending, patience
        self._rules, self._ledger, self._scopes = rules, ledger, scopes
        self._held: dict[bytes, dict[BacklogItem, None]] = {}  # by user, oldest first
        self._size = self._noes = 0  # the notes held, and the Noes ever taken
        self._wanted: set[bytes] = set()  # the users whom somebody waits for
        self._recent: OrderedDict[bytes, CheckCall] = OrderedDict()  # by call id
        self._marks = bytearray()
        self._objectors: set[bytes] = set()  # the users who had an "always ask" when they were last read
        self._closing = self.is_stuck = False
        super().__init__("backlog", supervisor, self._round, drain=self._drain, stopped=self._give_up)

    def held(self) -> tuple[int, int]:
        """How many asks, and how many Noes."""
        noes = sum(held.is_no for notes in self._held.values() for held in notes)
        return self._size - noes, noes

    def hold(self, held: BacklogItem) -> None:
        """Take a note. Once this returns, every process on this machine is bound by it."""
        note = held.note
        if isinstance(note, UnstoredAsk | ShellMoved) and self._size >= MAX_HELD:
            self._mark(note.id if isinstance(note, UnstoredAsk) else note.session)
            return
        if isinstance(note, Resolve):
            held.note = self._with_what_it_denies(note)
        if held.is_no or self._size < MAX_FILED:
            held.file = self._pending.add(held.note)
        self._keep(held)
        self.wake()

    def hold_ask(self, m: CheckCall) -> None:
        """Its caller was told to ask, without the store."""
        self.hold(BacklogItem(UnstoredAsk(m.now, m.user, m.session, m.id, deniable(m.call), kin_of_call(m))))
        if m.moves_shell:
            self.hold(BacklogItem(ShellMoved(m.now, m.user, m.session, m.shell_at or b"")))

    def adopt(self) -> None:
        """Take over the notes that other processes have left."""
        known = {held.file for notes in self._held.values() for held in notes}
        for file, note in self._pending.read(unless=known):
            self._keep(BacklogItem(note, file))
            self.wake()

    async def outcome(self, held: BacklogItem, *, timeout: float, urgent: bool) -> Any:
        """What the store says to a note. If that is a failure, the note is still tried again."""
        with anyio.move_on_after(timeout):
            while not (held.is_done or held.failure):
                self._wanted.add(held.note.user)
                await self.round()
            if isinstance(outcome := held.outcome if held.is_done else held.failure, Exception):
                raise outcome
            return outcome
        raise TimedOut

    async def settle(self, user: bytes, *, timeout: float, urgent: bool) -> None:
        """Wait until all that any process has noted for this user so far is stored."""
        if self._pending.has(user):
            self.adopt()
        if user in self._held:
            with anyio.move_on_after(timeout):
                return await self._stored(user)
            raise TimedOut
        return None

    async def judge(self, m: CheckCall, *, timeout: float, urgent: bool) -> CheckOutcome:
        self._recent[m.id] = m
        if len(self._recent) > _RECENT_CALLS:
            self._recent.popitem(last=False)
        if self._is_marked(m.id) or (m.shell_at is not None and self._is_marked(m.session)):
            m = replace(m, doubt=_UNSTORED)
        op = ops.Judging(self._config, self._rules, m, self._pending, time.monotonic() + timeout)
        return cast(
            CheckOutcome,
            await self._in_turn(m.user, partial(self._ledger.send, op, _keys(m), timeout), timeout),
        )

    async def allow(self, m: Resolve | ChangeEntries, *, timeout: float, urgent: bool) -> Any:
        """An answer or a word that is not a No. It follows earlier Noes, and never undoes a later one."""
        if self._pending.has(m.user):
            self.adopt()
        noes = self._noes

        async def send() -> Any:
            if self._noes == noes:
                return await self._send(m, timeout)
            if isinstance(m, ChangeEntries):
                raise HabitusError("conflict", "a later denial or revoke has overtaken this; nothing changed")
            return await self._send(replace(m, overtaken=True), timeout)

        return await self._in_turn(m.user, send, timeout)

    async def screen(self, m: CheckCall, *, timeout: float, urgent: bool) -> Check | None:
        """If the store fails, the call is asked about wherever the owner may have had an objection."""
        if self._pending.has(m.user):
            self.adopt()
        is_behind = any(_bears_on(m, held.note) for held in self._held.get(m.user, ()))
        serve, seen = self._ledger.writer.serve, None
        try:
            with anyio.move_on_after(timeout):
                if is_behind:
                    await self._stored(m.user)
                seen = await serve(ops.Screening(self._rules, m))
                self._note_objector(m.user, seen.has_objections)
                return await serve(ops.Remembering(self._rules, m)) if seen.changes_session else seen.check
            raise TimedOut
        except (HabitusError, AskError):
            if not (seen.check if seen else is_behind or m.user in self._objectors):
                raise
        # Also in place of sending it back, which could trap the agent if the session cannot remember it.
        return Check("ask", _UNSCREENED, m.call.risk, m.call.category, forced=True, degraded="unavailable")

    def _note_objector(self, user: bytes, has_objections: bool) -> None:
        if has_objections:
            self._objectors.add(user)
        else:
            self._objectors.discard(user)

    async def _in_turn(self, user: bytes, send: Callable[[], Awaitable[object]], timeout: float) -> object:
        """Send after all of the user's notes, under one deadline."""
        deadline = anyio.current_time() + timeout
        answer = Behind() if user in self._held else await send()
        if not isinstance(answer, Behind):
            return answer
        with anyio.CancelScope(deadline=deadline):
            while isinstance(answer, Behind):
                self.adopt()
                await self._stored(user)
                answer = await send()
            return answer
        raise TimedOut

    async def _stored(self, user: bytes) -> None:
        waiting = list(self._held.get(user, ()))
        while waiting := [held for held in waiting if not held.is_done]:
            self._wanted.add(user)
            await self.round()
            if any(held.failure and not held.is_done for held in waiting):
                raise HabitusError(
                    "unavailable", "an earlier ask or No is not stored yet, and is tried again"
                )

    def _with_what_it_denies(self, m: Resolve) -> Resolve:
        """Its check may never reach the store, as when its caller was cancelled during an outage."""
        if m.keys or m.kin.names:
            return m
        if call := self._recent.get(m.id):
            return replace(m, keys=deniable(call.call), kin=kin_of_call(call))
        return replace(m, blind=self._is_marked(m.id))

    def _mark(self, digest: bytes) -> None:
        self._marks = self._marks or bytearray(256**_MARK_BYTES)
        self._marks[int.from_bytes(digest[-_MARK_BYTES:])] = 1

    def _is_marked(self, digest: bytes) -> bool:
        return bool(self._marks and self._marks[int.from_bytes(digest[-_MARK_BYTES:])])

    def _keep(self, held: BacklogItem) -> None:
        self._held.setdefault(held.note.user, {})[held] = None
        self._size += 1
        self._noes += held.is_no

    async def _round(self) -> float | None:
        """Each user's Noes go in order. Asks need no order, so a good many share one commit."""
        users, self._wanted = dict.fromkeys([*self._wanted, *self._held]), set()
        notes = [list(self._held.get(user, ())) for user in users]
        noes = [[held for held in own if held.is_no] for own in notes]
        asks = list(islice((held for own in notes for held in own if not held.is_no), _ROUND))
        batches = [*filter(None, noes), *([ask] for ask in asks)]
        async with anyio.create_task_group() as tasks:
            for batch in batches:
                tasks.start_soon(self._store, batch)
        failed = [held for batch in batches for held in batch if not held.is_done]
        self.is_stuck = bool(failed)
        if files := [held.file for held in failed if held.is_no and held.file]:
            await self._pending.make_durable(files)
        # What has a file is safe with the next process, so closing does not wait out an outage for it.
        if self._closing and not any(held.is_no and not held.file for held in failed):
            return 0 if self._held and not failed else None
        return RETRY if failed else 0 if self._held else math.inf

    async def _store(self, notes: list[BacklogItem]) -> None:
        failure: Exception | None = None
        for held in notes:
            failure = held.failure = failure or await self._attempt(held)
            if failure is None:
                self._forget(held)

    async def _attempt(self, held: BacklogItem) -> Exception | None:
        """The failure, if it is worth another try."""
        try:
            held.outcome = await self._send(held.note, self._patience, held.file)
        except AskError as error:
            return error
        except HabitusError as error:
            if error.code == "unavailable":
                return error
            held.outcome = error
        if isinstance(held.outcome, Resolution) and not held.outcome.known:
            log.warning("a denial reset nothing: no call with its id is on record in its session")
        return None

    def _send(self, note: PendingWrite, timeout: float, file: str | None = None) -> Awaitable[Any]:
        match note:
            case Pause():
                return self._scopes.ask(note.scope, note.control, timeout=timeout, urgent=True)
            case Resolve():
                keys = _keys(call) if (call := self._recent.get(note.id)) else note.keys
                path = self._pending.folder / file if file else None
                return self._ledger.send(ops.Resolving(self._config, note, path), keys, timeout)
            case ChangeEntries():
                return self._ledger.send(ops.Amending(self._config, note), note.keys, timeout)
            case UnstoredAsk():
                return self._ledger.send(ops.StoringAsk(note, self._size > MAX_FILED), (), timeout)
            case ShellMoved():
                return self._ledger.writer.serve(ops.Moving(note), timeout=timeout)

    def _forget(self, held: BacklogItem) -> None:
        held.is_done, user = True, held.note.user
        if held.file:
            self._pending.remove(held.file)
        del self._held[user][held]
        self._size -= 1
        if not self._held[user]:
            del self._held[user]

    def _drain(self) -> None:
        self._closing = True
        self.wake()

    def _give_up(self) -> None:
        lost = [held for notes in self._held.values() for held in notes if not held.file]
        if lost:
            noes = sum(held.is_no for held in lost)
            log.error("closed with %d asks and %d denials that were never stored", len(lost) - noes, noes)


def _bears_on(m: CheckCall, note: PendingWrite) -> bool:
    """Whether a note that waits could make a screening object."""
    if isinstance(note, ChangeEntries):
        return note.change == "always-ask"
    return isinstance(note, Resolve) and (note.always or m.minds_refusals)


def _keys(m: CheckCall) -> list[str]:
    return [part.key for part in m.call.parts if part.key]
