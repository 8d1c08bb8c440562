"""The settings page, as an ASGI app. It needs the `web` extra.

A request passes `_guard.py`, and then reaches a route of `_api.py`, which is the place to start reading.
`_state.py`, `_preferences.py`, `_approvals.py` and `_activity.py` shape the replies. The browser's side is in
`static/`, and starts at `page.js`.

Invariants:

1. No data is read or changed without the token, even on loopback.
2. A request acts only through its own user's handles, so the policy applies as it does in chat.
3. The server decides how each thing stands. The browser only words it, and never turns a name into markup.
"""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from os import PathLike

from starlette.requests import Request
from starlette.types import ASGIApp

from .. import App
from ._api import Site
from ._page import page

__all__ = ["settings_page"]


def settings_page(
    app: App,
    *,
    user: str | Callable[[Request], Awaitable[str | None]],
    token: str | None = None,
    workspace: str | PathLike[str] | None = None,
    hosts: Iterable[str] = (),
) -> ASGIApp:
    """Return the page and its API as an ASGI app, to serve or to mount under any prefix.

    Every request needs `token`, which defaults to HABITUS_TOKEN: link the owner to `PREFIX/#token=TOKEN`.
    `user` may be a function that names the request's signed-in user, or None to refuse it. `workspace`
    is the one shown first. `hosts` are the names, beside loopback, by which the page is reached.
    """
    return page(Site(lambda: nullcontext(app), user, workspace), token, hosts)
