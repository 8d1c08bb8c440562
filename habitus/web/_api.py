"""The page's JSON routes, each a call or two of the owner's handle.

Every path holds `api/habitus` or `api/auto-approval-llm`: that is how the call assessor knows to keep a
guarded agent away from it.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from os import PathLike
from typing import Annotated, Any, NamedTuple, TypeVar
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
# Each HTTP status has the codes of `HabitusError` that it stands for. Any other code gives 503.
_STATUSES = {
    400: ("invalid-input", "invalid-scope", "forbidden-tier"),
    403: ("policy-denied",),
    404: ("not-found",),
    409: ("conflict", "disabled", "idempotency-conflict", "learning-paused", "scope-forgotten"),
}
# These are the API's codes for the refusals that Starlette raises.
_CODES = {404: "not-found", 405: "method-not-allowed", 413: "too-large"}


class _Body(Struct, forbid_unknown_fields=True):
    """The JSON body of a request. Used as it is, it is the empty object."""


class _Key(_Body):
    """The key of a learned entry, or of a preference."""

    key: str


class _Choice(_Key):
    value: str


class _Rollback(_Key):
    """A key to roll back. If `value` is given, the key must still have that value, which the owner saw."""

    value: str | None = None


class _Settings(_Body):
    """The approval settings to change. None leaves a setting as it is."""

    enabled: bool | None = None
    threshold: int | None = None


class _Memory(_Body):
    id: str


class _MemoryAnswer(_Memory):
    approve: bool


class _OfferAnswer(_Body):
    """The owner's yes or no to the offer that has these `choices`."""

    choices: dict[str, str | None]
    accept: bool
    everywhere: bool = False


class _Search(_Body):
    text: str


class _Keys(_Body):
    """The keys of the entries that are on the screen."""

    keys: Annotated[list[str], Meta(max_length=32)]


class _Always(_Key):
    """An entry to mark as "always allow", or else as "always ask"."""

    allow: bool


class _Days(_Body):
    """The browser's offset from UTC in minutes, which says where the chart's days begin."""

    utc_offset: int = 0


async def _learning_store(visitor: Visitor, body: None) -> object:
    """List the user's entries as the library reports them, for programs that call the API."""
    return {"entries": await visitor.owner.approvals.entries()}


async def _revoke(visitor: Visitor, body: _Key) -> object:
    await visitor.owner.approvals.revoke(body.key)
    return {"removed": True}


async def _always(visitor: Visitor, body: _Always) -> None:
    """Mark an entry as "always allow" or "always ask", under the pause and policy of its own workspace."""
    entries = await visitor.owner.approvals.entries()
    workspace = next((entry.workspace for entry in entries if entry.key == body.key), None)
    owner = visitor.at(workspace) if workspace else visitor.owner
    if body.allow:
        await owner.approvals.always_allow(body.key)
    else:
        await owner.approvals.always_ask(body.key)


async def _prompts(visitor: Visitor, body: _Days) -> object:
    """Count the prompts that were asked and saved on each day, for the chart."""
    return await visitor.owner.approvals.prompts(utc_offset=body.utc_offset)


async def _configure(visitor: Visitor, body: _Settings) -> object:
    return await visitor.owner.approvals.configure(enabled=body.enabled, threshold=body.threshold)


async def _export(visitor: Visitor, body: None) -> object:
    """Export the shown scope. The export is JSON already, so it goes into the reply as it is."""
    shown = await visitor.shown()
    return msgspec.Raw(await shown.export())


async def _export_all(visitor: Visitor, body: None) -> object:
    """Export all of the user's data. The export is JSON already, so it goes into the reply as it is."""
    return msgspec.Raw(await visitor.owner.export_all())


async def _answer_memory(visitor: Visitor, body: _MemoryAnswer) -> object:
    """Approve or reject a proposal to the built-in memory."""
    memories = visitor.owner.memories
    return await (memories.approve(body.id) if body.approve else memories.reject(body.id))


async def _answer_offer(owner: Owner, body: _OfferAnswer) -> object:
    """Accept or decline an offer. An offer is known by its choices, so its text is left empty."""
    return await owner.answer(Offer(body.choices, ""), accept=body.accept, everywhere=body.everywhere)


async def _choose(owner: Owner, body: _Choice) -> object:
    return await owner.choose(body.key, body.value)


async def _roll_back(owner: Owner, body: _Rollback) -> object:
    return await owner.rollback(body.key, value=body.value)


def _scoped(control: Callable[[Owner, Any], Awaitable[object]]) -> Handler:
    """Make the handler of a change to one scope.

    The request must name the scope's workspace, since a guess could pause or forget the wrong one.
    """

    async def handler(visitor: Visitor, body: object) -> object:
        if visitor.workspace is None:
            raise HabitusError("invalid-scope", "name the workspace in the query: ?workspace=/path")
        return await control(await visitor.shown(), body)

    return handler


class _Method(NamedTuple):
    """What one HTTP method of a route does, and the type of its body if it has one."""

    handler: Handler
    body: type[Struct] | None = None


_ROUTES: dict[str, dict[str, _Method]] = {
    "/api/auto-approval-llm/learning-store": {
        "GET": _Method(_learning_store),
        "DELETE": _Method(_revoke, _Key),
    },
    "/api/habitus/state": {"GET": _Method(lambda visitor, _: state(visitor))},
    "/api/habitus/places": {"GET": _Method(lambda visitor, _: places(visitor))},
    "/api/habitus/entries": {"GET": _Method(lambda visitor, _: approvals.entries(visitor))},
    "/api/habitus/current": {
        "POST": _Method(lambda visitor, body: approvals.current(visitor, body.keys), _Keys)
    },
    "/api/habitus/always": {"POST": _Method(_always, _Always)},
    "/api/habitus/activity": {"POST": _Method(activity, Filter)},
    "/api/habitus/prompts": {"POST": _Method(_prompts, _Days)},
    "/api/habitus/export": {"GET": _Method(_export)},
    "/api/habitus/export-all": {"GET": _Method(_export_all)},
    # This is a POST, since a command may hold a secret, and servers log addresses.
    "/api/habitus/search": {
        "POST": _Method(lambda visitor, body: approvals.matching(visitor, body.text), _Search)
    },
    "/api/habitus/settings": {"POST": _Method(_configure, _Settings)},
    "/api/habitus/choose": {"POST": _Method(_scoped(_choose), _Choice)},
    "/api/habitus/answer": {"POST": _Method(_scoped(_answer_offer), _OfferAnswer)},
    "/api/habitus/rollback": {"POST": _Method(_scoped(_roll_back), _Rollback)},
    "/api/habitus/pause": {"POST": _Method(_scoped(lambda owner, _: owner.pause()), _Body)},
    "/api/habitus/resume": {"POST": _Method(_scoped(lambda owner, _: owner.resume()), _Body)},
    "/api/habitus/forget": {"POST": _Method(_scoped(lambda owner, _: owner.forget()), _Body)},
    "/api/habitus/memory": {
        "POST": _Method(_answer_memory, _MemoryAnswer),
        "DELETE": _Method(lambda visitor, body: visitor.owner.memories.delete(body.id), _Memory),
    },
}


class Site:
    """The API of one settings page.

    `connect` lends a runtime to each request. `user` is the owner's name, or a function that finds it for a
    request. `workspace` is the one to show first.
    """

    def __init__(
        self,
        connect: Callable[[], AbstractAsyncContextManager[App]],
        user: str | Callable[[Request], Awaitable[str | None]],
        workspace: str | PathLike[str] | None,
    ) -> None:
        self._connect = connect
        self._user = user if callable(user) else _user_name(user)
        self._home = None if workspace is None else identity.absolute(workspace, "workspace")

    def routes(self) -> Starlette:
        """Return the API as a Starlette app. It checks no token, so it must stand behind a `Guard`."""
        routes = [Route(path, self._endpoint(path), methods=list(_ROUTES[path])) for path in _ROUTES]
        handlers = dict.fromkeys((HabitusError, HTTPException, ClientDisconnect), _refused)
        return Starlette(routes=routes, exception_handlers={**handlers})

    def _endpoint(self, path: str) -> Callable[[Request], Awaitable[Response]]:
        """Make the endpoint of one route, which finds the user, reads the body and calls the handler."""

        async def endpoint(request: Request) -> Response:
            user = await self._user(request) if callable(self._user) else self._user
            if user is None:
                return refusal(403, "policy-denied", "nobody is signed in", cause="signed-out")
            # A tab says whose data it shows, so that a click meant for one user never changes another's.
            if unquote(request.headers.get("x-habitus-user", "")) not in ("", _user_name(user)):
                return refusal(409, "conflict", "another user has signed in", cause="other-user")
            method = _ROUTES[path]["GET" if request.method == "HEAD" else request.method]
            body = None if method.body is None else await _read_body(request, method.body)
            query = request.query_params
            async with self._connect() as app:
                visitor = Visitor(
                    app=app,
                    user=user,
                    home=self._home,
                    workspace=query.get("workspace"),
                    preset=query.get("preset", "primary"),
                )
                value = await method.handler(visitor, body)
            return Response(msgspec.json.encode({"ok": True, "value": value}), media_type="application/json")

        return endpoint


def _user_name(user: str) -> str:
    """Return a user's name as Habitus stores it, or raise if it is not a valid one."""
    return identity.label(user, "user", code="invalid-scope")


async def _read_body(request: Request, shape: type[T]) -> T:
    """Read a request's JSON body as `shape`, and stop reading if it is too large. No body means `{}`."""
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
    """Turn an error of Habitus, of Starlette or of a lost connection into the API's JSON refusal."""
    if isinstance(error, HabitusError):
        status = next((status for status, codes in _STATUSES.items() if error.code in codes), 503)
        return refusal(status, error.code, error.message)
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, _CODES.get(error.status_code, "refused"), error.detail)
        response.headers.update(error.headers or {})
        return response
    return refusal(400, "invalid-input", "the request ended early")
