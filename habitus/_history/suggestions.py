"""What a history suggests: the calls that its owner kept approving, and the wishes that they kept stating.

A suggestion changes nothing until the owner accepts it, which counts as their own word.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from habitus_actors.approvals.matching import keys_to_reset
from habitus_codecs import descriptions, wording
from habitus_codecs.approvals import CheckCall
from habitus_codecs.call import Part
from habitus_codecs.catalog import Catalog
from habitus_codecs.chat import ChatReader

from .. import App, Owner
from .files import History
from .records import PastCall, PastMessage

MIN_WISHES = 3  # A wish must be stated this often, unless the owner said that it should last.


class CallSuggestion(Struct, frozen=True):
    """One action to always allow.

    Attributes:
        count: How often the owner approved it.
        words: The sentence to show.
        example: A past call that has `part` as one of its parts.
        workspace: The example's workspace, which may be a worktree of the project.
    """

    project: str
    count: int
    words: str
    example: PastCall
    workspace: str
    part: Part


class WishSuggestion(Struct, frozen=True):
    """One preference to choose, which the owner asked for `count` times. `words` is the sentence to show."""

    project: str
    count: int
    words: str
    key: str
    value: str


Suggestion = CallSuggestion | WishSuggestion


class Wishes:
    """Counts what messages ask for, by session, key and value, and keeps none of their text."""

    def __init__(self, app: App) -> None:
        config = app.config.preferences
        self._reader = ChatReader(hints=True, host_keys=config.keys, host_cues=config.cues)
        self.asked: Counter[tuple[str, str, str]] = Counter()
        self.against: Counter[tuple[str, str, str]] = Counter()
        self.lasting: set[tuple[str, str, str]] = set()  # What was asked for "from now on".

    def note_message(self, message: PastMessage) -> None:
        """Count the wishes in one of the owner's messages."""
        reading = self._reader.read(message.text)
        for key, value in reading.choices:
            self.asked[message.session, key, value] += 1
            self.lasting.add((message.session, key, value))
        for hint in reading.hints:
            tally = self.against if hint.against else self.asked
            tally[message.session, hint.key, hint.value] += 1


async def suggest(
    app: App, user: str, history: History, wishes: Wishes, update: Callable[[int, int], None]
) -> list[Suggestion]:
    """Return all suggestions, the commonest first. `update` gets the calls read so far, and their total."""
    found: list[Suggestion] = [
        *await _suggest_wishes(app, user, history, wishes),
        *await _suggest_calls(app, user, history, update),
    ]
    return sorted(found, key=lambda suggestion: -suggestion.count)


async def accept(app: App, user: str, suggestion: Suggestion) -> bool:
    """Apply a suggestion. Return False if it is no longer what was shown, as when its script has changed."""
    if isinstance(suggestion, WishSuggestion):
        owner = app.user(user, workspace=suggestion.project)
        return (await owner.choose(suggestion.key, suggestion.value)).counted
    owner = app.user(user, workspace=suggestion.workspace)
    message = await _read(owner, suggestion.example)
    for part in message.call.parts:
        if (part.key, part.runs) == (suggestion.part.key, suggestion.part.runs):
            return await owner.approvals._always_allow_part(message, part)
    return False


async def _read(owner: Owner, call: PastCall) -> CheckCall:
    """Read a past call against today's disk. As a direct request for a human, it can never be released."""
    return await owner.approvals._calls.imagine(call.tool, call.args, call.cwd, direct=True)


async def _suggest_wishes(app: App, user: str, history: History, wishes: Wishes) -> list[WishSuggestion]:
    """Suggest each project's commonest value for a key, if it clearly leads and the key has no value yet."""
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
        is_settled = count > 2 * opposed and (count >= MIN_WISHES or (project, key, value) in lasting)
        if is_settled and key not in (await app.user(user, workspace=project).overlay()).active:
            words = wording.wish(catalog, key, value, "en")
            kept = ". Tool calls are held to it" if catalog.is_kept(key, value) else ""
            found.append(WishSuggestion(project, count, f"{words[0].upper()}{words[1:]}{kept}", key, value))
    return found


async def _suggest_calls(
    app: App, user: str, history: History, update: Callable[[int, int], None]
) -> list[CallSuggestion]:
    """Suggest the actions that the owner approved at least `threshold` times, and never refused."""
    answered = [
        call for call in history.calls() if call.answer in ("no", "unclear") or _is_confirmation(call)
    ]
    approved: dict[str, CallSuggestion] = {}  # By key.
    refused_keys: set[str] = set()
    refused_names: set[tuple[str, str]] = set()  # The project and name of each refused command with no key.
    already_read: dict[str, CheckCall] = {}
    for done, call in enumerate(answered):
        update(done, len(answered))
        workspace = history.workspace(call.session)
        content = json.dumps([workspace, call.cwd, call.tool, {**call.args, "description": None}])
        if content not in already_read:
            already_read[content] = await _read(app.user(user, workspace=workspace), call)
        message = already_read[content]
        if call.answer != "yes":
            refused_keys.update(keys_to_reset(message.call))
            if not message.call.key:
                refused_names.update((message.workspace, name) for name in message.call.names)
            continue
        for part in _offerable_parts(message, call):
            assert part.key and part.coverage
            words = "Always allow " + descriptions.covers(
                part.coverage, "en", always=True, skeleton=part.skeleton
            )
            count = approved[part.key].count + 1 if part.key in approved else 1
            approved[part.key] = CallSuggestion(message.workspace, count, words, call, workspace, part)

    threshold = (await app.user(user).approvals.settings()).threshold
    return [
        found
        for key, found in approved.items()
        if found.count >= threshold
        and key not in refused_keys
        and (found.project, found.part.coverage and found.part.coverage.name) not in refused_names
        and await _is_undecided(app.user(user, workspace=found.workspace), found)
    ]


def _is_confirmation(call: PastCall) -> bool:
    """Return whether the owner said yes to a prompt, and one that no rule had forced."""
    return call.answer == "yes" and not (call.unasked or call.forced)


def _offerable_parts(message: CheckCall, call: PastCall) -> list[Part]:
    """Return the parts of an approved call that may be suggested.

    Editing never is. A push is read on today's branch, so an approval on another branch says nothing of it.
    """
    if message.call.never or message.call.verdict:
        return []
    return [
        part
        for part in message.call.parts
        if part.key
        and part.coverage
        and part.kind != "editing"
        and ("branch" not in part.coverage.only or ("branch", call.branch) in part.coverage.shown)
    ]


async def _is_undecided(owner: Owner, found: CallSuggestion) -> bool:
    """Return whether Habitus does not yet release the action, and has not itself been told No about it."""
    message = await _read(owner, found.example)
    # An unattended call is a forced ask if the owner has lately refused it.
    message = replace(message, call=replace(message.call, parts=(found.part,)), unattended=True)
    check = await owner.approvals._explain(message)
    return not (check.parts[0].learned or (check.forced and not check.habit))
