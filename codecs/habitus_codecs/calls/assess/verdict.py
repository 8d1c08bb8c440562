"""The static verdict: hard denies first, then declared denies, asks and allows, and then manual mode."""

from collections.abc import Iterator, Mapping
from itertools import chain

from msgspec import Struct

from ...config import ApprovalConfig, Verdict
from ..disk.globs import has_wildcard
from ..records.effects import NOTHING, Action, Effects
from ..records.refusals import LOCKED, Severity
from .rating import Rating, rate
from .rules import DeclaredRule

Decision = tuple[Verdict | None, str]


class Case(Struct, frozen=True, kw_only=True):
    """All that a static verdict depends on.

    Attributes:
        is_bash: Whether the tool is bash under another of its usual names, so that what is denied to
            `bash` is denied to it.
        hidden: The effects of what may be commands in the tool's arguments. They can allow nothing.
        links: Where each of the rules' literal paths leads.
    """

    tool: str
    is_bash: bool
    effects: Effects
    rating: Rating
    hidden: Effects
    root: str
    links: Mapping[str, str]

    def is_named_by(self, rule: DeclaredRule) -> bool:
        """Whether a deny or ask rule is about this tool, under its own name or as bash."""
        return rule.covers(self.tool) or (self.is_bash and rule.covers("bash"))


class Rules:
    """The declared rules and category settings of one configuration."""

    def __init__(self, config: ApprovalConfig) -> None:
        self._settings = config.categories
        self._otherwise: Decision = ("ask", "mode is manual") if config.mode == "manual" else (None, "")
        self._rules = [DeclaredRule(rule, position) for position, rule in enumerate(config.rules, 1)]
        self._objecting = [rule for rule in self._rules if rule.verdict != "allow"]
        self.literal_paths = {rule.path for rule in self._rules if rule.path and not has_wildcard(rule.path)}

    def decide(self, case: Case) -> Decision:
        """Return the static verdict with its reason. A verdict of None leaves the call to learning."""
        if case.rating.has(Severity.DENIED):
            return "deny", f"hard deny: {case.rating.never}"
        return self._objection(case) or self._permission(case) or self._otherwise

    def _objection(self, case: Case) -> Decision | None:
        """Return the first deny that applies, or else the first ask, or else None."""
        return min(self._objections(case), key=lambda decision: decision[0] != "deny", default=None)

    def _objections(self, case: Case) -> Iterator[Decision]:
        """Yield each deny and ask that applies: rules, then category settings, then rules that only may
        apply.
        """
        rules = [rule for rule in self._objecting if case.is_named_by(rule)]
        for rule in rules:
            if any(rule.applies(view, case.root, case.links) for view in (case.effects, case.hidden)):
                yield rule.verdict, f"rule {rule.position} says {rule.verdict}"
        categories = case.rating.categories
        if case.hidden is not NOTHING:
            categories |= rate(case.hidden, case.root).categories - {"unknown"}
        for category, setting in self._settings.items():
            if setting != "allow" and category in categories:
                yield setting, f"category {category} is set to {setting}"
        for rule in rules:
            if any(rule.may_apply(view, case.root, case.links) for view in (case.effects, case.hidden)):
                yield "ask", f"rule {rule.position} may apply"

    def _permission(self, case: Case) -> Decision | None:
        """Return an allow if the rules, or the category settings, cover all that the call does."""
        if case.rating.has(Severity.UNREAD, Severity.FUSE):
            return None
        rules = [rule for rule in self._rules if rule.verdict == "allow" and rule.covers(case.tool)]
        if rule := _allowing(rules, case):
            return "allow", f"rule {rule.position} says allow"
        categories = case.rating.categories
        are_allowed = bool(categories) and all(self._settings.get(name) == "allow" for name in categories)
        if are_allowed and not (case.effects.indirect or case.effects.outside):
            return "allow", f"category {min(categories)} is set to allow"
        return None


def _allowing(rules: list[DeclaredRule], case: Case) -> DeclaredRule | None:
    """Return the first allow rule that matches, provided that the rules account for all that the call does.

    They must match each of its actions, and name each of its locked categories.
    """
    for rule in rules:
        if not rule.words and rule.path is None:
            return rule
    matches = [_matching(rules, action, case) for action in case.effects.actions]
    if case.effects.indirect or not matches or not all(matches):
        return None
    named = {category for rule in chain(*matches) for category in rule.named_categories}
    return matches[0][0] if case.rating.categories & LOCKED.keys() <= named else None


def _matching(rules: list[DeclaredRule], action: Action, case: Case) -> list[DeclaredRule]:
    """Return the allow rules that match one action of the call."""
    return [rule for rule in rules if rule.allows(action, case.rating.categories, case.root)]
