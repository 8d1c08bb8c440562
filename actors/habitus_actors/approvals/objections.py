"""What the owner has said against a call: "always ask", and the working habits that calls are held to.

1. Objections hold whether or not approval learning is on, and on calls that the host would not ask about.
2. An objection never allows a call.
3. A call that breaks a habit is sent back to the agent once. If it comes again the owner is asked, so a
   habit can never trap an agent, or overrule its owner.
"""

import hashlib
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.approvals import Check, CheckCall
from habitus_codecs.call import Call, Work
from habitus_codecs.catalog import Catalog
from habitus_codecs.config import DAY
from habitus_codecs.prompts import reason

from .matching import commands_of_call, falls_under
from .state import Session, Snapshot

# The package managers that each habit chooses between.
_MANAGERS = {
    "tools.js_packages": {"npm", "pnpm", "yarn", "bun"},
    "tools.python_packages": {"uv", "pip", "poetry"},
}
REFUSAL_MEMORY = 30 * DAY  # For this long, a model may not allow what the owner refused.
_MAX_SENT_BACK = 32
_CATALOG = Catalog({})


class Objection(Struct, frozen=True):
    """A verdict that the owner's own word imposes on a call. A deny sends the call back to the agent."""

    ground: Literal["habit", "always-ask"]
    verdict: Literal["ask", "deny"]
    reason: str

    def applied_to(self, check: Check) -> Check:
        """Return the check with this objection's verdict and reason. An ask is forced."""
        forced, habit = self.verdict == "ask", self.ground == "habit"
        return replace(check, verdict=self.verdict, reason=self.reason, forced=forced, habit=habit)


def screen(snapshot: Snapshot, message: CheckCall) -> tuple[Check | None, Session]:
    """Return the verdict on a call that the host would run unasked, and the call's session afterwards.

    The verdict is None if the owner has no objection.
    """
    objection, session = find_objection(snapshot, message)
    if objection is None:
        return None, session
    call = message.call
    return objection.applied_to(Check("ask", "", call.risk, call.category, call.skeleton, call.key)), session


def find_objection(snapshot: Snapshot, message: CheckCall) -> tuple[Objection | None, Session]:
    """Return the first objection to a call, if any, and its session with what the habits must remember."""
    if message.call.verdict == "deny":  # An objection could only soften that to an ask.
        return None, snapshot.session
    found, session = _from_habits(snapshot, message.call) if snapshot.habits else (None, snapshot.session)
    if found is None and _is_marked_always_ask(snapshot, message):
        found = Objection("always-ask", "ask", reason("always-ask", snapshot.language))
    if found is None and message.unattended:
        found = _when_unattended(snapshot, message)
    return found, session


def _when_unattended(snapshot: Snapshot, message: CheckCall) -> Objection | None:
    """Object to what a model must not allow for the owner: Habitus's own settings, and what they refused."""
    if message.call.touches_habitus:
        return Objection("always-ask", "ask", reason("own-settings", snapshot.language))
    if snapshot.refused_at is not None and message.now - snapshot.refused_at <= REFUSAL_MEMORY:
        return Objection("always-ask", "ask", reason("refused", snapshot.language))
    return None


def _is_marked_always_ask(snapshot: Snapshot, message: CheckCall) -> bool:
    """Return whether an "always ask" covers the call, by one of its keys or by its commands' names."""
    marks = snapshot.settings.always_ask
    if not marks:
        return False
    if any(key in marks for key in message.keys):
        return True
    commands = commands_of_call(message)
    return any(falls_under(mark, commands) for mark in marks.values())


def _from_habits(snapshot: Snapshot, call: Call) -> tuple[Objection | None, Session]:
    """Return the objection that the working habits have to a call, if any, and the session afterwards.

    A call that breaks a habit is denied the first time, and asked about if it comes again.
    """
    work, session, habits = call.work, snapshot.session, snapshot.habits
    is_kept = {key: _keeps(key, value, work, session) for key, value in habits.items()}
    broken = [key for key in habits if is_kept[key] is False]
    sentences = " ".join(_CATALOG.sentence(key, habits[key]) for key in broken)

    # Once the agent has kept to a habit, its next slip is sent back again and does not trouble the owner.
    sent_back = tuple([(key, action) for key, action in session.sent_back if not is_kept.get(key)])
    action = hashlib.blake2b((call.key or "; ".join(call.names)).encode(), digest_size=8).hexdigest()
    if first_slips := [(key, action) for key in broken if (key, action) not in sent_back]:
        sent_back = (*sent_back, *first_slips)[-_MAX_SENT_BACK:]
        return Objection("habit", "deny", sentences), replace(session, sent_back=sent_back)

    session = replace(session, sent_back=sent_back)
    if work.runs_check and habits.get("work.checks") == "before-done":
        session = replace(session, checked_sources=work.sources)
    if broken:
        return Objection("habit", "ask", reason("against-habit", snapshot.language, habit=sentences)), session
    if habits.get("git.commits") == "when-asked" and (work.commits or work.pushes):
        return Objection("habit", "ask", reason("commits-when-asked", snapshot.language)), session
    return None, session


def _keeps(key: str, value: str, work: Work, session: Session) -> bool | None:
    """Return whether a call keeps to the habit `key` = `value`, or None if the habit has no say in it."""
    match key, value:
        case "work.checks", "before-done" if work.commits or work.pushes:
            return work.runs_check or session.checked_sources == work.sources
        case "git.branching", "new-branch" | "worktree" if work.commits:
            return not work.commits_on_default_branch
        case "git.attribution", "none" if work.commits:
            return not work.credits_model
    used = _MANAGERS.get(key, set()).intersection(work.installs_with)
    return used == {value} if used else None
