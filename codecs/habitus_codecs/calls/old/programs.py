"""The programs that narrow signatures know, in the notation of `rows`.

Stored keys depend on these flags and roles, so they stay as they are. What is new goes in `wide_programs`.
"""

import re

from .below import Reach
from .matching import spellings
from .rows import Manner, Table, row

ADDRESS = r"(?:[0-9]+|\$|/(?:[^/\\\[\n]|\\[^\nc]|\[\^?+[^\]\[/\\\n]+\])+/)"
_PRINT = rf" *{ADDRESS}(?:, ?(?:{ADDRESS}|\+[0-9]+))? ?[pq=] *"
_SEARCH = """-n|--line-number -i|--ignore-case -v|--invert-match -w|--word-regexp -x|--line-regexp
    -c|--count -l|--files-with-matches -o|--only-matching -q|--quiet -F|--fixed-strings -H|--with-filename
    -e|--regexp=text -m|--max-count=count -A|--after-context=count -B|--before-context=count
    -C|--context=count"""
_ENDS = "-n|--lines|-#=count -c|--bytes=count -q|--quiet -v|--verbose"
_DIFF = """--stat --shortstat --numstat --name-only --name-status --summary -p|--patch -s|--no-patch
    -w|--ignore-all-space --color=?word --no-color --word-diff=?word -U|--unified=?count --diff-filter=word"""
LOG = f"""{_DIFF} --oneline --graph --all --decorate=?word --reverse --follow --merges --no-merges
    --first-parent --abbrev-commit -i -n|--max-count|-#=count --skip=count --author=text --grep=text
    --since|--after=text --until|--before=text -S=text -G=text --pretty=?word --format=?word --date=word"""
GH = "-R|--repo=word --json=word"
_GH_LIST = f"""{GH} -L|--limit=count -s|--state=word -S|--search=text -A|--author=text -l|--label=text
    -a|--assignee=text"""
CARGO = """-q|--quiet -v|--verbose -r|--release --workspace --all --all-targets --all-features --lib --bins
    --tests --doc --locked --offline --no-default-features --no-deps --no-fail-fast -p|--package=word
    -F|--features=word --test=word --bin=word -j|--jobs=count"""
NODE_TEST = "-t|--testNamePattern=text --coverage --silent --verbose --ci --runInBand --run --reporter=word"

_STAGED = Reach(ignores="all", enters_git=False)

_ROWS = {
    # Readers and searchers
    "cat": row("read-only", "file", "-n|--number -b -s -A -E -T -v -e -t"),
    "tac|rev": row("read-only", "file"),
    "head": row("read-only", "file", _ENDS, trims=True),
    "tail": row("read-only", "file", f"{_ENDS} -f", trims=True),
    "od": row("read-only", "file", "-a -b -c -x -A=word -t=word -N=count", ordered=True),
    "nl": row("read-only", "file", "-b|--body-numbering=word -n=word -w=count -v=count -s=word"),
    "wc": row("read-only", "file", "-l|--lines -w|--words -c|--bytes -m|--chars -L"),
    "sed": row(
        "read-only",
        "lines file",
        "-n|--quiet|--silent -E|-r -e|--expression=lines",
        ordered=True,
        pure=re.compile(rf"{_PRINT}(?:;{_PRINT})*;?"),
        needs=("-n",),
    ),
    "cut": row("read-only", "file", "-d|--delimiter=text -f|--fields=text -c=text -b=text -s", ordered=True),
    "tr": row("read-only", "text", "-d -s -c"),
    "sort": row(
        "read-only",
        "file",
        "-n|--numeric-sort -r|--reverse -u|--unique -h -f -V -s -b -k|--key=text -t=text -o|--output=out",
        ordered=True,
    ),
    "uniq": row("read-only", "file out", "-c|--count -d -u -i"),
    "diff": row(
        "read-only",
        "file",
        "-u -U=count -q|--brief -r -w -b -B -i -y -N --color=?word",
        reach=Reach(follows=True),
    ),
    "cmp|comm": row("read-only", "file", "-s -1 -2 -3"),
    "md5sum|sha1sum|sha256sum|sha512sum|cksum": row("read-only", "file"),
    "file": row("read-only", "name", "-b|--brief -i|--mime --mime-type"),
    "stat": row("read-only", "name", "-c|--format=word"),
    "realpath|readlink": row("read-only", "name", "-f -e"),
    "jq": row("read-only", "query file", "-r|--raw-output -c|--compact-output -S|--sort-keys -e -s -M"),
    "grep|egrep|fgrep": row(
        "read-only",
        "text path",
        f"""{_SEARCH} -r|--recursive -R|--dereference-recursive -E|--extended-regexp -P|--perl-regexp
        -L|--files-without-match -h|--no-filename -s -I -a -b -z --color|--colour=?word --include=filter
        --exclude=except --exclude-dir=skip -C|--context|-#=count""",
        sweeps=("-r", "-R"),
        follows=("-R",),
    ),
    "rg": row(
        "read-only",
        "text path",
        f"""{_SEARCH} -N|--no-line-number -S|--smart-case -s|--case-sensitive -U|--multiline -P|--pcre2
        --heading --no-heading --column --json --color=word -t|--type=type -T|--type-not=text
        -g|--glob=filter --max-depth=count""",
        sweeps=("|",),
        reach=Reach(hidden=False, ignores="all"),
    ),
    "ls": row(
        "read-only", "name", "-l -a|--all -A -h -R -F -1 -d -t -r -S -i -s -p -n --color=?word", lists=True
    ),
    "tree": row("read-only", "name", "-a -d -f -F -L=count -I=text -P=text --dirsfirst", clusters=False),
    "du": row("read-only", "name", "-s -h -a -c -k -m -d|--max-depth=count"),
    "find": row(
        "read-only",
        "name",
        """-name=text -iname=text -path=text -ipath=text -regex=text -type=word -maxdepth=count
        -mindepth=count -size=count -mtime=count -mmin=count -empty -print -print0 -prune -o|-or -a|-and
        -not|! ( )""",
        clusters=False,
    ),
    "echo": row("read-only", "text"),
    "sleep": row("read-only", "count"),
    "which": row("read-only", "word", "-a"),
    "pwd|true|false|whoami|nproc|basename|dirname": row("read-only"),
    "uname|df|id": row("read-only", "word", "-a -h -m -r -s -u"),
    # Writers
    "tee": row("file-edit", "out", "-a|--append"),
    "touch": row("file-edit", "out"),
    "mkdir": row("file-edit", "out", "-p|--parents -v"),
    "cp|mv|ln": row("file-edit", "out", "-v -r|-R -s -t|--target-directory=out"),
    "set-content|add-content|out-file|new-item|copy-item|move-item|rename-item": row("file-edit", "out"),
    "rm|rmdir|unlink": row("delete", "out", "-r|-R|--recursive -f|--force -v"),
    "chmod": row("file-edit", "word out"),
    # git and gh
    "git status": row("read-only", "name", "-s|--short -b|--branch --porcelain=?word -u=?word"),
    "git diff": row(
        "read-only",
        "name",
        f"{_DIFF} --cached|--staged --check --quiet --exit-code",
        compares=("--no-index",),
    ),
    "git log|show": row("read-only", "name", LOG),
    "git blame": row("read-only", "file", "-L=text -w -s -e -l --porcelain"),
    "git grep": row(
        "read-only",
        "text path",
        f"{_SEARCH} -E -P -I -h --cached",
        sweeps=("",),
        revisions=True,
        reach=Reach(ignores="folders", enters_git=False),
    ),
    "git ls-files": row("read-only", "name", "-m -o|--others -d -c -s --exclude-standard"),
    "git rev-parse": row("read-only", "word", "--abbrev-ref --short=?count --show-toplevel --verify"),
    "git stash list|show": row("read-only", "word", _DIFF),
    "git add|stage": row("git-local", "path", "-A|--all -u|--update -v -N", sweeps=("-A",), reach=_STAGED),
    "git commit": row(
        "git-local",
        "path",
        "-m|--message=text -a|--all -q|--quiet -s|--signoff --amend --no-edit",
        reach=_STAGED,
    ),
    "git checkout": row("git-local", "branch", "-b=word -q|--quiet"),
    "git switch|branch|tag|merge|rebase|cherry-pick|revert|restore|apply|init|mv": row("git-local"),
    "git stash|remote|worktree": row("git-local", "target word"),
    "git fetch|pull": row("git-local", "word", "--all -p|--prune -t|--tags -q|--quiet --ff-only"),
    "git push": row("git-push", "word", "-u|--set-upstream -q|--quiet -v|--verbose"),
    "gh pr|issue|run view": row("read-only", "count", f"{GH} -c|--comments --log --log-failed"),
    "gh pr diff|checks": row("read-only", "count", f"{GH} --name-only"),
    "gh pr|issue|run list|status": row("read-only", "word", _GH_LIST),
    "gh pr|issue|run|repo|release|workflow": row("unknown", "target word"),
    # make, docker and shell scripts
    "shellcheck": row("build", "file", "-S|--severity=word -s|--shell=word -f|--format=word"),
    "just": row("build", "target word"),
    "make": row("build", "target", "-j|--jobs=count -s|--silent -k|--keep-going -B"),
    "docker ps|images": row("read-only", "word", "-a|--all -q|--quiet --format=word --filter=word"),
    "docker logs": row("read-only", "word", "-n|--tail=count -t|--timestamps -f --since=text"),
    "docker compose ps": row("read-only", "word", "-a|--all -q|--quiet --format=word"),
    "docker compose logs": row("read-only", "word", "-n|--tail=count -t -f --since=text --no-color"),
    "docker compose|image|container|volume|network": row("unknown", "target word"),
    # Python
    "python": row("unknown", "script", "-u -B -b -O -I -E -s -S -W=word -X=word -V|--version"),
    "pytest|py.test": row(
        "build",
        "test",
        """-q|--quiet -v|--verbose -x|--exitfirst -s -l|--showlocals -k=text -m=word -r=word --tb=word
        --maxfail=count --durations=count --timeout=count -n|--numprocesses=count --lf|--last-failed
        --ff|--failed-first --co|--collect-only --no-header --disable-warnings --color=word --no-cov
        --strict-markers --ignore=word --deselect=word --cov-report=word --junitxml|--junit-xml=out
        --basetemp=out""",
    ),
    "ruff check": row(
        "build",
        "name",
        "-q|--quiet --diff --statistics --no-fix --no-cache --select=word --ignore=word --output-format=word",
    ),
    "ruff format": row("file-edit", "out", "--check --diff -q|--quiet", checks=("--check", "--diff")),
    "black|isort": row("file-edit", "out", "--check --diff -q|--quiet", checks=("--check", "--diff")),
    "mypy|pyright": row("build", "name", "--strict --ignore-missing-imports --pretty"),
    "flake8|pyflakes|pylint": row("build", "name", "--max-line-length=count --select=word --disable=word"),
    "py_compile": row("build", "file"),
    "pip list|freeze|show|check": row("read-only"),
    "uv pip|tool": row("unknown", "target word"),
    # Node
    "node": row("unknown", "script", "-v|--version"),
    "npm|pnpm|yarn|bun run|run-script": row("build", "target word"),
    "npm|pnpm|yarn|bun test": row("build"),
    "jest": row("build", "test", NODE_TEST),
    "vitest run": row("build", "test", NODE_TEST),
    "tsc": row("build", "word", "--noEmit --pretty -p|--project=word", clusters=False),
    "eslint": row("build", "name", "--quiet --max-warnings=count --ext=word"),
    "prettier": row("file-edit", "out", "-c|--check", checks=("-c",)),
    # Rust and Go
    "cargo build|check|clippy|doc": row("build", "word", CARGO),
    "cargo test": row("build", "text", CARGO),
    "cargo fmt": row("file-edit", "word", "--all --check"),
    "go test|vet": row(
        "build",
        "package",
        "-v -race -short -cover -failfast -run=text -count=count -timeout=count",
        clusters=False,
    ),
    "go build": row("build", "word", "-v -race -o=out", clusters=False),
    "go mod": row("build", "target word"),
    "gofmt": row("read-only", "name", "-l -d -s", clusters=False),
    # Any other verb of these is shown by name, with its values pinned.
    "git|gh|docker|pip|uv|poetry|npm|pnpm|yarn|bun|cargo|go|ruff|vitest|dotnet|helm|brew": row(
        "unknown", "target word"
    ),
}


_RUNNERS = ("python -m", "uv|poetry|pipenv|pdm|hatch run", "npx|bunx|uvx", "pnpm|yarn exec")
NARROW = Table(
    {words: program for pattern, program in _ROWS.items() for words in spellings(pattern)},
    {
        "git": Manner(
            values=("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"),
            inert=("--no-pager",),
            pathspecs=True,
        ),
        "gh": Manner(queries=("--jq", "-q"), remote=("api",)),
        "docker": Manner(values=("-H", "--host", "-c", "--context", "--config")),
    },
    frozenset(words for pattern in _RUNNERS for words in spellings(pattern)),
)
NAMES = frozenset(words[0] for words in NARROW.programs)

# Programs that read whole folders, and where their sources end
COPIERS = {**dict.fromkeys(("tar", "zip", "7z", "rsync", "scp")), "cp": -1}
SEARCHERS = frozenset({"ag", "ack", "ugrep", "rgrep", "ggrep", "pt", "sift"})  # with no row
# Programs that write where their words say
WRITERS = frozenset({*COPIERS, "unzip", "gzip", "gunzip", "patch", "curl", "wget"})

# Variables that only change how output looks, with the values that are known to be inert.
INERT_VARIABLES = {
    **dict.fromkeys(("NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE"), "[0-3]?|true|false"),
    **dict.fromkeys(("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"), "[01]|true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER"), "(cat)?"),
    **dict.fromkeys(("LANG", "LC_ALL"), r"C|POSIX|(C|en_US)\.(UTF-8|utf8)"),
    "CARGO_TERM_COLOR": "never|always|auto",
    "COLUMNS": "[0-9]{1,4}",
    "TERM": "dumb",
}
