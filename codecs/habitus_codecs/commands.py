"""Reads `/learning` and `/feedback`."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, cast

from msgspec import Struct

from .approvals import Change
from .catalog import ALIASES, FEEDBACK, LANGUAGE, VERBOSITY, Catalog, Entry
from .messages import Action
from .signals import Signal, explicit, typed

# The ratings that also speak for a length.
_IMPLIED = {"too-long": "concise", "too-short": "detailed"}
_TASK_OUTCOMES = ("achieved", "partial", "not-achieved")
# The script or region after "zh-", and which of the catalog's two kinds of Chinese it means.
_CHINESE = {
    "hans": "zh-CN",
    "cn": "zh-CN",
    "sg": "zh-CN",
    "hant": "zh-TW",
    "tw": "zh-TW",
    "hk": "zh-TW",
    "mo": "zh-TW",
}
# The `/learning` commands that may name an entry.
_NAMING: dict[str, Change] = {"revoke": "learning-revoked", "ask": "always-ask"}
_SLASH = re.compile(r"[\s\ufeff]*+[/／]")
_MAX_CHARS = 400


Usage = Literal["learning", "feedback", "values", "forbidden", "confirm-forget", "confirm-rollback"]


class ApprovalCommand(Struct, frozen=True):
    """A command about learned approvals. Without a name it is about the owner's last tool call."""

    change: Change
    named: str = ""  # as typed, so it stays in the caller's task


class Command(Struct, frozen=True):
    """One parsed command. It is of one kind, so at most one of the attributes below is set.

    `key` and `everywhere` qualify them. With none set, it is feedback on a task, which is not stored.

    Attributes:
        action: The control to run.
        signals: The feedback to record.
        usage: The help to reply with, because the command is incomplete or wrong.
        accept: The answer to the open offer.
        approvals: The change to make to learned approvals.
    """

    action: Action | None = None
    key: str | None = None
    signals: tuple[Signal, ...] = ()
    usage: Usage | None = None
    accept: bool | None = None
    approvals: ApprovalCommand | None = None
    everywhere: bool = False


def parse(text: str, catalog: Catalog) -> Command | None:
    """Return the message's command, or None if it starts with neither `/learning` nor `/feedback`."""
    start = _SLASH.match(text)
    if start is None:
        return None
    rest = text[start.end() :]
    name, *words = unicodedata.normalize("NFKC", "/" + rest[:_MAX_CHARS]).lower().split()
    if len(rest.rstrip()) > _MAX_CHARS:
        words = []  # What was cut off could have changed the meaning.
    if name == "/learning" and len(words) > 1 and words[0] in _NAMING:
        as_typed = "".join(rest.split(None, 2)[2:]).strip()
        return Command(approvals=ApprovalCommand(_NAMING[words[0]], as_typed))
    if name == "/learning":
        return _learning(words, catalog)
    return _feedback(words, catalog) if name == "/feedback" else None


def _learning(words: list[str], catalog: Catalog) -> Command:
    """Parse the lower-case words after `/learning`."""
    words = _without_final_stop(words)
    everywhere = "everywhere" in words
    match [word for word in words if word != "everywhere"]:
        case ["status" | "explain" | "export" | "pause" | "resume" as action]:
            return Command(cast(Action, action), everywhere=everywhere)
        case ["yes"]:
            return Command(accept=True, everywhere=everywhere)
        case ["no"] if not everywhere:
            return Command(accept=False)
        case ["always"] if not everywhere:
            return Command(approvals=ApprovalCommand("always-allow"))
        case ["revoke" | "ask" as word]:
            return Command(approvals=ApprovalCommand(_NAMING[word]))
        case ["forget", "confirm"]:
            return Command("forget", everywhere=everywhere)
        case ["forget"]:
            return Command(usage="confirm-forget", everywhere=everywhere)
        case ["rollback", name, *rest] if catalog.tier(key := ALIASES.get(name, name)) == "T1":
            if rest == ["confirm"]:
                return Command("rollback", key, everywhere=everywhere)
            return Command(key=key, usage="confirm-rollback", everywhere=everywhere)
    return Command(usage="learning")


def _without_final_stop(words: list[str]) -> list[str]:
    """Drop the punctuation from a command that owners copy from the end of an offer's or a prompt's text."""
    bare = [word.rstrip(".!。") for word in words]
    return bare if bare and bare[0] in ("yes", "no", "always", "ask") else words


def _feedback(words: list[str], catalog: Catalog) -> Command:
    """Parse the lower-case words after `/feedback`."""
    match words:
        case [outcome] if outcome in _TASK_OUTCOMES:
            return Command()
        case [rating] | ["feedback.response", rating] if rating in catalog.entries[FEEDBACK].sentences:
            implied = (typed(VERBOSITY, _IMPLIED[rating]),) if rating in _IMPLIED else ()
            return Command(signals=(typed(FEEDBACK, rating), *implied))
        case [name, *rest] if entry := catalog.entries.get(key := ALIASES.get(name, name)):
            return _choice(key, entry, rest)
    return Command(usage="feedback")


def _choice(key: str, entry: Entry, words: list[str]) -> Command:
    """Parse the words after `/feedback KEY`: a value, and for a T1 key perhaps "everywhere"."""
    if entry.tier == "T3":
        return Command(key=key, usage="forbidden")
    everywhere = words[1:] == ["everywhere"] and entry.tier == "T1"
    value = value_of(key, words[0], entry.sentences) if everywhere or len(words) == 1 else None
    if value is None:
        return Command(key=key, usage="values")
    return Command(signals=(explicit(key, value),), everywhere=everywhere)


def value_of(key: str, typed: str, values: Iterable[str]) -> str | None:
    """Return the one of a key's values that the owner typed, in any letter case, or None.

    A regional variant of a language, such as pt-BR, is read as that language.
    """
    known = {value.lower(): value for value in values}
    if key == LANGUAGE and (tag := re.fullmatch(r"([a-z]{2})-([a-z0-9]{2,4})(?:-[a-z]{2})?", typed.lower())):
        return _CHINESE.get(tag[2]) if tag[1] == "zh" else known.get(tag[1])
    return known.get(typed.lower())
