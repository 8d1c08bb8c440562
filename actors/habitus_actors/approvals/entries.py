"""When an entry stands, how answers change it, and which entries make room for others.

1. An entry stands only in its own workspace, while it is sound, and for 30 days from its last confirmation.
   "Always allow" stands for 90 days from its last use. One that does not stand counts as 0.
2. Each definition of a script has a count of its own, and the last few are remembered.
3. A task is released only while the project is as it was at one of its last few approvals.
4. A user's own settings replace the host's, unless those are locked. The threshold is never below 2.
"""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from habitus_codecs.approvals import ApprovalSettings
from habitus_codecs.config import DAY, ApprovalConfig
from habitus_codecs.identity import MAX_CLOCK_SKEW_MS

from .state import CallRecord, Definition, Entry, Facts, UserSettings

ENTRY_TTL = 30 * DAY
ALWAYS_TTL = 90 * DAY
IN_USE = 15 * DAY  # an entry that released a call this recently is renewed by one yes
NEVER = 2**62
REMEMBERED = 5  # definitions, and states of the project
SESSION_CAP = 50
_LONG_GAP = 2 * DAY


def settings(config: ApprovalConfig, choice: UserSettings) -> ApprovalSettings:
    own = UserSettings() if config.locked else choice
    enabled = config.enabled if own.enabled is None else own.enabled
    return ApprovalSettings(
        enabled and not choice.stopped, max(2, own.threshold or config.threshold), config.locked
    )


def is_sound(entry: Entry, now: int) -> bool:
    return entry.count >= 0 and 0 <= entry.first_at <= entry.last_at <= now + MAX_CLOCK_SKEW_MS


def ends_at(learned: Entry | Definition) -> int:
    if learned.always_allow:
        return max(learned.last_at, learned.used_at) + ALWAYS_TTL
    return learned.last_at + ENTRY_TTL


def kept_until(entry: Entry) -> int:
    """Until then something in it may still release a call, or be renewed."""
    if entry.always_ask:
        return NEVER
    definitions: tuple[Entry | Definition, ...] = (entry, *entry.earlier)
    return max(max(ends_at(each), each.used_at + IN_USE) for each in definitions)


def standing(stored: Entry | None, blank: Entry, now: int) -> Entry:
    """The entry as it stands now for the call that `blank` was made from."""
    if stored and stored.displaced and not is_sound(stored, now):
        # It was last confirmed while the clock was far ahead, so it goes back to how it stood before.
        stored = replace(stored, **asdict(stored.displaced), first_at=stored.displaced.last_at)
    if stored is None or stored.workspace != blank.workspace or not is_sound(stored, now):
        return replace(blank, first_at=now, states=())
    if not stored.reader and stored.runs != blank.runs:
        # An earlier version digested definitions in another way, so nobody can tell whether this one changed.
        stored = replace(stored, runs=blank.runs, needs_yes=True)
    entry = _for_definition(stored, blank.runs, now)
    if now - stored.last_at > _LONG_GAP:
        entry = replace(entry, displaced=_front(stored))
    if now <= ends_at(entry):
        return entry
    if now <= entry.used_at + IN_USE:
        return replace(entry, needs_yes=True)
    fresh = replace(entry, count=0, first_at=now, last_at=now, used_at=0, states=())
    return replace(fresh, always_allow=False, needs_yes=False)


def _for_definition(entry: Entry, runs: str, now: int) -> Entry:
    """Bring one definition to the front, and keep the others behind it."""
    if entry.runs == runs:
        return entry
    known = {each.runs: each for each in (_front(entry), *entry.earlier) if each.count}
    wanted = known.pop(runs, Definition(runs, 0, now))
    return replace(entry, **asdict(wanted), earlier=tuple(known.values())[: REMEMBERED - 1])


def _front(entry: Entry) -> Definition:
    return Definition(entry.runs, entry.count, entry.last_at, entry.used_at, entry.always_allow)


def project_has_changed(entry: Entry, blank: Entry) -> bool:
    return not entry.always_allow and any(state not in entry.states for state in blank.states)


def has_enough(entry: Entry, threshold: int) -> bool:
    return not (entry.needs_yes or entry.always_ask) and (entry.always_allow or entry.count >= threshold)


def shown_count(entry: Entry, threshold: int) -> int:
    return min(entry.count, threshold - 1) if entry.needs_yes else entry.count


def described(entry: Entry, blank: Entry) -> Entry:
    """With what the call in hand says of it, which an entry from an earlier version lacks."""
    return replace(entry, skeleton=blank.skeleton, coverage=blank.coverage, reader=blank.reader)


def confirmed(entry: Entry, blank: Entry, now: int) -> Entry:
    return replace(
        described(entry, blank),
        count=entry.count + 1,
        last_at=max(now, entry.last_at),
        states=tuple(dict.fromkeys((*blank.states, *entry.states)))[:REMEMBERED],
        needs_yes=False,
    )


def reset(entry: Entry, now: int) -> Entry:
    """After a denial nothing of it releases, whichever definition or state of the project comes back."""
    return replace(suspended(entry), count=0, last_at=max(now, entry.last_at), states=(), needs_yes=False)


def suspended(entry: Entry) -> Entry:
    """It was in a line that was refused, probably for another part, so one yes restores it."""
    return replace(entry, earlier=(), displaced=None, used_at=0, always_allow=False, needs_yes=True)


def bystanders(threshold: int, facts: Facts, pin: CallRecord, now: int) -> set[str]:
    """The learned parts of a refused line, if it has an unlearned part that the No was probably about."""
    learned = set()
    for blank in pin.blanks or [entry for key in pin.others if (entry := facts.entries.get(key))]:
        entry = standing(facts.entries.get(blank.key), blank, now)
        if entry.count >= threshold and not project_has_changed(entry, blank):
            learned.add(blank.key)
    # An id that was used for several calls is no line: its No is about each of them.
    is_one_line = not pin.reused
    return learned if is_one_line and (pin.kin.unsigned or not learned.issuperset(pin.deniable)) else set()


def evictions(
    config: ApprovalConfig, choice: UserSettings, now: int, stored: Sequence[tuple[str, Entry | None]]
) -> list[str]:
    """The keys of `stored`, which is oldest first, in the order in which they make room."""
    threshold = settings(config, choice).threshold

    def worth(entry: Entry | None) -> int:
        if entry is None or now > kept_until(entry):
            return 0
        if entry.always_allow:
            return 3
        return 2 if config.signatures == "wide" and entry.count >= threshold else 1

    by_worth = sorted(stored, key=lambda row: worth(row[1]))
    return [key for key, _ in by_worth if key not in choice.always_ask]
