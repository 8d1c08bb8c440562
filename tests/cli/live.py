"""A live host, for the command line and the settings page to work beside."""

from contextlib import contextmanager
from itertools import count

import habitus

# HTML, a terminal's colour and title escapes, Rich's markup, a C1 control and a right-to-left override.
HOSTILE = "/srv/<img src=x onerror=alert(1)>\x1b[31m\x1b]0;t\x07[bold]red[bold]\x9b\u202e"
HOSTILE_SHOWN = r"/srv/<img src=x onerror=alert(1)>\x1b[31m\x1b]0;t\x07[bold]red[bold]\x9b\u202e"


class Host:
    def __init__(self, app):
        self.app, self.run, self._ids = app, app.run, map(str, count())

    def owner(self, workspace="/ws", user="ada", preset="primary"):
        return self.app.user(user, workspace=workspace, preset=preset)

    def say(self, text, **where):
        return self.run(self.owner(**where).record_turn(text, id=next(self._ids)))

    def active(self, **where):
        return self.run(self.owner(**where).overlay()).active

    def check(self, command, *, tool="bash", id=None, **where):
        args = {"command": command} if isinstance(command, str) else command
        return self.run(
            self.owner(**where).approvals.check(tool, args, id=id or next(self._ids), session="s")
        )

    def confirm(self, command, times=3, *, tool="bash", **where):
        for _ in range(times):
            id = next(self._ids)
            key = self.check(command, tool=tool, id=id, **where).key
            assert self.run(
                self.owner(**where).approvals.resolve(id, session="s", allowed=True, by="human")
            ).counted
        return key

    def propose_memory(self, **where):
        for _ in range(2):
            self.say("/feedback memory.retention long-term", **where)
        self.run(self.owner(**where).choose("memory.retention", "long-term"))
        self.run(self.app.maintain())

    def memories(self):
        return [record.state for record in self.run(self.owner().memories.list())]


@contextmanager
def hosting(database, *, options=None, **approvals):
    """On the real clock, since that is the one that the commands use."""
    config = habitus.Config(
        approvals=habitus.ApprovalConfig(**{"enabled": True, "review": "none", **approvals})
    )
    with habitus.start(
        database, **{"policy": habitus.Policy.personal(), "config": config, **(options or {})}
    ) as app:
        yield Host(app)
