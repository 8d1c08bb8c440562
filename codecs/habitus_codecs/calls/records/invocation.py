"""What a command invokes, going by its words and the table alone."""

from typing import Literal

from msgspec import Struct

from ...config import Category
from .effects import Argv
from .program import Flag, Program, Role, Usage
from .syntax import Word


class VerbReading(Struct, frozen=True):
    """One way to read a command by its program's catalogue of verbs.

    Attributes:
        path: The verb and its subverbs, in their usual spelling.
        category: None if the verb is not in the catalogue.
        flags: The words that came before or between the verbs.
        rest: The words after the verb.
    """

    path: Argv
    category: Category | None
    flags: Argv
    rest: Argv

    @property
    def words(self) -> Argv:
        """The command's words with the verb first, in its usual spelling, and the earlier flags last."""
        return (*self.path, *self.rest, *self.flags)


class Options(Struct, frozen=True):
    """The words after a verb, sorted as the program itself would sort them.

    Attributes:
        unknown: The words that the table does not account for. If there are any, the rest is only a guess.
        passed: The words after a script, which are that script's own.
        dashes: How many operands come before `--`, if that is there.
        globs: Whether an operand, or a flag's value, is a glob.
    """

    flags: tuple[tuple[Flag, Word | None], ...] = ()
    operands: tuple[tuple[Role, Word], ...] = ()
    unknown: tuple[Word, ...] = ()
    passed: tuple[Word, ...] = ()
    dashes: int | None = None
    globs: bool = False

    def has(self, listed: str) -> bool:
        """Whether any of the flags in a list such as "-a --all" is given."""
        names = listed.split()
        return any(flag.name in names for flag, _ in self.flags)

    def given(self, *roles: Role) -> list[Word]:
        """Return the flags' values and the operands that have one of these roles."""
        values = [word for flag, word in self.flags if word and flag.role in roles]
        return values + [word for role, word in self.operands if role in roles]


class Lead(Struct, frozen=True):
    """One of the words that lead up to a command's own flags and operands.

    It is a "program" or a "verb", a "selector" flag with the "package" of a monorepo that it picks, or the
    "folder" to run in.
    """

    kind: Literal["program", "verb", "selector", "package", "folder"]
    word: Word


class Invocation(Struct, frozen=True, kw_only=True):
    """A command, past the wrappers that only pass it through.

    Attributes:
        variables: Those that are set for it, except the inert ones.
        words: All its words, from its program on.
        shell: The words of a shell that runs the program as its script, such as `bash -e` or `source`.
        lead: The words up to and including its verb, with those of any runner.
        name: The program that does the work, past any runner, as the table spells it.
        program: That program's record, which is empty if the table has none.
        usage: How the program, or its verb, takes its words.
        trusted: Whether that program is the one that its name suggests.
        launched: Whether a runner starts it, such as `uv run`.
        globals: The flags before its verb, if some of them are not understood.
        verbs: The words of its verb, if that is described.
        rest: The words after those.
        verb: Its likeliest reading by the catalogue, if its program has one.
        understood: Whether the table accounts for every word.
    """

    variables: tuple[Word, ...]
    words: tuple[Word, ...]
    shell: Argv
    lead: tuple[Lead, ...]
    name: str
    program: Program
    usage: Usage
    trusted: bool
    launched: bool
    globals: tuple[Word, ...]
    verbs: Argv
    rest: tuple[Word, ...]
    verb: VerbReading | None
    options: Options
    understood: bool

    @property
    def is_described(self) -> bool:
        """Whether the table says how this program or verb takes its words."""
        return self.usage.category is not None

    @property
    def is_sourced(self) -> bool:
        """Whether the program is a script that runs in the shell itself, by `source` or `.`."""
        return self.shell == ("source",)

    @property
    def is_direct(self) -> bool:
        """Whether the shell finds the program by its bare name."""
        return not self.launched and "/" not in self.words[0].text

    @property
    def in_packages(self) -> bool:
        """Whether a package manager runs the command in chosen packages of a monorepo."""
        return any(each.kind == "selector" for each in self.lead)
