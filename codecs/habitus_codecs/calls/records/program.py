"""What the table can say of a program.

Names and flags are listed with spaces between them. A slash joins two spellings of one flag, as in
`-n/--line-number`. Verbs are listed with commas, since one may have several words, as `stash list` has.

Leave out any flag that runs a program, loads code or settings, or changes what the operands mean. A command
with a flag that is not listed is pinned whole, which is always safe.
"""

import re
from functools import cache
from typing import Literal

from msgspec import Struct

from ...config import Category
from ..disk import EVERYTHING, Reach
from .refusals import Refusal

# What an operand or a flag's value is to its program.
Role = Literal[
    # These may vary.
    "count",
    "text",  # a pattern or a message
    "pattern",  # a pattern for the paths of tests, which is pinned unless it is the name of a file
    "class",  # a Java test class, which varies within its package if it is named as a unit test
    "filter",  # a glob that picks the files to read
    "type",  # a language whose files are read
    "skip",  # a glob of folders to leave out
    "without",  # a glob of files to leave out
    "lines",  # a sed script that only prints
    "query",  # a small program, such as jq's, which varies if it matches the row's `pure`
    "path",  # a file or a folder whose content is read
    "name",  # the same, but a folder is only listed, or searched for source files
    "file",  # a file whose content is read, while a folder is pinned
    "test",  # a folder, or a file that is named as a test, since any other would be run as a script
    "spec",  # the same, but not a bare word, which may be a verb
    "package",  # a relative Go package
    "folder",  # an empty folder that is created
    # These are pinned.
    "word",
    "target",  # a verb or a task's name, which the skeleton shows if it is plain
    "branch",  # git takes an existing file here for one to overwrite
    "script",  # a file that is run, so the words after it are its own
    "out",  # a path that is written
    # These are pinned too, and count as reading GitHub only in their usual forms.
    "repository",
    "endpoint",
    "header",
    "method",  # Only GET is understood.
]

# What a release rests on. docs/signatures.md opens with a table of these.
Sort = Literal[
    "reading",  # It cannot write, run another program, use the network or show the environment.
    "github",  # It only reads GitHub, and prints no token, secret or variable.
    "call",  # Its words say all that it does, and it runs none of the project's code.
    "check",  # It is a test runner, a linter, a formatter, a type checker or a compiler.
    "named",  # It runs the tasks that it names, which are checks if their names say so.
    "task",  # It runs code, or its effect is not known.
]

Trait = Literal[
    "shell",  # It runs a script that is given as one word, as `sh -c` does.
    "takes script",  # It is no shell, but one of its words may be a whole script.
    "joins script",  # All its words together are a script, as for `eval`.
    "interpreter",  # Its first operand is a file that it runs.
    "task runner",  # Each of its bare words names a task.
    "sends",  # It can send a file over the network.
    "removes",  # It removes its operands.
    "writes",  # It writes where its words say.
    "copies",  # It reads the whole of each folder that it names.
    "searches",  # It does so too, and reads the working directory if it names none.
    "sets up",  # After it, a word or a path may no longer mean what it means now.
    "moves",  # It runs in the shell itself, and may leave it in another directory.
    "ordinary word",  # As an argument, its name is far more often a word than a command.
]


class Flag(Struct, frozen=True):
    """One flag, under the first of its spellings. It takes a value if it has a role.

    An `optional` value must be attached to the flag. A `quiet` flag is left out of the signature.
    """

    name: str
    role: Role | None = None
    optional: bool = False
    quiet: bool = False


Flags = dict[str, Flag]


def flags(names: str, *, takes: Role | None = None, optional: bool = False) -> Flags:
    """Describe flags that make a command another action. Join several groups with `|`.

    `takes` is the role of their value. An optional value must be attached, as in `--color=never`. The name
    `-NUMBER` stands for a bare number, as in `head -20`.
    """
    return _spelled(names, takes, optional, quiet=False)


def quiet(names: str, *, takes: Role | None = None, optional: bool = False) -> Flags:
    """Describe flags that make no new signature, as they only change what is printed or how much is done."""
    return _spelled(names, takes, optional, quiet=True)


def _spelled(listed: str, role: Role | None, optional: bool, *, quiet: bool) -> Flags:
    """Map every spelling in a list such as "-q/--quiet -v" to its flag."""
    groups = [group.split("/") for group in listed.split()]
    return {name: Flag(group[0], role, optional, quiet) for group in groups for name in group}


@cache
def phrases(listed: str) -> tuple[tuple[str, ...], ...]:
    """Split a list such as "log, stash list" into the words of each verb.

    An empty list gives one empty verb.
    """
    return tuple(tuple(phrase.split()) for phrase in listed.split(","))


class Search(Struct, frozen=True, kw_only=True):
    """How a program goes through folders.

    Attributes:
        reach: Which files it opens below a folder.
        widened_by: The flags that change that.
        follows_with: The flags with which it follows symlinks.
        by_default: Whether it reads the working directory when it is given no path.
        by_default_with: The flags with which it does.
        all_with: Flags that are not listed, with which it reads all that is below its operands.
    """

    reach: Reach = EVERYTHING
    widened_by: dict[str, Reach] = {}
    follows_with: str = ""
    by_default: Literal["never", "always", "unless piped"] = "never"
    by_default_with: str = ""
    all_with: str = ""


class Usage(Struct, frozen=True, kw_only=True):
    """How a program, or one verb of it, takes its words.

    Attributes:
        category: With none, its words are not described, and so they are pinned whole.
        operands: The role of each operand. The last role repeats.
        forwarded: More flags, which count only after `--`, where they go on to another tool.
        clusters: Whether `-ab` means `-a -b`.
        flags_first: Whether BSD's version takes a flag that follows an operand for one more operand.
        dashed_operands: Whether any word that starts with a dash, and is no listed flag, is an operand.
        only_lists: Whether it sees only names, whatever its flags are.
        lists_with: Flags with which its operands are only listed or checked, and not read or written.
        lists_beside: If given, the only other flags with which that still holds.
        reading_with: Flags with which it is reading, as it then also is with no operand.
        filters: Whether it only reshapes its input when it is given no file.
        pure: The "lines" or the "query" that does nothing but print.
        obeys: Whether the files that it is given say what it does, although it runs no code.
        git_prints: For a verb of git, what it may print: the "commits" that changed a file, whole
            "objects", the "changes" between two versions, or the "files" themselves.
        stages: For a verb of git, whether it stages its operands.
    """

    category: Category | None = None
    sort: Sort = "task"
    operands: tuple[Role, ...] = ("word",)
    flags: Flags = {}
    forwarded: Flags | None = None
    clusters: bool = True
    flags_first: bool = False
    dashed_operands: bool = False
    only_lists: bool = False
    lists_with: str = ""
    lists_beside: str = ""
    reading_with: str = ""
    filters: bool = False
    pure: re.Pattern[str] | None = None
    obeys: bool = False
    search: Search = Search()
    git_prints: Literal["commits", "objects", "changes", "files"] | None = None
    stages: bool = False


class Verb(Usage, frozen=True, kw_only=True):
    """Verbs of a program that take their words alike."""

    names: str


class Listed(Struct, frozen=True):
    """Verbs of one category in a catalogue. With `under`, they are subverbs of each verb named there."""

    category: Category
    names: str
    under: str = ""


class Catalogue(Struct, frozen=True, kw_only=True):
    """Every verb that a program has. A test compares it with the program's own list.

    A verb that is not in it is never learned. A later line overrides an earlier one.

    Attributes:
        aliases: The other spellings of each verb.
        subverb_aliases: The same for subverbs, in whichever group they are.
        passes: Words that hand on to another verb, each with the number of operands that come between.
        valued_flags: The flags before a verb that take the next word.
        exact: Whether no other flag takes a value there, and none there bears on the verb.
        abbreviates: Whether any unambiguous start of a verb stands for it.
        runs_scripts: Whether any other word is the name of a script.
    """

    verbs: tuple[Listed, ...]
    aliases: dict[str, str] = {}
    subverb_aliases: dict[str, str] = {}
    passes: dict[str, int] = {}
    valued_flags: str = ""
    exact: bool = False
    abbreviates: bool = False
    runs_scripts: bool = False


class Hazard(Struct, frozen=True):
    """The category or the refusal that a command earns with any of these verbs and any of these flags.

    With no verbs or no flags, that condition is left out. Matching errs towards yes.
    """

    earns: Category | Refusal
    verbs: str = ""
    flags: str = ""


class Globals(Struct, frozen=True, kw_only=True):
    """The flags that come before a verb.

    Attributes:
        inert: These change nothing.
        folder: These name the directory to run in.
        packages: These pick packages of a monorepo. They are pinned, each with so many values.
        valued: These take the next word. They are not understood, so the command is pinned whole.
    """

    inert: str = ""
    folder: str = ""
    packages: dict[str, int] = {}
    valued: str = ""


class Wrapper(Struct, frozen=True):
    """A way in which a program starts another command.

    Attributes:
        kind: "spelling" changes nothing, so the signature leaves it out. A "runner" starts one of the
            project's tools and is shown before it. Whatever a "launcher" starts is only searched for harm.
        verbs: The wrapper's verbs that do this, if it needs one.
        own: The wrapper's own words that keep it spelling or a runner, each followed by a space. With any
            others it is a launcher.
        operands: How many operands of its own come before the command.
        assigns: Whether variables may come before the command.
    """

    kind: Literal["spelling", "runner", "launcher"]
    verbs: str = ""
    own: str = ""
    operands: int = 0
    assigns: bool = False


class Tasks(Struct, frozen=True, kw_only=True):
    """Where a program finds its tasks, by its own manual.

    Attributes:
        manifest: A file with a table of scripts, of which only the script that runs counts.
        files: Task files, which are looked for in the folder and above it. A glob matches in any case.
        includable: The names of the files that a task file may bring in.
        includes_nothing_else: Whether a task file can bring in no others, apart from source and dependencies.
        everywhere: Whether it runs its script in every package of the project.
        optional_run: The scripts before which `run` may be left out: "test" alone, or "any".
        keeps_flags: Whether the flags between a script's name and `--` are its own, and not the script's.
        movable: Whether a flag that is not listed may point it at another task file.
    """

    manifest: str = ""
    files: str = ""
    includable: str = ""
    includes_nothing_else: bool = False
    everywhere: bool = False
    optional_run: Literal["test", "any"] | None = None
    keeps_flags: bool = False
    movable: bool = True


class Program(Usage, frozen=True, kw_only=True):
    """One record of the table. The fields of `Usage` apply when none of its `verbs` does.

    Attributes:
        verbs: The verbs whose words are described.
        settings: For a check or a runner, globs for the files that say what it runs or where it writes.
        runs_projects: Whether its settings may list other projects, each with settings of its own.
        same_as: The command that it is a second name for.
        inline: For an interpreter, the flags with which it takes its program from the line.
        stub: Whether a project may keep a script of this name that starts it, such as `./gradlew`.
        plain_verbs: Whether each verb in its catalogue is a "call", except those that start other code.
        calls: Verbs whose words are not described, but which are "calls" all the same.
        installs: The verbs with which it installs packages. They are "calls" too.
        manifests: The files that say which packages it installs when it is given none.
        rewrites: The verbs with which it changes the checkout or a manifest.
        query_flags: Flags whose value is a jq program, under any verb.
        remote_verbs: Verbs whose paths are a server's.
        fetch_flags: The flags with which it is still a plain GET to standard output.
        pruned: Its refusal under a strict shell. It is learned only under an extended one.
    """

    names: str
    verbs: tuple[Verb, ...] = ()
    catalogue: Catalogue | None = None
    globals: Globals = Globals()
    hazards: tuple[Hazard, ...] = ()
    wrappers: tuple[Wrapper, ...] = ()
    tasks: Tasks | None = None
    traits: tuple[Trait, ...] = ()
    settings: str = ""
    runs_projects: bool = False
    same_as: str = ""
    inline: re.Pattern[str] | None = None
    stub: bool = False
    plain_verbs: bool = False
    calls: str = ""
    installs: str = ""
    manifests: str = ""
    rewrites: str = ""
    query_flags: str = ""
    remote_verbs: str = ""
    fetch_flags: Flags | None = None
    pruned: Refusal | None = None


class Check(Program, frozen=True, kw_only=True):
    """A test runner, a linter, a formatter, a type checker or a compiler."""

    category: Category | None = "build"
    sort: Sort = "check"


class CheckVerb(Verb, frozen=True, kw_only=True):
    """A verb that makes its program a check, as `test` does for cargo."""

    category: Category | None = "build"
    sort: Sort = "check"
