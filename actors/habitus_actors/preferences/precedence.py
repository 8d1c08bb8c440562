"""Which value of a key applies in a workspace.

1. The workspace's own explicit choice wins, then the choice for everywhere, then what was inferred.
2. A choice for everywhere reaches only the workspaces of the principal who made it.
"""

from .activation import active, active_in, controlling, expires_at
from .draft import Draft


def own_choice(d: Draft, key: str) -> str | None:
    """This scope's explicit choice, even one that still waits in shadow."""
    topic = d.state.topics.get(key)
    if topic is None or topic.explicit is None:
        return None
    kind, value = controlling(d, topic) or ("", "")
    return value if kind == "explicit" and d.catalog.speaks(key, value) else None


def principal(d: Draft) -> bytes:
    """A first-release row has only its lineage, which matches no other scope's unless it is the default."""
    return d.state.fence.user_lineage or d.state.fence.lineage or b""


def owns_everywhere(d: Draft, guest: bytes | None = None) -> bool:
    return d.everywhere is not None and d.everywhere.fence.lineage == (
        principal(d) if guest is None else guest
    )


def for_everywhere(d: Draft, guest: bytes | None = None, *, paused_too: bool = False) -> dict[str, str]:
    """The choices for everywhere of the scope's owner, or of a `guest` in a scope that has none yet."""
    state = d.everywhere
    if state is None or not state.topics or not owns_everywhere(d, guest):
        return {}
    if state.fence.paused and not paused_too:
        return {}
    return {
        key: h.value
        for key, topic in sorted(state.topics.items())
        if (h := active_in(topic)) and d.now < expires_at(d, h) and d.catalog.speaks(key, h.value)
    }


def choice(d: Draft, key: str) -> str | None:
    """The explicit choice that stands here, wherever it was made."""
    return own_choice(d, key) or for_everywhere(d).get(key)


def in_force(d: Draft, guest: bytes | None = None) -> dict[str, str]:
    """By key. With choices for everywhere the strongest come first, so that a limit drops the weakest."""
    own, shared = {key: h.value for key, h in active(d).items()}, for_everywhere(d, guest)
    if not shared:
        return own
    chosen = {key: value for key, value in own.items() if own_choice(d, key)}
    inherited = {key: value for key, value in shared.items() if not own_choice(d, key)}
    return chosen | inherited | {key: value for key, value in own.items() if key not in inherited}
