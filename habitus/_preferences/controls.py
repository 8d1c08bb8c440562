"""Sends a control, whether it came from a method, a command or the Host."""

from contextlib import suppress
from typing import cast

from msgspec.structs import replace

from habitus_actors.preferences.decide import Outcome
from habitus_actors.storage.ledger import AuditControl
from habitus_actors.storage.pending import Pause
from habitus_codecs.approvals import AuditRecord
from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Control, ReadScope, Respond
from habitus_codecs.reports import Report

from .._gateway.client import ScopeClient
from .._gateway.gateway import Gateway
from .everywhere import client_for_everywhere


async def control(client: ScopeClient, message: Control) -> Outcome[Report]:
    outcome = await _send(client, message)
    done = outcome.result
    if message.action in ("pause", "resume", "forget") and done.applied and not done.replayed:
        with suppress(HabitusError):  # it has taken effect, so its caller must not hear otherwise
            await client.gateway.store(
                AuditControl(client.id, AuditRecord(client.gateway.now(), f"learning-{message.action}"))
            )
    if message.action == "forget" and done.applied:
        return replace(outcome, result=await purged(client.gateway, done))
    return outcome


async def _send(client: ScopeClient, message: Control) -> Outcome[Report]:
    if message.action == "pause":  # it stops releases too, so it must hold even if the store is locked
        held = await client.hand_over("control", "learning:pause", Pause(client.id, message))
        return cast(Outcome[Report], await client.gateway.outcome(held))
    await client.allow("control", f"learning:{message.action}")
    if message.action == "resume":  # or a pause that still waits would undo it
        await client.gateway.settle(client.user, control=True)
    return await client.ask(
        replace(message, now=client.gateway.now()), control=True
    )  # the policy may be slow


async def respond(client: ScopeClient, message: Respond) -> Outcome[Report]:
    """Answer the open offer, under the grants that its changes need. With no `choices`, whichever is open."""
    await client.allow("control", "learning:answer")
    look = ReadScope(client.gateway.now(), message.stamp.lineage if message.stamp else None)
    status = (await client.ask(look, control=True)).result.status
    choices = status.offer.choices if status and status.offer else {}
    if message.choices is not None and message.choices != choices:
        choices = {}  # it may still be a replay
    for key, value in choices.items() if message.accept else ():
        crosses = message.everywhere if value else bool(status and key in status.everywhere)
        for where in (client, client_for_everywhere(client)) if crosses else (client,):
            await (where.allow_signal(key) if value else where.allow("control", "learning:rollback"))
    return await client.ask(replace(message, now=client.gateway.now(), choices=choices), control=True)


async def purged(gateway: Gateway, report: Report) -> Report:
    """Wait for the purge. What it could reach depends on the store, so no stored receipt says that."""
    await gateway.purged()
    return replace(report, bytes_may_remain=not gateway.engine.scrubs)
