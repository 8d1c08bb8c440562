"""Runs `/learning` and `/feedback`, at once, and words the reply."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_actors.preferences.decide import Outcome
from habitus_codecs import replies
from habitus_codecs.commands import ApprovalCommand, Command
from habitus_codecs.messages import Action, Control, ReadScope, Record, Respond, Utterance
from habitus_codecs.reports import Offer, Report

from .._approvals.handle import Approvals
from .._gateway.client import ScopeClient
from . import approval_commands
from .controls import control, respond
from .everywhere import client_for_everywhere


class Obeyed(Struct, frozen=True):
    """What came of a command.

    Attributes:
        reply: The text to send to the owner.
        active: What the overlay holds afterwards, by key.
        status: `recorded` for feedback. A control is `applied`, or `stale` if it came out of order.
        counted: Whether the command became evidence.
        replayed: Whether its id had been sent before.
    """

    reply: str
    active: dict[str, str]
    status: Literal["recorded", "applied", "stale"] = "applied"
    counted: bool = False
    replayed: bool = False
    offer: Offer | None = None


async def obey(client: ScopeClient, approvals: Approvals, command: Command, said: Utterance) -> Obeyed:
    """Run a command. `said` is the message that held it, whose id makes the command act only once."""
    if command.usage:
        scope = await _read_scope(client, said)
        return Obeyed(replies.usage(command, client.gateway.catalog, scope.language), scope.active)
    if command.accept is not None:
        return await _answer_offer(client, command, said)
    if command.approvals:
        return await _change_approvals(client, approvals, command.approvals, said)
    if command.action is None:
        return await _feedback(client, command, said)
    if command.everywhere:
        return await _control_everywhere(client, command, command.action, said)
    return await _control_here(client, approvals, command, command.action, said)


def _obeyed(reply: str, outcome: Outcome[Report]) -> Obeyed:
    """Return a reply together with how its control ended."""
    report = outcome.result
    return Obeyed(reply, outcome.active, "applied" if report.applied else "stale", replayed=report.replayed)


async def _read_scope(client: ScopeClient, said: Utterance, id: bytes | None = None) -> Outcome[Report]:
    """Read the scope as the message's sender, and write nothing. `replayed` says if `id` has a receipt."""
    lineage = said.stamp.lineage if said.stamp else None
    return await client.ask(ReadScope(client.gateway.now(), lineage, id), control=True)


async def _admit(client: ScopeClient, said: Utterance) -> Outcome[Report]:
    """Leave a receipt in the scope for a command that acts outside it.

    The receipt is that of a status control, which applies only if the sender is the scope's owner. It holds
    the text's fingerprint in place of a key, so that the same id cannot serve another command.
    """
    now, fingerprint = client.gateway.now(), said.fingerprint.hex()
    message = Control(now, said.id, "status", key=fingerprint, stamp=said.stamp, claims=True)
    return await client.ask(message, control=True)


async def _feedback(client: ScopeClient, command: Command, said: Utterance) -> Obeyed:
    """Record the signals of `/feedback`, if the policy grants their keys."""
    for signal in command.signals:
        await client.allow_signal(signal.key)
        if command.everywhere:
            await client_for_everywhere(client).allow_signal(signal.key)
    utterance = replace(said, signals=command.signals, everywhere=command.everywhere)
    outcome = await client.ask(Record(client.gateway.now(), client.names, (utterance,)), control=True)
    [admitted] = outcome.result
    return Obeyed(
        reply=replies.feedback(command, client.gateway.catalog, admitted, outcome.active, outcome.language),
        active=outcome.active,
        status="recorded",
        counted=admitted.counted and bool(command.signals),
        replayed=admitted.replayed,
        offer=admitted.offer,
    )


async def _answer_offer(client: ScopeClient, command: Command, said: Utterance) -> Obeyed:
    """Run `/learning yes` or `/learning no`, for whichever offer is open."""
    message = Respond(
        now=client.gateway.now(),
        names=client.names,
        id=said.id,
        choices=None,
        accept=bool(command.accept),
        everywhere=command.everywhere,
        source="direct-owner-feedback",
        stamp=said.stamp,
    )
    outcome = await respond(client, message)
    obeyed = _obeyed(replies.answer(command, outcome.result, outcome.language), outcome)
    return replace(obeyed, counted=message.accept and bool(outcome.result.answered))


async def _control_here(
    client: ScopeClient, approvals: Approvals, command: Command, action: Action, said: Utterance
) -> Obeyed:
    """Run a control in this scope. The reply to `status` or `explain` also lists the project's approvals."""
    message = Control(client.gateway.now(), said.id, action, command.key, said.stamp, claims=True)
    outcome = await control(client, message)
    listing = []
    if outcome.result.applied and action in ("status", "explain"):
        listing = await approval_commands.listing(approvals, outcome.language, brief=action == "status")
    return _obeyed(replies.control(command, outcome.result, outcome.language, listing), outcome)


async def _control_everywhere(
    client: ScopeClient, command: Command, action: Action, said: Utterance
) -> Obeyed:
    """Run a control in the scope for everywhere, if its sender owns both that scope and this one."""
    # The owner's own pause must not wait for a write, which a locked database would hold up.
    # So it only reads this scope first, and leaves its receipt here afterwards.
    is_urgent = action == "pause" and not said.stamp
    here = await (_read_scope(client, said) if is_urgent else _admit(client, said))
    if not here.result.applied:
        return _obeyed(replies.plain("stale", here.language), here)
    everywhere = client_for_everywhere(client)
    id = everywhere.key("command", said.id.hex())
    message = Control(client.gateway.now(), id, action, command.key, principal=here.principal)
    outcome = await control(everywhere, message)
    if is_urgent:
        await _admit(client, said)
    if not outcome.result.applied:
        return replace(_obeyed(replies.plain("not-theirs", here.language), outcome), active=here.active)
    reply = replies.control(command, outcome.result, here.language, ())
    return replace(_obeyed(reply, outcome), active=(await _read_scope(client, said)).active)


async def _change_approvals(
    client: ScopeClient, approvals: Approvals, command: ApprovalCommand, said: Utterance
) -> Obeyed:
    """Run `/learning revoke`, `always` or `ask` once, if its sender owns the scope.

    The change is not in the scope's commit, so the message's receipt cannot show that it was made: an
    earlier try may have stopped in between. A second receipt, which is written last, shows that.
    """
    finished = replace(said, id=client.key("revoked", said.id.hex()))
    here = await _read_scope(client, said, finished.id)
    was_finished = here.result.replayed
    # The owner's own revoke or ask must not wait for a write, which a locked database would hold up.
    if was_finished or said.stamp or command.change == "always-allow":
        here = await _admit(client, said)
    if not here.result.applied:
        return _obeyed(replies.plain("stale", here.language), here)
    if was_finished:
        return _obeyed(replies.plain("replayed", here.language), here)
    change_id = (said.id + said.fingerprint).hex()
    reply = await approval_commands.carry_out(approvals, command, change_id, here.language)
    await _admit(client, said)
    await _admit(client, finished)
    return _obeyed(reply, here)
