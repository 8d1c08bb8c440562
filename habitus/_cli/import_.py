"""`habitus import`: shows what a history suggests, and grants what a person ticks."""

import os
import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from habitus_actors.storage.address import server_url

from .. import Config, HabitusError
from .._history.files import History, default_folders, no_history
from .._history.suggestions import CallSuggestion, Suggestion, Wishes, accept, suggest
from .options import attached, db_option, json_option, login_option, synchronous
from .output import CannotStart, counted, dump, progress, say, table, visible
from .replay import scratch

TOP = 10


@click.command("import")
@click.argument("folder", type=click.Path(exists=True), required=False)
@db_option
@login_option
@click.option("--list", "only_list", is_flag=True, help="Only print what it would offer.")
@click.option("--top", type=click.IntRange(1), default=TOP, show_default=True, help="Calls for each project.")
@json_option
def import_(folder: str | None, db: str, user: str, only_list: bool, top: int, as_json: bool) -> None:
    """Start from your history: tick the calls and habits that you kept asking for.

    It reads the logs of Claude Code and Codex, or those in FOLDER. Nothing is ticked at first, and nothing
    changes without a person at a terminal.
    """
    if only_list or as_json:
        _print(_by_project(_suggestions(folder=folder, db=db, user=user)[0], top), as_json)
    elif not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("Only a person at a terminal can import. --list prints what it would offer.")
    elif not _exists(db):
        raise CannotStart("there is no database to import into; run `habitus setup` first")
    else:
        offer(db, user, folder, top)


def offer(db: str, user: str, folder: str | None = None, top: int = TOP) -> None:
    """Show the checklist at a terminal, and grant what is ticked."""
    found, may_allow = _suggestions(folder=folder, db=db, user=user)
    if not may_allow and (calls := sum(isinstance(suggestion, CallSuggestion) for suggestion in found)):
        say(f"Approval learning is off or locked, so {counted(calls, 'approved call')} cannot be offered.")
        found = [suggestion for suggestion in found if not isinstance(suggestion, CallSuggestion)]
    if not found:
        return say("There is nothing to import: nothing new was approved or asked for often enough.")
    if not (ticked := _checklist(_by_project(found, top))):
        return say("Nothing was ticked, so nothing was changed.")
    refused = _grant(db=db, user=user, ticked=ticked)
    for suggestion in refused:
        say(f"Not imported, since learning is paused there or the call has changed: {suggestion.words}")
    return say(
        f"Imported {counted(len(ticked) - len(refused), 'choice')}. `habitus web` shows and undoes them."
    )


def _exists(db: str) -> bool:
    return server_url(db) is not None or os.path.exists(os.path.expanduser(db))


@synchronous
async def _suggestions(folder: str | None, db: str, user: str) -> tuple[list[Suggestion], bool]:
    """Read the history, and return its suggestions and whether the settings let a call be allowed."""
    async with attached(db) if _exists(db) else scratch(Config.everyday()) as app:
        wishes = Wishes(app)
        with History(wishes.note_message) as history, progress("Reading your history") as update:
            history.read_paths([Path(folder)] if folder else default_folders(), update)
            if not history.files:
                raise HabitusError("not-found", f"{folder} holds no agent's logs" if folder else no_history())
            found = await suggest(app, user, history, wishes, update)
        settings = await app.user(user).approvals.settings()
        return found, settings.enabled and not settings.locked


@synchronous
async def _grant(db: str, user: str, ticked: Sequence[Suggestion]) -> list[Suggestion]:
    """Grant the ticked suggestions, and return the ones that could not be granted."""
    async with attached(db) as app:
        return [suggestion for suggestion in ticked if not await accept(app, user, suggestion)]


def _by_project(found: Sequence[Suggestion], top: int) -> dict[str, list[Suggestion]]:
    """Group suggestions by project: all of its habits, and then its `top` best calls."""
    projects: defaultdict[str, list[Suggestion]] = defaultdict(list)
    for suggestion in found:
        projects[suggestion.project].append(suggestion)
    return {
        project: [suggestion for suggestion in suggestions if not isinstance(suggestion, CallSuggestion)]
        + [suggestion for suggestion in suggestions if isinstance(suggestion, CallSuggestion)][:top]
        for project, suggestions in projects.items()
    }


def _how_often(suggestion: Suggestion) -> str:
    verb = "approved" if isinstance(suggestion, CallSuggestion) else "asked for"
    return f"{verb} {counted(suggestion.count, 'time')}"


def _print(projects: dict[str, list[Suggestion]], as_json: bool) -> None:
    if as_json:
        return dump([_as_json(suggestion) for suggestions in projects.values() for suggestion in suggestions])
    if not projects:
        say("There is nothing to import: nothing new was approved or asked for often enough.")
    for project, suggestions in projects.items():
        say(project)
        table(None, [("", _how_often(suggestion), suggestion.words) for suggestion in suggestions])
    return None


def _as_json(suggestion: Suggestion) -> dict[str, object]:
    about = (
        {"skeleton": suggestion.part.skeleton}
        if isinstance(suggestion, CallSuggestion)
        else {"key": suggestion.key, "value": suggestion.value}
    )
    return {
        "workspace": suggestion.project,
        "count": suggestion.count,
        "description": suggestion.words,
        **about,
    }


def _checklist(projects: dict[str, list[Suggestion]]) -> list[Suggestion]:
    """Let the person tick suggestions, and return the ticked ones. Ctrl-C ticks none."""
    import questionary

    # The list would cut off a long row, and nobody should tick what they cannot read.
    width = max(30, shutil.get_terminal_size().columns - 7)
    rows: list[questionary.Choice] = []
    for project, suggestions in projects.items():
        rows.append(questionary.Separator(visible(project)))
        for suggestion in suggestions:
            lines = textwrap.wrap(visible(f"{suggestion.words} ({_how_often(suggestion)})"), width)
            rows.append(questionary.Choice("\n     ".join(lines), value=suggestion))
    hint = "(arrows move, space ticks, enter imports)"
    ticked: list[Suggestion] | None = questionary.checkbox(
        "What should Habitus keep?", rows, instruction=hint
    ).ask()
    return ticked or []
