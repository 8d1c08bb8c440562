"""The two actors that delete: maintenance for what has expired, and the purger for what was forgotten."""

import logging
from collections.abc import Callable

import anyio

from habitus_codecs.config import PreferenceConfig
from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Message, Sweep
from habitus_runtime import Actors, AskError, Crashed, Periodic, Supervisor

from .storage.store import Damaged, Store
from .storage.upkeep import CountOutstanding, Due, Postpone, Prune
from .storage.writer import Writer

log = logging.getLogger("habitus.maintenance")

# These are the seconds until the next round.
_WHILE_WORK_REMAINS = 1.0
_AFTER_A_CLEAN_PURGE = 60.0


class Maintenance(Periodic):
    """The actor that deletes expired rows, and sweeps the scopes that are due.

    Each round does a bounded amount of work. While more remains, the next round follows after a short pause.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        config: PreferenceConfig,
        clock: Callable[[], int],
        writer: Writer,
        scopes: Actors[bytes, Message],
    ) -> None:
        self._config, self._clock, self._writer, self._scopes = config, clock, writer, scopes
        self._last_due: list[bytes] = []
        super().__init__("maintenance", supervisor, self._tidy)

    async def _tidy(self) -> float:
        """Do one round, and return the seconds until the next."""
        config, budget = self._config, self._config.maintenance_batch_size
        has_more_rows = await self._writer.ask(Prune(self._clock(), config.signal_ttl_ms, budget))
        due = await self._writer.ask(Due(self._clock(), budget))
        has_deleted = False
        for scope in due:
            deleted = await self._sweep(scope, budget)
            has_deleted = has_deleted or deleted > 0
            budget -= max(1, deleted)
            if budget <= 0:
                break
        # While the clock is in doubt the same scopes stay due, and another round would do nothing.
        has_progressed = has_deleted or due != self._last_due
        self._last_due = due
        if has_more_rows or (budget <= 0 and has_progressed):
            return _WHILE_WORK_REMAINS
        return config.maintenance_interval_ms / 1000

    async def _sweep(self, scope: bytes, limit: int) -> int:
        """Have a scope expire and activate what is due, and delete up to `limit` old signals.

        Return how many signals it deleted. A scope that fails is put off until the next regular round.
        """
        try:
            deleted: int = (await self._scopes.ask(scope, Sweep(self._clock(), limit))).result
        except (Damaged, Crashed) as error:  # the supervisor has heard of a crash from the scope's actor
            log.warning("maintenance left a scope for its next round: %r", error)
            await self._writer.ask(Postpone(scope, self._clock() + self._config.maintenance_interval_ms))
            return 0
        return deleted


class Purger(Periodic):
    """Takes the keys that forgets have wiped out of SQLite's files. Concurrent forgets share one purge.

    A purge holds up every user, so purges together get only `SHARE` of the writer's time.
    """

    SHARE = 0.2
    BURST = 0.5  # seconds of that budget that may be spent at once, so that small files never wait
    TRIES = 3  # rounds that a forget waits for

    def __init__(self, supervisor: Supervisor, writer: Writer) -> None:
        self._writer = writer
        self._within_share_at = anyio.current_time()  # From then on, the purges so far are within `SHARE`.
        self._clean = False  # whether the latest round left no purge pending
        super().__init__("purger", supervisor, self._purge)

    async def _purge(self) -> float:
        """Purge if a forget has asked for it, and return the seconds until the next round."""
        if await self._is_nothing_pending():
            self._clean = True
        else:
            await anyio.sleep_until(self._within_share_at - self.BURST)
            self._clean = await self._writer.alone(self._purge_and_charge)
        return _AFTER_A_CLEAN_PURGE if self._clean else _WHILE_WORK_REMAINS

    async def _is_nothing_pending(self) -> bool:
        try:
            return not (await self._writer.ask(CountOutstanding(), urgent=True)).purges
        except HabitusError:  # The purge will meet the same failure, and report it.
            return False

    async def _purge_and_charge(self, store: Store) -> bool:
        """Purge the store, count the time against `SHARE`, and tell whether the files are now clean."""
        start = anyio.current_time()
        clean = await store.purge()
        elapsed = anyio.current_time() - start
        self._within_share_at = max(self._within_share_at, start) + elapsed / self.SHARE
        return clean

    async def purged(self, timeout: float) -> None:
        """Return once all that was deleted before this call is gone from the files.

        Raise `privacy-purge-pending` if that fails or takes too long. Neither that nor a cancellation stops
        the purge.
        """
        with anyio.move_on_after(timeout):
            for _ in range(self.TRIES):
                try:
                    await self.round()
                except AskError:
                    break
                if self._clean:
                    return
        raise HabitusError(
            "privacy-purge-pending",
            "the data is deleted, but its bytes are not yet purged from the database's files, perhaps "
            "because a reader holds them. Habitus keeps trying; send the same request again to confirm",
        )
