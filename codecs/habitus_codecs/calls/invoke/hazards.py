"""What a command's words alone say against it. This is the one home of the question "does this delete?"."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...config import Category
from ..programs import look_up, program_name
from ..records.effects import NOTHING, Argv, Effects
from ..records.invocation import VerbReading
from ..records.program import Hazard, phrases
from ..records.refusals import LOCKED, Refusal
from . import wipes
from .git_hazards import git_hazards
from .matching import has_flag, leads_with
from .verbs import read_verbs

# Of a verb's categories, these say all that a host's setting for them needs to know.
_DECISIVE = frozenset({*LOCKED, "git-push", "publish"})
_NEEDS_NO_PROGRAM = frozenset({"-V", "-v", "--version", "-h", "--help", "--test"})
_TAKES_VALUE = frozenset({"-W", "-X", "-r", "--require", "--import", "--loader", "--check-hash-based-pycs"})
_STANDARD_INPUT = re.compile(r"-$|/dev/stdin$|/dev/fd/|data:")
_TO_REGISTRY = re.compile(r"type=registry|push=[1tT]")
_DELETING_MUTATION = re.compile(r"\b(?:delete|remove)[A-Z]\w*\s*\(|\bforce[=:] ?true")
_RELEASES = re.compile(r"/releases\b")
_SENDS = re.compile(r"(?:^| )(?:-[fF]|--(?:raw-)?field|--input)|POST|PATCH")
_ENCODED_FLAG = re.compile(r"-(?:e|ec|en[a-z]*)", re.IGNORECASE)
_DECODES = re.compile(r"b64decode|frombase64|atob\(|base64", re.IGNORECASE)
_EVALUATES = re.compile(r"\b(?:exec|eval)\s{0,8}\(")

Earned = Category | Refusal


def hazards(argv: Argv, readings: Sequence[VerbReading] = ()) -> Effects:
    """Return the categories and refusals that a command earns, beyond the category of its usage.

    A caller that has read the command's verb already may pass those `readings`.
    """
    name, words = program_name(argv[0]), argv[1:]
    readings = readings or read_verbs(name, words)
    earned = {*_by_name(name, words), *_by_program_text(name, words)}
    for spelling in {reading.words for reading in readings} or {words}:
        earned.update(_by_table(name, spelling))
    for reading in readings:
        earned.update(_by_verb(name, reading))
    if name == "git":
        earned.update(git_hazards(words, readings[0]))
    if not earned:
        return NOTHING
    refusals = frozenset(each for each in earned if isinstance(each, Refusal))
    categories = {each.category if isinstance(each, Refusal) else each for each in earned}
    return Effects(categories=frozenset(filter(None, categories)), refusals=refusals)


def may_delete(argv: Argv, *, words_are_data: bool) -> bool:
    """Whether a word of a command that is not understood says that the command deletes.

    With `words_are_data`, only its flags count, since the other words are patterns, paths and names.
    """
    name, words = program_name(argv[0]), argv[1:]
    readings = read_verbs(name, words)
    if name == "git" and readings[0].category:
        words = readings[0].words  # Its -C names a folder, whatever that is called.
    if words_are_data or name == "git":
        return wipes.says_delete([word for word in words if word.startswith("-")])
    return wipes.says_delete(words) or (not readings and wipes.verb_wipes(name, words))


def _by_table(name: str, words: Argv) -> Iterator[Earned]:
    """Yield what each hazard in the program's record earns, if these words have its verb and its flag."""
    text = " ".join(words).lower()
    for hazard in look_up(name).hazards:
        for verb in phrases(hazard.verbs):
            # Looking for the verb in the text first spares most commands the slow match.
            if (
                (not verb or verb[0].lower() in text)
                and leads_with(verb, words)
                and _has_flag_of(hazard, words)
            ):
                yield hazard.earns


def _has_flag_of(hazard: Hazard, words: Argv) -> bool:
    return not hazard.flags or any(has_flag(flag, words) for flag in hazard.flags.split())


def _by_name(name: str, words: Argv) -> Iterator[Earned]:
    """Yield "delete" if the name of the program, or of a script or task that it is given, says so."""
    # PowerShell has one verb for deleting anything.
    if wipes.task_wipes(name, words) or (name.startswith("remove-") and "." not in name):
        yield "delete"


def _by_program_text(name: str, words: Argv) -> Iterator[Earned]:
    """Yield what an interpreter earns for a program that is given on the line, or that is encoded."""
    if name in ("pwsh", "powershell") and any(map(_ENCODED_FLAG.fullmatch, words)):
        yield Refusal.ENCODED_PROGRAM
    if runs_inline(name, words):
        yield "privilege"
        if any(_EVALUATES.search(word) and _DECODES.search(word) for word in words):
            yield Refusal.ENCODED_PROGRAM


def _by_verb(name: str, verb: VerbReading) -> Iterator[Earned]:
    """Yield what a command earns by its verb, and by the words that the verb passes on."""
    if verb.category and verb.category in _DECISIVE:
        yield verb.category
    if name in ("docker", "podman"):
        yield from _by_container_verb(verb)
    elif name == "gh" and verb.path == ("api",):
        yield from _by_request(" ".join(verb.rest))
    elif verb.path in (("run",), ("exec",), ("dlx",)) and name != "gh" and wipes.script_wipes(verb.rest):
        yield "delete"


def _by_container_verb(verb: VerbReading) -> Iterator[Earned]:
    """Yield what docker or podman earns for pushing a build, or for running a command that deletes."""
    last = verb.path[-1] if verb.path else ""
    if last in ("build", "bake") and any(map(_TO_REGISTRY.search, verb.rest)):
        yield "publish"
    if last in ("run", "exec") and wipes.verb_wipes("", verb.rest, verbs=0):
        yield "delete"


def _by_request(request: str) -> Iterator[Earned]:
    """Yield what a `gh api` request earns for changing a release, or for a mutation that deletes."""
    if _RELEASES.search(request) and _SENDS.search(request):
        yield "publish"
    if _DELETING_MUTATION.search(request):
        yield "delete"


def runs_inline(name: str, words: Sequence[str]) -> bool:
    """Whether an interpreter takes its program from the line or from its input, and not from a file."""
    inline = look_up(name).inline
    if inline is None or (len(words) == 1 and words[0] in _NEEDS_NO_PROGRAM):
        return False
    if name.endswith("awk"):
        return any(map(inline.match, words))
    for before, word in pairwise(("", *words)):
        if inline.match(word) or _STANDARD_INPUT.match(word):
            return True
        if word.startswith("-m") or not (word.startswith("-") or before in _TAKES_VALUE):
            # After a long flag that we do not know, this may be only its value.
            return before.startswith("--") and any(map(inline.match, words))
    return True
