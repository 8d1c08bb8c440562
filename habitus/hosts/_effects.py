"""What is known of a tool's effect, from the host's own word and from the tool's annotations."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from habitus_codecs.call import Effect

from .. import HabitusError


@dataclass(frozen=True, kw_only=True)
class Annotations:
    """What a tool's author says of it. As in MCP, None means that the author has not said."""

    read_only: object = None
    destructive: object = None
    idempotent: object = None

    @classmethod
    def from_mcp(cls, annotations: Mapping[str, object]) -> "Annotations":
        """Read MCP's annotations, in the spelling of version 1 or version 2 of its Python SDK."""
        return cls(
            read_only=annotations.get("readOnlyHint", annotations.get("read_only_hint")),
            destructive=annotations.get("destructiveHint", annotations.get("destructive_hint")),
            idempotent=annotations.get("idempotentHint", annotations.get("idempotent_hint")),
        )


class ToolEffects:
    """The `effects` and `trusted` options, which every adapter takes."""

    def __init__(self, stated: Mapping[str, Effect] | None, trusted: Collection[str]) -> None:
        stated = {} if stated is None else stated
        if not isinstance(stated, Mapping) or any(value not in get_args(Effect) for value in stated.values()):
            raise HabitusError("invalid-input", f"effects maps tool names to {', '.join(get_args(Effect))}")
        is_list = isinstance(trusted, Collection) and not isinstance(trusted, str)
        if not is_list or not all(isinstance(name, str) for name in trusted):
            raise HabitusError("invalid-input", "trusted is a list of the names of servers or toolsets")
        self._stated, self._trusted = dict(stated), frozenset(trusted)

    def of(
        self, tool: str, annotations: Annotations | None = None, sources: Iterable[str | None] = ()
    ) -> Effect | None:
        """Return a tool's effect, or None if nobody who is believed has stated one.

        Anyone may say that a tool is destructive, since that only leads to more questions. The host's own
        word comes next. Other annotations count only if one of `sources` is trusted. Those are the names
        that the host gave to the tool's server or toolset.
        """
        if annotations and annotations.destructive is True:
            return "destructive"
        if tool in self._stated:
            return self._stated[tool]
        if annotations is None or self._trusted.isdisjoint(sources):
            return None
        if annotations.read_only is True:
            return "read-only"
        # MCP takes a tool that writes for destructive, unless it says that it is not.
        return "repeatable" if annotations.idempotent is True and annotations.destructive is False else None
