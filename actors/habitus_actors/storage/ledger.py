"""The rows of confirmation learning. Each decision is made and written in one transaction."""

from msgspec import json

from habitus_codecs.approvals import (
    ApprovalSettings,
    AuditRecord,
    Check,
    Judge,
    LearnedEntry,
    Resolve,
    Revoke,
)
from habitus_codecs.config import ApprovalConfig
from habitus_codecs.errors import HabitusError

from ..approvals import rules
from ..approvals.state import Choice, Facts, Pin, Session, Writes
from .store import Op, Read, Tx, decoded, under

MAX_AUDIT = 1000
_REPLACE = "ON CONFLICT (id) DO UPDATE SET at = excluded.at, body = excluded.body"


def _facts(tx: Tx, m: Judge | Resolve, key: str | None) -> Facts:
    """With no key, the entry is the one that the call was pinned to. A damaged row releases nothing."""
    [(choice, session, pinned)] = tx.rows(
        "SELECT (SELECT body FROM choices WHERE id = ?), (SELECT body FROM sessions WHERE id = ?),"
        " (SELECT body FROM pins WHERE id = ?)",
        *(m.user, m.session, m.id),
    )
    pin = None if pinned is None else decoded(pinned, Pin) or Pin()
    if isinstance(m, Resolve) and pin and pin.entry:
        key = pin.entry.key
    found = tx.rows("SELECT body FROM entries WHERE id = ?", m.user + key.encode()) if key else []
    entry = decoded(found[0][0], LearnedEntry) if found else None
    if entry and entry.key != key:
        entry = None
    return Facts(
        _choice(choice),
        Session() if session is None else decoded(session, Session) or Session(allows=rules.SESSION_CAP),
        pin,
        entry,
        damaged=bool(found) and entry is None,
    )


def _choice(body: bytes | None) -> Choice:
    return Choice() if body is None else decoded(body, Choice) or Choice(enabled=False)


def _write(tx: Tx, m: Judge | Resolve, writes: Writes) -> None:
    if writes.pin:
        tx.run(f"INSERT INTO pins VALUES (?, ?, ?) {_REPLACE}", m.id, m.now, json.encode(writes.pin))
    if writes.session:
        tx.run(
            f"INSERT INTO sessions VALUES (?, ?, ?) {_REPLACE}", m.session, m.now, json.encode(writes.session)
        )
    for key in writes.drop:
        tx.run("DELETE FROM entries WHERE id = ?", m.user + key.encode())
    if entry := writes.entry:
        # Serials order the entries by their last confirmation, even within one millisecond.
        mine = under(m.user)
        tx.run(
            "INSERT INTO entries VALUES (?, (SELECT coalesce(max(serial), 0) + 1 FROM entries"
            f" WHERE id BETWEEN ? AND ?), ?, ?) {_REPLACE}, serial = excluded.serial",
            *(m.user + entry.key.encode(), *mine, entry.last_at, json.encode(entry)),
        )
        tx.run(
            "DELETE FROM entries WHERE id BETWEEN ? AND ? AND serial <= (SELECT serial FROM entries"
            " WHERE id BETWEEN ? AND ? ORDER BY serial DESC LIMIT 1 OFFSET ?)",
            *(*mine, *mine, rules.MAX_ENTRIES),
        )
    for record in writes.audit:
        _audit(tx, m.user, record)


def _audit(tx: Tx, user: bytes, record: AuditRecord) -> None:
    last = tx.rows("SELECT id FROM audit WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1", *under(user))
    serial = int.from_bytes(last[0][0][-8:]) + 1 if last else 1
    tx.run("INSERT INTO audit VALUES (?, ?, ?)", user + serial.to_bytes(8), record.at, json.encode(record))
    if serial > MAX_AUDIT:
        tx.run("DELETE FROM audit WHERE id BETWEEN ? AND ?", user, user + (serial - MAX_AUDIT).to_bytes(8))


class Judging(Op[tuple[Check, Writes | None]], frozen=True):
    config: ApprovalConfig
    message: Judge

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> tuple[Check, Writes | None]:
        check, writes = rules.judge(
            self.config, _facts(tx, self.message, self.message.call.key), self.message
        )
        if writes:
            _write(tx, self.message, writes)
        return check, writes


class Explaining(Read[Check], frozen=True):
    config: ApprovalConfig
    message: Judge

    def run(self, tx: Tx) -> Check:
        return rules.judge(self.config, _facts(tx, self.message, self.message.call.key), self.message)[0]


class Resolving(Op[bool], frozen=True):
    config: ApprovalConfig
    message: Resolve

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> bool:
        counted, writes = rules.resolve(self.config, _facts(tx, self.message, None), self.message)
        _write(tx, self.message, writes)
        return counted


class Revoking(Op[None], frozen=True):
    message: Revoke

    def user(self) -> bytes:
        return self.message.user

    def run(self, tx: Tx) -> None:
        m = self.message
        found = tx.rows("SELECT body FROM entries WHERE id = ?", m.user + m.key.encode())
        if not found:
            raise HabitusError("not-found", "this user has no learned entry with that key")
        tx.run("DELETE FROM entries WHERE id = ?", m.user + m.key.encode())
        entry = decoded(found[0][0], LearnedEntry)
        about = (entry.skeleton, entry.workspace) if entry else (None, None)
        _audit(tx, m.user, AuditRecord(m.now, "learning-revoked", m.key, *about))


class Entries(Read[list[LearnedEntry]], frozen=True):
    owner: bytes
    now: int

    def run(self, tx: Tx) -> list[LearnedEntry]:
        found = tx.rows(
            "SELECT body FROM entries WHERE id BETWEEN ? AND ? ORDER BY at DESC, serial DESC",
            *under(self.owner),
        )
        return [
            e for (body,) in found if (e := decoded(body, LearnedEntry)) and not rules.is_expired(e, self.now)
        ]


class Audit(Read[list[AuditRecord]], frozen=True):
    owner: bytes
    limit: int

    def run(self, tx: Tx) -> list[AuditRecord]:
        found = tx.rows(
            "SELECT body FROM audit WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?",
            *under(self.owner),
            self.limit,
        )
        return [record for (body,) in found if (record := decoded(body, AuditRecord))]


def choice_of(tx: Tx, user: bytes) -> Choice:
    found = tx.rows("SELECT body FROM choices WHERE id = ?", user)
    return _choice(found[0][0] if found else None)


class Settings(Read[ApprovalSettings], frozen=True):
    config: ApprovalConfig
    owner: bytes

    def run(self, tx: Tx) -> ApprovalSettings:
        return rules.settings(self.config, choice_of(tx, self.owner))


class Choosing(Op[ApprovalSettings], frozen=True):
    config: ApprovalConfig
    owner: bytes
    change: Choice

    def user(self) -> bytes:
        return self.owner

    def run(self, tx: Tx) -> ApprovalSettings:
        old, new = choice_of(tx, self.owner), self.change
        choice = Choice(old.enabled if new.enabled is None else new.enabled, new.threshold or old.threshold)
        tx.run(
            "INSERT INTO choices VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
            *(self.owner, json.encode(choice)),
        )
        return rules.settings(self.config, choice)
