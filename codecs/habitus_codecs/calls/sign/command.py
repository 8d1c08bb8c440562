"""The signature of one command. Its flags are sorted, and what may vary is left as a slot."""

import re

from ..records.program import Flag
from ..records.signature import Piece, is_plain, pin, show
from ..records.steps import Step, Value
from ..records.syntax import texts

_SHOWN_FLAG = re.compile(r"-[A-Za-z]|--[a-z][a-z-]{0,23}")


def sign_step(step: Step, *, all_pinned: bool) -> list[Piece]:
    """Return the signature of one command. With `all_pinned`, its line lets none of its words vary."""
    all_pinned = all_pinned or step.all_pinned
    pieces = [_piece(value, all_pinned) for value in step.lead]
    if not step.invocation.understood:
        return pieces + _opaque_words(step)
    if all_pinned:
        pieces.append(pin("", step.invocation.options.dashes))
    pieces += _flags(step.flags, all_pinned) + _operands(step.operands, all_pinned)
    if not all_pinned:
        pieces += _scopes(step)
    pieces += _opaque_words(step)
    if step.links and not step.opaque:  # With opaque words, the links are pinned among those.
        pieces.append(pin("", step.links))
    # These verbs take revisions where they take files, so the slot alone would not tell the two apart.
    if step.basis == "history" and step.invocation.usage.git_prints in ("changes", "files"):
        pieces.append(show("<history>"))
    return pieces


def _piece(value: Value, all_pinned: bool) -> Piece:
    """Return the piece for one word. It is pinned unless it may vary, or is shown as it is."""
    is_pinned = all_pinned if value.varies else value.hidden
    return pin(value.shown, value.identity, False) if is_pinned else show(value.shown)


def _flags(flags: tuple[tuple[Flag, Value | None], ...], all_pinned: bool) -> list[Piece]:
    """Return the pieces for a command's flags: sorted, and without quiet flags and bare repeats.

    The sort is stable, so the last value of a flag still wins. With `all_pinned` every flag is kept in its
    place, since order can change a reader's output, as with `find -not`.
    """
    if not all_pinned:
        counted = (pair for pair in flags if not pair[0].quiet)
        flags = tuple(sorted(counted, key=lambda pair: pair[0].name))
    pieces: list[Piece] = []
    for at, (flag, value) in enumerate(flags):
        if value:
            pieces += (show(flag.name), _piece(value, all_pinned))
        elif all_pinned or not at or flags[at - 1] != (flag, None):
            pieces.append(show(flag.name))
    return pieces


def _operands(operands: tuple[Value, ...], all_pinned: bool) -> list[Piece]:
    """Return the pieces for a command's operands.

    Each kind of slot is shown once, however many operands fill it.
    """
    free = [value for value in operands if value.varies]
    if all_pinned or not free:
        return [_piece(value, all_pinned) for value in operands]
    slots = sorted({value.shown for value in free}, key=lambda slot: (slot.startswith("<in:"), slot))
    first, *others = operands
    # Among slots only the first place is special, since it may hold a pattern.
    fixed = [] if first.varies else [pin(first.shown, first.identity, True)]
    fixed += (_piece(value, all_pinned) for value in others if not value.varies)
    return [*map(show, slots), *fixed]


def _scopes(step: Step) -> list[Piece]:
    """Pin the parts of the project within which a check's targets vary."""
    values = (*step.operands, *(value for _, value in step.flags if value))
    scopes = sorted({value.scope for value in values if value.varies and value.scope})
    return [pin("", "within", scopes)] if scopes else []


def _opaque_words(step: Step) -> list[Piece]:
    """Pin the words that the table does not account for. Only flags that cannot hide a value are shown."""
    words = list(texts(step.opaque))
    if not words:
        return []
    before_dashes = words[: words.index("--")] if "--" in words else words
    names = {word.partition("=")[0] for word in before_dashes}
    shown = sorted(name for name in names if _SHOWN_FLAG.fullmatch(name) and is_plain(name.lstrip("-")))
    # Quoting decides whether a star or a tilde is expanded.
    expanded = [(word.glob, word.has_literal_tilde) for word in step.opaque]
    return [*map(show, shown), pin("<args>", words, expanded, step.links)]
