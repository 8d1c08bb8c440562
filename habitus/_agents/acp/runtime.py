"""Opens Habitus beside the agent, and takes the proxy's messages to it. No wait outlasts a deadline."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

import trio

from habitus_codecs.errors import cause_of

from ... import App, HabitusError
from ..._channel import answers
from ..._channel.lanes import Lanes
from ..._channel.lines import Message, Refuse
from .actions import Reply

Opener = Callable[[], AbstractAsyncContextManager[App]]
_START_SECONDS = 5  # that a message waits for the database to open
_log = logging.getLogger("habitus")


class Openers(NamedTuple):
    """The two ways to open Habitus: under its config file, and under the defaults, which release nothing."""

    configured: Opener
    with_defaults: Opener


class _DenialsOnly(answers.Answerer):
    """Stores the person's denials, and answers nothing else."""

    async def apply(self, queued: Sequence[Message]) -> list[answers.Reply]:
        if not isinstance(queued[0], Refuse):
            raise HabitusError("disabled", "the proxy only relays")
        return await super().apply(queued[:1])


class Pending:
    """The place for the reply to a message that has been sent."""

    def __init__(self) -> None:
        self.reply: Reply = None
        self.answered = trio.Event()

    def fill(self, reply: answers.Reply) -> None:
        """Take the reply. One that is not ok counts as none."""
        self.reply = reply if reply["ok"] else None
        self.answered.set()


class Runtime:
    """Habitus, as the relay sees it.

    Messages are applied in order, late ones too, so a denial is stored before the next call is checked.
    """

    def __init__(self, openers: Openers, user: str) -> None:
        self._openers, self._user = openers, user
        self.lanes = Lanes(one_lane=True)
        self._opened = trio.Event()
        self._late: Pending | None = None  # the latest message that missed its deadline
        self.closed = trio.Event()
        self.reply_seconds = 4.0  # for one message
        self.closing_seconds = 20.0  # to take what is left, and to close

    async def run(self, on_failure: Callable[[], None]) -> None:
        """Open the database, and answer messages until the lanes are closed.

        On any failure, call `on_failure`. If opening failed, the config may be the cause. Then denials are
        still stored, or a call that the person denies now would be released once the config is mended.
        """
        try:
            await self._serve(self._openers.configured, answers.Answerer)
        except Exception as error:
            _log.warning("habitus: only relaying: %s", cause_of(error))
            on_failure()
        if not self._opened.is_set():
            try:
                await self._serve(self._openers.with_defaults, _DenialsOnly)
            except Exception as error:
                _log.warning("habitus: denials cannot be stored: %s", cause_of(error))
        self._opened.set()
        self.closed.set()

    async def _serve(self, opener: Opener, answerer: type[answers.Answerer]) -> None:
        async with opener() as app:
            app.user(self._user)  # raises now if the name is invalid
            config, rules = app.config, app.config.approvals
            review_ms = (rules.review_retries + 1) * rules.review_timeout_ms if rules.reviewer else 0
            self.reply_seconds = (2 * config.deadline_ms + review_ms) / 1000
            self.closing_seconds = 2 * config.control_deadline_ms / 1000
            self._opened.set()
            await self.lanes.serve(answerer(app))

    def send(self, message: Message) -> Pending:
        """Queue a message, also before the database has opened. Once it is closed, no reply ever comes."""
        pending = Pending()
        if not self.closed.is_set():
            self.lanes.submit(message, pending.fill)
        return pending

    async def reply_to(self, pending: Pending) -> Reply:
        """Wait for a message's reply, and return None if it failed or is late.

        While an earlier message is still late, this does not wait at all. A cancellation leaves the message
        queued.
        """
        if self._late and not self._late.answered.is_set():
            return pending.reply
        with trio.move_on_after(_START_SECONDS):
            await self._opened.wait()
        if self._opened.is_set() and not self.closed.is_set():
            with trio.move_on_after(self.reply_seconds):
                await pending.answered.wait()
        if not pending.answered.is_set():
            self._late = pending
        return pending.reply
