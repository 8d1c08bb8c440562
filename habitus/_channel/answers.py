"""What each message does: one call of the public API, or one write for a run of turns."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from habitus_codecs.signals import Reading

from .. import App, HabitusError, Offer, Owner, Turn
from .._preferences import turn as turns
from .._preferences.chat import ParsedMessage, parse_message
from . import lines

Reply = dict[str, Any]
_Outcome = tuple[Reply, str | None]  # a reply's fields, and why the store did not answer

_CALL = ("tool", "args", "session", "cwd", "effect")
_VERDICT = ("verdict", "reason", "habit")
_PROGRESS = ("risk", "skeleton", "notice", "counts", "count", "threshold", "forced", "parts")
_NO_OBJECTION: Reply = {"verdict": None, "reason": "", "habit": False}


def answering(app: App) -> Callable[[Sequence[lines.Message]], Awaitable[list[Reply]]]:
    # Making a handle costs about as much as a line's own work.
    return partial(_answer, lru_cache(1024)(app.user))


def is_held_up(app: App, message: lines.Message) -> bool:
    """Whether a message that takes long is waiting for another process's lock, or for the reviewer."""
    return app._gateway.engine.writer.is_locked_out or (app.has_reviewer and isinstance(message, lines.Check))


def refusal(error: HabitusError) -> Reply:
    return {"ok": False, "error": error.code, "message": error.message}


async def _answer(user: Callable[..., Owner], queued: Sequence[lines.Message]) -> list[Reply]:
    """The reply to the first message, and to those behind it that can share its write."""
    first = queued[0]
    owner = user(first.user, workspace=first.workspace, preset=first.preset)
    if len(queued) == 1:
        return [_reply(*await _apply(owner, first))]
    run: list[tuple[ParsedMessage, Reading]] = []
    with suppress(HabitusError):  # nothing has changed, and taking them singly finds the bad line
        for m in queued:
            if not isinstance(m, lines.Turn) or (m.workspace, m.preset) != (first.workspace, first.preset):
                break
            heard = await parse_message(owner._client, m.text, m.id, m.reply_to, m.from_owner)
            if not isinstance(heard.meaning, Reading):
                break
            run.append((heard, heard.meaning))
        if run:
            return [_reply(*_of_turn(turn)) for turn in await turns.converse(owner._client, run, True)]
    return [_reply(*await _apply(owner, first))]


def _reply(fields: Reply, degraded: str | None) -> Reply:
    if degraded:  # "ok" promises that the effect is durable
        message = "the store did not answer; send the line again"
        return {"ok": False, "error": degraded, "message": message, **fields}
    return {"ok": True, **fields}


def _of_turn(turn: Turn) -> _Outcome:
    return _fields(turn, "kind", "language", "reply", "active", "offer"), turn.degraded


async def _apply(owner: Owner, m: lines.Message) -> _Outcome:
    if isinstance(m, lines.Screen | lines.Check | lines.Resolve | lines.Refuse):
        return await _of_call(owner, m)
    if isinstance(m, lines.Begin | lines.Overlay | lines.Complete):
        return await _of_conversation(owner, m)
    return await _of_control(owner, m), None


async def _of_conversation(owner: Owner, m: lines.Begin | lines.Overlay | lines.Complete) -> _Outcome:
    match m:
        case lines.Begin():
            admit = owner.record_turn if isinstance(m, lines.Turn) else owner.begin_turn
            return _of_turn(await admit(m.text, id=m.id, reply_to=m.reply_to, from_owner=m.from_owner))
        case lines.Overlay():
            shown = await (owner.overlay() if m.id is None else owner.turn(m.id).overlay(session=m.session))
            return _fields(shown, "text", "active", "dropped"), shown.degraded
        case lines.Complete():
            done = await owner.turn(m.id).complete(reply_id=m.reply_id)
            return _fields(done, "counted", "active", "offer"), done.degraded


async def _of_call(owner: Owner, m: lines.Screen | lines.Check | lines.Resolve | lines.Refuse) -> _Outcome:
    approvals = owner.approvals
    match m:
        case lines.Screen():
            objection = await approvals.screen(**_fields(m, *_CALL, "persistent_shell", "unattended"))
            return (_fields(objection, *_VERDICT), objection.degraded) if objection else (_NO_OBJECTION, None)
        case lines.Check():
            check = await approvals.check(**_fields(m, *_CALL, "id", "reason", "direct", "persistent_shell"))
            return _fields(check, *_VERDICT, *_PROGRESS), check.degraded
        case lines.Resolve():
            done = await approvals.resolve(**_fields(m, "id", "session", "allowed", "by", "edited", "always"))
        case lines.Refuse():
            done = await approvals.refuse(**_fields(m, *_CALL, "id", "always"))
    return _fields(done, "counted", "known", "always"), done.degraded


async def _of_control(owner: Owner, m: lines.Message) -> Reply:
    """These raise when the store fails."""
    match m:
        case lines.Observe():
            return {"counted": await owner.observer().observe(m.key, m.value, id=m.id, stance=m.stance)}
        case lines.Feedback():
            chosen = await owner.choose(m.key, m.value, id=m.id, everywhere=m.everywhere)
            return _fields(chosen, "counted", "active")
        case lines.Hint():
            hinted = await owner.observer().hint(**_fields(m, "key", "value", "id", "lasting", "against"))
            return _fields(hinted, "counted", "offer")
        case lines.Offer():
            return {"offer": (await owner.status()).offer}
        case lines.Answer():
            report = await owner.answer(Offer(m.choices, ""), **_fields(m, "accept", "everywhere", "id"))
            return {"active": report.status and report.status.active}
        case lines.Approvals():
            return {"entries": await owner.approvals.entries()}
        case lines.Revoke():
            await owner.approvals.revoke(m.key)
        case lines.Erase():
            return {"bytes_may_remain": (await owner.erase()).bytes_may_remain}
    return {}


def _fields(source: object, *names: str) -> dict[str, Any]:
    """The channel names its fields as the API names its arguments and its results' attributes."""
    return {name: getattr(source, name) for name in names}
