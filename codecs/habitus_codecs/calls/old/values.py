"""What one word of a command adds to its signature. It is pinned unless its role lets it vary."""

import os
import re

from msgspec import Struct

from .below import EVERYTHING
from .findings import SENSITIVE, Access, Findings, pieces
from .options import COUNT
from .places import Place
from .rows import Manner, Program, Role
from .sensitive import has_wildcard, is_control, is_credential, is_obscure, is_source, may_be_secret
from .signature import is_plain
from .syntax import Word

# Programs give these their own meaning: git's `:/` and quoted globs, `@file`, a URL, `host:path`.
_NOT_ONLY_A_PATH = re.compile(r"^[-+@~!^]|[:*?\[{\\\n]|^$")
_PATHSPEC_GLOB = re.compile(r"[*?\[\\]")
# The word comes first or last: `reset_test_db.py` is a script.
TEST_FILE = re.compile(r"^(?:tests?|spec)[_.-].*\.|[_.-](?:tests?|spec)\.[^.]+$")
_TEST_NAMES = {
    "test": re.compile(rf"{TEST_FILE.pattern}|^(?:tests?|spec)[_.-]|^[^.]*$"),
    "spec": TEST_FILE,
}
_PROSE_OR_ATTRIBUTE = re.compile(r"\s|^\w[\w.\\]*\.(?:env|key)$")
ACCESS: dict[Role, Access] = {
    "path": "read",
    "file": "read",
    "name": "list",
    "test": "list",
    "spec": "list",
    "package": "list",
    "script": "use",
    "out": "write",
}


class Value(Struct):
    shown: str
    identity: object
    varies: bool = False
    hidden: bool = True  # whether `shown` says less than `identity`


class Values:
    """Reads the words of one command, and keeps what they say of it as a whole."""

    def __init__(self, folder: str, findings: Findings) -> None:
        self._findings = findings
        self.folder = self.there = folder  # They differ after a `-C` that the signature does not follow.
        self.manner, self.reach = Manner(), EVERYTHING
        self.follows = False  # whether a flag makes it follow symlinks below a directory
        self.queries: list[Word] = []
        self.links: list[object] = []  # where its pinned words lead
        self.frozen = False  # whether a word keeps all the others from varying
        self.local = True  # whether no word goes beyond reading the project

    def read(self, role: Role, word: Word, program: Program) -> Value:
        text = word.text
        if role in ACCESS:
            return self.path(role, word, program)
        if role in ("word", "query", "target", "branch"):
            return self._pinned(role, word, program)
        if word.glob:
            self.frozen = True  # Its matches would become more operands.
            self.links += (place.path for place in self._expand(text, "read"))
        if role == "count":
            return Value("<count>", text, COUNT.fullmatch(text) is not None)
        if role == "lines":
            return Value("<lines>", text, True)
        if is_credential(text) and not _PROSE_OR_ATTRIBUTE.search(text):
            self._findings.trip(SENSITIVE)
        elif role == "filter" and not text.startswith("!"):
            self._findings.glob(text)
            if may_be_secret(f"/{text}") or is_control(f"/{text}"):
                self._findings.trip(SENSITIVE)
            elif is_obscure(text):
                self.local = False
                return Value("<value>", (text, word.glob))
        # pytest and others splice in the lines of an @file, in any position.
        special = text.startswith("@") and program.category == "build"
        return Value("<text>", (text, word.glob), not (special or (role == "filter" and "{" in text)))

    def mention(self, word: Word, access: Access = "use") -> None:
        if word.glob or not any(word is query for query in self.queries):
            self.links += self._findings.mention(word.text, self.folder, access)
        if word.glob:
            self.links += (place.path for place in self._expand(word.text, access))

    def _pinned(self, role: Role, word: Word, program: Program) -> Value:
        text = word.text
        pure = role == "query" and not word.glob and program.pure and program.pure.fullmatch(text)
        if pure and self._findings.wide:
            return Value("<text>", text, True)
        self.local &= not word.glob and role != "query"
        if role == "branch" and (
            has_wildcard(text) or self._findings.places.find(text, self.there).kind != "missing"
        ):
            self._findings.categories.add("delete")
        shown = role == "target" and is_plain(text)
        if shown and "." not in text and not is_credential(text):
            self._findings.controls(text)  # `make docs` does not name the directory docs.
        else:
            self.mention(word, "list" if program.category == "read-only" else "use")
        if shown:
            return Value(text, text, hidden=False)
        return Value("<value>", (text, word.glob, word.quoted and text.startswith("~")))

    def path(self, role: Role, word: Word, program: Program) -> Value:
        findings, text, access = self._findings, word.text, ACCESS[role]
        follows = self.follows
        if word.glob:
            matches = self._expand(text, access)
            self.local &= all(self._is_local(place, program) for place in matches)
            if all(self._slot(role, place, follows) == "<in:path>" for place in matches) and (
                role in ("path", "file", "name")
                or (role in _TEST_NAMES and _TEST_NAMES[role].search(os.path.basename(text)))
            ):
                return Value("<in:glob>", (text, [place.path for place in matches]), ":" not in text)
            return Value("<glob>", (text, [place.path for place in matches]))
        if role in _TEST_NAMES:
            text = text.partition("::")[0]
        elif role == "package":
            text = text.removesuffix("/...")
        place = self._find(text, self.folder, access)
        if self.there != self.folder and access == "read":
            self._find(text, self.there, access, sure=False)
        identity = (place.path, word.text[len(text) :])
        self.frozen |= role != "out" and not findings.places.inside(place.path)
        self.local &= self._is_local(place, program)
        if _NOT_ONLY_A_PATH.search(text) or (role == "package" and not text.startswith(".")):
            self._odd_path(text, access, program)
            return Value("<out:path>" if role == "out" else "<value>", (word.text, word.quoted, identity))
        if role == "out":
            # Moving a link is not moving its target, and `cp -r a/. b` is not `cp -r a b`.
            return Value("<out:path>", (identity, place.written, text.endswith("/.")))
        if role == "script":
            name = os.path.basename(text)
            return Value(name if is_plain(name) else "<script>", identity)
        slot = self._slot(role, place, follows)
        return Value(slot or "<path>", identity, slot is not None)

    def _find(self, text: str, base: str, access: Access, *, sure: bool = True) -> Place:
        return self._findings.path(
            text, base, access, sure=sure, reach=self.reach if access == "read" else None
        )

    def _odd_path(self, text: str, access: Access, program: Program) -> None:
        findings = self._findings
        findings.mention(text, self.folder, access)
        is_glob = _PATHSPEC_GLOB.search(text)
        for piece in filter(has_wildcard, pieces(text)):
            findings.glob(piece)
        if self.manner.pathspecs:
            named = (findings.places.find(piece, self.folder) for piece in pieces(text))
            self.local &= all(self._is_local(place, program) for place in named)
            # A glob may stand for a name that would be pinned.
            self.local &= (
                program.lists
                or not is_glob
                or text.startswith((":!", ":^"))
                or is_source(os.path.basename(text))
            )
        else:
            self.local &= not text.startswith("@")  # It may name a file of more arguments.
            if access == "read":
                return  # Only git expands a quoted glob.
        if text.startswith(":") or (is_glob and ".." in text.split("/")):
            self._find(findings.places.root, "/", access, sure=False)
        elif is_glob:
            # git matches a quoted glob against all that is below its literal start.
            start = os.path.dirname(text[: is_glob.start()])
            self._find(start or ".", self.folder, access, sure=False)

    def _is_local(self, place: Place, program: Program) -> bool:
        """A folder is judged by what is below it."""
        places = self._findings.places
        if not places.inside(place.path) or place.kind == "other":
            return False
        named = not program.lists and place.kind != "dir"
        return not (named and is_obscure(place.path.removeprefix(places.root), by_file=True))

    def _slot(self, role: Role, place: Place, follows: bool) -> str | None:
        places = self._findings.places
        if not places.inside(place.path) or place.kind == "other":
            return None
        if is_obscure(place.path.removeprefix(places.root), by_file=self._findings.wide):
            return None
        if place.kind != "dir" and place.path != places.root:
            named = role not in _TEST_NAMES or _TEST_NAMES[role].search(os.path.basename(place.path))
            return "<in:path>" if named else None
        if role == "file" or follows:
            return None
        if place.path == places.root:
            return "<in:root>"
        if self._findings.wide and self._findings.obscure:
            return None
        if role == "spec" and not re.search(r"test|spec", place.path.removeprefix(places.root)):
            return None
        return None if role != "path" and places.holds_secret(place.path) else "<in:dir>"

    def _expand(self, glob: str, access: Access) -> list[Place]:
        findings = self._findings
        findings.glob(glob)
        if findings.places.exhausted:
            return []
        if "/" not in glob and "." not in glob:
            findings.refuse("has a glob that could become a flag or a verb", unread=True)
        matches = findings.places.expand(glob, self.folder)
        if any(match.startswith(("-", "@", "+", ":")) for match in matches):
            findings.refuse("has a glob that could become a flag or a verb", unread=True)
        found = [self._find(match, self.folder, access) for match in (glob, *matches)]
        if not all(findings.places.inside(place.path) for place in found):
            findings.refuse("has a glob that leaves the workspace", unread=True)
        return found[1:]
