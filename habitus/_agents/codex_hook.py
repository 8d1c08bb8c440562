"""Answers one of Codex's hook events, from standard input to standard output.

Its argument is the folder that `habitus setup` wrote. Codex starts a process for each event, so nothing is
kept between them but what Codex's own transcript holds. The hook counts and releases no approvals, since no
event says who answered a prompt.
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

from habitus_codecs.errors import cause_of
from habitus_codecs.overlay import TAG

from .. import Config, HabitusError, Owner, Policy
from .. import open as open_app
from . import installation
from .overlay import CANNOT_ASK, REPLACES, SENT_BACK, WITHDRAWN
from .plugins import PROXIED

Output = dict[str, Any]
# Codex refuses a `/` command that it does not know, so there the owner types `:learning` and `:feedback`.
_TYPED_COMMAND = re.compile(r"\A\s*:(?=(?:learning|feedback)(?:\s|\Z))", re.IGNORECASE)
_NAMED_COMMAND = re.compile(r"/(?=(?:learning|feedback)\b)")


class Event(Struct):
    """The fields of a hook's input that Habitus reads."""

    hook_event_name: str
    session_id: str
    cwd: str  # for a call, its own directory
    transcript_path: str | None = None
    turn_id: str = ""
    agent_id: str | None = None  # set in a subagent
    prompt: str = ""
    tool_name: str = ""
    tool_input: Any = None


class Origin(Struct):
    """Where and how a session was started, from the first line of its transcript."""

    cwd: str
    source: Any = None

    @property
    def is_typed(self) -> bool:
        """Whether a person types the prompts. Under `codex exec` or an SDK, a script writes them."""
        return self.source in ("cli", "vscode")


def _origin(event: Event) -> Origin:
    """Read the session's origin. With no readable transcript, nobody is taken to be typing."""
    with (
        suppress(OSError, ValueError, LookupError, TypeError),
        open(event.transcript_path or "", "rb") as file,
    ):
        return msgspec.convert(json.loads(file.readline())["payload"], Origin)
    return Origin(event.cwd)


async def respond(owner: Owner, event: Event, is_typed: bool) -> Output:
    """Return the hook's output for an event. An empty output changes nothing in Codex."""
    match event.hook_event_name:
        case "PreToolUse":
            return await _screen(owner, event)
        case "UserPromptSubmit":
            return await _submit(owner, event, is_typed)
        case "SessionStart":  # after a compaction, which may be in the middle of a turn
            return _added_context(event, (await owner.overlay()).text)
        case "Stop" if is_typed:
            with suppress(HabitusError):  # a turn that no prompt began
                if offer := (await owner.turn(event.turn_id).complete()).offer:
                    return {"systemMessage": _NAMED_COMMAND.sub(":", offer.text)}
    return {}


async def _screen(owner: Owner, event: Event) -> Output:
    """Refuse a call that Habitus denies, sends back, or wants a person to see.

    A hook can neither make Codex ask, nor tell whether Codex is going to. So an "always ask" is a refusal.
    A habit's question is only shown, since a habit must never trap the agent.
    """
    args = event.tool_input
    if event.tool_name == "apply_patch" and isinstance(args, dict) and "command" in args:
        args = {"input": args["command"]}
    check = await owner.approvals.screen(event.tool_name, args, session=event.session_id, cwd=event.cwd)
    if check is None:
        return {}
    if check.verdict == "deny":
        preface = SENT_BACK if check.habit else "This call was denied:"
    elif check.habit:
        return {"systemMessage": f"Habitus cannot make Codex ask you about this call: {check.reason}"}
    else:
        preface = CANNOT_ASK
    return _hook_output(
        event, permissionDecision="deny", permissionDecisionReason=f"{preface} {check.reason}"
    )


async def _submit(owner: Owner, event: Event, is_typed: bool) -> Output:
    """Answer a command in place of the model, or else begin a turn and bring the overlay up to date."""
    text = _TYPED_COMMAND.sub("/", event.prompt)
    is_command = text != event.prompt
    # A prompt that is typed during a turn has that turn's id. Only the first can be evidence, but every
    # command must be obeyed, so a command gets an id of its own.
    id = os.urandom(16).hex() if is_command else event.turn_id
    turn = None
    try:
        turn = await owner.begin_turn(text, id=id) if is_typed else None
    except HabitusError as error:
        if is_command:
            return {"decision": "block", "reason": f"Habitus did not do that: {error.message}"}
    if turn and turn.reply is not None:
        return {"decision": "block", "reason": _NAMED_COMMAND.sub(":", turn.reply)}
    overlay = await (turn.overlay(session=event.session_id) if turn else owner.overlay())
    if overlay.degraded:
        return {}
    return _added_context(event, _overlay_update(event.transcript_path, overlay.text))


def _overlay_update(transcript: str | None, overlay: str) -> str:
    """Return the text that brings the model's overlay up to date, which is empty if nothing has changed.

    Codex keeps each context that it is given, so the transcript shows the last overlay.
    """
    with suppress(OSError, ValueError), open(transcript or "", "rb") as file:
        said = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        closing_tag = f"</{TAG}>".encode()
        last_closing = said.rfind(closing_tag)
        if last_closing <= said.rfind(WITHDRAWN.encode()):  # there has been none, or it was withdrawn
            return overlay
        if not overlay:
            return WITHDRAWN
        as_logged = json.dumps(overlay, ensure_ascii=False)[1:-1].encode()
        end = last_closing + len(closing_tag)
        return "" if said[max(0, end - len(as_logged)) : end] == as_logged else REPLACES + overlay
    return overlay


def _added_context(event: Event, text: str) -> Output:
    return _hook_output(event, additionalContext=text) if text else {}


def _hook_output(event: Event, **fields: str) -> Output:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


async def _main(folder: Path, event: Event) -> None:
    """Open the database that setup recorded in `folder`, and print the response to the event."""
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
        sys.exit(f"habitus: {cause_of(error)}")
