"""What is stored for approvals. These structs are the stored format: add fields last, with defaults."""

from msgspec import Struct

from habitus_codecs.approvals import AuditRecord, LearnedEntry
from habitus_codecs.config import Verdict


class Pin(Struct, frozen=True, omit_defaults=True):
    """The verdict that a call id has had. The default is what erase leaves: an ask that never counts."""

    verdict: Verdict = "ask"
    fingerprint: bytes = b""
    at: int = 0
    entry: LearnedEntry | None = None  # the blank entry that an answer would go to
    counts: bool = False
    counted: bool | None = None  # None until it is resolved
    denied: bool = False
    others: tuple[str, ...] = ()  # the keys of later calls under this id, which a denial resets too


class Session(Struct, frozen=True, omit_defaults=True):
    allows: int = 0
    denials_in_a_row: int = 0
    denials: int = 0


class Choice(Struct, frozen=True, omit_defaults=True):
    """What a user has set in place of the host's defaults."""

    enabled: bool | None = None
    threshold: int | None = None


class Facts(Struct, frozen=True):
    """The rows that one decision reads."""

    choice: Choice
    session: Session
    pin: Pin | None
    entry: LearnedEntry | None
    damaged: bool = False  # an entry is there, but cannot be read


class Writes(Struct, frozen=True):
    pin: Pin | None = None
    session: Session | None = None
    entry: LearnedEntry | None = None
    drop: tuple[str, ...] = ()  # the keys of entries to delete
    audit: tuple[AuditRecord, ...] = ()
