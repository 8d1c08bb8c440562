"""Moves the choices of a linked git worktree from a scope of its own to the scope of its main checkout.

A worktree has its own scope only if it was used before worktrees shared their preferences. No handle leads to
that scope any more, so without this move its choices would be lost, and no forget could reach it.

Here `former` is the worktree's scope, and `home` is the main checkout's.
"""

import secrets

from habitus_codecs.identity import USER_BYTES, Scope
from habitus_codecs.messages import Action, Control, Inherit

from ..preferences.draft import Rulebook
from ..preferences.precedence import own_choice
from ..preferences.state import everywhere_of
from . import states
from .scopes import Decide, view_scope
from .states import Loaded
from .store import Op, Read, Tx


def _is_movable(former: Loaded, home: Loaded) -> bool:
    """Tell whether `former` holds evidence or a pause that can be moved.

    Nothing moves if either scope is damaged, or if a host has given either to another principal.
    """
    if former.state is None or home.state is None:
        return False
    if former.state.fence.lineage or home.state.fence.lineage:
        return False
    return former.state.names is not None or former.paused


class Orphaned(Read[bool], frozen=True):
    """Tells whether there is anything to move. The answer is nearly always no, and needs no write lock."""

    former: bytes
    home: bytes

    def run(self, tx: Tx) -> bool:
        return _is_movable(*states.load(tx, self.former, self.home))


class Adopting(Op[None], frozen=True):
    """Moves the explicit choices and the pause of `former` to `home`, and then forgets `former`."""

    rules: Rulebook
    former: bytes
    home: bytes
    names: Scope  # of the main checkout
    now: int

    def user(self) -> bytes:
        return self.home[:USER_BYTES]

    def run(self, tx: Tx) -> None:
        former, home, everywhere = states.load(tx, self.former, self.home, everywhere_of(self.home))
        if not _is_movable(former, home):
            return
        draft = view_scope(tx, self.rules, self.former, former, everywhere, self.now)
        choices = tuple(
            (key, topic.explicit.value, topic.explicit.at)
            for key, topic in draft.state.topics.items()
            if topic.explicit and own_choice(draft, key)
        )
        Decide(self.rules, self.home, Inherit(self.now, self.names, choices)).run(tx)
        if former.paused:
            self._control(tx, self.home, "pause")
            self._control(tx, self.former, "resume")
        self._control(tx, self.former, "forget")

    def _control(self, tx: Tx, scope: bytes, action: Action) -> None:
        """Apply one of the owner's controls to a scope, under a new random id."""
        Decide(self.rules, scope, Control(self.now, scope + secrets.token_bytes(12), action)).run(tx)
