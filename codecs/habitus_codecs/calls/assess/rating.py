"""From the effects of a call to its categories, its risk, and the reason why it is never learned."""

from collections.abc import Iterator
from typing import get_args

from msgspec import Struct

from ...call import Risk
from ...config import Category
from ..disk.names import is_control, is_steering, may_be_secret
from ..records.effects import Effects, Touch
from ..records.refusals import LOCKED, Refusal, Severity

_PRECEDENCE: tuple[Category, ...] = ("harness-internal", *get_args(Category))
_ROUTINE = frozenset({"read-only", "build", "file-edit"})
_RANK = {refusal: rank for rank, refusal in enumerate(Refusal)}


class Rating(Struct, frozen=True):
    """All the categories of a call, all its refusals with the gravest first, and whether it reaches
    outside.
    """

    categories: frozenset[Category]
    refusals: tuple[Refusal, ...]
    outside: bool

    def has(self, *severities: Severity) -> bool:
        """Whether any refusal has one of these severities."""
        return any(refusal.severity in severities for refusal in self.refusals)

    @property
    def never(self) -> str | None:
        """The gravest reason why the call is never learned, which completes "never learned: ..."."""
        return self.refusals[0].reason if self.refusals else None

    @property
    def has_key(self) -> bool:
        """Whether the call was understood well enough to have a signature."""
        return not self.has(Severity.UNREAD, Severity.UNSIGNED)

    @property
    def category(self) -> Category:
        """The one category that is reported, which is the gravest."""
        return min(self.categories, key=_PRECEDENCE.index, default="unknown")

    @property
    def risk(self) -> Risk:
        """HIGH for a hard deny or a tripped fuse, LOW for routine work in the workspace, and else MEDIUM."""
        if self.has(Severity.DENIED, Severity.FUSE):
            return "HIGH"
        is_routine = self.categories and self.categories <= _ROUTINE
        return "LOW" if is_routine and not self.outside and not self.has(Severity.UNREAD) else "MEDIUM"


def rate(effects: Effects, root: str) -> Rating:
    """Rate effects, adding the refusals that their paths and categories earn.

    `root` is the resolved workspace.
    """
    refusals = set(effects.refusals)
    for touch in set(effects.touches):
        refusals.update(_by_name(touch, root), _by_place(touch, root))
    categories = effects.categories | {refusal.category for refusal in refusals if refusal.category}
    refusals.update(LOCKED[category] for category in categories & LOCKED.keys())
    return Rating(categories, tuple(sorted(refusals, key=_RANK.__getitem__)), effects.outside)


def _by_name(touch: Touch, root: str) -> Iterator[Refusal]:
    """Yield a refusal if a path's name is sensitive, or the name of the link through which it is reached."""
    only_looks = touch.access in ("enter", "list", "read")
    for name in {touch.place.path, touch.place.written}:
        steers = touch.access == "write" and is_steering(name.removeprefix(root.rstrip("/")))
        if steers or may_be_secret(name) or is_control(name, reading=only_looks):
            yield Refusal.SENSITIVE


def _by_place(touch: Touch, root: str) -> Iterator[Refusal]:
    """Yield the refusals that a path earns by where it lies, and by what the disk holds there."""
    if touch.ours:
        yield Refusal.OUR_FILES
    # A named file whose content looks secret is only pinned, since the owner sees which file they approve.
    if touch.sharing == "secret" and (touch.place.kind == "dir" or touch.place.path == root):
        yield Refusal.HOLDS_SECRET
    if touch.sharing == "unseen":
        yield Refusal.FOLDER_TOO_LARGE
    if touch.access == "write" and touch.certainty == "sure" and not touch.inside:
        yield Refusal.WRITES_OUTSIDE
