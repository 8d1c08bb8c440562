"""What a command does, judged by its words alone: its categories, and whether it is hard denied."""

import re
from collections.abc import Sequence

from ...config import Category
from .matching import has_arguments, spellings
from .verbs import GRAMMARS, Verb, read_verbs
from .wipes import script_wipes, task_wipes, verb_wipes

SHELLS = frozenset(
    {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "pwsh", "powershell", "cmd"}
)
SENDERS = frozenset({"curl", "wget", "nc", "ncat", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"})
REMOVERS = frozenset({"rm", "rmdir", "unlink", "shred", "remove-item", "ri", "del", "erase", "rd"})

# As an argument, these are far more often ordinary words than commands.
ORDINARY_WORDS = frozenset({".", "at", "source", "service", "exec", "eval", "install", "patch", "cmd"})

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
        "git push|fetch|pull|clone|ls-remote|archive --exec|--upload-pack|--receive-pack",
        "git clone -u|-c|--config|--template",
        "git grep -O|--open-files-in-pager",
        "git config --global|--system",
        "gh pr merge --admin",
        "gh auth status -t|--show-token",
        "gh repo edit --visibility",
        "npm|pnpm|yarn|bun -g|--global|--location=global",
        "npx|npm -c|--call",
        "deno eval",
        "docker|podman --privileged|--cap-add|--pid=host",
    ),
    "delete": (
        "|".join(REMOVERS),
        "trash|rimraf|clear-content|clc|clear-item|clear-recyclebin|dropdb",
        "find -delete",
        "pytest|py.test --basetemp",
        "rsync --delete|--delete-after|--delete-before|--delete-during|--remove-source-files",
        "tar --remove-files",
        "git checkout --|-f|--force|-B|--ours|--theirs|-2|-3|-p|--patch|--pathspec-from-file",
        "git switch -f|--force|--discard-changes|-C|--force-create",
        "git branch|tag|push|replace|symbolic-ref -d|-D|--delete",
        "git branch|tag|mv|replace|fetch|pull|submodule|notes -f|--force",
        "git branch -M|-C",
        "git worktree add -B",
        "git read-tree -u|--reset|--empty",
        "git push|gc --prune",
        "git fetch -P",
        "podman --replace",
        "git repack -d",
        "gh pr merge|close -d|--delete-branch",
        "gh pr|repo checkout|sync -f|--force",
        "gh release upload --clobber",
        "docker|podman compose down -v|--volumes|--rmi",
        "docker|podman compose up -V|--renew-anon-volumes",
        "podman kube play --down",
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
    "publish": (
        "cargo|uv|poetry|hatch|pdm|flit|lerna|changeset|jsr|deno publish",
        "twine upload",
        "gem push",
        "docker|podman build|buildx|compose --push",
        "gh repo create --push",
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
_TO_REGISTRY = re.compile(r"type=registry|push=[1tT]")
_DELETING_MUTATION = re.compile(r"\b(?:delete|remove)[A-Z]\w*\s*\(|\bforce[=:] ?true")
_RELEASES = re.compile(r"/releases\b")
_SENDS = re.compile(r"(?:^| )(?:-[fF]|--(?:raw-)?field|--input)|POST|PATCH")
# Of a verb's categories, these say all that a host's setting for them needs to know.
_DECISIVE = frozenset({*LOCKED, "git-push", "publish"})
# After a name and a value, `--list` is only one more operand.
_READS_SETTING = re.compile(
    r"(?:--[a-z-]+ )*(?:--get(?:-all|-regexp)?|--list|-l|get|list)(?: .*)?|\w[\w-]*\.\S+"
)
_AWK_EFFECT = re.compile(r"system|getline|[|@]|>(?!=)")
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

NAMES = frozenset({*_BY_PROGRAM, *GRAMMARS, *_DENIED, *_INLINE, "awk", "gawk", "mawk"})


def categories(name: str, words: Sequence[str]) -> set[Category]:
    """The categories that `name` earns with these arguments, beyond the one in the table of programs."""
    found: set[Category] = {"delete"} if task_wipes(name, words) else set()
    if name not in NAMES:
        # PowerShell's verb for deleting anything
        return {"delete"} if name.startswith("remove-") and "." not in name else found
    verbs = read_verbs(name, words)
    for verb in verbs:
        found |= _of_verb(name, verb)
    if name == "git":
        found |= _git_categories(words, verbs[0])
    for spelling in [verb.words for verb in verbs] or [tuple(words)]:
        lowered = {word.lower() for word in spelling}
        found.update(
            category
            for category, wanted in _BY_PROGRAM.get(name, ())
            if not wanted
            or ((wanted[0][0] == "-" or wanted[0] in lowered) and has_arguments(wanted, spelling))
        )
    if hard_deny(name, words) or runs_inline(name, words):
        found.add("privilege")
    return found


def _of_verb(name: str, verb: Verb) -> set[Category]:
    found = {verb.category} if verb.category and verb.category in _DECISIVE else set()
    if name in ("docker", "podman"):
        if verb.path[-1:] in (("build",), ("bake",)) and any(map(_TO_REGISTRY.search, verb.rest)):
            found.add("publish")
        deletes = verb.path[-1:] in (("run",), ("exec",)) and verb_wipes("", verb.rest, tasks=0)
    elif name == "gh":
        request = " ".join(verb.rest) if verb.path == ("api",) else ""
        if _RELEASES.search(request) and _SENDS.search(request):
            found.add("publish")
        deletes = _DELETING_MUTATION.search(request) is not None
    else:
        deletes = verb.path in (("run",), ("exec",), ("dlx",)) and script_wipes(verb.rest)
    return found | {"delete"} if deletes else found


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


def _git_categories(words: Sequence[str], verb: Verb) -> set[Category]:
    found: set[Category] = set()
    name, rest = verb.path[:1], (*verb.flags, *verb.rest)
    before = words[: len(words) - len(verb.rest)]
    if any(word == "-c" or word.startswith(("--config-env", "--exec-path=")) for word in before):
        found.add("privilege")  # A setting can name a pager, an alias or a hook.
    if name == ("config",) and not _READS_SETTING.fullmatch(" ".join(rest)):
        found.add("privilege")
    if any(word.startswith("+") for word in rest):
        if verb.category == "git-push":
            found.add("privilege")
        elif name in (("fetch",), ("pull",)) and any(
            word[:1] == "+" and ":refs/remotes/" not in word for word in rest
        ):
            found.add("delete")
    if name == ("fetch",) and any(word.startswith("--prune-t") for word in rest):
        found.add("delete")
    # An empty source deletes the remote's ref, and to checkout a colon starts a path.
    if name in (("push",), ("checkout",)) and any(word.startswith(":") for word in rest):
        found.add("delete")
    if name == ("restore",):
        worktree = any(has_arguments((flag,), rest) for flag in ("-W", "--worktree"))
        if worktree or {"--staged", "-S"}.isdisjoint(rest):
            found.add("delete")
    return found
