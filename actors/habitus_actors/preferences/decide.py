"""The one entry to the preference rules: a state and a message in, an answer and a commit out.

These hold after every message. Each rules module adds its own.

1. A ruling depends on the state, the rows and the message alone. A refusal changes nothing.
2. Time acts first, so nothing is decided on, or shown of, a value that has expired.
3. An id does its work once. Sent again it replays, and after a forget or a rotation it does nothing.
4. While a scope is paused or disabled, nothing is collected, activated or shown in an overlay.
"""

from collections.abc import Callable
from typing import Any, Generic

from msgspec import Struct

from habitus_codecs import messages
from habitus_codecs.catalog import AUTO, LANGUAGE
from habitus_codecs.messages import Message, R
from habitus_codecs.reports import Event

from . import choices, controls, operations, promotion, turns, upkeep, views
from .activation import active_in
from .draft import Commit, Draft, Rows, Rulebook, Stored
from .precedence import in_force, principal
from .state import ScopeState, everywhere_of

_HANDLERS: dict[type[Message], Callable[[Draft, Any], object]] = {
    messages.Begin: turns.begin,
    messages.RenderOverlay: turns.render_overlay,
    messages.Complete: turns.complete,
    messages.Record: turns.record,
    messages.Observe: turns.observe,
    messages.ReadScope: controls.read_scope,
    messages.Control: controls.control,
    messages.Respond: controls.respond,
    messages.Inherit: controls.inherit,
    messages.Rotate: controls.rotate,
    messages.Inspect: operations.inspect,
    messages.Activate: operations.activate,
    messages.RollBack: operations.roll_back,
    messages.MaintainOne: operations.maintain_one,
    messages.Promote: promotion.apply_result,
    messages.Sweep: lambda draft, message: upkeep.sweep(draft, message.limit),
}


class Outcome(Struct, Generic[R], frozen=True):
    """The answer to a `Question[R]`, and how the scope stands after it.

    Attributes:
        active: What the overlay holds, by key.
        language: The language in which to reply to a command. The steps of a turn leave it out.
        principal: The scope's owner, as the scope for everywhere knows them. It is left out likewise.
    """

    result: R
    active: dict[str, str]
    language: str = "en"
    principal: bytes = b""


class Ruling(Struct, frozen=True):
    """All that the rules decided for one message. None of it holds until `commit` is stored.

    Attributes:
        state: The scope after the message, whether or not it has changed.
        events: What to tell the host after the commit.
        everywhere: The user's scope for everywhere, as it was before the message.
    """

    answer: Outcome[Any]
    commit: Commit
    state: ScopeState
    events: list[Event]
    everywhere: Stored | None


def decide(
    rules: Rulebook, rows: Rows, scope: bytes, revision: int, state: ScopeState, message: Message
) -> Ruling:
    """Bring a scope up to the message's time, then apply the message. A refusal raises `HabitusError`."""
    everywhere = None if scope == everywhere_of(scope) else rows.everywhere()
    draft = Draft(rules, rows, state, Commit(scope, revision, message.now), everywhere)
    upkeep.decay(draft)
    upkeep.settle(draft)
    choices.undo_early_expiries(draft)
    before_message = draft.state
    result = _HANDLERS[type(message)](draft, message)
    commit = draft.commit
    if commit.signals:
        upkeep.settle(draft)
    if draft.everywhere_draft:
        _join_everywhere(draft, draft.everywhere_draft)
    changed = draft.state is not state or commit.added or commit.changed or commit.everywhere
    # A sweep always writes, so that maintenance learns when to come back.
    if changed or type(message) is messages.Sweep:
        commit.state, commit.due = draft.state, upkeep.next_due(draft)
    outcome = _outcome(draft, message, result, before_message)
    return Ruling(outcome, commit, draft.state, draft.events, everywhere)


def _join_everywhere(draft: Draft, everywhere: Draft) -> None:
    """Make the changes to the scope for everywhere a part of this scope's commit."""
    everywhere.commit.state, everywhere.commit.due = everywhere.state, upkeep.next_due(everywhere)
    draft.commit.everywhere = everywhere.commit
    draft.commit.purge = draft.commit.purge or everywhere.commit.purge
    draft.events += everywhere.events


def _outcome(draft: Draft, message: Message, result: object, before_message: ScopeState) -> Outcome[Any]:
    """Wrap a handler's result. The steps of a turn are frequent, so they get only what they use."""
    kind = type(message)
    if kind is messages.RenderOverlay:
        return Outcome(result, {})
    active = views.overlay(draft).active
    if kind is messages.Begin or kind is messages.Complete:
        return Outcome(result, active)
    return Outcome(result, active, _reply_language(draft, before_message), principal(draft))


def _reply_language(draft: Draft, before_message: ScopeState) -> str:
    """Return the language to reply in. The command that removes a language is still answered in it."""
    removed = active_in(before_message.topics.get(LANGUAGE))
    language = draft.reply_language or in_force(draft).get(LANGUAGE) or (removed.value if removed else AUTO)
    return "en" if language == AUTO else language
