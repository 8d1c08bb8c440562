"""The settings page, as an ASGI app. It needs the `web` extra."""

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
    """One user's page and its API, to serve or to mount under any prefix.

    Every request needs `token`, which defaults to HABITUS_TOKEN: link the owner to `PREFIX/#token=TOKEN`.
    `user` may be a function that names the request's signed-in user, or None to refuse it. `workspace`
    is the one shown first. `hosts` are the names, beside loopback, by which the page is reached.
    """
    return page(Site(lambda: nullcontext(app), user, workspace), token, hosts)
