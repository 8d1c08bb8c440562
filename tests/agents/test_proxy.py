"""The proxy's core, with lines and orders that the protocol's SDK will not send.

The test is the editor and the agent, and performs the core's actions on a real runtime.
"""

import json
import secrets
from itertools import count

import pytest

import habitus
from habitus._agents.acp.actions import Consult, ToAgent
from habitus._agents.acp.proxy import Proxy
from habitus._channel.answers import Answerer


def offered(*kinds):
    return [{"optionId": kind, "kind": kind.rstrip("2")} for kind in kinds]


def command(line, **more):
    return {"kind": "execute", "rawInput": {"command": line, "cwd": "/ws", **more}}


OPTIONS = offered("allow_once", "allow_always", "reject_once")
DOCS = command("make docs")


class Wires:
    def __init__(self, app, client_asks=True):
        self.app, self._ids = app, count(100)
        self.proxy = Proxy("ada", client_asks, secrets.token_hex)
        self.session, self.shown = "s", []  # the lines that the editor gets
        self.editor(id=1, method="session/new", params={"cwd": "/ws"})
        self.agent(id=1, result={"sessionId": "s"})

    def perform(self, actions):
        """The messages that the agent gets."""
        sent = []
        for action in actions:
            if isinstance(action, Consult):
                [reply] = self.app.run(Answerer(self.app).apply([action.message]))
                sent += self.perform(action.then(reply))
            elif isinstance(action, ToAgent):
                sent.append(json.loads(action.line))
            else:
                self.shown.append(action.line.decode())
        return sent

    def editor(self, **message):
        return self.perform(self.proxy.from_editor(json.dumps(message).encode()))

    def agent(self, **message):
        return self.perform(self.proxy.from_agent(json.dumps(message).encode()))

    def update(self, kind, /, **fields):
        params = {"sessionId": self.session, "update": {"sessionUpdate": kind, **fields}}
        self.agent(method="session/update", params=params)

    def request(self, options=OPTIONS, **call):
        self.id = next(self._ids)
        call = {"toolCallId": secrets.token_hex(), **call}
        params = {"sessionId": self.session, "toolCall": call, "options": options}
        return {"id": self.id, "method": "session/request_permission", "params": params}

    def ask(self, answer="allow_once", **call):
        """The proxy's own answer, or None if the editor was asked, which then gives `answer`."""
        for sent in self.agent(**self.request(**call)):
            return sent["result"]["outcome"].get("optionId", "cancelled")
        self.editor(id=self.id, result={"outcome": {"outcome": "selected", "optionId": answer}})
        return None

    def is_released(self, answer="allow_once", **call):
        return self.ask(answer, **call) == "allow_once"

    def enter_subagent(self, id, **fields):
        self.update("subagent_update", sessionId=id, **fields)
        self.session = id


@pytest.fixture
def wires(path):
    """With `make docs` learned."""
    rules = (habitus.Rule(verdict="deny", command="make never"),)
    approvals = habitus.ApprovalConfig(enabled=True, review="none", rules=rules)
    config = habitus.Config(approvals=approvals, deadline_ms=60_000)
    with habitus.start(path, policy=habitus.Policy.personal(), config=config) as app:
        wires = Wires(app)
        assert [wires.is_released(**DOCS) for _ in range(4)] == [False, False, False, True]
        yield wires


@pytest.mark.parametrize("flaw", [{"rawInput": {"workdir": "sub", "note": "\ud83d"}}, {"locations": [None]}])
def test_an_update_that_cannot_be_read_leaves_no_older_account_of_the_call(wires, flaw):
    wires.update("tool_call", toolCallId="a", **DOCS)
    assert wires.is_released(toolCallId="a")
    wires.update("tool_call", toolCallId="b", **DOCS)
    wires.update("tool_call_update", toolCallId="b", **flaw)
    assert not wires.is_released(toolCallId="b")


@pytest.mark.parametrize("flaw", [{"content": [{"text": "\ud83d"}]}, {"locations": [{"path": None}]}])
def test_rejecting_a_request_that_cannot_be_read_still_resets(wires, flaw):
    assert not wires.is_released("reject_once", **DOCS, **flaw)
    assert not wires.is_released(**DOCS)


def test_plan_mode_holds_from_the_moment_that_it_is_asked_for(wires):
    wires.editor(id=2, method="session/set_mode", params={"sessionId": "s", "modeId": "plan"})
    assert not wires.is_released(**DOCS)
    wires.agent(id=2, result={})
    wires.editor(id=3, method="session/set_mode", params={"sessionId": "s", "modeId": "default"})
    assert not wires.is_released(**DOCS)
    wires.agent(id=3, result={})
    assert wires.is_released(**DOCS)


def test_plan_mode_is_heard_in_a_loaded_sessions_replay(wires):
    wires.session = "earlier"
    wires.editor(id=2, method="session/load", params={"sessionId": "earlier", "cwd": "/ws"})
    wires.update("current_mode_update", currentModeId="plan")
    wires.agent(id=2, result=None)
    assert not wires.is_released(**DOCS)
    wires.update("current_mode_update", currentModeId="default")
    assert wires.is_released(**DOCS)


def test_an_update_that_cannot_be_read_leaves_enough_for_a_denial(wires):
    wires.update("tool_call", toolCallId="a", **DOCS)
    wires.update("tool_call_update", toolCallId="a", locations=[None])
    wires.ask("reject_once", toolCallId="a")
    assert not wires.is_released(**DOCS)


def test_plan_mode_that_the_agent_refuses_stops_no_release(wires):
    wires.editor(id=2, method="session/set_mode", params={"sessionId": "s", "modeId": "plan"})
    wires.agent(id=2, error={"code": -32602, "message": "No such mode"})
    assert wires.is_released(**DOCS)


@pytest.mark.parametrize(
    ("kinds", "answer"),
    [
        (("reject_once", "reject_once2"), "reject_once"),
        (("reject_always", "reject_once2"), "reject_once2"),
        (("reject_always",), "cancelled"),
    ],
)
def test_a_hard_deny_never_becomes_a_prompt(wires, kinds, answer):
    assert wires.ask(options=offered("allow_once", "allow_always", *kinds), **command("sudo ls")) == answer


def test_a_subagents_calls_are_its_root_sessions(wires):
    wires.enter_subagent("child")
    wires.enter_subagent("grandchild")
    assert wires.is_released(**DOCS)
    assert wires.ask(**command("sudo ls")) == "reject_once"
    wires.ask("reject_once", options=offered("allow_once", "reject_once"), **DOCS)
    wires.session = "s"
    assert not wires.is_released(**DOCS)


def test_subagents_share_the_cap_but_not_their_calls_ids(wires):
    released = []
    for n in range(60):
        wires.session = "s"
        wires.enter_subagent(f"child {n}")
        released.append(wires.is_released(toolCallId="1", **DOCS))
    assert released == [True] * 49 + [False] * 11


def test_a_subagent_has_its_own_directory_and_its_parents_plan_mode(wires):
    here = command("make docs", cwd=".")
    wires.enter_subagent("child", cwd="/ws/sub")
    assert not wires.is_released(**here)
    wires.session = "s"
    wires.enter_subagent("child", title="It stays where it was")
    assert not wires.is_released(**here)
    wires.session = "s"
    wires.enter_subagent("child", cwd=None)
    assert wires.is_released(**here)
    wires.editor(id=2, method="session/set_mode", params={"sessionId": "s", "modeId": "plan"})
    assert not wires.is_released(**here)


def test_in_a_session_that_was_never_announced_nothing_is_released_and_a_no_holds(wires):
    wires.session = "a stranger"
    assert not wires.is_released("reject_once", **DOCS)
    wires.session = "s"
    assert not wires.is_released(**DOCS)


def test_a_no_while_a_call_is_being_checked_keeps_it_from_release(wires):
    wires.agent(**wires.request(options=offered("allow_once", "reject_once"), **DOCS))
    no = {"id": wires.id, "result": {"outcome": {"outcome": "selected", "optionId": "reject_once"}}}
    checking = wires.proxy.from_agent(json.dumps(wires.request(**DOCS)).encode())
    wires.proxy.from_editor(json.dumps(no).encode())  # read, and not yet stored
    assert wires.perform(checking) == []


def test_a_no_resets_a_script_that_is_still_in_its_quotes(wires):
    wires.ask("reject_once", **command("'make docs'"))
    assert not wires.is_released(**DOCS)


FORCED = offered("allow_once", "reject_once")


def test_a_deny_rule_holds_where_nothing_would_be_released(wires):
    never = command("make never")
    assert wires.ask(options=FORCED, **never) == "reject_once"
    wires.update("tool_call", toolCallId="a", kind="execute", rawInput={"command": "make never"})
    assert wires.ask(toolCallId="a") == "reject_once"  # as Claude asks, with no directory
    assert Wires(wires.app, client_asks=False).ask(**never) == "reject_once"
    wires.editor(id=2, method="session/set_mode", params={"sessionId": "s", "modeId": "plan"})
    assert wires.ask(**never) == "reject_once"
    wires.session = "a stranger"
    assert wires.ask(**never) == "reject_once"


def prompt(wires, text="Go on."):
    params = {"sessionId": "s", "prompt": [{"type": "text", "text": text}]}
    return wires.editor(id=7, method="session/prompt", params=params)


def test_a_habits_reason_reaches_the_agent_within_the_editors_turn(wires):
    prompt(wires, "/feedback tools.js_packages pnpm")
    prompt(wires)
    assert wires.ask(**command("npm install")) == "reject_once"
    [follow_up] = wires.agent(id=7, result={"stopReason": "cancelled"})  # as Codex ends after a rejection
    assert (follow_up["id"], "pnpm" in follow_up["params"]["prompt"][0]["text"]) == (7, True)
    assert "stopReason" not in wires.shown[-1]

    assert wires.ask(**command("npm install")) is None  # the second time it is the owner's to decide
    assert wires.agent(id=7, result={"stopReason": "end_turn"}) == []
    assert "end_turn" in wires.shown[-1]


@pytest.mark.parametrize("last_word", ["cancels", "allows it after all", "says no"])
def test_the_agent_is_not_prompted_again_once_the_person_has_spoken(wires, last_word):
    prompt(wires, "/feedback tools.js_packages pnpm")
    prompt(wires)
    wires.ask(**command("npm install"))
    if last_word == "cancels":
        wires.editor(method="session/cancel", params={"sessionId": "s"})
    else:
        wires.ask("reject_once" if last_word == "says no" else "allow_once", **command("npm install"))
    assert wires.agent(id=7, result={"stopReason": "end_turn"}) == []


def terminal(wires, program, *args):
    params = {"sessionId": "s", "command": program, "args": args}
    return wires.agent(id=8, method="terminal/create", params=params)


def test_a_call_that_is_delegated_to_the_editor_is_screened(wires):
    for line in (["make never"], ["make", "never"], ["/bin/bash", "-lc", "ls && make never"]):
        [answer] = terminal(wires, *line)
        assert "rule 1" in answer["error"]["message"]
    assert terminal(wires, "make", "other") == []
    assert "terminal/create" in wires.shown[-1]


@pytest.mark.parametrize("answer", ["allow", "reject"])
def test_always_ask_is_kept_on_a_delegated_call(wires, answer):
    prompt(wires, "/learning ask make docs")
    assert terminal(wires, "make", "docs") == []
    question = json.loads(wires.shown[-1])
    assert question["params"]["toolCall"]["title"] == "make docs"
    sent = wires.editor(id=question["id"], result={"outcome": {"outcome": "selected", "optionId": answer}})
    assert ("terminal/create" in wires.shown[-1]) == (answer == "allow")
    assert [(m["id"], "error" in m) for m in sent] == ([] if answer == "allow" else [(8, True)])


def test_the_person_is_told_of_a_denied_call_that_the_agent_ran_by_itself(wires):
    wires.update("tool_call", toolCallId="replayed", status="completed", **command("make never"))
    assert "could not stop" not in wires.shown[-1]
    prompt(wires)
    wires.update("tool_call", toolCallId="a", **command("make never"))
    wires.update("tool_call_update", toolCallId="a", status="completed")
    assert "could not stop" in wires.shown[-1]
