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
    config: PreferenceConfig
    catalog: Catalog


class Rows(Protocol):
    """A scope's rows beyond its state. The actor answers from its cache, the store from its tables."""

    def receipt(self, id: bytes) -> Receipt | None: ...

    def signals(self, after: int, through: int | None, limit: int | None) -> Sequence[Evidence]:
        """Oldest first."""

    def consent(self, generation: int) -> str | None:
        """The id of the record that this owner of the scope has approved in the built-in memory."""

    def can_remove(self) -> bool:
        """Whether the host's own memory can be told to delete a record."""

    def confirmed(self, now: int) -> int:
        """The time by which something may be ended for good. It lags while the clock is in doubt."""

    def everywhere(self) -> "Stored | None":
        """The user's scope for everywhere. None if its row is damaged."""


class Stored(Struct, frozen=True):
    """A scope as the store holds it."""

    rows: Rows
    revision: int
    state: ScopeState


class Commit(Struct):
    """A write-set, which applies only if the scope is still at `revision`. With no state it only checks."""

    scope: bytes
    revision: int
    now: int
    state: ScopeState | None = None
    due: int | None = None  # when maintenance next has work here
    wipe: bool = False  # first delete the scope's rows
    purge: bool = False
    added: dict[bytes, Receipt] = {}  # these ids must be new
    changed: dict[bytes, Receipt] = {}
    signals: list[Evidence] = []
    swept: Evidence | None = None  # delete the signals up to this one
    history: list[tuple[int, Transition]] = []
    jobs: list[Job] = []
    finished: str | None = None  # the job to drop
    withdrawn: str | None = None  # the approved memory to delete
    everywhere: "Commit | None" = None  # for the user's scope for everywhere; both apply, or neither


class Draft:
    __slots__ = (
        "catalog",
        "commit",
        "config",
        "events",
        "language",
        "now",
        "rows",
        "shared",
        "state",
        "there",
    )

    def __init__(
        self, rules: Rulebook, rows: Rows, state: ScopeState, commit: Commit, shared: Stored | None = None
    ) -> None:
        self.config, self.catalog, self.rows = rules.config, rules.catalog, rows
        self.state = state
        self.commit = commit
        self.now = commit.now
        self.events: list[Event] = []
        self.language: str | None = None  # to reply in, if not the one in force
        self.shared = shared  # the scope for everywhere, as it was read
        self.there: Draft | None = None  # and its draft, once this decision changes it

    @property
    def everywhere(self) -> ScopeState | None:
        return self.there.state if self.there else self.shared.state if self.shared else None

    def across(self) -> "Draft":
        if self.there is None:
            if self.shared is None:
                raise HabitusError("unavailable", "the choices for everywhere are damaged; forget them")
            commit = Commit(everywhere_of(self.commit.scope), self.shared.revision, self.now)
            self.there = Draft(
                Rulebook(self.config, self.catalog), self.shared.rows, self.shared.state, commit
            )
        return self.there

    @property
    def running(self) -> bool:
        return self.config.enabled and not self.state.fence.paused

    @property
    def window(self) -> int:
        """Evidence up to this time has decayed to nothing."""
        return self.now - self.config.signal_ttl_ms

    def update(self, **changes: Any) -> None:
        self.state = replace(self.state, **changes)

    def update_fence(self, **changes: Any) -> None:
        self.state = replace(self.state, fence=replace(self.state.fence, **changes))

    def update_topic(self, key: str, **changes: Any) -> None:
        topics = self.state.topics
        self.update(topics={**topics, key: replace(topics.get(key) or Topic(), **changes)})

    def put(self, key: str, hypothesis: Hypothesis) -> None:
        self.update_topic(key, hypotheses={**self.state.topics[key].hypotheses, hypothesis.value: hypothesis})

    def serial(self) -> int:
        self.update_fence(serial=self.state.fence.serial + 1)
        return self.state.fence.serial

    def receipt(self, id: bytes) -> Receipt | None:
        return self.commit.added.get(id) or self.commit.changed.get(id) or self.rows.receipt(id)

    def keep(self, id: bytes, receipt: Receipt) -> None:
        new = id in self.commit.added or self.rows.receipt(id) is None
        (self.commit.added if new else self.commit.changed)[id] = receipt
        if not self.state.used:
            self.update(used=True)

    def emit(
        self, kind: Any, key: str, value: str | None, detail: str | None, offer: Offer | None = None
    ) -> None:
        if names := self.state.names:
            self.events.append(
                Event(kind, self.now, names.user, names.workspace, names.preset, key, value, detail, offer)
            )
