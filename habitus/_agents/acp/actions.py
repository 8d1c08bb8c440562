"""Defines what the core asks the relay to do.

A line's actions are performed in order, before the next line's.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ..._channel.lines import Message

Reply = dict[str, Any] | None  # the channel's reply, or None if it is late or not ok


class ToEditor(Struct, frozen=True):
    """Write a line to the editor."""

    line: bytes


class ToAgent(Struct, frozen=True):
    """Write a line to the agent."""

    line: bytes


class Consult(Struct, frozen=True):
    """Send a message to Habitus, and wait for its reply. The actions that `then` gives come next."""

    message: Message
    then: Callable[[Reply], "list[Action]"] = lambda reply: []


Action = ToEditor | ToAgent | Consult
