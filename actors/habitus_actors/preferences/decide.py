"""The one entry to the preference rules: a state and a message in, an answer and a write-set out.

These hold after every message. Each rules module adds its own.

1. A ruling depends on the state, the rows and the message alone. A refusal changes nothing.
2. Time acts first, so nothing is decided on, or shown of, a value that has expired.
3. An id does its work once. Sent again it replays, and after a forget or a rotation it does nothing.
4. While a scope is paused or disabled, nothing is collected, activated or shown in an overlay.
"""

from collections.abc import Callable
from typing import Any, Generic

from msgspec import Struct

from habitus_codecs import messages as m
from habitus_codecs.catalog import AUTO, LANGUAGE
from habitus_codecs.reports import Event

from . import choices, controls, evidence, operations, promotion, turns, views
from .activation import active_in
from .draft import Commit, Draft, Rows, Rulebook, Stored
from .precedence import in_force, principal
from .state import ScopeState, everywhere_of

_HANDLERS: dict[type[m.Message], Callable[[Draft, Any], object]] = {
    m.Begin: turns.begin,
    m.RenderOverlay: turns.inject,
    m.Complete: turns.complete,
    m.Record: turns.record,
    m.Observe: turns.observe,
    m.ReadScope: controls.look,
    m.Control: controls.control,
    m.Respond: controls.respond,
    m.Inherit: controls.inherit,
    m.Rotate: controls.rotate,
    m.Inspect: operations.inspect,
    m.Activate: operations.activate,
    m.RollBack: operations.remove,
    m.MaintainOne: operations.maintain_one,
    m.Promote: promotion.project,
    m.Sweep: lambda d, message: evidence.sweep(d, message.limit),
}


class Outcome(Struct, Generic[m.R], frozen=True):
    """The answer to a `Question[R]`, and how the scope stands after it."""

    result: m.R
    active: dict[str, str]
    # These two are for the reply to a command, so the steps of a turn leave them out.
    language: str = "en"
    principal: bytes = b""  # the scope's owner, as the scope for everywhere knows them


class Ruling(Struct, frozen=True):
    answer: Outcome[Any]
    commit: Commit
    state: ScopeState
    events: list[Event]
    everywhere: Stored | None  # as it was read


def decide(
    rules: Rulebook, rows: Rows, scope: bytes, revision: int, state: ScopeState, message: m.Message
) -> Ruling:
    """A refusal raises `HabitusError`, and changes nothing."""
    shared = None if scope == everywhere_of(scope) else rows.everywhere()
    d = Draft(rules, rows, state, Commit(scope, revision, message.now), shared)
    evidence.age(d)
    evidence.settle(d)
    choices.catch_up(d)
    settled = d.state
    result = _HANDLERS[type(message)](d, message)
    if d.commit.signals:
        evidence.settle(d)
    commit = d.commit
    if there := d.there:
        there.commit.state, there.commit.due = there.state, evidence.due(there)
        commit.everywhere, commit.purge = there.commit, commit.purge or there.commit.purge
        d.events += there.events
    if d.state is not state or commit.added or commit.changed or there or type(message) is m.Sweep:
        commit.state, commit.due = d.state, evidence.due(d)
    if type(message) is m.RenderOverlay:
        outcome = Outcome(result, {})
    elif type(message) in (m.Begin, m.Complete):
        outcome = Outcome(result, views.overlay(d).active)
    else:
        outcome = Outcome(result, views.overlay(d).active, _language(d, settled), principal(d))
    return Ruling(outcome, commit, d.state, d.events, shared)


def _language(d: Draft, before: ScopeState) -> str:
    """A reply to the command that removes a language is still in that language."""
    removed = active_in(before.topics.get(LANGUAGE))
    language = d.language or in_force(d).get(LANGUAGE) or (removed.value if removed else AUTO)
    return "en" if language == AUTO else language
