"""The outbox's rows: claimed under a lease, then dropped or retried.

A job lies in its scope's vault, since even the reason of a cancellation tells of a preference. Only those
that a wipe or a deletion makes are not sealed, and they hold no more than an id.
"""

from msgspec import Struct, json

from habitus_codecs.identity import USER_BYTES

from ..preferences.promotion import scope_of
from ..preferences.state import Job
from . import vaults
from .clock import PLAUSIBLE_STEP
from .store import Op, Read, Tx, decoded
from .vaults import Vault

UNSEALED = 0  # in place of an alias
# The higher goes first, so that a removal also finds a record whose cancellation came too late.
PROPOSAL, REMOVAL, CANCELLATION = range(3)
REMOVAL_METHODS = "owner_deleted", "owner_erased"  # which a `Memory` may have
_HELD_BACK_MS = 1000


class Removal(Struct, frozen=True):
    """For a host's own memory: delete one record, or all whose ids start with `id`."""

    id: str
    erases: bool = False

    @property
    def method(self) -> str:
        return REMOVAL_METHODS[self.erases]


def is_heard(tx: Tx, removal: Removal) -> bool:
    """Whether the host's memory has the method for it."""
    found = tx.rows("SELECT body FROM meta WHERE name = 'removals'")
    return any(removal.method.encode() in body for (body,) in found)


def user_of(promotion: str) -> bytes:
    return (scope_of(promotion) or b"")[:USER_BYTES]


def queue(tx: Tx, vault: Vault, job: Job, now: int) -> None:
    """A cancellation takes its proposal's row, and with it the names that the proposal held."""
    kind = PROPOSAL if job.cancel is None else CANCELLATION
    _put(tx, vault.alias, vault.hide(job.id.encode()), kind, now, vault.seal(job))


def queue_unsealed(tx: Tx, job: Job | Removal) -> None:
    """Due from time 0: the moment of a wipe would match that of the first row in the new vault."""
    id, kind = (job.id, CANCELLATION) if isinstance(job, Job) else (_removal_id(job.id), REMOVAL)
    _put(tx, UNSEALED, id.encode(), kind, 0, json.encode(job))


def _removal_id(id: str) -> str:
    return f"{id} removal"


def _put(tx: Tx, alias: int, id: bytes, kind: int, due: int, body: bytes) -> None:
    tx.run(
        "INSERT INTO outbox (vault, id, kind, due, attempts, body) VALUES (?, ?, ?, ?, 0, ?)"
        " ON CONFLICT (vault, id) DO UPDATE SET kind = excluded.kind, due = excluded.due, attempts = 0,"
        " lease = NULL, body = excluded.body",
        *(alias, id, kind, due, body),
    )


def drop(tx: Tx, vault: Vault, id: str) -> None:
    """A promotion's job, whichever it has."""
    for row in (vault.alias, vault.hide(id.encode())), (UNSEALED, id.encode()):
        tx.run("DELETE FROM outbox WHERE vault = ? AND id = ?", *row)


def undelivered(tx: Tx, vault: Vault) -> list[str]:
    found = tx.rows("SELECT id FROM outbox WHERE vault = ?", vault.alias)
    return [name.decode() for (id,) in found if (name := vault.reveal(id))]


def _erasure_due(tx: Tx, user: bytes) -> int | None:
    """A proposal waits behind its user's erasure, which would otherwise delete its record too."""
    found = tx.rows(
        "SELECT due FROM outbox WHERE vault = ? AND id = ?", UNSEALED, _removal_id(user.hex()).encode()
    )
    return found[0][0] if found else None


class Claimed(Struct, frozen=True):
    job: Job | Removal
    attempts: int
    row: tuple[int, bytes]
    lease: bytes


class Claim(Op[Claimed | None], frozen=True):
    """The next job that is due, proposals last. If its holder dies, it is due again at `until`."""

    now: int
    until: int
    lease: bytes

    def run(self, tx: Tx) -> Claimed | None:
        found = tx.rows(
            "SELECT vault, id, kind, attempts, body FROM outbox WHERE due <= ?"
            f" ORDER BY kind DESC, due LIMIT 1 {tx.skip_locked}",
            self.now,
        )
        for alias, id, kind, attempts, body in found:
            change = "UPDATE outbox SET due = ?, lease = ?, attempts = ? WHERE vault = ? AND id = ?"
            if alias != UNSEALED:
                scope, vault = vaults.behind(tx, [alias]).get(alias, (b"", vaults.NOWHERE))
                body = vault.reveal(body)
                if kind == PROPOSAL and (due := _erasure_due(tx, scope[:USER_BYTES])) is not None:
                    tx.run(change, max(due, self.now + _HELD_BACK_MS), None, attempts, alias, id)
                    return None
            tx.run(change, self.until, self.lease, attempts + 1, alias, id)
            # A damaged job keeps its lease, so that it shows as stuck and lets the others pass.
            if job := decoded(body, Removal) if kind == REMOVAL else decoded(body, Job):
                return Claimed(job, attempts + 1, (alias, id), self.lease)
        return None


class Release(Op[None], frozen=True):
    """Does nothing if the lease was lost, or the proposal has since become a cancellation."""

    claimed: Claimed
    retry_at: int | None

    def user(self) -> bytes:
        return user_of(self.claimed.job.id)

    def run(self, tx: Tx) -> None:
        held, row = "WHERE vault = ? AND id = ? AND lease = ?", (*self.claimed.row, self.claimed.lease)
        if self.retry_at is None:
            tx.run(f"DELETE FROM outbox {held}", *row)
        else:
            tx.run(f"UPDATE outbox SET due = ?, lease = NULL {held}", self.retry_at, *row)


class GiveBack(Op[None], frozen=True):
    """Make a job due again, since its holder is closing. That attempt does not count."""

    lease: bytes
    now: int

    def run(self, tx: Tx) -> None:
        tx.run(
            f"UPDATE outbox SET due = ?, lease = NULL, attempts = attempts - 1 WHERE {tx.row_address} IN"
            f" (SELECT {tx.row_address} FROM outbox WHERE lease = ? {tx.skip_locked})",
            *(self.now, self.lease),
        )


def bring_back(tx: Tx, now: int) -> None:
    """A job that was queued or put off while the clock was far ahead would wait for that day."""
    tx.run(
        f"UPDATE outbox SET due = ? WHERE {tx.row_address} IN"
        f" (SELECT {tx.row_address} FROM outbox WHERE due > ? {tx.skip_locked})",
        *(now, now + PLAUSIBLE_STEP),
    )


class NextDue(Read[int | None], frozen=True):
    def run(self, tx: Tx) -> int | None:
        due: int | None = tx.rows("SELECT min(due) FROM outbox")[0][0]
        return due
