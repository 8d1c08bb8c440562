"""How every adapter puts a tool call to Habitus, and reports the answer to an ask.

A call that the framework would ask about gets a `check`, which may release it. Every other call gets a
`screen`, and so does a call that was approved, since the rules or its arguments may have changed by then.
"""

import asyncio
import logging
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_args

import anyio
import trio

from habitus_codecs.approvals import By
from habitus_codecs.call import Effect

from .. import Check, Owner, Resolution
from .._approvals.calls import Cwd

T = TypeVar("T")
log = logging.getLogger("habitus.hosts")


@dataclass(frozen=True)
class ToolUse:
    """One call of a tool, in the terms that `Approvals` takes."""

    tool: str
    args: object
    id: str
    cwd: Cwd = None
    effect: Effect | None = None
    is_partial: bool = False  # its check knew more of it, so it may be read as another action


@dataclass(frozen=True)
class Answer:
    """How an ask ended. `by` and `always` are as the application gave them, so they may be anything."""

    allowed: bool
    by: object
    always: object = False
    edited: bool = False


@dataclass(frozen=True)
class Gate:
    """One session's way to its owner's approvals."""

    owner: Owner
    session: str
    persistent_shell: bool = False

    async def check(self, use: ToolUse, *, direct: bool = False) -> Check:
        """Set `direct` for a call that a person must see, whatever was learned."""
        return await self.owner.approvals.check(
            use.tool,
            use.args,
            id=use.id,
            session=self.session,
            cwd=use.cwd,
            direct=direct,
            persistent_shell=self.persistent_shell,
            effect=use.effect,
        )

    async def pin(self, use: ToolUse) -> None:
        """Record that a person is shown this call. If its id had other arguments, a yes will not count."""
        await self.check(use, direct=True)

    async def screen(self, *readings: ToolUse) -> Check | None:
        """Habitus's objection to a call, if it has one: a deny, or an ask that a person must answer.

        Where one call can be read in several ways, a rule against any of them forbids it.
        """
        objection = None
        for use in readings:
            check = await self.owner.approvals.screen(
                use.tool,
                use.args,
                session=self.session,
                cwd=use.cwd,
                persistent_shell=self.persistent_shell,
                effect=use.effect,
            )
            if is_forbidden(check):
                return check
            objection = objection or check
        return objection

    async def report(self, answers: Iterable[tuple[ToolUse, Answer]]) -> dict[str, str]:
        """Tell Habitus how asks ended. Gives the refusal, by id, of each call that a rule denies after all.

        Run it through `to_the_end`: a person who says no often stops the run in the same breath.
        """
        refusals = {}
        for use, answer in sorted(answers, key=lambda pair: pair[1].allowed):  # denials go first
            if not answer.allowed:
                await self._report_denial(use, answer)
            elif (check := await self.screen(use)) and is_forbidden(check):
                refusals[use.id] = refusal(check)
            else:
                await self._resolve(use.id, answer)
        return refusals

    async def _report_denial(self, use: ToolUse, answer: Answer) -> None:
        """The call goes with the denial, since its ask may never have been stored."""
        if answer.by != "human":
            await self.pin(use)
            await self._resolve(use.id, answer)
            return
        if use.is_partial:  # the stored ask, if there is one, says better what was denied
            resolution = await self._resolve(use.id, answer)
            if resolution.known and not resolution.degraded:
                return
        await self.owner.approvals.refuse(
            use.tool,
            use.args,
            id=use.id,
            session=self.session,
            cwd=use.cwd,
            effect=use.effect,
            always=answer.always is True,
        )

    async def _resolve(self, id: str, answer: Answer) -> Resolution:
        by = answer.by
        if by not in get_args(By):
            _warn_of_unnamed_source()
            by = "policy"
        return await self.owner.approvals.resolve(
            id,
            session=self.session,
            allowed=answer.allowed,
            by=cast(By, by),
            edited=answer.edited,
            always=answer.always is True and by == "human" and not answer.edited,
        )


async def to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Await `work`, and let a cancellation take effect only when it is done.

    Habitus's own deadlines bound the wait.
    """
    with anyio.CancelScope(shield=True):
        if trio.lowlevel.in_trio_task():
            return await work
        # asyncio's `Task.cancel` goes through anyio's shield, so there the work needs a task of its own.
        task, cancellation = asyncio.create_task(work), None
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancellation = error
    result = task.result()
    if cancellation:
        raise cancellation
    return result


def is_forbidden(check: Check | None) -> bool:
    """Whether a rule denies the call. That beats a person's yes, as a habit that sends it back does not."""
    return check is not None and check.verdict == "deny" and not check.habit


def refusal(check: Check) -> str:
    """What the model is told of a call that is denied, or that needs a person whom nobody can ask."""
    if check.verdict == "deny":
        return f"This call was denied: {check.reason}"
    return f"This call was not run, because it needs an approval that cannot be asked for: {check.reason}"


def explained(theirs: str | None, reason: str) -> str:
    """The framework's own words for a prompt, and then why Habitus asks."""
    return f"{theirs}\n\n{reason}" if theirs else reason


@cache
def _warn_of_unnamed_source() -> None:
    log.warning('an approval did not say who answered it, so it teaches nothing; label a person\'s "human"')
