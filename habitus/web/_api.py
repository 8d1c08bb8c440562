"""The page's JSON routes, each a call or two of the public API.

Every path holds `api/habitus` or `api/auto-approval-llm`: that is how the call assessor knows to keep a
guarded agent away from it.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from os import PathLike
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from habitus_codecs import identity

from .. import App, HabitusError, Owner, Preference
from ._guard import refusal

T = TypeVar("T")
Handler = Callable[[App, Owner, Any], Awaitable[object]]

MAX_BODY = 64 * 1024
AUDIT_SHOWN = 50
_STATUSES = {
    400: ("invalid-input", "invalid-scope", "forbidden-tier"),
    403: ("policy-denied",),
    404: ("not-found",),
    409: ("conflict", "disabled", "idempotency-conflict", "learning-paused", "scope-forgotten"),
}
_CODES = {404: "not-found", 405: "method-not-allowed", 413: "too-large"}


class _Body(Struct, forbid_unknown_fields=True):
    pass


class _Key(_Body):
    key: str


class _Choice(_Key):
    value: str


class _Settings(_Body):
    enabled: bool | None = None
    threshold: int | None = None


class _Answer(_Body):
    id: str
    approve: bool


async def _entries(app: App, owner: Owner, body: None) -> object:
    return {"entries": await owner.approvals.entries()}


async def _revoke(app: App, owner: Owner, body: _Key) -> object:
    await owner.approvals.revoke(body.key)
    return {"removed": True}


async def _export(app: App, owner: Owner, body: None) -> object:
    return msgspec.Raw(await owner.export())


async def _answer(app: App, owner: Owner, body: _Answer) -> object:
    return await (owner.memories.approve if body.approve else owner.memories.reject)(body.id)


def _explained(preference: Preference) -> object:
    return {**msgspec.structs.asdict(preference), "why": {tag: preference.why(tag) for tag in ("en", "zh")}}


async def _state(app: App, owner: Owner, body: None) -> object:
    return {
        "scope": owner.scope,
        "scopes": await owner.scopes(),
        "status": await owner.status(),
        "preferences": [_explained(preference) for preference in await owner.explain()],
        "choices": app.choices(),
        "host_keys": list(app.config.preferences.keys),
        "memories": await owner.memories.list(),
        "settings": await owner.approvals.settings(),
        "reviewed": app.config.approvals.review != "none",
        "audit": await owner.approvals.audit(AUDIT_SHOWN),
    }


# path -> method -> the body's type, and the handler
_ROUTES: dict[str, dict[str, tuple[type[_Body] | None, Handler]]] = {
    "/api/auto-approval-llm/learning-store": {"GET": (None, _entries), "DELETE": (_Key, _revoke)},
    "/api/habitus/state": {"GET": (None, _state)},
    "/api/habitus/export": {"GET": (None, _export)},
    "/api/habitus/settings": {
        "POST": (_Settings, lambda _, o, b: o.approvals.configure(enabled=b.enabled, threshold=b.threshold))
    },
    "/api/habitus/choose": {"POST": (_Choice, lambda _, owner, body: owner.choose(body.key, body.value))},
    "/api/habitus/rollback": {"POST": (_Key, lambda _, owner, body: owner.rollback(body.key))},
    "/api/habitus/pause": {"POST": (_Body, lambda _, owner, body: owner.pause())},
    "/api/habitus/resume": {"POST": (_Body, lambda _, owner, body: owner.resume())},
    "/api/habitus/forget": {"POST": (_Body, lambda _, owner, body: owner.forget())},
    "/api/habitus/memory": {"POST": (_Answer, _answer)},
}
# These change one scope, which the request must name: a guess could forget the wrong one.
_SCOPED = ("/choose", "/rollback", "/pause", "/resume", "/forget")


class Site:
    """Whose page this is, and how a request gets its runtime."""

    def __init__(
        self,
        connect: Callable[[], AbstractAsyncContextManager[App]],
        user: str | Callable[[Request], Awaitable[str | None]],
        workspace: str | PathLike[str] | None,
    ) -> None:
        self._connect = connect
        self._user = user if callable(user) else identity.label(user, "user", code="invalid-scope")
        self._workspace = None if workspace is None else identity.absolute(workspace, "workspace")

    def routes(self) -> Starlette:
        routes = [Route(path, self._endpoint(path), methods=list(_ROUTES[path])) for path in _ROUTES]
        handlers = dict.fromkeys((HabitusError, HTTPException, ClientDisconnect), _refused)
        return Starlette(routes=routes, exception_handlers={**handlers})

    def _endpoint(self, path: str) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            user = await self._user(request) if callable(self._user) else self._user
            if user is None:
                raise HabitusError("policy-denied", "nobody is signed in")
            shape, handler = _ROUTES[path]["GET" if request.method == "HEAD" else request.method]
            body = None if shape is None else await _body(request, shape)
            if path.endswith(_SCOPED) and "workspace" not in request.query_params:
                raise HabitusError("invalid-scope", "name the workspace in the query: ?workspace=/path")
            async with self._connect() as app:
                owner = self._owner(app, user, request)
                if handler in (_state, _export) and "workspace" not in request.query_params:
                    owner = await self._first_shown(app, owner)
                value = await handler(app, owner, body)
            return Response(msgspec.json.encode({"ok": True, "value": value}), media_type="application/json")

        return endpoint

    def _owner(self, app: App, user: str, request: Request) -> Owner:
        workspace = request.query_params.get("workspace", self._workspace or "/")
        return app.user(user, workspace=workspace, preset=request.query_params.get("preset", "primary"))

    async def _first_shown(self, app: App, owner: Owner) -> Owner:
        """A scope in which something was learned, if there is one."""
        user, here = owner.scope.user, owner.scope.workspace
        known = [scope for scope in await owner.scopes() if not self._workspace or scope.workspace == here]
        if known and owner.scope not in known:
            return app.user(user, workspace=known[0].workspace, preset=known[0].preset)
        if not known and not self._workspace and (entries := await owner.approvals.entries()):
            return app.user(user, workspace=entries[0].workspace)
        return owner


async def _body(request: Request, shape: type[T]) -> T:
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY:
            raise HTTPException(413, "the body is over 64 KiB")
    try:
        return msgspec.json.decode(data or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HabitusError("invalid-input", f"the body must be a JSON object: {error}") from None


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HabitusError):
        status = next((status for status, codes in _STATUSES.items() if error.code in codes), 503)
        return refusal(status, error.code, error.message)
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, _CODES.get(error.status_code, "refused"), error.detail)
        response.headers.update(error.headers or {})
        return response
    return refusal(400, "invalid-input", "the request ended early")
