"""A signal: one piece of evidence, with who gave it and how it was read kept apart."""

from typing import Literal

from msgspec import Struct

Stance = Literal["support", "contradict"]
ActorTrust = Literal["owner-authenticated", "delegated-authenticated", "system-attested", "unverified"]
Interpretation = Literal["explicit-selection", "typed-feedback", "behavioral-inference", "model-inference"]
Source = Literal[
    "direct-owner-feedback",
    "signed-ui-feedback",
    "delivery-observation",
    "evaluation-outcome",
    "system-observation",
]


class Signal(Struct, frozen=True, omit_defaults=True):
    """One piece of evidence for or against a value.

    The defaults are those of the commonest signal: the language of an owner's completed turn.
    """

    key: str
    value: str
    interpretation: Interpretation = "behavioral-inference"
    source: Source = "delivery-observation"
    actor: ActorTrust = "owner-authenticated"
    stance: Stance = "support"


class Hint(Struct, frozen=True, omit_defaults=True):
    """A guess at a wish, which may lead to a question and is never evidence."""

    key: str
    value: str
    lasting: bool = False  # it says that it should last: "from now on"
    against: bool = False  # it speaks against this value: "stop answering in German"


class Reading(Struct, frozen=True):
    """All that is kept of a message."""

    kind: Literal["durable", "one-turn", "ordinary", "abstain"]
    choices: tuple[tuple[str, str], ...] = ()  # (catalog key, value) with distinct keys; durable only
    language: str | None = None  # a key of `catalog.LANGUAGES`; ordinary only
    hints: tuple[Hint, ...] = ()  # beside any kind but durable, and only from a reader that looks for them
    written_in: str | None = None  # the language of the hints' words, for a reply; it is never evidence
    tired_of_asks: bool = False  # it asks for fewer permission prompts: "stop asking me"


def explicit(key: str, value: str, source: Source = "direct-owner-feedback") -> Signal:
    """Return the signal of an owner who chooses this value outright."""
    return Signal(key, value, "explicit-selection", source)


def typed(key: str, value: str) -> Signal:
    """Return the signal of an owner's rating, such as `/feedback too-long`, that speaks for this value."""
    return Signal(key, value, "typed-feedback", "direct-owner-feedback")
