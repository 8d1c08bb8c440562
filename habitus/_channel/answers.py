"""Applies the channel's messages to the library: one call of the API for each, or one for several turns."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from typing import Any

from habitus_codecs.signals import Reading

from .. import App, HabitusError, Offer, Owner, Turn
from .._preferences import turn as turns
from .._preferences.chat import ParsedMessage, parse_message
from . import lines

Reply = dict[str, Any]

# The channel names its fields as the API names its arguments and the attributes of its results.
_CALL = ("tool", "args", "session", "cwd", "effect")
_VERDICT = ("verdict", "reason", "habit")
_PROGRESS = ("risk", "skeleton", "notice", "counts", "count", "threshold", "forced", "parts")


class Answerer:
    """The library, as `Lanes` uses it."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._owner = lru_cache(1024)(app.user)  # making a handle costs about as much as a line's own work
        self.patience = app.config.control_deadline_ms / 1000  # seconds to wait for the store when stopping

    async def apply(self, queued: Sequence[lines.Message]) -> list[Reply]:
        """Apply the first of one user's messages, and any turns behind it that can share its write.

        Returns one reply for each message that was applied.
        """
        first = queued[0]
        owner = self._owner(first.user, workspace=first.workspace, preset=first.preset)
        if len(queued) > 1:
            with suppress(HabitusError):  # nothing has changed, and taking them singly finds the bad line
                if heard := await _leading_turns(owner, queued):
                    return [_turn_reply(turn) for turn in await turns.converse(owner._client, heard, True)]
        return [await _apply(owner, first)]

    def is_held_up(self, message: lines.Message) -> bool:
        """Whether a slow message is waiting for another process's lock, or for the reviewer."""
        may_be_in_review = self._app.has_reviewer and isinstance(message, lines.Check)
        return may_be_in_review or self._app._gateway.engine.writer.is_locked_out

    def announcing(self, no: lines.Message) -> AbstractContextManager[None]:
        """Return a block in which other processes release no call of the user who said this No."""
        return self._app._gateway.engine.backlog.announcements.announcing(self._owner(no.user)._client.user)


def error_reply(error: HabitusError) -> Reply:
    return {"ok": False, "error": error.code, "message": error.message}


async def _leading_turns(
    owner: Owner, queued: Sequence[lines.Message]
) -> list[tuple[ParsedMessage, Reading]]:
    """Classify the completed turns at the head of the queue, up to a command or a change of scope."""
    client, workspace, preset = owner._client, queued[0].workspace, queued[0].preset
    turns_heard = []
    for message in queued:
        if not isinstance(message, lines.Turn) or message.workspace != workspace or message.preset != preset:
            break
        heard = await parse_message(client, message.text, message.id, message.reply_to, message.from_owner)
        if not isinstance(heard.meaning, Reading):
            break
        turns_heard.append((heard, heard.meaning))
    return turns_heard


async def _apply(owner: Owner, message: lines.Message) -> Reply:
    if isinstance(message, lines.Screen | lines.Check | lines.Resolve | lines.Refuse):
        return await _apply_to_call(owner, message)
    if isinstance(message, lines.Begin | lines.Overlay | lines.Complete):
        return await _apply_to_turn(owner, message)
    return {"ok": True, **await _apply_control(owner, message)}


async def _apply_to_turn(owner: Owner, message: lines.Begin | lines.Overlay | lines.Complete) -> Reply:
    match message:
        case lines.Begin():
            admit = owner.record_turn if isinstance(message, lines.Turn) else owner.begin_turn
            return _turn_reply(await admit(message.text, **_fields(message, "id", "reply_to", "from_owner")))
        case lines.Overlay(id=str(id)):
            overlay = await owner.turn(id).overlay(session=message.session)
        case lines.Overlay():
            overlay = await owner.overlay()
        case lines.Complete():
            completion = await owner.turn(message.id).complete(reply_id=message.reply_id)
            return _reply(completion, "counted", "active", "offer")
    return _reply(overlay, "text", "active", "dropped")


async def _apply_to_call(
    owner: Owner, message: lines.Screen | lines.Check | lines.Resolve | lines.Refuse
) -> Reply:
    approvals = owner.approvals
    match message:
        case lines.Screen():
            objection = await approvals.screen(**_fields(message, *_CALL, "persistent_shell", "unattended"))
            if objection is None:
                return {"ok": True, "verdict": None, "reason": "", "habit": False}
            return _reply(objection, *_VERDICT)
        case lines.Check():
            arguments = _fields(message, *_CALL, "id", "reason", "direct", "persistent_shell")
            return _reply(await approvals.check(**arguments), *_VERDICT, *_PROGRESS)
        case lines.Resolve():
            arguments = _fields(message, "id", "session", "allowed", "by", "edited", "always")
            resolution = await approvals.resolve(**arguments)
        case lines.Refuse():
            resolution = await approvals.refuse(**_fields(message, *_CALL, "id", "always"))
    return _reply(resolution, "counted", "known", "always")


async def _apply_control(owner: Owner, message: lines.Message) -> dict[str, Any]:
    """Apply a message whose API call raises when the store fails, and return its reply's own fields."""
    match message:
        case lines.Observe():
            arguments = _fields(message, "key", "value", "id", "stance")
            return {"counted": await owner.observer().observe(**arguments)}
        case lines.Feedback():
            chosen = await owner.choose(**_fields(message, "key", "value", "id", "everywhere"))
            return _fields(chosen, "counted", "active")
        case lines.Hint():
            hinted = await owner.observer().hint(
                **_fields(message, "key", "value", "id", "lasting", "against")
            )
            return _fields(hinted, "counted", "offer")
        case lines.Offer():
            return {"offer": (await owner.status()).offer}
        case lines.Answer():
            report = await owner.answer(
                Offer(message.choices, ""), **_fields(message, "accept", "everywhere", "id")
            )
            return {"active": report.status and report.status.active}
        case lines.Approvals():
            return {"entries": await owner.approvals.entries()}
        case lines.Revoke():
            await owner.approvals.revoke(message.key)
        case lines.Erase():
            return {"bytes_may_remain": (await owner.erase()).bytes_may_remain}
    return {}


def _reply(result: Any, *names: str) -> Reply:
    """Make a reply of a result's named attributes. It is not ok if the result is degraded."""
    reply = {"ok": True, **_fields(result, *names)}
    return _not_durable(reply, result.degraded) if result.degraded else reply


def _turn_reply(turn: Turn) -> Reply:
    """Do for a turn what `_reply` does, without its look-ups by name, since most lines are turns."""
    reply = {
        "ok": True,
        "kind": turn.kind,
        "language": turn.language,
        "reply": turn.reply,
        "active": turn.active,
        "offer": turn.offer,
    }
    return _not_durable(reply, turn.degraded) if turn.degraded else reply


def _not_durable(reply: Reply, code: str) -> Reply:
    """Turn a reply into a failure that keeps its fields, since "ok" promises that the effect is durable."""
    return {**reply, "ok": False, "error": code, "message": "the store did not answer; send the line again"}


def _fields(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
