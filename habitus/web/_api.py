"""The page's JSON routes, each a call or two of the owner's handle.

Every path holds `api/habitus` or `api/auto-approval-llm`: that is how the call assessor knows to keep a
guarded agent away from it.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from os import PathLike
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from habitus_codecs import identity

from .. import App, HabitusError, Offer, Owner
from . import _approvals as approvals
from ._activity import Filter, activity
from ._guard import refusal
from ._state import places, state
from ._visitor import Visitor

T = TypeVar("T")
Handler = Callable[[Visitor, Any], Awaitable[object]]

MAX_BODY = 64 * 1024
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


class _Rollback(_Key):
    value: str | None = None  # the one that the owner was shown


class _Settings(_Body):
    enabled: bool | None = None
    threshold: int | None = None


class _Memory(_Body):
    id: str


class _Approval(_Memory):
    approve: bool


class _Reply(_Body):
    choices: dict[str, str | None]
    accept: bool
    everywhere: bool = False


class _Search(_Body):
    text: str


class _Keys(_Body):
    keys: Annotated[list[str], Meta(max_length=32)]


class _Always(_Key):
    allow: bool


class _Days(_Body):
    utc_offset: int = 0


async def _entries(visitor: Visitor, body: None) -> object:
    return {"entries": await visitor.owner.approvals.entries()}


async def _revoke(visitor: Visitor, body: _Key) -> object:
    await visitor.owner.approvals.revoke(body.key)
    return {"removed": True}


async def _always(visitor: Visitor, body: _Always) -> None:
    """It is said in the entry's own workspace, whose pause and policy apply to it."""
    entries = await visitor.owner.approvals.entries()
    workspace = next((entry.workspace for entry in entries if entry.key == body.key), None)
    there = (visitor.at(workspace) if workspace else visitor.owner).approvals
    await (there.always_allow if body.allow else there.always_ask)(body.key)


async def _export(visitor: Visitor, body: None) -> object:
    return msgspec.Raw(await (await visitor.shown()).export())


async def _export_all(visitor: Visitor, body: None) -> object:
    return msgspec.Raw(await visitor.owner.export_all())


async def _approve(visitor: Visitor, body: _Approval) -> object:
    memories = visitor.owner.memories
    return await (memories.approve if body.approve else memories.reject)(body.id)


def _answer(owner: Owner, body: _Reply) -> Awaitable[object]:
    return owner.answer(Offer(body.choices, ""), accept=body.accept, everywhere=body.everywhere)


def _scoped(control: Callable[[Owner, Any], Awaitable[object]]) -> Handler:
    """For a change to one scope, which the request must name: a guess could forget the wrong one."""

    async def handler(visitor: Visitor, body: object) -> object:
        if visitor.workspace is None:
            raise HabitusError("invalid-scope", "name the workspace in the query: ?workspace=/path")
        return await control(await visitor.shown(), body)

    return handler


# path -> method -> the body's type, and the handler
_ROUTES: dict[str, dict[str, tuple[type[Struct] | None, Handler]]] = {
    "/api/auto-approval-llm/learning-store": {"GET": (None, _entries), "DELETE": (_Key, _revoke)},
    "/api/habitus/state": {"GET": (None, lambda visitor, _: state(visitor))},
    "/api/habitus/places": {"GET": (None, lambda visitor, _: places(visitor))},
    "/api/habitus/entries": {"GET": (None, lambda visitor, _: approvals.entries(visitor))},
    "/api/habitus/current": {"POST": (_Keys, lambda visitor, body: approvals.current(visitor, body.keys))},
    "/api/habitus/always": {"POST": (_Always, _always)},
    "/api/habitus/activity": {"POST": (Filter, activity)},
    "/api/habitus/prompts": {
        "POST": (_Days, lambda v, b: v.owner.approvals.prompts(utc_offset=b.utc_offset))
    },
    "/api/habitus/export": {"GET": (None, _export)},
    "/api/habitus/export-all": {"GET": (None, _export_all)},
    # A POST, since a command may hold a secret, and servers log addresses.
    "/api/habitus/search": {"POST": (_Search, lambda visitor, body: approvals.matching(visitor, body.text))},
    "/api/habitus/settings": {
        "POST": (
            _Settings,
            lambda v, b: v.owner.approvals.configure(enabled=b.enabled, threshold=b.threshold),
        )
    },
    "/api/habitus/choose": {"POST": (_Choice, _scoped(lambda owner, b: owner.choose(b.key, b.value)))},
    "/api/habitus/answer": {"POST": (_Reply, _scoped(_answer))},
    "/api/habitus/rollback": {"POST": (_Rollback, _scoped(lambda o, b: o.rollback(b.key, value=b.value)))},
    "/api/habitus/pause": {"POST": (_Body, _scoped(lambda owner, _: owner.pause()))},
    "/api/habitus/resume": {"POST": (_Body, _scoped(lambda owner, _: owner.resume()))},
    "/api/habitus/forget": {"POST": (_Body, _scoped(lambda owner, _: owner.forget()))},
    "/api/habitus/memory": {
        "POST": (_Approval, _approve),
        "DELETE": (_Memory, lambda visitor, body: visitor.owner.memories.delete(body.id)),
    },
}


class Site:
    """Whose page this is, and how a request gets its runtime."""

    def __init__(
        self,
        connect: Callable[[], AbstractAsyncContextManager[App]],
        user: str | Callable[[Request], Awaitable[str | None]],
        workspace: str | PathLike[str] | None,
    ) -> None:
        self._connect = connect
        self._user = user if callable(user) else _name(user)
        self._home = None if workspace is None else identity.absolute(workspace, "workspace")

    def routes(self) -> Starlette:
        routes = [Route(path, self._endpoint(path), methods=list(_ROUTES[path])) for path in _ROUTES]
        handlers = dict.fromkeys((HabitusError, HTTPException, ClientDisconnect), _refused)
        return Starlette(routes=routes, exception_handlers={**handlers})

    def _endpoint(self, path: str) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            user = await self._user(request) if callable(self._user) else self._user
            if user is None:
                return refusal(403, "policy-denied", "nobody is signed in", cause="signed-out")
            # A tab says whose data it shows, so that a click meant for one user never changes another's.
            if unquote(request.headers.get("x-habitus-user", "")) not in ("", _name(user)):
                return refusal(409, "conflict", "another user has signed in", cause="other-user")
            shape, handler = _ROUTES[path]["GET" if request.method == "HEAD" else request.method]
            body = None if shape is None else await _body(request, shape)
            query = request.query_params
            async with self._connect() as app:
                visitor = Visitor(
                    app, user, self._home, query.get("workspace"), query.get("preset", "primary")
                )
                value = await handler(visitor, body)
            return Response(msgspec.json.encode({"ok": True, "value": value}), media_type="application/json")

        return endpoint


def _name(user: str) -> str:
    return identity.label(user, "user", code="invalid-scope")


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
