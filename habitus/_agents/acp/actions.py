"""What the core asks to have done. A line's actions are performed in order, and before the next line's."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ..._channel.lines import Message

Reply = dict[str, Any] | None  # the channel's reply, or None if it is late or not ok


class ToEditor(Struct, frozen=True):
    line: bytes


class ToAgent(Struct, frozen=True):
    line: bytes


class Consult(Struct, frozen=True):
    """Send a message to Habitus, and wait for its reply. The actions that `then` gives come next."""

    message: Message
    then: Callable[[Reply], "list[Action]"] = lambda reply: []


Action = ToEditor | ToAgent | Consult
