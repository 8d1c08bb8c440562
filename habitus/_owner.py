"""The owner's handle: their conversation, and their controls over what it teaches."""

import secrets
from functools import cached_property

from habitus_actors.preferences.state import names_of_everywhere
from habitus_actors.storage.scopes import History, Scopes
from habitus_actors.storage.users import Erasing
from habitus_codecs import replies
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Lineage, Scope, flag
from habitus_codecs.messages import (
    Action,
    Control,
    ReadScope,
    Record,
    RenderOverlay,
    Respond,
    Rotate,
    Utterance,
)
from habitus_codecs.reports import Offer, Overlay, Preference, Recorded, Report, Status, Transition

from . import _dossier as dossier
from ._approvals.handle import Approvals
from ._approvals.services import CallServices
from ._gateway.client import ScopeClient
from ._preferences import grants
from ._preferences import turn as turns
from ._preferences.chat import hear
from ._preferences.controls import control, purged, respond
from ._preferences.everywhere import client_for_everywhere, is_everywhere, principal
from ._preferences.memories import Memories
from ._preferences.observer import Observer
from ._preferences.tools import ModelTools
from ._preferences.turn import Turn


class Owner:
    """One user in one workspace and preset. Whoever holds it speaks as the owner.

    Turns and overlays degrade when the store fails. Everything else raises `HabitusError`. A control
    that is given an `id` replays its receipt when that id comes again.
    """

    def __init__(self, client: ScopeClient, services: CallServices) -> None:
        self._client, self._gateway, self._services = client, client.gateway, services

    @property
    def scope(self) -> Scope:
        return self._client.names

    @cached_property
    def everywhere(self) -> "Owner":
        """This user's choices for every workspace. It has the controls and `choose`, but no conversation."""
        return Owner(client_for_everywhere(self._client), self._services)

    @cached_property
    def approvals(self) -> Approvals:
        return Approvals(self._workspace(), self._services)

    @cached_property
    def memories(self) -> Memories:
        return Memories(self._client)

    def observer(self) -> Observer:
        """A handle for other producers, which can add only low-trust observations."""
        return Observer(ScopeClient(self._gateway, "observer", self._workspace().names))

    def model_tools(self) -> ModelTools:
        """The model's three tools. Make a new set for each agent run: a set may try one change."""
        return ModelTools(ScopeClient(self._gateway, "model", self._workspace().names), None)

    async def begin_turn(
        self, text: str, *, id: str, reply_to: str | None = None, from_owner: bool = True
    ) -> Turn:
        """Classify a message, and drop its text. `reply_to` is the `reply_id` that it answers."""
        heard = await hear(self._workspace(), text, id, reply_to, from_owner)
        return await turns.admit(self._client, self._services, heard, False)

    async def record_turn(
        self, text: str, *, id: str, reply_to: str | None = None, from_owner: bool = True
    ) -> Turn:
        """Begin and complete, in one write, a turn that has already been answered."""
        heard = await hear(self._workspace(), text, id, reply_to, from_owner)
        return await turns.admit(self._client, self._services, heard, True)

    def turn(self, id: str) -> Turn:
        """A turn that began earlier, perhaps in another process."""
        return Turn(self._workspace(), id)

    async def overlay(self) -> Overlay:
        """The overlay outside any turn. It records no exposure."""
        return await turns.inject(self._client, RenderOverlay(self._gateway.now()))

    async def choose(
        self, key: str, value: str, *, id: str | None = None, everywhere: bool = False
    ) -> Recorded:
        """Signed UI feedback: a choice made where the host has authenticated the owner.

        With `everywhere` it is for all workspaces, and made from this one, as `/feedback` makes it.
        """
        client, id = self._client, _or_fresh(id)
        signal = await grants.choice(client, key, value)
        if (flag(everywhere, "everywhere") or is_everywhere(client)) and self._gateway.catalog.tier(
            key
        ) != "T1":
            raise HabitusError("forbidden-tier", "only a T1 preference can be chosen for everywhere")
        if crosses := everywhere and not is_everywhere(client):
            await client_for_everywhere(client).allow_signal(key)
        fingerprint = client.fingerprint(id, "everywhere" if crosses else "choice", key, value)
        utterance = Utterance(client.key("owner", id), fingerprint, (signal,), everywhere=crosses)
        outcome = await client.ask(Record(self._gateway.now(), client.names, (utterance,)), control=True)
        return Recorded(outcome.result[0].counted, outcome.active)

    async def answer(
        self, offer: Offer, *, accept: bool, everywhere: bool = False, id: str | None = None
    ) -> Report:
        """The owner's yes or no, from the host's own buttons. If that offer is not open, a `conflict`."""
        if not (isinstance(offer, Offer) and isinstance(offer.choices, dict)):
            raise HabitusError("invalid-input", "offer must be a habitus.Offer")
        client, said = self._client, (flag(accept, "accept"), flag(everywhere, "everywhere"))
        key = client.key("owner", _or_fresh(id))
        message = Respond(self._gateway.now(), client.names, key, offer.choices, *said, "signed-ui-feedback")
        report = (await respond(client, message)).result
        if not report.answered or report.answered != offer.choices:
            why = "that offer is no longer open" + ", or learning for everywhere is paused" * everywhere
            raise HabitusError("conflict", f"{why}; nothing was changed")
        return report

    async def status(self) -> Status:
        """Whether learning runs, the counts, what is in use, and the open offer."""
        status = (await self._look("status")).status
        assert status is not None
        return status

    async def explain(self) -> tuple[Preference, ...]:
        """Every hypothesis, by key and value, with why it is as it is."""
        return (await self._look("explain")).preferences

    async def export(self) -> str:
        """The `dsh-preference-learning` version 1 JSON document."""
        return replies.export((await self._look("export")).preferences)

    async def export_all(self) -> str:
        """One JSON document of all that is held on this user, in every workspace."""
        return await dossier.export(self._client)

    async def history(self) -> list[Transition]:
        """The latest 200 changes of state, newest first."""
        await self._look("explain")  # so that what has just expired is in it
        return await self._gateway.store(History(self._client.id))

    async def scopes(self) -> list[Scope]:
        """Every workspace and preset in which this user has evidence."""
        await self._client.allow("manage", "user:scopes")
        found = await self._gateway.store(Scopes(self._client.user))
        return [names for names in found if names != names_of_everywhere(names)]

    async def pause(self, *, id: str | None = None) -> Report:
        """Stop collecting, activating and injecting, until `resume`."""
        return await self._control("pause", id)

    async def resume(self, *, id: str | None = None) -> Report:
        """End a pause."""
        return await self._control("resume", id)

    async def rollback(self, key: str, *, id: str | None = None, value: str | None = None) -> Report:
        """Undo a key's active value. The evidence so far never brings it back.

        With the `value` that the owner was shown, it is a `conflict` if that is no longer the active one.
        """
        if not isinstance(key, str) or self._gateway.catalog.tier(key) != "T1":
            keys = ", ".join(self._gateway.catalog.keys("T1"))
            raise HabitusError("invalid-input", f"the keys that can be rolled back are {keys}")
        if value is not None:
            self._gateway.catalog.require(key, value)
        return await self._control("rollback", id, key, value)

    async def forget(self, *, id: str | None = None) -> Report:
        """Delete this scope's preferences and purge their bytes. Approvals and confirmed memories stay."""
        return await self._control("forget", id)

    async def erase(self) -> Report:
        """Delete and purge all of this user, in every workspace: approvals and built-in memories too."""
        await self._client.allow("manage", "user:erase")
        await self._gateway.call(self._gateway.engine.flush, self._client.user)
        report = await self._gateway.store(
            Erasing(self._gateway.rules, self._client.user, self._gateway.now(), secrets.token_bytes(12))
        )
        return await purged(self._gateway, report)

    async def rotate(self, lineage: Lineage) -> int:
        """Hand the scope to another principal, who inherits nothing. Returns the owner generation."""
        await self._client.allow("manage", "user:rotate")
        digest = self._gateway.digests.lineage(self._client.home, lineage)
        message = Rotate(self._gateway.now(), digest, principal(self._client, lineage))
        generation = (await self._client.ask(message, control=True)).result
        await self._gateway.purged()
        return generation

    def _workspace(self) -> ScopeClient:
        if is_everywhere(self._client):
            raise HabitusError(
                "invalid-scope", "everywhere holds only choices; use a workspace's handle for this"
            )
        return self._client

    async def _look(self, action: Action) -> Report:
        await self._client.allow("control", f"learning:{action}")
        return (await self._client.ask(ReadScope(self._gateway.now()), control=True)).result

    async def _control(
        self, action: Action, id: str | None, key: str | None = None, value: str | None = None
    ) -> Report:
        message = Control(
            self._gateway.now(), self._client.key("owner", _or_fresh(id)), action, key, value=value
        )
        return (await control(self._client, message)).result


def _or_fresh(id: str | None) -> str:
    return secrets.token_hex(16) if id is None else id
