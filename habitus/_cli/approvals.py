"""`habitus approvals`, and `habitus why`."""

import json
import re
import secrets
import shlex
import sys
from collections.abc import Sequence

import click
from msgspec.structs import asdict, replace

from habitus_codecs import descriptions
from habitus_codecs.catalog import LANGUAGE

from .. import Check, HabitusError, LearnedEntry, Owner
from .._approvals.controls import to_revoke
from .options import Visit, confirm, folder_option, for_user, yes_option
from .output import counted, dump, moment, say, table

_KEY_PREFIX = re.compile(r"#?([0-9a-f]{4,64})")
_OUTCOMES = {"ask": "asked", "allow": "allowed by a rule", "deny": "denied"}

_tool_option = click.option(
    "--tool",
    default="bash",
    show_default=True,
    metavar="NAME",
    help="The tool. Give the arguments of one that is not a shell as a JSON object, in place of COMMAND.",
)
_cwd_option = folder_option("--cwd", "The call's working directory. By default, the workspace.")


def _typed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else shlex.join(words)


def _json_object(typed: str) -> dict[str, object] | None:
    try:
        given = json.loads(typed)
    except (ValueError, RecursionError):
        return None
    return given if isinstance(given, dict) else None


def _arguments(visit: Visit, tool: str, typed: str) -> object:
    shells = {"bash", "pwsh", *(name.lower() for name in visit.app.config.approvals.shell_tools)}
    if (given := _json_object(typed)) is not None:
        return given
    if tool.lower() in shells:
        return {"command": typed}
    raise click.UsageError("""Give this tool's arguments as a JSON object, such as '{"path": "a.py"}'.""")


def _outcome(check: Check) -> str:
    if check.learned:
        return "released"
    if check.counts and check.count >= check.threshold:
        return "released if the host's reviewer allows it, and otherwise asked"
    return _OUTCOMES[check.verdict]


def _within(entries: Sequence[LearnedEntry], workspace: str | None) -> list[LearnedEntry]:
    return [entry for entry in entries if workspace in (None, entry.workspace)]


async def _place(visit: Visit, workspace: str | None, cwd: str | None) -> tuple[Owner, str | None]:
    """The handle and the working directory for a call that was typed."""
    owner = visit.app.user(visit.user, workspace=workspace or await visit.workspace())
    return owner, cwd or (None if workspace else visit.here)


async def _language(visit: Visit, workspace: str | None) -> str:
    """Entries are described in the language that the owner is answered in."""
    overlay = await visit.app.user(visit.user, workspace=workspace or "/").overlay()
    return overlay.active.get(LANGUAGE, "en")


async def _found(
    visit: Visit, typed: str, tool: str, workspace: str | None, cwd: str | None
) -> list[LearnedEntry]:
    """Every entry that a key, a name or a command could mean."""
    entries = _within(await visit.owner.approvals.entries(), workspace)
    if keyed := _keyed(entries, typed):
        return keyed
    args = _json_object(typed) or typed
    found: dict[str, LearnedEntry] = {}
    stored = await visit.owner.approvals._entries(expired_too=True)  # the clock may be ahead, and come back
    for name in [workspace] if workspace else sorted({entry.workspace for entry in stored} - {""}):
        meant = await visit.app.user(visit.user, workspace=name).approvals.find(args, tool=tool, cwd=cwd)
        found |= {entry.key: entry for entry in meant}
    return list(found.values())


def _keyed(entries: Sequence[LearnedEntry], typed: str) -> list[LearnedEntry]:
    prefix = _KEY_PREFIX.fullmatch(typed.strip().lower())
    found = [entry for entry in entries if prefix and entry.key.startswith(prefix[1])]
    if len(found) > 1:
        raise HabitusError("conflict", f"{len(found)} keys start like that; give more characters")
    return found


@click.group()
def approvals() -> None:
    """List, allow, revoke and audit approvals, and turn learning on or off."""


@approvals.command("list")
@for_user
@folder_option("--workspace", "Only this workspace.")
async def list_(visit: Visit, workspace: str | None) -> None:
    """List the entries, newest first."""
    entries = await visit.owner.approvals.current(_within(await visit.owner.approvals.entries(), workspace))
    if visit.as_json:
        return dump(entries)
    own = await visit.owner.approvals.settings()
    language = await _language(visit, workspace or next((entry.workspace for entry in entries), None))
    rows = [
        (
            e.key[: descriptions.SHORT_KEY],
            descriptions.describe(e, language),
            f"{descriptions.standing(e, own.threshold, language)}, {descriptions.ends(e, language)}",
            e.workspace,
        )
        for e in entries
    ]
    table(("Key", "Covers", "Stands", "Workspace"), rows, f"{visit.user} has no entries.")
    if not own.enabled:
        say("Approval learning is off, so nothing is counted or released.")
    return None


@approvals.command()
@click.argument("words", metavar="KEY_OR_COMMAND", nargs=-1, required=True)
@for_user
@folder_option("--workspace", "Only this workspace. By default, all of them.")
@_cwd_option
@_tool_option
@yes_option
async def revoke(
    visit: Visit, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str, yes: bool
) -> None:
    """Delete entries, so that their calls are asked about again. It also ends an "always ask".

    Name one by 4 or more characters from the start of its key. A name, or a command in quotes, ends every
    entry that it could mean.
    """
    found = to_revoke(await _found(visit, _typed(words), tool, workspace, cwd))
    if not found:
        raise HabitusError("not-found", "no entry has that key or command; see `habitus approvals list`")
    named = ", ".join(f"{descriptions.name(e, 'en')} in {e.workspace}" for e in found)
    confirm(yes, f"Revoke {named}?")
    await visit.owner.approvals.revoke(*[entry.key for entry in found])
    if found[0].standing == "always-ask":
        return visit.report(found, f"No longer always asked about: {named}.")
    return visit.report(found, f"Revoked {counted(len(found), 'approval')}: {named}.")


@approvals.command()
@click.argument("words", metavar="KEY_OR_COMMAND", nargs=-1, required=True)
@for_user
@folder_option("--workspace", "Needed if the user has several.")
@_cwd_option
@_tool_option
async def allow(
    visit: Visit, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str
) -> None:
    """Always allow a call, or an entry. It asks first, and needs a person at a terminal.

    That ends on a denial, a revoke, or 90 days without use. What is never learned cannot be allowed.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("Only a person at a terminal can allow a call.")
    typed = _typed(words)
    if keyed := _keyed(_within(await visit.owner.approvals.entries(), workspace), typed):
        _confirm_always(
            descriptions.describe(replace(keyed[0], standing="always-allow"), "en"), keyed[0].workspace
        )
        await visit.owner.approvals.always_allow(keyed[0].key)
    else:
        owner, cwd = await _place(visit, workspace, cwd)
        id = secrets.token_hex(16)
        check = await owner.approvals.check(
            tool, _arguments(visit, tool, typed), id=id, session=id, cwd=cwd, direct=True
        )
        if not check.counts:
            raise HabitusError("conflict", f"that cannot be always allowed: {check.reason}")
        covered = [
            descriptions.covers(p.coverage, "en", always=True) if p.coverage else p.skeleton
            for p in check.parts
        ]
        _confirm_always("; and ".join(covered), owner.scope.workspace)
        if not (await owner.approvals.resolve(id, session=id, allowed=True, by="human", always=True)).always:
            raise HabitusError("conflict", "the host has locked the approval settings, or the store failed")
    visit.report({"always": "allow"}, "Always allowed, until a denial, a revoke, or 90 days without use.")


def _confirm_always(covered: str, workspace: str) -> None:
    confirm(False, f"In {workspace}, always allow {covered}?")


@approvals.command()
@click.argument("words", metavar="KEY_OR_COMMAND", nargs=-1, required=True)
@for_user
@folder_option("--workspace", "Needed if the user has several.")
@_cwd_option
@_tool_option
async def ask(visit: Visit, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str) -> None:
    """Always ask about a call, or an entry, even where the agent would not ask. A revoke ends that."""
    typed = _typed(words)
    if found := await _found(visit, typed, tool, workspace or (visit.here and await visit.workspace()), cwd):
        await visit.owner.approvals.always_ask(*[entry.key for entry in found])
    else:
        owner, cwd = await _place(visit, workspace, cwd)
        id, args = secrets.token_hex(16), _arguments(visit, tool, typed)
        marked = await owner.approvals.refuse(tool, args, id=id, session=id, cwd=cwd, always=True)
        if marked.degraded:
            raise HabitusError("unavailable", "it is in force, but the database has not taken it yet")
        if not marked.always:
            raise HabitusError("conflict", "that call has no name to mark; write an ask rule for it")
    visit.report({"always": "ask"}, "Always asked about, until `habitus approvals revoke` ends that.")


@approvals.command()
@for_user
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="How many records."
)
async def audit(visit: Visit, limit: int) -> None:
    """Show who allowed, denied or revoked what, newest first."""
    records = await visit.owner.approvals.audit(limit)
    if visit.as_json:
        return dump(records)
    rows = [
        (moment(r.at), r.kind + (" (unreviewed)" if r.reviewed is False else ""), r.workspace, r.skeleton)
        for r in records
    ]
    return table(("When", "What", "Workspace", "Skeleton"), rows, f"{visit.user} has no audit records.")


@approvals.command()
@for_user
@click.option("--on/--off", "enabled", default=None, help="Turn approval learning on or off for this user.")
@click.option("--threshold", type=click.IntRange(2, 10), help="How many confirmations a call needs.")
async def settings(visit: Visit, enabled: bool | None, threshold: int | None) -> None:
    """Show or set a user's switch and threshold."""
    if enabled is not None or threshold is not None:
        await visit.owner.approvals.configure(enabled=enabled, threshold=threshold)
    own = await visit.owner.approvals.settings()
    switch = "on" if own.enabled else "off"
    line = f"Approval learning is {switch} for {visit.user}, at {own.threshold} confirmations."
    visit.report(own, line + (" The host has locked these settings." if own.locked else ""))


@click.command()
@click.argument("words", metavar="COMMAND", nargs=-1, required=True)
@for_user
@folder_option("--workspace", "Needed if the user has several.")
@_cwd_option
@_tool_option
async def why(visit: Visit, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str) -> None:
    """Say whether a call would be released or asked about, and why.

    Put COMMAND in quotes. It is not run, and nothing is counted. The answer is that of a new session.
    """
    args = _arguments(visit, tool, _typed(words))
    owner, cwd = await _place(visit, workspace, cwd)
    check = await owner.approvals.why(tool, args, cwd=cwd)
    if visit.as_json:
        return dump({"workspace": owner.scope.workspace, **asdict(check)})
    rows = [
        ("Would be", _outcome(check)),
        ("Why", check.reason),
        ("Skeleton", check.skeleton or "none"),
        *(
            ("Learned" if part.learned else "Asks", f"{part.skeleton or 'a command'}: {part.reason}")
            for part in (check.parts if len(check.parts) > 1 else ())
        ),
        ("Risk", f"{check.risk} ({check.category})"),
        ("Count", f"{counted(check.count, 'confirmation')}; the threshold is {check.threshold}"),
        ("Workspace", owner.scope.workspace),
    ]
    table(None, rows)
    return say("This speaks only for Habitus. An agent may allow a call by itself, by its own rules or mode.")


approvals.add_command(why)
