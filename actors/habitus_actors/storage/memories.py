"""The rows of the built-in memory. One lies in its scope's vault, and once confirmed in its user's."""

import re
from typing import Any, Literal

from habitus_codecs.errors import HabitusError
from habitus_codecs.memory import MemoryRecord, Proposal, ProposalResult

from ..preferences.promotion import OPEN, scope_of
from . import clock, states, vaults
from .jobs import Removal, is_heard, queue_unsealed, user_of
from .store import Op, Read, Tx, under
from .vaults import Vault

_PROMOTION = re.compile(r"[0-9a-f]{40}-[0-9]+")
_ROW = "vault = ? AND id = ?"


def _row(vault: Vault, id: str) -> tuple[int, bytes]:
    return vault.alias, vault.hide(id.encode())


def _put(tx: Tx, vault: Vault, proposal: Proposal, state: str) -> None:
    tx.run(
        "INSERT INTO memories (vault, id, state, acknowledged, body) VALUES (?, ?, ?, 0, ?)"
        " ON CONFLICT DO NOTHING",
        *(*_row(vault, proposal.id), state, vault.seal(proposal)),
    )


def _find(tx: Tx, id: str) -> tuple[Vault, Any, bytes]:
    """Its vault, state and body. The state is None if there is no such row."""
    for owner in user_of(id), scope_of(id) or b"":
        vault = vaults.of(tx, owner)
        for state, body in tx.rows(f"SELECT state, body FROM memories WHERE {_ROW}", *_row(vault, id)):
            return vault, state, body
    return vaults.NOWHERE, None, b""


def confirmed(tx: Tx, vault: Vault) -> list[Proposal]:
    """Of a user's vault. One that is damaged is left out."""
    found = tx.rows("SELECT body FROM memories WHERE vault = ?", vault.alias)
    return [proposal for (body,) in found if (proposal := vault.open(body, Proposal))]


def awaits(tx: Tx, vault: Vault, id: str) -> bool:
    return bool(tx.rows(f"SELECT 1 FROM memories WHERE {_ROW} AND state = 'pending'", *_row(vault, id)))


def mark_stale(tx: Tx, vault: Vault, id: str) -> None:
    """Whoever answers the last owner's proposal is told so, and nothing else."""
    _put(tx, vault, Proposal(id, "", "", "", 0, "", "", "", 0, 0, 0, 0, 0, 0), "stale-owner")


def _is_open(tx: Tx, id: str) -> bool:
    """Sharing the database lets this memory see a forget, a rotation or a supersession at once."""
    promotion = states.load(tx, scope_of(id) or b"")[0].sound.promotion
    return promotion is not None and promotion.id == id and promotion.state in OPEN


class Propose(Op[None], frozen=True):
    proposal: Proposal

    def user(self) -> bytes:
        return user_of(self.proposal.id)

    def run(self, tx: Tx) -> None:
        id, scope = self.proposal.id, scope_of(self.proposal.id)
        if scope and _is_open(tx, id) and _find(tx, id)[1] is None:
            held = confirmed(tx, vaults.of(tx, self.user()))
            owners = {other.owner_generation for other in held if scope_of(other.id) == scope}
            state = "conflicted" if self.proposal.owner_generation in owners else "pending"
            _put(tx, vaults.of(tx, scope), self.proposal, state)


class Cancel(Op[Literal["cancelled", "already-confirmed"]], frozen=True):
    id: str

    def user(self) -> bytes:
        return user_of(self.id)

    def run(self, tx: Tx) -> Literal["cancelled", "already-confirmed"]:
        vault, state, _ = _find(tx, self.id)
        if state == "pending":
            tx.run(f"DELETE FROM memories WHERE {_ROW}", *_row(vault, self.id))
        return "already-confirmed" if state == "confirmed" else "cancelled"


class Results(Read[list[ProposalResult]], frozen=True):
    limit: int

    def run(self, tx: Tx) -> list[ProposalResult]:
        found = tx.rows(
            "SELECT vault, id, state FROM memories WHERE acknowledged = 0 AND state <> 'pending' LIMIT ?",
            self.limit,
        )
        held = vaults.behind(tx, [row[0] for row in found])
        ended = [(held[alias][1].reveal(id).decode(), state) for alias, id, state in found if alias in held]
        return [ProposalResult(id, state, id if state == "confirmed" else None) for id, state in ended if id]


class Acknowledge(Op[None], frozen=True):
    id: str

    def user(self) -> bytes:
        return user_of(self.id)

    def run(self, tx: Tx) -> None:
        vault, state, _ = _find(tx, self.id)
        stays = state in ("confirmed", "stale-owner")
        change = "UPDATE memories SET acknowledged = 1" if stays else "DELETE FROM memories"
        tx.run(f"{change} WHERE {_ROW}", *_row(vault, self.id))


class Answering(Op[MemoryRecord], frozen=True):
    """The owner's approval or rejection. The first answer stands."""

    owner: bytes
    id: str
    approve: bool
    now: int

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> MemoryRecord:
        vault, state, body = _find(tx, self.id)
        if state is None or user_of(self.id) != self.owner:
            raise HabitusError("not-found", "this user has no memory proposal with that id")
        proposal = vault.require(body, Proposal)
        if state == "pending":
            if clock.confirmed(tx, self.now) < proposal.deadline_at <= self.now:
                return MemoryRecord(proposal, "expired")  # It is not stored, since the clock may come back.
            if proposal.deadline_at <= self.now:
                state = "expired"
            elif not _is_open(tx, self.id):
                state = "conflicted"
            else:
                state = "confirmed" if self.approve else "rejected"
            tx.run(f"DELETE FROM memories WHERE {_ROW}", *_row(vault, self.id))
            _put(tx, vaults.made(tx, self.owner) if state == "confirmed" else vault, proposal, state)
        return MemoryRecord(proposal, state)


class Deleting(Op[None], frozen=True):
    """A confirmed memory, here or in the host's own."""

    owner: bytes
    id: str

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> None:
        deleted = tx.run(f"DELETE FROM memories WHERE {_ROW}", *_row(vaults.of(tx, self.owner), self.id))
        is_theirs = _PROMOTION.fullmatch(self.id) and user_of(self.id) == self.owner
        if is_theirs and is_heard(tx, Removal(self.id)):
            queue_unsealed(tx, Removal(self.id))
        elif not deleted:
            raise HabitusError(
                "not-found", "this user has no confirmed memory with that id that Habitus can delete"
            )


class Records(Read[list[MemoryRecord]], frozen=True):
    """What a user has confirmed, and what still awaits their answer. A damaged row is left out."""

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
