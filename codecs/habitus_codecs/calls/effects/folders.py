"""The folders that a command reads to any depth, and the places where it may write."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from msgspec.structs import replace

from ..disk import EVERYTHING, Disk, Place, Reach
from ..disk.globs import ending, type_glob
from ..invoke.wrappers import launched
from ..records.effects import NOTHING, Argv, Effects, total
from ..records.invocation import Invocation, Options
from ..records.program import Search
from ..records.syntax import Word, texts
from . import git, paths
from .operands import Context, opened

_FOLDER_MARKS = re.compile(r"^!(?:\*\*/)?|(?<=[^/])/$")
_FIND_WIDENS = frozenset({"-o", "-or", "-not", "!", ","})
_FIND_ACTS = ("-exec", "-ok", "-print")  # A test after one of these does not narrow it.


def reach_of(search: Search, options: Options) -> Reach:
    """Return how a program goes through a folder with these flags.

    With an unknown flag it opens everything.
    """
    if options.unknown:
        return Reach(follows=True)
    widened = {search.widened_by[flag.name] for flag, _ in options.flags if flag.name in search.widened_by}
    reach = EVERYTHING if len(widened) > 1 else next(iter(widened), search.reach)
    only, skips = _grep_filters(options) if search.reach.hidden else _ripgrep_filters(options)
    return replace(reach, only=only, skips=skips, follows=reach.follows or options.has(search.follows_with))


def _grep_filters(options: Options) -> tuple[Argv, Argv]:
    """Return the globs of the only files that grep opens, and those of the folders that it skips.

    BSD's grep matches a glob with the whole path, so only its ending is trusted. After `--exclude`, grep
    reads each file that no glob matches.
    """
    only = () if options.given("without") else tuple(map(ending, texts(options.given("filter"))))
    return only, texts(options.given("skip"))


def _ripgrep_filters(options: Options) -> tuple[Argv, Argv]:
    """Return the globs of the only files that ripgrep opens, and those of the folders that it skips."""
    globs = texts(options.given("filter"))
    only = (
        *(glob for glob in globs if not glob.startswith("!")),
        *map(type_glob, texts(options.given("type"))),
    )
    return only, () if only else tuple(_FOLDER_MARKS.sub("", glob) for glob in globs)


def of_default_folder(context: Context, options: Options, *, piped: bool) -> Effects:
    """Return the effects of reading the working directory, as some programs do when given no path."""
    search, usage = context.usage.search, context.usage
    if search.by_default == "never" and not search.by_default_with:
        return NOTHING
    by_default = search.by_default == "always" or (search.by_default == "unless piped" and not piped)
    reads = (by_default or options.has(search.by_default_with)) and not options.has(usage.lists_with)
    revisions = git.revisions(context, options)
    names_paths = any(word not in revisions for word in options.given("path"))
    if names_paths or not (reads or options.unknown):
        return NOTHING
    folders = {context.there, context.disk.root} if context.is_git else {context.there}
    return total(opened(context, context.disk.find(folder), "read") for folder in sorted(folders))


def of_traits(context: Context, invocation: Invocation) -> Effects:
    """Return what a program reads and writes by its nature, or by a flag that is not described."""
    traits, words = invocation.program.traits, invocation.rest
    compares = any(word.text in context.usage.search.all_with.split() for word in invocation.options.unknown)
    read: Sequence[Word] = ()
    if "copies" in traits or compares:
        read = words[:-1] if invocation.name == "cp" else words
    elif "searches" in traits:
        operands = [word for word in words if not word.text.startswith("-")]
        read = operands if len(operands) > 1 else [Word(".")]
    places = [context.disk.find(word.text, context.folder) for word in read]
    found = [_read_whole(context.disk, place, EVERYTHING) for place in places if place.kind == "dir"]
    if "writes" in traits:
        found += (paths.may_write(context.disk, word.text, context.folder) for word in words)
    return total(found)


def _read_whole(disk: Disk, place: Place, reach: Reach) -> Effects:
    """Return the effects of reading all that is below a folder."""
    return paths.touch(disk, place, "read", certainty="maybe", reach=reach)


def of_doubtful_words(context: Context, invocation: Invocation) -> Effects:
    """Refuse a command if a word whose purpose is not known may name an off-limits place to write."""
    leading = (*invocation.verbs, *texts(invocation.rest))[:1]
    if not invocation.rest or leading == (invocation.program.remote_verbs,):
        return NOTHING
    inside = context.disk.inside(context.there)
    words = _doubtful(context, invocation) if inside else _doubtful_outside(invocation)
    return total(paths.may_write(context.disk, word.text, context.there) for word in words)


def _doubtful(context: Context, invocation: Invocation) -> list[Word]:
    """Return the words that may say where a command writes. After an unknown flag, nearly all of them may."""
    options = invocation.options
    if not options.unknown:
        return [] if context.usage.category == "read-only" else options.given("word", "target")
    harmless = [word for flag, word in options.flags if flag.role in ("text", "count")]
    known = set(map(id, (*harmless, *context.queries)))
    return [word for word in (*invocation.globals, *invocation.rest) if id(word) not in known]


def _doubtful_outside(invocation: Invocation) -> list[Word]:
    """Return the words that may say where a command writes, when it runs outside the workspace.

    There every word would be an off-limits path, so only what looks like a path counts.
    """
    unknown = invocation.options.unknown
    if not unknown and invocation.usage.category == "read-only":
        return []
    return [
        word
        for before, word in pairwise((Word(""), *invocation.rest))
        if word.text.startswith(("/", "~"))
        or (word in unknown and "=" in word.text)
        or (before in unknown and "." in word.text)
    ]


def found_and_read(disk: Disk, pipeline: Sequence[Argv], folder: str) -> Effects:
    """Return the effects of each `find` that hands its files to another program, as if it read them all."""
    found: list[Effects] = []
    for at, argv in enumerate(pipeline):
        feeds_launcher = any(later[:1] in (("xargs",), ("parallel",)) for later in pipeline[at + 1 :])
        if argv[:1] == ("find",) and (feeds_launcher or any(launched(argv))):
            starts = list(takewhile(lambda word: word[:1] not in "-(!", argv[1:])) or ["."]
            found += (_read_whole(disk, disk.find(start, folder), _reach_of_find(argv)) for start in starts)
    return total(found)


def _reach_of_find(argv: Argv) -> Reach:
    """Return which files a `find` picks.

    Its `-name` tests narrow that only if no `-o` or `-not` widens it.
    """
    tests = takewhile(lambda word: not word.startswith(_FIND_ACTS), argv)
    names = tuple(glob for flag, glob in pairwise(tests) if flag in ("-name", "-iname"))
    return Reach(only=names if _FIND_WIDENS.isdisjoint(argv) else (), follows="-L" in argv)
