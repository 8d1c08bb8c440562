"""Globs that another program will match. Each has a dialect of its own, so only what all share is trusted.

A glob that picks files is made to match more, and one that leaves files out is dropped.
"""

import re

_PLAIN = r"[\w.*@+/-]"
_CHOICE = re.compile(rf"({_PLAIN}*+)(?:\{{((?:{_PLAIN}|,)*+)\}}({_PLAIN}*+))?")
_ONE_CHARACTER = re.compile(r"\?|\[\w[\w-]{0,32}\]")
_LITERAL = re.compile(r"[\w.-]*")
_NAME = re.compile(r"[\w.*@+-]+")


def picked_names(glob: str) -> list[str]:
    """Patterns, in lower case, for at least every name that the glob could end in."""
    glob = _ONE_CHARACTER.sub("*", glob.lower())
    if not (found := _CHOICE.fullmatch(glob)):
        return [ending(glob.rstrip("/"))]
    spelled = (found[1] + choice + (found[3] or "") for choice in (found[2] or "").split(","))
    return [each.rstrip("/").rpartition("/")[2] or "*" for each in spelled]


def ending(glob: str) -> str:
    """A pattern for whatever ends as the glob does. That holds even where a wildcard may match a slash."""
    literal = _LITERAL.match(glob[::-1])
    # To ripgrep a comment picks nothing out, and to some tools a bar starts another glob.
    return "*" + (literal[0][::-1] if literal and "#" not in glob and "|" not in glob else "")


def surely_skips(glob: str) -> bool:
    """Whether every program leaves out the folders whose names `fnmatch` matches with this."""
    return _NAME.fullmatch(glob) is not None
