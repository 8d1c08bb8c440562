"""`habitus dry-run`: plays a log through the real runtime, on a database that is thrown away."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from click.core import ParameterSource
from msgspec import Struct
from msgspec.structs import replace

from habitus_actors.storage.address import server_url
from habitus_actors.storage.files import SUFFIXES

from .. import App, Check, Config, HabitusError, Policy, open
from .._channel.pump import ReplayClock
from .._open import wall_clock
from . import call_log
from .call_log import Log, LoggedCall
from .options import attached, db_option, folder_option, json_option, synchronous
from .output import CannotStart, counted, dump, progress, say, table

_DEFAULTS = "the defaults"


class Saving(Struct, omit_defaults=True):
    skeleton: str
    first_line: int
    saved: int
    file: str | None = None


class Savings:
    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.savings: dict[str, Saving] = {}
        self.released: set[tuple[str, str, str]] = set()
        self.released_but_denied: list[LoggedCall] = []
        self._seen: dict[tuple[str, str, str], object] = {}

    def call(self, step: LoggedCall, check: Check) -> None:
        content = step.row.tool, step.row.args
        if self._seen.get(step.call) == content:
            return  # the host sent the same call again
        self._seen[step.call] = content
        self.verdicts["saved" if check.learned else check.verdict] += 1
        if check.learned:
            # The digest of the pinned values is keyed by the throwaway database, so it would tell nothing.
            skeleton = check.skeleton.removesuffix(f" #{(check.key or '')[:8]}")
            self.savings.setdefault(skeleton, Saving(skeleton, step.line, 0, step.file)).saved += 1
            self.released.add(step.call)
        elif check.verdict == "ask":
            counting = check.counts and check.count < check.threshold
            self.reasons["not confirmed often enough yet" if counting else check.reason] += 1

    def answer(self, step: LoggedCall) -> None:
        if step.call in self.released and step.row.allowed is False and step.row.by == "human":
            self.released.remove(step.call)
            self.released_but_denied.append(step)


async def _play(log: Log, config: Config, workspace: str, update: Callable[[int, int], None]) -> Savings:
    tally, clock = Savings(), ReplayClock()
    clock.now = next((step.at for step in log.steps if step.at is not None), wall_clock())
    answered = {step.call for step in log.steps if step.row.type == "resolve"}
    with TemporaryDirectory(prefix="habitus-dry-run-") as folder:
        scratch = Path(folder, "habitus.db")
        async with open(scratch, policy=Policy.personal(), config=config, memory=None, clock=clock) as app:
            for done, step in enumerate(log.steps):
                update(done, len(log.steps))
                clock.now = max(clock(), step.at or 0)  # a merged log is not quite in order
                try:
                    await _apply(app, step, workspace, step.call in answered, tally)
                except HabitusError as error:
                    raise call_log.at_line(step.line, error) from None
    return tally


async def _apply(app: App, step: LoggedCall, workspace: str, answered: bool, tally: Savings) -> None:
    row = step.row
    approvals = app.user(step.user, workspace=workspace if row.workspace is None else row.workspace).approvals
    if row.type == "check":
        check = await approvals.check(
            row.tool,
            row.args,
            id=step.id,
            session=step.session,
            cwd=row.cwd,
            reason=row.reason,
            direct=row.direct,
            persistent_shell=row.persistent_shell,
        )
        _require_stored(check.degraded)
        tally.call(step, check)
        if answered or (check.verdict != "ask" and row.allowed is not False):
            return
    tally.answer(step)
    resolution = await approvals.resolve(
        step.id, session=step.session, allowed=row.allowed is not False, by=row.by, edited=row.edited
    )
    _require_stored(resolution.degraded)


def _require_stored(degraded: str | None) -> None:
    if degraded:
        raise HabitusError("unavailable", f"the temporary database failed ({degraded}); is its disk full?")


async def _base_config(config_file: str | None, db: str, user: str | None) -> tuple[Config, str]:
    """The config to try, and where it comes from."""
    if config_file:
        try:
            return Config.load(config_file), config_file
        except HabitusError as error:
            raise CannotStart(error) from None
    if click.get_current_context().get_parameter_source(
        "db"
    ) is ParameterSource.DEFAULT and not os.path.exists(db):
        return Config(), _DEFAULTS
    async with attached(db) as app:
        rules = app.config.approvals
        if user is not None:
            rules = replace(rules, threshold=(await app.user(user).approvals.settings()).threshold)
        if server_url(db) is None:
            rules = replace(rules, protected=(*rules.protected, *(db + suffix for suffix in SUFFIXES)))
        return replace(app.config, approvals=rules), "the host's config"


@click.command("dry-run")
@click.argument("file", type=click.Path(exists=True, allow_dash=True))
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
    file: str,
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
    """Count the prompts that learning would have saved on a log of calls.

    FILE is a session log of Claude Code or Codex, or a folder of them, such as ~/.claude/projects or
    ~/.codex/sessions. It may also hold rows such as {"session": "s1", "command": "make docs"}, or the check
    and resolve lines of `habitus run`. - is standard input. Nothing is run, and nothing is changed.
    """
    base, origin = await _base_config(config_file, db, user)
    with progress("Reading the log") as update:
        log = call_log.read(file, user or "owner", update)
    if profile or (log.is_history and origin == _DEFAULTS):  # which is what `habitus setup` would give
        base = replace(base, profile="everyday")
        origin = "the everyday profile" + ("" if origin == _DEFAULTS else f" over {origin}")
    rules = replace(
        base.approvals,
        enabled=True,
        review="none",
        reviewer=None,
        threshold=threshold or base.approvals.threshold,
        shell=shell or base.approvals.shell,
    )
    if not any(step.row.type == "check" for step in log.steps):
        raise HabitusError("invalid-input", "the log holds no calls")
    with progress("Playing the log") as update:
        tally = await _play(log, replace(base, approvals=rules, deadline_ms=60_000), workspace, update)

    saved, asked = tally.verdicts["saved"], tally.verdicts["ask"]
    savings = sorted(tally.savings.values(), key=lambda saving: -saving.saved)
    if as_json:
        return dump(
            {
                "calls": tally.verdicts.total(),
                "prompts": saved + asked,
                "saved": saved,
                "asked": asked,
                "allowed_by_rule": tally.verdicts["allow"],
                "denied": tally.verdicts["deny"],
                "released_but_denied": [step.line for step in tally.released_but_denied],
                "threshold": rules.threshold,
                "shell": rules.shell,
                "skeletons": savings,
                "still_asked": dict(tally.reasons.most_common()),
                "other_lines": log.other_lines,
                "unused_fields": sorted(log.unused_fields),
                "unprompted": log.unprompted,
                "presumed_prompts": log.presumed,
            }
        )
    share = saved / max(1, saved + asked)
    say(f"Learning would have saved {saved:,} of {counted(saved + asked, 'prompt')} ({share:.1%}).")
    say(f"Settings: {origin}, with learning on, threshold {rules.threshold} and shell = {rules.shell}.")
    for note in _notes(log, tally, workspace, reviewed=base.approvals.review != "none"):
        say(note)
    if any(saving.file for saving in savings):  # a file's name is too long for the table; --json has it
        _top(("Saved", "Skeleton"), [(s.saved, s.skeleton) for s in savings], top)
    else:
        _top(
            ("Saved", "First on line", "Skeleton"),
            [(s.saved, s.first_line, s.skeleton) for s in savings],
            top,
        )
    return _top(("Asked", "Why"), [(count, why) for why, count in tally.reasons.most_common()], top)


def _where(step: LoggedCall) -> str:
    return f"{step.line} of {step.file}" if step.file else str(step.line)


def _notes(log: Log, tally: Savings, workspace: str, *, reviewed: bool) -> list[str]:
    calls = [step.row for step in log.steps if step.row.type == "check"]
    allowed, denied, wrong = tally.verdicts["allow"], tally.verdicts["deny"], tally.released_but_denied
    notes = {
        f"Careful: it would have released {counted(len(wrong), 'call')} that the human denied, "
        f"on line {', '.join(map(_where, wrong[:10]))}.": wrong,
        f"Left out: {counted(log.unprompted, 'call')} that the agent did not ask about.": log.unprompted,
        f"For {counted(log.presumed, 'call')} the log shows no prompt, and one is assumed.": log.presumed,
        "It assumes that the reviewer allows every learned call.": reviewed,
        f"Rules allowed {allowed:,} more calls and denied {denied:,}, with no prompt.": allowed or denied,
        f"Calls without a workspace ran in {workspace}; --workspace changes that.": any(
            row.workspace is None for row in calls
        ),
        "Calls without a session share one, and so one cap on learned allows.": any(
            row.session is None and row.trajectory is None for row in calls
        ),
        f"Skipped {counted(log.other_lines, 'line')} of other types.": log.other_lines,
        f"Fields that were not used: {', '.join(sorted(log.unused_fields)[:20])}.": log.unused_fields,
    }
    return [note for note, applies in notes.items() if applies]


def _top(headers: tuple[str, ...], rows: list[tuple[object, ...]], top: int) -> None:
    if rows:
        say()
        table(headers, rows[:top])
    if len(rows) > top:
        say(f"... and {len(rows) - top:,} more; see --top or --json.")
