"""Replace secrets in a JSON-like value."""

import itertools
import re
from collections.abc import Iterator

SECRET = "[redacted-secret]"
FIELD = "[redacted:field]"
MAX_DEPTH = 64
MAX_CONTAINERS = 100_000

_NAMES = r"secret|token|password|passwd|passphrase|credentials?|cookie|authorization|signature"
_KEYS = r"(?:api|access|auth|refresh|session|signing|private|secret)[_-]?(?:key|token)"
_NAME = rf"(?:{_KEYS}|{_NAMES})(?:[_-]?(?:id|key|value))?s?"
_NAMED_FIELD = re.compile(rf"{_NAME}$", re.IGNORECASE)
_QUOTED = r"""\\?"[^"\n]{1,4096}+"|'[^'\n]{1,4096}+'"""

# Each pattern starts at a fixed marker and then either succeeds or gives up within a bounded
# distance, so the whole pass is linear.
_PATTERNS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s:,\\]|-(?!----))*+"
            r"(?:-----END [A-Z ]{1,60}-----)?",
            SECRET,
        ),
        (r"(?<![\w-])eyJ[\w-]{4,}+\.[\w-]{4,}+\.[\w-]*", "[redacted:jwt]"),
        (r"://[^\s/:@]{0,256}+:[^\s/]{1,512}@", "://[redacted:connection-string]@"),
        (
            r"""(?i)(authorization\\?["']?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?)(?:\w++ )?[^\s"';&|]+""",
            rf"\1{SECRET}",
        ),
        (r"(?i)\b(bearer[ \t]{1,8})[\w.~+/=-]+", rf"\1{SECRET}"),
        (r"(?<![A-Za-z0-9])(?:sk|gh[opsur]|github_pat|glpat|xox[baprs])[_-][\w-]{8,}", SECRET),
        (r"((?:-u|--user)[ =]?[^\s:]{1,128}+:)[^\s;&|]+", rf"\1{SECRET}"),
        (r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b", SECRET),
        (rf"(?i)({_NAME}[ \t]{{0,8}}=[ \t]{{0,8}})(?:{_QUOTED}|[^\s&;]+)", rf"\1{SECRET}"),
        (
            rf"""(?i)({_NAME}\\?["']?[ \t]{{0,8}}:[ \t]{{0,8}})(?:{_QUOTED}|(?!\[redacted)\S{{6,}})""",
            rf"\1{SECRET}",
        ),
        (rf"(?i)((?:{_KEYS}|[_-]{_NAME})[ \t]{{1,8}})(?:{_QUOTED}|(?!\[redacted)\S{{8,}})", rf"\1{SECRET}"),
    )
)


# Text with none of these holds nothing that a pattern could match.
_MARKER = re.compile(r"[\s:=]|(?:sk|gh.|pat|xox.)[_-]|eyJ|AKIA|ASIA")


def redact(value: object) -> object:
    """Return a copy without recognisable secrets.

    What is too deep, too large or not JSON is replaced whole.
    """
    return _redact(value, MAX_DEPTH, itertools.count())


def redact_text(text: str) -> str:
    """Replace each recognisable secret in a text with a marker."""
    if _MARKER.search(text):
        for pattern, replacement in _PATTERNS:
            text = pattern.sub(replacement, text)
    return text


def _redact(value: object, depth: int, seen: Iterator[int]) -> object:
    """Redact one value, to at most `depth` more levels. `seen` counts the containers of the whole call."""
    if isinstance(value, str):
        return redact_text(value)
    if value is None or isinstance(value, int | float):
        return value
    # The count stops a value that holds itself, or the same part many times over.
    if depth == 0 or not isinstance(value, dict | list | tuple) or next(seen) >= MAX_CONTAINERS:
        return FIELD
    if isinstance(value, dict):
        return {
            redact_text(str(name)): FIELD
            if _NAMED_FIELD.search(str(name)[-64:])
            else _redact(item, depth - 1, seen)
            for name, item in value.items()
        }
    return [_redact(item, depth - 1, seen) for item in value]
