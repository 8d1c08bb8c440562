"""Who owns a scope, and which of their messages still count.

1. A scope has one owner, a lineage. A new one starts a generation that inherits nothing.
2. Messages are ordered by admission, never by a clock. One that cannot be put in order is refused.
3. Nothing admitted up to the cutoff counts, however late it completes.
4. The fence outlives a forget, so it holds no name and no preference.
"""

from habitus_codecs.errors import HabitusError
from habitus_codecs.memory import CancelReason
from habitus_codecs.messages import ExpectedOwner, HostStamp

from . import promotion
from .draft import Draft
from .state import Position, ScopeState


def claim(d: Draft, stamp: HostStamp | None) -> bool:
    """Make the sender the owner, or refuse. Whatever cannot be put in order is refused."""
    fence = d.state.fence
    if stamp is None:
        if fence.lineage is None:
            rotate(d, b"", b"")
        return True
    if stamp.cursor is None or fence.epoch not in (None, stamp.cursor.epoch):
        return False
    if stamp.lineage == fence.lineage and fence.epoch:
        if fence.user_lineage != stamp.principal:  # Schema 1 stored none, and no migration can derive it.
            d.update_fence(user_lineage=stamp.principal)
        return True
    # A read moves no high-water, so the claim itself keeps the owner before from taking the scope back.
    if stamp.cursor.sequence <= max(fence.high[0], fence.claimed):
        return False
    if fence.generation and stamp.at <= fence.cutoff_at:
        return False
    if stamp.lineage != fence.lineage:
        rotate(d, stamp.lineage, stamp.principal)
    d.update_fence(epoch=stamp.cursor.epoch, claimed=stamp.cursor.sequence, user_lineage=stamp.principal)
    return True


def rotate(d: Draft, lineage: bytes, principal: bytes) -> None:
    """A new generation inherits nothing: no evidence, no receipt, and not the last owner's pause."""
    fence = d.state.fence
    first, offer = fence.lineage is None, d.state.offer
    if d.state.names if first else d.state.used:  # with no observations, early controls keep their receipts
        wipe(d, "owner-rotated")
        if first:  # nobody asked for these observations to be purged; a later forget will
            d.commit.purge = False
            d.update(used=True, offer=offer)  # their first message may be its answer
    high = (max(fence.high[0], fence.claimed), fence.high[1])
    d.update_fence(
        lineage=lineage,
        user_lineage=principal,
        generation=fence.generation + 1,
        high=high,
        cutoff=high,
        paused=fence.paused and first,
    )


def wipe(d: Draft, reason: CancelReason) -> None:
    promotion.cancel(d, reason)
    commit = d.commit
    commit.wipe = True
    commit.purge = commit.purge or d.state.used
    commit.history.clear()
    d.events.clear()
    d.state = ScopeState(d.state.fence)


def admit(d: Draft, stamp: HostStamp | None) -> Position:
    """Give a claimed message its position, and raise the high-water."""
    high = d.state.fence.high
    if stamp is None or stamp.cursor is None:
        position = (high[0], high[1] + 1)
        d.update_fence(high=position)
        return position
    d.update_fence(high=(max(high[0], stamp.cursor.sequence), high[1]))
    return (stamp.cursor.sequence, 0)


def past_cutoff(d: Draft, position: Position, stamp: HostStamp | None = None) -> bool:
    fence = d.state.fence
    return position > fence.cutoff and (stamp is None or stamp.at > fence.cutoff_at)


def cut(d: Draft, position: Position, stamp: HostStamp | None) -> None:
    """Nothing admitted up to here counts any more."""
    d.update_fence(cutoff=position)
    if stamp is None:
        # A host's queue may hold earlier events whose sequences we have not seen.
        d.update_fence(cutoff_at=max(d.now, d.state.fence.cutoff_at))


def is_owner(d: Draft, lineage: bytes | None) -> bool:
    """None is the owner's own handle, which speaks for whoever the owner is."""
    return lineage is None or lineage == d.state.fence.lineage


def require_owner(d: Draft, owner: ExpectedOwner | None) -> None:
    if owner and not (is_owner(d, owner.lineage) and owner.generation in (None, d.state.fence.generation)):
        raise HabitusError("missing-principal", "that lineage and generation do not own this scope now")
