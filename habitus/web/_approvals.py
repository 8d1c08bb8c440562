"""The rows of the approvals card, in the library's own words, and the search among them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct

from habitus_codecs import descriptions
from habitus_codecs.approvals import LearnedEntry, Standing
from habitus_codecs.call import Effect

from ._visitor import Visitor, if_granted
from ._words import Words, in_both

_CALL = re.compile(r"\s*([\w.:-]*)\s*\(?\s*(\{.*\})\s*\)?\s*", re.DOTALL)  # tool {"name": "value"}
_ARGUMENT = re.compile(r"[(,] ?([\w-]+):")  # in a skeleton such as weather(city:<literal>)


class Stands(Struct, frozen=True):
    """How an entry stands. `lacks` is the number of approvals after which it would run unasked."""

    standing: Standing
    words: Words
    releases: bool
    lacks: int | None


class EntryRow(Struct, frozen=True):
    """One entry. `covers` is None where it would only repeat the `title`."""

    key: str
    workspace: str
    skeleton: str
    title: Words
    covers: Words | None
    last_at: int
    ends_at: int | None
    stands: Stands


async def entries(visitor: Visitor) -> list[EntryRow]:
    """Those that release first, then the newest. One that a denial has reset is left out."""
    approvals = visitor.owner.approvals
    threshold = (await approvals.settings()).threshold
    kept = [entry for entry in await approvals.entries() if entry.count or entry.standing != "counting"]
    return sorted((_row(entry, threshold) for entry in kept), key=lambda row: not row.stands.releases)


async def current(visitor: Visitor, keys: Sequence[str]) -> dict[str, Stands]:
    """How these entries stand now. It looks at their projects, so it is for the rows on the screen."""
    approvals = visitor.owner.approvals
    threshold = (await approvals.settings()).threshold
    asked = [entry for entry in await approvals.entries() if entry.key in keys]
    return {entry.key: _stands(entry, threshold) for entry in await approvals.current(asked)}


def _row(entry: LearnedEntry, threshold: int) -> EntryRow:
    title, covers = (
        in_both(partial(descriptions.title, entry)),
        in_both(partial(descriptions.describe, entry)),
    )
    return EntryRow(
        *(entry.key, entry.workspace, entry.skeleton, title, None if covers == title else covers),
        *(entry.last_at, entry.ends_at, _stands(entry, threshold)),
    )


def _stands(entry: LearnedEntry, threshold: int) -> Stands:
    lacks = {"counting": threshold - entry.count, "one-more": 1}.get(entry.standing)
    words = in_both(partial(descriptions.standing, entry, threshold))
    return Stands(entry.standing, words, entry.standing in descriptions.RELEASING, lacks)


async def matching(visitor: Visitor, text: str) -> list[str]:
    """The keys of the entries that a command, an address or a tool's arguments would count toward."""
    stored = await visitor.owner.approvals.entries()
    keys: set[str | None] = set()
    # Many entries share a workspace and a tool, and each such call is read once.
    calls = {
        (entry.workspace, tool, msgspec.json.encode(args), _effect(entry))
        for entry in stored
        if entry.workspace
        for tool, args in _readings(entry, text)
    }
    for workspace, tool, args, effect in calls:
        asking = visitor.at(workspace).approvals.why(tool, msgspec.json.decode(args), effect=effect)
        if check := await if_granted(asking):
            keys.update(part.key for part in check.parts)
    return [entry.key for entry in stored if entry.key in keys]


def _effect(entry: LearnedEntry) -> Effect | None:
    return "read-only" if entry.coverage and entry.coverage.what == "lookup" else None


def _readings(entry: LearnedEntry, text: str) -> Iterable[tuple[str, object]]:
    """The calls that the owner may mean by this text, if they are looking for this entry."""
    text = text.strip()
    if entry.coverage and entry.coverage.what == "site" and re.fullmatch(r"[\w-]+(\.[\w-]+)+(/\S*)?", text):
        text = f"https://{text}"  # as a browser's address bar shows it
    if entry.kind != "tool":
        shell = "pwsh" if entry.kind == "shell-pwsh" else "bash"
        is_address = re.fullmatch(r"https?://[^\s']+", text)
        yield shell, {"command": f"curl '{text}'" if is_address else text}
        return
    tool = entry.skeleton.partition("(")[0]
    if (call := _CALL.fullmatch(text)) and call[1] in ("", tool):
        with suppress(msgspec.DecodeError, RecursionError):
            yield tool, msgspec.json.decode(call[2])
    elif len(names := _ARGUMENT.findall(entry.skeleton)) == 1:
        yield tool, {names[0]: text.removeprefix(f"{tool} ")}
