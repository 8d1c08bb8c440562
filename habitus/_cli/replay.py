"""Plays a log through the real runtime, on a database that is thrown away, and keeps the tally."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from .. import App, Approvals, Check, Config, HabitusError, Owner, Policy, open
from .._channel.server import ReplayClock
from .._history.records import BY_ITSELF, PastCall
from .._history.replay import ReplayServices
from .._open import Clock, wall_clock
from . import call_log
from .call_log import Log, LoggedCall


class Saving(Struct, omit_defaults=True):
    skeleton: str
    first_line: int
    saved: int
    file: str | None = None


class Savings:
    """The tally of one replay."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.savings: dict[str, Saving] = {}
        self.released_but_denied: list[LoggedCall] = []
        self.unasked: Counter[str] = Counter()
        self.presumed = 0  # the prompts for which the log shows only that there was time for one
        self.workspaces: set[str] = set()
        self._released: set[tuple[str, str, str]] = set()
        self._seen: dict[tuple[str, str, str], int] = {}

    def call(self, step: LoggedCall, check: Check) -> None:
        if step.row.id is not None:
            content = hash((step.row.tool, repr(step.row.args)))
            if self._seen.get(step.call) == content:
                return  # the host sent the same call again
            self._seen[step.call] = content
        self.verdicts["saved" if check.learned else check.verdict] += 1
        self.presumed += bool(step.past and not step.past.is_certain)
        if check.learned:
            # The digest of the pinned values is keyed by the throwaway database, so it would tell nothing.
            skeleton = re.sub(" #[0-9a-f]{8}", "", check.skeleton)
            self.savings.setdefault(skeleton, Saving(skeleton, step.line, 0, step.file)).saved += 1
            self._released.add(step.call)
        elif check.verdict == "ask":
            self.reasons[_why_asked(check)] += 1

    def answer(self, step: LoggedCall) -> None:
        is_no = (
            step.past.answer == "no" if step.past else step.row.allowed is False and step.row.by == "human"
        )
        if is_no and step.call in self._released:
            self._released.remove(step.call)
            self.released_but_denied.append(step)


def _why_asked(check: Check) -> str:
    if not check.counts:
        return check.reason
    if check.count < check.threshold:
        return "not confirmed often enough yet"
    return (
        "the project had changed since it was approved"
        if any(not p.learned for p in check.parts)
        else check.reason
    )


class _Player:
    """Plays the steps of a log through one runtime."""

    def __init__(self, app: App, log: Log, workspace: str) -> None:
        self.tally = Savings()
        self._app, self._log, self._workspace = app, log, workspace
        app._services = self._services = ReplayServices(app._services)

    async def play(self, step: LoggedCall) -> None:
        row, past = step.row, step.past
        owner = self._app.user(
            step.user, workspace=self._workspace if row.workspace is None else row.workspace
        )
        self._services.branch, self._services.last = past.branch if past else "", None
        if past and (past.unasked or await self._only_reads(owner, past)):
            if past.answer == "no":  # it saves no prompt, but Habitus would have heard it
                await owner.approvals.refuse(
                    row.tool, row.args, id=step.id, session=step.session, cwd=row.cwd
                )
        else:
            await self._decide(owner.approvals, step)
            self.tally.workspaces.add(owner.scope.workspace)
        call = self._services.last
        if past and past.edits:
            self._services.edited(owner.scope.workspace, past.edits)
        elif call and call.category in ("file-edit", "delete") and row.allowed is not False:
            self._services.edited(owner.scope.workspace, _edited_file(row.args))

    async def _only_reads(self, owner: Owner, past: PastCall) -> bool:
        """Both agents read a project without asking, so a slow read is no sign of a prompt."""
        if past.is_certain or past.escalates or past.answer == "no" or past.tool.lower() != "bash":
            return False
        check = await owner.approvals.why(past.tool, past.args, cwd=past.cwd)
        is_local = all(
            not part.coverage or part.coverage.what in ("reading", "history") for part in check.parts
        )
        if reads := check.category == "read-only" and check.risk == "LOW" and is_local:
            self.tally.unasked[BY_ITSELF] += 1
        return reads

    async def _decide(self, approvals: Approvals, step: LoggedCall) -> None:
        row = step.row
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
                effect=row.effect,
            )
            _require_stored(check.degraded)
            self.tally.call(step, check)
            if step.call in self._log.answered or (check.verdict != "ask" and row.allowed is not False):
                return
        self.tally.answer(step)
        allowed = row.allowed is not False
        resolution = await approvals.resolve(
            step.id, session=step.session, allowed=allowed, by=row.by, edited=row.edited, always=row.always
        )
        _require_stored(resolution.degraded)


def _edited_file(args: object) -> str:
    return str(args.get("file_path") or args.get("path") or "") if isinstance(args, dict) else ""


async def play(log: Log, config: Config, workspace: str, update: Callable[[int, int], None]) -> Savings:
    clock = ReplayClock()
    clock.now = wall_clock() if log.starts_at is None else log.starts_at
    async with scratch(config, clock) as app:
        player = _Player(app, log, workspace)
        for done, step in enumerate(log.steps()):
            update(done, log.length)
            clock.now = max(clock(), step.at or 0)  # a merged log is not quite in order
            try:
                await player.play(step)
            except HabitusError as error:
                raise call_log.at_line(step.line, error) from None
    player.tally.unasked.update(log.history.unasked if log.history else {})
    return player.tally


@asynccontextmanager
async def scratch(config: Config, clock: Clock = wall_clock) -> AsyncIterator[App]:
    """A runtime on a database that is thrown away."""
    with TemporaryDirectory(prefix="habitus-dry-run-") as folder:
        database, patient = Path(folder, "habitus.db"), replace(config, deadline_ms=60_000)
        async with open(database, policy=Policy.personal(), config=patient, memory=None, clock=clock) as app:
            yield app


def _require_stored(degraded: str | None) -> None:
    if degraded:
        raise HabitusError("unavailable", f"the temporary database failed ({degraded}); is its disk full?")
