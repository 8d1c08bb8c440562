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
from ._preferences.chat import parse_message
from ._preferences.controls import control, purged, respond
from ._preferences.everywhere import client_for_everywhere, is_everywhere, principal
from ._preferences.memories import Memories
from ._preferences.observer import Observer
from ._preferences.tools import ModelTools
from ._preferences.turn import Turn


class Owner:
    """One user in one workspace and preset. Whoever holds it speaks as the owner.

    Turns and overlays degrade when the store fails. Everything else raises `HabitusError`. A control
    that is given an `id` replays its receipt when that id comes again. A cancelled call that changes
    something is stored whole or not at all, so send it again with the same `id`.
    """

    def __init__(self, client: ScopeClient, services: CallServices) -> None:
        self._client, self._gateway, self._services = client, client.gateway, services

    @property
    def scope(self) -> Scope:
        """The user, workspace and preset of this handle."""
        return self._client.names

    @cached_property
    def everywhere(self) -> "Owner":
        """This user's choices for every workspace. It has the controls and `choose`, but no conversation."""
        return Owner(client_for_everywhere(self._client), self._services)

    @cached_property
    def approvals(self) -> Approvals:
        """The handle for this user's tool calls in this workspace."""
        return Approvals(self._workspace(), self._services)

    @cached_property
    def memories(self) -> Memories:
        """The handle for this user's records in the built-in memory."""
        return Memories(self._client)

    def observer(self) -> Observer:
        """Return a handle for other producers, which can add only low-trust observations."""
        return Observer(ScopeClient(self._gateway, "observer", self._workspace().names))

    def model_tools(self) -> ModelTools:
        """Return the model's three tools. Make a new set for each agent run: a set may try one change."""
        return ModelTools(ScopeClient(self._gateway, "model", self._workspace().names), None)

    async def begin_turn(
        self, text: str, *, id: str, reply_to: str | None = None, from_owner: bool = True
    ) -> Turn:
        """Open a turn for a message, which is classified and whose text is then dropped.

        `reply_to` is the `reply_id` of the reply that it answers. A turn that never completes teaches
        nothing.
        """
        heard = await parse_message(self._workspace(), text, id, reply_to, from_owner)
        return await turns.admit(self._client, self._services, heard, finished=False)

    async def record_turn(
        self, text: str, *, id: str, reply_to: str | None = None, from_owner: bool = True
    ) -> Turn:
        """Begin and complete, in one write, a turn that has already been answered."""
        heard = await parse_message(self._workspace(), text, id, reply_to, from_owner)
        return await turns.admit(self._client, self._services, heard, finished=True)

    def turn(self, id: str) -> Turn:
        """Return a handle on a turn that began earlier, perhaps in another process."""
        return Turn(self._workspace(), id)

    async def overlay(self) -> Overlay:
        """Return the overlay outside any turn. It is not recorded as shown."""
        return await turns.render_overlay(self._client, RenderOverlay(self._gateway.now()))

    async def choose(
        self, key: str, value: str, *, id: str | None = None, everywhere: bool = False
    ) -> Recorded:
        """Record a choice that the owner made in your own UI, where you have authenticated them.

        With `everywhere` it holds in all their workspaces, as `/feedback KEY VALUE everywhere` would.
        """
        client, id = self._client, _or_fresh(id)
        signal = await grants.choice(client, key, value)
        is_for_everywhere = flag(everywhere, "everywhere") or is_everywhere(client)
        if is_for_everywhere and self._gateway.catalog.tier(key) != "T1":
            raise HabitusError("forbidden-tier", "only a T1 preference can be chosen for everywhere")
        leaves_this_scope = everywhere and not is_everywhere(client)
        if leaves_this_scope:
            await client_for_everywhere(client).allow_signal(key)
        fingerprint = client.fingerprint(id, "everywhere" if leaves_this_scope else "choice", key, value)
        utterance = Utterance(client.key("owner", id), fingerprint, (signal,), everywhere=leaves_this_scope)
        outcome = await client.ask(Record(self._gateway.now(), client.names, (utterance,)), control=True)
        return Recorded(outcome.result[0].counted, outcome.active)

    async def answer(
        self, offer: Offer, *, accept: bool, everywhere: bool = False, id: str | None = None
    ) -> Report:
        """Give the owner's yes or no from your own buttons. It is a `conflict` if the offer has closed."""
        if not (isinstance(offer, Offer) and isinstance(offer.choices, dict)):
            raise HabitusError("invalid-input", "offer must be a habitus.Offer")
        message = Respond(
            now=self._gateway.now(),
            names=self._client.names,
            choices=offer.choices,
            accept=flag(accept, "accept"),
            everywhere=flag(everywhere, "everywhere"),
            id=self._client.key("owner", _or_fresh(id)),
            source="signed-ui-feedback",
        )
        report = (await respond(self._client, message)).result
        if not report.answered or report.answered != offer.choices:
            why = "that offer is no longer open"
            if everywhere:
                why += ", or learning for everywhere is paused"
            raise HabitusError("conflict", f"{why}; nothing was changed")
        return report

    async def status(self) -> Status:
        """Report whether learning runs, the counts, what is in use, and the open offer."""
        status = (await self._read("status")).status
        assert status is not None
        return status

    async def explain(self) -> tuple[Preference, ...]:
        """Return every hypothesis, in order of key and value, with the reason for its state."""
        return (await self._read("explain")).preferences

    async def export(self) -> str:
        """Return this scope's T1 preferences as a `dsh-preference-learning` version 1 JSON document."""
        return replies.export((await self._read("export")).preferences)

    async def export_all(self) -> str:
        """Return one JSON document of all that is held on this user, in every workspace."""
        return await dossier.export(self._client)

    async def history(self) -> list[Transition]:
        """Return the latest 200 changes of state, newest first."""
        await self._read("explain")  # This stores any expiry that is due, so the history has it.
        return await self._gateway.store(History(self._client.id))

    async def scopes(self) -> list[Scope]:
        """Return every workspace and preset in which this user has evidence."""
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
        """Return the client, or refuse if this is the handle for everywhere, which has no workspace."""
        if is_everywhere(self._client):
            raise HabitusError(
                "invalid-scope", "everywhere holds only choices; use a workspace's handle for this"
            )
        return self._client

    async def _read(self, action: Action) -> Report:
        """Read the scope, if the policy grants this action. The read leaves no receipt."""
        await self._client.allow("control", f"learning:{action}")
        return (await self._client.ask(ReadScope(self._gateway.now()), control=True)).result

    async def _control(
        self, action: Action, id: str | None, key: str | None = None, value: str | None = None
    ) -> Report:
        receipt_id = self._client.key("owner", _or_fresh(id))
        message = Control(self._gateway.now(), receipt_id, action, key, value=value)
        return (await control(self._client, message)).result


def _or_fresh(id: str | None) -> str:
    """Return the caller's id, or a random one if they gave none."""
    return secrets.token_hex(16) if id is None else id
