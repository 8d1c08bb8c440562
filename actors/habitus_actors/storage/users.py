"""Operations on whole users: listing them, exporting all that is held on one, and erasing one."""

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

_MAX_SKIPPED = 1000  # A page ends after this many users who have no data, so that it stays quick.


class UserPage(Struct, frozen=True):
    """One page of the users who have data. A page may be short, and the order of pages means nothing.

    Attributes:
        names: The users' names.
        unnamed: How many more users on this page have data but no stored name.
        next: The `after` for the next page, or None on the last page.
    """

    names: tuple[str, ...]
    unnamed: int
    next: str | None


class Users(Read[UserPage], frozen=True):
    """Lists up to `limit` users whose digests come after `after`, which is empty for the first page."""

    after: bytes
    limit: int

    def run(self, tx: Tx) -> UserPage:
        names: list[str] = []
        last, skipped = self.after, 0
        following = _user_after(tx, last)
        while following and len(names) < self.limit and skipped < _MAX_SKIPPED:
            name = _name(tx, following)
            if name is None:
                skipped += 1
            else:
                names.append(name)
            last, following = following, _user_after(tx, following)
        return UserPage(
            names=tuple(sorted(filter(None, names))),
            unnamed=names.count(""),
            next=last.hex() if following else None,
        )


def _user_after(tx: Tx, user: bytes) -> bytes | None:
    """Return the digest of the next user who has any vault, or of the first such user if `user` is empty."""
    past_their_scopes = under(user)[1] if user else b""
    found = tx.rows("SELECT id FROM keys WHERE id > ? ORDER BY id LIMIT 1", past_their_scopes)
    return found[0][0][:USER_BYTES] if found else None


def _name(tx: Tx, user: bytes) -> str | None:
    """Return a user's stored name. It is empty if they have data but no name, and None if they have neither.

    The name may lie beside their approvals, in any of their scopes, or in a confirmed memory.
    """
    vault = vaults.of(tx, user)
    name_rows = tx.rows("SELECT body FROM names WHERE vault = ?", vault.alias)
    if name_rows and (name := vault.open(name_rows[0][0], str)):
        return name
    scopes = states_of(tx, user).values()
    for _, state in scopes:
        if state and state.names:
            return state.names.user
    if confirmed := memories.confirmed(tx, vault):
        return confirmed[0].user
    has_data = name_rows or any(_may_hold_data(tx, alias, state) for alias, state in scopes)
    return "" if has_data else None


def _may_hold_data(tx: Tx, alias: int, state: ScopeState | None) -> bool:
    """Tell whether a scope without names is damaged, or has receipts, which may hold a turn's evidence."""
    if state is None:
        return True
    return state.used and bool(tx.rows("SELECT 1 FROM receipts WHERE vault = ? LIMIT 1", alias))


Rows = dict[str, list[Any]]  # Decoded rows, by table. A damaged row is None.


class Holdings(Op[dict[bytes, Rows]], frozen=True):
    """Returns every row on a user, by the digest of its scope, or else by the user's own digest.

    It changes nothing, but takes the user's write lock in order to see one moment.
    """

    owner: bytes

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> dict[bytes, Rows]:
        vault_of = {self.owner: vaults.NOWHERE} | vaults.of_user(tx, self.owner)
        found = {owner: _sealed_rows(tx, owner, vault) for owner, vault in vault_of.items()}
        found[self.owner] |= _unsealed_rows(tx, self.owner)
        return found


def _sealed_rows(tx: Tx, owner: bytes, vault: Vault) -> Rows:
    """Decrypt all the rows in the vault of a user or a scope."""
    rows: Rows = {}
    for name, table in (OF_USERS if len(owner) == USER_BYTES else OF_SCOPES).items():
        found = tx.rows(f"SELECT body FROM {name} WHERE vault = ? ORDER BY {table.primary_key}", vault.alias)
        rows[name] = [vault.open(body, table.body) for (body,) in found]
    return rows


def _unsealed_rows(tx: Tx, user: bytes) -> Rows:
    """Return the rows on a user that lie in no vault, and so outlive an erase."""
    rows: Rows = {}
    for table in "dead_ids", "dead_calls":
        dead = tx.rows(f"SELECT id, at FROM {table} WHERE id BETWEEN ? AND ? ORDER BY id", *under(user))
        rows[table] = [{"id": id, "at": at} for id, at in dead]
    operations = tx.rows("SELECT body FROM operations WHERE owner = ? ORDER BY at", user)
    rows["operations"] = [decoded(body, Receipt) for (body,) in operations]
    notices = tx.rows(
        "SELECT kind, body FROM outbox WHERE vault = ? AND id BETWEEN ? AND ? ORDER BY id",
        *(jobs.UNSEALED, *under(user.hex().encode())),
    )
    rows["outbox"] = [decoded(body, jobs.Removal if kind == jobs.REMOVAL else Job) for kind, body in notices]
    return rows


class Erasing(Op[Report], frozen=True):
    """Forgets every scope of a user, and deletes their approvals and memories, in one transaction.

    `nonce` is random, and gives the forget in each scope an id of its own.
    """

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
        self._wipe_own_vault(tx)
        vaults.want_purge(tx)  # Even if nothing was found, rows that expired may have left stale copies.
        return Report(True, deleted_signals=signals, deleted_hypotheses=hypotheses, found=found)

    def _wipe_own_vault(self, tx: Tx) -> None:
        """Delete the user's approvals and confirmed memories, but keep whatever holds learning back."""
        old = vaults.made(tx, self.owner)
        settings = ledger_rows.user_settings(tx, old)
        sessions = tx.rows("SELECT id, at, body FROM sessions WHERE vault = ?", old.alias)
        receipts.bury(tx, "pins", "dead_calls", self.owner, old, self.now)
        new = vaults.wipe(tx, self.owner, old, OF_USERS)
        # A switch that the user turned off stays off, like a pause: erasing never starts learning.
        enabled = False if settings.enabled is False else None
        ledger_rows.put_user_settings(tx, new, UserSettings(enabled=enabled, stopped=settings.stopped))
        # Nor does erasing lift a session's cap or its breaker. A damaged session stays damaged.
        kept = []
        for id, at, body in sessions:
            if digest := old.reveal(id):
                resealed = new.hide(old.reveal(body) or b"?")
                kept.append((new.alias, new.hide(digest), receipts.outlasting(at, self.now), resealed))
        insert(tx, "sessions (vault, id, at, body)", kept)
