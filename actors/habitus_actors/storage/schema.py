"""The tables, as forward migrations. A `body` is a msgspec struct, which `vaults.py` seals."""

import secrets
from collections.abc import Callable

from habitus_codecs.errors import HabitusError

from .clock import start_from_stored_rows
from .sealing import MOVED, seal
from .store import Progress, Tx, insert

Step = str | Callable[[Tx, Progress], None]

# Each store fills in {bytes}; {clustered} for a table that is stored in the order of its key; and {number}
# for a key that stands in place of the order of insertion.
_VERSION_1 = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, body {bytes} NOT NULL)",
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


def _expiring(table: str, id: str = "{bytes}", more: str = "") -> tuple[str, ...]:
    return (
        f"CREATE TABLE {table} (vault BIGINT NOT NULL, id {id} NOT NULL, at BIGINT NOT NULL, {more}"
        " body {bytes} NOT NULL, PRIMARY KEY (vault, id))",
        f"CREATE INDEX {table}_at ON {table} (at)",
    )


def _dead(table: str) -> tuple[str, ...]:
    return (
        f"CREATE TABLE {table} (id {{bytes}} PRIMARY KEY, at BIGINT NOT NULL) {{clustered}}",
        f"CREATE INDEX {table}_at ON {table} (at)",
    )


_VERSION_2: tuple[Step, ...] = (
    *(f"DROP INDEX {sql.split()[2]}" for sql in _VERSION_1 if sql.startswith("CREATE INDEX")),
    *(f"ALTER TABLE {table} RENAME TO old_{table}" for table in MOVED),
    # `meta` stays: the secret, the host's config, and what its reviewer and its memory can do.
    # One row. A purge is pending while done < wanted.
    "DROP TABLE purge",
    "CREATE TABLE purge (wanted BIGINT NOT NULL, done BIGINT NOT NULL)",
    "INSERT INTO purge (wanted, done) VALUES (0, 0)",
    # One row for each scope and each user, for good. Read `vaults.py` before you change or index it.
    "CREATE TABLE keys (id {bytes} PRIMARY KEY, alias BIGINT NOT NULL, key {bytes} NOT NULL)",
    # One row for each scope. After a forget it is the tombstone.
    "CREATE TABLE scopes (vault {number} PRIMARY KEY, revision BIGINT NOT NULL, due BIGINT,"
    " paused INTEGER NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX scopes_due ON scopes (due) WHERE due IS NOT NULL",
    # These four are kept for the evidence window. The last two are not sealed, and outlive a forget.
    "CREATE TABLE signals (vault BIGINT NOT NULL, at BIGINT NOT NULL, serial BIGINT NOT NULL,"
    " body {bytes} NOT NULL, PRIMARY KEY (vault, at, serial)) {clustered}",
    *_expiring("receipts"),
    "CREATE TABLE operations (id {bytes} PRIMARY KEY, owner {bytes} NOT NULL, at BIGINT NOT NULL,"
    " body {bytes} NOT NULL)",
    "CREATE INDEX operations_owner ON operations (owner)",
    "CREATE INDEX operations_at ON operations (at)",
    *_dead("dead_ids"),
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
    *_expiring("entries", more="serial BIGINT NOT NULL,"),
    *_expiring("audit", id="BIGINT"),
    *_expiring("pins"),
    *_expiring("sessions"),
    *_dead("dead_calls"),
    "CREATE TABLE choices (vault {number} PRIMARY KEY, body {bytes} NOT NULL)",
    # The name of a user who has approvals; no body if schema 1 held them. They had data at `at`, and with
    # no `at` they have a setting, which never expires.
    "CREATE TABLE names (vault {number} PRIMARY KEY, at BIGINT, body {bytes})",
    "CREATE INDEX names_at ON names (at)",
    seal,
)


def _assume_of_host(tx: Tx, _: Progress) -> None:
    """A host that did not say what it can do may have a reviewer, and a memory that must hear of an erase."""
    if tx.rows("SELECT 1 FROM meta WHERE name = 'config'"):
        assumed = [("reviewer", b"true"), ("removals", b'["owner_erased"]')]
        insert(tx, "meta (name, body)", assumed, "ON CONFLICT (name) DO NOTHING")


_VERSION_3: tuple[Step, ...] = (
    # One row, which `stamps.py` explains. A server has no use for it.
    "CREATE TABLE stamp (body TEXT NOT NULL)",
    f"INSERT INTO stamp (body) VALUES ('{'0' * 32}')",
    start_from_stored_rows,
    _assume_of_host,
)
MIGRATIONS: tuple[tuple[Step, ...], ...] = (_VERSION_1, _VERSION_2, _VERSION_3)
VERSION = len(MIGRATIONS)


def tables(version: int) -> tuple[str, ...]:
    steps = [step for migration in MIGRATIONS[:version] for step in migration if isinstance(step, str)]
    return tuple(dict.fromkeys(sql.split()[2] for sql in steps if sql.startswith("CREATE TABLE")))


TABLES = tables(VERSION)
OF_THE_FILE = "purge", "stamp"  # These tables describe SQLite's files, and hold no data.


def require_known(version: int) -> None:
    if version > VERSION:
        raise HabitusError(
            "schema-too-new",
            f"the database has schema {version}, and this Habitus knows {VERSION}: upgrade it",
        )


def migrate(tx: Tx, version: int, target: int, progress: Progress, **dialect: str) -> None:
    """Inside the caller's transaction, which also records the new version."""
    for steps in MIGRATIONS[version:target]:
        for step in steps:
            if isinstance(step, str):
                tx.run(step.format(**dialect))
            else:
                step(tx, progress)
    if version == 0:
        tx.run("INSERT INTO meta (name, body) VALUES ('secret', ?)", secrets.token_bytes(32))
