"""Which entries a No is about.

Its keys lead to the entries that this process would use. But another terminal may have other settings, and
so other keys for the same call, and a command whose script cannot be read has no key at all. So a No also
goes by the names of its commands, such as `git push`. That can reset more than was meant, and never less.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import partial

from habitus_codecs.approvals import CheckCall, Kin
from habitus_codecs.call import Call, Coverage, Part

from .state import Entry

_BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;|]")
_MAX_NAMES = 64


def answerable(call: Call) -> dict[str, Part]:
    """The parts that an answer goes to, by key. Denying `cat .env` does not deny `cat a.py`."""
    return {
        part.key: part
        for part in call.parts
        if part.key and not (call.category == "protected" and part.never)
    }


def deniable(call: Call) -> tuple[str, ...]:
    """The keys that a denial resets. Denying `ls && make deploy` does not deny reading."""
    parts = answerable(call)
    return tuple([key for key in parts if parts[key].kind != "reading" or len(call.parts) == 1])


def traces(keys: Iterable[str], kin: Kin) -> tuple[str, ...]:
    """What a refusal is remembered by: a call's keys, and the names of its commands that have none."""
    return (*keys, *[name.hex() for name in kin.unsigned])


def _commands(skeleton: str) -> list[list[str]]:
    """The plain words of each command. A `cd` only says where the others run."""
    commands = [command.partition("(")[0].split() for command in _BETWEEN_COMMANDS.split(skeleton.casefold())]
    plain = [[word for word in words if word[0] not in "<-#"] for words in commands]
    return [words for words in plain if words and words[0] != "cd"]


def names_in(skeleton: str) -> set[str]:
    """Every name that it answers to: `git push <remote>` answers to `git` and to `git push`."""
    return {" ".join(words[:length]) for words in _commands(skeleton) for length in range(1, len(words) + 1)}


def names_joined(skeleton: str) -> set[str]:
    return names_in(skeleton) if len(_commands(skeleton)) > 1 else set()


def kin_of_call(m: CheckCall) -> Kin:
    call = m.call
    names = {name.casefold() for name in call.names}
    unsigned: set[str] = set()
    if call.category == "protected":
        # No entry covers the file that it names, so `cat .env` is kin only to another `cat` of a secret.
        names = unsigned = {f"<protected> {name}" for name in names}
    elif not call.parts or not all(part.key for part in call.parts):
        unsigned = names.difference(*[names_in(part.skeleton) for part in call.parts if part.key])
    joined = names.intersection(name for part in call.parts for name in names_joined(part.skeleton))
    digests = partial(_digests, m.user, {m.names.workspace, call.checkout or m.workspace})
    shown = _shown(m.user, [part.coverage for part in call.parts])
    is_exact = call.kind == "tool" and not call.never
    return Kin(digests(names), m.reader, digests(unsigned), digests(joined), shown, is_exact)


def kin_of_entry(user: bytes, entry: Entry) -> Kin:
    digests = partial(_digests, user, [entry.workspace])
    names, joined = digests(names_in(entry.skeleton)), digests(names_joined(entry.skeleton))
    return Kin(names, entry.reader, (), joined, _shown(user, [entry.coverage]), entry.kind == "tool")


def _shown(user: bytes, coverages: Iterable[Coverage | None]) -> tuple[tuple[str, bytes], ...]:
    values = [pair for coverage in coverages if coverage for pair in coverage.shown]
    return tuple([(label, _digests(user, [label], {value})[0]) for label, value in values])


def _digests(user: bytes, workspaces: Iterable[str], names: set[str]) -> tuple[bytes, ...]:
    texts = sorted(f"{workspace}\0{name}" for workspace in workspaces for name in names)
    return tuple([hashlib.blake2b(text.encode(), key=user, digest_size=8).digest() for text in texts])


def are_kin(one: Kin, other: Kin) -> bool:
    """Whether they may stand for the same call, although they share no key."""
    if one.reader != other.reader:
        return not set(one.names).isdisjoint(other.names)
    return not (set(one.unsigned).isdisjoint(other.names) and set(other.unsigned).isdisjoint(one.names))


def is_inside(one: Kin, line: Kin) -> bool:
    """Whether a command of one is among those that a line has joined under its own key."""
    return not set(one.names).isdisjoint(line.joined)


def is_respelled(one: Kin, other: Kin) -> bool:
    """Whether two commands have one name and show the same values, as a push with and without `-u`."""
    is_named_alike = not (one.is_exact or set(one.names).isdisjoint(other.names))
    return is_named_alike and bool(one.shown) and set(one.shown) == set(other.shown)


def falls_under(mark: Kin, call: Kin) -> bool:
    """Whether an "always ask" is about a call that has another key.

    It goes by name, or a flag would be enough to pass it by. Only a value that both show can set them apart.
    """
    if mark.joined or mark.is_exact:
        return are_kin(mark, call) and not _are_apart(mark, call)
    return not set(mark.names).isdisjoint(call.names) and not _are_apart(mark, call)


def _are_apart(mark: Kin, call: Kin) -> bool:
    labels = {label for label, _ in call.shown}
    return any(label in labels and (label, value) not in call.shown for label, value in mark.shown)


def merged(one: Kin, other: Kin) -> Kin:
    """For an id that was used for two calls, whose denial is about both."""
    if one == other or not (one.names and other.names):
        return one if one.names else other
    return Kin(
        tuple(dict.fromkeys(one.names + other.names))[-_MAX_NAMES:],
        one.reader if one.reader == other.reader else "several",
        tuple(dict.fromkeys(one.unsigned + other.unsigned))[-_MAX_NAMES:],
        tuple(dict.fromkeys(one.joined + other.joined))[-_MAX_NAMES:],
    )


def keys_of_kin(user: bytes, kin: Kin, entries: dict[str, Entry | None]) -> list[str]:
    """The keys of those entries that a No finds by name."""
    return [
        key
        for key, entry in entries.items()
        if entry and (kin.unsigned or entry.reader != kin.reader) and are_kin(kin, kin_of_entry(user, entry))
    ]


def keys_of_neighbours(user: bytes, kin: Kin, entries: dict[str, Entry | None]) -> list[str]:
    """The entries for a refused command's other spellings and its lines, and for a refused line's parts."""
    others = {key: kin_of_entry(user, entry) for key, entry in entries.items() if entry and entry.count}
    return [
        key
        for key, other in others.items()
        if is_inside(kin, other) or is_inside(other, kin) or is_respelled(kin, other)
    ]
