"""Reads the rows that the preference rules decide on, and stores the write-sets that they return."""

from collections.abc import Iterator, Sequence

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
    """Stores a write-set that an actor made from its cache. The result is False if that cache was stale.

    A batch does not call `run`, but stores many of these at once, with `write`.
    """

    commit: Commit

    def user(self) -> bytes:
        return self.commit.scope[:USER_BYTES]

    def run(self, tx: Tx) -> bool:
        (states.verify if self.commit.state is None else write)(tx, [self.commit])
        return True


class Decide(Op[Ruling], frozen=True):
    """Loads a scope, runs the rules on a message, and stores the outcome, all in one transaction."""

    rules: Rulebook
    scope: bytes
    message: Message

    def user(self) -> bytes:
        return self.scope[:USER_BYTES]

    def plan(self, tx: Tx) -> Ruling:
        """Load the scope and run the rules, but store nothing."""
        own, everywhere = states.load(tx, self.scope, everywhere_of(self.scope))
        rows, message = _Rows(tx, self.scope, own.vault, everywhere), self.message
        try:
            ruling = decide(self.rules, rows, self.scope, own.revision, own.sound, message)
        except Damaged:
            if not (isinstance(message, Control) and message.action == "forget"):
                raise
            return self._forget_damaged(tx, rows, own)
        if ruling.commit.state is None and revisions.stored(own.revision) == revisions.ABSENT:
            ruling.commit.revision = 0  # there is no row that could guard a cache
        return ruling

    def _forget_damaged(self, tx: Tx, rows: "_Rows", own: Loaded) -> Ruling:
        """Decide a forget on an empty state, since damage must not keep an owner from forgetting.

        If the scope's counters are lost as well, they restart at the time, which is beyond any that was used.
        """
        now = self.message.now
        fence = own.state.fence if own.state else Fence(generation=now, serial=now, paused=own.paused)
        empty = ScopeState(fence, used=True)
        ruling = decide(self.rules, rows, self.scope, own.revision, empty, self.message)
        if not ruling.commit.wipe:
            raise HabitusError("unavailable", "this scope's row is damaged; forget it under a new id")
        if own.state and own.state.promotion:
            ruling.commit.jobs.append(Job(own.state.promotion.id, cancel="forget"))
        return ruling

    def run(self, tx: Tx) -> Ruling:
        ruling = self.plan(tx)
        try:
            write(tx, [ruling.commit])
        except Conflict:  # This scope is locked, so another one has just taken an id of `App.host`.
            raise HabitusError(
                "idempotency-conflict", "this id was already used for something else"
            ) from None
        return ruling


class _Rows:
    """Answers the rules from the tables. `Rows`, in preferences/draft.py, says what each method returns."""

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
        loaded = self._everywhere
        if loaded.state is None:
            return None
        rows = _Rows(self._tx, everywhere_of(self._scope), loaded.vault, loaded)
        return Stored(rows, loaded.revision, loaded.state)


def view_scope(tx: Tx, rules: Rulebook, scope: bytes, own: Loaded, everywhere: Loaded, now: int) -> Draft:
    """Return a scope as it stands now, with what has expired left out. Nothing is stored."""
    rows = _Rows(tx, scope, own.vault, everywhere)
    draft = Draft(rules, rows, own.sound, Commit(scope, own.revision, now), rows.everywhere())
    lifetime.expire(draft)
    return draft


class Habits(Struct, frozen=True):
    """What a scope's preferences mean for its tool calls.

    Attributes:
        kept: By key, the explicit choices that calls are held to. Empty while paused or disabled.
        language: The language in force, or "en".
    """

    kept: dict[str, str] = {}
    language: str = "en"


def habits(tx: Tx, rules: Rulebook, scope: bytes, now: int) -> Habits:
    """Read a scope's working habits and language. It takes one query, so every check can afford it."""
    own, everywhere = states.load(tx, scope, everywhere_of(scope))
    if own.state is None:
        return Habits()
    draft = view_scope(tx, rules, scope, own, everywhere, now)
    language = in_force(draft).get(LANGUAGE, AUTO) if draft.running else AUTO
    return Habits(kept_on_calls(draft), "en" if language == AUTO else language)


def write(tx: Tx, commits: Sequence[Commit]) -> None:
    """Store the write-sets of distinct scopes, in few statements. The caller rolls back on a `Conflict`."""
    commits = [c for outer in commits for c in (outer, outer.everywhere) if c and c.state is not None]
    vault_of = states.advance(tx, commits)
    for place, commit in enumerate(commits):
        scope = commit.scope
        if commit.wipe:  # A clock that is behind must not shorten the life of the forget's own receipt.
            commits[place] = commit = replace(
                commit, now=receipts.not_behind(tx, vault_of[scope], commit.now)
            )
        if commit.wipe or commit.swept or commit.finished:
            vault_of[scope] = _delete(tx, commit, vault_of[scope])
        if commit.withdrawn:
            memories.Deleting(scope[:USER_BYTES], commit.withdrawn).run(tx)
        if scope == everywhere_of(scope):  # The cache of each of this user's scopes holds a copy of it.
            states.outdate(tx, scope)
    receipts.write(tx, commits, vault_of)
    _add_rows(tx, commits, vault_of)


def _add_rows(tx: Tx, commits: Sequence[Commit], vault_of: dict[bytes, Vault]) -> None:
    """Store the new signals, history and outbox jobs, and drop the history that is past its limit."""
    signals, history = [], []
    for commit in commits:
        vault = vault_of[commit.scope]
        for signal in commit.signals:
            signals.append((vault.alias, signal.at, signal.serial, vault.seal(signal)))
        for serial, transition in commit.history:
            history.append((vault.alias, serial, vault.seal(transition)))
        if commit.history and (oldest := commit.history[-1][0] - MAX_HISTORY) > 0:
            tx.run("DELETE FROM history WHERE vault = ? AND serial <= ?", vault.alias, oldest)
        for job in commit.jobs:
            if not (commit.wipe and job.cancel):  # `_wipe` has queued those
                jobs.queue(tx, vault, job, commit.now)
    insert(tx, "signals (vault, at, serial, body)", signals)
    insert(tx, "history (vault, serial, body)", history)


def _delete(tx: Tx, commit: Commit, vault: Vault) -> Vault:
    """Delete the rows that a write-set ends, and return the scope's vault, which is new after a wipe."""
    if commit.finished:
        jobs.drop(tx, vault, commit.finished)
    if last := commit.swept:
        tx.run(
            "DELETE FROM signals WHERE vault = ? AND (at, serial) <= (?, ?)",
            vault.alias,
            last.at,
            last.serial,
        )
    if commit.wipe:
        vault = _wipe(tx, commit, vault)
    if commit.purge:
        vaults.want_purge(tx)
    return vault


def _wipe(tx: Tx, commit: Commit, old: Vault) -> Vault:
    """Delete all of a scope's rows, replace its vault, and return the new one.

    Three things outlast that: the ids that the scope has seen, the jobs that tell the memory to cancel the
    scope's proposals, and a mark on each proposal that a former owner left unanswered.
    """
    cancelled = {id: Job(id, cancel="forget") for id in jobs.undelivered(tx, old)}
    cancelled |= {job.id: job for job in commit.jobs if job.cancel}
    of_former_owner = [
        id for id, job in cancelled.items() if job.cancel == "owner-rotated" and memories.awaits(tx, old, id)
    ]
    receipts.bury(tx, "receipts", "dead_ids", commit.scope, old, commit.now)
    new = vaults.wipe(tx, commit.scope, old, OF_SCOPES)
    states.start_afresh(tx, new, commit)
    for job in cancelled.values():
        jobs.queue_unsealed(tx, job)
    for id in of_former_owner:
        memories.mark_stale(tx, new, id)
    return new


class History(Read[list[Transition]], frozen=True):
    """Reads the latest changes of a scope's preferences, newest first."""

    scope: bytes

    def run(self, tx: Tx) -> list[Transition]:
        vault = vaults.of(tx, self.scope)
        found = tx.rows("SELECT body FROM history WHERE vault = ? ORDER BY serial DESC", vault.alias)
        return [vault.require(body, Transition) for (body,) in found]


def _stored_states(tx: Tx, user: bytes) -> Iterator[tuple[bytes, Vault, ScopeState | None]]:
    """Yield the digest, vault and state of each of a user's scopes. A damaged state is None."""
    query = "SELECT id, alias, key, body FROM keys JOIN scopes ON vault = alias WHERE id BETWEEN ? AND ?"
    for scope, alias, key, body in tx.rows(query, *under(user)):
        vault = Vault(alias, key)
        yield scope, vault, vault.open(body, ScopeState)


def states_of(tx: Tx, user: bytes) -> dict[bytes, tuple[int, ScopeState | None]]:
    """Return the vault's alias and the state of each of a user's scopes. A damaged state is None."""
    return {scope: (vault.alias, state) for scope, vault, state in _stored_states(tx, user)}


def named(tx: Tx, user: bytes) -> dict[bytes, tuple[Vault, Scope]]:
    """Return the vault and the names of each of a user's scopes that holds evidence."""
    stored = _stored_states(tx, user)
    return {scope: (vault, state.names) for scope, vault, state in stored if state and state.names}


class Scopes(Read[list[Scope]], frozen=True):
    """Lists the workspaces and presets of one user that hold evidence."""

    owner: bytes

    def run(self, tx: Tx) -> list[Scope]:
        names = [names for id, (_, names) in named(tx, self.owner).items() if id != everywhere_of(id)]
        return sorted(names, key=lambda scope: (scope.workspace, scope.preset))
