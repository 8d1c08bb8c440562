"""What `App.health` reports."""

from typing import Literal

from msgspec import Struct

Queue = Literal["scopes", "ledger", "writer"]


class Health(Struct, frozen=True):
    """Whether this process is doing its job, and if not, why.

    Attributes:
        ok: Nothing is degraded.
        degraded: What is failing: `store` (see `store_failure`), `reviewer` (see `reviewer_failure`),
            `outbox` (see `stuck_outbox`), `backlog` (held asks or denials cannot be stored),
            or an actor, named as in `restarts`, that crashed more than five times in the last minute.
        restarts: Crashes since opening, by actor: `scopes`, `ledger`, `backlog`, `writer`, `maintenance`,
            `outbox` or `purger`.
        queues: Messages that wait for the scope actors, the entry actors and the writer.
        live_actors: Scope and entry actors in memory.
        dropped_events: Events that a slow reader has lost.
        pending_purges: Forgets whose bytes are still in the files. None if the database did not answer.
        outbox: Proposals and cancellations that the memory has not taken, or None for the same reason.
        stuck_outbox: How many of those have failed five times or more, or None for the same reason.
        held_asks: Asks that wait for the store.
        held_denials: Denials, revokes and pauses that wait for the store. They are already in force.
        store_failure: Why the database cannot be read or written, such as a full disk.
        reviewer_failure: Why the latest review gave no answer.
    """

    ok: bool
    degraded: tuple[str, ...]
    restarts: dict[str, int]
    queues: dict[Queue, int]
    live_actors: int
    dropped_events: int
    pending_purges: int | None = None
    outbox: int | None = None
    stuck_outbox: int | None = None
    held_asks: int = 0
    held_denials: int = 0
    store_failure: str | None = None
    reviewer_failure: str | None = None
