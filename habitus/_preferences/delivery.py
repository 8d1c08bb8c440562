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
from .chat import hear
from .commands import obey
from .everywhere import principal
from .tools import ModelTools

MAX_BATCH = 16


class Delivered(Struct, frozen=True, kw_only=True):
    """An owner's message whose turn has completed, or a `choice` of (key, value) in the host's UI.

    Its trust follows from what it is, so a host cannot name it. `at` is when the inbox admitted it.
    """

    id: str
    cursor: Cursor | None
    at: int
    text: str | None = None
    choice: tuple[str, str] | None = None
    reply_id: str | None = None
    reply_to: str | None = None


class DeliveryReceipt(Struct, frozen=True):
    """An event is always `recorded`, so that it leaves the host's queue; `counted` says if it was kept."""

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
        """Delivering under a new lineage, at a later cursor, rotates the scope's owner."""
        return SinkOwner(
            self, ScopeClient(self._gateway, "delivery", identity.scope(user, workspace, preset)), lineage
        )

    def close(self) -> None:
        """Give turns back to the built-in inbox."""
        if self._gateway.sink is self:
            self._gateway.sink = None


class SinkOwner:
    """One principal's lane into one scope."""

    def __init__(self, sink: Sink, client: ScopeClient, lineage: Lineage) -> None:
        self._sink, self._client, self._gateway = sink, client, client.gateway
        self._lineage = client.gateway.digests.lineage(client.home, lineage)
        self._principal = principal(client, lineage)

    async def overlay(self, id: str, *, session: str | None = None) -> Overlay:
        """For the turn that will be delivered as `id`. Empty unless this lineage owns the scope."""
        client = self._registered()
        message = RenderOverlay(
            self._gateway.now(),
            client.key("owner", id),
            turns.session_key(client, session),
            self._lineage,
            self._principal,
        )
        return await turns.inject(client, message)

    def model_tools(self) -> ModelTools:
        """As `Owner.model_tools`, for this lineage."""
        return ModelTools(ScopeClient(self._gateway, "model", self._registered().names), self._lineage)

    async def deliver(self, *events: Delivered) -> list[DeliveryReceipt]:
        """Commit 1 to 16 events, all or nothing. A `/learning` or `/feedback` command must come alone."""
        client = self._registered()
        if not 0 < len(events) <= MAX_BATCH or not all(isinstance(event, Delivered) for event in events):
            raise HabitusError("invalid-input", f"a batch holds 1 to {MAX_BATCH} Delivered events")
        await client.allow("converse", "turn")
        read = [await self._read(event) for event in events]
        for utterance, command in read:
            if command and len(events) > 1:
                raise HabitusError("invalid-input", "a command must be delivered alone")
            if command:
                done = await obey(client, Approvals(client, self._sink._services), command, utterance)
                return [
                    DeliveryReceipt(
                        events[0].id, done.status, done.counted, done.replayed, done.reply, done.offer
                    )
                ]
        utterances = tuple(utterance for utterance, _ in read)
        if len({utterance.id for utterance in utterances}) < len(events):
            raise HabitusError("invalid-input", "an id is repeated inside the batch")
        outcome = await client.ask(Record(self._gateway.now(), client.names, utterances))
        return [
            DeliveryReceipt(event.id, "recorded", admitted.counted, admitted.replayed, offer=admitted.offer)
            for event, admitted in zip(events, outcome.result, strict=True)
        ]

    def _registered(self) -> ScopeClient:
        if self._gateway.sink is not self._sink:
            raise HabitusError("disposed", "this delivery sink has been closed")
        return self._client

    async def _read(self, event: Delivered) -> tuple[Utterance, Command | None]:
        client, cursor = self._client, identity.cursor(event.cursor)
        window = self._gateway.config.preferences.signal_ttl_ms
        at = identity.occurred(identity.whole(event.at, "at", 0), self._gateway.now(), window)
        stamp = HostStamp(self._lineage, cursor, at, self._principal)
        sent = f"{cursor} {event.at}", self._lineage.hex()
        reply = client.optional_key("reply", event.reply_id, "reply_id")
        if event.text is None:
            return replace(await self._choice(event, sent), reply=reply, stamp=stamp), None
        if event.choice is not None:
            raise HabitusError("invalid-input", "an event has text or a choice, not both")
        heard = await hear(client, event.text, event.id, event.reply_to, sent=sent)
        utterance = replace(heard.utterance, reply=reply, stamp=stamp)
        if isinstance(heard.meaning, Command):
            return utterance, heard.meaning
        return await grants.evidence(client, utterance, heard.meaning), None

    async def _choice(self, event: Delivered, sent: tuple[str, ...]) -> Utterance:
        client = self._client
        if not isinstance(event.choice, tuple | list) or len(event.choice) != 2:
            raise HabitusError("invalid-input", "an event needs text, or a choice of (key, value)")
        signal = await grants.choice(client, *event.choice)
        return Utterance(
            client.key("owner", event.id),
            client.fingerprint(event.id, "", *event.choice, *sent),
            (signal,),
            client.optional_key("reply", event.reply_to, "reply_to"),
        )
