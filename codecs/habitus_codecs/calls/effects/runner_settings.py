"""A check's own settings and an install's manifest. They say what the command does, so they define it."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from ..disk import Definition, Disk
from ..disk.names import in_dependencies, is_settings
from ..disk.recipes import package_tables
from ..disk.tasks import MAX_FILES, UNREAD
from ..invoke.sorts import installs
from ..programs import look_up, program_name
from ..records.effects import Run
from ..records.invocation import Invocation
from ..records.program import Program
from ..records.steps import Step
from ..records.syntax import texts

# Many tools keep their settings in one of these, so only a program's own sections count there.
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_SECTION_START = re.compile(
    r"""^(?=[ \t]*\[\[?[ \t]*[A-Za-z][\w.:,*"' -]*\]\]?[ \t]*(?:[#;].*)?\r?$)""", re.MULTILINE
)
_DEPENDENCY_TABLES = r"\w*[dD]ependencies|overrides|resolutions|pnpm"
_SETTINGS_FLAG = re.compile(r"-[cp]|--(?:config(?:uration|-file|-path)?|project|rcfile|settings|workspace)")
# Settings bring in other files by an import, or by a key such as `extends` with a path or a list of paths.
# A call of `path.resolve`, and the "includes" of a JSON file, name the project's source instead.
_REFERENCE = re.compile(
    r"""\b(?:from|import|require|extends?|inherit_from|includes(?!")|preset|path(?!\.))\b["']?[ \t]*[:=(]?
        (?P<paths>\s*\[[^\]]{0,4096} | (?:\s*-[ ].*)+ | [ \t]*[^\s,)]+)""",
    re.VERBOSE,
)
_PATH = re.compile(r"[\w@.-]*[./][\w@./-]*")
_LEFT_OUT_ENDINGS = ("", ".ts", ".mts", ".js", ".mjs", ".cjs", ".json", "/tsconfig.json")
_PLAIN_NAME = re.compile(r"[\w-]+")
_NAMES_PROJECTS = re.compile(r"\b(?:projects|workspace)\b")


def settings_of(disk: Disk, step: Step) -> Iterator[Definition]:
    """Yield the settings of a command's program and of its runners, and the manifest of an install."""
    invocation = step.invocation
    runners = [look_up(program_name(each.word.text)) for each in invocation.lead if each.kind == "program"]
    programs = {each.names: each for each in (*runners, invocation.program) if each.settings}
    for program in programs.values():
        yield from of_program(disk, program, _folders(disk, step), _named_by_flags(disk, step))
    if installs(invocation) and not _names_packages(invocation):
        yield from _of_manifests(disk, invocation.program, step.folder)


def of_unknown_programs(disk: Disk, runs: Iterable[Run]) -> Iterator[Definition]:
    """Yield the settings of the programs that the table lacks, by their customary names.

    So a script that runs `vite build` is tied to `vite.config.ts`.
    """
    for name, folder in sorted({(program_name(run.argv[0]), run.folder) for run in runs}):
        if not look_up(name).names and _PLAIN_NAME.fullmatch(name):
            yield from of_program(disk, Program(names=name, settings=f"{name}.config.* .{name}rc*"), [folder])


def of_program(
    disk: Disk, program: Program, folders: Sequence[str], named: Sequence[str] = ()
) -> Iterator[Definition]:
    """Yield the definitions for all the settings that a program may obey in these folders.

    `named` are the settings files that the program's flags name.
    """
    parts = _own_parts(disk, program, [*disk.files_at_or_above(program.settings.split(), folders), *named])
    yield from _as_definition(disk, parts)
    if parts and program.runs_projects and _name_projects(parts):
        question = ("projects", program.names, disk.checkout_top(folders[0]))
        yield from disk.once(question, lambda: _of_all_projects(disk, program, folders[0]))


def _of_all_projects(disk: Disk, program: Program, folder: str) -> list[Definition]:
    """Return one definition for a test runner's settings files at any depth of the folder's checkout."""
    paths = disk.files_named(program.settings.split(), folder)
    return list(_as_definition(disk, None if paths is None else _own_parts(disk, program, paths)))


def _of_manifests(disk: Disk, program: Program, folder: str) -> Iterator[Definition]:
    """Yield one definition for the packages that a bare install would fetch, if a manifest lists any."""
    parts: dict[str, str] = {}
    for path in disk.files_at_or_above(program.manifests.split(), [folder]):
        if (text := disk.text(path)) is None:
            return _as_definition(disk, None)
        parts[path] = package_tables(text, _DEPENDENCY_TABLES) if path.endswith("/package.json") else text
    return _as_definition(disk, parts)


def _folders(disk: Disk, step: Step) -> list[str]:
    """Return the folders from which a command may look for settings: its own, and those of its paths."""
    places = (touch.place for touch in step.effects.touches if touch.certainty != "guess" and touch.inside)
    folders = (place.path if place.kind == "dir" else os.path.dirname(place.path) for place in places)
    own = (each for each in folders if disk.inside(each) and not _is_installed(disk, each))
    return [step.folder, *own]


def _named_by_flags(disk: Disk, step: Step) -> list[str]:
    """Return the files that follow a flag such as `--config`."""
    words = [piece for word in texts(step.invocation.rest) for piece in word.split("=", 1)]
    places = (
        disk.find(word, step.folder) for flag, word in pairwise(words) if _SETTINGS_FLAG.fullmatch(flag)
    )
    return [place.path for place in places if place.kind == "file"]


def _names_packages(invocation: Invocation) -> bool:
    """Whether an install names its packages. Such an install is pinned to them, and changes the manifest."""
    words = invocation.verb.rest if invocation.verb else texts(invocation.rest)
    return any(not word.startswith("-") and word not in ("install", "sync") for word in words)


def _own_parts(disk: Disk, program: Program, paths: Iterable[str]) -> dict[str, str] | None:
    """Return the program's own part of each file, and of each file that those bring in, by its path.

    Returns None if one of the files cannot be read, or if there are too many.
    """
    parts: dict[str, str] = {}
    pending = list(paths)
    while pending:
        path = pending.pop()
        if path in parts:
            continue
        text = disk.text(path)
        if text is None or len(parts) >= MAX_FILES:
            return None
        parts[path] = _own_part(program, path, text)
        # A plugin that the settings import counts, while all that the plugin imports is the project's source.
        if is_settings(os.path.basename(path)) or os.path.basename(path).startswith("."):
            pending += _brought_in(disk, path, parts[path])
    return parts


def _own_part(program: Program, path: str, text: str) -> str:
    """Return what concerns the program in a settings file. That is all of it, unless tools share the file."""
    name = program.names.split()[0]
    if path.endswith("/package.json"):
        return package_tables(text, rf"{name}(?:Config)?")
    if os.path.basename(path) not in _SHARED_FILES:
        return text
    return "\n".join(each.strip() for each in _SECTION_START.split(text) if _is_own_section(name, each))


def _is_own_section(name: str, section: str) -> bool:
    """Whether a section's header names the program, or a dotted key does, as `ruff.fix` under `[tool]`."""
    header = section.partition("\n")[0]
    dotted_key = rf"^[ \t]*{name}[ \t]*[.=]" if header.strip() == "[tool]" else rf"^[ \t]*tool\.{name}\b"
    return name in header or re.search(dotted_key, section, re.MULTILINE) is not None


def _brought_in(disk: Disk, path: str, settings: str) -> Iterator[str]:
    """Yield the files that a settings file extends or imports, other than installed packages."""
    disk.work(len(settings) >> 8)
    folder = os.path.dirname(path)
    listed = (found["paths"] for found in _REFERENCE.finditer(settings))
    for name in dict.fromkeys(name for paths in listed for name in _PATH.findall(paths)):
        if not disk.spend(1):
            return
        # In TypeScript, an import of `a.js` may mean `a.ts`.
        spellings = [*(name + ending for ending in _LEFT_OUT_ENDINGS), name.removesuffix(".js") + ".ts"]
        existing = (each for each in spellings if disk.status(os.path.join(folder, each)))
        places = (disk.find(each, folder) for each in existing)
        file = next((place.path for place in places if place.kind == "file"), None)
        if file and not _is_installed(disk, file):
            yield file


def _is_installed(disk: Disk, path: str) -> bool:
    return in_dependencies(f"{path.removeprefix(disk.root)}/")


def _name_projects(parts: Mapping[str, str]) -> bool:
    """Whether a test runner's settings list other projects, each of which has settings of its own."""
    return any(_NAMES_PROJECTS.search(f"{os.path.basename(path)} {part}") for path, part in parts.items())


def _as_definition(disk: Disk, parts: Mapping[str, str] | None) -> Iterator[Definition]:
    """Yield one definition for these parts of files, unless all are empty. None means that one is unread."""
    if parts is None:
        yield Definition(why=UNREAD)
    elif found := sorted((path.removeprefix(disk.root), part) for path, part in parts.items() if part):
        yield Definition(digest=hashlib.sha256(ascii(found).encode()).hexdigest(), found=True)
