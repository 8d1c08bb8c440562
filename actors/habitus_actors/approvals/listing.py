"""How a stored entry is shown to its owner."""

import re

from msgspec.structs import replace

from habitus_codecs.approvals import LearnedEntry, Standing
from habitus_codecs.config import ApprovalConfig

from . import entries
from .state import Definition, Entry

# The wide skeletons of schema 2 whose calls now have other keys. An empty `Entry.reader` says that an entry
# is that old, but most such entries still release. A migration cannot tell them apart by making their keys
# again, since a key digests values that were never stored. So this list goes by skeleton. It changes only
# what is shown, and never a verdict.
_REKEYED_SINCE_SCHEMA_2 = (
    r"gh (?:api|search|\w+ (?:view|list|diff|checks|status|watch))\b",
    r"(?:curl|mkdir|go build)\b",
    r"cargo (?:build|check|clippy|doc) .*-(?:[pDWA]|-all\S*|-workspace|-lib|-bin|-test)\b",
    r"(?:npm run test|pnpm run|yarn run)\b",
    r"(?!git |[ef]?grep |rg ).*<in:(?:path|dir|glob)>",  # Any other program that was given a varying path.
)


def listed(config: ApprovalConfig, stored: Entry, threshold: int, is_on: bool, now: int) -> LearnedEntry:
    """Return an entry as its owner sees it now. `is_on` says whether learning runs in its workspace."""
    entry = _with_definition(stored, stored, now)
    return LearnedEntry(
        key=entry.key,
        workspace=entry.workspace,
        kind=entry.kind,
        skeleton=entry.skeleton,
        count=entries.shown_count(entry, threshold),
        first_at=stored.first_at,
        last_at=stored.last_at,
        runs=entry.runs,
        standing=_standing(config, stored, threshold, is_on, now),
        ends_at=None if stored.always_ask else min(entries.ends_at(entry), entries.kept_until(stored)),
        coverage=entry.coverage,
        reader=entry.reader,
    )


def _with_definition(stored: Entry, definition: Entry | Definition, now: int) -> Entry:
    """Return the entry as it would count now for a call that runs this definition."""
    return entries.current(stored, replace(stored, runs=definition.runs, count=0), now)


def _standing(config: ApprovalConfig, stored: Entry, threshold: int, is_on: bool, now: int) -> Standing:
    """Return what would happen to the entry's calls, as far as the database alone can tell."""
    entry = _with_definition(stored, stored, now)
    if entry.always_ask:
        return "always-ask"
    if _is_outdated(config, stored):
        return "outdated"
    if not is_on:
        return "off"
    if entries.has_enough(entry, threshold):
        return "always-allow" if entry.always_allow else "learned"
    if any(entries.has_enough(_with_definition(stored, each, now), threshold) for each in stored.earlier):
        return "partly"
    return "one-more" if entry.count >= threshold else "counting"


def _is_outdated(config: ApprovalConfig, entry: Entry) -> bool:
    """Return whether calls no longer get the entry's key, or its definition's digest, and so ask again."""
    if entry.kind == "editing":
        return not config.editing
    if entry.reader:  # It was made or met by this version.
        return False
    if config.signatures == "narrow" or entry.runs:
        return True
    skeleton = entry.skeleton.removeprefix("cd <dir> && ")
    return any(re.match(pattern, skeleton) for pattern in _REKEYED_SINCE_SCHEMA_2)
