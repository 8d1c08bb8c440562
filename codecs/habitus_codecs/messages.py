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
    """The base of every message to a scope's actor."""

    now: int  # read in the caller's task, since the clock is host code


class Question(Message, Generic[R], frozen=True):
    """A message whose answer is an `R`."""


class Admitted(Struct, frozen=True):
    """What a scope did with one message or observation.

    Attributes:
        sequence: Its number in the built-in inbox, if that admitted it.
        counted: It has become evidence.
        replayed: Its id had been sent before.
        open: It will count when it completes, unless a control comes first.
        active: What the overlay held after it. Set only if another message of its batch follows.
        offer: The question or notice to show with its reply.
        outranked: The explicit choice that keeps this feedback from having any effect.
        dropped: After a choice, the keys that the overlay has no room for.
    """

    sequence: int | None = None
    counted: bool = False
    replayed: bool = False
    open: bool = False
    active: dict[str, str] | None = None
    offer: Offer | None = None
    outranked: str | None = None
    dropped: tuple[str, ...] = ()


class Inspection(Struct, frozen=True):
    """What the Host sees of a scope."""

    generation: int  # of the scope's owner
    report: Report
    candidate: tuple[str, int] | None  # the id and version of the hypothesis to activate next


class Changed(Struct, frozen=True, tag="changed"):
    """A Host operation's receipt: the resulting version, or how many signals were deleted."""

    number: int = field(name="result")
    generation: int
    replayed: bool = False


class HostStamp(Struct, frozen=True):
    """Who sent a message through a host's own delivery system, and where it stands in that system's order."""

    lineage: bytes  # a digest of the sender
    cursor: Cursor | None
    at: int  # when the host's inbox admitted the message
    principal: bytes = b""  # the same sender, as the scope for everywhere knows them


class Utterance(Struct, frozen=True):
    """An owner's message or choice, reduced to its evidence.

    Attributes:
        fingerprint: A digest of its content, which tells a replay from another use of the id.
        reply_to: The id of the earlier reply that it comments on.
        reply: The id of the reply that it got, if its turn is already complete.
        stamp: None if the built-in inbox admits it.
        language: The language that its hints were written in.
        converses: It is the owner's message, and neither a command nor a choice in the host's UI.
        everywhere: Its signals are choices for every workspace. Only a `Record` takes those.
        pointer_language: The language in which its reply should point to `/learning always`, if it should.
    """

    id: bytes
    fingerprint: bytes
    signals: tuple[Signal, ...] = ()
    reply_to: bytes | None = None
    reply: bytes | None = None
    stamp: HostStamp | None = None
    hints: tuple[Hint, ...] = ()
    language: str | None = None
    from_owner: bool = True
    converses: bool = False
    everywhere: bool = False
    pointer_language: str | None = None


class Begin(Question[Admitted], frozen=True):
    """Open a turn, whose evidence waits until `Complete`."""

    utterance: Utterance


class Complete(Question[Admitted], frozen=True):
    """Close the turn with this id, make it evidence, and bind it to the id of its reply."""

    names: Scope
    id: bytes
    reply: bytes | None


class Record(Question[tuple[Admitted, ...]], frozen=True):
    """Begin and complete a turn for each utterance, all or nothing."""

    names: Scope
    utterances: tuple[Utterance, ...]


class Observe(Question[Admitted], frozen=True):
    """Store a signal that is not the owner's own word. With a `hint`, it may also lead to an offer."""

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
    lineage: bytes | None = None  # who asks, or None for whoever the owner is
    principal: bytes = b""  # the same asker, as the scope for everywhere knows them


class ReadScope(Question[Report], frozen=True):
    """Read the scope, leaving no receipt. To another lineage it looks empty."""

    lineage: bytes | None = None
    id: bytes | None = None  # `replayed` then says whether this id has a receipt


class Control(Question[Report], frozen=True):
    """Run one of the owner's controls. `key` is the key to roll back."""

    id: bytes
    action: Action
    key: str | None = None
    stamp: HostStamp | None = None
    claims: bool = False  # it came from the conversation, so its sender becomes the scope's owner
    value: str | None = None  # roll the key back only if this is its active value
    principal: bytes | None = None  # in the scope for everywhere: act only if nobody else owns it


class Respond(Question[Report], frozen=True):
    """Give the owner's yes or no. It counts only if `choices` are those of the open offer."""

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
    """Give the scope to another owner. The answer is the owner's generation."""

    lineage: bytes
    principal: bytes = b""


class Sweep(Question[int], frozen=True):
    """Delete up to `limit` signals that are past their TTL. The answer is how many were deleted."""

    limit: int


class ExpectedOwner(Struct, frozen=True):
    """The owner that a Host operation or a tool expects to find."""

    lineage: bytes
    generation: int | None = None


class Inspect(Question[Inspection], frozen=True):
    """Read the scope for the Host, if it has the expected owner."""

    owner: ExpectedOwner


class Activate(Question[Changed], frozen=True):
    """Activate a hypothesis, if it is ready and still at this version."""

    owner: ExpectedOwner | None
    hypothesis: str
    version: int
    operation: bytes | None = None  # the Host's id, which earns a receipt


class RollBack(Question[Changed], frozen=True):
    """Roll a hypothesis back for the model's tool or the Host, if it is still at this version."""

    owner: ExpectedOwner | None
    hypothesis: str
    version: int
    reason: Literal["operator-request", "regression"]
    operation: bytes | None = None


class MaintainOne(Question[Changed], frozen=True):
    """Delete one signal that is past its TTL, once for each of the Host's `operation` ids."""

    owner: ExpectedOwner
    operation: bytes


class Promote(Question[Acknowledgement], frozen=True):
    """Tell the scope what the memory did with its proposal."""

    id: str
    outcome: Literal["submitted", "already-confirmed", "deleted"] | Terminal
