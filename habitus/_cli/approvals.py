"""`habitus approvals` and `habitus why`: the commands for one user's learned approvals."""

import json
import re
import secrets
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click
from msgspec.structs import asdict, replace

from habitus_codecs import descriptions
from habitus_codecs.catalog import LANGUAGE

from .. import Check, HabitusError, LearnedEntry, Owner
from .._approvals.controls import to_revoke
from .options import Invocation, confirm, folder_option, for_user, stacked, workspace_option, yes_option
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


def _for_call(metavar: str, workspace: Callable[[Any], Any] = workspace_option) -> Callable[[Any], Any]:
    """Return the decorator for a command that names a call: its words, its user, and where it runs."""
    words = click.argument("words", metavar=metavar, nargs=-1, required=True)
    return stacked(words, for_user, workspace, _cwd_option, _tool_option)


def _as_one_line(words: Sequence[str]) -> str:
    """Return a typed command as one line: a single word as it is, and several with a shell's quoting."""
    return words[0] if len(words) == 1 else shlex.join(words)


def _json_object(typed: str) -> dict[str, object] | None:
    try:
        given = json.loads(typed)
    except (ValueError, RecursionError):
        return None
    return given if isinstance(given, dict) else None


def _arguments(invocation: Invocation, tool: str, typed: str) -> object:
    """Return the arguments of a typed call: a JSON object as it is, or for a shell its command line."""
    shells = {"bash", "pwsh", *(name.lower() for name in invocation.app.config.approvals.shell_tools)}
    if (given := _json_object(typed)) is not None:
        return given
    if tool.lower() in shells:
        return {"command": typed}
    raise click.UsageError("""Give this tool's arguments as a JSON object, such as '{"path": "a.py"}'.""")


def _outcome(check: Check) -> str:
    """Return the words that complete "this call would be ..."."""
    if check.learned:
        return "released"
    if check.counts and check.count >= check.threshold:
        return "released if the host's reviewer allows it, and otherwise asked"
    return _OUTCOMES[check.verdict]


def _standing(entry: LearnedEntry, threshold: int, language: str) -> str:
    """Return how far an entry has got, and when it ends."""
    return f"{descriptions.standing(entry, threshold, language)}, {descriptions.ends(entry, language)}"


def _in_workspace(entries: Sequence[LearnedEntry], workspace: str | None) -> list[LearnedEntry]:
    """Return the entries of one workspace, or all of them if it is None."""
    return [entry for entry in entries if workspace in (None, entry.workspace)]


async def _owner_and_cwd(
    invocation: Invocation, workspace: str | None, cwd: str | None
) -> tuple[Owner, str | None]:
    """Return the handle and the working directory for a typed call. A directory of None is the workspace."""
    owner = invocation.app.user(invocation.user, workspace=workspace or await invocation.workspace())
    return owner, cwd or (None if workspace else invocation.current_folder)


async def _language(invocation: Invocation, workspace: str | None) -> str:
    """Return the language that the owner is answered in, in which their entries are described too."""
    overlay = await invocation.app.user(invocation.user, workspace=workspace or "/").overlay()
    return overlay.active.get(LANGUAGE, "en")


async def _entries_meant(
    invocation: Invocation, typed: str, tool: str, workspace: str | None, cwd: str | None
) -> list[LearnedEntry]:
    """Return every entry that a typed key, name or command could mean."""
    entries = _in_workspace(await invocation.owner.approvals.entries(), workspace)
    if keyed := _entries_by_key(entries, typed):
        return keyed
    args = _json_object(typed) or typed
    found: dict[str, LearnedEntry] = {}
    stored = await invocation.owner.approvals._entries(
        expired_too=True
    )  # the clock may be ahead, and come back
    for name in [workspace] if workspace else sorted({entry.workspace for entry in stored} - {""}):
        meant = await invocation.app.user(invocation.user, workspace=name).approvals.find(
            args, tool=tool, cwd=cwd
        )
        found |= {entry.key: entry for entry in meant}
    return list(found.values())


def _entries_by_key(entries: Sequence[LearnedEntry], typed: str) -> list[LearnedEntry]:
    """Return a list of the one entry whose key starts like this, or an empty list. Several are an error."""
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
async def list_(invocation: Invocation, workspace: str | None) -> None:
    """List the entries, newest first."""
    entries = await invocation.owner.approvals.current(
        _in_workspace(await invocation.owner.approvals.entries(), workspace)
    )
    if invocation.as_json:
        return dump(entries)
    user_settings = await invocation.owner.approvals.settings()
    language = await _language(invocation, workspace or next((entry.workspace for entry in entries), None))
    rows = [
        (
            entry.key[: descriptions.SHORT_KEY],
            descriptions.describe(entry, language),
            _standing(entry, user_settings.threshold, language),
            entry.workspace,
        )
        for entry in entries
    ]
    table(("Key", "Covers", "Stands", "Workspace"), rows, f"{invocation.user} has no entries.")
    if not user_settings.enabled:
        say("Approval learning is off, so nothing is counted or released.")
    return None


@approvals.command()
@_for_call("KEY_OR_COMMAND", folder_option("--workspace", "Only this workspace. By default, all of them."))
@yes_option
async def revoke(
    invocation: Invocation, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str, yes: bool
) -> None:
    """Delete entries, so that their calls are asked about again. It also ends an "always ask".

    Name one by 4 or more characters from the start of its key. A name, or a command in quotes, ends every
    entry that it could mean.
    """
    found = to_revoke(await _entries_meant(invocation, _as_one_line(words), tool, workspace, cwd))
    if not found:
        raise HabitusError("not-found", "no entry has that key or command; see `habitus approvals list`")
    named = ", ".join(f"{descriptions.name(entry, 'en')} in {entry.workspace}" for entry in found)
    confirm(yes, f"Revoke {named}?")
    await invocation.owner.approvals.revoke(*[entry.key for entry in found])
    if found[0].standing == "always-ask":
        return invocation.report(found, f"No longer always asked about: {named}.")
    return invocation.report(found, f"Revoked {counted(len(found), 'approval')}: {named}.")


@approvals.command()
@_for_call("KEY_OR_COMMAND")
async def allow(
    invocation: Invocation, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str
) -> None:
    """Always allow a call, or an entry. It asks first, and needs a person at a terminal.

    That ends on a denial, a revoke, or 90 days without use. What is never learned cannot be allowed.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("Only a person at a terminal can allow a call.")
    typed = _as_one_line(words)
    if keyed := _entries_by_key(_in_workspace(await invocation.owner.approvals.entries(), workspace), typed):
        _confirm_always(
            descriptions.describe(replace(keyed[0], standing="always-allow"), "en"), keyed[0].workspace
        )
        await invocation.owner.approvals.always_allow(keyed[0].key)
    else:
        owner, cwd = await _owner_and_cwd(invocation, workspace, cwd)
        id = secrets.token_hex(16)
        check = await owner.approvals.check(
            tool, _arguments(invocation, tool, typed), id=id, session=id, cwd=cwd, direct=True
        )
        if not check.counts:
            raise HabitusError("conflict", f"that cannot be always allowed: {check.reason}")
        covered = [
            descriptions.covers(part.coverage, "en", always=True) if part.coverage else part.skeleton
            for part in check.parts
        ]
        _confirm_always("; and ".join(covered), owner.scope.workspace)
        if not (await owner.approvals.resolve(id, session=id, allowed=True, by="human", always=True)).always:
            raise HabitusError("conflict", "the host has locked the approval settings, or the store failed")
    invocation.report(
        {"always": "allow"}, "Always allowed, until a denial, a revoke, or 90 days without use."
    )


def _confirm_always(covered: str, workspace: str) -> None:
    confirm(False, f"In {workspace}, always allow {covered}?")


@approvals.command()
@_for_call("KEY_OR_COMMAND")
async def ask(
    invocation: Invocation, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str
) -> None:
    """Always ask about a call, or an entry, even where the agent would not ask. A revoke ends that."""
    typed = _as_one_line(words)
    searched = workspace  # None stands for all of them
    if invocation.current_folder and not workspace:
        searched = await invocation.workspace()
    if found := await _entries_meant(invocation, typed, tool, searched, cwd):
        await invocation.owner.approvals.always_ask(*[entry.key for entry in found])
    else:
        owner, cwd = await _owner_and_cwd(invocation, workspace, cwd)
        id, args = secrets.token_hex(16), _arguments(invocation, tool, typed)
        marked = await owner.approvals.refuse(tool, args, id=id, session=id, cwd=cwd, always=True)
        if marked.degraded:
            raise HabitusError("unavailable", "the call was not read or stored in time; run this again")
        if not marked.always:
            raise HabitusError("conflict", "that call has no name to mark; write an ask rule for it")
    invocation.report({"always": "ask"}, "Always asked about, until `habitus approvals revoke` ends that.")


@approvals.command()
@for_user
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="How many records."
)
async def audit(invocation: Invocation, limit: int) -> None:
    """Show who allowed, denied or revoked what, newest first."""
    records = await invocation.owner.approvals.audit(limit)
    if invocation.as_json:
        return dump(records)
    rows = [
        (
            moment(record.at),
            record.kind + (" (unreviewed)" if record.reviewed is False else ""),
            record.workspace,
            record.skeleton,
        )
        for record in records
    ]
    return table(("When", "What", "Workspace", "Skeleton"), rows, f"{invocation.user} has no audit records.")


@approvals.command()
@for_user
@click.option("--on/--off", "enabled", default=None, help="Turn approval learning on or off for this user.")
@click.option("--threshold", type=click.IntRange(2, 10), help="How many confirmations a call needs.")
async def settings(invocation: Invocation, enabled: bool | None, threshold: int | None) -> None:
    """Show or set a user's switch and threshold."""
    if enabled is not None or threshold is not None:
        await invocation.owner.approvals.configure(enabled=enabled, threshold=threshold)
    user_settings = await invocation.owner.approvals.settings()
    switch = "on" if user_settings.enabled else "off"
    line = f"Approval learning is {switch} for {invocation.user}, at {user_settings.threshold} confirmations."
    invocation.report(
        user_settings, line + (" The host has locked these settings." if user_settings.locked else "")
    )


@click.command()
@_for_call("COMMAND")
async def why(
    invocation: Invocation, words: Sequence[str], workspace: str | None, cwd: str | None, tool: str
) -> None:
    """Say whether a call would be released or asked about, and why.

    Put COMMAND in quotes. It is not run, and nothing is counted. The answer is that of a new session.
    """
    args = _arguments(invocation, tool, _as_one_line(words))
    owner, cwd = await _owner_and_cwd(invocation, workspace, cwd)
    check = await owner.approvals.why(tool, args, cwd=cwd)
    if invocation.as_json:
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
