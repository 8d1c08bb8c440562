"""Words for calls and entries, from `languages/TAG/approvals.toml`.

The prompt, chat, the command line and the settings page all describe an entry from here, so they agree.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from .approvals import AuditRecord, LearnedEntry
from .call import Coverage
from .wording import say_from, template

MAX_LISTED = 20
SHORT_KEY = 8
RELEASING = ("learned", "always-allow", "partly")


def reason(name: str, language: str, /, **fields: object) -> str:
    return say_from("approvals", "reason", name, language, **fields)


def reply(name: str, language: str, /, **fields: object) -> str:
    return say_from("approvals", "reply", name, language, **fields)


def _frame(name: str, language: str, /, **fields: object) -> str:
    return say_from("approvals", "frame", name, language, **fields)


def _list(section: str, names: Sequence[str], language: str) -> str:
    return _frame("and", language).join(say_from("approvals", section, name, language) for name in names)


def _with_shown(what: str, coverage: Coverage, language: str) -> str:
    values = [
        _frame("value", language, label=template("approvals", "label", label, language) or label, value=value)
        for label, value in coverage.shown
    ]
    return (
        _frame("shown", language, what=what, values=_frame("comma", language).join(values))
        if values
        else what
    )


def covers(coverage: Coverage, language: str, *, always: bool = False) -> str:
    """What an entry releases, as a phrase. With `always`, a task is not tied to the project's state."""
    what = _with_shown(
        say_from("approvals", "what", coverage.what, language, name=coverage.name), coverage, language
    )
    if coverage.what not in ("call", "check", "task"):
        return what
    if coverage.varies:
        what = _frame("varies", language, what=what, varies=_list("varies", coverage.varies, language))
    elif coverage.what == "call":
        what = _frame("exact", language, what=what)
    if coverage.only:
        what = _frame("only", language, what=what, only=_list("only", coverage.only, language))
    if coverage.what == "call":
        return what
    return _frame("task-always" if always and coverage.what == "task" else coverage.what, language, what=what)


def name(entry: LearnedEntry | AuditRecord, language: str) -> str:
    """A short name that tells it from its neighbours."""
    coverage = entry.coverage
    if isinstance(entry, AuditRecord) and entry.category and (entry.category == "protected" or not entry.key):
        kind = say_from("approvals", "category", entry.category, language)
        return _frame("kind", language, kind=kind, name=entry.skeleton) if entry.skeleton else kind
    if coverage is None:
        return f"`{entry.skeleton}`" if entry.skeleton else say_from("approvals", "what", "unnamed", language)
    if coverage.what in ("reading", "history", "github", "editing"):
        return covers(coverage, language)
    return _with_shown(f"`{coverage.name if coverage.shown else entry.skeleton}`", coverage, language)


def names(entries: Sequence[LearnedEntry | AuditRecord], language: str) -> str:
    shown = [name(entry, language) for entry in entries[:MAX_LISTED]]
    return "; ".join([*shown, "…"] if len(entries) > MAX_LISTED else shown)


def describe(entry: LearnedEntry, language: str) -> str:
    """All that it covers, or its skeleton if it is from a version that did not store that."""
    if entry.coverage is None or entry.standing == "always-ask":
        return name(entry, language)
    return covers(entry.coverage, language, always=entry.standing == "always-allow")


def standing(entry: LearnedEntry, threshold: int, language: str) -> str:
    return say_from("approvals", "standing", entry.standing, language, count=entry.count, threshold=threshold)


def ends(entry: LearnedEntry, language: str) -> str:
    if entry.ends_at is None:
        return say_from("approvals", "ends", "revoke", language)
    day = datetime.fromtimestamp(entry.ends_at / 1000, UTC).date().isoformat()
    return say_from(
        "approvals", "ends", "unused" if entry.standing == "always-allow" else "day", language, day=day
    )


def is_on_its_way(entry: LearnedEntry, threshold: int) -> bool:
    """Whether it is still being counted, and releases nothing yet."""
    return 0 < entry.count < threshold and entry.standing not in ("always-ask", *RELEASING)


def listing(
    entries: Sequence[LearnedEntry], workspaces: Sequence[str], threshold: int, language: str, *, brief: bool
) -> list[str]:
    """Chat's lines on the entries of one project, those that release first. Others are only counted.

    If it is `brief`, so are this project's entries that have too few confirmations yet.
    """
    entries = [entry for entry in entries if entry.count or entry.standing == "always-ask"]
    here = [entry for entry in entries if entry.workspace in (*workspaces, "")]
    here.sort(key=lambda entry: (entry.count < threshold, entry.standing not in RELEASING))
    counting = sum(is_on_its_way(entry, threshold) for entry in here)
    learned = sum(entry.count >= threshold for entry in here)
    lines = [reply("here", language, learned=learned, counting=counting)] if here else []
    listed = [entry for entry in here if not (brief and is_on_its_way(entry, threshold))]
    for entry in listed[:MAX_LISTED]:
        words = {"standing": standing(entry, threshold, language), "ends": ends(entry, language)}
        lines.append(
            reply("line", language, name=describe(entry, language), key=entry.key[:SHORT_KEY], **words)
        )
    if len(listed) > MAX_LISTED:
        lines.append(reply("more", language, count=len(listed) - MAX_LISTED))
    if len(entries) > len(here):
        lines.append(reply("elsewhere", language, count=len(entries) - len(here)))
    if any(entry.standing == "off" for entry in here):
        lines.append(reply("off", language))
    return lines
