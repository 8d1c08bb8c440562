"""`habitus run`, as a real process."""

import json
import random
import subprocess
import sys

import pytest

from habitus_codecs.overlay import TAG

CONCISE = {"response.verbosity": "concise"}
APPROVALS = '[approvals]\nenabled = true\nthreshold = 2\nreview = "none"\n'
MARKER = "my-private-remark"


def line(type, user="ada", **fields):
    return json.dumps({"type": type, "user": user, **fields}).encode()


def check(id):
    return line("check", id=id, session="s", tool="bash", args={"command": "make docs"})


def confirm(id):
    return [check(id), line("resolve", id=id, session="s", allowed=True, by="human")]


@pytest.fixture
def command(path, tmp_path):
    def command(*options, config=APPROVALS):
        (file := tmp_path / "config.toml").write_text(config)
        return [sys.executable, "-m", "habitus", "run", "--db", str(path), "--config", str(file), *options]

    return command


@pytest.fixture
def run(command):
    def run(lines, *options, status=0, logged=b""):
        done = subprocess.run(command(*options), input=b"\n".join(lines), capture_output=True)
        assert (done.returncode, done.stderr) == (status, logged)
        return [json.loads(reply) for reply in done.stdout.splitlines()]

    return run


def test_every_message_type_answers_as_a_coprocess(command):
    with subprocess.Popen(command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(message):
            process.stdin.write(message + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        assert send(line("turn", id="m1", text="From now on, be concise.")) == {
            "ok": True,
            "kind": "durable",
            "language": None,
            "reply": None,
            "active": CONCISE,
            "offer": None,
        }
        assert send(line("begin", id="m2", text="Always answer in detail."))["active"] == CONCISE
        assert f"</{TAG}>" in send(line("overlay", id="m2"))["text"]
        assert send(line("complete", id="m2", reply_id="r2"))["active"] == {"response.verbosity": "detailed"}
        choice = {"key": "response.verbosity", "value": "concise"}
        assert send(line("observe", id="o1", **choice))["ok"]
        assert send(line("overlay"))["active"] == {"response.verbosity": "detailed"}
        assert send(line("feedback", id="f1", **choice))["active"] == CONCISE
        exported = send(line("turn", id="m3", text="/learning export"))
        assert json.loads(exported["reply"])["format"] == "dsh-preference-learning"

        assert [send(m).get("counted") for m in confirm("c1") + confirm("c2")] == [None, True, None, True]
        assert send(check("c3"))["verdict"] == "allow"
        [entry] = send(line("approvals"))["entries"]
        assert entry.keys() >= {"key", "workspace", "kind", "skeleton", "count", "firstAt", "lastAt"}
        assert send(line("revoke", key=entry["key"])) == {"ok": True}
        assert send(line("revoke", key=entry["key"]))["error"] == "not-found"
        assert send(check("c4"))["verdict"] == "ask"
        assert send(line("erase"))["ok"]
        assert send(line("overlay"))["text"] == ""
    assert process.returncode == 1


def test_offers_reach_the_host_and_its_buttons_answer_them(command):
    prose = {"key": "response.structure", "value": "prose"}
    lines = [
        *(line("turn", id=id, text="Please be concise") for id in "12"),
        line("begin", id="3", text="Please be concise"),
        line("complete", id="3"),
        line("offer"),
        line("answer", id="a1", choices={"response.verbosity": "detailed"}, accept=True),
        line("answer", id="a2", choices=CONCISE, accept=True, everywhere=True),
        line("hint", id="h", lasting=True, **prose),
        line("turn", id="4", text="/learning no"),
        line("feedback", id="f", key="response.emoji", value="none", everywhere=True),
        line("overlay", workspace="/other"),
    ]
    done = subprocess.run(
        command(config='profile = "everyday"'), input=b"\n".join(lines), capture_output=True
    )
    *early, completed, read, stale, accepted, hinted, _, chosen, other = map(
        json.loads, done.stdout.splitlines()
    )
    assert [reply["offer"] for reply in early] == [None] * 3
    assert completed["offer"] == read["offer"]
    assert read["offer"]["choices"] == CONCISE
    assert read["offer"]["text"].startswith("Keep answers short from now on? Reply /learning yes")
    assert (stale["error"], accepted["active"]) == ("conflict", CONCISE)
    assert hinted["offer"]["choices"] == {"response.structure": "prose"}
    assert chosen["active"] == other["active"] == CONCISE | {"response.emoji": "none"}


def test_a_check_tells_its_parts_and_a_resolve_whether_its_call_is_known(run):
    call = {"session": "s", "tool": "bash", "args": {"command": "make docs"}}
    denial = {"id": "c1", "allowed": False, "by": "human"}
    asked, mistyped, known, *_, direct = run(
        [
            line("check", id="c1", persistent_shell=True, **call),
            line("resolve", session="z", **denial),
            line("resolve", session="s", **denial),
            *confirm("c2"),
            *confirm("c3"),
            line("check", id="c4", direct=True, **call),
        ],
        logged=b"a denial reset nothing: no call with its id is on record in its session\n",
    )
    assert (asked["counts"], [part["skeleton"] for part in asked["parts"]]) == (True, ["make docs"])
    assert (mistyped["known"], known["known"], direct["verdict"]) == (False, True, "ask")


def test_users_run_side_by_side_and_replies_keep_the_input_order(run):
    values = ["concise", "detailed", "balanced"]
    plan = [(f"u{n % 50}", str(n), values[n % 3]) for n in range(1500)]
    replies = run([line("feedback", user, id=id, key="response.verbosity", value=v) for user, id, v in plan])
    assert [reply["active"]["response.verbosity"] for reply in replies] == [v for _, _, v in plan]


def test_queued_turns_that_share_a_write_answer_as_they_do_one_by_one(run, path, tmp_path):
    chance = random.Random(3)
    texts = [
        *["Could you tell me why the build is failing this morning?"] * 6,
        *["¿Puedes revisar por qué falla la compilación del proyecto?"] * 3,
        "From now on, be concise.",
        "From now on, answer in detail.",
    ]
    log = []
    while len(log) < 600:
        text = chance.choice(
            texts if chance.random() < 0.9 else ["/learning pause", *["/learning resume"] * 3]
        )
        for _ in range(1 if text.startswith("/") else chance.choice([1, 1, 7])):
            id = len(log) - (chance.random() < 0.05)  # now and then an id comes again
            log.append(line("turn", id=str(id), text=text, workspace=chance.choice(["/a"] * 20 + ["/b"])))
    (file := tmp_path / "log").write_bytes(b"\n".join(log))  # in a pipe, a pause may pass slow lines
    together = run([], file, status=1)
    path.unlink()
    singly = run(log, "--replay", status=1)
    assert together == singly
    assert len({str(reply.get("active")) for reply in singly}) > 4


def test_a_crowd_of_first_turns_loads_the_detector_once_and_none_times_out(run):
    text = "Could you tell me why the build is failing this morning?"
    replies = run([line("turn", f"u{n}", id="m1", text=text) for n in range(1100)])
    assert [reply["language"] for reply in replies] == ["en"] * 1100


def test_a_bad_line_is_refused_without_quoting_it_and_the_run_goes_on(run):
    first = line("turn", id="m1", text="From now on, be concise.")
    cases = [
        (MARKER.encode(), "invalid-input", "one JSON object"),
        (first + b"\r" + first, "invalid-input", "CR alone"),
        (line(MARKER), "invalid-input", "unknown type"),
        (line("turn", id="x"), "invalid-input", "`text`"),
        (line("turn", id="x", text=7), "invalid-input", "text"),
        (line("turn", id="x", text="hi", **{MARKER: 1}), "invalid-input", "unknown field"),
        (line("turn", id="x", text=MARKER, at=5), "invalid-input", "--replay"),
        (line("turn", id="x", text=MARKER, workspace="shop"), "invalid-scope", "absolute"),
        (line("turn", " ", id="x", text=MARKER), "invalid-scope", "user"),
        (line("turn", id="m1", text=MARKER), "idempotency-conflict", "already used"),
        (line("turn", id="x", text="x" * 2**20), "invalid-input", "1 MiB"),
        (line("turn", id="x", text="?").replace(b"?", b"\xff"), "invalid-input", "UTF-8"),
        (line("feedback", id="x", key=MARKER, value="concise"), "invalid-input", "key"),
        (line("feedback", id="x", key="response.verbosity", value=MARKER), "invalid-input", "concise"),
        (line("resolve", id="x", session="s", allowed=True, by=MARKER), "invalid-input", "`by`"),
        (check("x").replace(b'"make docs"', b"[" * 50_000 + b"]" * 50_000), "invalid-input", "deeply"),
    ]
    _, *refusals, last = run([first, *(case[0] for case in cases), line("overlay")], status=1)
    for number, (reply, (_, code, cause)) in enumerate(zip(refusals, cases, strict=True), 2):
        assert (reply["ok"], reply["error"], reply["line"]) == (False, code, number)
        assert cause in reply["message"]
        assert MARKER not in reply["message"]
    assert last["active"] == CONCISE


def test_a_file_saved_on_windows_reads_as_a_clean_one(run, tmp_path):
    first = line("turn", id="m1", text="From now on, be concise.")
    (file := tmp_path / "log.jsonl").write_bytes(b"\xef\xbb\xbf" + first + b"\r\n\r\n \r\n" + line("overlay"))
    assert [reply["active"] for reply in run([], str(file))] == [CONCISE, CONCISE]


def test_replay_follows_the_log_and_a_bad_line_does_not_move_the_clock(run):
    replies = run(
        [
            line("turn", id="m1", text="From now on, be concise.", at="2020-03-01T09:00:00Z"),
            line("overlay", at="2021-01-01T00:00:00Z", workspace="shop"),
            line("overlay", at="2020-03-02T09:00:00"),
            line("overlay"),
            line("overlay", at="2020-03-31t09:59:59+01:00"),
            line("overlay", at=1_585_645_200_000),
        ],
        "--replay",
        status=1,
    )
    assert [reply.get("active") for reply in replies] == [CONCISE, None, None, CONCISE, CONCISE, {}]
    assert "time zone" in replies[2]["message"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [("[approvals]\ntreshold = 3", "treshold"), ("[preferences]\nmax_active_overlays = 9", "<= 8")],
)
def test_a_bad_config_stops_the_start_and_creates_nothing(command, path, config, cause):
    done = subprocess.run(command(config=config), input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert not path.exists()
