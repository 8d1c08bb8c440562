"""When an entry counts, how answers change it, and which entries make room for others.

1. An entry counts only in its own workspace, while it is sound, and for 30 days from its last confirmation.
   "Always allow" lasts for 90 days from its last use. Otherwise the entry's count is taken as 0.
2. Each definition of a script has a count of its own, and the last few are remembered.
3. A task is released only while the project is as it was at one of its last few approvals.
4. A user's own settings replace the host's, unless those are locked. The threshold is never below 2.
"""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from habitus_codecs.approvals import ApprovalSettings
from habitus_codecs.config import DAY, ApprovalConfig
from habitus_codecs.identity import MAX_CLOCK_SKEW_MS

from .state import CallRecord, Definition, Entry, Snapshot, UserSettings

ENTRY_TTL = 30 * DAY
ALWAYS_TTL = 90 * DAY
IN_USE = 15 * DAY  # An expired entry that released a call this recently is renewed by one yes.
NEVER = 2**62
REMEMBERED = 5  # How many definitions, and how many states of the project, an entry keeps.
SESSION_CAP = 50  # How many calls learning may release in one session.
_LONG_GAP = 2 * DAY  # A gap this long between two confirmations may be a jump of the clock.


def effective_settings(config: ApprovalConfig, stored: UserSettings) -> ApprovalSettings:
    """Return the switch and the threshold that apply to a user: their own, or else the host's."""
    own = UserSettings() if config.locked else stored
    enabled = config.enabled if own.enabled is None else own.enabled
    return ApprovalSettings(
        enabled=enabled and not stored.stopped,
        threshold=max(2, own.threshold or config.threshold),
        locked=config.locked,
    )


def is_sound(entry: Entry, now: int) -> bool:
    """Return whether the entry's count and times are possible. A confirmation in the future is not."""
    return entry.count >= 0 and 0 <= entry.first_at <= entry.last_at <= now + MAX_CLOCK_SKEW_MS


def ends_at(learned: Entry | Definition) -> int:
    """Return when this count, or this "always allow", expires if nothing renews it."""
    if learned.always_allow:
        return max(learned.last_at, learned.used_at) + ALWAYS_TTL
    return learned.last_at + ENTRY_TTL


def kept_until(entry: Entry) -> int:
    """Return the last moment at which any definition of the entry may release a call or be renewed."""
    if entry.always_ask:
        return NEVER
    definitions: tuple[Entry | Definition, ...] = (entry, *entry.earlier)
    return max(max(ends_at(each), each.used_at + IN_USE) for each in definitions)


def current(stored: Entry | None, candidate: Entry, now: int) -> Entry:
    """Return the entry as it counts now, for the call that `candidate` was made from.

    The result has the count of that call's definition, or 0 if the entry is missing, unsound or expired.
    """
    if stored and stored.displaced and not is_sound(stored, now):
        # It was last confirmed while the clock was far ahead, so it goes back to how it was before.
        stored = replace(stored, **asdict(stored.displaced), first_at=stored.displaced.last_at)
    if stored is None or stored.workspace != candidate.workspace or not is_sound(stored, now):
        return replace(candidate, first_at=now, states=())
    if not stored.reader and stored.runs != candidate.runs:
        # An earlier version digested definitions in another way, so nobody can tell whether this one changed.
        stored = replace(stored, runs=candidate.runs, needs_yes=True)
    entry = _switched_to(stored, candidate.runs, now)
    if now - stored.last_at > _LONG_GAP:
        entry = replace(entry, displaced=_active_definition(stored))
    return _after_expiry(entry, now)


def _after_expiry(entry: Entry, now: int) -> Entry:
    """Apply expiry. An expired entry starts again from 0, or needs only one yes if it is still in use."""
    if now <= ends_at(entry):
        return entry
    if now <= entry.used_at + IN_USE:
        return replace(entry, needs_yes=True)
    return replace(
        entry, count=0, first_at=now, last_at=now, used_at=0, states=(), always_allow=False, needs_yes=False
    )


def _switched_to(entry: Entry, runs: str, now: int) -> Entry:
    """Return the entry with the progress of the definition `runs`, and the other definitions in `earlier`."""
    if entry.runs == runs:
        return entry
    known = {each.runs: each for each in (_active_definition(entry), *entry.earlier) if each.count}
    wanted = known.pop(runs, Definition(runs, count=0, last_at=now))
    return replace(entry, **asdict(wanted), earlier=tuple(known.values())[: REMEMBERED - 1])


def _active_definition(entry: Entry) -> Definition:
    """Return the progress that the entry holds in its own fields, in the form that `earlier` keeps."""
    return Definition(entry.runs, entry.count, entry.last_at, entry.used_at, entry.always_allow)


def project_has_changed(entry: Entry, candidate: Entry) -> bool:
    """Return whether a task would meet a state of the project that it was not approved in.

    "Always allow" covers every state.
    """
    return not entry.always_allow and any(state not in entry.states for state in candidate.states)


def has_enough(entry: Entry, threshold: int) -> bool:
    """Return whether the entry's count, or its "always allow", is enough to release a call."""
    return not (entry.needs_yes or entry.always_ask) and (entry.always_allow or entry.count >= threshold)


def shown_count(entry: Entry, threshold: int) -> int:
    """Return the count to show. An entry that needs one more yes is shown below the threshold."""
    return min(entry.count, threshold - 1) if entry.needs_yes else entry.count


def described(entry: Entry, candidate: Entry) -> Entry:
    """Return the entry with the candidate's description, which an entry from an earlier version lacks."""
    return replace(entry, skeleton=candidate.skeleton, coverage=candidate.coverage, reader=candidate.reader)


def confirmed(entry: Entry, candidate: Entry, now: int) -> Entry:
    """Return the entry with one more confirmation, given in the candidate's state of the project."""
    return replace(
        described(entry, candidate),
        count=entry.count + 1,
        last_at=max(now, entry.last_at),
        states=tuple(dict.fromkeys((*candidate.states, *entry.states)))[:REMEMBERED],
        needs_yes=False,
        before_restore=None,
    )


def reset(entry: Entry, now: int) -> Entry:
    """Return the entry after a denial: at 0, whichever definition or state of the project comes back."""
    return replace(suspended(entry), count=0, last_at=max(now, entry.last_at), states=(), needs_yes=False)


def suspended(entry: Entry) -> Entry:
    """Return the entry with its count kept, but releasing nothing until one more yes.

    This is for an entry that was close to a denial which was probably about something else.
    """
    return replace(
        entry, earlier=(), displaced=None, before_restore=None, used_at=0, always_allow=False, needs_yes=True
    )


def limited_to(entry: Entry, limit: Entry | None) -> Entry:
    """Return the entry with only the progress that `limit`, its copy in a backup, has too."""
    if entry == limit or entry.always_ask:
        return entry
    unlearned = replace(entry, count=0, earlier=(), used_at=0, always_allow=False)
    limit = current(limit, unlearned, max(entry.last_at, limit.last_at if limit else 0))
    limits = {each.runs: each for each in limit.earlier}
    return replace(
        entry,
        **asdict(_lesser(_active_definition(entry), _active_definition(limit))),
        first_at=min(entry.first_at, limit.first_at),
        earlier=tuple([_lesser(each, limits[each.runs]) for each in entry.earlier if each.runs in limits]),
        states=tuple([state for state in entry.states if state in limit.states]),
        needs_yes=entry.needs_yes or limit.needs_yes,
        displaced=None,
        before_restore=entry,
    )


def unrestored(entry: Entry) -> Entry:
    """Return the entry with the progress that a restore has taken from it, and with its latest use."""
    before = entry.before_restore
    return replace(before, used_at=max(before.used_at, entry.used_at)) if before else entry


def _lesser(one: Definition, other: Definition) -> Definition:
    """Return the progress with one definition that two copies of an entry have in common."""
    return Definition(
        one.runs,
        count=min(one.count, other.count),
        last_at=min(one.last_at, other.last_at),
        used_at=min(one.used_at, other.used_at),
        always_allow=one.always_allow and other.always_allow,
    )


def keys_to_suspend(config: ApprovalConfig, snapshot: Snapshot, record: CallRecord, now: int) -> set[str]:
    """Return the keys of the parts of a refused line that are only suspended, and not reset.

    Those are its learned parts, provided that it also has an unlearned part, which the No was probably about.
    """
    if record.reused:  # Several calls under one id are no line, and the No is about each of them.
        return set()
    threshold = effective_settings(config, snapshot.settings).threshold
    parts = record.candidates or [entry for key in record.other_keys if (entry := snapshot.entries.get(key))]
    learned = set()
    for part in parts:
        entry = current(snapshot.entries.get(part.key), part, now)
        if entry.count >= threshold and not project_has_changed(entry, part):
            learned.add(part.key)
    has_unlearned_part = record.commands.unsigned or not learned.issuperset(record.keys_to_reset)
    return learned if has_unlearned_part else set()


def eviction_order(
    config: ApprovalConfig, settings: UserSettings, now: int, stored: Sequence[tuple[str, Entry | None]]
) -> list[str]:
    """Return the keys of `stored`, which is oldest first, in the order in which they make room for others.

    Damaged and expired entries go first, and "always allow" last. With wide signatures, learned entries
    outlast those that are still counting. An "always ask" is never evicted.
    """
    threshold = effective_settings(config, settings).threshold

    def worth(entry: Entry | None) -> int:
        if entry is None or now > kept_until(entry):
            return 0
        if entry.always_allow:
            return 3
        return 2 if config.signatures == "wide" and entry.count >= threshold else 1

    by_worth = sorted(stored, key=lambda row: worth(row[1]))
    return [key for key, _ in by_worth if key not in settings.always_ask]
