"""Breaks a copy of the product on purpose, and expects the named tests to notice."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .size import SOAK

ROOT = Path(__file__).parents[2]
PREFERENCES, STORAGE = "actors/habitus_actors/preferences", "actors/habitus_actors/storage"
APPROVALS = "actors/habitus_actors/approvals"
JUDGE, ANSWERS = f"{APPROVALS}/judge.py", f"{APPROVALS}/answers.py"
MODEL = "tests/faults/test_model.py"
UPHEAVALS = "tests/faults/test_upheavals.py"

# What breaks: the file, the sound text, the broken text, and the tests that must fail.
MUTATIONS = {
    "a stale cache is trusted": (f"{STORAGE}/states.py", "if total != sum(", "if False and sum(", MODEL),
    "a write ignores its revision": (
        f"{STORAGE}/states.py",
        "WHERE column6 = coalesce(",
        "WHERE column6 >= 0 * coalesce(",
        MODEL,
    ),
    "a replayed turn counts again": (
        f"{PREFERENCES}/turns.py",
        "receipt = d.receipt(id)\n",
        "receipt = None\n",
        MODEL,
    ),
    "a control cuts off no open turn": (f"{PREFERENCES}/fence.py", "(cutoff=position)", "()", MODEL),
    "a late turn beats a newer choice": (
        f"{PREFERENCES}/evidence.py",
        "mark.position >= topic.explicit.position",
        "True",
        "tests/preferences",
    ),
    "nothing expires": (f"{PREFERENCES}/evidence.py", "h.supported_at <= lapsed", "False", MODEL),
    "a new owner inherits": (f"{PREFERENCES}/fence.py", 'wipe(d, "owner-rotated")', "pass", MODEL),
    "release one call early": (JUDGE, "count >= own.threshold", "count + 1 >= own.threshold", MODEL),
    "a denial does not reset": (ANSWERS, "(denies and stored and", "(False and stored and", MODEL),
    "an edited call counts": (ANSWERS, "m.allowed and not m.edited", "m.allowed", MODEL),
    "the cap is one too high": (
        JUDGE,
        "elif facts.session.allows >= SESSION_CAP",
        "elif facts.session.allows > SESSION_CAP",
        "tests/approvals",
    ),
    "entries never expire": (f"{APPROVALS}/entries.py", "now - entry.last_at > ENTRY_TTL", "False", MODEL),
    "damaged settings fail open": (
        f"{STORAGE}/ledger.py",
        "or Choice(enabled=False)",
        "or Choice()",
        "tests/approvals/test_faults.py",
    ),
    "an allow replays after the clock went back": (
        JUDGE,
        "0 <= m.now - known.at",
        "m.now - known.at",
        "tests/approvals/test_replay.py",
    ),
    "the reviewer denies HIGH calls": (
        "habitus/_approvals/handle.py",
        ' and check.risk != "HIGH"',
        "",
        "tests/approvals/test_decide.py",
    ),
    "a call overtakes a held denial": (
        f"{APPROVALS}/backlog.py",
        " and m.user not in self._blocking",
        "",
        UPHEAVALS,
    ),
    "an erase is not noticed": (
        JUDGE,
        "Judgment(ground, check, _erased(facts, pin))",
        "Judgment(ground, check, Writes(pin))",
        UPHEAVALS,
    ),
    "entries share no actor": (
        f"{APPROVALS}/ledger.py",
        "ask((m.user, first),",
        "ask((m.id, first),",
        "tests/approvals/test_actors.py",
    ),
    "a held ask outlives an erase": (
        JUDGE,
        "m.late and m.erasure != facts.choice.erasure",
        "False",
        "tests/approvals/test_backlog.py",
    ),
    "a commit is acknowledged and lost": (
        f"{STORAGE}/sqlite_file.py",
        'self.run("COMMIT")\n        self._lock',
        'self.run("ROLLBACK")\n        self._lock',
        "tests/faults/test_processes.py",
    ),
    "a blocked purge passes for done": (
        f"{STORAGE}/sqlite.py",
        '(TRUNCATE)") != [(0, 0, 0)]',
        '(TRUNCATE)") is None',
        "tests/faults/test_store.py",
    ),
    "closing does not wait for a batch": (
        f"{STORAGE}/sqlite_file.py",
        "with self.busy:\n            if self.connected_in",
        "if True:\n            if self.connected_in",
        "tests/faults/test_cancellation.py",
    ),
    "a crash leaves its caller waiting": (
        "runtime/habitus_runtime/letter.py",
        "letter.answer(Crashed() if isinstance(error, Exception) else Closed())",
        "pass",
        "tests/faults/test_schedules.py",
    ),
}


@pytest.mark.skipif(not SOAK, reason="it runs in `make soak`")
@pytest.mark.parametrize("name", MUTATIONS)
def test_the_suite_catches(name, tmp_path):
    file, sound, broken, tests = MUTATIONS[name]
    source = (ROOT / file).read_text()
    assert source.count(sound) == 1, "the source has changed, so bring this mutation in step with it"
    copy = shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    (copy / file).write_text(source.replace(sound, broken))
    environment = {name: value for name, value in os.environ.items() if name != "HABITUS_SOAK"}
    environment["PYTHONPATH"] = ":".join(str(copy / part) for part in (".", "runtime", "codecs", "actors"))
    command = [sys.executable, "-m", "pytest", "-x", "-k", "not postgres", tests]
    done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout
