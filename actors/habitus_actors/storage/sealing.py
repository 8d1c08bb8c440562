"""The step from schema 1 to 2: it moves every row into a vault."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from habitus_codecs.identity import USER_BYTES

from ..approvals.state import CallRecord, UserSettings
from ..preferences.state import Job, Receipt, ScopeState
from . import jobs, revisions, vaults
from .receipts import OPERATION_BYTES
from .store import Progress, Tx, decoded, insert
from .vaults import Vault

Moved = Iterator[tuple[str, tuple[object, ...]]]  # a table with its columns, and a row for it
_SCOPE_BYTES = 20


class _Mover:
    """A method for each old table, which takes one of its rows."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx

    def _vault(self, owner: bytes) -> Vault:
        return self._tx.vaults.get(owner) or vaults.made(self._tx, owner)  # nobody else is writing

    def _body(self, vault: Vault, body: object) -> bytes:
        """A damaged row stays damaged."""
        return vault.hide(body if body and isinstance(body, bytes) else b"?")

    def _has_data(self, vault: Vault, at: int | None = 0) -> Moved:
        yield "names (vault, at)", (vault.alias, at)

    def scopes(self, id: bytes, _: int, due: int | None, body: bytes) -> Moved:
        vault, state = self._vault(id), decoded(body, ScopeState)
        paused = state is None or state.fence.paused  # in doubt, forgetting it must not start learning
        row = vault.alias, revisions.draw(), due, int(paused), self._body(vault, body)
        yield "scopes (vault, revision, due, paused, body)", row

    def signals(self, scope: bytes, at: int, serial: int, body: bytes) -> Moved:
        vault = self._vault(scope)
        yield "signals (vault, at, serial, body)", (vault.alias, at, serial, self._body(vault, body))

    def history(self, scope: bytes, serial: int, body: bytes) -> Moved:
        vault = self._vault(scope)
        yield "history (vault, serial, body)", (vault.alias, serial, self._body(vault, body))

    def receipts(self, id: bytes, at: int, body: bytes | None) -> Moved:
        if body is None:
            yield "dead_ids (id, at)", (id, at)
        elif len(id) == OPERATION_BYTES:
            owner = (decoded(body, Receipt) or Receipt()).fingerprint[:USER_BYTES]
            yield "operations (id, owner, at, body)", (id, owner, at, body)
        else:
            yield "receipts (vault, id, at, body)", self._by_id(id, _SCOPE_BYTES, at, body)

    def outbox(
        self, id: str, scope: bytes, cancels: int, due: int, attempts: int, _: bytes, body: bytes
    ) -> Moved:
        kind, job = jobs.CANCELLATION if cancels else jobs.PROPOSAL, decoded(body, Job)
        row = jobs.UNSEALED, id.encode(), kind, body
        if not (job and job.cancel in ("forget", "owner-rotated")):
            vault = self._vault(scope)
            row = vault.alias, vault.hide(id.encode()), kind, self._body(vault, body)
        yield "outbox (vault, id, kind, body, due, attempts)", (*row, due, attempts)

    def memories(self, id: str, scope: bytes, state: str, acknowledged: int, body: bytes) -> Moved:
        vault = self._vault(scope[:USER_BYTES] if state == "confirmed" else scope)
        row = vault.alias, vault.hide(id.encode()), state, acknowledged, self._body(vault, body)
        yield "memories (vault, id, state, acknowledged, body)", row

    def choices(self, id: bytes, body: bytes) -> Moved:
        vault = self._vault(id)
        yield "choices (vault, body)", (vault.alias, self._body(vault, body))
        if decoded(body, UserSettings) != UserSettings(enabled=False):  # which is what an erase leaves
            yield from self._has_data(vault, None)

    def entries(self, id: bytes, serial: int, at: int, body: bytes) -> Moved:
        yield "entries (vault, id, at, body, serial)", (*self._by_id(id, USER_BYTES, at, body), serial)
        yield from self._has_data(self._vault(id[:USER_BYTES]))

    def audit(self, id: bytes, at: int, body: bytes) -> Moved:
        vault, serial = self._vault(id[:USER_BYTES]), int.from_bytes(id[USER_BYTES:])
        yield "audit (vault, id, at, body)", (vault.alias, serial, at, self._body(vault, body))
        yield from self._has_data(vault)

    def pins(self, id: bytes, at: int, body: bytes) -> Moved:
        if (pin := decoded(body, CallRecord)) == CallRecord():
            yield "dead_calls (id, at)", (id, at)
            return
        yield "pins (vault, id, at, body)", self._by_id(id, USER_BYTES, at, body)
        if pin and pin.entry:
            yield from self._has_data(self._vault(id[:USER_BYTES]))

    def sessions(self, id: bytes, at: int, body: bytes) -> Moved:
        yield "sessions (vault, id, at, body)", self._by_id(id, USER_BYTES, at, body)

    def _by_id(self, id: bytes, owner_bytes: int, at: int, body: bytes) -> tuple[object, ...]:
        vault = self._vault(id[:owner_bytes])
        return vault.alias, vault.hide(id[owner_bytes:]), at, self._body(vault, body)


# Choices come before the other approvals, since a name is kept for good beside one.
MOVED = (
    *("scopes", "signals", "history", "receipts", "outbox", "memories"),
    *("choices", "entries", "audit", "pins", "sessions"),
)


def seal(tx: Tx, progress: Progress) -> None:
    """Rows keep their order. Sorted by user, the neighbours of a stale copy would give its owner away."""
    total = sum(tx.rows(f"SELECT count(*) FROM old_{table}")[0][0] for table in MOVED)
    mover, done = _Mover(tx), 0
    for table in MOVED:
        move: Callable[..., Moved] = getattr(mover, table)
        for page in tx.pages(f"SELECT * FROM old_{table}"):
            moved: defaultdict[str, dict[Any, None]] = defaultdict(dict)
            for old in page:
                for target, row in move(*old):
                    moved[target][row] = None
            for target, rows in moved.items():
                insert(tx, target, list(rows), "ON CONFLICT DO NOTHING" if target.startswith("names") else "")
            done += len(page)
            progress(done, total)
        tx.run(f"DROP TABLE old_{table}")  # now, so that the next table takes its pages
