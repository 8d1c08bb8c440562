"""`habitus dry-run`: reports the prompts that learning would have saved on a log."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import click
from click.core import ParameterSource
from msgspec.structs import replace

from habitus_actors.storage.address import server_url
from habitus_actors.storage.files import SUFFIXES

from .. import ApprovalConfig, Config, HabitusError
from .._history.files import no_history
from .._history.headroom import TO_START, require_headroom
from . import call_log
from .call_log import Log
from .options import attached, db_option, folder_option, json_option, synchronous
from .output import CannotStart, counted, dump, progress, say, table
from .replay import Saving, Tally, play

_DEFAULTS = "the defaults"


async def _base_config(config_file: str | None, db: str, user: str | None) -> tuple[Config, str]:
    """Return the config to try, and words for where it comes from: a file, the host or the defaults."""
    if config_file:
        try:
            return Config.load(config_file), config_file
        except HabitusError as error:
            raise CannotStart(error) from None
    is_default_db = click.get_current_context().get_parameter_source("db") is ParameterSource.DEFAULT
    if is_default_db and not os.path.exists(db):
        return Config(), _DEFAULTS
    async with attached(db) as app:
        rules = app.config.approvals
        if user is not None:
            rules = replace(rules, threshold=(await app.user(user).approvals.settings()).threshold)
        if server_url(db) is None:
            rules = replace(rules, protected=(*rules.protected, *(db + suffix for suffix in SUFFIXES)))
        return replace(app.config, approvals=rules), "the host's config"


@click.command("dry-run")
@click.argument("file", type=click.Path(exists=True, allow_dash=True), required=False)
@db_option
@click.option("--config", "config_file", metavar="FILE.toml", help="Try these settings, not the host's.")
@click.option(
    "--user", metavar="NAME", envvar="HABITUS_USER", help="For lines without one. Their threshold applies."
)
@folder_option("--workspace", "For lines without one.", default="/", show_default=True)
@click.option("--profile", type=click.Choice(["everyday"], case_sensitive=False), help="Try the profile.")
@click.option("--threshold", type=click.IntRange(2, 10), help="Try another threshold.")
@click.option(
    "--shell", type=click.Choice(["strict", "extended"], case_sensitive=False), help="Try another mode."
)
@click.option("--top", type=click.IntRange(1), default=15, show_default=True, help="Rows in each table.")
@json_option
@synchronous
async def dry_run(
    file: str | None,
    db: str,
    config_file: str | None,
    user: str | None,
    workspace: str,
    profile: str | None,
    threshold: int | None,
    shell: str | None,
    top: int,
    as_json: bool,
) -> None:
    """Count the prompts that learning would have saved, on your coding agents' history or on a log.

    With no FILE it finds the histories of Claude Code and Codex. FILE is one of their logs, or a folder of
    them. It may also hold rows such as {"session": "s1", "command": "make docs"}, or the check and resolve
    lines of `habitus run`. - is standard input. Nothing is run, and nothing is changed.
    """
    require_headroom(TO_START)
    base, origin = await _base_config(config_file, db, user)
    with ExitStack() as stack:
        with progress("Reading the log") as update:
            log = stack.enter_context(call_log.opened(file, user or "owner", update))
        if not log.calls:
            raise HabitusError("invalid-input", "the log holds no calls" if file else no_history())
        if profile or (log.history and origin == _DEFAULTS):  # which is what `habitus setup` would give
            base = replace(base, profile="everyday")
            origin = "the everyday profile" + ("" if origin == _DEFAULTS else f" over {origin}")
        rules = replace(base.approvals, enabled=True, review="none", reviewer=None)
        rules = replace(rules, threshold=threshold or rules.threshold, shell=shell or rules.shell)
        with progress("Playing the log") as update:
            tally = await play(log, replace(base, approvals=rules), workspace, update)

    if as_json:
        dump(_as_json(log, tally, rules))
        return
    say(_headline(log, tally))
    say(f"Settings: {origin}, with learning on, threshold {rules.threshold} and shell = {rules.shell}.")
    for note in *_notes_on_calls(tally), *_notes_on_log(log, tally, workspace):
        say(note)
    if base.approvals.review != "none":
        say("It assumes that the reviewer allows every learned call.")
    _print_tables(tally, top)


def _as_json(log: Log, tally: Tally, rules: ApprovalConfig) -> dict[str, object]:
    saved, asked = tally.verdicts["saved"], tally.verdicts["ask"]
    return {
        "calls": tally.verdicts.total(),
        "prompts": saved + asked,
        "saved": saved,
        "asked": asked,
        "allowed_by_rule": tally.verdicts["allow"],
        "denied": tally.verdicts["deny"],
        "released_but_denied": [step.line for step in tally.released_but_denied],
        "threshold": rules.threshold,
        "shell": rules.shell,
        "skeletons": _largest_savings_first(tally),
        "still_asked": dict(tally.reasons.most_common()),
        "other_lines": log.other_lines,
        "unused_fields": sorted(log.unused_fields),
        "unprompted": tally.unasked.total(),
        "unprompted_by_cause": dict(tally.unasked),
        "presumed_prompts": tally.presumed,
    }


def _largest_savings_first(tally: Tally) -> list[Saving]:
    return sorted(tally.savings.values(), key=lambda saving: -saving.saved)


def _headline(log: Log, tally: Tally) -> str:
    if log.history and not tally.verdicts:
        return "In this history you were never asked, so there was no prompt to save."
    saved = tally.verdicts["saved"]
    prompts = saved + tally.verdicts["ask"]
    share = saved / max(1, prompts)
    return f"Learning would have saved {saved:,} of {counted(prompts, 'prompt')} ({share:.1%})."


def _notes_on_calls(tally: Tally) -> Iterator[str]:
    """Yield a sentence on each group of calls that the headline does not explain."""
    if wrong := tally.released_but_denied:
        places = [f"{step.line} of {step.file}" if step.file else str(step.line) for step in wrong[:10]]
        calls = counted(len(wrong), "call")
        yield f"Careful: it would have released {calls} that the human denied, on line {', '.join(places)}."
    for why, count in tally.unasked.most_common():
        yield f"Left out: {counted(count, 'call')} {why}."
    if tally.presumed:
        yield f"For {counted(tally.presumed, 'call')} the log shows only that there was time to ask."
    allowed, denied = tally.verdicts["allow"], tally.verdicts["deny"]
    if allowed or denied:
        yield f"Rules allowed {allowed:,} more calls and denied {denied:,}, with no prompt."


def _notes_on_log(log: Log, tally: Tally, workspace: str) -> Iterator[str]:
    """Yield a sentence on each thing that the log lacks, or that was not used."""
    if log.history:
        if log.history.has_codex_prompts:
            yield "Codex's prompts can be saved only in an editor, through `habitus acp`."
        if gone := sum(not os.path.isdir(folder) for folder in tally.workspaces):
            yield f"The files of {counted(gone, 'project')} are not here, so their scripts could not be read."
        if log.history.damaged:
            yield f"{counted(log.history.damaged, 'file')} could not be read to the end."
        return
    if log.lacking["workspace"]:
        yield f"Calls without a workspace ran in {workspace}; --workspace changes that."
    if log.lacking["session"]:
        yield "Calls without a session share one, and so one cap on learned allows."
    if log.other_lines:
        yield f"Skipped {counted(log.other_lines, 'line')} of other types."
    if log.unused_fields:
        yield f"Fields that were not used: {', '.join(sorted(log.unused_fields)[:20])}."


def _print_tables(tally: Tally, top: int) -> None:
    """Print what was saved, and why the rest was still asked about."""
    savings = _largest_savings_first(tally)
    if any(saving.file for saving in savings):  # a file's name is too long for the table; --json has it
        _print_first_rows(("Saved", "Skeleton"), [(saving.saved, saving.skeleton) for saving in savings], top)
    else:
        rows = [(saving.saved, saving.first_line, saving.skeleton) for saving in savings]
        _print_first_rows(("Saved", "First on line", "Skeleton"), rows, top)
    _print_first_rows(("Asked", "Why"), [(count, why) for why, count in tally.reasons.most_common()], top)


def _print_first_rows(headers: tuple[str, ...], rows: Sequence[Sequence[object]], top: int) -> None:
    if rows:
        say()
        table(headers, rows[:top])
    if len(rows) > top:
        say(f"... and {len(rows) - top:,} more; see --top or --json.")
