"""Tells by content whether the write-ahead log beside a database file belongs to that file.

SQLite does not check this. If a backup is copied over the file, SQLite lays the old file's log over the
backup, and so corrupts it. So every commit replaces a random *commit stamp*, in a row that also keeps the
stamp before it. The file holds the stamp of its last checkpoint. The file's own log names that stamp, and
another file's log does not.

No commit can go without a new stamp, since another program may checkpoint and copy the file after any one.

The log's format is described at https://sqlite.org/fileformat2.html#the_write_ahead_log.
"""

import re
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

# The table has one row. Naming that row spares SQLite a scan and a journal for the statement.
RENEW = (
    "UPDATE stamp SET body = 'habitus stamps ' || substr(body, -32) || hex(randomblob(16)) WHERE rowid = 1"
)
_STAMP_PAIR = re.compile(rb"habitus stamps ([0-9A-F]{32})([0-9A-F]{32})")  # the one before, and the new one
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # the page size, and the salt of the frames that count
_FRAME_HEADER = struct.Struct(">II8s8x")  # the page's number; on a commit, the database's size; the salt
_LARGEST_PAGE = 2**16


class CommitStamp(NamedTuple):
    """The stamp of a database's latest commit, and the number of the page that holds it.

    The page counts too, since a vacuumed copy has its original's value, but in another page.
    """

    page: int
    value: bytes


class _Frame(NamedTuple):
    """One page as the log holds it."""

    page: int
    pages_after_commit: int  # The database's size if this frame ends a commit, and otherwise 0.
    data: bytes


def is_foreign(database: Path, connection: sqlite3.Connection | None = None) -> bool:
    """Tell whether the file was overwritten after its log was begun, or after `connection` read from it."""
    if connection is None and next(_frames(database), None) is None:
        return False  # An empty log fits any file.
    in_file = _stamp_in_file(database)
    in_connection = _stamp_seen_by(connection) if connection else None
    if in_connection and in_connection == in_file:
        return False
    log_fits = _log_fits(database, in_file)
    # If the log says nothing, the connection should have seen the file's own stamp.
    differs = in_connection is not None if log_fits is None else not log_fits
    # If the file has changed meanwhile, the difference came from another process's checkpoint.
    return differs and _stamp_in_file(database) == in_file


def _stamp_seen_by(connection: sqlite3.Connection) -> CommitStamp | None:
    """Read the stamp through a connection. Return None for an older schema, or an unreadable file."""
    try:
        found = connection.execute(
            "SELECT rootpage, CAST(substr(body, -32) AS BLOB) FROM sqlite_master, stamp WHERE name = 'stamp'"
        ).fetchall()
    except sqlite3.DatabaseError:
        return None
    return CommitStamp(*found[0]) if found else None


def _stamp_in_file(database: Path) -> CommitStamp | None:
    """Read the stamp in the database file itself, without the commits that are still in the log.

    An immutable connection ignores the log. Unlike `open`, it leaves this process's locks in place.
    """
    with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
        # A checkpoint that was cut short leaves a header that counts more pages than the file has.
        # With this pragma SQLite reads such a file all the same.
        connection.execute("PRAGMA writable_schema = ON")
        return _stamp_seen_by(connection)


def _log_fits(database: Path, stamp: CommitStamp | None) -> bool | None:
    """Tell whether the log may be laid over a file with this stamp. Return None if no commit has a stamp."""
    pages: set[int] = set()
    has_stamp = has_stamped_commit = False
    for frame in _frames(database):
        pages.add(frame.page)
        for pair in _STAMP_PAIR.findall(frame.data):
            if stamp and stamp.page == frame.page and stamp.value in pair:
                return True
            has_stamp = True
        if frame.pages_after_commit:
            if len(pages) >= frame.pages_after_commit:
                return True  # A restore in place logs every page, so the log fits any file.
            has_stamped_commit = has_stamp
    return False if has_stamped_commit else None


def _frames(database: Path) -> Iterator[_Frame]:
    """Yield the frames of the database's log, oldest first."""
    try:
        log = open(f"{database}-wal", "rb", buffering=2**16)  # noqa: SIM115 (SQLite keeps no lock on the log)
    except FileNotFoundError:
        return
    with log:
        page_size, salt = _LOG_HEADER.unpack(log.read(_LOG_HEADER.size).ljust(_LOG_HEADER.size, b"\0"))
        length = _FRAME_HEADER.size + min(page_size, _LARGEST_PAGE)
        while page_size and len(data := log.read(length)) == length:
            page, pages_after_commit, frame_salt = _FRAME_HEADER.unpack_from(data)
            if frame_salt != salt:  # The rest is left over from before the log last started again.
                return
            yield _Frame(page, pages_after_commit, data)
