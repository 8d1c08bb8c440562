"""Which entries a No is about.

A call's keys lead to the entries that this process would use. But another terminal may have other settings,
and so other keys for the same call, and a command whose script cannot be read has no key at all. So a No also
goes by the names of its commands, such as `git push`. That can reset more than was meant, and never less.

A project-wide entry, such as editing, is named for none of its commands. So a call also says which of those
entries may cover it under other settings, and a No costs each of them one more yes.
"""

import hashlib
import re
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from habitus_codecs.approvals import UNKNOWN_COMMANDS, CheckCall, CommandNames
from habitus_codecs.call import Call, Coverage, Part

from .state import Entry

_BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;|]")
_MAX_NAMES = 64


def answerable_parts(call: Call) -> dict[str, Part]:
    """Return the parts that an answer to the call goes to, by key.

    A part that touches a protected file is left out, so that denying `cat .env` does not deny `cat a.py`.
    """
    return {
        part.key: part
        for part in call.parts
        if part.key and not (call.category == "protected" and part.never)
    }


def keys_to_reset(call: Call) -> tuple[str, ...]:
    """Return the keys that a denial of the call resets. Denying `ls && make deploy` does not deny reading."""
    parts = answerable_parts(call)
    return tuple([key for key, part in parts.items() if part.kind != "reading" or len(call.parts) == 1])


def refusal_ids(keys: Iterable[str], commands: CommandNames) -> tuple[str, ...]:
    """Return the ids under which a refused call is remembered: its keys, and its keyless commands' names."""
    return (*keys, *[name.hex() for name in commands.unsigned])


def _words_of_commands(skeleton: str) -> list[list[str]]:
    """Split a skeleton into the words of each command, without placeholders, flags and digests.

    A `cd` is left out, since it only says where the other commands run.
    """
    commands = [command.partition("(")[0].split() for command in _BETWEEN_COMMANDS.split(skeleton.casefold())]
    plain = [[word for word in words if word[0] not in "<-#"] for words in commands]
    return [words for words in plain if words and words[0] != "cd"]


def names_in(skeleton: str) -> set[str]:
    """Return every name that a skeleton answers to: `git push <remote>` answers to `git` and `git push`."""
    commands = _words_of_commands(skeleton)
    return {" ".join(words[:length]) for words in commands for length in range(1, len(words) + 1)}


def joined_names_in(skeleton: str) -> set[str]:
    """Return the names in a skeleton that joins several commands, or none if it has a single command."""
    return names_in(skeleton) if len(_words_of_commands(skeleton)) > 1 else set()


def commands_of_call(message: CheckCall) -> CommandNames:
    """Return the names of a call's commands, digested for each workspace that may hold its entries."""
    if message.is_unread:
        return UNKNOWN_COMMANDS
    call, user = message.call, message.user
    names = {name.casefold() for name in call.names}
    unsigned: set[str] = set()
    if call.category == "protected":
        # No entry covers the file that it names, so `cat .env` matches only another `cat` of a secret.
        names = unsigned = {f"<protected> {name}" for name in names}
    elif not call.parts or not all(part.key for part in call.parts):
        unsigned = names.difference(*[names_in(part.skeleton) for part in call.parts if part.key])
    joined = names.intersection(name for part in call.parts for name in joined_names_in(part.skeleton))
    workspaces = {message.names.workspace, call.checkout or message.workspace}
    return CommandNames(
        names=_digests(user, workspaces, names),
        reader=message.reader,
        unsigned=_digests(user, workspaces, unsigned),
        joined=_digests(user, workspaces, joined),
        shown=_shown_values(user, [part.coverage for part in call.parts]),
        is_exact=call.kind == "tool" and not call.never,
        broader=_digests(user, workspaces, {name.casefold() for name in call.broader}),
    )


def commands_of_entry(user: bytes, entry: Entry) -> CommandNames:
    """Return the names in an entry's skeleton, digested so that they compare with those of a call."""
    return CommandNames(
        names=_digests(user, [entry.workspace], names_in(entry.skeleton)),
        reader=entry.reader,
        joined=_digests(user, [entry.workspace], joined_names_in(entry.skeleton)),
        shown=_shown_values(user, [entry.coverage]),
        is_exact=entry.kind == "tool",
    )


def _shown_values(user: bytes, coverages: Iterable[Coverage | None]) -> tuple[tuple[str, bytes], ...]:
    """Return the label and a digest of each value that these coverages show, such as a branch."""
    values = [pair for coverage in coverages if coverage for pair in coverage.shown]
    return tuple([(label, _digests(user, [label], {value})[0]) for label, value in values])


def _digests(user: bytes, prefixes: Iterable[str], names: set[str]) -> tuple[bytes, ...]:
    """Digest each name under each prefix, such as a workspace, so that it matches only under that prefix."""
    texts = sorted(f"{prefix}\0{name}" for prefix in prefixes for name in names)
    return tuple([hashlib.blake2b(text.encode(), key=user, digest_size=8).digest() for text in texts])


def _overlap(one: Collection[bytes], other: Collection[bytes]) -> bool:
    return not set(one).isdisjoint(other)


def _may_be_same_call(one: CommandNames, other: CommandNames) -> bool:
    """Return whether two calls or entries that share no key may still stand for the same call.

    Under the same settings different keys mean different calls, so only a command without a key can match.
    """
    if one.reader != other.reader:
        return _overlap(one.names, other.names)
    return _overlap(one.unsigned, other.names) or _overlap(other.unsigned, one.names)


def _is_respelled(one: CommandNames, other: CommandNames) -> bool:
    """Return whether two commands share a name and show the same values, as a push with and without `-u`."""
    is_named_alike = not one.is_exact and _overlap(one.names, other.names)
    return is_named_alike and bool(one.shown) and set(one.shown) == set(other.shown)


def falls_under(mark: CommandNames, call: CommandNames) -> bool:
    """Return whether an "always ask" with the names `mark` covers a call that has another key.

    A mark on one shell command goes by name, or a flag would be enough to get past it. A mark on a whole
    line or on a tool's call covers only what may be the same call.
    """
    if _show_different_values(mark, call):
        return False
    if mark.reader != call.reader and _overlap(mark.names, call.broader):
        return True
    if mark.joined or mark.is_exact:
        return _may_be_same_call(mark, call)
    return _overlap(mark.names, call.names)


def _show_different_values(mark: CommandNames, call: CommandNames) -> bool:
    """Return whether the call shows another value than the mark for some label, such as another branch."""
    labels = {label for label, _ in call.shown}
    return any(label in labels and (label, value) not in call.shown for label, value in mark.shown)


def merged(one: CommandNames, other: CommandNames) -> CommandNames:
    """Combine the names of two calls that were made under one id, whose denial is about both."""
    is_unknown = one.is_unknown or other.is_unknown
    if one == other or not (one.names and other.names):
        return replace(one if one.names else other, is_unknown=is_unknown)
    return CommandNames(
        names=_latest_distinct(one.names + other.names),
        reader=one.reader if one.reader == other.reader else "several",
        unsigned=_latest_distinct(one.unsigned + other.unsigned),
        joined=_latest_distinct(one.joined + other.joined),
        is_unknown=is_unknown,
        broader=_latest_distinct(one.broader + other.broader),
    )


def _latest_distinct(names: tuple[bytes, ...]) -> tuple[bytes, ...]:
    return tuple(dict.fromkeys(names))[-_MAX_NAMES:]


def keys_found_by_name(user: bytes, commands: CommandNames, entries: dict[str, Entry | None]) -> list[str]:
    """Return the keys of the entries that may stand for the call with these commands, under another key."""
    return [
        key
        for key, entry in entries.items()
        if entry
        and (commands.unsigned or entry.reader != commands.reader)  # This only saves the digests.
        and _may_be_same_call(commands, commands_of_entry(user, entry))
    ]


def keys_of_neighbours(user: bytes, commands: CommandNames, entries: dict[str, Entry | None]) -> list[str]:
    """Return the keys of the entries that are close to a refused call, without being that call.

    Those are the lines that contain a refused command, the commands of a refused line, other spellings of a
    refused command, and the project-wide entries of other settings. An entry with no count is left out.
    """

    def is_neighbour(other: CommandNames) -> bool:
        return (
            _overlap(commands.names, other.joined)
            or _overlap(other.names, commands.joined)
            or _is_respelled(commands, other)
            or _overlap(commands.broader, other.names)
        )

    return [
        key
        for key, entry in entries.items()
        if entry and entry.count and is_neighbour(commands_of_entry(user, entry))
    ]
