"""Who sent a request, and the handles that it acts through."""

from collections.abc import Awaitable
from typing import TypeVar

from msgspec import Struct

from .. import App, HabitusError, Owner
from .._preferences.overview import Overview

T = TypeVar("T")

EVERYWHERE = "*"  # as a workspace


class Visitor(Struct, frozen=True):
    """A user, and the scope that their request names. `home` is the workspace to show first."""

    app: App
    user: str
    home: str | None
    workspace: str | None
    preset: str

    def at(self, workspace: str, preset: str = "primary") -> Owner:
        if workspace == EVERYWHERE:
            return self.app.user(self.user).everywhere
        return self.app.user(self.user, workspace=workspace, preset=preset)

    @property
    def owner(self) -> Owner:
        """For what is the user's in all workspaces, such as approvals and memories."""
        named = None if self.workspace == EVERYWHERE else self.workspace
        return self.app.user(
            self.user, workspace=(self.home or "/") if named is None else named, preset=self.preset
        )

    @property
    def overview(self) -> Overview:
        return Overview(self.owner._client)

    async def shown(self) -> Owner:
        """The scope that the request names, else one in which something was learned, else everywhere."""
        if self.workspace is not None:
            return self._at_home(self.at(self.workspace, self.preset))
        owner = self._at_home(self.owner)
        here = owner.scope
        known = [s for s in await owner.scopes() if not self.home or s.workspace == here.workspace]
        if known and here not in known:
            return self.at(known[0].workspace, known[0].preset)
        if known or self.home:
            return owner
        workspaces = [entry.workspace for entry in await owner.approvals.entries() if entry.workspace]
        return self.at(workspaces[0] if workspaces else EVERYWHERE)

    def _at_home(self, owner: Owner) -> Owner:
        """A linked worktree is shown as the main checkout whose preferences it uses."""
        home = owner._client.home
        return self.at(home.workspace, home.preset)


async def if_granted(asking: Awaitable[T]) -> T | None:
    """A policy that keeps the owner out of one workspace must not take the whole page away."""
    try:
        return await asking
    except HabitusError as error:
        if error.code != "policy-denied":
            raise
        return None
