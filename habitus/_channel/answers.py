"""What each message does: one call of the public API."""

from typing import Any

from .. import App, Owner
from . import lines

Reply = dict[str, Any]


async def answer(app: App, m: lines.Message) -> Reply:
    fields, degraded = await _apply(app.user(m.user, workspace=m.workspace, preset=m.preset), m)
    if degraded:  # "ok" promises that the effect is durable
        return {
            "ok": False,
            "error": degraded,
            "message": "the store did not answer; send the line again",
            **fields,
        }
    return {"ok": True, **fields}


async def _apply(owner: Owner, m: lines.Message) -> tuple[Reply, str | None]:
    match m:
        case lines.Begin():
            finished = isinstance(m, lines.Turn)
            admit = owner.record_turn if finished else owner.begin_turn
            turn = await admit(m.text, id=m.id, reply_to=m.reply_to, from_owner=m.from_owner)
            language = turn.language if turn.counted or not finished else None
            return {
                "kind": turn.kind,
                "language": language,
                "reply": turn.reply,
                "active": turn.active,
            }, turn.degraded
        case lines.Overlay():
            overlay = await (owner if m.id is None else owner.turn(m.id)).overlay()
            return {
                "text": overlay.text,
                "active": overlay.active,
                "dropped": overlay.dropped,
            }, overlay.degraded
        case lines.Complete():
            done = await owner.turn(m.id).complete(reply_id=m.reply_id)
            return {"counted": done.counted, "active": done.active}, done.degraded
        case lines.Observe():
            return {"counted": await owner.observer().observe(m.key, m.value, id=m.id, stance=m.stance)}, None
        case lines.Feedback():
            chosen = await owner.choose(m.key, m.value, id=m.id)
            return {"counted": chosen.counted, "active": chosen.active}, None
        case lines.Check():
            check = await owner.approvals.check(
                m.tool, m.args, id=m.id, session=m.session, cwd=m.cwd, reason=m.reason
            )
            fields = {"verdict": check.verdict, "reason": check.reason, "risk": check.risk}
            return {**fields, "skeleton": check.skeleton, "notice": check.notice}, check.degraded
        case lines.Resolve():
            resolution = await owner.approvals.resolve(
                m.id, session=m.session, allowed=m.allowed, by=m.by, edited=m.edited
            )
            return {"counted": resolution.counted}, resolution.degraded
        case lines.Approvals():
            return {"entries": await owner.approvals.entries()}, None
        case lines.Revoke():
            await owner.approvals.revoke(m.key)
        case lines.Erase():
            return {"bytes_may_remain": (await owner.erase()).bytes_may_remain}, None
    return {}, None
