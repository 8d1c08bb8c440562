"""The one entry to the preference rules: a state and a message in, an answer and a write-set out."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from habitus_codecs import messages as m
from habitus_codecs.catalog import LANGUAGE
from habitus_codecs.reports import Event

from . import controls, evidence, operations, promotion, turns, views
from .activation import active_in
from .draft import Commit, Draft, Rows, Rules
from .state import ScopeState

_HANDLERS: dict[type[m.Message], Callable[[Draft, Any], object]] = {
    m.Begin: turns.begin,
    m.Inject: turns.inject,
    m.Complete: turns.complete,
    m.Record: turns.record,
    m.Observe: turns.observe,
    m.Look: controls.look,
    m.Control: controls.control,
    m.Rotate: controls.rotate,
    m.Inspect: operations.inspect,
    m.Activate: operations.activate,
    m.RollBack: operations.remove,
    m.MaintainOne: operations.maintain_one,
    m.Promote: promotion.project,
    m.Sweep: lambda d, message: evidence.sweep(d, message.limit),
}


class Answer(Struct, frozen=True):
    result: Any
    active: dict[str, str]
    language: str  # to reply in


class Decision(Struct, frozen=True):
    answer: Answer
    commit: Commit
    state: ScopeState
    events: list[Event]


def decide(
    rules: Rules, rows: Rows, scope: bytes, revision: int, state: ScopeState, message: m.Message
) -> Decision:
    """A refusal raises `HabitusError`, and changes nothing."""
    d = Draft(rules, rows, state, Commit(scope, revision, message.now))
    # Time acts first, so that nothing is decided on, or shown of, a value that has expired.
    evidence.age(d)
    evidence.settle(d)
    settled = d.state
    result = _HANDLERS[type(message)](d, message)
    if d.commit.signals:
        evidence.settle(d)
    if d.state is not state or d.commit.added or d.commit.changed or type(message) is m.Sweep:
        d.commit.state, d.commit.due = d.state, evidence.due(d)
    spoken = active_in(d.state.topics.get(LANGUAGE)) or active_in(settled.topics.get(LANGUAGE))
    active = {} if type(message) is m.Inject else views.overlay(d).active
    return Decision(Answer(result, active, spoken.value if spoken else "en"), d.commit, d.state, d.events)
