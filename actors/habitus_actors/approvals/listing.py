"""An entry as its owner is shown it."""

import re

from msgspec.structs import replace

from habitus_codecs.approvals import LearnedEntry, Standing
from habitus_codecs.config import ApprovalConfig

from . import entries
from .state import Definition, Entry

# The wide skeletons of schema 2 whose calls now have other keys.
_NO_LONGER_SIGNED = re.compile(
    r"""(?: gh\ (?:api|search|\w+\ (?:view|list|diff|checks|status|watch)) | curl | mkdir | go\ build
          | cargo\ (?:build|check|clippy|doc)\ .*-(?:[pDWA]|-all\S*|-workspace|-lib|-bin|-test)
          | (?:npm\ run\ test|pnpm\ run|yarn\ run) )\b
      | (?!git\ |[ef]?grep\ |rg\ ) .* <in:(?:path|dir|glob)>""",
    re.VERBOSE,
)


def listed(config: ApprovalConfig, stored: Entry, threshold: int, is_on: bool, now: int) -> LearnedEntry:
    definitions: tuple[Entry | Definition, ...] = (stored, *stored.earlier)
    entry, *earlier = [
        entries.standing(stored, replace(stored, runs=definition.runs, count=0), now)
        for definition in definitions
    ]
    standing = _standing(entry, threshold)
    if standing in ("counting", "one-more") and any(entries.has_enough(each, threshold) for each in earlier):
        standing = "partly"
    if standing != "always-ask" and _is_outdated(config, stored):
        standing = "outdated"
    elif not is_on and standing != "always-ask":
        standing = "off"
    return LearnedEntry(
        *(entry.key, entry.workspace, entry.kind, entry.skeleton, entries.shown_count(entry, threshold)),
        *(stored.first_at, stored.last_at, entry.runs, standing),
        ends_at=None if stored.always_ask else min(entries.ends_at(entry), entries.kept_until(stored)),
        coverage=entry.coverage,
        reader=entry.reader,
    )


def _standing(entry: Entry, threshold: int) -> Standing:
    if entry.always_ask:
        return "always-ask"
    if entries.has_enough(entry, threshold):
        return "always-allow" if entry.always_allow else "learned"
    return "one-more" if entry.count >= threshold else "counting"


def _is_outdated(config: ApprovalConfig, entry: Entry) -> bool:
    """Its key, or its definition's digest, is no longer made, so its calls need confirmation again."""
    if entry.kind == "editing":
        return not config.editing
    if entry.reader:
        return False
    skeleton = entry.skeleton.removeprefix("cd <dir> && ")
    return config.signatures == "narrow" or bool(entry.runs or _NO_LONGER_SIGNED.match(skeleton))
