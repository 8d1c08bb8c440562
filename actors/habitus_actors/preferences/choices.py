"""The choices that hold in all of a user's workspaces.

1. Only an explicit choice and its rollback cross to the scope for everywhere.
2. What crosses is committed together with the message that caused it.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from habitus_codecs.identity import Scope
from habitus_codecs.messages import HostStamp
from habitus_codecs.signals import Signal

from . import evidence, fence, lifetime
from .activation import active_in
from .draft import Draft
from .precedence import for_everywhere, principal
from .state import Position, names_of_everywhere
from .transitions import roll_back


def catch_up(d: Draft) -> None:
    """No turn runs in the scope for everywhere, so a workspace undoes what expired there too early."""
    topics = d.everywhere.topics.values() if d.everywhere else ()
    if any(lifetime.expired_early(d, h) for topic in topics for h in topic.hypotheses.values()):
        _across(d)


def choose_everywhere(d: Draft, names: Scope, signals: Iterable[Signal], stamp: HostStamp | None) -> bool:
    """False if that scope is paused, or was reset after a host's inbox had admitted the message."""
    there = _across(d)
    if stamp and stamp.at <= there.state.fence.cutoff_at:
        return False
    if there.state.fence.lineage != principal(d):
        fence.rotate(there, principal(d), principal(d))
    if not there.running:
        return False
    position = fence.admit(there, None)
    for signal in signals:
        evidence.record(there, names_of_everywhere(names), signal, position, d.now)
    evidence.settle(there)
    return True


def withdraw(d: Draft, key: str, value: str, position: Position) -> None:
    """Roll the value back if it is active. Open turns go on, but none of them brings it back."""
    if (h := active_in(d.state.topics.get(key))) and h.value == value:
        roll_back(d, key, replace(h, vetoed=position), "owner-rejected", position)
        evidence.settle(d)


def withdraw_everywhere(d: Draft, key: str, value: str) -> None:
    if for_everywhere(d).get(key) == value:
        there = _across(d)
        withdraw(there, key, value, fence.admit(there, None))


def _across(d: Draft) -> Draft:
    there = d.across()
    evidence.age(there)
    evidence.settle(there)
    return there
