"""What defines a task: a script with what it calls in the same table, or a runner's task file.

Imports and includes are not followed, since that can never be complete. The project's state covers them.
"""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from fnmatch import translate

from msgspec import Struct

from . import names, recipes
from .files import Files, TooLargeError, relative, upwards, within
from .globs import has_wildcard
from .project import Folder, Project
from .recipes import Recipes
from .state import TOO_LARGE

MAX_FILES = 512
UNREAD = "runs a file that is too large or could not be read"

_OTHER_PACKAGES = re.compile(
    r"\b(?:p?npm|yarn|bun)\b.{0,256}(?:\s(?:-[rFwC]|--(?:recursive|filter|prefix|cwd|dir|ws))\b|workspace|recursive)"
    r"|\b(?:turbo|nx|lerna)\b|\bcd\s.{0,256}\b(?:p?npm|yarn|bun)\b"
)
# With these, a monorepo's runner decides which scripts a script depends on.
_PIPELINES = ("turbo.json", "turbo.jsonc", "nx.json", "project.json", "lerna.json")
# The settings with which a package manager changes how every script is started.
_STARTER = re.compile(
    r"^[ \t]*(?:script[-_]?shell|node[-_]?options|yarn[-_]?path)\b.*", re.IGNORECASE | re.MULTILINE
)
_MANAGER_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_JSON_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*[\]}])', re.DOTALL)
_INCLUDE = re.compile(
    r"""^[ \t]*(?:[-s]?includes?|import\??|mod\??|dotenv|extends?|set[ ]dotenv[\w-]*)(?![\w-])
      | (?:\$[({]MAKE[)}]|\bg?make|\bjust|\btask)[ ].{0,256}
        (?<![\w-])-(?:[CfItd]|-dir|-makef|-justf|-taskf|-file)
      | \bcd[ ].{0,256}(?:\bMAKE|\bmake|\bjust|\btask)\b""",
    re.MULTILINE | re.VERBOSE,
)


class Definition(Struct, frozen=True):
    """What a script or a target is defined to do.

    Attributes:
        digest: An unkeyed digest of the definition. It is the same in each worktree that has the same one.
        commands: The shell lines that it runs.
        folder: Where they run.
        found: Whether there is such a script or file.
        why: If it could not be read, this completes "never learned: ...".
        complete: False if it brings in other files, which only the project's state is sure to cover.
    """

    digest: str
    commands: tuple[str, ...]
    folder: str
    found: bool
    why: str = ""
    complete: bool = True


class _UnreadError(Exception):
    """A file that defines the task could not be read."""


def of_script(name: str, folder: str, manifest: str, everywhere: bool, project: Project) -> Definition:
    """The script in the nearest manifest that has it, or with `everywhere` in all the project's manifests."""
    files, top = project.files, project.top(folder)
    try:
        start, table = _nearest(name, upwards(folder, top), manifest, files)
        tables, wanted = {start: table}, [name]
        own = _commands(table, _with_hooks(wanted))
        settings = _starters(start, top, files)
        if everywhere or any(map(_OTHER_PACKAGES.search, own)):
            paths = _files_named((manifest, *_PIPELINES), top, project)
            pipelines = {path: _text(path, files) for path in paths if os.path.basename(path) != manifest}
            tables |= {
                os.path.dirname(path): _scripts(path, files) for path in paths if path not in pipelines
            }
            wanted = _across(tables, wanted, pipelines.values())
            settings += _named(pipelines, top)
    except _UnreadError:
        return Definition("", (), folder, False, UNREAD)
    except TooLargeError:
        return Definition("", (), folder, False, TOO_LARGE)
    run = [
        (_name(where, top), script, table[script])
        for where, table in sorted(tables.items())
        for script in sorted(recipes.reached(table, _with_hooks(wanted)))
    ]
    digest = _digest([settings, [(where, script, recipe.text) for where, script, recipe in run]])
    commands = dict.fromkeys(line for _, _, recipe in run for line in recipe.commands)
    return Definition(digest, tuple(commands), start, bool(run))


def of_task_file(
    globs: Sequence[str], folder: str, targets: Sequence[str], kin: Sequence[str], project: Project
) -> Definition:
    """The runner's files in the folder and above it, with the commands of the targets in them."""
    files, top = project.files, project.top(folder)
    try:
        paths = [path for above in upwards(folder, top) for path in _existing(globs, above, files)]
        if len(paths) > MAX_FILES:
            raise _UnreadError
        texts = {path: _text(path, files) for path in paths}
        includes = any(map(_INCLUDE.search, texts.values()))
        if includes and kin:
            texts |= {path: _text(path, files) for path in _files_named(kin, top, project)}
        tables = {path: _recipes(path, text, files) for path, text in texts.items()}
    except _UnreadError:
        return Definition("", (), folder, False, UNREAD)
    except TooLargeError:
        return Definition("", (), folder, False, TOO_LARGE)
    # Each file has its own default target, but only the nearest file's is run.
    wanted = list(targets) or (recipes.reached(tables[paths[0]], [""])[1:] if paths else [])
    wanted = _across(tables, wanted, ()) if includes else wanted
    commands = dict.fromkeys(line for table in tables.values() for line in _commands(table, wanted))
    start = os.path.dirname(paths[0]) if paths and within(folder, os.path.dirname(paths[0])) else folder
    defining = {path: _defining(path, text) for path, text in texts.items()}
    return Definition(
        _digest(_named(defining, top)), tuple(commands), start, bool(paths), complete=not includes
    )


def _nearest(name: str, folders: list[str], manifest: str, files: Files) -> tuple[str, Recipes]:
    """The first of the folders whose manifest has the script, with its table."""
    for folder in folders:
        table = _scripts(f"{folder}/{manifest}", files)
        if recipes.reached(table, _with_hooks([name])):
            return folder, table
    return folders[0], {}


def _defining(path: str, text: str) -> str:
    """A pyproject.toml changes with each dependency, so there only the tables of tools count."""
    if os.path.basename(path) != "pyproject.toml":
        return text
    return repr(tomllib.loads(text).get("tool"))


def _with_hooks(scripts: Iterable[str]) -> list[str]:
    """npm runs `prestart` even where `start` is only its default."""
    return [prefix + name for name in scripts for prefix in ("", "pre", "post")]


def _commands(table: Recipes, targets: Iterable[str]) -> list[str]:
    return [line for name in recipes.reached(table, targets) for line in table[name].commands]


def _across(tables: dict[str, Recipes], targets: Sequence[str], pipelines: Iterable[str]) -> list[str]:
    """The names that may be run in any of several tables, when a task in one can call a task in another."""
    needs: dict[str, list[str]] = {}
    for table in tables.values():
        for name, recipe in table.items():
            needs.setdefault(name, []).extend(recipe.needs)
    depended = (
        each for text in pipelines for each in re.findall(r'"dependsOn"\s*:\s*\[([^\]]{0,4096})', text)
    )
    first = [name for listed in depended for name in re.findall(r'(?<=["^#])([^"^#]++)"\s*(?:,|$)', listed)]
    merged = {name: recipes.Recipe((), tuple(called)) for name, called in needs.items()}
    return [*targets, *recipes.reached(merged, [*targets, *first])]


def _scripts(path: str, files: Files) -> Recipes:
    text = _text(path, files)
    files.work(len(text) >> 7)
    if path.endswith(("deno.json", "deno.jsonc")):
        text = _JSON_COMMENT.sub(lambda found: found[1] or "", text)
    try:
        manifest = json.loads(text or "{}")
        table = manifest.get("scripts") or manifest.get("tasks") or {}
        # A script that says only `wireit` has its command in a table of that name.
        return recipes.of_scripts({**table, **manifest.get("wireit", {})})
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise _UnreadError from error


def _recipes(path: str, text: str, files: Files) -> Recipes:
    name = os.path.basename(path).lower()
    files.work(len(text) >> 5)
    if name.endswith(".toml") or name == "pipfile":
        try:
            return recipes.of_toml(text)
        except (ValueError, RecursionError) as error:
            raise _UnreadError from error
    if "just" in name:
        return recipes.of_justfile(text)
    if name.endswith((".yml", ".yaml")):
        return recipes.of_taskfile(text)
    is_make = "makefile" in name or name.endswith((".mk", ".mak", ".make"))
    # After `make -f`, a makefile may have any name.
    has_recipes = "\n\t" in text and not names.is_code(name)
    return recipes.of_makefile(text) if is_make or has_recipes else {}


def _starters(folder: str, top: str, files: Files) -> list[tuple[str, str]]:
    paths = (f"{above}/{name}" for above in upwards(folder, top) for name in _MANAGER_SETTINGS)
    return [(_name(path, top), line) for path in paths for line in _STARTER.findall(_text(path, files))]


def _existing(globs: Sequence[str], folder: str, files: Files) -> list[str]:
    """The files with these names. A file's own name may look like a glob."""
    found = [*globs, *(name for glob in globs if has_wildcard(glob) for name in files.expand(glob, folder))]
    paths = (os.path.join(folder, os.path.expanduser(name)) for name in dict.fromkeys(found))
    return [path for path in paths if files.status(path) and not files.can_enter(path)]


def _files_named(globs: Sequence[str], top: str, project: Project) -> list[str]:
    """The project's own files with such names."""

    def enters(folder: Folder, entry: os.DirEntry[str]) -> bool:
        is_own = not (names.in_dependencies(f"{entry.name}/") or folder.ignores(entry.path, is_folder=True))
        return is_own and not project.folder(entry.path).is_top

    pattern = re.compile("|".join(map(translate, globs)), re.IGNORECASE)
    found = sorted(entry.path for _, entry in project.walk(top, enters) if pattern.match(entry.name))
    if len(found) > MAX_FILES:
        raise TooLargeError
    return found


def _text(path: str, files: Files) -> str:
    if (text := files.text(path)) is None:
        raise _UnreadError
    return text


def _name(path: str, top: str) -> str:
    return relative(path, top) if within(path, top) else path


def _named(texts: dict[str, str], top: str) -> list[tuple[str, str]]:
    return sorted((_name(path, top), text) for path, text in texts.items())


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
