"""The text that a model is given. benchmarks/overlay.py measures how well its wording steers one."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from .catalog import LANGUAGE, Catalog, language_name

TAG = "preference_overlay"
# A small model follows the lines less if a caveat or a bullet precedes them. So the caveat is in the tag.
_START = f'<{TAG} note="the current request and standing instructions win">'
_TENTATIVE = "Tentative, as it was only inferred:"


class Line(Struct, frozen=True):
    """One value of the overlay. Unless the owner has `chosen` it, it was inferred."""

    key: str
    value: str
    chosen: bool


@lru_cache(maxsize=1024)
def render(catalog: Catalog, limit: int, lines: tuple[Line, ...]) -> tuple[str, tuple[Line, ...]]:
    """Return the overlay's text and its lines. A line that would take it over `limit` bytes is left out."""
    held: tuple[Line, ...] = ()
    for line in lines:
        if len(_text(catalog, (*held, line)).encode()) <= limit:
            held += (line,)
    return _text(catalog, held) if held else "", held


def _text(catalog: Catalog, lines: Sequence[Line]) -> str:
    """Return the overlay for these lines: the chosen ones, then the inferred ones under a caveat."""
    chosen = [catalog.sentence(line.key, line.value) for line in lines if line.chosen]
    inferred = [_inferred_sentence(catalog, line) for line in lines if not line.chosen]
    tentative = [_TENTATIVE, *inferred] if inferred else []
    return "\n".join([_START, *chosen, *tentative, f"</{TAG}>"])


def _inferred_sentence(catalog: Catalog, line: Line) -> str:
    """Return the sentence for a value that was inferred.

    An inferred language is only a fallback, since each message shows its own language better.
    """
    if line.key == LANGUAGE:
        return f"When a message's own language is unclear, answer in {language_name(line.value)}."
    return catalog.sentence(line.key, line.value)
