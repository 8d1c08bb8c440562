"""Joins the files of `static/` into one document, and puts the API behind the guard."""

import base64
import hashlib
import os
from collections.abc import Iterable
from importlib.resources import files

from .. import HabitusError
from ._api import Site
from ._guard import Guard

# These scripts are joined into one module, in this order, so each sees the names of all the others.
SCRIPTS = (
    "dom.js",
    "steady.js",
    "words.js",
    "server.js",
    "overview.js",
    "preferences.js",
    "approvals.js",
    "activity.js",
    "actions.js",
    "page.js",
)


def _read(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def _hash_source(inline: str) -> str:
    """Return the hash by which a Content-Security-Policy allows this one inline script or style sheet."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def page(site: Site, token: str | None, hosts: Iterable[str]) -> Guard:
    """Build the page's document, and return it with the site's API behind a guard that wants the token."""
    if token is None and not (token := os.environ.get("HABITUS_TOKEN")):
        raise HabitusError("invalid-input", "the settings page needs a token: pass one, or set HABITUS_TOKEN")
    # All is inline, because a browser sends no token with a request for a script or a style sheet.
    style = _read("page.css")
    script = "\n".join([f"const TEXTS = {_read('texts.json')};", *map(_read, SCRIPTS)])
    document = _read("page.html").replace("/* style */", style).replace("/* script */", script)
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    return Guard(site.routes(), document=document, security_policy=policy, token=token, hosts=hosts)
