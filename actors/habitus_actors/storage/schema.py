"""The tables, and the migrations that create and upgrade them.

A `body` column holds a msgspec struct, which `vaults.py` encrypts. Times are epoch milliseconds.
"""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from habitus_codecs.errors import HabitusError

from . import clock
from .store import Progress, Tx, insert

Step = str | Callable[[Tx, Progress], None]  # A statement, with the fields of `Dialect` in braces, or code.


class Dialect(NamedTuple):
    """The SQL in which the two stores differ."""

    bytes: str  # the type of a column of bytes
    clustered: str  # the option for a table that is stored in the order of its key
    number: str  # the type of an integer primary key, which on SQLite hides the order of insertion


_META = "CREATE TABLE meta (name TEXT PRIMARY KEY, body {bytes} NOT NULL)"
_VERSION_1 = (
    _META,
    "CREATE TABLE purge (wanted BIGINT NOT NULL, vacuumed BIGINT NOT NULL, done BIGINT NOT NULL)",
    "INSERT INTO purge (wanted, vacuumed, done) VALUES (0, 0, 0)",
    "CREATE TABLE scopes (id {bytes} PRIMARY KEY, revision BIGINT NOT NULL, due BIGINT,"
    " body {bytes} NOT NULL)",
    "CREATE INDEX scopes_due ON scopes (due) WHERE due IS NOT NULL",
    "CREATE TABLE signals (scope {bytes} NOT NULL, at BIGINT NOT NULL, serial BIGINT NOT NULL,"
    " body {bytes} NOT NULL, PRIMARY KEY (scope, at, serial)) {clustered}",
    "CREATE TABLE receipts (id {bytes} PRIMARY KEY, at BIGINT NOT NULL, body {bytes})",
    "CREATE INDEX receipts_at ON receipts (at)",
    "CREATE TABLE history (scope {bytes} NOT NULL, serial BIGINT NOT NULL, body {bytes} NOT NULL,"
    " PRIMARY KEY (scope, serial)) {clustered}",
    "CREATE TABLE outbox (id TEXT PRIMARY KEY, scope {bytes} NOT NULL, cancels INTEGER NOT NULL,"
    " due BIGINT NOT NULL, attempts INTEGER NOT NULL, lease {bytes}, body {bytes} NOT NULL)",
    "CREATE INDEX outbox_due ON outbox (due)",
    "CREATE TABLE memories (id TEXT PRIMARY KEY, scope {bytes} NOT NULL, state TEXT NOT NULL,"
    " acknowledged INTEGER NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX memories_scope ON memories (scope)",
    "CREATE INDEX memories_results ON memories (id) WHERE acknowledged = 0 AND state <> 'pending'",
    "CREATE TABLE entries (id {bytes} PRIMARY KEY, serial BIGINT NOT NULL, at BIGINT NOT NULL,"
    " body {bytes} NOT NULL)",
    "CREATE INDEX entries_at ON entries (at)",
    "CREATE TABLE pins (id {bytes} PRIMARY KEY, at BIGINT NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX pins_at ON pins (at)",
    "CREATE TABLE sessions (id {bytes} PRIMARY KEY, at BIGINT NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX sessions_at ON sessions (at)",
    "CREATE TABLE audit (id {bytes} PRIMARY KEY, at BIGINT NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX audit_at ON audit (at)",
    "CREATE TABLE choices (id {bytes} PRIMARY KEY, body {bytes} NOT NULL)",
)


def _expiring(table: str, id_type: str = "{bytes}", more_columns: str = "") -> tuple[str, ...]:
    """Return the SQL for a table of encrypted rows that maintenance deletes by their time `at`."""
    return (
        f"CREATE TABLE {table} (vault BIGINT NOT NULL, id {id_type} NOT NULL, at BIGINT NOT NULL,"
        f" {more_columns} body {{bytes}} NOT NULL, PRIMARY KEY (vault, id))",
        f"CREATE INDEX {table}_at ON {table} (at)",
    )


def _dead_ids(table: str) -> tuple[str, ...]:
    """Return the SQL for a table of ids whose rows were forgotten, and which must do nothing again."""
    return (
        f"CREATE TABLE {table} (id {{bytes}} PRIMARY KEY, at BIGINT NOT NULL) {{clustered}}",
        f"CREATE INDEX {table}_at ON {table} (at)",
    )


# Beside these, `meta` holds the secret, the host's config, and what its reviewer and its memory can do.
_TABLES_OF_2 = (
    # One row. A purge is pending while done < wanted.
    "CREATE TABLE purge (wanted BIGINT NOT NULL, done BIGINT NOT NULL)",
    "INSERT INTO purge (wanted, done) VALUES (0, 0)",
    # One row for each scope and each user, for good. Read `vaults.py` before you change or index it.
    "CREATE TABLE keys (id {bytes} PRIMARY KEY, alias BIGINT NOT NULL, key {bytes} NOT NULL)",
    # One row for each scope. After a forget it holds only the scope's fence.
    "CREATE TABLE scopes (vault {number} PRIMARY KEY, revision BIGINT NOT NULL, due BIGINT,"
    " paused INTEGER NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX scopes_due ON scopes (due) WHERE due IS NOT NULL",
    # These four are kept for the evidence window. The last two are not encrypted, and outlive a forget.
    "CREATE TABLE signals (vault BIGINT NOT NULL, at BIGINT NOT NULL, serial BIGINT NOT NULL,"
    " body {bytes} NOT NULL, PRIMARY KEY (vault, at, serial)) {clustered}",
    *_expiring("receipts"),
    "CREATE TABLE operations (id {bytes} PRIMARY KEY, owner {bytes} NOT NULL, at BIGINT NOT NULL,"
    " body {bytes} NOT NULL)",
    "CREATE INDEX operations_owner ON operations (owner)",
    "CREATE INDEX operations_at ON operations (at)",
    *_dead_ids("dead_ids"),
    # The latest transitions of each scope.
    "CREATE TABLE history (vault BIGINT NOT NULL, serial BIGINT NOT NULL, body {bytes} NOT NULL,"
    " PRIMARY KEY (vault, serial)) {clustered}",
    # One row for each job, until the memory has taken it.
    "CREATE TABLE outbox (vault BIGINT NOT NULL, id {bytes} NOT NULL, kind INTEGER NOT NULL,"
    " due BIGINT NOT NULL, attempts INTEGER NOT NULL, lease {bytes}, body {bytes} NOT NULL,"
    " PRIMARY KEY (vault, id))",
    "CREATE INDEX outbox_due ON outbox (due)",
    # The built-in memory. A row goes when its result is acknowledged, or if confirmed, when it is deleted.
    "CREATE TABLE memories (vault BIGINT NOT NULL, id {bytes} NOT NULL, state TEXT NOT NULL,"
    " acknowledged INTEGER NOT NULL, body {bytes} NOT NULL, PRIMARY KEY (vault, id))",
    "CREATE INDEX memories_results ON memories (vault) WHERE acknowledged = 0 AND state <> 'pending'",
    # Approvals. Entries and the audit are bounded for each user, and all but choices expire.
    *_expiring("entries", more_columns="serial BIGINT NOT NULL,"),
    *_expiring("audit", id_type="BIGINT"),
    *_expiring("pins"),
    *_expiring("sessions"),
    *_dead_ids("dead_calls"),
    "CREATE TABLE choices (vault {number} PRIMARY KEY, body {bytes} NOT NULL)",
    # The name of each user who has approvals. `body` is null if schema 1 held them, since it kept no name.
    # `at` is a time at which the user had data, or null if they have a setting, which never expires.
    "CREATE TABLE names (vault {number} PRIMARY KEY, at BIGINT, body {bytes})",
    "CREATE INDEX names_at ON names (at)",
)
# The tables of schema 1 whose rows move into vaults, in the order of moving. `choices` comes before the other
# approvals, since the first row in `names` wins, and a user with a setting needs one that never expires.
_MOVED = (
    *("scopes", "signals", "history", "receipts", "outbox", "memories"),
    *("choices", "entries", "audit", "pins", "sessions"),
)


def _move_into_vaults(tx: Tx, progress: Progress) -> None:
    from .sealing import seal  # Only an upgrade from schema 1 pays for this import.

    seal(tx, _MOVED, progress)


_VERSION_2: tuple[Step, ...] = (
    *(f"DROP INDEX {sql.split()[2]}" for sql in _VERSION_1 if sql.startswith("CREATE INDEX")),
    *(f"ALTER TABLE {table} RENAME TO old_{table}" for table in _MOVED),
    "DROP TABLE purge",
    *_TABLES_OF_2,
    _move_into_vaults,
)


def _assume_host_abilities(tx: Tx, _: Progress) -> None:
    """Fill in what an older host did not record about itself, with the safer answer.

    The host may have a reviewer, and a memory that must be told of an erase.
    """
    if tx.rows("SELECT 1 FROM meta WHERE name = 'config'"):
        assumed = [("reviewer", b"true"), ("removals", b'["owner_erased"]')]
        insert(tx, "meta (name, body)", assumed, "ON CONFLICT (name) DO NOTHING")


_VERSION_3: tuple[Step, ...] = (
    # One row, which `stamps.py` explains. A server has no use for it.
    "CREATE TABLE stamp (body TEXT NOT NULL)",
    f"INSERT INTO stamp (body) VALUES ('{'0' * 32}')",
    lambda tx, _: clock.start_from_stored_rows(tx),
    _assume_host_abilities,
)
MIGRATIONS: tuple[tuple[Step, ...], ...] = (_VERSION_1, _VERSION_2, _VERSION_3)
VERSION = len(MIGRATIONS)


def tables(version: int) -> tuple[str, ...]:
    """Return the names of the tables in a version of the schema."""
    steps = [step for migration in MIGRATIONS[:version] for step in migration if isinstance(step, str)]
    return tuple(dict.fromkeys(sql.split()[2] for sql in steps if sql.startswith("CREATE TABLE")))


TABLES = tables(VERSION)
OF_THE_FILE = "purge", "stamp"  # These tables describe SQLite's files, and hold no data.


def require_known(version: int) -> None:
    """Refuse a database that a later release has written."""
    if version > VERSION:
        raise HabitusError(
            "schema-too-new",
            f"the database has schema {version}, and this Habitus knows {VERSION}: upgrade it",
        )


def migrate(tx: Tx, version: int, target: int, progress: Progress, dialect: Dialect) -> None:
    """Take the schema from `version` to `target`. Version 0 is an empty database, which also gets its secret.

    The caller holds the transaction, and records the new version in it.
    """
    migrations = MIGRATIONS[version:target]
    if version == 0 and target >= 2:  # With no rows to move, the tables of schema 1 need not be made at all.
        migrations = ((_META, *_TABLES_OF_2), *MIGRATIONS[2:target])
    for migration in migrations:
        for step in migration:
            if isinstance(step, str):
                tx.run(step.format(**dialect._asdict()))
            else:
                step(tx, progress)
    if version == 0:
        tx.run("INSERT INTO meta (name, body) VALUES ('secret', ?)", secrets.token_bytes(32))
