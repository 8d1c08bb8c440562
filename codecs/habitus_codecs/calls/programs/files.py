"""Programs that read, search, list and write files."""

import re

from ...config import Category
from ..disk import EVERYTHING, Reach
from ..records.program import Hazard, Program, Role, Search, Sort, flags
from ..records.refusals import Refusal

# jq and awk can read the environment, and can load or name other files.
SELF_CONTAINED = re.compile(
    r"(?!.*(?:ENV|ARG[VC]|SYMTAB|\$__|(?<![.\w])(?:env|import|include|modulemeta|get_search_list)\b)).*",
    re.DOTALL,
)
SEARCH_FLAGS = (
    flags("-n/--line-number -i/--ignore-case -v/--invert-match -w/--word-regexp -x/--line-regexp -c/--count")
    | flags("-l/--files-with-matches -o/--only-matching -q/--quiet -F/--fixed-strings -H/--with-filename")
    | flags("-e/--regexp", takes="text")
    | flags("-m/--max-count -A/--after-context -B/--before-context -C/--context", takes="count")
)
_END_FLAGS = flags("-q/--quiet -v/--verbose") | flags("-n/--lines/-NUMBER -c/--bytes", takes="count")
_COPY_FLAGS = flags("-v -r/-R -s") | flags("-t/--target-directory", takes="out")
# With one of these an awk program runs a command, or writes a file.
_AWK_ACTS = re.compile(r".*?(?:system|getline|[|@]|>(?!=))", re.DOTALL)


def _sed_that_only_prints() -> re.Pattern[str]:
    """Addresses, the commands p, q, d and =, and substitutions without the flags that write or run."""
    address = r"(?:[0-9]+|\$|/(?:[^/\\\[\n]|\\[^\nc]|\[\^?+[^\]\[/\\\n]+\])+/)"
    substitutions = []
    for mark in "/|#":
        text = rf"[^{mark}\\\[\n]|\\[^\nc]"
        bracket = rf"\[\^?+(?:[^\]\[{mark}\\\n]|\[:[a-z]+:\])+\]"
        substitutions.append(rf"s[{mark}](?:{text}|{bracket})*[{mark}](?:{text}|\[)*[{mark}][gpI0-9]*")
    command = rf" *(?:{address}(?:, ?(?:{address}|\+[0-9]+))? ?)?(?:[pqd=]|{'|'.join(substitutions)}) *"
    return re.compile(rf"{command}(?:;{command})*;?")


class Reader(Program, frozen=True, kw_only=True):
    """A program that only reads. Unless its record says otherwise, its operands are files."""

    category: Category | None = "read-only"
    sort: Sort = "reading"
    operands: tuple[Role, ...] = ("file",)


class Writer(Program, frozen=True, kw_only=True):
    """A program that writes its operands, and runs nothing."""

    category: Category | None = "file-edit"
    sort: Sort = "call"
    operands: tuple[Role, ...] = ("out",)


PROGRAMS = (
    # These print files, or reshape their input.
    Reader(names="cat", filters=True, flags=flags("-n/--number -b -s -A -E -T -v -e -t")),
    Reader(names="tac rev strings fold expand paste", filters=True),
    Reader(names="md5sum sha1sum sha256sum sha512sum cksum", filters=True),
    Reader(names="shasum", filters=True, flags=flags("-a", takes="count")),
    Reader(names="head", filters=True, flags=_END_FLAGS),
    Reader(names="tail", filters=True, flags=_END_FLAGS | flags("-f")),
    Reader(names="wc", filters=True, flags=flags("-l/--lines -w/--words -c/--bytes -m/--chars -L")),
    Reader(names="tr", filters=True, operands=("text",), flags=flags("-d -s -c")),
    Reader(names="uniq", filters=True, operands=("file", "out"), flags=flags("-c/--count -d -u -i")),
    Reader(names="column", filters=True, flags_first=True, flags=flags("-t") | flags("-s", takes="text")),
    Reader(
        names="hexdump", filters=True, flags_first=True, flags=flags("-C -c") | flags("-n", takes="count")
    ),
    Reader(
        names="od",
        filters=True,
        flags_first=True,
        flags=flags("-a -b -c -x") | flags("-A -t", takes="word") | flags("-N", takes="count"),
    ),
    Reader(
        names="nl",
        filters=True,
        flags=flags("-b/--body-numbering -n -s", takes="word") | flags("-w -v", takes="count"),
    ),
    Reader(
        names="cut",
        filters=True,
        flags_first=True,
        flags=flags("-s") | flags("-d/--delimiter -f/--fields -c -b", takes="text"),
    ),
    Reader(
        names="sort",
        filters=True,
        flags_first=True,
        flags=flags("-n/--numeric-sort -r/--reverse -u/--unique -h -f -V -s -b -g -M -d -z")
        | flags("-k/--key -t", takes="text")
        | flags("-o/--output", takes="out"),
    ),
    Reader(
        names="sed",
        filters=True,
        flags_first=True,
        operands=("lines", "file"),
        flags=flags("-n/--quiet/--silent -E/-r") | flags("-e/--expression", takes="lines"),
        pure=_sed_that_only_prints(),
        pruned=Refusal.STRICT_SED,
    ),
    Reader(
        names="jq",
        filters=True,
        operands=("query", "file"),
        flags=flags("-r/--raw-output -c/--compact-output -S/--sort-keys -e -s -M -j -a -R -C --tab"),
        pure=SELF_CONTAINED,
    ),
    Reader(
        names="awk",
        filters=True,
        flags_first=True,
        operands=("query", "file"),
        flags=flags("-F", takes="text"),
        pure=SELF_CONTAINED,
        inline=_AWK_ACTS,
    ),
    Program(names="gawk mawk", inline=_AWK_ACTS),
    # These compare and search.
    Reader(names="cmp comm", flags=flags("-s -1 -2 -3")),
    Reader(
        names="diff",
        flags=flags("-u -q/--brief -r -w -b -B -i -y -N")
        | flags("-U", takes="count")
        | flags("--color", takes="word", optional=True),
        search=Search(reach=Reach(follows=True)),
    ),
    Reader(
        names="grep egrep fgrep",
        filters=True,
        operands=("text", "path"),
        flags=SEARCH_FLAGS
        | flags("-r/--recursive -R/--dereference-recursive -E/--extended-regexp -P/--perl-regexp -G -s -I")
        | flags("-L/--files-without-match -h/--no-filename -a -b -z --line-buffered --no-messages --text")
        | flags("-C/--context/-NUMBER", takes="count")
        | flags("--binary-files", takes="word")
        | flags("--color/--colour", takes="word", optional=True)
        | flags("--include", takes="filter")
        | flags("--exclude", takes="without")
        | flags("--exclude-dir", takes="skip"),
        search=Search(by_default_with="-r -R", follows_with="-R"),
    ),
    Reader(
        names="rg",
        filters=True,
        operands=("text", "path"),
        flags=SEARCH_FLAGS
        | flags("-N/--no-line-number -S/--smart-case -s/--case-sensitive -U/--multiline -P/--pcre2 --heading")
        | flags("--no-heading --column --json --files --hidden/-. --no-ignore -u --count-matches --stats")
        | flags("--files-without-match -I/--no-filename -a/--text --no-messages --vimgrep --multiline-dotall")
        | flags("-0/--null -p/--pretty")
        | flags("--max-depth -M/--max-columns --max-filesize", takes="count")
        | flags("-T/--type-not -r/--replace", takes="text")
        | flags("--color --sort", takes="word")
        | flags("-t/--type", takes="type")
        | flags("-g/--glob", takes="filter"),
        lists_with="--files",
        lists_beside="-g -t -T --hidden --no-ignore -u --max-depth --sort --no-messages -0",
        search=Search(
            reach=Reach(hidden=False, ignores="all"),
            widened_by={"--hidden": Reach(ignores="all"), "--no-ignore": EVERYTHING, "-u": EVERYTHING},
            by_default="unless piped",
        ),
    ),
    Program(names="ag ack ugrep rgrep ggrep pt sift", traits=("searches",)),
    # These see only names.
    Reader(names="file", operands=("name",), flags=flags("-b/--brief -i/--mime --mime-type")),
    Reader(names="stat", operands=("name",), only_lists=True, flags=flags("-c/--format", takes="word")),
    Reader(names="realpath readlink", operands=("name",), only_lists=True, flags=flags("-f -e")),
    Reader(
        names="ls",
        operands=("name",),
        only_lists=True,
        flags=flags("-l -a/--all -A -h -R -F -1 -d -t -r -S -i -s -p -n -G -g -o -c -u -U -X -v -m -C")
        | flags("--group-directories-first")
        | flags("--time-style", takes="word")
        | flags("--color", takes="word", optional=True),
    ),
    Reader(
        names="tree",
        operands=("name",),
        only_lists=True,
        clusters=False,
        flags=flags("-a -d -f -F -h -s -i -C --dirsfirst --noreport --gitignore --prune")
        | flags("-L", takes="count")
        | flags("-I -P", takes="text"),
    ),
    Reader(
        names="du",
        operands=("name",),
        only_lists=True,
        flags=flags("-s -h -a -c -k -m") | flags("-d/--max-depth", takes="count"),
    ),
    Reader(
        names="find",
        operands=("name",),
        only_lists=True,
        clusters=False,
        flags=flags("-empty -print -print0 -prune -ls -quit -o/-or -a/-and -not/! ( )")
        | flags("-name -iname -path -ipath -regex -iregex -wholename", takes="text")
        | flags("-maxdepth -mindepth -size -mtime -mmin", takes="count")
        | flags("-type -perm", takes="word")
        | flags("-newer", takes="name"),
        hazards=(Hazard("delete", flags="-delete"),),
    ),
    Reader(
        names="test [",
        operands=("name",),
        only_lists=True,
        clusters=False,
        flags=flags("-e -f -d -s -r -x -L ! ]"),
    ),
    # These open no file.
    Reader(names="echo", operands=("text",), dashed_operands=True, flags=flags("-n -e")),
    Reader(
        names="printf",
        operands=("query", "text"),
        pure=re.compile(r"(?:[^%]|%%|%-?[0-9]*s)*"),
        traits=("sets up",),
    ),
    Reader(names="pwd true false basename dirname", operands=("word",)),
    # These write.
    Writer(names="touch"),
    Writer(names="tee", flags=flags("-a/--append"), pruned=Refusal.STRICT_TEE),
    Writer(names="mkdir", operands=("folder",), flags=flags("-p/--parents -v")),
    Writer(names="chmod", operands=("word", "out")),
    Writer(names="mv ln", flags=_COPY_FLAGS, traits=("sets up",)),
    Writer(names="cp", flags=_COPY_FLAGS, traits=("sets up", "writes", "copies")),
    Writer(names="set-content add-content out-file new-item copy-item move-item rename-item"),
    Program(names="truncate", hazards=(Hazard("file-edit"), Hazard(Refusal.TRUNCATE))),
    Program(
        names="install", hazards=(Hazard("file-edit"), Hazard(Refusal.INSTALL)), traits=("ordinary word",)
    ),
    Program(names="patch", hazards=(Hazard("file-edit"),), traits=("writes", "ordinary word")),
    Program(names="gzip gunzip", traits=("writes",)),
    Program(names="unzip", traits=("writes", "sets up")),
    Program(names="zip 7z", traits=("writes", "copies")),
    Program(
        names="tar",
        hazards=(Hazard("delete", flags="--remove-files"),),
        traits=("writes", "copies", "sets up"),
    ),
    Program(
        names="rsync",
        hazards=(
            Hazard(
                "delete",
                flags="--delete --delete-after --delete-before --delete-during --remove-source-files",
            ),
        ),
        traits=("writes", "copies", "sets up"),
    ),
    # These delete.
    Writer(
        names="rm rmdir unlink",
        category="delete",
        flags=flags("-r/-R/--recursive -f/--force -v"),
        hazards=(Hazard("delete"),),
        traits=("removes",),
    ),
    Program(
        names="shred remove-item ri del erase rd rimraf trash",
        hazards=(Hazard("delete"),),
        traits=("removes",),
    ),
    Program(names="clear-content clc clear-item clear-recyclebin dropdb", hazards=(Hazard("delete"),)),
)
