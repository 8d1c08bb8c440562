import json
import resource
import subprocess
import sys
from pathlib import Path


def test_input_past_each_limit_is_refused_within_a_cap_on_memory_and_time():
    done = subprocess.run([sys.executable, Path(__file__).with_name("oversized.py")], capture_output=True)
    assert done.returncode == 0, done.stderr
    outcomes = {name: value for line in done.stdout.splitlines() for name, value in json.loads(line).items()}
    expected = {
        "invalid-scope": ("user", "workspace", "preset"),
        "invalid-input": ("id", "session", "key", "value", "revoked key"),
        "abstain": ("message", "blank message"),
        "command": ("chat command",),
    }
    named = {name: outcome for outcome, names in expected.items() for name in names}
    assert outcomes == dict.fromkeys(outcomes, "ask") | named


def test_an_endless_channel_line_is_refused_in_bounded_memory(path):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    command = [sys.executable, "-m", "habitus", "run", "--db", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, preexec_fn=capped) as run:
        for _ in range(300):
            run.stdin.write(b"x" * 2**20)
        output, _ = run.communicate(b'\n{"type": "overlay", "user": "ada"}\n')
    refusal, answer = map(json.loads, output.splitlines())
    assert ("1 MiB" in refusal["message"], answer["ok"]) == (True, True)
