"""A signature in the making: what goes into the key, and what the skeleton may show of it."""

import re
from typing import Literal

from msgspec import Struct

from ..redaction import redact_text
from .findings import Findings

# Short words with few digits: too regular to be a token or a password that a generator made.
_PLAIN = re.compile(
    r"(?:[A-Za-z][a-z]{0,19}+(?:[A-Z][a-z]{1,19}+){0,3}+[0-9]{0,3}+(?:[_.:-]{1,2}+|$)|[0-9]{1,3}+(?:[_.:-]|$))++"
)
MAX_NAME = 48


def is_plain(name: str) -> bool:
    return len(name) <= MAX_NAME and _PLAIN.fullmatch(name) is not None and redact_text(name) == name


class Signature:
    def __init__(self) -> None:
        self.shown: list[str] = []
        self.pinned: list[object] = []
        self.placeholders: set[int] = set()  # which of the shown words stand for pinned values

    def show(self, *words: str) -> None:
        self.shown += words

    def pin(self, placeholder: str, *values: object) -> None:
        """The values count for the key; the skeleton gets only the placeholder, if any."""
        self.pinned.append((len(self.shown), values))
        if placeholder:
            self.placeholders.add(len(self.shown))
            self.shown.append(placeholder)

    def name(self, name: str, placeholder: str) -> None:
        if is_plain(name):
            self.show(name)
        else:
            self.pin(placeholder, name)


class Draft(Struct):
    """One part of a call, before it has a key."""

    signature: Signature
    findings: Findings  # its own, where the call has several parts
    kind: Literal["reading", "editing"] | None = None
