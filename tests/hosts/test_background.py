"""`habitus.start` and `habitus.testing`."""

import asyncio
import inspect
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
import trio

import habitus
from habitus import HabitusError, Policy
from habitus.testing import Clock, temporary, temporary_background

CONCISE = {"response.verbosity": "concise"}
CONFIG = habitus.Config(approvals=habitus.ApprovalConfig(enabled=True, review="none"), deadline_ms=30_000)


@pytest.fixture
def started(path):
    with habitus.start(path, policy=Policy.personal(), config=CONFIG) as app:
        yield app


def runtime_threads():
    return [thread for thread in threading.enumerate() if thread.name == "habitus"]


def code_of(call, *arguments):
    with pytest.raises(HabitusError) as raised:
        call(*arguments)
    return raised.value.code


def test_one_runtime_serves_sync_code_and_one_loop_after_another(started):
    ada = started.user("ada")
    turn = asyncio.run(ada.begin_turn("from now on be concise", id="1"))
    assert trio.run(turn.complete).counted
    assert asyncio.run(ada.status()).active == started.run(ada.status()).active == CONCISE


@pytest.mark.anyio
async def test_it_starts_runs_and_closes_on_a_loops_own_thread(path):
    with habitus.start(path, policy=Policy.personal()) as app:
        assert app.run(app.user("ada").choose("response.verbosity", "concise")).active == CONCISE
    assert not runtime_threads()


@pytest.mark.anyio
async def test_any_task_may_close_it_and_an_event_stream_then_ends(started):
    events = started.events()
    await started.user("ada").choose("response.verbosity", "concise")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(started.aclose)
        tasks.start_soon(started.aclose)
        assert [event.kind async for event in events] == ["learned"]
    with pytest.raises(HabitusError, match="disposed"):
        await started.user("ada").status()
    assert not runtime_threads()


@pytest.mark.anyio
async def test_a_cancelled_caller_leaves_the_runtime_working(started):
    with anyio.CancelScope() as scope:
        scope.cancel()
        await anext(started.events())
    assert scope.cancelled_caught and (await started.health()).ok


def test_errors_come_out_as_they_are(path):
    async def broken():
        raise RuntimeError("mine")

    with pytest.raises(ValueError, match="mine"), habitus.start(path) as app:
        assert code_of(app.run, app.user("ada").status()) == "policy-denied"
        assert code_of(app.run, app.user("ada").status) == "invalid-input"
        with pytest.raises(RuntimeError, match="mine"):
            app.run(broken())
        raise ValueError("mine")
    assert code_of(app.run, app.health()) == "disposed"


def test_a_start_that_fails_says_why_and_leaves_no_thread(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, but somebody's notes")
    (tmp_path / "notes.db").chmod(0o600)
    assert code_of(habitus.start, tmp_path / "notes.db") == "foreign-database"
    assert not runtime_threads()


def test_the_runtimes_own_thread_is_refused_where_it_would_deadlock(started):
    async def inside():
        return code_of(started.run, started.health()), code_of(started.close)

    assert started.run(inside()) == ("conflict", "conflict")
    assert started.run(started.health()).ok


def test_closing_ends_a_call_that_waits_for_a_human(started):
    waiting = threading.Event()

    async def human(prompt):
        waiting.set()
        await anyio.sleep_forever()

    approvals = started.user("ada").approvals
    call = approvals.decide("bash", {"command": "make docs"}, id="1", session="s", human=human, direct=True)
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(code_of, started.run, call)
        assert waiting.wait(60)
        started.close()
        assert outcome.result(60) == "disposed"


@pytest.mark.parametrize("caller", ["sync", "asyncio", "trio"])
def test_closing_under_load_answers_everyone_and_keeps_what_was_acknowledged(started, path, caller):
    busy, acknowledged = threading.Barrier(5), []

    def write(thread):
        for n in range(100_000):
            choose = started.user(f"{thread}-{n}").choose
            if caller == "sync":
                started.run(choose("response.verbosity", "concise"))
            else:
                anyio.run(choose, "response.verbosity", "concise", backend=caller)
            acknowledged.append(f"{thread}-{n}")
            if n == 1:
                busy.wait(60)

    with ThreadPoolExecutor(4) as pool:
        ends = [pool.submit(code_of, write, thread) for thread in range(4)]
        busy.wait(60)
        started.close()
        assert {end.result(60) for end in ends} <= {"disposed", "unavailable"}
    with habitus.start(path, policy=Policy.personal()) as again:
        assert all(again.run(again.user(name).status()).active == CONCISE for name in acknowledged)


FORK = """
import asyncio, os, signal, sys, habitus

app = habitus.start(sys.argv[1], policy=habitus.Policy.personal())
ada = app.user("ada")
app.run(ada.choose("response.verbosity", "concise"))
if not os.fork():
    signal.alarm(100)  # so that a hung child cannot outlive the test
    for run in (app.run, asyncio.run):
        try:
            run(ada.approvals.check("bash", {"command": "ls"}, id="1", session="s"))
        except habitus.HabitusError as error:
            print(error)
    app.close()
    with habitus.start(sys.argv[1], policy=habitus.Policy.personal()) as own:
        own.run(own.user("bob").choose("response.verbosity", "detailed"))
    sys.exit()
assert os.wait()[1] == 0
print(app.run(app.user("bob").status()).active)
app.run(ada.pause())
"""


def test_a_forked_child_is_told_to_start_its_own_and_exit_closes_a_forgotten_runtime(path):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORK, path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    refusal = "disposed: this runtime was opened before a fork; open one in each process"
    assert (done.stderr, done.returncode) == ("", 0)
    assert done.stdout.splitlines() == [refusal, refusal, "{'response.verbosity': 'detailed'}"]
    with habitus.start(path, policy=Policy.personal()) as app:
        assert app.run(app.user("ada").status()).paused


@pytest.mark.anyio
async def test_a_temporary_runtime_follows_its_clock_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    clock = Clock()
    async with temporary(clock=clock) as app:
        ada = app.user("ada")
        await ada.record_turn("from now on be concise", id="1")
        assert (await ada.overlay()).active == CONCISE and any(tmp_path.iterdir())
        clock.advance(days=400)
        assert (await ada.overlay()).text == ""
    assert not any(tmp_path.iterdir())


def test_a_temporary_background_runtime_takes_the_options_of_start():
    with temporary_background(policy=None) as app:
        assert code_of(app.run, app.user("ada").status()) == "policy-denied"
    assert not runtime_threads()


def test_start_takes_exactly_the_arguments_of_open():
    assert inspect.signature(habitus.start).parameters == inspect.signature(habitus.open).parameters
