"""A PowerShell line is pinned whole."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ..records.effects import Effects, refused
from ..records.refusals import Refusal
from ..records.signature import Draft, Piece, is_plain, pin, show
from ..records.steps import Segment, steps_of
from ..records.syntax import Command
from .coverage import coverage_of

# These look like drives, but hold the environment, the registry and the like.
_PROVIDER = re.compile(r"(?:env|cert|hklm|hkcu|registry|variable|function|alias|wsman):", re.IGNORECASE)


def sign_powershell(text: str, segments: Sequence[Segment], effects: Effects, folder: str) -> Draft:
    """Draft the one entry for a line, which pins its words, its paths and its folder."""
    commands = [segment.command for segment in segments]
    spelling = [word for word in re.split(r"[ \t]+", text.strip()) if word != "2>&1"]
    paths = [touch.place.path for touch in effects.touches]
    pieces = [*(piece for command in commands for piece in _shown(command)), pin("", spelling, paths, folder)]
    if any(_PROVIDER.match(word) for command in commands for word in command.argv):
        effects += refused(Refusal.SENSITIVE)
    steps = steps_of(segments)
    coverage = replace(coverage_of(steps, ()), shown=())
    return Draft(tuple(pieces), effects, coverage, state=" ".join(step.state for step in steps if step.state))


def _shown(command: Command) -> list[Piece]:
    """Return what the skeleton shows of a command: a plain program name, and the names of its parameters."""
    name, *words = command.argv
    parameters = sorted({word for word in words if word.startswith("-") and _is_parameter(word[1:])})
    shown = (name if is_plain(name) else "<program>", *parameters, "<args>" if words else "", command.then)
    return [show(word) for word in shown if word]


def _is_parameter(name: str) -> bool:
    """Whether a name is written as a cmdlet's parameter is.

    A native program's `-pVALUE` could hide a value.
    """
    return name.isalpha() and name[0].isupper() and name[1:2].islower() and is_plain(name)
