"""A user's scopes seen together, for the settings page. What the policy closes to them is left out."""

from collections.abc import Iterable

from habitus_actors.storage.overview import Changes, Place, Places
from habitus_codecs import identity
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from .._gateway.client import ScopeClient
from .._gateway.policy import authorize
from .everywhere import client_for_everywhere


class Overview:
    """Reads all of one user's scopes at once."""

    def __init__(self, client: ScopeClient) -> None:
        self._client, self._gateway = client, client.gateway
        self.catalog = client.gateway.catalog

    def now(self) -> int:
        return self._gateway.now()

    async def places(self, workspaces: Iterable[str]) -> list[Place]:
        """Return how the user's scopes stand, in order of workspace and preset.

        Those are the scope for everywhere, each scope that holds evidence, and these `workspaces` even if
        they hold none.
        """
        client, gateway = self._client, self._gateway
        await client.allow("manage", "user:scopes")
        clients = [
            ScopeClient(gateway, "owner", identity.scope(client.names.user, path, "primary"))
            for path in workspaces
        ]
        knows = {known.id: known.home for known in (client_for_everywhere(client), *clients)}
        found = await gateway.store(Places(gateway.rules, client.user, gateway.now(), knows))
        found.sort(key=lambda place: (place.names.workspace, place.names.preset))
        return [place for place in found if await self._may_see(place.names, "status")]

    async def changes(self) -> list[tuple[Scope, Transition]]:
        """Return the history of every scope, newest first."""
        await self._client.allow("manage", "user:scopes")
        found = await self._gateway.store(Changes(self._client.user))
        scopes = {names for names, _ in found}
        granted = {names for names in scopes if await self._may_see(names, "explain")}
        return [(names, change) for names, change in found if names in granted]

    async def _may_see(self, names: Scope, action: str) -> bool:
        """Return whether the policy lets the owner run this reading control in the scope."""
        gateway = self._gateway
        try:
            await authorize(gateway.policy, "owner", "control", f"learning:{action}", names, gateway.deadline)
        except HabitusError as error:
            if error.code != "policy-denied":
                raise
            return False
        return True
