"""Globs that a shell or another program will match. Each has its dialect, so only what all share is trusted.

A glob that picks files is made to match more, and one that leaves files out is dropped.
"""

import re
from fnmatch import fnmatchcase

from .names import KEY_FILES, KEY_SUFFIXES, is_source

_PLAIN = r"[\w.*@+/-]"
_CHOICE = re.compile(rf"({_PLAIN}*+)(?:\{{((?:{_PLAIN}|,)*+)\}}({_PLAIN}*+))?")
_ONE_CHARACTER = re.compile(r"\?|\[\w[\w-]{0,32}\]")
_LITERAL = re.compile(r"[\w.-]*")
_NAME = re.compile(r"[\w.*@+-]+")
_WILDCARD = re.compile(r"[*?\[]")
# An index, as in jq's `.[0]`, `.[]?` and `.["a"]`, and a route, as in `[slug]` and `[[...slug]]`.
_INDEX = re.compile(r"\[-?([0-9]*)(?:\]\??|$)")
_ROUTE = re.compile(r"\[\[?(?:\.\.\.)?\w+\]\]?")
_TYPE_SUFFIXES = {
    "rust": "rs",
    "python": "py",
    "typescript": "ts",
    "markdown": "md",
    "kotlin": "kt",
    "csharp": "cs",
}


def has_wildcard(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def widened(part: str) -> str:
    """Replace the brackets in one component of a glob with a star, since their meaning depends on
    the locale.
    """
    start, end = part.find("["), part.rfind("]")
    return part[:start] + "*" + part[end + 1 :] if 0 <= start < end else part


def could_be_sensitive(glob: str) -> bool:
    """Whether the glob could match a sensitive name, whatever exists today."""
    parts = _ROUTE.sub("?", _INDEX.sub(r"\1", glob.lower())).rstrip("/").split("/")
    if any(part.startswith((".", "[")) and has_wildcard(part) for part in parts):
        return True
    name = widened(parts[-1])
    if any(fnmatchcase(key, name) for key in KEY_FILES if "." not in key):
        return True
    _, star, tail = name.rpartition("*")
    return any(
        (star or len(tail) >= len(suffix))
        and all(ours in ("?", theirs) for ours, theirs in zip(tail[::-1], suffix[::-1], strict=False))
        for suffix in KEY_SUFFIXES
    )


def picked_names(glob: str) -> list[str]:
    """Return patterns, in lower case, for at least every file name that the glob could pick."""
    glob = _ONE_CHARACTER.sub("*", glob.lower())
    if not (found := _CHOICE.fullmatch(glob)):
        return [ending(glob.rstrip("/"))]
    spelled = (found[1] + choice + (found[3] or "") for choice in (found[2] or "").split(","))
    return [each.rstrip("/").rpartition("/")[2] or "*" for each in spelled]


def ending(glob: str) -> str:
    """Return a pattern for whatever ends as the glob does.

    It holds even where a wildcard may match a slash.
    """
    literal = _LITERAL.match(glob[::-1])
    # To ripgrep a comment picks nothing out, and to some tools a bar starts another glob.
    return "*" + (literal[0][::-1] if literal and "#" not in glob and "|" not in glob else "")


def surely_skips(glob: str) -> bool:
    """Whether every program leaves out the folders whose names `fnmatch` matches with this."""
    return _NAME.fullmatch(glob) is not None


def type_glob(name: str) -> str:
    """Return a glob for one of ripgrep's file types.

    A language's type holds only source, and any other anything.
    """
    glob = f"*.{_TYPE_SUFFIXES.get(name, name)}"
    return glob if is_source(glob) else "*"
