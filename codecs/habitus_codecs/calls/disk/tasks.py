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
from typing import NamedTuple

from msgspec import Struct

from . import names, recipes
from .files import Files, TooLargeError, name_from, upwards, within
from .globs import has_wildcard
from .project import Folder, Project
from .recipes import Recipes
from .state import TOO_LARGE

MAX_FILES = 512
UNREAD = "runs a file that is too large or could not be read"

# A script that matches this may run scripts of other packages.
_OTHER_PACKAGES = re.compile(
    r"\b(?:p?npm|yarn|bun)\b.{0,256}(?:\s(?:-[rFwC]|--(?:recursive|filter|prefix|cwd|dir|ws))\b|workspace|recursive)"
    r"|\b(?:turbo|nx|lerna)\b|\bcd\s.{0,256}\b(?:p?npm|yarn|bun)\b"
)
# With these, a monorepo's runner decides which scripts a script depends on.
_PIPELINES = ("turbo.json", "turbo.jsonc", "nx.json", "project.json", "lerna.json")
_DEPENDS_ON = re.compile(r'"dependsOn"\s*:\s*\[([^\]]{0,4096})')
_DEPENDENCY_NAME = re.compile(r'(?<=["^#])([^"^#]++)"\s*(?:,|$)')  # as in "lint", "^build" and "web#build"
# The settings with which a package manager changes how every script is started.
_STARTER = re.compile(
    r"^[ \t]*(?:script[-_]?shell|node[-_]?options|yarn[-_]?path)\b.*", re.IGNORECASE | re.MULTILINE
)
_MANAGER_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_JSON_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*[\]}])', re.DOTALL)
# A task file that matches this brings in another file, or starts its runner on one.
_INCLUDE = re.compile(
    r"""^[ \t]*(?:[-s]?includes?|import\??|mod\??|dotenv|extends?|set[ ]dotenv[\w-]*)(?![\w-])
      | (?:\$[({]MAKE[)}]|\bg?make|\bjust|\btask)[ ].{0,256}
        (?<![\w-])-(?:[CfItd]|-dir|-makef|-justf|-taskf|-file)
      | \bcd[ ].{0,256}(?:\bMAKE|\bmake|\bjust|\btask)\b""",
    re.MULTILINE | re.VERBOSE,
)


class DefinedLine(NamedTuple):
    """A shell line in a definition, and the folder that it starts in."""

    text: str
    folder: str


class Definition(Struct, frozen=True, kw_only=True):
    """Something that says what a command does: a script, a task file, or a program's settings.

    Attributes:
        digest: An unkeyed digest of the definition. It is the same in each worktree that has the same one.
        found: Whether there is such a script or file.
        lines: The shell lines that it runs.
        packages: For a script, the folder of each package in which it was looked for.
        why: If it could not be read, this completes "never learned: ...".
        complete: False if it brings in other files, which only the project's state is sure to cover.
    """

    digest: str = ""
    found: bool = False
    lines: tuple[DefinedLine, ...] = ()
    packages: tuple[str, ...] = ()
    why: str = ""
    complete: bool = True


class _UnreadError(Exception):
    """A file that defines the task could not be read."""


def of_script(name: str, folder: str, manifest: str, everywhere: bool, project: Project) -> Definition:
    """Find the script in the nearest manifest that has it, or with `everywhere` in all the project's."""
    try:
        return _script(name, folder, manifest, everywhere, project)
    except _UnreadError:
        return Definition(why=UNREAD)
    except TooLargeError:
        return Definition(why=TOO_LARGE)


def of_task_file(
    globs: Sequence[str], folder: str, targets: Sequence[str], includable: Sequence[str], project: Project
) -> Definition:
    """Find a runner's files in the folder and above it, and the commands of the targets in them."""
    try:
        return _task_file(globs, folder, targets, includable, project)
    except _UnreadError:
        return Definition(why=UNREAD)
    except TooLargeError:
        return Definition(why=TOO_LARGE)


def files_named(globs: Sequence[str], top: str, project: Project) -> list[str]:
    """Return the project's own files whose names match, at any depth. Raises `TooLargeError` past a limit."""

    def enters(folder: Folder, entry: os.DirEntry[str]) -> bool:
        is_own = not (names.in_dependencies(f"{entry.name}/") or folder.ignores(entry.path, is_folder=True))
        return is_own and not project.folder(entry.path).is_top

    pattern = re.compile("|".join(map(translate, globs)), re.IGNORECASE)
    found = sorted(entry.path for _, entry in project.walk(top, enters) if pattern.match(entry.name))
    if len(found) > MAX_FILES:
        raise TooLargeError
    return found


def _script(name: str, folder: str, manifest: str, everywhere: bool, project: Project) -> Definition:
    """Build a script's definition. In a monorepo, that takes in each package's scripts that it may reach."""
    files, top = project.files, project.top(folder)
    start, own_table = _nearest(name, upwards(folder, top), manifest, files)
    tables, wanted = {start: own_table}, [name]
    settings = _starter_settings(start, top, files)
    if everywhere or any(map(_OTHER_PACKAGES.search, _commands(own_table, _with_hooks(wanted)))):
        paths = files_named((manifest, *_PIPELINES), top, project)
        pipelines = {path: _text(path, files) for path in paths if os.path.basename(path) != manifest}
        tables |= {os.path.dirname(path): _scripts(path, files) for path in paths if path not in pipelines}
        wanted = _reached_across(tables, wanted, pipelines.values())
        settings += _by_name(pipelines, top)
    reached = [
        (package, script, table[script])
        for package, table in sorted(tables.items())
        for script in sorted(recipes.reached(table, _with_hooks(wanted)))
    ]
    texts = [(name_from(package, top), script, recipe.text) for package, script, recipe in reached]
    lines = (DefinedLine(text, package) for package, _, recipe in reached for text in recipe.commands)
    return Definition(
        digest=_digest([settings, texts]),
        found=bool(reached),
        lines=tuple(dict.fromkeys(lines)),
        packages=tuple(tables),
    )


def _task_file(
    globs: Sequence[str], folder: str, targets: Sequence[str], includable: Sequence[str], project: Project
) -> Definition:
    """Build the definition of a runner's targets. The digest is of the files' whole text."""
    files, top = project.files, project.top(folder)
    paths = [path for above in upwards(folder, top) for path in _existing(globs, above, files)]
    if len(paths) > MAX_FILES:
        raise _UnreadError
    texts = {path: _text(path, files) for path in paths}
    includes = any(map(_INCLUDE.search, texts.values()))
    if includes and includable:
        texts |= {path: _text(path, files) for path in files_named(includable, top, project)}
    tables = {path: _recipes(path, text, files) for path, text in texts.items()}
    # Each file has its own default target, but only the nearest file's is run.
    wanted = list(targets) or (recipes.reached(tables[paths[0]], [""])[1:] if paths else [])
    if includes:
        wanted = _reached_across(tables, wanted, ())
    start = os.path.dirname(paths[0]) if paths and within(folder, os.path.dirname(paths[0])) else folder
    lines = (DefinedLine(text, start) for table in tables.values() for text in _commands(table, wanted))
    defining = {path: _defining_part(path, text) for path, text in texts.items()}
    return Definition(
        digest=_digest(_by_name(defining, top)),
        found=bool(paths),
        lines=tuple(dict.fromkeys(lines)),
        complete=not includes,
    )


def _nearest(name: str, folders: list[str], manifest: str, files: Files) -> tuple[str, Recipes]:
    """Return the first of the folders whose manifest has the script, with that manifest's scripts."""
    for folder in folders:
        table = _scripts(f"{folder}/{manifest}", files)
        if recipes.reached(table, _with_hooks([name])):
            return folder, table
    return folders[0], {}


def _defining_part(path: str, text: str) -> str:
    """Return the text that counts of a task file. In a pyproject.toml, that is only the tools' tables."""
    if os.path.basename(path) != "pyproject.toml":
        return text
    return repr(tomllib.loads(text).get("tool"))


def _with_hooks(scripts: Iterable[str]) -> list[str]:
    """Add the `pre` and `post` script of each name. npm runs `prestart` even with no `start` script."""
    return [prefix + name for name in scripts for prefix in ("", "pre", "post")]


def _commands(table: Recipes, targets: Iterable[str]) -> list[str]:
    """Return the shell lines of these targets, and of every task that they run in turn."""
    return [line for name in recipes.reached(table, targets) for line in table[name].commands]


def _reached_across(
    tables: dict[str, Recipes], targets: Sequence[str], pipelines: Iterable[str]
) -> list[str]:
    """Return the names of all tasks that may run, when a task in one table can call a task in another.

    `pipelines` are the texts of files such as turbo.json. Every task that one of them depends on may run.
    """
    needs: dict[str, list[str]] = {}
    for table in tables.values():
        for name, recipe in table.items():
            needs.setdefault(name, []).extend(recipe.needs)
    lists = (listed for text in pipelines for listed in _DEPENDS_ON.findall(text))
    depended_on = [name for listed in lists for name in _DEPENDENCY_NAME.findall(listed)]
    merged = {name: recipes.Recipe((), tuple(called)) for name, called in needs.items()}
    return [*targets, *recipes.reached(merged, [*targets, *depended_on])]


def _scripts(path: str, files: Files) -> Recipes:
    """Parse the scripts of a JSON manifest. A missing manifest has none."""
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
    """Parse a task file in the format that its name suggests. A file of code, such as a noxfile, has none."""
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


def _starter_settings(folder: str, top: str, files: Files) -> list[tuple[str, str]]:
    """Return each package manager's setting that changes how scripts are started, after its file's name."""
    paths = (f"{above}/{name}" for above in upwards(folder, top) for name in _MANAGER_SETTINGS)
    return [(name_from(path, top), line) for path in paths for line in _STARTER.findall(_text(path, files))]


def _existing(globs: Sequence[str], folder: str, files: Files) -> list[str]:
    """Return the files in a folder that have these names. A file's own name may look like a glob."""
    found = [*globs, *(name for glob in globs if has_wildcard(glob) for name in files.expand(glob, folder))]
    paths = (os.path.join(folder, os.path.expanduser(name)) for name in dict.fromkeys(found))
    return [path for path in paths if files.status(path) and not files.can_enter(path)]


def _text(path: str, files: Files) -> str:
    """Return a file's text, or raise `_UnreadError` if it cannot be read."""
    if (text := files.text(path)) is None:
        raise _UnreadError
    return text


def _by_name(texts: dict[str, str], top: str) -> list[tuple[str, str]]:
    """Pair each file's text with its path from the top, in a fixed order."""
    return sorted((name_from(path, top), text) for path, text in texts.items())


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
