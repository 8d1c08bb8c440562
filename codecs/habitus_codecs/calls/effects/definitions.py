"""Tie each check to its own definition, and each task to the project's state.

This is the costly part of reading a line, so it is done last, and only for a line that could be learned.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ..disk import Definition, Disk, Place
from ..disk.names import is_source
from ..invoke.command import TRUSTED_FOLDER, is_stub
from ..invoke.sorts import installs, is_check, task_names, verb_of
from ..records.effects import NOTHING, Effects, refused, total
from ..records.refusals import Refusal
from ..records.steps import Segment, Step
from ..records.syntax import texts
from . import paths
from .operands import TEST_FILE
from .recipes import of_recipes

# No program runs these, and many write them.
INERT = re.compile(
    r"\.(?:log|out|txt|mdx?|rst|csv|jsonl|html|png|jpe?g|svg|pdf|db|sqlite3?|zip|gz|tar)$", re.I
)

_STANDARD_INPUT = re.compile(r"(?:^|=|^-[A-Za-z]+)(?:-|/dev/stdin|/dev/fd/0)$")
_RUN_NOTHING = ("read-only", "file-edit", "delete", "git-local", "git-push")
# A package manager runs these scripts by itself when it installs, packs or publishes.
_LIFECYCLE = ("install", "prepare", "pack", "prepublishOnly")
_MODULE = re.compile(r"(?:-[A-Za-z]*?m|--module=?)([\w.]*)")


class _Context(Struct, frozen=True):
    """What the rest of the line means for one step.

    Attributes:
        inputs: The files that the line has named so far, without writing them.
        rewritten: Whether an earlier command may write what defines this one.
    """

    inputs: tuple[Place, ...]
    rewritten: bool


def ground(disk: Disk, segments: Sequence[Segment]) -> tuple[list[Segment], Effects]:
    """The segments with their digests, and the refusals that looking for those has added."""
    grounded: list[Segment] = []
    added: list[Effects] = []
    written = {
        touch.place.path
        for segment in segments
        for touch in segment.effects.touches
        if touch.access == "write"
    }
    context = _Context((), rewritten=False)
    for segment in segments:
        named = (touch.place for touch in segment.effects.touches if touch.place.kind == "file")
        context = replace(
            context, inputs=(*context.inputs, *(place for place in named if place.path not in written))
        )
        results = [_ground(disk, step, segment, context) for step in segment.steps]
        added.append(total(effects for _, effects in results))
        grounded.append(
            replace(segment, steps=tuple(step for step, _ in results), effects=segment.effects + added[-1])
        )
        context = replace(context, rewritten=context.rewritten or _writes_anything(segment))
    return grounded, total(added)


def _writes_anything(segment: Segment) -> bool:
    """A task file may include a new file by a glob, so only a log or the like is known not to be one."""
    if any(
        step.invocation.name == "mkdir"
        or (step.invocation.usage.category == "file-edit"
        and step.basis == "check")
        for step in segment.steps
    ):
        return False
    written = (touch.place for touch in segment.effects.touches if touch.access == "write")
    return any(not INERT.search(place.path) for place in written)


def _ground(disk: Disk, step: Step, segment: Segment, context: _Context) -> tuple[Step, Effects]:
    if step.basis not in ("call", "check", "task"):
        return step, NOTHING
    if step.invocation.shell[:1] in (("source",), (".",)):
        activate = disk.find(step.invocation.words[0].text, step.folder)
        return _with_definition(disk, replace(step, basis="call"), [], [activate.path])
    if step.invocation.program.tasks and _reads_tasks_from_input(step):
        return step, refused(Refusal.TASKS_FROM_INPUT)
    definitions = list(_definitions(disk, step))
    if any(definition.why for definition in definitions):
        return step, refused(Refusal.DEFINITION_UNREAD)
    of_commands = of_recipes(
        disk, step, definitions, lenient=step.basis == "call" or is_check(step.invocation)
    )
    is_open = not all(each.complete for each in definitions) or (context.rewritten and bool(definitions))
    reaches_out = not of_commands.categories.isdisjoint({"publish", "git-push"})
    if step.basis == "task" or (step.basis == "check" and (is_open or reaches_out)):
        step, effects = _with_state(disk, step, definitions, context)
    else:
        step, effects = _with_definition(disk, step, definitions, _steering_files(disk, step, segment))
    return step, effects + refused(*of_commands.refusals)


def _with_definition(
    disk: Disk, step: Step, definitions: list[Definition], files: list[str]
) -> tuple[Step, Effects]:
    digests = [definition.digest for definition in definitions if definition.found or step.basis == "check"]
    if files:
        digests.append(disk.digest(files).value)
    return replace(step, definition=tuple(digests)), NOTHING if all(digests) else refused(
        Refusal.DEFINITION_UNREAD
    )


def _with_state(
    disk: Disk, step: Step, definitions: list[Definition], context: _Context
) -> tuple[Step, Effects]:
    """What it names counts even if git ignores it, or if it lies outside the project."""
    named = {place.path for place in context.inputs if not place.path.endswith((".log", ".out"))}
    state = disk.state(step.folder, named.union(_implied_files(disk, step)))
    if not state.value:
        return replace(step, basis="task"), refused(Refusal.STATE_UNKNOWN)
    digests = (state.value, *(definition.digest for definition in definitions))
    return replace(step, basis="task", state=" ".join(digests)), NOTHING


def _reads_tasks_from_input(step: Step) -> bool:
    tasks, words = step.invocation.program.tasks, texts(step.opaque)
    return bool(tasks and tasks.files) and any(_STANDARD_INPUT.search(word) for word in words if word != "--")


def _definitions(disk: Disk, step: Step) -> Iterator[Definition]:
    """A flag that is not understood may name the runner's folder or its file, so each is tried as both."""
    invocation, tasks = step.invocation, step.invocation.program.tasks
    if tasks is None or (step.basis == "call" and not tasks.manifest):
        return
    named = (
        []
        if invocation.understood or not tasks.movable
        else [touch.place for touch in step.effects.touches if touch.certainty == "maybe"]
    )
    folders = dict.fromkeys((step.folder, *(place.path for place in named if place.kind == "dir")))
    names = _scripts(step)
    everywhere = tasks.everywhere or _may_reach_packages(step)
    for folder in folders:
        for name in names if tasks.manifest else ():
            yield disk.script(name, folder, manifest=tasks.manifest, everywhere=everywhere)
        if tasks.files:
            files = (*tasks.files.split(), *(place.path for place in named if place.kind == "file"))
            yield disk.task_file(files, folder, names, kin=tasks.kin.split())


def _scripts(step: Step) -> tuple[str, ...]:
    invocation = step.invocation
    if step.basis != "call":
        return task_names(invocation)
    verb = verb_of(invocation)
    return (*verb.path[:1], *_LIFECYCLE) if verb and verb.category != "read-only" else ()


def _may_reach_packages(step: Step) -> bool:
    catalogue = step.invocation.program.catalogue
    words = set(texts(step.opaque)).union(value.shown for value in step.operands)
    if catalogue is None:
        return False
    selectors = {*catalogue.passes, *step.invocation.program.globals.packages, "--workspaces"}
    return step.invocation.in_packages or any(word.partition("=")[0] in selectors for word in words)


def _steering_files(disk: Disk, step: Step, segment: Segment) -> list[str]:
    """The files that may say what a check or a call does: its stub, and what unknown words name."""
    invocation = step.invocation
    if invocation.usage.category in _RUN_NOTHING and not invocation.usage.obeys and step.basis != "check":
        return []
    words = texts(step.opaque) if invocation.usage.obeys is False else texts(invocation.rest)
    if step.basis == "check":
        # Its operands are the source, which may change.
        words = tuple(
            word
            for before, word in pairwise(("", *words))
            if before.startswith("-") or word.startswith(("-", "@"))
        )
    words += texts(invocation.options.given("word")) if installs(invocation) else ()
    certain = [
        *texts(invocation.variables),
        *(word for word in words if word.startswith("@") or installs(invocation)),
    ]
    files = [place for place in _files(disk, words, step.folder) if not _is_data(place.path)]
    files += _files(disk, certain, step.folder)
    stubs = [each.word.text for each in invocation.lead if each.kind == "program" and is_stub(each.word.text)]
    fed = [each.target for each in segment.files if each.operator == "<" and not _is_data(each.target)]
    return [
        *(place.path for place in files if disk.inside(place.path)),
        *(disk.find(stub, step.folder).path for stub in stubs),
        *fed,
    ]


def _files(disk: Disk, words: Sequence[str], folder: str) -> list[Place]:
    places = (disk.find(piece, folder) for word in words for piece in paths.pieces(word))
    return [
        place
        for place in places
        if place.kind == "file" and not TRUSTED_FOLDER.fullmatch(os.path.dirname(place.path))
    ]


def _is_data(path: str) -> bool:
    name = os.path.basename(path)
    return bool(INERT.search(name) or (TEST_FILE.search(name) and is_source(name)))


def _implied_files(disk: Disk, step: Step) -> Iterator[str]:
    """The code that a word stands for without being its path, which matters where git ignores it."""
    words = texts(step.invocation.words[1:])
    for word, following in pairwise((*words, "")):
        if module := _MODULE.fullmatch(word):
            path = os.path.join(step.folder, (module[1] or following).replace(".", "/"))
            yield from (f"{path}.py", f"{path}/__main__.py")
    if "interpreter" in step.invocation.program.traits:
        for word in words[:2]:
            path = disk.find(word, step.folder).path
            yield from (path + end for end in (".js", "/index.js", "/__main__.py", "/main.go"))
