"""What is stored for approvals, and what a rule reads and returns.

`Entry`, `CallRecord`, `Session` and `UserSettings` are the stored format. Add a field last, with a default,
and keep the encoded name of a field that you rename.
"""

from msgspec import Struct, field

from habitus_codecs.approvals import NO_COMMANDS, AuditRecord, CommandNames
from habitus_codecs.call import Coverage, Kind
from habitus_codecs.config import Verdict


class Definition(Struct, frozen=True, omit_defaults=True):
    """An entry's progress with one text of its script, such as another worktree's. Fields as in `Entry`."""

    runs: str
    count: int
    last_at: int
    used_at: int = 0
    always_allow: bool = False


class Entry(Struct, frozen=True, rename="camel", omit_defaults=True):
    """What is learned of one action.

    A *candidate* is an `Entry` with no count, made from the call in hand. It says where an answer to that
    call would go, and which script and state of the project the call would meet.

    Attributes:
        last_at: The time of the latest confirmation or denial.
        runs: A digest of the definition, such as a script's text, that `count` is for.
        earlier: The progress with the last few other definitions, newest first.
        states: For a task, digests of the project's state at its last few approvals, newest first.
        reader: A digest of the settings that the key was made under. Schemas 1 and 2 stored none.
        used_at: When the entry last released a call, to within a day.
        needs_yes: The entry keeps its count, but releases nothing until one more confirmation.
        displaced: The progress before a long gap in time, kept in case the gap was a jump of the clock.
        before_restore: The entry as it was before a restore lowered it. It releases nothing, and only tells
            the restore of a newer backup that nobody has withdrawn that progress. Any answer clears it.
    """

    key: str
    workspace: str
    kind: Kind
    skeleton: str
    count: int
    first_at: int
    last_at: int
    runs: str = ""
    earlier: tuple[Definition, ...] = ()
    states: tuple[str, ...] = ()
    coverage: Coverage | None = None
    reader: str = ""
    used_at: int = 0
    needs_yes: bool = False
    always_allow: bool = False
    always_ask: bool = False
    displaced: Definition | None = None
    before_restore: "Entry | None" = None


class CallRecord(Struct, frozen=True, omit_defaults=True):
    """The verdict and the answer that one call id has had. These are the rows of the table `pins`.

    The default stands for an erased or damaged record: an ask that never counts.

    Attributes:
        fingerprint: The call's `CheckCall.fingerprint`, or empty if none was kept.
        at: The time of the check, or 0 if no check of this id has reached the store.
        first_candidate: The candidate entry of the call's first part. Read it through `candidates`.
        counts: A human's allow would be a confirmation.
        counted: Whether the answer was a confirmation, or None until there is an answer.
        denied: A denial of this id has been applied.
        other_keys: The keys of further entries that a denial resets.
        more_candidates: The candidate entries of the call's other parts.
        exempt_key: The key of the candidate that a denial leaves alone: the reading in `ls && make deploy`.
        asked_at_cap: The call was asked about while its session was at the cap of learned allows.
        allowed_by_rule: A rule allowed the call.
        commands: The names by which a denial finds entries that have other keys.
        reused: The id may have served more than one call, so its candidates are not the parts of one line.
        description: How the audit names the call.
        released: Learning allowed the call, whatever answer came afterwards.
        always: The answer was "always allow" or "always ask", and took effect.
        checked_sources: If the call runs a project's check, what the session remembers once it is allowed.
    """

    verdict: Verdict = "ask"
    fingerprint: bytes = b""
    at: int = 0
    first_candidate: Entry | None = field(default=None, name="entry")
    counts: bool = False
    counted: bool | None = None
    denied: bool = False
    other_keys: tuple[str, ...] = field(default=(), name="others")
    more_candidates: tuple[Entry, ...] = field(default=(), name="more")
    exempt_key: str = field(default="", name="spared")
    asked_at_cap: bool = field(default=False, name="check_in")
    allowed_by_rule: bool = field(default=False, name="static")
    commands: CommandNames = NO_COMMANDS
    reused: bool = False
    description: AuditRecord | None = field(default=None, name="about")
    released: bool = False
    always: bool = False
    checked_sources: str | None = field(default=None, name="checked")

    @property
    def candidates(self) -> tuple[Entry, ...]:
        """The entries that an answer goes to, one for each part of the call."""
        return (self.first_candidate, *self.more_candidates) if self.first_candidate else ()

    @property
    def keys_to_reset(self) -> list[str]:
        """The keys of the entries that a denial of this id resets."""
        own = [candidate.key for candidate in self.candidates if candidate.key != self.exempt_key]
        return [*own, *self.other_keys]

    @property
    def was_denied_before_check(self) -> bool:
        """Whether a denial of this id was stored, but the check that it answers has not been."""
        return self.denied and not self.at


class Session(Struct, frozen=True, omit_defaults=True):
    """What is remembered of one session of an agent.

    Attributes:
        allows: The learned allows that count towards the cap.
        denials_in_a_row: A model's denials since a human last answered, for `breaker_consecutive`.
        denials: The same count, for `breaker_total`.
        shell_moved: The session's shell keeps its directory, and a line may have changed it.
        moved_from: A digest of the directory that the host gave for the latest such line.
        hinted: A prompt has already mentioned `/learning always`.
        checked_sources: A digest of the project's sources when a check, such as its tests, last ran.
        sent_back: The calls that were sent back to the agent, each as a habit's key and the call's digest.
    """

    allows: int = 0
    denials_in_a_row: int = 0
    denials: int = 0
    shell_moved: bool = field(default=False, name="adrift")
    moved_from: bytes = b""
    hinted: bool = False
    checked_sources: str | None = field(default=None, name="checked")
    sent_back: tuple[tuple[str, str], ...] = ()


class UserSettings(Struct, frozen=True, omit_defaults=True):
    """What a user has set in place of the host's defaults. These are the rows of the table `choices`.

    Attributes:
        stopped: Whoever set up the host has turned learning off, also for processes that are still running.
        always_ask: The command names of each entry that is marked "always ask", by its key. The entry has
            the mark too, but a check reads only the entries of its own keys, and always reads this row.
    """

    enabled: bool | None = None
    threshold: int | None = None
    stopped: bool = False
    always_ask: dict[str, CommandNames] = field(default_factory=dict)


class Snapshot(Struct, frozen=True):
    """The stored rows that one decision reads.

    Attributes:
        record: The record of the message's id, or None if the id is new.
        entries: The entries that the decision needs, by key. A damaged entry is None.
        paused: The owner has paused learning where the call is made.
        habits: The working habits that the owner has chosen, by the preference's key.
        language: The language to word reasons in.
        refused_at: When the owner last refused this call. It is looked up only for an unattended call.
    """

    settings: UserSettings
    session: Session
    record: CallRecord | None
    entries: dict[str, Entry | None]
    paused: bool = False
    habits: dict[str, str] = field(default_factory=dict)
    language: str = "en"
    refused_at: int | None = None


class Writes(Struct, frozen=True, kw_only=True):
    """The rows that one decision changes. A field at its default changes nothing.

    Attributes:
        drop: The keys of the entries to delete.
        add_refusals: The refusal ids to store, since the owner has refused their call.
        remove_refusals: The refusal ids to delete, since the owner has now allowed their call.
    """

    record: CallRecord | None = None
    session: Session | None = None
    entries: tuple[Entry, ...] = ()
    drop: tuple[str, ...] = ()
    audit: tuple[AuditRecord, ...] = ()
    settings: UserSettings | None = None
    add_refusals: tuple[str, ...] = ()
    remove_refusals: tuple[str, ...] = ()

    @property
    def touched(self) -> set[str]:
        """The keys of the entries that are written or deleted."""
        return {*self.drop, *(entry.key for entry in self.entries)}


class Reroute(Struct, frozen=True):
    """An operation's answer when it wrote nothing, and must come again through these entries' actors."""

    keys: tuple[str, ...]


class BacklogFirst(Struct, frozen=True):
    """An operation's answer when it wrote nothing, because its user has a pending write to store first."""
