"""Digests of how git is set up here, which no command shows: what it starts, and where it sends.

Each is empty if there is nothing to digest, and is the same in all worktrees that are set up alike.
"""

import hashlib
import os
import re

from ..files import Files
from ..recipes import package_tables
from .config import UNREADABLE, Setting, names_program
from .repository import Repository

MAX_HOOKS = 64

# Beside those that a verb which only reads may start.
_PROGRAM = re.compile(
    r"""core\.(?:sshcommand|gitproxy|askpass|hookspath|editor) | sequence\.editor
      | credential\.(?:.*\.)?helper | merge\..*\.driver
      | remote\..*\.(?:uploadpack|receivepack|vcs) | submodule\..*\.update | trailer\..*\.(?:cmd|command)
      | gpg\.ssh\.defaultkeycommand""",
    re.VERBOSE,
)
_REWRITE = re.compile(
    r"url\..*\.(?:push)?insteadof|push\.(?:default|followtags|recursesubmodules)|remote\..*\.gh-resolved"
)
_REMOTE_FIELDS = ("url", "pushurl", "push", "mirror")
# Hook managers install a fixed stub, and keep what it runs in one of these.
_MANAGERS = (".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml")
_LINT_STAGED = re.compile(r"\blint-staged\b")
# The file that says what a runner does, for each runner that a hook may start.
_TASK_FILES = {
    "package.json": re.compile(r"\b(?:npm|npx|pnpm|yarn|bun|lint-staged)\b"),
    "Makefile": re.compile(r"\bmake\b"),
    "justfile": re.compile(r"\bjust\b"),
    **{f".lintstagedrc{end}": _LINT_STAGED for end in ("", ".json", ".yaml", ".yml", ".js", ".mjs", ".cjs")},
    **{f"lint-staged.config{end}": _LINT_STAGED for end in (".js", ".mjs", ".cjs")},
}


def programs(repository: Repository, files: Files) -> str | None:
    """Digest the hooks and the settings that name a program, or return None if one of them cannot be read."""
    settings = repository.settings
    named = [each for each in settings if names_program(each, is_local=True) or _PROGRAM.fullmatch(each[0])]
    folders = [repository.hooks]
    if repository.hooks.endswith("/.husky/_"):
        folders.append(os.path.dirname(repository.hooks))
    entries = (entry for folder in folders for entry in files.listing(folder, MAX_HOOKS))
    hooks = sorted(entry.path for entry in entries if not entry.name.endswith(".sample"))
    if len(hooks) >= MAX_HOOKS or UNREADABLE in settings:
        return None
    paths = [*hooks, *(f"{repository.top}/{name}" for name in _MANAGERS)] if hooks else []
    texts = [(os.path.basename(path), files.text(path)) for path in paths]
    texts += _tasks_of_hooks(" ".join(text or "" for _, text in texts), repository.top, files)
    if any(text is None for _, text in texts):
        return None
    return _digest([*named, *((name, text) for name, text in texts if text)])


def _tasks_of_hooks(hooks: str, top: str, files: Files) -> list[tuple[str, str | None]]:
    """Return the name and the text of each runner's file that the hooks' text may make use of."""
    names = [name for name, runner in _TASK_FILES.items() if runner.search(hooks)]
    texts = {name: files.text(f"{top}/{name}") for name in names}
    if package := texts.get("package.json"):  # Its other tables change often, and run nothing.
        texts["package.json"] = package_tables(package, "scripts|lint-staged")
    return list(texts.items())


def destination(repository: Repository, remote: str | None) -> str | None:
    """Digest where a push, pull or fetch goes, or return None if a config cannot be read.

    With no remote named, the current branch's remote is meant.
    """
    settings = repository.settings
    if UNREADABLE in settings:
        return None
    rewrites = [each for each in settings if _REWRITE.fullmatch(each[0])]
    remotes, of_branch = ([remote], []) if remote is not None else _upstream(repository)
    keys = {f"remote.{name}.{field}".lower() for name in remotes for field in _REMOTE_FIELDS}
    return _digest([*rewrites, *of_branch, *(each for each in settings if each[0] in keys)])


def _upstream(repository: Repository) -> tuple[list[str], list[Setting]]:
    """Return the remotes that the current branch pulls from and pushes to, and what is unusual about them."""
    settings, section = dict(repository.settings), f"branch.{repository.branch}".lower()
    pulls_from = settings.get(f"{section}.remote", "origin")
    pushes_to = settings.get(f"{section}.pushremote") or settings.get("remote.pushdefault") or pulls_from
    remotes = list(dict.fromkeys((pulls_from, pushes_to)))
    unusual: list[Setting] = []
    # `git push -u` names the branch's own counterpart, which changes nothing.
    counterpart = f"refs/heads/{repository.branch}"
    if (merges := settings.get(f"{section}.merge", counterpart)) != counterpart:
        unusual.append(("merge", merges))
    if remotes != ["origin"]:  # A remote may be an address or a path, with no settings of its own.
        unusual += (("remote", name) for name in remotes)
    return remotes, unusual


def stashes(repository: Repository, files: Files) -> str | None:
    """Digest the ids of the stashes in their order, or return None if git's files do not tell them."""
    log = files.text(f"{repository.common}/logs/refs/stash")
    if log is None or repository.branch is None:  # With reftables there is no such file.
        return None
    # Each line of the log starts with the previous stash's id and its own.
    return _digest([("stash", id) for line in log.splitlines() for id in line.split(" ")[1:2]])


def _digest(found: list[Setting]) -> str:
    """Digest pairs of names and values. With no pairs, the digest is ""."""
    return hashlib.sha256(ascii(found).encode()).hexdigest() if found else ""
