"""One exchange between an owner and their assistant."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from habitus_codecs.catalog import AUTO, LANGUAGE
from habitus_codecs.commands import Command
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Cursor
from habitus_codecs.messages import Begin, Complete, Record, RenderOverlay
from habitus_codecs.reports import Offer, Overlay, Recorded
from habitus_codecs.signals import Reading

from .._approvals.handle import Approvals
from .._approvals.services import CallServices
from .._gateway.client import ScopeClient
from . import grants
from .approval_commands import was_just_approved
from .chat import ParsedMessage
from .commands import obey


class Turn:
    """One message of the owner's, from `begin_turn` to `complete`. It holds no text.

    Attributes:
        kind: What the message was, such as an ordinary one or a command: see docs/chat.md.
        language: The language that was observed, if any.
        reply: Set if the message was a command: send this, and call no model.
        cursor: Its place in the order of admission.
        active: The preferences in use, by key.
        counted: Whether it has become evidence.
        degraded: Set if the turn could not be stored: it shows no overlay, and cannot complete.
        offer: Once it has completed, a question to show to the owner. A command's `reply` holds its text.
    """

    __slots__ = (
        "_client",
        "_key",
        "active",
        "counted",
        "cursor",
        "degraded",
        "id",
        "kind",
        "language",
        "offer",
        "reply",
    )

    def __init__(self, client: ScopeClient, id: str, key: bytes | None = None) -> None:
        self._client, self._key = client, key or client.key("owner", id)  # the digest of the id
        self.id = id
        self.kind: Literal["durable", "one-turn", "ordinary", "abstain", "command"] | None = None
        self.language: str | None = None
        self.reply: str | None = None
        self.cursor: Cursor | None = None
        self.active: dict[str, str] = {}
        self.counted = False
        self.degraded: str | None = None
        self.offer: Offer | None = None

    async def overlay(self, *, session: str | None = None) -> Overlay:
        """Return the text for the next model step, and record that it was shown. Call it before every step.

        If the call is cancelled, the overlay may still be recorded.
        """
        if self.degraded:
            return Overlay(degraded=self.degraded)
        client = self._client
        turn = None if self.kind == "command" else self._key
        return await render_overlay(
            client, RenderOverlay(client.gateway.now(), turn, session_key(client, session))
        )

    async def complete(self, *, reply_id: str | None = None) -> Recorded:
        """Make the turn evidence, once its reply is safely out.

        With `reply_id`, the owner's later feedback can refer to that reply. If the call is cancelled, the
        turn may still count, and completing it again does no harm.
        """
        if self.degraded or self.kind == "command":
            return Recorded(self.counted, self.active, self.degraded, self.offer)
        client = self._client
        reply = client.optional_key("reply", reply_id, "reply_id")
        with client.gateway.telemetry.span("complete"):
            try:
                await client.allow("converse", "turn")
                outcome = await client.ask(Complete(client.gateway.now(), client.names, self._key, reply))
            except HabitusError as error:
                return Recorded(False, degraded=await client.gateway.degrade("complete", error))
        self.counted, self.active, self.offer = outcome.result.counted, outcome.active, outcome.result.offer
        return Recorded(self.counted, self.active, offer=self.offer)


def session_key(client: ScopeClient, session: str | None) -> bytes | None:
    """Return the short digest by which a record of what was shown names its session."""
    return None if session is None else client.key("session", session, "session")[-8:]


async def render_overlay(client: ScopeClient, message: RenderOverlay) -> Overlay:
    """Return the scope's overlay, or an empty one that is marked as degraded if the store fails."""
    with client.gateway.telemetry.span("overlay"):
        try:
            await client.allow("snapshot", "preference:*")
            return (await client.ask(message)).result
        except HabitusError as error:
            return Overlay(degraded=await client.gateway.degrade("overlay", error))


async def admit(client: ScopeClient, services: CallServices, message: ParsedMessage, finished: bool) -> Turn:
    """Begin the turn for an owner's message, or carry out the command that the message is.

    With `finished` the message has been answered already, so its turn is completed in the same write.
    """
    if client.gateway.sink is not None:
        raise HabitusError("conflict", "a delivery sink is registered, so turns must come through it")
    with client.gateway.telemetry.span("turn"):
        meaning = message.meaning
        if not isinstance(meaning, Reading):
            return await _run_command(client, Approvals(client, services), message, meaning)
        if meaning.tired_of_asks and await was_just_approved(Approvals(client, services)):
            # They said something like "stop asking me", so the turn will point them to `/learning always`.
            language = meaning.written_in or meaning.language or "en"
            message = replace(message, utterance=replace(message.utterance, pointer_language=language))
        [turn] = await converse(client, [(message, meaning)], finished)
        return turn


async def _run_command(
    client: ScopeClient, approvals: Approvals, message: ParsedMessage, command: Command
) -> Turn:
    """Carry out a command such as `/learning status`, and return a turn that holds the reply."""
    client.gateway.telemetry.count("turns", kind="command")
    await client.allow("converse", "turn")
    obeyed = await obey(client, approvals, command, message.utterance)
    turn = Turn(client, message.id)
    turn.kind, turn.reply, turn.offer = "command", obeyed.reply, obeyed.offer
    turn.active, turn.counted = obeyed.active, obeyed.counted
    return turn


async def converse(
    client: ScopeClient, messages: Sequence[tuple[ParsedMessage, Reading]], finished: bool
) -> list[Turn]:
    """Store the turns of messages that are not commands, and return a `Turn` for each.

    Without `finished` there must be one message, whose turn stays open. Several finished ones share one
    write, so all are stored or none. If the store fails, the turns are marked as degraded.
    """
    gateway, turns, utterances = client.gateway, [], []
    for message, reading in messages:
        turns.append(turn := Turn(client, message.id, message.utterance.id))
        turn.kind = reading.kind
        gateway.telemetry.count("turns", kind=reading.kind)
    try:
        await client.allow("converse", "turn")
        for message, reading in messages:
            utterances.append(await grants.evidence(client, message.utterance, reading))
        if finished:
            recorded = await client.ask(Record(gateway.now(), client.names, tuple(utterances)))
            results, active = recorded.result, recorded.active
        else:
            begun = await client.ask(Begin(gateway.now(), *utterances))
            results, active = (begun.result,), begun.active
    except HabitusError as error:
        degraded = await gateway.degrade("turn", error)
        for turn in turns:
            turn.degraded = degraded
        return turns
    for turn, (_, reading), utterance, admitted in zip(turns, messages, utterances, results, strict=True):
        turn.active = active if admitted.active is None else admitted.active
        turn.counted, turn.offer = admitted.counted, admitted.offer
        turn.cursor = Cursor(gateway.epoch, admitted.sequence) if admitted.sequence else None
        # The message's language is reported only if it counts, or will count, towards the preference.
        is_evidence = utterance.signals and (admitted.open or admitted.counted)
        turn.language = reading.language if is_evidence and turn.active.get(LANGUAGE) != AUTO else None
    return turns
