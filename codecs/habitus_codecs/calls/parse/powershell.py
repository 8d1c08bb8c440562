"""Split a PowerShell line. It is always strict, so only bare words joined by operators are accepted."""

import re
from itertools import islice

from msgspec.structs import replace

from ..records.refusals import Refusal
from ..records.syntax import Command, Line, Word
from .bash import MAX_SCANNED
from .words import MAX_TOKENS

MAX_LINE = 512

_BARE_WORD = r"[A-Za-z0-9_./\\:=+-]++"
_SIMPLE = rf"[ \t]*{_BARE_WORD}(?:[ \t]+(?:2>&1(?![^ \t;|&\n])|{_BARE_WORD}))*+[ \t]*"
_ACCEPTED = re.compile(rf"{_SIMPLE}(?:(?:&&|\|\||[;|\n]){_SIMPLE})*+[;\n]?")
_COLON_PARAMETER = re.compile(r"(?:^|\s)-[A-Za-z][\w-]*:")
_TOKEN = re.compile(
    r"""(?P<break>&&|\|\||[;|&\n\r(){}])|2>&1|(?P<word>(?:'[^']*+'|"[^"]*+"|[^\s;|&(){}'">,])++)"""
)
_DRIVE = re.compile(r"^[A-Za-z]:(?=/|$)/?")


def parse_powershell(text: str) -> Line:
    """Split a PowerShell line.

    The split is exact for an accepted line. On any other line it is good enough to find a denied command.
    """
    commands: list[Command] = []
    words: list[Word] = []
    for token in islice(_TOKEN.finditer(text[:MAX_SCANNED] + "\n"), MAX_TOKENS):
        if token["word"]:
            words.append(_as_posix(token["word"]))
        elif token["break"] and words:
            then = token["break"] if token["break"] in ("&&", "||", "|") else ";"
            commands.append(Command(tuple(words), then=then))
            words = []
    if words:
        commands.append(Command(tuple(words)))
    elif commands:
        commands[-1] = replace(commands[-1], then="")
    return Line(tuple(commands), _flaw(text))


def _as_posix(word: str) -> Word:
    """Drop a word's quotes and its drive letter, and turn its backslashes into slashes."""
    unquoted = re.sub(r"""['"`]""", "", word)
    return Word(_DRIVE.sub("/", unquoted.replace("\\", "/")))


def _flaw(text: str) -> Refusal | None:
    """Return why a line is not accepted, or None if it is only bare words joined by operators."""
    if len(text) > MAX_LINE:
        return Refusal.TOO_LONG
    return None if _ACCEPTED.fullmatch(text) and not _COLON_PARAMETER.search(text) else Refusal.NOT_BARE_WORDS
