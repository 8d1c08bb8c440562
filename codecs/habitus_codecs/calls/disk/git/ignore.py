"""Ignore rules, as gitignore(5) and git's wildmatch define them.

The `pathspec` library was tried and disagrees with git: on character classes, on `?` against a letter of
several bytes, and on a file that is excepted below an ignored folder. Matching is on bytes, as git's is.
"""

import os
import re
import string
from collections.abc import Iterable
from itertools import groupby

from msgspec import Struct

MAX_RULES = 10_000
MAX_GLOB = 1024

_TOKEN = re.compile(
    rb"\\.|\*+|\[[!^]?+(?:\[:[a-z]*:\]|\\.|.)(?:\[:[a-z]*:\]|\\.|[^\]])*+\]|.",
    re.DOTALL,
)
_MEMBER = re.compile(rb"\[:([a-z]*):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_UNESCAPED_END = re.compile(rb"(?:\\.|[^ ]| ++(?=.))*+", re.DOTALL)
_LITERAL_END = re.compile(rb"[^*?\[\]\\/]*")
_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, (*range(32), 127))),
    b"digit": string.digits,
    b"graph": string.ascii_letters + string.digits + string.punctuation,
    b"lower": string.ascii_lowercase,
    b"print": string.ascii_letters + string.digits + string.punctuation + " ",
    b"punct": string.punctuation,
    b"space": " \t\n\r",
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}
_NOTHING = b"(?!)"


class Rule(Struct, frozen=True):
    """One line of an ignore file."""

    glob: bytes
    ignores: bool  # false for an exception, which starts with `!`
    folders_only: bool
    anchored: bool  # whether it is matched with the path from its file's folder, and not with the last name


def rules_in(content: bytes) -> list[Rule]:
    """Parse the lines of an ignore file, leaving out comments and blank lines."""
    rules = []
    for raw in content.removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        kept = _UNESCAPED_END.match(raw.removesuffix(b"\r"))
        line = kept[0] if kept else b""
        glob = line.removeprefix(b"!").removesuffix(b"/")
        if glob and not line.startswith(b"#"):
            rules.append(Rule(glob.removeprefix(b"/"), line[:1] != b"!", line.endswith(b"/"), b"/" in glob))
    return rules


class Rules:
    """The rules of one file. The last that matches a path decides.

    They are grouped by the ending that a name must have, and a group is compiled when a name first has that
    ending. So a long file costs little more than a short one.
    """

    def __init__(self, rules: Iterable[Rule], *, fold_case: bool = False) -> None:
        self._rules = tuple(rules)
        self._flags = re.DOTALL | (re.IGNORECASE if fold_case else 0)
        self._groups: dict[bytes, list[int]] = {}
        self._compiled: dict[bytes, re.Pattern[bytes]] = {}
        for number, rule in reversed(list(enumerate(self._rules))):
            self._groups.setdefault(_required_ending(rule.glob), []).append(number)

    def verdict(self, relative: str, is_folder: bool) -> bool | None:
        """Return True if the path is ignored, False if it is excepted, and None if no rule matches it."""
        path = os.fsencode(relative)
        name = path.rpartition(b"/")[2].lower()
        # No name holds a NUL, so that can mark a folder.
        subject = path + b"\0" if is_folder else path
        last = -1
        for ending in (b"", b"/" + name, name[name.rfind(b".") :]):
            if ending in self._groups and (found := self._pattern(ending).fullmatch(subject)):
                last = max(last, self._groups[ending][(found.lastindex or 1) - 1])
        return self._rules[last].ignores if last >= 0 else None

    def _pattern(self, ending: bytes) -> re.Pattern[bytes]:
        """Return one expression for the rules with this ending, with a group for each rule, the last rule
        first.
        """
        if ending not in self._compiled:
            choices = (b"(%s)" % _expression(self._rules[number]) for number in self._groups[ending])
            self._compiled[ending] = re.compile(b"|".join(choices), self._flags)
        return self._compiled[ending]


NO_RULES = Rules(())


def parse(content: bytes, *, fold_case: bool = False) -> Rules | None:
    """Parse an ignore file, or return None if it has more rules, or a longer one, than can be compiled
    quickly.
    """
    rules = rules_in(content)
    if len(rules) > MAX_RULES or any(len(rule.glob) > MAX_GLOB for rule in rules):
        return None
    return Rules(rules, fold_case=fold_case)


def parse_folded(content: bytes) -> Rules | None:
    """Parse an ignore file for a checkout with `core.ignoreCase`."""
    return parse(content, fold_case=True)


def _required_ending(glob: bytes) -> bytes:
    """Return what a name must end in to match a glob: a slash and the whole name, a suffix from its dot, or
    b"".
    """
    found = _LITERAL_END.match(glob[::-1])
    literal = found[0][::-1].lower() if found else b""
    if glob[: len(glob) - len(literal)][-1:] in (b"", b"/"):
        return b"/" + literal
    return literal[literal.rfind(b".") :] if b"." in literal else b""


def _expression(rule: Rule) -> bytes:
    """Translate a rule into a regular expression, for a path that ends in a NUL if it is a folder."""
    tokens = [b"/" if token == b"\\/" else token for token in _TOKEN.findall(rule.glob)]
    end = b"\0" if rule.folders_only else b"\0?"
    if not rule.anchored:
        return b"(?:[^/]*+/)*+" + _name(tokens) + end
    if b"//" in rule.glob or rule.glob[:1] == b"/" or rule.glob[-1:] in (b"/", b""):
        return _NOTHING  # No path has an empty name in it.
    *folders, last = [list(name) for is_slash, name in groupby(tokens, b"/".__eq__) if not is_slash]
    runs = [b""]  # the stretches of the path between one `**/` and the next
    for name in folders:
        if _is_any_depth(name):
            runs.append(b"")
        else:
            runs[-1] += _name(name) + b"/"
    runs[-1] += b"[^\0]+" if _is_any_depth(last) else _name(last)
    return _joined(runs, b"(?:[^/]*+/)*") + end


def _is_any_depth(name: list[bytes]) -> bool:
    """Whether the tokens of one name are just `**`."""
    return len(name) == 1 and name[0].startswith(b"**")


def _name(tokens: list[bytes]) -> bytes:
    """Translate the tokens of one name, which holds no slash, into a regular expression."""
    runs = [b""]  # the stretches of the name between one star and the next
    for token in tokens:
        if token.startswith(b"*"):
            runs.append(b"")
        else:
            runs[-1] += _character(token)
    return _joined(runs, b"[^/\0]*")


def _joined(runs: list[bytes], gap: bytes) -> bytes:
    """Join expressions with a wildcard's `gap` between them.

    Each gap but the last keeps its first fit, so matching cannot take exponential time.
    """
    if len(runs) == 1:
        return runs[0]
    return runs[0] + b"".join(b"(?>%s?%s)" % (gap, run) for run in runs[1:-1]) + gap + runs[-1]


def _character(token: bytes) -> bytes:
    """Translate a token that matches one character: a literal, an escape, `?` or a bracket."""
    if token == b"?":
        return b"[^/\0]"
    if token in (b"[", b"\\"):
        return _NOTHING  # git gives up on a bracket that is not closed, and on a last backslash.
    return _bracket(token[1:-1]) if token.startswith(b"[") else re.escape(token[-1:])


def _bracket(body: bytes) -> bytes:
    """Translate the inside of a bracket such as `[!a-z[:digit:]]`. An unknown class matches nothing."""
    is_negated = body[:1] in (b"!", b"^")
    members: set[int] = set()
    for name, first, last in _MEMBER.findall(body[1:] if is_negated else body):
        if first:
            members.update(first, range(first[0], (last or first)[0] + 1))
        elif name in _CLASSES:
            members.update(_CLASSES[name].encode())
        else:
            return _NOTHING
    listed = b"".join(b"\\x%02x" % member for member in members)
    return b"(?![/\0])[%s%s]" % (b"^" if is_negated else b"", listed)
