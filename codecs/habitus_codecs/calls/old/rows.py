"""The notation of the tables of programs: their verbs, their flags, and which of their values may vary.

A flag is `name|alias`, then `=role` if it takes a value, or `=?role` if the value is optional and so
must be attached. `-#` is a bare number, as in `head -20`. The last operand role repeats.

Leave out any flag that runs a program, loads code or settings, or changes what the operands mean:
a command with a flag that is not listed is pinned whole.
"""

import re
from typing import Any, Literal, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from ...config import Category
from .below import EVERYTHING, Reach

Role = Literal[
    # These vary.
    "count",
    "text",  # a pattern or a message
    "filter",  # a glob that picks files to read
    "type",  # a language whose files are read
    "skip",  # a glob of folders to leave out
    "except",  # a glob of files to leave out
    "lines",  # a sed script that only prints
    "path",  # a file or directory whose content is read
    "name",  # the same, but a directory is only listed, or searched for source files
    "file",  # a file; a directory is pinned
    "test",  # a directory, or a file that is named as a test: any other would be run as a script
    "spec",  # the same, but not a bare word, which may be a verb
    "package",  # a relative Go package
    # These are pinned.
    "word",
    "query",  # a small program, such as jq's, which names no file
    "target",  # shown in the skeleton if it is a plain name
    "branch",  # git takes an existing file here as one to overwrite
    "script",  # the words after it are its own
    "out",  # a path that is written
]
Names = tuple[str, ...]


class Flag(Struct, frozen=True):
    name: str
    role: Role | None
    optional: bool
    quiet: bool  # whether it only changes how much is printed


class Program(Struct, frozen=True):
    """One row: a program, or one verb of it."""

    category: Category
    operands: tuple[Role, ...] = ("word",)
    flags: dict[str, Flag] = {}
    clusters: bool = True  # whether -ab means -a -b
    ordered: bool = False  # whether BSD's version takes a flag's value after an operand as an operand
    dashed: bool = False  # whether any other word that starts with a dash is an operand
    forwards: bool = False  # whether the words after `--` go to a tool with these same flags
    # Flags with which no operand means the whole directory: "" for always, "|" unless its input is piped
    sweeps: Names = ()
    checks: Names = ()  # flags with which its operands are only listed or checked
    beside: Names = ()  # if given, the only other flags with which that still holds
    follows: Names = ()  # flags with which it follows symlinks below a directory
    revisions: bool = False  # whether a "path" may name a revision, which is swept as the directory is
    reach: Reach = EVERYTHING  # how it goes through a directory that it reads
    reaches: dict[str, Reach] = {}  # the flags that change that
    compares: Names = ()  # flags that are not listed, with which it reads all below its operands
    lists: bool = False  # whether it sees only names, whatever its flags
    obeys: bool = False  # whether the files that it is given say what it does, though it runs no code
    trims: bool = False  # whether, given no file, it only reshapes its input
    pure: re.Pattern[str] | None = None  # the "lines" or "query" that does nothing but print
    needs: Names = ()  # the flags without which its "lines" are not pure
    # Flags with which it only reads the project: "" for always, "." for when it has no operand
    looks: Names = ()


class Manner(Struct, frozen=True):
    """What holds for all of a program's verbs. The first four are flags that come before the verb."""

    values: Names = ()  # take the next word. With these given, any other flag there pins the command whole
    inert: Names = ()
    moves: Names = ()  # name the directory to run in
    pins: dict[str, int] = {}  # are understood and pinned, with so many values
    queries: Names = ()  # flags whose value is a "query"
    remote: Names = ()  # verbs whose paths are a server's
    pathspecs: bool = False  # whether it works on a whole repository, and expands quoted globs itself


class Table(Struct, frozen=True):
    programs: dict[Names, Program]
    manners: dict[str, Manner]
    runners: frozenset[Names]  # They start a tool of the project, and leave its words to it.


def row(
    base: Category | Program, operands: str = "", flags: str = "", *, quiet: str = "", **traits: Any
) -> Program:
    """A new row of this category, or that row with more."""
    program = base if isinstance(base, Program) else Program(base)
    table = dict(program.flags)
    for specs in (flags, quiet):
        for spec in specs.split():
            spelled, _, role = spec.partition("=")
            names = spelled.split("|")
            kind = _role(role.lstrip("?")) if role else None
            table.update(dict.fromkeys(names, Flag(names[0], kind, role.startswith("?"), specs is quiet)))
    roles = tuple(map(_role, operands.split())) or program.operands
    return replace(program, operands=roles, flags=table, **traits)


def _role(name: str) -> Role:
    if name not in get_args(Role):
        raise ValueError(f"no such role: {name}")
    return cast(Role, name)
