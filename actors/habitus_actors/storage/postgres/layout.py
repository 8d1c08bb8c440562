"""Finds, creates, upgrades and checks the schema `habitus` on a server."""

import time

from habitus_codecs.errors import HabitusError

from .. import schema
from ..damage import damaged_rows
from ..store import Diagnosis, Progress, Tx

_DIALECT = schema.Dialect(bytes="BYTEA", clustered="", number="BIGINT")
# The ids of two advisory locks. Whoever may migrate holds the first alone. All who are opening the database
# share the second, which shows that they are not older hosts that an upgrade would break.
_MIGRATION_LOCK = int.from_bytes(b"habitus")
_OPENING_LOCK = int.from_bytes(b"hbts")
_SOLE_USE_WAIT = 2.0  # seconds that an upgrade waits for others to leave, or to show that they are opening
# The columns of the tables that only a server needs, beside those of `schema.py`.
_SERVER_TABLES = {
    "habitus_schema": "version BIGINT NOT NULL",
    # The row that a transaction locks to write a user's rows.
    "locks": "id BIGINT PRIMARY KEY",
    # The last batch that each connection committed, kept for a day.
    "commits": "id BYTEA PRIMARY KEY, batch BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL",
}


def _tables(tx: Tx) -> set[str]:
    """Return the names of everything in the schema `habitus` that is not an index."""
    found = tx.rows(
        "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
        " WHERE nspname = 'habitus' AND relkind NOT IN ('i', 'I')"
    )
    return {name for (name,) in found}


def enter(tx: Tx, *, create: bool) -> int:
    """Take the migration lock, check or create the schema, and return its version, which is 0 if it is new.

    Call this inside a transaction, whose end releases the lock. Processes that start together take turns.
    """
    tx.run("SELECT pg_advisory_xact_lock_shared(?)", _OPENING_LOCK)
    # Poll, since another's upgrade may outlast the timeout of any one statement.
    while tx.rows("SELECT pg_try_advisory_xact_lock(?)", _MIGRATION_LOCK) != [(True,)]:
        time.sleep(0.02)
    tables = _tables(tx)
    if not tables:
        if not create:
            raise HabitusError("not-found", "no host has used this PostgreSQL database yet")
        _create(tx)
    elif "habitus_schema" not in tables:
        raise HabitusError("foreign-database", "the schema `habitus` holds tables that are not Habitus's")
    [(version,)] = tx.rows("SELECT version FROM habitus.habitus_schema")
    schema.require_known(version)
    if 0 < version < schema.VERSION:
        _await_sole_use(tx)
    tx.run(
        "DELETE FROM commits WHERE id IN"
        f" (SELECT id FROM commits WHERE at < now() - interval '1 day' {tx.skip_locked})"
    )
    return int(version)


def _await_sole_use(tx: Tx) -> None:
    """Wait briefly for every other Habitus session to end or to be opening too, and refuse if one stays.

    A session is known by its application name: our default, or the name that our own URL gives.
    """
    deadline = time.monotonic() + _SOLE_USE_WAIT
    while others := tx.rows(
        "SELECT pid, coalesce(host(client_addr), 'an unknown address') FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name <> ''"
        " AND application_name IN ('habitus', current_setting('application_name'))"
        f" AND pid NOT IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objid = {_OPENING_LOCK})"
    ):
        if time.monotonic() > deadline:
            listed = ", ".join(f"{pid} from {address}" for pid, address in others[:10])
            raise HabitusError(
                "conflict",
                "the database needs an upgrade, which would break the older Habitus that has it open. "
                f"Stop every host, `habitus run` and `habitus web` that uses it (sessions {listed}), "
                "then try again",
            )
        time.sleep(0.05)
        tx.run("SELECT pg_stat_clear_snapshot()")


def migrate(tx: Tx, version: int, target: int, progress: Progress) -> None:
    """Take the schema from `version` to `target`, and record that, inside the caller's transaction."""
    if version < target:
        schema.migrate(tx, version, target, progress, _DIALECT)
        if version < 2 <= target:
            # On SQLite this index would keep stale copies of an alias. A server keeps those in any case.
            tx.run("CREATE INDEX keys_alias ON keys (alias)")
        tx.run("UPDATE habitus_schema SET version = ?", target)


def _create(tx: Tx) -> None:
    """Create the schema and the server's own tables, at version 0."""
    # IF NOT EXISTS would still need the right to create one, which a role that was given its schema lacks.
    if not tx.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'habitus'"):
        tx.run("CREATE SCHEMA habitus")
    for table, columns in _SERVER_TABLES.items():
        tx.run(f"CREATE TABLE habitus.{table} ({columns})")
    tx.run("INSERT INTO habitus_schema (version) VALUES (0)")


def diagnose(tx: Tx) -> Diagnosis:
    """Look for missing tables, damaged rows, invalid indexes, and tables that every role may use."""
    [(version, fsync)] = tx.rows("SELECT current_setting('server_version'), current_setting('fsync')")
    name = f"PostgreSQL {version.split()[0]}" + (", with fsync off" if fsync == "off" else "")
    problems = *_table_problems(tx), *_index_problems(tx), *_privilege_problems(tx)
    return Diagnosis(name, schema.VERSION, problems)


def _table_problems(tx: Tx) -> list[str]:
    """Report the tables that are missing, or if none is, the tables that have damaged rows."""
    if missing := {*schema.TABLES, *_SERVER_TABLES} - _tables(tx):
        return [f"the table {name} is missing" for name in sorted(missing)]
    try:
        tx.run(tx.begin_snapshot)
        return damaged_rows(tx)
    finally:
        tx.rollback()


def _index_problems(tx: Tx) -> list[str]:
    invalid = tx.rows(
        "SELECT relname FROM pg_index JOIN pg_class c ON c.oid = indexrelid"
        " WHERE NOT indisvalid AND relnamespace = to_regnamespace('habitus')"
    )
    return [f"the index {name} is invalid; REINDEX it" for (name,) in invalid]


def _privilege_problems(tx: Tx) -> list[str]:
    public = tx.rows(
        "SELECT DISTINCT relname FROM pg_class, aclexplode(relacl)"
        " WHERE grantee = 0 AND relnamespace = to_regnamespace('habitus') ORDER BY 1"
    )
    return [f"every role has rights on the table {name}; REVOKE them from PUBLIC" for (name,) in public]
