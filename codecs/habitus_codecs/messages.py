"""What a scope actor can be asked. Ids arrive as digests, and no field can hold free text."""

from typing import Literal

from msgspec import Struct

from .identity import Cursor, Scope
from .memory import Terminal
from .reports import Report
from .signals import Signal

Action = Literal["status", "explain", "export", "pause", "resume", "rollback", "forget"]


class Message(Struct, frozen=True):
    now: int  # read in the caller's task, since the clock is host code


class Stamp(Struct, frozen=True):
    """Where a message stands in a host's own delivery system."""

    lineage: bytes
    cursor: Cursor | None
    at: int


class Utterance(Struct, frozen=True):
    """An owner's message or choice, reduced to its evidence."""

    id: bytes
    fingerprint: bytes
    signals: tuple[Signal, ...]
    reply_to: bytes | None = None
    reply: bytes | None = None
    stamp: Stamp | None = None  # None: the built-in inbox admits it


class Begin(Message, frozen=True):
    utterance: Utterance


class Complete(Message, frozen=True):
    names: Scope
    id: bytes
    reply: bytes | None


class Record(Message, frozen=True):
    """Begin and complete at once, all or nothing."""

    names: Scope
    utterances: tuple[Utterance, ...]


class Observe(Message, frozen=True):
    names: Scope
    id: bytes
    fingerprint: bytes
    signal: Signal
    at: int


class Inject(Message, frozen=True):
    """Render the overlay, and record its exposure when it is for a turn."""

    turn: bytes | None = None
    session: bytes | None = None
    lineage: bytes | None = None


class Look(Message, frozen=True):
    """Read the scope, leaving no receipt. To another lineage it looks empty."""

    lineage: bytes | None = None


class Control(Message, frozen=True):
    id: bytes
    action: Action
    key: str | None = None
    stamp: Stamp | None = None
    claims: bool = False  # it came from the conversation, whose sender is the owner


class Rotate(Message, frozen=True):
    lineage: bytes


class Sweep(Message, frozen=True):
    limit: int


class Owner(Struct, frozen=True):
    """The owner that a Host operation or a tool expects to find."""

    lineage: bytes
    generation: int | None = None


class Inspect(Message, frozen=True):
    owner: Owner


class Activate(Message, frozen=True):
    owner: Owner | None
    hypothesis: str
    version: int
    operation: bytes | None = None  # the Host's id, which earns a receipt


class RollBack(Message, frozen=True):
    owner: Owner | None
    hypothesis: str
    version: int
    reason: Literal["operator-request", "regression"]


class MaintainOne(Message, frozen=True):
    owner: Owner
    operation: bytes


class Promote(Message, frozen=True):
    """What the memory did with a proposal."""

    id: str
    outcome: Literal["submitted", "already-confirmed"] | Terminal


class Admitted(Struct, frozen=True):
    sequence: int | None = None
    counted: bool = False
    replayed: bool = False
    open: bool = False  # it will count when it completes, unless a control comes first
    active: dict[str, str] | None = None  # the overlay after it, where another of its batch follows


class Inspection(Struct, frozen=True):
    generation: int
    report: Report
    candidate: tuple[str, int] | None


class Changed(Struct, frozen=True, tag="changed"):
    """A Host operation's receipt: the resulting version, or how many signals were deleted."""

    result: int
    generation: int
    replayed: bool = False
