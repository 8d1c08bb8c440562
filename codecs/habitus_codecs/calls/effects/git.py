"""What a command of git or gh does beyond its words: the branch that it implies, and what it may print."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..disk import Definition, Digest, Disk
from ..disk.globs import has_wildcard
from ..programs.git import PATCH_FLAGS, SUMMARY_FLAGS
from ..records.effects import NOTHING, Argv, Effects, Run, refused, total
from ..records.invocation import Invocation, Options, VerbReading
from ..records.refusals import Refusal
from ..records.steps import Step
from ..records.syntax import Word, texts
from ..redaction import redact_text
from . import paths
from .operands import Setting

_ON_BRANCH = frozenset({("pull",), ("merge",), ("rebase",), ("revert",), ("cherry-pick",), ("am",)})
_ON_ITS_REQUEST = frozenset({"create", "merge", "ready", "edit", "comment", "review", "update-branch"})
_USES_REMOTE = (("push",), ("pull",), ("fetch",), ("ls-remote",))
_CREATES = frozenset({("clone",), ("init",), ("mv",), ("bundle",), ("worktree", "add")})
_PUSH_VALUES = re.compile(r"-[a-z]*o|--(?:pu|rep|rec|e)[a-z-]*")
_HEAD = re.compile(r"(?:^|[+:])(?:head(?![\w/-])|@)", re.IGNORECASE)
_REVISION_MARK = re.compile(r"[:{^@~]")  # A revision such as `:/fix.*` can hold a pattern too.
_REF_NAME = re.compile(r"\w[\w./-]{0,59}")


def git_folder(disk: Disk, words: Sequence[str], folder: str) -> str:
    """Where git runs, after each `-C` before its verb."""
    for before, word in pairwise(("", *words)):
        if before == "-C":
            folder = disk.find(word, folder).path
        elif not (word.startswith("-") or before.startswith("-")):
            break
    return folder


def of_branch(disk: Disk, run: Run, name: str, verb: VerbReading, *, lost: bool) -> Effects:
    """Pin the current branch where it is implied. With `lost`, git's files no longer say which it is."""
    if not _implies_branch(name, verb):
        return NOTHING
    branch = disk.checkout(git_folder(disk, run.argv[1:], run.folder)).branch
    if branch is None or lost or any(word.startswith("--git-dir") for word in run.argv):
        return refused(Refusal.UNKNOWN_BRANCH)
    if not branch:
        return NOTHING
    # A deny rule that names the branch has to see this push too.
    remote = _remote_and_refs(verb)[:1] or ["origin"]
    spelled_out = (Run((name, "push", *remote, branch), run.folder),) if verb.path == ("push",) else ()
    return Effects(branches=(branch,), suspects=spelled_out)


def of_creating(disk: Disk, run: Run, verb: VerbReading) -> Effects:
    """Some verbs of git write into the folder that they run in."""
    if verb.category == "file-edit" or verb.path in _CREATES:
        return paths.may_write(disk, ".", git_folder(disk, run.argv[1:], run.folder))
    return NOTHING


def loses_branch(argv: Argv) -> bool:
    """Whether git's files, as they are now, may not say which branch a later command is on."""
    goes_back = any(word == "-" or "@{" in word for word in argv)
    is_switch = "checkout" in argv or "switch" in argv
    return (is_switch and goes_back) or any(word.startswith(("GIT_DIR=", "GIT_COMMON_DIR=")) for word in argv)


def _implies_branch(name: str, verb: VerbReading) -> bool:
    """Whether it sends, merges into, rewrites or renames the current branch without naming it."""
    if name == "gh":
        names_request = bool(verb.rest) and verb.rest[0][:1] not in "-"
        return verb.path[:1] == ("pr",) and verb.path[-1] in _ON_ITS_REQUEST and not names_request
    if name != "git":  # A package manager's `version` commits and tags.
        return verb.path == ("version",) and bool(verb.rest)
    if verb.path == ("push",):
        refs = _remote_and_refs(verb)[1:]
        return not refs or any(map(_HEAD.search, refs))
    renames = verb.path == ("branch",) and ("-m" in verb.rest or "--move" in verb.rest)
    amends = verb.path == ("commit",) and any(word.startswith("--am") for word in verb.rest)
    tags = (
        verb.path == ("tag",)
        and not {"-l", "--list"}.intersection(verb.rest)
        and any(word[:1] != "-" for word in verb.rest)
    )
    return renames or amends or tags or verb.path in _ON_BRANCH or verb.category == "git-push"


def _remote_and_refs(verb: VerbReading) -> list[str]:
    pairs = pairwise(("", *verb.rest))
    return [word for before, word in pairs if not word.startswith("-") and not _PUSH_VALUES.fullmatch(before)]


def settings_of(disk: Disk, step: Step) -> list[Definition]:
    """What git's settings add to a command: the programs and hooks that it starts, and where it goes."""
    digests = _digests(disk, step)
    return [Definition(each.value, (), step.folder, bool(each.value), each.why) for each in digests]


def _digests(disk: Disk, step: Step) -> list[Digest]:
    invocation, verb = step.invocation, step.invocation.verb
    if verb is None or invocation.name not in ("git", "gh"):
        return []
    folder = (
        git_folder(disk, texts(invocation.globals), step.folder) if invocation.name == "git" else step.folder
    )
    if invocation.name == "gh":
        return [disk.git_destination(folder, "origin")]
    if verb.path not in _USES_REMOTE and verb.category != "git-push":
        return [disk.git_programs(folder)]
    named = _remote_and_refs(verb)
    # With no ref named, the settings also say which branch is meant.
    remotes: Sequence[str | None] = named[:1] if len(named) > 1 else [*named, None]
    return [disk.git_programs(folder), *(disk.git_destination(folder, each) for each in remotes)]


def shown_refs(verb: VerbReading | None, branches: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The remote and the branch that tell an entry from its neighbours. An address is never shown."""
    named: list[tuple[str, str]] = []
    if verb and verb.path in _USES_REMOTE:
        named += zip(("remote", "branch"), _remote_and_refs(verb), strict=False)
    elif verb and verb.path in (("checkout",), ("switch",)) and len(verb.rest) == 1:
        named.append(("branch", verb.rest[0]))
    named = [pair for pair in named if not _HEAD.search(pair[1])] + [("branch", name) for name in branches]
    safe = (pair for pair in named if _REF_NAME.fullmatch(pair[1]) and redact_text(pair[1]) == pair[1])
    return tuple(dict.fromkeys(safe))


def revisions(setting: Setting, options: Options) -> list[Word]:
    """git takes a word before `--` for a revision, or without that, a word that names no file."""
    if not setting.usage.git_prints:
        return []
    return [
        word
        for at, (role, word) in enumerate(options.operands)
        if role != "text"
        and (at < options.dashes if options.dashes is not None else _names_no_file(setting, word))
    ]


def _names_no_file(setting: Setting, word: Word) -> bool:
    is_pathspec = word.text.startswith((":!", ":^")) or (
        has_wildcard(word.text) and not _REVISION_MARK.search(word.text)
    )
    return not is_pathspec and setting.disk.find(word.text, setting.folder).kind == "missing"


def prints_history(setting: Setting, options: Options) -> bool:
    """Whether it may print content that is no longer in the working tree."""
    prints = setting.usage.git_prints
    if prints in (None, "commits", "objects"):
        return prints == "objects" or (prints == "commits" and options.has(PATCH_FLAGS))
    others = [word for word in revisions(setting, options) if word.text != "HEAD"]
    if prints == "files":
        return bool(revisions(setting, options)) or options.has("--cached")
    return bool(others) and _prints_changes(options)


def _prints_changes(options: Options) -> bool:
    return options.has(PATCH_FLAGS) or not options.has(SUMMARY_FLAGS)


def of_diff(setting: Setting, options: Options) -> Effects:
    """`git diff` reads each changed file below its paths, or in the whole checkout if it names none."""
    disk = setting.disk
    if setting.usage.git_prints != "changes" or not _prints_changes(options):
        return NOTHING
    top = disk.checkout(setting.there).top
    if not (top and disk.inside(setting.there)):
        return NOTHING
    named = [word for _, word in options.operands if word not in revisions(setting, options)]
    places = [disk.find(word.text, setting.there) for word in named]
    if not places or any(place.kind == "missing" for place in places):
        places = [disk.find(top)]
    return total(
        paths.touch(disk, place, "read", certainty="maybe", sharing=disk.diff_sharing(place))
        for place in places
    )


def stays_in_project(setting: Setting, invocation: Invocation, effects: Effects) -> bool:
    """A repository that starts above the workspace holds more than the project.

    With no repository at all, git compares whole folders.
    """
    if invocation.name != "git":
        return True
    if top := setting.disk.checkout(setting.folder).top:
        return setting.disk.inside(top)
    return all(place.kind != "dir" for place in effects.operands)
