"""What the words of git say that a row of the table cannot: its dangers, its commits and its stashes."""

import re
from collections.abc import Iterator

from ...config import Category
from ..records.effects import Argv
from ..records.invocation import VerbReading
from .matching import has_flag

_CONTINUED = frozenset({("merge",), ("rebase",), ("cherry-pick",), ("revert",), ("am",)})
_STASH_REF = re.compile(r"(?:refs/)?stash(?:$|[@^~])")
# After a name and a value, `--list` is only one more operand.
_READS_SETTING = re.compile(
    r"(?:--[a-z-]+ )*(?:--get(?:-all|-regexp)?|--list|-l|get|list)(?: .*)?|\w[\w-]*\.\S+"
)


def git_hazards(words: Argv, verb: VerbReading) -> Iterator[Category]:
    """Yield the categories that a command of git earns by the shape of a word, such as `+main` or
    `:topic`.
    """
    name, rest = "".join(verb.path[:1]), (*verb.flags, *verb.rest)
    before_verb = words[: len(words) - len(verb.rest)]
    # A setting can name a pager, an alias or a hook.
    if any(word == "-c" or word.startswith(("--config-env", "--exec-path=")) for word in before_verb):
        yield "privilege"
    if name == "config" and not _READS_SETTING.fullmatch(" ".join(rest)):
        yield "privilege"
    # A plus before a ref forces it.
    if verb.category == "git-push" and any(word.startswith("+") for word in rest):
        yield "privilege"
    if _discards(name, rest):
        yield "delete"


def commits_index(verb: VerbReading) -> bool:
    """Whether a verb of git records all that is staged, as `commit` and `rebase --continue` do."""
    if verb.path in _CONTINUED:
        return any(word.startswith("--con") or word in ("-r", "--resolved") for word in verb.rest)
    return verb.path in (("commit",), ("write-tree",))


def applies_stash(verb: VerbReading) -> bool:
    """Whether a verb of git may bring a stash's changes into the checkout, by `pop` or by the stash's ref."""
    if verb.path == ("stash",):
        return not {"pop", "apply", "branch"}.isdisjoint(verb.rest)
    return any(map(_STASH_REF.match, verb.rest)) and verb.path != ("commit",)


def _discards(name: str, words: Argv) -> bool:
    """Whether this verb of git, with these words, throws away a ref or changes in the working tree."""
    if name in ("fetch", "pull"):
        return any(map(_overwrites_refs, words))
    if name in ("push", "checkout"):
        # An empty source deletes the remote's ref, and to checkout a colon starts a path.
        return any(word.startswith(":") for word in words)
    if name == "restore":
        only_unstages = "--staged" in words or "-S" in words
        return has_flag("-W", words) or has_flag("--worktree", words) or not only_unstages
    return False


def _overwrites_refs(word: str) -> bool:
    """Whether a word makes a fetch prune tags, or force a ref that is not a remote-tracking one."""
    return word.startswith("--prune-t") or (word.startswith("+") and ":refs/remotes/" not in word)
