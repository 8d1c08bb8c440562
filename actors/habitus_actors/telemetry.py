"""Where metrics and spans go. Every attribute is a word from a closed list, never a name or a command."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

from .health import Queue

Count = Literal["verdicts", "turns", "offers", "degraded", "restarts"]
Duration = Literal["commit", "review"]
Span = Literal["turn", "overlay", "complete", "check", "resolve", "review"]

_NOTHING = nullcontext()


class Telemetry:
    """Records nothing. `otel.py` has the subclass that does. Any thread may call either."""

    def span(self, name: Span) -> AbstractContextManager[object]:
        """Trace a block."""
        return _NOTHING

    def count(self, name: Count, **attributes: str) -> None:
        """Add one to a counter."""

    def took(self, name: Duration, seconds: float, **attributes: str) -> None:
        """Record how long something took."""

    def watching(self, depths: Callable[[], Mapping[Queue, int]]) -> AbstractContextManager[object]:
        """Report the depths of the queues for as long as the block lasts."""
        return _NOTHING
