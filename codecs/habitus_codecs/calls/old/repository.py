"""What git's own files say: the current branch, and which checkout a linked worktree belongs to."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from .places import Places
from .verbs import Verb

MAX_POINTER = 4096

_ON_BRANCH = frozenset({("pull",), ("merge",), ("rebase",)})
_ON_ITS_REQUEST = frozenset({"create", "merge", "ready", "edit", "comment", "review", "update-branch"})
_PUSH_VALUES = re.compile(r"-[a-z]*o|--(?:pu|rep|rec|e)[a-z-]*")
_HEAD = re.compile(r"(?:^|[+:])(?:head(?![\w/-])|@)", re.IGNORECASE)


def implies_branch(name: str, verb: Verb) -> bool:
    """Whether it sends, merges into or renames the current branch without naming it."""
    if name == "gh":
        selected = verb.rest and verb.rest[0][:1] not in "-"
        return (
            len(verb.path) == 2 and verb.path[0] == "pr" and verb.path[1] in _ON_ITS_REQUEST and not selected
        )
    if name != "git":
        return False
    if verb.path == ("push",):
        named = pushed(verb)
        return len(named) < 2 or any(map(_HEAD.search, named[1:]))
    renames = verb.path == ("branch",) and not {"-m", "--move"}.isdisjoint(verb.rest)
    return renames or verb.path in _ON_BRANCH or verb.category == "git-push"


def pushed(verb: Verb) -> list[str]:
    """The remote and the refs of a push."""
    pairs = pairwise(("", *verb.rest))
    return [word for before, word in pairs if word[:1] != "-" and not _PUSH_VALUES.fullmatch(before)]


def git_folder(words: Sequence[str], folder: str, places: Places) -> str:
    """Where git runs, after each `-C` before its verb."""
    for before, word in pairwise(("", *words)):
        if before == "-C":
            folder = places.find(word, folder).path
        elif word[:1] != "-" and before[:1] != "-":
            break
    return folder


def top_of(folder: str, places: Places) -> str | None:
    """The checkout that the folder is in."""
    while places.find(".git", folder).kind == "missing":
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


def current_branch(folder: str, places: Places) -> str | None:
    """The branch or the detached commit, "" outside a repository, or None if the files do not say."""
    if (top := top_of(folder, places)) is None:
        return ""
    place = places.find(".git", top)
    store = place.path if place.kind == "dir" else _pointer(place.path, places, "gitdir: ")
    head = places.text(f"{store}/HEAD", MAX_POINTER) if store else None
    if head == "":  # It is no repository, so git looks further up.
        return current_branch(os.path.dirname(top), places) if top != "/" else ""
    # With reftables the file names a branch that cannot exist.
    return head.removeprefix("ref: refs/heads/").strip() if head and "/.invalid" not in head else None


def main_checkout(places: Places) -> str:
    """The checkout that the workspace is a linked worktree of, if git's files point both ways."""
    own = places.find(".git", places.root)
    store = _pointer(own.path, places, "gitdir: ") if own.kind == "file" and own.path == own.written else None
    main, found, name = (store or "").rpartition("/.git/worktrees/")
    if not (main and found) or "/" in name or places.inside(main):
        return ""
    is_linked = _pointer(f"{store}/gitdir", places) == own.path
    return main if is_linked and _pointer(f"{store}/commondir", places) == f"{main}/.git" else ""


def _pointer(file: str, places: Places, prefix: str = "") -> str | None:
    text = places.text(file, MAX_POINTER)
    if not text or not text.startswith(prefix):
        return None
    return places.find(text.removeprefix(prefix).rstrip("\r\n"), os.path.dirname(file)).path
