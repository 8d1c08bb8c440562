"""What a call would do, as facts. `assess/` rates them, and `sign/` decides what may vary."""

from collections.abc import Iterable
from itertools import chain
from typing import Literal

from msgspec import Struct

from ...config import Category
from ..disk import Place, Sharing
from .refusals import Refusal

Argv = tuple[str, ...]
# A command may "enter" a folder to run in it, "list" names, "read" content, "write", or "use" a path in a
# way that is not known.
Access = Literal["enter", "list", "read", "use", "write"]
# A word is "sure" to be a path, or it "maybe" is one, or it is a "guess" picked out of prose or code.
Certainty = Literal["sure", "maybe", "guess"]


class Touch(Struct, frozen=True):
    """One path that a call names, with what the disk says of it.

    Attributes:
        inside: Whether it is in the workspace.
        ours: Whether it is one of Habitus's own files.
        sharing: Whether the project shares what the call would open there. It is looked up only for what
            is read, and for a folder that is used or written.
    """

    place: Place
    access: Access
    certainty: Certainty
    inside: bool
    ours: bool = False
    sharing: Sharing = "shared"


class Run(Struct, frozen=True):
    """A command's words, and the folder that it runs in."""

    argv: Argv
    folder: str


class Action(Struct, frozen=True):
    """A command, or a tool's call, that an allow rule has to match.

    Attributes:
        paths: All the paths that it names, or none if they are not all known.
        exact: Whether the rule must name every word.
    """

    words: Argv
    paths: tuple[str, ...]
    exact: bool = False


class Effects(Struct, frozen=True, kw_only=True):
    """The effects of a word, a command or a whole call. Smaller ones add up with `+` or `total`.

    Attributes:
        touches: The paths that it names.
        actions: What allow rules must match, all of it, for the call to be allowed.
        runs: Each command that surely runs, under each of its spellings. Deny rules match these.
        suspects: Words that an unknown program may run. A deny rule that matches one asks.
        branches: The current branch, once for each command that acts on it without naming it.
        indirect: Whether the call does more than its commands' words say, as with a variable or a
            redirect. An allow rule for those words then does not cover it.
        moves: Whether a shell that keeps its directory may be in another one afterwards.
    """

    categories: frozenset[Category] = frozenset()
    refusals: frozenset[Refusal] = frozenset()
    touches: tuple[Touch, ...] = ()
    runs: tuple[Run, ...] = ()
    suspects: tuple[Run, ...] = ()
    actions: tuple[Action, ...] = ()
    branches: tuple[str, ...] = ()
    indirect: bool = False
    moves: bool = False

    def __add__(self, other: "Effects") -> "Effects":
        return self if other is NOTHING else total((self, other))

    @property
    def operands(self) -> list[Place]:
        """The places named by words that surely are paths."""
        return [touch.place for touch in self.touches if touch.certainty == "sure"]

    @property
    def outside(self) -> bool:
        """Whether the call runs outside the workspace, or surely names a path there."""
        return any(
            not touch.inside and (touch.certainty == "sure" or touch.access == "enter")
            for touch in self.touches
        )

    @property
    def opens_private(self) -> bool:
        """Whether the call reads something that the project does not share."""
        return any(touch.access == "read" and touch.sharing != "shared" for touch in self.touches)


NOTHING = Effects()
INDIRECT = Effects(indirect=True)


def refused(*refusals: Refusal) -> Effects:
    """Return effects that consist of these refusals alone."""
    return Effects(refusals=frozenset(refusals)) if refusals else NOTHING


def categorised(*categories: Category) -> Effects:
    """Return effects that consist of these categories alone."""
    return Effects(categories=frozenset(categories)) if categories else NOTHING


def total(effects: Iterable[Effects]) -> Effects:
    """Add up many effects in one pass."""
    parts = [each for each in effects if each is not NOTHING]
    if len(parts) < 2:
        return parts[0] if parts else NOTHING
    return Effects(
        categories=frozenset().union(*[each.categories for each in parts]),
        refusals=frozenset().union(*[each.refusals for each in parts]),
        touches=tuple(chain(*[each.touches for each in parts])),
        runs=tuple(chain(*[each.runs for each in parts])),
        suspects=tuple(chain(*[each.suspects for each in parts])),
        actions=tuple(chain(*[each.actions for each in parts])),
        branches=tuple(chain(*[each.branches for each in parts])),
        indirect=any(each.indirect for each in parts),
        moves=any(each.moves for each in parts),
    )
