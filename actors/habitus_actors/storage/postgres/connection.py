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

# These timeouts are in seconds, and must stay in rising order. A frozen host then loses its locks before the
# hosts that wait for them give up, and the server gives up on a statement before we give up on the server.
IDLE = 5.0  # The server ends a transaction that sends nothing for this long.
STATEMENT = 8.0  # The server ends a statement that runs for this long.
SILENCE = 10.0  # We cut a connection that does not answer for this long.
_LOCK_WAIT = "250ms"  # A write waits this long for its users' locks, and then lets reads pass.

# A URL can override `_DEFAULTS`, but not `_FIXED`.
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
# These errors follow when a pooler has given us another server process than the one that we set up.
_LOST_SESSION = errors.UndefinedTable, errors.DuplicatePreparedStatement, errors.InvalidSqlStatementName
_IDENTITY = "SELECT (SELECT body FROM meta WHERE name = 'secret'), (SELECT version FROM habitus_schema)"
# This locks the users, records the batch's number for `has_committed`, and reads `_IDENTITY`, in one trip.
# The first conflict clause changes nothing, but locks the row, so a user's first write is like any other.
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
    """Return the options for connecting to a `postgresql://` URL, or raise an error that does not quote it.

    libpq's own error quotes what it cannot parse. It also takes part of an unescaped password for a host or a
    port, which a later error would show, so such a URL is refused here.
    """
    userinfo, place = re.match(r"postgresql://([^@/]*@|)([^?]*)", url).groups()  # type: ignore[union-attr]
    is_ambiguous = "@" in place or re.search(r"\?\w+=", userinfo)
    if "\0" not in url and not is_ambiguous:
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
    """Replace each `?` in a statement with the server's own `$1`, `$2` and so on."""
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


class Connection:
    """The `Tx` for PostgreSQL. Only `cut` may be called while another thread uses it.

    Attributes:
        in_doubt: The connection was lost during a commit, which may or may not have taken effect.
        silence: The seconds for which a statement may go unanswered before the connection is cut.
    """

    Error: type[Exception] = psycopg.Error
    skip_locked = "FOR UPDATE SKIP LOCKED"
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ"
    row_address = "ctid"
    scrubs = False

    def __init__(self, options: dict[str, Any]) -> None:
        self.in_doubt = self._is_pooled = False
        self.vaults: OrderedDict[bytes, Any] = OrderedDict()
        self.silence = SILENCE
        self._id = secrets.token_bytes(16)  # It names this connection's row in the table `commits`.
        self._batch = 0  # the number of its latest transaction
        self._password = options.get("password")
        self._secret = b""
        self._waiting_since: float | None = None
        self._closed = threading.Event()
        self._raw = self._connect(options)
        self._raw.adapters.register_dumper(
            int, Int8BinaryDumper
        )  # Else each size of number is prepared apart.
        self._cursor = psycopg.RawCursor(self._raw)
        # `cut` needs its own descriptor. libpq may close the original, whose number could then be reused.
        self._socket = socket.socket(fileno=os.dup(self._raw.fileno()))
        self._socket_lock = threading.Lock()
        threading.Thread(target=self._cut_when_silent, name="habitus-watchdog", daemon=True).start()

    def _connect(self, options: dict[str, Any]) -> psycopg.Connection:
        """Connect to the server, or raise an error that does not show the password."""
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
        ours = self._server_process()
        if ours == self._raw.info.backend_pid:  # A pooler would have told us a process id of its own making.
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
        """Return the id of the server process that answers this connection at this moment."""
        return int(self.rows("SELECT pg_backend_pid()")[0][0])

    def set_up(self) -> None:
        """Set the session's schema, isolation, timeouts and durability."""
        self.run(_SESSION.format(idle=IDLE * 1000, statement=STATEMENT * 1000))

    def expect(self, secret: bytes) -> None:
        """Refuse any database but the one with this secret, now and at each `begin`."""
        self._secret = secret
        self._require_same_database(_IDENTITY)

    def _require_same_database(self, sql: str, *params: object) -> None:
        """Run a query whose row starts with `_IDENTITY`, and raise if the secret or the version differs."""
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
            prepare = None if params else False  # With None, psycopg prepares what it sees often.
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
        """Lift the timeouts for work on whole tables. Call this inside a transaction."""
        self.run("SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '1min'")
        self.silence = 3600.0
        try:
            yield
        finally:
            self.silence = SILENCE

    def begin(self, users: set[bytes]) -> None:
        """Start a transaction and lock these users, or raise `Locked` if another host holds one of them."""
        # A lock's id is three bytes of a digest. That bounds the table, and is too little to name anyone.
        locks = ",".join({str(int.from_bytes(user[:3])) for user in users})
        self._batch += 1
        self.run(f"BEGIN; SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
        try:
            self._require_same_database(_BEGIN, f"{{{locks}}}", self._id, self._batch)
        except errors.LockNotAvailable:
            raise Locked from None

    def commit(self) -> None:
        """Commit. If the answer is lost, set `in_doubt`, and the caller must then ask `has_committed`."""
        if self._raw.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            raise psycopg.OperationalError("the transaction was lost")  # COMMIT would roll back in silence
        try:
            self.run("COMMIT")
        except psycopg.Error:
            if not self.lost:
                raise
            self.in_doubt = True

    def has_committed(self, other: "Connection") -> bool:
        """Tell whether a lost connection's last batch took effect. If it is still under way, wait for it."""
        [(batch,)] = self.rows(
            "INSERT INTO commits (id, batch, at) VALUES (?, 0, now())"
            " ON CONFLICT (id) DO UPDATE SET at = excluded.at RETURNING batch",
            other._id,
        )
        return bool(batch == other._batch)

    def rollback(self) -> None:
        """Undo any open transaction. If even that fails, close the connection, so that it counts as lost."""
        try:
            if self._raw.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                self.run("ROLLBACK")
        except psycopg.Error:
            self._raw.close()

    @property
    def lost(self) -> bool:
        return self._raw.closed

    def describe(self, error: Exception) -> str:
        """Put a driver's error on one line, without the password or any stored value."""
        text = str(error)
        if isinstance(error, psycopg.Error) and error.sqlstate:
            # A data error quotes its value, and so may the detail of any other.
            if isinstance(error, psycopg.DataError):
                text = type(error).__name__
            else:
                text = error.diag.message_primary or ""
            if self._is_pooled and isinstance(error, _LOST_SESSION):
                text += f". The likely cause is {_POOLING}"
        if self._password:
            text = text.replace(self._password, "***")
        return " ".join(text.split())

    def _cut_when_silent(self) -> None:
        """Watch from another thread, and cut the connection if a statement goes unanswered for too long.

        libpq has no timeout for a server that keeps the connection open and says nothing.
        """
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
