"""Records in the shapes that Claude Code and Codex log them. The real agents' are read in tests/agents."""

import json
from datetime import UTC, datetime
from itertools import count

ACCEPTED = {
    "permissionDecision": {"decision": "accept", "source": "user_temporary", "reasonCode": "bashMiss"}
}
DENIED = {"toolDenialByPerson": True}
OLDER = {}  # it names no decision
REJECTED = "The user doesn't want to proceed with this tool use."
_minutes = count(29_500_000)


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def typed(text, mode="default", *, cwd="/ws", session="s", **more):
    minute = next(_minutes)
    record = {
        "type": "user",
        "sessionId": session,
        "cwd": cwd,
        "timestamp": stamp(60 * minute),
        "uuid": f"{minute:032}",
    }
    return [{**record, "permissionMode": mode, "message": {"content": text}, **more}]


def claude(
    answer=ACCEPTED,
    *,
    tool="Bash",
    cwd="/ws",
    result=None,
    session="s",
    command="make docs",
    takes=20,
    runs=None,
    **args,
):
    """`takes` seconds pass until its result. If it `runs` for some of them, its progress is logged."""
    start = 60 * next(_minutes)
    id, shared = (
        f"toolu_{start:024}",
        {"sessionId": session, "cwd": cwd, "gitBranch": args.pop("branch", "main")},
    )
    call = {"type": "tool_use", "id": id, "name": tool, "input": args or {"command": command}}
    records = [{"type": "assistant", **shared, "timestamp": stamp(start), "message": {"content": [call]}}]
    shared["timestamp"] = stamp(start + takes)
    if runs:
        progress = {"type": "bash_progress", "elapsedTimeSeconds": runs}
        records.append({"type": "progress", **shared, "parentToolUseID": id, "data": progress})
    if answer is not None:
        outcome = {
            "type": "tool_result",
            "tool_use_id": id,
            "content": result or "",
            "is_error": bool(result),
        }
        records.append({"type": "user", **shared, **answer, "message": {"content": [outcome]}})
    return records


def opening(policy="on-request", **more):
    context = {"cwd": "/ws", "approval_policy": policy, "sandbox_policy": {"type": "workspace-write"}, **more}
    return [
        {"type": "session_meta", "payload": {"id": "c", "cwd": "/ws"}},
        {"type": "turn_context", "payload": context},
    ]


def codex(name="exec_command", output="Process exited with code 0", **arguments):
    start = 60 * next(_minutes)
    call = {
        "type": "function_call",
        "name": name,
        "call_id": f"call_{start}",
        "arguments": json.dumps(arguments),
    }
    answer = {"type": "function_call_output", "call_id": f"call_{start}", "output": output}
    return [
        {"timestamp": stamp(at), "type": "response_item", "payload": payload}
        for at, payload in ((start, call), (start + 20, answer))
    ]


def scripted(command="make docs", *, escalates=True, status="completed", runs=1, cwd="/ws"):
    """A command that a model ran from a script, as most of Codex's do. It ends after 20 seconds."""
    start = 60 * next(_minutes)
    args = {"cmd": command, "sandbox_permissions": "require_escalated" if escalates else "use_default"}
    script = f"text(await tools.exec_command({json.dumps(args)}))"
    call = {"type": "custom_tool_call", "name": "exec", "call_id": f"call_{start}", "input": script}
    item = {"type": "CommandExecution", "id": f"exec-{start:032}", "command": ["/bin/zsh", "-lc", command]}
    item |= {"cwd": f"file://{cwd}", "status": status, "duration": {"secs": runs, "nanos": 0}}
    ended = {"type": "item_completed", "item": item, "started_at_ms": 1000 * start}
    return [
        {"timestamp": stamp(start), "type": "response_item", "payload": call},
        {"timestamp": stamp(start + 20), "type": "event_msg", "payload": ended},
    ]


def several(times, make, *given, **named):
    return [record for _ in range(times) for record in make(*given, **named)]


def write(path, records, end=b"\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(end.join(r if isinstance(r, bytes) else json.dumps(r).encode() for r in records))
    return path
