"""From an invocation in one folder to its `Step`: the value of each word, the effects, and the basis."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ...config import Category
from ..disk import Disk
from ..invoke.command import only_prints
from ..invoke.matching import has_flag
from ..invoke.options import read_options
from ..invoke.sorts import is_unsettled, sort_of
from ..programs import look_up
from ..programs.github import USUAL_FORMS
from ..records.effects import NOTHING, Access, Effects, categorised, refused, total
from ..records.invocation import Invocation, Lead
from ..records.program import Flag, Usage
from ..records.refusals import Refusal
from ..records.signature import is_plain
from ..records.steps import Basis, Step, Value
from ..records.syntax import Word, texts
from ..sites import Site, site_of
from . import folders, git, paths
from .operands import ACCESS, Context, read_path
from .values import mention, read_value

# With one of these, a script of sed reads or writes a file of its own.
_SED_NAMES_FILE = re.compile(r"(?:^|[;/{0-9$ ])[gpi]*[rRwWe] |^-f|^--file", re.MULTILINE)
# An address in numbers, a name with no domain, or one in a domain that is kept for private use.
_LOCAL_HOST = re.compile(r"(?:[^.]*|.*\.(?:[0-9]\w*|localhost|local|internal|lan|test|arpa))\.?")
_URL_PATTERN = re.compile(r"[?{}\[\]]")


class _Words(Struct, frozen=True, kw_only=True):
    """The words after the verb, once they are read. Most fields become those of `Step`.

    `target` is the task's name in a command that is otherwise pinned whole, and `values` are those of all its
    flags and operands. `pins_all` says that some word, such as a glob, lets none of the others vary.
    """

    effects: Effects
    target: tuple[Value, ...] = ()
    flags: tuple[tuple[Flag, Value | None], ...] = ()
    operands: tuple[Value, ...] = ()
    opaque: tuple[Word, ...] = ()
    values: tuple[Value, ...] = ()
    links: tuple[object, ...] = ()
    understood: bool = False
    may_do_more: bool = False
    pins_all: bool = False


def read_step(
    disk: Disk, invocation: Invocation, folder: str, *, piped: bool = False, all_pinned: bool = False
) -> Step:
    """Read each word of a command that runs in this folder, and decide what its release would rest on.

    `piped` says that its input is a pipe. With `all_pinned`, the line already lets no word vary.
    """
    lead, folder = _read_lead(disk, invocation.lead, folder)
    context = _context(disk, invocation, folder)
    words = _read_words(context, invocation, piped)
    effects = total(
        (*(value.effects for value in lead), folders.of_traits(context, invocation), words.effects)
    )
    category = _category(invocation.usage, words)
    reads_private = category == "read-only" and _opens_private(words, effects)
    all_pinned = all_pinned or reads_private or _pins_every_word(context, invocation, words)
    site = _site(invocation)
    is_local = invocation.is_direct and all(value.local for value in words.values) and not words.may_do_more
    is_site = site is not None and not all_pinned
    return Step(
        invocation=invocation,
        folder=folder,
        basis="site" if is_site else _basis(context, invocation, effects, is_local and not all_pinned),
        category=category,
        effects=effects,
        lead=(*lead, *words.target),
        flags=words.flags,
        operands=words.operands,
        opaque=words.opaque,
        links=words.links,
        may_do_more=words.may_do_more,
        all_pinned=all_pinned,
        reads_private=reads_private,
        filters=is_local and _only_filters(invocation, words),
        site=site,
    )


def _pins_every_word(context: Context, invocation: Invocation, words: _Words) -> bool:
    """Whether none of a command's words may vary, since it runs outside or one word may change the others."""
    runs_outside = not context.disk.inside(context.folder)
    return runs_outside or words.pins_all or words.may_do_more or is_unsettled(invocation)


def _read_lead(disk: Disk, lead: Sequence[Lead], folder: str) -> tuple[list[Value], str]:
    """Return the values of the words before the flags, and the folder that they leave the command in."""
    values: list[Value] = []
    for each in lead:
        text = each.word.text
        if each.kind == "program":
            values.append(_program(disk, each.word, folder))
        elif each.kind == "package":
            values.append(Value("<value>", text, effects=paths.may_write(disk, text, folder)))
        elif each.kind == "folder":
            folder, entered = paths.enter(disk, text, folder)
            values[-1] = replace(values[-1], effects=values[-1].effects + entered)
        else:
            values.append(Value(text, text, hidden=False))
    return values, folder


def _program(disk: Disk, word: Word, folder: str) -> Value:
    """Return the value of a program's word.

    A path is pinned to where it leads, and only a plain name is shown.
    """
    effects = paths.controls(word.text)
    if word.glob or not word.text:
        effects += refused(Refusal.UNSPELLED_PROGRAM)
    where, slash, name = word.text.rpartition("/")
    if not slash:
        is_shown = look_up(name).category is not None or is_plain(name)
        return Value(name if is_shown else "<program>", name, hidden=not is_shown, effects=effects)
    place = disk.find(word.text, folder)
    # The folder counts apart from the target, since every virtualenv's python leads to the same file.
    identity = (disk.find(where or "/", folder).path, name, place.path)
    effects += paths.touch(disk, place, "use", certainty="maybe")
    return Value(f".../{name}" if is_plain(name) else "<program>", identity, effects=effects)


def _context(disk: Disk, invocation: Invocation, folder: str) -> Context:
    """Gather what the words of this command are read against."""
    usage, options, is_git = invocation.usage, invocation.options, invocation.name == "git"
    return Context(
        disk=disk,
        usage=usage,
        folder=folder,
        there=git.git_folder(disk, texts(invocation.globals), folder) if is_git else folder,
        reach=folders.reach_of(usage.search, options),
        follows=options.has(usage.search.follows_with),
        is_git=is_git,
        staging=_staging(invocation),
        queries=_queries(invocation),
    )


def _staging(invocation: Invocation) -> Literal["all", "tracked"] | None:
    """Say which files below a folder git would stage. A forced add obeys no ignore rule, so it gets None."""
    if not invocation.usage.stages:
        return None
    words = texts(invocation.rest)
    if has_flag("-f", words) or has_flag("--force", words):
        return None
    return "tracked" if invocation.verbs == ("commit",) or invocation.options.has("-u") else "all"


def _queries(invocation: Invocation) -> tuple[Word, ...]:
    """Return the words that are small programs, such as jq's, and so name no file."""
    flags = invocation.program.query_flags.split()
    attached = tuple(f"{flag}=" for flag in flags)
    values = [
        word
        for before, word in pairwise(invocation.rest)
        if before.text in flags or word.text.startswith(attached)
    ]
    return (*values, *(() if invocation.options.unknown else invocation.options.given("query")))


def _read_words(context: Context, invocation: Invocation, piped: bool) -> _Words:
    """Read the words after the verb by their roles, and pin whole whatever the table does not account for."""
    usage = invocation.usage
    if not invocation.is_described:
        return _pinned_whole(context, invocation.rest, _Words(effects=NOTHING))
    if "lines" in usage.operands and not (invocation.understood and only_prints(usage, invocation.options)):
        return _read_editor(context, invocation)
    words = _read_described(context, invocation, piped)
    if invocation.understood:
        return _pinned_whole(context, invocation.options.passed, words)
    # Its category still holds, unless a flag that we do not know could make a reader write.
    category = NOTHING if usage.category in (None, "read-only", "build") else categorised(usage.category)
    target = words.operands[:1] if _starts_with_target(invocation) else ()
    words = replace(words, effects=words.effects + category, target=target)
    words = _pinned_whole(context, (*invocation.globals, *invocation.rest), words)
    # The count of the flags before the verb is pinned too, since the verb's place among the words is not.
    return replace(words, links=(*words.links, len(invocation.globals)))


def _starts_with_target(invocation: Invocation) -> bool:
    """Whether the first word after the verb is a task's name, and so cannot be an unknown flag's value."""
    if not invocation.options.operands:
        return False
    role, word = invocation.options.operands[0]
    return role == "target" and word is invocation.rest[0]


def _read_described(context: Context, invocation: Invocation, piped: bool) -> _Words:
    """Read a command that the table of programs describes, and total what it would do.

    The table gives each operand and each flag's value a role, such as a file that is read. `Step` explains
    the fields of the result.
    """
    usage, options = invocation.usage, invocation.options
    flags = [(flag, _flag_value(context, flag, word)) for flag, word in options.flags]
    operands = [read_value(context, role, word) for role, word in options.operands]
    values = (*filter(None, (value for _, value in flags)), *operands)
    # A `--` can change what an operand names, as in `git checkout -- a`, so it stays in a writer's signature.
    if options.dashes is not None and usage.category != "read-only":
        operands.insert(options.dashes, Value("--", "--", hidden=False))
    effects = (
        folders.of_doubtful_words(context, invocation),
        *(value.effects for value in values),
        folders.of_default_folder(context, options, piped=piped),
        git.of_diff(context, options),
        categorised("file-edit") if _writes(invocation) else NOTHING,
    )
    return _Words(
        effects=total(effects),
        flags=tuple(flags),
        operands=tuple(operands),
        values=values,
        links=_links(values),
        understood=invocation.understood,
        may_do_more=usage.category == "read-only" and (_writes(invocation) or bool(options.unknown)),
        pins_all=any(value.pins_all for value in values) or _has_loose_glob(invocation),
    )


def _flag_value(context: Context, flag: Flag, word: Word | None) -> Value | None:
    return read_value(context, flag.role, word) if flag.role and word else None


def _links(values: Sequence[Value]) -> tuple[object, ...]:
    """Return where all the symlinks and globs among these values lead."""
    return tuple(link for value in values for link in value.links)


def _writes(invocation: Invocation) -> bool:
    """Whether a command names a file or a folder to write.

    A glob counts too where a later operand is written, as uniq's second is, since its matches take those
    roles.
    """
    usage, options = invocation.usage, invocation.options
    names_output = bool(options.given("out", "folder")) or (options.globs and "out" in usage.operands[1:])
    return names_output and usage.category != "delete"


def _has_loose_glob(invocation: Invocation) -> bool:
    """Whether a glob may stand for more than its role says.

    A glob as a flag's value spills into the operands, and git expands what the shell leaves of one.
    """
    options = invocation.options
    as_value = any(word and word.glob for _, word in options.flags)
    return as_value or (options.globs and invocation.usage.category == "git-local")


def _pinned_whole(context: Context, opaque: Sequence[Word], words: _Words) -> _Words:
    """Add words whose meaning is not known. They are pinned as they are, and each may be a path."""
    access: Access = "list" if context.usage.only_lists else "use"
    values = [mention(context, word, access) for word in opaque]
    return replace(
        words,
        opaque=tuple(opaque),
        effects=total((words.effects, *(value.effects for value in values))),
        links=(*words.links, *_links(values)),
    )


def _read_editor(context: Context, invocation: Invocation) -> _Words:
    """Read a sed that does more than print.

    It is never learned, but deny rules and the fuse need its files.
    """
    in_place = any(word.text.startswith(("-i", "--in")) for word in invocation.rest)
    files = [
        read_path(context, "out" if in_place else "file", word) for word in invocation.options.given("file")
    ]
    effects = total(
        (refused(Refusal.SED_EDITS), categorised("file-edit"), *(value.effects for value in files))
    )
    names_files = _SED_NAMES_FILE.search("\n".join(texts(invocation.rest)))
    return _pinned_whole(
        context, invocation.rest if names_files else (), _Words(effects=effects, may_do_more=True)
    )


def _category(usage: Usage, words: _Words) -> Category:
    """Return the usage's category if every word is understood. A reader that writes a file is an edit."""
    if not (usage.category and words.understood):
        return "unknown"
    return "file-edit" if words.may_do_more else usage.category


def _opens_private(words: _Words, effects: Effects) -> bool:
    """Whether a command names or reads something in the workspace that the project does not share."""
    below = (touch for touch in effects.touches if touch.inside and touch.access == "read")
    return any(value.private for value in words.values) or any(touch.sharing != "shared" for touch in below)


def _basis(context: Context, invocation: Invocation, effects: Effects, is_local: bool) -> Basis:
    """Return what a command's release rests on, now that the disk has been looked at.

    A reader counts as reading only if it `is_local`: all its words may vary within what the project shares.
    """
    sort = sort_of(invocation)
    if sort in ("check", "call"):
        return sort
    if sort not in ("reading", "github"):
        return "call" if _is_plain_get(invocation) else "task"
    if context.is_git and context.disk.git_runs_programs(context.folder):
        return "task"
    if not (is_local and git.stays_in_project(context, invocation, effects)):
        return "call"
    return "history" if git.prints_history(context, invocation.options) else sort


def _only_filters(invocation: Invocation, words: _Words) -> bool:
    """Whether a command only reshapes its input, and opens no file."""
    usage, options = invocation.usage, invocation.options
    names_files = any(role in ACCESS for role, _ in options.operands) or bool(words.effects.operands)
    is_plain_filter = usage.filters and words.understood and not words.pins_all
    return is_plain_filter and not names_files and not options.has(usage.lists_with)


def _fetched_address(invocation: Invocation) -> Word | None:
    """Return the one address of a GET that sends nothing of its own and writes only to standard output."""
    flags = invocation.program.fetch_flags
    if flags is None or not (invocation.trusted and invocation.is_direct) or invocation.variables:
        return None
    options = read_options(Usage(flags=flags), invocation.rest)
    is_understood = len(options.operands) == 1 and not options.unknown and options.dashes is None
    only_accepts = all(map(USUAL_FORMS["header"].fullmatch, texts(options.given("header"))))
    return options.operands[0][1] if is_understood and only_accepts else None


def _is_plain_get(invocation: Invocation) -> bool:
    return _fetched_address(invocation) is not None


def _site(invocation: Invocation) -> Site | None:
    """Return the site for which a plain GET may be learned, or None if its whole address must be pinned.

    curl expands braces and brackets itself, and a local server may act on a GET.
    """
    address = _fetched_address(invocation)
    if address is None or address.glob or _URL_PATTERN.search(address.text):
        return None
    site = site_of(address.text)
    return site if site and not _LOCAL_HOST.fullmatch(site.host) else None
