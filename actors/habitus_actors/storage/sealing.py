"""The upgrade from schema 1 to 2, which encrypts every row and moves it into a vault."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from habitus_codecs.identity import USER_BYTES

from ..approvals.state import CallRecord, UserSettings
from ..preferences.state import Job, Receipt, ScopeState
from . import jobs, revisions, vaults
from .receipts import OPERATION_BYTES
from .store import Progress, Tx, decoded, insert
from .vaults import Vault

Row = tuple[object, ...]
Moved = Iterator[tuple[str, Row]]  # Each item is a new table with its columns, and a row to insert there.
_SCOPE_BYTES = 20


class _Mover:
    """Turns the rows of schema 1 into those of schema 2.

    Each public method is named after an old table. It takes the columns of one row of that table, and
    yields the new rows.
    """

    def __init__(self, tx: Tx) -> None:
        self._tx = tx

    def _vault(self, owner: bytes) -> Vault:
        """Return an owner's vault, and make it if need be. Nobody else writes, so the cache is current."""
        return self._tx.vaults.get(owner) or vaults.made(self._tx, owner)

    def _body(self, vault: Vault, body: object) -> bytes:
        """Encrypt an old body. An empty or mistyped one becomes a body that still cannot be decoded."""
        return vault.hide(body if body and isinstance(body, bytes) else b"?")

    def _unnamed_user(self, vault: Vault, at: int | None = 0) -> Moved:
        """Yield the row that says that a user has approvals. Schema 1 did not store their name."""
        yield "names (vault, at)", (vault.alias, at)

    def scopes(self, id: bytes, _revision: int, due: int | None, body: bytes) -> Moved:
        vault, state = self._vault(id), decoded(body, ScopeState)
        paused = state is None or state.fence.paused  # Forgetting a damaged scope must not start learning.
        row = vault.alias, revisions.draw(), due, int(paused), self._body(vault, body)
        yield "scopes (vault, revision, due, paused, body)", row

    def signals(self, scope: bytes, at: int, serial: int, body: bytes) -> Moved:
        vault = self._vault(scope)
        yield "signals (vault, at, serial, body)", (vault.alias, at, serial, self._body(vault, body))

    def history(self, scope: bytes, serial: int, body: bytes) -> Moved:
        vault = self._vault(scope)
        yield "history (vault, serial, body)", (vault.alias, serial, self._body(vault, body))

    def receipts(self, id: bytes, at: int, body: bytes | None) -> Moved:
        """Sort a receipt into one of three tables. A forget had left a receipt with no body."""
        if body is None:
            yield "dead_ids (id, at)", (id, at)
        elif len(id) == OPERATION_BYTES:
            owner = (decoded(body, Receipt) or Receipt()).fingerprint[:USER_BYTES]
            yield "operations (id, owner, at, body)", (id, owner, at, body)
        else:
            yield "receipts (vault, id, at, body)", self._by_id(id, _SCOPE_BYTES, at, body)

    def outbox(
        self, id: str, scope: bytes, cancels: int, due: int, attempts: int, _lease: bytes, body: bytes
    ) -> Moved:
        """Move a job into its scope's vault, unless a wipe of that scope made the job."""
        kind, job = jobs.CANCELLATION if cancels else jobs.PROPOSAL, decoded(body, Job)
        if job and job.cancel in ("forget", "owner-rotated"):
            row = jobs.UNSEALED, id.encode(), kind, body
        else:
            vault = self._vault(scope)
            row = vault.alias, vault.hide(id.encode()), kind, self._body(vault, body)
        yield "outbox (vault, id, kind, body, due, attempts)", (*row, due, attempts)

    def memories(self, id: str, scope: bytes, state: str, acknowledged: int, body: bytes) -> Moved:
        """Move a confirmed memory into its user's vault, and any other into its scope's."""
        vault = self._vault(scope[:USER_BYTES] if state == "confirmed" else scope)
        row = vault.alias, vault.hide(id.encode()), state, acknowledged, self._body(vault, body)
        yield "memories (vault, id, state, acknowledged, body)", row

    def choices(self, id: bytes, body: bytes) -> Moved:
        vault = self._vault(id)
        yield "choices (vault, body)", (vault.alias, self._body(vault, body))
        if decoded(body, UserSettings) != UserSettings(enabled=False):  # An erase leaves just that.
            yield from self._unnamed_user(vault, None)

    def entries(self, id: bytes, serial: int, at: int, body: bytes) -> Moved:
        yield "entries (vault, id, at, body, serial)", (*self._by_id(id, USER_BYTES, at, body), serial)
        yield from self._unnamed_user(self._vault(id[:USER_BYTES]))

    def audit(self, id: bytes, at: int, body: bytes) -> Moved:
        """Move an audit record, whose old id is its user's digest followed by its serial number."""
        vault, serial = self._vault(id[:USER_BYTES]), int.from_bytes(id[USER_BYTES:])
        yield "audit (vault, id, at, body)", (vault.alias, serial, at, self._body(vault, body))
        yield from self._unnamed_user(vault)

    def pins(self, id: bytes, at: int, body: bytes) -> Moved:
        """Move a call's record. An erase had left a blank record, which becomes a dead id."""
        record = decoded(body, CallRecord)
        if record == CallRecord():
            yield "dead_calls (id, at)", (id, at)
            return
        yield "pins (vault, id, at, body)", self._by_id(id, USER_BYTES, at, body)
        if record and record.candidates:
            yield from self._unnamed_user(self._vault(id[:USER_BYTES]))

    def sessions(self, id: bytes, at: int, body: bytes) -> Moved:
        yield "sessions (vault, id, at, body)", self._by_id(id, USER_BYTES, at, body)

    def _by_id(self, id: bytes, owner_bytes: int, at: int, body: bytes) -> Row:
        """Return the columns `vault, id, at, body` for a row whose old id starts with its owner's digest."""
        vault = self._vault(id[:owner_bytes])
        return vault.alias, vault.hide(id[owner_bytes:]), at, self._body(vault, body)


def seal(tx: Tx, tables: Sequence[str], progress: Progress) -> None:
    """Move the rows of each table `old_NAME` into the new tables, and drop the old one.

    Rows keep their order. If they were sorted by user, a stale copy's neighbours would give its owner away.
    """
    total = sum(tx.rows(f"SELECT count(*) FROM old_{table}")[0][0] for table in tables)
    mover, done = _Mover(tx), 0
    for table in tables:
        for page in tx.pages(f"SELECT * FROM old_{table}"):
            _move_page(tx, page, getattr(mover, table))
            done += len(page)
            progress(done, total)
        tx.run(f"DROP TABLE old_{table}")  # The next table then reuses its pages.


def _move_page(tx: Tx, page: Sequence[Row], move: Callable[..., Moved]) -> None:
    """Insert the new rows that `move` makes of a page of old ones."""
    by_table: defaultdict[str, list[Row]] = defaultdict(list)
    for old in page:
        for table, row in move(*old):
            by_table[table].append(row)
    for table, rows in by_table.items():
        if table.startswith("names"):  # Nearly every old row of a user yields this row again.
            insert(tx, table, list(dict.fromkeys(rows)), "ON CONFLICT DO NOTHING")
        else:
            insert(tx, table, rows)
