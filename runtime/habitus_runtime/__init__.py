"""A small actor runtime for trio and asyncio. Private: import `habitus` instead.

`Mailbox` is a bounded queue with ask and reply, `Actors` addresses actors by key, `Periodic` is an
actor that works in rounds, and `Supervisor` restarts them and stops them in order.
Nothing here knows the domain.
"""

from .keyed import Actors, Handler
from .mailbox import AskError, Closed, Crashed, Letter, Mailbox, Overloaded, TimedOut
from .periodic import Periodic
from .supervisor import Backoff, Supervisor

__all__ = [
    "Actors",
    "AskError",
    "Backoff",
    "Closed",
    "Crashed",
    "Handler",
    "Letter",
    "Mailbox",
    "Overloaded",
    "Periodic",
    "Supervisor",
    "TimedOut",
]
