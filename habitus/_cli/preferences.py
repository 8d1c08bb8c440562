"""Defines the commands for one user's preferences, and `erase`."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import click
from msgspec.structs import asdict

from habitus_codecs import descriptions
from habitus_codecs.catalog import ALIASES
from habitus_codecs.commands import value_of
from habitus_codecs.descriptions import MAX_LISTED, RELEASING

from .. import HabitusError, Owner, Preference, Report, Status
from .._preferences.approval_commands import as_they_stand, prompts
from .options import (
    Invocation,
    confirm,
    for_scope,
    for_user,
    preset_option,
    stacked,
    workspace_option,
    yes_option,
)
from .output import counted, dump, moment, place, say, table, warn

_place_options = stacked(
    for_user,
    workspace_option,
    preset_option,
    click.option("--everywhere", is_flag=True, help="The choices for all of the user's workspaces."),
)


async def _chosen_owner(
    invocation: Invocation, workspace: str | None, preset: str | None, everywhere: bool
) -> Owner:
    """Return the handle that the options name: one scope's, or that of the choices for everywhere."""
    if everywhere and (workspace or preset):
        raise click.UsageError("--everywhere goes with neither --workspace nor --preset.")
    return invocation.owner.everywhere if everywhere else await invocation.in_scope(workspace, preset)


def for_place(work: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Do as `for_scope` does, and add --everywhere, which gives the handle for the choices in every
    workspace.
    """

    @functools.wraps(work)
    async def command(
        invocation: Invocation, workspace: str | None, preset: str | None, everywhere: bool, **options: Any
    ) -> None:
        await work(invocation, await _chosen_owner(invocation, workspace, preset, everywhere), **options)

    decorated: Callable[..., None] = _place_options(command)
    return decorated


def _place_in_words(owner: Owner) -> str:
    return f"{owner.scope.user}, everywhere" if owner.scope == owner.everywhere.scope else place(owner.scope)


def _listed(values: dict[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items()) or "nothing"


def _other_status_rows(status: Status) -> list[tuple[str, object]]:
    """Return a row for each thing that a status says beyond the values that are in use."""
    rows: list[tuple[str, object]] = []
    if status.everywhere:
        rows.append(("Everywhere", _listed(status.everywhere)))
    if status.everywhere_paused:
        rows.append(("Everywhere", "paused, until `habitus resume --everywhere`"))
    if status.dropped:
        rows.append(("No room in the overlay", ", ".join(status.dropped)))
    if status.offer:
        rows.append(("Open offer", status.offer.text))
    return rows


def _expiry(preference: Preference) -> str:
    """Return the "Expires" cell: "never", a date for a preference that can lapse, or nothing."""
    if preference.lasting:
        return "never"
    return moment(preference.expires_at)[:10] if preference.claim in ("tentative", "proposed") else ""


def _warn_of_dropped(status: Status | None) -> None:
    if status and status.dropped:
        warn(f"the overlay is full, so the assistant is not told of: {', '.join(status.dropped)}")


async def _has_everywhere(owner: Owner) -> bool:
    """Whether the user has choices for everywhere.

    A damaged row counts as one, since it must not stand in the way of the erase that removes it.
    """
    try:
        return bool(await owner.everywhere.explain())
    except HabitusError as error:
        if error.code != "unavailable":
            raise
        return True


def _full_key(typed: str) -> str:
    """Return the key that a typed name stands for, as "response.verbosity" for "verbosity"."""
    return ALIASES.get(key := typed.strip().lower(), key)


def _print_report(invocation: Invocation, owner: Owner, report: Report, line: str) -> None:
    """Print what a control did, as JSON or as `line`, and warn if deleted bytes may remain."""
    invocation.report({"scope": owner.scope, **asdict(report)}, line)
    _warn_of_remaining_bytes(report)


def _warn_of_remaining_bytes(report: Report) -> None:
    if report.bytes_may_remain:
        warn(
            "the rows are gone, but the database server's files, logs and backups may still hold their bytes"
        )


@click.command()
@for_user
async def scopes(invocation: Invocation) -> None:
    """List the workspaces and presets in which a user has preferences."""
    found = await invocation.owner.scopes()
    if invocation.as_json:
        return dump(found)
    rows = [(scope.workspace, scope.preset) for scope in found]
    if await _has_everywhere(invocation.owner):
        rows.append(("(everywhere)", ""))
    return table(("Workspace", "Preset"), rows, f"No preferences are stored for {invocation.user}.")


@click.command()
@for_place
async def status(invocation: Invocation, owner: Owner) -> None:
    """Show what is in use, what runs unasked, and how many prompts that has saved."""
    now = await owner.status()
    if invocation.as_json:
        return dump({"scope": owner.scope, **asdict(now)})
    rows = [
        ("Scope", _place_in_words(owner)),
        ("Learning", now.mode),
        ("In use", _listed(now.active)),
        *_other_status_rows(now),
    ]
    if owner.scope != owner.everywhere.scope:
        rows += await _approval_rows(owner)
    if now.signals or now.hypotheses:
        hypotheses = counted(now.hypotheses, "hypothesis", "hypotheses")
        rows.append(("Evidence", f"{counted(now.signals, 'signal')}, {hypotheses}"))
    return table(None, rows)


async def _approval_rows(owner: Owner) -> list[tuple[str, object]]:
    """Return the status rows for approvals: decided entries, how many still count, and the savings."""
    settings, (entries, workspaces) = await owner.approvals.settings(), await as_they_stand(owner.approvals)
    here = [
        entry
        for entry in entries
        if entry.workspace in (*workspaces, "") and (entry.count or entry.standing == "always-ask")
    ]
    decided = [entry for entry in here if not descriptions.is_on_its_way(entry, settings.threshold)]
    rows: list[tuple[str, object]] = []
    for entry in decided[:MAX_LISTED]:
        covers = descriptions.describe(entry, "en")
        if entry.standing in RELEASING:
            rows.append(("Runs unasked", covers))
        else:
            rows.append(
                ("Asked about", f"{covers}: {descriptions.standing(entry, settings.threshold, 'en')}")
            )
    rows.sort(key=lambda row: row[0] != "Runs unasked")
    if len(decided) > MAX_LISTED:
        rows.append(("", f"and {len(decided) - MAX_LISTED} more"))
    if not decided:
        rows.append(("Runs unasked", "nothing" if settings.enabled else "nothing: approval learning is off"))
    if len(here) > len(decided):
        rows.append(("Still counting", counted(len(here) - len(decided), "entry", "entries")))
    saved, asked = await prompts(owner.approvals)
    return [*rows, ("Prompts", f"{saved} saved and {asked} asked in 30 days, in all workspaces")]


@click.command()
@for_place
async def explain(invocation: Invocation, owner: Owner) -> None:
    """Show each preference with its confidence, its expiry and why."""
    found = await owner.explain()
    if invocation.as_json:
        return dump([{**asdict(preference), "why": preference.why()} for preference in found])
    now = await owner.status()
    mode, beside = now.mode, _other_status_rows(now)
    say(
        f"Preferences of {_place_in_words(owner)}"
        + ("" if mode == "active" else f": {mode}, so none is in use")
    )
    rows = [
        (
            f"{preference.key} = {preference.value}",
            preference.state,
            f"{round(preference.confidence_bps / 100)}%",
            _expiry(preference),
            preference.why(),
        )
        for preference in found
    ]
    if rows or not beside:
        table(("Preference", "State", "Confidence", "Expires", "Why"), rows, "Nothing has been learned here.")
    for name, text in beside:
        say(f"{name}: {text}")
    return None


@click.command()
@for_place
async def history(invocation: Invocation, owner: Owner) -> None:
    """Show the latest 200 changes of state, newest first."""
    found = await owner.history()
    if invocation.as_json:
        return dump(found)
    say(f"History of {_place_in_words(owner)}")
    rows = [
        (moment(change.at), f"{change.key} = {change.value}", change.state, change.reason) for change in found
    ]
    return table(("When", "Preference", "State", "Reason"), rows, "Nothing has changed here.")


@click.command()
@_place_options
@click.option(
    "--all", "whole", is_flag=True, help="All that is held on the user, as one habitus-user document."
)
async def export(invocation: Invocation, whole: bool, **where: Any) -> None:
    """Print the preferences as a dsh-preference-learning JSON document."""
    if whole and any(where.values()):
        raise click.UsageError("--all covers every workspace, so it takes none.")
    click.echo(
        await (
            invocation.owner.export_all() if whole else (await _chosen_owner(invocation, **where)).export()
        )
    )


@click.command()
@for_place
async def pause(invocation: Invocation, owner: Owner) -> None:
    """Stop collecting and applying preferences, and skipping prompts, until resume."""
    resume = "habitus resume --everywhere" if owner.scope == owner.everywhere.scope else "habitus resume"
    where = _place_in_words(owner)
    line = f"Paused {where}: no preference is applied and no prompt is skipped until `{resume}`."
    _print_report(invocation, owner, await owner.pause(), line)


@click.command()
@for_place
async def resume(invocation: Invocation, owner: Owner) -> None:
    """Collect and apply preferences again."""
    report, now = await owner.resume(), await owner.status()
    _print_report(
        invocation,
        owner,
        report,
        f"Learning is {now.mode} for {_place_in_words(owner)}. In use: {_listed(now.active)}.",
    )


@click.command()
@click.argument("key")
@click.argument("value")
@for_place
async def choose(invocation: Invocation, owner: Owner, key: str, value: str) -> None:
    """Choose a key's value, such as: verbosity concise, or js-packages pnpm."""
    key = _full_key(key)
    value = value_of(key, value.strip(), invocation.app.choices().get(key, ())) or value
    done = await owner.choose(key, value)
    said = f"Chose {key} = {value}" if done.counted else "Learning is paused or off, so nothing was chosen"
    line = f"{said} for {_place_in_words(owner)}. In use: {_listed(done.active)}."
    invocation.report({"scope": owner.scope, "counted": done.counted, "active": done.active}, line)
    _warn_of_dropped(await owner.status())
    if not done.counted:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("reply", type=click.Choice(["yes", "no"], case_sensitive=False))
@for_scope
@click.option("--everywhere", is_flag=True, help="Make a yes the choice for all of the user's workspaces.")
async def answer(invocation: Invocation, owner: Owner, reply: str, everywhere: bool) -> None:
    """Answer the open offer, which `habitus status` shows."""
    offer = (await owner.status()).offer
    if offer is None:
        raise HabitusError("not-found", f"no offer is open for {_place_in_words(owner)}")
    report = await owner.answer(offer, accept=reply == "yes", everywhere=everywhere)
    changes = ", ".join(
        f"{key} = {value}" if value else f"rolling back {key}" for key, value in offer.choices.items()
    )
    in_use = _listed(report.status.active if report.status else {})
    _print_report(
        invocation,
        owner,
        report,
        f"Said {reply} to {changes} for {_place_in_words(owner)}. In use: {in_use}.",
    )
    _warn_of_dropped(report.status)


@click.command()
@click.argument("key")
@for_place
@yes_option
async def rollback(invocation: Invocation, owner: Owner, key: str, yes: bool) -> None:
    """Undo a key's active value, such as that of response.verbosity.

    The evidence so far never brings it back. KEY may be a short name, as in /learning rollback.
    """
    key = _full_key(key)
    if key in invocation.app.choices():  # any other is refused below, with the list of keys
        confirm(yes, f"Roll back {key} for {_place_in_words(owner)}?")
    report = await owner.rollback(key)
    done = f"Rolled back {key} = {report.rolled_back}" if report.rolled_back else f"{key} has no active value"
    shared = report.status and report.status.everywhere.get(key)
    stays = f" {key} = {shared} is chosen for everywhere; --everywhere undoes that." if shared else ""
    _print_report(invocation, owner, report, f"{done} for {_place_in_words(owner)}.{stays}")


@click.command()
@for_place
@yes_option
async def forget(invocation: Invocation, owner: Owner, yes: bool) -> None:
    """Delete one workspace's preferences and their evidence."""
    confirm(yes, f"Forget the preferences of {_place_in_words(owner)}? This cannot be undone.")
    report = await owner.forget()
    signals = counted(report.deleted_signals, "signal")
    hypotheses = counted(report.deleted_hypotheses, "hypothesis", "hypotheses")
    line = (
        f"Forgot {signals} and {hypotheses} of {_place_in_words(owner)}. "
        "Learned approvals and confirmed memories stay; `habitus erase` removes those too."
    )
    if report.status and report.status.everywhere:
        line += " The choices for everywhere stay too; --everywhere forgets them."
    _print_report(invocation, owner, report, line)


@click.command()
@for_user
@yes_option
async def erase(invocation: Invocation, yes: bool) -> None:
    """Delete all of a user: preferences, approvals, audit and memories."""
    owner = invocation.owner
    # Counted, so that a mistyped name does not pass for a success.
    held = {
        "scopes": len(await owner.scopes()) + await _has_everywhere(owner),
        "entries": len(await owner.approvals.entries()),
        "memories": len(await owner.memories.list()),
    }
    what = (
        f"preferences in {counted(held['scopes'], 'scope')}, {counted(held['entries'], 'learned approval')}, "
        f"{counted(held['memories'], 'memory', 'memories')} and the audit"
    )
    confirm(yes, f"Erase {invocation.user} ({what})? This cannot be undone.")
    report = await owner.erase()
    value = {"user": invocation.user, **held, "bytes_may_remain": report.bytes_may_remain}
    nothing = f"{invocation.user} has no data, so there was nothing to erase."
    invocation.report(
        {**value, "found": report.found}, f"Erased {invocation.user}: {what}." if report.found else nothing
    )
    _warn_of_remaining_bytes(report)
