"""examples/fastapi_service.py, where a task group in a web server is known to go wrong."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from examples.fastapi_service import service
from habitus_actors.preferences import actor

TOKEN = "a-token-for-these-tests-only"
ADA, BOB = {"Cookie": "session=demo-ada"}, {"Cookie": "session=demo-bob"}


@pytest.fixture(autouse=True)
def environment(monkeypatch, path):
    monkeypatch.setenv("ASSISTANT_DB", str(path))
    monkeypatch.setenv("HABITUS_TOKEN", TOKEN)


@pytest.fixture
def client(anyio_backend, environment, monkeypatch):
    monkeypatch.setattr(service.router, "routes", list(service.routes))  # each lifespan mounts a page
    with TestClient(service, base_url="http://localhost", backend=anyio_backend) as client:
        yield client


def say(client, user, text):
    response = client.post("/chat", json={"text": text}, headers=user)
    assert response.status_code == 200
    return response.json()["reply"]


def test_a_404_stays_a_404(client):
    say(client, ADA, "from now on be concise")
    codes = [client.get("/preferences/response.verbosity", headers=who).status_code for who in (BOB, {}, ADA)]
    assert codes == [404, 401, 200]


def test_a_crashed_actor_fails_no_later_request(client, monkeypatch, caplog):
    say(client, ADA, "from now on be concise")
    with monkeypatch.context() as patch:
        patch.setattr(actor, "decide", lambda *arguments: 1 / 0)
        assert say(client, ADA, "hello") == "Certainly, gladly!"
    assert "crashed" in caplog.text
    assert say(client, ADA, "hello") == "Done."


def test_the_mounted_page_shows_each_user_their_own(client):
    say(client, ADA, "from now on be concise")
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    ada, bob, nobody = (
        client.get("/settings/api/habitus/export", headers=who | bearer) for who in (ADA, BOB, {})
    )
    assert (ada.status_code, bob.status_code) == (200, 200) and nobody.status_code in (401, 403)
    assert "concise" in ada.text and "concise" not in bob.text


@contextmanager
def worker():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, port = listener.fileno(), listener.getsockname()[1]
        command = [sys.executable, "-m", "uvicorn", "examples.fastapi_service:service", "--fd", str(fd)]
        process = subprocess.Popen(command, pass_fds=[fd], cwd=Path(__file__).parents[2])
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            yield client
    finally:
        process.terminate()
        process.wait(60)


def test_two_workers_share_one_database():
    with ExitStack() as stack:
        one, two = stack.enter_context(worker()), stack.enter_context(worker())
        for client in (one, two):
            assert say(client, ADA, "hello") == "Certainly, gladly!"
        say(one, ADA, "from now on be concise")
        assert [say(two, who, "hello") for who in (ADA, BOB)] == ["Done.", "Certainly, gladly!"]
        say(two, ADA, "/learning forget confirm")
        assert say(one, ADA, "hello") == "Certainly, gladly!"
