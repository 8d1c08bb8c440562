"""Answers a question about a scope without the write lock, for when another process holds it."""

from msgspec.structs import replace

from habitus_codecs.messages import Inspect, Message, ReadScope, RenderOverlay

from ..preferences.decide import Ruling
from ..preferences.draft import Commit
from .scopes import Decide
from .store import Read, Tx


def only_reads(message: Message) -> bool:
    """Return whether a message changes nothing. A turn's overlay does: it records what the turn was shown."""
    return isinstance(message, ReadScope | Inspect) or (
        isinstance(message, RenderOverlay) and message.turn is None
    )


class Peek(Read[Ruling], frozen=True):
    """Runs a decision on a snapshot, and keeps only its answer.

    What has expired is left out of the answer. The next write stores that expiry, and emits its events.
    """

    decision: Decide

    def run(self, tx: Tx) -> Ruling:
        tx.run(tx.begin_snapshot)
        try:
            ruling = self.decision.plan(tx)
        finally:
            tx.rollback()
        # With no revision, no actor caches a state that was never stored.
        return replace(ruling, commit=Commit(self.decision.scope, 0, ruling.commit.now), events=[])
