"""A tool call once it has been read. The reader is in `calls/`, which loads at the first check."""

from typing import Literal

from msgspec import Struct

from .config import Category, Verdict

Kind = Literal["shell-bash", "shell-pwsh", "tool", "reading", "editing"]
Risk = Literal["LOW", "MEDIUM", "HIGH"]
# What a host knows of a tool, as MCP's annotations give it.
Effect = Literal["read-only", "repeatable", "destructive"]


class Coverage(Struct, frozen=True, omit_defaults=True):
    """What an entry releases, as data. Every sentence that describes an entry is worded from this.

    Attributes:
        what: The sort of action. A `check` runs whatever the source says. A `task` runs code, or has an
            unknown effect, so it is tied to the project's state. A `lookup` is a read-only tool.
        name: The program with its verb, script or target, or the tool. It holds no argument value.
        varies: What may differ from the calls that were approved.
        shown: The few values that tell it from its neighbours, each after its label: `host`, `remote`,
            `branch`, or the name of an argument that the host declared `shown`.
        only: The circumstances that it is tied to.
    """

    what: Literal["call", "check", "task", "reading", "history", "github", "editing", "site", "lookup"]
    name: str = ""
    varies: tuple[Literal["file", "folder", "target", "text", "number", "page", "argument"], ...] = ()
    shown: tuple[tuple[str, str], ...] = ()
    only: tuple[Literal["folder", "branch", "after"], ...] = ()


class Part(Struct, frozen=True):
    """What one entry would stand for: a whole call, or one command of a line."""

    kind: Kind
    key: str | None  # None when it has no signature
    skeleton: str  # the entry's name
    runs: str = ""  # a keyed digest of the definition that it runs, such as a script's text
    never: str | None = None  # completes "never learned: ..."
    state: str = ""  # for a task, a keyed digest of the project's state
    coverage: Coverage | None = None


class Work(Struct, frozen=True):
    """What a call does that one of the owner's working habits may have a say in."""

    runs_check: bool = False  # before any commit or push of the same line
    commits: bool = False
    pushes: bool = False
    commits_on_default_branch: bool = False
    credits_model: bool = False  # a commit's message names a model as its co-author
    installs_with: tuple[str, ...] = ()  # the package managers whose install or add it runs
    sources: str = ""  # with a check, commit or push: a keyed digest of the project's files, if it is known


class Call(Struct, frozen=True):
    """All that the rest of Habitus knows of a tool call. It is safe to store and to log."""

    kind: Kind
    key: str | None  # None when there is no signature
    skeleton: str  # the call's name, which holds no argument value
    category: Category
    risk: Risk
    never: str | None  # completes "never learned: ..."
    verdict: Verdict | None  # the static verdict, or None to go on to the breaker and learning
    reason: str  # the reason for the static verdict, if there is one
    parts: tuple[Part, ...] = ()  # Their keys differ. The call is released only when every one is learned.
    home: str = ""  # the workspace whose entries it shares, if not its own
    may_change_directory: bool = False  # A shell that keeps its directory may be somewhere else afterwards.
    advice: str = ""  # added to an ask's reason, such as a setting that would let it learn
    # For each command, the words with which a skeleton of it begins under any settings, such as "git push".
    # They are given even when there is no key, so that a denial still finds the entries that it is about.
    names: tuple[str, ...] = ()
    work: Work = Work()
    checkout: str = ""  # a worktree's main checkout, where other settings may keep its entries
    touches_habitus: bool = False  # it names Habitus's own files or controls
    # The names of the project-wide entries that only other settings may put it under.
    broader: tuple[str, ...] = ()


def unreadable(kind: Kind, reason: str = "the call could not be read") -> Call:
    """Return the call that stands for one whose reading failed. It assumes the worst, and is asked about."""
    return Call(
        kind=kind,
        key=None,
        skeleton="",
        category="unknown",
        risk="HIGH",
        never="could not be read",
        verdict="ask",
        reason=reason,
        may_change_directory=True,
    )


class Assessment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A host's own opinion of a call. It adds to the built-in one. HIGH trips the fuse."""

    risk: Risk = "LOW"
    category: Category | None = None
