"""Scan one word of a bash line: its quotes, its escapes and its expansions."""

import re

from ..records.refusals import Refusal
from ..records.syntax import Word
from . import messages

MAX_TOKENS = 8192
MAX_MESSAGES = 8

_PIECE = re.compile(
    r"""(?P<bare>[^ \t\n;&|<>()'"\\$`]++|\$(?![^ \t\n]))
      | '(?P<single>[^']*+)'
      | (?P<double>"(?=(?:[^"\\]|\\.)*+"))
      | \\(?P<escaped>.)
      | \$'(?P<ansi>(?:[^'\\]|\\.)*+)'
      | (?P<dollar>[$`])
      | (?P<stray>['"\\])""",
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE = re.compile(
    r"""(?P<bare>(?:[^"\\$`]|\\(?![$`"\\\n])|\$(?=[ "|)/.]))++)|\\(?P<escaped>.)|(?P<dollar>[$`])""",
    re.DOTALL,
)
# An exit status is only ever a number. To zsh, a bracket after it would start a subscript.
_STATUS = re.compile(r"\$\?(?!\[)|\$\{PIPESTATUS\[[0-9]\]\}")
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\+?=")
_SUBSTITUTION = re.compile(r"\\.|(\$\(|`)", re.DOTALL)
_PARENTHESIS = re.compile(r"[()]")
# A host may keep an interactive shell, where this is history expansion.
_HISTORY = re.compile(r"![^ \t\n=]")
# zsh, which a tool called bash may really be, replaces such a word with the path of that program.
_PROGRAM_PATH = re.compile(r"""=[\w'"]""")


class WordScanner:
    """Scans the words of one line. It notes the first flaw, and the scripts inside substitutions."""

    def __init__(self, *, harmless_expansions: bool) -> None:
        self.flaw: Refusal | None = None
        self.substitutions: list[str] = []
        self._harmless_expansions = harmless_expansions
        self._messages_left = MAX_MESSAGES if harmless_expansions else 0
        self._tokens_left = MAX_TOKENS
        self._statuses = 0

    def refuse(self, flaw: Refusal) -> None:
        """Note a flaw of the line, unless an earlier one is noted already."""
        self.flaw = self.flaw or flaw

    def spend(self) -> bool:
        """Charge for one token, and return whether scanning may go on."""
        self._tokens_left -= 1
        if self._tokens_left < 0:
            self.refuse(Refusal.TOO_LONG)
        return self._tokens_left >= 0

    def word(self, text: str, start: int) -> tuple[Word, int]:
        """Return the word that starts at this position, and where it ends."""
        at, statuses = start, self._statuses
        values, shapes = [], []
        while (piece := _PIECE.match(text, at)) and self.spend():
            value, at = self._message(text, at) or self._piece(text, piece)
            values.append(value)
            shapes.append({"bare": value, "single": "'"}.get(piece.lastgroup or "", '"'))
        assigns = _ASSIGNMENT.match(text, start) is not None
        word = Word("".join(values), "".join(shapes), assigns, self._statuses > statuses)
        if _is_rewritten(word):
            self.refuse(Refusal.EXPANDS)
        return word, at

    def note_substitutions(self, body: str) -> None:
        """Keep the scripts that the body of an unquoted heredoc would run."""
        at = 0
        while (found := _SUBSTITUTION.search(body, at)) and self.spend():
            at = self._expansion(body, found.start())[1] if found[1] else found.end()

    def _message(self, text: str, at: int) -> tuple[str, int] | None:
        """Return the text and the end of a heredoc message that starts here, if one does and may be read."""
        if not (self._messages_left and messages.START.match(text, at)):
            return None
        self._messages_left -= 1
        return messages.read_message(text, at)

    def _piece(self, text: str, piece: re.Match[str]) -> tuple[str, int]:
        """Return the text that one piece of a word stands for, and where the piece ends."""
        kind = piece.lastgroup or ""
        if kind == "double":
            return self._double_quoted(text, piece.end())
        if kind == "dollar":
            return self._expansion(text, piece.start())
        if kind == "stray" or piece["escaped"] == "\n":
            self.refuse(Refusal.MALFORMED if kind == "stray" else Refusal.CONTINUED_WORD)
            return "", piece.end()
        if kind == "ansi":
            self.refuse(Refusal.EXPANDS)
        return piece[kind], piece.end()

    def _double_quoted(self, text: str, at: int) -> tuple[str, int]:
        """Return the text from here to the closing double quote, and the position after that quote."""
        values = []
        while (piece := _IN_DOUBLE.match(text, at)) and self.spend():
            if piece["dollar"]:
                value, at = self._expansion(text, at)
            else:
                value, at = piece["bare"] or piece["escaped"].strip("\n"), piece.end()
                if _HISTORY.search(value):
                    self.refuse(Refusal.EXPANDS)
            values.append(value)
        return "".join(values), min(at + 1, len(text))

    def _expansion(self, text: str, at: int) -> tuple[str, int]:
        """Step over the `$` or the substitution that starts here, and return its text and its end.

        A substitution's script is kept in `substitutions`, so that a deny can find a command in it.
        """
        if self._harmless_expansions and (status := _STATUS.match(text, at)):
            self._statuses += 1
            return status[0], status.end()
        self.refuse(Refusal.EXPANDS)
        if text[at] == "`":
            close = text.find("`", at + 1)
            start, end = at + 1, close if close >= 0 else len(text)
        elif text.startswith("$(", at):
            start, end = at + 2, self._closing_bracket(text, at)
        else:
            return "$", at + 1
        self.substitutions.append(text[start:end])
        return text[at : end + 1], min(end + 1, len(text))

    def _closing_bracket(self, text: str, at: int) -> int:
        """Return where the bracket closes that opens next, or the text's end if it never does."""
        depth = 0
        for found in _PARENTHESIS.finditer(text, at):
            depth += 1 if found[0] == "(" else -1
            if depth == 0 or not self.spend():
                return found.start()
        return len(text)


def _is_rewritten(word: Word) -> bool:
    """Whether the shell may rewrite the word by its braces, a tilde other than `~/`, or its history."""
    shape = word.shape
    lists = shape.startswith("{") or "," in word.text or ".." in word.text
    has_braces = "{" in shape and shape != "{}" and lists
    names_home = shape.startswith("~") and shape[:2] not in ("~", "~/")
    has_tilde = names_home or "=~" in shape or ":~" in shape
    return has_braces or has_tilde or bool(_HISTORY.search(shape) or _PROGRAM_PATH.match(shape))
