"""What a scope actor can be asked. Ids arrive as digests, and no field can hold free text."""

from typing import Generic, Literal, TypeVar

from msgspec import Struct, field

from .identity import Cursor, Scope
from .memory import Acknowledgement, Terminal
from .reports import Offer, Overlay, Report
from .signals import Hint, Signal, Source

R = TypeVar("R")
Action = Literal["status", "explain", "export", "pause", "resume", "rollback", "forget"]


class Message(Struct, frozen=True):
    now: int  # read in the caller's task, since the clock is host code


class Question(Message, Generic[R], frozen=True):
    """A message whose answer is an `R`."""


class Admitted(Struct, frozen=True):
    sequence: int | None = None
    counted: bool = False
    replayed: bool = False
    open: bool = False  # it will count when it completes, unless a control comes first
    active: dict[str, str] | None = None  # the overlay after it, where another of its batch follows
    offer: Offer | None = None
    outranked: str | None = None  # the explicit choice that keeps this feedback from having any effect
    dropped: tuple[str, ...] = ()  # after a choice: the keys that the overlay has no room for


class Inspection(Struct, frozen=True):
    generation: int
    report: Report
    candidate: tuple[str, int] | None


class Changed(Struct, frozen=True, tag="changed"):
    """A Host operation's receipt: the resulting version, or how many signals were deleted."""

    number: int = field(name="result")
    generation: int
    replayed: bool = False


class HostStamp(Struct, frozen=True):
    """Where a message stands in a host's own delivery system."""

    lineage: bytes
    cursor: Cursor | None
    at: int
    principal: bytes = b""  # the lineage, as the scope for everywhere knows it


class Utterance(Struct, frozen=True):
    """An owner's message or choice, reduced to its evidence."""

    id: bytes
    fingerprint: bytes
    signals: tuple[Signal, ...] = ()
    reply_to: bytes | None = None
    reply: bytes | None = None
    stamp: HostStamp | None = None  # None: the built-in inbox admits it
    hints: tuple[Hint, ...] = ()
    language: str | None = None  # that the hints were written in
    from_owner: bool = True
    converses: bool = False  # the owner's message, and neither a command nor a choice in the host's UI
    everywhere: bool = False  # the signals are choices for every workspace; only in a `Record`
    pointer_language: str | None = None  # the language in which its reply should point to `/learning always`


class Begin(Question[Admitted], frozen=True):
    utterance: Utterance


class Complete(Question[Admitted], frozen=True):
    names: Scope
    id: bytes
    reply: bytes | None


class Record(Question[tuple[Admitted, ...]], frozen=True):
    """Begin and complete at once, all or nothing."""

    names: Scope
    utterances: tuple[Utterance, ...]


class Observe(Question[Admitted], frozen=True):
    names: Scope
    id: bytes
    fingerprint: bytes
    signal: Signal
    at: int
    hint: Hint | None = None


class RenderOverlay(Question[Overlay], frozen=True):
    """Render the overlay, and record its exposure when it is for a turn."""

    turn: bytes | None = None
    session: bytes | None = None
    lineage: bytes | None = None
    principal: bytes = b""


class ReadScope(Question[Report], frozen=True):
    """Read the scope, leaving no receipt. To another lineage it looks empty."""

    lineage: bytes | None = None
    id: bytes | None = None  # `replayed` then says whether this id has a receipt


class Control(Question[Report], frozen=True):
    id: bytes
    action: Action
    key: str | None = None
    stamp: HostStamp | None = None
    claims: bool = False  # it came from the conversation, whose sender is the owner
    value: str | None = None  # roll back only if this is the active one
    principal: bytes | None = None  # for everywhere: stale if another owns that scope


class Respond(Question[Report], frozen=True):
    """The owner's yes or no. It counts only if `choices` are those of the open offer."""

    names: Scope
    id: bytes
    choices: dict[str, str | None] | None
    accept: bool
    everywhere: bool
    source: Source
    stamp: HostStamp | None = None


class Inherit(Question[None], frozen=True):
    """Take over the explicit choices of another scope, each as its key, its value and when it was made."""

    names: Scope
    choices: tuple[tuple[str, str, int], ...]


class Rotate(Question[int], frozen=True):
    lineage: bytes
    principal: bytes = b""


class Sweep(Question[int], frozen=True):
    limit: int


class ExpectedOwner(Struct, frozen=True):
    """The owner that a Host operation or a tool expects to find."""

    lineage: bytes
    generation: int | None = None


class Inspect(Question[Inspection], frozen=True):
    owner: ExpectedOwner


class Activate(Question[Changed], frozen=True):
    owner: ExpectedOwner | None
    hypothesis: str
    version: int
    operation: bytes | None = None  # the Host's id, which earns a receipt


class RollBack(Question[Changed], frozen=True):
    owner: ExpectedOwner | None
    hypothesis: str
    version: int
    reason: Literal["operator-request", "regression"]
    operation: bytes | None = None


class MaintainOne(Question[Changed], frozen=True):
    owner: ExpectedOwner
    operation: bytes


class Promote(Question[Acknowledgement], frozen=True):
    """What the memory did with a proposal."""

    id: str
    outcome: Literal["submitted", "already-confirmed", "deleted"] | Terminal
