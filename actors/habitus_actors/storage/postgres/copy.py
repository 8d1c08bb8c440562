"""Moves every row of a SQLite database to a server, in one transaction that commits only once verified."""

import hashlib
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, msgpack

from habitus_codecs.errors import HabitusError

from .. import schema
from ..sqlite import Snapshot
from ..store import Progress, insert
from . import layout
from .connection import Connection
from .store import Client

CHUNK = 2048


class _Sum(Struct):
    """A digest of rows that does not depend on their order."""

    rows: int = 0
    digest: int = 0

    def add(self, rows: Sequence[tuple[Any, ...]]) -> None:
        self.rows += len(rows)
        self.digest += sum(int.from_bytes(hashlib.sha256(msgpack.encode(row)).digest()) for row in rows)


async def copy(source: Snapshot, url: str, progress: Progress) -> dict[str, int]:
    client = Client(url)
    try:
        tx = await client.hop(client.connect)
        await client.hop(_claim, tx, source.version)
        tables = [table for table in schema.tables(source.version) if table not in schema.OF_THE_FILE]
        counts = {table: await source.count(table) for table in tables}
        done, total = 0, sum(counts.values())
        progress(done, total)
        for table in counts:
            sent, stored = _Sum(), _Sum()
            cursor = await source.select(table, columns := await source.columns(table))
            while rows := await cursor.fetchmany(CHUNK):
                await client.hop(insert, tx, f"{table} ({columns})", rows)
                sent.add(rows)
                # A row is half done when it is written, and done when it has been read back.
                progress(done + sent.rows // 2, total)
            await client.hop(
                tx.run, f"DECLARE all_{table} NO SCROLL CURSOR FOR SELECT {columns} FROM {table}"
            )
            while rows := await client.hop(tx.rows, f"FETCH {CHUNK} FROM all_{table}"):
                stored.add(rows)
                progress(done + (sent.rows + stored.rows) // 2, total)
            await client.hop(tx.run, f"CLOSE all_{table}")
            if stored != sent or sent.rows != counts[table]:
                raise HabitusError("conflict", f"the copy of {table} differs from it, so nothing was kept")
            done += sent.rows
        await client.hop(_finish, tx, source.version)
        if tx.in_doubt:
            raise HabitusError(
                "unavailable",
                "the server went away as the verified copy was committed. Copy again: "
                "if the target is then not empty, this copy stands",
            )
        return counts
    finally:
        await client.close()


def _claim(tx: Connection, version: int) -> None:
    tx.run("BEGIN")
    tx.run("SET LOCAL idle_in_transaction_session_timeout = '10min'")  # the source's disk may be slow
    found = layout.enter(tx, create=True)
    # Every batch of a running host starts in `locks`, so none can write beside us.
    tx.run("LOCK TABLE locks IN EXCLUSIVE MODE")
    tables = schema.tables(found)
    if any(tx.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in {*tables} - {"meta", *schema.OF_THE_FILE}):
        raise HabitusError("conflict", "the target is not empty: it already holds Habitus's data")
    if found > version:
        tx.run(f"DROP TABLE {', '.join(tables)}")
        found = 0
    layout.migrate(tx, found, version, lambda done, total: None)
    tx.run("DELETE FROM meta")


def _finish(tx: Connection, version: int) -> None:
    """An older source is upgraded here, so that the file stays as it was."""
    with tx.patient():
        layout.migrate(tx, version, schema.VERSION, lambda done, total: None)
        tx.commit()
