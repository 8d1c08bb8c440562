"""Tells by content whether the write-ahead log beside a database file belongs to it.

SQLite does not check that. If a backup is copied over the file, it lays the old file's log over the backup,
and so corrupts it. So every commit replaces a random stamp, in a row that also keeps the stamp before it. The
file holds the stamp of its last checkpoint. Its own log names that stamp, and another file's log does not.

The log's format is described at https://sqlite.org/fileformat2.html#the_write_ahead_log.
"""

import re
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

RENEW = "UPDATE stamp SET body = 'habitus stamps ' || substr(body, -32) || hex(randomblob(16))"
_STAMPS = re.compile(rb"habitus stamps ([0-9A-F]{32})([0-9A-F]{32})")
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # the page size, and the salt of the frames that count
_FRAME_HEADER = struct.Struct(">II8s8x")  # the page's number; on a commit, the database's size; the salt


class Stamp(NamedTuple):
    """A vacuumed copy has its original's stamp, but in another page, so the page is part of it."""

    page: int
    value: bytes


def seen_by(connection: sqlite3.Connection) -> Stamp | None:
    """None if it has no stamp, as an older schema has not, or if the stamp cannot be read."""
    try:
        found = connection.execute(
            "SELECT rootpage, CAST(substr(body, -32) AS BLOB) FROM sqlite_master, stamp WHERE name = 'stamp'"
        ).fetchall()
    except sqlite3.DatabaseError:
        return None
    return Stamp(*found[0]) if found else None


def _in_file(database: Path) -> Stamp | None:
    """An immutable connection ignores the log. Unlike `open`, it leaves this process's locks in place."""
    with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
        # A checkpoint that was cut short leaves a header that counts more pages than the file has.
        connection.execute("PRAGMA writable_schema = ON")
        return seen_by(connection)


def _frames(database: Path) -> Iterator[tuple[int, int, bytes]]:
    """Each frame's page number, the database's size if the frame ends a commit, and the page."""
    try:
        log = open(f"{database}-wal", "rb", buffering=2**20)  # noqa: SIM115 (SQLite keeps no lock on it)
    except FileNotFoundError:
        return
    with log:
        page_size, salt = _LOG_HEADER.unpack(log.read(_LOG_HEADER.size).ljust(_LOG_HEADER.size, b"\0"))
        length = _FRAME_HEADER.size + min(page_size, 2**16)
        while page_size and len(frame := log.read(length)) == length:
            number, size, its_salt = _FRAME_HEADER.unpack_from(frame)
            if its_salt != salt:  # The rest is left over from before the log last started again.
                return
            yield number, size, frame


def _log_continues(database: Path, stamp: Stamp | None) -> bool | None:
    """None if the log holds no stamped commit."""
    pages: set[int] = set()
    is_stamped, verdict = False, None
    for number, size, frame in _frames(database):
        pages.add(number)
        for pair in _STAMPS.findall(frame):
            if stamp and stamp.page == number and stamp.value in pair:
                return True
            is_stamped = True
        if size and len(pages) >= size:  # A restore in place logs every page, so any file will do.
            return True
        if size and is_stamped:
            verdict = False
    return verdict


def is_foreign(database: Path, connection: sqlite3.Connection | None = None) -> bool:
    """Whether the file was overwritten since its log was begun, or since `connection` read from it."""
    stamp = _in_file(database)
    cached = seen_by(connection) if connection else None
    if cached and cached == stamp:
        return False
    continues = _log_continues(database, stamp)
    differs = cached is not None if continues is None else not continues
    # If the file has changed meanwhile, what we saw was another process's checkpoint.
    return differs and _in_file(database) == stamp
