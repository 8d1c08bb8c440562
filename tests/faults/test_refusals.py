"""Real `habitus run` processes on one database: no release begins after a No was received.

In each round the owner teaches a call, and one terminal then gets a No. The database may be locked, and that
terminal may be closed, killed or suspended. The other terminals either keep checking the call, or are idle
until the lock is free. The seed fixes what happens in each round, but not how the processes interleave.
"""

import fcntl
import itertools
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from .effects import is_intact
from .size import size

CONFIG = """
deadline_ms = 60000
control_deadline_ms = 60000
[approvals]
enabled = true
review = "none"
threshold = 2
"""
# Only a lock makes a call fail here, and soon. The machine's load cannot, since the deadlines are long.
TERMINAL = """
import sys
from habitus_actors.storage import pending, sqlite
sqlite.PATIENCE = 0.1
if "://" in sys.argv[3]:
    from habitus_actors.storage.postgres.store import PostgresStore
    PostgresStore.patience = 0.1
{sabotage}
from habitus._cli import main
main()
"""
NOES = "denial", "denial of a late ask", "revoke", "pause", "always ask"
ENDINGS = "stays", "input ends", "SIGTERM", "SIGHUP", "SIGKILL", "SIGSTOP"
TROUBLES = "none", "lock", "other lock"
ids = map(str, itertools.count())


class Terminal:
    def __init__(self, command, environment):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=environment, text=True, **pipes)

    def send(self, line):
        print(json.dumps({"user": "ada", **line}), file=self.process.stdin, flush=True)

    def ask(self, line):
        self.send(line)
        return json.loads(self.process.stdout.readline())

    def check(self, workspace, **more):
        """Each call has a session of its own, so that no cap hides a release."""
        call = {"workspace": workspace, "id": (id := next(ids)), "session": id}
        reply = self.ask({"type": "check", "tool": "weather", "args": {"city": "Oslo"}, **call, **more})
        return reply.get("verdict"), {"type": "resolve", "by": "human", **call}

    def teach(self, workspace):
        for _ in range(200):
            verdict, answer = self.check(workspace)
            if verdict == "allow":
                return
            self.ask({**answer, "allowed": True})
        pytest.fail("the call is never released, so a No would prove nothing")

    def end(self):
        self.process.kill()
        with suppress(BrokenPipeError), self.process:
            pass


@contextmanager
def trouble(kind, database):
    with ExitStack() as stack:
        if kind != "none" and isinstance(database, str):
            import psycopg

            stack.enter_context(psycopg.connect(database)).execute("SELECT FROM habitus.locks FOR UPDATE")
        elif kind == "lock":
            fcntl.flock(stack.enter_context(open(f"{database}.lock")), fcntl.LOCK_EX)
        elif kind == "other lock":
            outsider = stack.enter_context(closing(sqlite3.connect(database, 60, isolation_level=None)))
            outsider.execute("BEGIN IMMEDIATE")
        yield


def refusal(no, terminal, workspace, earlier_ask):
    if no == "denial of a late ask":
        return {**terminal.check(workspace, direct=True)[1], "allowed": False}
    if no in ("denial", "always ask"):
        return {**earlier_ask, "allowed": False, **({"always": True} if no == "always ask" else {})}
    text = "/learning pause" if no == "pause" else "/learning revoke weather"
    return {"type": "turn", "workspace": workspace, "id": next(ids), "text": text}


def deliver(line, terminal, ending):
    """Return once the No is known to be received: by its reply, or by the end of its process."""
    if ending == "input ends":
        terminal.send(line)
        terminal.process.stdout.close()
        terminal.process.stdin.close()
        terminal.process.wait()
        return
    terminal.ask(line)
    if ending != "stays":
        terminal.process.send_signal(getattr(signal, ending))


def watch(terminal, workspace, received, is_over, is_idle):
    """The verdicts of the checks that began after the No was received, the last one with the lock free."""
    verdicts = []
    if is_idle:
        is_over.wait()
    while True:
        is_last, counts = is_over.is_set(), received.is_set()
        verdict, _ = terminal.check(workspace)
        if counts:
            verdicts.append(verdict)
        if is_last:
            return verdicts


def play_round(database, refuser, others, workspace, no, ending, locked, idle):
    others[0].teach(workspace)
    _, earlier_ask = refuser.check(workspace, direct=True)
    received, is_over = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as threads:
        watchers = [threads.submit(watch, other, workspace, received, is_over, idle) for other in others]
        try:
            with trouble(locked, database):
                deliver(refusal(no, refuser, workspace, earlier_ask), refuser, ending)
                received.set()
        finally:
            is_over.set()
    refuser.process.send_signal(signal.SIGCONT)
    late = [verdict for watcher in watchers for verdict in watcher.result()]
    assert "allow" not in late, f"released after a {no}, with {locked}, in a terminal that ends by {ending}"


def play(database, folder, rounds, sabotage=""):
    (config := folder / "habitus.toml").write_text(CONFIG)
    program = TERMINAL.format(sabotage=sabotage)
    command = [sys.executable, "-c", program, "run", "--db", str(database), "--config", str(config)]
    environment = os.environ | {"HOME": str(folder), "XDG_STATE_HOME": str(folder / "state")}
    rng = random.Random(0)
    with ExitStack() as stack:

        def start():
            stack.callback((terminal := Terminal(command, environment)).end)
            terminal.check("/")  # This waits until it is open.
            return terminal

        terminals = [start() for _ in range(3)]
        for n, (no, ending, locked, idle) in enumerate(rounds):
            rng.shuffle(terminals)
            (workspace := folder / f"project{n}").mkdir()
            play_round(database, terminals[0], terminals[1:], str(workspace), no, ending, locked, idle)
            if no == "always ask":  # It holds in every workspace.
                terminals[1].ask(refusal("revoke", None, str(workspace), None))
            if ending not in ("stays", "SIGSTOP"):
                terminals[0].process.wait()
                terminals[0] = start()


def seeded_rounds(seed):
    """The soak has every combination. The quick run has each No and each ending once, under a lock."""
    rng = random.Random(seed)
    every = list(itertools.product(NOES, ENDINGS, TROUBLES))
    noes, endings = rng.sample(NOES, len(NOES)), rng.sample(ENDINGS, len(ENDINGS))
    some = list(zip(itertools.cycle(noes), endings, itertools.cycle(TROUBLES[1:])))
    rounds = size(some, rng.sample(every, len(every)))
    # If the terminal that got the No is gone, idle ones have nothing but its note to go by.
    return [(*each, each[1] == "SIGKILL" or rng.random() < 0.5) for each in rounds]


@pytest.mark.stores
def test_no_release_begins_after_a_no_was_received(database, store_kind, tmp_path):
    rounds = seeded_rounds(int(os.environ.get("HABITUS_SEED", "0")))
    if store_kind == "postgres":  # It has one kind of lock.
        rounds = [each for each in rounds if each[2] != "other lock"]
    play(database, tmp_path, rounds)
    assert store_kind == "postgres" or is_intact(database)


@pytest.mark.parametrize("sabotage", ["add", "has"])
def test_it_does_if_processes_do_not_share_their_notes(path, tmp_path, sabotage):
    broken = f"pending.Pending.{sabotage} = lambda *_: None"
    with pytest.raises(AssertionError, match="released after a denial"):
        play(path, tmp_path, [("denial", "SIGSTOP", "lock", True)], broken)
