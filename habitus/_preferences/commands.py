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
    reply: str
    active: dict[str, str]
    status: Literal["recorded", "applied", "stale"] = "applied"
    counted: bool = False
    replayed: bool = False
    offer: Offer | None = None


async def obey(client: ScopeClient, approvals: Approvals, command: Command, said: Utterance) -> Obeyed:
    if command.usage:
        seen = await _look(client, said)
        return Obeyed(replies.usage(command, client.gateway.catalog, seen.language), seen.active)
    if command.accept is not None:
        return await _answer(client, command, said)
    if command.approvals:
        return await _change_approvals(client, approvals, command.approvals, said)
    if command.action is None:
        return await _feedback(client, command, said)
    if command.everywhere:
        return await _control_everywhere(client, command, command.action, said)
    done = await control(
        client, Control(client.gateway.now(), said.id, command.action, command.key, said.stamp, True)
    )
    shows = done.result.applied and command.action in ("status", "explain")
    brief = command.action == "status"
    lines = await approval_commands.listing(approvals, done.language, brief=brief) if shows else []
    return _obeyed(replies.control(command, done.result, done.language, lines), done)


def _obeyed(reply: str, done: Outcome[Report]) -> Obeyed:
    return Obeyed(
        reply, done.active, "applied" if done.result.applied else "stale", False, done.result.replayed
    )


async def _look(client: ScopeClient, said: Utterance, id: bytes | None = None) -> Outcome[Report]:
    return await client.ask(
        ReadScope(client.gateway.now(), said.stamp.lineage if said.stamp else None, id), control=True
    )


async def _admit(client: ScopeClient, said: Utterance) -> Outcome[Report]:
    """For a command that acts outside the scope: a read, which applies only if the sender is its owner.

    Its key is the text's fingerprint, so that the id cannot serve another command.
    """
    message = Control(client.gateway.now(), said.id, "status", said.fingerprint.hex(), said.stamp, True)
    return await client.ask(message, control=True)


async def _feedback(client: ScopeClient, command: Command, said: Utterance) -> Obeyed:
    for signal in command.signals:
        await client.allow_signal(signal.key)
        if command.everywhere:
            await client_for_everywhere(client).allow_signal(signal.key)
    utterance = replace(said, signals=command.signals, everywhere=command.everywhere)
    recorded = await client.ask(Record(client.gateway.now(), client.names, (utterance,)), control=True)
    [admitted] = recorded.result
    reply = replies.feedback(command, client.gateway.catalog, admitted, recorded.active, recorded.language)
    counted = admitted.counted and bool(command.signals)
    return Obeyed(reply, recorded.active, "recorded", counted, admitted.replayed, admitted.offer)


async def _answer(client: ScopeClient, command: Command, said: Utterance) -> Obeyed:
    accept, now = bool(command.accept), client.gateway.now()
    message = Respond(
        now, client.names, said.id, None, accept, command.everywhere, "direct-owner-feedback", said.stamp
    )
    done = await respond(client, message)
    obeyed = _obeyed(replies.answer(command, done.result, done.language), done)
    return replace(obeyed, counted=accept and bool(done.result.answered))


async def _control_everywhere(
    client: ScopeClient, command: Command, action: Action, said: Utterance
) -> Obeyed:
    # The owner's own pause does not wait for a write, which a locked database would hold up.
    is_urgent = action == "pause" and not said.stamp
    here, there = await (_look if is_urgent else _admit)(client, said), client_for_everywhere(client)
    if not here.result.applied:
        return _obeyed(replies.plain("stale", here.language), here)
    message = Control(client.gateway.now(), there.key("command", said.id.hex()), action, command.key)
    done = await control(there, replace(message, principal=here.principal))
    if is_urgent:
        await _admit(client, said)
    if not done.result.applied:
        return replace(_obeyed(replies.plain("not-theirs", here.language), done), active=here.active)
    reply = replies.control(command, done.result, here.language, ())
    return replace(_obeyed(reply, done), active=(await _look(client, said)).active)


async def _change_approvals(
    client: ScopeClient, approvals: Approvals, command: ApprovalCommand, said: Utterance
) -> Obeyed:
    """A second receipt says that it is done, since the first may be all that an earlier try got to."""
    done = replace(said, id=client.key("revoked", said.id.hex()))
    here = await _look(client, said, done.id)
    was_done = here.result.replayed
    # The owner's own No does not wait for a write, which a locked database would hold up.
    if was_done or said.stamp or command.change == "always-allow":
        here = await _admit(client, said)
    if not here.result.applied:
        return _obeyed(replies.plain("stale", here.language), here)
    if was_done:
        return _obeyed(replies.plain("replayed", here.language), here)
    reply = await approval_commands.carry_out(
        approvals, command, (said.id + said.fingerprint).hex(), here.language
    )
    for receipt in said, done:
        await _admit(client, receipt)
    return _obeyed(reply, here)
