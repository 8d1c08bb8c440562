"""Finds the rows that cannot be decoded, which a database's own checks do not see."""

from habitus_codecs.approvals import AuditRecord, LearnedEntry
from habitus_codecs.memory import Proposal
from habitus_codecs.reports import Transition

from ..approvals.state import Choice, Pin, Session
from ..preferences.state import Evidence, Job, Receipt, ScopeState
from .store import Tx, decoded

PAGE = 2000
# table -> its body, its key
_BODIES: dict[str, tuple[type[object], str]] = {
    "scopes": (ScopeState, "id"),
    "signals": (Evidence, "scope, at, serial"),
    "receipts": (Receipt, "id"),
    "history": (Transition, "scope, serial"),
    "outbox": (Job, "id"),
    "memories": (Proposal, "id"),
    "entries": (LearnedEntry, "id"),
    "pins": (Pin, "id"),
    "sessions": (Session, "id"),
    "audit": (AuditRecord, "id"),
    "choices": (Choice, "id"),
}


def damaged_rows(tx: Tx) -> list[str]:
    counts = {table: _count(tx, table, *shape) for table, shape in _BODIES.items()}
    return [f"damaged rows in {table}: {count}" for table, count in counts.items() if count]


def _count(tx: Tx, table: str, kind: type[object], key: str) -> int:
    count, where, after = 0, "", list[object]()
    while page := tx.rows(f"SELECT body, {key} FROM {table} {where} ORDER BY {key} LIMIT {PAGE}", *after):
        count += sum(body is not None and decoded(body, kind) is None for body, *_ in page)
        after = list(page[-1][1:])
        where = f"WHERE ({key}) > ({','.join('?' * len(after))})"
    return count
