"""The page as hosts deploy it."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

import habitus
from tests.cli.live import hosting
from tests.web.browser.site import (
    CONCISE,
    TOKEN,
    choose,
    habitus_web,
    mounted,
    press,
    require,
    row,
    visiting,
    wait,
)

NGINX = """
daemon off; pid nginx.pid; events {{}}
http {{
    access_log access.log;
    client_body_temp_path tmp; proxy_temp_path tmp;
    fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location /assistant/ {{
            proxy_pass {upstream}/;
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""


def test_on_postgresql(page, postgres_url):
    with hosting(postgres_url) as host, habitus_web(postgres_url) as link:
        for command in ("make docs", "git push origin one", "git push origin two"):
            host.confirm(command)
        page.goto(link)
        expect(page.locator(".total")).to_have_text(["0 prompts saved", "9 asked"])
        choose(page, "Length", "Concise")
        page.get_by_role("searchbox").fill("git push origin two")
        expect(page.locator(".entries li")).to_have_count(1)
        page.locator(".entries button.danger").click()
        expect(page.get_by_role("status")).to_contain_text("Revoked")
        assert [host.check(f"git push origin {to}").verdict for to in ("one", "two")] == ["allow", "ask"]
        assert host.active() == CONCISE

        press(page, "Forget")
        press(page.get_by_role("dialog"), "Forget")
        expect(page.get_by_role("status")).to_contain_text("may still hold the deleted bytes")
        assert host.active() == {}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        verdict = json.dumps({"decision": "ALLOW", "risk_level": "LOW", "reason": "It builds the docs."})
        body = json.dumps({"choices": [{"message": {"content": verdict}, "finish_reason": "stop"}]}).encode()
        self.send_response(self.server.status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.status = 200
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_with_a_reviewer_that_starts_to_fail(page, path, endpoint):
    reviewer = habitus.ReviewerConfig(base_url=f"http://127.0.0.1:{endpoint.server_port}/v1", model="m")
    with hosting(path, review="required", reviewer=reviewer, review_timeout_ms=10_000) as host:
        host.confirm("make docs")
        assert host.check("make docs").learned
        with visiting(page, host):
            expect(page.locator(".entries .badge")).to_have_text("Runs unasked")
            expect(page.locator(".activity li").first).to_contain_text("Ran unasked")
            expect(page.locator(".activity")).not_to_contain_text("unreviewed")
            endpoint.status = 401
            assert host.check("make docs").verdict == "ask"
            wait(page)
            expect(page.locator("#obstacle")).to_contain_text("the reviewer is failing")


def test_beside_a_host_whose_reviewer_is_its_own_object(page, path):
    async def reviewer(request):
        return habitus.Review("ALLOW", "LOW", "It builds the docs.")

    with hosting(path, review="required", options={"reviewer": reviewer}) as host, habitus_web(path) as link:
        host.confirm("make docs")
        assert host.check("make docs").learned
        page.goto(link)
        expect(page.locator(".entries .badge")).to_have_text("Runs unasked")
        expect(page.locator("#obstacle")).to_have_count(0)


class OwnMemory:
    def __init__(self):
        self.proposed, self.ended = [], []

    async def propose(self, proposal):
        self.proposed.append(proposal.id)

    async def cancel(self, id, reason):
        return "cancelled"

    async def results(self, limit):
        return self.ended

    async def acknowledge(self, id, status):
        self.ended = []


def test_with_a_hosts_own_memory_it_says_where_to_answer(page, path):
    memory = OwnMemory()
    with hosting(path, options={"memory": memory}) as host:
        host.propose_memory()
        with visiting(page, host):
            expect(row(page, "memory.retention")).to_contain_text("Approve or reject it there")
            expect(page.locator("#questions")).to_have_count(0)
            memory.ended = [habitus.ProposalResult(memory.proposed[0], "confirmed", "record-1")]
            host.run(host.app.maintain())
            wait(page)
            expect(row(page, "memory.retention")).to_contain_text("Confirmed")
            expect(row(page, "memory.retention")).to_contain_text("delete it there")
            expect(page.locator("#memory")).to_have_count(0)


@contextmanager
def https_proxy(folder, upstream):
    """nginx, which takes /assistant off the path. It inherits a socket that listens already."""
    nginx = require("nginx")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        [require("openssl"), "req", "-x509", *key.split()], cwd=folder, check=True, capture_output=True
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        listener.setblocking(False)
        (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
        command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, pass_fds=[fd], env={"NGINX": f"{fd};"}) as proxy:
            try:
                yield f"https://assistant.localhost:{port}/assistant"
            finally:
                proxy.terminate()


def test_behind_an_https_proxy_under_a_prefix(page, path, tmp_path):
    with hosting(path) as host, ExitStack() as backend:
        host.confirm("git push origin private-branch")
        address = backend.enter_context(mounted(host.app, prefix="/settings", hosts=["assistant.localhost"]))
        with https_proxy(tmp_path, address.removesuffix("/settings")) as public:
            page.goto(f"{public}/settings/#token={TOKEN}")
            choose(page, "Length", "Concise")
            page.get_by_role("searchbox").fill("git push origin private-branch")
            expect(page.locator(".entries")).to_contain_text("covers this call")
            page.locator(".entries button.danger").click()
            expect(page.get_by_role("status")).to_contain_text("Revoked")
            assert page.url == f"{public}/settings/"
            assert (host.active(), host.check("git push origin private-branch").count) == (CONCISE, 0)

            backend.close()  # the proxy now answers 502, in HTML
            wait(page)
            expect(page.locator("#outage")).to_contain_text("cannot be reached")
    log = (tmp_path / "access.log").read_text()
    assert "/assistant/settings/api/habitus/search" in log and "same" not in log and "private" not in log
