"""Bad input, damaged rows, a store that fails, and what the database's bytes may hold."""

import logging
import sqlite3
from contextlib import closing, contextmanager

import pytest

from habitus import HabitusError
from habitus_actors.storage.vaults import Vault
from tests.approvals.agent import ALLOW, Agent, saying
from tests.storage.outside import query, readable

pytestmark = pytest.mark.anyio


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


@contextmanager
def failing(path, table):
    sql(path, f"CREATE TRIGGER outage BEFORE INSERT ON {table} BEGIN SELECT RAISE(ABORT, 'outage'); END")
    yield
    sql(path, "DROP TRIGGER outage")


async def test_a_call_that_cannot_be_read_asks_with_a_reason(using):
    doubling = cyclic = {}
    cyclic["self"] = cyclic
    for _ in range(100):
        doubling = {"a": doubling, "b": doubling}
    bad = [None, "ls", {"a": object()}, cyclic, doubling, {"command": "a" * 2**21}]
    reviewer = saying(ALLOW)
    async with using(reviewer=reviewer, reviewer_decides=True) as agent:
        for call in (
            "",
            "make 'docs",
            "make \0",
            "make \ud800",
            *((t, a) for t in ("bash", "x") for a in bad),
        ):
            decision = await agent.decide(saying(True), call)
            assert (decision.check.reason[:15], decision.counted) == ("never learned: ", False)
    assert all(len(repr(request.arguments)) < 100 for request in reviewer.seen)


async def test_a_hosts_mistake_is_an_error_and_changes_nothing(agent):
    await agent.check(id="open")
    for mistake in ({"allowed": "no"}, {"by": "Human"}, {"edited": None}, {"id": " "}):
        with pytest.raises(HabitusError, match="invalid-input"):
            await agent.resolve(**{"id": "open", **mistake})
    with pytest.raises(HabitusError, match="absolute"):
        await agent.check(cwd="web")
    assert await agent.resolve("open")


@pytest.mark.parametrize(
    "damage",
    [
        None,
        {"count": "many"},
        {"count": -1},
        {"lastAt": 9 * 10**12},
        {"firstAt": 9 * 10**12},
        {"key": "other"},
    ],
    ids=str,
)
async def test_a_damaged_entry_asks_and_starts_again(agent, path, damage):
    await agent.confirm()
    [(alias, key, sealed)] = query(path, "SELECT alias, key, body FROM keys JOIN entries ON vault = alias")
    vault = Vault(alias, key)
    spoiled = vault.seal(vault.require(sealed, dict) | damage) if damage else b"\xff\x00"
    sql(path, f"UPDATE entries SET body = x'{spoiled.hex()}'")
    check = await agent.check()
    assert (check.verdict, "damaged" in check.reason) == ("ask", True)
    assert await agent.resolve()
    assert await agent.counts() == {"make docs": 1}


@pytest.mark.parametrize("table", ["pins", "sessions"])
async def test_a_damaged_call_or_session_asks_and_spares_the_others(agent, path, table):
    await agent.confirm()
    await agent.check(id="hit")
    sql(path, f"UPDATE {table} SET body = x'ff00'")
    assert await agent.verdict(id="hit" if table == "pins" else None) == "ask"
    assert await Agent(agent.app, session="another").verdict() == "allow"


async def test_damaged_settings_switch_learning_off(agent, path):
    await agent.approvals.configure(threshold=3)
    await agent.confirm()
    sql(path, "UPDATE choices SET body = x'ff00'")
    assert (await agent.check()).reason == "approval learning is off"


async def test_what_cannot_be_audited_is_not_granted_then_or_later(agent, path):
    await agent.confirm()
    with failing(path, "audit"):
        check = await agent.check(id="hit")
        assert (check.verdict, check.degraded) == ("ask", "unavailable")
    assert [await agent.verdict(id="hit"), await agent.verdict()] == ["ask", "allow"]


async def test_a_reviewers_allow_that_cannot_be_audited_is_not_granted(using, path):
    async def unsure(prompt):
        await prompt.advice()

    async with using(reviewer=saying(ALLOW), reviewer_decides=True) as agent:
        assert (await agent.decide(unsure)).allowed
        with failing(path, "audit"):
            decision = await agent.decide(unsure)
    assert (decision.allowed, decision.degraded) == (False, "unavailable")


async def test_an_outage_loses_no_deny_and_no_denial(agent, path):
    await agent.confirm()
    with failing(path, "pins"):
        assert await agent.verdict("sudo ls") == "deny"
        decision = await agent.decide(saying(False))
        assert (decision.allowed, decision.by, decision.degraded) == (False, "human", "unavailable")
    assert (await agent.check()).reason == "0 of 3 confirmations"


MARKED = [
    "API_TOKEN=marker ./sync.sh",
    "TOKEN=marker",
    "tool -pmarker --password=marker marker",
    "git commit -m 'marker words'",
    "git checkout -b marker && git push origin main",
    "grep -rn marker src/marker.py > marker.log",
    "cd marker && curl https://marker:marker@marker.example/marker?marker",
    "pip install marker",
    "npm run dev -- --port marker",
    "marker/run.sh marker",
    "rm -r marker",
    "sudo marker",
    "echo $marker # marker",
    ("pwsh", {"command": "Get-Content -Path marker"}),
    ("bash", {"command": "make", "env": {"marker": "marker"}, "description": "marker"}),
    ("email", {"to": "marker@example.com", "body": {"marker": ["marker"]}, "marker@example.com": 1}),
]


async def test_no_argument_value_is_stored_logged_or_reported(using, path, caplog):
    caplog.set_level(logging.DEBUG)
    said = []
    async with using(shell="extended", threshold=2, reviewer=saying(ALLOW)) as agent:
        agent, events = Agent(agent.app, session="marker"), agent.app.events()
        for n, call in enumerate(MARKED * 3):
            said.append(
                await agent.decide(saying(True), call, f"marker-{n}", cwd="/ws/marker", reason="marker")
            )
        said += [await agent.approvals.entries(), await agent.approvals.audit()]
        stored = readable(path)
    said += [event async for event in events]
    assert sum(getattr(each, "by", None) == "learned" for each in said) >= 10
    assert b"git commit -m <text>" in stored
    assert b"marker" not in stored.lower()
    assert "marker" not in repr(said) + caplog.text


async def test_erase_leaves_no_skeleton_or_workspace_in_the_bytes(using, path):
    async with using() as agent:
        agent = Agent(agent.app, workspace="/srv/private-project")
        await agent.confirm("make private-target")
        await agent.check("make private-target")
        await agent.owner.erase()
        assert b"private-" not in readable(path)
