"""A signature says which calls count as the same action. It is a list of pieces, each shown or pinned."""

import re
from typing import Literal

from msgspec import Struct

from ...call import Coverage
from ..redaction import redact_text
from .effects import Effects

MAX_NAME = 48

# Short words with few digits are too regular to be a token or a password that a generator made.
_PLAIN = re.compile(
    r"(?:[A-Za-z][a-z]{0,19}+(?:[A-Z][a-z]{1,19}+){0,3}+[0-9]{0,3}+(?:[_.:-]{1,2}+|$)|[0-9]{1,3}+(?:[_.:-]|$))++"
)

# Each of these is one entry for the whole project.
Broad = Literal["reading", "history", "github", "editing"]


class Piece(Struct, frozen=True):
    """A word of the skeleton, which may be empty, and the values behind it, which only the key gets."""

    shown: str
    pinned: tuple[object, ...] | None = None


class Draft(Struct, frozen=True):
    """What one entry would stand for, before it has a key.

    Attributes:
        effects: Those of this part of the call alone.
        broad: The project-wide entry that covers it. Under wide signatures, and always for editing, that
            entry takes the place of its signature and coverage.
        definition: Digests of what says what it runs, such as a script's text.
        state: For a task, a digest of the project's state.
    """

    signature: tuple[Piece, ...]
    effects: Effects
    coverage: Coverage
    broad: Broad | None = None
    definition: tuple[str, ...] = ()
    state: str = ""


def show(word: str) -> Piece:
    """Return a piece that the skeleton shows as it is."""
    return Piece(word)


def pin(placeholder: str, *values: object) -> Piece:
    """Return a piece whose values count for the key.

    The skeleton gets only the placeholder, which may be empty.
    """
    return Piece(placeholder, values)


def is_plain(name: str) -> bool:
    """Whether a name is safe to store and to show, because it cannot be hiding a secret."""
    return len(name) <= MAX_NAME and _PLAIN.fullmatch(name) is not None and redact_text(name) == name
