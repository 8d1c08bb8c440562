"""Our schema on the server: finding it, migrating it, and checking it."""

import time

from habitus_codecs.errors import HabitusError

from .. import schema
from ..damage import damaged_rows
from ..store import Diagnosis, Progress, Tx

_DIALECT = schema.Dialect(bytes="BYTEA", clustered="", number="BIGINT")
_MIGRATION_LOCK = int.from_bytes(b"habitus")
_OPENING_LOCK = int.from_bytes(b"hbts")  # shared by all who are opening it, and so are no older host
_LEAVING = 2.0  # seconds that an upgrade waits for others to leave, or to show that they are opening it too
# What only a server needs, beside the shared tables.
_OWN = {
    "habitus_schema": "version BIGINT NOT NULL",
    # The row that a transaction locks to write a user's rows.
    "locks": "id BIGINT PRIMARY KEY",
    # The last batch that each connection committed, kept for a day.
    "commits": "id BYTEA PRIMARY KEY, batch BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL",
}


def _tables(tx: Tx) -> set[str]:
    found = tx.rows(
        "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
        " WHERE nspname = 'habitus' AND relkind NOT IN ('i', 'I')"
    )
    return {name for (name,) in found}


def enter(tx: Tx, *, create: bool) -> int:
    """Inside the caller's transaction. Processes that start together take turns here. Returns the version."""
    tx.run("SELECT pg_advisory_xact_lock_shared(?)", _OPENING_LOCK)
    # Many short statements, since an upgrade may outlast any timeout.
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
    """A host is known by its application name: our default, or the one that its URL gives, as ours does."""
    deadline = time.monotonic() + _LEAVING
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
    if version < target:
        schema.migrate(tx, version, target, progress, _DIALECT)
        if version < 2 <= target:  # SQLite must do without it; a server keeps old copies of a key anyway
            tx.run("CREATE INDEX keys_alias ON keys (alias)")
        tx.run("UPDATE habitus_schema SET version = ?", target)


def _create(tx: Tx) -> None:
    # IF NOT EXISTS would still need the right to create one, which a role that was given its schema lacks.
    if not tx.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'habitus'"):
        tx.run("CREATE SCHEMA habitus")
    for table, columns in _OWN.items():
        tx.run(f"CREATE TABLE habitus.{table} ({columns})")
    tx.run("INSERT INTO habitus_schema (version) VALUES (0)")


def diagnose(tx: Tx) -> Diagnosis:
    [(version, fsync)] = tx.rows("SELECT current_setting('server_version'), current_setting('fsync')")
    problems = [f"the table {name} is missing" for name in sorted({*schema.TABLES, *_OWN} - _tables(tx))]
    if not problems:
        try:
            tx.run(tx.begin_snapshot)
            problems = damaged_rows(tx)
        finally:
            tx.rollback()
    problems += [
        f"the index {name} is invalid; REINDEX it"
        for (name,) in tx.rows(
            "SELECT relname FROM pg_index JOIN pg_class c ON c.oid = indexrelid"
            " WHERE NOT indisvalid AND relnamespace = to_regnamespace('habitus')"
        )
    ]
    problems += [
        f"every role has rights on the table {name}; REVOKE them from PUBLIC"
        for (name,) in tx.rows(
            "SELECT DISTINCT relname FROM pg_class, aclexplode(relacl)"
            " WHERE grantee = 0 AND relnamespace = to_regnamespace('habitus') ORDER BY 1"
        )
    ]
    name = f"PostgreSQL {version.split()[0]}" + (", with fsync off" if fsync == "off" else "")
    return Diagnosis(name, schema.VERSION, tuple(problems))
