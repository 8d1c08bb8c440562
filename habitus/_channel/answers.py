"""What each message does: one call of the public API, or one write for a run of turns."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from habitus_codecs.signals import Reading

from .. import App, HabitusError, Offer, Owner, Turn
from .._preferences import turn as turns
from .._preferences.chat import Heard, hear
from . import lines

Reply = dict[str, Any]


def answering(app: App) -> Callable[[Sequence[lines.Message]], Awaitable[list[Reply]]]:
    # Making a handle costs about as much as a line's own work.
    return partial(_answer, lru_cache(1024)(app.user))


def refusal(error: HabitusError) -> Reply:
    return {"ok": False, "error": error.code, "message": error.message}


async def _answer(user: Callable[..., Owner], queued: Sequence[lines.Message]) -> list[Reply]:
    """The reply to the first message, and to those behind it that can share its write."""
    first = queued[0]
    owner = user(first.user, workspace=first.workspace, preset=first.preset)
    if len(queued) == 1:
        return [_reply(*await _apply(owner, first))]
    run: list[tuple[Heard, Reading]] = []
    with suppress(HabitusError):  # nothing has changed, and taking them singly finds the bad line
        for m in queued:
            if not isinstance(m, lines.Turn) or (m.workspace, m.preset) != (first.workspace, first.preset):
                break
            heard = await hear(owner._seat, m.text, m.id, m.reply_to, m.from_owner)
            if not isinstance(heard.meaning, Reading):
                break
            run.append((heard, heard.meaning))
        if run:
            return [_reply(*_of_turn(turn)) for turn in await turns.converse(owner._seat, run, True)]
    return [_reply(*await _apply(owner, first))]


def _reply(fields: Reply, degraded: str | None) -> Reply:
    if degraded:  # "ok" promises that the effect is durable
        message = "the store did not answer; send the line again"
        return {"ok": False, "error": degraded, "message": message, **fields}
    return {"ok": True, **fields}


def _of_turn(turn: Turn) -> tuple[Reply, str | None]:
    fields = {"kind": turn.kind, "language": turn.language, "reply": turn.reply, "active": turn.active}
    return {**fields, "offer": turn.offer}, turn.degraded


async def _apply(owner: Owner, m: lines.Message) -> tuple[Reply, str | None]:
    match m:
        case lines.Begin():
            admit = owner.record_turn if isinstance(m, lines.Turn) else owner.begin_turn
            return _of_turn(await admit(m.text, id=m.id, reply_to=m.reply_to, from_owner=m.from_owner))
        case lines.Overlay():
            overlay = await (owner.overlay() if m.id is None else owner.turn(m.id).overlay(session=m.session))
            return {
                "text": overlay.text,
                "active": overlay.active,
                "dropped": overlay.dropped,
            }, overlay.degraded
        case lines.Complete():
            done = await owner.turn(m.id).complete(reply_id=m.reply_id)
            return {"counted": done.counted, "active": done.active, "offer": done.offer}, done.degraded
        case lines.Observe():
            return {"counted": await owner.observer().observe(m.key, m.value, id=m.id, stance=m.stance)}, None
        case lines.Feedback():
            chosen = await owner.choose(m.key, m.value, id=m.id, everywhere=m.everywhere)
            return {"counted": chosen.counted, "active": chosen.active}, None
        case lines.Hint():
            hinted = await owner.observer().hint(
                m.key, m.value, id=m.id, lasting=m.lasting, against=m.against
            )
            return {"counted": hinted.counted, "offer": hinted.offer}, None
        case lines.Offer():
            return {"offer": (await owner.status()).offer}, None
        case lines.Answer():
            report = await owner.answer(
                Offer(m.choices, ""), accept=m.accept, everywhere=m.everywhere, id=m.id
            )
            return {"active": report.status and report.status.active}, None
        case lines.Check():
            check = await owner.approvals.check(
                m.tool,
                m.args,
                id=m.id,
                session=m.session,
                cwd=m.cwd,
                reason=m.reason,
                direct=m.direct,
                persistent_shell=m.persistent_shell,
            )
            fields: Reply = {"verdict": check.verdict, "reason": check.reason, "risk": check.risk}
            fields |= {"skeleton": check.skeleton, "notice": check.notice, "counts": check.counts}
            return {
                **fields,
                "parts": check.parts,
                "count": check.count,
                "threshold": check.threshold,
            }, check.degraded
        case lines.Resolve():
            resolution = await owner.approvals.resolve(
                m.id, session=m.session, allowed=m.allowed, by=m.by, edited=m.edited
            )
            return {"counted": resolution.counted, "known": resolution.known}, resolution.degraded
        case lines.Refuse():
            await owner.approvals.check(m.tool, m.args, id=m.id, session=m.session, cwd=m.cwd, direct=True)
            resolution = await owner.approvals.resolve(m.id, session=m.session, allowed=False, by="human")
            return {"counted": resolution.counted, "known": resolution.known}, resolution.degraded
        case lines.Approvals():
            return {"entries": await owner.approvals.entries()}, None
        case lines.Revoke():
            await owner.approvals.revoke(m.key)
        case lines.Erase():
            return {"bytes_may_remain": (await owner.erase()).bytes_may_remain}, None
    return {}, None
