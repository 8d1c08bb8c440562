"""Sends messages about one scope on behalf of one subject, such as the owner or the model."""

from collections.abc import Awaitable
from typing import TypeVar

from msgspec.structs import replace

from habitus_actors.approvals.backlog import BacklogItem
from habitus_actors.preferences.decide import Outcome
from habitus_actors.storage.adoption import Adopting, Orphaned
from habitus_actors.storage.pending import PendingWrite
from habitus_codecs import identity
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope
from habitus_codecs.messages import Question
from habitus_codecs.worktrees import main_checkout

from .gateway import Gateway
from .policy import authorize

T = TypeVar("T")


class ScopeClient:
    """Checks the policy, makes the digests, and sends the messages for one subject in one scope.

    Attributes:
        subject: Who acts, as a policy's grants name them: "owner", "model" and so on.
        names: The user, workspace and preset, as the host gave them.
        home: The scope that holds the preferences. It is `names`, except that under wide signatures a linked
            git worktree uses its main checkout's.
        id: The digest of `home`, which is the key of its actor and of its rows.
    """

    __slots__ = ("gateway", "home", "id", "names", "subject")

    def __init__(self, gateway: Gateway, subject: str, names: Scope) -> None:
        self.gateway, self.subject, self.names = gateway, subject, names
        main = main_checkout(names.workspace) if gateway.config.approvals.signatures == "wide" else None
        self.home = Scope(names.user, main, names.preset) if main else names
        self.id = gateway.digests.scope(self.home)

    @property
    def user(self) -> bytes:
        """The digest of the user."""
        return self.id[: identity.USER_BYTES]

    def allow(self, action: str, resource: str) -> Awaitable[None]:
        """Raise `policy-denied` unless the policy lets this subject do that here."""
        gateway = self.gateway
        return authorize(gateway.policy, self.subject, action, resource, self.names, gateway.deadline)

    def allow_signal(self, key: str) -> Awaitable[None]:
        """Raise `policy-denied` unless this subject may give evidence about a preference key."""
        return self.allow("signal", f"preference:{self.names.preset}/{key}")

    async def hand_over(self, action: str, resource: str, no: PendingWrite) -> BacklogItem:
        """Put a denial, a revoke or a pause in force, unless the policy refuses it.

        If the policy's own check fails or is cancelled, the write takes effect all the same, since to lose it
        would be the unsafe way to fail.
        """
        try:
            await self.allow(action, resource)
        except BaseException as error:
            if not (isinstance(error, HabitusError) and error.code == "policy-denied"):
                self.gateway.hand_over(no)
            raise
        return self.gateway.hand_over(no)

    def key(self, lane: str, id: object, what: str = "id") -> bytes:
        """Return the digest under which an id of the host's is stored in this scope.

        `lane` names the kind of id, such as "owner" or "reply", so that equal ids of different kinds do not
        collide. `what` names the argument in the error for an id that is not valid.
        """
        return self.gateway.digests.inside(self.id, lane, identity.label(id, what))

    def optional_key(self, lane: str, id: object, what: str) -> bytes | None:
        """Like `key`, for an argument that may be None."""
        return None if id is None else self.key(lane, id, what)

    def fingerprint(self, id: str, *content: str) -> bytes:
        """Return a digest of what was sent under an id, to tell a repeat from another use of the same id.

        It is salted with the raw id, which is never stored, so the database alone cannot confirm a guess.
        """
        return self.gateway.digests.of(self.id, identity.label(id, "id"), *content)[:8]

    def ask(self, message: Question[T], *, control: bool = False) -> Awaitable[Outcome[T]]:
        """Send a message to the scope's actor, and wait for the answer."""
        if self.home is self.names:
            return self.gateway.scope(self.id, message, control)
        return self._ask_from_worktree(message, control)

    async def _ask_from_worktree(self, message: Question[T], control: bool) -> Outcome[T]:
        """Ask the main checkout's actor, under whose name the evidence is then stored."""
        if self.names not in self.gateway.adopted:
            await self._move_to_main_checkout(control)
        if hasattr(message, "names"):
            message = replace(message, names=self.home)
        return await self.gateway.scope(self.id, message, control)

    async def _move_to_main_checkout(self, control: bool) -> None:
        """Move any preferences that this worktree has under its own name, where no handle would find them."""
        gateway = self.gateway
        former = gateway.digests.scope(self.names)
        if await gateway.store(Orphaned(former, self.id), control=control):
            await gateway.store(
                Adopting(gateway.rules, former, self.id, self.home, gateway.now()), control=control
            )
        gateway.adopted.add(self.names)
