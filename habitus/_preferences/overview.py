"""A user's scopes seen together, for the settings page. What the policy closes to them is left out."""

from habitus_actors.storage.overview import Changes, Place, Places
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from .._link.link import Seat
from .._link.policy import authorize


class Overview:
    def __init__(self, seat: Seat) -> None:
        self._seat, self._link = seat, seat.link
        self.catalog = seat.link.catalog

    async def places(self) -> list[Place]:
        """Each scope that holds evidence, with its pause, its own choices and its open offer."""
        await self._seat.allow("manage", "user:scopes")
        found = await self._link.store(Places(self._link.engine.rules, self._seat.user, self._link.now()))
        return [place for place in found if await self.may_see(place.names)]

    async def changes(self) -> list[tuple[Scope, Transition]]:
        """The history of every scope, newest first."""
        await self._seat.allow("manage", "user:scopes")
        found = await self._link.store(Changes(self._seat.user))
        granted = {names for names in {names for names, _ in found} if await self.may_see(names, "explain")}
        return [(names, change) for names, change in found if names in granted]

    async def may_see(self, names: Scope, action: str = "status") -> bool:
        link = self._link
        try:
            await authorize(link.policy, "owner", "control", f"learning:{action}", names, link.deadline)
        except HabitusError as error:
            if error.code != "policy-denied":
                raise
            return False
        return True
