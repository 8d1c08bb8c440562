"""The owner's approvals: the verdict on a call, and the answer to it."""

import secrets
from typing import cast, get_args

import anyio
from msgspec.structs import replace

from habitus_actors.approvals.matching import commands_of_call, keys_to_reset
from habitus_actors.storage.announcements import Announcements
from habitus_codecs import identity
from habitus_codecs.approvals import (
    UNKNOWN_COMMANDS,
    By,
    Check,
    CheckCall,
    Resolution,
    Resolve,
    ReviewState,
    ShellMoved,
)
from habitus_codecs.call import Effect
from habitus_codecs.errors import HabitusError

from .calls import Cwd as Cwd
from .calls import RawCall, require_read
from .controls import Controls
from .human import Answer, Decision, Ending, Human, Prompt, ending_of, race
from .review import NoReview, Review, countdown, is_clean, objection


class Approvals(Controls):
    """`Owner.approvals`: decides tool calls, and learns from the owner's answers.

    `id` is the call's, and unique within `session`. That is the root session: a subagent passes its
    parent's. `cwd` defaults to the workspace. `effect` is what the host knows of a tool.
    """

    async def check(
        self,
        tool: str,
        args: object,
        *,
        id: str,
        session: str,
        cwd: Cwd = None,
        reason: str = "",
        direct: bool = False,
        persistent_shell: bool = False,
        effect: Effect | None = None,
    ) -> Check:
        """Return the verdict on a call: allow, ask or deny.

        If the store fails, or the call cannot be read in time, it is an ask with `degraded` set. A `direct`
        request for a human is never allowed. The agent's stated `reason` can only count against the call.

        Set `persistent_shell` if your shell keeps its directory: once a line may have moved it, that
        session's shell calls are released only with a `cwd` that has followed the move.

        If this is cancelled, the verdict may still be recorded. It is safe to send the same id again.
        """
        raw = RawCall(
            tool=tool,
            args=args,
            id=id,
            session=session,
            cwd=cwd,
            reason=reason,
            direct=direct,
            persistent_shell=persistent_shell,
            effect=effect,
        )
        return await self._check(raw, await self._calls.message(raw))

    async def screen(
        self,
        tool: str,
        args: object,
        *,
        session: str,
        cwd: Cwd = None,
        persistent_shell: bool = False,
        effect: Effect | None = None,
        unattended: bool = False,
    ) -> Check | None:
        """Look at a call that the host would run without asking. None means that nothing speaks against it.

        Deny rules and hard denies give a deny, "always ask" gives a forced ask, and a working habit either.
        A call that cannot be read in time is a forced ask. A screening releases nothing and records no call,
        so it is safe to cancel. It needs no grant, since it can only tighten.

        Set `unattended` where a model answers prompts for the owner. Then a call that the owner refused in
        the last 30 days, or that would change Habitus's own settings, is a forced ask too.
        """
        raw = RawCall(
            tool=tool,
            args=args,
            id=secrets.token_hex(16),
            session=session,
            cwd=cwd,
            persistent_shell=persistent_shell,
            effect=effect,
        )
        message = await self._calls.message(raw)
        call, check = message.call, None
        if call.verdict == "deny":
            return Check("deny", call.reason, call.risk, call.category, call.skeleton, call.key)
        try:
            check = await self._gateway.screen(replace(require_read(message), unattended=unattended))
        except HabitusError as error:
            degraded = await self._gateway.degrade("screen", error)
            if message.is_unread:
                check = _degraded_ask(message, degraded)
        if message.moves_shell:  # Even a call that is asked about may run, on the owner's yes.
            move = ShellMoved(message.now, message.user, message.session, message.shell_at or b"")
            self._gateway.hand_over(move)
        return check

    async def resolve(
        self, id: str, *, session: str, allowed: bool, by: By, edited: bool = False, always: bool = False
    ) -> Resolution:
        """Report how an ask ended, and who really ended it. Set `edited` if they changed the arguments.

        With `always`, a human's allow means "always allow", and their denial "always ask".

        A human's denial takes effect even if this is cancelled. Any other answer then may or may not, and is
        safe to send again.
        """
        if by not in get_args(By):
            raise HabitusError("invalid-input", f"by is one of {', '.join(get_args(By))}")
        ending = Ending(identity.flag(allowed, "allowed"), by, identity.flag(always, "always"))
        answer = self._answer(id, session, ending)
        return await self._resolve(replace(answer, edited=identity.flag(edited, "edited")))

    async def refuse(
        self,
        tool: str,
        args: object,
        *,
        id: str,
        session: str,
        cwd: Cwd = None,
        effect: Effect | None = None,
        always: bool = False,
    ) -> Resolution:
        """Report a human's denial together with its call, which need not have been checked.

        The denial takes effect even if this is cancelled. If the call cannot be read in time, the denial
        resets all of the user's entries, and `degraded` is set.
        """
        raw = RawCall(tool=tool, args=args, id=id, session=session, cwd=cwd, direct=True, effect=effect)
        ending = Ending(False, "human", identity.flag(always, "always"))
        # Reading the call takes time, in which no process may release it. These announcements are our own,
        # since the backlog's belong to the runtime's thread, and do not stop the runtime's own releases.
        with Announcements(self._gateway.engine.pending.folder).announcing(self._client.user):
            message = await self._read_refused_call(raw, ending)
            keys, commands = keys_to_reset(message.call), commands_of_call(message)
            denial = replace(self._answer(id, session, ending), keys=keys, commands=commands)
            resolution = await self._resolve(denial)
        if resolution.degraded:
            return resolution
        if message.is_unread:
            return replace(resolution, degraded="timeout")
        await self._verdict(raw, message)  # This late check gives the denial its name in the audit.
        return resolution

    async def _read_refused_call(self, raw: RawCall, ending: Ending) -> CheckCall:
        """Read a call that the owner has refused, so that no cancellation can lose the denial.

        A cancel scope waits for the reading, which has its own time limit. asyncio's `Task.cancel` cannot be
        held off, so then a denial of everything is handed over.
        """
        try:
            with anyio.CancelScope(shield=True):
                message = await self._calls.message(raw)
        except anyio.get_cancelled_exc_class():
            denial = replace(self._answer(raw.id, raw.session, ending), commands=UNKNOWN_COMMANDS)
            await self._client.hand_over("approve", "approval:resolve", denial)
            raise
        return message

    async def decide(
        self,
        tool: str,
        args: object,
        *,
        id: str,
        session: str,
        human: Human,
        cwd: Cwd = None,
        reason: str = "",
        direct: bool = False,
        persistent_shell: bool = False,
        effect: Effect | None = None,
    ) -> Decision:
        """Run `check`, the human step and `resolve` in one. `direct` asks the human whatever was learned.

        `human` returns a bool, or "always" or "never" for the owner's own word. It is cancelled when the
        countdown ends. A timeout, or a failure of `human`, rejects.

        If this is cancelled, a denial that `human` has returned still takes effect.
        """
        raw = RawCall(
            tool=tool,
            args=args,
            id=id,
            session=session,
            cwd=cwd,
            reason=reason,
            direct=direct,
            persistent_shell=persistent_shell,
            effect=effect,
        )
        message = await self._calls.message(raw)
        check = await self._check(raw, message)
        if check.verdict != "ask":
            allowed = check.verdict == "allow"
            return Decision(allowed, "learned" if check.learned else "policy", check, degraded=check.degraded)
        ending = await self._human_step(raw, message, check, human)
        resolution = await self._resolve(replace(self._answer(id, session, ending), direct=direct))
        if ending.allowed and ending.by == "model" and resolution.degraded:
            ending = Ending(False, "policy")  # What cannot be audited is not granted.
        degraded = "unsaved" if resolution.degraded == "unsaved" else check.degraded or resolution.degraded
        return Decision(ending.allowed, ending.by, check, resolution.counted, degraded)

    async def _human_step(self, raw: RawCall, message: CheckCall, check: Check, human: Human) -> Ending:
        """Prompt the human, with the reviewer advising or racing them where it may, and return the answer."""
        humans_only = check.forced or raw.direct
        may_deny = self._config.reviewer_decides and not humans_only and check.risk != "HIGH"
        may_allow = may_deny and _reviewer_may_allow(raw, message, check)

        async def review() -> Review | None:
            outcome = None if humans_only else await self._calls.review(raw, message.call)
            return outcome if isinstance(outcome, Review) else None

        async def ask_human(prompt: Prompt) -> Answer:
            answer = await human(prompt)
            # A denial is handed over at once, since "deny and stop" may cancel us before the race has ended.
            if (denial := self._answer(raw.id, raw.session, ending_of(answer))).denies:
                self._gateway.hand_over(denial)
            return answer

        prompt = Prompt(check, None if humans_only else countdown(self._config, check.risk))
        return await race(prompt, ask_human, review, may_allow=may_allow, may_deny=may_deny)

    async def _check(self, raw: RawCall, message: CheckCall) -> Check:
        """Get the verdict on a call, and report it to telemetry."""
        with self._gateway.telemetry.span("check"):
            ground, check = await self._verdict(raw, message)
            self._gateway.telemetry.count("verdicts", verdict=check.verdict, reason=ground)
        return check

    async def _verdict(self, raw: RawCall, message: CheckCall) -> tuple[str, Check]:
        """Return the ground and the verdict of a call, having it reviewed first if it is learned."""
        gateway, review = self._gateway, None
        try:
            await self._client.allow("approve", "approval:check")
            outcome = await gateway.judge(require_read(message))
            while outcome.writes is None:
                # No actor waits for the reviewer. Afterwards the call and its entries are read again.
                review = await self._calls.review(raw, message.call)
                again = require_read(await self._calls.message(raw))
                message = replace(again, review=_state_after(review, before=message, after=again))
                outcome = await gateway.judge(message)
        except HabitusError as error:
            return "degraded", self._without_store(message, await gateway.degrade("check", error))
        check = outcome.check
        if review and message.review == "refused":  # No actor gets these words, which may quote the call.
            check = replace(check, reason=f"{check.reason}: {objection(review)}")
        return outcome.ground, check

    def _without_store(self, message: CheckCall, degraded: str) -> Check:
        """Return the verdict when the store gave none: a rule's deny, or else an ask that is stored later."""
        call = message.call
        if call.verdict == "deny":
            return Check("deny", call.reason, call.risk, call.category, degraded=degraded)
        self._gateway.hand_over_ask(message)
        return _degraded_ask(message, degraded)

    def _answer(self, id: str, session: str, ending: Ending) -> Resolve:
        """Return the message that reports how the ask with this id ended."""
        id_digest, session_digest = self._calls.ids(id, session)
        return Resolve(
            now=self._gateway.now(),
            user=self._client.user,
            session=session_digest,
            id=id_digest,
            allowed=ending.allowed,
            by=ending.by,
            always=ending.always,
            scopes=self._calls.scopes(),
        )

    async def _resolve(self, answer: Resolve) -> Resolution:
        """Store an answer. A denial goes to the backlog, which keeps it even if the store fails now."""
        client, gateway, held = self._client, self._gateway, None
        with gateway.telemetry.span("resolve"):
            try:
                if answer.denies:
                    held = await client.hand_over("approve", "approval:resolve", answer)
                    return cast(Resolution, await gateway.outcome(held))
                await client.allow("approve", "approval:resolve")
                return cast(Resolution, await gateway.allow(answer))
            except HabitusError as error:
                code = await gateway.degrade("resolve", error)
                return Resolution(counted=False, degraded="unsaved" if held and held.is_unsaved else code)


def _degraded_ask(message: CheckCall, degraded: str) -> Check:
    """Return the ask for a call that got no verdict from the store. `degraded` is the error's code."""
    call = message.call
    why = call.reason if message.is_unread else f"the learned approvals could not be consulted ({degraded})"
    check = Check("ask", why, call.risk, call.category, call.skeleton, call.key)
    return replace(check, forced=call.verdict == "ask", degraded=degraded)


def _state_after(review: Review | NoReview | None, *, before: CheckCall, after: CheckCall) -> ReviewState:
    """Return what a review is worth, given how the call read before it and after it."""
    if (after.call, after.fingerprint) != (before.call, before.fingerprint):
        return "stale"
    return "passed" if isinstance(review, Review) and is_clean(review) else "refused"


def _reviewer_may_allow(raw: RawCall, message: CheckCall, check: Check) -> bool:
    """Return whether a reviewer that may deny this ask may also allow it."""
    from habitus_codecs.calls import redact

    # What learning has just refused to release, or may never release, the reviewer may not allow either.
    if message.call.never or check.repeated or check.count >= check.threshold or check.degraded:
        return False
    # Nor may it allow a call that it does not see whole: `token=x|./run` is redacted with its pipe.
    return redact(raw.args) == raw.args
