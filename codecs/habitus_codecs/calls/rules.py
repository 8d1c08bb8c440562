"""The declared rules and category settings. A deny or an ask matches loosely; an allow, exactly."""

import os
import re
import shlex
from fnmatch import fnmatchcase

from ..config import ApprovalConfig, Rule, Verdict
from . import hazards
from .findings import Action, Findings
from .matching import has_arguments, program_name
from .places import within
from .sensitive import has_wildcard


class Rules:
    def __init__(self, config: ApprovalConfig) -> None:
        self._config = config
        self._rules = [_Declared(rule, position) for position, rule in enumerate(config.rules, 1)]

    def verdict(self, tool: str, findings: Findings) -> tuple[Verdict | None, str]:
        if findings.denied:
            return "deny", f"hard deny: {findings.denied}"
        rules = [rule for rule in self._rules if rule.covers(tool)]
        settings = self._config.categories
        for verdict in ("deny", "ask"):
            for rule in rules:
                if rule.verdict == verdict and rule.matches(findings):
                    return rule.verdict, f"rule {rule.position} says {verdict}"
            for category, setting in settings.items():
                if setting == verdict and category in findings.categories:
                    return setting, f"category {category} is set to {verdict}"
        for rule in rules:
            if rule.verdict != "allow" and rule.matches(findings, loosely=True):
                return "ask", f"rule {rule.position} may apply"
        if findings.complete and not findings.fuse:
            if position := _allowing([rule for rule in rules if rule.verdict == "allow"], findings):
                return "allow", f"rule {position} says allow"
            allowed = findings.categories and all(
                settings.get(name) == "allow" for name in findings.categories
            )
            if allowed and findings.plain and not findings.outside:
                return "allow", f"category {min(findings.categories)} is set to allow"
        return ("ask", "mode is manual") if self._config.mode == "manual" else (None, "")


class _Declared:
    def __init__(self, rule: Rule, position: int) -> None:
        self.verdict, self.position, self._tool = rule.verdict, position, rule.tool
        try:
            self.words = tuple(shlex.split(rule.command or ""))
        except ValueError:
            self.words = tuple((rule.command or "").split())
        self.path = os.path.normpath(os.path.expanduser(rule.path)) if rule.path else None

    def covers(self, tool: str) -> bool:
        return self._tool is None or fnmatchcase(tool.lower(), self._tool.lower())

    def matches(self, findings: Findings, *, loosely: bool = False) -> bool:
        """Loosely, an unknown program may run its words, and a directory may hold the path."""
        commands = findings.commands + findings.suspects if loosely else findings.commands
        if self.words and not any(self._names(argv, folder) for argv, folder in commands):
            return False
        if self.path is None:
            return True
        root = findings.places.root
        pattern = self._pattern(findings)
        paths = {path for place in findings.paths for path in (place.path, place.written)}
        if any(_denies(pattern, path.lower()) for path in paths):
            return True
        stem = re.split(r"[*?\[]", pattern)[0]
        if not has_wildcard(self.path) and findings.places.find(self.path, root).path in paths:
            return True
        return loosely and any(
            within(stem, folder) or (stem != pattern and f"{folder}/".startswith(stem))
            for folder in map(str.lower, findings.folders)
        )

    def _pattern(self, findings: Findings) -> str:
        """The rule's glob, absolute and in lower case, with the workspace's own wildcards made literal."""
        path = self.path or ""
        if path.startswith("/"):
            return path.lower()
        return os.path.normpath(os.path.join(re.sub(r"[*?\[]", "?", findings.places.root), path)).lower()

    def _names(self, argv: tuple[str, ...], folder: str) -> bool:
        same = program_name(argv[0]) == program_name(self.words[0])
        return same and has_arguments(self.words[1:], argv[1:], folder)

    def allows(self, action: Action) -> bool:
        if not self.words:
            return True
        return action.words[: None if action.exact else len(self.words)] == self.words

    def allows_paths(self, findings: Findings) -> bool:
        if self.path is None:
            return True
        parts = os.path.normpath(os.path.join(findings.places.root, self.path)).split("/")
        known = not findings.suspects and bool(findings.operands)
        return known and all(_fits(parts, place.path.split("/")) for place in findings.operands)


def _allowing(rules: list[_Declared], findings: Findings) -> int | None:
    """The position of an allow rule, if the rules account for everything that the call does."""
    rules = [rule for rule in rules if rule.allows_paths(findings)]
    for rule in rules:
        if not rule.words and (rule.path is None or findings.plain):
            locked = findings.actions and rule.path and findings.categories & hazards.LOCKED.keys()
            if not locked:
                return rule.position
    if not findings.actions or not findings.plain:
        return None
    used = [
        next((rule for rule in rules if rule.words and rule.allows(action)), None)
        for action in findings.actions
    ]
    if not all(used):
        return None
    # Allowing `git push` does not allow a force push: a locked category must be in a rule's own words.
    named = {
        category
        for rule in filter(None, used)
        for category in hazards.categories(program_name(rule.words[0]), rule.words[1:])
    }
    return (
        None
        if findings.categories & hazards.LOCKED.keys() - named
        else min(rule.position for rule in filter(None, used))
    )


def _denies(pattern: str, path: str) -> bool:
    """Here a star crosses folders, and a folder stands for all that is in it."""
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.removesuffix("/**").removesuffix("/*")}
    return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in spellings)


def _fits(pattern: list[str], parts: list[str]) -> bool:
    """Here only `**` crosses folders."""
    reached = {0}
    for glob in pattern:
        if glob == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], glob)}
    return len(parts) in reached
