"""Split a bash line into commands and words.

The accepted grammar is small: simple commands joined by operators, with literal quotes, globs and
plain redirects. Anything else sets `flaw`. Scanning then goes on as well as it can, so that a deny
still finds its command.
"""

import re

from msgspec import Struct

MAX_SCANNED = 1 << 20
MAX_TOKENS = 8192
MAX_NESTING = 8
MAX_MESSAGES = 8
MAX_MESSAGE_LINE = 17 << 10  # a message of 16 KiB, and its command

MALFORMED = "is not a complete command"
EXPANDS = "uses an expansion or a substitution"
COMPOUND = "uses shell syntax beyond simple commands"
TOO_LONG = "is too long"

KEYWORDS = frozenset(
    "! [[ ]] { } case coproc do done elif else esac fi for function if in select then until while".split()  # noqa: SIM905
)

_TOKEN = re.compile(
    r"""(?:[ \t](?:\\\n)*+)*+(?:
        (?P<redirect>[0-9]*+(?:<<<|<<-|<<|<&|>&|<>|>>|>\||[<>](?!\())|&>>?)
      | (?P<plain>[\w./:@%+,^-]++(?![^ \t\n;&|<>]))
      | (?P<operator>&&|\|\||\|&|[;|&\n])
      | (?P<comment>\#[^\n]*+)
      | (?P<group>[<>]?\(|\))
      | (?P<end>\Z)
      | (?P<word>)
    )""",
    re.VERBOSE,
)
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
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\+?=")
_SUBSCRIPT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\[")
_SUBSTITUTION = re.compile(r"\\.|(\$\(|`)", re.DOTALL)
_PARENTHESIS = re.compile(r"[()]")
# A host may keep an interactive shell, where this is history expansion.
_HISTORY = re.compile(r"![^ \t\n=]")
_MESSAGE = re.compile(
    r"""\"\$\( ?cat[ ]<<[ ]?(?:'(?P<single>\w+)'|"(?P<double>\w+)"|\\(?P<escaped>\w+))\n""", re.ASCII
)
_OLD_TOKENS = [
    re.compile(rf"""{comment}\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|`(?:[^`\\]|\\.)*+`|[()'"`]""", re.DOTALL)
    for comment in ("", r"(?<=\s)#[^\n]*+|")
]
_LIVE = re.compile(r"""["`$]""")
_SPECIAL = re.compile(r"[*?\[{}~!]")


class Word(Struct):
    text: str  # without its quotes; a tilde, glob or expansion is left as written
    quoted: bool = False
    glob: bool = False
    assigns: bool = False


class Redirect(Struct):
    operator: str  # with its descriptor, such as "2>>"
    target: Word


class Command(Struct):
    words: list[Word] = []
    redirects: list[Redirect] = []
    then: str = ""  # the operator after it; a newline is ";", and the last command has none or "&"
    fed: str = ""  # its heredoc or here-string


class Line(Struct):
    commands: list[Command]
    flaw: str | None  # why the line is outside the grammar
    hidden: list[Command] = []  # the commands inside substitutions


def parse(text: str, *, messages: bool = False) -> Line:
    """With `messages`, a quoted heredoc inside `"$(cat <<'EOF' …)"` is the plain text that it gives."""
    scanner = _Scanner(messages)
    if len(text) > MAX_SCANNED:
        scanner.refuse(TOO_LONG)
        text = text[:MAX_SCANNED]
    if not text.replace("\n", "").replace("\t", "").isprintable():
        scanner.refuse("holds a control or invisible character")
    commands = scanner.commands(text)
    hidden: list[Command] = []
    for _ in range(MAX_NESTING):
        if not scanner.substitutions:
            break
        scripts, scanner.substitutions = scanner.substitutions, []
        hidden += (command for script in scripts for command in scanner.commands(script))
    return Line(commands, scanner.flaw or (None if commands else "is empty"), hidden)


class _Scanner:
    def __init__(self, messages: bool) -> None:
        self._messages = MAX_MESSAGES if messages else 0
        self.flaw: str | None = None
        self.substitutions: list[str] = []
        self._tokens = MAX_TOKENS

    def refuse(self, flaw: str) -> None:
        self.flaw = self.flaw or flaw

    def _spend(self) -> bool:
        self._tokens -= 1
        if self._tokens < 0:
            self.refuse(TOO_LONG)
        return self._tokens >= 0

    def commands(self, text: str) -> list[Command]:
        commands: list[Command] = []
        heredocs: list[tuple[Command, Word]] = []
        command, redirect, at = Command(), "", 0
        while self._spend() and (token := _TOKEN.match(text, at)) and (kind := token.lastgroup) != "end":
            at, value = token.end(), token[kind or 0]
            if kind in ("plain", "word"):
                word, at = (Word(value), at) if value else self._word(text, at)
                if redirect:
                    self._redirect(command, redirect, word, heredocs)
                    redirect = ""
                elif not command.words and word.text in KEYWORDS and not word.quoted:
                    self.refuse(COMPOUND)
                else:
                    # Here `a[` opens an array index, which may span spaces and operators.
                    if not value and _SUBSCRIPT.match(word.text) and all(w.assigns for w in command.words):
                        self.refuse(COMPOUND)
                    command.words.append(word)
                continue
            if redirect:
                self.refuse(MALFORMED)
            redirect = value if kind == "redirect" else ""
            if kind == "group":
                self.refuse(COMPOUND)
            elif kind != "operator":
                continue
            if command.words or command.redirects:
                command.then = value if kind == "operator" and value != "\n" else ";"
                commands.append(command)
                command = Command()
            elif value != "\n":
                self.refuse(MALFORMED)
            while value == "\n" and heredocs:
                at = self._heredoc(text, at, *heredocs.pop(0))
        if command.words or command.redirects:
            commands.append(command)
        elif commands and commands[-1].then == ";":
            commands[-1].then = ""
        if redirect or (commands and commands[-1].then not in ("", "&")):
            self.refuse(MALFORMED)
        return commands

    def _redirect(
        self, command: Command, operator: str, word: Word, heredocs: list[tuple[Command, Word]]
    ) -> None:
        if "<<" not in operator:
            command.redirects.append(Redirect(operator, word))
            return
        self.refuse("uses a heredoc")
        if operator.endswith("<<<"):
            command.fed = word.text
        else:
            heredocs.append((command, word))

    def _heredoc(self, text: str, at: int, command: Command, delimiter: Word) -> int:
        start = end = at
        while at < len(text):
            stop = text.find("\n", at) + 1 or len(text)
            line, at = text[at:stop], stop
            if line.strip("\t\n") == delimiter.text:
                break
            end = at
        command.fed = body = text[start:end]
        inside = 0
        while not delimiter.quoted and (found := _SUBSTITUTION.search(body, inside)) and self._spend():
            inside = self._expansion(body, found.start()) if found[1] else found.end()
        return at

    def _word(self, text: str, at: int) -> tuple[Word, int]:
        word = Word("", assigns=bool(_ASSIGNMENT.match(text, at)))
        parts: list[str] = []
        shape = ""  # the unquoted characters, with a quote mark for each quoted stretch
        while (piece := _PIECE.match(text, at)) and self._spend():
            if self._messages and _MESSAGE.match(text, at):
                self._messages -= 1
                if message := _message(text, at):
                    parts.append(message[0])
                    at, shape = message[1], f"{shape}'"
                    continue
            kind = piece.lastgroup or ""
            start, at, value = at, piece.end(), piece[kind]
            if kind == "double":
                value, at = self._double(text, at)
            elif kind == "dollar":
                at = self._expansion(text, start)
                value = text[start:at]
            elif kind == "ansi":
                self.refuse(EXPANDS)
            elif kind == "stray":
                self.refuse(MALFORMED)
                value = ""
            elif kind == "escaped" and value == "\n":
                self.refuse("continues a word on the next line")
                value = ""
            parts.append(value)
            shape += value if kind == "bare" else "'"
        word.text, word.quoted = "".join(parts), "'" in shape
        if _SPECIAL.search(shape):
            word.glob = "*" in shape or "?" in shape or "]" in shape.partition("[")[2]
            if _expands(shape, word.text):
                self.refuse(EXPANDS)
        return word, at

    def _double(self, text: str, at: int) -> tuple[str, int]:
        parts: list[str] = []
        while (piece := _IN_DOUBLE.match(text, at)) and self._spend():
            start, at = at, piece.end()
            if piece["dollar"]:
                at = self._expansion(text, start)
                parts.append(text[start:at])
            elif piece["escaped"] != "\n":
                parts.append(piece["bare"] or piece["escaped"])
                if _HISTORY.search(parts[-1]):
                    self.refuse(EXPANDS)
        return "".join(parts), min(at + 1, len(text))

    def _expansion(self, text: str, at: int) -> int:
        """Step over the `$` or the substitution that starts here, and keep its script for later."""
        self.refuse(EXPANDS)
        if text[at] == "`":
            end = text.find("`", at + 1) % (len(text) + 1)
            self.substitutions.append(text[at + 1 : end])
            return min(end + 1, len(text))
        if not text.startswith("$(", at):
            return at + 1
        depth, end = 0, len(text)
        for found in _PARENTHESIS.finditer(text, at):
            depth += 1 if found[0] == "(" else -1
            if depth == 0 or not self._spend():
                end = found.start()
                break
        self.substitutions.append(text[at + 2 : end])
        return min(end + 1, len(text))


def _message(text: str, at: int) -> tuple[str, int] | None:
    """The text of a `"$(cat <<'EOF' …)"` that starts here, and where it ends, if every bash reads it so."""
    start = _MESSAGE.match(text, at, at + 80)
    if not start or len(text) > MAX_MESSAGE_LINE:
        return None
    mark = start["single"] or start["double"] or start["escaped"]
    # bash also ends a heredoc at `EOF)`, so the first line that so much as starts with the mark must end it.
    end = re.compile(rf"\n[ \t]*{mark}").search(text, start.end() - 1)
    close = end and re.compile(rf'\n{mark}\n[ \t\n]*\)"').match(text, end.start())
    if not close:
        return None
    body = text[start.end() : close.start()]
    # bash 3.2, which macOS has, looks for the closing bracket without knowing of the heredoc. If it finds
    # another than ours, it expands what lies beyond.
    for pattern in _OLD_TOKENS:
        found = _old_end(pattern, text, start.end())
        if found != close.end() - 1 and _LIVE.search(
            text[found : close.start() if found < close.end() else None]
        ):
            return None
    return None if "\\\n" in f"{body}\n" else (body.rstrip("\n"), close.end())


def _old_end(pattern: re.Pattern[str], text: str, at: int) -> int:
    depth = 1
    for token in pattern.finditer(text, at):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0:
            return token.end()
        if token[0] in ("'", '"', "`"):
            break  # It is never closed, so nothing runs.
    return len(text)


def _expands(shape: str, text: str) -> bool:
    """Whether bash may rewrite the word by its braces, a tilde other than `~/`, or its history."""
    braces = "{" in shape and shape != "{}" and (shape[0] == "{" or "," in text or ".." in text)
    tilde = (shape[0] == "~" and shape[:2] not in ("~", "~/")) or "=~" in shape or ":~" in shape
    return braces or tilde or bool(_HISTORY.search(shape))
