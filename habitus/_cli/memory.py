"""`habitus memory`."""

import click

from .. import HabitusError
from .options import Visit, confirm, for_user, yes_option
from .output import dump, moment, table


@click.group()
def memory() -> None:
    """List, approve or reject proposals for long-term memory."""


@memory.command("list")
@for_user
async def list_(visit: Visit) -> None:
    """List pending proposals and confirmed memories."""
    records = await visit.owner.memories.list()
    if visit.as_json:
        return dump(records)
    rows = [
        (p.id[-12:], r.state, moment(p.deadline_at) if r.state == "pending" else "", p.workspace, p.text)
        for r in records
        for p in [r.proposal]
    ]
    headers = ("Id", "State", "Answer by", "Workspace", "Memory")
    return table(headers, rows, f"{visit.user} has no memories and no proposals.")


@memory.command()
@click.argument("id")
@for_user
@yes_option
async def approve(visit: Visit, id: str, yes: bool) -> None:
    """Approve the proposal that `memory list` shows as ID."""
    await _answer(visit, id, yes, approve=True)


@memory.command()
@click.argument("id")
@for_user
@yes_option
async def reject(visit: Visit, id: str, yes: bool) -> None:
    """Reject the proposal that `memory list` shows as ID."""
    await _answer(visit, id, yes, approve=False)


async def _answer(visit: Visit, id: str, yes: bool, *, approve: bool) -> None:
    memories, id = visit.owner.memories, id.strip()
    # A user's ids all start alike, so it is their ends that tell them apart.
    found = [r.proposal for r in await memories.list() if len(id) >= 4 and r.proposal.id.endswith(id)]
    if len(found) != 1:
        raise HabitusError("not-found", "no single proposal has that id; see `habitus memory list`")
    [proposal] = found
    confirm(yes, f'{"Approve" if approve else "Reject"} "{proposal.text}" in {proposal.workspace}?')
    record = await (memories.approve if approve else memories.reject)(proposal.id)
    if record.state != ("confirmed" if approve else "rejected"):
        raise HabitusError("conflict", f"that proposal had already ended as {record.state}")
    visit.report(record, f"{record.state.capitalize()}: {proposal.text}")
