"""A check's own settings. They say which tests it runs or where it writes, so they are its definition."""

import hashlib
import os
import re
from collections.abc import Iterator

from ..disk import Definition, Disk, within
from ..records.program import Program

# Many tools keep their settings in one of these, so only the runner's own sections count there.
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_SECTION_START = re.compile(r"^(?=\[[\w.:\"-]+\][ \t]*(?:[#;].*)?\r?$)", re.MULTILINE)


def settings_of(disk: Disk, program: Program, folder: str) -> Iterator[Definition]:
    """One definition for its settings in the folder and above it, or none if there are no such settings."""
    texts = {path: disk.text(path) for path in _candidates(disk, program, folder)}
    if None in texts.values():
        yield Definition("", (), folder, found=False, why="could not be read")
        return
    own = {path.removeprefix(disk.root): _own_part(program, path, text or "") for path, text in texts.items()}
    if found := sorted(pair for pair in own.items() if pair[1]):
        yield Definition(hashlib.sha256(ascii(found).encode()).hexdigest(), (), folder, found=True)


def _candidates(disk: Disk, program: Program, folder: str) -> Iterator[str]:
    while program.settings:
        for glob in program.settings.split():
            yield from (os.path.join(folder, name) for name in disk.expand(glob, folder))
        if folder == disk.root or not within(folder, disk.root):
            return
        folder = os.path.dirname(folder)


def _own_part(program: Program, path: str, text: str) -> str:
    if os.path.basename(path) not in _SHARED_FILES:
        return text
    name = program.names.split()[0]
    return "\n".join(each.strip() for each in _SECTION_START.split(text) if name in each.partition("\n")[0])
