"""What the preference system tells its callers. All of it is content-free."""

from typing import Literal

from msgspec import Struct

from .catalog import Tier
from .wording import say

# The `expires_at` of a lasting choice: the last day that a `datetime` can hold.
NEVER = 253_402_214_400_000

Claim = Literal["tentative", "proposed", "confirmed", "rejected", "expired"]
Effect = Literal["active", "shadow", "inactive", "rolled-back"]
Reason = Literal[
    "created",
    "evidence-updated",
    "activated",
    "expired",
    "owner-rejected",
    "contradicted",
    "operator-request",
    "regression",
    "confirmed",
]
Basis = Literal["explicit", "typed", "behavioral", "outranked", "observed"]
PromotionState = Literal[
    "pending",
    "submitted",
    "confirmed",
    "rejected",
    "expired",
    "conflicted",
    "stale-owner",
    "cancelled",
    "already-confirmed",
]


class Preference(Struct, frozen=True):
    """One hypothesis, a value for a key, as it stands now.

    Attributes:
        id: The `hypothesis_id` of the Host operations and the model's tools.
        tier: T1 may reach the overlay, and T2 stays a proposal.
        claim: What is believed. An active preference is still only `tentative`.
        state: Whether it is in use. One in `shadow` waits.
        version: Rises with new evidence on its key, and with each change of state.
        reason: The cause of its latest change.
        basis: The class of evidence behind it. `why` puts that in words.
        evidence_mass: The weight of all evidence on its key, observations included.
        expires_at: When it expires without more support. For a `lasting` choice, a day in the year 9999.
        promotion: How its proposal to the memory stands.
        needs: The signals that a memory proposal still lacks, by channel: "chat", "choice" or "any".
    """

    id: str
    key: str
    value: str
    tier: Tier
    claim: Claim
    state: Effect
    version: int
    reason: Reason
    basis: Basis
    confidence_bps: int
    contradiction_bps: int
    supporting_signals: int
    contradicting_signals: int
    evidence_mass: int
    updated_at: int
    expires_at: int
    promotion: PromotionState | None = None
    needs: dict[str, int] = {}

    def __hash__(self) -> int:  # The default would fail on `needs`, which is a dict.
        return hash((self.id, self.version))

    @property
    def lasting(self) -> bool:
        """Whether it is a choice that holds until its owner changes or forgets it."""
        return self.expires_at == NEVER

    def why(self, language: str = "en") -> str:
        """Say why it is in this state, in English or, for "zh", in Chinese."""
        if self.claim != "tentative":
            return say("why", "proposed" if self.claim == "proposed" else self.reason, language)
        waiting = self.state == "shadow" and self.basis not in ("observed", "outranked")
        return say("why", self.basis, language) + (say("why", "waiting", language) if waiting else "")


class Transition(Struct, frozen=True, omit_defaults=True):
    """A change of state. `corrects` is the digest of the reply whose correction caused it."""

    at: int
    key: str
    value: str
    version: int
    claim: Claim
    state: Effect
    reason: Reason
    corrects: str | None = None


class Overlay(Struct, frozen=True):
    """Text for the system prompt. `dropped` names the keys that did not fit the limits."""

    text: str = ""
    active: dict[str, str] = {}
    dropped: tuple[str, ...] = ()
    degraded: str | None = None


class Offer(Struct, frozen=True):
    """A question for the owner, in their language. A choice of None is a rollback.

    With no `choices` it is only a notice, which needs no buttons.
    """

    choices: dict[str, str | None]
    text: str


class Status(Struct, frozen=True):
    """How learning stands in one scope.

    Attributes:
        shadow: Hypotheses that wait to become active.
        stored_active: Active hypotheses, also while learning is paused or disabled.
        active: What the overlay holds.
        everywhere: The user's choices for every workspace, whether or not they apply in this one.
        offer: The offer that awaits an answer.
        dropped: The keys that apply here, but that the overlay has no room for.
    """

    mode: Literal["active", "paused", "disabled"]
    paused: bool
    signals: int
    hypotheses: int
    shadow: int
    stored_active: int
    active: dict[str, str]
    everywhere: dict[str, str] = {}
    offer: Offer | None = None
    everywhere_paused: bool = False  # `everywhere` is then empty
    dropped: tuple[str, ...] = ()


class Report(Struct, frozen=True, omit_defaults=True, tag="report"):
    """A control's receipt. One that was not `applied` came out of order, and changed nothing.

    After a forget or an erase, `bytes_may_remain` says that the rows are gone but a database server's
    own files may still hold them.

    Attributes:
        replayed: This id had been sent before.
        status: The scope, after the control.
        rolled_back: The value that a rollback removed.
    """

    applied: bool
    replayed: bool = False
    status: Status | None = None
    preferences: tuple[Preference, ...] = ()
    rolled_back: str | None = None
    rolled_back_version: int | None = None
    deleted_signals: int = 0
    deleted_hypotheses: int = 0
    bytes_may_remain: bool = False
    answered: dict[str, str | None] | None = None  # the choices of the offer that a yes or a no was for
    found: bool = True  # False if an erase found no data


class Recorded(Struct, frozen=True):
    """Whether evidence was kept, and what the overlay holds afterwards. Show an `offer` to the owner."""

    counted: bool
    active: dict[str, str] = {}
    degraded: str | None = None
    offer: Offer | None = None


class Event(Struct, frozen=True):
    """Something that a host may want to tell its owner. Fields that do not apply are None.

    docs/preferences.md lists the kinds, and the `detail` of each.
    """

    kind: Literal[
        "learned", "rolled-back", "expired", "promotion", "learned-allow", "cap-reached", "degraded", "offer"
    ]
    at: int
    user: str | None = None
    workspace: str | None = None
    preset: str | None = None
    key: str | None = None
    value: str | None = None
    detail: str | None = None
    offer: Offer | None = None
