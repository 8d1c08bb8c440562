import json
import re
from importlib.resources import files

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from habitus import Grant, HabitusError, Policy
from habitus.web import settings_page
from habitus.web._api import _ROUTES
from habitus.web._page import SCRIPTS
from habitus_codecs.catalog import Catalog

pytestmark = pytest.mark.anyio
one_backend = pytest.mark.parametrize("anyio_backend", ["asyncio"])

TOKEN = {"authorization": "Bearer sesame"}
STORE = "api/auto-approval-llm/learning-store"
HERE = {"workspace": "/ws"}
EVERY_ROUTE = [("GET", ""), *((method, path[1:]) for path in _ROUTES for method in _ROUTES[path])]


def client(app, headers=TOKEN, **options):
    """In process, and mounted under a prefix as a host would."""
    page = settings_page(app, **{"user": "ada", "token": "sesame", **options})
    transport = httpx.ASGITransport(Starlette(routes=[Mount("/settings", page)]))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost:8000/settings/", headers=headers)


async def value(request):
    reply = (await request).json()
    assert reply["ok"], reply
    return reply["value"]


async def confirm(owner, command, times=3):
    for n in range(times):
        check = await owner.approvals.check("bash", {"command": command}, id=f"{command} {n}", session="s")
        await owner.approvals.resolve(f"{command} {n}", session="s", allowed=True, by="human")
    return check.key


async def test_the_learning_store_lists_newest_first_and_revokes(app, ada, clock):
    first, old = clock(), await confirm(ada, "make docs")
    clock.advance(seconds=1)
    new = await confirm(ada, "npm run dev", 1)
    others = await confirm(app.user("bob"), "make test", 1)
    web = client(app)
    entries = (await value(web.get(STORE)))["entries"]
    assert [entry["key"] for entry in entries] == [new, old]
    shape = {"workspace": "/ws", "kind": "shell-bash", "skeleton": "make docs", "count": 3}
    assert entries[1].items() >= {"key": old, **shape, "firstAt": first, "lastAt": first}.items()

    assert await value(web.request("DELETE", STORE, json={"key": old})) == {"removed": True}
    assert [(r.kind, r.key) for r in await ada.approvals.audit(1)] == [("learning-revoked", old)]
    assert (await ada.approvals.why("bash", {"command": "make docs"})).verdict == "ask"
    for key in (old, others, "nonsense"):
        assert (await web.request("DELETE", STORE, json={"key": key})).status_code == 404


@one_backend
async def test_a_bad_body_is_refused_and_changes_nothing(app, ada):
    body = json.dumps({"key": await confirm(ada, "make docs", 1)}).encode()

    async def chunked():
        yield body
        yield b" " * 65_536

    web = client(app)
    bad = [b"", b"[]", b"{", b'{"key": 1}', b'{"key": "\xff"}', b"[" * 60_000]
    for content, status in [
        (body.ljust(65_537), 413),
        (chunked(), 413),
        *((content, 400) for content in bad),
    ]:
        response = await web.request("DELETE", STORE, content=content)
        assert (response.status_code, response.json()["ok"]) == (status, False)
    assert (await web.put(STORE)).status_code == 405
    assert len(await ada.approvals.entries()) == 1
    assert (await web.request("DELETE", STORE, content=body.ljust(65_536))).status_code == 200


@one_backend
async def test_every_route_needs_the_token(app, ada):
    await confirm(ada, "make docs", 1)
    for given in (None, "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame", b"Bearer \xe9"):
        web = client(app, {"authorization": given} if given else {})
        for method, path in [*EVERY_ROUTE, ("GET", "unknown")]:
            response = await web.request(method, path, params=HERE)
            assert response.status_code == 401 and "make docs" not in response.text
    assert (await ada.status()).mode == "active"
    web = client(app, {})
    assert (await web.get("", params={"token": "sesame"})).status_code == 200
    assert (await web.get(STORE, params={"token": "sesame"})).status_code == 401


@one_backend
async def test_a_foreign_host_or_origin_is_forbidden_even_with_the_token(app):
    web = client(app, hosts=["Assistant.example", "other.example:444"])
    hosts = ["evil.example", "localhost.evil.example", "localhost@evil.example", "other.example:445", ""]
    origins = ["http://evil.example", "null", "http://localhost:8001", "http://localhost:8000.evil.example"]
    for headers in [{"host": host} for host in hosts] + [{"origin": origin} for origin in origins]:
        for method, path in EVERY_ROUTE:
            assert (await web.request(method, path, headers=headers)).status_code == 403, headers
    assert (await web.get(STORE, headers={"sec-fetch-site": "cross-site"})).status_code == 403
    for host in ("127.0.0.1:1", "[::1]:8000", "assistant.example", "other.example:444"):
        assert (await web.get(STORE, headers={"host": host, "origin": f"https://{host}"})).status_code == 200


@one_backend
async def test_every_reply_carries_the_strict_policy(app):
    for response in [
        await client(app, headers).get(path) for headers in (TOKEN, {}) for path in ("", STORE, "x")
    ]:
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "*" not in policy
        assert response.headers["cache-control"] == "no-store"


@one_backend
async def test_a_guarded_agent_never_learns_to_call_a_route(ada):
    assert (await ada.approvals.why("fetch", {"url": "http://localhost:8000/settings/other"})).counts
    for path in _ROUTES:
        check = await ada.approvals.why("fetch", {"url": f"http://localhost:8000/settings{path}"})
        assert not check.counts and "Habitus's own" in check.reason


async def test_the_controls_act_on_the_scope_that_is_named(app, ada):
    web, choice = client(app), {"key": "response.verbosity", "value": "concise"}
    await value(web.post("api/habitus/choose", params=HERE, json=choice))
    state = await value(web.get("api/habitus/state"))
    assert (state["scope"]["workspace"], state["rows"][0]["lines"][0]["why"]["zh"]) == (
        "/ws",
        "你明确选择了它",
    )
    assert await value(web.get("api/habitus/export", params=HERE)) == json.loads(await ada.export())
    assert (await web.post("api/habitus/forget")).status_code == 400
    await value(web.post("api/habitus/forget", params={**HERE, "preset": "night"}))
    await value(web.post("api/habitus/pause", params=HERE))
    assert (await ada.overlay()).active == {}
    await value(web.post("api/habitus/resume", params=HERE))
    assert (await ada.overlay()).active == {"response.verbosity": "concise"}
    await value(web.post("api/habitus/rollback", params=HERE, json={"key": choice["key"]}))
    assert (await ada.overlay()).active == {}
    safety = await web.post(
        "api/habitus/choose", params=HERE, json={"key": "credentials.access", "value": "x"}
    )
    assert (safety.status_code, safety.json()["error"]) == (400, "forbidden-tier")


@one_backend
async def test_settings_are_one_users_and_the_host_can_lock_them(opened):
    change = {"enabled": True, "threshold": 5}
    async with opened(approvals={"enabled": False}) as app:
        assert await value(client(app).post("api/habitus/settings", json=change)) == {
            **change,
            "locked": False,
        }
        assert not (await app.user("bob").approvals.settings()).enabled
    async with opened(approvals={"enabled": False, "locked": True}) as app:
        assert (await client(app).post("api/habitus/settings", json=change)).status_code == 403
        assert not (await app.user("ada").approvals.settings()).enabled
    assert (await client(app).get(STORE)).status_code == 503


@one_backend
async def test_a_host_can_name_the_user_of_each_request(app, ada):
    async def signed_in(request):
        return request.headers.get("x-user")

    await confirm(ada, "make docs", 1)
    web = client(app, user=signed_in)
    assert len((await value(web.get(STORE, headers={"x-user": "ada"})))["entries"]) == 1
    assert await value(web.get(STORE, headers={"x-user": "bob"})) == {"entries": []}
    assert (await web.get(STORE)).status_code == 403


@one_backend
async def test_a_request_for_another_user_than_the_one_signed_in_changes_nothing(app, ada):
    web = client(app, {**TOKEN, "x-habitus-user": "bob"})
    for method, path in EVERY_ROUTE[1:]:
        response = await web.request(method, path, params=HERE)
        assert (response.status_code, response.json()["cause"]) == (409, "other-user")
    assert (await ada.status()).mode == "active"


@one_backend
async def test_a_request_makes_as_many_reads_with_many_workspaces_as_with_few(app, monkeypatch):
    web, reads, admit = client(app), [], app._gateway._admit

    def counted(*args):
        reads.append(args)
        return admit(*args)

    monkeypatch.setattr(app._gateway, "_admit", counted)
    counts = []
    for workspaces in range(2), range(2, 20):
        for n in workspaces:
            await app.user("ada", workspace=f"/{n}").choose("response.tone", "direct")
        reads.clear()
        await value(web.get("api/habitus/state"))
        await value(web.post("api/habitus/activity"))
        assert len(await value(web.get("api/habitus/places"))) == workspaces.stop + 1
        counts.append(len(reads))
    assert counts[0] == counts[1]


@one_backend
async def test_a_workspace_that_the_policy_closes_is_in_neither_the_menu_nor_the_activity(opened):
    async with opened() as app:
        for workspace in "/ws", "/closed":
            await app.user("ada", workspace=workspace).choose("response.tone", "direct")
    async with opened(policy=Policy(Grant("owner", workspace="/ws"))) as app:
        web = client(app, workspace="/ws")
        for shown in await web.get("api/habitus/places"), await web.post("api/habitus/activity"):
            assert ("/ws" in shown.text, "/closed" in shown.text) == (True, False)


@one_backend
async def test_a_search_finds_each_part_of_a_line_and_counts_nothing(opened):
    async with opened(approvals={"signatures": "wide"}) as app:
        ada = app.user("ada", workspace="/ws")
        keys = [await confirm(ada, command, 1) for command in ("npm ci", "cargo check", "go vet")]
        await confirm(app.user("bob", workspace="/ws"), "npm ci", 1)
        before, web = (await ada.approvals.entries(), await ada.approvals.prompts()), client(app)
        found = await value(web.post("api/habitus/search", json={"text": "npm ci && cargo check"}))
        assert sorted(found) == sorted(keys[:2])
        for command in ("", "'", "\x00", "rm -rf /", "x" * 60_000):
            assert await value(web.post("api/habitus/search", json={"text": command})) == []
        assert (await ada.approvals.entries(), await ada.approvals.prompts()) == before


@one_backend
async def test_there_is_no_page_without_a_token(app, monkeypatch):
    monkeypatch.setenv("HABITUS_TOKEN", "")
    for options in ({}, {"token": ""}, {"token": "two words"}, {"token": "t", "hosts": "a.example"}):
        with pytest.raises(HabitusError, match="invalid-input"):
            settings_page(app, user="ada", **options)
    monkeypatch.setenv("HABITUS_TOKEN", "sesame")
    assert (await client(app, token=None).get(STORE)).status_code == 200


def test_every_text_has_both_languages_with_the_same_fields():
    static = files("habitus.web") / "static"
    texts = json.loads((static / "texts.json").read_text("utf-8"))
    for name, (english, chinese) in texts.items():
        assert not chinese.isascii(), name
        assert set(re.findall(r"\{\w+\}", english or "")) == set(re.findall(r"\{\w+\}", chinese)), name
    script = "".join((static / name).read_text("utf-8") for name in SCRIPTS)
    assert set(re.findall(r'\bt\("([\w.-]+)"', script)) <= set(texts)


@one_backend
async def test_every_key_and_value_has_a_name(app):
    texts = json.loads((files("habitus.web") / "static" / "texts.json").read_text("utf-8"))
    for key, values in app.choices().items():
        assert f"key.{key}" in texts
        if key not in Catalog().keys("T1"):  # The library words those.
            assert {f"{key}={value}" for value in values} <= set(texts)
