import json

import pytest
from claude_agent_sdk import AssistantMessage, HookMatcher, PermissionResultDeny, SystemMessage

from habitus.hosts._gate import Gate
from habitus.hosts.claude import answered
from tests.hosts.drivers.base import CONCISE, JOB, OTHER_JOB, ModelDown, bash, runs_on
from tests.hosts.test_contract_denials import DENIED, denying

pytestmark = [pytest.mark.anyio, runs_on("claude")]


async def test_the_overlay_is_sent_only_when_it_changes_and_is_withdrawn_after_a_rollback(host):
    for text in ("hello", CONCISE, "hello", "hello"):
        await host.say(text)
    [first] = host.news
    assert first.startswith("This replaces any earlier")
    await host.owner().choose("response.verbosity", "detailed")
    await host.say("hello")
    await host.say("/learning rollback response.verbosity confirm")
    await host.say("hello")
    await host.say("hello")
    assert len(host.news) == 3 and host.news[1] != first and host.news[2].endswith("withdrawn")


async def test_the_overlay_comes_again_after_a_compaction_and_is_withdrawn_from_a_resumed_session(host):
    for text in (CONCISE, "hello", "/compact", "hello"):
        await host.say(text)
    assert host.shows
    await host.disconnect()
    await host.owner().forget()
    await host.client(resume=True)
    await host.say("hello")
    assert host.news[-1].endswith("withdrawn")


async def test_what_the_cli_insists_on_asking_is_never_released(host):
    host.options = {"settings": json.dumps({"permissions": {"ask": [f"Bash({JOB} ruled)"]}})}
    await host.say("go", *[bash(f"{JOB} ruled")] * 4, *[bash("touch note")] * 4)
    await host.confirm(3)
    host.hook_says = "ask"
    await host.say("go", bash())
    assert len(host.asked) == 9 and all(host.reasons)
    assert "learned-allow" not in [record.kind for record in await host.owner().approvals.audit()]


async def test_a_command_is_answered_as_an_assistant_message_and_never_reaches_the_cli(host):
    host.options = {"wait_for_background_agents": True}
    reply = await host.say("/feedback response.verbosity concise")
    assert [m.content[0].text for m in host.messages if isinstance(m, AssistantMessage)] == [reply]
    assert not [m for m in host.messages if isinstance(m, SystemMessage) and "blocked" in str(m.data)]
    await host.say("hello")
    assert host.shows and len(host.prompts) == 1 and "/feedback response" not in host.seen


async def test_a_message_from_another_origin_is_not_the_owners(host):
    async def message(**fields):
        yield {
            "type": "user",
            "message": {"role": "user", "content": [{"type": "text", "text": CONCISE}]},
            **fields,
        }

    await host.say(message(origin={"kind": "channel", "server": "mail"}))
    await host.say(message(client_composed=True))
    assert (await host.owner().status()).signals == 0
    await host.say(message())
    assert (await host.owner().status()).signals == 1


async def test_a_document_is_not_the_owners_words(host):
    async def message(*blocks):
        yield {"type": "user", "message": {"role": "user", "content": list(blocks)}}

    source = {"type": "text", "media_type": "text/plain", "data": "/learning pause"}
    document = {"type": "document", "source": source}
    await host.say(message(document))
    await host.say(message(document, {"type": "text", "text": CONCISE}))
    status = await host.owner().status()
    assert (status.paused, status.signals) == (False, 1)


async def test_an_interrupted_turn_runs_no_learned_call_and_teaches_nothing(host):
    async def interrupt(data, id, context):
        await (await host.client()).interrupt()
        return {}

    await host.confirm(3)
    host._before_tool = interrupt
    with pytest.raises(ModelDown):
        await host.say(CONCISE, bash(), bash())
    assert (host.ran, len(host.prompts), (await host.owner().status()).signals) == ([], 1, 0)


WAYS_ROUND_THE_CALLBACK = {
    "allow-rule": {"settings": json.dumps({"permissions": {"allow": ["Bash"]}})},
    "no-callback": {"allowed_tools": ["Bash"], "can_use_tool": None},
    "dont-ask": {"allowed_tools": ["Bash"], "permission_mode": "dontAsk"},
    "hooks-off": {"allowed_tools": ["Bash"], "settings": json.dumps({"disableAllHooks": True})},
    "hook-allows": {},
}


@pytest.mark.filterwarnings("ignore:can_use_tool will not be invoked")
@pytest.mark.parametrize("way", WAYS_ROUND_THE_CALLBACK)
async def test_what_the_cli_would_allow_by_itself_meets_the_rules_and_always_ask(host, way):
    approvals = host.owner().approvals
    await approvals.check(*bash(OTHER_JOB), id="1", session="other")
    await approvals.resolve("1", session="other", allowed=False, by="human", always=True)
    await host.restart(denying(command=DENIED))
    host.options, host.answer = WAYS_ROUND_THE_CALLBACK[way], "no"
    host.hook_says = "allow" if way == "hook-allows" else None
    await host.say("go", bash(DENIED), bash(OTHER_JOB), bash())
    assert host.ran == [JOB] and "This call was denied" in host.seen
    assert host.asked == ([] if way == "no-callback" else [OTHER_JOB])


async def test_an_edit_that_the_mode_accepts_meets_the_rules(host):
    await host.restart(denying(path="a.py"))
    host.options = {"permission_mode": "acceptEdits"}
    paths = [host.workspace / name for name in ("a.py", "b.py")]
    await host.say("go", *(("Write", {"file_path": str(path), "content": "x"}) for path in paths))
    assert ([path.exists() for path in paths], host.asked) == ([False, True], [])


@pytest.mark.parametrize("event", ["PreToolUse", "PermissionRequest"])
async def test_input_that_the_applications_hook_puts_in_meets_the_rules(host, event):
    edits = [DENIED, f"{JOB} edited"]

    async def rewrite(data, id, context):
        edit = {"updatedInput": {"command": edits.pop(0)}}
        if event == "PreToolUse":
            return {"hookSpecificOutput": {"hookEventName": event, "permissionDecision": "allow", **edit}}
        return {"hookSpecificOutput": {"hookEventName": event, "decision": {"behavior": "allow", **edit}}}

    await host.restart(denying(command=DENIED))
    host.options = {"hooks": {event: [HookMatcher(hooks=[rewrite])]}, "can_use_tool": None}
    await host.say("go", bash(), bash())
    assert host.ran == [f"{JOB} edited"] and "This call was denied" in host.seen


async def test_a_call_that_cannot_be_screened_does_not_run(host, monkeypatch):
    monkeypatch.setattr(Gate, "screen", lambda *arguments: 1 / 0)
    host.hook_says = "allow"
    await host.say("go", bash())
    assert not host.ran and "could not be checked" in host.seen


async def test_a_no_that_stops_the_run_resets(host):
    async def stop(tool, args, context):
        return answered(PermissionResultDeny(interrupt=True), by="human")

    await host.confirm(2)
    host._ask = stop
    with pytest.raises(ModelDown):
        await host.say("go", bash())
    assert (host.ran, await host.count()) == ([], 0)
