"""What is stored for a scope.

These structs are the stored format, so add a field last, with a default. Where a field has an encoded
`name`, that is its name in the database and in a user's full export.
"""

from typing import Literal

from msgspec import Struct, field

from habitus_codecs.identity import USER_BYTES, Scope
from habitus_codecs.memory import CancelReason, Proposal
from habitus_codecs.messages import Changed
from habitus_codecs.reports import PromotionState, Reason, Report
from habitus_codecs.signals import Hint, Signal

# A message's place in the order of admission: the sequence number from a host's own delivery system, then
# the one from the built-in inbox. Clocks play no part in it.
Position = tuple[int, int]
START: Position = (0, 0)  # before every message

Phase = Literal["shadow", "active", "rolled-back", "expired", "proposed", "confirmed", "rejected"]


def everywhere_of(scope: bytes) -> bytes:
    """Return the id of the scope that holds this user's choices for every workspace."""
    return scope[:USER_BYTES] + bytes(8)


def names_of_everywhere(names: Scope) -> Scope:
    """Return the names of the scope that holds this user's choices for every workspace."""
    return Scope(names.user, "*", "*")


class Tally(Struct, frozen=True, array_like=True):
    """Running sums over some signals, from which their decayed weight can be worked out for any time."""

    count: int = 0
    weight: int = 0
    moment: int = 0  # the sum of weight × time


class Expiry(Struct, frozen=True, array_like=True):
    """What an expiry ended, so that it can be undone if the clock turns out to have been ahead."""

    at: int
    phase: Phase  # the phase before the expiry
    ended_choice: bool = field(name="chosen")  # whether the value was the owner's explicit choice


class Hypothesis(Struct, frozen=True, array_like=True):
    """One value of a key, with the sums of its evidence.

    Attributes:
        reason: Why it entered its phase.
        version: Rises with each signal on its key, and with each change of phase.
        supported_at: The time of the support from which its expiry is counted.
        support: The owner's signals for it. Observations are left out.
        latest_support: The position of the latest of those signals, or `START` if there is none.
        support_barred_through: Ratings and behaviour up to this position came before a rollback, and
            cannot bring the value back.
        barred_support: The part of `support` that came before that rollback.
        active_since: The version at which it last became active.
        channels: For a T2 value, the time at which each channel last supported it.
        choices_barred_through: Explicit choices up to this position cannot bring the value back. It is set
            when the value is withdrawn while turns stay open, as by the model's tool or the Host.
        expiry: Set while it is expired, and the expiry can still be undone.
    """

    id: str
    value: str
    phase: Phase
    reason: Reason
    version: int
    updated_at: int
    supported_at: int = 0
    support: Tally = Tally()
    latest_support: Position = field(name="latest", default=START)
    support_barred_through: Position = field(name="floor", default=START)
    barred_support: Tally = field(name="stale", default=Tally())
    active_since: int = 0
    channels: dict[str, int] = {}
    choices_barred_through: Position = field(name="vetoed", default=START)
    expiry: Expiry | None = None


class LatestSignal(Struct, frozen=True, array_like=True):
    """The owner's latest explicit choice, or latest rating, for one key."""

    value: str
    position: Position
    at: int
    ended: bool = field(name="spent", default=False)  # the value has since expired, or was rolled back
    lasting: bool = False  # it is an explicit choice that never expires


class Streak(Struct, frozen=True, array_like=True):
    """The newest unbroken run of turns whose behaviour showed one value."""

    value: str = ""
    turns: tuple[tuple[Position, int], ...] = ()  # the position and time of each, oldest first
    broken_at: Position = field(name="broken", default=START)  # the latest turn that showed another value


class WishRecord(Struct, frozen=True, array_like=True):
    """How the hints and offers for one possible change have gone."""

    # The times of the latest hints, since the last offer or opposite hint.
    hinted_at: tuple[int, ...] = field(name="hinted", default=())
    ignored: int = 0  # how many offers got no answer, the open one included
    quiet_until: int = 0  # the change is not offered before this time


class Topic(Struct, frozen=True, array_like=True):
    """All that is known about one key."""

    hypotheses: dict[str, Hypothesis] = {}  # by value
    mass: Tally = Tally()  # every signal on the key, observations included
    explicit: LatestSignal | None = None  # the latest explicit choice
    typed: LatestSignal | None = None  # the latest typed feedback, such as the rating "too-long"
    streak: Streak = Streak()
    wishes: dict[str, WishRecord] = {}  # by value, or by "!" and the value for the wish to roll it back


class Change(Struct, frozen=True, array_like=True):
    """What an offer would do to one key: choose the value, or roll it back."""

    key: str
    value: str
    rollback: bool = False
    shared: str | None = None  # the key's choice for everywhere when the change fell due
    urgent: bool = False  # the owner asked for it outright, so it need not wait for another day

    @property
    def everywhere(self) -> bool:
        """Whether the change rolls back the choice for everywhere."""
        return self.rollback and self.shared == self.value


class OpenOffer(Struct, frozen=True, array_like=True):
    """A question about some changes, which has been put to the owner or is queued for a later turn."""

    changes: tuple[Change, ...]
    at: int
    position: Position  # of the message that led to the offer
    id: bytes  # of the message whose reply carries the offer
    language: str  # in which the question is asked


class Promotion(Struct, frozen=True, array_like=True):
    """The scope's latest proposal to the memory, and how it stands."""

    id: str
    state: PromotionState
    deadline: int


class Fence(Struct, frozen=True, omit_defaults=True):
    """The part of a scope that outlives a forget, and keeps out the messages from before it.

    It holds no name and no preference.

    Attributes:
        lineage: A digest of who owns the scope. None until somebody has claimed it.
        generation: Rises each time that the owner changes.
        epoch: Names the numbering of the host's delivery system, within which sequences can be compared.
        high: The highest position that has been admitted.
        cutoff: No message that was admitted up to this position counts.
        cutoff_at: No message that a host's delivery system took up to this time counts. It is set by a
            control that came from outside that system, and so has no place in its order.
        forgotten_at: The time of the latest forget.
        serial: The last number given to a signal, a hypothesis or a promotion. Numbers never repeat.
        claimed: The host's sequence number of the message that made this lineage the owner.
        user_lineage: The same owner, by the digest that the scope for everywhere has for them.
    """

    lineage: bytes | None = None
    generation: int = 0
    epoch: str | None = None
    high: Position = START
    cutoff: Position = START
    cutoff_at: int = -1
    forgotten_at: int = -1
    paused: bool = False
    serial: int = 0
    claimed: int = 0
    user_lineage: bytes = b""


class ScopeState(Struct, frozen=True, omit_defaults=True):
    """A scope's main row. Its signals, receipts and history are rows of their own.

    Attributes:
        names: The user, workspace and preset in clear. They are stored only while there is evidence.
        topics: What is known, by key.
        signals: How many signals are stored.
        decayed_through: The tallies hold exactly the stored signals that are later than this time.
        oldest_tallied_at: The time of the oldest signal in the tallies.
        oldest_stored_at: The time of the oldest stored signal, decayed or not.
        transitions: How many entries the history has ever had, which numbers the next one.
        used: Whether a forget would have anything to purge from the database's files.
        offer: The offer that awaits an answer.
        queued: Changes that have fallen due, and wait for a later turn to be offered.
        offered_at: Only in the scope for everywhere: the time of the latest offer in any workspace.
    """

    fence: Fence = Fence()
    names: Scope | None = None
    topics: dict[str, Topic] = {}
    promotion: Promotion | None = None
    signals: int = 0
    decayed_through: int = field(name="horizon", default=-1)
    oldest_tallied_at: int | None = field(name="next_at", default=None)
    oldest_stored_at: int | None = field(name="first_at", default=None)
    transitions: int = 0
    used: bool = False
    offer: OpenOffer | None = None
    queued: OpenOffer | None = None
    offered_at: int | None = None


class Evidence(Struct, frozen=True, array_like=True):
    """A stored signal."""

    at: int
    serial: int
    position: Position
    signal: Signal


class Exposure(Struct, frozen=True, array_like=True):
    """The record that one version of a hypothesis was shown to the model in an overlay."""

    hypothesis: str
    version: int
    session: bytes | None


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What the message with one id did, so that sending it again does nothing twice.

    A turn's receipt also holds the turn's evidence until it completes.

    Attributes:
        fingerprint: A digest of the request, which tells a replay from another use of the id. It is empty
            in a receipt that only records what was `shown`.
        reply_to: The id of the earlier reply that the message comments on.
        shown: The hypotheses that the overlay held during the turn.
        reply: The id of the reply that completed the turn.
        counted: Whether the turn became evidence. None while it is open.
        result: The answer that a control or a Host operation gave.
        language: The language of a turn's hints, or of the offer that a yes or no answered.
        may_carry_offer: The owner will read this open turn's reply, so a queued offer may come with it.
        pointer_language: The language in which the reply should point to `/learning always`, if it should.
    """

    fingerprint: bytes = b""
    position: Position = START
    at: int = 0
    signals: tuple[Signal, ...] = ()
    reply_to: bytes | None = None
    shown: tuple[Exposure, ...] = ()
    reply: bytes | None = None
    counted: bool | None = None
    result: Report | Changed | None = None
    hints: tuple[Hint, ...] = ()
    language: str | None = None
    may_carry_offer: bool = field(name="reads", default=False)
    pointer_language: str | None = None


# What a forget or a rotation leaves of a receipt: the id is known, and does nothing again.
VOID_RECEIPT = Receipt(counted=False)


class Job(Struct, frozen=True, omit_defaults=True):
    """An outbox row: a proposal to deliver, or the reason to cancel one."""

    id: str
    proposal: Proposal | None = None
    cancel: CancelReason | None = None
