"""The actor that owns every No until it is stored, and each ask that the store did not take.

Each of those is a *pending write*, and takes these steps:

1. `hold` writes it to a file (see `storage/pending.py`) and keeps it in memory, without any await.
2. The actor sends it to the store, and tries again every `RETRY` seconds for as long as the store fails.
3. After the commit the file is removed, and whoever waits in `outcome` gets the store's answer.

A process that finds a file of the user whom it is serving adopts it, and takes steps 2 and 3 itself.

These rules hold:

- While a user has a pending write, no process decides a call of theirs. A yes waits behind it too.
- A No is never dropped. It is tried again until it is stored, by this process or by the next. If no file can
  be made either, it is held in memory, and its caller is told that it would not outlive the process.
- Nobody waits here past their own deadline.
- In a flood, asks are held only in memory, and past `MAX_HELD` an ask leaves only a mark. A marked id is
  always asked about, and its denial resets all of its user's entries, since its own are unknown.

The races, and what settles each:

- Another process receives a No after a check has left here. The check looks for files again inside its
  transaction, and answers `BacklogFirst`. `_after_backlog` then stores the No, and sends the check again.
- Another process has received a No, but is still reading its call. It has announced that (see
  `storage/announcements.py`), and `judge` asks about every call of that user meanwhile.
- A yes waits behind one No while a second No arrives, and both are stored before it. `allow` sees that the
  count of Noes has changed, and the yes does not count.
- A denial is stored before its own check, or the check is never stored. `hold` adds the call's keys to the
  denial if this process saw the call. Otherwise the check resets the entries when it arrives.
- Two processes store one file, or one crashes between the commit and the removal. Storing a pending write a
  second time changes nothing.
"""

import logging
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, cast

import anyio
from msgspec.structs import replace

from habitus_codecs.approvals import (
    UNKNOWN_COMMANDS,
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
from ..storage.announcements import Announcements
from ..storage.pending import Pause, Pending, PendingWrite, is_no
from .judge import CheckOutcome
from .ledger import Ledger
from .matching import commands_of_call, keys_to_reset
from .state import BacklogFirst

log = logging.getLogger("habitus.approvals")

MAX_HELD = 32_768
MAX_FILED = 256  # While this many writes are held, only a No gets a file, since every check lists the files.
RETRY = 0.25  # seconds
_ASKS_IN_A_ROUND = 512
_RECENT_CALLS = 4096

_UNSCREENED = "what the owner has said against such calls could not be consulted"
_UNSTORED = "the store did not take this call when it was asked about"
_NO_IS_COMING = "a denial of yours is still being stored"
_UNSAVED = (
    "neither the database nor its folder can be written, so only this process knows of this No. It is tried"
    " again, but is lost if the process ends first; repeat it once the disk can be written"
)


class BacklogItem:
    """A pending write on its way to the store.

    Attributes:
        file: The name of its file, or None if it is held only in memory.
        is_done: The store has taken it, or has refused it for good.
        outcome: Once it is done, the store's answer, or the error with which the store refused it.
        failure: Why the latest attempt to store it failed.
    """

    __slots__ = ("failure", "file", "is_done", "is_no", "outcome", "write")

    def __init__(self, write: PendingWrite, file: str | None = None) -> None:
        self.write, self.file, self.is_no = write, file, is_no(write)
        self.is_done = False
        self.outcome: Any = None
        self.failure: Exception | None = None

    @property
    def is_unsaved(self) -> bool:
        """Whether this is a No that would be lost if the process ended now."""
        return self.is_no and not (self.is_done or self.file)


class _Marks:
    """A set of digests in at most 16 MB. It goes by their last bytes, and a false hit only costs an ask."""

    _BYTES = 3

    def __init__(self) -> None:
        self._table = bytearray()  # It stays empty until the first mark.

    def add(self, digest: bytes) -> None:
        self._table = self._table or bytearray(256**self._BYTES)
        self._table[int.from_bytes(digest[-self._BYTES :])] = 1

    def __contains__(self, digest: bytes) -> bool:
        return bool(self._table and self._table[int.from_bytes(digest[-self._BYTES :])])


class Backlog(Periodic):
    """Holds this process's pending writes, and keeps each user's checks and answers behind them.

    The async methods take `timeout` and `urgent`, as everything that the gateway admits does. They ignore
    `urgent`, since the backlog has no mailbox to pass.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        config: ApprovalConfig,
        rules: Rulebook,
        pending: Pending,
        ledger: Ledger,
        scopes: Actors[bytes, Message],
        attempt_timeout: float,
    ) -> None:
        self._config, self._rules, self._attempt_timeout = config, rules, attempt_timeout
        self._pending, self._ledger, self._scopes = pending, ledger, scopes
        self.announcements = Announcements(pending.folder)
        self.is_stuck = False  # The latest round could not store all that it tried.
        self._held: dict[bytes, dict[BacklogItem, None]] = {}  # Each user's items, oldest first.
        self._size = 0  # How many items are held, of all users.
        self._noes_ever_held = 0
        self._awaited: set[bytes] = set()  # The users whom somebody waits for. Their asks go first.
        self._recent: OrderedDict[bytes, CheckCall] = OrderedDict()  # The latest checks, by call id.
        self._marks = _Marks()  # The call ids and sessions whose asks and moves were past `MAX_HELD`.
        self._has_always_ask: set[bytes] = set()  # The users who had one at their latest screening.
        self._closing = False
        super().__init__("backlog", supervisor, self._round, drain=self._drain, stopped=self._report_losses)

    # Taking pending writes.

    def held(self) -> tuple[int, int]:
        """Return how many asks, and how many Noes, are waiting for the store."""
        noes = sum(item.is_no for item in self._items())
        return self._size - noes, noes

    def hold(self, item: BacklogItem) -> None:
        """Take a pending write. Once it has its file, every process on this machine is bound by it."""
        write = item.write
        if isinstance(write, UnstoredAsk | ShellMoved) and self._size >= MAX_HELD:
            self._marks.add(write.id if isinstance(write, UnstoredAsk) else write.session)
            return
        if isinstance(write, Resolve):
            item.write = self._with_its_call(write)
        if item.is_no or self._size < MAX_FILED:
            try:
                item.file = self._pending.add(item.write)
            except OSError as error:
                log.warning("other processes cannot be told of a pending write: %s", error.strerror)
        self._keep(item)

    def hold_ask(self, message: CheckCall) -> None:
        """Take the record of a call whose caller was told to ask, although no verdict was stored."""
        now, user, session = message.now, message.user, message.session
        keys, commands = keys_to_reset(message.call), commands_of_call(message)
        self.hold(BacklogItem(UnstoredAsk(now, user, session, message.id, keys, commands)))
        if message.moves_shell:
            self.hold(BacklogItem(ShellMoved(now, user, session, message.shell_at or b"")))

    def adopt(self) -> None:
        """Take over the pending writes whose files other processes have made."""
        for file, write in self._pending.read(unless={item.file for item in self._items()}):
            self._keep(BacklogItem(write, file))

    def _with_its_call(self, denial: Resolve) -> Resolve:
        """Return the denial with the keys and names of its call, as far as this process knows them.

        The call's check may never reach the store, as when its caller was cancelled during an outage.
        """
        if denial.keys or denial.commands.names or denial.commands.is_unknown:
            return denial
        if check := self._recent.get(denial.id):
            return replace(denial, keys=keys_to_reset(check.call), commands=commands_of_call(check))
        return replace(denial, commands=UNKNOWN_COMMANDS) if denial.id in self._marks else denial

    def _items(self) -> Iterator[BacklogItem]:
        return (item for items in self._held.values() for item in items)

    def _keep(self, item: BacklogItem) -> None:
        """Add an item to those that are held, and start a round."""
        self._held.setdefault(item.write.user, {})[item] = None
        self._size += 1
        self._noes_ever_held += item.is_no
        self.wake()

    def _finish(self, item: BacklogItem) -> None:
        """Mark an item as done, remove its file, and stop holding it."""
        item.is_done, user = True, item.write.user
        if item.file:
            self._pending.remove(item.file)
        del self._held[user][item]
        self._size -= 1
        if not self._held[user]:
            del self._held[user]

    # Waiting for them. A timeout or a cancellation ends only the wait.

    async def outcome(self, item: BacklogItem, *, timeout: float, urgent: bool) -> Any:
        """Return the store's answer to a held item, or raise why it is not stored yet.

        The item is tried again after a failure. If it has no file either, the error says that it may be lost.
        """
        with anyio.move_on_after(timeout):
            while not (item.is_done or item.failure):
                self._awaited.add(item.write.user)
                await self.round()
        if item.is_unsaved:
            raise HabitusError("unavailable", _UNSAVED)
        if not item.is_done:
            raise item.failure or TimedOut
        if isinstance(item.outcome, Exception):
            raise item.outcome
        return item.outcome

    async def settle(self, user: bytes, *, timeout: float, urgent: bool) -> None:
        """Wait until all the pending writes that any process has for this user so far are stored."""
        if self._pending.has(user):
            self.adopt()
        if user not in self._held:
            return
        with anyio.move_on_after(timeout):
            await self._wait_until_stored(user)
            return
        raise TimedOut

    async def _wait_until_stored(self, user: bytes) -> None:
        """Wait for the items that are held for this user now. Raise as soon as one of them fails."""
        waiting = list(self._held.get(user, ()))
        while waiting := [item for item in waiting if not item.is_done]:
            self._awaited.add(user)
            await self.round()
            if any(item.failure and not item.is_done for item in waiting):
                raise HabitusError(
                    "unavailable", "an earlier ask or No is not stored yet, and is tried again"
                )

    async def _after_backlog(self, user: bytes, send: Callable[[], Awaitable[object]], timeout: float) -> Any:
        """Return the answer of `send`, which is called once the user's pending writes are stored.

        It is called again whenever it answers `BacklogFirst`. One deadline covers all of that.
        """
        deadline = anyio.current_time() + timeout
        answer = BacklogFirst() if user in self._held else await send()
        if not isinstance(answer, BacklogFirst):  # The usual case needs no cancel scope.
            return answer
        with anyio.CancelScope(deadline=deadline):
            while isinstance(answer, BacklogFirst):
                self.adopt()
                await self._wait_until_stored(user)
                answer = await send()
            return answer
        raise TimedOut

    # The messages that must not overtake them.

    async def judge(self, message: CheckCall, *, timeout: float, urgent: bool) -> CheckOutcome:
        """Decide a call after its user's pending writes. If this is cancelled, it may still be decided."""
        self._pending.prepare()
        self._recent[message.id] = message
        if len(self._recent) > _RECENT_CALLS:
            self._recent.popitem(last=False)
        # An announcement ends only once its No has a file, so it must be looked for before the files are.
        if self.announcements.is_announced_elsewhere(message.user):
            message = replace(message, doubt=_NO_IS_COMING)
        if message.id in self._marks or (message.shell_at is not None and message.session in self._marks):
            message = replace(message, doubt=_UNSTORED)
        op = ops.DecideCall(
            self._config, self._rules, self._pending, time.monotonic() + timeout, message=message
        )
        send = partial(self._ledger.send, op, message.keys, timeout)
        return cast(CheckOutcome, await self._after_backlog(message.user, send, timeout))

    async def allow(self, message: Resolve | ChangeEntries, *, timeout: float, urgent: bool) -> Any:
        """Store an answer or a change that is not a No, and return the store's answer.

        It follows earlier Noes, and never undoes a later one. If this is cancelled, it may still be stored.
        """
        if self._pending.has(message.user):
            self.adopt()
        noes_before = self._noes_ever_held

        async def send() -> Any:
            if self._noes_ever_held == noes_before:
                return await self._send(message, timeout)
            if isinstance(message, ChangeEntries):
                raise HabitusError("conflict", "a later denial or revoke has overtaken this; nothing changed")
            return await self._send(replace(message, overtaken=True), timeout)

        return await self._after_backlog(message.user, send, timeout)

    async def screen(self, message: CheckCall, *, timeout: float, urgent: bool) -> Check | None:
        """Return the owner's objection to a call that the host would run unasked, or None.

        If the store fails, the result is a forced ask wherever the owner may have an objection. Otherwise
        the failure is raised. A cancellation leaves at most what the habits remember in the call's session.
        """
        user, serve = message.user, self._ledger.writer.serve
        if self._pending.has(user):
            self.adopt()
        must_wait = any(_could_object(item.write, message) for item in self._held.get(user, ()))
        found: ops.Screened | None = None
        try:
            with anyio.move_on_after(timeout):
                if must_wait:
                    await self._wait_until_stored(user)
                found = await serve(ops.ScreenCall(message, self._rules))
                if found.has_always_ask:
                    self._has_always_ask.add(user)
                else:
                    self._has_always_ask.discard(user)
                if found.changes_session:
                    return await serve(ops.ScreenAndRemember(message, self._rules))
                return found.check
            raise TimedOut
        except (HabitusError, AskError):
            may_object = found.check is not None if found else must_wait or user in self._has_always_ask
            if not may_object:
                raise
        # A habit's deny becomes an ask too. If the session cannot remember the deny, it would trap the agent.
        call = message.call
        return Check("ask", _UNSCREENED, call.risk, call.category, forced=True, degraded="unavailable")

    # The actor's own work.

    async def _round(self) -> float | None:
        """Try once to store what is held. Return the seconds until the next round, or None to end."""
        batches = self._next_batches()
        async with anyio.create_task_group() as tasks:
            for batch in batches:
                tasks.start_soon(self._store_in_order, batch)
        failed = [item for batch in batches for item in batch if not item.is_done]
        self.is_stuck = bool(failed)
        await self._save_to_disk([item for item in failed if item.is_no])

        if failed:
            # What has a file is safe with the next process, so closing does not wait out an outage for it.
            may_end = self._closing and not any(item.is_unsaved for item in failed)
            return None if may_end else RETRY
        if self._held:
            return 0
        return None if self._closing else math.inf

    def _next_batches(self) -> list[list[BacklogItem]]:
        """Return the lists of items that a round stores side by side.

        Each user's Noes are one list, to keep their order. Each ask is alone, so that many share one commit.
        """
        users = dict.fromkeys([*self._awaited, *self._held])
        self._awaited = set()
        by_user = [self._held.get(user, {}) for user in users]
        noes = [[item for item in items if item.is_no] for items in by_user]
        asks = (item for items in by_user for item in items if not item.is_no)
        return [*filter(None, noes), *([ask] for ask in islice(asks, _ASKS_IN_A_ROUND))]

    async def _store_in_order(self, items: list[BacklogItem]) -> None:
        """Store the items one by one. After a failure the rest are not tried, and get the same failure."""
        failure: Exception | None = None
        for item in items:
            failure = item.failure = failure or await self._attempt(item)
            if failure is None:
                self._finish(item)

    async def _attempt(self, item: BacklogItem) -> Exception | None:
        """Send an item once. Return the error if it is worth another try, or else set the item's outcome."""
        try:
            item.outcome = await self._send(item.write, self._attempt_timeout, item.file)
        except AskError as error:
            return error
        except HabitusError as error:
            if error.code == "unavailable":
                return error
            item.outcome = error
        if isinstance(item.outcome, Resolution) and not item.outcome.known:
            log.warning("a denial reset nothing: no call with its id is on record in its session")
        return None

    def _send(self, write: PendingWrite, timeout: float, file: str | None = None) -> Awaitable[Any]:
        """Send a message to the actor or the operation that stores it."""
        match write:
            case Pause():
                return self._scopes.ask(write.scope, write.control, timeout=timeout, urgent=True)
            case Resolve():
                check = self._recent.get(write.id)
                op = ops.StoreAnswer(
                    self._config, self._pending.folder / file if file else None, message=write
                )
                return self._ledger.send(op, check.keys if check else write.keys, timeout)
            case ChangeEntries():
                return self._ledger.send(ops.StoreChange(self._config, message=write), write.keys, timeout)
            case UnstoredAsk():
                return self._ledger.send(
                    ops.StoreAsk(message=write, in_flood=self._size > MAX_FILED), (), timeout
                )
            case ShellMoved():
                return self._ledger.writer.serve(ops.StoreShellMove(write), timeout=timeout)

    async def _save_to_disk(self, noes: list[BacklogItem]) -> None:
        """Make Noes that have to wait outlast a power cut. One that has no file gets another try at one."""
        for item in noes:
            if item.file is None:
                with suppress(OSError):
                    item.file = self._pending.add(item.write)
        if files := [item.file for item in noes if item.file]:
            await self._pending.make_durable(files)

    def _drain(self) -> None:
        self._closing = True
        self.wake()

    def _report_losses(self) -> None:
        """Log what ends with this process, because it was neither stored nor written to a file."""
        if lost := [item for item in self._items() if not item.file]:
            noes = sum(item.is_no for item in lost)
            log.error("closed with %d asks and %d denials that were never stored", len(lost) - noes, noes)


def _could_object(write: PendingWrite, call: CheckCall) -> bool:
    """Return whether a pending write, once stored, could make the screening of this call object."""
    if isinstance(write, ChangeEntries):
        return write.change == "always-ask"
    return isinstance(write, Resolve) and (write.always or call.unattended)
