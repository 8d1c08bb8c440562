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
from habitus_codecs.reports import Report, Status

from .._gateway.client import ScopeClient
from .._gateway.gateway import Gateway
from .everywhere import client_for_everywhere


async def control(client: ScopeClient, message: Control) -> Outcome[Report]:
    """Run a control, note a pause, resume or forget in the audit log, and wait for a forget's purge."""
    outcome = await _send(client, message)
    report = outcome.result
    if message.action in ("pause", "resume", "forget") and report.applied and not report.replayed:
        record = AuditRecord(client.gateway.now(), f"learning-{message.action}")
        with suppress(HabitusError):  # The control has taken effect, so its caller must not hear otherwise.
            await client.gateway.store(AuditControl(client.id, record))
    if message.action == "forget" and report.applied:
        return replace(outcome, result=await purged(client.gateway, report))
    return outcome


async def _send(client: ScopeClient, message: Control) -> Outcome[Report]:
    """Ask the policy about a control, and send the control to its scope."""
    if message.action == "pause":
        # A pause also stops the release of tool calls, so it must hold even while the store is locked.
        held = await client.hand_over("control", "learning:pause", Pause(client.id, message))
        return cast(Outcome[Report], await client.gateway.outcome(held))
    await client.allow("control", f"learning:{message.action}")
    if message.action == "resume":  # A pause that still waits to be stored would undo the resume.
        await client.gateway.settle(client.user, control=True)
    # The time is read again, since the policy may have been slow.
    return await client.ask(replace(message, now=client.gateway.now()), control=True)


async def respond(client: ScopeClient, message: Respond) -> Outcome[Report]:
    """Answer the open offer, if the policy grants the changes that it would make.

    A message whose `choices` are None answers whichever offer is open.
    """
    await client.allow("control", "learning:answer")
    lineage = message.stamp.lineage if message.stamp else None
    status = (await client.ask(ReadScope(client.gateway.now(), lineage), control=True)).result.status
    choices: dict[str, str | None] = {}
    # An answer to another offer is still sent, with no choices, since it may be a replay.
    if status and status.offer and message.choices in (None, status.offer.choices):
        choices = status.offer.choices
        if message.accept:
            await _authorize_changes(client, choices, message.everywhere, status)
    return await client.ask(replace(message, now=client.gateway.now(), choices=choices), control=True)


async def _authorize_changes(
    client: ScopeClient, choices: dict[str, str | None], everywhere: bool, status: Status
) -> None:
    """Ask the policy about each choice and each rollback of an offer, in every scope that it would reach."""
    for key, value in choices.items():
        if value:
            await client.allow_signal(key)
            if everywhere:
                await client_for_everywhere(client).allow_signal(key)
        else:
            await client.allow("control", "learning:rollback")
            if key in status.everywhere:
                await client_for_everywhere(client).allow("control", "learning:rollback")


async def purged(gateway: Gateway, report: Report) -> Report:
    """Wait until deleted bytes are purged, and add to the report whether some may remain.

    That depends on the store in use, so it is not kept in the receipt.
    """
    await gateway.purged()
    return replace(report, bytes_may_remain=not gateway.engine.scrubs)
