"""The files that a line names and that may say what a command does, so that their content has to count."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ..disk import Disk
from ..disk.names import is_source
from ..invoke.command import TRUSTED_FOLDER, is_stub
from ..invoke.sorts import installs
from ..records.effects import Run
from ..records.invocation import Invocation
from ..records.steps import Segment, Step
from ..records.syntax import texts
from . import paths
from .operands import TEST_FILE

# No program runs these, and many write them.
_INERT = re.compile(
    r"\.(?:log|out|txt|mdx?|rst|csv|jsonl|html|png|jpe?g|svg|pdf|db|sqlite3?|zip|gz|tar)$", re.I
)
_RUN_NOTHING = ("read-only", "file-edit", "delete", "git-local", "git-push")
_PATH_LIKE = re.compile(r"[\w=~-]*[./][\w./-]*")
_MODULE = re.compile(r"(?:-[A-Za-z]*?m|--module=?)([\w.]*)")
# An interpreter adds one of these to a name that is no file.
_ENDINGS = (".js", "/index.js", "/__main__.py", "/main.go")


def is_inert(path: str) -> bool:
    """Whether a file's name is that of a log, a document or other output that no program runs."""
    return _INERT.search(path) is not None


def inputs_of(disk: Disk, step: Step, so_far: Sequence[Segment], runs: Iterable[Run]) -> set[str]:
    """Return the files that a task's line names so far, and that the commands in its definition name.

    These count for the task's state even if they lie outside the project. Logs, and files that the line
    itself writes, are left out.
    """
    touches = [touch for segment in so_far for touch in segment.effects.touches]
    written = {touch.place.path for touch in touches if touch.access == "write"}
    named = {touch.place.path for touch in touches if touch.place.kind == "file"} - written
    for run in runs:
        named.update(_files(disk, filter(_PATH_LIKE.fullmatch, run.argv), run.folder))
    inputs = {path for path in named if not path.endswith((".log", ".out")) or path.endswith("/a.out")}
    return inputs.union(_implied(disk, step))


def emptied_by(segment: Segment) -> tuple[str, ...]:
    """Return the files that a command's `>` empties before it starts, so that it cannot load them."""
    if len(segment.folders) > 1:  # After a `cd` that may have failed, it is not known which file is meant.
        return ()
    return tuple(each.target for each in segment.files if each.operator in (">", "2>", "&>"))


def _implied(disk: Disk, step: Step) -> Iterator[str]:
    """Yield the files that a word may stand for without being their path, as in `python -m gen` or `node
    web`.
    """
    words = texts(step.invocation.words[1:])
    for word, following in pairwise((*words, "")):
        if module := _MODULE.fullmatch(word):
            path = os.path.join(step.folder, (module[1] or following).replace(".", "/"))
            yield from (f"{path}.py", f"{path}/__main__.py")
    if "interpreter" in step.invocation.program.traits:
        for word in texts(step.invocation.rest[:2]):
            yield from (disk.find(word, step.folder).path + ending for ending in _ENDINGS)


def steering_files(disk: Disk, step: Step, segment: Segment) -> list[str]:
    """Return the files whose content says what a check or a call does.

    They are its own script, what it is fed, and what its variables and its unknown words name.
    """
    invocation = step.invocation
    own = [disk.find(word, step.folder).path for word in _own_scripts(invocation)]
    if step.basis == "call" and invocation.usage.category in _RUN_NOTHING and not invocation.usage.obeys:
        return own
    fed = [each.target for each in segment.files if each.operator == "<"]
    doubtful = [*_files(disk, _doubtful_words(step), step.folder), *fed]
    certain = _files(disk, _certain_words(invocation), step.folder)
    return [*own, *certain, *(path for path in doubtful if not _is_data(path))]


def _own_scripts(invocation: Invocation) -> list[str]:
    """Return the project's scripts that start the command: a virtualenv's `activate`, or a stub such as
    `./gradlew`.
    """
    programs = [each.word.text for each in invocation.lead if each.kind == "program"]
    return programs if invocation.is_sourced else list(filter(is_stub, programs))


def _doubtful_words(step: Step) -> Iterable[str]:
    """Return the words that may name a file of settings.

    A check's operands are the source, which may change, so of a check only the flags and their values count.
    """
    if step.basis != "check":
        return texts(step.invocation.rest if step.invocation.usage.obeys else step.opaque)
    pairs = pairwise(("", *texts(step.opaque)))
    return [
        word for before, word in pairs if word.startswith("-") or (before.startswith("-") and before != "--")
    ]


def _certain_words(invocation: Invocation) -> list[str]:
    """Return the words whose files count whatever their names: variables, `@file`s and an install's
    operands.
    """
    words = (word for word in texts(invocation.rest) if word.startswith("@") or installs(invocation))
    return [*texts(invocation.variables), *words]


def _files(disk: Disk, words: Iterable[str], folder: str) -> list[str]:
    """Return the existing files that these words may name, other than installed programs."""
    places = (disk.find(piece, folder) for word in words for piece in paths.pieces(word))
    files = (place.path for place in places if place.kind == "file")
    return [path for path in files if not TRUSTED_FOLDER.fullmatch(os.path.dirname(path))]


def _is_data(path: str) -> bool:
    """Whether a file is inert or is a test's source, and so cannot be a command's settings."""
    name = os.path.basename(path)
    return is_inert(name) or (TEST_FILE.search(name) is not None and is_source(name))
