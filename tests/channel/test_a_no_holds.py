"""What a host has written to `habitus run` is applied however the run ends, and a No does not wait."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
import trio
import trio.testing

from habitus._channel import lanes, lines
from habitus._channel.lanes import Lanes
from tests.agents.machine import until

CONFIG = 'deadline_ms = 60000\n[approvals]\nenabled = true\nthreshold = 2\nreview = "none"\n'
SIGNALS = [signal.SIGHUP, signal.SIGTERM, signal.SIGINT]


def check(id, command="make docs", **more):
    return {"type": "check", "id": id, "session": "s", "tool": "bash", "args": {"command": command}, **more}


def resolve(id, allowed):
    return {"type": "resolve", "id": id, "session": "s", "allowed": allowed, "by": "human"}


def turn(id, text):
    return {"type": "turn", "id": id, "text": text}


def encoded(*messages):
    return b"".join(json.dumps({"user": "ada", **m}).encode() + b"\n" for m in messages)


class Terminal(subprocess.Popen):
    def __init__(self, path, config=CONFIG, start=("-m", "habitus")):
        command = [sys.executable, *start, "run", "--db", path]
        if config is not None:
            if not (file := path.parent.with_name(f"{hash(config)}.toml")).exists():  # it may be being read
                file.write_text(config)
            command += ["--config", file]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, *messages):
        self.stdin.write(encoded(*messages))
        self.stdin.flush()

    def ask(self, message):
        self.send(message)
        return json.loads(self.stdout.readline())

    def learn(self):
        for id in "12":
            self.ask(check(id))
            self.ask(resolve(id, True))
        assert self.ask(check("3"))["verdict"] == "allow"


def unread(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def next_terminal_says(path, message=None):
    with Terminal(path) as terminal:
        return terminal.ask(message or check("next"))


@contextmanager
def locked(path):
    with open(f"{path}.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def test_a_denial_is_applied_though_the_host_reads_no_more(path):
    with Terminal(path) as terminal:
        terminal.learn()
        terminal.stdout.close()
        terminal.send(*[check(f"before {n}", "ls") for n in range(4)], check("x"), resolve("x", False))
    assert terminal.returncode == 1
    assert next_terminal_says(path)["verdict"] == "ask"


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_leaves_no_line_unread_and_no_log(path, number):
    with Terminal(path) as terminal:
        terminal.learn()
        terminal.send_signal(signal.SIGSTOP)  # so that the lines are still in the pipe when the signal comes
        os.waitid(os.P_PID, terminal.pid, os.WSTOPPED)
        terminal.send(turn("m", "From now on, be concise."), check("x"), resolve("x", False))
        terminal.send_signal(number)
        terminal.send_signal(signal.SIGCONT)
        assert [json.loads(reply)["ok"] for reply in terminal.stdout] == [True] * 3
        assert terminal.wait() == (130 if number == signal.SIGINT else -number)
    assert not os.path.exists(f"{path}-wal")
    assert next_terminal_says(path)["verdict"] == "ask"
    assert next_terminal_says(path, {"type": "overlay"})["active"] == {"response.verbosity": "concise"}


def test_a_denial_outlives_a_hangup_while_the_database_is_locked(path):
    with Terminal(path) as terminal:
        terminal.learn()
        with locked(path):
            terminal.send(check("slow", "ls"), check("x", direct=True), resolve("x", False))
            until(lambda: not unread(terminal.stdin))
            terminal.send_signal(signal.SIGHUP)
        assert terminal.wait() == -signal.SIGHUP
    assert next_terminal_says(path)["verdict"] == "ask"


def test_a_denial_behind_a_line_that_waits_for_the_lock_outlives_a_kill(path):
    with Terminal(path) as terminal:
        terminal.learn()
        with locked(path):
            terminal.send(check("slow", "ls"), check("x", direct=True), resolve("x", False))
            until(lambda: list(Path(f"{path}.pending").glob("[!.]*")))
            terminal.kill()
    assert next_terminal_says(path)["verdict"] == "ask"


def test_ctrl_c_ends_a_run_whose_reader_has_stalled(path):
    with Terminal(path) as terminal:
        terminal.learn()
        fcntl.fcntl(terminal.stdout, fcntl.F_SETPIPE_SZ, 4096)
        terminal.send(*[{"type": "overlay"}] * 1500, check("x"), resolve("x", False))
        until(lambda: unread(terminal.stdout))
        terminal.send_signal(signal.SIGINT)
        assert terminal.wait() == 130
    assert next_terminal_says(path)["verdict"] == "ask"


def test_a_refusal_needs_no_check_before_it(path):
    with Terminal(path) as terminal:
        terminal.learn()
        assert terminal.ask(check("x") | {"type": "refuse"})["ok"]
        assert terminal.ask(check("y"))["verdict"] == "ask"


# A `habitus run` in which reading any call takes until the file that is named first exists.
SLOW_READER = """
import os, sys, time
from habitus._cli import main
from habitus_codecs.calls import CallReader

def read(*args, gate=sys.argv.pop(1), real=CallReader.read, **options):
    while not os.path.exists(gate):
        time.sleep(0.01)
    return real(*args, **options)

CallReader.read = read
main()
"""


@pytest.mark.parametrize("ending", ["stored", "killed"])
@pytest.mark.parametrize(
    "denial",
    [[check("x") | {"type": "refuse"}], [check("first", "ls"), check("x"), resolve("x", False)]],
    ids=["the reader is loading", "lines are queued"],
)
def test_no_other_process_releases_a_call_while_a_denial_is_on_its_way(path, denial, ending):
    gate = path.parent.with_name("gate")
    with Terminal(path) as other, Terminal(path, start=("-c", SLOW_READER, gate)) as slow:
        try:
            other.learn()
            slow.ask({"type": "overlay"})
            slow.send(*denial)
            until(lambda: list(Path(f"{path}.pending").glob(".coming-*")))
            assert other.ask(check("meanwhile"))["verdict"] == "ask"
            if ending == "killed":
                slow.kill()
                slow.wait()
        finally:
            gate.touch()
        if ending == "stored":
            assert all(json.loads(slow.stdout.readline())["ok"] for _ in denial)
        # A denial that got no reply is the host's to send again. A dead process blocks no release.
        assert other.ask(check("after"))["count"] == (0 if ending == "stored" else 2)
        assert not list(Path(f"{path}.pending").glob(".coming-*"))


class Library:
    """Takes the place of the library. The message with the id `slow` takes a minute."""

    def __init__(self):
        self.got, self.replies, self.patience = [], [], 10

    def is_held_up(self, message):
        return message.id == "slow"

    def announcing(self, no):
        return nullcontext()

    async def apply(self, queued):
        self.got.append((trio.current_time(), queued[0]))
        await trio.sleep({"slow": 60, "loading": 5}.get(queued[0].id, 0.01))
        return [{"ok": True}]

    async def play(self, *messages, **options):
        self.lanes = Lanes(**options)
        for line in encoded(*messages).splitlines():
            message = lines.parse(line)
            self.lanes.submit(message, lambda reply, id=message.id: self.replies.append(id))
        self.lanes.close()
        await self.lanes.serve(self)


def play(*messages, **options):
    async def main():
        await library.play(*messages, **options)

    library = Library()
    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
    return library


NOES = {
    "a denial": resolve("no", False),
    "a refusal": check("no") | {"type": "refuse"},
    "a revoke": {"type": "revoke", "id": "no", "key": "0" * 64},
    "a typed revoke": turn("no", "/learning revoke make docs"),
    "a pause": turn("no", "/learning pause"),
}


@pytest.mark.parametrize("no", NOES.values(), ids=NOES)
def test_a_no_passes_a_slow_line_and_the_approvals_that_it_passed_do_not_count(no):
    library = play(check("warm"), check("slow"), resolve("slow", True), no, resolve("later", True))
    at = next(at for at, m in library.got if not isinstance(m, lines.Check))
    assert at < 2 * lanes.HELD_UP
    approvals = [m for _, m in library.got if isinstance(m, lines.Resolve) and m.allowed]
    assert [m.edited for m in approvals][-2:] == [True, False]
    assert library.replies == ["warm", "slow", "slow", "no", "later"]


def test_a_denial_that_passes_its_own_check_takes_the_call_along():
    library = play(check("slow", "ls"), check("x"), resolve("x", False))
    early = library.got[1][1]
    assert (type(early), early.id, early.args) == (lines.Refuse, "x", {"command": "make docs"})


def test_always_allow_is_refused_once_a_denial_has_become_the_last_call():
    library = play(check("slow"), turn("always", "/learning always"), check("x") | {"type": "refuse"})
    assert ([m.id for _, m in library.got if m.id != "slow"], library.replies) == (
        ["x"],
        ["slow", "always", "x"],
    )


def test_a_pause_that_passed_a_resume_is_applied_again_after_it():
    library = play(check("slow"), turn("a", "/learning resume"), turn("b", "/learning pause"))
    said = [m.text.split()[1] for _, m in library.got[1:]]
    assert said == ["pause", "resume", "pause"]
    assert len({m.id for _, m in library.got}) == 4


def test_a_no_keeps_its_place_behind_lines_that_move_and_in_a_log():
    batch = [*(check(str(n)) for n in range(500)), resolve("no", False)]
    assert play(*batch).got[-1][1].id == "no"
    assert [m.id for _, m in play(turn("loading", "Hello"), NOES["a pause"]).got] == ["loading", "no"]
    assert [m.id for _, m in play(check("slow"), resolve("no", False), is_log=True).got] == ["slow", "no"]


def test_a_run_that_gives_up_still_hands_over_each_no():
    async def main():
        async with trio.open_nursery() as tasks:
            tasks.start_soon(
                lambda: library.play(check("slow"), check("a"), resolve("a", False), is_log=True)
            )
            await trio.sleep(1)
            library.lanes.hurry()
        assert trio.current_time() < 12

    library = Library()
    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
    assert [type(m) for _, m in library.got] == [lines.Check, lines.Refuse]
