"""The commands of a line, once their effects are known. This is all that signing them needs."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from ...config import Category
from ..sites import Site
from .effects import NOTHING, Effects, total
from .invocation import Invocation
from .program import Flag
from .syntax import Command, Word

# What a release of one command rests on. "history" is reading that prints other revisions, and "site" is a
# plain GET. A "call" is released while its pins hold.
Basis = Literal["reading", "history", "github", "site", "call", "check", "task"]


class Value(Struct, frozen=True):
    """What one word adds to a signature.

    Attributes:
        shown: The word itself, a slot such as `<in:path>`, or a placeholder for its pinned identity.
        identity: What goes into the key if the word is pinned, such as a path once it is resolved.
        varies: Whether a call with another such word is the same action.
        hidden: Whether `shown` says less than `identity`.
        links: Where the word leads, if it names a symlink or is a glob.
        pins_all: Whether it keeps all the other words of its command from varying.
        local: Whether it stays within what the entry for reading, or for GitHub, covers.
        private: Whether it names a file of the workspace that the project does not share.
        scope: For a check's target, the part of the project within which it may vary.
    """

    shown: str
    identity: object
    varies: bool = False
    hidden: bool = True
    effects: Effects = NOTHING
    links: tuple[object, ...] = ()
    pins_all: bool = False
    local: bool = True
    private: bool = False
    scope: str | None = None


class Step(Struct, frozen=True, kw_only=True):
    """One command in one directory.

    Attributes:
        lead: The values of its program, its verb and the other words before its flags.
        opaque: The words that the table does not account for, which are pinned as they are.
        links: Where the symlinks and globs among its words lead.
        may_do_more: Whether a reader has a word with which it may write or run something.
        all_pinned: Whether none of its words may vary.
        reads_private: Whether it reads something private, so that its own words may be what hides a secret.
        filters: Whether it does no more than reshape its input.
        site: The scheme, host and port of a plain GET.
        shown: The remote and the branch that it acts on, each after its label.
        definition: Digests of what says what it runs.
        state: For a task, a digest of the project's state.
    """

    invocation: Invocation
    folder: str
    basis: Basis
    category: Category
    effects: Effects
    lead: tuple[Value, ...]
    flags: tuple[tuple[Flag, Value | None], ...]
    operands: tuple[Value, ...]
    opaque: tuple[Word, ...]
    links: tuple[object, ...]
    may_do_more: bool
    all_pinned: bool
    reads_private: bool
    filters: bool
    site: Site | None = None
    shown: tuple[tuple[str, str], ...] = ()
    definition: tuple[str, ...] = ()
    state: str = ""


class Redirection(Struct, frozen=True):
    """A redirect with its file resolved.

    Attributes:
        discards: Whether it only merges two streams, or throws one away. Its target is then as written.
        shared: Whether it feeds the command a file that reading covers.
    """

    operator: str
    target: str
    discards: bool = False
    shared: bool = False


class Segment(Struct, frozen=True, kw_only=True):
    """One command of a line. After a `cd` that may have failed, it has a step for each possible directory.

    Attributes:
        effects: Those of its steps, its variables and its redirects, and of all that it launches.
        variables: Those that are set for it, each followed by where its symlinks lead.
        moves_to: For a `cd`, the directories that it may lead to.
    """

    command: Command
    folders: tuple[str, ...]
    effects: Effects
    steps: tuple[Step, ...] = ()
    variables: tuple[str, ...] = ()
    redirections: tuple[Redirection, ...] = ()
    is_cd: bool = False
    moves_to: tuple[str, ...] = ()

    @property
    def then(self) -> str:
        """The operator that follows the command, such as `&&`."""
        return self.command.then

    @property
    def files(self) -> list[Redirection]:
        """The redirects that name a real file."""
        return [each for each in self.redirections if not each.discards]

    @property
    def only_filters(self) -> bool:
        """Whether the command only reshapes its input, with no variable and no file of its own."""
        is_bare = not (self.variables or self.files)
        return is_bare and bool(self.steps) and all(step.filters for step in self.steps)


Pipeline = Sequence[Segment]


def steps_of(segments: Iterable[Segment]) -> list[Step]:
    return [step for segment in segments for step in segment.steps]


def effects_of(segments: Iterable[Segment]) -> Effects:
    return total(segment.effects for segment in segments)
