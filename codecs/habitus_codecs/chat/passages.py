"""Keeps the owner's own sentences of a message, without quotations, code or pasted output."""

import re
from collections.abc import Iterator

from msgspec import Struct

from .spelling import tidy

EDGE = 2000  # characters that are read at each end of a long message
_EDGE_SENTENCES = 60

# A pasted error shows in how it starts, in a code or a place within it, or in a stock phrase.
_ERROR_START = re.compile(
    r"""
    \W{0,2}(?:\d{4}-\d\d-\d\d | \d\d:\d\d:\d\d | (?:failed|unable)\ to\b | (?:cannot|could\ not)\b
      | (?:error|fatal|panic|warning|warn|exception|uncaught|unhandled|traceback)\b
        (?:\ ?[:(\[\]] | \ (?:in|while|at|from|code|response|exception|promise|\d)))
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ERROR_MARK = re.compile(
    r"""
    E(?<=\wE)(?:rror|xception)\b | W(?<=\wW)arning\b | \.\w{1,4}:\d | TS\d{4} | CS\d{4}
    | E(?<!\wE)(?:RR(?:OR)? | NO[A-Z]{3,} | ACCES | PERM | (?:CONN|ADDR)[A-Z]+ | \d{3,4})\b
    | :\ (?i:cannot|can't|could\ not|couldn't|unable\ to|failed|invalid|unexpected|undefined|error|line\ \d)
    """,
    re.VERBOSE,
)
_ERROR_PHRASES = (
    *("command not found", "module not found", "file not found", "no such file", "permission denied"),
    *("access is denied", "segmentation fault", "connection refused", "connection reset", "exit code "),
    *("exited with", "exit status ", "is not defined", "is not recognized", "is not a function"),
)
_FAILURE = re.compile(
    r"not (?:valid|found|exist|allowed|permitted|supported|implemented|be|a valid)|can't|cannot|failed"
    r"|invalid|out of (?:range|memory|bounds)|timed out|unexpected|undefined|denied|refused|status code"
)
_PERSONAL = re.compile(r"(?i)\b(?:i|me|my|we|our|you|your|please)\b|\?")
_CODE = re.compile(r"^(?:[>$<]|//|/\*|(?:    |\t)\s*+[^-*+•\d])|[{}|\\]|\w\(\)|=|\);|\d [<>] \d")
_QUOTED = re.compile(
    r"""
    "[^"]*" | [“„][^“”„]*[”“] | «[^«»]*» | 「[^「」]*」 | 『[^『』]*』 | `[^`]*` | ‘[^‘’\n]*’
    | (?<![A-Za-zÀ-ɏЀ-ӿא-ת0-9])'(?:[^'\n]|(?<=\w)'(?=[a-z])){0,200}+' | (?:https?://|www\.)\S+
    """,
    re.VERBOSE,
)
# The assistant's stock phrases, which owners quote in order to forbid them, by the cue word for each kind.
_STOCK = {
    "praise": re.compile(r"(?i)right\b|great|good \w|excellent|perfect|certainly|happy to|apologi|sorry"),
    "suggestions": re.compile(r"(?i)would you like|want me to|let me know|next steps"),
}
# What a command or a file's name says about a habit: `make lint`, "Co-Authored-By", CHANGELOG.md.
_TOOLING = re.compile(
    r"(?i)\b(?:p?npm|yarn|bun|uv|pip|poetry|make|mise|cargo|run|tests?|lint|fmt|typecheck|pytest|mypy|ruff|tsc"
    r"|feat|fix|chore|co-authored-by|generated with|changelog|readme|docs)\b"
)
_TAG = re.compile(r"\s*+<\w[^<>]*>\s*")
_FILE = re.compile(r"(?<![\w-])[\w-]{2,40}\.[a-z]{2,4}\b", re.ASCII)
_CALL = re.compile(r"(?<=\w)\(\)(?=[ ?,.]|$)")
_MARKER = re.compile(r"\s*+(?:(#+)|[-*+•]|\d{1,2}[.)])\s+")
_SENTENCE = re.compile(r"(?:[^.!?。؟।]|\.(?=\w))++[.!?。؟।]*+")
_BREAK = re.compile(r"\n|[.!?]\s|[。！？]")


class Passage(Struct, frozen=True):
    """One sentence of a message. A passage without text marks the end of a paragraph."""

    text: str = ""
    line: int = 0
    heading: bool = False
    item: bool = False  # of a list


def is_error_line(text: str) -> bool:
    """Return whether the line looks like a program's error message."""
    return bool(_ERROR_START.match(text) or _ERROR_MARK.search(text)) or any(
        map(text.lower().__contains__, _ERROR_PHRASES)
    )


def may_be_error(text: str) -> bool:
    """Return whether the text is an error line, or a report of failure in which nobody speaks or asks.

    An example of the latter is "relation users does not exist".
    """
    return is_error_line(text) or bool(_FAILURE.search(text.lower()) and not _PERSONAL.search(text))


def own_passages(text: str) -> list[Passage]:
    """Return the sentences that the owner wrote themselves. Of a long message, only those near its ends."""
    for fence in ("```", "~~~"):
        text = "\n\n".join(text.split(fence)[::2])
    if len(text) > 2 * EDGE:
        head = max((found.end() for found in _BREAK.finditer(text, 0, EDGE)), default=0)
        tail = _BREAK.search(text, len(text) - EDGE)
        text = f"{text[:head]}\n\n{text[tail.end() :] if tail else ''}"
    # Normalizing can make text many times longer.
    passages = list(_passages(_QUOTED.sub(_stand_in, tidy(text)[: 3 * EDGE])))
    if len(passages) > 2 * _EDGE_SENTENCES:
        passages[_EDGE_SENTENCES:-_EDGE_SENTENCES] = [Passage()]
    return passages


def _passages(text: str) -> Iterator[Passage]:
    """Yield the sentences of each line that is not code, an error, a command's output or inside a tag."""
    tagged = prompted = False
    for number, line in enumerate(text.splitlines()):
        tagged = tagged or bool(_TAG.fullmatch(line))
        prompted = line.startswith("$ ") or (prompted and bool(line.strip()))  # output runs to a blank line
        if not line.strip():
            yield Passage()
        elif tagged or prompted or _is_code(line) or is_error_line(line):
            tagged = tagged and "</" not in line
        else:
            line = _FILE.sub(_file_stand_in, line) if "." in line[:-2] else line
            marker = _MARKER.match(line)
            heading = bool(marker and marker[1])
            for sentence in _SENTENCE.findall(line, marker.end() if marker else 0):
                yield Passage(sentence, number, heading, bool(marker) and not heading)


def _is_code(line: str) -> bool:
    """Return whether the line is code. Prose may still name a function: "add a test for parse()"."""
    if "()" in line and line.count(" ") >= 4:
        line = _CALL.sub("", line)
    return bool(_CODE.search(line))


def _stand_in(quoted: re.Match[str]) -> str:
    """Return the words that replace a quotation.

    "qqq" is a word that no table knows, so the clause stays about whatever was quoted. A short quotation also
    keeps the words that show a stock phrase or a tool.
    """
    if len(quoted[0]) >= 40:
        return " qqq "
    kinds = [cue for cue, phrases in _STOCK.items() if phrases.search(quoted[0])]
    return f" qqq {' '.join(kinds[:1] or _TOOLING.findall(quoted[0]))} "


def _file_stand_in(name: re.Match[str]) -> str:
    """Return the words that replace a file's name, which keep only what kind of file it is."""
    if name[0].lower().startswith("changelog."):
        return " changelog file "
    return " docs file " if name[0].endswith((".md", ".mdx", ".rst")) else " file "
