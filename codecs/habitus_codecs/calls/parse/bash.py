"""Split a bash line into commands.

The accepted grammar is small: simple commands joined by operators, with literal quotes, globs and plain
redirects. Anything else is a flaw. Scanning then goes on as well as it can, so that a deny still finds its
command.
"""

import re

from msgspec.structs import replace

from ..records.refusals import Refusal
from ..records.syntax import Command, Line, Redirect, Word
from .words import WordScanner

MAX_SCANNED = 1 << 20
MAX_NESTING = 8

_KEYWORDS = frozenset(
    "! [[ ]] { } case coproc do done elif else esac fi for function if in select then until while".split()  # noqa: SIM905
)
_TOKEN = re.compile(
    r"""(?:[ \t](?:\\\n)*+)*+(?:
        (?P<redirect>[0-9]*+(?:<<<|<<-|<<|<&|>&|<>|>>|>\||[<>](?!\())|&>>?)
      | (?P<plain>[\w./:@%+,-]++(?![^ \t\n;&|<>]))
      | (?P<operator>&&|\|\||\|&|[;|&\n])
      | (?P<comment>\#[^\n]*+)
      | (?P<group>[<>]?\(|\))
      | (?P<end>\Z)
      | (?P<word>)
    )""",
    re.VERBOSE,
)
# At the start of a command this opens an array index, which may span spaces and operators.
_SUBSCRIPT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\[")


def parse(text: str, *, harmless_expansions: bool = False) -> Line:
    """Split a bash line into its commands, and note its first flaw.

    With `harmless_expansions`, a quoted heredoc as a message and the `$?` of an `echo` are no flaws.
    """
    scanner = WordScanner(harmless_expansions=harmless_expansions)
    if len(text) > MAX_SCANNED:
        scanner.refuse(Refusal.TOO_LONG)
        text = text[:MAX_SCANNED]
    if not text.replace("\n", "").replace("\t", "").isprintable():
        scanner.refuse(Refusal.INVISIBLE)
    commands = _Splitter(text, scanner).split()
    hidden: list[Command] = []
    for _ in range(MAX_NESTING):
        scripts, scanner.substitutions = scanner.substitutions, []
        for script in scripts:
            hidden += _Splitter(script, scanner).split()
    if not commands:
        scanner.refuse(Refusal.EMPTY)
    if any(map(_acts_on_status, commands)):
        scanner.refuse(Refusal.EXPANDS)
    return Line(tuple(commands), scanner.flaw, tuple(hidden))


def _acts_on_status(command: Command) -> bool:
    """Whether an exit status goes anywhere but into the words of an `echo`."""
    words = command.words if command.words and command.words[0].text != "echo" else ()
    return any(word.tells_status for word in (*words, *(each.target for each in command.redirects)))


class _Splitter:
    """One pass over one script. It collects the words of a command until an operator ends the command."""

    def __init__(self, text: str, scanner: WordScanner) -> None:
        self._text, self._scanner, self._at = text, scanner, 0
        self._commands: list[Command] = []
        self._heredocs: list[tuple[int, Word]] = []  # each with the index of the command that it feeds
        self._words: list[Word] = []
        self._redirects: list[Redirect] = []
        self._fed = ""
        self._awaiting = ""  # a redirect operator that has no target yet

    def split(self) -> list[Command]:
        """Return the script's commands. A script that ends in the middle of a command is flawed."""
        while self._scanner.spend() and (token := _TOKEN.match(self._text, self._at)):
            if token.lastgroup == "end":
                break
            self._at = token.end()
            self._take(token.lastgroup or "", token[token.lastgroup or 0])
        if not self._end_command("") and self._commands and self._commands[-1].then == ";":
            self._commands[-1] = replace(self._commands[-1], then="")
        if self._awaiting or (self._commands and self._commands[-1].then not in ("", "&")):
            self._scanner.refuse(Refusal.MALFORMED)
        return self._commands

    def _take(self, kind: str, value: str) -> None:
        """Handle one token, whose `kind` is the name of the group of `_TOKEN` that matched."""
        if kind == "plain":
            return self._take_word(Word(value))
        if kind == "word":
            word, self._at = self._scanner.word(self._text, self._at)
            return self._take_word(word)
        if self._awaiting:
            self._scanner.refuse(Refusal.MALFORMED)
        self._awaiting = value if kind == "redirect" else ""
        if kind == "group":
            self._scanner.refuse(Refusal.COMPOUND)
            self._end_command(";")
        elif value == "\n":
            self._end_command(";")
            self._read_heredocs()
        elif kind == "operator" and not self._end_command(value):
            self._scanner.refuse(Refusal.MALFORMED)
        return None

    def _take_word(self, word: Word) -> None:
        """Add a word to the current command, or give it to the redirect that awaits its target.

        A keyword such as `if` is dropped as a flaw, so that the command after it can still be found.
        """
        if self._awaiting:
            self._take_target(word)
        elif not self._words and word.text in _KEYWORDS and not word.quoted:
            self._scanner.refuse(Refusal.COMPOUND)
        else:
            if _SUBSCRIPT.match(word.text) and all(each.assigns for each in self._words):
                self._scanner.refuse(Refusal.COMPOUND)
            self._words.append(word)

    def _take_target(self, word: Word) -> None:
        """Complete the awaiting redirect with its target. A heredoc's body is read at the end of the line."""
        operator, self._awaiting = self._awaiting, ""
        if "<<" not in operator:
            self._redirects.append(Redirect(operator, word))
            return
        self._scanner.refuse(Refusal.HEREDOC)
        if operator.endswith("<<<"):
            self._fed = word.text
        else:
            self._heredocs.append((len(self._commands), word))

    def _end_command(self, then: str) -> bool:
        """End the current command with this operator, and return whether there was a command to end."""
        if not (self._words or self._redirects):
            return False
        self._commands.append(Command(tuple(self._words), tuple(self._redirects), then, self._fed))
        self._words, self._redirects, self._fed = [], [], ""
        return True

    def _read_heredocs(self) -> None:
        """Read the body of each heredoc that the line just ended has opened, and feed it to its command."""
        heredocs, self._heredocs = self._heredocs, []
        for index, delimiter in heredocs:
            body = self._read_until(delimiter.text)
            if index < len(self._commands):
                self._commands[index] = replace(self._commands[index], fed=body)
            if not delimiter.quoted:
                self._scanner.note_substitutions(body)

    def _read_until(self, delimiter: str) -> str:
        """Step past the line that holds only the delimiter, and return the text before that line."""
        start = end = self._at
        while self._at < len(self._text):
            self._at = self._text.find("\n", end) + 1 or len(self._text)
            if self._text[end : self._at].strip("\t\n") == delimiter:
                break
            end = self._at
        return self._text[start:end]
