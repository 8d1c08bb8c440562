"""The chat commands that are about tool calls: `/learning revoke`, `always` and `ask`."""

from collections.abc import Sequence

from habitus_codecs import descriptions, replies
from habitus_codecs.approvals import AuditRecord, LearnedEntry
from habitus_codecs.commands import ApprovalCommand
from habitus_codecs.config import HOUR
from habitus_codecs.descriptions import MAX_LISTED, RELEASING, SHORT_KEY, names, reply
from habitus_codecs.errors import HabitusError
from habitus_codecs.prompts import translated

from .._approvals.controls import to_revoke
from .._approvals.handle import Approvals


async def carry_out(approvals: Approvals, command: ApprovalCommand, id: str, language: str) -> str:
    """Make the change that a command asks for, and return the reply.

    Without a name, `always` and `ask` are about the owner's last call, and `revoke` only lists what could be
    revoked. `id` stands for the message, so that a repeat of it changes nothing.
    """
    if command.named:
        return await _change_named(approvals, command, id, language)
    if command.change == "learning-revoked":
        return "\n".join([reply("revoke", language), *await listing(approvals, language)])
    last = await approvals._last_call()
    if last is None:
        return reply("no-call", language)
    try:
        changed = await approvals._amend(command.change, call=last.call, id=id)
    except HabitusError as error:
        if error.code != "conflict":
            raise
        why = translated(error.message, language)
        return reply("always-refused", language, names=names([last], language), why=why)
    if not changed:
        return reply("always-ask-refused", language, names=names([last], language))
    return _confirmation(command, changed, language)


async def _change_named(approvals: Approvals, command: ApprovalCommand, id: str, language: str) -> str:
    """Change the entries that match the name in the command, and return the reply."""
    found = await approvals.find(command.named)
    if not found:
        return "\n".join([reply("no-match", language), *await listing(approvals, language)])
    is_revoke = command.change == "learning-revoked"
    found = to_revoke(found) if is_revoke else found
    changed = await approvals._amend(command.change, keys=[entry.key for entry in found], id=id)
    if is_revoke and found[0].standing == "always-ask":
        return reply("always-ask-ended", language, names=names(changed, language))
    return _confirmation(command, changed, language)


def _confirmation(command: ApprovalCommand, changed: Sequence[AuditRecord], language: str) -> str:
    """Return the reply that says which entries a command has changed."""
    named = names(changed, language)
    if command.change == "always-ask":
        short_key = (changed[0].key or "")[:SHORT_KEY] if changed else ""
        return reply("always-ask", language, names=named, keys=short_key)
    if command.change == "always-allow":
        text = reply("always-allow", language, names=named)
        covers_a_task = any(record.coverage and record.coverage.what == "task" for record in changed)
        return text + reply("always-task", language) if covers_a_task else text
    wording = "revoked" if len(changed) == 1 else "revoked-several"
    return reply(wording, language, count=len(changed), names=named)


async def listing(approvals: Approvals, language: str, *, brief: bool = False) -> list[str]:
    """Return lines on this project's approvals, or none if the policy hides them from the owner.

    A `brief` listing only counts the entries that are still being learned, and adds the prompts that were
    saved.
    """
    try:
        entries, workspaces = await as_they_stand(approvals)
        if not entries:
            return []
        threshold = (await approvals.settings()).threshold
        lines = descriptions.listing(entries, workspaces, threshold, language, brief=brief)
        if brief:
            saved, asked = await prompts(approvals)
            lines.append(replies.plain("saved", language, saved=saved, asked=asked))
    except HabitusError as error:
        if error.code != "policy-denied":
            raise
        return []
    return lines


async def as_they_stand(approvals: Approvals) -> tuple[list[LearnedEntry], tuple[str, ...]]:
    """Return all of the owner's entries, and the workspaces of this project.

    Those of the project's entries that a listing would show are first checked against its present files.
    """
    if not (entries := await approvals.entries()):
        return [], ()
    workspaces = await approvals._workspaces()
    releasing = [entry for entry in entries if entry.workspace in workspaces and entry.standing in RELEASING]
    current = {entry.key: entry for entry in await approvals.current(releasing[:MAX_LISTED])}
    return [current.get(entry.key, entry) for entry in entries], workspaces


async def prompts(approvals: Approvals) -> tuple[int, int]:
    """Return how many prompts were saved and how many were asked, in 30 days and in all workspaces."""
    days = await approvals.prompts()
    return sum(day.saved for day in days), sum(day.asked for day in days)


async def was_just_approved(approvals: Approvals) -> bool:
    """Return whether the owner's last call was approved and counted within the past hour.

    If they now say "stop asking me", `/learning always` would then do what they mean.
    """
    try:
        last = await approvals._last_call()
    except HabitusError:
        return False
    return last is not None and last.counted and approvals._gateway.now() - last.at <= HOUR
