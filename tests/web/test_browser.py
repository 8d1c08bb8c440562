"""The page in real headless Chromium, beside a live host."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from habitus.web import settings_page
from tests.cli.live import HOSTILE, HOSTILE_SHOWN, hosting

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CONCISE = {"response.verbosity": "concise"}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A script error, an alert or a breach of the content security policy fails the test."""
    page, faults = browser.new_page(locale="en-US"), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "console", lambda message: "Failed to load resource" in message.text or faults.append(message.text)
    )
    yield page
    page.close()
    assert faults == []


@contextmanager
def habitus_web(path):
    command = [sys.executable, "-m", "habitus", "web", "--db", path, "--user", "ada", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, "HABITUS_TOKEN": ""}
    ) as web:
        try:
            yield web.stdout.readline().split()[-1]
        finally:
            web.terminate()


@contextmanager
def mounted(app, **options):
    site = Starlette(
        routes=[Mount("/my/settings", settings_page(app, user="ada", token="s+same", **options))]
    )
    server = uvicorn.Server(uvicorn.Config(site, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/my/settings"
        finally:
            server.should_exit = True
            thread.join()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_live_host_sees_a_revoke_a_threshold_a_language_and_a_forget(page, path):
    here = {"workspace": HOSTILE}
    with hosting(path) as host, habitus_web(path) as link:
        host.say("From now on, be concise.", **here)
        for command in ("make docs", "make test"):
            host.confirm(command, **here)
        page.goto(link)
        expect(page.locator(".entries li")).to_have_count(2)
        assert link.startswith("http://127.0.0.1:") and "token" not in page.url
        expect(page.locator(".entries bdi")).to_have_text([HOSTILE_SHOWN] * 2)
        expect(page.locator("#scope option")).to_have_text([HOSTILE_SHOWN])
        assert page.locator("img").count() == 0

        press(page, "Revoke: make docs")
        expect(page.locator(".entries code")).to_have_text(["make test"])
        assert [host.check(c, **here).verdict for c in ("make docs", "make test")] == ["ask", "allow"]

        page.get_by_label("Confirmations needed").select_option("5")
        expect(page.locator(".entries")).to_contain_text("Confirmed 3 of 5")
        assert host.check("make test", **here).reason == "3 of 5 confirmations"

        page.get_by_role("switch").press("Space")
        expect(page.locator("#enabled-hint")).to_contain_text("Off.")
        expect(page.get_by_role("switch")).to_be_focused()
        assert host.check("make test", **here).reason == "approval learning is off"

        page.get_by_label("Language", exact=True).select_option("zh-CN")
        press(page, "Apply: Language")
        expect(page.get_by_role("meter")).to_have_count(2)
        assert host.active(**here) == {**CONCISE, "response.language": "zh-CN"}

        press(page, "中文")
        page.reload()
        expect(page.get_by_role("heading", name="确认制学习")).to_be_visible()
        expect(page.locator("html")).to_have_attribute("lang", "zh-CN")

        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        press(page, "遗忘")
        expect(page.get_by_role("dialog")).to_contain_text(HOSTILE_SHOWN)
        press(page, "取消")
        assert len(host.active(**here)) == 2
        press(page, "遗忘")
        page.get_by_role("dialog").get_by_role("button", name="遗忘").click()
        expect(page.get_by_role("status")).to_contain_text("已遗忘")
        expect(page.get_by_role("meter")).to_have_count(0)
        assert host.active(**here) == {}

        with hosting(path, locked=True):  # the host restarts with another config
            page.reload()
            expect(page.get_by_role("switch")).to_be_disabled()


def test_keep_turns_an_inferred_preference_into_a_choice(page, path):
    with hosting(path) as host, mounted(host.app, workspace="/ws") as link:
        for _ in range(6):
            host.say("Could you tell me what the weather is like today?")
        page.goto(f"{link}/#token=s+same")
        press(page, "Keep: English")
        expect(page.get_by_role("button", name="Keep: English")).to_have_count(0)
        records = host.run(host.owner().explain())
        assert [(record.value, record.basis) for record in records] == [("en", "explicit")]


def test_mounted_under_a_prefix_it_asks_for_the_token_and_runs_the_other_controls(page, path):
    with hosting(path) as host, mounted(host.app, workspace="/ws") as link:
        for where in ({}, {"workspace": "/other"}):
            host.say("From now on, be concise.", **where)
        host.propose_memory()
        page.goto(link)
        page.get_by_label("Token").fill("wrong")
        press(page, "Unlock")
        expect(page.get_by_role("alert")).to_contain_text("not valid")
        page.goto(f"{link}/#token=s+same")

        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_contain_text("Approved")
        assert host.memories() == ["confirmed"]

        with page.expect_download() as download:
            press(page, "Export")
        assert json.loads(Path(download.value.path()).read_text())["records"][0]["value"] == "concise"

        press(page, "Pause")
        expect(page.get_by_label("Length", exact=True)).to_be_disabled()
        assert (host.active(), host.active(workspace="/other")) == ({}, CONCISE)
        press(page, "Resume")

        page.get_by_label("Workspace").select_option(label="/other")
        expect(page.get_by_role("meter")).to_have_count(1)
        press(page, "Roll back: Length")
        press(page, "Roll back")
        expect(page.get_by_role("status")).to_have_text("Rolled back.")
        assert (host.active(), host.active(workspace="/other")) == (CONCISE, {})
