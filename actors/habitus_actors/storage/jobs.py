"""The outbox's rows: claimed under a lease, then dropped or retried."""

from msgspec import Struct

from habitus_codecs.identity import USER_BYTES

from ..preferences.promotion import scope_of
from ..preferences.state import Job
from .store import Op, Read, Tx, decoded


def user_of(promotion: str) -> bytes:
    return (scope_of(promotion) or b"")[:USER_BYTES]


class Claimed(Struct, frozen=True):
    job: Job
    attempts: int


class Claim(Op[Claimed | None], frozen=True):
    """The next job that is due, cancellations first. If its holder dies, it is due again at `until`."""

    now: int
    until: int
    lease: bytes

    def run(self, tx: Tx) -> Claimed | None:
        found = tx.rows(
            "SELECT id, attempts, body FROM outbox WHERE due <= ?"
            f" ORDER BY cancels DESC, due LIMIT 1 {tx.skip_locked}",
            self.now,
        )
        for id, attempts, body in found:
            tx.run(
                "UPDATE outbox SET due = ?, lease = ?, attempts = attempts + 1 WHERE id = ?",
                self.until,
                self.lease,
                id,
            )
            # A damaged job keeps its lease, so that it shows as stuck and lets the others pass.
            if job := decoded(body, Job):
                return Claimed(job, attempts + 1)
        return None


class Release(Op[None], frozen=True):
    """Does nothing if the lease was lost, or the proposal has since become a cancellation."""

    id: str
    lease: bytes
    retry_at: int | None

    def user(self) -> bytes:
        return user_of(self.id)

    def run(self, tx: Tx) -> None:
        if self.retry_at is None:
            tx.run("DELETE FROM outbox WHERE id = ? AND lease = ?", self.id, self.lease)
        else:
            tx.run(
                "UPDATE outbox SET due = ?, lease = NULL WHERE id = ? AND lease = ?",
                self.retry_at,
                self.id,
                self.lease,
            )


class NextDue(Read[int | None], frozen=True):
    def run(self, tx: Tx) -> int | None:
        due: int | None = tx.rows("SELECT min(due) FROM outbox")[0][0]
        return due
