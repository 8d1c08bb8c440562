"""Stores a host's settings as it opens, or as soon after that as another process lets go of the lock."""

from contextlib import suppress

import anyio

from habitus_codecs.errors import HabitusError
from habitus_runtime import AskError, Supervisor

from .storage.store import Locked
from .storage.upkeep import Meta, Publish, Reconsider, changes_rules
from .storage.writer import Writer

_RETRY = 1.0  # seconds


async def publish(supervisor: Supervisor, writer: Writer, settings: Publish) -> None:
    """Store the settings now, or if the database stays locked, keep trying in the background.

    A suspended writer must not keep a host from opening, since the host can still read and refuse.
    After a cancellation the settings may or may not be stored.
    """

    async def keep_trying() -> None:
        while True:
            with suppress(HabitusError, AskError):
                return await _store(writer, settings)
            await anyio.sleep(_RETRY)

    try:
        await _store(writer, settings)
    except Locked:
        supervisor.start("publisher", keep_trying)


async def _store(writer: Writer, settings: Publish) -> None:
    """Store the settings if they differ. Under new rules for preferences, first make every scope due."""
    stored = await writer.ask(Meta())
    if settings.is_stored(stored):
        return
    # This goes in pages, so that no host waits long for a row. It comes first, so that a crash repeats it.
    after = 0 if changes_rules(stored.get("config"), settings.config) else None
    while after is not None:
        after = await writer.ask(Reconsider(after))
    await writer.ask(settings)
