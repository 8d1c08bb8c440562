"""One connection to the server, from its opening to its loss. It never reconnects: the store does."""

import itertools
import os
import re
import secrets
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8BinaryDumper

from habitus_codecs.errors import HabitusError

from .. import schema
from ..store import PAGE, Locked

# Seconds, in rising order: a frozen host loses its locks before those who wait for them give up, and
# the server gives up on a statement before we give up on the server.
IDLE, STATEMENT, SILENCE = 5.0, 8.0, 10.0
_MOMENT = "250ms"  # that a write waits for its users' locks before it lets reads pass

_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "30"}
_FIXED = {
    "client_encoding": "UTF8",
    "fallback_application_name": "habitus",
    "target_session_attrs": "read-write",  # a standby could answer with what has been forgotten or revoked
}
# Every query has its index, but a plan that was prepared while a table was small would go on scanning it.
_SESSION = """
    SET search_path = habitus; SET enable_seqscan = off; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = {idle:.0f}; SET statement_timeout = {statement:.0f};
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_POOLING = (
    "a pooler in transaction mode, but Habitus needs a session of its own. Connect to the server directly, "
    "or through a pool in session mode (PgBouncer: pool_mode = session)"
)
_LOST_SESSION = errors.UndefinedTable, errors.DuplicatePreparedStatement, errors.InvalidSqlStatementName
_IDENTITY = "SELECT (SELECT body FROM meta WHERE name = 'secret'), (SELECT version FROM habitus_schema)"
# The conflict clause changes nothing, but locks the row. So a user's first write is locked like any other.
# Counting the rows takes the locks first, so the short timeout is lifted only once they are held.
_BEGIN = f"""
    WITH locked AS (
        INSERT INTO locks (id) SELECT unnest(CAST(? AS BIGINT[])) ORDER BY 1
        ON CONFLICT (id) DO UPDATE SET id = excluded.id WHERE false RETURNING 1
    ), receipt AS (
        INSERT INTO commits (id, batch, at) VALUES (?, ?, now())
        ON CONFLICT (id) DO UPDATE SET batch = excluded.batch, at = excluded.at
    ) {_IDENTITY}, set_config('lock_timeout', CAST(0 * count(*) AS TEXT), true) FROM locked
"""


def parse(url: str) -> dict[str, Any]:
    """libpq quotes what it cannot parse, and takes part of an unescaped password for a host or a port."""
    userinfo, place = re.match(r"postgresql://([^@/]*@|)([^?]*)", url).groups()  # type: ignore[union-attr]
    if "\0" not in url and "@" not in place and not re.search(r"\?\w+=", userinfo):
        with suppress(psycopg.Error, UnicodeError):
            given = conninfo_to_dict(url)
            if re.fullmatch(r"[0-9,]*", str(given.get("port", ""))):
                return {**_DEFAULTS, **given, **_FIXED}
    raise HabitusError(
        "invalid-path",
        "the URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, or has an "
        "unknown option. In a password, percent-encode @, /, %, & and spaces",
    )


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


class Connection:
    """A `Tx`. Only `cut` may be called while another thread uses it."""

    Error: type[Exception] = psycopg.Error
    skip_locked = "FOR UPDATE SKIP LOCKED"
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ"
    row_address = "ctid"
    scrubs = False

    def __init__(self, options: dict[str, Any]) -> None:
        self.in_doubt = self._is_pooled = False
        self.vaults: OrderedDict[bytes, Any] = OrderedDict()
        self.silence = SILENCE
        self._id, self._batch = secrets.token_bytes(16), 0
        self._password = options.get("password")
        self._secret = b""
        self._waiting_since: float | None = None
        self._closed = threading.Event()
        self._raw = self._connect(options)
        self._raw.adapters.register_dumper(int, Int8BinaryDumper)  # or each size is prepared apart
        self._cursor = psycopg.RawCursor(self._raw)
        # A descriptor of our own: libpq closes its one when it likes, and the number may then be reused.
        self._socket = socket.socket(fileno=os.dup(self._raw.fileno()))
        self._socket_lock = threading.Lock()
        threading.Thread(target=self._watch, name="habitus-watchdog", daemon=True).start()

    def _connect(self, options: dict[str, Any]) -> psycopg.Connection:
        try:
            return psycopg.connect(autocommit=True, **options)
        except (psycopg.Error, UnicodeError) as error:
            cause = self.describe(error)
        # Outside the handler, since the driver's error holds the password and must not become the context.
        raise HabitusError("unavailable", f"cannot reach PostgreSQL: {cause}")

    def refuse_transaction_pooling(self, options: dict[str, Any]) -> None:
        """Refuse a pooler that hands our server process to other clients between transactions.

        No setting shows that, so we connect a second client, and look whether it gets our process. This must
        come before we set anything in the session, which others would inherit.
        """
        if (ours := self._server_process()) == self._raw.info.backend_pid:
            return
        self._is_pooled, shared = True, False
        with suppress(psycopg.Error, HabitusError), closing(Connection(options)) as other:
            other.silence = 1.0  # a pool in session mode may have no process left for it
            other.run("BEGIN")
            shared = other._server_process() == ours or self._server_process() != ours
            other.run("ROLLBACK")
        if shared:
            raise HabitusError("unavailable", f"this URL leads to {_POOLING}")

    def _server_process(self) -> int:
        return int(self.rows("SELECT pg_backend_pid()")[0][0])

    def set_up(self) -> None:
        self.run(_SESSION.format(idle=IDLE * 1000, statement=STATEMENT * 1000))

    def expect(self, secret: bytes) -> None:
        """Refuse any database but the one with this secret, now and at each `begin`."""
        self._secret = secret
        self._recognize(_IDENTITY)

    def _recognize(self, sql: str, *params: object) -> None:
        [(secret, version, *_)] = self.rows(sql, *params)
        if (secret, version) != (self._secret, schema.VERSION):
            raise HabitusError(
                "unavailable", "the database was replaced or upgraded since it was opened; open it again"
            )

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        self.run(sql, *params)
        return self._cursor.fetchall()

    def run(self, sql: str, *params: object) -> int:
        self._waiting_since = time.monotonic()
        try:
            prepare = None if params else False  # None: once it has been seen a few times
            return self._cursor.execute(_numbered(sql), params or None, prepare=prepare).rowcount
        finally:
            self._waiting_since = None

    def pages(self, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        self.run(f"DECLARE pages NO SCROLL CURSOR FOR {sql}")
        while page := self.rows(f"FETCH {PAGE} FROM pages"):
            yield page
        self.run("CLOSE pages")

    @contextmanager
    def patient(self) -> Iterator[None]:
        """For work on whole tables, inside a transaction."""
        self.run("SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '1min'")
        self.silence = 3600.0
        try:
            yield
        finally:
            self.silence = SILENCE

    def begin(self, users: set[bytes]) -> None:
        # Three bytes of a digest bound the table, and are too few to name anyone.
        locks = ",".join({str(int.from_bytes(user[:3])) for user in users})
        self._batch += 1
        self.run(f"BEGIN; SET LOCAL lock_timeout = '{_MOMENT}'")
        try:
            self._recognize(_BEGIN, f"{{{locks}}}", self._id, self._batch)
        except errors.LockNotAvailable:
            raise Locked from None

    def commit(self) -> None:
        """If the answer is lost it sets `in_doubt`, and the caller must settle that before it says more."""
        if self._raw.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            raise psycopg.OperationalError("the transaction was lost")  # COMMIT would roll back in silence
        try:
            self.run("COMMIT")
        except psycopg.Error:
            if not self.lost:
                raise
            self.in_doubt = True

    def has_committed(self, other: "Connection") -> bool:
        """Whether a lost connection's last batch took effect. If it is still under way, this waits for it."""
        [(batch,)] = self.rows(
            "INSERT INTO commits (id, batch, at) VALUES (?, 0, now())"
            " ON CONFLICT (id) DO UPDATE SET at = excluded.at RETURNING batch",
            other._id,
        )
        return bool(batch == other._batch)

    def rollback(self) -> None:
        try:
            if self._raw.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                self.run("ROLLBACK")
        except psycopg.Error:
            self._raw.close()

    @property
    def lost(self) -> bool:
        return self._raw.closed

    def describe(self, error: Exception) -> str:
        text = str(error)
        if isinstance(error, psycopg.Error) and error.sqlstate:
            # A data error quotes its value, and so may the detail of any other.
            quotes = isinstance(error, psycopg.DataError)
            text = type(error).__name__ if quotes else error.diag.message_primary or ""
            if self._is_pooled and isinstance(error, _LOST_SESSION):
                text += f". The likely cause is {_POOLING}"
        return " ".join((text.replace(self._password, "***") if self._password else text).split())

    def _watch(self) -> None:
        """libpq has no timeout for a server that keeps the connection open and says nothing."""
        while not self._closed.wait(0.5):
            since = self._waiting_since
            if since is not None and time.monotonic() - since > self.silence:
                self.cut()

    def cut(self) -> None:
        """Make the running statement, and every later one, fail at once."""
        with self._socket_lock, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._closed.set()
        self._raw.close()
        with self._socket_lock:
            self._socket.close()
