"""Say as data what an entry covers, and by which name. Nothing here may hold an argument's value."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from ...call import Coverage
from ..records.signature import Piece
from ..records.steps import Step

MAX_NAME = 200

_Varies = Literal["file", "folder", "target", "text", "number"]
_SLOTS: dict[str, _Varies] = {
    "<in:path>": "file",
    "<in:glob>": "file",
    "<in:dir>": "folder",
    "<text>": "text",
    "<lines>": "text",
    "<count>": "number",
}
_CIRCUMSTANCES: dict[str, Literal["folder", "branch", "after"]] = {
    "<dir>": "folder",
    "<this branch>": "branch",
    "<after>": "after",
}
_STRICTEST_FIRST: tuple[Literal["task", "check", "history"], ...] = ("task", "check", "history")


def coverage_of(steps: Sequence[Step], pieces: Sequence[Piece]) -> Coverage:
    """Describe the entry for these commands, whose signature is `pieces`.

    The strictest basis names its sort.
    """
    bases = {step.basis for step in steps}
    what = next(filter(bases.__contains__, _STRICTEST_FIRST), None)
    circumstances = (_CIRCUMSTANCES.get(piece.shown) for piece in pieces)
    return Coverage(
        what=what or "call",
        name=_name(steps),
        varies=_varies(pieces, is_check=what == "check"),
        shown=tuple(dict.fromkeys(pair for step in steps for pair in step.shown)),
        only=tuple(dict.fromkeys(filter(None, circumstances))),
    )


def _name(steps: Sequence[Step]) -> str:
    """Return the entry's name as a person would type it, such as "npm test && git push", without filters."""
    named = [step for step in steps if not step.filters] or steps
    return " && ".join(dict.fromkeys(map(_typed_name, named)))[:MAX_NAME] or "cd"


def _varies(pieces: Sequence[Piece], *, is_check: bool) -> tuple[_Varies, ...]:
    """Return the sorts of value that may differ between calls.

    A slot that was pinned after all does not vary.
    """
    slots = filter(None, (_SLOTS.get(piece.shown) for piece in pieces if piece.pinned is None))
    return tuple(
        dict.fromkeys("target" if is_check and slot in ("file", "folder") else slot for slot in slots)
    )


def skeleton_name(step: Step) -> str:
    """Return the words with which a skeleton of this command begins, such as "git push" or "npm run dev"."""
    return " ".join(word for word in _leading_words(step) if not word.startswith(("<", "-")))


def _typed_name(step: Step) -> str:
    """Return a command's leading words as a person would type them.

    A script's folder is a value, which may not be shown, so only `./` is spelled out.
    """
    words, at = _leading_words(step), len(step.invocation.shell)
    if words[at].removeprefix(".../") == step.invocation.words[0].text.removeprefix("./"):
        words[at] = step.invocation.words[0].text
    return " ".join(words)


def _leading_words(step: Step) -> list[str]:
    """Return what the skeleton shows of a command's shell, program and verb, and of its targets or script."""
    roles = (role for role, _ in step.invocation.options.operands) if step.invocation.understood else ()
    count = len(list(takewhile(lambda role: role in ("target", "script"), roles)))
    return [*step.invocation.shell, *(value.shown for value in (*step.lead, *step.operands[:count]))]
