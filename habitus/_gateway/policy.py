"""Who may do what. With no grant, everything is denied."""

from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from typing import Self

import anyio
from msgspec import Struct
from msgspec.structs import astuple

from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope

RECOVERY = "dsh-enhanced-assistant-recovery"  # the subject as which `App.host` acts


class Access(Struct, frozen=True):
    """One thing that a handle is about to do. docs/configuration.md lists them all."""

    subject: str
    action: str
    resource: str
    scope: Scope


class Grant(Struct, frozen=True):
    """Allows every access that matches. Each field is a glob."""

    subject: str
    action: str = "*"
    resource: str = "*"
    user: str = "*"
    workspace: str = "*"
    preset: str = "*"


def _covers(grant: Grant, subject: str, action: str, resource: str, scope: Scope) -> bool:
    """Return whether every glob of a grant matches. The comparisons before each match only save time."""
    return (
        (grant.subject == subject or fnmatchcase(subject, grant.subject))
        and (grant.action == "*" or fnmatchcase(action, grant.action))
        and (grant.resource == "*" or fnmatchcase(resource, grant.resource))
        and (grant.user == "*" or fnmatchcase(scope.user, grant.user))
        and (grant.workspace == "*" or fnmatchcase(scope.workspace, grant.workspace))
        and (grant.preset == "*" or fnmatchcase(scope.preset, grant.preset))
    )


class Policy:
    """An access needs a grant and, if there is a `check`, its True as well. Combine policies with `|`."""

    def __init__(self, *grants: Grant, check: Callable[[Access], Awaitable[bool]] | None = None) -> None:
        if not all(
            isinstance(g, Grant) and all(isinstance(glob, str) for glob in astuple(g)) for g in grants
        ):
            raise HabitusError("invalid-input", "a policy takes habitus.Grant objects, whose fields are text")
        self._grants = grants
        self._checks: tuple[Callable[[Access], Awaitable[bool]], ...] = (check,) if check else ()

    @classmethod
    def personal(cls) -> Self:
        """Allow all that an owner's own conversation needs, and low-trust observations."""
        return cls(Grant("owner"), Grant("observer", "signal"))

    @classmethod
    def model_tools(cls) -> Self:
        """Allow the model's three tools."""
        return cls(Grant("model"))

    @classmethod
    def host_operations(cls) -> Self:
        """Allow the operations of `App.host`."""
        return cls(Grant(RECOVERY))

    @classmethod
    def delivery(cls) -> Self:
        """Allow the sink of a host that has its own delivery system."""
        return cls(Grant("delivery"))

    def __or__(self, other: "Policy") -> "Policy":
        """Return a policy with the grants of both, in which the checks of both must pass."""
        union = Policy(*self._grants, *other._grants)
        union._checks = self._checks + other._checks
        return union


async def authorize(
    policy: Policy, subject: str, action: str, resource: str, scope: Scope, timeout: float
) -> None:
    """Raise `policy-denied` unless a grant covers the access and each of the host's checks returns True.

    A check that fails, or takes more than `timeout` seconds, raises `unavailable`.
    """
    for grant in policy._grants:
        if _covers(grant, subject, action, resource, scope):
            break
    else:
        raise HabitusError("policy-denied", f"the policy lacks Grant({subject!r}, {action!r}, {resource!r})")
    for check in policy._checks:
        try:
            with anyio.fail_after(timeout):
                allowed = await check(Access(subject, action, resource, scope))
        except Exception as error:
            raise HabitusError("unavailable", f"the policy's check failed ({type(error).__name__})") from None
        if allowed is not True:
            raise HabitusError(
                "policy-denied", f"the policy's check refused {subject} {action} on {resource}"
            )
