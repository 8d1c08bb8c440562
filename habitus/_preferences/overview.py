"""A user's scopes seen together, for the settings page. What the policy closes to them is left out."""

from collections.abc import Iterable

from habitus_actors.storage.overview import Changes, Place, Places
from habitus_codecs import identity
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from .._link.link import Seat
from .._link.policy import authorize
from .everywhere import seat_everywhere


class Overview:
    def __init__(self, seat: Seat) -> None:
        self._seat, self._link = seat, seat.link
        self.catalog = seat.link.catalog

    def now(self) -> int:
        return self._link.now()

    async def places(self, workspaces: Iterable[str]) -> list[Place]:
        """Everywhere, each scope that holds evidence, and these `workspaces` in any case, by name."""
        seat, link = self._seat, self._link
        await seat.allow("manage", "user:scopes")
        seats = [Seat(link, "owner", identity.scope(seat.names.user, path, "primary")) for path in workspaces]
        knows = {known.id: known.home for known in (seat_everywhere(seat), *seats)}
        found = await link.store(Places(link.rules, seat.user, link.now(), knows))
        found.sort(key=lambda place: (place.names.workspace, place.names.preset))
        return [place for place in found if await self._may_see(place.names, "status")]

    async def changes(self) -> list[tuple[Scope, Transition]]:
        """The history of every scope, newest first."""
        await self._seat.allow("manage", "user:scopes")
        found = await self._link.store(Changes(self._seat.user))
        granted = {names for names in {names for names, _ in found} if await self._may_see(names, "explain")}
        return [(names, change) for names, change in found if names in granted]

    async def _may_see(self, names: Scope, action: str) -> bool:
        link = self._link
        try:
            await authorize(link.policy, "owner", "control", f"learning:{action}", names, link.deadline)
        except HabitusError as error:
            if error.code != "policy-denied":
                raise
            return False
        return True
