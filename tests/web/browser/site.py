"""The two ways to serve the page, and what a person does on it."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from habitus.web import settings_page

TOKEN = "s+same"
CONCISE = {"response.verbosity": "concise"}
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def require(program):
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs `{program}` on PATH")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=_OFFLINE)


@contextmanager
def habitus_web(database, port=0):
    """Gives the link that it prints."""
    command = [sys.executable, "-m", "habitus", "web", "--db", database, "--user", "ada", "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, "HABITUS_TOKEN": ""}
    ) as web:
        try:
            yield web.stdout.readline().split()[-1]
        finally:
            web.terminate()


@contextmanager
def mounted(app, *, prefix="/my/settings", **options):
    """Gives the page's address, without the token."""
    page = settings_page(app, **{"user": "ada", "token": TOKEN, **options})
    config = uvicorn.Config(Starlette(routes=[Mount(prefix, page)]), log_config=None, ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def visiting(page, host, **options):
    with mounted(host.app, **options) as address:
        page.goto(f"{address}/#token={TOKEN}")
        expect(page.locator("#preferences")).to_be_visible()
        yield address


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    button(within, name).click()


def add_a_preference(page):
    """Show the keys that are not in use."""
    toggle = page.locator("#preferences [aria-expanded]")
    if toggle.get_attribute("aria-expanded") == "false":
        toggle.click()


def amend(page, control, entry):
    """Press one of an entry's buttons."""
    page.get_by_role("button", name=f"{control}: {entry} #").click()


def choose(page, key, value):
    add_a_preference(page)
    page.get_by_label(key, exact=True).select_option(label=value)
    press(page, f"Apply: {key}")


def show(page, workspace):
    page.get_by_label("Workspace", exact=True).select_option(label=workspace)
    expect(page.locator("[inert]")).to_have_count(0)


def row(page, key):
    return page.locator("#preferences li").filter(has=page.locator(f'[for="choice-{key}"]'))


def wait(page, seconds=5):
    """Leave the page in view, untouched."""
    page.clock.fast_forward(seconds * 1000)
