"""One subject's way to one scope: its permissions, its digests and its messages."""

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
    """One subject's access to one scope.

    `names` are as they were given. `home` names the scope that holds their preferences, which for a linked
    git worktree is its main checkout's, under the setting that shares its approvals.
    """

    __slots__ = ("gateway", "home", "id", "names", "subject")

    def __init__(self, gateway: Gateway, subject: str, names: Scope) -> None:
        self.gateway, self.subject, self.names = gateway, subject, names
        main = main_checkout(names.workspace) if gateway.config.approvals.signatures == "wide" else None
        self.home = Scope(names.user, main, names.preset) if main else names
        self.id = gateway.digests.scope(self.home)

    @property
    def user(self) -> bytes:
        return self.id[: identity.USER_BYTES]

    def allow(self, action: str, resource: str) -> Awaitable[None]:
        return authorize(
            self.gateway.policy, self.subject, action, resource, self.names, self.gateway.deadline
        )

    async def hand_over(self, action: str, resource: str, no: PendingWrite) -> BacklogItem:
        """Put a No in force unless the policy refuses. One that fails or is cancelled does not lose it."""
        try:
            await self.allow(action, resource)
        except BaseException as error:
            if not (isinstance(error, HabitusError) and error.code == "policy-denied"):
                self.gateway.hand_over(no)
            raise
        return self.gateway.hand_over(no)

    def allow_signal(self, key: str) -> Awaitable[None]:
        return self.allow("signal", f"preference:{self.names.preset}/{key}")

    def key(self, lane: str, id: object, what: str = "id") -> bytes:
        """Lanes keep one producer from taking another's ids."""
        return self.gateway.digests.inside(self.id, lane, identity.label(id, what))

    def optional_key(self, lane: str, id: object, what: str) -> bytes | None:
        return None if id is None else self.key(lane, id, what)

    def fingerprint(self, id: str, *content: str) -> bytes:
        """Tells a replay from a reuse. It is salted with the raw id, which is never stored."""
        return self.gateway.digests.of(self.id, identity.label(id, "id"), *content)[:8]

    def ask(self, message: Question[T], *, control: bool = False) -> Awaitable[Outcome[T]]:
        if self.home is self.names:
            return self.gateway.scope(self.id, message, control)
        return self._ask_from_worktree(message, control)

    async def _ask_from_worktree(self, message: Question[T], control: bool) -> Outcome[T]:
        gateway, serve = self.gateway, self.gateway.engine.writer.serve
        if self.names not in gateway.adopted:
            former = gateway.digests.scope(self.names)
            if await gateway._admit(serve, control, Orphaned(former, self.id)):
                await gateway._admit(
                    serve, control, Adopting(gateway.rules, former, self.id, self.home, gateway.now())
                )
            gateway.adopted.add(self.names)
        if hasattr(message, "names"):  # Its evidence is stored under the main checkout's name.
            message = replace(message, names=self.home)
        return await gateway.scope(self.id, message, control)
