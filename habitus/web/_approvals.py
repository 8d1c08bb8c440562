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

# This matches a search for a tool's call, such as `weather {"city": "Oslo"}`. The tool may be left out.
_CALL = re.compile(r"\s*([\w.:-]*)\s*\(?\s*(\{.*\})\s*\)?\s*", re.DOTALL)
# This finds the arguments' names in a skeleton such as `weather(city:<literal>)`.
_ARGUMENT = re.compile(r"[(,] ?([\w-]+):")
_ADDRESS_WITHOUT_SCHEME = re.compile(r"[\w-]+(\.[\w-]+)+(/\S*)?")


class EntryStatus(Struct, frozen=True):
    """How an entry stands.

    Attributes:
        words: The library's explanation of the standing.
        releases: Whether the entry lets its calls run unasked.
        lacks: How many more approvals it needs for that, or None if it is not counting toward it.
    """

    standing: Standing
    words: Words
    releases: bool
    lacks: int | None


class EntryRow(Struct, frozen=True):
    """One entry of the list.

    Attributes:
        covers: What the entry releases, or None where that would only repeat the `title`.
        last_at: When the entry was last approved.
        ends_at: When it expires, if it does.
    """

    key: str
    workspace: str
    skeleton: str
    title: Words
    covers: Words | None
    last_at: int
    ends_at: int | None
    status: EntryStatus


async def entries(visitor: Visitor) -> list[EntryRow]:
    """Return the rows of the user's entries: those that release first, and then the newest.

    An entry that a denial has reset is left out.
    """
    approvals = visitor.owner.approvals
    threshold = (await approvals.settings()).threshold
    kept = [entry for entry in await approvals.entries() if entry.count or entry.standing != "counting"]
    return sorted((_row(entry, threshold) for entry in kept), key=lambda row: not row.status.releases)


async def current(visitor: Visitor, keys: Sequence[str]) -> dict[str, EntryStatus]:
    """Return how the entries with these keys stand now, by key.

    This reads each entry's project from the disk, so the page asks only for the rows on its screen.
    """
    approvals = visitor.owner.approvals
    threshold = (await approvals.settings()).threshold
    asked = [entry for entry in await approvals.entries() if entry.key in keys]
    return {entry.key: _status(entry, threshold) for entry in await approvals.current(asked)}


def _row(entry: LearnedEntry, threshold: int) -> EntryRow:
    """Return an entry's row, worded in both languages."""
    title = in_both(partial(descriptions.title, entry))
    covers = in_both(partial(descriptions.describe, entry))
    return EntryRow(
        key=entry.key,
        workspace=entry.workspace,
        skeleton=entry.skeleton,
        title=title,
        covers=None if covers == title else covers,
        last_at=entry.last_at,
        ends_at=entry.ends_at,
        status=_status(entry, threshold),
    )


def _status(entry: LearnedEntry, threshold: int) -> EntryStatus:
    """Return how an entry stands, where `threshold` approvals make it learned."""
    return EntryStatus(
        standing=entry.standing,
        words=in_both(partial(descriptions.standing, entry, threshold)),
        releases=entry.standing in descriptions.RELEASING,
        lacks={"counting": threshold - entry.count, "one-more": 1}.get(entry.standing),
    )


async def matching(visitor: Visitor, text: str) -> list[str]:
    """Return the keys of the entries that a command, an address or a tool's arguments would count toward.

    No entry holds a call's values, so the text is read as a call, and the keys are compared.
    """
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
    """Return the effect with which a call has to be read to get this entry's key."""
    return "read-only" if entry.coverage and entry.coverage.what == "lookup" else None


def _readings(entry: LearnedEntry, text: str) -> Iterable[tuple[str, object]]:
    """Yield the tool and arguments that the owner may mean by this text, if they seek this entry."""
    text = text.strip()
    if entry.coverage and entry.coverage.what == "site" and _ADDRESS_WITHOUT_SCHEME.fullmatch(text):
        text = f"https://{text}"  # A browser's address bar leaves the scheme out.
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
        # Plain text can only be the value of the tool's one argument.
        yield tool, {names[0]: text.removeprefix(f"{tool} ")}
