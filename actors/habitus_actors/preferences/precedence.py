"""Which value of a key applies in a workspace.

1. The workspace's own explicit choice wins, then the choice for everywhere, then what was inferred.
2. A choice for everywhere reaches only the workspaces of the principal who made it.
"""

from habitus_codecs.overlay import Line

from .activation import active, active_in, controlling, expires_at
from .draft import Draft
from .state import Hypothesis, Topic


def own_choice(d: Draft, key: str) -> str | None:
    """This scope's explicit choice, even one that still waits in shadow."""
    topic = d.state.topics.get(key)
    if topic is None or topic.explicit is None:
        return None
    kind, value = controlling(d, topic) or ("", "")
    return value if kind == "explicit" and d.catalog.speaks(key, value) else None


def principal(d: Draft) -> bytes:
    """A schema 1 row has only its lineage, which matches no other scope's unless it is the default."""
    return d.state.fence.user_lineage or d.state.fence.lineage or b""


def owns_everywhere(d: Draft, guest: bytes | None = None) -> bool:
    return d.everywhere is not None and d.everywhere.fence.lineage == (
        principal(d) if guest is None else guest
    )


def for_everywhere(d: Draft, guest: bytes | None = None) -> dict[str, str]:
    """The choices for everywhere of the scope's owner, or of a `guest` in a scope that has none yet."""
    state = d.everywhere
    if state is None or not state.topics or state.fence.paused or not owns_everywhere(d, guest):
        return {}
    return {
        key: h.value
        for key, topic in sorted(state.topics.items())
        if (h := active_in(topic)) and d.catalog.speaks(key, h.value) and _still_stands(d, topic, h)
    }


def _still_stands(d: Draft, topic: Topic, h: Hypothesis) -> bool:
    """That scope is read without being settled, so its choices may not be marked as lasting yet."""
    return d.config.lasting_choices or d.now < expires_at(d, topic, h)


def choice(d: Draft, key: str) -> str | None:
    """The explicit choice that stands here, wherever it was made."""
    return own_choice(d, key) or for_everywhere(d).get(key)


def kept_on_calls(d: Draft) -> dict[str, str]:
    """The habits that tool calls are held to: explicit choices in force, and nothing that was inferred."""
    lines = lines_in_force(d) if d.running else []
    return {key: value for key, value, chosen in lines if chosen and d.catalog.is_kept(key, value)}


def in_force(d: Draft, guest: bytes | None = None) -> dict[str, str]:
    return {line.key: line.value for line in lines_in_force(d, guest)}


def lines_in_force(d: Draft, guest: bytes | None = None) -> list[Line]:
    """The scope's own choices, then those for everywhere, then what was inferred: a limit drops the last."""
    chosen, inferred, shared = [], [], for_everywhere(d, guest)
    for key, h in active(d).items():
        if own_choice(d, key) == h.value:
            chosen.append(Line(key, h.value, True))
        elif key not in shared:
            inferred.append(Line(key, h.value, False))
    inherited = [Line(key, value, True) for key, value in shared.items() if not own_choice(d, key)]
    return chosen + inherited + inferred
