"""The `App`: a host's handle on an open runtime."""

import os
import re
from collections.abc import AsyncIterator
from os import PathLike
from pathlib import Path

from habitus_actors.events import Subscription
from habitus_actors.health import Health
from habitus_actors.storage.store import Diagnosis
from habitus_actors.storage.users import UserPage, Users
from habitus_codecs import identity
from habitus_codecs.config import Config
from habitus_codecs.errors import HabitusError
from habitus_codecs.reports import Event

from ._approvals.services import CallServices
from ._gateway.client import ScopeClient
from ._gateway.gateway import Gateway
from ._owner import Owner
from ._preferences.delivery import Sink
from ._preferences.host import HostOperations


class App:
    """Made by `habitus.open`, `habitus.start` or `habitus.attach`. It hands out the handles.

    Attributes:
        host: The `HostOperations`.
    """

    def __init__(self, gateway: Gateway, services: CallServices) -> None:
        self._gateway, self._services = gateway, services
        self.host = HostOperations(gateway)

    @property
    def config(self) -> Config:
        """The settings in use, with the profile's filled in."""
        return self._gateway.config

    @property
    def has_reviewer(self) -> bool:
        """Whether the host has a reviewer. An attached app tells what the host had when it attached."""
        return self._services.host_reviews

    def choices(self) -> dict[str, tuple[str, ...]]:
        """Return every T1 and T2 key, the host's own included, with its values."""
        catalog = self._gateway.catalog
        return {key: tuple(catalog.entries[key].sentences) for key in catalog.keys("T1") + catalog.keys("T2")}

    def user(self, name: str, *, workspace: str | PathLike[str] = "/", preset: str = "primary") -> Owner:
        """Return the owner's handle for one scope. It is cheap, so make one for each request."""
        client = ScopeClient(self._gateway, "owner", identity.scope(name, workspace, preset))
        return Owner(client, self._services)

    def register_sink(self) -> Sink:
        """Put your own delivery system in place of the built-in inbox. An app has one sink at most."""
        return Sink(self._gateway, self._services)

    def events(self) -> AsyncIterator[Event]:
        """Iterate over this process's events, from now until it closes.

        A reader that is 1,000 events behind loses the oldest. A cancelled wait loses none.
        """
        return _Events(self._gateway, self._gateway.engine.events.subscribe())

    async def health(self) -> Health:
        """Report queue depths, restarts and backlogs. It answers even when the database does not."""
        return await self._gateway.call(self._gateway.engine.health)

    async def maintain(self) -> None:
        """Run one round of maintenance, the outbox and any pending purge now."""
        await self._gateway.call(self._gateway.engine.maintain)

    async def users(self, *, after: str | None = None, limit: int = 100) -> UserPage:
        """Return a page of the users who have data. `after` is an earlier page's `next`."""
        if not (after is None or (isinstance(after, str) and re.fullmatch("[0-9a-f]{24}", after))):
            raise HabitusError("invalid-input", "after must be the `next` of an earlier page")
        if identity.whole(limit, "limit") > 1000:
            raise HabitusError("invalid-input", "limit must be at most 1000")
        return await self._gateway.store(Users(bytes.fromhex(after or ""), limit))

    async def diagnose(self) -> Diagnosis:
        """Check the database's integrity and permissions.

        It reads every page, and this process's other work on the database waits meanwhile.
        """
        return await self._gateway.call(self._gateway.engine.writer.alone, lambda store: store.diagnose())

    async def backup(self, target: str | PathLike[str]) -> None:
        """Copy a live SQLite database to a new file. A later forget cannot reach the copy."""
        path = Path(os.path.expanduser(target)).absolute()
        await self._gateway.call(self._gateway.engine.writer.alone, lambda store: store.backup(path))


class _Events:
    """The iterator that `App.events` returns."""

    def __init__(self, gateway: Gateway, subscription: Subscription) -> None:
        self._gateway, self._subscription = gateway, subscription

    def __aiter__(self) -> "_Events":
        return self

    async def __anext__(self) -> Event:
        # The event is taken here and not on the runtime's thread, so that a cancelled wait loses none.
        engine, buffer = self._gateway.engine, self._subscription.buffer
        while not buffer and not engine.closed:
            try:
                await self._gateway.call(engine.events.wait, self._subscription)
            except HabitusError:
                if not engine.closed:
                    raise
        if not buffer:
            raise StopAsyncIteration
        return buffer.popleft()
