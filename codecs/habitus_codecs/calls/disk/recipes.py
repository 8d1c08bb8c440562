"""The command lines that a task runs, from the text of the file that defines it. Nothing here does I/O.

Each format is read only as far as is needed to find a task, its commands and the tasks that it calls. Where
that is unclear, more tasks are taken to be called.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

# With one of these in a command, any of its words may be another task of the same file.
_RUNNER = re.compile(
    r"""(?<![\w-])(?:
        p?npm | yarn | bun | nr | run-[sp] | npm-run-all2? | concurrently | turbo | nx | lerna | composer
      | g?make | just | task | mise | poe | pdm | hatch | rye | pixi | pipenv
    )(?![\w-]) | --run\b | npm_execpath | \bMAKE\b | ^@""",
    re.VERBOSE,
)
_WORD = re.compile(r"[^\s'\"`;&|()=,\[\]{}]+")
_RUNNER_PREFIX = re.compile(r"^(?:@|(?:p?npm|yarn|bun|deno|node):)")
_PATTERN_ARGUMENT = re.compile(r"""\b(?:run|run-script|run-[sp]|task)\s+(?:-\S++\s++){0,8}["']?[/$`]""")

_MAKE_RULE = re.compile(r"@?([^\s:=#][^:=#]*+)::?(?!:?=)([^;#]*)(?:;(.*))?")
_JUST_RULE = re.compile(r"""@?([\w-]+)(?:"[^"]*"|'[^']*'|[^:"'])*+:(?!=)([^#]*)()""")
_JUST_ALIAS = re.compile(r"^alias +([\w-]+)\s*:=", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^(?:export +|override +)?(\w+)[ \t]*[:?]*=[ \t]*(.*)", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"\$\$|\$[({](\w+)[)}]")
_JUST_VARIABLE = re.compile(r"\{\{\s*+\.?(\w*+)[^{}]*+\}\}")
_BUILT_IN = {"RM": "rm -f", "MAKE": "make"}
_YAML_KEY = re.compile(r"""\s*+(?:-\s++)?["']?([\w:.*-]+?)["']?:(?:\s+|$)""")
_TOML_TABLES = ("tasks", "scripts", "alias")
_TOML_COMMANDS = ("run", "cmd", "shell", "sequence", "composite", "chain", "script")
_TOML_PROSE = ("description", "help")


class Recipe(Struct, frozen=True):
    """One task."""

    commands: tuple[str, ...]
    needs: tuple[str, ...] = ()  # the tasks that run with it, by name or by glob
    text: str = ""  # what else defines it


Recipes = Mapping[str, Recipe]


def reached(recipes: Recipes, targets: Iterable[str]) -> list[str]:
    """Return the targets that exist, and every task that one of them runs in turn."""
    wanted, found = list(dict.fromkeys(targets)), []
    seen = set(wanted)
    patterns = [name for name in recipes if "%" in name or "*" in name]
    for target in wanted:
        names = [name for name in patterns if fnmatchcase(target, name.replace("%", "*"))]
        if "*" in target:
            names += (name for name in recipes if fnmatchcase(name, target))
        if target in recipes:
            found.append(target)
            names += recipes[target].needs
        wanted += (name for name in dict.fromkeys(names) if name not in seen)
        seen.update(names)
    return found


def called(commands: Iterable[str]) -> tuple[str, ...]:
    """Return the words of these commands that may name another task.

    `*` stands for a name that is computed.
    """
    words: list[str] = []
    for command in filter(_RUNNER.search, commands):
        words += (_RUNNER_PREFIX.sub("", word) for word in _WORD.findall(command))
        if _PATTERN_ARGUMENT.search(command):
            words.append("*")
    return tuple(words)


def of_scripts(table: Mapping[str, object]) -> Recipes:
    """Read the `scripts` of a package.json or a composer.json, or the `tasks` of a deno.json."""
    return {name: _entry(name, value, ("command",)) for name, value in table.items()}


def package_tables(package: str, names: str) -> str:
    """Return, as text, the tables of a package.json whose names match a regular expression.

    If the file cannot be parsed, all of it is returned.
    """
    try:
        tables = sorted(json.loads(package).items())
    except (ValueError, AttributeError, RecursionError):
        return package
    return " ".join(json.dumps(table, sort_keys=True) for table in tables if re.fullmatch(names, table[0]))


def of_toml(text: str) -> Recipes:
    """Read the task tables of mise, poe, taskipy, pdm, hatch, rye, pixi, pipenv and cargo, at any depth."""
    recipes: dict[str, Recipe] = {}
    tables = [tomllib.loads(text)]
    for table in tables:
        for key, value in table.items():
            if not isinstance(value, dict) or key == "project":
                continue
            if key not in _TOML_TABLES:
                tables.append(value)
                continue
            for name, entry in value.items():
                _add(recipes, name, _entry(name, entry, _TOML_COMMANDS))
    return recipes


def _entry(name: str, value: object, command_keys: tuple[str, ...]) -> Recipe:
    """Read a task that is a command, a list of commands or a table. Its `pre` and `post` tasks run with it.

    In a table, the commands are under `command_keys`.
    """
    fields = value if isinstance(value, dict) else {command_keys[0]: value}
    commands = [line for key in command_keys for line in _command_lines(key, fields.get(key))]
    # Any other text in a table may be a task that it depends on, and so may a command's first word.
    others = (text for key, field in fields.items() if key not in _TOML_PROSE for text in _strings(field))
    firsts = (text.split()[0] for text in others if text.strip()) if command_keys is _TOML_COMMANDS else ()
    depends = _strings(fields.get("dependencies"))
    hooks = (f"pre{name}", f"post{name}", f"pre_{name}", f"post_{name}")
    return Recipe(tuple(commands), (*hooks, *firsts, *depends, *called(commands)), repr(value))


def _command_lines(key: str, value: object) -> list[str]:
    """Return the shell lines under one key of a task. A list under `cmd` is the words of one command."""
    lines = list(_strings(value))
    return [shlex.join(lines)] if key == "cmd" and isinstance(value, list) else lines


def _strings(value: object) -> Iterator[str]:
    """Yield every string in a parsed value, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def of_makefile(text: str) -> Recipes:
    """Read a makefile's rules, with its simple variables filled in. The task named "" is the default one."""
    text = re.sub(r"\\\r?\n[ \t]*", " ", text)
    values = _BUILT_IN | dict(_ASSIGNMENT.findall(text.replace("\r", "")))

    def fill(found: re.Match[str]) -> str:
        """Return a variable's value. An unknown variable stays as a shell's, and `$$` stays as it is."""
        return values.get(found[1], f"${{{found[1]}}}")[:512] if found[1] else found[0]

    lines = (_MAKE_VARIABLE.sub(fill, _MAKE_VARIABLE.sub(fill, line)[:8192]) for line in text.splitlines())
    recipes = _rules((line.replace("$$", "$") for line in lines), _MAKE_RULE, "\t")
    if goal := re.search(r"^\.DEFAULT_GOAL\s*[:?]*=\s*(\S+)", text, re.MULTILINE):
        recipes[""] = Recipe((), (goal[1],))
    return recipes


def of_justfile(text: str) -> Recipes:
    """Read a justfile's recipes and aliases, with its simple variables filled in."""
    text = _JUST_ALIAS.sub(r"\1:", re.sub(r"\\\r?\n[ \t]*", " ", text))
    values = {name: value.strip("\"' ") for name, value in _ASSIGNMENT.findall(text.replace("\r", ""))}
    text = _JUST_VARIABLE.sub(lambda found: values.get(found[1], "${value}")[:512], text)
    return _rules(text.splitlines(), _JUST_RULE, " \t")


def _rules(lines: Iterable[str], rule: re.Pattern[str], indents: str) -> dict[str, Recipe]:
    """Read rules of the form `targets: needs`, each with its commands on the indented lines below it.

    The first ordinary target becomes the default task, which is named "".
    """
    rules: list[tuple[list[str], list[str], list[str]]] = []
    for line in lines:
        if line[:1] and line[0] in indents:
            if rules:
                rules[-1][2].append(line)
        elif found := rule.match(line[:8192]):
            rules.append((found[1].split(), _WORD.findall(found[2]), [found[3] or ""]))
    recipes: dict[str, Recipe] = {}
    for targets, needs, body in rules:
        stripped = (line.strip().lstrip("@+- ") for line in body)
        commands = tuple(line for line in stripped if line and not line.startswith("#"))
        for target in (each for each in targets if each != ".PHONY"):
            _add(recipes, target, Recipe(commands, (*needs, *called(commands))))
            if not target.startswith(".") and "%" not in target:
                recipes.setdefault("", Recipe((), (target,)))
    return recipes


def of_taskfile(text: str) -> Recipes:
    """Read a Taskfile's tasks, which are told by their indentation.

    Every value in a task but prose is a command.
    """
    body = re.search(r"^tasks:.*\n((?:[ \t#].*\n?|\r?\n)*+)", text, re.MULTILINE)
    lines = [line for line in (body[1] if body else "").splitlines() if line.strip()[:1] not in "#"]
    depth = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    tasks: dict[str, list[str]] = {}
    current: list[str] = []
    for line in lines:
        key = _YAML_KEY.match(line)
        if key and not line[depth:].startswith(" "):
            current = tasks.setdefault(key[1], [])
        value = line[key.end() :] if key else line.strip().removeprefix("- ")
        if value.strip("|>- ") and not (key and key[1] in ("desc", "summary", "prompt", "msg")):
            current.append(_JUST_VARIABLE.sub("${value}", _unquoted(value.strip())))
    recipes = {name: Recipe(tuple(values), _called_in_yaml(values)) for name, values in tasks.items()}
    return recipes | {"": Recipe((), ("default",))}


def _called_in_yaml(values: list[str]) -> tuple[str, ...]:
    """Return the names of the tasks that a Taskfile's task may call: its lone words, its lists and its
    commands'.
    """
    names = (value for value in values if value.startswith(("[", "{")) or " " not in value)
    return (*(word for value in names for word in _WORD.findall(value)), *called(values))


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def _add(recipes: dict[str, Recipe], name: str, recipe: Recipe) -> None:
    """Add a task. If one has that name already, the two are merged."""
    known = recipes.get(name, Recipe(()))
    recipes[name] = Recipe(
        known.commands + recipe.commands, known.needs + recipe.needs, known.text + recipe.text
    )
