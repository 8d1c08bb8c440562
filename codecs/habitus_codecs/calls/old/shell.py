"""Read a whole shell line: follow its directory, assess each command, and join their signatures."""

import os
import re

from . import harms, hazards, wrappers
from .command import Step
from .effects import Effects
from .findings import MAX_PATH, Action, Findings
from .matching import program_name
from .parts import split
from .runs import note_file, note_named, note_runs
from .segments import PIPES, UNSETTLING, Segment, sign_line
from .sensitive import is_obscure
from .signature import Draft, Signature
from .syntax import MAX_MESSAGE_LINE, MAX_NESTING, TOO_LONG, Command, Line, Word, parse
from .verbs import read_verbs

MAX_LINE = 512
MAX_WORDS = 16_384  # the work allowed for one call, nested scripts included
MAX_COMMANDS = 256
MAX_FOLDERS = 4

_BASH = frozenset({"bash", "/bin/bash", "/usr/bin/bash"})
_PRUNED = frozenset({"tee", "dd", "sed", "truncate", "install"})
_EXTENDED = frozenset({"tee", "sed"})
_COLON_PARAMETER = re.compile(r"-[A-Za-z][\w-]*:")
_STATEFUL = re.compile(
    r"set|shopt|alias|unalias|hash|enable|declare|typeset|local|readonly|read|mapfile|readarray|let|getopts"
    r"|bind|fc|pushd|popd|cd|chdir|sl|(?:set|push|pop)-location|(?:set|new)-(?:alias|variable)|sal|nal|sv"
)
_UNSETTLING_VARIABLE = re.compile(
    r"(?:PATH|HOME|ENV|IFS|CDPATH|POSIXLY_CORRECT|(?:LD|DYLD|GIT|GH|DOCKER|BASH)_\w*|\w*(?:OPT|FLAGS|CONFIG)\w*)\+?=",
    re.IGNORECASE,
)
_LAUNCHERS = frozenset({"bash", "sh", "zsh", "/bin/bash", "/bin/sh", "source", "."})
_SHELL_OPTIONS = re.compile(r"-[enuvx]{1,5}")
_ACTIVATE = re.compile(r"/(?:\.?venv[\w.-]*|env)/bin/activate$")
_IDLE = frozenset({"true", ":", "pwd", "echo"})
_MERGES = frozenset({("2>&", "1"), (">&", "2"), ("1>&", "2")})
_OUTPUTS = frozenset({">", ">>", "1>", "1>>", "2>", "2>>", "&>", "&>>"})


def read_bash(text: str, cwd: str, findings: Findings, *, strict: bool, frozen: bool) -> list[Draft]:
    line = parse(text, messages=findings.wide)
    if findings.wide:
        findings.places.work(len(text) // 8)
    if len(text) > (MAX_MESSAGE_LINE if findings.wide else MAX_LINE) or len(line.commands) > MAX_COMMANDS:
        findings.refuse(TOO_LONG, unread=True)
    if line.flaw:
        findings.refuse(line.flaw, unread=True)
    elif strict:
        _prune(line, findings)
    if (script := _only_script(line)) is not None:
        findings.commands.append((tuple(word.text for word in line.commands[0].words), cwd))
        line = parse(script, messages=findings.wide)
    segments = Walk(findings, strict=strict, frozen=frozen).read(line, cwd)
    places = findings.places
    idle = all(segment.is_cd or (segment.name in _IDLE and not segment.redirects) for segment in segments)
    if idle and any(not places.inside(folder) for segment in segments for folder in segment.moves_to):
        findings.refuse("only moves out of the workspace")
    if findings.wide and findings.complete:
        return split(segments, findings)
    signature = Signature() if findings.refusal else sign_line(segments, places.folder(cwd), places.root)
    if findings.branches:
        signature.pin("<this branch>", *findings.branches)
    return [Draft(signature, findings)]


def _prune(line: Line, findings: Findings) -> None:
    for command in line.commands:
        for word in (*command.words, *(redirect.target for redirect in command.redirects)):
            if word.quoted:
                findings.refuse("uses a quoted word (shell is strict)")
            elif word.glob:
                findings.refuse("uses a glob (shell is strict)")
            elif "{" in word.text and word.text != "{}":
                findings.refuse("uses braces (shell is strict)")
            elif _COLON_PARAMETER.match(word.text):
                findings.refuse("uses a -Param: word (shell is strict)")


def _only_script(line: Line) -> str | None:
    """The script of a line that is just `bash -lc SCRIPT`, which is how some hosts run everything."""
    if line.flaw or len(line.commands) != 1:
        return None
    command = line.commands[0]
    if command.then or command.redirects or len(command.words) != 3:
        return None
    shell, flag, script = command.words
    literal = not script.glob and not script.text.startswith(("-", "+", "~"))
    return script.text if shell.text in _BASH and flag.text in ("-c", "-lc") and literal else None


class Walk:
    """One pass over a line. With `known` off, no program is looked up in the table."""

    def __init__(self, findings: Findings, *, strict: bool, frozen: bool, known: bool = True) -> None:
        self._findings, self._strict, self._frozen, self._known = findings, strict, frozen, known
        self._words = MAX_WORDS
        self._effects = Effects()

    def read(self, line: Line, cwd: str) -> list[Segment]:
        return self._line(line, cwd, 0)

    def _spend(self, words: int, depth: int) -> bool:
        self._words -= words
        if self._words < 0 or depth > MAX_NESTING:
            self._findings.refuse("is too long or too deep", unread=True)
            return False
        return True

    def _line(self, line: Line, cwd: str, depth: int) -> list[Segment]:
        findings = self._findings
        if line.flaw:
            findings.refuse(line.flaw, unread=True)
        # Each directory that the shell may be in: as it spells it, and resolved.
        folders = {os.path.normpath(cwd): findings.enter(cwd)}
        segments: list[Segment] = []
        pipeline: list[tuple[str, ...]] = []
        inputs: list[list[str]] = []
        for at, command in enumerate(commands := [*line.commands, *line.hidden]):
            if not self._spend(len(folders) * (1 + len(command.words)), depth):
                break
            bare = wrappers.strip(command.words)
            argv = tuple([word.text for word in bare.words])
            spelling = (
                _texts(command),
                [(r.operator, r.target.text) for r in command.redirects],
                list(folders.values()),
            )
            self._findings = findings.apart() if findings.wide and not depth else findings
            self._findings.complete = findings.complete
            segment = Segment(command.then, self._findings, spelling, argv[0] if argv else "")
            piped = bool(pipeline)
            if (
                self._known
                and argv[:1] == ("cd",)
                and len(argv) == len(command.words)
                and not command.redirects
            ):
                segment.is_cd = True
                folders = self._change(commands, at, folders, segment)
            else:
                for folder in dict.fromkeys(folders.values()):
                    self._command(command, bare, folder, segment, depth, piped=piped)
            if self._findings is not findings:
                findings.absorb(self._findings)
                self._findings = findings
            segments.append(segment)
            pipeline.append(argv)
            inputs.append([each.target.text for each in command.redirects if each.operator == "<"])
            if command.then not in PIPES:
                if len(pipeline) > 1 or inputs[0]:
                    findings.denied = findings.denied or harms.pipeline_harm(pipeline, inputs)
                for folder in folders.values() if findings.complete else ():
                    self._effects.found_and_read(findings, pipeline, folder)
                pipeline, inputs = [], []
        return segments

    def _change(
        self, commands: list[Command], at: int, folders: dict[str, str], segment: Segment
    ) -> dict[str, str]:
        findings, command = self._findings, commands[at]
        words = command.words[1:]
        target = words[-1].text if words else "~"
        findings.commands.append((("cd", target), next(iter(folders.values()))))
        if (
            len(words) != 1
            or words[0].glob
            or not target
            or target[0] == "-"
            or (target[0] == "~" and words[0].quoted)
        ):
            findings.refuse("changes to a directory that it does not name", unread=True)
        after = {}
        for spelled, folder in folders.items():
            logical = os.path.expanduser(target.replace("\0", ""))
            logical = os.path.normpath(logical if logical[:1] == "/" else os.path.join(spelled, logical))
            self._spend(16 + len(logical), 0)
            after[logical] = findings.enter(logical)
            findings.moved |= after[logical] != folder
            # bash takes `..` off the spelling, and falls back to following the links.
            if ".." in target and after[logical] != findings.places.find(target, folder).path:
                findings.refuse("climbs out of a symlinked directory", unread=True)
        before = commands[at - 1].then if at else ";"
        alone = before in (";", "&&") and command.then in ("&&", ";", "")
        if alone and len(folders) == 1 and list(after.values()) == list(folders.values()) and command.then:
            segment.moves_to = () if before == ";" or command.then == "&&" else tuple(after.values())
            return after
        segment.moves_to = tuple(after.values())
        # The later commands surely run there only if a failed or skipped cd stops them all.
        if alone and all(later.then in ("&&", "|", "") for later in commands[at : at + MAX_LINE]):
            return after
        sure = findings.wide and alone and before == ";" and at == 0
        if sure and all(map(findings.places.can_enter, after.values())):
            return after
        if len(folders) + len(after) > MAX_FOLDERS:
            findings.refuse("changes directory too often", unread=True)
            return after
        return folders | after

    def _command(
        self,
        command: Command,
        bare: wrappers.Bare,
        folder: str,
        segment: Segment,
        depth: int,
        *,
        piped: bool,
    ) -> None:
        findings = self._findings
        unsettled = False
        for variable in bare.variables:
            findings.plain = False
            unsettled |= _UNSETTLING_VARIABLE.match(variable.text) is not None
            segment.variables += (variable.text, *findings.mention(variable.text, folder, "list"))
            if variable.glob:
                findings.refuse("has a glob in a variable", unread=True)
        if command.redirects:
            self._redirects(command, folder, segment)
            findings.plain &= not segment.redirects
        if not bare.words:
            findings.refuse("has a part that runs no program")
            findings.plain = False
            return
        self._effects.lost |= any(
            word.startswith(("GIT_DIR=", "GIT_COMMON_DIR=")) for word in _texts(command)
        )
        named = len(findings.operands)
        words = self._launched(bare.words, folder, segment) if findings.wide and self._known else bare.words
        argv = tuple([word.text for word in words])
        step = Step(words, folder, findings, known=self._known, piped=piped)
        # Past these, a word is no longer searched for a command or a path.
        if len(words) > wrappers.MAX_STARTS or any(len(word.text) > MAX_PATH for word in step.opaque):
            findings.refuse(TOO_LONG, unread=True)
        step.variables = [variable.text.partition("=")[2] for variable in bare.variables]
        segment.steps.append(step)
        step.frozen |= self._frozen or unsettled
        earned = self._assess(argv, folder, command.fed, depth, step)
        if not (earned and step.trusted and step.category == "unknown"):
            findings.categories.add(step.category)
        if findings.complete:
            paths = () if step.opaque else tuple([place.path for place in findings.operands[named:]])
            findings.actions.append(Action(argv, paths, step.surprises))
            if step.category == "unknown":
                self._effects.suspect(findings, argv, step, folder)
            if findings.wide and step.may_run:
                note_named(step, findings)
        if program_name(argv[0]) in UNSETTLING and not step.only_reads:
            self._frozen = True

    def _launched(self, words: list[Word], folder: str, segment: Segment) -> list[Word]:
        """Read `bash x.sh` and `source .venv/bin/activate` as the workspace's own script that they run."""
        findings, name = self._findings, words[0].text
        at = 1 + (len(words) > 1 and _SHELL_OPTIONS.fullmatch(words[1].text) is not None)
        if name not in _LAUNCHERS or len(words) <= at or words[at].glob or words[at].text[:1] in "-+~":
            return words
        script, places = words[at].text, findings.places
        place = places.find(script, folder)
        sources = name in ("source", ".")
        if sources and not (len(words) == 2 and _ACTIVATE.search(place.path) and "/" in script):
            return words
        # A bare name that is not here would be looked for on the PATH.
        if not places.inside(place.path) or not (
            place.kind == "file" or (place.kind == "missing" and "/" in script)
        ):
            return words
        findings.commands.append((tuple(word.text for word in words), folder))
        findings.plain = False
        segment.launcher = "source" if sources else " ".join(word.text for word in words[:at])
        if sources:
            segment.spelling = place.path
        note_file(script, folder, findings)
        return [Word(script if "/" in script else f"./{script}"), *words[at + 1 :]]

    def _redirects(self, command: Command, folder: str, segment: Segment) -> None:
        findings = self._findings
        for redirect in command.redirects:
            operator, word = redirect.operator, redirect.target
            if (operator, word.text) in _MERGES or (operator in _OUTPUTS and word.text == "/dev/null"):
                segment.quiet.append((operator, word.text))
                continue
            if operator not in _OUTPUTS and operator != "<":
                findings.refuse("uses an unusual redirect", unread=True)
                if word.text.isdecimal() or word.text == "-":
                    continue
            if (
                word.glob
                or word.text.startswith(("/dev/tcp/", "/dev/udp/"))
                or (word.quoted and word.text[:1] == "~")
            ):
                findings.refuse("redirects to something other than a named file", unread=True)
            place = findings.path(word.text, folder, "read" if operator == "<" else "write")
            segment.redirects.append((operator.removeprefix("1"), place.path))
            if operator != "<":
                findings.categories.add("file-edit")
            elif (
                place.kind in ("file", "missing")
                and findings.places.inside(place.path)
                and not is_obscure(place.path.removeprefix(findings.places.root), by_file=findings.wide)
            ):
                segment.local_inputs.append(place.path)

    def _assess(self, argv: tuple[str, ...], folder: str, fed: str, depth: int, step: Step) -> bool:
        """Judge the command and whatever it launches. Returns whether its name earned it a category."""
        findings = self._findings
        name, words = program_name(argv[0]), argv[1:]
        findings.commands.append((argv, folder))
        findings.moved |= name in ("source", ".", "eval")
        for at, verb in enumerate(read_verbs(name, words)):
            self._effects.verb(findings, name, words, verb, folder, likeliest=at == 0)
        if findings.wide and findings.complete:
            note_runs(name, argv, folder, step, findings)
        earned = hazards.categories(name, words)
        if earned:
            findings.categories |= earned
            findings.denied = findings.denied or hazards.hard_deny(name, words)
            if harms.destroys(name, words, folder, findings.places):
                findings.denied = (
                    findings.denied or "destroys the system, the home, credentials or Habitus's files"
                )
            if name in hazards.SENDERS:
                findings.denied = findings.denied or harms.pipeline_harm([argv], [()])
        if name in _PRUNED and (self._strict or name not in _EXTENDED or not step.understood):
            findings.refuse(
                f"uses {name}" + (" (shell is strict)" if self._strict and name in _EXTENDED else "")
            )
        elif _STATEFUL.fullmatch(name):
            findings.refuse("changes the shell's own state", unread=True)
        for script in wrappers.scripts(name, argv, fed):
            findings.categories.add("privilege")
            findings.refuse(hazards.LOCKED["privilege"], unread=True)
            if not self._spend(MAX_WORDS // 64 + len(script) // 64, depth + 1):
                break
            self._line(parse(script), folder, depth + 1)
        for inner in wrappers.launched(name, argv):
            if not self._spend(1 + len(inner), depth + 1):
                break
            if inner:
                findings.plain &= name != "find"
                if not step.understood:
                    Step([Word(text) for text in inner], folder, findings, known=self._known)
                self._assess(inner, folder, fed, depth + 1, step)
        return bool(earned)


def _texts(command: Command) -> list[str]:
    return [word.text for word in command.words]
