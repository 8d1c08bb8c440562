"""The owner's approvals: the verdict on a call, and the answer to it."""

import secrets
from typing import cast, get_args

from msgspec.structs import replace

from habitus_actors.approvals.kin import deniable, kin_of_call
from habitus_codecs import identity
from habitus_codecs.approvals import By, Check, CheckCall, Resolution, Resolve, ReviewState, ShellMoved
from habitus_codecs.call import Effect
from habitus_codecs.errors import HabitusError

from .calls import Asked
from .calls import Cwd as Cwd
from .controls import Controls
from .human import Answer, Decision, Ending, Human, Prompt, ending_of, race
from .review import Review, countdown, is_clean, objection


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
        """Allow, ask or deny; ask if the store fails. A `direct` request for a human is never allowed.

        The agent's stated `reason` can only count against it. Set `persistent_shell` if your shell keeps its
        directory: once a line may have moved it, that session's shell calls are released only with a `cwd`
        that has followed the move.
        """
        asked = Asked(tool, args, id, session, cwd, reason, direct, persistent_shell, effect)
        return await self._check(asked, await self._calls.message(asked))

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
        It releases nothing and records no call. It needs no grant, since it can only tighten.

        Set `unattended` where a model answers prompts for the owner. Then a call that the owner refused in
        the last 30 days, or that would change Habitus's own settings, is a forced ask too.
        """
        asked = Asked(tool, args, secrets.token_hex(16), session, cwd, "", False, persistent_shell, effect)
        m, check = await self._calls.message(asked), None
        if m.call.verdict == "deny":
            return Check("deny", m.call.reason, m.call.risk, m.call.category, m.call.skeleton, m.call.key)
        try:
            check = await self._gateway.screen(replace(m, minds_refusals=unattended))
        except HabitusError as error:
            await self._gateway.degrade("screen", error)
        if m.moves_shell:  # even if it is sent back, since a host may run it on the owner's yes
            self._gateway.hand_over(ShellMoved(m.now, m.user, m.session, m.shell_at or b""))
        return check

    async def resolve(
        self, id: str, *, session: str, allowed: bool, by: By, edited: bool = False, always: bool = False
    ) -> Resolution:
        """Report how an ask ended, and who really ended it. Set `edited` if they changed the arguments.

        With `always`, a human's allow means "always allow", and their denial "always ask".
        """
        if by not in get_args(By):
            raise HabitusError("invalid-input", f"by is one of {', '.join(get_args(By))}")
        ending = Ending(identity.flag(allowed, "allowed"), by, identity.flag(always, "always"))
        return await self._resolve(
            replace(self._answer(id, session, ending), edited=identity.flag(edited, "edited"))
        )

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
        """Report a human's denial together with its call, which need not have been checked."""
        asked = Asked(tool, args, id, session, cwd, direct=True, effect=effect)
        m = await self._calls.message(asked)
        denial = self._answer(id, session, Ending(False, "human", identity.flag(always, "always")))
        resolution = await self._resolve(replace(denial, keys=deniable(m.call), kin=kin_of_call(m)))
        if not resolution.degraded:
            await self._verdict(asked, m)  # so that the audit can name it
        return resolution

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
        """`check`, the human step and `resolve` in one. `direct` asks the human whatever was learned.

        `human` returns a bool, or "always" or "never" for the owner's own word. It is cancelled when the
        countdown ends. A timeout, or a failure of `human`, rejects.
        """
        asked = Asked(tool, args, id, session, cwd, reason, direct, persistent_shell, effect)
        message = await self._calls.message(asked)
        check = await self._check(asked, message)
        if check.verdict != "ask":
            allowed = check.verdict == "allow"
            return Decision(allowed, "learned" if check.learned else "policy", check, False, check.degraded)
        ending = await self._human_step(asked, message, check, human)
        resolution = await self._resolve(replace(self._answer(id, session, ending), direct=direct))
        if ending.allowed and ending.by == "model" and resolution.degraded:
            ending = Ending(False, "policy")  # what cannot be audited is not granted
        return Decision(
            ending.allowed, ending.by, check, resolution.counted, check.degraded or resolution.degraded
        )

    async def _human_step(self, asked: Asked, message: CheckCall, check: Check, human: Human) -> Ending:
        from habitus_codecs.calls import redact

        humans_only = check.forced or asked.direct
        may_deny = self._config.reviewer_decides and not humans_only and check.risk != "HIGH"
        # What learning has just refused to release, or may never release, the reviewer may not either.
        open_question = not (message.call.never or check.repeated or check.count >= check.threshold)
        # Nor a call that it does not see whole: `token=x|./run` is redacted with its pipe.
        may_allow = may_deny and open_question and not check.degraded and redact(asked.args) == asked.args

        async def review() -> Review | None:
            outcome = None if humans_only else await self._calls.review(asked, message.call)
            return outcome if isinstance(outcome, Review) else None

        async def heard(prompt: Prompt) -> Answer:
            answer = await human(prompt)
            if (denial := self._answer(asked.id, asked.session, ending_of(answer))).denies:
                self._gateway.hand_over(denial)  # "deny and stop" may cancel us before the race has ended
            return answer

        prompt = Prompt(check, None if humans_only else countdown(self._config, check.risk))
        return await race(prompt, heard, review, may_allow=may_allow, may_deny=may_deny)

    async def _check(self, asked: Asked, message: CheckCall) -> Check:
        with self._gateway.telemetry.span("check"):
            ground, check = await self._verdict(asked, message)
            self._gateway.telemetry.count("verdicts", verdict=check.verdict, reason=ground)
        return check

    async def _verdict(self, asked: Asked, message: CheckCall) -> tuple[str, Check]:
        gateway, outcome = self._gateway, None
        try:
            await self._client.allow("approve", "approval:check")
            judgment = await gateway.judge(message)
            while judgment.writes is None:
                # No actor waits for the reviewer. Afterwards the call and the ledger are read again.
                outcome = await self._calls.review(asked, message.call)
                again = await self._calls.message(asked)
                state: ReviewState = (
                    "passed" if isinstance(outcome, Review) and is_clean(outcome) else "refused"
                )
                if (again.call, again.fingerprint) != (message.call, message.fingerprint):
                    state = "stale"
                message = replace(again, review=state)
                judgment = await gateway.judge(message)
        except HabitusError as error:
            return "degraded", self._without_store(message, await gateway.degrade("check", error))
        check = judgment.check
        if outcome and message.review == "refused":  # added only here, since it may quote the call
            check = replace(check, reason=f"{check.reason}: {objection(outcome)}")
        return judgment.ground, check

    def _without_store(self, message: CheckCall, degraded: str) -> Check:
        call = message.call
        if call.verdict == "deny":
            return Check("deny", call.reason, call.risk, call.category, degraded=degraded)
        self._gateway.hand_over_ask(message)
        why = f"the learned approvals could not be consulted ({degraded})"
        check = Check("ask", why, call.risk, call.category, call.skeleton, call.key)
        return replace(check, forced=call.verdict == "ask", degraded=degraded)

    def _answer(self, id: str, session: str, ending: Ending) -> Resolve:
        ids, scopes = self._calls.ids(id, session), self._calls.scopes()
        return Resolve(
            self._gateway.now(), *ids, ending.allowed, ending.by, always=ending.always, scopes=scopes
        )

    async def _resolve(self, message: Resolve) -> Resolution:
        client, gateway = self._client, self._gateway
        with gateway.telemetry.span("resolve"):
            try:
                if message.denies:
                    held = await client.hand_over("approve", "approval:resolve", message)
                    return cast(Resolution, await gateway.outcome(held))
                await client.allow("approve", "approval:resolve")
                return cast(Resolution, await gateway.allow(message))
            except HabitusError as error:
                return Resolution(False, await gateway.degrade("resolve", error))
