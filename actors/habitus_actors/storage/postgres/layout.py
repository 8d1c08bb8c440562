"""Our schema on the server: finding it, migrating it, and checking it."""

from habitus_codecs.errors import HabitusError

from .. import schema
from ..damage import damaged_rows
from ..store import Diagnosis, Tx

_MIGRATION_LOCK = int.from_bytes(b"habitus")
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


def prepare(tx: Tx, *, create: bool) -> None:
    """Inside the caller's transaction. Processes that start together take turns here."""
    tx.run("SELECT pg_advisory_xact_lock(?)", _MIGRATION_LOCK)
    tables = _tables(tx)
    if not tables:
        if not create:
            raise HabitusError("not-found", "no host has used this PostgreSQL database yet")
        _create(tx)
    elif "habitus_schema" not in tables:
        raise HabitusError("foreign-database", "the schema `habitus` holds tables that are not Habitus's")
    [(version,)] = tx.rows("SELECT version FROM habitus.habitus_schema")
    schema.require_known(version)
    if version < schema.VERSION:
        schema.migrate(tx, version, bytes="BYTEA", clustered="")
        tx.run("UPDATE habitus_schema SET version = ?", schema.VERSION)
    tx.run(
        "DELETE FROM commits WHERE id IN"
        f" (SELECT id FROM commits WHERE at < now() - interval '1 day' {tx.skip_locked})"
    )


def _create(tx: Tx) -> None:
    # IF NOT EXISTS would still need the right to create one, which a role that was given its schema lacks.
    if not tx.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'habitus'"):
        tx.run("CREATE SCHEMA habitus")
    for table, columns in _OWN.items():
        tx.run(f"CREATE TABLE habitus.{table} ({columns})")
    tx.run("INSERT INTO habitus_schema VALUES (0)")


def diagnose(tx: Tx) -> Diagnosis:
    [(version, fsync)] = tx.rows("SELECT current_setting('server_version'), current_setting('fsync')")
    problems = [f"the table {name} is missing" for name in sorted({*schema.TABLES, *_OWN} - _tables(tx))]
    problems = problems or damaged_rows(tx)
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
