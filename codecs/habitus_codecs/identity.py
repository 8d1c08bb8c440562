"""Who and where: scopes, lineages and cursors, their validation, and the digests that stand for them."""

import hashlib
import os
import posixpath
import re
import unicodedata

from msgspec import Struct

from .errors import Code, HabitusError

USER_BYTES = 12  # a scope's digest starts with its user's, so that one range scan finds a user's scopes
MAX_CLOCK_SKEW_MS = 60_000
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_EPOCH = re.compile(r"[0-9a-f]{32}")


class Scope(Struct, frozen=True):
    """Preferences are learned apart for each user, workspace and preset."""

    user: str
    workspace: str
    preset: str


class Lineage(Struct, frozen=True):
    """The host's record of who owns a scope. Until another is presented it is `Lineage(user, 1)`."""

    id: str
    version: int = 1


class Cursor(Struct, frozen=True):
    """A message's place in its delivery system. Sequences compare only within one epoch."""

    epoch: str
    sequence: int


def label(value: object, what: str, limit: int = 500, code: Code = "invalid-input") -> str:
    """Return a name or an id trimmed and in Unicode NFC, or raise an error that calls it `what`.

    Like every check in this module, it leaves the value out of the error, since that may be chat text.
    """
    if isinstance(value, str) and len(value) <= limit:
        if value.isascii() and "\0" not in value and (plain := value.strip()):
            return plain
        value = unicodedata.normalize("NFC", value).strip()
        if not _UNSTORABLE.search(value) and 0 < len(value.encode()) <= limit:
            return value
    raise HabitusError(code, f"{what} must be text of 1 to {limit} bytes, without NUL")


def absolute(value: object, what: str) -> str:
    """Return an absolute path as text. It is not trimmed or normalised, which would name another folder."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    label(path, what, 4096, "invalid-scope")
    if not isinstance(path, str) or not path.startswith("/"):
        raise HabitusError("invalid-scope", f"{what} must be an absolute path")
    return path


def scope(user: object, workspace: object, preset: object) -> Scope:
    """Check a scope's three names, and return them in their normal form."""
    return Scope(
        label(user, "user", code="invalid-scope"),
        posixpath.normpath("/" + absolute(workspace, "workspace").lstrip("/")),
        label(preset, "preset", 200, "invalid-scope"),
    )


def whole(value: object, what: str, least: int = 1) -> int:
    """Return the value if it is a whole number from `least` up that fits 64 bits, or else raise."""
    if type(value) is not int or not least <= value < 2**63:
        raise HabitusError("invalid-input", f"{what} must be a whole number, at least {least}")
    return value


def flag(value: object, what: str) -> bool:
    """Return the value if it is a real bool, or else raise: the text "false" must not pass as true."""
    if not isinstance(value, bool):
        raise HabitusError("invalid-input", f"{what} must be true or false")
    return value


def cursor(value: object) -> Cursor | None:
    """Return the value if it is None or a well-formed cursor, or else raise."""
    if value is None:
        return None
    if not (isinstance(value, Cursor) and isinstance(value.epoch, str) and _EPOCH.fullmatch(value.epoch)):
        raise HabitusError("invalid-input", "a cursor's epoch must be 32 lower-case hex digits")
    whole(value.sequence, "a cursor's sequence")
    return value


def occurred(at: object, now: int, window: int) -> int:
    """Check the time that a host gave for some evidence, and return it. No time means now.

    A time slightly in the future also counts as now, since clocks differ. One older than `window` is refused.
    """
    if at is None:
        return now
    when = whole(at, "at (epoch milliseconds)", 0)
    if when > now + MAX_CLOCK_SKEW_MS:
        raise HabitusError("invalid-input", "at is more than 60 s in the future")
    if when < now - window:
        raise HabitusError("invalid-input", "at is older than the evidence window")
    return min(when, now)


class Digests:
    """Makes the digests that stand for names and ids.

    They are keyed by the database's secret, so that nothing can be matched across databases.
    """

    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2b(key=secret, digest_size=16)

    def of(self, within: bytes, *parts: str) -> bytes:
        """Digest some texts under a parent digest. Each is prefixed by its length, so none run together."""
        digest = self._keyed.copy()
        digest.update(b"%d:%b" % (len(within), within))
        for part in parts:
            data = part.encode("utf-8", "surrogatepass")
            digest.update(b"%d:%b" % (len(data), data))
        return digest.digest()

    def user(self, name: str) -> bytes:
        return self.of(b"", "user", name)[:USER_BYTES]

    def scope(self, names: Scope) -> bytes:
        """Return the digest of a scope, which starts with its user's."""
        user = self.user(names.user)
        return user + self.of(user, "scope", names.workspace, names.preset)[:8]

    def inside(self, parent: bytes, *parts: str) -> bytes:
        """Return a digest that starts with `parent`, so that one range scan finds all of that parent's."""
        return parent + self.of(parent, *parts)[:12]

    def lineage(self, names: Scope, lineage: object) -> bytes:
        """Return the digest of a scope's owner. It is empty for the default owner, `Lineage(user, 1)`."""
        if not isinstance(lineage, Lineage):
            raise HabitusError("missing-principal", "lineage must be a habitus.Lineage")
        name, version = label(lineage.id, "a lineage's id"), whole(lineage.version, "a lineage's version")
        if (name, version) == (names.user, 1):
            return b""
        return self.of(self.scope(names), "lineage", name, str(version))
