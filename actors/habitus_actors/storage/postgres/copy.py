"""Moves every row of a SQLite database to a server, in one transaction that commits only once verified."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, msgpack

from habitus_codecs.errors import HabitusError

from .. import schema
from ..sqlite import Snapshot
from ..store import Progress, insert
from . import layout
from .connection import Connection
from .store import Client

CHUNK = 2048  # rows


class _Checksum(Struct):
    """A count and a digest of rows, which do not depend on the rows' order."""

    rows: int = 0
    digest: int = 0

    def add(self, rows: Sequence[tuple[Any, ...]]) -> None:
        self.rows += len(rows)
        self.digest += sum(int.from_bytes(hashlib.sha256(msgpack.encode(row)).digest()) for row in rows)


async def copy(source: Snapshot, url: str, progress: Progress) -> dict[str, int]:
    """Copy every table, and return the number of rows in each. A cancellation leaves the target as it was."""
    client = Client(url)
    try:
        tx = await client.hop(client.connect)
        await client.hop(_prepare_target, tx, source.version)
        tables = [table for table in schema.tables(source.version) if table not in schema.OF_THE_FILE]
        counts = {table: await source.count(table) for table in tables}
        total, handled = sum(counts.values()), 0

        def advance(rows: int) -> None:
            """Report progress. Each row is handled twice: it is written, and then read back."""
            nonlocal handled
            handled += rows
            progress(handled // 2, total)

        advance(0)
        for table, count in counts.items():
            columns = await source.columns(table)
            sent = await _send(source, client, tx, table, columns, advance)
            stored = await _read_back(client, tx, table, columns, advance)
            if stored != sent or sent.rows != count:
                raise HabitusError("conflict", f"the copy of {table} differs from it, so nothing was kept")
        await client.hop(_upgrade_and_commit, tx, source.version)
        if tx.in_doubt:
            raise HabitusError(
                "unavailable",
                "the server went away as the verified copy was committed. Copy again: "
                "if the target is then not empty, this copy stands",
            )
        return counts
    finally:
        await client.close()


async def _send(
    source: Snapshot, client: Client, tx: Connection, table: str, columns: str, advance: Callable[[int], None]
) -> _Checksum:
    """Insert one table's rows on the server, and return the checksum of what was sent."""
    sent = _Checksum()
    cursor = await source.select(table, columns)
    while rows := await cursor.fetchmany(CHUNK):
        await client.hop(insert, tx, f"{table} ({columns})", rows)
        sent.add(rows)
        advance(len(rows))
    return sent


async def _read_back(
    client: Client, tx: Connection, table: str, columns: str, advance: Callable[[int], None]
) -> _Checksum:
    """Return the checksum of one table as the server holds it."""
    stored = _Checksum()
    await client.hop(tx.run, f"DECLARE all_{table} NO SCROLL CURSOR FOR SELECT {columns} FROM {table}")
    while rows := await client.hop(tx.rows, f"FETCH {CHUNK} FROM all_{table}"):
        stored.add(rows)
        advance(len(rows))
    await client.hop(tx.run, f"CLOSE all_{table}")
    return stored


def _prepare_target(tx: Connection, version: int) -> None:
    """Begin the transaction, refuse a target that holds data, and give it empty tables of this `version`."""
    tx.run("BEGIN")
    tx.run("SET LOCAL idle_in_transaction_session_timeout = '10min'")  # the source's disk may be slow
    found = layout.enter(tx, create=True)
    # Every batch of a running host starts in `locks`, so none can write beside us.
    tx.run("LOCK TABLE locks IN EXCLUSIVE MODE")
    tables = schema.tables(found)
    data_tables = set(tables) - {"meta", *schema.OF_THE_FILE}
    if any(tx.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in data_tables):
        raise HabitusError("conflict", "the target is not empty: it already holds Habitus's data")
    if found > version:
        tx.run(f"DROP TABLE {', '.join(tables)}")
        found = 0
    layout.migrate(tx, found, version, lambda done, total: None)
    tx.run("DELETE FROM meta")


def _upgrade_and_commit(tx: Connection, version: int) -> None:
    """Bring the copied rows to the current schema, and commit. The source file keeps its older one."""
    with tx.patient():
        layout.migrate(tx, version, schema.VERSION, lambda done, total: None)
        tx.commit()
