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
from .._history.headroom import TO_START, require_headroom
from .._history.records import BY_ITSELF, PastCall, Unasked
from .._history.replay import ReplayServices
from .._open import Clock, wall_clock
from . import call_log
from .call_log import Log, Step


class Saving(Struct, omit_defaults=True):
    """How many prompts one skeleton has saved, and where in the log it saved the first."""

    skeleton: str
    first_line: int
    saved: int
    file: str | None = None


class Tally:
    """What one replay has found.

    Attributes:
        verdicts: How many calls were "saved" by learning, and how many of the rest got each verdict.
        reasons: How many calls were still asked about, by why.
        savings: The saved prompts, by skeleton.
        unasked: How many calls were no prompt in the first place, by why not.
        presumed: The prompts for which the log shows only that there was time for one.
    """

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.savings: dict[str, Saving] = {}
        self.released_but_denied: list[Step] = []
        self.unasked: Counter[str] = Counter()
        self.presumed = 0
        self.workspaces: set[str] = set()
        self._released: set[tuple[str, str, str]] = set()  # the calls for which a denial may still come
        self._contents: dict[tuple[str, str, str], int] = {}  # a hash of each call that has an id

    def count_call(self, step: Step, check: Check) -> None:
        """Count a call's verdict, unless the host had only sent the same call again."""
        if step.row.id is not None:
            content = hash((step.row.tool, repr(step.row.args)))
            if self._contents.get(step.call_id) == content:
                return
            self._contents[step.call_id] = content
        self.verdicts["saved" if check.learned else check.verdict] += 1
        self.presumed += bool(step.past and not step.past.is_certain)
        if check.learned:
            # The digest of the pinned values is keyed by the throwaway database, so it would tell nothing.
            skeleton = re.sub(" #[0-9a-f]{8}", "", check.skeleton)
            self.savings.setdefault(skeleton, Saving(skeleton, step.line, 0, step.file)).saved += 1
            if step.row.id is not None or step.is_denial:
                self._released.add(step.call_id)
        elif check.verdict == "ask":
            self.reasons[_why_asked(check)] += 1

    def count_answer(self, step: Step) -> None:
        """Note a person's denial of a call that learning would have released."""
        if step.is_denial and step.call_id in self._released:
            self._released.remove(step.call_id)
            self.released_but_denied.append(step)


def _why_asked(check: Check) -> str:
    """Return why a call was still asked about, in words that like calls share."""
    if not check.counts:
        return check.reason
    if check.count < check.threshold:
        return "not confirmed often enough yet"
    if not all(part.learned for part in check.parts):
        return "the project had changed since it was approved"
    return check.reason


class _Player:
    """Plays the steps of a log through one runtime."""

    def __init__(self, app: App, log: Log, workspace: str) -> None:
        self.tally = Tally()
        self._app, self._log, self._workspace = app, log, workspace
        app._services = self._services = ReplayServices(app._services)

    async def play(self, step: Step) -> None:
        """Give one step to the runtime, as its host would have, and count the result."""
        row, past = step.row, step.past
        owner = self._app.user(
            step.user, workspace=self._workspace if row.workspace is None else row.workspace
        )
        self._services.begin_step(branch=past.branch if past else "")
        if unasked := past and await _why_unasked(owner, past):
            self.tally.unasked[unasked] += 1
            if step.is_denial:  # it saves no prompt, but Habitus would have heard it
                await owner.approvals.refuse(
                    row.tool, row.args, id=step.id, session=step.session, cwd=row.cwd
                )
        else:
            await self._decide(owner.approvals, step)
            self.tally.workspaces.add(owner.scope.workspace)
        self._note_edits(step, owner.scope.workspace)

    def _note_edits(self, step: Step, workspace: str) -> None:
        """Count the files that a step has changed, as its log or its reading names them."""
        call = self._services.last_call
        if step.past and step.past.edits:
            self._services.note_edit(workspace, step.past.edits)
        elif call and call.category in ("file-edit", "delete") and step.row.allowed is not False:
            self._services.note_edit(workspace, _edited_file(step.row.args))

    async def _decide(self, approvals: Approvals, step: Step) -> None:
        """Check a step's call, and then report its answer, unless that has a line of its own."""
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
            self.tally.count_call(step, check)
            needs_answer = check.verdict == "ask" or row.allowed is False
            if step.call_id in self._log.answered or not needs_answer:
                return
        self.tally.count_answer(step)
        allowed = row.allowed is not False
        resolution = await approvals.resolve(
            step.id, session=step.session, allowed=allowed, by=row.by, edited=row.edited, always=row.always
        )
        _require_stored(resolution.degraded)


async def _why_unasked(owner: Owner, past: PastCall) -> Unasked | None:
    """Return why nobody was asked about a logged call, or None if it counts as a prompt.

    Both agents read a project without asking, so a slow command that only reads is no sign of a prompt.
    """
    is_plain_command = past.tool.lower() == "bash" and not past.escalates
    if past.unasked or past.is_certain or past.answer == "no" or not is_plain_command:
        return past.unasked
    check = await owner.approvals.why(past.tool, past.args, cwd=past.cwd)
    is_local = all(not part.coverage or part.coverage.what in ("reading", "history") for part in check.parts)
    return BY_ITSELF if check.category == "read-only" and check.risk == "LOW" and is_local else None


def _edited_file(args: object) -> str:
    return str(args.get("file_path") or args.get("path") or "") if isinstance(args, dict) else ""


async def play(log: Log, config: Config, workspace: str, update: Callable[[int, int], None]) -> Tally:
    """Play a whole log by its own clock. `workspace` is for rows that name none."""
    clock = ReplayClock()
    clock.now = wall_clock() if log.starts_at is None else log.starts_at
    async with scratch(config, clock) as app:
        player = _Player(app, log, workspace)
        for done, step in enumerate(log.steps()):
            require_headroom()
            update(done, log.length)
            clock.now = max(clock(), step.at or 0)  # a merged log is not quite in order
            try:
                await player.play(step)
            except HabitusError as error:
                raise call_log.at_line(step.line, error) from None
    player.tally.unasked.update(log.history.dropped if log.history else {})
    return player.tally


@asynccontextmanager
async def scratch(config: Config, clock: Clock = wall_clock) -> AsyncIterator[App]:
    """Open a runtime on a database that is thrown away afterwards."""
    require_headroom(TO_START)
    with TemporaryDirectory(prefix="habitus-dry-run-") as folder:
        database, patient = Path(folder, "habitus.db"), replace(config, deadline_ms=60_000)
        async with open(database, policy=Policy.personal(), config=patient, memory=None, clock=clock) as app:
            yield app


def _require_stored(degraded: str | None) -> None:
    if degraded:
        raise HabitusError("unavailable", f"the temporary database failed ({degraded}); is its disk full?")
