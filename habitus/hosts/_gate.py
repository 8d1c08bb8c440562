"""How every adapter puts a tool call to Habitus, and reports the answer to an ask.

A call that the framework would ask about gets a `check`, which may release it. Every other call gets a
`screen`, which can only stop it. Each reads the call and runs the host's assessor, so one is repeated only
if something may have happened since: a wait for a person, another tool's run, or a change of arguments.
"""

import asyncio
import logging
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field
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

_LAPSED = (
    "This call was not run, because its learned approval no longer holds. Call it again to ask the user."
)


@dataclass(frozen=True)
class ToolUse:
    """One call of a tool, in the terms that `Approvals` takes.

    Attributes:
        is_partial: Whether the call may lack defaults or an effect that its check had. Habitus may then
            take it for another action than the one that was asked about.
    """

    tool: str
    args: object
    id: str
    cwd: Cwd = None
    effect: Effect | None = None
    is_partial: bool = field(default=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """How an ask ended.

    Attributes:
        by: Who answered. It is as the application gave it, so it may be anything.
        always: True if the answer is meant to stand for later calls. It too may be anything.
        edited: Whether the call was allowed with other arguments than it was asked about.
    """

    allowed: bool
    by: object
    always: object = False
    edited: bool = False


@dataclass(frozen=True)
class Gate:
    """Puts the tool calls of one session to its owner's approvals."""

    owner: Owner
    session: str
    persistent_shell: bool = False

    async def check(self, use: ToolUse, *, direct: bool = False) -> Check:
        """Return the verdict on a call. Set `direct` if a person must see it, whatever was learned."""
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

    async def register(self, use: ToolUse) -> Check:
        """Record that a person is shown this call, and return its verdict, which is never a release.

        If the call's id was checked with other arguments before, a yes to it will not count.
        """
        return await self.check(use, direct=True)

    async def screen(self, *readings: ToolUse) -> Check | None:
        """Return Habitus's objection to a call, if it has one: a deny, or an ask for a person.

        Where one call can be read in several ways, a rule against any of the `readings` forbids it.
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
            if forbidding(check):
                return check
            objection = objection or check
        return objection

    async def recheck_release(self, use: ToolUse) -> str | None:
        """Check a released call again after a wait, and return its refusal if the release has lapsed."""
        check = await self.check(use)
        if check.verdict == "allow":
            return None
        return refusal(check) if check.verdict == "deny" else _LAPSED

    async def report(
        self, answers: Iterable[tuple[ToolUse, Answer]], *, register: bool = False
    ) -> dict[str, str]:
        """Tell Habitus how asks ended, and return the refusal, by id, of each yes that a rule overrules.

        Such a yes does not count. An edited call is not looked at here: the caller has to screen what will
        really run. Set `register` if an allowed call may not have been checked with these arguments.

        Run this through `to_the_end`, since a person who says no often stops the run at the same moment.
        """
        refusals = {}
        look_at = self.register if register else self.screen
        for use, answer in sorted(answers, key=lambda pair: pair[1].allowed):  # Denials go first.
            if not answer.allowed:
                await self._report_denial(use, answer)
            elif not answer.edited and (refused := forbidding(await look_at(use))):
                refusals[use.id] = refused
            else:
                await self._resolve(use.id, answer)
        return refusals

    async def _report_denial(self, use: ToolUse, answer: Answer) -> None:
        """Report a no together with its call, since the call's ask may never have been stored."""
        if answer.by != "human":
            await self.register(use)
            await self._resolve(use.id, answer)
            return
        if use.is_partial:
            # The stored ask, if there is one, says better what was denied.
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
        """Report an answer by its call's id. One that does not say who gave it is recorded as policy."""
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
        task = asyncio.create_task(work)
        cancellation = None
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancellation = error
    result = task.result()
    if cancellation:
        raise cancellation
    return result


def forbidding(check: Check | None) -> str | None:
    """Return the refusal of a call that a rule denies, and None for any other.

    A rule beats a person's yes. A working habit that sends the call back does not, so it gives None.
    """
    return refusal(check) if check and check.verdict == "deny" and not check.habit else None


def refusal(check: Check) -> str:
    """Return what the model is told of a call that is denied, or needs a person whom nobody can ask."""
    if check.verdict == "deny":
        return f"This call was denied: {check.reason}"
    return f"This call was not run, because it needs an approval that cannot be asked for: {check.reason}"


def explained(theirs: str | None, reason: str) -> str:
    """Return the framework's own words for a prompt, if it has any, followed by why Habitus asks."""
    return f"{theirs}\n\n{reason}" if theirs else reason


@cache
def _warn_of_unnamed_source() -> None:
    """Log, once in the life of the process, that an answer did not say who gave it."""
    log.warning('an approval did not say who answered it, so it teaches nothing; label a person\'s "human"')
