"""A process that has the database open forks, as a preloading server does."""

import signal
import subprocess
import sys

import pytest

import habitus
from tests.faults.effects import CONCISE, VERBOSITY

PRELUDE = f"""
import ctypes, os, signal, sys, time, habitus
def start(): return habitus.start(sys.argv[1], policy=habitus.Policy.personal())
def choose(app, user): assert app.run(app.user(user).choose({VERBOSITY!r}, "concise")).counted
def say(word): print(word, flush=True)
choose(app := start(), "parent")
"""


@pytest.fixture
def launch(path):
    """The script's processes end when their input does."""
    launched = []

    def launch(script):
        command = [sys.executable, "-c", PRELUDE + script, path]
        launched.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return launched[-1]

    yield launch
    for process in launched:
        process.communicate(timeout=60)


def chosen(path, *users):
    with habitus.start(path, policy=habitus.Policy.personal()) as app:
        return [app.run(app.user(user).overlay()).active == CONCISE for user in users]


def test_a_worker_loses_nothing_when_its_parent_is_killed(launch, path):
    parent = launch("""
if os.fork():
    time.sleep(60)
choose(own := start(), "before")
say("opened")
input()
choose(own, "after")
say("written")
os.kill(os.getpid(), signal.SIGKILL)
""")
    assert parent.stdout.readline() == "opened\n"
    parent.kill()
    assert parent.wait() == -signal.SIGKILL
    # Were the worker to hold no lock, this would take itself for the last one, and delete the log.
    assert chosen(path, "parent", "before") == [True, True]
    print(file=parent.stdin, flush=True)
    assert parent.stdout.readline() == "written\n"
    assert chosen(path, "after") == [True]


def test_the_parent_works_on_through_forks_in_the_middle_of_its_writes(launch, path):
    parent = launch("""
import threading
writer = threading.Thread(target=lambda: [choose(app, str(n)) for n in range(50)])
writer.start()
while writer.is_alive():
    os.waitpid(os.fork() or os._exit(0), 0)
    time.sleep(0.002)
say(app.run(app.health()).ok)
""")
    assert parent.stdout.readline() == "True\n"
    assert all(chosen(path, *map(str, range(50))))


@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
def test_a_sleeping_child_holds_no_lock_once_the_parent_has_closed(launch, path, fork):
    parent = launch(f"""
if not {fork}():
    os.read(0, 1)
    os._exit(0)
app.close()
""")
    assert parent.wait() == 0
    assert chosen(path, "parent") == [True]


def test_a_child_that_was_forked_behind_pythons_back_is_refused(launch):
    parent = launch("""
from habitus_actors.storage.sqlite import SqliteStore
if not ctypes.PyDLL(None).fork():
    try:
        SqliteStore(app._gateway.engine.writer._store._path)
    except habitus.HabitusError as error:
        say(error.message)
    os._exit(0)
os.wait()
""")
    assert "load the application after the fork" in parent.stdout.readline()
