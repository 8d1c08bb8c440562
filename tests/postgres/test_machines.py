"""Three host processes on one server."""

import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.postgres import machine
from tests.postgres.cluster import sql
from tests.postgres.machine import call, check, do

KEY = "response.verbosity"


class Fleet:
    def __init__(self, processes, barrier):
        self.processes, self.barrier = processes, barrier

    def on(self, index, step, *args):
        return self.processes[index].submit(do, step, *args).result()

    def begin(self, step, *args):
        return [process.submit(do, step, *args, barrier=self.barrier) for process in self.processes]

    def at_once(self, step, *args):
        return [future.result() for future in self.begin(step, *args)]

    @contextmanager
    def open(self, url):
        """All three open at the same moment, so every test also races the first migration."""
        for future in [process.submit(machine.start, url, self.barrier) for process in self.processes]:
            future.result()
        try:
            yield self
        finally:
            self.events = [event for p in self.processes for event in p.submit(machine.stop).result()]


@pytest.fixture(scope="module")
def processes(new_cluster):
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        barrier = stack.enter_context(spawn.Manager()).Barrier(3)
        yield Fleet([stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(3)], barrier)


@pytest.fixture
def fleet(processes, database):
    with processes.open(database):
        yield processes


def test_racing_first_starts_make_one_schema_and_one_secret(fleet, database):
    assert sql(database, "SELECT (SELECT count(*) FROM purge), count(*) FROM habitus_schema") == [(1, 1)]
    fleet.at_once(call, "choose", KEY, "concise")
    assert [status.signals for status in fleet.at_once(call, "status")] == [3, 3, 3]


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_a_forget_is_seen_by_the_next_call_everywhere(fleet, verb):
    for forgetter in range(3):
        fleet.on(forgetter - 1, call, "choose", KEY, "concise")
        assert [overlay.active for overlay in fleet.at_once(call, "overlay")] == [{KEY: "concise"}] * 3
        fleet.on(forgetter, call, verb)
        assert [(o.text, o.degraded) for o in fleet.at_once(call, "overlay")] == [("", None)] * 3


def test_a_revoke_is_seen_by_the_next_call_everywhere(fleet):
    fleet.on(0, machine.teach)
    assert fleet.at_once(check) == [["allow"]] * 3
    [entry] = fleet.on(1, call, "approvals.entries")
    fleet.on(2, call, "approvals.revoke", entry.key)
    assert fleet.at_once(check) == [["ask"]] * 3


def test_sixty_concurrent_hits_release_exactly_fifty(fleet):
    fleet.on(0, machine.teach)
    assert Counter(v for verdicts in fleet.at_once(check, 20) for v in verdicts) == {"allow": 50, "ask": 10}
    kinds = Counter(record.kind for record in fleet.on(1, call, "approvals.audit"))
    assert (kinds["learned-allow"], kinds["learning-cap-reached"]) == (50, 1)


def test_no_confirmation_is_lost_and_the_entry_limit_is_exact(fleet, database):
    counted = sum(fleet.at_once(machine.teach, ["make docs"], 10))
    [entry] = fleet.on(0, call, "approvals.entries")
    assert entry.count == counted >= 2
    fleet.at_once(machine.teach_many, 40)
    assert sql(database, "SELECT count(*) FROM entries") == [(100,)]


def test_a_promotion_is_confirmed_once(processes, database):
    with processes.open(database) as fleet:
        fleet.on(0, machine.promote)
        fleet.at_once(machine.maintain)
        [record] = fleet.on(1, call, "memories.list")
        assert fleet.at_once(machine.approve, record.proposal.id) == ["confirmed"] * 3
        assert [change.reason for change in fleet.on(2, call, "history")].count("confirmed") == 1
        assert sql(database, "SELECT state FROM memories") == [("confirmed",)]
    assert fleet.events.count("confirmed") == 1


def test_a_restart_and_a_crash_under_load_lose_nothing_acknowledged(processes, new_cluster, tmp_path):
    def signals():
        return sql(url, "SELECT count(*) FROM signals")[0][0]

    def await_writes():
        wanted, deadline = signals() + 100, time.monotonic() + 120
        while signals() < wanted:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    with new_cluster(durable=True) as cluster, processes.open(url := cluster.url("postgres")) as fleet:
        running = fleet.begin(machine.load, tmp_path / "stop")
        try:
            for crash in (False, True):
                await_writes()
                cluster.stop(crash=crash)
                cluster.start()
            await_writes()
        finally:
            (tmp_path / "stop").touch()
        results = [future.result() for future in running]
        acknowledged, unknown = ([turn for result in results for turn in result[n]] for n in (0, 1))
        # Only the unanswered are sent again, so a lost or a doubled turn would show in the count.
        assert fleet.on(0, machine.resend, unknown) == signals() == len(acknowledged) + len(unknown)
