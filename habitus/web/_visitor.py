"""Who sent a request, and the handles that it acts through."""

from collections.abc import Awaitable
from typing import TypeVar

from msgspec import Struct

from .. import App, HabitusError, Owner
from .._preferences.overview import Overview

T = TypeVar("T")

EVERYWHERE = "*"  # As a workspace, this names the scope of the choices for all workspaces.


class Visitor(Struct, frozen=True):
    """A user, and the scope that their request names.

    Attributes:
        home: The workspace that the host wants shown first, if any.
        workspace: The workspace in the request's query, if any.
    """

    app: App
    user: str
    home: str | None
    workspace: str | None
    preset: str

    def at(self, workspace: str, preset: str = "primary") -> Owner:
        """Return this user's handle for a workspace, or for all workspaces if it is `EVERYWHERE`."""
        if workspace == EVERYWHERE:
            return self.app.user(self.user).everywhere
        return self.app.user(self.user, workspace=workspace, preset=preset)

    @property
    def owner(self) -> Owner:
        """A handle for what the user has across workspaces, such as approvals and memories.

        Any workspace would reach those. The request's or the host's is used, since the policy is likeliest to
        grant it.
        """
        workspace = self.workspace
        if workspace is None or workspace == EVERYWHERE:
            workspace = self.home or "/"
        return self.app.user(self.user, workspace=workspace, preset=self.preset)

    @property
    def overview(self) -> Overview:
        """The reports that span all of this user's scopes."""
        return Overview(self.owner._client)

    async def shown(self) -> Owner:
        """Return the handle of the scope that the page shows.

        That is the scope that the request names. Failing that, it is one in which something was learned,
        within the host's workspace if the host gave one. A user with no data and no such workspace gets the
        scope for all.
        """
        if self.workspace is not None:
            return self._main_checkout(self.at(self.workspace, self.preset))
        owner = self._main_checkout(self.owner)
        here = owner.scope
        known = [
            scope for scope in await owner.scopes() if not self.home or scope.workspace == here.workspace
        ]
        if known and here not in known:
            return self.at(known[0].workspace, known[0].preset)
        if known or self.home:
            return owner
        workspaces = [entry.workspace for entry in await owner.approvals.entries() if entry.workspace]
        return self.at(workspaces[0] if workspaces else EVERYWHERE)

    def _main_checkout(self, owner: Owner) -> Owner:
        """Return the main checkout's handle if `owner` is in a linked worktree, which shares its data."""
        home = owner._client.home
        return self.at(home.workspace, home.preset)


async def if_granted(asking: Awaitable[T]) -> T | None:
    """Await a call, and return None if the policy denies it.

    A policy that keeps the owner out of one workspace must not take the whole page away.
    """
    try:
        return await asking
    except HabitusError as error:
        if error.code != "policy-denied":
            raise
        return None
