"""One declared rule. A deny or an ask matches loosely, and an allow exactly."""

import glob
import os
import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase

from ...config import Category, Rule
from ..disk import within
from ..invoke.hazards import hazards
from ..invoke.matching import has_arguments
from ..invoke.verbs import read_verbs
from ..programs import program_name
from ..records.effects import Action, Argv, Effects, Run

_WILDCARD = re.compile(r"[*?\[]")


class DeclaredRule:
    """A rule from the config, with its position there. `root` is always the resolved workspace."""

    def __init__(self, rule: Rule, position: int) -> None:
        self.verdict, self.position, self._tool = rule.verdict, position, rule.tool
        self.words = _split(rule.command or "")
        self.path = os.path.normpath(os.path.expanduser(rule.path)) if rule.path else None
        readings = read_verbs(program_name(self.words[0]), self.words[1:]) if self.words else []
        self._spellings = {self.words[1:], *(verb.words for verb in readings[:1] if verb.path)}
        # Allowing `git push` does not allow a force push: a rule must name what is locked.
        self.named_categories: frozenset[Category] = (
            hazards(self.words).categories if self.words else frozenset()
        )

    def covers(self, tool: str) -> bool:
        """Whether the rule is about this tool. A rule that names no tool is about all."""
        return self._tool is None or fnmatchcase(tool.lower(), self._tool.lower())

    def applies(self, effects: Effects, root: str, links: Mapping[str, str]) -> bool:
        """Whether the call surely does what the rule names. `links` says where the rules' paths lead."""
        paths = {
            path
            for each in effects.touches
            if each.certainty != "guess"
            for path in (each.place.path, each.place.written)
        }
        return self._names_any(effects.runs) and self._names_path(paths, root, links)

    def may_apply(self, effects: Effects, root: str, links: Mapping[str, str]) -> bool:
        """Whether the call may do what the rule names, although that is not sure.

        An unknown program may run its arguments, and a directory that the call reads may hold the rule's
        path.
        """
        paths = {path for each in effects.touches for path in (each.place.path, each.place.written)}
        names_path = self._names_path(paths, root, links) or self._may_lie_below(effects, root)
        return names_path and self._names_any((*effects.runs, *effects.suspects))

    def allows(self, action: Action, categories: frozenset[Category], root: str) -> bool:
        """Whether this allow rule matches an action: by its leading words, and by every one of its paths."""
        if self.words and (action.words if action.exact else action.words[: len(self.words)]) != self.words:
            return False
        if self.path is None:
            return True
        # Leave to read and edit a folder is not leave to run what is in it.
        if action.words and not self.words and not categories <= {"read-only", "file-edit"}:
            return False
        start = [] if self.path.startswith("/") else glob.escape(root).rstrip("/").split("/")
        pattern = [*start, *(part for part in self.path.split("/") if part != ".")]
        return bool(action.paths) and all(_fits(pattern, path.split("/")) for path in action.paths)

    def _names_any(self, runs: tuple[Run, ...]) -> bool:
        """Whether the rule's command is among these. A rule with no command names them all."""
        return not self.words or any(map(self._names, runs))

    def _names(self, run: Run) -> bool:
        """Whether a command runs the rule's program with the rule's verbs and flags, in any spelling."""
        is_same = program_name(run.argv[0]) == program_name(self.words[0])
        return is_same and any(has_arguments(words, run.argv[1:], run.folder) for words in self._spellings)

    def _names_path(self, paths: set[str], root: str, links: Mapping[str, str]) -> bool:
        """Whether the rule's path matches one of these. A rule with no path names them all."""
        if self.path is None or links.get(self.path) in paths:
            return True
        pattern = self._pattern(root)
        return any(_denies(pattern, path.lower()) for path in paths)

    def _may_lie_below(self, effects: Effects, root: str) -> bool:
        """Whether a folder that the call reads or writes may hold something that the rule's path matches."""
        pattern = self._pattern(root)
        stem = _WILDCARD.split(pattern)[0]
        used = (each.place for each in effects.touches if each.access not in ("enter", "list"))
        folders = (place.path.lower() for place in used if place.kind == "dir" or place.path == root)
        return any(
            within(stem, each) or (stem != pattern and f"{each}/".startswith(stem)) for each in folders
        )

    def _pattern(self, root: str) -> str:
        """Return the rule's glob, absolute and in lower case.

        A wildcard in the workspace's own name becomes `?`.
        """
        return os.path.normpath(os.path.join(_WILDCARD.sub("?", root), self.path or "")).lower()


def _split(command: str) -> Argv:
    """Split a rule's command as a shell would, or at spaces if its quotes are not closed."""
    try:
        return tuple(shlex.split(command))
    except ValueError:
        return tuple(command.split())


def _denies(pattern: str, path: str) -> bool:
    """Whether the glob of a deny or an ask matches a path.

    A star crosses folders, and a folder covers its content.
    """
    spellings = {pattern, pattern.replace("/**/", "/"), pattern.removesuffix("/**").removesuffix("/*")}
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in spellings)


def _fits(pattern: list[str], parts: list[str]) -> bool:
    """Whether the glob of an allow rule matches a path.

    Both are split at slashes, and only `**` crosses one.
    """
    reached = {0}  # each number of parts that the pattern so far may have matched
    for piece in pattern:
        if not reached:
            return False
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
    return len(parts) in reached
