"""What the sealed tables hold. A wipe, the diagnosis and the export go by this, so none misses a table."""

from typing import NamedTuple

from habitus_codecs.approvals import AuditRecord
from habitus_codecs.memory import Proposal
from habitus_codecs.reports import Transition

from ..approvals.state import CallRecord, Entry, Session, UserSettings
from ..preferences.state import Evidence, Job, Receipt, ScopeState


class Sealed(NamedTuple):
    body: type[object]
    key: str  # its primary key


OF_SCOPES = {
    "scopes": Sealed(ScopeState, "vault"),
    "signals": Sealed(Evidence, "vault, at, serial"),
    "history": Sealed(Transition, "vault, serial"),
    "receipts": Sealed(Receipt, "vault, id"),
    "outbox": Sealed(Job, "vault, id"),
    "memories": Sealed(Proposal, "vault, id"),
}
OF_USERS = {
    "names": Sealed(str, "vault"),
    "choices": Sealed(UserSettings, "vault"),
    "entries": Sealed(Entry, "vault, id"),
    "audit": Sealed(AuditRecord, "vault, id"),
    "pins": Sealed(CallRecord, "vault, id"),
    "sessions": Sealed(Session, "vault, id"),
    "memories": OF_SCOPES["memories"],  # once confirmed, since it then outlives a forget
}
