"""Words for stored entries and audit records, from `languages/TAG/approvals.toml`.

The prompt, chat, the command line and the settings page all describe an entry from here, so they agree.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from .approvals import AuditRecord, LearnedEntry
from .call import Coverage
from .prompts import covers as covers
from .prompts import frame, with_shown
from .wording import say_from

MAX_LISTED = 20
SHORT_KEY = 8  # How many characters of a key are shown.
RELEASING = ("learned", "always-allow", "partly")  # The standings of the entries that release calls.


def reply(name: str, language: str, /, **fields: object) -> str:
    """Return the chat reply with this name, with its fields filled in."""
    return say_from("approvals", "reply", name, language, **fields)


def _coverage(entry: LearnedEntry | AuditRecord) -> Coverage | None:
    """Return an entry's coverage. An old entry for reading or editing stored none, but its kind tells."""
    if entry.coverage is None and isinstance(entry, LearnedEntry) and entry.kind in ("reading", "editing"):
        return Coverage("reading" if entry.kind == "reading" else "editing")
    return entry.coverage


def name(entry: LearnedEntry | AuditRecord, language: str) -> str:
    """Return a short name for an entry or an audited call, which tells it from similar ones.

    A call that has no key, or touches a protected file, is named by its category.
    """
    coverage = _coverage(entry)
    if isinstance(entry, AuditRecord) and entry.category and (entry.category == "protected" or not entry.key):
        kind = say_from("approvals", "category", entry.category, language)
        return frame("kind", language, kind=kind, name=entry.skeleton) if entry.skeleton else kind
    if coverage is None:
        return f"`{entry.skeleton}`" if entry.skeleton else say_from("approvals", "what", "unnamed", language)
    if coverage.what in ("reading", "history", "github", "editing"):
        return covers(coverage, language)
    return with_shown(f"`{coverage.name if coverage.shown else entry.skeleton}`", coverage, language)


def title(entry: LearnedEntry | AuditRecord, language: str) -> str:
    """Return the same as `name` without placeholders or a digest, to stand beside a full description."""
    coverage = entry.coverage
    if coverage is None or not coverage.name:
        return name(entry, language)
    return name(replace(entry, skeleton=coverage.name), language)


def names(entries: Sequence[LearnedEntry | AuditRecord], language: str) -> str:
    """Return the names of the first `MAX_LISTED` entries on one line, and an ellipsis if there are more."""
    shown = [name(entry, language) for entry in entries[:MAX_LISTED]]
    return "; ".join([*shown, "…"] if len(entries) > MAX_LISTED else shown)


def describe(entry: LearnedEntry, language: str) -> str:
    """Word all that an entry covers. An "always ask", or an old entry with no coverage, gets its name."""
    if entry.coverage is None or entry.standing == "always-ask":
        return name(entry, language)
    return covers(entry.coverage, language, always=entry.standing == "always-allow", skeleton=entry.skeleton)


def standing(entry: LearnedEntry, threshold: int, language: str) -> str:
    """Word an entry's standing, such as how many confirmations it has."""
    return say_from("approvals", "standing", entry.standing, language, count=entry.count, threshold=threshold)


def ends(entry: LearnedEntry, language: str) -> str:
    """Word when an entry ends: at a revoke, on a day, or on a day unless it is used before."""
    if entry.ends_at is None:
        return say_from("approvals", "ends", "revoke", language)
    day = datetime.fromtimestamp(entry.ends_at / 1000, UTC).date().isoformat()
    phrase = "unused" if entry.standing == "always-allow" else "day"
    return say_from("approvals", "ends", phrase, language, day=day)


def is_on_its_way(entry: LearnedEntry, threshold: int) -> bool:
    """Return whether an entry has some confirmations, but too few to release anything."""
    return 0 < entry.count < threshold and entry.standing not in ("always-ask", *RELEASING)


def listing(
    entries: Sequence[LearnedEntry], workspaces: Sequence[str], threshold: int, language: str, *, brief: bool
) -> list[str]:
    """Return the lines in which chat lists the entries of one project, the releasing ones first.

    `workspaces` are the project's. Entries elsewhere are counted but not listed. With `brief`, the same goes
    for this project's entries that have too few confirmations yet.
    """
    entries = [entry for entry in entries if entry.count or entry.standing == "always-ask"]
    here = [entry for entry in entries if entry.workspace in (*workspaces, "")]
    here.sort(key=lambda entry: (entry.count < threshold, entry.standing not in RELEASING))
    counting = sum(is_on_its_way(entry, threshold) for entry in here)
    learned = sum(entry.count >= threshold for entry in here)
    lines = [reply("here", language, learned=learned, counting=counting)] if here else []
    listed = [entry for entry in here if not (brief and is_on_its_way(entry, threshold))]
    lines += [_line(entry, threshold, language) for entry in listed[:MAX_LISTED]]
    if len(listed) > MAX_LISTED:
        lines.append(reply("more", language, count=len(listed) - MAX_LISTED))
    if len(entries) > len(here):
        lines.append(reply("elsewhere", language, count=len(entries) - len(here)))
    if any(entry.standing == "off" for entry in here):
        lines.append(reply("off", language))
    return lines


def _line(entry: LearnedEntry, threshold: int, language: str) -> str:
    """Return one entry's line in chat's listing."""
    return reply(
        "line",
        language,
        name=describe(entry, language),
        key=entry.key[:SHORT_KEY],
        standing=standing(entry, threshold, language),
        ends=ends(entry, language),
    )
