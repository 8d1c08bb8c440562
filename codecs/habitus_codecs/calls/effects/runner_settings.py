"""A check's own settings and an install's manifest. They say what it does, so they are its definition."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from functools import partial

from ..disk import Definition, Disk, within
from ..invoke.sorts import installs
from ..programs import look_up, program_name
from ..records.invocation import Invocation
from ..records.program import Program
from ..records.steps import Step
from ..records.syntax import texts

# Many tools keep their settings in one of these, so only the runner's own sections count there.
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_DEPENDENCIES = r"\w*[dD]ependencies|overrides|resolutions|pnpm"
_SECTION_START = re.compile(r"^(?=\[[\w.:\"-]+\][ \t]*(?:[#;].*)?\r?$)", re.MULTILINE)


def settings_of(disk: Disk, step: Step) -> Iterator[Definition]:
    """The settings of its program and of its runner, wherever they look, and an install's manifest."""
    invocation = step.invocation
    targets = (
        place.path if place.kind == "dir" else os.path.dirname(place.path) for place in step.effects.operands
    )
    folders = [step.folder, *filter(disk.inside, targets)]
    runners = [look_up(program_name(each.word.text)) for each in invocation.lead if each.kind == "program"]
    for program in {each.names: each for each in (*runners, invocation.program) if each.settings}.values():
        paths = [path for folder in folders for path in _found(disk, program.settings, folder)]
        yield from _definition(disk, paths, step.folder, partial(_own_part, program))
    if installs(invocation) and not _names_packages(invocation):
        paths = list(_found(disk, invocation.program.manifests, step.folder))
        yield from _definition(disk, paths, step.folder, _dependencies)


def _names_packages(invocation: Invocation) -> bool:
    """Such an install is pinned to them, and itself changes the manifest."""
    words = invocation.verb.rest if invocation.verb else texts(invocation.rest)
    return any(not word.startswith("-") and word not in ("install", "sync") for word in words)


def _definition(
    disk: Disk, paths: list[str], folder: str, part: Callable[[str, str], str]
) -> Iterator[Definition]:
    """One definition for the part that counts of each file, or none if there is no such part."""
    contents = {path: disk.text(path) for path in paths}
    if None in contents.values():
        yield Definition("", (), folder, found=False, why="could not be read")
        return
    own = {path.removeprefix(disk.root): part(path, text or "") for path, text in contents.items()}
    if found := sorted(pair for pair in own.items() if pair[1]):
        yield Definition(hashlib.sha256(ascii(found).encode()).hexdigest(), (), folder, found=True)


def _found(disk: Disk, globs: str, folder: str) -> Iterator[str]:
    """In the folder and above it."""
    while globs:
        for glob in globs.split():
            yield from (os.path.join(folder, name) for name in disk.expand(glob, folder))
        if folder == disk.root or not within(folder, disk.root):
            return
        folder = os.path.dirname(folder)


def _dependencies(path: str, text: str) -> str:
    return _tables(text, _DEPENDENCIES) if path.endswith("/package.json") else text


def _tables(package: str, names: str) -> str:
    """The tables of a `package.json` whose names match. If it cannot be parsed, all of it counts."""
    try:
        tables = json.loads(package.removeprefix("\ufeff")).items()
    except (ValueError, AttributeError, RecursionError):
        return package
    return " ".join(
        json.dumps(pair, sort_keys=True) for pair in sorted(tables) if re.fullmatch(names, pair[0])
    )


def _own_part(program: Program, path: str, text: str) -> str:
    name = program.names.split()[0]
    if path.endswith("/package.json"):
        return _tables(text, name)
    if os.path.basename(path) not in _SHARED_FILES:
        return text
    return "\n".join(each.strip() for each in _SECTION_START.split(text) if name in each.partition("\n")[0])
