"""Moves what a linked worktree holds in a scope of its own to its main checkout's.

It has such a scope from before worktrees shared their preferences. No handle leads there any more, so
without this its choices would be lost, and no forget could reach it.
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
    """It holds evidence or a pause. A scope that a host has given to another principal is left alone."""
    if former.state is None or home.state is None:
        return False
    return bool(former.state.names or former.paused) and not (
        former.state.fence.lineage or home.state.fence.lineage
    )


class Orphaned(Read[bool], frozen=True):
    """Whether there is anything to move. It needs no write lock, and the answer is nearly always no."""

    former: bytes
    home: bytes

    def run(self, tx: Tx) -> bool:
        return _is_movable(*states.load(tx, self.former, self.home))


class Adopting(Op[None], frozen=True):
    """Its choices and its pause move, and the rest is forgotten, in one transaction."""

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
        d = view_scope(tx, self.rules, self.former, former, everywhere, self.now)
        choices = tuple(
            (key, topic.explicit.value, topic.explicit.at)
            for key, topic in d.state.topics.items()
            if topic.explicit and own_choice(d, key)
        )
        Decide(self.rules, self.home, Inherit(self.now, self.names, choices)).run(tx)
        if former.paused:
            self._control(tx, self.home, "pause")
            self._control(tx, self.former, "resume")
        self._control(tx, self.former, "forget")

    def _control(self, tx: Tx, scope: bytes, action: Action) -> None:
        Decide(self.rules, scope, Control(self.now, scope + secrets.token_bytes(12), action)).run(tx)
