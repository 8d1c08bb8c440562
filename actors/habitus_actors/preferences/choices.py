"""Makes and withdraws explicit choices, above all those that hold in every one of a user's workspaces.

1. Only an explicit choice and its rollback cross from a workspace to the scope for everywhere.
2. What crosses is committed together with the message that caused it.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from habitus_codecs.identity import Scope
from habitus_codecs.messages import HostStamp
from habitus_codecs.signals import Signal

from . import evidence, fence, lifetime, transitions, upkeep
from .activation import active_in
from .draft import Draft
from .precedence import for_everywhere, principal
from .state import Position, names_of_everywhere


def undo_early_expiries(draft: Draft) -> None:
    """Bring back the choices for everywhere that expired only because the clock was ahead.

    No turn runs in the scope for everywhere, so a workspace's message has to do this for it.
    """
    everywhere = draft.everywhere
    if everywhere is None:
        return
    for topic in everywhere.topics.values():
        for hypothesis in topic.hypotheses.values():
            if hypothesis.expiry and lifetime.expired_early(draft, hypothesis):
                _settled_everywhere(draft)
                return


def choose_everywhere(draft: Draft, names: Scope, signals: Iterable[Signal], stamp: HostStamp | None) -> bool:
    """Record explicit choices in the scope for everywhere, and return whether it took them.

    It takes none while it is paused, or if it was reset after the host's delivery system took the message.
    """
    everywhere, owner = _settled_everywhere(draft), principal(draft)
    if stamp and stamp.at <= everywhere.state.fence.cutoff_at:
        return False
    if everywhere.state.fence.lineage != owner:
        fence.rotate(everywhere, lineage=owner, principal=owner)
    if not everywhere.running:
        return False
    position = fence.admit(everywhere, None)
    for signal in signals:
        evidence.record(everywhere, names_of_everywhere(names), signal, position, draft.now)
    upkeep.settle(everywhere)
    return True


def withdraw(draft: Draft, key: str, value: str, position: Position) -> None:
    """Roll the value back if it is active. Open turns go on, but none of them can bring the value back."""
    current = active_in(draft.state.topics.get(key))
    if current and current.value == value:
        barred = replace(current, choices_barred_through=position)
        transitions.roll_back(draft, key, barred, "owner-rejected", position)
        upkeep.settle(draft)


def withdraw_everywhere(draft: Draft, key: str, value: str) -> None:
    """Roll the value back in the scope for everywhere, if it is the owner's choice there."""
    if for_everywhere(draft).get(key) == value:
        everywhere = _settled_everywhere(draft)
        withdraw(everywhere, key, value, fence.admit(everywhere, None))


def _settled_everywhere(draft: Draft) -> Draft:
    """Return the draft of the scope for everywhere, brought up to the present time."""
    everywhere = draft.edit_everywhere()
    upkeep.decay(everywhere)
    upkeep.settle(everywhere)
    return everywhere
