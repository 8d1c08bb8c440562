"""What a command of git or gh does beyond its words: the branch that it implies, and what it may print."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ..disk import Definition, Digest, Disk
from ..disk.globs import has_wildcard
from ..invoke.git_hazards import applies_stash, commits_index
from ..invoke.verbs import read_verbs
from ..programs import program_name
from ..programs.git import PATCH_FLAGS, SUMMARY_FLAGS
from ..records.effects import NOTHING, Argv, Effects, Run, refused, total
from ..records.invocation import Invocation, Options, VerbReading
from ..records.refusals import Refusal
from ..records.steps import Segment, Step
from ..records.syntax import Word, texts
from ..redaction import redact_text
from . import paths
from .operands import Context

_ON_BRANCH = frozenset({("pull",), ("merge",), ("rebase",), ("revert",), ("cherry-pick",), ("am",)})
_ON_ITS_REQUEST = frozenset({"create", "merge", "ready", "edit", "comment", "review", "update-branch"})
_USES_REMOTE = (("push",), ("pull",), ("fetch",), ("ls-remote",))
_CREATES = frozenset({("clone",), ("init",), ("mv",), ("bundle",), ("worktree", "add")})
_PUSH_VALUES = re.compile(r"-[a-z]*o|--(?:pu|rep|rec|e)[a-z-]*")
_HEAD = re.compile(r"(?:^|[+:])(?:head(?![\w/-])|@)", re.IGNORECASE)
_REVISION_MARK = re.compile(r"[:{^@~]")  # A revision such as `:/fix.*` can hold a pattern too.
_REF_NAME = re.compile(r"\w[\w./-]{0,59}")


def git_folder(disk: Disk, words: Sequence[str], folder: str) -> str:
    """Return the folder in which git runs, after each `-C` before its verb."""
    for before, word in pairwise(("", *words)):
        if before == "-C":
            folder = disk.find(word, folder).path
        elif not (word.startswith("-") or before.startswith("-")):
            break
    return folder


def of_branch(disk: Disk, run: Run, name: str, verb: VerbReading, *, branch_is_lost: bool) -> Effects:
    """Return the current branch as an effect, if the command acts on that branch without naming it.

    With `branch_is_lost`, an earlier command has made git's files unfit to say which branch that is.
    """
    if not _implies_branch(name, verb):
        return NOTHING
    branch = disk.checkout(git_folder(disk, run.argv[1:], run.folder)).branch
    if branch is None or branch_is_lost or any(word.startswith("--git-dir") for word in run.argv):
        return refused(Refusal.UNKNOWN_BRANCH)
    if not branch:
        return NOTHING
    # A deny rule that names the branch has to see this push too.
    remote = _remote_and_refs(verb)[:1] or ["origin"]
    spelled_out = (Run((name, "push", *remote, branch), run.folder),) if verb.path == ("push",) else ()
    return Effects(branches=(branch,), suspects=spelled_out)


def of_creating(disk: Disk, run: Run, verb: VerbReading) -> Effects:
    """Return the effects of a verb of git that writes into the folder that it runs in, such as `clone`."""
    if verb.category == "file-edit" or verb.path in _CREATES:
        return paths.may_write(disk, ".", git_folder(disk, run.argv[1:], run.folder))
    return NOTHING


def loses_branch(argv: Argv) -> bool:
    """Whether git's files, as they are now, may not say which branch a later command is on."""
    goes_back = any(word == "-" or "@{" in word for word in argv)
    is_switch = "checkout" in argv or "switch" in argv
    return (is_switch and goes_back) or any(word.startswith(("GIT_DIR=", "GIT_COMMON_DIR=")) for word in argv)


def _implies_branch(name: str, verb: VerbReading) -> bool:
    """Whether a command sends, merges into, rewrites or tags the current branch without naming it."""
    if name == "gh":
        names_request = bool(verb.rest) and verb.rest[0][:1] not in "-"
        return verb.path[:1] == ("pr",) and verb.path[-1] in _ON_ITS_REQUEST and not names_request
    if name != "git":  # A package manager's `version` commits and tags.
        return verb.path == ("version",) and bool(verb.rest)
    match verb.path:
        case ("push",):
            refs = _remote_and_refs(verb)[1:]
            return not refs or any(map(_HEAD.search, refs))
        case ("branch",):
            return "-m" in verb.rest or "--move" in verb.rest
        case ("commit",):
            return any(word.startswith("--am") for word in verb.rest)
        case ("tag",):
            return {"-l", "--list"}.isdisjoint(verb.rest) and any(word[:1] != "-" for word in verb.rest)
    return verb.path in _ON_BRANCH or verb.category == "git-push"


def _remote_and_refs(verb: VerbReading) -> list[str]:
    """Return the operands of a push, pull or fetch: first the remote, and then the refs."""
    pairs = pairwise(("", *verb.rest))
    return [word for before, word in pairs if not word.startswith("-") and not _PUSH_VALUES.fullmatch(before)]


def refusals_of_commits(disk: Disk, runs: Iterable[Run], so_far: Sequence[Segment]) -> Iterator[Refusal]:
    """Yield a refusal if one of these commands would commit something private.

    The file may be staged already, or the line may stage it. `so_far` is the line up to these commands.
    """
    folders = {git_folder(disk, run.argv[1:], run.folder) for run in runs if commits(run)}
    steps = (step for segment in so_far for step in segment.steps)
    if folders and any(step.invocation.usage.stages and step.effects.opens_private for step in steps):
        yield Refusal.STAGES_PRIVATE
    for sharing in map(disk.commit_sharing, folders):
        if sharing != "shared":
            yield Refusal.STAGED_UNREAD if sharing == "unseen" else Refusal.COMMITS_PRIVATE


def commits(run: Run) -> bool:
    """Whether a command records all that is staged. A package manager's `version` does so too."""
    name = program_name(run.argv[0])
    if name in ("npm", "pnpm", "yarn"):
        return read_verbs(name, run.argv[1:])[0].path == ("version",)
    return name == "git" and commits_index(read_verbs("git", run.argv[1:])[0])


def obeys_set_up(run: Run) -> bool:
    """Whether a command of git pushes, commits or applies a stash, so that `settings_of` matters for it."""
    if program_name(run.argv[0]) != "git":
        return False
    verb = read_verbs("git", run.argv[1:])[0]
    return verb.path == ("push",) or commits_index(verb) or applies_stash(verb)


def settings_of(disk: Disk, step: Step) -> list[Definition]:
    """Return what steers a command of git or gh unseen: hooks, settings, remotes and the list of stashes."""
    digests = _digests(disk, step)
    return [Definition(digest=each.value, found=bool(each.value), why=each.why) for each in digests]


def _digests(disk: Disk, step: Step) -> Iterator[Digest]:
    """Yield a digest for each part of git's set-up that this command obeys."""
    invocation, verb = step.invocation, step.invocation.verb
    if verb and invocation.name == "gh":
        yield disk.git_destination(step.folder, "origin")
    if verb is None or invocation.name != "git":
        return
    folder = git_folder(disk, texts(invocation.globals), step.folder)
    yield disk.git_programs(folder)
    if applies_stash(verb):
        yield disk.git_stashes(folder)
    if verb.path in _USES_REMOTE or verb.category == "git-push":
        named = _remote_and_refs(verb)
        # With no ref named, the settings also say which branch is meant.
        remotes: Sequence[str | None] = named[:1] if len(named) > 1 else [*named, None]
        yield from (disk.git_destination(folder, remote) for remote in remotes)


def shown_refs(verb: VerbReading | None, branches: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """Return the remote and the branch that tell an entry from its neighbours. An address is never shown."""
    named: list[tuple[str, str]] = []
    if verb and verb.path in _USES_REMOTE:
        named += zip(("remote", "branch"), _remote_and_refs(verb), strict=False)
    elif verb and verb.path in (("checkout",), ("switch",)) and len(verb.rest) == 1:
        named.append(("branch", verb.rest[0]))
    named = [pair for pair in named if not _HEAD.search(pair[1])] + [("branch", name) for name in branches]
    safe = (pair for pair in named if _REF_NAME.fullmatch(pair[1]) and redact_text(pair[1]) == pair[1])
    return tuple(dict.fromkeys(safe))


def revisions(context: Context, options: Options) -> list[Word]:
    """Return the operands that git takes for revisions: those before `--`, or else those that name
    no file.
    """
    if not context.usage.git_prints:
        return []
    return [
        word
        for at, (role, word) in enumerate(options.operands)
        if role != "text"
        and (at < options.dashes if options.dashes is not None else _names_no_file(context, word))
    ]


def _names_no_file(context: Context, word: Word) -> bool:
    """Whether a word is neither a pathspec nor the path of something that exists."""
    is_pathspec = word.text.startswith((":!", ":^")) or (
        has_wildcard(word.text) and not _REVISION_MARK.search(word.text)
    )
    return not is_pathspec and context.disk.find(word.text, context.folder).kind == "missing"


def prints_history(context: Context, options: Options) -> bool:
    """Whether a command of git may print content that is no longer in the working tree."""
    prints = context.usage.git_prints
    if prints in (None, "commits", "objects"):
        return prints == "objects" or (prints == "commits" and options.has(PATCH_FLAGS))
    others = [word for word in revisions(context, options) if word.text != "HEAD"]
    if prints == "files":
        return bool(revisions(context, options)) or options.has("--cached")
    return bool(others) and _prints_changes(options)


def _prints_changes(options: Options) -> bool:
    """Whether a diff with these flags prints changed lines, and not only names and counts."""
    return options.has(PATCH_FLAGS) or not options.has(SUMMARY_FLAGS)


def of_diff(context: Context, options: Options) -> Effects:
    """Return the effects of `git diff`, which reads each changed file below its paths or in the whole
    checkout.
    """
    disk = context.disk
    if context.usage.git_prints != "changes" or not _prints_changes(options):
        return NOTHING
    top = disk.checkout_top(context.there)
    if not (top and disk.inside(context.there)):
        return NOTHING
    named = [word for _, word in options.operands if word not in revisions(context, options)]
    places = [disk.find(word.text, context.there) for word in named]
    if not places or any(place.kind == "missing" for place in places):
        places = [disk.find(top)]
    return total(
        paths.touch(disk, place, "read", certainty="maybe", sharing=disk.diff_sharing(place))
        for place in places
    )


def stays_in_project(context: Context, invocation: Invocation, effects: Effects) -> bool:
    """Whether a reader can show only the project's own files, which is in doubt only for git.

    A repository that starts above the workspace holds more than the project. With no repository at all, git
    compares whole folders.
    """
    if invocation.name != "git":
        return True
    if top := context.disk.checkout_top(context.folder):
        return context.disk.inside(top)
    return all(place.kind != "dir" for place in effects.operands)
