"""The files that say what a command runs: its script, its task file, or a manifest's `scripts`.

No flag is known here by its name. Where the table does not account for a command's words, any flag's value
may be the folder that it runs in, its task file, or a script that it loads.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from .command import TRUSTED_FOLDER, Step
from .findings import MAX_PIECES, Findings, pieces
from .instructions import NOT_OURS
from .places import Place, Places, within
from .repository import top_of
from .sensitive import has_wildcard, is_source
from .tasks import MAGE_TAG, TASKS, Tasks
from .values import TEST_FILE
from .verbs import Verb, read_verbs
from .wrappers import MODULE

MAX_FILE = 1 << 20
MAX_FILES = 256
MAX_LEVELS = 3  # how far below the workspace task files are looked for

UNREAD = "runs a file that is too large or could not be read"

# No program runs these, and many write them.
INERT = re.compile(
    r"\.(?:log|out|txt|mdx?|rst|csv|jsonl|html|png|jpe?g|svg|pdf|db|sqlite3?|zip|gz|tar)$", re.I
)

_PYTHONS = ("python", "pypy", "pypy3", "ipython")
_NODE = ".js .ts .tsx .mjs"
_STARTS = ("__main__.py", "index.js", "index.ts")  # what runs when a folder is named
# Each interpreter, with what it may add to a name that is no file
_INTERPRETERS = {
    **dict.fromkeys(_PYTHONS, ""),
    **dict.fromkeys(("node", "tsx", "ts-node", "vite-node", "nodemon", "bun", "deno"), _NODE),
    **dict.fromkeys(("php", "perl", "lua", "rscript", "java", "go"), ""),
    "ruby": ".rb",
}
RUNNERS = frozenset({*TASKS, *_INTERPRETERS})

_MODULE_FLAG = re.compile(r"(?:-[A-Za-z]*?m|--module=?)([\w.-]*)")
_CLUSTER = re.compile(r"-[A-Za-z0-9]{1,16}")
_BUILDS = frozenset({"build", "buildx", "bake", "compose"})
_STDIN = frozenset({"-", "/dev/stdin", "/dev/fd/0"})
_VARIABLE = re.compile(r"\$[({](\w*)[)}]|\{\{[^{}]*\}\}")
_ASSIGNED = re.compile(r"^(\w+) *[:?]*= *(\S+) *$", re.MULTILINE)
_INCLUDED = re.compile(r"""(?<=["'])[^"'\n,]+(?=["'])|[^\s"',()]+""")
_MEMBER = re.compile(r"""^\s*-\s*["']?([^"'\s#!]+)""", re.MULTILINE)
_GO_MODULE = re.compile(r'^module[ \t]+"?([^\s"]+)', re.MULTILINE)
_MANIFESTS = ("/package.json", "/pyproject.toml")
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def note_runs(name: str, argv: Sequence[str], folder: str, step: Step, findings: Findings) -> None:
    """Add to the findings a digest of each file that says what this command, of that step, runs."""
    program, words = argv[0], argv[1:]
    where, slash, _ = program.rpartition("/")
    is_file = not TRUSTED_FOLDER.fullmatch(where) if slash else "." in program
    if not (is_file or step.variables or name in RUNNERS) or findings.places.exhausted:
        return
    verbs = read_verbs(name, words)
    if verbs and not is_file and not step.variables and not _runs_tasks(name, verbs[0]):
        return
    folders = _folders(folder, step, findings)
    findings.scripted |= is_file
    for base in folders if is_file else folders[1:]:  # The others may be on its PATH.
        note_file(program, base, findings)
    if name == "node" and any(word.partition("=")[0] == "--run" for word in words):
        name = "npm"
    is_known = step.category != "unknown" or (step.program is not None and step.name != name)
    if (tasks := TASKS.get(name)) and not (tasks.yields and is_known):
        named = [*_settings(step), *(() if step.understood else _flag_values(words))]
        _note_tasks(tasks, words, [] if "package.json" in tasks.names else named, folders, findings)
    # With no script of that name, a package manager runs the program.
    if verbs and verbs[0].path == ("run",) and (inner := TASKS.get("".join(verbs[0].rest[:1]))):
        _note_tasks(inner, words, [], folders, findings)
    is_tool = (name == "go" and "run" not in words) or (name in ("bun", "deno") and "test" in words[:1])
    if name in _INTERPRETERS and not is_tool:
        for base in folders:
            _note_script(name, words, base, findings, sure=step.understood)


def note_named(step: Step, findings: Findings) -> None:
    """A word whose meaning is not known may say what runs, so each file or module it names is digested."""
    known, places = set(map(id, findings.operands)), findings.places
    named = [place for place in findings.paths if id(place) not in known]
    if step.opaque or step.variables:
        words, folders = [word.text for word in step.opaque], _folders(step.folder, step, findings)
        matches = (
            each for word in step.opaque if word.glob for each in places.expand(word.text, step.folder)
        )
        named += (places.find(word, step.folder) for word in (*matches, *_settings(step)))
        named += (places.find(word, base) for base in folders[1:] for word in words)
        _note_modules(words, folders, findings)
        if step.program is None:  # It may start the code or the built program that it names.
            files = (places.find(word, step.folder) for word in words if _names_code(word))
            findings.scripted |= any(place.kind != "dir" for place in files)
    note_unless_data(named, findings)


def note_unless_data(named: Iterable[Place], findings: Findings) -> None:
    for place in named:
        folder, name = os.path.split(place.path)
        if place.kind != "file" or not findings.places.inside(place.path) or TRUSTED_FOLDER.fullmatch(folder):
            continue
        if not (INERT.search(name) or (TEST_FILE.search(name) and is_source(name))):
            note_file(place.path, "/", findings)


def _names_code(word: str) -> bool:
    name = os.path.basename(word)
    is_path = is_source(name) or ("/" in word and ":" not in word)
    return is_path and not (INERT.search(name) or TEST_FILE.search(name))


def _runs_tasks(name: str, verb: Verb) -> bool:
    builds = name not in ("docker", "podman") or not _BUILDS.isdisjoint(verb.path)
    return builds and verb.category != "read-only"


def _settings(step: Step) -> list[str]:
    """The paths that its variables may hold, as a list or among flags."""
    return [
        piece for value in step.variables for word in value.split()[:MAX_PIECES] for piece in pieces(word)
    ]


def _flag_values(words: Sequence[str]) -> Iterator[str]:
    """All that may be the value of a flag, however that is abbreviated, clustered or attached."""
    for word, following in pairwise((*takewhile("--".__ne__, words), "")):
        if "=" in word:
            yield word.partition("=")[2]
        elif word[:1] == "-" and (following[:1] not in "-" or following == "-"):
            yield following
        if cluster := _CLUSTER.match(word):
            yield from filter(None, (word[at:] for at in range(2, cluster.end() + 1)))


def _folders(folder: str, step: Step, findings: Findings) -> list[str]:
    """Its own folder, each that a flag or a variable names, and each package of a manager that starts it."""
    folders = [folder]
    flags = () if step.understood else _flag_values([word.text for word in step.opaque])
    for value in (
        *(each for each in _settings(step) if each[0] != "/" or findings.places.inside(each)),
        *flags,
    ):
        for base in dict.fromkeys((folder, folders[-1])):
            place = findings.places.find(value, base)
            if place.kind == "dir" and place.path not in folders:
                folders.append(place.path)
    packages = (os.path.dirname(path) for path in findings.runs if path.endswith(_MANIFESTS))
    return list(dict.fromkeys((*folders, *packages)))


def _note_modules(words: Sequence[str], folders: list[str], findings: Findings) -> None:
    """`-m name`, for Python and whatever starts it."""
    for word, following in pairwise((*words, "")):
        if (found := _MODULE_FLAG.fullmatch(word)) and (module := (found[1] or following).replace(".", "/")):
            for top in {*folders, *(f"{folder}/src" for folder in folders)}:
                for end in (".py", "/__main__.py"):
                    findings.scripted |= note_file(f"{top}/{module}{end}", "/", findings) is not None


def _note_script(name: str, words: Sequence[str], folder: str, findings: Findings, *, sure: bool) -> None:
    """The first word that names a file, and any that a flag loads before it."""
    for before, word in pairwise(("", *words)):
        if name in _PYTHONS and MODULE.fullmatch(word):
            return _note_modules(words[words.index(word) :][:2], [folder], findings)
        is_flag = word[:1] == "-"
        package = _go_package(word, folder, findings.places) if name == "go" and not is_flag else []
        for file in package:
            findings.scripted |= note_file(file, "/", findings) is not None
        if package and before[:1] != "-":
            return None
        for value in _flag_values([word]) if is_flag else [word] * (word != "run"):
            found = _note_source(value, _INTERPRETERS[name], folder, findings)
            findings.scripted |= found or (not is_flag and "." in value)
            if found and not is_flag and (before[:1] != "-" or (sure and before not in ("-W", "-X"))):
                return None
    return None


def _note_source(name: str, endings: str, folder: str, findings: Findings) -> bool:
    if note_file(name, folder, findings) is not None:
        return True
    places, names = findings.places, [name + end for end in endings.split()]
    if (place := places.find(name, folder)).kind == "dir":
        main = _table(places.text(f"{place.path}/package.json", MAX_FILE) or "{}", "main")
        names += (f"{name}/{start}" for start in (*_STARTS, *([main, f"{main}.js"] if main else ())))
    elif has_wildcard(name):
        names += places.expand(name, folder)
    return [note_file(each, folder, findings) for each in names].count(None) < len(names)


def _go_package(word: str, folder: str, places: Places) -> list[str]:
    """The files of a package that is named by its folder, or by its path in the module."""
    package = places.find(word, folder).path
    for top in (places.root, folder):
        module = _GO_MODULE.search(places.text(f"{top}/go.mod", MAX_FILE) or "")
        if module and within(word, module[1]):
            package = top + word.removeprefix(module[1])
    return [f"{package}/{name}" for name in places.expand("*.go", package) if not name.endswith("_test.go")]


def _note_tasks(
    tasks: Tasks, words: Sequence[str], named: list[str], folders: list[str], findings: Findings
) -> None:
    places, endings = findings.places, ("", *tasks.endings.split())
    if not _STDIN.isdisjoint(named):
        findings.refuse("may take its tasks from its input")
    pending = [(name + end, folder) for name in named for end in endings for folder in folders]
    reaches = tasks.reaches is None or tasks.reaches.search(" ".join(words)) is not None
    top = top_of(places.root, places) or places.root
    for folder in folders:
        while True:
            pending += ((name, folder) for name in tasks.names.split())
            if folder in ("/", top):
                break
            folder = os.path.dirname(folder)
    matched: set[tuple[str, str]] = set()  # A file's own name may look like a glob.
    while pending and len(findings.runs) <= MAX_FILES and not places.exhausted:
        name, folder = pending.pop()
        if has_wildcard(name) and (name, folder) not in matched:
            findings.awaited.append(os.path.join(folder, name))
            matches = [(match, folder) for match in _matches(name, folder, places)]
            matched.update(matches, [(name, folder)])
            pending += matches
            continue
        if not (text := note_file(name, folder, findings)):
            continue
        scripts = str(_table(text, "scripts")).replace("'", '"') if name.endswith("package.json") else text
        reaches = reaches or (tasks.reaches is not None and tasks.reaches.search(scripts) is not None)
        if tasks.includes and (others := _included(text, tasks.includes)):
            bases = {*folders, folder, os.path.dirname(places.find(name, folder).path)}
            pending += ((other + end, base) for other in others for end in endings for base in bases)
        elif name == "package.json":
            pending += ((f"{member}/package.json", folder) for member in _members(text, folder, places))
    if tasks.kind and reaches:
        _note_all(tasks.kind.split(), findings)


def _included(text: str, includes: re.Pattern[str]) -> set[str]:
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    lines = includes.findall(text)
    assigned = dict(_ASSIGNED.findall(text)) if lines else {}
    filled = (_filled(line, assigned) for line in lines)
    names = {name for line in filled for name in (*_INCLUDED.findall(line), *line.split())}
    return names | {name.removeprefix("*/") for name in names}


def _note_all(globs: list[str], findings: Findings) -> None:
    places = findings.places
    folders = [places.root]
    for _ in range(MAX_LEVELS):
        entries = [entry for folder in folders for entry in places.walk(folder)]
        for entry in entries:
            if any(fnmatchcase(entry.name.lower(), glob) for glob in globs):
                note_file(entry.path, "/", findings)
        ours = (entry for entry in entries if entry.name[0] != "." and entry.name not in NOT_OURS)
        folders = [entry.path for entry in ours if entry.is_dir(follow_symlinks=False)]
    if places.overrun:
        findings.refuse("has too many folders to look for its task files in")


def _filled(line: str, assigned: dict[str, str]) -> str:
    """With the values of make's variables, or a star for one that the file does not simply set."""
    for _ in range(2):
        line = _VARIABLE.sub(lambda found: assigned.get(found[1], "*")[:256], line)
    return _VARIABLE.sub("*", line)


def _matches(glob: str, folder: str, places: Places) -> list[str]:
    found = [each for each in places.expand(glob, folder) if "node_modules/" not in each]
    if glob == "*.go":
        texts = {name: places.text(f"{folder}/{name}", MAX_FILE) for name in found}
        return [name for name, text in texts.items() if text is None or MAGE_TAG.search(text)]
    return found


def _members(manifest: str, folder: str, places: Places) -> list[str]:
    """The packages of a monorepo, whose scripts its own may run."""
    listed = _table(manifest, "workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    globs = [glob for glob in listed if isinstance(glob, str)] if isinstance(listed, list) else []
    globs += _MEMBER.findall(places.text(f"{folder}/pnpm-workspace.yaml", MAX_FILE) or "")
    return list({glob.replace("**", stars) for glob in globs for stars in ("*", "*/*")})


def _table(manifest: str, name: str) -> object:
    try:
        return json.loads(manifest.removeprefix("\ufeff")).get(name)
    except (ValueError, AttributeError, RecursionError):
        return manifest


def note_file(name: str, folder: str, findings: Findings) -> str | None:
    """Returns its text, "" if it was noted before or is no text, or None if there is no such file."""
    places = findings.places
    place = places.find(name, folder)
    if place.kind in ("missing", "dir"):
        findings.awaited.append(place.path)
        return None
    if place.path in findings.runs:
        return ""
    readable = place.kind == "file" and len(findings.runs) < MAX_FILES
    content = places.content(place.path, 3) if readable else None
    # A compiled program changes with each build, as the source does that `cargo run` builds.
    if content is not None and not content.startswith(_COMPILED):
        content = places.content(place.path, MAX_FILE)
    if content is None or len(content) > MAX_FILE:
        findings.refuse(UNREAD)
        return ""
    text = os.fsdecode(content)
    if os.path.basename(name) in ("package.json", "composer.json"):
        content = json.dumps(_table(text, "scripts"), sort_keys=True).encode()
    findings.runs[place.path] = hashlib.sha256(content).hexdigest()
    return text
