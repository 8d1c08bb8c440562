"""One exchange between an owner and their assistant."""

from typing import Literal

from habitus_codecs.chat import Reading
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Cursor, flag
from habitus_codecs.messages import Begin, Complete, Inject, Record, Utterance
from habitus_codecs.reports import Overlay, Recorded

from . import _chat
from ._link import Place


class Turn:
    """It holds no text. If `reply` is set the message was a command: send that, and call no model.

    If `degraded` is set the turn could not be stored: it shows no overlay, and is never counted.
    """

    __slots__ = (
        "_key",
        "_place",
        "active",
        "counted",
        "cursor",
        "degraded",
        "id",
        "kind",
        "language",
        "reply",
    )

    def __init__(self, place: Place, id: str) -> None:
        self._place, self._key = place, place.key("owner", id)
        self.id = id
        self.kind: Literal["durable", "one-turn", "ordinary", "abstain", "command"] | None = None
        self.language: str | None = None
        self.reply: str | None = None
        self.cursor: Cursor | None = None
        self.active: dict[str, str] = {}
        self.counted = False
        self.degraded: str | None = None

    async def overlay(self, *, session: str | None = None) -> Overlay:
        """The text for the next model step, recorded as shown. Call it before every step."""
        if self.degraded:
            return Overlay(degraded=self.degraded)
        place = self._place
        turn = None if self.kind == "command" else self._key
        return await inject(place, Inject(place.link.now(), turn, session_key(place, session)))

    async def complete(self, *, reply_id: str | None = None) -> Recorded:
        """Make the turn evidence, once its reply is safely out. Pass `reply_id` so it can be corrected."""
        if self.degraded or self.kind == "command":
            return Recorded(self.counted, self.active, self.degraded)
        place = self._place
        reply = place.optional_key("reply", reply_id, "reply_id")
        try:
            await place.allow("converse", "turn")
            answer = await place.ask(Complete(place.link.now(), place.names, self._key, reply))
        except HabitusError as error:
            return Recorded(False, degraded=await place.link.degrade("complete", error))
        self.counted, self.active = answer.result.counted, answer.active
        return Recorded(self.counted, self.active)


def session_key(place: Place, session: str | None) -> bytes | None:
    return None if session is None else place.key("session", session, "session")[-8:]


async def inject(place: Place, message: Inject) -> Overlay:
    try:
        await place.allow("snapshot", "preference:*")
        overlay: Overlay = (await place.ask(message)).result
    except HabitusError as error:
        return Overlay(degraded=await place.link.degrade("overlay", error))
    return overlay


async def admit(
    place: Place, text: str, id: str, from_owner: bool, reply_to: str | None, finished: bool
) -> Turn:
    """The built-in inbox."""
    link, turn = place.link, Turn(place, id)
    if link.sink is not None:
        raise HabitusError("conflict", "a delivery sink is registered, so turns must come through it")
    command = _chat.command_in(place, text)
    fingerprint = place.fingerprint(id, "turn", text)
    answered = place.optional_key("reply", reply_to, "reply_to")
    if flag(from_owner, "from_owner") and command:
        await place.allow("converse", "turn")
        turn.kind = "command"
        turn.reply, answer = await _chat.obey(
            place, command, Utterance(turn._key, fingerprint, command.signals, answered)
        )
        turn.active, turn.counted = answer.active, bool(command.signals) and answer.result[0].counted
        return turn
    reading = await _chat.read(text) if from_owner else Reading("abstain")
    turn.kind = reading.kind
    try:
        await place.allow("converse", "turn")
        utterance = Utterance(turn._key, fingerprint, await _chat.evidence(place, reading), answered)
        now = link.now()
        answer = await place.ask(
            Record(now, place.names, (utterance,)) if finished else Begin(now, utterance)
        )
    except HabitusError as error:
        turn.degraded = await link.degrade("turn", error)
        return turn
    admitted = answer.result[0] if finished else answer.result
    turn.language = reading.language if utterance.signals and (admitted.open or admitted.counted) else None
    turn.active, turn.counted = answer.active, admitted.counted
    turn.cursor = Cursor(link.epoch, admitted.sequence) if admitted.sequence else None
    return turn
