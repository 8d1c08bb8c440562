"""The two actors that delete: maintenance for what has expired, and the purger for what was forgotten."""

import logging
from collections.abc import Callable
from contextlib import suppress

import anyio

from habitus_codecs.config import PreferenceConfig
from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Message, Sweep
from habitus_runtime import Actors, AskError, Crashed, Periodic, Supervisor

from .storage.store import Damaged, Store
from .storage.upkeep import CountOutstanding, Due, Postpone, Prune
from .storage.writer import Writer

log = logging.getLogger("habitus.maintenance")

_BACKLOG_PAUSE = 1.0


class Maintenance(Periodic):
    """Each round is bounded. While a backlog lasts, the next one follows after a short pause."""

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
        config, budget = self._config, self._config.maintenance_batch_size
        more = await self._writer.ask(Prune(self._clock(), config.signal_ttl_ms, budget))
        due, deleted = await self._writer.ask(Due(self._clock(), budget)), 0
        for scope in due:
            deleted += (count := await self._sweep(scope, budget))
            budget -= max(1, count)
            if budget <= 0:
                break
        # While the clock is in doubt the same scopes stay due, and another round would do nothing.
        is_moving, self._last_due = deleted or due != self._last_due, due
        has_backlog = more or (budget <= 0 and is_moving)
        return _BACKLOG_PAUSE if has_backlog else config.maintenance_interval_ms / 1000

    async def _sweep(self, scope: bytes, limit: int) -> int:
        """A sweep deletes old signals, expires, and activates whatever was committed but left inactive."""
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
    TRIES = 3

    def __init__(self, supervisor: Supervisor, writer: Writer) -> None:
        self._writer = writer
        self._paid_off = anyio.current_time()  # when the purges so far will be within that share again
        self._clean = False
        super().__init__("purger", supervisor, self._purge)

    async def _purge(self) -> float:
        with suppress(HabitusError):  # then the purge meets the same failure, and says so
            if (await self._writer.ask(CountOutstanding(), urgent=True)).purges:
                await anyio.sleep_until(self._paid_off - self.BURST)
        self._clean = await self._writer.alone(self._timed)
        return 60.0 if self._clean else 1.0

    async def _timed(self, store: Store) -> bool:
        start = anyio.current_time()
        clean = await store.purge()
        self._paid_off = max(self._paid_off, start) + (anyio.current_time() - start) / self.SHARE
        return clean

    async def purged(self, timeout: float) -> None:
        """Return once all that was deleted before this call is gone from the files."""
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
