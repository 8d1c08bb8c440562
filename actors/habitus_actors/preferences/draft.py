"""One decision in the making: the state that it started from, and the write-set that it builds."""

from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.catalog import Catalog
from habitus_codecs.config import PreferenceConfig
from habitus_codecs.errors import HabitusError
from habitus_codecs.reports import Event, Offer, Transition

from .state import Evidence, Hypothesis, Job, Receipt, ScopeState, Topic, everywhere_of


class Rulebook(Struct, frozen=True):
    """The settings that the rules depend on: the host's limits, and the keys that can be learned."""

    config: PreferenceConfig
    catalog: Catalog


class Rows(Protocol):
    """What a rule may read beyond a scope's state.

    The store answers from its tables. The actor answers from its cache, and raises if the cache cannot tell.
    """

    def receipt(self, id: bytes) -> Receipt | None:
        """Return the stored receipt of this id, or None if the id is new."""

    def signals(self, after: int, through: int | None, limit: int | None) -> Sequence[Evidence]:
        """Return the stored signals between two times, oldest first. None sets no bound."""

    def consent(self, generation: int) -> str | None:
        """Return the id of the record that this owner of the scope has approved in the built-in memory."""

    def can_remove(self) -> bool:
        """Return whether the host's own memory can be told to delete a record."""

    def confirmed(self, now: int) -> int:
        """Return the time by which something may be ended for good. It lags while the clock is in doubt."""

    def everywhere(self) -> "Stored | None":
        """Return the user's scope for everywhere, or None if its row is damaged."""


class Stored(Struct, frozen=True):
    """A scope as the store holds it."""

    rows: Rows
    revision: int
    state: ScopeState


class Commit(Struct):
    """All that one decision writes. It applies only if the scope is still at `revision`.

    Attributes:
        state: The new state. With None nothing is written, and the revision is only checked.
        due: When maintenance next has work in this scope.
        wipe: Delete the scope's rows before the rest is written.
        purge: Also scrub the deleted bytes from the database's files.
        added: Receipts whose ids must be new.
        changed: Receipts that replace stored ones.
        signals: Signals to store.
        swept: Delete the stored signals up to and including this one.
        history: Changes of phase, each with its number.
        jobs: Proposals and cancellations for the outbox.
        finished: The id of an outbox job to drop.
        withdrawn: The id of an approved record to delete from the memory.
        everywhere: A commit for the user's scope for everywhere. Both commits apply, or neither.
    """

    scope: bytes
    revision: int
    now: int
    state: ScopeState | None = None
    due: int | None = None
    wipe: bool = False
    purge: bool = False
    added: dict[bytes, Receipt] = {}
    changed: dict[bytes, Receipt] = {}
    signals: list[Evidence] = []
    swept: Evidence | None = None
    history: list[tuple[int, Transition]] = []
    jobs: list[Job] = []
    finished: str | None = None
    withdrawn: str | None = None
    everywhere: "Commit | None" = None


class Draft:
    """The working copy of a scope that the rules read and change while they decide on one message.

    States are frozen, so each change replaces `state`. Nothing is stored unless the decision ends well.

    Attributes:
        decayed_through: Evidence up to this time has decayed to nothing.
        events: What to tell the host after the commit.
        reply_language: The language to reply to a command in, if not the one in force.
        everywhere_draft: The draft of the user's scope for everywhere, once this decision changes it.
    """

    __slots__ = (
        "_stored_everywhere",
        "catalog",
        "commit",
        "config",
        "decayed_through",
        "events",
        "everywhere_draft",
        "now",
        "reply_language",
        "rows",
        "state",
    )

    def __init__(
        self, rules: Rulebook, rows: Rows, state: ScopeState, commit: Commit, everywhere: Stored | None = None
    ) -> None:
        self.config, self.catalog, self.rows = rules.config, rules.catalog, rows
        self.state = state
        self.commit = commit
        self.now = commit.now
        self.decayed_through = commit.now - rules.config.signal_ttl_ms
        self.events: list[Event] = []
        self.reply_language: str | None = None
        self._stored_everywhere = everywhere
        self.everywhere_draft: Draft | None = None

    @property
    def everywhere(self) -> ScopeState | None:
        """The state of the user's scope for everywhere. None if it is damaged, or if this is that scope."""
        source = self.everywhere_draft or self._stored_everywhere
        return source.state if source else None

    def edit_everywhere(self) -> "Draft":
        """Return the draft of the user's scope for everywhere, which is then committed with this one."""
        if self.everywhere_draft is None:
            stored = self._stored_everywhere
            if stored is None:
                raise HabitusError("unavailable", "the choices for everywhere are damaged; forget them")
            rules = Rulebook(self.config, self.catalog)
            commit = Commit(everywhere_of(self.commit.scope), stored.revision, self.now)
            self.everywhere_draft = Draft(rules, stored.rows, stored.state, commit)
        return self.everywhere_draft

    @property
    def running(self) -> bool:
        """Whether learning is enabled by the host, and not paused by the owner."""
        return self.config.enabled and not self.state.fence.paused

    def update(self, **changes: Any) -> None:
        """Set fields of the state."""
        self.state = replace(self.state, **changes)

    def update_fence(self, **changes: Any) -> None:
        """Set fields of the state's fence."""
        self.state = replace(self.state, fence=replace(self.state.fence, **changes))

    def update_topic(self, key: str, **changes: Any) -> None:
        """Set fields of a key's topic, which is created if the key has none."""
        topics = self.state.topics
        self.update(topics={**topics, key: replace(topics.get(key) or Topic(), **changes)})

    def put_hypothesis(self, key: str, hypothesis: Hypothesis) -> None:
        """Replace the key's hypothesis for the same value."""
        self.update_topic(key, hypotheses={**self.state.topics[key].hypotheses, hypothesis.value: hypothesis})

    def next_serial(self) -> int:
        """Take a number that this scope has never used."""
        self.update_fence(serial=self.state.fence.serial + 1)
        return self.state.fence.serial

    def receipt(self, id: bytes) -> Receipt | None:
        """Return the id's receipt as this decision has left it so far, or None if the id is new."""
        return self.commit.added.get(id) or self.commit.changed.get(id) or self.rows.receipt(id)

    def keep_receipt(self, id: bytes, receipt: Receipt) -> None:
        """Add a receipt to the commit, as a new row or in place of the stored one."""
        if id in self.commit.added or self.rows.receipt(id) is None:
            self.commit.added[id] = receipt
        else:
            self.commit.changed[id] = receipt
        if not self.state.used:
            self.update(used=True)

    def emit(
        self, kind: Any, key: str, value: str | None, detail: str | None, offer: Offer | None = None
    ) -> None:
        """Queue an event for the host. A scope without evidence stores no names, and so emits nothing."""
        if names := self.state.names:
            self.events.append(
                Event(kind, self.now, names.user, names.workspace, names.preset, key, value, detail, offer)
            )
