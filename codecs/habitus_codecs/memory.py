"""The contract between a promotion and the memory that asks its owner."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from .identity import Lineage

TEXT = "Retain information the owner explicitly confirms for long-term memory."

Terminal = Literal["confirmed", "rejected", "expired", "conflicted", "stale-owner"]
CancelReason = Literal["forget", "owner-rotated", "superseded", "expired"]
Acknowledgement = Literal["applied", "replayed", "cancelled", "conflict"]


class Proposal(Struct, frozen=True):
    """A request that the memory ask the owner to approve one fixed sentence.

    Attributes:
        id: Opaque, and the same at each delivery.
        user: Whom to ask.
        workspace: Where the evidence was given.
        preset: The preset under which it was given.
        owner_generation: The scope's generation at the time. It rises when the owner rotates.
        key: Always `memory.retention`.
        value: Always `long-term`.
        text: The sentence to show, and to keep if they approve.
        confidence_bps: How strongly the evidence supports it.
        contradiction_bps: The share of the evidence that is against it.
        supporting_signals: How often the owner has chosen it.
        channels: In how many of the two ways: `/feedback` and `Owner.choose`.
        observed_at: When it was proposed.
        deadline_at: When it expires unanswered, at most 7 days later.
        lineage: For `App.host.owner_fence`. It stands for the owner without naming them, and only the Host
            operations accept it. None for a proposal that was stored with schema 1.
    """

    id: str
    user: str
    workspace: str
    preset: str
    owner_generation: int
    key: str
    value: str
    text: str
    confidence_bps: int
    contradiction_bps: int
    supporting_signals: int
    channels: int
    observed_at: int
    deadline_at: int
    lineage: Lineage | None = None


class ProposalResult(Struct, frozen=True):
    """How a proposal ended. `confirmed` counts only with the id of the committed record."""

    id: str
    outcome: Terminal
    record_id: str | None = None


class MemoryRecord(Struct, frozen=True):
    """A proposal in the built-in memory."""

    proposal: Proposal
    state: Literal["pending"] | Terminal


class Memory(Protocol):
    """A host's own long-term memory, for `open(memory=...)`. It asks the owner to approve each `Proposal`.

    Calls come at least once, from any process, and are tried again when they raise or hang.

    A memory may have two more methods, and is then told what its owner has removed:

    - `async def owner_deleted(self, id: str)`: delete the record of this proposal, if there is one.
    - `async def owner_erased(self, prefix: str)`: delete all that is held of every proposal whose id starts
      with `prefix`. Those are one user's, whose name Habitus no longer knows.
    """

    async def propose(self, proposal: Proposal) -> None:
        """Durably queue the owner's approval. Ignore an id that was proposed or cancelled before."""

    async def cancel(self, id: str, reason: CancelReason) -> Literal["cancelled", "already-confirmed"]:
        """Withdraw a proposal, also one that has not arrived yet. A committed record stays."""

    async def results(self, limit: int) -> Sequence[ProposalResult]:
        """Return up to `limit` proposals that have ended, and whose results are not yet acknowledged."""

    async def acknowledge(self, id: str, status: Acknowledgement) -> None:
        """Stop listing this result."""
