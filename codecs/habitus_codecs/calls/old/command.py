"""The signature of one simple command. All that it knows of a program is in that program's row."""

import re
from itertools import pairwise

from ...config import Category
from .below import EVERYTHING
from .findings import Access, Findings
from .matching import program_name
from .options import Options, reach_of, read_options
from .programs import COPIERS, NARROW, SEARCHERS, WRITERS
from .repository import git_folder, top_of
from .rows import Manner, Program
from .sensitive import has_wildcard
from .signature import Signature, is_plain
from .syntax import Word
from .values import ACCESS, Value, Values
from .wide_programs import WIDE

MAX_VERBS = 2

# A program elsewhere may share a known name and nothing else.
TRUSTED_FOLDER = re.compile(
    r"(?:/usr|/usr/local|/opt/homebrew)?/bin|(?:.*/)?(?:\.?venv/bin|node_modules/\.bin)"
)
_SHOWN_FLAG = re.compile(r"-[A-Za-z]|--[a-z][a-z-]{0,23}")
_SCRIPT_FILE = re.compile(r"(?:^|[;/{0-9$ ])[gpi]*[rRwWe] |^-f|^--file", re.MULTILINE)
_NO_MANNER = Manner()
_RUN_NOTHING = ("read-only", "file-edit", "delete", "git-local", "git-push")


class Step:
    """One command in one directory. Reading it fills in the findings; `sign` can wait for the whole line."""

    def __init__(
        self, words: list[Word], folder: str, findings: Findings, *, known: bool = True, piped: bool = False
    ) -> None:
        self._findings, self._table = findings, WIDE if findings.wide else NARROW
        self._values = Values(folder, findings)
        self._options = Options()
        self._lead: list[Value] = []
        self._flags: list[tuple[str, Value | None]] = []
        self._operands: list[Value] = []
        self._direct = False  # whether the shell finds the program by its bare name, with no runner
        self.opaque: list[Word] = []  # the words that are pinned whole
        self.variables: list[str] = []  # the values of those that are set for it
        self.name = ""  # of the program, past any runner
        self.program: Program | None = None
        self.trusted = False  # whether the program is the one that its name suggests
        self.understood = False  # whether the table accounts for every word
        self.surprises = False  # whether a reader has a word with which it may write or run something
        self._read(words, known, piped)
        # Whether nothing may vary. The line may add reasons of its own.
        self.frozen = self._values.frozen or self.surprises or not findings.places.inside(self.folder)

    @property
    def folder(self) -> str:
        return self._values.folder

    @property
    def category(self) -> Category:
        if not (self.program and self.understood):
            return "unknown"
        return "file-edit" if self.surprises else self.program.category

    @property
    def may_run(self) -> bool:
        """Whether a file that it names or is fed may say what it does."""
        return self.program is None or self.program.obeys or self.program.category not in _RUN_NOTHING

    @property
    def only_reads(self) -> bool:
        """Whether it is fully understood, and only reads the project."""
        return not self.frozen and self._only_looks

    @property
    def only_trims(self) -> bool:
        """Whether it does no more than reshape its input."""
        if not (self.program and self.program.trims and self.understood and self._direct):
            return False
        if not self._findings.wide:
            return not self._operands and all(value.varies for _, value in self._flags if value)
        names = any(role in ACCESS for role, _ in self._options.operands)
        return self._only_looks and not (
            names or self._values.frozen or self._options.sweeps or self._options.has(self.program.checks)
        )

    @property
    def _only_looks(self) -> bool:
        program, options, places = self.program, self._options, self._findings.places
        if not (program and self.understood and self._direct and self._values.local) or self.surprises:
            return False
        if not (
            "" in program.looks
            or options.has(program.looks)
            or ("." in program.looks and not options.operands)
        ):
            return False
        if not self._values.manner.pathspecs:
            return True
        # A repository that starts above the workspace holds more than the project.
        # With none at all, git diffs whole folders.
        if top := top_of(self.folder, places):
            return places.inside(top)
        return all(place.kind != "dir" for place in self._findings.operands)

    def sign(self, signature: Signature) -> None:
        for value in self._lead:
            self._add(signature, value)
        if not self.understood:
            self._sign_whole(signature)
            return
        if self.frozen:
            signature.pin("", self._options.dashes)
        quiet = {flag.name for flag, _ in self._options.flags if flag.quiet}
        flags = [flag for flag in self._flags if self.frozen or flag[0] not in quiet]
        # Order can change a reader's output, as with `find -not`. The sort is stable: the last flag wins.
        previous = None
        for flag in flags if self.frozen else sorted(flags, key=lambda flag: flag[0]):
            name, given = flag
            if given or self.frozen or flag != previous:
                signature.show(name)
            if given:
                self._add(signature, given)
            previous = flag
        slots = {value.shown for value in self._operands if value.varies and not self.frozen}
        if slots:
            signature.show(*sorted(slots, key=lambda slot: (slot.startswith("<in:"), slot)))
        for at, value in enumerate(self._operands):
            if self.frozen or not value.varies:
                # Among slots, only the first place is special: it may hold a pattern.
                self._add(signature, value, first=at == 0 and bool(slots))
        if self.opaque:
            self._sign_whole(signature)
        elif self._values.links:
            signature.pin("", self._values.links)

    def _add(self, signature: Signature, value: Value, *, first: bool = False) -> None:
        if first or (self.frozen if value.varies else value.hidden):
            signature.pin(value.shown, value.identity, first)
        else:
            signature.show(value.shown)

    def _sign_whole(self, signature: Signature) -> None:
        texts = [word.text for word in self.opaque]
        if not texts:
            return
        before_dashes = texts[: texts.index("--")] if "--" in texts else texts
        flags = {text.partition("=")[0] for text in before_dashes}
        signature.show(
            *sorted(flag for flag in flags if _SHOWN_FLAG.fullmatch(flag) and is_plain(flag.lstrip("-")))
        )
        # Quoting decides whether a star or a tilde is expanded.
        live = [(word.glob, word.quoted and word.text.startswith("~")) for word in self.opaque]
        signature.pin("<args>", texts, live, self._values.links)

    def _read(self, words: list[Word], known: bool, piped: bool) -> None:
        name, trusted = self._read_program(words[0])
        self.trusted, self._direct = known and trusted, not self._lead[0].hidden
        rest = self._read_manner(name, words[1:])
        launched = False
        while self.trusted and (lead := self._runner(name, rest)) is not None:
            self._lead += (Value(word, word, hidden=False) for word in lead)
            name, self.trusted = self._read_program(rest[len(lead)])
            rest = self._read_manner(name, rest[len(lead) + 1 :])
            launched, self._direct = True, False
        self.name = name
        self._check_copies(name, rest)
        manner, skipped = self._values.manner, 0
        while manner.values and skipped < len(rest) and rest[skipped].text.startswith("-"):
            skipped += 2 if rest[skipped].text in manner.values else 1
        verbs = [word.text for word in rest[skipped : skipped + MAX_VERBS]]
        while verbs and (name, *verbs) not in self._table.programs:
            verbs.pop()
        self.program = program = self._table.programs.get((name, *verbs))
        if program is None:
            self._pin_whole(rest)
            return
        self._lead += (Value(verb, verb, hidden=False) for verb in verbs)
        # A package or a module that shares a reader's name is not that reader.
        known = self.trusted and not (launched and (program.category == "read-only" or "" in program.looks))
        self._read_arguments(name, program, rest[:skipped], rest[skipped + len(verbs) :], known, piped)

    def _read_program(self, word: Word) -> tuple[str, bool]:
        text, findings = word.text, self._findings
        if word.glob or not text:
            findings.refuse("does not spell out its program", unread=True)
        findings.controls(text)
        folder, slash, name = text.rpartition("/")
        known = program_name(name)
        exact = name.startswith(known) and not name.endswith(".exe")
        if not slash:
            plain = (known == name and (name,) in self._table.programs) or is_plain(name)
            self._lead.append(Value(name if plain else "<program>", name, hidden=not plain))
            return known, exact
        place = findings.path(text, self.folder, "use", sure=False)
        # The folder counts apart from the target: every virtualenv's python leads to the same file.
        identity = (findings.places.find(folder or "/", self.folder).path, name, place.path)
        self._lead.append(Value(f".../{name}" if is_plain(name) else "<program>", identity))
        return known, exact and TRUSTED_FOLDER.fullmatch(folder) is not None

    def _read_manner(self, name: str, words: list[Word]) -> list[Word]:
        """Take the flags before the verb that the table understands, and return the other words."""
        values = self._values
        values.manner = manner = self._table.manners.get(name, _NO_MANNER)
        while words:
            flag = words[0].text
            width = 2 if flag in manner.moves else 1 + manner.pins.get(flag, 0)
            given = words[1:width]
            if len(words) < width or any(
                word.glob or (word.quoted and word.text[:1] == "~") for word in given
            ):
                break
            if flag in manner.moves:
                values.folder = values.there = self._findings.enter(given[0].text, self.folder)
            elif flag in manner.pins:
                self._lead += (Value(flag, flag, hidden=False), *(Value("<value>", w.text) for w in given))
                for word in given:
                    self._findings.may_write(word.text, self.folder)
            elif flag not in manner.inert:
                break
            words = words[width:]
        if manner.queries:
            attached = tuple(f"{flag}=" for flag in manner.queries)
            pairs = pairwise(words)
            values.queries += (
                w for before, w in pairs if before.text in manner.queries or w.text.startswith(attached)
            )
        return words

    def _runner(self, name: str, words: list[Word]) -> tuple[str, ...] | None:
        """The runner's own words, if a tool's name comes right after them."""
        for length in (0, 1):
            lead = tuple(word.text for word in words[:length])
            if (name, *lead) in self._table.runners and len(words) > length and words[length].text[:1] != "-":
                return lead
        return None

    def _pin_whole(self, words: list[Word], access: Access = "use") -> None:
        self.opaque = words
        for word in words:
            self._values.mention(word, access)

    def _read_arguments(
        self, name: str, program: Program, globals_: list[Word], words: list[Word], known: bool, piped: bool
    ) -> None:
        values, findings = self._values, self._findings
        self._options = options = read_options(program, words)
        values.reach, values.follows = reach_of(program, options), options.has(program.follows)
        if globals_:
            values.there = git_folder([word.text for word in globals_], self.folder, findings.places)
        if "lines" in program.operands and not (known and options.only_prints(program)):
            self._read_editor(name, program, words)
            return
        if not options.unknown:
            values.queries += (word for role, word in options.operands if role == "query")
        self._check_writes(program, globals_, words)
        for flag, given in options.flags:
            self._flags.append(
                (flag.name, values.read(flag.role, given, program) if flag.role and given else None)
            )
        self._operands = [values.read(role, word, program) for role, word in options.operands]
        if options.dashes is not None and program.category != "read-only":
            self._operands.insert(options.dashes, Value("--", "--", hidden=False))
        if program.sweeps:
            self._sweep(program, piped)
        roles = [flag.role for flag, _ in options.flags] + [role for role, _ in options.operands]
        if options.globs:
            # A glob's later matches take the next roles: uniq writes its second. git expands what is left.
            roles += program.operands[1:]
            values.frozen |= program.category == "git-local" or any(
                word and word.glob for _, word in options.flags
            )
        if "out" in roles and program.category != "delete":
            findings.categories.add("file-edit")
        self.surprises = program.category == "read-only" and (bool(options.unknown) or "out" in roles)
        self.understood = known and not globals_ and not options.unknown
        if self.understood:
            self._pin_whole(options.passed)
            return
        # A flag that we do not know may make a reader write, or a lister read.
        if program.category not in ("read-only", "build"):
            findings.categories.add(program.category)
        if any(word.text in program.compares for word in options.unknown):
            self._read_folders(words)
        if options.operands and options.operands[0][0] == "target" and options.operands[0][1] is words[0]:
            self._lead.append(self._operands[0])
        self._pin_whole([*globals_, *words], "list" if program.lists else "use")
        values.links.append(len(globals_))

    def _read_editor(self, name: str, program: Program, words: list[Word]) -> None:
        self._findings.refuse(f"uses {name} for more than printing")
        self._findings.categories.add("file-edit")
        self.surprises = True
        in_place = any(word.text.startswith(("-i", "--in")) for word in words)
        for role, word in self._options.operands:
            if role == "file":
                self._values.path("out" if in_place else role, word, program)
        # Its script can name files too, but no other word of it is a path.
        if _SCRIPT_FILE.search("\n".join(word.text for word in words)):
            self._pin_whole(words)

    def _check_copies(self, name: str, words: list[Word]) -> None:
        for word in words if name in WRITERS else ():
            self._findings.may_write(word.text, self.folder)
        if name in COPIERS:
            self._read_folders(words[: COPIERS[name]])
        elif name in SEARCHERS:
            operands = [word for word in words if not word.text.startswith("-")]
            self._read_folders(operands if len(operands) > 1 else [Word(".")])

    def _read_folders(self, words: list[Word]) -> None:
        for word in words:
            if self._findings.places.find(word.text, self.folder).kind == "dir":
                self._findings.path(word.text, self.folder, "read", sure=False, reach=EVERYTHING)

    def _check_writes(self, program: Program, globals_: list[Word], words: list[Word]) -> None:
        """Where the table does not say what a word is for, it may be where the program writes."""
        options, values = self._options, self._values
        if not words or words[0].text in values.manner.remote:
            return
        given = [(flag.role, word) for flag, word in options.flags if word]
        if options.unknown:
            harmless = {id(word) for role, word in given if role in ("text", "count")} | set(
                map(id, values.queries)
            )
            doubtful = [word for word in (*globals_, *words) if id(word) not in harmless]
        elif program.category == "read-only":
            return
        else:
            doubtful = [word for role, word in (*given, *options.operands) if role in ("word", "target")]
        if not self._findings.places.inside(values.there):
            # Here every word would be a path outside, so only an unknown flag's value counts as one.
            doubtful = [
                word
                for before, word in pairwise([Word(""), *words])
                if word.text.startswith(("/", "~"))
                or (word in options.unknown and "=" in word.text)
                or (before in options.unknown and "." in word.text)
            ]
        for word in doubtful:
            self._findings.may_write(word.text, values.there)

    def _sweep(self, program: Program, piped: bool) -> None:
        """Check the directory that is read when no path is given."""
        options, values = self._options, self._values
        revisions = [
            program.revisions and self._is_revision(at, word.text)
            for at, (role, word) in enumerate(options.operands)
            if role == "path"
        ]
        values.frozen |= any(revisions)
        always = "" in program.sweeps or ("|" in program.sweeps and not piped)
        if all(revisions) and (
            options.unknown or ((always or options.has(program.sweeps)) and not options.has(program.checks))
        ):
            options.sweeps = True
            for folder in (
                {values.there, self._findings.places.root} if values.manner.pathspecs else {values.there}
            ):
                self._findings.path(folder, "/", "read", reach=values.reach)

    def _is_revision(self, at: int, text: str) -> bool:
        """git takes a word before `--`, or without that one that names no file, as a revision."""
        if self._options.dashes is not None:
            return at < self._options.dashes
        return not has_wildcard(text) and self._findings.places.find(text, self.folder).kind == "missing"
