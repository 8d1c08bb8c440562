"""From the words of one command to its `Invocation`."""

import re
from collections.abc import Sequence

from ..programs import look_up, program_name, usage_of
from ..records.effects import Argv
from ..records.invocation import Invocation, Lead, Options
from ..records.program import Globals, Usage
from ..records.syntax import Word, texts
from .options import read_options
from .verbs import read_verbs
from .wrappers import own_words

Words = tuple[Word, ...]

# A program elsewhere may share a known name and nothing else.
TRUSTED_FOLDER = re.compile(
    r"(?:/usr|/usr/local|/opt/homebrew)?/bin|(?:.*/)?(?:\.?venv/bin|node_modules/\.bin)"
)
# Here a project keeps the small scripts that start its tools, such as `bin/rspec`.
_STUB_FOLDER = re.compile(r"\.|(?:\./)?(?:vendor/)?bin")
_SCRIPT_SHELLS = frozenset({"bash", "sh", "zsh", "/bin/bash", "/bin/sh", "source", "."})
_SHELL_OPTIONS = re.compile(r"-[enuvx]{1,5}")
_MAX_RUNNERS = 8


def invoke(words: Words, variables: Words = (), *, shell: Argv = (), known: bool = True) -> Invocation:
    """Build the `Invocation` of a command whose variables and spelling wrappers have been taken off.

    `shell` holds the words of a shell that runs the command as its script. With `known` off, no program is
    trusted to be the one in the table.
    """
    lead, name, trusted, rest = _past_runners(words, known)
    launched = sum(each.kind == "program" for each in lead) > 1
    program = look_up(name)
    readings = read_verbs(name, texts(rest))
    flags_before, rest = _split_globals(program.globals, rest)
    usage, verbs = usage_of(name, [word.text for word in rest[:3]])
    rest = rest[len(verbs) :]
    options = read_options(usage, rest) if usage.category else Options()
    # A package or a module that shares a reader's name is not that reader.
    is_impostor = launched and (usage.category == "read-only" or usage.sort == "reading")
    is_described = usage.category is not None and trusted and not is_impostor
    return Invocation(
        variables=variables,
        words=words,
        shell=shell,
        lead=(*lead, *(Lead("verb", Word(verb)) for verb in _usual_verbs(name, verbs, rest))),
        name=name,
        program=program,
        usage=usage,
        trusted=trusted,
        launched=launched,
        globals=flags_before,
        verbs=tuple(verbs),
        rest=rest,
        verb=readings[0] if readings else None,
        options=options,
        understood=is_described and not flags_before and not options.unknown,
    )


def _usual_verbs(name: str, verbs: list[str], rest: Words) -> list[str]:
    """Return a package manager's verbs in the one spelling that the signature uses.

    `npm run test`, `npm t` and `npm test` are one action, as are `pnpm run lint` and `pnpm lint`.
    """
    tasks = look_up(name).tasks
    if not (verbs and tasks and tasks.optional_run):
        return verbs
    if verbs[0] not in ("run", "run-script"):
        return ["test"] if verbs == ["t"] else verbs
    script = verbs[1:] or texts(rest[:1])
    is_no_verb = read_verbs(name, script)[0].rest == tuple(script) != ()
    is_optional = verbs[1:] == ["test"] or (tasks.optional_run == "any" and is_no_verb)
    return verbs[1:] if is_optional else ["run", *verbs[1:]]


def script_of(words: Words) -> tuple[Argv, Words] | None:
    """Split `bash -e x.sh a` or `source x` into the shell's own words and the script's, or return None."""
    length = 2 if len(words) > 1 and _SHELL_OPTIONS.fullmatch(words[1].text) else 1
    if words[0].text not in _SCRIPT_SHELLS or len(words) <= length:
        return None
    script = words[length]
    if script.glob or script.text[:1] in "-+~":
        return None
    shell = ("source",) if texts(words[:length]) == (".",) else texts(words[:length])
    return shell, (script, *words[length + 1 :])


def _past_runners(words: Words, known: bool) -> tuple[list[Lead], str, bool, Words]:
    """Follow runners to the program that does the work, as from `uv run python -m pytest` to pytest.

    Returns the words that lead up to that program, its name, whether it is trusted, and its own words.
    """
    lead: list[Lead] = []
    for _ in range(_MAX_RUNNERS):
        name, trusted = program_name(words[0].text), known and _is_trusted(words[0].text)
        understood, rest = _understood_globals(look_up(name).globals, words[1:])
        lead += (Lead("program", words[0]), *understood)
        runner = own_words(name, "runner", rest) if trusted else None
        if runner is None:
            return lead, name, trusted, rest
        _, length = runner
        lead += (Lead("verb", word) for word in rest[:length])
        words = rest[length:]
    return lead, "", False, words


def _is_trusted(word: str) -> bool:
    """Whether a word starts the program that its name suggests: from the PATH, a usual folder, or a stub."""
    folder, slash, name = word.rpartition("/")
    known = program_name(name)
    if not name.startswith(known) or name.endswith(".exe"):
        return False
    return not slash or TRUSTED_FOLDER.fullmatch(folder) is not None or is_stub(word)


def is_stub(word: str) -> bool:
    """Whether a word names the project's own small script that starts a known tool, such as `./gradlew`."""
    folder, _, name = word.rpartition("/")
    return look_up(name).stub and _STUB_FOLDER.fullmatch(folder) is not None


def _understood_globals(known: Globals, words: Words) -> tuple[list[Lead], Words]:
    """Take off the flags before the verb that the table understands. Return them, and the remaining words."""
    lead: list[Lead] = []
    while words and words[0].text.startswith("-"):
        flag = words[0].text
        width = 2 if flag in known.folder.split() else 1 + known.packages.get(flag, 0)
        values = words[1:width]
        if len(words) < width or any(word.glob or word.has_literal_tilde for word in values):
            break
        if flag in known.folder.split():
            lead.append(Lead("folder", values[0]))
        elif flag in known.packages:
            lead += (Lead("selector", words[0]), *(Lead("package", word) for word in values))
        elif flag not in known.inert.split():
            break
        words = words[width:]
    return lead, words


def _split_globals(known: Globals, words: Words) -> tuple[Words, Words]:
    """Split off the other flags before the verb, if the table says which of them take a value."""
    at = 0
    while known.valued and at < len(words) and words[at].text.startswith("-"):
        at += 2 if words[at].text in known.valued.split() else 1
    return words[:at], words[at:]


def only_prints(usage: Usage, options: Options) -> bool:
    """Whether a stream editor has its script on the line, and that script does nothing but print."""
    scripts: Sequence[Word] = options.given("lines")
    are_pure = all(not word.glob and usage.pure and usage.pure.fullmatch(word.text) for word in scripts)
    return bool(scripts) and are_pure and not options.unknown
