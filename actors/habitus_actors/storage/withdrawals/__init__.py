"""Repeats in a restored backup whatever the owners have taken back since the backup was made.

The source is the *present* database, which the restore is about to replace. Both databases have the same
secret, so an id means the same in both. Throughout this package, `then` names something from the backup, and
`now` its counterpart in the present database. Start reading at `carry`, below.

1. What was forgotten, erased, denied, rolled back, declined or deleted stays so.
2. What was merely learned since the backup is undone, since that is the point of a restore.
3. A later restore of a newer backup can still tell what was only undone from what was withdrawn.
4. Damage in one part of the present database does not keep the other parts from being read, and the backup
   stands in for the damaged part.
"""

from msgspec import Struct

from habitus_codecs.config import Config
from habitus_codecs.identity import USER_BYTES

from .. import jobs, vaults
from ..store import Tx, decoded, insert
from ..tables import OF_SCOPES, OF_USERS
from ..vaults import Vault
from .of_scopes import ScopeCarrier
from .of_users import carry_user
from .present import Present


class Carried(Struct, frozen=True):
    """What `carry` has taken out of the backup.

    Attributes:
        withheld: The number of learned entries that have been reset or removed since.
        forgotten: The number of scopes whose evidence has been forgotten since.
        is_complete: False if damage hid some part of the present database.
    """

    withheld: int
    forgotten: int
    is_complete: bool


def carry(replaced: Tx, backup: Tx) -> Carried:
    """Change `backup`, in the caller's transaction, so that every withdrawal in `replaced` holds in it."""
    present = Present(replaced)

    def copy(table: str, columns: str, on_conflict: str, where: str = "true") -> None:
        found = present.rows(f"SELECT {columns} FROM {table} WHERE {where}") or ()
        insert(backup, f"{table} ({columns})", found, f"ON CONFLICT {on_conflict}")

    [(config,)] = present.rows("SELECT body FROM meta WHERE name = 'config'") or [(b"",)]
    sound = "true" if decoded(config, Config) else "name <> 'config'"
    copy("meta", "name, body", "(name) DO UPDATE SET body = excluded.body", where=sound)
    scopes, withheld = ScopeCarrier(present, backup), 0
    for owner, alias, key in present.rows("SELECT id, alias, CAST(key AS BLOB) FROM keys") or ():
        source = _with_sound_key(present, Vault(alias, key), vaults.of(backup, owner))
        if len(owner) == USER_BYTES:
            withheld += carry_user(present, backup, owner, source)
        else:
            scopes.carry(owner, source)
    for table in "dead_ids", "dead_calls":
        copy(table, "id, at", "(id) DO UPDATE SET at = max(at, excluded.at)")
    # A host's own memory may not yet have been told of a forget, an erase or a deletion.
    copy("outbox", "vault, id, kind, due, attempts, body", "DO NOTHING", where=f"vault = {jobs.UNSEALED}")
    return Carried(withheld, scopes.forgotten, is_complete=not present.is_damaged)


def _with_sound_key(present: Present, now: Vault, then: Vault) -> Vault:
    """Return the vault that opens an owner's present rows: the backup's, if the present key is damaged."""
    if now.alias != then.alias or now.key == then.key:
        return now
    samples = (f"SELECT body FROM {table} WHERE vault = ? LIMIT 1" for table in OF_SCOPES | OF_USERS)
    bodies = (body for sql in samples for (body,) in present.rows(sql, now.alias) or ())
    return then if any(map(then.reveal, bodies)) else now
