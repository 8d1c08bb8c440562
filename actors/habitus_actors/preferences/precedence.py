"""Which value of a key applies in a workspace.

1. The workspace's own explicit choice wins, then the choice for everywhere, then what was inferred.
2. A choice for everywhere reaches only the workspaces of the principal who made it.

Where a function takes a `visitor`, that is the principal who asks in a scope that has no owner yet.
"""

from habitus_codecs.overlay import Line

from .activation import active_in, expires_at, standing_choice
from .draft import Draft


def own_choice(draft: Draft, key: str) -> str | None:
    """Return the explicit choice that was made in this scope, even one that still waits in shadow."""
    topic = draft.state.topics.get(key)
    if topic is None or topic.explicit is None:
        return None
    value = standing_choice(draft, topic)
    return value if value and draft.catalog.speaks(key, value) else None


def principal(draft: Draft) -> bytes:
    """Return the scope's owner, by the digest that the scope for everywhere has for them.

    A schema 1 row has only its lineage, which matches no other scope's unless it is the default.
    """
    return draft.state.fence.user_lineage or draft.state.fence.lineage or b""


def owns_everywhere(draft: Draft, visitor: bytes | None = None) -> bool:
    """Return whether this scope's owner, or the visitor, also owns the user's scope for everywhere."""
    asker = principal(draft) if visitor is None else visitor
    return draft.everywhere is not None and draft.everywhere.fence.lineage == asker


def for_everywhere(draft: Draft, visitor: bytes | None = None) -> dict[str, str]:
    """Return the choices for everywhere of this scope's owner, or of the visitor, in key order."""
    state = draft.everywhere
    if state is None or not state.topics or state.fence.paused or not owns_everywhere(draft, visitor):
        return {}
    chosen = {}
    for key, topic in sorted(state.topics.items()):
        hypothesis = active_in(topic)
        if hypothesis is None or not draft.catalog.speaks(key, hypothesis.value):
            continue
        # That scope is read without being settled, so a choice may not yet be marked as lasting or expired.
        if draft.config.lasting_choices or draft.now < expires_at(draft, topic, hypothesis):
            chosen[key] = hypothesis.value
    return chosen


def choice(draft: Draft, key: str) -> str | None:
    """Return the explicit choice that stands here, whether it was made here or for everywhere."""
    return own_choice(draft, key) or for_everywhere(draft).get(key)


def kept_on_calls(draft: Draft) -> dict[str, str]:
    """Return the habits that tool calls are held to: explicit choices in force, and nothing inferred."""
    chosen = [line for line in lines_in_force(draft) if line.chosen] if draft.running else []
    return {line.key: line.value for line in chosen if draft.catalog.is_kept(line.key, line.value)}


def in_force(draft: Draft) -> dict[str, str]:
    """Return the value that applies here for each key, whether or not the overlay has room for it."""
    return {line.key: line.value for line in lines_in_force(draft)}


def lines_in_force(draft: Draft, visitor: bytes | None = None) -> list[Line]:
    """Return the values that apply here: the scope's own choices, those for everywhere, then the inferred.

    The overlay's limits drop lines from the end of this order.
    """
    chosen, inferred, shared = [], [], for_everywhere(draft, visitor)
    for key, topic in sorted(draft.state.topics.items()):
        hypothesis = active_in(topic)
        if hypothesis is None or not draft.catalog.speaks(key, hypothesis.value):
            continue
        if topic.explicit and standing_choice(draft, topic) == hypothesis.value:
            chosen.append(Line(key, hypothesis.value, chosen=True))
        elif key not in shared:
            inferred.append(Line(key, hypothesis.value, chosen=False))
    for key, value in shared.items():
        if not own_choice(draft, key):
            chosen.append(Line(key, value, chosen=True))
    return chosen + inferred
