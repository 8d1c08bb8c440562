"""What a command does, judged by its words alone: its categories, and whether it is hard denied."""

import re
from collections.abc import Sequence

from ..config import Category
from .matching import has_arguments
from .programs import spellings

SHELLS = frozenset(
    {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "pwsh", "powershell", "cmd"}
)
SENDERS = frozenset({"curl", "wget", "nc", "ncat", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"})
REMOVERS = frozenset({"rm", "rmdir", "unlink", "shred", "remove-item", "ri", "del", "erase", "rd"})

LOCKED: dict[Category, str] = {
    "privilege": "runs arbitrary code or needs privileges",
    "delete": "deletes",
    "disk": "writes to a disk",
    "protected": "touches a sensitive path",
    "harness-internal": "controls the assistant itself",
    "dynamic-plugin": "loads a plugin",
}

_CATEGORIES: dict[Category, tuple[str, ...]] = {
    "dynamic-plugin": ("claude|codex|gemini|dsh mcp|plugin|extensions add|install",),
    "privilege": (
        "|".join(SHELLS),
        "eval|exec|source|.|trap|invoke-expression|iex|invoke-command|icm|start-process|saps|import-module",
        "kubectl|terraform|tofu|ansible|ansible-playbook|systemctl|service|launchctl|crontab|at",
        "psql|mysql|mariadb|sqlite3|mongo|mongosh|redis-cli|duckdb",
        "chown|chgrp|chroot|nsenter|mount|umount|passwd|useradd|usermod|iptables|reboot|shutdown|set-acl",
        "restart-computer|stop-computer",
        "git push -f|--force|--force-with-lease|--mirror",
        "git rebase -x|--exec",
        "git bisect run",
        "git submodule foreach",
        "git filter-branch",
        "git config --global|--system",
        "npm|pnpm|yarn|bun -g|--global|--location=global",
        "yarn global",
        "npx|npm -c|--call",
        "deno eval",
        "docker|podman --privileged",
    ),
    "delete": (
        "|".join(REMOVERS),
        "trash|rimraf|clear-content|clc|clear-item|clear-recyclebin|dropdb",
        "find -delete",
        "pytest|py.test --basetemp",
        "rsync --delete|--delete-after|--delete-before|--delete-during|--remove-source-files",
        "tar --remove-files",
        "git reset|clean|rm|prune",
        "git checkout --|-f|--force|-B|--ours|--theirs",
        "git switch -f|--force|--discard-changes|-C",
        "git stash drop|clear",
        "git branch|tag|push -d|-D|--delete",
        "git push|gc --prune",
        "git update-ref -d",
        "git reflog expire|delete",
        "git worktree remove",
        "gh repo|release|issue|run delete",
        "docker|podman rm|rmi",
        "docker|podman system|image|container|volume|network|builder prune|rm",
        "docker compose rm",
        "docker compose down -v|--volumes",
        "docker-compose down -v|--volumes",
    ),
    "disk": (
        "dd|mkfs|mke2fs|mkswap|fdisk|sfdisk|parted|wipefs|diskutil|diskpart",
        "format-volume|clear-disk|initialize-disk|new-partition|remove-partition|resize-partition",
    ),
    "network-exec": (
        "|".join(SENDERS),
        "ssh|scp|sftp|npx|bunx|uvx|pipx",
        "pip|npm|pnpm|yarn|bun|cargo|go|uv|poetry|brew install|add|i|ci|get|sync|dlx",
        "uv pip install",
        "git clone",
    ),
    "git-push": ("git push",),
    "publish": (
        "npm|pnpm|yarn|bun|cargo|uv|poetry publish",
        "twine upload",
        "docker push",
        "gh release create",
    ),
    "file-edit": (
        "truncate|install|patch",
        "ruff|eslint --fix",
        "gofmt -w",
    ),
}
_HARD_DENIES = {
    "escalates privileges": ("sudo|sudoedit|doas|su|pkexec|run0|runas|gsudo", "start-process runas"),
    "changes the system's security policy": (
        "set-executionpolicy|set-mppreference|setenforce|visudo|bcdedit",
        "csrutil disable",
        "spctl --master-disable",
    ),
}

# The flags with which an interpreter takes its program from the line.
_INLINE = {
    name: re.compile(flags)
    for names, flags in (
        ("python|pypy|pypy3|ipython", r"-[bBdEiIOPqsSuvx]*[ci]"),
        ("node|bun|tsx|ts-node", r"-[a-z]*[epi]$|--eval|--print"),
        ("perl|ruby|lua|rscript|osascript", r"-[A-Za-z0-9]*[eE]"),
        ("php", r"-[rRBEa]"),
    )
    for name in names.split("|")
}
_NEEDS_NO_PROGRAM = frozenset({"-V", "-v", "--version", "-h", "--help", "--test"})
_TAKES_VALUE = frozenset({"-W", "-X", "-r", "--require", "--import", "--loader", "--check-hash-based-pycs"})
# What programs that we do not know call deleting: `destroy`, `delete-volume`, `db:drop`, `-XDELETE`.
_DELETING_VERB = re.compile(
    r"(?:--|-X|--method=|--request=|\w+:)?(?:delete|destroy|purge|prune|wipe|erase|drop|flush|reset|unpublish)"
    r"(?:[-:][\w-]+)?",
    re.IGNORECASE,
)
_AWK_EFFECT = re.compile(r"system|getline|[|>@]")
_ENCODED_FLAG = re.compile(r"-(?:e|ec|en[a-z]*)", re.IGNORECASE)
_DECODES = re.compile(r"b64decode|frombase64|atob\(|base64", re.IGNORECASE)
_EVALUATES = re.compile(r"\b(?:exec|eval)\s{0,8}\(")


def _index(patterns: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    return [(words[0], words[1:]) for pattern in patterns for words in spellings(pattern)]


_BY_PROGRAM: dict[str, list[tuple[Category, tuple[str, ...]]]] = {}
for _category, _patterns in _CATEGORIES.items():
    for _name, _wanted in _index(_patterns):
        _BY_PROGRAM.setdefault(_name, []).append((_category, _wanted))
_DENIED = {name: (why, wanted) for why, patterns in _HARD_DENIES.items() for name, wanted in _index(patterns)}

NAMES = frozenset({*_BY_PROGRAM, *_DENIED, *_INLINE, "awk", "gawk", "mawk"})


def categories(name: str, words: Sequence[str]) -> set[Category]:
    """The categories that `name` earns with these arguments, beyond the one in the table of programs."""
    if name not in NAMES:
        # PowerShell's verb for deleting anything
        return {"delete"} if name.startswith("remove-") and "." not in name else set()
    lowered = {word.lower() for word in words}
    found = {
        category
        for category, wanted in _BY_PROGRAM.get(name, ())
        if not wanted or ((wanted[0][0] == "-" or wanted[0] in lowered) and has_arguments(wanted, words))
    }
    if hard_deny(name, words) or runs_inline(name, words):
        found.add("privilege")
    if name == "git":
        found |= _git_categories(words, pushes="git-push" in found)
    return found


def says_delete(words: Sequence[str]) -> bool:
    return any(map(_DELETING_VERB.fullmatch, words))


def hard_deny(name: str, words: Sequence[str]) -> str | None:
    if name in _DENIED:
        why, wanted = _DENIED[name]
        if all(word in map(str.lower, words) for word in wanted):
            return why
    if name in ("pwsh", "powershell") and any(map(_ENCODED_FLAG.fullmatch, words)):
        return "runs an encoded program"
    if runs_inline(name, words) and any(_EVALUATES.search(word) and _DECODES.search(word) for word in words):
        return "runs an encoded program"
    return None


def runs_inline(name: str, words: Sequence[str]) -> bool:
    """Whether an interpreter takes its program from the line or its input, not from a file."""
    if name in ("awk", "gawk", "mawk"):
        return any(map(_AWK_EFFECT.search, words))
    if name not in _INLINE:
        return False
    previous = ""
    for word in words:
        if _INLINE[name].match(word) or word in ("-", "/dev/stdin") or word.startswith(("/dev/fd/", "data:")):
            return True
        if word in _NEEDS_NO_PROGRAM and len(words) == 1:
            return False
        if word.startswith("-m") or (not word.startswith("-") and previous not in _TAKES_VALUE):
            # After a long flag that we do not know, this may be only its value.
            return previous.startswith("--") and any(map(_INLINE[name].match, words))
        previous = word
    return True


def _git_categories(words: Sequence[str], *, pushes: bool) -> set[Category]:
    found: set[Category] = set()
    previous = ""
    for word in words:
        if word == "-c" or word.startswith(("--config-env", "--exec-path=")):
            found.add("privilege")  # A setting can name a pager, an alias or a hook.
        if not word.startswith("-") and previous not in ("-C", "--git-dir", "--work-tree", "--namespace"):
            break
        previous = word
    if pushes and any(word.startswith("+") for word in words):
        found.add("privilege")
    if pushes and any(word.startswith(":") for word in words):
        found.add("delete")
    if "config" in words and has_arguments(("config",), words) and not {"--get", "--list", "-l"} & set(words):
        found.add("privilege")
    if "restore" in words and has_arguments(("restore",), words):
        worktree = any(has_arguments((flag,), words) for flag in ("-W", "--worktree"))
        if worktree or "--staged" not in words:
            found.add("delete")
    return found
