"""A user as a whole: who has data, all that is held on one of them, and erasing it."""

from typing import Any, ClassVar

from msgspec import Struct

from habitus_codecs.identity import USER_BYTES
from habitus_codecs.messages import Control
from habitus_codecs.reports import Report

from ..approvals.state import UserSettings
from ..preferences.draft import Rulebook
from ..preferences.state import Job, Receipt, ScopeState
from . import jobs, ledger_rows, memories, receipts, vaults
from .scopes import Decide, states_of
from .store import Op, Read, Tx, decoded, insert, under
from .tables import OF_SCOPES, OF_USERS
from .vaults import Vault

_SKIPPED = 1000  # a page ends after this many users who have no data


class UserPage(Struct, frozen=True):
    """`unnamed` counts this page's users who have data but no stored name. `next` is the `after` of
    the next page, or None after the last. A page may be short, and its order means nothing."""

    names: tuple[str, ...]
    unnamed: int
    next: str | None


class Users(Read[UserPage], frozen=True):
    after: bytes
    limit: int

    def run(self, tx: Tx) -> UserPage:
        names: list[str] = []
        user, skipped = self.after, 0
        while found := tx.rows(
            "SELECT id FROM keys WHERE id > ? ORDER BY id LIMIT 1", user and under(user)[1]
        ):
            if len(names) == self.limit or skipped == _SKIPPED:
                break
            user = found[0][0][:USER_BYTES]
            if (name := _name(tx, user)) is None:
                skipped += 1
            else:
                names.append(name)
        return UserPage(tuple(sorted(filter(None, names))), names.count(""), user.hex() if found else None)


def _name(tx: Tx, user: bytes) -> str | None:
    """A user's stored name. It is empty if they have data but no name, and None if they have neither."""
    vault = vaults.of(tx, user)
    stored = tx.rows("SELECT body FROM names WHERE vault = ?", vault.alias)
    if stored and (name := vault.open(stored[0][0], str)):
        return name
    scopes = states_of(tx, user)
    for named in [s.names for _, s in scopes.values() if s and s.names] or memories.confirmed(tx, vault):
        return named.user
    # A scope has no names before its first evidence, but its receipts may hold an open turn's.
    return "" if stored or any(_holds_anything(tx, *scope) for scope in scopes.values()) else None


def _holds_anything(tx: Tx, alias: int, state: ScopeState | None) -> bool:
    return state is None or (
        state.used and bool(tx.rows("SELECT 1 FROM receipts WHERE vault = ? LIMIT 1", alias))
    )


Rows = dict[str, list[Any]]  # by table; a damaged row is None


class Holdings(Op[dict[bytes, Rows]], frozen=True):
    """Every row on a user, by its scope's digest or their own. It takes their lock, to see one moment."""

    owner: bytes

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> dict[bytes, Rows]:
        held = {self.owner: vaults.NOWHERE} | vaults.of_user(tx, self.owner)
        found = {id: _sealed(tx, id, vault) for id, vault in held.items()}
        bounds = under(self.owner)
        for table in "dead_ids", "dead_calls":
            dead = tx.rows(f"SELECT id, at FROM {table} WHERE id BETWEEN ? AND ? ORDER BY id", *bounds)
            found[self.owner][table] = [{"id": id, "at": at} for id, at in dead]
        operations = tx.rows("SELECT body FROM operations WHERE owner = ? ORDER BY at", self.owner)
        found[self.owner]["operations"] = [decoded(body, Receipt) for (body,) in operations]
        notices = tx.rows(
            "SELECT kind, body FROM outbox WHERE vault = ? AND id BETWEEN ? AND ? ORDER BY id",
            *(jobs.UNSEALED, *under(self.owner.hex().encode())),
        )
        found[self.owner]["outbox"] = [
            decoded(body, jobs.Removal if kind == jobs.REMOVAL else Job) for kind, body in notices
        ]
        return found


def _sealed(tx: Tx, owner: bytes, vault: Vault) -> Rows:
    rows: Rows = {}
    for name, table in (OF_USERS if len(owner) == USER_BYTES else OF_SCOPES).items():
        found = tx.rows(f"SELECT body FROM {name} WHERE vault = ? ORDER BY {table.primary_key}", vault.alias)
        rows[name] = [vault.open(body, table.body) for (body,) in found]
    return rows


class Erasing(Op[Report], frozen=True):
    """Forget every scope of a user, and delete their approvals and memories, all at once."""

    bulky: ClassVar[bool] = True

    rules: Rulebook
    owner: bytes
    now: int
    nonce: bytes

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> Report:
        scopes = tx.rows("SELECT id FROM keys WHERE id > ? AND id <= ?", *under(self.owner))
        found, signals, hypotheses = _name(tx, self.owner) is not None, 0, 0
        for (scope,) in scopes:
            ruling = Decide(self.rules, scope, Control(self.now, scope + self.nonce, "forget")).run(tx)
            found |= ruling.commit.purge
            signals += ruling.answer.result.deleted_signals
            hypotheses += ruling.answer.result.deleted_hypotheses
        removal = jobs.Removal(self.owner.hex(), erases=True)
        if scopes and jobs.is_heard(tx, removal):
            jobs.queue_unsealed(tx, removal)
        self._wipe_own(tx)
        vaults.want_purge(tx)  # also with no rows: those that have expired left stale copies
        return Report(True, deleted_signals=signals, deleted_hypotheses=hypotheses, found=found)

    def _wipe_own(self, tx: Tx) -> None:
        old = vaults.made(tx, self.owner)
        # Like a pause, a switch that the user turned off stays off: erasing never starts learning.
        choice = ledger_rows.choice(tx, old)
        off = UserSettings(enabled=False if choice.enabled is False else None, stopped=choice.stopped)
        sessions = tx.rows("SELECT id, at, body FROM sessions WHERE vault = ?", old.alias)
        receipts.bury(tx, "pins", "dead_calls", self.owner, old, self.now)
        new = vaults.wipe(tx, self.owner, old, OF_USERS)
        ledger_rows.put_choice(tx, new, off)
        # Nor does it lift a session's cap or its breaker. A damaged session stays damaged.
        kept = []
        for id, at, body in sessions:
            if digest := old.reveal(id):
                resealed = new.hide(old.reveal(body) or b"?")
                kept.append((new.alias, new.hide(digest), receipts.outlasting(at, self.now), resealed))
        insert(tx, "sessions (vault, id, at, body)", kept)
