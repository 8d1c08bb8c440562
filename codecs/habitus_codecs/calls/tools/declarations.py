"""The host's `approvals.tools`: which argument of which tool has which role."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from ...config import Role
from ..disk.globs import has_wildcard
from .table import rows_of


class Argument(Struct, frozen=True):
    """A value with one role: a whole argument, or a field of one that a dotted name reaches into.

    Attributes:
        steps: The keys and list positions that lead to the value.
        role: What the host declared for the value, or None if it declared nothing.
    """

    steps: tuple[str | int, ...]
    value: object
    role: Role | None

    @property
    def keys(self) -> list[str]:
        """The steps without the list positions."""
        return [step for step in self.steps if isinstance(step, str)]

    @property
    def name(self) -> str:
        """The dotted name, as a declaration would spell it."""
        return ".".join(self.keys)


class Declared(Struct, frozen=True):
    """What is declared for one tool.

    Attributes:
        roles: Each argument's name or glob with its role. The first that matches counts.
        by_name: Whether the host named this very tool, and did not only match it with a glob.
    """

    roles: tuple[tuple[str, Role], ...] = ()
    by_name: bool = False

    def arguments(self, args: Mapping[str, object]) -> list[Argument]:
        """Return the call's values with their roles, in the order of their names."""
        return [found for key in sorted(args) for found in self._split((key,), args[key])]

    def role(self, keys: list[str]) -> Role | None:
        """Return the role of the value at `keys`. A field with none of its own has its argument's."""
        for pattern, role in self.roles:
            steps = pattern.split(".")
            covers = len(steps) <= len(keys) and all(map(fnmatchcase, keys, steps))
            if covers or keys == [pattern]:  # An argument's own name may hold a dot.
                return role
        return None

    def _split(self, steps: tuple[str | int, ...], value: object) -> Iterator[Argument]:
        """Yield a value whole, or field by field if a dotted name reaches into it."""
        keys = [step for step in steps if isinstance(step, str)]
        if not self._reaches_below(keys) or not isinstance(value, dict | list | tuple | None):
            yield Argument(steps, value, self.role(keys))
        elif isinstance(value, dict):
            for key in sorted(value):
                yield from self._split((*steps, key), value[key])
        else:
            for position, item in enumerate(value or ()):
                yield from self._split((*steps, position), item)

    def _reaches_below(self, keys: list[str]) -> bool:
        """Whether some dotted name gives a role to a field inside the value at `keys`."""
        patterns = (pattern.split(".") for pattern, _ in self.roles)
        return any(len(steps) > len(keys) and all(map(fnmatchcase, keys, steps)) for steps in patterns)


class Declarations:
    """All of `approvals.tools`. Tools' names may be globs, and match in any letter case."""

    def __init__(self, tools: Mapping[str, Mapping[str, Role]]) -> None:
        self._tools = sorted(tools.items(), key=lambda item: _vagueness(item[0]))

    def of(self, tool: str) -> Declared:
        """Return all that is declared for a tool. Where two declarations meet, the more exact one wins."""
        named = [roles for name, roles in self._tools if name.lower() == tool.lower() and roles]
        # A glob such as "*" is meant for the host's own tools, and must not undo what we know of `Read`.
        matched = [] if rows_of(tool) else self._matched_by_glob(tool)
        found = [item for roles in (*named, *matched) for item in roles.items()]
        # The deepest dotted name comes first, and then the least vague. Ties keep the tools' order.
        found.sort(key=lambda item: (-item[0].count("."), _vagueness(item[0])))
        return Declared(tuple(found), by_name=bool(named))

    def _matched_by_glob(self, tool: str) -> list[Mapping[str, Role]]:
        return [
            roles
            for name, roles in self._tools
            if has_wildcard(name) and fnmatchcase(tool.lower(), name.lower())
        ]

    def role(self, tool: str, argument: str) -> Role | None:
        """Return the role of a shell tool's argument. No glob counts: it could free a sandbox's switch."""
        return next(
            (roles.get(argument) for name, roles in self._tools if name.lower() == tool.lower()), None
        )


def _vagueness(pattern: str) -> tuple[bool, int]:
    """Return a sort key that puts a name before a glob, and a longer glob before a shorter one."""
    return has_wildcard(pattern), -len(pattern)
