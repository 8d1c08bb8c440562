"""A small actor runtime for trio and asyncio. Private: import `habitus` instead.

To *ask* an actor is to send it a message and wait for its answer. The runtime knows nothing of preferences
or approvals. Its parts, from the bottom up:

- `Latch` wakes one waiting task, and `in_thread` runs blocking work off the event loop.
- `Letter` is a message with a place for its answer, and `Mailbox` is a bounded queue of letters.
- `Actors` is a family of actors that are addressed by key, and `Periodic` is an actor that works in rounds.
- `Supervisor` restarts actors that crash, and stops them in order.

These always hold:

1. An actor handles one message at a time, in the order of arrival.
2. Every letter gets exactly one answer, also when its actor crashes or stops.
3. A sender that is cancelled gives up only the answer. A message that was delivered is still handled.
4. A message that crashes its actor is not delivered again.
5. Every queue is bounded. When one is full, the sender waits until its deadline.
"""

from .keyed import Actors, Handler
from .latch import Latch
from .letter import AskError, Closed, Crashed, Letter, Overloaded, TimedOut, answering
from .loops import in_thread, on_trio
from .mailbox import Mailbox
from .periodic import Periodic
from .supervisor import Backoff, Supervisor

__all__ = [
    "Actors",
    "AskError",
    "Backoff",
    "Closed",
    "Crashed",
    "Handler",
    "Latch",
    "Letter",
    "Mailbox",
    "Overloaded",
    "Periodic",
    "Supervisor",
    "TimedOut",
    "answering",
    "in_thread",
    "on_trio",
]
