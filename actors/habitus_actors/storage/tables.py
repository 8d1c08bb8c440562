"""Lists the encrypted tables. A wipe, the diagnosis and the export go by this list, so none misses one."""

from typing import NamedTuple

from habitus_codecs.approvals import AuditRecord
from habitus_codecs.memory import Proposal
from habitus_codecs.reports import Transition

from ..approvals.state import CallRecord, Entry, Session, UserSettings
from ..preferences.state import Evidence, Job, Receipt, ScopeState


class SealedTable(NamedTuple):
    """A table whose rows lie in vaults."""

    body: type[object]  # what its `body` column decodes to
    primary_key: str  # its columns, of which `vault` is always the first


# The tables in a scope's vault, which a forget empties.
OF_SCOPES = {
    "scopes": SealedTable(ScopeState, "vault"),
    "signals": SealedTable(Evidence, "vault, at, serial"),
    "history": SealedTable(Transition, "vault, serial"),
    "receipts": SealedTable(Receipt, "vault, id"),
    "outbox": SealedTable(Job, "vault, id"),
    "memories": SealedTable(Proposal, "vault, id"),
}
# The tables in a user's own vault, which only an erase empties.
OF_USERS = {
    "names": SealedTable(str, "vault"),
    "choices": SealedTable(UserSettings, "vault"),
    "entries": SealedTable(Entry, "vault, id"),
    "audit": SealedTable(AuditRecord, "vault, id"),
    "pins": SealedTable(CallRecord, "vault, id"),
    "sessions": SealedTable(Session, "vault, id"),
    "memories": OF_SCOPES["memories"],  # A memory moves here once confirmed, to outlive a forget.
}
