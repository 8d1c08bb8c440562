"""The results and messages of approval learning. None of them holds an argument value.

The first half is what a host gets back. The second half, from `CheckCall` on, is what handles send to actors.
"""

from typing import Literal

from msgspec import Struct

from .call import Call, Coverage, Kind, Risk
from .config import Category, Verdict
from .identity import Scope

By = Literal["human", "policy", "model", "timeout"]
# How far the review of a learned call has come.
ReviewState = Literal[
    "due",  # The reviewer has not been asked yet.
    "missing",  # A review is required, but the host has no reviewer.
    "waived",  # The config says `review = "none"`.
    "passed",  # The reviewer gave a clean ALLOW.
    "refused",  # The reviewer gave anything else, or failed.
    "stale",  # The call or its script changed during the review.
]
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
        key: The key of the call's entry, as `Approvals.revoke` takes it.
        count: Confirmations so far.
        threshold: Confirmations needed.
        counts: Whether a human's allow would be a confirmation.
        forced: A rule, the owner, manual mode or the breaker wants a human, whatever was learned.
        repeated: The call is asked about because its id has had a verdict before.
        learned: The allow comes from learning, and not from a rule.
        degraded: An error's code, if the verdict was given without the store, or without reading the call.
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
    forced: bool = False
    repeated: bool = False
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
        counted: The answer was a confirmation.
        degraded: An error's code, if the answer is not stored yet. `unsaved` means that a denial is held
            only in this process's memory, and is lost if the process ends before it can write again.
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
        runs: A digest of the script or task that it ran when it was confirmed.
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


class CheckCall(Struct, frozen=True, kw_only=True):
    """A request for the verdict on one call. `user`, `session`, `id` and `scopes` are digests.

    Attributes:
        fingerprint: A digest of the tool, its arguments and its directories. It tells a replay of a call
            from another call under the same id.
        names: The user, workspace and preset, as the host gave them.
        scopes: The call's own scope, and then the other scopes whose pause stops its approvals.
        reader: A digest of the settings that the call's keys depend on.
        doubt: A reason why a human must answer, whatever was learned.
        shell_at: None unless the call runs in a shell that keeps its directory. Then it is a digest of the
            directory that the host gave, or empty if the host gave none.
        unattended: A model answers prompts for the owner, so a call that they lately refused is asked about.
        is_unread: Reading the call took too long, so `call` is a placeholder that says nothing about it.
    """

    now: int
    user: bytes
    session: bytes
    id: bytes
    fingerprint: bytes
    names: Scope
    scopes: tuple[bytes, ...]
    call: Call
    reader: str
    review: ReviewState
    doubt: str = ""
    shell_at: bytes | None = None
    unattended: bool = False
    is_unread: bool = False

    @property
    def workspace(self) -> str:
        """The workspace that the call's entries belong to. For a worktree that may be its main checkout."""
        return self.call.home or self.names.workspace

    @property
    def keys(self) -> list[str]:
        """The keys of the call's parts. A part that has no signature has no key."""
        return [part.key for part in self.call.parts if part.key]

    @property
    def moves_shell(self) -> bool:
        """Whether the call may leave a persistent shell in another directory."""
        return self.shell_at is not None and self.call.may_change_directory


class CommandNames(Struct, frozen=True, omit_defaults=True):
    """Digests of the names of a call's commands, such as `git push`, by which a No finds entries.

    Keys are not enough for that. Other settings give the same call other keys, and a command whose script
    cannot be read has no key at all.

    Attributes:
        names: The names of all its commands.
        reader: A digest of the settings that the call's keys were made under.
        unsigned: The names of the commands that have no key.
        joined: The names of the commands that share one key, as those of a line with a task do.
        shown: The values that tell the call from similar ones, such as a branch, each after its label.
        is_exact: It is a tool's call that can be learned, and so has no other spelling.
        is_unknown: Nobody knows what the call was, so its denial resets all of the user's entries.
        broader: The names of the project-wide entries that other settings may put the call under.
    """

    names: tuple[bytes, ...] = ()
    reader: str = ""
    unsigned: tuple[bytes, ...] = ()
    joined: tuple[bytes, ...] = ()
    shown: tuple[tuple[str, bytes], ...] = ()
    is_exact: bool = False
    is_unknown: bool = False
    broader: tuple[bytes, ...] = ()


NO_COMMANDS = CommandNames()
UNKNOWN_COMMANDS = CommandNames(is_unknown=True)


class Resolve(Struct, frozen=True, tag="resolve"):
    """A report of how an ask ended.

    Attributes:
        edited: The arguments were changed before the call ran.
        always: A human's allow means "always allow", and their denial "always ask".
        direct: The host asked for a human, so anything but an allow is a denial, whoever gave it.
        scopes: The same as `CheckCall.scopes`.
        keys: The entries that a denial resets even if its check never reached the store.
        commands: The names by which such a denial finds further entries.
        overtaken: A later No arrived while this allow waited, so the allow must not count.
    """

    now: int
    user: bytes
    session: bytes
    id: bytes
    allowed: bool
    by: By
    edited: bool = False
    always: bool = False
    direct: bool = False
    scopes: tuple[bytes, ...] = ()
    keys: tuple[str, ...] = ()
    commands: CommandNames = NO_COMMANDS
    overtaken: bool = False

    @property
    def denies(self) -> bool:
        """Whether this answer resets entries. A timeout or a model's refusal usually does not."""
        return (self.by == "human" or self.direct) and not self.allowed

    @property
    def confirms(self) -> bool:
        """Whether this is the kind of answer that can raise a count."""
        return self.by == "human" and self.allowed and not self.edited


class ChangeEntries(Struct, frozen=True, tag="change"):
    """The owner's revoke, "always allow" or "always ask".

    Attributes:
        id: The message's own id, so that it has one effect however often it is sent.
        keys: The entries to change.
        call: In place of `keys`, the id of a call whose entries are to be changed.
        scopes: The same as `CheckCall.scopes`.
    """

    now: int
    user: bytes
    id: bytes
    change: Change
    keys: tuple[str, ...] = ()
    call: bytes = b""
    scopes: tuple[bytes, ...] = ()


class UnstoredAsk(Struct, frozen=True, tag="ask"):
    """A report that a caller was told to ask, while no verdict could be stored.

    It holds only digests, since the user may be erased before it is stored. `keys` and `commands` lead to
    the entries that a denial of the call would reset.
    """

    now: int
    user: bytes
    session: bytes
    id: bytes
    keys: tuple[str, ...]
    commands: CommandNames


class ShellMoved(Struct, frozen=True, tag="moved"):
    """A report that a line may have changed its shell's directory, while no verdict on it was stored."""

    now: int
    user: bytes
    session: bytes
    moved_from: bytes  # The line's `CheckCall.shell_at`.
