"""What wide signatures know beyond `programs`, in the notation of `rows`.

A row with `looks` counts as reading the project. Give it only to what cannot write, run another program,
use the network or show the environment with any of its listed flags.
"""

import re
from typing import Any

from msgspec.structs import replace

from ...config import Category
from .below import EVERYTHING, Reach
from .matching import spellings
from .programs import ADDRESS, CARGO, GH, LOG, NARROW, NODE_TEST
from .rows import Manner, Table, row

_PROGRAMS = dict(NARROW.programs)


def _add(
    pattern: str, operands: str = "", flags: str = "", *, new: Category | None = None, **traits: Any
) -> None:
    for words in spellings(pattern):
        _PROGRAMS[words] = row(new or _PROGRAMS[words], operands, flags, **traits)


def _reader(pattern: str, operands: str = "", flags: str = "", **traits: Any) -> None:
    for words in spellings(pattern):
        _PROGRAMS[words] = row(_PROGRAMS.get(words, "read-only"), operands, flags, looks=("",), **traits)


def _substitution(mark: str) -> str:
    text = rf"[^{mark}\\\[\n]|\\[^\nc]"
    bracket = rf"\[\^?+(?:[^\]\[{mark}\\\n]|\[:[a-z]+:\])+\]"
    return rf"s[{mark}](?:{text}|{bracket})*[{mark}](?:{text}|\[)*[{mark}][gpI0-9]*"


_EDIT = "|".join(map(_substitution, "/|#"))
_SED = rf" *(?:{ADDRESS}(?:, ?(?:{ADDRESS}|\+[0-9]+))? ?)?(?:[pqd=]|{_EDIT}) *"
# jq and awk can read the environment, and load or name other files.
_SELF_CONTAINED = re.compile(
    r"(?!.*(?:ENV|ARG[VC]|SYMTAB|\$__|(?<![.\w])(?:env|import|include|modulemeta|get_search_list)\b)).*",
    re.DOTALL,
)
_DIFF = """--stat=?count --stat-width=count --compact-summary --raw --no-renames -M|--find-renames=?word
    --no-ext-diff --minimal --patience --histogram -b --ignore-space-change --ignore-blank-lines -W
    --function-context --color-words --dirstat=?word --abbrev=?count -R -z --no-prefix"""
_HISTORY = f"""{_DIFF} --left-right --cherry-pick --no-decorate --branches=?text --remotes=?text --tags=?text
    --date-order --topo-order --ancestry-path --full-history --source --parents --not --no-walk -E -F
    --committer=text --all-match --invert-grep --regexp-ignore-case --relative-date --count"""
_REFS = """--contains=word --no-contains=word --merged=?word --no-merged=?word --points-at=word --sort=word
    --format=word --no-color -l|--list"""
_JQ = "--jq|-q=query"
_VERBOSE = "-q|--quiet -v|--verbose"
_COLOR = "--color=?text --no-color"
_JS_TEST = "--testPathPattern|--testPathPatterns=text --passWithNoTests --no-coverage --bail=?count"
_JS_QUIET = f"--silent|-s --verbose {_COLOR}"
_GO = "-tags=word -mod=word -trimpath"
_PACKAGE_MANAGERS = "npm|pnpm|yarn|bun"

# Reading files
_reader("cat|tac|rev|head|tail|od|nl|wc|cut|tr|uniq|md5sum|sha1sum|sha256sum|sha512sum|cksum", trims=True)
_reader("sort", "", "-g -M -d -z", trims=True)
_reader("shasum", "file", "-a=count", trims=True)
_reader("strings|fold|expand|paste", "file", trims=True)
_reader("column", "file", "-t -s=text", trims=True, ordered=True)
_reader("hexdump", "file", "-C -c -n=count", trims=True, ordered=True)
_reader("sed", pure=re.compile(rf"{_SED}(?:;{_SED})*;?"), needs=(), trims=True)
_reader("jq", "", "-j -a -R -C --tab", pure=_SELF_CONTAINED, trims=True)
_reader("awk", "query file", "-F=text", pure=_SELF_CONTAINED, trims=True, ordered=True)
_reader("diff|cmp|comm|file")
_reader("grep|egrep|fgrep", "", "-G --line-buffered --no-messages --text --binary-files=word", trims=True)
_reader(
    "rg",
    "",
    """--files --hidden|-. --no-ignore -u --count-matches --files-without-match -I|--no-filename -a|--text
    --no-messages --sort=word --stats --vimgrep --multiline-dotall -M|--max-columns=count -r|--replace=text
    --max-filesize=count -0|--null -p|--pretty""",
    checks=("--files",),
    beside=(
        "-g",
        "-t",
        "-T",
        "--hidden",
        "--no-ignore",
        "-u",
        "--max-depth",
        "--sort",
        "--no-messages",
        "-0",
    ),
    reaches={"--hidden": Reach(ignores="all"), "--no-ignore": EVERYTHING, "-u": EVERYTHING},
    trims=True,
)
# Listing them
_reader("ls", "", "-G -g -o -c -u -U -X -v -m -C --group-directories-first --time-style=word", lists=True)
_reader("tree", "", "-h -s -i -C --noreport --gitignore --prune", lists=True)
_reader("find", "", "-iregex=text -wholename=text -newer=name -mmin=count -perm=word -ls -quit", lists=True)
_reader("du|stat|realpath|readlink", lists=True)
_reader("test", "name", "-e -f -d -s -r -x -L ! ]", lists=True, clusters=False)
_PROGRAMS["[",] = _PROGRAMS["test",]
# Printing
_reader("echo", "", "-n -e", dashed=True)
_reader("printf", "query text", pure=re.compile(r"(?:[^%]|%%|%-?[0-9]*s)*"))
_reader("pwd|true|false|basename|dirname")
_add("date", "word", "-u", new="read-only")

# Reading git
_reader("git status", "", "--untracked-files=?word --ignored --ahead-behind -z", lists=True)
_reader("git diff", "", f"{_DIFF} --merge-base")
_reader("git log|show", "", _HISTORY)
_reader("git rev-list|shortlog|diff-tree", "name", f"{LOG} {_HISTORY}")
_reader("git shortlog", "", "-n -e")
_reader("git diff-tree", "", "-r --no-commit-id --root")
_reader("git blame|grep")
_reader("git stash list|show", "", "--oneline")
_reader(
    "git ls-files", "", "-z -i|--ignored --cached --modified --deleted --stage --error-unmatch", lists=True
)
_reader("git ls-tree", "name", "-r -d -t -l|--long --name-only --full-tree", lists=True)
_reader("git check-ignore", "name", "-v -q -n", lists=True)
_reader(
    "git rev-parse", "", "--git-dir --git-common-dir --is-inside-work-tree --symbolic-full-name -q|--quiet"
)
_reader("git merge-base", "word", "--is-ancestor --fork-point -a|--all")
_reader("git describe", "word", "--tags --always --long --abbrev=?count --exact-match --match=text")
_reader("git show-ref|for-each-ref", "word", f"{_REFS} --heads --tags --verify -q|--quiet --count=count")
_reader("git reflog show", "name", LOG)
_reader("git worktree list", "word", "--porcelain -v")
_add("git reflog", "word", LOG, new="read-only", looks=(".",))
_add("git branch", "", f"{_REFS} -a|--all -r|--remotes -v|--verbose --show-current", looks=(".", "-l"))
_add("git tag", "", f"{_REFS} -n=?count", looks=(".", "-l"))

# Changing git, and asking GitHub
_add("git add|stage", quiet="-v|--verbose")
_add("git commit", "", "--allow-empty -n|--no-verify", quiet=_VERBOSE)
_add("git checkout", "", "-b=text", quiet="-q|--quiet")
_add("git switch", "", "-c|--create=text", quiet="-q|--quiet")
_add("git fetch|pull|push", quiet=f"{_VERBOSE} --progress --no-progress")
_add("git remote", "", "-v|--verbose")
_add("git apply", obeys=True)
_add("gh pr|issue|run view", "", f"{_JQ} --json=text --job=count", pure=_SELF_CONTAINED)
_add("gh pr diff|checks", "", f"{_JQ} --json=text --watch --interval=count --required", pure=_SELF_CONTAINED)
_add(
    "gh pr|issue|run list|status",
    "",
    f"{_JQ} --json=text --head=text --base=text --branch=text",
    pure=_SELF_CONTAINED,
)
_add("gh run list", "", "-w|--workflow=text --status=text")
_add("gh run watch", "count", f"{GH} --exit-status -i|--interval=count", new="read-only")

# Task runners
_add("make", quiet="-s|--silent --no-print-directory")
_add("task|rake|mage", "target", new="build", quiet="-s|--silent -v|--verbose")
_add("mise run", "target word", new="build", quiet=_VERBOSE)
_add("mise|turbo|nx|deno|composer", "target word", new="unknown")
_add("deno task", "target word", new="build")

# Python
_add(
    "pytest|py.test",
    quiet=f"""{_VERBOSE} -s -l|--showlocals -r=text --tb=text --durations=count --no-header --no-summary
    --disable-warnings --disable-pytest-warnings --color=text --capture=text --show-capture=text""",
)
_add("ruff check", quiet=f"{_VERBOSE} --statistics --output-format=text")
_add("mypy|pyright", quiet="--pretty --show-error-codes --no-error-summary --verbose")

# Node
_add(f"{_PACKAGE_MANAGERS} run|run-script", quiet="-s|--silent")
for _verbs in ("test", "run test|test:unit|test:integration|test:e2e"):
    _add(
        f"{_PACKAGE_MANAGERS} {_verbs}",
        "spec",
        f"{NODE_TEST} {_JS_TEST}",
        new="build",
        quiet=_JS_QUIET,
        forwards=True,
    )
_add("jest", "", _JS_TEST, quiet=_JS_QUIET)
_add("vitest run", "", _JS_TEST, quiet=_JS_QUIET)
_add(
    "playwright test",
    "spec",
    "-g|--grep=text --project=word --reporter=word --workers=count --timeout=count --list",
    new="build",
)
_add("tsc", "", "-b|--build --skipLibCheck", quiet="--pretty")
_add("eslint", "", "--no-warn-ignored", quiet=f"--quiet {_COLOR}")
_add("biome check|lint|ci", "name", new="build", quiet="--verbose --max-diagnostics=count")

# Rust and Go
_add("cargo build|check|clippy|doc|test", quiet=f"{_VERBOSE} --color=text --message-format=text")
_add("cargo clippy", "", "-D=word -W=word -A=word", forwards=True)
_add(
    "cargo test",
    "",
    "--exact --ignored --no-run --test-threads=count",
    quiet="--nocapture --no-capture --show-output",
    forwards=True,
)
_add("cargo nextest run", "text", CARGO, new="build", quiet="--no-capture")
_add("cargo fmt", forwards=True)
_add("go test|vet", "", f"{_GO} -skip=text -p=count -parallel=count", quiet="-v -json")
_add("go build", "", _GO, quiet="-v")
_add("golangci-lint run", "package", "--timeout=count", new="build", quiet="-v|--verbose")

_FILTERS = {"--filter": 1, "-F": 1, "-r": 0, "--recursive": 0}
WIDE = Table(
    _PROGRAMS,
    NARROW.manners
    | {
        "git": replace(
            NARROW.manners["git"], inert=("--no-pager", "-P", "--no-optional-locks"), moves=("-C",)
        ),
        "npm": Manner(inert=("-s", "--silent"), pins={"-w": 1, "--workspace": 1}),
        "pnpm": Manner(inert=("-s", "--silent"), pins=_FILTERS | {"-w": 0}),
        "bun": Manner(inert=("--silent",), pins=_FILTERS),
    },
    NARROW.runners,
)
