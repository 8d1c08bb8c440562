"""The batch sink, for a host that has its own inbox and so supplies lineage and cursors itself."""

from os import PathLike
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs import identity
from habitus_codecs.commands import Command
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Cursor, Lineage
from habitus_codecs.messages import HostStamp, Record, RenderOverlay, Utterance
from habitus_codecs.reports import Offer, Overlay

from .._approvals.handle import Approvals
from .._approvals.services import CallServices
from .._gateway.client import ScopeClient
from .._gateway.gateway import Gateway
from . import grants
from . import turn as turns
from .chat import parse_message
from .commands import obey
from .everywhere import principal
from .tools import ModelTools

MAX_BATCH = 16


class Delivered(Struct, frozen=True, kw_only=True):
    """An owner's message whose turn has completed, or a `choice` of (key, value) in the host's UI.

    How far it is trusted follows from which of the two it is. `at` is when your inbox admitted it.
    """

    id: str
    cursor: Cursor | None
    at: int
    text: str | None = None
    choice: tuple[str, str] | None = None
    reply_id: str | None = None
    reply_to: str | None = None


class DeliveryReceipt(Struct, frozen=True):
    """What came of one delivered event.

    Evidence is always `recorded`, so that it can leave your queue, and `counted` says whether it was kept. A
    control is `applied`, or `stale` if it came out of order.
    """

    id: str
    status: Literal["recorded", "applied", "stale"]
    counted: bool = False
    replayed: bool = False
    reply: str | None = None
    offer: Offer | None = None


class Sink:
    """Your own delivery system's way in. While it is registered, the built-in inbox takes no turns."""

    def __init__(self, gateway: Gateway, services: CallServices) -> None:
        if gateway.sink is not None:
            raise HabitusError("conflict", "a delivery sink is registered already")
        self._gateway, self._services, gateway.sink = gateway, services, self

    def owner(
        self, user: str, *, lineage: Lineage, workspace: str | PathLike[str] = "/", preset: str = "primary"
    ) -> "SinkOwner":
        """Return the handle by which this `lineage` delivers to a scope.

        Delivering under a new lineage, at a later cursor, rotates the scope's owner.
        """
        client = ScopeClient(self._gateway, "delivery", identity.scope(user, workspace, preset))
        return SinkOwner(self, client, lineage)

    def close(self) -> None:
        """Give turns back to the built-in inbox."""
        if self._gateway.sink is self:
            self._gateway.sink = None


class SinkOwner:
    """Delivers one principal's messages to one scope. `Sink.owner` makes it."""

    def __init__(self, sink: Sink, client: ScopeClient, lineage: Lineage) -> None:
        self._sink, self._client, self._gateway = sink, client, client.gateway
        self._lineage = client.gateway.digests.lineage(client.home, lineage)
        self._principal = principal(client, lineage)

    async def overlay(self, id: str, *, session: str | None = None) -> Overlay:
        """Return the overlay for the turn that will be delivered as `id`, and record it as shown.

        It is empty if another lineage owns the scope. After a cancellation it may be recorded all the same.
        """
        client = self._registered()
        message = RenderOverlay(
            self._gateway.now(),
            turn=client.key("owner", id),
            session=turns.session_key(client, session),
            lineage=self._lineage,
            principal=self._principal,
        )
        return await turns.render_overlay(client, message)

    def model_tools(self) -> ModelTools:
        """Return the model's tools, as `Owner.model_tools` does, for this lineage."""
        return ModelTools(ScopeClient(self._gateway, "model", self._registered().names), self._lineage)

    async def deliver(self, *events: Delivered) -> list[DeliveryReceipt]:
        """Commit 1 to 16 events, all or nothing. A `/learning` or `/feedback` command must come alone.

        After a cancellation the batch may have been committed. Deliver it again, and it counts once.
        """
        client = self._registered()
        if not 0 < len(events) <= MAX_BATCH or not all(isinstance(event, Delivered) for event in events):
            raise HabitusError("invalid-input", f"a batch holds 1 to {MAX_BATCH} Delivered events")
        await client.allow("converse", "turn")
        parsed = [await self._parse(event) for event in events]
        utterances = tuple(utterance for utterance, _ in parsed)
        if commands := [command for _, command in parsed if command]:
            if len(events) > 1:
                raise HabitusError("invalid-input", "a command must be delivered alone")
            return [await self._obey(events[0].id, commands[0], utterances[0])]
        if len({utterance.id for utterance in utterances}) < len(events):
            raise HabitusError("invalid-input", "an id is repeated inside the batch")
        outcome = await client.ask(Record(self._gateway.now(), client.names, utterances))
        return [
            DeliveryReceipt(event.id, "recorded", admitted.counted, admitted.replayed, offer=admitted.offer)
            for event, admitted in zip(events, outcome.result, strict=True)
        ]

    async def _obey(self, id: str, command: Command, said: Utterance) -> DeliveryReceipt:
        obeyed = await obey(self._client, Approvals(self._client, self._sink._services), command, said)
        return DeliveryReceipt(
            id=id,
            status=obeyed.status,
            counted=obeyed.counted,
            replayed=obeyed.replayed,
            reply=obeyed.reply,
            offer=obeyed.offer,
        )

    def _registered(self) -> ScopeClient:
        """Return the scope's client, or refuse if the sink has been closed."""
        if self._gateway.sink is not self._sink:
            raise HabitusError("disposed", "this delivery sink has been closed")
        return self._client

    async def _parse(self, event: Delivered) -> tuple[Utterance, Command | None]:
        """Check an event and drop its text. Return what is left of it, and its command if it is one."""
        client, cursor = self._client, identity.cursor(event.cursor)
        window = self._gateway.config.preferences.signal_ttl_ms
        at = identity.occurred(identity.whole(event.at, "at", 0), self._gateway.now(), window)
        stamp = HostStamp(self._lineage, cursor, at, self._principal)
        # A replay must repeat these too, so they go into the fingerprint.
        sent = f"{cursor} {event.at}", self._lineage.hex()
        reply = client.optional_key("reply", event.reply_id, "reply_id")
        if event.text is None:
            return replace(await self._parse_choice(event, sent), reply=reply, stamp=stamp), None
        if event.choice is not None:
            raise HabitusError("invalid-input", "an event has text or a choice, not both")
        heard = await parse_message(client, event.text, event.id, event.reply_to, sent=sent)
        utterance = replace(heard.utterance, reply=reply, stamp=stamp)
        if isinstance(heard.meaning, Command):
            return utterance, heard.meaning
        return await grants.evidence(client, utterance, heard.meaning), None

    async def _parse_choice(self, event: Delivered, sent: tuple[str, ...]) -> Utterance:
        """Check a choice from the host's UI against the catalog and the policy, and return its utterance."""
        client = self._client
        if not isinstance(event.choice, tuple | list) or len(event.choice) != 2:
            raise HabitusError("invalid-input", "an event needs text, or a choice of (key, value)")
        signal = await grants.choice(client, *event.choice)
        return Utterance(
            client.key("owner", event.id),
            client.fingerprint(event.id, "", *event.choice, *sent),
            signals=(signal,),
            reply_to=client.optional_key("reply", event.reply_to, "reply_to"),
        )
