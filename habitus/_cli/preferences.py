"""The commands for one user's preferences, and `erase`."""

import click
from msgspec.structs import asdict

from habitus_codecs.chat.commands import ALIASES

from .. import Owner, Report, Status
from .options import Visit, confirm, for_scope, for_user, yes_option
from .output import counted, dump, moment, place, say, table, warn


def _in_use(status: Status) -> str:
    return ", ".join(f"{key} = {value}" for key, value in status.active.items()) or "nothing"


def _receipt(visit: Visit, owner: Owner, report: Report, line: str) -> None:
    visit.report({"scope": owner.scope, **asdict(report)}, line)
    _caution(report)


def _caution(report: Report) -> None:
    if report.bytes_may_remain:
        warn(
            "the rows are gone, but the database server's files, logs and backups may still hold their bytes"
        )


@click.command()
@for_user
async def scopes(visit: Visit) -> None:
    """List the workspaces and presets in which a user has preferences."""
    found = await visit.owner.scopes()
    if visit.as_json:
        return dump(found)
    rows = [(scope.workspace, scope.preset) for scope in found]
    return table(("Workspace", "Preset"), rows, f"No preferences are stored for {visit.user}.")


@click.command()
@for_scope
async def status(visit: Visit, owner: Owner) -> None:
    """Show whether learning runs, and what is in use."""
    now = await owner.status()
    if visit.as_json:
        return dump({"scope": owner.scope, **asdict(now)})
    rows = [
        ("Scope", place(owner.scope)),
        ("Learning", now.mode),
        ("Signals", now.signals),
        ("Hypotheses", f"{now.hypotheses} ({now.stored_active} active, {now.shadow} in shadow)"),
        ("In use", _in_use(now)),
    ]
    return table(None, rows)


@click.command()
@for_scope
async def explain(visit: Visit, owner: Owner) -> None:
    """Show each preference with its confidence, its expiry and why."""
    found = await owner.explain()
    if visit.as_json:
        return dump([{**asdict(p), "why": p.why()} for p in found])
    mode = (await owner.status()).mode
    say(f"Preferences of {place(owner.scope)}" + ("" if mode == "active" else f": {mode}, so none is in use"))
    rows = [
        (
            f"{p.key} = {p.value}",
            p.state,
            f"{round(p.confidence_bps / 100)}%",
            moment(p.expires_at)[:10] if p.claim in ("tentative", "proposed") else "",
            p.why(),
        )
        for p in found
    ]
    return table(
        ("Preference", "State", "Confidence", "Expires", "Why"), rows, "Nothing has been learned here."
    )


@click.command()
@for_scope
async def history(visit: Visit, owner: Owner) -> None:
    """Show the latest 200 changes of state, newest first."""
    found = await owner.history()
    if visit.as_json:
        return dump(found)
    say(f"History of {place(owner.scope)}")
    rows = [(moment(t.at), f"{t.key} = {t.value}", t.state, t.reason) for t in found]
    return table(("When", "Preference", "State", "Reason"), rows, "Nothing has changed here.")


@click.command()
@for_scope
async def export(visit: Visit, owner: Owner) -> None:
    """Print the preferences as a dsh-preference-learning JSON document."""
    click.echo(await owner.export())


@click.command()
@for_scope
async def pause(visit: Visit, owner: Owner) -> None:
    """Stop collecting and applying preferences, until resume."""
    line = f"Paused {place(owner.scope)}: no preference is collected or applied until `habitus resume`."
    _receipt(visit, owner, await owner.pause(), line)


@click.command()
@for_scope
async def resume(visit: Visit, owner: Owner) -> None:
    """Collect and apply preferences again."""
    report, now = await owner.resume(), await owner.status()
    _receipt(
        visit, owner, report, f"Learning is {now.mode} for {place(owner.scope)}. In use: {_in_use(now)}."
    )


@click.command()
@click.argument("key")
@for_scope
@yes_option
async def rollback(visit: Visit, owner: Owner, key: str, yes: bool) -> None:
    """Undo a key's active value, such as that of response.verbosity.

    The evidence so far never brings it back. KEY may be a short name, as in /learning rollback.
    """
    key = ALIASES.get(key := key.strip().lower(), key)
    if key in visit.app.choices():  # any other is refused below, with the list of keys
        confirm(yes, f"Roll back {key} for {place(owner.scope)}?")
    report = await owner.rollback(key)
    done = f"Rolled back {key} = {report.rolled_back}" if report.rolled_back else f"{key} has no active value"
    _receipt(visit, owner, report, f"{done} for {place(owner.scope)}.")


@click.command()
@for_scope
@yes_option
async def forget(visit: Visit, owner: Owner, yes: bool) -> None:
    """Delete one workspace's preferences and their evidence."""
    confirm(yes, f"Forget the preferences of {place(owner.scope)}? This cannot be undone.")
    report = await owner.forget()
    signals = counted(report.deleted_signals, "signal")
    hypotheses = counted(report.deleted_hypotheses, "hypothesis", "hypotheses")
    line = (
        f"Forgot {signals} and {hypotheses} of {place(owner.scope)}. "
        "Learned approvals and confirmed memories stay; `habitus erase` removes those too."
    )
    _receipt(visit, owner, report, line)


@click.command()
@for_user
@yes_option
async def erase(visit: Visit, yes: bool) -> None:
    """Delete all of a user: preferences, approvals, audit and memories."""
    owner = visit.owner
    # Counted, so that a mistyped name does not pass for a success.
    held = {
        "scopes": len(await owner.scopes()),
        "entries": len(await owner.approvals.entries()),
        "memories": len(await owner.memories.list()),
    }
    what = (
        f"preferences in {counted(held['scopes'], 'scope')}, {counted(held['entries'], 'learned approval')}, "
        f"{counted(held['memories'], 'memory', 'memories')} and the audit"
    )
    confirm(yes, f"Erase {visit.user} ({what})? This cannot be undone.")
    report = await owner.erase()
    value = {"user": visit.user, **held, "bytes_may_remain": report.bytes_may_remain}
    visit.report(value, f"Erased {visit.user}: {what}.")
    _caution(report)


COMMANDS = (status, explain, history, export, scopes, pause, resume, rollback, forget, erase)
