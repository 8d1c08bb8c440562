"""The declared rules and category settings. A deny or an ask matches loosely; an allow, exactly."""

import glob
import os
import re
import shlex
from fnmatch import fnmatchcase

from ...config import ApprovalConfig, Rule, Verdict
from . import hazards
from .findings import Action, Findings
from .matching import has_arguments, program_name
from .places import within
from .sensitive import has_wildcard
from .verbs import read_verbs


class Rules:
    def __init__(self, config: ApprovalConfig) -> None:
        self._config = config
        self._otherwise: tuple[Verdict | None, str] = (
            ("ask", "mode is manual") if config.mode == "manual" else (None, "")
        )
        self._rules = [_Declared(rule, position) for position, rule in enumerate(config.rules, 1)]

    def verdict(
        self, tool: str, findings: Findings, hidden: Findings | None, *, is_bash: bool
    ) -> tuple[Verdict | None, str]:
        """`hidden` is from a command in the arguments of a tool that may be a shell. It allows nothing."""
        views = [findings, hidden] if hidden else [findings]
        if findings.denied:
            return "deny", f"hard deny: {findings.denied}"
        # What is denied to `bash` is denied to it under each of its usual names.
        rules = [
            rule
            for rule in self._rules
            if rule.covers(tool) or (is_bash and rule.verdict != "allow" and rule.covers("bash"))
        ]
        settings = self._config.categories
        if not rules and not settings:
            return self._otherwise
        for verdict in ("deny", "ask"):
            for rule in rules:
                if rule.verdict == verdict and any(map(rule.matches, views)):
                    return rule.verdict, f"rule {rule.position} says {verdict}"
            for category, setting in settings.items():
                if setting == verdict and any(category in view.categories for view in views):
                    return setting, f"category {category} is set to {verdict}"
        for rule in rules:
            if rule.verdict != "allow" and any(rule.matches(view, loosely=True) for view in views):
                return "ask", f"rule {rule.position} may apply"
        if findings.complete and not findings.fuse:
            if position := _allowing([rule for rule in rules if rule.verdict == "allow"], findings):
                return "allow", f"rule {position} says allow"
            allowed = findings.categories and all(
                settings.get(name) == "allow" for name in findings.categories
            )
            if allowed and findings.plain and not findings.outside:
                return "allow", f"category {min(findings.categories)} is set to allow"
        return self._otherwise


class _Declared:
    def __init__(self, rule: Rule, position: int) -> None:
        self.verdict, self.position, self._tool = rule.verdict, position, rule.tool
        try:
            self.words = tuple(shlex.split(rule.command or ""))
        except ValueError:
            self.words = tuple((rule.command or "").split())
        self._spellings = {self.words[1:]}
        if self.words:
            verbs = read_verbs(program_name(self.words[0]), self.words[1:])
            self._spellings.update(verb.words for verb in verbs[:1] if verb.path)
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
        places = findings.paths + findings.guesses if loosely else findings.paths
        paths = {path for place in places for path in (place.path, place.written)}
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
        return same and any(has_arguments(words, argv[1:], folder) for words in self._spellings)

    def allows(self, action: Action, findings: Findings) -> bool:
        if self.words and action.words[: None if action.exact else len(self.words)] != self.words:
            return False
        if self.path is None:
            return True
        # Leave to read and edit a folder is not leave to run what is in it.
        if action.words and not self.words and not findings.categories <= {"read-only", "file-edit"}:
            return False
        root = [] if self.path.startswith("/") else glob.escape(findings.places.root).rstrip("/").split("/")
        pattern = [*root, *(part for part in self.path.split("/") if part != ".")]
        return bool(action.paths) and all(_fits(pattern, path.split("/")) for path in action.paths)


def _allowing(rules: list[_Declared], findings: Findings) -> int | None:
    """The position of an allow rule, if the rules account for everything that the call does."""
    for rule in rules:
        if not rule.words and rule.path is None:
            return rule.position
    if not rules or not findings.actions or not findings.plain:
        return None
    locked = findings.categories & hazards.LOCKED.keys()
    positions = []
    for action in findings.actions:
        allowing = [rule for rule in rules if rule.allows(action, findings)]
        if not allowing:
            return None
        positions.append(allowing[0].position)
        # Allowing `git push` does not allow a force push: a rule must name what is locked.
        for words in filter(None, (rule.words for rule in allowing)):
            locked -= hazards.categories(program_name(words[0]), words[1:])
    return None if locked else positions[0]


def _denies(pattern: str, path: str) -> bool:
    """Here a star crosses folders, and a folder stands for all that is in it."""
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.removesuffix("/**").removesuffix("/*")}
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in spellings)


def _fits(pattern: list[str], parts: list[str]) -> bool:
    """Here only `**` crosses folders."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
    return len(parts) in reached
