"""One of Codex's hook events, from standard input to standard output. Its argument is setup's folder.

Codex starts a process for each event, so nothing is kept between them but what its own transcript holds.
It counts and releases no approvals, since no event says who answered a prompt.
"""

import json
import mmap
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import trio
from msgspec import Struct

from habitus_codecs.overlay import TAG

from .. import Config, HabitusError, Owner, Policy
from .. import open as open_app
from . import installation
from .overlay import REPLACES, SENT_BACK, WITHDRAWN
from .plugins import PROXIED

Output = dict[str, Any]
_TYPED_COMMAND = re.compile(r"\A\s*:(?=(?:learning|feedback)(?:\s|\Z))", re.IGNORECASE)
_NAMED_COMMAND = re.compile(r"/(?=(?:learning|feedback)\b)")


class Event(Struct):
    hook_event_name: str
    session_id: str
    cwd: str  # for a call, its own directory
    transcript_path: str | None = None
    turn_id: str = ""
    agent_id: str | None = None  # a subagent's
    prompt: str = ""
    tool_name: str = ""
    tool_input: Any = None


class Origin(Struct):
    """From the first line of a transcript."""

    cwd: str
    source: Any = None

    @property
    def is_typed(self) -> bool:
        """Not under `codex exec` or an SDK, whose prompts a script wrote."""
        return self.source in ("cli", "vscode")


def _origin(event: Event) -> Origin:
    with (
        suppress(OSError, ValueError, LookupError, TypeError),
        open(event.transcript_path or "", "rb") as file,
    ):
        return msgspec.convert(json.loads(file.readline())["payload"], Origin)
    return Origin(event.cwd)


async def respond(owner: Owner, event: Event, is_typed: bool) -> Output:
    match event.hook_event_name:
        case "PreToolUse":
            return await _screen(owner, event)
        case "UserPromptSubmit":
            return await _submit(owner, event, is_typed)
        case "SessionStart":  # after a compaction, which may be in the middle of a turn
            return _context(event, (await owner.overlay()).text)
        case "Stop" if is_typed:
            with suppress(HabitusError):  # a turn that no prompt began
                if offer := (await owner.turn(event.turn_id).complete()).offer:
                    return {"systemMessage": _NAMED_COMMAND.sub(":", offer.text)}
    return {}


async def _screen(owner: Owner, event: Event) -> Output:
    args = event.tool_input
    if event.tool_name == "apply_patch" and isinstance(args, dict) and "command" in args:
        args = {"input": args["command"]}
    check = await owner.approvals.screen(event.tool_name, args, session=event.session_id, cwd=event.cwd)
    if check is None:
        return {}
    if check.verdict == "ask":
        return {"systemMessage": f"Habitus cannot make Codex ask you about this call: {check.reason}"}
    reason = f"{SENT_BACK} {check.reason}" if check.habit else f"This call was denied: {check.reason}"
    return _specific(event, permissionDecision="deny", permissionDecisionReason=reason)


async def _submit(owner: Owner, event: Event, is_typed: bool) -> Output:
    text = _TYPED_COMMAND.sub("/", event.prompt)
    # A prompt that is typed during a turn has that turn's id, and only the first can be evidence.
    id = event.turn_id if text == event.prompt else os.urandom(16).hex()
    turn = None
    try:
        turn = await owner.begin_turn(text, id=id) if is_typed else None
    except HabitusError as error:
        if text != event.prompt:
            return {"decision": "block", "reason": f"Habitus did not do that: {error.message}"}
    if turn and turn.reply is not None:
        return {"decision": "block", "reason": _NAMED_COMMAND.sub(":", turn.reply)}
    overlay = await (turn.overlay(session=event.session_id) if turn else owner.overlay())
    return {} if overlay.degraded else _context(event, news(event.transcript_path, overlay.text))


def news(transcript: str | None, overlay: str) -> str:
    """What the model has yet to be told. Codex keeps each context that it is given, so most often nothing."""
    with suppress(OSError, ValueError), open(transcript or "", "rb") as file:
        said = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        closing = f"</{TAG}>".encode()
        latest = said.rfind(closing)
        if latest <= said.rfind(WITHDRAWN.encode()):  # there has been none, or it was withdrawn
            return overlay
        if not overlay:
            return WITHDRAWN
        quoted, end = json.dumps(overlay, ensure_ascii=False)[1:-1].encode(), latest + len(closing)
        return "" if said[max(0, end - len(quoted)) : end] == quoted else REPLACES + overlay
    return overlay


def _context(event: Event, text: str) -> Output:
    return _specific(event, additionalContext=text) if text else {}


def _specific(event: Event, **fields: str) -> Output:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


async def _main(folder: Path, event: Event) -> None:
    if not (setup := installation.load(folder)):
        raise HabitusError("not-found", "run `habitus setup codex` again")
    config, origin = Config.load(installation.config_file(folder)), _origin(event)
    async with open_app(setup.db, policy=Policy.personal(), config=config) as app:
        owner = app.user(setup.user, workspace=origin.cwd)
        print(json.dumps(await respond(owner, event, origin.is_typed and not event.agent_id)), flush=True)


if __name__ == "__main__" and not os.environ.get(PROXIED):
    try:
        trio.run(_main, Path(sys.argv[1]), msgspec.json.decode(sys.stdin.buffer.read(), type=Event))
    except Exception as error:  # with status 1 Codex says that a hook failed, and goes on
        sys.exit(f"habitus: {error.message if isinstance(error, HabitusError) else type(error).__name__}")
