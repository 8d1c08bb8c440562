"""The tables, as forward migrations. A `body` is a msgspec struct in JSON; ids are keyed digests."""

import secrets

from habitus_codecs.errors import HabitusError

from .store import Tx

# Each store fills in {bytes}, and {clustered} for a table that is stored in the order of its key.
_VERSION_1 = (
    # A few rows: the secret, and the host's config.
    "CREATE TABLE meta (name TEXT PRIMARY KEY, body {bytes} NOT NULL)",
    # One row. A purge is pending while done < wanted.
    "CREATE TABLE purge (wanted BIGINT NOT NULL, vacuumed BIGINT NOT NULL, done BIGINT NOT NULL)",
    "INSERT INTO purge VALUES (0, 0, 0)",
    # One row for each scope. It stays after a forget as the tombstone, so revisions never repeat.
    "CREATE TABLE scopes (id {bytes} PRIMARY KEY, revision BIGINT NOT NULL, due BIGINT,"
    " body {bytes} NOT NULL)",
    "CREATE INDEX scopes_due ON scopes (due) WHERE due IS NOT NULL",
    # Kept for the evidence window, like receipts. A receipt with no body is dead.
    "CREATE TABLE signals (scope {bytes} NOT NULL, at BIGINT NOT NULL, serial BIGINT NOT NULL,"
    " body {bytes} NOT NULL, PRIMARY KEY (scope, at, serial)) {clustered}",
    "CREATE TABLE receipts (id {bytes} PRIMARY KEY, at BIGINT NOT NULL, body {bytes})",
    "CREATE INDEX receipts_at ON receipts (at)",
    # The latest transitions of each scope.
    "CREATE TABLE history (scope {bytes} NOT NULL, serial BIGINT NOT NULL, body {bytes} NOT NULL,"
    " PRIMARY KEY (scope, serial)) {clustered}",
    # One row for each promotion, until the memory has taken it or its cancellation.
    "CREATE TABLE outbox (id TEXT PRIMARY KEY, scope {bytes} NOT NULL, cancels INTEGER NOT NULL,"
    " due BIGINT NOT NULL, attempts INTEGER NOT NULL, lease {bytes}, body {bytes} NOT NULL)",
    "CREATE INDEX outbox_due ON outbox (due)",
    # The built-in memory. A row goes when its result is acknowledged, or if confirmed, at erase.
    "CREATE TABLE memories (id TEXT PRIMARY KEY, scope {bytes} NOT NULL, state TEXT NOT NULL,"
    " acknowledged INTEGER NOT NULL, body {bytes} NOT NULL)",
    "CREATE INDEX memories_scope ON memories (scope)",
    "CREATE INDEX memories_results ON memories (id) WHERE acknowledged = 0 AND state <> 'pending'",
    # Approvals. Entries and the audit are bounded for each user, and all but choices expire.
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
MIGRATIONS = (_VERSION_1,)
VERSION = len(MIGRATIONS)
TABLES = tuple(sql.split()[2] for step in MIGRATIONS for sql in step if sql.startswith("CREATE TABLE"))


def require_known(version: int) -> None:
    if version > VERSION:
        raise HabitusError(
            "schema-too-new",
            f"the database has schema {version}, and this Habitus knows {VERSION}: upgrade it",
        )


def migrate(tx: Tx, version: int, **dialect: str) -> None:
    """Inside the caller's transaction, which also records the new version."""
    for statements in MIGRATIONS[version:]:
        for statement in statements:
            tx.run(statement.format(**dialect))
    if version == 0:
        tx.run("INSERT INTO meta VALUES ('secret', ?)", secrets.token_bytes(32))
