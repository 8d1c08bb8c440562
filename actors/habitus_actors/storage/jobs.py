"""The outbox's rows. Each is a job for the memory, which a host claims under a lease, then drops or retries.

A job lies in its scope's vault, since even the reason for a cancellation tells of a preference. A job that a
wipe or a deletion makes must outlive that vault. It is stored unencrypted, and holds no more than an id.
"""

from msgspec import Struct, json

from habitus_codecs.identity import USER_BYTES

from ..preferences.promotion import scope_of
from ..preferences.state import Job
from . import vaults
from .clock import PLAUSIBLE_STEP
from .store import Op, Read, Tx, decoded
from .vaults import Vault

UNSEALED = 0  # The `vault` column of an unencrypted job.
# The kinds of job. The highest goes first, so a removal also finds a record whose cancellation came too late.
PROPOSAL, REMOVAL, CANCELLATION = range(3)
REMOVAL_METHODS = "owner_deleted", "owner_erased"  # the optional methods of a `Memory`
_HELD_BACK_MS = 1000  # the least time for which a proposal waits behind its user's erasure


class Removal(Struct, frozen=True):
    """A job that tells a host's own memory to delete records.

    Attributes:
        id: The id of one record. If `erases` is set, it is a user's digest, with which all their ids start.
        erases: Whether the user was erased, so that all their records must go.
    """

    id: str
    erases: bool = False

    @property
    def method(self) -> str:
        """The name of the memory's method that takes this job."""
        deleted, erased = REMOVAL_METHODS
        return erased if self.erases else deleted


def is_heard(tx: Tx, removal: Removal) -> bool:
    """Tell whether the host has recorded that its memory has the method for this removal."""
    found = tx.rows("SELECT body FROM meta WHERE name = 'removals'")
    return any(removal.method.encode() in body for (body,) in found)


def user_of(promotion: str) -> bytes:
    """Return the digest of the user whom a promotion's id belongs to, or no bytes if the id is not ours."""
    return (scope_of(promotion) or b"")[:USER_BYTES]


def queue(tx: Tx, vault: Vault, job: Job, now: int) -> None:
    """Store a job in a scope's vault, due at once.

    A cancellation overwrites its proposal's row, and with it the names that the proposal held.
    """
    kind = PROPOSAL if job.cancel is None else CANCELLATION
    _put(tx, vault.alias, vault.hide(job.id.encode()), kind, due=now, body=vault.seal(job))


def queue_unsealed(tx: Tx, job: Job | Removal) -> None:
    """Store a cancellation or a removal outside any vault, due at once.

    It is due from time 0, since the time of the wipe would match that of the first row in the new vault.
    """
    if isinstance(job, Removal):
        id, kind = _removal_id(job.id), REMOVAL
    else:
        id, kind = job.id, CANCELLATION
    _put(tx, UNSEALED, id.encode(), kind, due=0, body=json.encode(job))


def _removal_id(id: str) -> str:
    """Return the row id for a removal, which must differ from that of the same record's cancellation."""
    return f"{id} removal"


def _put(tx: Tx, alias: int, id: bytes, kind: int, due: int, body: bytes) -> None:
    """Insert a job's row. An earlier job with this id is replaced, and loses its lease."""
    tx.run(
        "INSERT INTO outbox (vault, id, kind, due, attempts, body) VALUES (?, ?, ?, ?, 0, ?)"
        " ON CONFLICT (vault, id) DO UPDATE SET kind = excluded.kind, due = excluded.due, attempts = 0,"
        " lease = NULL, body = excluded.body",
        *(alias, id, kind, due, body),
    )


def drop(tx: Tx, vault: Vault, id: str) -> None:
    """Delete a promotion's job, whether it is in the vault or unencrypted."""
    for row in (vault.alias, vault.hide(id.encode())), (UNSEALED, id.encode()):
        tx.run("DELETE FROM outbox WHERE vault = ? AND id = ?", *row)


def undelivered(tx: Tx, vault: Vault) -> list[str]:
    """Return the ids of the promotions that have a job waiting in this vault."""
    found = tx.rows("SELECT id FROM outbox WHERE vault = ?", vault.alias)
    return [name.decode() for (id,) in found if (name := vault.reveal(id))]


def _erasure_due(tx: Tx, user: bytes) -> int | None:
    """Return when the notice of this user's erasure is next due, or None if none is waiting."""
    found = tx.rows(
        "SELECT due FROM outbox WHERE vault = ? AND id = ?", UNSEALED, _removal_id(user.hex()).encode()
    )
    return found[0][0] if found else None


class Claimed(Struct, frozen=True):
    """A job that this host may now deliver."""

    job: Job | Removal
    attempts: int  # including this one
    row: tuple[int, bytes]  # its primary key
    lease: bytes


class Claim(Op[Claimed | None], frozen=True):
    """Leases the next job that is due, with proposals last. Returns None if none can be delivered now.

    Attributes:
        until: When the job is due again, in case this host dies while it holds the job.
        lease: A random value, by which the holder later shows that the job is still its own.
    """

    now: int
    until: int
    lease: bytes

    def run(self, tx: Tx) -> Claimed | None:
        found = tx.rows(
            "SELECT vault, id, kind, attempts, body FROM outbox WHERE due <= ?"
            f" ORDER BY kind DESC, due LIMIT 1 {tx.skip_locked}",
            self.now,
        )
        if not found:
            return None
        [(alias, id, kind, attempts, body)] = found
        reschedule = "UPDATE outbox SET due = ?, lease = ?, attempts = ? WHERE vault = ? AND id = ?"
        if alias != UNSEALED:
            scope, vault = vaults.behind(tx, [alias]).get(alias, (b"", vaults.NOWHERE))
            body = vault.reveal(body)
            # A proposal waits behind its user's erasure, which would otherwise delete the new record too.
            erasure_due = _erasure_due(tx, scope[:USER_BYTES]) if kind == PROPOSAL else None
            if erasure_due is not None:
                tx.run(reschedule, max(erasure_due, self.now + _HELD_BACK_MS), None, attempts, alias, id)
                return None
        tx.run(reschedule, self.until, self.lease, attempts + 1, alias, id)
        job = decoded(body, Removal) if kind == REMOVAL else decoded(body, Job)
        # A damaged job keeps its lease, so that it shows as stuck and lets the others pass.
        return Claimed(job, attempts + 1, (alias, id), self.lease) if job else None


class Release(Op[None], frozen=True):
    """Ends a lease. It deletes the job, or with `retry_at` makes the job due again at that time.

    Nothing happens if the lease was lost, or if the proposal has since become a cancellation.
    """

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
    """Makes the job under a lease due again, because its holder is closing. That attempt does not count."""

    lease: bytes
    now: int

    def run(self, tx: Tx) -> None:
        tx.run(
            f"UPDATE outbox SET due = ?, lease = NULL, attempts = attempts - 1 WHERE {tx.row_address} IN"
            f" (SELECT {tx.row_address} FROM outbox WHERE lease = ? {tx.skip_locked})",
            *(self.now, self.lease),
        )


def make_far_jobs_due(tx: Tx, now: int) -> None:
    """Make each job due now that was scheduled while the clock was far ahead, and would wait for that day."""
    tx.run(
        f"UPDATE outbox SET due = ? WHERE {tx.row_address} IN"
        f" (SELECT {tx.row_address} FROM outbox WHERE due > ? {tx.skip_locked})",
        *(now, now + PLAUSIBLE_STEP),
    )


class NextDue(Read[int | None], frozen=True):
    """Returns the time at which the earliest job is due, or None if the outbox is empty."""

    def run(self, tx: Tx) -> int | None:
        due: int | None = tx.rows("SELECT min(due) FROM outbox")[0][0]
        return due
