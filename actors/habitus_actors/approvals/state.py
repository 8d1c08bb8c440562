"""What is stored for approvals. These structs are the stored format: add fields last, with defaults."""

from msgspec import Struct, field

from habitus_codecs.approvals import AuditRecord, Kin
from habitus_codecs.call import Coverage, Kind
from habitus_codecs.config import Verdict


class Definition(Struct, frozen=True, omit_defaults=True):
    """How far an entry had come with another text of its script, such as another worktree's."""

    runs: str
    count: int
    last_at: int
    used_at: int = 0
    always_allow: bool = False


class Entry(Struct, frozen=True, rename="camel", omit_defaults=True):
    """What is learned of one action."""

    key: str
    workspace: str
    kind: Kind
    skeleton: str
    count: int
    first_at: int
    last_at: int  # of its latest confirmation or denial
    runs: str = ""  # a digest of the definition that `count` is for
    earlier: tuple[Definition, ...] = ()  # the last few others, newest first
    states: tuple[str, ...] = ()  # for a task, the project's state at its last few approvals, newest first
    coverage: Coverage | None = None
    reader: str = ""  # a digest of the settings that its key was made under
    used_at: int = 0  # when it last released a call, to within a day
    needs_yes: bool = False  # it keeps its count, but releases nothing until one more confirmation
    always_allow: bool = False
    always_ask: bool = False
    displaced: Definition | None = None  # how it stood before a long gap, in case that was a clock's jump


class CallRecord(Struct, frozen=True, omit_defaults=True):
    """The record of one call id. The default is what erase leaves: an ask that never counts."""

    verdict: Verdict = "ask"
    fingerprint: bytes = b""
    at: int = 0
    entry: Entry | None = None  # the blank entry that an answer would go to
    counts: bool = False
    counted: bool | None = None  # None until it is resolved
    denied: bool = False
    others: tuple[str, ...] = ()  # the keys of further entries that a denial resets
    more: tuple[Entry, ...] = ()  # the blanks of a line's further parts
    spared: str = ""  # the key of the blank that a denial leaves alone
    check_in: bool = False  # it was asked at the cap
    static: bool = False  # a rule allowed it
    kin: Kin = Kin()
    reused: bool = False  # its id has served more than one call
    about: AuditRecord | None = None  # how the audit names the call
    released: bool = False  # learning allowed it, whatever came after
    always: bool = False  # its answer was the owner's own word, and took effect
    checked: str | None = None  # for a check, what the session is to remember once it is allowed

    @property
    def blanks(self) -> tuple[Entry, ...]:
        return (self.entry, *self.more) if self.entry else ()

    @property
    def deniable(self) -> list[str]:
        return [*(blank.key for blank in self.blanks if blank.key != self.spared), *self.others]


class Session(Struct, frozen=True, omit_defaults=True):
    allows: int = 0
    denials_in_a_row: int = 0
    denials: int = 0
    adrift: bool = False  # its shell keeps its directory, and may have moved
    left: bytes = b""  # a digest of the directory that the host gave for the latest line that moved it
    hinted: bool = False  # a prompt has mentioned `/learning always`
    checked: str | None = None  # a digest of the project's sources when a check last ran
    sent_back: tuple[tuple[str, str], ...] = ()  # each a habit's key, and a digest of the call that broke it


class UserSettings(Struct, frozen=True, omit_defaults=True):
    """What a user has set in place of the host's defaults."""

    enabled: bool | None = None
    threshold: int | None = None
    stopped: bool = False  # whoever set up the host has turned learning off, also for those that still run
    # By the key of each entry that is marked so. It is here as well, since every check reads this row.
    always_ask: dict[str, Kin] = field(default_factory=dict)


class Facts(Struct, frozen=True):
    """The rows that one decision reads."""

    choice: UserSettings
    session: Session
    pin: CallRecord | None
    entries: dict[str, Entry | None]  # by key; None is there, but cannot be read
    paused: bool = False
    habits: dict[str, str] = field(default_factory=dict)  # the working habits that the owner has chosen
    language: str = "en"
    refused_at: int | None = None  # when the owner last refused this call, if that was looked up


class Writes(Struct, frozen=True):
    pin: CallRecord | None = None
    session: Session | None = None
    entries: tuple[Entry, ...] = ()
    drop: tuple[str, ...] = ()  # the keys of entries to delete
    audit: tuple[AuditRecord, ...] = ()
    choice: UserSettings | None = None
    refused: tuple[str, ...] = ()  # the traces to leave of a call that the owner refused
    forgiven: tuple[str, ...] = ()  # the traces to remove, since they have now allowed it

    @property
    def touched(self) -> set[str]:
        return {*self.drop, *(entry.key for entry in self.entries)}


class Detour(Struct, frozen=True):
    """Nothing was written. Send the message again, through the actors of these entries."""

    keys: tuple[str, ...]


class Behind(Struct, frozen=True):
    """Nothing was written, since some process has left a note for this user that must be stored first."""
