"""What is stored for a scope. These structs are the stored format: add fields last, with defaults."""

from typing import Literal

from msgspec import Struct

from habitus_codecs.identity import USER_BYTES, Scope
from habitus_codecs.memory import CancelReason, Proposal
from habitus_codecs.messages import Changed
from habitus_codecs.reports import PromotionState, Reason, Report
from habitus_codecs.signals import Hint, Signal

# The order of admission: the host's sequence, then the built-in inbox's. Clocks play no part in it.
Position = tuple[int, int]
START: Position = (0, 0)

Phase = Literal["shadow", "active", "rolled-back", "expired", "proposed", "confirmed", "rejected"]


def everywhere_of(scope: bytes) -> bytes:
    """The id of the scope that holds this user's choices for every workspace."""
    return scope[:USER_BYTES] + bytes(8)


def names_of_everywhere(names: Scope) -> Scope:
    return Scope(names.user, "*", "*")


class Tally(Struct, frozen=True, array_like=True):
    """Running sums, from which linear decay can be read at any time without the signals."""

    count: int = 0
    weight: int = 0
    moment: int = 0  # the sum of weight × time


class Expiry(Struct, frozen=True, array_like=True):
    """What an expiry ended, so that it can be undone if the clock turns out to have been ahead."""

    at: int
    phase: Phase
    chosen: bool  # whether it ended an explicit choice


class Hypothesis(Struct, frozen=True, array_like=True):
    """One value of a key, with the sums of its evidence."""

    id: str
    value: str
    phase: Phase
    reason: Reason
    version: int
    updated_at: int
    supported_at: int = 0  # by the evidence that its expiry follows
    support: Tally = Tally()  # the owner's alone
    latest: Position = START  # of that support; START while there is none
    floor: Position = START  # support up to here came before a rollback
    stale: Tally = Tally()  # that part of `support`
    active_since: int = 0  # the version that last activated it
    channels: dict[str, int] = {}  # T2 only: when each channel last supported it
    vetoed: Position = START  # choices up to here came before a model's or the Host's rollback
    expiry: Expiry | None = None


class Mark(Struct, frozen=True, array_like=True):
    """The owner's latest signal of one class."""

    value: str
    position: Position
    at: int
    spent: bool = False  # its value has expired, or was rolled back
    lasting: bool = False  # an explicit choice that never expires


class Streak(Struct, frozen=True, array_like=True):
    """The newest unbroken run of turns for one value, oldest first."""

    value: str = ""
    turns: tuple[tuple[Position, int], ...] = ()
    broken: Position = START  # the latest turn for another value


class Wish(Struct, frozen=True, array_like=True):
    """How the hints and offers for one change have gone."""

    hinted: tuple[int, ...] = ()  # when the latest came, since the last offer or opposite hint
    ignored: int = 0  # offers that got no answer, the open one included
    quiet_until: int = 0


class Topic(Struct, frozen=True, array_like=True):
    """All that is known about one key."""

    hypotheses: dict[str, Hypothesis] = {}
    mass: Tally = Tally()
    explicit: Mark | None = None
    typed: Mark | None = None
    streak: Streak = Streak()
    wishes: dict[str, Wish] = {}  # by value, after a "!" for its rollback


class Change(Struct, frozen=True, array_like=True):
    """What an offer would do to one key: choose the value, or roll it back."""

    key: str
    value: str
    rollback: bool = False
    shared: str | None = None  # the key's choice for everywhere at that time
    urgent: bool = False  # the owner asked for it outright, so it need not wait for another day

    @property
    def everywhere(self) -> bool:
        """Whether it rolls back the choice for everywhere."""
        return self.rollback and self.shared == self.value


class OpenOffer(Struct, frozen=True, array_like=True):
    changes: tuple[Change, ...]
    at: int
    position: Position  # of the message that led to it
    id: bytes  # of the message that it came with
    language: str


class Promotion(Struct, frozen=True, array_like=True):
    id: str
    state: PromotionState
    deadline: int


class Fence(Struct, frozen=True, omit_defaults=True):
    """The part of a scope that outlives forget: its tombstone. It holds no name and no preference."""

    lineage: bytes | None = None  # None until claimed
    generation: int = 0
    epoch: str | None = None  # of the host's delivery system
    high: Position = START  # the high-water
    cutoff: Position = START  # nothing admitted up to here counts
    cutoff_at: int = -1  # nor does a host's event up to this time, after a control that had no cursor
    forgotten_at: int = -1
    paused: bool = False
    serial: int = 0  # numbers signals, hypotheses and promotions, and never repeats
    claimed: int = 0  # the host's sequence that made this lineage the owner
    user_lineage: bytes = b""  # the same lineage, as the scope for everywhere knows it


class ScopeState(Struct, frozen=True, omit_defaults=True):
    fence: Fence = Fence()
    names: Scope | None = None  # stored only beside evidence
    topics: dict[str, Topic] = {}
    promotion: Promotion | None = None
    signals: int = 0
    horizon: int = -1  # the tallies hold exactly the stored signals that are later than this
    next_at: int | None = None  # the oldest of those
    first_at: int | None = None  # the oldest stored signal
    transitions: int = 0
    used: bool = False  # whether a forget would have anything to purge
    offer: OpenOffer | None = None
    queued: OpenOffer | None = None  # what fell due, and has to wait its turn
    offered_at: int | None = None  # only in the scope for everywhere: the latest offer in any workspace


class Evidence(Struct, frozen=True, array_like=True):
    """A stored signal."""

    at: int
    serial: int
    position: Position
    signal: Signal


class Exposure(Struct, frozen=True, array_like=True):
    hypothesis: str
    version: int
    session: bytes | None


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What an id did. A turn's also holds its evidence until it completes, and what it was shown."""

    fingerprint: bytes = b""
    position: Position = START
    at: int = 0
    signals: tuple[Signal, ...] = ()
    reply_to: bytes | None = None
    shown: tuple[Exposure, ...] = ()
    reply: bytes | None = None
    counted: bool | None = None  # None while the turn is open
    result: Report | Changed | None = None
    hints: tuple[Hint, ...] = ()
    language: str | None = None  # that the hints were written in, or of the offer that it answered
    reads: bool = False  # an open turn whose reply the owner will read, so a queued offer may come with it
    pointer_language: str | None = None  # as in `Utterance`


# What a forget or a rotation leaves of a receipt: the id is known, and does nothing again.
VOID_RECEIPT = Receipt(counted=False)


class Job(Struct, frozen=True, omit_defaults=True):
    """An outbox row: a proposal to deliver, or the reason to cancel one."""

    id: str
    proposal: Proposal | None = None
    cancel: CancelReason | None = None
