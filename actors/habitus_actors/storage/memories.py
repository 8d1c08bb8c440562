"""The rows of the built-in memory: proposals, and how their owners have answered them.

A proposal lies in its scope's vault, so a forget deletes it. Once the owner confirms it, it moves to the
user's own vault, and stays until they delete it or are erased.
"""

import re
from typing import Any, Literal, NamedTuple

from habitus_codecs.errors import HabitusError
from habitus_codecs.memory import MemoryRecord, Proposal, ProposalResult, Terminal

from ..preferences.promotion import OPEN, scope_of
from . import clock, states, vaults
from .jobs import Removal, is_heard, queue_unsealed, user_of
from .store import Op, Read, Tx, under
from .vaults import Vault

_PROMOTION_ID = re.compile(r"[0-9a-f]{40}-[0-9]+")  # a scope's digest, and a serial number
_ROW = "vault = ? AND id = ?"


class _Found(NamedTuple):
    """A proposal's row, and the vault that it lies in."""

    vault: Vault
    state: Any  # "pending", or how the proposal ended
    body: bytes


def _row(vault: Vault, id: str) -> tuple[int, bytes]:
    """Return the parameters for `_ROW`, which selects one proposal in a vault."""
    return vault.alias, vault.hide(id.encode())


def _put(tx: Tx, vault: Vault, proposal: Proposal, state: str) -> None:
    """Insert a proposal whose result is not yet acknowledged, unless the vault has it already."""
    tx.run(
        "INSERT INTO memories (vault, id, state, acknowledged, body) VALUES (?, ?, ?, 0, ?)"
        " ON CONFLICT DO NOTHING",
        *(*_row(vault, proposal.id), state, vault.seal(proposal)),
    )


def _delete(tx: Tx, vault: Vault, id: str) -> bool:
    """Delete a proposal's row, and tell whether there was one."""
    return tx.run(f"DELETE FROM memories WHERE {_ROW}", *_row(vault, id)) > 0


def _find(tx: Tx, id: str) -> _Found | None:
    """Look for a proposal in its user's vault, and then in its scope's."""
    for owner in user_of(id), scope_of(id) or b"":
        vault = vaults.of(tx, owner)
        if found := tx.rows(f"SELECT state, body FROM memories WHERE {_ROW}", *_row(vault, id)):
            [(state, body)] = found
            return _Found(vault, state, body)
    return None


def confirmed(tx: Tx, vault: Vault) -> list[Proposal]:
    """Return the confirmed memories in a user's own vault, without any that is damaged."""
    found = tx.rows("SELECT body FROM memories WHERE vault = ?", vault.alias)
    return [proposal for (body,) in found if (proposal := vault.open(body, Proposal))]


def awaits(tx: Tx, vault: Vault, id: str) -> bool:
    """Tell whether a proposal in this vault still waits for its owner's answer."""
    return bool(tx.rows(f"SELECT 1 FROM memories WHERE {_ROW} AND state = 'pending'", *_row(vault, id)))


def mark_stale(tx: Tx, vault: Vault, id: str) -> None:
    """Leave a blank row for a proposal whose scope has changed its owner.

    Whoever answers that proposal is then told `stale-owner`, and learns nothing else.
    """
    blank = Proposal(
        id=id,
        user="",
        workspace="",
        preset="",
        owner_generation=0,
        key="",
        value="",
        text="",
        confidence_bps=0,
        contradiction_bps=0,
        supporting_signals=0,
        channels=0,
        observed_at=0,
        deadline_at=0,
    )
    _put(tx, vault, blank, "stale-owner")


def _is_open(tx: Tx, id: str) -> bool:
    """Tell whether the proposal's scope still waits for an answer to it.

    By reading the scope itself, this memory sees a forget or a change of mind before the outbox delivers it.
    """
    promotion = states.load(tx, scope_of(id) or b"")[0].sound.promotion
    return promotion is not None and promotion.id == id and promotion.state in OPEN


class Propose(Op[None], frozen=True):
    """Stores a proposal for its owner to answer, unless it is known already or no longer open.

    If this owner of the scope has a confirmed memory already, the proposal ends at once, as `conflicted`.
    """

    proposal: Proposal

    def user(self) -> bytes:
        return user_of(self.proposal.id)

    def run(self, tx: Tx) -> None:
        id, scope = self.proposal.id, scope_of(self.proposal.id)
        if scope is None or not _is_open(tx, id) or _find(tx, id):
            return
        held = confirmed(tx, vaults.of(tx, self.user()))
        generations = {other.owner_generation for other in held if scope_of(other.id) == scope}
        state = "conflicted" if self.proposal.owner_generation in generations else "pending"
        _put(tx, vaults.of(tx, scope), self.proposal, state)


class Cancel(Op[Literal["cancelled", "already-confirmed"]], frozen=True):
    """Deletes a proposal that is still pending. One that its owner has confirmed stays."""

    id: str

    def user(self) -> bytes:
        return user_of(self.id)

    def run(self, tx: Tx) -> Literal["cancelled", "already-confirmed"]:
        found = _find(tx, self.id)
        if found and found.state == "pending":
            _delete(tx, found.vault, self.id)
        return "already-confirmed" if found and found.state == "confirmed" else "cancelled"


class Results(Read[list[ProposalResult]], frozen=True):
    """Returns how proposals have ended, for up to `limit` whose result is not yet acknowledged."""

    limit: int

    def run(self, tx: Tx) -> list[ProposalResult]:
        found = tx.rows(
            "SELECT vault, id, state FROM memories WHERE acknowledged = 0 AND state <> 'pending' LIMIT ?",
            self.limit,
        )
        owners = vaults.behind(tx, [alias for alias, _, _ in found])
        results = []
        for alias, sealed_id, state in found:
            _, vault = owners.get(alias, (b"", vaults.NOWHERE))
            if id := vault.reveal(sealed_id).decode():  # A damaged id is empty.
                results.append(ProposalResult(id, state, id if state == "confirmed" else None))
        return results


class Acknowledge(Op[None], frozen=True):
    """Notes that a proposal's scope has heard its result. The row stays only if it is still of use."""

    id: str

    def user(self) -> bytes:
        return user_of(self.id)

    def run(self, tx: Tx) -> None:
        found = _find(tx, self.id)
        if found is None:
            return
        if found.state in ("confirmed", "stale-owner"):
            tx.run(f"UPDATE memories SET acknowledged = 1 WHERE {_ROW}", *_row(found.vault, self.id))
        else:
            _delete(tx, found.vault, self.id)


class Answering(Op[MemoryRecord], frozen=True):
    """Stores the owner's approval or rejection, and returns the outcome. The first answer stands."""

    owner: bytes
    id: str
    approve: bool
    now: int

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> MemoryRecord:
        found = _find(tx, self.id)
        if found is None or user_of(self.id) != self.owner:
            raise HabitusError("not-found", "this user has no memory proposal with that id")
        proposal = found.vault.require(found.body, Proposal)
        if found.state != "pending":
            return MemoryRecord(proposal, found.state)
        if clock.confirmed(tx, self.now) < proposal.deadline_at <= self.now:
            return MemoryRecord(proposal, "expired")  # This is not stored, since the clock may come back.
        outcome = self._outcome(tx, proposal)
        _delete(tx, found.vault, self.id)
        _put(tx, vaults.made(tx, self.owner) if outcome == "confirmed" else found.vault, proposal, outcome)
        return MemoryRecord(proposal, outcome)

    def _outcome(self, tx: Tx, proposal: Proposal) -> Terminal:
        """Return how a pending proposal ends. The answer counts only if it is in time, and still wanted."""
        if proposal.deadline_at <= self.now:
            return "expired"
        if not _is_open(tx, self.id):
            return "conflicted"
        return "confirmed" if self.approve else "rejected"


class Deleting(Op[None], frozen=True):
    """Deletes a confirmed memory here, and queues its removal from a host's own memory that can do that."""

    owner: bytes
    id: str

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> None:
        deleted = _delete(tx, vaults.of(tx, self.owner), self.id)
        is_theirs = _PROMOTION_ID.fullmatch(self.id) and user_of(self.id) == self.owner
        if is_theirs and is_heard(tx, Removal(self.id)):
            queue_unsealed(tx, Removal(self.id))
        elif not deleted:
            raise HabitusError(
                "not-found", "this user has no confirmed memory with that id that Habitus can delete"
            )


class Records(Read[list[MemoryRecord]], frozen=True):
    """Returns what a user has confirmed, and what still awaits their answer. A damaged row is left out."""

    owner: bytes
    now: int

    def run(self, tx: Tx) -> list[MemoryRecord]:
        records = []
        for alias, key, state, body in tx.rows(
            "SELECT alias, key, state, body FROM keys JOIN memories ON vault = alias"
            " WHERE keys.id BETWEEN ? AND ?",
            *under(self.owner),
        ):
            if (proposal := Vault(alias, key).open(body, Proposal)) is None:
                continue
            waiting = state == "pending" and proposal.deadline_at > self.now and _is_open(tx, proposal.id)
            if waiting or state == "confirmed":
                records.append(MemoryRecord(proposal, state))
        return sorted(records, key=lambda record: record.proposal.id)
