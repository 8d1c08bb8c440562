"""What `habitus acp` does with bytes, processes and signals."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from habitus._agents.acp import framing, wire
from tests.agents.machine import until
from tests.channel.test_a_no_holds import Terminal, check, locked, unread


@pytest.fixture
def proxy(tmp_path):
    def proxy(*agent, options=()):
        command = [sys.executable, "-m", "habitus", "acp", "--client-asks", *options, "--", *agent]
        env = {"HOME": str(tmp_path), "PATH": os.defpath, "LOGNAME": "ada"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=env, cwd=tmp_path, **pipes)

    return proxy


def test_what_it_does_not_understand_passes_unchanged_and_in_order(proxy):
    chunk = '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"x","n":%d}}}'
    lines = [
        b'{ "jsonrpc":"2.0", "id":1e3, "method":"_own/thing", "_meta":{"big":123456789012345678901} }\r',
        b"not JSON \xff\xfe",
        b"",
        b'[{"method": "session/prompt"}]',
        b'{"id": 1, "method": "session/prompt", "params": {"sessionId": "unknown", "prompt": []}}',
        b'{"id": 2, "method": "session/request_permission", "params": null}',
        b'{"id": 3, "method": "session/new", "params": {"cwd": 7, "sessionId": []}}',
        b'{"method":"x","params":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        json.dumps({"method": "session/update", "params": {"_meta": "é" * 5_000_000}}).encode(),
        *((chunk % n).encode() for n in range(20_000)),
        b"no end of line",
    ]
    with proxy("cat") as process:  # so each line passes in both directions
        assert process.communicate(b"\n".join(lines))[0] == b"\n".join(lines)
    assert process.returncode == 0


def test_a_block_is_added_without_rewriting_the_rest():
    line = b'{"params":{"prompt":[{"_meta":{"n":1.10}}],"_meta":{"big":12345678901234567890}},"id":"\\u0061"}'
    assert bytes(wire.extended(line, ("params", "prompt"), [7])) == line.replace(b"}}]", b"}},7]")


def test_a_command_in_a_notice_is_not_drawn_as_markdown():
    text = json.loads(wire.aside("s", "cat <in:path> ![x](y)"))["params"]["update"]["content"]["text"]
    assert text.strip() == r"cat \<in:path\> !\[x\](y)"


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -KILL $$", -9), ("kill -TERM $$", -15)])
def test_it_exits_as_its_agent_does_though_the_editor_and_a_child_stay(proxy, script, status):
    with proxy("sh", "-c", f"exec 3<&0; cat <&3 & echo last words; echo grumble >&2; {script}") as process:
        assert process.wait() == status
        assert process.stdout.read() == b"last words\n"
        assert process.stderr.readline() == b"grumble\n"


def test_a_signal_reaches_the_agent(proxy):
    agent = "import signal, sys; signal.signal(15, lambda *_: sys.exit(5)); print('up', flush=True); input()"
    with proxy(sys.executable, "-c", agent) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 5


def test_a_missing_agent_is_named(proxy):
    with proxy("no-such-agent") as process:
        assert b"no-such-agent could not be started" in process.communicate()[1]
    assert process.returncode == 2


def test_a_line_of_any_length_passes_in_bounded_memory(proxy):
    def peak():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) // 1024

    def write(mebibytes):
        process.stdin.writelines([*[b"x" * 2**20] * mebibytes, b"\n"])
        process.stdin.flush()

    with proxy("cat") as process:
        peaks = []
        for mebibytes in (20, 200):
            (writer := threading.Thread(target=write, args=(mebibytes,))).start()
            assert len(process.stdout.readline()) == mebibytes * 2**20 + 1
            writer.join()
            peaks.append(peak())
    assert peaks[1] - peaks[0] < 50


def test_a_line_of_ours_waits_for_the_end_of_a_long_one(tmp_path):
    with open(tmp_path / "out", "wb") as file:
        writer = framing.LineWriter(file.fileno())
        writer.add_piece(framing.Piece(b"long "))
        writer.add_line(b"ours")
        writer.add_piece(framing.Piece(b"line\n"))
        writer.flush()
    assert (tmp_path / "out").read_bytes() == b"long line\nours\n"


@pytest.mark.parametrize("deaf", ["", "trap '' INT PIPE;"], ids=["an agent that obeys", "one that does not"])
def test_ctrl_c_ends_it_though_the_editor_has_stalled(proxy, deaf):
    with proxy("sh", "-c", f"{deaf} while :; do echo a few more words; done 2>&-") as process:
        until(lambda: unread(process.stdout) > 30_000)
        process.send_signal(signal.SIGINT)
        assert process.wait() < 0


# It opens a session, asks about `make docs` on each `ask`, and repeats any answer. It exits on `exit`.
AGENT = """
import json, os, sys
options = [{"optionId": kind, "kind": kind} for kind in ("allow_once", "allow_always", "reject_once")]
for m in map(json.loads, sys.stdin):
    if m.get("method") == "session/new":
        m = {"id": m["id"], "result": {"sessionId": "s"}}
    elif m.get("method") == "ask":
        call = {"toolCallId": m["call"], "kind": "execute", "rawInput": {"command": "make docs", "cwd": "/"}}
        params = {"sessionId": "s", "toolCall": call, "options": options[m["from"] :]}
        m = {"id": m["call"], "method": "session/request_permission", "params": params}
    elif m.get("method") == "exit":
        os._exit(0)
    print(json.dumps(m), flush=True)
"""
NO = {"id": "c", "result": {"outcome": {"outcome": "selected", "optionId": "reject_once"}}}


def send(process, *messages):
    process.stdin.write(b"".join(json.dumps(m).encode() + b"\n" for m in messages))
    process.stdin.flush()


def exchange(process, message):
    send(process, message)
    return json.loads(process.stdout.readline())


@pytest.fixture
def asking(proxy, path, tmp_path):
    """A proxy with `make docs` learned, whose editor is showing a forced question about it."""

    def asking(deadline_ms=60_000):
        with Terminal(path) as terminal:
            terminal.learn()
        config = f'deadline_ms = {deadline_ms}\n[approvals]\nenabled = true\nthreshold = 2\nreview = "none"\n'
        (file := tmp_path / "acp.toml").write_text(config)
        process = proxy(sys.executable, "-c", AGENT, options=("--db", path, "--config", file))
        exchange(process, {"id": 1, "method": "session/new", "params": {"cwd": "/"}})
        assert exchange(process, {"method": "ask", "call": "c", "from": 2})["id"] == "c"
        until(lambda: os.path.exists(f"{path}-wal"))
        return process

    return asking


@pytest.mark.parametrize("end", ["the agent exits", "the editor leaves", "SIGHUP", "SIGTERM", "SIGINT"])
def test_a_no_just_before_the_end_holds_and_no_log_is_left(asking, path, end):
    with asking() as process:
        process.send_signal(signal.SIGSTOP)  # so that the No is still in the pipe when the end comes
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        send(process, *[{"method": "exit"}] * (end == "the agent exits"), NO)
        if end == "the editor leaves":
            process.stdout.close()
            process.stdin.close()
        elif end.startswith("SIG"):
            process.send_signal(signal.Signals[end])
        process.send_signal(signal.SIGCONT)
        process.wait()
    assert not os.path.exists(f"{path}-wal")
    with Terminal(path) as terminal:
        assert terminal.ask(check("next"))["verdict"] == "ask"


def test_it_relays_while_the_store_hangs_and_the_no_holds(asking, path):
    with asking(deadline_ms=100) as process, locked(path):
        assert exchange(process, {"method": "ask", "call": "d", "from": 0})["id"] == "d"
        assert exchange(process, NO) == NO
        assert exchange(process, {"method": "other"}) == {"method": "other"}
    with Terminal(path) as terminal:
        assert terminal.ask(check("next"))["verdict"] == "ask"


def test_a_prompt_that_cannot_take_an_overlay_still_reaches_the_agent(proxy):
    prompt = b'{"id":3,"method":"session/prompt","\xff":0,"params":{"sessionId":"s","prompt":[]}}\n'
    choice = {"sessionId": "s", "prompt": [{"type": "text", "text": "/feedback verbosity concise"}]}
    with proxy("sh", "-c", """read line; echo '{"id":1,"result":{"sessionId":"s"}}'; exec cat""") as process:
        exchange(process, {"id": 1, "method": "session/new", "params": {"cwd": "/"}})
        exchange(process, {"id": 2, "method": "session/prompt", "params": choice})
        process.stdin.write(prompt)
        process.stdin.close()
        assert process.stdout.read().endswith(prompt)
    assert process.returncode == 0


def test_the_benchmark_runs():
    command = [sys.executable, "-m", "benchmarks.proxy", "--tiny"]
    assert "A streamed message" in subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
