"""The rows of preference learning."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.catalog import AUTO, LANGUAGE
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import USER_BYTES, Scope
from habitus_codecs.messages import Control, Message
from habitus_codecs.reports import Transition

from ..preferences import lifetime
from ..preferences.decide import Ruling, decide
from ..preferences.draft import Commit, Draft, Rulebook, Stored
from ..preferences.precedence import in_force, kept_on_calls
from ..preferences.promotion import scope_of
from ..preferences.state import Evidence, Fence, Job, Receipt, ScopeState, everywhere_of
from . import clock, jobs, memories, receipts, revisions, states, vaults
from .states import Conflict, Loaded
from .store import Damaged, Op, Read, Tx, insert, under
from .tables import OF_SCOPES
from .vaults import Vault

MAX_HISTORY = 200
_END = 2**63 - 1


class Write(Op[bool], frozen=True):
    """False on a conflict. The batch runs many of these as one, through `write` and `verify`."""

    commit: Commit

    def user(self) -> bytes:
        return self.commit.scope[:USER_BYTES]

    def run(self, tx: Tx) -> bool:
        (states.verify if self.commit.state is None else write)(tx, [self.commit])
        return True


class Decide(Op[Ruling], frozen=True):
    """Load, decide and write in one transaction."""

    rules: Rulebook
    scope: bytes
    message: Message

    def user(self) -> bytes:
        return self.scope[:USER_BYTES]

    def plan(self, tx: Tx) -> Ruling:
        own, everywhere = states.load(tx, self.scope, everywhere_of(self.scope))
        rows, m = _Rows(tx, self.scope, own.vault, everywhere), self.message
        try:
            ruling = decide(self.rules, rows, self.scope, own.revision, own.sound, m)
        except Damaged:
            if not (isinstance(m, Control) and m.action == "forget"):
                raise
            return self._forget_damaged(tx, rows, own)
        if ruling.commit.state is None and revisions.stored(own.revision) == revisions.ABSENT:
            ruling.commit.revision = 0  # there is no row that could guard a cache
        return ruling

    def _forget_damaged(self, tx: Tx, rows: "_Rows", own: Loaded) -> Ruling:
        """Damage must not keep an owner from forgetting. Lost counters go on beyond any that was used."""
        now = self.message.now
        blank = ScopeState(Fence(generation=now, serial=now, paused=own.paused), used=True)
        if own.state:
            blank = ScopeState(own.state.fence, used=True)
        ruling = decide(self.rules, rows, self.scope, own.revision, blank, self.message)
        if not ruling.commit.wipe:
            raise HabitusError("unavailable", "this scope's row is damaged; forget it under a new id")
        if own.state and own.state.promotion:
            ruling.commit.jobs.append(Job(own.state.promotion.id, cancel="forget"))
        return ruling

    def run(self, tx: Tx) -> Ruling:
        ruling = self.plan(tx)
        try:
            write(tx, [ruling.commit])
        except Conflict:  # its own scope cannot have moved, so another scope has just taken a Host's id
            raise HabitusError(
                "idempotency-conflict", "this id was already used for something else"
            ) from None
        return ruling


class _Rows:
    def __init__(self, tx: Tx, scope: bytes, vault: Vault, everywhere: Loaded) -> None:
        self._tx, self._scope, self._vault, self._everywhere = tx, scope, vault, everywhere
        self._seen: dict[bytes, Receipt | None] = {}

    def receipt(self, id: bytes) -> Receipt | None:
        if id not in self._seen:
            self._seen[id] = receipts.find(self._tx, self._scope, self._vault, id)
        return self._seen[id]

    def signals(self, after: int, through: int | None, limit: int | None) -> Sequence[Evidence]:
        found = self._tx.rows(
            "SELECT body FROM signals WHERE vault = ? AND at > ? AND at <= ? ORDER BY at, serial LIMIT ?",
            self._vault.alias,
            after,
            _END if through is None else through,
            limit or _END,
        )
        return [self._vault.require(body, Evidence) for (body,) in found]

    def confirmed(self, now: int) -> int:
        return clock.confirmed(self._tx, now)

    def consent(self, generation: int) -> str | None:
        approved = memories.confirmed(self._tx, vaults.of(self._tx, self._scope[:USER_BYTES]))
        ours = (p.id for p in approved if (scope_of(p.id), p.owner_generation) == (self._scope, generation))
        return next(ours, None)

    def can_remove(self) -> bool:
        return jobs.is_heard(self._tx, jobs.Removal(""))

    def everywhere(self) -> Stored | None:
        """None if its row is damaged."""
        loaded = self._everywhere
        if loaded.state is None:
            return None
        rows = _Rows(self._tx, everywhere_of(self._scope), loaded.vault, loaded)
        return Stored(rows, loaded.revision, loaded.state)


def glance(tx: Tx, rules: Rulebook, scope: bytes, own: Loaded, everywhere: Loaded, now: int) -> Draft:
    """A scope as it stands now, for a reader that stores nothing and does not go through its actor."""
    rows = _Rows(tx, scope, own.vault, everywhere)
    d = Draft(rules, rows, own.sound, Commit(scope, own.revision, now), rows.everywhere())
    lifetime.expire(d)
    return d


class Habits(Struct, frozen=True):
    """What a scope's preferences mean for its tool calls.

    Attributes:
        kept: By key, the explicit choices that calls are held to. Empty while paused or disabled.
        language: The language in force, or "en".
    """

    kept: dict[str, str] = {}
    language: str = "en"


def habits(tx: Tx, rules: Rulebook, scope: bytes, now: int) -> Habits:
    """One query for two rows, and no history, so that every check can afford it."""
    own, everywhere = states.load(tx, scope, everywhere_of(scope))
    if own.state is None:
        return Habits()
    d = glance(tx, rules, scope, own, everywhere, now)
    language = in_force(d).get(LANGUAGE, AUTO) if d.running else AUTO
    return Habits(kept_on_calls(d), "en" if language == AUTO else language)


def write(tx: Tx, commits: Sequence[Commit]) -> None:
    """Apply the write-sets of distinct scopes. The caller rolls back on a `Conflict`."""
    commits = [c for outer in commits for c in (outer, outer.everywhere) if c and c.state is not None]
    held = states.advance(tx, commits)
    # A clock that is behind must not cut short the receipt of a forget.
    commits = [
        replace(c, now=receipts.not_behind(tx, held[c.scope], c.now)) if c.wipe else c for c in commits
    ]
    for c in commits:
        if c.wipe or c.swept or c.finished:
            held[c.scope] = _delete(tx, c, held[c.scope])
        if c.withdrawn:
            memories.Deleting(c.scope[:USER_BYTES], c.withdrawn).run(tx)
        if c.scope == everywhere_of(c.scope):  # every cache of this user's scopes holds a copy of it
            states.outdate(tx, c.scope)
    receipts.write(tx, commits, held)
    signals: list[tuple[object, ...]] = []
    history: list[tuple[object, ...]] = []
    for c in commits:
        vault = held[c.scope]
        signals += [(vault.alias, row.at, row.serial, vault.seal(row)) for row in c.signals]
        history += [(vault.alias, serial, vault.seal(entry)) for serial, entry in c.history]
        if c.history and (oldest := c.history[-1][0] - MAX_HISTORY) > 0:
            tx.run("DELETE FROM history WHERE vault = ? AND serial <= ?", vault.alias, oldest)
        for job in c.jobs:
            if not (c.wipe and job.cancel):
                jobs.queue(tx, vault, job, c.now)
    insert(tx, "signals (vault, at, serial, body)", signals)
    insert(tx, "history (vault, serial, body)", history)


def _delete(tx: Tx, c: Commit, vault: Vault) -> Vault:
    if c.finished:
        jobs.drop(tx, vault, c.finished)
    if c.swept:
        tx.run(
            "DELETE FROM signals WHERE vault = ? AND (at, serial) <= (?, ?)",
            *(vault.alias, c.swept.at, c.swept.serial),
        )
    if c.wipe:
        vault = _wipe(tx, c, vault)
    if c.purge:
        vaults.want_purge(tx)
    return vault


def _wipe(tx: Tx, c: Commit, old: Vault) -> Vault:
    cancelled = {id: Job(id, cancel="forget") for id in jobs.undelivered(tx, old)}
    cancelled |= {job.id: job for job in c.jobs if job.cancel}
    rotated = [
        id for id, job in cancelled.items() if job.cancel == "owner-rotated" and memories.awaits(tx, old, id)
    ]
    receipts.bury(tx, "receipts", "dead_ids", c.scope, old, c.now)
    new = vaults.wipe(tx, c.scope, old, OF_SCOPES)
    states.start_afresh(tx, new, c)
    for job in cancelled.values():
        jobs.queue_unsealed(tx, job)
    for id in rotated:
        memories.mark_stale(tx, new, id)
    return new


class History(Read[list[Transition]], frozen=True):
    scope: bytes

    def run(self, tx: Tx) -> list[Transition]:
        vault = vaults.of(tx, self.scope)
        found = tx.rows("SELECT body FROM history WHERE vault = ? ORDER BY serial DESC", vault.alias)
        return [vault.require(body, Transition) for (body,) in found]


def states_of(tx: Tx, user: bytes) -> dict[bytes, tuple[int, ScopeState | None]]:
    """The alias and the state of each of their scopes."""
    found = tx.rows(
        "SELECT id, alias, key, body FROM keys JOIN scopes ON vault = alias WHERE id BETWEEN ? AND ?",
        *under(user),
    )
    return {id: (alias, Vault(alias, key).open(body, ScopeState)) for id, alias, key, body in found}


def named(tx: Tx, user: bytes) -> dict[bytes, tuple[Vault, Scope]]:
    """The vault and the names of each of their scopes that holds evidence."""
    found = {}
    for id, alias, key, body in tx.rows(
        "SELECT id, alias, key, body FROM keys JOIN scopes ON vault = alias WHERE id BETWEEN ? AND ?",
        *under(user),
    ):
        vault = Vault(alias, key)
        if (state := vault.open(body, ScopeState)) and state.names:
            found[id] = vault, state.names
    return found


class Scopes(Read[list[Scope]], frozen=True):
    """The workspaces and presets of one user that hold evidence."""

    owner: bytes

    def run(self, tx: Tx) -> list[Scope]:
        names = [names for id, (_, names) in named(tx, self.owner).items() if id != everywhere_of(id)]
        return sorted(names, key=lambda scope: (scope.workspace, scope.preset))
