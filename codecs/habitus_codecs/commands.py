"""Reads `/learning` and `/feedback`."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, cast

from msgspec import Struct

from .approvals import Change
from .catalog import ALIASES, FEEDBACK, LANGUAGE, VERBOSITY, Catalog
from .messages import Action
from .signals import Signal, explicit, typed

_IMPLIED = {"too-long": "concise", "too-short": "detailed"}
_TASK_OUTCOMES = ("achieved", "partial", "not-achieved")
_CHINESE = {
    "hans": "zh-CN",
    "cn": "zh-CN",
    "sg": "zh-CN",
    "hant": "zh-TW",
    "tw": "zh-TW",
    "hk": "zh-TW",
    "mo": "zh-TW",
}
_NAMING: dict[str, Change] = {"revoke": "learning-revoked", "ask": "always-ask"}
_SLASH = re.compile(r"[\s\ufeff]*+[/／]")
_MAX_CHARS = 400


Usage = Literal["learning", "feedback", "values", "forbidden", "confirm-forget", "confirm-rollback"]


class ApprovalCommand(Struct, frozen=True):
    """With no name it is about the last call."""

    change: Change
    named: str = ""  # as typed, so it stays in the caller's task


class Command(Struct, frozen=True):
    """An `action` to run, an offer to `accept` or not, a change of `approvals`, `signals`, or a `usage`."""

    action: Action | None = None
    key: str | None = None
    signals: tuple[Signal, ...] = ()
    usage: Usage | None = None
    accept: bool | None = None
    approvals: ApprovalCommand | None = None
    everywhere: bool = False


def parse(text: str, catalog: Catalog) -> Command | None:
    """None unless the message starts with one of our two commands."""
    start = _SLASH.match(text)
    if start is None:
        return None
    rest = text[start.end() :]
    name, *words = unicodedata.normalize("NFKC", "/" + rest[:_MAX_CHARS]).lower().split()
    if len(rest.rstrip()) > _MAX_CHARS:
        words = []  # what was cut off could have changed the meaning
    if name == "/learning" and words[1:] and words[0] in _NAMING:
        return Command(approvals=ApprovalCommand(_NAMING[words[0]], "".join(rest.split(None, 2)[2:]).strip()))
    if name == "/learning":
        return _learning(words, catalog)
    return _feedback(words, catalog) if name == "/feedback" else None


def _learning(words: list[str], catalog: Catalog) -> Command:
    if (bare := [word.rstrip(".!。") for word in words])[:1] in (["yes"], ["no"], ["always"], ["ask"]):
        words = bare  # copied from an offer or a prompt, whose sentence ends so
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


def _feedback(words: list[str], catalog: Catalog) -> Command:
    match words:
        case [outcome] if outcome in _TASK_OUTCOMES:
            return Command()
        case [rating] | ["feedback.response", rating] if rating in catalog.entries[FEEDBACK].sentences:
            implied = (typed(VERBOSITY, _IMPLIED[rating]),) if rating in _IMPLIED else ()
            return Command(signals=(typed(FEEDBACK, rating), *implied))
        case [name, *rest] if entry := catalog.entries.get(key := ALIASES.get(name, name)):
            if entry.tier == "T3":
                return Command(key=key, usage="forbidden")
            everywhere = rest[1:] == ["everywhere"] and entry.tier == "T1"
            if len(rest) == 1 + everywhere and (value := value_of(key, rest[0], entry.sentences)):
                return Command(signals=(explicit(key, value),), everywhere=everywhere)
            return Command(key=key, usage="values")
    return Command(usage="feedback")


def value_of(key: str, typed: str, values: Iterable[str]) -> str | None:
    """In any letter case. A regional variant, such as pt-BR, is read as its language."""
    known = {value.lower(): value for value in values}
    if key == LANGUAGE and (tag := re.fullmatch(r"([a-z]{2})-([a-z0-9]{2,4})(?:-[a-z]{2})?", typed.lower())):
        return _CHINESE.get(tag[2]) if tag[1] == "zh" else known.get(tag[1])
    return known.get(typed.lower())
