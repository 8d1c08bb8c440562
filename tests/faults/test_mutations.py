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
ENTRIES = f"{APPROVALS}/entries.py"
MODEL = "tests/faults/test_model.py::test_a_history_that_meets_every_rule_agrees_with_the_model"
REFUSALS = "tests/faults/test_refusals.py::test_no_release_begins_after_a_no_was_received"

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
        "receipt = draft.receipt(id)\n",
        "receipt = None\n",
        MODEL,
    ),
    "a control cuts off no open turn": (f"{PREFERENCES}/fence.py", "(cutoff=position)", "()", MODEL),
    "a late turn beats a newer choice": (
        f"{PREFERENCES}/evidence.py",
        "choice.position >= topic.explicit.position",
        "True",
        "tests/preferences/test_turns.py",
    ),
    "nothing expires": (
        f"{PREFERENCES}/lifetime.py",
        'move(draft, key, hypothesis, "expired")',
        "pass",
        MODEL,
    ),
    "a new owner inherits": (f"{PREFERENCES}/fence.py", "elif draft.state.used:", "elif False:", MODEL),
    "release one call early": (
        ENTRIES,
        "or entry.count >= threshold)",
        "or entry.count + 1 >= threshold)",
        MODEL,
    ),
    "a denial does not reset": (ENTRIES, "suspended(entry), count=0,", "entry,", MODEL),
    "an edited call counts": (
        "codecs/habitus_codecs/approvals.py",
        "self.allowed and not self.edited",
        "self.allowed",
        MODEL,
    ),
    "the cap is one too high": (
        JUDGE,
        "if case.snapshot.session.allows >= SESSION_CAP",
        "if case.snapshot.session.allows > SESSION_CAP",
        "tests/approvals/test_replay.py",
    ),
    "entries never expire": (ENTRIES, "learned.last_at + ENTRY_TTL", "NEVER", MODEL),
    "always allow lasts only a month": (ENTRIES, "used_at) + ALWAYS_TTL", "used_at) + ENTRY_TTL", MODEL),
    "always ask is not heard": (
        f"{APPROVALS}/objections.py",
        "found is None and _is_marked_always_ask(snapshot, message)",
        "False",
        MODEL,
    ),
    "a pause stops no release": (
        f"{APPROVALS}/assessment.py",
        "self.settings.enabled and not self.snapshot.paused",
        "self.settings.enabled",
        MODEL,
    ),
    "damaged settings fail open": (
        f"{STORAGE}/ledger_rows.py",
        "= UserSettings(enabled=False, stopped=True)",
        "= UserSettings()",
        "tests/approvals/test_faults.py::test_damaged_settings_switch_learning_off",
    ),
    "an allow replays after the clock went back": (
        JUDGE,
        "0 <= message.now - earlier.at",
        "message.now - earlier.at",
        "tests/approvals/test_replay.py",
    ),
    "the reviewer denies HIGH calls": (
        "habitus/_approvals/handle.py",
        ' and check.risk != "HIGH"',
        "",
        "tests/approvals/test_decide.py",
    ),
    "a call overtakes another process's No": (
        f"{STORAGE}/ledger.py",
        "if self.pending.has(message.user):",
        "if False:",
        REFUSALS,
    ),
    "entries share no actor": (
        f"{APPROVALS}/ledger.py",
        "ask((op.user(), first),",
        "ask((op.message.id, first),",
        "tests/approvals/test_actors.py",
    ),
    "a held ask keeps keys that an erase removed": (
        ANSWERS,
        "[key for key in ask.keys if key in snapshot.entries]",
        "list(ask.keys)",
        "tests/approvals/test_backlog.py",
    ),
    "any log passes for the file's own": (
        f"{STORAGE}/stamps.py",
        "return differs and ",
        "return False and ",
        "tests/storage/test_replaced.py",
    ),
    "a restore brings back what was denied": (
        f"{STORAGE}/withdrawals/__init__.py",
        "carry_user(present, backup, owner, source)",
        "1",
        "tests/storage/test_restore.py",
    ),
    "a restore brings back what was forgotten": (
        f"{STORAGE}/withdrawals/__init__.py",
        "scopes.carry(owner, source)",
        "pass",
        "tests/storage/test_restore.py",
    ),
    "one reading of the clock is believed": (
        f"{STORAGE}/clock.py",
        "now).confirmed\n",
        "now) and now\n",
        "tests/faults/test_clock.py",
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
