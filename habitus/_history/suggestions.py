"""What a history suggests: the calls that its owner kept approving, and the wishes that they kept stating.

A suggestion changes nothing. Only the owner's tick does, and that is their own word.
"""

import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from habitus_actors.approvals.kin import deniable
from habitus_codecs import descriptions, wording
from habitus_codecs.approvals import CheckCall
from habitus_codecs.call import Part
from habitus_codecs.catalog import Catalog
from habitus_codecs.chat import ChatReader

from .. import App, Owner
from .._approvals.calls import Asked
from .files import History
from .records import PastCall, PastMessage

MIN_WISHES = 3  # unless the owner said that it should last


class CallSuggestion(Struct, frozen=True):
    """One action to always allow. `example` is a call that it is a part of."""

    project: str
    count: int
    words: str
    example: PastCall
    workspace: str  # the example's, which may be a worktree of the project
    part: Part


class WishSuggestion(Struct, frozen=True):
    project: str
    count: int
    words: str
    key: str
    value: str


Suggestion = CallSuggestion | WishSuggestion


class Wishes:
    """Counts what messages ask for, by session, and keeps none of their text."""

    def __init__(self, app: App) -> None:
        own = app.config.preferences
        self._reader = ChatReader(hints=True, host_keys=own.keys, host_cues=own.cues)
        self.asked: Counter[tuple[str, str, str]] = Counter()  # by session, key and value
        self.lasting: set[tuple[str, str, str]] = set()
        self.against: Counter[tuple[str, str, str]] = Counter()

    def hear(self, message: PastMessage) -> None:
        reading = self._reader.read(message.text)
        for key, value in reading.choices:
            self.asked[message.session, key, value] += 1
            self.lasting.add((message.session, key, value))
        for hint in reading.hints:
            (self.against if hint.against else self.asked)[message.session, hint.key, hint.value] += 1


async def suggest(
    app: App, user: str, history: History, wishes: Wishes, update: Callable[[int, int], None]
) -> list[Suggestion]:
    """The commonest first."""
    found: list[Suggestion] = [
        *await _wishes(app, user, history, wishes),
        *await _calls(app, user, history, update),
    ]
    return sorted(found, key=lambda suggestion: -suggestion.count)


async def accept(app: App, user: str, suggestion: Suggestion) -> bool:
    """False if it can no longer be granted as it was shown, as when its script has changed meanwhile."""
    if isinstance(suggestion, WishSuggestion):
        owner = app.user(user, workspace=suggestion.project)
        return (await owner.choose(suggestion.key, suggestion.value)).counted
    owner = app.user(user, workspace=suggestion.workspace)
    m = await _read(owner, suggestion.example)
    shown = suggestion.part.key, suggestion.part.runs
    same = [part for part in m.call.parts if (part.key, part.runs) == shown]
    return bool(same) and await owner.approvals._always_allow_part(m, same[0])


async def _read(owner: Owner, call: PastCall) -> CheckCall:
    id = secrets.token_hex(16)
    return await owner.approvals._calls.message(Asked(call.tool, call.args, id, id, call.cwd, direct=True))


async def _wishes(app: App, user: str, history: History, wishes: Wishes) -> list[WishSuggestion]:
    said = wishes.asked + wishes.against
    projects = {
        workspace: (await app.user(user, workspace=workspace).approvals._workspaces())[0]
        for workspace in {history.workspace(session) for session, _, _ in said}
    }
    asked: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    against: Counter[tuple[str, str, str]] = Counter()
    lasting = {(projects[history.workspace(session)], key, value) for session, key, value in wishes.lasting}
    for session, key, value in said:
        project = projects[history.workspace(session)]
        asked[project, key][value] += wishes.asked[session, key, value]
        against[project, key, value] += wishes.against[session, key, value]

    catalog, found = Catalog(app.config.preferences.keys), []
    for (project, key), values in asked.items():
        [(value, count)] = values.most_common(1)
        opposed = values.total() - count + against[project, key, value]
        is_habit = count > 2 * opposed and (count >= MIN_WISHES or (project, key, value) in lasting)
        if is_habit and key not in (await app.user(user, workspace=project).overlay()).active:
            words = wording.wish(catalog, key, value, "en")
            kept = ". Tool calls are held to it" if catalog.is_kept(key, value) else ""
            found.append(WishSuggestion(project, count, f"{words[0].upper()}{words[1:]}{kept}", key, value))
    return found


async def _calls(
    app: App, user: str, history: History, update: Callable[[int, int], None]
) -> list[CallSuggestion]:
    answered = [call for call in history.calls() if call.answer in ("no", "unclear") or _is_free_yes(call)]
    approved: dict[str, CallSuggestion] = {}
    refused: set[str] = set()  # keys
    refused_names: set[tuple[str, str]] = set()  # of the refused commands that have no key, by project
    readings: dict[str, CheckCall] = {}
    for done, call in enumerate(answered):
        update(done, len(answered))
        workspace = history.workspace(call.session)
        same = json.dumps([workspace, call.cwd, call.tool, {**call.args, "description": None}])
        m = readings[same] = readings.get(same) or await _read(app.user(user, workspace=workspace), call)
        if call.answer != "yes":
            refused.update(deniable(m.call))
            if not m.call.key:
                refused_names.update((m.workspace, name) for name in m.call.names)
            continue
        for part in _offerable(m, call):
            assert part.key and part.coverage
            words = "Always allow " + descriptions.covers(
                part.coverage, "en", always=True, skeleton=part.skeleton
            )
            count = approved[part.key].count + 1 if part.key in approved else 1
            approved[part.key] = CallSuggestion(m.workspace, count, words, call, workspace, part)

    threshold = (await app.user(user).approvals.settings()).threshold
    return [
        found
        for key, found in approved.items()
        if found.count >= threshold
        and key not in refused
        and (found.project, found.part.coverage and found.part.coverage.name) not in refused_names
        and await _is_open(app.user(user, workspace=found.workspace), found)
    ]


def _is_free_yes(call: PastCall) -> bool:
    return call.answer == "yes" and not (call.unasked or call.forced)


def _offerable(m: CheckCall, call: PastCall) -> list[Part]:
    """A push is read on today's branch, so an approval that was given on another says nothing of it."""
    if m.call.never or m.call.verdict:
        return []
    return [
        part
        for part in m.call.parts
        if part.key
        and part.coverage
        and part.kind != "editing"
        and ("branch" not in part.coverage.only or ("branch", call.branch) in part.coverage.shown)
    ]


async def _is_open(owner: Owner, found: CallSuggestion) -> bool:
    """Whether Habitus does not yet release it, and has not itself been told No about it."""
    m = await _read(owner, found.example)
    m = replace(m, call=replace(m.call, parts=(found.part,)), minds_refusals=True)
    check = await owner.approvals._explain(m)
    return not (check.parts[0].learned or (check.forced and not check.habit))
