"""Handles the editor's prompts: answers our two commands, adds the overlay, and reports each turn."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import Struct

from ..._channel import lines
from ..overlay import REPLACES, SENT_BACK, WITHDRAWN
from . import wire
from .actions import Action, Consult, Reply, ToAgent, ToEditor
from .session import Session

_MAX_FOLLOW_UPS = 3  # how often the agent is told of a habit after one prompt of the editor's
# The name, the description and the hint of each of our commands.
_COMMANDS = (
    ("learning", "See and control what Habitus has learned", "status, explain, yes, no, pause, forget"),
    ("feedback", "Tell Habitus how you like to be answered", "too-long, too-short, or KEY VALUE"),
)


class _Block(Struct):
    type: str
    text: str = ""


class PromptRequest(Struct, rename="camel"):
    session_id: str
    prompt: list[_Block]


@dataclass
class _Prompt:
    """One prompt of the editor's, from its arrival until the agent's response."""

    id: str | int
    line: bytes
    session: Session
    is_command: bool = False  # it is one of our commands
    follow_ups: int = 0
    turn: str | None = None  # its id, once it has begun


class Prompts:
    """Follows each prompt through Habitus to the agent, and the agent's response back."""

    def __init__(self, new_id: Callable[[], str]) -> None:
        self._new_id = new_id
        self._names = {name: name for name, *_ in _COMMANDS}  # each with a prefix if the agent has taken it
        self._running: dict[str | int, _Prompt] = {}  # by the request's id, until the agent responds
        self.only_relays = False  # there is no runtime

    def with_commands(self, line: bytes, update: dict[str, Any]) -> bytes:
        """Return the agent's list of commands with ours added, since an editor may refuse an unlisted one."""
        if self.only_relays:
            return line
        listed = {command["name"] for command in update["availableCommands"]}
        self._names = {own: f"habitus-{own}" if own in listed else own for own in self._names}
        ours = [
            {"name": self._names[own], "description": description, "input": {"hint": hint}}
            for own, description, hint in _COMMANDS
        ]
        return bytes(wire.extended(line, ("params", "update", "availableCommands"), ours))

    def sent(self, id: str | int, line: bytes, session: Session, request: PromptRequest) -> list[Action]:
        """Handle a new prompt. Typed text begins a turn, and the agent's own commands pass untouched."""
        session.was_cancelled = session.was_refused = False
        session.is_prompted = True
        session.sent_back.clear()
        session.asked.clear()
        prompt = self._running[id] = _Prompt(id, line, session)
        # Of several text blocks nobody knows which was typed. An attached file never was.
        texts = [block.text for block in request.prompt if block.type == "text"]
        typed = texts[0] if len(texts) == 1 else None
        words = texts[0].split(maxsplit=1) if texts else []
        first = words[0].lower() if words else ""
        own = next((own for own, name in self._names.items() if first == f"/{name}"), None)
        if typed and own:
            arguments = typed.lstrip()[len(first) :]
            typed, prompt.is_command = f"/{own}{arguments}", True
        elif first.startswith("/") and "/" not in first[1:]:
            return [ToAgent(line)]  # the agent's own command, which would take an overlay for its arguments
        if typed is None:
            return self._seek_overlay(prompt)
        begin = lines.Begin(**session.scope, id=self._new_id(), text=typed)
        return [Consult(begin, partial(self._after_begin, prompt, begin.id))]

    def _after_begin(self, prompt: _Prompt, turn: str, begun: Reply) -> list[Action]:
        """Answer a command in the agent's place, or else go on to fetch the overlay."""
        reply = begun["reply"] if begun else None
        if reply is not None or (prompt.is_command and not self.only_relays):
            text = self._with_command_names(reply or "Habitus did not answer; see `habitus doctor`.")
            self._running.pop(prompt.id, None)
            end = wire.result(prompt.id, {"stopReason": "end_turn"})
            return [ToEditor(wire.message(prompt.session.id, text)), ToEditor(end)]
        if not begun:
            return [ToAgent(prompt.line)]
        prompt.turn = turn
        return self._seek_overlay(prompt)

    def _seek_overlay(self, prompt: _Prompt) -> list[Action]:
        asked = lines.Overlay(**prompt.session.scope, id=prompt.turn, session=wire.label(prompt.session.id))
        return [Consult(asked, partial(self._send_with_overlay, prompt))]

    def _send_with_overlay(self, prompt: _Prompt, overlay: Reply) -> list[Action]:
        """Pass a prompt to the agent with the overlay, or with word that the last one is withdrawn.

        The overlay goes with every prompt, since the protocol does not say when the agent compacts.
        """
        session = prompt.session
        if not overlay or not (overlay["text"] or session.has_overlay):
            return [ToAgent(prompt.line)]
        if not overlay["text"]:
            text = WITHDRAWN
        else:
            text = REPLACES + overlay["text"] if session.has_overlay else overlay["text"]
        session.has_overlay = bool(overlay["text"])
        block = {"type": "text", "text": text}
        return [ToAgent(bytes(wire.extended(prompt.line, ("params", "prompt"), [block])))]

    def responded(self, id: str | int, line: bytes, result: dict[str, Any] | None) -> list[Action]:
        """Handle a response of the agent's.

        One that answers a prompt completes its turn, or gets a follow-up.
        """
        prompt, ending = self._running.pop(id, None), (result or {}).get("stopReason")
        if not prompt or prompt.session.was_cancelled:
            return [ToEditor(line)]
        session = prompt.session
        if session.sent_back and ending in ("end_turn", "cancelled") and prompt.follow_ups < _MAX_FOLLOW_UPS:
            return self._follow_up(prompt)
        if not prompt.turn or ending != "end_turn" or session.was_refused:
            return [ToEditor(line)]
        complete = lines.Complete(**session.scope, id=prompt.turn)
        return [Consult(complete, partial(self._show_offer, session)), ToEditor(line)]

    def _follow_up(self, prompt: _Prompt) -> list[Action]:
        """Prompt the agent with why a call was sent back.

        The follow-up takes the id of the editor's request, so the agent's response to it ends the editor's
        turn.
        """
        session = prompt.session
        text = " ".join([SENT_BACK, *dict.fromkeys(session.sent_back)])
        session.sent_back, session.was_refused = [], False
        prompt.follow_ups += 1
        self._running[prompt.id] = prompt
        params = {"sessionId": session.id, "prompt": [{"type": "text", "text": text}]}
        return [ToAgent(wire.request(prompt.id, "session/prompt", params))]

    def _show_offer(self, session: Session, done: Reply) -> list[Action]:
        if not (done and done["offer"]):
            return []
        return [ToEditor(wire.aside(session.id, self._with_command_names(done["offer"].text)))]

    def _with_command_names(self, text: str) -> str:
        """Rewrite Habitus's text to name the commands as this editor knows them."""
        return re.sub(r"(?<=/)(learning|feedback)\b", lambda found: self._names[found[0]], text)
