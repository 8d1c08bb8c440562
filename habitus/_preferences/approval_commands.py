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
    """The reply. `id` is the message's, so that the command has one effect."""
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
        return reply(
            "always-refused", language, names=names([last], language), why=translated(error.message, language)
        )
    if not changed:
        return reply("always-ask-refused", language, names=names([last], language))
    return _done(command, changed, language)


async def _change_named(approvals: Approvals, command: ApprovalCommand, id: str, language: str) -> str:
    found = await approvals.find(command.named)
    if not found:
        return "\n".join([reply("no-match", language), *await listing(approvals, language)])
    is_revoke = command.change == "learning-revoked"
    found = to_revoke(found) if is_revoke else found
    changed = await approvals._amend(command.change, keys=[entry.key for entry in found], id=id)
    if is_revoke and found[0].standing == "always-ask":
        return reply("always-ask-ended", language, names=names(changed, language))
    return _done(command, changed, language)


def _done(command: ApprovalCommand, changed: Sequence[AuditRecord], language: str) -> str:
    named = names(changed, language)
    if command.change == "always-ask":
        return reply(
            "always-ask", language, names=named, keys=(changed[0].key or "")[:SHORT_KEY] if changed else ""
        )
    if command.change == "always-allow":
        has_task = any(record.coverage and record.coverage.what == "task" for record in changed)
        return reply("always-allow", language, names=named) + (
            reply("always-task", language) if has_task else ""
        )
    return reply(
        "revoked" if len(changed) == 1 else "revoked-several", language, count=len(changed), names=named
    )


async def listing(approvals: Approvals, language: str, *, brief: bool = False) -> list[str]:
    """This project's approvals, or nothing if the policy does not let the owner see them.

    A `brief` listing only counts the entries that are on their way, and adds the prompts that were saved.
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
    """All entries, and this project's workspaces. Its first entries are checked against its files."""
    if not (entries := await approvals.entries()):
        return [], ()
    workspaces = await approvals._workspaces()
    shown = [e for e in entries if e.workspace in workspaces and e.standing in RELEASING][:MAX_LISTED]
    current = {entry.key: entry for entry in await approvals.current(shown)}
    return [current.get(entry.key, entry) for entry in entries], workspaces


async def prompts(approvals: Approvals) -> tuple[int, int]:
    """How many were saved, and how many asked, in the last 30 days and in all workspaces."""
    days = await approvals.prompts()
    return sum(day.saved for day in days), sum(day.asked for day in days)


async def was_just_approved(approvals: Approvals) -> bool:
    """Whether `/learning always` would do what an owner means who now says "stop asking me"."""
    try:
        last = await approvals._last_call()
    except HabitusError:
        return False
    return last is not None and last.counted and approvals._gateway.now() - last.at <= HOUR
