"""An agent and its owner, as the tests drive them."""

import itertools

from habitus import Review

ALLOW = Review("ALLOW", "LOW")
WEATHER = "weather", {"city": "Oslo"}  # read with no look at the disk, and so with no thread
_ids = itertools.count()


class Agent:
    """One user in one workspace and session. A call is a bash command, or a (tool, args) pair."""

    def __init__(self, app, user="ada", workspace="/ws", session="chat"):
        self.app, self.session = app, session
        self.owner = app.user(user, workspace=workspace)
        self.approvals = self.owner.approvals

    def _call(self, call, id):
        self.id = id or f"call-{next(_ids)}"
        return ("bash", {"command": call}) if isinstance(call, str) else call

    async def check(self, call="make docs", id=None, **options):
        return await self.approvals.check(*self._call(call, id), id=self.id, session=self.session, **options)

    async def verdict(self, call="make docs", id=None, **options):
        return (await self.check(call, id, **options)).verdict

    async def decide(self, human, call="make docs", id=None, **options):
        call = self._call(call, id)
        return await self.approvals.decide(*call, id=self.id, session=self.session, human=human, **options)

    async def resolve(self, id=None, allowed=True, by="human", **options):
        """Of the latest call by default. Returns whether it counted."""
        resolution = await self.approvals.resolve(
            id or self.id, session=self.session, allowed=allowed, by=by, **options
        )
        return resolution.counted

    async def confirm(self, call="make docs", times=3):
        for _ in range(times):
            assert await self.verdict(call) == "ask"
            assert await self.resolve()

    async def deny(self, call="make docs", **options):
        await self.check(call, direct=True)
        return await self.approvals.resolve(
            self.id, session=self.session, allowed=False, by="human", **options
        )

    async def screen(self, call="make docs", **options):
        """The verdict on a call that the host would not ask about, or None."""
        check = await self.approvals.screen(*self._call(call, None), session=self.session, **options)
        return check and check.verdict

    async def say(self, text, id=None):
        return (await self.owner.begin_turn(text, id=id or f"message-{next(_ids)}")).reply

    async def standings(self):
        return [entry.standing for entry in await self.approvals.current(await self.approvals.entries())]

    async def counts(self):
        return {entry.skeleton: entry.count for entry in await self.approvals.entries()}

    async def audited(self):
        """Oldest first."""
        return [record.kind for record in await self.approvals.audit(5000)][::-1]


def saying(answer):
    """A reviewer, an assessor or a human who always answers this, or raises it. `seen` has each question."""

    async def say(question):
        say.seen.append(question)
        if isinstance(answer, Exception):
            raise answer
        return answer

    say.seen = []
    return say
