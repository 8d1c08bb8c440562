"""Who owns a scope, and which of their messages still count.

A message comes through the built-in inbox, which numbers it here, or through a host's own delivery system,
whose `HostStamp` gives its sender and its sequence number.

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


def claim(draft: Draft, stamp: HostStamp | None) -> bool:
    """Make the message's sender the scope's owner, and return whether they now are.

    A message without a stamp speaks for whoever the owner is. A stamped one from another sender takes the
    scope over only if it is provably later than all that the scope has seen.
    """
    fence = draft.state.fence
    if stamp is None:
        if fence.lineage is None:
            rotate(draft, lineage=b"", principal=b"")
        return True
    cursor = stamp.cursor
    if cursor is None or fence.epoch not in (None, cursor.epoch):
        return False
    if stamp.lineage == fence.lineage and fence.epoch:
        note_principal(draft, stamp.principal)
        return True
    # A read does not raise `high`, so `claimed` is what keeps the former owner from taking the scope back.
    if cursor.sequence <= max(fence.high[0], fence.claimed):
        return False
    if fence.generation and stamp.at <= fence.cutoff_at:
        return False
    if stamp.lineage != fence.lineage:
        rotate(draft, stamp.lineage, stamp.principal)
    draft.update_fence(epoch=cursor.epoch, claimed=cursor.sequence, user_lineage=stamp.principal)
    return True


def note_principal(draft: Draft, principal: bytes) -> None:
    """Store how the scope for everywhere knows the owner. A schema 1 row lacks this, and cannot derive it."""
    if draft.state.fence.user_lineage != principal:
        draft.update_fence(user_lineage=principal)


def rotate(draft: Draft, lineage: bytes, principal: bytes) -> None:
    """Give the scope to a new owner, who inherits no evidence, no receipt, and not the last owner's pause."""
    fence = draft.state.fence
    is_first_owner = fence.lineage is None
    if is_first_owner:
        _drop_early_observations(draft)
    elif draft.state.used:
        wipe(draft, "owner-rotated")
    high = (max(fence.high[0], fence.claimed), fence.high[1])
    draft.update_fence(
        lineage=lineage,
        user_lineage=principal,
        generation=fence.generation + 1,
        high=high,
        cutoff=high,
        paused=fence.paused and is_first_owner,
    )


def _drop_early_observations(draft: Draft) -> None:
    """Delete what was observed before the scope had an owner.

    With no observations nothing is deleted, so that early controls keep their receipts. An open offer
    stays, since the owner's first message may be its answer.
    """
    if not draft.state.names:
        return
    offer = draft.state.offer
    wipe(draft, "owner-rotated")
    # Nobody has asked for these bytes to be scrubbed. `used` makes a later forget do it.
    draft.commit.purge = False
    draft.update(used=True, offer=offer)


def wipe(draft: Draft, reason: CancelReason) -> None:
    """Delete everything in the scope but its fence, and cancel its open promotion for this reason."""
    promotion.cancel(draft, reason)
    commit = draft.commit
    commit.wipe = True
    commit.purge = commit.purge or draft.state.used
    commit.history.clear()
    draft.events.clear()
    draft.state = ScopeState(draft.state.fence)


def admit(draft: Draft, stamp: HostStamp | None) -> Position:
    """Return the position of a message that has passed `claim`, and raise the fence's `high` to cover it."""
    host_high, inbox_high = draft.state.fence.high
    if stamp is None or stamp.cursor is None:
        position = (host_high, inbox_high + 1)
        draft.update_fence(high=position)
        return position
    draft.update_fence(high=(max(host_high, stamp.cursor.sequence), inbox_high))
    return (stamp.cursor.sequence, 0)


def is_past_cutoff(draft: Draft, position: Position, stamp: HostStamp | None = None) -> bool:
    """Return whether a message came after the latest control that cut off earlier messages."""
    fence = draft.state.fence
    return position > fence.cutoff and (stamp is None or stamp.at > fence.cutoff_at)


def cut_off(draft: Draft, position: Position, stamp: HostStamp | None) -> None:
    """Keep every message that was admitted up to this position from counting."""
    draft.update_fence(cutoff=position)
    if stamp is None:
        # A host's queue may hold earlier messages whose sequences we have not seen, so time bars those.
        draft.update_fence(cutoff_at=max(draft.now, draft.state.fence.cutoff_at))


def is_owner(draft: Draft, lineage: bytes | None) -> bool:
    """Return whether this lineage owns the scope. None stands for the `Owner` handle, which always does."""
    return lineage is None or lineage == draft.state.fence.lineage


def require_owner(draft: Draft, owner: ExpectedOwner | None) -> None:
    """Refuse the message if it expects another owner or generation than the scope has."""
    if owner is None:
        return
    if not is_owner(draft, owner.lineage) or owner.generation not in (None, draft.state.fence.generation):
        raise HabitusError("missing-principal", "that lineage and generation do not own this scope now")
