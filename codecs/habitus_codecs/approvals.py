"""The messages and answers of confirmation learning. None holds an argument value."""

from typing import Literal

from msgspec import Struct

from .call import Call, Coverage, Kind, Risk
from .config import Category, Verdict
from .identity import Scope

By = Literal["human", "policy", "model", "timeout"]
# How the review of a hit stands. "due": not asked yet. "missing": no reviewer. "waived": review = "none".
# "refused": no clean ALLOW. "stale": the call reads differently than before its review.
ReviewState = Literal["due", "missing", "waived", "passed", "refused", "stale"]
Change = Literal["learning-revoked", "always-allow", "always-ask"]
Standing = Literal[
    "learned",
    "always-allow",
    "partly",
    "always-ask",
    "counting",
    "one-more",
    "changed",
    "outdated",
    "overruled",
    "no-reviewer",
    "off",
]


class PartCheck(Struct, frozen=True):
    """How one part of a call stands. A call is released only when all of its parts are learned."""

    skeleton: str
    key: str | None
    count: int
    learned: bool
    reason: str
    coverage: Coverage | None = None


class Check(Struct, frozen=True):
    """A verdict on one call.

    Attributes:
        reason: A line to show with the prompt or the refusal.
        skeleton: The action's name, without its argument values.
        key: Its entry, as `Approvals.revoke` takes it.
        count: Confirmations so far.
        threshold: Confirmations needed.
        counts: Whether a human's allow would be a confirmation.
        learned: The allow comes from learning, and not from a rule.
        parts: Each entry that the call touches. `count` is the least of theirs.
        habit: The verdict keeps one of the owner's working habits. Give a deny's `reason` to the agent.
    """

    verdict: Verdict
    reason: str
    risk: Risk
    category: Category
    skeleton: str = ""
    key: str | None = None
    count: int = 0
    threshold: int = 0
    counts: bool = False
    forced: bool = False  # a rule, the owner, manual mode or the breaker wants a human, whatever was learned
    repeated: bool = False  # an ask that an earlier verdict on this id has pinned
    learned: bool = False
    degraded: str | None = None
    parts: tuple[PartCheck, ...] = ()
    habit: bool = False

    @property
    def notice(self) -> str | None:
        """A line for the owner when a prompt was skipped."""
        return f"✅ Learned allow for {self.skeleton}" if self.learned else None


class Resolution(Struct, frozen=True):
    """What came of an answer.

    Attributes:
        counted: It was a confirmation.
        known: False if no call with that id is on record in that session, so that nothing was reset.
        always: The owner's "always allow" or "always ask" has taken effect.
    """

    counted: bool
    degraded: str | None = None
    known: bool = True
    always: bool = False


class LearnedEntry(Struct, frozen=True, rename="camel", omit_defaults=True):
    """One action that the owner has confirmed `count` times, or has had their own word on.

    Attributes:
        standing: What would happen to its calls now. `learned` and `always-allow` release, and `partly`
            does so only with an earlier text of its script. `one-more` needs one yes. `changed` runs a
            definition or a project that has changed since. `outdated` was made by an earlier version or under
            other settings. `overruled` meets a rule first. With `off`, learning is off or paused. Only
            `Approvals.current` gives `changed`, `overruled` and `no-reviewer`.
        ends_at: When it expires if nothing renews it. "Always ask" has no end.
        coverage: What it releases. An entry has none until a call has met it in this version.
        runs: A digest of the definition that it ran when it was confirmed.
        reader: A digest of the settings that its key was made under.
    """

    key: str
    workspace: str
    kind: Kind
    skeleton: str
    count: int
    first_at: int
    last_at: int
    runs: str = ""
    standing: Standing = "counting"
    ends_at: int | None = None
    coverage: Coverage | None = None
    reader: str = ""


class DayCount(Struct, frozen=True):
    """The prompts of one day, which starts at `day` in epoch milliseconds."""

    day: int
    saved: int
    asked: int


class AuditRecord(Struct, frozen=True):
    """One thing that was decided or changed.

    Attributes:
        kind: `learned-allow`, `learning-cap-reached`, `learning-revoked`, `always-allow`, `always-ask`, or
            SOURCE-allow or SOURCE-deny. A change of the user's own settings is `learning-on`, `learning-off`
            or `learning-threshold`, and a control is `learning-pause`, `learning-resume` or
            `learning-forget`. `habit-deny` is a call that was sent back.
        reviewed: For a learned allow, whether a reviewer passed it.
        threshold: For `learning-threshold`, the new one.
        category: The kind of call, which is known even where it has no skeleton.
        call: A digest of the id of the call or the command, or of the scope of a control.
        counted: For a human's allow, whether it was a confirmation.
    """

    at: int
    kind: str
    key: str | None = None
    skeleton: str | None = None
    workspace: str | None = None
    reviewed: bool | None = None
    threshold: int | None = None
    category: Category | None = None
    call: str = ""
    counted: bool = False
    coverage: Coverage | None = None


class ApprovalSettings(Struct, frozen=True):
    """What applies to one user. If `locked`, the host does not let them change it."""

    enabled: bool
    threshold: int
    locked: bool


class CheckCall(Struct, frozen=True):
    """Decide one call."""

    now: int
    user: bytes
    session: bytes
    id: bytes
    fingerprint: bytes  # of the tool, its arguments and its directories
    names: Scope
    scopes: tuple[bytes, ...]  # its own scope, and then the others whose pause stops its approvals
    call: Call
    reader: str  # a digest of the settings that its keys depend on
    review: ReviewState
    doubt: str = ""  # why a human must answer, whatever was learned
    # If its shell keeps its directory: a digest of the one that the host gave, or empty if it gave none.
    shell_at: bytes | None = None
    minds_refusals: bool = False  # for a screening: ask about what the owner has lately refused

    @property
    def workspace(self) -> str:
        """The one that its entries belong to."""
        return self.call.home or self.names.workspace

    @property
    def moves_shell(self) -> bool:
        return self.shell_at is not None and self.call.wanders


class Kin(Struct, frozen=True, omit_defaults=True):
    """How to find the entries of a call where its keys do not lead to them. The names are digests.

    Other settings give the same call other keys, and a command whose script cannot be read has none.
    """

    names: tuple[bytes, ...] = ()  # these find the entries that were made under other settings
    reader: str = ""  # its own settings
    unsigned: tuple[bytes, ...] = ()  # the names of its commands that had no key, which find any entry
    joined: tuple[bytes, ...] = ()  # the names of its commands that share one key, as a line with a task does
    shown: tuple[tuple[str, bytes], ...] = ()  # what tells it from its neighbours, such as a branch, by label
    is_exact: bool = False  # a tool's call that can be learned, which has no other spelling


class Resolve(Struct, frozen=True, tag="resolve"):
    """How an ask ended."""

    now: int
    user: bytes
    session: bytes
    id: bytes
    allowed: bool
    by: By
    edited: bool = False
    always: bool = False
    direct: bool = False  # a human was asked for, so anything but their allow is a denial
    scopes: tuple[bytes, ...] = ()  # as for `Judge`
    # What a denial resets if its check never reached the store. With `blind` nobody knows, so it resets all.
    keys: tuple[str, ...] = ()
    kin: Kin = Kin()
    blind: bool = False
    overtaken: bool = False  # a later No was stored while this yes waited, so it must not count

    @property
    def denies(self) -> bool:
        return (self.by == "human" or self.direct) and not self.allowed

    @property
    def confirms(self) -> bool:
        return self.by == "human" and self.allowed and not self.edited


class ChangeEntries(Struct, frozen=True, tag="amend"):
    """The owner changes entries: those with these `keys`, or those of the `call` with that id."""

    now: int
    user: bytes
    id: bytes  # its own, so that it has one effect however often it is sent
    change: Change
    keys: tuple[str, ...] = ()
    call: bytes = b""
    scopes: tuple[bytes, ...] = ()  # as for `Judge`


class UnstoredAsk(Struct, frozen=True, tag="ask"):
    """A caller was told to ask while the store did not answer. It holds no name, as an erase may follow."""

    now: int
    user: bytes
    session: bytes
    id: bytes
    keys: tuple[str, ...]
    kin: Kin


class ShellMoved(Struct, frozen=True, tag="moved"):
    """A line that may have changed its shell's directory has run with no verdict on record."""

    now: int
    user: bytes
    session: bytes
    left: bytes  # as `Judge.shell_at`
