"""Where a tool call's content ends: it is read and reviewed here, in the caller's task."""

from functools import partial
from os import PathLike
from typing import get_args

import anyio
from msgspec import Struct

from habitus_actors.preferences.state import everywhere_of
from habitus_codecs import identity
from habitus_codecs.approvals import CheckCall, ReviewState
from habitus_codecs.call import Call, Effect
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope

from .._gateway.client import ScopeClient
from .review import NoReview, Review, ReviewRequest, assess, seek_review
from .services import CallServices, content

Cwd = str | PathLike[str] | None


class Asked(Struct, frozen=True):
    """A call as the host gave it."""

    tool: str
    args: object
    id: str
    session: str
    cwd: Cwd = None
    reason: str = ""
    direct: bool = False
    persistent_shell: bool = False
    effect: Effect | None = None


class Calls:
    """Turns one owner's calls into content-free messages."""

    def __init__(self, client: ScopeClient, services: CallServices) -> None:
        self._client, self._gateway, self._services = client, client.gateway, services

    def ids(self, id: str, session: str) -> tuple[bytes, bytes, bytes]:
        """The digests of the user, the session and the call."""
        user, inside = self._client.user, self._gateway.digests.inside
        session = identity.label(session, "session")
        return user, inside(user, "session", session), inside(user, "call", session, identity.label(id, "id"))

    def scope_of(self, workspace: str) -> bytes:
        """The one in which the command line and the settings page pause a workspace."""
        return ScopeClient(self._gateway, "owner", Scope(self._client.names.user, workspace, "primary")).id

    def scopes(self, checkout: str = "") -> tuple[bytes, ...]:
        """The owner's own scope, and then the others whose pause stops its approvals."""
        client = self._client
        if client.names.preset == "primary" and not checkout and client.home is client.names:
            return client.id, everywhere_of(client.id)
        # Processes with other settings keep a worktree's pause under its own name, or under its checkout's.
        workspaces = client.names.workspace, checkout or client.home.workspace
        others = [
            self._gateway.digests.scope(Scope(client.names.user, each, "primary")) for each in workspaces
        ]
        return client.id, everywhere_of(client.id), *others

    async def message(self, asked: Asked) -> CheckCall:
        gateway, names = self._gateway, self._client.names
        direct = identity.flag(asked.direct, "direct")
        ids, cwd = self.ids(asked.id, asked.session), self._directory(asked.cwd)
        call = await self._read(asked, cwd)
        fingerprint = gateway.digests.of(
            content(asked.args), asked.id.strip(), asked.tool, names.workspace, cwd
        )
        return CheckCall(
            *(gateway.now(), *ids, fingerprint, names, self.scopes(call.checkout), call),
            reader=self._services.reader(asked.effect),
            review=self._review_state(),
            doubt="a human was asked for directly" if direct else "",
            shell_at=self._shell_at(asked, call, cwd),
        )

    async def review(self, asked: Asked, call: Call) -> Review | NoReview | None:
        from habitus_codecs.calls import flaw, redact

        gateway = self._gateway
        if self._services.reviewer is None:
            return None
        if flaw(asked.args):
            return NoReview("too-long")
        where = self._client.names.workspace, self._directory(asked.cwd)
        request = ReviewRequest(asked.tool, redact(asked.args), *where, call.risk, call.category)
        start = anyio.current_time()
        with gateway.telemetry.span("review"):
            outcome = await seek_review(self._services.reviewer, gateway.config.approvals, request)
        ending = outcome.decision if isinstance(outcome, Review) else outcome.why
        gateway.telemetry.took("review", anyio.current_time() - start, outcome=ending)
        if isinstance(outcome, Review):
            gateway.report_review(None)
        elif outcome.why not in ("too-long", "declined"):  # those are about the call, not the reviewer
            gateway.report_review(str(outcome))
        return outcome

    async def _read(self, asked: Asked, cwd: str) -> Call:
        tool, args, names = asked.tool, asked.args, self._client.names
        if not isinstance(tool, str) or not isinstance(asked.reason, str):
            raise HabitusError("invalid-input", "tool and reason must be strings")
        if asked.effect is not None and asked.effect not in get_args(Effect):
            raise HabitusError("invalid-input", f"effect is None or one of {', '.join(get_args(Effect))}")
        where = {"user": names.user, "workspace": names.workspace, "cwd": cwd}
        read = partial(self._services.read, tool, args, reason=asked.reason, effect=asked.effect, **where)
        call = await read()
        if self._services.assessor and call.verdict != "deny":
            request = ReviewRequest(tool, args, names.workspace, cwd, call.risk, call.category)
            call = await read(
                assessment=await assess(self._services.assessor, request, self._gateway.deadline)
            )
        return call

    def _directory(self, cwd: Cwd) -> str:
        return self._client.names.workspace if cwd is None else identity.absolute(cwd, "cwd")

    def _review_state(self) -> ReviewState:
        if self._gateway.config.approvals.review == "none":
            return "waived"
        return "due" if self._services.reviewer else "missing"

    def _shell_at(self, asked: Asked, call: Call, cwd: str) -> bytes | None:
        # A tool that is not known as a shell may still be one.
        has_command = isinstance(asked.args, dict) and ("command" in asked.args or "cmd" in asked.args)
        is_shell = call.kind.startswith("shell") or has_command or call.wanders
        if not (identity.flag(asked.persistent_shell, "persistent_shell") and is_shell):
            return None
        return b"" if asked.cwd is None else self._gateway.digests.of(self._client.user, "cwd", cwd)[:8]
