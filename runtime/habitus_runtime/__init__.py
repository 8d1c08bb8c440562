"""A small actor runtime for trio and asyncio. Private: import `habitus` instead.

`Mailbox` is a bounded queue with ask and reply, `Actors` addresses actors by key, and `Supervisor`
restarts long-lived children and stops them in order. Nothing here knows the domain.
"""

from .keyed import Actors, Handler
from .mailbox import AskError, Closed, Crashed, Letter, Mailbox, Overloaded, TimedOut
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
    "Supervisor",
    "TimedOut",
]
