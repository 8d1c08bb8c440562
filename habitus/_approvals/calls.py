"""Where a tool call's content ends: it is read and reviewed here, in the caller's task."""

import secrets
from functools import partial
from os import PathLike
from typing import get_args

import anyio
from msgspec import Struct

from habitus_actors.preferences.state import everywhere_of
from habitus_codecs import identity
from habitus_codecs.approvals import CheckCall, ReviewState
from habitus_codecs.call import Call, Effect, unreadable
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import Scope

from .._gateway.client import ScopeClient
from .review import NoReview, Review, ReviewRequest, assess, seek_review
from .services import CallServices, comparable

Cwd = str | PathLike[str] | None

# Stands in for a call that could not be read in time. No rule has seen it, so a human must answer.
_UNREAD = unreadable("tool", "the call could not be read in time")


class RawCall(Struct, frozen=True, kw_only=True):
    """A call as the host gave it, with its arguments. The fields are the parameters of `Approvals.check`."""

    tool: str
    args: object
    id: str
    session: str
    cwd: Cwd = None
    reason: str = ""
    direct: bool = False
    persistent_shell: bool = False
    effect: Effect | None = None


def require_read(message: CheckCall) -> CheckCall:
    """Return the message, or raise `timeout` if its call could not be read in time."""
    if message.is_unread:
        raise HabitusError("timeout", message.call.reason)
    return message


class Calls:
    """Turns one owner's calls into content-free messages."""

    def __init__(self, client: ScopeClient, services: CallServices) -> None:
        self._client, self._gateway, self._services = client, client.gateway, services

    def ids(self, id: str, session: str) -> tuple[bytes, bytes]:
        """Return the digests of a call's id and of its session. The first depends on the session too."""
        user, inside = self._client.user, self._gateway.digests.inside
        session = identity.label(session, "session")
        return inside(user, "call", session, identity.label(id, "id")), inside(user, "session", session)

    def scope_of(self, workspace: str) -> bytes:
        """Return the scope in which the command line and the settings page pause a workspace."""
        return ScopeClient(self._gateway, "owner", Scope(self._client.names.user, workspace, "primary")).id

    def scopes(self, checkout: str = "") -> tuple[bytes, ...]:
        """Return the owner's own scope, and then the other scopes whose pause stops its approvals.

        `checkout` is the main checkout, if the workspace is one of its worktrees.
        """
        client = self._client
        if client.names.preset == "primary" and not checkout and client.home is client.names:
            return client.id, everywhere_of(client.id)
        # Processes with other settings keep a worktree's pause under its own name, or under its checkout's.
        workspaces = client.names.workspace, checkout or client.home.workspace
        others = [
            self._gateway.digests.scope(Scope(client.names.user, each, "primary")) for each in workspaces
        ]
        return client.id, everywhere_of(client.id), *others

    async def message(self, raw: RawCall) -> CheckCall:
        """Read a call, and return its message. A cancellation leaves nothing behind.

        If reading takes too long, the message has `is_unread` set, and must not be sent for a verdict.
        """
        gateway, names = self._gateway, self._client.names
        direct = identity.flag(raw.direct, "direct")
        (id, session), cwd = self.ids(raw.id, raw.session), self._directory(raw.cwd)
        try:
            call = await self._read(raw, cwd)
            fingerprint = gateway.digests.of(
                comparable(raw.args), raw.id.strip(), raw.tool, names.workspace, cwd
            )
        except TimeoutError:
            call, fingerprint = _UNREAD, b""
        return CheckCall(
            now=gateway.now(),
            user=self._client.user,
            session=session,
            id=id,
            fingerprint=fingerprint,
            names=names,
            scopes=self.scopes(call.checkout),
            call=call,
            reader=self._services.settings_digest(raw.effect),
            review=self._review_state(),
            doubt="a human was asked for directly" if direct else "",
            shell_at=self._shell_at(raw, call, cwd),
            is_unread=call is _UNREAD,
        )

    async def imagine(
        self, tool: str, args: object, cwd: Cwd = None, effect: Effect | None = None, *, direct: bool = False
    ) -> CheckCall:
        """Return the message of a call that nobody is making, with a new id and session.

        This raises `timeout` if the call cannot be read in time. A cancellation leaves nothing behind.
        """
        fresh = secrets.token_hex(16)
        raw = RawCall(tool=tool, args=args, id=fresh, session=fresh, cwd=cwd, direct=direct, effect=effect)
        return require_read(await self.message(raw))

    async def review(self, raw: RawCall, call: Call) -> Review | NoReview | None:
        """Show the reviewer a call with its secrets redacted, and report how that went to `health()`.

        The result is None if there is no reviewer. A cancellation cancels the reviewer.
        """
        from habitus_codecs.calls import flaw, redact

        gateway, workspace = self._gateway, self._client.names.workspace
        if self._services.reviewer is None:
            return None
        if flaw(raw.args):
            return NoReview("too-long")
        cwd = self._directory(raw.cwd)
        request = ReviewRequest(raw.tool, redact(raw.args), workspace, cwd, call.risk, call.category)
        start = anyio.current_time()
        with gateway.telemetry.span("review"):
            outcome = await seek_review(self._services.reviewer, gateway.config.approvals, request)
        ending = outcome.decision if isinstance(outcome, Review) else outcome.why
        gateway.telemetry.took("review", anyio.current_time() - start, outcome=ending)
        if isinstance(outcome, Review):
            gateway.report_review(None)
        elif outcome.why not in ("too-long", "declined"):  # These two are the call's fault.
            gateway.report_review(str(outcome))
        return outcome

    async def _read(self, raw: RawCall, cwd: str) -> Call:
        """Read a call. If the host has an assessor, ask it, and read the call again with its opinion."""
        gateway, names, assessor = self._gateway, self._client.names, self._services.assessor
        if not isinstance(raw.tool, str) or not isinstance(raw.reason, str):
            raise HabitusError("invalid-input", "tool and reason must be strings")
        if raw.effect is not None and raw.effect not in get_args(Effect):
            raise HabitusError("invalid-input", f"effect is None or one of {', '.join(get_args(Effect))}")
        read = partial(
            self._services.read,
            raw.tool,
            raw.args,
            # A large project can take longer to read than the store may take to answer.
            timeout=max(gateway.deadline, gateway.control_deadline),
            user=names.user,
            workspace=names.workspace,
            cwd=cwd,
            reason=raw.reason,
            effect=raw.effect,
        )
        call = await read()
        if assessor is None or call.verdict == "deny":
            return call
        request = ReviewRequest(raw.tool, raw.args, names.workspace, cwd, call.risk, call.category)
        return await read(assessment=await assess(assessor, request, gateway.deadline))

    def _directory(self, cwd: Cwd) -> str:
        """Return the absolute directory that a call runs in, which by default is the workspace."""
        return self._client.names.workspace if cwd is None else identity.absolute(cwd, "cwd")

    def _review_state(self) -> ReviewState:
        """Return the state of a call's review before any reviewer has seen it."""
        if self._gateway.config.approvals.review == "none":
            return "waived"
        return "due" if self._services.reviewer else "missing"

    def _shell_at(self, raw: RawCall, call: Call, cwd: str) -> bytes | None:
        """Return a digest of where the host says that its persistent shell is, or b"" if it does not say.

        The result is None if the call does not run in a persistent shell.
        """
        # A tool that is not known as a shell may still be one.
        has_command = isinstance(raw.args, dict) and ("command" in raw.args or "cmd" in raw.args)
        is_shell = call.kind.startswith("shell") or has_command or call.may_change_directory
        if not (identity.flag(raw.persistent_shell, "persistent_shell") and is_shell):
            return None
        return b"" if raw.cwd is None else self._gateway.digests.of(self._client.user, "cwd", cwd)[:8]
