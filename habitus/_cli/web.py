"""`habitus web`: serves one user's settings page on loopback."""

import os
import secrets
import socket

import click

from .. import HabitusError, Policy, attach
from .._extras import needs_extra
from .options import attached, current_workspace, db_option, folder_option, synchronous, user_option
from .output import CannotStart, say


@synchronous
async def _require_database(db: str) -> None:
    """Fail now if the database cannot be attached, and not at the page's first request."""
    async with attached(db):
        pass


@click.command()
@db_option
@user_option
@folder_option("--workspace", "The workspace to show first.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8737, show_default=True, help="0 takes a free one."
)
def web(db: str, user: str, workspace: str | None, port: int) -> None:
    """Serve one user's settings page on loopback.

    Its token is HABITUS_TOKEN, or else a random one in the link that is printed.
    """
    try:
        import uvicorn

        from ..web._api import Site
        from ..web._page import page
    except ImportError:
        raise CannotStart(needs_extra("the settings page", "web")) from None

    workspace = workspace or current_workspace(db=db, user=user)
    given_token = os.environ.get("HABITUS_TOKEN")
    token = given_token or secrets.token_urlsafe(32)
    try:
        # Attached for each request, so that it follows a host that restarts with another config.
        served = page(Site(lambda: attach(db, policy=Policy.personal()), user, workspace), token, ())
    except HabitusError as error:
        raise CannotStart(error) from None
    _require_database(db=db)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CannotStart(f"cannot listen on port {port}: {cause}; choose another with --port") from None
    with listener:
        link = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        if given_token:
            say(f"Settings page: {link} (it asks for HABITUS_TOKEN)")
        else:
            say(f"Settings page: {link}?token={token}")
        config = uvicorn.Config(served, log_level="warning", access_log=False, proxy_headers=False, ws="none")
        uvicorn.Server(config).run([listener])
