"""A shell line once it is split into commands and words."""

from collections.abc import Iterable

from msgspec import Struct

from .refusals import Refusal

PIPES = ("|", "|&")


class Word(Struct, frozen=True):
    """One word as its program gets it, except that a tilde, a glob or an expansion is left as written.

    Attributes:
        shape: Its unquoted characters, with `'` for each stretch in single quotes and `"` for any other
            that is quoted. A word that has no special character in it may leave this empty.
        assigns: Whether it starts as a variable's assignment does.
        tells_status: Whether it holds `$?`, the exit status of the last command.
    """

    text: str
    shape: str = ""
    assigns: bool = False
    tells_status: bool = False

    @property
    def quoted(self) -> bool:
        return "'" in self.shape or '"' in self.shape

    @property
    def glob(self) -> bool:
        """Whether the word has a wildcard outside quotes, so that the shell expands it."""
        return "*" in self.shape or "?" in self.shape or "]" in self.shape.partition("[")[2]

    @property
    def has_literal_tilde(self) -> bool:
        """Whether the word starts with a tilde that the shell may leave alone, because of quotes."""
        return self.quoted and self.text.startswith("~")


class Redirect(Struct, frozen=True):
    """A redirect of one command. Its operator comes with its descriptor, as in `2>>`."""

    operator: str
    target: Word


class Command(Struct, frozen=True):
    """A simple command.

    Attributes:
        then: The operator after it. A newline counts as `;`, and the last command has none, or `&`.
        fed: The text of its heredoc or here-string.
    """

    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()
    then: str = ""
    fed: str = ""

    @property
    def argv(self) -> tuple[str, ...]:
        return texts(self.words)

    @property
    def all_words(self) -> tuple[Word, ...]:
        """The command's own words, and the targets of its redirects."""
        return (*self.words, *(redirect.target for redirect in self.redirects))


class Line(Struct, frozen=True):
    """A whole line. With a flaw its commands are a best guess, in which a deny can still find its target.

    Attributes:
        hidden: The commands inside its substitutions.
    """

    commands: tuple[Command, ...]
    flaw: Refusal | None = None
    hidden: tuple[Command, ...] = ()


def texts(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple([word.text for word in words])
