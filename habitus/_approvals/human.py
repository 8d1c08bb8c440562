"""The human step: a countdown, and a race with the reviewer."""

import logging
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

import anyio
from msgspec import Struct

from habitus_codecs.approvals import By, Check

from .review import Review, is_clean

log = logging.getLogger("habitus.approvals")

PATIENCE = 3600.0  # For how many seconds a prompt with no countdown is waited for.


class Prompt:
    """What to put before the human.

    Attributes:
        check: The `Check`, whose `reason` says why they are asked.
        countdown: Seconds until the call is rejected, or None if it has no countdown.
    """

    def __init__(self, check: Check, countdown: float | None) -> None:
        self.check, self.countdown = check, countdown
        self._advice: Review | None = None
        self._advised = anyio.Event()

    async def advice(self) -> Review | None:
        """Wait for the reviewer's opinion, and return it, or None if there is none. It is safe to cancel."""
        await self._advised.wait()
        return self._advice


class Decision(Struct, frozen=True):
    """How a call ended, and who really ended it."""

    allowed: bool
    by: By | Literal["learned"]
    check: Check
    counted: bool = False
    degraded: str | None = None


# "always" allows and says "always allow". "never" denies and says "always ask".
Answer = bool | Literal["always", "never"]
Human = Callable[[Prompt], Awaitable[Answer]]


class Ending(NamedTuple):
    """The answer that ended an ask. `always` makes it an "always allow" or an "always ask"."""

    allowed: bool
    by: By
    always: bool = False


def ending_of(answer: object) -> Ending:
    """Interpret what the host's prompt returned. Anything but an `Answer` is a mistake, and rejects."""
    if isinstance(answer, bool):
        return Ending(answer, "human")
    if isinstance(answer, str) and answer in ("always", "never"):
        return Ending(answer == "always", "human", always=True)
    return Ending(False, "policy")


async def race(
    prompt: Prompt,
    human: Human,
    review: Callable[[], Awaitable[Review | None]],
    *,
    may_allow: bool,
    may_deny: bool,
) -> Ending:
    """Run the prompt and the review side by side, and return the first answer, or a timeout.

    The review is only advice, unless `may_allow` or `may_deny` lets it answer. A human's denial wins even if
    it comes after the reviewer's answer, or after the countdown. A cancellation cancels both sides.
    """
    answers: list[Ending] = []

    async def advise() -> None:
        try:
            prompt._advice = advice = await review()
        finally:  # The host may await the advice in a task that outlives the race.
            prompt._advised.set()
        is_denial = advice is not None and advice.decision == "DENY"
        if (may_deny and is_denial) or (may_allow and is_clean(advice)):
            answers.append(Ending(is_clean(advice), "model"))
            tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(advise)
        with anyio.move_on_after(prompt.countdown or PATIENCE) as timer:
            try:
                ending = ending_of(await human(prompt))
                if ending.by == "human" and not ending.allowed:
                    answers.insert(0, ending)
                elif anyio.current_time() < timer.deadline:
                    answers.append(ending)
            except Exception as error:
                log.warning("the human prompt failed (%s), so the call is rejected", type(error).__name__)
                answers.append(Ending(False, "policy"))
        tasks.cancel_scope.cancel()
    return answers[0] if answers else Ending(False, "timeout")
