"""Copies a SQLite database, to a file or to PostgreSQL. The source is never upgraded."""

from collections.abc import Callable

from msgspec import Struct

from habitus_actors.storage.address import server_url
from habitus_actors.storage.sqlite import SqliteStore
from habitus_actors.storage.store import NO_SERVER_BACKUP
from habitus_codecs.errors import HabitusError

from ._open import Database, open_sqlite, require_psycopg


class Copied(Struct, frozen=True):
    """The result of a copy to PostgreSQL.

    Attributes:
        rows: The number of rows that were copied, by table.
        source_changed: A host wrote to the source meanwhile, and the copy lacks that write.
    """

    rows: dict[str, int]
    source_changed: bool


async def copy_database(
    source: Database, target: str, progress: Callable[[int, int], object] | None = None
) -> Copied:
    """Copy a snapshot of `source` into a database that holds no Habitus data, and verify every row.

    `progress` gets the rows done and their total. A failure or a cancellation leaves `target` as it was.
    """
    url = server_url(target)
    if url is None or server_url(source):
        raise HabitusError("invalid-input", "a copy goes from a SQLite file to a postgresql:// URL")
    require_psycopg()
    from habitus_actors.storage.postgres.copy import copy

    store = await open_sqlite(source, create=False, upgrade=None)
    try:
        async with store.snapshot() as snapshot:
            rows = await copy(snapshot, url, progress or (lambda done, total: None))
        return Copied(rows, snapshot.outdated)
    finally:
        await store.close()


async def open_for_backup(source: Database) -> SqliteStore:
    """Open a SQLite database without upgrading it, so that it can be backed up beside an older host.

    The caller closes the store. Opening cannot be cancelled.
    """
    if server_url(source):
        raise HabitusError("invalid-input", NO_SERVER_BACKUP)
    return await open_sqlite(source, create=False, upgrade=None)
