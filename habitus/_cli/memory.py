"""`habitus memory`: the commands for one user's proposals and confirmed memories."""

import click

from .. import HabitusError, MemoryRecord
from .options import Invocation, confirm, for_user, yes_option
from .output import dump, moment, table


@click.group()
def memory() -> None:
    """List, approve or reject proposals for long-term memory, or delete a memory."""


@memory.command("list")
@for_user
async def list_(invocation: Invocation) -> None:
    """List pending proposals and confirmed memories."""
    records = await invocation.owner.memories.list()
    if invocation.as_json:
        return dump(records)
    rows = [_row(record) for record in records]
    headers = ("Id", "State", "Answer by", "Workspace", "Memory")
    return table(headers, rows, f"{invocation.user} has no memories and no proposals.")


@memory.command()
@click.argument("id")
@for_user
@yes_option
async def approve(invocation: Invocation, id: str, yes: bool) -> None:
    """Approve the proposal that `memory list` shows as ID."""
    await _answer(invocation, id, yes, approve=True)


@memory.command()
@click.argument("id")
@for_user
@yes_option
async def reject(invocation: Invocation, id: str, yes: bool) -> None:
    """Reject the proposal that `memory list` shows as ID."""
    await _answer(invocation, id, yes, approve=False)


@memory.command()
@click.argument("id")
@for_user
@yes_option
async def delete(invocation: Invocation, id: str, yes: bool) -> None:
    """Delete the confirmed memory that `memory list` shows as ID."""
    record = await _find(invocation, id)
    proposal = record.proposal
    if record.state != "confirmed":
        raise HabitusError("conflict", "that is a proposal; `habitus memory reject` ends it")
    confirm(yes, f'Delete "{proposal.text}" in {proposal.workspace}?')
    await invocation.owner.memories.delete(proposal.id)
    invocation.report({"deleted": proposal.id}, f"Deleted: {proposal.text}")


def _row(record: MemoryRecord) -> tuple[str, ...]:
    proposal = record.proposal
    deadline = moment(proposal.deadline_at) if record.state == "pending" else ""
    return proposal.id[-12:], record.state, deadline, proposal.workspace, proposal.text


async def _find(invocation: Invocation, id: str) -> MemoryRecord:
    """Return the one record whose id ends with these 4 or more characters."""
    id = id.strip()
    # A user's ids all start alike, so it is their ends that tell them apart.
    found = [
        record
        for record in await invocation.owner.memories.list()
        if len(id) >= 4 and record.proposal.id.endswith(id)
    ]
    if len(found) != 1:
        raise HabitusError("not-found", "no single proposal has that id; see `habitus memory list`")
    return found[0]


async def _answer(invocation: Invocation, id: str, yes: bool, *, approve: bool) -> None:
    """Approve or reject a proposal once the person confirms. One that had ended otherwise is an error."""
    memories, proposal = invocation.owner.memories, (await _find(invocation, id)).proposal
    confirm(yes, f'{"Approve" if approve else "Reject"} "{proposal.text}" in {proposal.workspace}?')
    record = await (memories.approve if approve else memories.reject)(proposal.id)
    if record.state != ("confirmed" if approve else "rejected"):
        hint = "; `habitus memory delete` removes it" if record.state == "confirmed" else ""
        raise HabitusError("conflict", f"that proposal had already ended as {record.state}{hint}")
    invocation.report(record, f"{record.state.capitalize()}: {proposal.text}")
