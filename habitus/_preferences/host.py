"""The Host operations, for recovery jobs that have no conversation."""

import re
import weakref
from dataclasses import dataclass
from os import PathLike

from msgspec import Struct

from habitus_codecs import identity
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Lineage, label, whole
from habitus_codecs.messages import (
    Activate,
    Control,
    ExpectedOwner,
    Inspect,
    Inspection,
    MaintainOne,
    RollBack,
)
from habitus_codecs.reports import Preference, Report

from .._gateway.client import ScopeClient
from .._gateway.gateway import Gateway
from .._gateway.policy import RECOVERY
from .controls import control
from .everywhere import client_for_everywhere
from .tools import for_review


@dataclass(frozen=True, eq=False)
class HostScope:
    """A token from `HostOperations.scope`. Only that very object works: no copy of it does."""

    user: str
    workspace: str
    preset: str


class OwnerFence(Struct, frozen=True):
    """Who owns a scope. `owner_generation` rises each time that the owner rotates."""

    owner_generation: int
    lineage: Lineage


class Candidate(OwnerFence, frozen=True):
    """A hypothesis that is ready, at that exact version. `activate_one` checks everything again."""

    hypothesis_id: str
    expected_version: int


class Activation(Candidate, frozen=True):
    """The receipt of `activate_one`: its candidate, and the version after it. `replayed` marks a repeat."""

    result_version: int
    replayed: bool


class HostOperations:
    """`App.host`: for recovery jobs, which act on a scope with no conversation.

    It needs `Policy.host_operations()`, and each call is authorized afresh. `lineage` must be that of the
    scope's current owner, else the error is `missing-principal`. It is `Lineage(user, 1)` unless you have
    presented another. `id` is your name for the operation. Give `owner_generation`, from `owner_fence`, to
    be refused if the owner has rotated since. A cancelled change may still have been made: send the same
    `id` again.
    """

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._issued: weakref.WeakKeyDictionary[HostScope, ScopeClient] = weakref.WeakKeyDictionary()

    def scope(
        self,
        user: str,
        *,
        workspace: str | PathLike[str] = "/",
        preset: str = "primary",
        everywhere: bool = False,
    ) -> HostScope:
        """Return the token that the other calls take.

        With `everywhere`, it stands for the user's choices for all workspaces.
        """
        client = ScopeClient(self._gateway, RECOVERY, identity.scope(user, workspace, preset))
        if identity.flag(everywhere, "everywhere"):
            client = client_for_everywhere(client)
        token = HostScope(client.names.user, client.names.workspace, client.names.preset)
        self._issued[token] = client
        return token

    async def review(self, scope: HostScope, *, lineage: Lineage, id: str) -> list[Preference]:
        """Return up to `max_review_hypotheses` hypotheses: the active ones first, then by confidence."""
        found = await self._inspect(scope, lineage, id, "hypotheses")
        return for_review(found.report.preferences, self._gateway.config.preferences.max_review_hypotheses)

    async def owner_fence(self, scope: HostScope, *, lineage: Lineage, id: str) -> OwnerFence:
        """Return the owner's generation. Compare it before and after a job, to see that the owner stayed."""
        return OwnerFence((await self._inspect(scope, lineage, id, "owner-fence")).generation, lineage)

    async def activation_candidate(self, scope: HostScope, *, lineage: Lineage, id: str) -> Candidate | None:
        """Return the next value that is ready to be activated, if there is one.

        Values wait for this only with `autonomous_t1_enabled = false`.
        """
        found = await self._inspect(scope, lineage, id, "activation-candidate")
        if found.candidate is None:
            return None
        hypothesis, version = found.candidate
        return Candidate(found.generation, lineage, hypothesis, version)

    async def activate_one(self, scope: HostScope, candidate: Candidate, *, id: str) -> Activation:
        """Check the candidate again, and activate it. If its version has moved on, that is a `conflict`.

        The same id replays its receipt for as long as that owner generation lasts.
        """
        if not isinstance(candidate, Candidate):
            raise HabitusError("invalid-input", "candidate must be a habitus.Candidate")
        hypothesis, version = _checked_target(candidate.hypothesis_id, candidate.expected_version)
        client = await self._authorized(scope, id, "activate", f"hypothesis:{hypothesis}")
        generation = whole(candidate.owner_generation, "owner_generation")
        owner = self._expected_owner(client, candidate.lineage, generation)
        message = Activate(self._gateway.now(), owner, hypothesis, version, self._operation_id(id))
        changed = (await client.ask(message, control=True)).result
        return Activation(
            owner_generation=changed.generation,
            lineage=candidate.lineage,
            hypothesis_id=hypothesis,
            expected_version=version,
            result_version=changed.number,
            replayed=changed.replayed,
        )

    async def rollback_one(
        self,
        scope: HostScope,
        hypothesis_id: str,
        expected_version: int,
        *,
        lineage: Lineage,
        id: str,
        owner_generation: int | None = None,
    ) -> int:
        """Roll back an active T1 preference as a regression. Returns its new version, also on a replay.

        Name it by the `id` and `version` that `review` gave. If that has moved on, it is a `conflict`.
        """
        hypothesis, version = _checked_target(hypothesis_id, expected_version)
        client = await self._authorized(scope, id, "rollback", f"hypothesis:{hypothesis}")
        owner = self._expected_owner(client, lineage, owner_generation)
        # The receipt's id includes the target, since one job's id may serve several rollbacks.
        operation = self._gateway.digests.of(client.id, "rollback", label(id, "id"), hypothesis, str(version))
        message = RollBack(self._gateway.now(), owner, hypothesis, version, "regression", operation)
        return (await client.ask(message, control=True)).result.number

    async def maintain_one(
        self, scope: HostScope, *, lineage: Lineage, id: str, owner_generation: int | None = None
    ) -> bool:
        """Delete the oldest signal that is past its TTL, and return whether there was one.

        The same id never deletes a second signal.
        """
        client = await self._authorized(scope, id, "maintain", "retention")
        owner = self._expected_owner(client, lineage, owner_generation)
        message = MaintainOne(self._gateway.now(), owner, self._operation_id(id))
        return bool((await client.ask(message, control=True)).result.number)

    async def forget(self, scope: HostScope, *, id: str) -> Report:
        """Forget the scope as `Owner.forget` does, whoever owns it."""
        client = self._client(scope)
        return (await control(client, Control(self._gateway.now(), client.key("host", id), "forget"))).result

    def _client(self, scope: HostScope) -> ScopeClient:
        """Return the client for which this token was issued."""
        if not isinstance(scope, HostScope) or scope not in self._issued:
            raise HabitusError(
                "invalid-scope", "pass the very token that App.host.scope returned, not a copy"
            )
        return self._issued[scope]

    async def _authorized(self, scope: HostScope, id: str, action: str, resource: str) -> ScopeClient:
        """Check the token, the id and the policy, and return the scope's client."""
        client = self._client(scope)
        label(id, "id")
        await client.allow(action, resource)
        return client

    async def _inspect(self, scope: HostScope, lineage: Lineage, id: str, resource: str) -> Inspection:
        client = await self._authorized(scope, id, "inspect", resource)
        message = Inspect(self._gateway.now(), self._expected_owner(client, lineage, None))
        return (await client.ask(message, control=True)).result

    def _expected_owner(self, client: ScopeClient, lineage: Lineage, generation: int | None) -> ExpectedOwner:
        """Check a lineage and a generation from the caller, and return them as the rules compare them."""
        generation = None if generation is None else whole(generation, "owner_generation")
        # The lineage in a `Proposal` has version 0, and its id is the stored digest itself.
        is_proposals = isinstance(lineage, Lineage) and lineage.version == 0
        if is_proposals and re.fullmatch("[0-9a-f]{32}", str(lineage.id)):
            return ExpectedOwner(bytes.fromhex(lineage.id), generation)
        return ExpectedOwner(self._gateway.digests.lineage(client.home, lineage), generation)

    def _operation_id(self, id: str) -> bytes:
        """Return the receipt id for an operation. It is global, so that one id cannot serve two scopes."""
        return self._gateway.digests.of(b"", "operation", label(id, "id"))


def _checked_target(id: object, version: object) -> tuple[str, int]:
    """Check a hypothesis id and version from the caller, so that no free text reaches an actor."""
    if not isinstance(id, str) or not re.fullmatch(r"[0-9a-f-]{1,40}", id):
        raise HabitusError("not-found", "this scope has no such hypothesis")
    return id, whole(version, "expected_version")
