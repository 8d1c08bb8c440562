"""examples/fastapi_assistant.py, used through its pages, with its real MCP server."""

import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from examples.fastapi_assistant import create
from habitus_actors.preferences import actor

TOKEN = "a-token-for-these-tests-only"


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("ASSISTANT_DATA", str(tmp_path))
    monkeypatch.setenv("HABITUS_TOKEN", TOKEN)


class Tab:
    """One user's view of the service. `buttons` is where the pending buttons post to, if there are any."""

    def __init__(self, client, user):
        self.client, self.headers = client, {"Cookie": f"user={user}"}
        self.reload()

    def reload(self):
        self.html = self.client.get("/", headers=self.headers).raise_for_status().text
        self.buttons = next(iter(re.findall(r"/press/\w+", self.html)), None)
        return unescape("".join(re.findall(r"(?s)<pre>(.*?)</pre>", self.html)))

    def post(self, path, **form):
        response = self.client.post(path, data=form, headers=self.headers, follow_redirects=False)
        assert response.status_code == 303
        return self.reload()

    def say(self, text):
        return self.post("/say", text=text)

    def press(self, button):
        return self.post(self.buttons, button=button)


@pytest.fixture
def client(environment):
    with TestClient(create(), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def ada(client):
    return Tab(client, "ada")


def test_yes_counts_no_resets_and_always_releases_for_that_user_alone(client, ada):
    for button, count in [("yes", 0), ("no", 1), ("always", 0)]:
        assert f"{count} of 3" in ada.say("light hall")
        assert ("is on" in ada.press(button)) == (button != "no")
    assert ada.say("light hall") == "The light in the hall is on."
    assert "0 of 3" in ada.say("light attic") and "0 of 3" in Tab(client, "bob").say("light hall")


def test_always_does_not_release_a_destructive_tool(ada):
    for _ in range(2):
        assert "never learned" in ada.say("unlock front")
        assert ada.press("always") == "The front door is unlocked."


def test_typing_drops_the_buttons_and_teaches_nothing_but_a_command_leaves_them(ada):
    ada.say("light hall")
    ada.press("yes")
    ada.say("light hall")
    old = ada.buttons
    assert "Learning is active" in ada.say("/learning status") and ada.buttons == old
    assert ada.say("never mind") == "Hello, and welcome!" and not ada.buttons
    assert "1 of 3" in ada.say("light hall")
    assert "1 of 3" in ada.post(old, button="always") and ada.buttons


def test_nobody_presses_anothers_buttons_and_text_stays_text(client, ada):
    assert "<b>" in ada.say("light <b>") and "<b>" not in ada.html
    assert Tab(client, "bob").post(ada.buttons, button="always") == ""
    assert client.post(ada.buttons, data={"button": "yes"}).status_code == 401
    assert ada.press("yes") == "The light in the <b> is on." and "<b>" not in ada.html


def test_an_offer_follows_the_reply_and_the_mounted_page_shows_each_user_their_own(client, ada):
    assert "Reply /learning yes" in ada.say("What is new? And from now on keep it short")
    ada.say("/learning yes")
    assert ada.say("hello") == "Hi."
    mine, bobs, nobodys = (
        client.get(
            "/settings/api/habitus/export", headers={"Cookie": who, "Authorization": f"Bearer {TOKEN}"}
        )
        for who in ("user=ada", "user=bob", "")
    )
    assert (mine.status_code, bobs.status_code) == (200, 200) and nobodys.status_code in (401, 403)
    assert "concise" in mine.text and "concise" not in bobs.text


def test_a_crashed_actor_fails_no_later_request(ada, monkeypatch, caplog):
    ada.say("from now on be concise")
    with monkeypatch.context() as patch:
        patch.setattr(actor, "decide", lambda *arguments: 1 / 0)
        ada.say("hello")
    assert "crashed" in caplog.text
    assert ada.say("hello") == "Hi."


@contextmanager
def worker():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, port = listener.fileno(), listener.getsockname()[1]
        command = [sys.executable, "-m", "uvicorn", "examples.fastapi_assistant:create", "--factory"]
        process = subprocess.Popen([*command, "--fd", str(fd)], pass_fds=[fd], cwd=Path(__file__).parents[2])
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            yield Tab(client, "ada"), process
    finally:
        process.terminate()
        process.wait(60)


def test_buttons_outlive_a_killed_process_and_count_once_when_pressed_in_two_workers():
    with worker() as (tab, process):
        tab.say("light hall")
        process.kill()
    with worker() as (one, _), worker() as (two, _), ThreadPoolExecutor() as pool:
        assert one.buttons == two.buttons == tab.buttons
        list(pool.map(lambda tab: tab.press("yes"), [one, two]))
        assert one.reload() == "The light in the hall is on."
        assert "1 of 3" in two.say("light hall")
