"""What the owner has said against a call: "always ask", and the working habits that are kept on calls.

1. These hold whether or not approval learning is on, and on calls that the host would not ask about.
2. None of them ever allows a call.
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

from .kin import falls_under, kin_of_call
from .state import Facts, Session

_MANAGERS = {
    "tools.js_packages": {"npm", "pnpm", "yarn", "bun"},
    "tools.python_packages": {"uv", "pip", "poetry"},
}
REFUSAL_MEMORY = 30 * DAY
_MAX_SENT_BACK = 32
_CATALOG = Catalog({})


class Objection(Struct, frozen=True):
    ground: Literal["habit", "always-ask"]
    verdict: Literal["ask", "deny"]
    reason: str

    def applied_to(self, check: Check) -> Check:
        forced, habit = self.verdict == "ask", self.ground == "habit"
        return replace(check, verdict=self.verdict, reason=self.reason, forced=forced, habit=habit)


def objection(facts: Facts, m: CheckCall) -> tuple[Objection | None, Session]:
    """The objection to a call, if there is one, and its session with what the habits must remember."""
    if m.call.verdict == "deny":
        return None, facts.session
    found, session = _against_habits(facts, m.call) if facts.habits else (None, facts.session)
    if found is None and is_marked_always_ask(facts, m):
        found = Objection("always-ask", "ask", reason("always-ask", facts.language))
    if found is None and m.minds_refusals:
        found = _against_unattended(facts, m)
    return found, session


def _against_unattended(facts: Facts, m: CheckCall) -> Objection | None:
    """Where a model answers for the owner, it must not undo their No, nor reach Habitus's own settings."""
    if m.call.touches_habitus:
        return Objection("always-ask", "ask", reason("own-settings", facts.language))
    if facts.refused_at is not None and m.now - facts.refused_at <= REFUSAL_MEMORY:
        return Objection("always-ask", "ask", reason("refused", facts.language))
    return None


def is_marked_always_ask(facts: Facts, m: CheckCall) -> bool:
    if not (marks := facts.choice.always_ask):
        return False
    kin = kin_of_call(m)
    if any(part.key in marks for part in m.call.parts):
        return True
    return any(falls_under(mark, kin) for mark in marks.values())


def _against_habits(facts: Facts, call: Call) -> tuple[Objection | None, Session]:
    work, session, habits = call.work, facts.session, facts.habits
    kept = {key: _keeps(key, value, work, session) for key, value in habits.items()}
    broken = [key for key in kept if kept[key] is False]
    # Once the agent has kept to a habit, its next slip is sent back again and does not trouble the owner.
    sent_back = tuple([sent for sent in session.sent_back if not kept.get(sent[0])])
    action = hashlib.blake2b((call.key or "; ".join(call.names)).encode(), digest_size=8).hexdigest()
    sentences = " ".join(_CATALOG.sentence(key, habits[key]) for key in broken)
    if new := [(key, action) for key in broken if (key, action) not in sent_back]:
        sent_back = (*sent_back, *new)[-_MAX_SENT_BACK:]
        return Objection("habit", "deny", sentences), replace(session, sent_back=sent_back)

    session = replace(session, sent_back=sent_back)
    if work.runs_check and habits.get("work.checks") == "before-done":
        session = replace(session, checked=work.sources)
    if broken:
        return Objection("habit", "ask", reason("against-habit", facts.language, habit=sentences)), session
    if habits.get("git.commits") == "when-asked" and (work.commits or work.pushes):
        return Objection("habit", "ask", reason("commits-when-asked", facts.language)), session
    return None, session


def _keeps(key: str, value: str, work: Work, session: Session) -> bool | None:
    """Whether a call keeps to a habit, or None if the habit has no say in it."""
    match key, value:
        case "work.checks", "before-done" if work.commits or work.pushes:
            return work.runs_check or session.checked == work.sources
        case "git.branching", "new-branch" | "worktree" if work.commits:
            return not work.commits_on_default_branch
        case "git.attribution", "none" if work.commits:
            return not work.credits_model
    used = _MANAGERS.get(key, set()).intersection(work.installs_with)
    return used == {value} if used else None
