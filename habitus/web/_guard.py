"""What every request must show before it reaches a route, and the headers of every reply."""

import hmac
import re
from collections.abc import Iterable

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import HabitusError

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
# This matches a Host header, and captures its name without the port.
_AUTHORITY = re.compile(r"(\[[0-9a-f:]+\]|[a-z0-9._-]+)(?::[0-9]{1,5})?")
_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


def refusal(status: int, code: str, message: str, **more: str) -> Response:
    """Return the API's JSON reply for a request that is refused. `more` adds fields to it."""
    body = msgspec.json.encode({"ok": False, "error": code, "message": message, **more})
    return Response(body, status, media_type="application/json")


class Guard:
    """An ASGI app that serves the page's document, and passes only the owner's requests on to the API.

    It wants the token even on loopback, since the agent that Habitus guards can reach loopback too.
    """

    def __init__(
        self, routes: ASGIApp, *, document: str, security_policy: str, token: str, hosts: Iterable[str]
    ) -> None:
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise HabitusError("invalid-input", "the token must be printable ASCII, without spaces")
        self._hosts = {*_LOOPBACK, *(host.lower() for host in hosts)}
        if isinstance(hosts, str) or not all(map(_AUTHORITY.fullmatch, self._hosts)):
            raise HabitusError("invalid-input", 'hosts is a list of names, such as ["assistant.example"]')
        self._routes, self._document, self._token = routes, document, token.encode()
        self._headers = {**_HEADERS, "content-security-policy": security_policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request or pass it on to the API, and add the security headers to the reply."""
        if scope["type"] != "http":
            # Only lifespan events matter here, since no route takes a WebSocket.
            return await self._routes(scope, receive, send)

        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        responder = self._own_response(Request(scope)) or self._routes
        return await responder(scope, receive, send_hardened)

    def _own_response(self, request: Request) -> Response | None:
        """Return the document or a refusal, or None to let the request through to the API."""
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        wants_page = path in ("", "/") and request.method in ("GET", "HEAD")
        if not self._is_from_our_site(request, wants_page=wants_page):
            return refusal(403, "forbidden", "this Host or Origin is not allowed")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and self._is_token(bearer.strip())
        if wants_page:
            # A browser cannot add a header to a link. The document holds no data, so it is also the body
            # of the refusal, where it finds the tab's token or asks for one.
            has_token = has_token or self._is_token(request.query_params.get("token", ""))
            response = Response(self._document, 200 if has_token else 401, media_type="text/html")
        elif has_token:
            return None
        else:
            response = refusal(401, "unauthorized", "send the token as Authorization: Bearer TOKEN")
        if not has_token:
            response.headers["www-authenticate"] = "Bearer"
        return response

    def _is_from_our_site(self, request: Request, *, wants_page: bool) -> bool:
        """Whether the request names a host that we serve, and was not sent by another site's page.

        The first test stops DNS rebinding. Another site may still link to the document, which holds no data.
        """
        host = request.headers.get("host", "").lower()
        parts = _AUTHORITY.fullmatch(host)
        if not parts or not {host, parts[1]} & self._hosts:
            return False
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return False
        return wants_page or request.headers.get("sec-fetch-site") != "cross-site"

    def _is_token(self, given: str) -> bool:
        """Compare with the token in constant time."""
        return hmac.compare_digest(given.encode(), self._token)
