"""PowerShell is always strict: only lines of bare words are learned, and they are pinned whole."""

import re

from .findings import SENSITIVE, Findings
from .shell import MAX_LINE, Walk
from .signature import Signature, is_plain
from .syntax import MAX_SCANNED, MAX_TOKENS, TOO_LONG, Command, Line, Word

_BARE_WORD = r"[A-Za-z0-9_./\\:=+-]++"
_SIMPLE = rf"[ \t]*{_BARE_WORD}(?:[ \t]+(?:2>&1(?![^ \t;|&\n])|{_BARE_WORD}))*+[ \t]*"
_ACCEPTED = re.compile(rf"{_SIMPLE}(?:(?:&&|\|\||[;|\n]){_SIMPLE})*+[;\n]?")
_COLON_PARAMETER = re.compile(r"(?:^|\s)-[A-Za-z][\w-]*:")
_TOKEN = re.compile(
    r"""(?P<break>&&|\|\||[;|&\n\r(){}])|2>&1|(?P<word>(?:'[^']*+'|"[^"]*+"|[^\s;|&(){}'">,])++)"""
)
_DRIVE = re.compile(r"^[A-Za-z]:(?=/|$)/?")
_PROVIDER = re.compile(r"(?:env|cert|hklm|hkcu|registry|variable|function|alias|wsman):", re.IGNORECASE)


def read_powershell(text: str, cwd: str, findings: Findings) -> Signature:
    if len(text) > MAX_LINE:
        findings.refuse(TOO_LONG, unread=True)
    elif not _ACCEPTED.fullmatch(text) or _COLON_PARAMETER.search(text):
        findings.refuse("uses more than bare words (PowerShell is strict)", unread=True)
    commands = _split(text[:MAX_SCANNED])
    if any(_PROVIDER.match(word.text) for command in commands for word in command.words):
        findings.trip(SENSITIVE)
    Walk(findings, strict=True, frozen=True, known=False).read(
        Line(commands, None if commands else "is empty"), cwd
    )
    signature = Signature()
    if findings.refusal:
        return signature
    for command in commands:
        name, *words = (word.text for word in command.words)
        flags = sorted({word for word in words if word.startswith("-") and _is_parameter(word[1:])})
        signature.show(name if is_plain(name) else "<program>", *flags, *["<args>"] * bool(words))
        signature.show(*filter(None, [command.then]))
    spelling = [word for word in re.split(r"[ \t]+", text.strip()) if word != "2>&1"]
    signature.pin("", spelling, [place.path for place in findings.paths], findings.places.folder(cwd))
    return signature


def _is_parameter(name: str) -> bool:
    """Written as a cmdlet's parameter is. A native program's `-pVALUE` could hide a value."""
    return name.isalpha() and name[0].isupper() and name[1:2].islower() and is_plain(name)


def _split(text: str) -> list[Command]:
    """Exact for an accepted line, and good enough on any other to find a denied command."""
    commands = [Command()]
    for token, _ in zip(_TOKEN.finditer(text), range(MAX_TOKENS), strict=False):
        if token["word"]:
            word = re.sub(r"""['"`]""", "", token["word"]).replace("\\", "/")
            commands[-1].words.append(Word(_DRIVE.sub("/", word)))
        elif token["break"] and commands[-1].words:
            commands[-1].then = token["break"] if token["break"] in ("&&", "||", "|") else ";"
            commands.append(Command())
    if not commands[-1].words:
        commands.pop()
    if commands:
        commands[-1].then = ""
    return commands
