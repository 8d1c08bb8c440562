"""git: the verbs whose words are described, its dangerous flags, and the catalogue of all its verbs."""

from ...config import Category
from ..disk import Reach
from ..records.program import (
    Catalogue,
    Globals,
    Hazard,
    Listed,
    Program,
    Role,
    Search,
    Sort,
    Verb,
    flags,
    quiet,
)
from .files import SEARCH_FLAGS

# With one of the first, git prints the content of a change or answers questions about it. With one of the
# second and none of the first, `git diff` prints only names and counts.
PATCH_FLAGS = "-p -U -S -G -W --function-context --word-diff --color-words --check"
SUMMARY_FLAGS = "--stat --shortstat --numstat --name-only --name-status --compact-summary --raw --quiet -s"

_DIFF_FLAGS = (
    flags("--shortstat --numstat --name-only --name-status --summary --compact-summary --raw -p/--patch")
    | flags("-s/--no-patch -w/--ignore-all-space -b --ignore-space-change --ignore-blank-lines --no-color")
    | flags("--no-renames --no-ext-diff --minimal --patience --histogram -W --function-context --color-words")
    | flags("-R -z --no-prefix")
    | flags("--stat -U/--unified --abbrev", takes="count", optional=True)
    | flags("--color --word-diff -M/--find-renames --dirstat", takes="word", optional=True)
    | flags("--stat-width", takes="count")
    | flags("--diff-filter", takes="word")
)
_LOG_FLAGS = (
    _DIFF_FLAGS
    | flags("--oneline --graph --all --reverse --follow --merges --no-merges --first-parent --abbrev-commit")
    | flags("--left-right --cherry-pick --no-decorate --date-order --topo-order --ancestry-path --source")
    | flags("--full-history --parents --not --no-walk -i -E -F --all-match --invert-grep --relative-date")
    | flags("--regexp-ignore-case --count")
    | flags("-n/--max-count/-NUMBER --skip", takes="count")
    | flags("--author --committer --grep --since/--after --until/--before -S -G", takes="text")
    | flags("--branches --remotes --tags", takes="text", optional=True)
    | flags("--decorate --pretty --format", takes="word", optional=True)
    | flags("--date", takes="word")
)
_REF_FLAGS = (
    flags("--no-color -l/--list")
    | flags("--contains --no-contains --points-at --sort --format", takes="word")
    | flags("--merged --no-merged", takes="word", optional=True)
)
_PROGRESS = quiet("-q/--quiet -v/--verbose --progress --no-progress")
_STAGED = Reach(ignores="all", enters_git=False)


class Reads(Verb, frozen=True, kw_only=True):
    """A verb that only reads the repository. By default its operands are paths or revisions."""

    category: Category | None = "read-only"
    sort: Sort = "reading"
    operands: tuple[Role, ...] = ("name",)


class Changes(Verb, frozen=True, kw_only=True):
    """A verb that changes the local repository."""

    category: Category | None = "git-local"
    sort: Sort = "call"


_VERBS = (
    Reads(
        names="status",
        only_lists=True,
        flags=flags("-s/--short -b/--branch --ignored --ahead-behind -z")
        | flags("--porcelain -u --untracked-files", takes="word", optional=True),
    ),
    Reads(
        names="diff",
        git_prints="changes",
        flags=_DIFF_FLAGS | flags("--cached/--staged --check --quiet --exit-code --merge-base"),
        search=Search(all_with="--no-index"),
    ),
    Reads(names="show", git_prints="objects", flags=_LOG_FLAGS),
    Reads(names="log, rev-list, reflog show", git_prints="commits", flags=_LOG_FLAGS),
    Reads(names="shortlog", git_prints="commits", flags=_LOG_FLAGS | flags("-n -e")),
    Reads(names="diff-tree", git_prints="commits", flags=_LOG_FLAGS | flags("-r --no-commit-id --root")),
    Reads(
        names="stash list", git_prints="commits", operands=("word",), flags=_DIFF_FLAGS | flags("--oneline")
    ),
    Reads(
        names="stash show", git_prints="objects", operands=("word",), flags=_DIFF_FLAGS | flags("--oneline")
    ),
    Reads(
        names="blame",
        git_prints="files",
        operands=("file",),
        flags=flags("-w -s -e -l --porcelain") | flags("-L", takes="text"),
    ),
    Reads(
        names="grep",
        git_prints="files",
        operands=("text", "path"),
        flags=SEARCH_FLAGS | flags("-E -P -I -h --cached"),
        search=Search(reach=Reach(ignores="folders", enters_git=False), by_default="always"),
    ),
    Reads(
        names="ls-files",
        only_lists=True,
        flags=flags(
            "-m -o/--others -d -c -s --exclude-standard -z -i/--ignored --cached --modified --deleted"
        )
        | flags("--stage --error-unmatch"),
    ),
    Reads(names="ls-tree", only_lists=True, flags=flags("-r -d -t -l/--long --name-only --full-tree")),
    Reads(names="check-ignore", only_lists=True, flags=flags("-v -q -n")),
    Reads(
        names="rev-parse",
        operands=("word",),
        flags=flags("--abbrev-ref --show-toplevel --verify --git-dir --git-common-dir --is-inside-work-tree")
        | flags("--symbolic-full-name -q/--quiet")
        | flags("--short", takes="count", optional=True),
    ),
    Reads(names="merge-base", operands=("word",), flags=flags("--is-ancestor --fork-point -a/--all")),
    Reads(
        names="describe",
        operands=("word",),
        flags=flags("--tags --always --long --exact-match")
        | flags("--match", takes="text")
        | flags("--abbrev", takes="count", optional=True),
    ),
    Reads(
        names="show-ref, for-each-ref",
        operands=("word",),
        flags=_REF_FLAGS | flags("--heads --tags --verify -q/--quiet") | flags("--count", takes="count"),
    ),
    Reads(names="worktree list", operands=("word",), flags=flags("--porcelain -v")),
    Changes(
        names="reflog", category="read-only", reading_with="--list", git_prints="commits", flags=_LOG_FLAGS
    ),
    Changes(
        names="branch",
        reading_with="-l",
        flags=_REF_FLAGS | flags("-a/--all -r/--remotes -v/--verbose --show-current"),
    ),
    Changes(names="tag", reading_with="-l", flags=_REF_FLAGS | flags("-n", takes="count", optional=True)),
    Changes(
        names="add, stage",
        stages=True,
        operands=("path",),
        flags=flags("-A/--all -u/--update -N") | quiet("-v/--verbose"),
        search=Search(reach=_STAGED, by_default_with="-A -u"),
    ),
    Changes(
        names="commit",
        stages=True,
        operands=("path",),
        flags=flags("-a/--all -s/--signoff --amend --no-edit --allow-empty -n/--no-verify")
        | flags("-m/--message", takes="text")
        | quiet("-q/--quiet -v/--verbose"),
        search=Search(reach=_STAGED, by_default_with="-a"),
    ),
    Changes(names="checkout", operands=("branch",), flags=flags("-b", takes="text") | quiet("-q/--quiet")),
    Changes(names="switch", flags=flags("-c/--create", takes="text") | quiet("-q/--quiet")),
    Changes(names="merge, rebase, cherry-pick, revert, restore, init, mv"),
    Changes(names="apply, am", obeys=True),
    Changes(names="stash, worktree", operands=("target", "word")),
    Changes(names="remote", operands=("target", "word"), flags=flags("-v/--verbose")),
    Changes(names="fetch, pull", flags=flags("--all -p/--prune -t/--tags --ff-only") | _PROGRESS),
    Changes(names="push", category="git-push", flags=flags("-u/--set-upstream") | _PROGRESS),
)

# invoke/git_hazards.py has the dangers that lie in the shape of a word, such as `+main` or `:topic`.
_HAZARDS = (
    Hazard("privilege", "push", "-f --force --force-with-lease --mirror"),
    Hazard("privilege", "rebase", "-x --exec"),
    Hazard(
        "privilege", "push, fetch, pull, clone, ls-remote, archive", "--exec --upload-pack --receive-pack"
    ),
    Hazard("privilege", "clone", "-u -c --config --template"),
    Hazard("privilege", "grep", "-O --open-files-in-pager"),
    Hazard("privilege", "config", "--global --system"),
    Hazard("delete", "checkout", "-- -f --force -B --ours --theirs -2 -3 -p --patch --pathspec-from-file"),
    Hazard("delete", "switch", "-f --force --discard-changes -C --force-create"),
    Hazard("delete", "branch, tag, push, replace, symbolic-ref", "-d -D --delete"),
    Hazard("delete", "branch, tag, mv, replace, fetch, pull, submodule, notes", "-f --force"),
    Hazard("delete", "branch", "-M -C"),
    Hazard("delete", "worktree add", "-B"),
    Hazard("delete", "read-tree", "-u --reset --empty"),
    Hazard("delete", "push, gc", "--prune"),
    Hazard("delete", "fetch", "-P"),
    Hazard("delete", "repack", "-d"),
    Hazard("network-exec", "clone"),
)

# The verbs listed as "privilege" run a program of the caller's choice, serve the repository, or hand out a
# login.
_CATALOGUE = Catalogue(
    verbs=(
        Listed(
            "read-only",
            """annotate, blame, cat-file, check-attr, check-ignore, check-mailmap, check-ref-format,
            cherry, column, count-objects, describe, diff, diff-files, diff-index, diff-pairs,
            diff-tree, fmt-merge-msg, for-each-ref, format-rev, fsck, get-tar-commit-id, grep, help,
            last-modified, log, ls-files, ls-remote, ls-tree, merge-base, name-rev, pack-redundant,
            patch-id, range-diff, repo, request-pull, rev-list, rev-parse, shortlog, show, show-branch,
            show-index, show-ref, status, stripspace, url-parse, var, version, whatchanged, reflog,
            config, verify-commit, verify-pack, verify-tag, sh-i18n--envsubst""",
        ),
        Listed("read-only", "list, show", under="stash"),
        Listed("read-only", "list, exists, verify", under="refs"),
        Listed("read-only", "list", under="hook"),
        Listed("read-only", "ls-files, status, env, version, locks, logs", under="lfs"),
        Listed(
            "git-local",
            """add, am, apply, backfill, bisect, branch, bundle, checkout, cherry-pick, commit,
            commit-graph, commit-tree, fetch, gc, hash-object, history, index-pack, init, merge,
            merge-tree, mktag, mktree, mv, notes, multi-pack-index, pack-objects, pack-refs, pull,
            quiltimport, read-tree, rebase, repack, replace, replay, rerere, restore, revert,
            sparse-checkout, stash, switch, symbolic-ref, tag, unpack-objects, update-index, write-tree,
            update-server-info, merge-octopus, merge-ours, merge-recursive, merge-resolve,
            merge-subtree, merge-recursive-ours, merge-recursive-theirs""",
        ),
        Listed(
            "git-local", "add, rename, set-head, set-branches, get-url, set-url, show, update", under="remote"
        ),
        Listed("git-local", "add, list, lock, unlock, move, repair", under="worktree"),
        Listed(
            "git-local",
            "add, status, init, update, set-branch, set-url, summary, sync, absorbgitdirs",
            under="submodule",
        ),
        Listed("git-local", "add, merge, split, pull", under="subtree"),
        Listed("git-local", "run, is-needed", under="maintenance"),
        Listed("git-local", "optimize", under="refs"),
        Listed(
            "git-local", "fetch, pull, checkout, track, untrack, install, lock, unlock, fsck", under="lfs"
        ),
        Listed("git-local", "fetch, rebase, info, log", under="svn"),
        Listed("git-local", "sync, rebase", under="p4"),
        Listed(
            "file-edit",
            """archive, bugreport, diagnose, fast-export, format-patch, interpret-trailers, mailinfo,
            mailsplit, merge-file, unpack-file""",
        ),
        Listed("network-exec", "clone, fetch-pack, http-fetch, archimport, cvsimport"),
        Listed("network-exec", "clone", under="svn, p4"),
        Listed("git-push", "push, http-push, cvsexportcommit"),
        Listed("git-push", "push", under="subtree, lfs"),
        Listed("git-push", "dcommit, set-tree, branch, tag", under="svn"),
        Listed("git-push", "submit", under="p4"),
        Listed("publish", "send-email, imap-send"),
        Listed(
            "delete",
            """reset, clean, rm, prune, prune-packed, checkout-index, update-ref, fast-import,
            merge-one-file, filter-repo""",
        ),
        Listed("delete", "drop, clear", under="stash"),
        Listed("delete", "expire, delete, drop", under="reflog"),
        Listed("delete", "remove, prune", under="remote, worktree, notes"),
        Listed("delete", "clear, forget, gc", under="rerere"),
        Listed("delete", "deinit", under="submodule"),
        Listed("delete", "clean, set, init, reapply", under="sparse-checkout"),
        Listed("delete", "migrate, delete, update, rename", under="refs"),
        Listed("delete", "prune, migrate", under="lfs"),
        Listed(
            "privilege",
            """filter-branch, for-each-repo, merge-index, difftool, mergetool, citool, gui, instaweb,
            daemon, shell, cvsserver, http-backend, receive-pack, upload-pack, upload-archive,
            credential, credential-cache, credential-store, remote-ext, remote-fd, remote-ftp,
            remote-ftps, remote-http, remote-https, web--browse, checkout--worker,
            credential-cache--daemon, difftool--helper, fsmonitor--daemon, gui--askpass, gui--askyesno,
            submodule--helper, upload-archive--writer""",
        ),
        Listed("privilege", "run", under="bisect, hook"),
        Listed("privilege", "foreach", under="submodule"),
        Listed("privilege", "start, stop, register, unregister", under="maintenance"),
    ),
    aliases={
        "add": "stage",
        "init": "init-db",
        "blame": "pickaxe",
        "fsck": "fsck-objects",
        "push": "send-pack",
        "remote remove": "remote rm",
    },
    valued_flags="-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix",
    exact=True,
)

PROGRAMS = (
    Program(
        names="git",
        category="unknown",
        operands=("target", "word"),
        verbs=_VERBS,
        catalogue=_CATALOGUE,
        plain_verbs=True,
        hazards=_HAZARDS,
        globals=Globals(
            inert="--no-pager -P --no-optional-locks",
            folder="-C",
            valued="-C -c --git-dir --work-tree --namespace --config-env",
        ),
    ),
)
